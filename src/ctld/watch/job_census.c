#include "ctld/watch/job_census.h"

#include "ctld/state/query.h"
#include "model/devices.h"

struct sheet {
    JobCounts all;
    GHashTable *by_user; /* uid to JobCounts */
};

struct job_census {
    const struct state *state;
    bool by_user;
    GHashTable *sheets;     /* by partition */
    uint64_t counted_below; /* this id */
    uint32_t changed[2];    /* jobs that were taken out of the counts for the last record, or 0 */
};

static void sheet_destroy(void *sheet)
{
    g_hash_table_unref(((struct sheet *)sheet)->by_user);
    g_free(sheet);
}

struct job_census *job_census_create(const struct state *state, bool by_user)
{
    struct job_census *census = g_new(struct job_census, 1);
    *census = (struct job_census){
        state, by_user,
        .sheets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, sheet_destroy)};
    return census;
}

void job_census_destroy(struct job_census *census)
{
    g_hash_table_unref(census->sheets);
    g_free(census);
}

bool job_census_is_by_user(const struct job_census *census)
{
    return census->by_user;
}

static uint64_t least_nodes(const Resources *asked)
{
    return MAX(asked->min_nodes, 1);
}

static uint64_t least_tasks(const Resources *asked)
{
    return asked->tasks ? asked->tasks : least_nodes(asked) * MAX(asked->tasks_per_node, 1);
}

static uint64_t least_gpus(const Resources *asked)
{
    uint64_t gpus = 0;
    for (size_t i = 0; i < asked->n_gres; i++) {
        const GresRequest *gres = asked->gres[i];
        uint64_t times = gres->scope == GRES_REQUEST__SCOPE__PER_JOB    ? 1
                         : gres->scope == GRES_REQUEST__SCOPE__PER_TASK ? least_tasks(asked)
                                                                        : least_nodes(asked);
        if (gres_is_gpu(gres->name))
            gpus = MAX(gpus, gres->count * times);
    }
    return gpus;
}

static uint64_t least_cpus(const Resources *asked, uint64_t gpus)
{
    uint64_t for_tasks = (asked->overcommit ? least_nodes(asked) : least_tasks(asked)) *
                         MAX(asked->cpus_per_task, 1);
    return MAX(for_tasks,
               MAX(least_nodes(asked) * asked->min_cpus_per_node, gpus * asked->cpus_per_gpu));
}

/* A weight that takes away is its negative, modulo 2^64. */
static void add_job(JobCounts *counts, const struct job *job, uint64_t weight)
{
    const Progress *progress = &job->progress;
    if (progress->completing) {
        counts->completing += weight;
    } else if (progress->state == JOB_STATE__RUNNING) {
        counts->running += weight;
    } else if (progress->state == JOB_STATE__SUSPENDED) {
        counts->suspended += weight;
    } else if (progress->state != JOB_STATE__PENDING) {
        counts->ended += weight;
    } else if (progress->hold) {
        counts->pending += weight;
        counts->held += weight;
    } else {
        uint64_t gpus = least_gpus(job_spec(job)->resources);
        counts->pending += weight;
        counts->pending_gpus += weight * gpus;
        counts->pending_cpus += weight * least_cpus(job_spec(job)->resources, gpus);
    }
}

static struct sheet *open_sheet(struct job_census *census, const char *partition)
{
    struct sheet *sheet = g_hash_table_lookup(census->sheets, partition);
    if (!sheet) {
        sheet = g_new(struct sheet, 1);
        *sheet = (struct sheet){JOB_COUNTS__INIT, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
        g_hash_table_insert(census->sheets, g_strdup(partition), sheet);
    }
    return sheet;
}

static JobCounts *open_user(struct sheet *sheet, uint32_t uid)
{
    JobCounts *counts = g_hash_table_lookup(sheet->by_user, GUINT_TO_POINTER(uid));
    if (!counts) {
        counts = g_new(JobCounts, 1);
        job_counts__init(counts);
        g_hash_table_insert(sheet->by_user, GUINT_TO_POINTER(uid), counts);
    }
    return counts;
}

static void count_in(struct job_census *census, const char *partition, const struct job *job,
                     uint64_t weight)
{
    struct sheet *sheet = open_sheet(census, partition);
    add_job(&sheet->all, job, weight);
    if (census->by_user)
        add_job(open_user(sheet, job->uid), job, weight);
}

static void count(struct job_census *census, const struct job *job, int sign)
{
    if (!job || job->id >= census->counted_below)
        return;
    uint64_t tasks = job_is_array_rest(job) ? ranges_size(RANGES_OF(job->array->pending)) : 1;
    uint64_t weight = sign > 0 ? tasks : -tasks;
    count_in(census, WHOLE_CLUSTER, job, weight);
    if (job->placement)
        count_in(census, job->placement->partition, job, weight);
    for (size_t i = 0; !job->placement && i < job_spec(job)->n_partitions; i++)
        count_in(census, job_spec(job)->partitions[i], job, weight);
}

static void put_back_changed(struct job_census *census)
{
    for (size_t i = 0; i < G_N_ELEMENTS(census->changed); i++) {
        if (census->changed[i])
            count(census, state_job(census->state, census->changed[i]), 1);
        census->changed[i] = 0;
    }
}

/* The job that the record makes, removes, or may make count differently; or 0. */
static uint32_t subject_of(const struct state *state, const Record *record)
{
    switch (record->what_case) {
    case RECORD__WHAT_JOB:
        return record->job->id;
    case RECORD__WHAT_SPLIT:
        return state_array(state, record->split->array)->rest->id;
    case RECORD__WHAT_DROPPED:
        return state_array(state, record->dropped->array)->rest->id;
    case RECORD__WHAT_STARTED:
        return record->started->job;
    case RECORD__WHAT_STOPPING:
        return record->stopping->job;
    case RECORD__WHAT_ENDED:
        return record->ended->job;
    case RECORD__WHAT_PAUSED:
        return record->paused->job;
    case RECORD__WHAT_HELD:
        return record->held->job;
    case RECORD__WHAT_CHANGED:
        return record->changed->job;
    case RECORD__WHAT_PURGED:
        return record->purged;
    default:
        return 0;
    }
}

void job_census_foresee(struct job_census *census, const Record *record)
{
    put_back_changed(census);
    uint32_t id = census->changed[0] = subject_of(census->state, record);
    if (id)
        count(census, state_job(census->state, id), -1);
    if (record->what_case == RECORD__WHAT_SPLIT && record->split->id != id)
        census->changed[1] = record->split->id;
}

bool job_census_advance(struct job_census *census, size_t jobs)
{
    put_back_changed(census);
    for (; jobs && census->counted_below != UINT64_MAX; jobs--) {
        const struct job *job = job_table_from(census->state->jobs, census->counted_below);
        census->counted_below = job ? (uint64_t)job->id + 1 : UINT64_MAX;
        count(census, job, 1);
    }
    return census->counted_below == UINT64_MAX;
}

JobCounts job_census_counts(const struct job_census *census, const char *partition,
                            const uint32_t *uid)
{
    const struct sheet *sheet = g_hash_table_lookup(census->sheets, partition);
    const JobCounts *counts = sheet ? &sheet->all : NULL;
    if (sheet && uid)
        counts = g_hash_table_lookup(sheet->by_user, GUINT_TO_POINTER(*uid));
    return counts ? *counts : (JobCounts)JOB_COUNTS__INIT;
}
