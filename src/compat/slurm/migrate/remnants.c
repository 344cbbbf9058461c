#include "compat/slurm/migrate/remnants.h"

#include <string.h>

#include "compat/slurm/migrate/past_job.h"
#include "compat/slurm/syntax/dependency.h"
#include "model/job.h"

enum {
    IDS_AT_ONCE = 1000
};

enum standing {
    WAITING,
    RUNNING,
    SUCCEEDED,
    FAILED,
    STANDINGS
};

struct family {
    bool is_array, is_queued;
    int64_t start_time;
    GArray *tasks[STANDINGS];
};

static void family_destroy(void *memory)
{
    struct family *family = memory;
    for (size_t i = 0; i < STANDINGS; i++)
        g_array_unref(family->tasks[i]);
    g_free(family);
}

static struct family *family_of(GHashTable *families, uint32_t id)
{
    struct family *family = g_hash_table_lookup(families, GUINT_TO_POINTER(id));
    if (family)
        return family;
    family = g_new0(struct family, 1);
    for (size_t i = 0; i < STANDINGS; i++)
        family->tasks[i] = ranges_create();
    g_hash_table_insert(families, GUINT_TO_POINTER(id), family);
    return family;
}

static void place(struct family *family, struct ranges tasks, JobState state, int64_t start_time)
{
    enum standing standing = state == JOB_STATE__PENDING     ? WAITING
                             : !job_state_is_final(state)    ? RUNNING
                             : state == JOB_STATE__COMPLETED ? SUCCEEDED
                                                             : FAILED;
    for (size_t i = 0; i < STANDINGS; i++)
        (i == standing ? ranges_add_all : ranges_remove_all)(family->tasks[i], tasks);
    if (standing != WAITING)
        family->start_time = MAX(family->start_time, start_time);
}

char *remnants_plain_dependency(Arena *arena, const char *shown)
{
    g_autoptr(GString) text = g_string_new(shown);
    g_string_replace(text, "(unfulfilled)", "", 0);
    g_string_replace(text, "(failed)", "", 0);
    g_string_replace(text, "_*", "", 0);
    return arena_strdup(arena, text->str);
}

static void add_targets(Arena *arena, GHashTable *families, const struct queued *job)
{
    const Dependency *dependency =
        *job->dependency && job->state == JOB_STATE__PENDING
            ? slurm_dependency_parse(arena, remnants_plain_dependency(arena, job->dependency))
            : NULL;
    for (size_t i = 0; dependency && i < dependency->n_terms; i++) {
        if (dependency->terms[i]->job)
            family_of(families, dependency->terms[i]->job);
    }
}

static GHashTable *gather(const struct move *move, GTree *queue)
{
    GHashTable *families = g_hash_table_new_full(NULL, NULL, NULL, family_destroy);
    g_auto(GStrv) watched = g_key_file_get_keys(move->notes->keys, NOTES_WATCHED, NULL, NULL);
    for (char **id = watched; id && *id; id++)
        family_of(families, (uint32_t)g_ascii_strtoull(*id, NULL, 10));
    FOR_EACH_QUEUED(job, queue)
    {
        struct family *family = family_of(families, queued_family(job));
        family->is_array = job->array_id;
        family->is_queued = true;
        add_targets(move->arena, families, job);
    }
    return families;
}

static const uint32_t only_task[] = {0, 0};

/* A task may also be waited for by its own id. One that is to move gets named by its index. */
static void place_by_own_id(GHashTable *families, const struct queued *job)
{
    struct family *own = g_hash_table_lookup(families, GUINT_TO_POINTER(job->id));
    if (own && job->id != queued_family(job) && job->state != JOB_STATE__PENDING)
        place(own, (struct ranges){only_task, 2}, job->state, job->start_time);
}

static void place_record(GHashTable *families, const struct queued *job)
{
    struct family *family = g_hash_table_lookup(families, GUINT_TO_POINTER(queued_family(job)));
    if (family) {
        family->is_array = job->array_id;
        place(family, job->tasks, job->state, job->start_time);
    }
    place_by_own_id(families, job);
}

/* The controller forgets a job some minutes after its end. */
static bool ask_database(const struct move *move, GHashTable *families, GString *ids,
                         GError **error)
{
    static const char *const columns[] = {"JobIDRaw", "JobID", "State", "Start", NULL};
    g_autoptr(Arena) arena = arena_create();
    struct table table;
    if (!commands_sacct(move->slurm, arena, WORDS_OF("sacct", "-X", "--jobs", ids->str + 1),
                        columns, &table, error))
        return false;
    for (const struct table_row *line = table.rows; line < table.rows + table.n_rows; line++) {
        JobRow row = JOB_ROW__INIT;
        past_read_ids(arena, line, &row);
        const uint32_t own[] = {row.task, row.task};
        struct queued job = {row.id, .array_id = row.array_id,
                             .tasks = row.n_pending_tasks ? RANGES(&row, pending_tasks)
                                                          : (struct ranges){own, 2},
                             .state = past_read_state(cell(line, "State")),
                             .start_time = cell_number(line, "Start")};
        if (job_state_is_final(job.state))
            place_record(families, &job);
    }
    g_string_truncate(ids, 0);
    return true;
}

static bool learn_ends(const struct move *move, GHashTable *families, GError **error)
{
    g_autoptr(GString) ids = g_string_new(NULL);
    GHashTableIter each;
    size_t count = 0;
    g_hash_table_iter_init(&each, families);
    for (void *id, *value; move->has_database && g_hash_table_iter_next(&each, &id, &value);) {
        const struct family *family = value;
        if (family->is_queued && !family->is_array)
            continue;
        g_string_append_printf(ids, ",%u", GPOINTER_TO_UINT(id));
        if (++count % IDS_AT_ONCE == 0 && !ask_database(move, families, ids, error))
            return false;
    }
    return !ids->len || ask_database(move, families, ids, error);
}

static Remnant *describe(Arena *arena, uint32_t id, const struct family *family)
{
    Remnant *remnant = arena_message(arena, &remnant__descriptor);
    remnant->id = id;
    remnant->is_array = family->is_array;
    remnant->start_time = family->start_time;
    ranges_lend(remnant, waiting, RANGES_OF(family->tasks[WAITING]));
    ranges_lend(remnant, running, RANGES_OF(family->tasks[RUNNING]));
    ranges_lend(remnant, succeeded, RANGES_OF(family->tasks[SUCCEEDED]));
    ranges_lend(remnant, failed, RANGES_OF(family->tasks[FAILED]));
    return remnant;
}

static bool send_some(const struct move *move, Import *import, GHashTable *results, GError **error)
{
    const Imported *imported = crane_import(move->client, import, error);
    for (size_t i = 0; imported && i < imported->n_remnants; i++) {
        ProtobufCBinaryData packed = arena_pack(move->arena, &imported->remnants[i]->base);
        Remnant *remnant = arena_unpack(move->arena, &remnant__descriptor, packed.data, packed.len);
        g_hash_table_insert(results, GUINT_TO_POINTER(remnant->id), remnant);
    }
    import__init(import);
    return imported;
}

/* A job is noted as watched before Crane hears of it, and until Crane has heard of its end. */
static bool send_all(const struct move *move, GHashTable *families, GHashTable *results,
                     GError **error)
{
    Import import = IMPORT__INIT;
    g_autoptr(GList) ids = g_hash_table_get_keys(families);
    for (const GList *id = ids; id; id = id->next)
        notes_set_job(move->notes, NOTES_WATCHED, GPOINTER_TO_UINT(id->data), "");
    bool is_good = notes_save(move->notes, error);
    for (const GList *id = ids; is_good && id; id = id->next) {
        const struct family *family = g_hash_table_lookup(families, id->data);
        arena_append(move->arena, &import, remnants,
                     describe(move->arena, GPOINTER_TO_UINT(id->data), family));
        if (import.n_remnants == IDS_AT_ONCE || !id->next)
            is_good = send_some(move, &import, results, error);
    }
    return is_good;
}

static void keep_watching(const struct move *move, GHashTable *results)
{
    GHashTableIter each;
    g_key_file_remove_group(move->notes->keys, NOTES_WATCHED, NULL);
    g_hash_table_iter_init(&each, results);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const Remnant *remnant = value;
        if (remnant->n_waiting || remnant->n_running)
            notes_set_job(move->notes, NOTES_WATCHED, remnant->id, "");
    }
}

GHashTable *remnants_report(const struct move *move, GTree *queue, GError **error)
{
    g_autoptr(GHashTable) families = gather(move, queue);
    g_autoptr(GHashTable) results = g_hash_table_new(NULL, NULL);
    if (!learn_ends(move, families, error))
        return NULL;
    FOR_EACH_QUEUED(job, queue)
    place_record(families, job);
    if (!send_all(move, families, results, error))
        return NULL;
    keep_watching(move, results);
    return g_steal_pointer(&results);
}
