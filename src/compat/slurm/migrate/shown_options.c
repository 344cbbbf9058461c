#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "compat/slurm/launch/filename.h"
#include "compat/slurm/migrate/past_job.h"
#include "compat/slurm/migrate/recover.h"
#include "compat/slurm/syntax/number.h"
#include "model/tres.h"

#define NO_TASK_YET "4294967294"

struct setter {
    const CliCommand *command;
    JobOptions *options;
    const struct recovered_part *part;
    const json_object *shown;
};

/* A flag has a value of NULL. An empty one sets nothing. */
static void set(const struct setter *setter, const char *option, const char *value)
{
    if (!value || *value)
        cli_apply(setter->command, setter->options, CLI_FROM_ARGUMENTS, option, value);
}

static void set_number(const struct setter *setter, const char *option, int64_t number)
{
    set(setter, option, arena_printf(setter->options->arena, "%" PRId64, number));
}

static int64_t number(const struct setter *setter, const char *key)
{
    return shown_number(setter->shown, key);
}

static const char *in_books(const struct setter *setter, const char *column)
{
    return setter->part->books ? cell(setter->part->books, column) : "";
}

static void set_plain(const struct setter *setter)
{
    static const char *const texts[][2] = {
        {"account", "account"},
        {"qos", "qos"},
        {"partition", "partition"},
        {"comment", "comment"},
        {"constraint", "features"},
        {"prefer", "prefer"},
        {"licenses", "licenses"},
        {"reservation", "resv_name"},
        {"nodelist", "required_nodes"},
        {"exclude", "excluded_nodes"},
        {"extra", "extra"},
        {"mcs-label", "mcs_label"},
        {"network", "network"},
    };
    static const char *const numbers[][2] = {
        {"time-min", "time_minimum"},
        {"tmp", "minimum_tmp_disk_per_node"},
        {"ntasks-per-node", "tasks_per_node"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        set(setter, texts[i][0], shown_text(setter->shown, texts[i][1]));
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        if (number(setter, numbers[i][1]) > 0)
            set_number(setter, numbers[i][0], number(setter, numbers[i][1]));
    }
    if (number(setter, "contiguous") > 0)
        set(setter, "contiguous", NULL);
    set(setter, number(setter, "requeue") > 0 ? "requeue" : "no-requeue", NULL);
    set(setter, "dependency", setter->part->dependency);
}

static void set_spec(const struct setter *setter, JobSpec *spec)
{
    const struct queued *queued = setter->part->queued;
    const char *wckey = shown_text(setter->shown, "wckey");
    spec->name = (char *)shown_text(setter->shown, "name");
    spec->command = (char *)shown_text(setter->shown, "command");
    spec->work_dir = (char *)shown_text(setter->shown, "current_working_directory");
    spec->admin_comment = (char *)shown_text(setter->shown, "admin_comment");
    spec->wckey = *wckey == '*' ? "" : (char *)wckey;
    spec->nice = json_object_get_int(json_object_object_get(setter->shown, "nice"));
    spec->deadline = MAX(number(setter, "deadline"), 0);
    spec->begin_time = queued->eligible_time > time(NULL) ? queued->eligible_time : 0;
    /* Slurm takes --priority only from an administrator. */
    spec->priority = spec->priority == queued->priority ? spec->priority : 0;
}

static void set_time_limit(const struct setter *setter)
{
    int64_t minutes = number(setter, "time_limit");
    if (g_str_equal(in_books(setter, "TimelimitRaw"), "Partition_Limit"))
        return;
    if (minutes == SHOWN_INFINITE)
        set(setter, "time", "UNLIMITED");
    else if (minutes > 0)
        set_number(setter, "time", minutes);
}

/* The controller shows paths with their patterns filled in, and accounting as they were given. */
static void set_path(const struct setter *setter, const char *column, const char *usual,
                     char **path)
{
    const char *given = in_books(setter, column), *dir = setter->options->spec.work_dir;
    if (g_str_has_prefix(given, dir) && given[strlen(dir)] == '/')
        given += strlen(dir) + 1;
    if (*given)
        *path = g_str_equal(given, usual) ? "" : (char *)given;
}

static char *shown_path(const struct setter *setter, const char *key)
{
    g_autoptr(GString) path = g_string_new(shown_text(setter->shown, key));
    g_string_replace(path, NO_TASK_YET, "%a", 0);
    return arena_strdup(setter->options->arena, path->str);
}

static void set_paths(const struct setter *setter, JobSpec *spec)
{
    if (!*in_books(setter, "SubmitLine")) {
        spec->input = shown_path(setter, "standard_input");
        spec->output = shown_path(setter, "standard_output");
        spec->error = shown_path(setter, "standard_error");
        spec->error = g_str_equal(spec->error, spec->output) ? "" : spec->error;
    }
    set_path(setter, "StdIn", "/dev/null", &spec->input);
    set_path(setter, "StdOut", slurm_filename_output_pattern("", setter->part->queued->array_id),
             &spec->output);
    set_path(setter, "StdErr", "", &spec->error);
}

static void set_mail(const struct setter *setter)
{
    static const char *const events[][2] = {
        {"BEGIN", "BEGIN"},
        {"END", "END"},
        {"FAIL", "FAIL"},
        {"REQUEUE", "REQUEUE"},
        {"STAGE_OUT", "STAGE_OUT"},
        {"ARRAY_TASKS", "ARRAY_TASKS"},
        {"INVALID_DEPENDENCY", "INVALID_DEPEND"},
        {"TIME=100%", "TIME_LIMIT"},
        {"TIME=90%", "TIME_LIMIT_90"},
        {"TIME=80%", "TIME_LIMIT_80"},
        {"TIME=50%", "TIME_LIMIT_50"},
    };
    const char *list = "";
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        if (shown_has(setter->shown, "mail_type", events[i][0]))
            list = arena_printf(setter->options->arena, "%s%s%s", list, *list ? "," : "",
                                events[i][1]);
    }
    set(setter, "mail-type", list);
    set(setter, "mail-user", *list ? shown_text(setter->shown, "mail_user") : "");
}

static void set_sharing(const struct setter *setter)
{
    static const char *const kinds[] = {"user", "mcs", "topo"};
    if (shown_has(setter->shown, "shared", "oversubscribe"))
        set(setter, "oversubscribe", NULL);
    if (shown_has(setter->shown, "shared", "none"))
        set(setter, "exclusive", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (shown_has(setter->shown, "shared", kinds[i]))
            set(setter, "exclusive", kinds[i]);
    }
}

/* A list such as "gres/gpu:a100:2,cpu=2", less its CPUs and each item's prefix. */
static const char *bare_items(const struct setter *setter, const char *key, const char *prefix)
{
    Arena *arena = setter->options->arena;
    const char *list = "";
    for (char *rest = arena_strdup(arena, shown_text(setter->shown, key)); rest;) {
        const char *item = strsep(&rest, ",");
        if (!slurm_skip(&item, "gres/") && !slurm_skip(&item, "gres:"))
            continue;
        if (*prefix && g_str_equal(item, "gpu"))
            item = "1";
        slurm_skip(&item, prefix);
        list = arena_printf(arena, "%s%s%s", list, *list ? "," : "", item);
    }
    return list;
}

static void set_gres(const struct setter *setter)
{
    g_autoptr(GString) per_task = g_string_new(bare_items(setter, "tres_per_task", ""));
    g_string_replace(per_task, ",", ",gres/", 0);
    set(setter, "gres", bare_items(setter, "tres_per_node", ""));
    set(setter, "gpus", bare_items(setter, "tres_per_job", "gpu:"));
    set(setter, "gpus-per-socket", bare_items(setter, "tres_per_socket", "gpu:"));
    set(setter, "cpus-per-gpu", bare_items(setter, "cpus_per_tres", "gpu:"));
    if (per_task->len)
        set(setter, "tres-per-task",
            arena_printf(setter->options->arena, "gres/%s", per_task->str));
}

static void set_memory(const struct setter *setter)
{
    const char *per_gpu = bare_items(setter, "memory_per_tres", "gpu:");
    int64_t per_node = number(setter, "memory_per_node");
    if (*per_gpu)
        set(setter, "mem-per-gpu", per_gpu);
    else if (number(setter, "memory_per_cpu") > 0)
        set_number(setter, "mem-per-cpu", number(setter, "memory_per_cpu"));
    else if (per_node > 0 || shown_has(setter->shown, "flags", "EXACT_MEMORY_REQUESTED"))
        set_number(setter, "mem", MAX(per_node, 0));
}

/* Slurm shows counts that nobody asked for too, and a job's variables tell the two apart. */
static void set_counts(const struct setter *setter, const Resources *asked)
{
    const TresList *tres =
        past_read_tres(setter->options->arena, shown_text(setter->shown, "tres_req_str"));
    int64_t nodes = (int64_t)MAX(tres_count(tres, TRES_NODE), 1);
    int64_t tasks = MAX(number(setter, "tasks"), 1), each = MAX(number(setter, "cpus_per_task"), 1);
    int64_t cpus = (int64_t)tres_count(tres, TRES_CPU);
    int64_t least = MAX(number(setter, "minimum_cpus_per_node"), 1);
    if (asked->tasks || shown_has(setter->shown, "flags", "EXACT_TASK_COUNT_REQUESTED"))
        set_number(setter, "ntasks", tasks);
    if (asked->cpus_per_task || each > 1)
        set_number(setter, "cpus-per-task", each);
    if (nodes != MAX(asked->min_nodes, 1))
        set_number(setter, "nodes", nodes);
    if (cpus > MAX(tasks * each, nodes * least) && !asked->cpus_per_gpu && !asked->tasks_per_gpu)
        least = (cpus + nodes - 1) / nodes;
    if (least > each * MAX(asked->tasks_per_node, 1))
        set_number(setter, "mincpus", least);
}

void recover_shown_options(const CliCommand *command, JobOptions *options,
                           const struct recovered_part *part)
{
    struct setter setter = {command, options, part, part->shown};
    set_plain(&setter);
    set_spec(&setter, &options->spec);
    set_time_limit(&setter);
    set_paths(&setter, &options->spec);
    set_mail(&setter);
    set_sharing(&setter);
    set_gres(&setter);
    set_memory(&setter);
    set_counts(&setter, &options->resources);
}
