#include "ctld/state/pasts.h"

#include "ctld/state/query.h"
#include "model/likeness.h"

const struct past *state_past(const struct state *state, uint32_t uid)
{
    return state->pasts ? g_hash_table_lookup(state->pasts->by_uid, GUINT_TO_POINTER(uid)) : NULL;
}

static void append(struct state *state, uint32_t uid, struct past_run run, const char *name)
{
    if (!state->pasts) {
        state->pasts = g_new0(struct pasts, 1);
        state->pasts->by_uid = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    }
    struct past *past = (struct past *)state_past(state, uid);
    if (!past) {
        past = g_new0(struct past, 1);
        past->uid = uid;
        g_hash_table_insert(state->pasts->by_uid, GUINT_TO_POINTER(uid), past);
    }
    past->count = MIN(past->count + 1, PAST_RUNS);
    past->newest = (past->newest + 1) % PAST_RUNS;
    past->runs[past->newest] = run;
    g_strlcpy(past->names[past->newest], name, PAST_NAME_BYTES);
}

/* A run that the cluster cut short says nothing of its job. */
static bool is_telling(const struct job *job)
{
    JobState state = job->progress.state;
    return job->placement && state != JOB_STATE__NODE_FAILED && state != JOB_STATE__PREEMPTED &&
           !(job->outcome && job->outcome->fault);
}

/* An outcome has the peak of a script without its steps, or of a step's largest task. */
static bool shows_memory(const struct job *job)
{
    const JobSpec *spec = job_spec(job);
    if (!job->outcome || job->placement->allocation->node_count != 1)
        return false;
    return spec->kind == JOB_SPEC__KIND__ONE_STEP ? spec->resources->tasks <= 1
                                                  : !job->progress.next_step;
}

void pasts_learn(struct state *state, const struct job *job)
{
    if (!state->cluster->policy->prediction || !is_telling(job))
        return;
    const JobSpec *spec = job_spec(job);
    const Progress *progress = &job->progress;
    struct past_run run = {
        .script_sketch = spec->script_sketch,
        .job = job->id,
        .run_time = MAX(job_run_time(job, progress->end_time), 1),
        .time_limit = job_time_limit(job),
        .size = likeness_size(spec->resources),
        .name_stem = likeness_name_stem(job_name(job)),
        .max_rss_mib =
            shows_memory(job) ? (uint32_t)MIN(job->outcome->max_rss_kib / 1024, UINT32_MAX) : 0,
    };
    append(state, job->uid, run, job_name(job));
    int64_t wait = progress->start_time - MAX(progress->eligible_time, spec->begin_time);
    state->pasts->longest_wait = (uint32_t)CLAMP(wait, state->pasts->longest_wait, UINT32_MAX);
}

void pasts_restore(struct state *state, const UserPast *image)
{
    for (size_t i = 0; i < image->n_runs; i++) {
        const PastRun *run = image->runs[i];
        append(state, image->uid,
               (struct past_run){run->script_sketch, run->job, run->run_time, run->time_limit,
                                 run->size, run->name_stem, run->max_rss_mib},
               run->name);
        state->pasts->longest_wait = image->longest_wait;
    }
}

static PastRun image_of(const struct past *past, size_t index)
{
    const struct past_run *run = &past->runs[index];
    PastRun image = PAST_RUN__INIT;
    image.job = run->job;
    image.run_time = run->run_time;
    image.time_limit = run->time_limit;
    image.size = run->size;
    image.name_stem = run->name_stem;
    image.script_sketch = run->script_sketch;
    image.max_rss_mib = run->max_rss_mib;
    image.name = (char *)past->names[index];
    return image;
}

static int compare_uids(const void *left, const void *right)
{
    uint32_t a = ((const struct past *)left)->uid, b = ((const struct past *)right)->uid;
    return (a > b) - (a < b);
}

void pasts_describe(const struct state *state, void (*emit)(Record *record, void *arg), void *arg)
{
    g_autoptr(GList) pasts =
        state->pasts ? g_list_sort(g_hash_table_get_values(state->pasts->by_uid), compare_uids)
                     : NULL;
    for (const GList *item = pasts; item; item = item->next) {
        const struct past *past = item->data;
        PastRun runs[PAST_RUNS], *list[PAST_RUNS];
        UserPast image = USER_PAST__INIT;
        for (size_t i = 0; i < past->count; i++) {
            runs[i] = image_of(past, past_index(past, past->count - 1 - i));
            list[i] = &runs[i];
        }
        image.uid = past->uid;
        image.runs = list;
        image.n_runs = past->count;
        image.longest_wait = state->pasts->longest_wait;
        emit(&RECORD(USER_PAST, user_past, &image), arg);
    }
}

void pasts_clear(struct state *state)
{
    if (state->pasts)
        g_hash_table_unref(state->pasts->by_uid);
    g_clear_pointer(&state->pasts, g_free);
}
