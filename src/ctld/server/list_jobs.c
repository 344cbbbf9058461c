/* Jobs as rows, with only the fields that were asked for. */
#include <math.h>

#include "ctld/policy/actions.h"
#include "ctld/policy/depend.h"
#include "ctld/policy/duties.h"
#include "ctld/policy/forms.h"
#include "ctld/policy/predict/estimate.h"
#include "ctld/policy/predict/order.h"
#include "ctld/policy/preempt/preempt.h"
#include "ctld/policy/quota.h"
#include "ctld/policy/quota/terms.h"
#include "ctld/policy/rank/accrual.h"
#include "ctld/policy/rank/priority.h"
#include "ctld/policy/reason.h"
#include "ctld/policy/steer/steer.h"
#include "ctld/policy/stuck.h"
#include "ctld/policy/switches.h"
#include "ctld/policy/tickets.h"
#include "ctld/server/handlers.h"
#include "ctld/server/launch.h"
#include "ctld/server/selection.h"
#include "proto/delta.h"
#include "proto/rows.h"
#include "proto/status.h"

enum {
    PAGE_BYTES = 4 << 20,
    EXPLAINED_PER_PAGE = 16,
};

struct listing {
    struct policy *policy;
    Arena *arena;
    uint64_t fields;
    size_t explained;
};

static void fill_id(JobRow *row, const struct job *job, struct ranges some_tasks)
{
    row->id = job->id;
    row->components = job->components;
    row->component = job->component;
    if (!job->array)
        return;
    row->array_id = job->array->info.id;
    row->throttle = job->array->info.throttle;
    if (!job_is_array_rest(job))
        row->task = job->task;
    else
        ranges_lend(row, pending_tasks,
                    some_tasks.count ? some_tasks : RANGES_OF(job->array->pending));
}

static char *partitions_of(const struct job *job, Arena *arena)
{
    const JobSpec *spec = job_spec(job);
    if (job->placement || spec->n_partitions == 1)
        return job->placement ? job->placement->partition : spec->partitions[0];
    g_autoptr(GString) text = g_string_new(spec->partitions[0]);
    for (size_t i = 1; i < spec->n_partitions; i++)
        g_string_append_printf(text, ",%s", spec->partitions[i]);
    return arena_strdup(arena, text->str);
}

static const struct partition *partition_of(const struct state *state, const struct job *job)
{
    return state_partition(state, job->placement ? job->placement->partition
                                                 : job_spec(job)->partitions[0]);
}

static uint32_t time_limit_of(const struct policy *policy, const struct job *job)
{
    return job->placement
               ? job_time_limit(job)
               : terms_time_limit(policy, job_spec(job), partition_of(policy->state, job));
}

static void fill_times(JobRow *row, const struct policy *policy, const struct job *job)
{
    const Progress *progress = &job->progress;
    int64_t begin = job_earliest_start(job);
    bool blocked = !job->placement && (progress->hold || depend_state(job) != TERM_STATE__MET);
    row->submit_time = progress->submit_time;
    row->eligible_time = blocked ? 0 : MAX(progress->eligible_time, begin);
    row->accrue_time = job_accrue_time(policy, job);
    row->start_time = progress->start_time;
    row->end_time = progress->end_time;
    if (job_is_waiting(job) && begin > policy->now) {
        uint32_t limit = time_limit_of(policy, job);
        row->eligible_time = row->start_time = begin;
        row->end_time = limit == TIME_UNLIMITED ? 0 : begin + limit;
    } else if (job->placement && job_holds_nodes(job) && !progress->completing) {
        uint32_t limit = job_time_limit(job);
        int64_t end = job_limit_time(job);
        row->end_time = limit == TIME_UNLIMITED ? 0
                        : end == TIME_NEVER     ? row->start_time + limit
                                                : end;
        row->end_time = job->placement->stop_time ? job_planned_end(job) : row->end_time;
    }
}

static void fill_size(JobRow *row, struct policy *policy, const struct job *job)
{
    if (job->placement) {
        row->node_count = job->placement->allocation->node_count;
        row->cpus = job->placement->allocation->cpus;
        return;
    }
    struct job_size size = reason_least_size(policy, job);
    row->node_count = size.nodes;
    row->cpus = size.cpus;
}

static void fill_details(JobRow *row, const struct policy *policy, const struct job *job)
{
    const Progress *progress = &job->progress;
    const struct entry *entry = reason_best_entry(job);
    row->term_states = (ProtobufCBinaryData){job_term_count(job), job->term_states};
    row->restarts = progress->attempt;
    row->backfilled = progress->backfilled;
    row->worst_step_status = progress->worst_step_status;
    row->suspend_time = progress->suspend_time;
    row->run_time_before_suspend = progress->run_time_before_suspend;
    row->ended_by = progress->ended_by;
    row->switch_wait_end = job_is_waiting(job) ? switches_wait_end(policy->state, job) : 0;
    row->array = job->array ? &job->array->info : NULL;
    row->whole_nodes = job->placement ? job->placement->whole_nodes
                                      : entry && entry->shape->outline.demand.whole_nodes;
    row->shares_cpus = job->placement ? job->placement->shares_cpus
                                      : entry && entry->shape->outline.demand.shares_cpus;
    row->last_considered =
        job->placement ? progress->start_time : MAX(policy->last_pass_time, progress->submit_time);
}

static void fill_forecast(JobRow *row, struct listing *listing, const struct job *job)
{
    bool is_queued = job_is_waiting(job) && (job->component || ticket_is_queued(job->ticket));
    if (!is_queued)
        return;
    reason_forecast(listing->policy, job, row, listing->arena);
    uint32_t limit = time_limit_of(listing->policy, job);
    row->end_time = row->start_time && limit != TIME_UNLIMITED ? row->start_time + limit : 0;
}

static void fill_priority(JobRow *row, const struct listing *listing, const struct job *job)
{
    const struct policy *policy = listing->policy;
    const struct partition *partition = partition_of(policy->state, job);
    row->priority = job_priority(policy, job);
    if (row->priority == 1 && job_is_waiting(job))
        row->priority_deficit = (uint64_t)(1 - job_rank(policy, job));
    row->tier = partition ? partition->config->tier : 0;
    if (job_spec(job)->n_partitions == 1 || job_spec(job)->n_partitions != job->ticket->entry_count)
        return;
    FOR_EACH_ENTRY (entry, job->ticket)
        arena_append(listing->arena, row, priorities, entry_priority(policy, entry));
}

static void explain_delay(JobRow *row, const struct listing *listing, const struct job *job)
{
    const char *stuck = stuck_nodes(listing->policy->state, job, listing->arena);
    row->obstacle =
        *stuck ? arena_printf(listing->arena, "processes on %s that SIGKILL has not ended", stuck)
               : duties_describe(listing->policy, job, listing->arena);
}

static void fill_prediction(JobRow *row, const struct policy *policy, const struct job *job)
{
    row->predicted_time = estimate_now(policy, job);
    if (!order_is_predictive(policy) || !ticket_is_queued(job->ticket))
        return;
    int64_t since = priority_since(policy, job);
    row->overdue_time = since == TIME_NEVER ? 0 : since + order_patience(policy);
}

static void fill_score(JobRow *row, const struct listing *listing, const struct job *job)
{
    const struct entry *entry = reason_best_entry(job);
    double score = entry ? steer_known_score(listing->policy, entry) : NAN;
    if (!isnan(score))
        row->plugin_score = arena_printf(listing->arena, "%.10g", score);
}

static void fill_standing(JobRow *row, struct listing *listing, const struct job *job)
{
    struct policy *policy = listing->policy;
    if (listing->fields & ROW_STATE) {
        row->state = job->progress.state;
        row->completing = job->progress.completing;
        row->configuring = job_is_configuring(job);
    }
    if (listing->fields & ROW_REASON)
        row->reason = reason_of(policy, job);
    if (row->reason == REASON__REQUIRED_NODES_UNAVAILABLE && job_is_waiting(job))
        row->reason_nodes = reason_missing_nodes(policy, job, listing->arena);
    if (row->reason == REASON__OVER_LIMIT && job_is_waiting(job))
        row->reason_limit = quota_name_excess(policy, reason_best_entry(job), listing->arena);
    if (listing->fields & ROW_PRIORITY)
        fill_priority(row, listing, job);
    if (listing->fields & ROW_TIMES)
        fill_times(row, policy, job);
    if ((listing->fields & ROW_FORECAST) == ROW_FORECAST)
        fill_forecast(row, listing, job);
    if ((listing->fields & ROW_RUN_TIME) && job->placement)
        row->run_time = job_run_time(job, policy->now);
    if (listing->fields & ROW_PREDICTION)
        fill_prediction(row, policy, job);
    if (listing->fields & ROW_TIME_LIMIT)
        row->time_limit = time_limit_of(policy, job);
    if (listing->fields & (ROW_NODE_COUNT | ROW_CPUS))
        fill_size(row, policy, job);
    if ((listing->fields & ROW_EXPLANATION) && job_is_waiting(job) &&
        listing->explained++ < EXPLAINED_PER_PAGE)
        reason_explain(policy, job, row, listing->arena);
    if ((listing->fields & ROW_EXPLANATION) && steer_orders(policy) && job_is_waiting(job))
        fill_score(row, listing, job);
    if ((listing->fields & ROW_EXPLANATION) && job_holds_nodes(job) &&
        listing->explained++ < EXPLAINED_PER_PAGE)
        explain_delay(row, listing, job);
    if ((listing->fields & ROW_EXPLANATION) && listing->explained <= EXPLAINED_PER_PAGE)
        forms_explain(policy, job, row, listing->arena);
}

/* A job that a reservation drew in is shown as if it had named it. */
static JobSpec *shown_spec(const struct job *job, Arena *arena)
{
    JobSpec *spec = job_copy_spec(job, arena);
    if (job->placement && *job->placement->reservation && !*spec->reservation)
        spec->reservation = job->placement->reservation;
    return spec;
}

static void fill_row(JobRow *row, struct listing *listing, const struct selected *selected)
{
    const struct job *job = state_job(listing->policy->state, selected->id);
    Allocation *allocation = job->placement ? job->placement->allocation : NULL;
    uint64_t fields = listing->fields;
    job_row__init(row);
    fill_id(row, job, selected->tasks);
    row->uid = fields & ROW_UID ? job->uid : 0;
    row->gid = fields & ROW_GID ? job->gid : 0;
    if (fields & ROW_NAME)
        row->name = job_name(job);
    if (fields & ROW_SUBMIT_HOST)
        row->submit_host = job_spec(job)->submit_host;
    if (fields & ROW_PARTITION)
        row->partition = partitions_of(job, listing->arena);
    if ((fields & ROW_NODES) && allocation)
        row->nodes = allocation->nodes;
    row->spec = fields & ROW_SPEC ? shown_spec(job, listing->arena) : NULL;
    row->allocation = fields & ROW_ALLOCATION ? allocation : NULL;
    row->outcome = fields & ROW_OUTCOME ? job->outcome : NULL;
    fill_standing(row, listing, job);
    if (fields & ROW_PREEMPTION)
        row->preemption = preempt_describe(listing->policy, job, listing->arena);
    if (fields & ROW_DETAILS & ~ROW_SUBMIT_HOST)
        fill_details(row, listing->policy, job);
}

JobRow *job_row_create(struct server *server, const struct job *job, Arena *arena)
{
    JobRow *row = arena_new(arena, JobRow, 1);
    fill_row(row, &(struct listing){server->policy, arena, .fields = ROW_ALL},
             &(struct selected){.id = job->id});
    return row;
}

static bool any_named_job_exists(const struct server *server, const struct call *call,
                                 const JobFilter *filter)
{
    for (size_t i = 0; filter && i < filter->n_jobs; i++) {
        JobRef whole = JOB_REF__INIT;
        whole.id = filter->jobs[i]->id;
        whole.component = filter->jobs[i]->component;
        if (selection_find(server, &call->caller, &whole))
            return true;
    }
    return false;
}

bool handle_list_jobs(struct server *server, struct call *call, GError **error)
{
    const ListJobs *list = call->request->list_jobs;
    struct selection selection;
    if (!selection_list(server, call, list, &selection, error))
        return false;
    struct listing listing = {server->policy, call->arena, .fields = list->fields};
    JobPage *page = arena_message(call->arena, &job_page__descriptor);
    JobRow rows[2] = {JOB_ROW__INIT, JOB_ROW__INIT};
    struct delta_writer writer;
    delta_writer_init(&writer, &job_row__descriptor, list->fields | ROW_ID);
    writer.patches = list->takes_patches;
    size_t at = 0;
    for (; at < selection.count && writer.length < PAGE_BYTES; at++) {
        fill_row(&rows[at % 2], &listing, &selection.records[at]);
        delta_write(&writer, &rows[(at + 1) % 2], &rows[at % 2]);
    }
    g_autofree uint8_t *bytes = writer.bytes;
    page->rows =
        (ProtobufCBinaryData){writer.length, arena_memdup(call->arena, bytes, writer.length)};
    page->next = at < selection.count ? selection.records[at].id : selection.next;
    page->any_named_job_exists = any_named_job_exists(server, call, list->filter);
    call->reply.result_case = REPLY__RESULT_JOBS;
    call->reply.jobs = page;
    return true;
}

bool handle_get_script(struct server *server, struct call *call, GError **error)
{
    const struct job *job = selection_find(server, &call->caller, call->request->get_script->job);
    g_autoptr(GError) cause = NULL;
    if (!job)
        return refuse(error, STATUS__NO_SUCH_JOB, "there is no such job");
    if (!actions_check_owner(&call->caller, job, error))
        return false;
    if (!launch_read_script(server, job, call->arena, &call->reply.script, &cause))
        return refuse(error, STATUS__JOB_IN_TRANSITION, "%s", cause->message);
    call->reply.result_case = REPLY__RESULT_SCRIPT;
    return true;
}
