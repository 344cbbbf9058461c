#include "compat/slurm/history/past.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "compat/slurm/syntax/duration.h"
#include "compat/slurm/syntax/licences.h"
#include "compat/slurm/syntax/memory.h"
#include "compat/slurm/view/digits.h"
#include "compat/slurm/view/states.h"
#include "model/job.h"
#include "model/tres.h"
#include "util/hostlist.h"

static const Outcome no_outcome = OUTCOME__INIT;

static void set_times(Past *past, int64_t start, int64_t end, uint32_t suspended)
{
    const struct past_display *display = past->display;
    if (display->clip_end && start) {
        end = end ? CLAMP(end, display->clip_start, display->clip_end) : display->clip_end;
        start = MIN(MAX(start, display->clip_start), end);
    }
    past->start = start;
    past->end = end;
    past->suspended = suspended;
    past->elapsed = start ? MAX((end ? end : display->viewer->now) - start - suspended, 0) : 0;
}

static void set_status(Past *past, const Outcome *outcome)
{
    bool lacked_memory = past->state == JOB_STATE__OUT_OF_MEMORY;
    past->exit_code = lacked_memory ? 0 : outcome->exit_code;
    past->signal = lacked_memory ? OUT_OF_MEMORY_SIGNAL : outcome->signal;
}

static void add_cpu_time(Outcome *total, const Outcome *part)
{
    total->user_cpu_us += part ? part->user_cpu_us : 0;
    total->system_cpu_us += part ? part->system_cpu_us : 0;
}

void past_init_job(Past *past, const struct past_display *display, const JobHistory *job)
{
    const JobRow *row = job->row;
    *past = (Past){
        .display = display,
        .job = job,
        .used = &past->total,
        .allocated = job->allocated,
        .state = row->state,
        .submit = row->submit_time,
        .eligible = row->eligible_time,
        .cpus = row->start_time ? row->cpus : 0,
        .nodes = row->start_time ? row->node_count : 0,
        .total = no_outcome,
    };
    job_view_init(&past->view, display->viewer, row);
    set_times(past, row->start_time, row->end_time,
              history_suspended_time(job, display->viewer->now));
    set_status(past, row->outcome && !job->stopped ? row->outcome : &no_outcome);
    if (row->state == JOB_STATE__NODE_FAILED || row->state == JOB_STATE__MISSED_DEADLINE)
        past->exit_code = 1;
    if (display->without_steps)
        return;
    add_cpu_time(&past->total, job->step_total);
    past->total.energy_joules = history_joules(job);
    add_cpu_time(&past->total, row->spec->kind == JOB_SPEC__KIND__SCRIPT ? row->outcome : NULL);
}

/* What is counted for the job is counted for its steps. */
static const TresList *step_tres(const Past *past)
{
    static const Resources no_licences = RESOURCES__INIT;
    TresList *list =
        tres_allocated(past->display->viewer->scratch, past->view.allocation, &no_licences);
    size_t count = 0;
    for (size_t i = 0; i < list->n_items; i++) {
        if (tres_count(past->job->allocated, list->items[i]->name))
            list->items[count++] = list->items[i];
    }
    list->n_items = count;
    return list;
}

void past_init_step(Past *past, const struct past_display *display, const JobHistory *job,
                    const StepHistory *step)
{
    const Step *started = step->step;
    const Outcome *outcome = step->outcome ? step->outcome : &no_outcome;
    bool was_killed = step->state == JOB_STATE__FAILED && outcome->signal;
    bool is_suspended = !step->end_time && job->row->state == JOB_STATE__SUSPENDED;
    *past = (Past){
        .display = display,
        .job = job,
        .step = step,
        .used = outcome,
        .state = was_killed     ? JOB_STATE__CANCELLED
                 : is_suspended ? JOB_STATE__SUSPENDED
                                : step->state,
        .submit = started->start_time,
        .eligible = started->start_time,
        .cpus = started->allocation->cpus,
        .nodes = started->allocation->node_count,
        .step_row = {*job->row, started},
    };
    step_view_init(&past->view, display->viewer, &past->step_row);
    set_times(past, started->start_time, step->end_time,
              step->end_time ? step->suspended_seconds
                             : history_step_suspended_time(job, started, display->viewer->now));
    set_status(past, outcome);
    past->tasks = started->id == EXTERN_STEP  ? past->nodes
                  : started->id == BATCH_STEP ? 1
                                              : step_task_count(&past->view);
    past->allocated = started->id == EXTERN_STEP ? job->allocated : step_tres(past);
}

static StepHistory *imply_step(const JobHistory *job, uint32_t id, char *name, Arena *arena)
{
    StepHistory *history = arena_message(arena, &step_history__descriptor);
    Step *step = history->step = arena_message(arena, &step__descriptor);
    step->job = job->row->id;
    step->id = id;
    step->start_time = job->row->start_time;
    step->spec = arena_message(arena, &step_spec__descriptor);
    step->spec->name = name;
    step->allocation = job->row->allocation;
    history->state = JOB_STATE__RUNNING;
    history->suspended_seconds = job->suspended_seconds;
    return history;
}

static bool is_another(const char *name, void *sought)
{
    const char **wanted = sought;
    if (!strcmp(name, *wanted))
        *wanted = NULL;
    return *wanted != NULL;
}

static Allocation *batch_part(const Allocation *whole, Arena *arena)
{
    Allocation *part = arena_message(arena, &allocation__descriptor);
    part->nodes = part->batch_node = whole->batch_node;
    part->node_count = 1;
    for (size_t i = 0; i < whole->n_shares && !part->n_shares; i++) {
        const char *sought = whole->batch_node;
        if (i + 1 < whole->n_shares &&
            hostlist_foreach(whole->shares[i]->nodes, is_another, &sought, NULL) && sought)
            continue;
        Share *share = arena_memdup(arena, whole->shares[i], sizeof *share);
        share->nodes = whole->batch_node;
        part->cpus = share->cpus;
        arena_append(arena, part, shares, share);
    }
    return part;
}

static JobState state_of_script(const Outcome *outcome)
{
    if (outcome->out_of_memory)
        return JOB_STATE__OUT_OF_MEMORY;
    if (outcome->signal || outcome->fault == OUTCOME__FAULT__LOST)
        return JOB_STATE__CANCELLED;
    return outcome->exit_code || outcome->fault ? JOB_STATE__FAILED : JOB_STATE__COMPLETED;
}

static StepHistory *imply_script(const JobHistory *job, Arena *arena)
{
    const JobRow *row = job->row;
    StepHistory *step = imply_step(job, BATCH_STEP, "batch", arena);
    step->step->allocation = batch_part(row->allocation, arena);
    step->outcome = row->outcome;
    step->end_time = row->outcome ? job->script_end_time : row->completing ? 0 : row->end_time;
    if (step->end_time)
        step->state = row->outcome ? state_of_script(row->outcome) : JOB_STATE__CANCELLED;
    return step;
}

void past_add_implied_steps(const JobHistory *job, Arena *arena, GPtrArray *steps)
{
    const JobRow *row = job->row;
    if (!row->allocation || job->hides_steps)
        return;
    if (row->spec->kind == JOB_SPEC__KIND__SCRIPT)
        g_ptr_array_add(steps, imply_script(job, arena));
    if (!job->extern_step)
        return;
    StepHistory *step = imply_step(job, EXTERN_STEP, "extern", arena);
    step->end_time = row->completing ? 0 : MAX(row->end_time, job->script_end_time);
    step->state = step->end_time ? JOB_STATE__COMPLETED : JOB_STATE__RUNNING;
    g_ptr_array_add(steps, step);
}

void past_append_id(const JobView *view, GString *out)
{
    job_append_id(view, out);
    if (view->step)
        g_string_append_printf(out, ".%s", step_id_name(view->step->id).text);
}

void past_append_raw_id(const JobView *view, GString *out)
{
    if (view->step)
        step_append_raw_id(view, out);
    else
        digits_append(out, view->row->id);
}

const char *past_state_name(const JobView *view)
{
    const Past *past = past_of(view);
    bool requeued = !past->step && history_was_only_requeued(past->job);
    return requeued ? "REQUEUED" : slurm_base_state_name(past->state);
}

bool past_find_canceller(const Past *past, uint32_t *uid)
{
    *uid = past->step ? past->step->cancelled_by : past->job->row->ended_by;
    if (past->state != JOB_STATE__CANCELLED)
        return false;
    return past->step ? past->step->cancelled_alone
                      : !past->job->requeued && past->job->end_reason != REASON__DEPENDENCY_BROKEN;
}

void past_append_state(const JobView *view, GString *out)
{
    uint32_t uid;
    g_string_append(out, past_state_name(view));
    if (past_find_canceller(past_of(view), &uid))
        digits_append(g_string_append(out, " by "), uid);
}

const char *past_extra(const JobView *view)
{
    const JobHistory *job = past_of(view)->job;
    return job->has_extra ? job->extra : view->annex->extra;
}

const char *past_system_comment(const JobView *view)
{
    return past_of(view)->job->system_comment;
}

const char *past_nodes(const JobView *view)
{
    return *view->allocation->nodes ? view->allocation->nodes : "None assigned";
}

int64_t past_total_cpu_us(const JobView *view)
{
    const Outcome *used = past_of(view)->used;
    return (int64_t)(used->user_cpu_us + used->system_cpu_us);
}

uint32_t past_planned(const JobView *view)
{
    const JobRow *row = view->row;
    int64_t until = row->start_time ? row->start_time
                    : row->end_time ? row->end_time
                                    : view->viewer->now;
    return row->eligible_time ? MAX(until - row->eligible_time, 0) : 0;
}

const char *past_reason(const JobView *view)
{
    return slurm_reason_name(view->row->reason);
}

const char *past_layout(const JobView *view)
{
    bool is_implied = view->step->id == BATCH_STEP || view->step->id == EXTERN_STEP;
    return is_implied ? "Unknown" : step_distribution(view);
}

const char *past_flags(const JobView *view)
{
    if (!view->row->start_time)
        return "StartReceived";
    return past_of(view)->job->backfilled ? "SchedBackfill,StartReceived"
                                          : "SchedMain,StartReceived";
}

void past_append_licences(const JobView *view, GString *out)
{
    slurm_licences_format(view->resources, out);
}

void past_append_path(const JobView *view, int fd, bool expand, GString *out)
{
    const char *pattern = fd == STDIN_FILENO    ? job_input_pattern(view)
                          : fd == STDOUT_FILENO ? job_output_pattern(view)
                                                : view->spec->error;
    if (!*pattern || view->spec->kind != JOB_SPEC__KIND__SCRIPT)
        return;
    if (expand)
        job_append_path(view, pattern, view->allocation->batch_node, out);
    else if (*pattern == '/')
        g_string_append(out, pattern);
    else
        g_string_append_printf(out, "%s/%s", view->spec->work_dir, pattern);
}

static void append_in_unit(char unit, double kib, GString *out)
{
    for (const char *at = "KMGTP"; *at && *at != unit; at++)
        kib /= 1024;
    if (kib == 0)
        g_string_append_c(out, '0');
    else
        g_string_append_printf(out, "%.*f%c", kib == (double)(uint64_t)kib ? 0 : 2, kib, unit);
}

void past_append_bytes(struct size_style style, uint64_t bytes, GString *out)
{
    const char *unit = " KMGTP";
    uint64_t number = bytes;
    for (; !style.exact && unit[1] && number >= 1024 && number % 512 == 0; unit++)
        number = number % 1024 ? 1 : number / 1024;
    if (style.unit || *unit != ' ')
        append_in_unit(*(style.unit ? &style.unit : unit), (double)bytes / 1024, out);
    else
        g_string_append_printf(out, "%" PRIu64, bytes);
}

void past_append_mib(struct size_style style, uint64_t mib, GString *out)
{
    if (style.unit)
        append_in_unit(style.unit, (double)mib * 1024, out);
    else
        slurm_memory_format(mib, !style.exact, out);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(Tres *const *)left)->name, (*(Tres *const *)right)->name);
}

void past_append_tres(struct size_style style, const TresList *list, GString *out)
{
    if (!list || !list->n_items)
        return;
    g_autofree Tres **items = g_memdup2(list->items, list->n_items * sizeof(Tres *));
    qsort(items, list->n_items, sizeof(Tres *), compare_names);
    for (size_t i = 0; i < list->n_items; i++) {
        g_string_append_c(g_string_append(g_string_append(out, i ? "," : ""), items[i]->name), '=');
        if (!strcmp(items[i]->name, TRES_MEMORY))
            past_append_mib(style, items[i]->count, out);
        else
            digits_append(out, (int64_t)items[i]->count);
    }
}

void past_append_cpu_time(int64_t microseconds, GString *out)
{
    int64_t seconds = microseconds / G_USEC_PER_SEC;
    int ms = (int)(microseconds / 1000 % 1000);
    if (seconds >= 3600 || !ms)
        slurm_duration_format((uint32_t)MIN(seconds, TIME_UNLIMITED - 1), out);
    else
        g_string_append_printf(out, "%02d:%02d.%03d", (int)seconds / 60, (int)seconds % 60, ms);
}
