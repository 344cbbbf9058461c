#include "compat/slurm/migrate/shown.h"

#include <string.h>

#include "compat/slurm/migrate/past_job.h"
#include "compat/slurm/syntax/array.h"
#include "util/error.h"

enum {
    IDS_AT_ONCE = 2000,
    NAME_BYTES_AT_ONCE = 16 << 10,
};

/* One id alone would be an error if its job had just gone. */
json_object *shown_fetch(const struct move *move, const uint32_t *ids, size_t count, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GString) list = g_string_new("--jobs=");
    for (size_t i = 0; i <= count; i++)
        g_string_append_printf(list, "%s%u", i ? "," : "", ids[i % count]);
    char *text =
        commands_run(move->slurm, arena,
                     WORDS_OF("squeue", "--json", "--all", "--states=all", list->str), error);
    g_autoptr(json_object) document = text ? json_tokener_parse(text) : NULL;
    json_object *jobs = json_object_object_get(document, "jobs");
    if (json_object_is_type(jobs, json_type_array))
        return json_object_get(jobs);
    if (text)
        (void)fail(error, "Slurm's \"squeue --json\" lists no jobs: %.200s", text);
    return NULL;
}

const char *shown_text(const json_object *job, const char *key)
{
    json_object *value = json_object_object_get(job, key);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

int64_t shown_number(const json_object *job, const char *key)
{
    json_object *value = json_object_object_get(job, key);
    if (!json_object_is_type(value, json_type_object))
        return value ? json_object_get_int64(value) : SHOWN_UNSET;
    if (json_object_get_boolean(json_object_object_get(value, "infinite")))
        return SHOWN_INFINITE;
    return json_object_get_boolean(json_object_object_get(value, "set"))
               ? json_object_get_int64(json_object_object_get(value, "number"))
               : SHOWN_UNSET;
}

bool shown_has(const json_object *job, const char *key, const char *word)
{
    json_object *list = json_object_object_get(job, key);
    if (!json_object_is_type(list, json_type_array))
        return g_str_equal(shown_text(job, key), word);
    for (size_t i = 0; i < json_object_array_length(list); i++) {
        if (!g_strcmp0(json_object_get_string(json_object_array_get_idx(list, i)), word))
            return true;
    }
    return false;
}

char *queued_name(Arena *arena, const struct queued *job, struct ranges tasks)
{
    g_autoptr(GString) list = g_string_new(NULL);
    ranges_format(tasks, list);
    if (!job->array_id)
        return arena_printf(arena, "%u", job->id);
    return arena_printf(arena, job->is_task ? "%u_%s" : "%u_[%s]", job->array_id, list->str);
}

static JobState read_state(const json_object *job)
{
    json_object *states = json_object_object_get(job, "job_state");
    if (shown_has(job, "job_state", "COMPLETING") || shown_has(job, "job_state", "CONFIGURING") ||
        shown_has(job, "job_state", "SUSPENDED"))
        return JOB_STATE__RUNNING;
    if (json_object_is_type(states, json_type_array))
        states = json_object_array_get_idx(states, 0);
    const char *name = states ? json_object_get_string(states) : "";
    return g_str_has_prefix(name, "RE") ? JOB_STATE__PENDING : past_read_state(name);
}

static uint32_t natural(const json_object *job, const char *key)
{
    return (uint32_t)MAX(shown_number(job, key), 0);
}

static bool read_tasks(Arena *arena, const json_object *shown, struct queued *job)
{
    const char *list = shown_text(shown, "array_task_string");
    job->is_task = job->array_id && !*list;
    if (job->array_id && *list)
        return slurm_array_parse(arena, list, &job->tasks, &(uint32_t){0});
    uint32_t task = job->is_task ? natural(shown, "array_task_id") : 0;
    job->tasks = (struct ranges){arena_memdup(arena, (uint32_t[]){task, task}, 2 * sizeof task), 2};
    return true;
}

static const char *why_it_stays(const json_object *shown)
{
    if (shown_number(shown, "batch_flag") <= 0)
        return "an salloc or srun waits for it";
    return *shown_text(shown, "cron") ? "it is of a scrontab, which its owner must install again"
                                      : NULL;
}

static struct queued *read_queued(Arena *arena, const json_object *shown)
{
    struct queued *job = arena_new(arena, struct queued, 1);
    *job = (struct queued){
        .id = natural(shown, "job_id"),
        .uid = natural(shown, "user_id"),
        .array_id = natural(shown, "array_job_id"),
        .leader = natural(shown, "het_job_id"),
        .state = read_state(shown),
        .is_held = shown_number(shown, "priority") == 0,
        .is_held_by_admin = shown_has(shown, "state_reason", "JobHeldAdmin"),
        .why_it_stays = why_it_stays(shown),
        .priority = natural(shown, "priority"),
        .eligible_time = shown_number(shown, "eligible_time"),
        .start_time = shown_number(shown, "start_time"),
        .name = arena_strdup(arena, shown_text(shown, "name")),
        .dependency = arena_strdup(arena, shown_text(shown, "dependency")),
        .nodes = arena_strdup(arena, shown_text(shown, "nodes")),
    };
    return job->id && read_tasks(arena, shown, job) ? job : NULL;
}

static int compare_ids(const void *a, const void *b)
{
    return (GPOINTER_TO_UINT(a) > GPOINTER_TO_UINT(b)) -
           (GPOINTER_TO_UINT(a) < GPOINTER_TO_UINT(b));
}

static bool add_page(const struct move *move, GTree *queue, GArray *ids, GError **error)
{
    g_autoptr(json_object) jobs = shown_fetch(move, (void *)ids->data, ids->len, error);
    g_array_set_size(ids, 0);
    for (size_t i = 0; jobs && i < json_object_array_length(jobs); i++) {
        struct queued *job = read_queued(move->arena, json_object_array_get_idx(jobs, i));
        if (!job)
            return fail(error, "Slurm's \"squeue --json\" shows a job whose ids cannot be read");
        g_tree_insert(queue, GUINT_TO_POINTER(job->id), job);
    }
    return jobs;
}

GTree *shown_list(const struct move *move, GError **error)
{
    g_autoptr(GTree) queue = g_tree_new(compare_ids);
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    char *text = commands_run(move->slurm, move->arena,
                              WORDS_OF("squeue", "--all", "--states=all", "-ho", "%F"), error);
    if (!text)
        return NULL;
    for (char **line = lines_of(move->arena, text); *line; line++) {
        uint32_t id = (uint32_t)g_ascii_strtoull(*line, NULL, 10);
        if (!g_tree_lookup(queue, GUINT_TO_POINTER(id)) &&
            g_hash_table_add(asked, GUINT_TO_POINTER(id)))
            g_array_append_val(ids, id);
        if (ids->len && (ids->len == IDS_AT_ONCE || !line[1]) && !add_page(move, queue, ids, error))
            return NULL;
    }
    FOR_EACH_QUEUED(job, queue)
    {
        struct queued *leader = g_tree_lookup(queue, GUINT_TO_POINTER(job->leader));
        if (leader)
            leader->components++;
    }
    return g_steal_pointer(&queue);
}

/* Slurm makes the change, and then says that the job's partition is closed. */
static bool act_once(const struct move *move, char **words, GError **error)
{
    g_autoptr(GError) complaint = NULL;
    if (commands_run(move->slurm, move->arena, (const char *const *)words, &complaint) ||
        strstr(complaint->message, "partition configuration not available now"))
        return true;
    g_propagate_error(error, g_steal_pointer(&complaint));
    return false;
}

bool shown_act(const struct move *move, const char *verb, const char *const *names, size_t count,
               GError **error)
{
    bool is_good = true;
    for (size_t next = 0; next < count;) {
        g_autoptr(GStrvBuilder) words = g_strv_builder_new();
        g_strv_builder_add_many(words, "scontrol", verb, NULL);
        for (size_t bytes = 0; next < count && bytes < NAME_BYTES_AT_ONCE; next++) {
            g_strv_builder_add(words, names[next]);
            bytes += strlen(names[next]);
        }
        g_auto(GStrv) all = g_strv_builder_end(words);
        is_good = act_once(move, all, is_good ? error : NULL) && is_good;
    }
    return is_good;
}
