#include "ctld/policy/steps.h"

#include "ctld/policy/duties.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/het/step_id.h"
#include "ctld/policy/place/step_fit.h"
#include "ctld/policy/runs.h"
#include "ctld/policy/validate.h"
#include "model/tally.h"
#include "proto/status.h"
#include "util/hostlist.h"
#include "util/message.h"

/* Which nodes a step has yet to end on. It is not journalled: agents repeat each end until the
 * whole step's is durable. A node that is lost cannot, so its loss is. */
struct step_end {
    GHashTable *awaited; /* set of names */
    Outcome *outcome;
};

bool steps_check_job(const struct caller *caller, const struct job *job, GError **error)
{
    if (job_is_guest(job))
        return refuse(error, STATUS__UNSUPPORTED, "another system runs job %u", job->id);
    if (caller->uid != job->uid)
        return refuse(error, STATUS__NOT_OWNER, "job %u is another user's", job->id);
    if (job_is_waiting(job))
        return refuse(error, STATUS__JOB_PENDING, "job %u has not started", job->id);
    if (job->progress.state == JOB_STATE__SUSPENDED)
        return refuse(error, STATUS__JOB_SUSPENDED, "job %u is suspended", job->id);
    return job->progress.state == JOB_STATE__RUNNING ||
           refuse(error, STATUS__JOB_FINISHED, "job %u has ended", job->id);
}

static bool check_request(struct policy *policy, const struct job *job, CreateStep *request,
                          GError **error)
{
    if (!request->spec->resources)
        request->spec->resources = arena_message(policy->scratch, &resources__descriptor);
    if (job_step_count(job) >= MAX_RUNNING_STEPS)
        return refuse(error, STATUS__TOO_MANY_STEPS, "a job may run %d steps at once",
                      MAX_RUNNING_STEPS);
    if (job->step_bytes >= MAX_STEP_BYTES)
        return refuse(error, STATUS__TOO_MANY_STEPS,
                      "the options of a job's running steps may take %d MiB", MAX_STEP_BYTES >> 20);
    return validate_step(request->spec, error);
}

const Step *steps_create(struct policy *policy, const struct job *job, CreateStep *request,
                         GError **error)
{
    for (size_t i = 0; request->request_id && i < job_step_count(job); i++) {
        const Step *earlier = job->steps->pdata[i];
        if (earlier->request_id == request->request_id)
            return earlier;
    }
    Step step = STEP__INIT;
    if (check_request(policy, job, request, error) &&
        step_id_choose(policy->state, job, request, &step.id, error))
        step.allocation = step_fit(policy->state, job, request->spec, policy->scratch, error);
    if (!step.allocation || !duties_admit_step(policy, job, step.allocation->nodes, error))
        return NULL;
    step.job = job->id;
    step.spec = request->spec;
    step.start_time = policy->now;
    step.request_id = request->request_id;
    step.job_run_time = job_run_time(job, policy->now);
    emit(policy, &RECORD(STEP_STARTED, step_started, &step));
    return job_step(job, step.id);
}

const Step *steps_find(const struct state *state, const RunKey *key)
{
    const struct job *job = runs_job(state, key);
    return job && key->step ? job_step(job, key->step - 1) : NULL;
}

static void stop(struct policy *policy, const Step *step, JobState why, uint32_t by)
{
    StepChange change = STEP_CHANGE__INIT;
    change.by = by;
    change.job = step->job;
    change.step = step->id;
    change.state = why;
    if (step->stopping != why &&
        (step->stopping == JOB_STATE__PENDING || why == JOB_STATE__CANCELLED))
        emit(policy, &RECORD(STEP_STOPPING, step_stopping, &change));
}

void steps_stop(struct policy *policy, const Step *step, JobState why)
{
    stop(policy, step, why, 0);
}

void steps_cancel(struct policy *policy, const Step *step, uint32_t by)
{
    stop(policy, step, JOB_STATE__CANCELLED, by);
}

static void step_end_destroy(void *data)
{
    struct step_end *end = data;
    g_hash_table_unref(end->awaited);
    g_free(end->outcome);
    g_free(end);
}

static void await_node(struct node *node, void *awaited)
{
    g_hash_table_add(awaited, g_strdup(node->config->name));
}

static Outcome describe_loss(const char *detail)
{
    Outcome outcome = OUTCOME__INIT;
    outcome.fault = OUTCOME__FAULT__LOST;
    outcome.detail = (char *)detail;
    return outcome;
}

static void recall_losses(const struct policy *policy, const Step *step, struct step_end *end)
{
    for (size_t i = 0; i < step->n_lost_nodes; i++)
        g_hash_table_remove(end->awaited, step->lost_nodes[i]);
    if (!step->n_lost_nodes)
        return;
    Outcome loss =
        describe_loss(arena_printf(policy->scratch, "node %s was lost", step->lost_nodes[0]));
    end->outcome = message_clone(&loss);
}

static struct step_end *end_of(const struct policy *policy, const Step *step)
{
    struct ticket *ticket = state_job(policy->state, step->job)->ticket;
    if (!ticket->step_ends)
        ticket->step_ends = g_hash_table_new_full(NULL, NULL, NULL, step_end_destroy);
    struct step_end *end = g_hash_table_lookup(ticket->step_ends, GUINT_TO_POINTER(step->id));
    if (!end) {
        end = g_new0(struct step_end, 1);
        end->awaited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        state_visit_nodes(policy->state, step->allocation->nodes, await_node, end->awaited);
        recall_losses(policy, step, end);
        g_hash_table_insert(ticket->step_ends, GUINT_TO_POINTER(step->id), end);
    }
    return end;
}

bool steps_await(const struct policy *policy, const Step *step, const char *node)
{
    return g_hash_table_contains(end_of(policy, step)->awaited, node);
}

static uint64_t badness(const Outcome *outcome)
{
    return (uint64_t)outcome->fault << 48 | (uint64_t)outcome->exit_code << 16 | outcome->signal;
}

static void merge_outcome(struct step_end *end, const Outcome *part, const char *node, Arena *arena)
{
    g_autofree Outcome *before = end->outcome;
    Outcome sum = before && badness(before) >= badness(part) ? *before : *part;
    sum.n_tallies = 0;
    sum.tallies = NULL;
    tallies_add_all(arena, &sum, part, node);
    if (before) {
        tallies_add_all(arena, &sum, before, "");
        sum.major_faults = before->major_faults + part->major_faults;
        sum.read_bytes = before->read_bytes + part->read_bytes;
        sum.written_bytes = before->written_bytes + part->written_bytes;
        sum.end_time = MAX(before->end_time, part->end_time);
        sum.user_cpu_us = before->user_cpu_us + part->user_cpu_us;
        sum.system_cpu_us = before->system_cpu_us + part->system_cpu_us;
        sum.max_rss_kib = MAX(before->max_rss_kib, part->max_rss_kib);
        sum.gpu_busy_us = before->gpu_busy_us + part->gpu_busy_us;
        sum.energy_joules = before->energy_joules + part->energy_joules;
        sum.max_gpu_memory_mib = MAX(before->max_gpu_memory_mib, part->max_gpu_memory_mib);
        sum.out_of_memory = before->out_of_memory || part->out_of_memory;
        sum.at_job_limit = before->at_job_limit || part->at_job_limit;
    }
    end->outcome = message_clone(&sum);
}

static JobState final_state(const struct job *job, const Step *step, const Outcome *outcome)
{
    if (step->stopping != JOB_STATE__PENDING)
        return step->stopping;
    if (outcome->out_of_memory)
        return JOB_STATE__OUT_OF_MEMORY;
    if (job->progress.completing && outcome->signal)
        return JOB_STATE__CANCELLED;
    return badness(outcome) ? JOB_STATE__FAILED : JOB_STATE__COMPLETED;
}

static void note_gpu_use(struct ticket *ticket, const Outcome *outcome)
{
    ticket->gpu_busy_us += outcome->gpu_busy_us;
    ticket->max_gpu_memory_mib =
        MAX(ticket->max_gpu_memory_mib, (uint32_t)outcome->max_gpu_memory_mib);
}

static void finish(struct policy *policy, const Step *step, struct step_end *end)
{
    struct job *job = state_job(policy->state, step->job);
    g_autofree Outcome *outcome = g_steal_pointer(&end->outcome);
    StepChange change = STEP_CHANGE__INIT;
    change.job = step->job;
    change.step = step->id;
    change.state = final_state(job, step, outcome);
    change.outcome = outcome;
    change.nodes = arena_strdup(policy->scratch, step->allocation->nodes);
    g_hash_table_remove(job->ticket->step_ends, GUINT_TO_POINTER(step->id));
    emit(policy, &RECORD(STEP_ENDED, step_ended, &change));
    if (!job->steps)
        g_clear_pointer(&job->ticket->step_ends, g_hash_table_unref);
    if (job_spec(job)->kind == JOB_SPEC__KIND__ONE_STEP && !change.step)
        runs_end_with_step(policy, job, outcome, change.state);
    else
        note_gpu_use(job->ticket, outcome);
}

void steps_note_end(struct policy *policy, const Step *step, const char *node,
                    const Outcome *outcome)
{
    struct step_end *end = end_of(policy, step);
    if (!g_hash_table_remove(end->awaited, node))
        return;
    merge_outcome(end, outcome, node, policy->scratch);
    if (!g_hash_table_size(end->awaited))
        finish(policy, step, end);
    else if (outcome->fault == OUTCOME__FAULT__LOST && !step->spec->survive_node_failure)
        steps_stop(policy, step, JOB_STATE__NODE_FAILED);
}

/* Whether the step has the node, and has not yet lost it. */
static bool relies_on(const Step *step, const char *node)
{
    for (size_t i = 0; i < step->n_lost_nodes; i++)
        if (g_str_equal(step->lost_nodes[i], node))
            return false;
    return hostlist_contains(step->allocation->nodes, node);
}

/* Even an end that the node has reported would not be repeated after a restart. */
static void lose_part(struct policy *policy, const Step *step, const char *node, const char *detail)
{
    if (!relies_on(step, node))
        return;
    StepChange change = STEP_CHANGE__INIT;
    change.job = step->job;
    change.step = step->id;
    change.nodes = (char *)node;
    Outcome outcome = describe_loss(detail);
    steps_note_end(policy, step, node, &outcome);
    if (job_step(state_job(policy->state, change.job), change.step))
        emit(policy, &RECORD(STEP_LOST, step_lost, &change));
}

void steps_evict(struct policy *policy, const struct job *job, const struct node *node, bool lost,
                 const char *detail)
{
    for (size_t i = job_step_count(job); i-- > 0;) {
        const Step *step = job->steps->pdata[i];
        if (lost)
            lose_part(policy, step, node->config->name, detail);
        else if (steps_await(policy, step, node->config->name))
            steps_stop(policy, step, JOB_STATE__NODE_FAILED);
    }
}

void steps_lose_unlisted(struct policy *policy, const struct node *node, const Hello *hello)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < hello->n_runs; i++)
        g_hash_table_add(listed, (void *)steps_find(policy->state, hello->runs[i]));
    g_autoptr(GPtrArray) jobs = runs_on(node);
    for (size_t j = 0; j < jobs->len; j++) {
        const struct job *job = jobs->pdata[j];
        for (size_t i = job_step_count(job); i-- > 0;) {
            if (!g_hash_table_contains(listed, job->steps->pdata[i]))
                lose_part(policy, job->steps->pdata[i], hello->node,
                          arena_printf(policy->scratch, "node %s was rebooted, or lost its spool",
                                       hello->node));
        }
    }
}

static int64_t review_first_step(struct policy *policy, const struct job *job)
{
    int64_t waited = (int64_t)job_run_time(job, policy->now) - job->progress.ready_after;
    Outcome outcome = OUTCOME__INIT;
    if (waited < FIRST_STEP_SECONDS)
        return policy->now + FIRST_STEP_SECONDS - waited;
    outcome.fault = OUTCOME__FAULT__NODE;
    outcome.detail = "the command that asked for it started no step, and has probably gone";
    runs_end(policy, job, &outcome);
    return TIME_NEVER;
}

int64_t steps_review(struct policy *policy, const struct job *job)
{
    if (job_spec(job)->kind == JOB_SPEC__KIND__ONE_STEP && !job->progress.next_step)
        return review_first_step(policy, job);
    int64_t next = TIME_NEVER;
    for (size_t i = 0; i < job_step_count(job); i++) {
        const Step *step = job->steps->pdata[i];
        uint32_t limit = step->spec->time_limit;
        if (!limit || limit == TIME_UNLIMITED || step->stopping != JOB_STATE__PENDING)
            continue;
        /* Its start was rounded down to a second. */
        int64_t left = (int64_t)step->job_run_time + limit + 1 - job_run_time(job, policy->now);
        if (left > 0)
            next = MIN(next, policy->now + left);
        else
            steps_stop(policy, step, JOB_STATE__TIMED_OUT);
    }
    return next;
}
