#include <string.h>

#include "compat/slurm/conf/vendors.h"
#include "crane/nest/nest.h"

#define ID_LETTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-./,"

enum {
    MAX_GPUS = 1024
};

static bool lists(const char *ids, guint64 count)
{
    g_auto(GStrv) items = g_strsplit(ids ? ids : "", ",", -1);
    return ids && !ids[strspn(ids, ID_LETTERS)] && g_strv_length(items) == count;
}

/* Inner jobs get parts of the list that the runtimes were given here, so no device is opened. */
static void describe_devices(const char *node, guint64 count, GString *line)
{
    const char *ids = NULL;
    for (size_t i = 0; i < VENDOR_COUNT; i++) {
        const char *own = g_getenv(vendors[i].variable);
        if (!lists(own, count) || (ids && !g_str_equal(ids, own)))
            continue;
        if (!ids)
            g_string_append_printf(line, "NodeName=%s Name=gpu Ids=%s Flags=", node, own);
        g_string_append_printf(line, "%s%s", ids ? "," : "", vendors[i].flag);
        ids = own;
    }
    for (guint64 i = 0; ids && i < count; i++)
        g_string_append(line, i ? ",/dev/null" : " File=/dev/null");
}

void nest_describe_gpus(const char *node, GString *line)
{
    const char *text = g_getenv("SLURM_GPUS_ON_NODE");
    guint64 count = 0;
    if (text && g_ascii_string_to_unsigned(text, 10, 1, MAX_GPUS, &count, NULL))
        g_string_append_printf(line, " Gres=gpu:%" G_GUINT64_FORMAT, count);
    g_string_append_c(line, '\t');
    if (count)
        describe_devices(node, count, line);
}

/* Slurm gives a step the job's GPUs for each of its tasks, and the keepers are one task a node. */
GStrv nest_ask_for_all_gpus(GStrv environment)
{
    const char *each = g_getenv("SLURM_TRES_PER_TASK"), *tasks = g_getenv("SLURM_NTASKS");
    g_autoptr(GRegex) gpus = g_regex_new("gres/gpu(?::[^,=]*)?[=:]([0-9]+)", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!each || !tasks || !g_regex_match(gpus, each, 0, &match))
        return environment;
    g_autofree char *count = g_match_info_fetch(match, 1);
    g_autofree char *total =
        g_strdup_printf("%" G_GUINT64_FORMAT,
                        g_ascii_strtoull(count, NULL, 10) * g_ascii_strtoull(tasks, NULL, 10));
    return g_environ_setenv(environment, "SLURM_GPUS", total, false);
}
