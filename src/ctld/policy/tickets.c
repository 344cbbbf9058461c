#include "ctld/policy/tickets.h"

#include "ctld/policy/backfill/plan.h"
#include "ctld/policy/duties.h"
#include "ctld/policy/limits.h"
#include "ctld/policy/queue.h"
#include "ctld/policy/quota/terms.h"
#include "ctld/policy/rank/accrual.h"
#include "ctld/policy/shapes.h"
#include "ctld/policy/switches.h"
#include "ctld/policy/timers.h"

static void on_time(struct policy *policy, struct timer *timer)
{
    ticket_mark(policy, ((struct ticket *)timer)->job);
}

void ticket_create(struct policy *policy, struct job *job)
{
    job->ticket = g_new0(struct ticket, 1);
    job->ticket->job = job;
    job->ticket->timer.fire = on_time;
    ticket_mark(policy, job);
}

void ticket_destroy(struct policy *policy, struct job *job)
{
    ticket_drop_entries(policy, job);
    timer_set(policy, &job->ticket->timer, TIME_NEVER);
    g_clear_pointer(&job->ticket->step_ends, g_hash_table_unref);
    duties_forget(job);
    g_clear_pointer(&job->ticket, g_free);
}

void ticket_mark(struct policy *policy, struct job *job)
{
    if (!job->ticket->dirty)
        g_array_append_val(policy->dirty, job->id);
    job->ticket->dirty = true;
}

static struct shape *acquire_shape(struct policy *policy, const struct job *job,
                                   const struct partition *partition)
{
    if (!job_spec(job)->resources->switches || switches_are_awaited(policy, job))
        return terms_acquire_job_shape(policy, job, partition);
    JobSpec spec = job_whole_spec(job);
    Resources resources = *spec.resources;
    resources.switches = ANY_SWITCHES;
    spec.resources = &resources;
    return terms_acquire_shape(policy, &spec, partition);
}

void ticket_make_entries(struct policy *policy, struct job *job)
{
    const JobSpec *spec = job_spec(job);
    struct ticket *ticket = job->ticket;
    if (ticket->entry_count && spec->resources->switches &&
        (ticket->entries->shape->resources->switches == ANY_SWITCHES) ==
            switches_are_awaited(policy, job))
        ticket_drop_entries(policy, job);
    if (ticket->entries)
        return;
    ticket->entries = g_new(struct entry, spec->n_partitions);
    for (size_t i = 0; i < spec->n_partitions; i++) {
        const struct partition *partition = state_partition(policy->state, spec->partitions[i]);
        if (!partition)
            continue;
        struct shape *shape = acquire_shape(policy, job, partition);
        ticket->entries[ticket->entry_count++] = (struct entry){
            .job = job,
            .shape = shape,
            .time_limit = terms_time_limit(policy, spec, partition),
            .obstacle = limits_obstacle(policy, spec, shape),
        };
    }
}

/* A leader stands in the queue for all its components, and so needs the entries of each. */
static void withdraw_leader(struct policy *policy, const struct job *job)
{
    struct job *leader =
        job->component && job->ticket->entry_count ? job_component(policy->state, job, 0) : NULL;
    if (leader)
        ticket_set_queued(policy, leader, false);
}

void ticket_drop_entries(struct policy *policy, struct job *job)
{
    accrual_leave(policy, job);
    plan_forget_job(policy, job);
    withdraw_leader(policy, job);
    FOR_EACH_ENTRY (entry, job->ticket) {
        queue_remove(policy, entry);
        shape_release(policy, entry->shape);
    }
    g_clear_pointer(&job->ticket->entries, g_free);
    job->ticket->entry_count = 0;
}

void ticket_set_queued(struct policy *policy, struct job *job, bool queued)
{
    FOR_EACH_ENTRY (entry, job->ticket) {
        if (!queued)
            queue_remove(policy, entry);
        else if (!entry->cohort && entry->obstacle == REASON__NONE)
            queue_add(policy, entry);
    }
}

bool ticket_is_queued(const struct ticket *ticket)
{
    FOR_EACH_ENTRY (entry, ticket) {
        if (entry->cohort)
            return true;
    }
    return false;
}
