/* What must hold after every step. Launches are checked as they arrive, in agent.c. */
#include "ctld/test/faults/world.h"

void violate(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!world.violation)
        world.violation = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

static void check_job(const struct wish *wish, const struct job *job)
{
    JobState state = job ? job->progress.state : JOB_STATE__PENDING;
    if (wish->job && (!job || job->id != wish->job))
        violate("job %u was acknowledged, and is lost", wish->job);
    else if (wish->is_cancelled && !job_state_is_final(state))
        violate("the cancellation of job %u was acknowledged, and is lost", wish->job);
    else if (wish->is_concluded && !job_state_is_final(state))
        violate("the end of job %u was acknowledged to its node, and is lost", wish->job);
    else if (state == JOB_STATE__COMPLETED && !wish->successes)
        violate("job %u is complete, and never ran", wish->job);
    else if (job_state_is_final(state) && state != JOB_STATE__COMPLETED && !wish->may_be_cancelled)
        violate("job %u ended in state %d, for no cause", wish->job, state);
}

static void note_down_nodes(void)
{
    for (struct model_agent *agent = world.agents; agent < world.agents + NODES; agent++) {
        if (!state_node(world.server->state, agent->name)->status->down)
            continue;
        agent->was_declared_down = true;
        for (size_t i = 0; i < agent->runs->len; i++)
            g_array_index(agent->runs, struct model_run, i).is_given_up = true;
    }
}

void promises_check(void)
{
    if (!world.server)
        return;
    g_autofree const struct job **jobs = g_new0(const struct job *, world.wishes->len + 1);
    for (uint32_t id = 1; id <= world.server->state->last_job_id; id++) {
        const struct job *job = state_job(world.server->state, id); /* none is purged */
        size_t wish = g_ascii_strtoull(job_name(job), NULL, 10);
        if (jobs[wish])
            violate("one submission made jobs %u and %u", jobs[wish]->id, job->id);
        jobs[wish] = job;
    }
    for (size_t i = 0; i < world.wishes->len; i++)
        check_job(wish_at(i), jobs[i]);
    note_down_nodes();
}

bool promises_are_fulfilled(void)
{
    for (size_t i = 0; i < world.wishes->len; i++) {
        const struct job *job =
            world.server ? state_job(world.server->state, wish_at(i)->job) : NULL;
        if (!job || !job_has_ended(job))
            return false;
    }
    for (size_t i = 0; i < NODES; i++) {
        if (world.agents[i].runs->len)
            return false;
    }
    return true;
}
