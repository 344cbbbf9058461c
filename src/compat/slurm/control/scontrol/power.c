/* reboot, cancel_reboot, power, and update SuspendExc... */
#include "compat/slurm/conf/power.h"

#include <string.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/control/node_lists.h"
#include "compat/slurm/control/scontrol/update.h"
#include "compat/slurm/control/words.h"
#include "util/hostlist.h"

static bool send_change(Scontrol *scontrol, UpdateNodes *update, const char *nodes, GError **error)
{
    update->nodes = node_list_resolve(scontrol->arena, scontrol_viewer(scontrol), nodes, error);
    return update->nodes && crane_update_nodes(scontrol_client(scontrol), update, error);
}

static bool set_next_state(const Scontrol *scontrol, UpdateNodes *update, const char *state)
{
    if (abbreviates(state, "DOWN", 1))
        update->after_reboot = AFTER_REBOOT__STAYS_DOWN;
    else if (abbreviates(state, "RESUME", 1))
        update->after_reboot = AFTER_REBOOT__RESUMED;
    else
        return complain(scontrol, "Invalid state: %s", state) ||
               complain(scontrol, "Valid states: DOWN, RESUME");
    return true;
}

static bool take_reboot_word(Scontrol *scontrol, UpdateNodes *update, const char *text,
                             const char **nodes)
{
    Assignment word = assignment_parse(scontrol->arena, text);
    if (!g_ascii_strcasecmp(text, "ASAP"))
        update->change = UPDATE_NODES__CHANGE__REBOOT_SOON;
    else if (word.value && !g_ascii_strcasecmp(word.key, "reason"))
        update->reason = (char *)word.value;
    else if (word.value && !g_ascii_strcasecmp(word.key, "nextstate"))
        return set_next_state(scontrol, update, word.value);
    else if (*nodes)
        return complain(scontrol, "too many arguments for keyword:%s", scontrol->keyword);
    else
        *nodes = text;
    return true;
}

bool command_reboot(Scontrol *scontrol, char **words)
{
    UpdateNodes update = UPDATE_NODES__INIT;
    const char *nodes = NULL;
    update.change = UPDATE_NODES__CHANGE__REBOOT;
    for (; *words; words++) {
        if (!take_reboot_word(scontrol, &update, *words, &nodes))
            return false;
    }
    if (!nodes)
        return complain(scontrol, "Missing node list. Specify ALL|<NodeList>");
    g_autoptr(GError) error = NULL;
    if (send_change(scontrol, &update, nodes, &error))
        return true;
    if (cli_status_of(error) == STATUS__UNSUPPORTED) {
        cli_error("RebootProgram isn't defined");
        return false;
    }
    if (cli_status_of(error) == STATUS__NOT_ADMIN)
        return complain(scontrol, "scontrol_reboot_nodes error: Permission denied");
    return complain_of_refusal(scontrol, "scontrol_reboot_nodes error", error);
}

bool command_cancel_reboot(Scontrol *scontrol, char **words)
{
    UpdateNodes update = UPDATE_NODES__INIT;
    update.change = UPDATE_NODES__CHANGE__CANCEL_REBOOT;
    g_autoptr(GError) error = NULL;
    return send_change(scontrol, &update, *words, &error) ||
           complain_of_refusal(scontrol, UPDATE_ERROR, error);
}

bool command_power(Scontrol *scontrol, char **words)
{
    UpdateNodes update = UPDATE_NODES__INIT;
    bool is_up = !g_ascii_strcasecmp(*words, "up");
    if (!is_up && g_ascii_strcasecmp(*words, "down"))
        return complain(scontrol, "unexpected argument: %s", *words);
    update.change = is_up ? UPDATE_NODES__CHANGE__POWER_UP : UPDATE_NODES__CHANGE__POWER_DOWN;
    words++;
    bool soon = !g_ascii_strcasecmp(*words, "asap");
    if (soon || !g_ascii_strcasecmp(*words, "force")) {
        if (is_up)
            return complain(scontrol, "The '%s' argument is not valid for power up requests",
                            *words);
        update.change =
            soon ? UPDATE_NODES__CHANGE__POWER_DOWN_SOON : UPDATE_NODES__CHANGE__POWER_DOWN_NOW;
        words++;
    }
    if (!*words)
        return complain(scontrol, "too few arguments for keyword:%s", scontrol->keyword);
    Assignment reason = assignment_parse(scontrol->arena, words[1] ? words[1] : "reason=");
    if (!reason.value || g_ascii_strcasecmp(reason.key, "reason"))
        return complain(scontrol, "unexpected argument: %s", reason.word);
    update.reason = (char *)reason.value;
    g_autoptr(GError) error = NULL;
    return send_change(scontrol, &update, *words, &error) ||
           complain_of_refusal(scontrol, "scontrol_power_nodes error", error);
}

/* Names of partitions and states are host lists too. */
static const char *edit_list(Arena *arena, const char *present, const Assignment *word, bool folds)
{
    g_autofree char *both = g_strjoin(",", present, word->sign == '+' ? word->value : "", NULL);
    g_autoptr(GPtrArray) names = strchr(both, ':') ? NULL : hostlist_expand(both, NULL);
    g_autofree char *upper = g_ascii_strup(word->value, -1);
    if (!names || strchr(word->value, ':'))
        return NULL;
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < names->len; i++) {
        bool is_named = hostlist_contains(word->value, names->pdata[i]) ||
                        (!folds && hostlist_contains(upper, names->pdata[i]));
        if (!(word->sign == '-' && is_named) && g_hash_table_add(seen, names->pdata[i]))
            g_ptr_array_add(kept, names->pdata[i]);
    }
    if (folds)
        return fold_names(arena, kept);
    g_ptr_array_add(kept, NULL);
    g_autofree char *joined = g_strjoinv(",", (char **)kept->pdata);
    return arena_strdup(arena, joined);
}

static bool take_exclusion(Scontrol *scontrol, PowerExclusions *exclusions, const Assignment *word)
{
    static const char *const keys[] = {"SuspendExcNodes", "SuspendExcParts", "SuspendExcStates"};
    Arena *arena = scontrol->arena;
    size_t at = 0;
    while (at < G_N_ELEMENTS(keys) && !abbreviates(word->key, keys[at], strlen("SuspendExcN")))
        at++;
    if (at == G_N_ELEMENTS(keys) || !word->value)
        return word->value ? refuse_key(scontrol, word) : refuse_bare_word(word);
    const char *text =
        word->sign
            ? edit_list(arena, slurm_exclusions_format(arena, exclusions, keys[at]), word, at == 0)
            : word->value;
    if (!text)
        return complain(scontrol, "%s cannot be added to or taken from while it has counts",
                        keys[at]);
    return slurm_exclusions_parse(arena, scontrol->viewer->settings, keys[at], text, exclusions) ||
           complain(scontrol, "Invalid input: %s", word->word);
}

bool update_exclusions(Scontrol *scontrol, char **words)
{
    const Viewer *viewer = scontrol_load_cluster(scontrol, UPDATE_ERROR);
    if (!viewer)
        return false;
    const PowerPolicy *power = viewer->cluster->policy->power;
    PowerExclusions exclusions =
        power && power->exclusions ? *power->exclusions : (PowerExclusions)POWER_EXCLUSIONS__INIT;
    for (; *words; words++) {
        Assignment word = assignment_parse(scontrol->arena, *words);
        if (!take_exclusion(scontrol, &exclusions, &word))
            return false;
    }
    g_autoptr(GError) error = NULL;
    return crane_exclude_from_power_saving(scontrol_client(scontrol), &exclusions, &error) ||
           complain_of_refusal(scontrol, UPDATE_ERROR, error);
}
