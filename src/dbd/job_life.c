#include "dbd/job_life.h"

#include "dbd/job_rows.h"
#include "dbd/payloads.h"
#include "dbd/usage.h"
#include "model/job.h"
#include "model/tres.h"

enum {
    MAX_CHANGES = 256,
    /* No positions are kept for an array that would leave more gaps than tasks, beyond these. */
    FREE_GAPS = 1024,
};

/* A snapshot does not say, and the weights of billing are then not known. */
static TresList *estimate_request(struct books *books, const JobSpec *spec)
{
    static const Resources none = RESOURCES__INIT;
    TresList *list = tres_requested(books->arena, spec->resources ? spec->resources : &none, 1, 0);
    tres_settle(books->arena, list, (struct billing_rule){0}, books->policy->tracked_tres,
                books->policy->n_tracked_tres);
    return list;
}

static void show_as_waiting(struct books *books, JobHistory *job)
{
    JobRow *row = job->row;
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < row->spec->n_partitions; i++)
        g_string_append(g_string_append(names, i ? "," : ""), row->spec->partitions[i]);
    row->partition = arena_strdup(books->arena, names->str);
    row->time_limit =
        row->spec->time_limit
            ? row->spec->time_limit
            : GPOINTER_TO_UINT(g_hash_table_lookup(books->default_times, row->partition));
    row->priority = row->spec->priority;
    job->reservation = row->spec->reservation;
    row->cpus = (uint32_t)tres_count(job->requested, TRES_CPU);
    row->node_count = (uint32_t)tres_count(job->requested, TRES_NODE);
}

void job_life_set_spec(struct books *books, JobHistory *job, JobSpec *spec, TresList *requested)
{
    JobRow *row = job->row;
    if (!books->policy->history->comments)
        spec->comment = "";
    if (row->start_time && spec->time_limit != row->spec->time_limit)
        row->time_limit = spec->time_limit;
    row->spec = spec;
    row->name = spec->name;
    if (requested || !job->requested)
        job->requested = requested ? requested : estimate_request(books, spec);
    if (!row->start_time)
        show_as_waiting(books, job);
}

static void describe_array(Arena *arena, JobRow *row, const JobImage *image,
                           const ArrayImage *array)
{
    row->array = arena_memdup(arena, array->info, sizeof *array->info);
    row->array->base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&array_info__descriptor);
    row->array_id = array->info->id;
    row->throttle = array->info->throttle;
    row->task = image->is_task ? image->task : 0;
    row->n_pending_tasks = image->is_task ? 0 : array->n_pending;
    row->pending_tasks =
        arena_memdup(arena, array->pending, row->n_pending_tasks * sizeof *array->pending);
}

JobHistory *job_life_create(struct books *books, const JobImage *image, const ArrayImage *array)
{
    JobHistory *job = arena_message(books->arena, &job_history__descriptor);
    JobRow *row = job->row = arena_message(books->arena, &job_row__descriptor);
    const Progress *progress = image->progress;
    size_t terms = image->spec->dependency ? image->spec->dependency->n_terms : 0;
    row->id = image->id;
    row->uid = image->uid;
    row->gid = image->gid;
    row->components = image->components;
    row->component = image->component;
    row->restarts = progress->attempt;
    row->submit_time = job->first_submit_time = progress->submit_time;
    row->term_states = image->term_states.len == terms
                           ? image->term_states
                           : (ProtobufCBinaryData){terms, arena_alloc(books->arena, terms)};
    row->reason = terms                                        ? REASON__DEPENDENCY
                  : image->spec->begin_time > row->submit_time ? REASON__BEGIN_TIME
                                                               : REASON__NONE;
    if (array)
        describe_array(books->arena, row, image, array);
    job->released_time = MAX(progress->eligible_time, progress->submit_time);
    job->extern_step = books->policy->history->extern_step;
    job->hides_steps = books->policy->skip_step_records;
    job->payload = payloads_claim(books, image->payload, row->submit_time);
    job_life_set_spec(books, job, image->spec, image->requested);
    job_life_hold(job, progress->hold);
    return job;
}

void job_life_enter(struct books *books, JobHistory *job)
{
    const ArrayInfo *array = job->row->n_pending_tasks ? job->row->array : NULL;
    uint64_t places =
        array ? (uint64_t)(array->last - array->first) / MAX(array->stride, 1) + 1 : 0;
    if (array && places > MIN(2 * (uint64_t)array->count + FREE_GAPS, 1U << 24))
        places = 0;
    job_rows_add(books, job, (uint32_t)places + 1);
    job->first_task_position = places ? job->position - places : 0;
}

void job_life_hold(JobHistory *job, Hold hold)
{
    job->hold = hold;
    if (hold && !job->row->start_time)
        job->row->reason = hold == HOLD__ADMIN_HOLD ? REASON__HELD_BY_ADMIN : REASON__HELD_BY_USER;
}

void job_life_start(struct books *books, JobHistory *job, const Placement *placement, int64_t time)
{
    JobRow *row = job->row;
    row->eligible_time = MIN(MAX(job->released_time, row->spec->begin_time), time);
    usage_charge_wait(books, job, time);
    row->state = JOB_STATE__RUNNING;
    row->start_time = job->uncharged_since = time;
    row->partition = placement->partition;
    row->allocation = placement->allocation;
    row->nodes = placement->allocation->nodes;
    row->cpus = placement->allocation->cpus;
    row->node_count = placement->allocation->node_count;
    bool is_as_asked =
        row->spec->time_limit && !placement->molded_size && !placement->most_slowdown;
    row->time_limit = is_as_asked ? row->spec->time_limit : placement->time_limit;
    row->whole_nodes = placement->whole_nodes;
    row->priority = placement->priority;
    job->reservation = placement->reservation;
    job->reservation_id = placement->reservation_id;
    job->allocated = placement->tres;
    if (!job->allocated) {
        job->allocated = tres_allocated(books->arena, row->allocation, row->spec->resources);
        tres_settle(books->arena, job->allocated, (struct billing_rule){0},
                    books->policy->tracked_tres, books->policy->n_tracked_tres);
    }
    usage_count_start(books, job);
}

void job_life_pause(struct books *books, JobHistory *job, bool paused, int64_t time)
{
    usage_charge(books, job, time);
    job->suspended_seconds = history_suspended_time(job, time);
    job->row->state = paused ? JOB_STATE__SUSPENDED : JOB_STATE__RUNNING;
    job->row->suspend_time = time;
    job->uncharged_since = paused ? 0 : time;
}

static char *find_failed_node(const struct books *books, const JobRow *row)
{
    if (row->node_count > 1 && books->last_node_down)
        return arena_strdup(books->arena, books->last_node_down);
    return row->allocation ? row->allocation->batch_node : "";
}

static JobState state_of_requeued(struct job_end end)
{
    if (end.reason == REASON__PREEMPTION)
        return JOB_STATE__PREEMPTED;
    return end.reason == REASON__NODE_DOWN ? JOB_STATE__NODE_FAILED : JOB_STATE__CANCELLED;
}

void job_life_end(struct books *books, JobHistory *job, struct job_end end)
{
    JobRow *row = job->row;
    int64_t seen = end.outcome ? end.outcome->end_time : 0;
    int64_t time = seen >= row->start_time && seen && seen <= end.time ? seen : end.time;
    if (!row->end_time) {
        job_rows_settle_eligibility(job);
        usage_charge_wait(books, job, time);
        usage_charge(books, job, time);
        job->suspended_seconds = history_suspended_time(job, time);
        job->stopped = !end.outcome;
        row->end_time = time;
        if (end.reason == REASON__NODE_DOWN)
            job->failed_node = find_failed_node(books, row);
    }
    if (end.outcome && !row->outcome)
        job->script_end_time = time;
    row->outcome = end.outcome ? end.outcome : row->outcome;
    usage_charge_energy(books, job);
    job->requeued = end.state == JOB_STATE__PENDING;
    row->state = job->requeued ? state_of_requeued(end) : end.state;
    row->ended_by = end.by;
    job->end_reason = end.reason;
}

JobHistory *job_life_renew(struct books *books, JobHistory *job, int64_t time)
{
    const JobHistory *was = job_rows_copy(books, job);
    JobHistory *next = arena_message(books->arena, &job_history__descriptor);
    JobRow *row = next->row = was->row;
    job->superseded = true;
    next->requested = was->requested;
    next->first_submit_time = was->first_submit_time;
    next->extern_step = books->policy->history->extern_step;
    next->hides_steps = books->policy->skip_step_records;
    next->payload = was->payload;
    /* Its position must follow the last attempt's, even if the clock was set back. */
    next->released_time = row->submit_time =
        MAX(time, (int64_t)(job->position >> POSITION_TIME_SHIFT));
    row->state = JOB_STATE__PENDING;
    row->reason = REASON__NONE;
    row->restarts++;
    row->eligible_time = row->start_time = row->end_time = row->suspend_time = 0;
    row->ended_by = 0;
    row->allocation = NULL;
    row->outcome = NULL;
    row->nodes = "";
    show_as_waiting(books, next);
    payloads_touch(books, next->payload, row->submit_time);
    job_life_enter(books, next);
    return next;
}

void job_life_note(struct books *books, JobHistory *job, JobChange__Kind kind, int64_t time)
{
    size_t kept = MIN(job->n_changes, MAX_CHANGES - 1);
    JobChange **changes = arena_new(books->arena, JobChange *, kept + 1);
    for (size_t i = 0; i < kept; i++)
        changes[i] = job->changes[job->n_changes - kept + i];
    changes[kept] = arena_message(books->arena, &job_change__descriptor);
    changes[kept]->kind = kind;
    changes[kept]->time = time;
    job->changes = changes;
    job->n_changes = kept + 1;
}
