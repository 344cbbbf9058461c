/* The jobs trade ranks, so that no other job's place changes. Where ranks are equal, age would undo
 * that: then those behind step back or, for an operator, those ahead step up. */
#include "ctld/policy/rank/reorder.h"

#include "ctld/policy/emit.h"
#include "ctld/policy/rank/priority.h"
#include "ctld/policy/rights.h"
#include "proto/status.h"

struct place {
    const struct job *job;
    int64_t rank;
};

static bool is_rival(const struct job *other, const struct job *job, bool of_anybody)
{
    const JobSpec *a = job_spec(other), *b = job_spec(job);
    return job_is_waiting(other) && !a->priority &&
           g_str_equal(a->partitions[0], b->partitions[0]) &&
           (of_anybody || (other->uid == job->uid && g_str_equal(a->account, b->account) &&
                           g_str_equal(a->qos, b->qos)));
}

static int compare_places(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return a->rank == b->rank ? job_compare_age(a->job, b->job) : a->rank > b->rank ? -1 : 1;
}

static void trade_places(struct place *places, const struct job *job, size_t to)
{
    size_t at = 0;
    while (places[at].job != job)
        at++;
    for (; at < to; at++)
        places[at].job = places[at + 1].job;
    for (; at > to; at--)
        places[at].job = places[at - 1].job;
    places[to].job = job;
}

static void break_ties(struct place *places, size_t count, bool upward)
{
    for (size_t i = 1; i < count; i++) {
        struct place *ahead = &places[upward ? count - 1 - i : i - 1], *behind = ahead + 1;
        int gap = job_compare_age(ahead->job, behind->job) > 0;
        if (upward)
            ahead->rank = MAX(ahead->rank, behind->rank + gap);
        else
            behind->rank = MIN(behind->rank, ahead->rank - gap);
    }
}

static void take_rank(struct policy *policy, struct place place)
{
    JobSpec spec = job_whole_spec(place.job);
    int64_t nice = spec.nice + job_rank(policy, place.job) - place.rank;
    spec.nice = (int32_t)CLAMP(nice, -INT32_MAX, INT32_MAX);
    if (spec.nice != job_spec(place.job)->nice)
        emit_changed(policy, place.job, &spec, false);
}

bool reorder_job(struct policy *policy, const struct caller *caller, const struct job *job,
                 uint32_t position, bool from_bottom, GError **error)
{
    if (job_spec(job)->priority)
        return refuse(error, STATUS__NOT_ADMIN, "the priority of job %u is fixed", job->id);
    bool of_anybody = caller_is_operator(caller);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct place));
    FOR_EACH_JOB (other, policy->state->jobs) {
        if (is_rival(other, job, of_anybody))
            g_array_append_vals(found, &(struct place){other, job_rank(policy, other)}, 1);
    }
    g_array_sort(found, compare_places);
    struct place *places = (void *)found->data;
    position = MIN(position, found->len);
    trade_places(places, job, from_bottom ? found->len - position : position - 1);
    break_ties(places, found->len, of_anybody && !from_bottom);
    for (size_t i = 0; i < found->len; i++)
        take_rank(policy, places[i]);
    return true;
}
