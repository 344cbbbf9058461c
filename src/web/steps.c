/* A job's steps, and what they have used: from accounting and, while they run, from their nodes. */
#include "client/history.h"
#include "client/step.h"
#include "compat/slurm/history/measures.h"
#include "model/step.h"
#include "web/call.h"

enum {
    MAX_SHOWN_STEPS = 200,
    MAX_MEASURED_STEPS = 8,
    MAX_MEASURED_NODES = 64, /* of one step */
};

struct listing {
    WebCall *call;
    const JobRow *row;
    json_object *steps;
    bool may_measure, wants_more;
    unsigned measured;
};

static bool ask_nodes(const struct listing *listing, const Step *step, GArray *tasks)
{
    GetPass get = GET_PASS__INIT;
    get.job = listing->row->id;
    get.whole_job = step->id == BATCH_STEP;
    get.step = get.whole_job ? 0 : step->id;
    get.nodes = get.whole_job ? listing->row->allocation->batch_node : "";
    const StepPass *pass = crane_get_pass(listing->call->client, &get, NULL);
    return pass && crane_step_usage(listing->call->viewer->site, pass, tasks,
                                    &(struct crane_step_handlers){0}, NULL, NULL);
}

static void measure_running(struct listing *listing, const Step *step, json_object *entry)
{
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(TaskUsage));
    if (!listing->may_measure || step->id == EXTERN_STEP ||
        (step->id != BATCH_STEP && step->allocation->node_count > MAX_MEASURED_NODES) ||
        listing->measured++ >= MAX_MEASURED_STEPS || !ask_nodes(listing, step, tasks) ||
        !tasks->len)
        return;
    uint64_t cpu_us = 0, kib = 0, gpu_percent = 0;
    bool has_gpu_use = false;
    for (guint i = 0; i < tasks->len; i++) {
        const TaskUsage *task = &g_array_index(tasks, TaskUsage, i);
        cpu_us += task->user_cpu_us + task->system_cpu_us;
        kib += MAX(task->max_rss_kib, task->rss_kib);
        gpu_percent += task->gpu_percent;
        has_gpu_use |= task->has_gpu_use;
    }
    if (has_gpu_use)
        put_real(entry, "gpus_busy", (double)gpu_percent / 100);
    put_real(entry, "cpu_time", (double)cpu_us / G_USEC_PER_SEC);
    put_real(entry, "memory_mib", (double)kib / 1024);
}

static void put_used(const Past *past, json_object *entry)
{
    struct reading reading;
    if (measure_read(past, MEASURE_CPU, STATISTIC_TOTAL, &reading))
        put_real(entry, "cpu_time", (double)reading.value / G_USEC_PER_SEC);
    if (measure_read(past, MEASURE_RSS, STATISTIC_TOTAL, &reading) ||
        measure_read(past, MEASURE_RSS, STATISTIC_MOST, &reading))
        put_real(entry, "memory_mib", (double)reading.value / (1 << 20));
    if (past->used->gpu_busy_us)
        put_real(entry, "gpu_time", (double)past->used->gpu_busy_us / G_USEC_PER_SEC);
}

static void take_step(const JobHistory *job, const StepHistory *step, void *arg)
{
    struct listing *listing = arg;
    if (job->row->id != listing->row->id)
        return;
    listing->wants_more = json_object_array_length(listing->steps) < MAX_SHOWN_STEPS;
    if (!listing->wants_more)
        return;
    Past past;
    past_init_step(&past, &(struct past_display){.viewer = listing->call->viewer}, job, step);
    json_object *entry = add_entry(listing->steps);
    put_text(entry, "id", step_id_name(step->step->id).text);
    put_text(entry, "name", step->step->spec->name);
    put_text(entry, "state", past_state_name(&past.view));
    put_text(entry, "nodes", past_nodes(&past.view));
    put_number(entry, "cpus", past.cpus);
    put_number(entry, "run_time", past.elapsed);
    if (!step->end_time) {
        measure_running(listing, step->step, entry);
        return;
    }
    put_text(entry, "exit_code",
             arena_printf(listing->call->arena, "%u:%u", past.exit_code, past.signal));
    put_used(&past, entry);
}

static void take_job(const JobHistory *job, void *arg)
{
    struct listing *listing = arg;
    g_autoptr(GPtrArray) implied = g_ptr_array_new();
    past_add_implied_steps(job, listing->call->arena, implied);
    for (guint i = 0; i < implied->len; i++)
        take_step(job, implied->pdata[i], arg);
}

/* With no accounting there is the script, and the steps that run. */
static bool list_unaccounted(struct listing *listing, JobRef *ref, GError **error)
{
    JobHistory job = JOB_HISTORY__INIT;
    JobRow row = *listing->row;
    row.end_time = row.state >= JOB_STATE__COMPLETED ? row.end_time : 0;
    job.row = &row;
    job.script_end_time = row.end_time;
    take_job(&job, listing);
    JobFilter filter = JOB_FILTER__INIT;
    arena_append(listing->call->arena, &filter, jobs, ref);
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    if (!crane_list_steps(listing->call->client, &filter, entries, error))
        return false;
    const StepPage__Entry *entry = entries->len ? entries->pdata[0] : NULL;
    for (size_t i = 0; entry && i < entry->n_steps; i++) {
        StepHistory step = STEP_HISTORY__INIT;
        step.step = entry->steps[i];
        step.state = JOB_STATE__RUNNING;
        take_step(&job, &step, listing);
    }
    return true;
}

bool web_list_steps(WebCall *call, GError **error)
{
    bool is_live;
    const JobRow *row = call_find_job(call, &is_live, error);
    if (!row)
        return false;
    struct listing listing = {call, row, put_list(call->answer, "steps"), .wants_more = true};
    listing.may_measure =
        is_live && row->uid == call->session->user.uid && *call_text(call, "measure");
    if (!row->allocation)
        return true;
    ListHistory list = LIST_HISTORY__INIT;
    arena_append(call->arena, &list, jobs, call_ref_of(call, row));
    list.with_steps = true;
    list.whole_heterogeneous = CHOICE__NO;
    struct history_visitor visitor = {.job = take_job, .step = take_step, .arg = &listing};
    bool is_listed =
        call->viewer->cluster->policy->history->off
            ? list_unaccounted(&listing, *list.jobs, error)
            : crane_list_some_history(call->client, &list, &visitor, &listing.wants_more, error);
    put_flag(call->answer, "is_cut", !listing.wants_more);
    return is_listed;
}
