/* lsb.params, and the switches of lsf.conf. Those that LSF's commands read are copied. */
#include "compat/lsf/migrate/import.h"
#include "util/text.h"

#define SWITCHES                                                                               \
    "JOB_DEP_LAST_SUB JOB_TERMINATE_INTERVAL LSB_BJOBS_CONSISTENT_EXIT_CODE LSB_BJOBS_FORMAT " \
    "LSB_BQUEUES_FORMAT LSB_BHOSTS_FORMAT LSF_LSLOAD_FORMAT LSF_LSHOSTS_FORMAT "               \
    "LSB_BSUB_PARSE_SCRIPT LSB_MAILPROG LSB_MAILSIZE_LIMIT "                                   \
    "LSB_ENABLE_HPC_ALLOCATION LSB_ESUB_METHOD LSB_JOB_MEMLIMIT LSB_MEMLIMIT_ENFORCE "         \
    "LSB_PACK_SKIP_ERROR LSB_SHORT_HOSTLIST LSB_STDOUT_DIRECT LSB_SUBK_SHOW_EXEC_HOST "        \
    "LSF_SERVERDIR LSF_UNIT_FOR_LIMITS MAX_JOB_ARRAY_SIZE ORPHAN_JOB_TERM_GRACE_PERIOD "       \
    "RESOURCE_RESERVE_PER_TASK"

enum {
    MAX_ARRAY_INDEX = 4000000,
    MAX_JOB_ID = 67108863,
    HALF_LIFE_MINUTES_PER_HOUR = 18, /* LSF's usage falls to a tenth in HIST_HOURS */
};

static Setting *parameter(const struct import *import, const char *name)
{
    Setting *found = NULL;
    FOR_EACH_RECORD (record, import, IMPORT_PARAMS, "Parameters")
        found = lsf_record_find(record, name) ? lsf_record_find(record, name) : found;
    return found;
}

static bool take_numbers(struct import *import)
{
    static const struct {
        const char *name, *key;
        uint32_t usual, most, times, plus; /* a usual of 0 leaves Crane's */
    } numbers[] = {
        {"MAX_JOB_ARRAY_SIZE", "MaxArraySize", 1000, MAX_ARRAY_INDEX, 1, 1},
        {"CLEAN_PERIOD", "MinJobAge", 3600, INT32_MAX, 1, 0},
        {"JOB_TERMINATE_INTERVAL", "KillWait", 10, INT16_MAX, 1, 0},
        {"MAX_JOBID", "MaxJobId", 0, MAX_JOB_ID, 1, 0},
        {"HIST_HOURS", "PriorityDecayHalfLife", 5, INT16_MAX, HALF_LIFE_MINUTES_PER_HOUR, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        Setting *setting = parameter(import, numbers[i].name);
        uint32_t value = numbers[i].usual;
        if (setting && !import_count(import, setting, &value))
            return false;
        if (value > numbers[i].most)
            UNSUPPORTED(import, setting, "the most is %u", numbers[i].most);
        value = MIN(value, numbers[i].most) * numbers[i].times + numbers[i].plus;
        if (value)
            g_string_append_printf(import->settings, "%s=%u\n", numbers[i].key, value);
        TRANSLATED(import, setting, "%s=%u", numbers[i].key, value);
    }
    return true;
}

/* LSF makes a queue for a site that names none. */
static void choose_default_queue(struct import *import)
{
    Setting *setting = parameter(import, "DEFAULT_QUEUE");
    for (char **name = import_words(import, setting); *name; name++) {
        if (import->default_queue || !import_find_queue(import, *name))
            UNSUPPORTED(import, setting, "jobs do not go to %s unless they name it", *name);
        else
            import->default_queue = *name;
    }
    if (!import->default_queue)
        import->default_queue = ((struct queue *)import->queues->pdata[0])->name;
    TRANSLATED(import, setting, "Default=YES for %s", import->default_queue);
    g_string_append_printf(import->params, "DEFAULT_QUEUE = %s\n", import->default_queue);
}

static void copy_switches(struct import *import, const struct lsf_assignments *list, GString *to,
                          const char *file)
{
    for (Setting *setting = list->items; setting && setting < list->items + list->n_items;
         setting++) {
        if (!*setting->value || !import_is_among(setting->name, SWITCHES) ||
            lsf_find_assignment(list, setting->name) != setting)
            continue;
        g_autofree char *name = g_ascii_strup(setting->name, -1);
        g_string_append_printf(to, to == import->params ? "%s = " : "%s=", name);
        text_append_shell_word(to, setting->value);
        g_string_append_c(to, '\n');
        TRANSLATED(import, setting, "kept in %s", file);
    }
}

static void take_enforcement(struct import *import)
{
    Setting *setting = lsf_find_assignment(&import->conf.settings, "LSB_RESOURCE_ENFORCE");
    for (char **word = import_words(import, setting); *word; word++) {
        if (!import_is_among(*word, "memory")) {
            UNSUPPORTED(import, setting, "for %s, write a cgroup.conf", *word);
        } else if (!lsf_conf_is_on(&import->conf, "LSB_MEMLIMIT_ENFORCE")) {
            g_string_append(import->site_conf, "LSB_MEMLIMIT_ENFORCE=Y\n");
            TRANSLATED(import, setting, "LSB_MEMLIMIT_ENFORCE=Y");
        } else {
            TRANSLATED(import, setting, "LSB_MEMLIMIT_ENFORCE is on");
        }
    }
}

bool import_params(struct import *import)
{
    copy_switches(import, &import->conf.settings, import->site_conf, "lsf.conf");
    if (!lsf_conf_value(&import->conf, "LSF_UNIT_FOR_LIMITS"))
        g_string_append(import->site_conf, "LSF_UNIT_FOR_LIMITS=KB\n");
    take_enforcement(import);
    choose_default_queue(import);
    FOR_EACH_RECORD (record, import, IMPORT_PARAMS, "Parameters") {
        if (!lsf_conf_check(&(struct lsf_conf){.settings = record->values}, import->error))
            return false;
        copy_switches(import, &record->values, import->params, "lsb.params");
    }
    return take_numbers(import);
}
