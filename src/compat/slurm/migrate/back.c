/* Going back. Crane is stopped from starting jobs before Slurm is let start any. */
#include "compat/slurm/migrate/remnants.h"
#include "compat/slurm/syntax/dependency.h"
#include "model/job.h"

struct returner {
    struct move *move;
    GHashTable *remnants;
    GHashTable *own; /* a family's id to a GPtrArray of its JobRows that wait in Crane */
    GPtrArray *freed, *owners;
};

static bool close_crane(const struct move *move, GError **error)
{
    const ClusterView *view = crane_get_cluster(move->client, false, error);
    for (size_t i = 0; view && i < view->n_partitions; i++) {
        char *name =
            arena_printf(move->arena, "PartitionName=%s", view->partitions[i]->config->name);
        if (!commands_run(move->crane, move->arena,
                          WORDS_OF("scontrol", "update", name, "State=INACTIVE"), error))
            return false;
    }
    return view;
}

/* Holds outlast a change of configuration, which would open the partitions again. */
static bool hold_in_crane(const struct move *move, GError **error)
{
    JobFilter filter = JOB_FILTER__INIT;
    ActOnJobs act = ACT_ON_JOBS__INIT;
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    filter.states = 1U << JOB_STATE__PENDING;
    act.filter = &filter;
    act.action = ACT_ON_JOBS__ACTION__HOLD;
    return crane_act_on_jobs(move->client, &act, results, error);
}

static void note_own(struct returner *returner, JobRow *row)
{
    void *family = GUINT_TO_POINTER(row->array_id ? row->array_id : row->id);
    if (row->state != JOB_STATE__PENDING || row->completing) {
        returner->move->running += !job_state_is_final(row->state) || row->completing;
        return;
    }
    if (!g_hash_table_contains(returner->own, family))
        g_hash_table_insert(returner->own, family, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(returner->own, family), row);
    if (!g_hash_table_contains(returner->remnants, family))
        move_say("  Job %u is not in Slurm's queue, and stays in Crane's, held.", row->id);
}

/* Slurm's copy of a job that Crane has run never ends, so nothing may still wait for that. */
static bool update_dependency(const struct move *move, const char *name, const JobRow *row,
                              GError **error)
{
    g_autoptr(GString) text = g_string_new("Dependency=");
    if (!row->term_states.len ||
        !memchr(row->term_states.data, TERM_STATE__MET, row->term_states.len))
        return true;
    slurm_dependency_format(row->spec->dependency, row->term_states, text);
    return shown_act(move, "update",
                     WORDS_OF(arena_printf(move->arena, "JobId=%s", name),
                              remnants_plain_dependency(move->arena, text->str)),
                     2, error);
}

static void give_back(struct returner *returner, const struct queued *job, struct ranges tasks)
{
    const Notes *notes = returner->move->notes;
    char *name = queued_name(returner->move->arena, job, tasks);
    if (queued_was(notes, job, NOTES_WAS_FREE))
        g_ptr_array_add(returner->freed, name);
    else if (queued_was(notes, job, NOTES_WAS_OWNERS))
        g_ptr_array_add(returner->owners, name);
}

static bool was_moved(const struct returner *returner, const struct queued *job)
{
    const Remnant *remnant =
        g_hash_table_lookup(returner->remnants, GUINT_TO_POINTER(queued_family(job)));
    return remnant && ranges_contain(RANGES(remnant, moved), job->tasks.bounds[0]);
}

static bool return_job(struct returner *returner, const struct queued *job, GError **error)
{
    const struct move *move = returner->move;
    const GPtrArray *rows =
        g_hash_table_lookup(returner->own, GUINT_TO_POINTER(queued_family(job)));
    g_autoptr(GArray) gone = ranges_copy(job->tasks);
    for (size_t i = 0; rows && i < rows->len; i++) {
        const JobRow *row = rows->pdata[i];
        const uint32_t own[] = {row->task, row->task};
        g_autoptr(GArray) both =
            ranges_intersect(job->tasks, row->n_pending_tasks ? RANGES(row, pending_tasks)
                                                              : (struct ranges){own, 2});
        if (!both->len)
            continue;
        if (!update_dependency(move, queued_name(move->arena, job, RANGES_OF(both)), row, error))
            return false;
        give_back(returner, job, RANGES_OF(both));
        ranges_remove_all(gone, RANGES_OF(both));
    }
    if (gone->len && !was_moved(returner, job))
        give_back(returner, job, RANGES_OF(gone));
    else if (gone->len)
        move_say("  Job %s has run or ended in Crane, so it stays held in Slurm: cancel it there.",
                 queued_name(move->arena, job, RANGES_OF(gone)));
    return true;
}

static bool act(const struct move *move, const char *verb, const GPtrArray *names, GError **error)
{
    return shown_act(move, verb, (const char *const *)names->pdata, names->len, error);
}

static bool return_jobs(struct returner *returner, GTree *queue, GError **error)
{
    const struct move *move = returner->move;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (!crane_list_jobs(move->client, &(JobFilter)JOB_FILTER__INIT, ROW_ALL, rows, error))
        return false;
    for (size_t i = 0; i < rows->len; i++)
        note_own(returner, rows->pdata[i]);
    FOR_EACH_QUEUED(job, queue)
    {
        bool is_component = job->leader && job->leader != job->id;
        if (job->state == JOB_STATE__PENDING && job->is_held && !is_component &&
            !return_job(returner, job, error))
            return false;
    }
    if (!act(move, "release", returner->freed, error) ||
        !act(move, "uhold", returner->owners, error))
        return false;
    move_say("Pending jobs: %u are Slurm's again.", returner->freed->len + returner->owners->len);
    return true;
}

bool move_back(struct move *move, GError **error)
{
    g_autoptr(GTree) queue = move_survey(move, error) ? shown_list(move, error) : NULL;
    g_autoptr(GHashTable) own =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) freed = g_ptr_array_new(), owners = g_ptr_array_new();
    g_autoptr(GHashTable) remnants = queue ? remnants_report(move, queue, error) : NULL;
    struct returner returner = {move, remnants, own, freed, owners};
    return remnants && notes_save_number(move->notes, "back", true, error) &&
           close_crane(move, error) && hold_in_crane(move, error) &&
           return_jobs(&returner, queue, error) && move_reopen_partitions(move, error) &&
           notes_save_number(move->notes, "returned", true, error);
}
