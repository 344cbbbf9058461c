/* Moving the queue. A job is held in Slurm before Crane has it, so it can never run twice. */
#include <string.h>

#include "compat/slurm/migrate/job.h"
#include "compat/slurm/migrate/remnants.h"
#include "util/hostlist.h"

enum {
    JOBS_IN_PAGE = 1000,
    BYTES_AT_ONCE = 4 << 20,
    /* Slurm saves a new job, and tells its accounting, within some seconds. */
    SETTLING_SECONDS = 10,
};

struct mover {
    struct move *move;
    struct sources sources;
    GPtrArray *waiting; /* what is to be moved: leaders stand for their components */
    size_t moved, doubted;

    Arena *arena; /* this and the rest: of the jobs that are yet to be sent */
    Import import;
    GPtrArray *doubts;
    size_t bytes;
};

static const char *name_of(const struct mover *mover, const struct queued *job)
{
    return queued_name(mover->move->arena, job, job->tasks);
}

static bool has_moved(const struct mover *mover, const struct queued *job)
{
    const Remnant *remnant =
        g_hash_table_lookup(mover->sources.remnants, GUINT_TO_POINTER(queued_family(job)));
    return remnant && ranges_contain(RANGES(remnant, moved), job->tasks.bounds[0]);
}

static void note_moved(struct mover *mover, const struct queued *job)
{
    for (uint32_t i = 0; i < MAX(job->components, 1); i++)
        notes_set_job(mover->move->notes, NOTES_MOVED, job->id + i, "");
}

static void report_unmoved(struct mover *mover, const struct queued *job, const char *cause)
{
    move_say("  Job %s stays in Slurm: %s.", name_of(mover, job), cause);
    mover->move->unmoved++;
}

static bool add_busy_node(const char *name, void *nodes)
{
    g_hash_table_add(nodes, g_strdup(name));
    return true;
}

/* Somebody may have released a copy since. */
static void guard_copy(struct mover *mover, const struct queued *job)
{
    const char *name = name_of(mover, job);
    note_moved(mover, job);
    if (job->is_held)
        return;
    bool is_held = shown_act(mover->move, "hold", &name, 1, NULL);
    move_say("  Job %s is Crane's, but its copy in Slurm was released: %s.", name,
             is_held ? "it is held again" : "hold it, or it may run twice");
}

static void sort_out(struct mover *mover, struct queued *job)
{
    if (job->state == JOB_STATE__RUNNING) {
        g_ptr_array_add(mover->sources.running, job);
        hostlist_foreach(job->nodes, add_busy_node, mover->move->busy_nodes, NULL);
    }
    if (job->state != JOB_STATE__PENDING || (job->leader && job->leader != job->id))
        return;
    if (has_moved(mover, job))
        guard_copy(mover, job);
    else if (job->why_it_stays)
        report_unmoved(mover, job, job->why_it_stays);
    else
        g_ptr_array_add(mover->waiting, job);
}

/* The holds are an administrator's, so that no owner can release a copy. Each is checked later. */
static bool hold_in_slurm(const struct mover *mover, GError **error)
{
    const Notes *notes = mover->move->notes;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    /* Tasks come first, as one that has no note is taken to be like its array. */
    for (size_t i = mover->waiting->len; i-- > 0;) {
        const struct queued *job = mover->waiting->pdata[i];
        if (!job->is_held || !job->is_held_by_admin) {
            notes_set_job(notes, NOTES_HOLDS, job->id,
                          job->is_held ? NOTES_WAS_OWNERS : NOTES_WAS_FREE);
            g_ptr_array_add(names, (char *)name_of(mover, job));
        } else if (!queued_was(notes, job, NULL)) {
            notes_set_job(notes, NOTES_HOLDS, job->id, NOTES_WAS_ADMINS);
        }
    }
    if (!notes_save(notes, error))
        return false;
    shown_act(mover->move, "hold", (const char *const *)names->pdata, names->len, NULL);
    return true;
}

static void report_result(struct mover *mover, const Import__Job *sent, const char *refusal,
                          const char *doubt)
{
    const struct queued *job = g_tree_lookup(mover->sources.queue, GUINT_TO_POINTER(sent->id));
    if (*refusal) {
        report_unmoved(mover, job, refusal);
        return;
    }
    if (doubt)
        move_say("  Job %s is moved, and held: %s.", name_of(mover, job), doubt);
    mover->doubted += doubt != NULL;
    mover->moved++;
    note_moved(mover, job);
}

static bool send_jobs(struct mover *mover, GError **error)
{
    const Imported *imported = crane_import(mover->move->client, &mover->import, error);
    for (size_t i = 0; imported && i < MIN(imported->n_refusals, mover->import.n_jobs); i++)
        report_result(mover, mover->import.jobs[i], imported->refusals[i], mover->doubts->pdata[i]);
    import__init(&mover->import);
    g_ptr_array_set_size(mover->doubts, 0);
    arena_clear(mover->arena);
    mover->bytes = 0;
    return imported;
}

static bool add_job(struct mover *mover, const struct queued *job, GError **error)
{
    g_autoptr(GError) cause = NULL;
    const char *doubt = NULL;
    Import__Job *import = job_describe(&mover->sources, mover->arena, job, &doubt, &cause);
    if (!import) {
        report_unmoved(mover, job, cause->message);
        return true;
    }
    arena_append(mover->arena, &mover->import, jobs, import);
    g_ptr_array_add(mover->doubts, (char *)doubt);
    mover->bytes += protobuf_c_message_get_packed_size(&import->base);
    return mover->bytes < BYTES_AT_ONCE || send_jobs(mover, error);
}

static bool read_books(struct mover *mover, Arena *arena, const GArray *ids, GError **error)
{
    const struct move *move = mover->move;
    g_autoptr(GString) list = g_string_new(NULL);
    struct table table = {0};
    for (size_t i = 0; i < ids->len; i++)
        g_string_append_printf(list, "%s%u", i ? "," : "", g_array_index(ids, uint32_t, i));
    if (move->has_database &&
        !commands_sacct(move->slurm, arena, WORDS_OF("sacct", "-X", "--jobs", list->str),
                        move_sacct_fields(move, job_book_columns), &table, error))
        return false;
    g_hash_table_remove_all(mover->sources.books);
    for (struct table_row *row = table.rows; row < table.rows + table.n_rows; row++)
        g_hash_table_insert(mover->sources.books, GUINT_TO_POINTER(cell_number(row, "JobIDRaw")),
                            row);
    return true;
}

/* Returns when the newest was submitted. */
static int64_t index_shown(struct mover *mover, json_object *jobs)
{
    int64_t newest = 0;
    g_hash_table_remove_all(mover->sources.shown);
    for (size_t i = 0; i < json_object_array_length(jobs); i++) {
        json_object *job = json_object_array_get_idx(jobs, i);
        g_hash_table_insert(mover->sources.shown, GUINT_TO_POINTER(shown_number(job, "job_id")),
                            job);
        newest = MAX(newest, shown_number(job, "submit_time"));
    }
    return newest;
}

static void read_arguments(struct mover *mover, int64_t newest)
{
    int64_t left = MIN(newest + SETTLING_SECONDS - time(NULL), SETTLING_SECONDS);
    if (mover->sources.arguments && left <= 0)
        return;
    g_usleep(MAX(left, 0) * G_USEC_PER_SEC);
    g_clear_pointer(&mover->sources.arguments, g_hash_table_unref);
    mover->sources.arguments = saved_read_arguments(mover->move->slurm_state_dir);
}

static bool move_page(struct mover *mover, struct queued **jobs, size_t count, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    for (size_t i = 0; i < count; i++) {
        for (uint32_t id = queued_family(jobs[i]), left = MAX(jobs[i]->components, 1); left--; id++)
            g_array_append_val(ids, id);
    }
    g_autoptr(json_object) shown = shown_fetch(mover->move, (void *)ids->data, ids->len, error);
    if (!shown)
        return false;
    read_arguments(mover, index_shown(mover, shown));
    bool is_good = read_books(mover, arena, ids, error);
    for (size_t i = 0; is_good && i < count; i++)
        is_good = add_job(mover, jobs[i], error);
    return is_good && send_jobs(mover, error);
}

static bool move_waiting(struct mover *mover, GError **error)
{
    GPtrArray *waiting = mover->waiting;
    if (!hold_in_slurm(mover, error))
        return false;
    for (size_t done = 0, count; done < waiting->len; done += count) {
        count = MIN(waiting->len - done, JOBS_IN_PAGE);
        if (!move_page(mover, (struct queued **)waiting->pdata + done, count, error))
            return false;
        move_say("Pending jobs: %zu of %u moved, of which %zu are held for checking.", mover->moved,
                 waiting->len, mover->doubted);
    }
    return notes_save(mover->move->notes, error);
}

bool move_queue(struct move *move, GError **error)
{
    g_autoptr(GTree) queue = shown_list(move, error);
    g_autoptr(GHashTable) remnants = queue ? remnants_report(move, queue, error) : NULL;
    CliCluster cluster = {.arena = move->arena, .site = move->conf->site, .client = move->client};
    if (!remnants || !cli_cluster_view(&cluster))
        return false;
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL),
                          books = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) running = g_ptr_array_new(), waiting = g_ptr_array_new();
    g_autoptr(GPtrArray) doubts = g_ptr_array_new();
    struct mover mover = {move,
                          {move, &cluster, queue, remnants, running, NULL, shown, books},
                          waiting,
                          .arena = arena,
                          .import = IMPORT__INIT,
                          .doubts = doubts};
    move->unmoved = 0;
    g_hash_table_remove_all(move->busy_nodes);
    FOR_EACH_QUEUED(job, queue)
    sort_out(&mover, job);
    move->running = running->len;
    bool is_good = move_waiting(&mover, error);
    g_clear_pointer(&mover.sources.arguments, g_hash_table_unref);
    return is_good;
}
