#include "compat/slurm/history/json.h"

#include <unistd.h>

#include "compat/slurm/history/measures.h"
#include "compat/slurm/view/json/keys.h"
#include "compat/slurm/view/json/records.h"
#include "model/tres.h"
#include "util/hostlist.h"

static json_object *add_tres(json_object *array, const Viewer *viewer, const char *name,
                             uint64_t count)
{
    const char *slash = strchrnul(name, '/');
    g_autofree char *type = g_strndup(name, slash - name);
    json_object *item = json_object_new_object();
    json_put(item, "type", json_text(type));
    json_put(item, "name", json_text(slash + (*slash != '\0')));
    json_put(item, "id", json_object_new_int(viewer_tres_id(viewer, name)));
    json_put(item, "count", json_object_new_uint64(count));
    json_object_array_add(array, item);
    return item;
}

static int compare_ids(const void *left, const void *right)
{
    return json_object_get_int(json_object_object_get(*(json_object *const *)left, "id")) -
           json_object_get_int(json_object_object_get(*(json_object *const *)right, "id"));
}

static json_object *list_tres(const Past *past, const TresList *list)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; list && i < list->n_items; i++)
        add_tres(array, past->view.viewer, list->items[i]->name, list->items[i]->count);
    json_object_array_sort(array, compare_ids);
    return array;
}

static json_object *allocated(const void *past)
{
    return list_tres(past, past_of(past)->allocated);
}

static json_object *requested(const void *past)
{
    return list_tres(past, past_of(past)->job->requested);
}

/* CPU time is in milliseconds here. */
static json_object *list_usage(const Past *past, enum measure first, enum measure last,
                               enum statistic statistic)
{
    json_object *array = json_object_new_array();
    for (enum measure measure = first; measure <= last; measure++) {
        struct reading reading;
        if (!measure_read(past, measure, statistic, &reading))
            continue;
        json_object *item = add_tres(array, past->view.viewer, measure_name(measure),
                                     reading.value / (measure == MEASURE_CPU ? 1000 : 1));
        if (statistic < STATISTIC_MOST)
            continue;
        json_put(item, "task", json_object_new_int64(reading.rank));
        json_put(item, "node", json_text(reading.node ? reading.node : ""));
    }
    json_object_array_sort(array, compare_ids);
    return array;
}

static json_object *describe_usage(const Past *past, enum measure first, enum measure last)
{
    json_object *object = json_object_new_object();
    json_put(object, "max", list_usage(past, first, last, STATISTIC_MOST));
    json_put(object, "min", list_usage(past, first, last, STATISTIC_LEAST));
    json_put(object, "average", list_usage(past, first, last, STATISTIC_AVERAGE));
    json_put(object, "total", list_usage(past, first, last, STATISTIC_TOTAL));
    return object;
}

static json_object *usage_in(const void *past)
{
    return describe_usage(past, MEASURE_CPU, MEASURE_PAGES);
}

static json_object *usage_out(const void *past)
{
    return describe_usage(past, MEASURE_WRITTEN, MEASURE_WRITTEN);
}

static json_object *exit_code(const void *past)
{
    return exit_to_json(
        &(Outcome){.exit_code = past_of(past)->exit_code, .signal = past_of(past)->signal});
}

static json_object *derived_exit_code(const void *past)
{
    const Outcome *worst = past_of(past)->job->step_total;
    return exit_to_json(worst ? worst : &(Outcome)OUTCOME__INIT);
}

static json_object *describe_cpu_time(uint64_t microseconds)
{
    json_object *object = json_object_new_object();
    json_put(object, "seconds", json_object_new_uint64(microseconds / G_USEC_PER_SEC));
    json_put(object, "microseconds", json_object_new_uint64(microseconds % G_USEC_PER_SEC));
    return object;
}

static json_object *system_time(const void *past)
{
    return describe_cpu_time(past_of(past)->used->system_cpu_us);
}

static json_object *user_time(const void *past)
{
    return describe_cpu_time(past_of(past)->used->user_cpu_us);
}

static json_object *total_time(const void *past)
{
    return describe_cpu_time(past_total_cpu_us(past));
}

static json_object *association(const void *past)
{
    const JobView *view = past;
    json_object *object = json_object_new_object();
    if (!view->spec->association_id)
        return object;
    json_put(object, "account", json_text(view->spec->account));
    json_put(object, "cluster", json_text(job_cluster_name(view)));
    json_put(object, "partition", json_text(""));
    json_put(object, "user", json_text(job_user_name(view)));
    json_put(object, "id", json_object_new_int64(view->spec->association_id));
    return object;
}

static json_object *node_list(const void *past)
{
    g_autoptr(GPtrArray) names = hostlist_expand(past_of(past)->view.allocation->nodes, NULL);
    return json_texts(names ? (char **)names->pdata : NULL, names ? names->len : 0);
}

static int64_t task_index(const JobView *view)
{
    return view->row->array_id && !view->row->n_pending_tasks ? view->row->task : NUMBER_UNSET;
}

/* A bit for each index, in hexadecimal. */
static void append_task_mask(const JobView *view, GString *out)
{
    const JobRow *row = view->row;
    if (!row->n_pending_tasks)
        return;
    size_t digits = row->pending_tasks[row->n_pending_tasks - 1] / 4 + 1;
    g_autofree uint8_t *values = g_malloc0(digits);
    for (size_t i = 0; i < row->n_pending_tasks; i += 2) {
        for (uint64_t task = row->pending_tasks[i]; task <= row->pending_tasks[i + 1]; task++)
            values[task / 4] |= 1 << task % 4;
    }
    for (g_string_append(out, "0x"); digits--;)
        g_string_append_c(out, "0123456789ABCDEF"[values[digits]]);
}

static uint32_t leader(const JobView *view)
{
    return view->row->components ? view->row->id - view->row->component : 0;
}

static int64_t component(const JobView *view)
{
    return view->row->components ? view->row->component : NUMBER_UNSET;
}

static int64_t time_limit(const JobView *view)
{
    return view->row->time_limit ? view->row->time_limit : NUMBER_UNSET;
}

static const char *flags(const JobView *view)
{
    if (!view->row->start_time)
        return "START_RECEIVED";
    return past_of(view)->job->backfilled ? "STARTED_ON_BACKFILL,START_RECEIVED"
                                          : "STARTED_ON_SCHEDULE,START_RECEIVED";
}

static bool is_held(const JobView *view)
{
    return past_of(view)->job->hold && !view->row->start_time;
}

static int64_t requested_cpus(const JobView *view)
{
    return (int64_t)tres_count(past_of(view)->job->requested, TRES_CPU);
}

static int64_t memory_in(const JobView *view, Memory__Scope scope)
{
    const Memory *memory = view->resources->memory;
    return memory && memory->scope == scope ? (int64_t)memory->mib : NUMBER_UNSET;
}

static int64_t memory_per_cpu(const JobView *view)
{
    return memory_in(view, MEMORY__SCOPE__PER_CPU);
}

static int64_t memory_per_node(const JobView *view)
{
    return memory_in(view, MEMORY__SCOPE__PER_NODE);
}

static const char *killer(const JobView *view)
{
    uint32_t uid;
    return past_find_canceller(past_of(view), &uid) ? viewer_user_name(view->viewer, uid) : "";
}

#define PATH(name, fd, expand)                          \
    static void name(const JobView *view, GString *out) \
    {                                                   \
        past_append_path(view, fd, expand, out);        \
    }

PATH(input_pattern, STDIN_FILENO, false)
PATH(output_pattern, STDOUT_FILENO, false)
PATH(error_pattern, STDERR_FILENO, false)
PATH(input_path, STDIN_FILENO, true)
PATH(output_path, STDOUT_FILENO, true)
PATH(error_path, STDERR_FILENO, true)

#define OWN(member) MEMBER(Past, member)

static const struct json_key job_keys[] = {
    KEY("account", AS_IS, JOB(spec, account)),
    KEY("comment/administrator", AS_IS, JOB(spec, admin_comment)),
    KEY("comment/job", AS_IS, JOB(spec, comment)),
    KEY("comment/system", AS_IS, CALL(past_system_comment)),
    KEY("allocation_nodes", AS_IS, OWN(nodes)),
    KEY("array/job_id", AS_IS, JOB(row, array_id)),
    KEY("array/limits/max/running/tasks", AS_IS, JOB(row, throttle)),
    KEY("array/task_id", AS_SETTABLE, CALL(task_index)),
    KEY("array/task", AS_IS, CALL(append_task_mask)),
    BUILT_KEY("association", association),
    KEY("block", AS_IS, NO_TEXT),
    KEY("cluster", AS_IS, CALL(job_cluster_name)),
    KEY("constraints", AS_IS, CALL(job_features)),
    KEY("container", AS_IS, JOB(annex, container)),
    BUILT_KEY("derived_exit_code", derived_exit_code),
    KEY("time/elapsed", AS_IS, OWN(elapsed)),
    KEY("time/eligible", AS_IS, OWN(eligible)),
    KEY("time/end", AS_IS, OWN(end)),
    KEY("time/planned", AS_SETTABLE, CALL(past_planned)),
    KEY("time/start", AS_IS, OWN(start)),
    KEY("time/submission", AS_IS, OWN(submit)),
    KEY("time/suspended", AS_IS, OWN(suspended)),
    BUILT_KEY("time/system", system_time),
    KEY("time/limit", AS_MINUTES, CALL(time_limit)),
    BUILT_KEY("time/total", total_time),
    BUILT_KEY("time/user", user_time),
    BUILT_KEY("exit_code", exit_code),
    KEY("extra", AS_IS, CALL(past_extra)),
    KEY("failed_node", AS_IS, PART(Past, job, failed_node)),
    KEY("flags", AS_WORDS, CALL(flags)),
    KEY("group", AS_IS, CALL(job_group_name)),
    KEY("het/job_id", AS_IS, CALL(leader)),
    KEY("het/job_offset", AS_SETTABLE, CALL(component)),
    KEY("job_id", AS_IS, JOB(row, id)),
    KEY("name", AS_IS, JOB(row, name)),
    KEY("licenses", AS_IS, CALL(past_append_licences)),
    KEY("mcs/label", AS_IS, JOB(annex, mcs_label)),
    KEY("nodes", AS_IS, CALL(past_nodes)),
    KEY("partition", AS_IS, JOB(row, partition)),
    KEY("hold", AS_BOOLEAN, CALL(is_held)),
    KEY("priority", AS_SETTABLE, JOB(row, priority)),
    KEY("qos", AS_IS, JOB(spec, qos)),
    KEY("qosreq", AS_IS, NO_TEXT),
    KEY("required/CPUs", AS_IS, CALL(requested_cpus)),
    KEY("required/memory_per_cpu", AS_SETTABLE, CALL(memory_per_cpu)),
    KEY("required/memory_per_node", AS_SETTABLE, CALL(memory_per_node)),
    KEY("kill_request_user", AS_IS, CALL(killer)),
    KEY("restart_cnt", AS_IS, JOB(row, restarts)),
    KEY("reservation/id", AS_IS, PART(Past, job, reservation_id)),
    KEY("reservation/name", AS_IS, PART(Past, job, reservation)),
    KEY("script", AS_IS, NO_TEXT),
    KEY("stdin_expanded", AS_IS, CALL(input_path)),
    KEY("stdout_expanded", AS_IS, CALL(output_path)),
    KEY("stderr_expanded", AS_IS, CALL(error_path)),
    KEY("stdout", AS_IS, CALL(output_pattern)),
    KEY("stderr", AS_IS, CALL(error_pattern)),
    KEY("stdin", AS_IS, CALL(input_pattern)),
    KEY("state/current", AS_WORDS, CALL(past_state_name)),
    KEY("state/reason", AS_IS, CALL(past_reason)),
    KEY("steps", AS_WORDS, NO_TEXT),
    KEY("submit_line", AS_IS, JOB(annex, submit_line)),
    BUILT_KEY("tres/allocated", allocated),
    BUILT_KEY("tres/requested", requested),
    KEY("used_gres", AS_IS, NO_TEXT),
    KEY("user", AS_IS, CALL(job_user_name)),
    KEY("wckey/wckey", AS_IS, JOB(spec, wckey)),
    KEY("wckey/flags", AS_WORDS, NO_TEXT),
    KEY("working_directory", AS_IS, JOB(spec, work_dir)),
    {0},
};

/* A level such as "High" has no number. */
static int64_t frequency(const JobView *view, const char *asked)
{
    if (view->step->id >= BATCH_STEP)
        return 0;
    return g_ascii_isdigit(*asked) ? g_ascii_strtoll(asked, NULL, 10) : NUMBER_UNSET;
}

static int64_t least_frequency(const JobView *view)
{
    return frequency(view, view->annex->cpu_freq_min);
}

static int64_t most_frequency(const JobView *view)
{
    return frequency(view, view->annex->cpu_freq_max);
}

static const char *governor(const JobView *view)
{
    return view->step->id >= BATCH_STEP ? "0" : view->annex->cpu_freq_governor;
}

static const struct json_key step_keys[] = {
    KEY("time/elapsed", AS_IS, OWN(elapsed)),
    KEY("time/end", AS_SETTABLE, OWN(end)),
    KEY("time/start", AS_SETTABLE, OWN(start)),
    KEY("time/suspended", AS_IS, OWN(suspended)),
    BUILT_KEY("time/system", system_time),
    BUILT_KEY("time/total", total_time),
    BUILT_KEY("time/user", user_time),
    BUILT_KEY("exit_code", exit_code),
    KEY("nodes/count", AS_IS, OWN(nodes)),
    KEY("nodes/range", AS_IS, CALL(past_nodes)),
    BUILT_KEY("nodes/list", node_list),
    KEY("tasks/count", AS_IS, OWN(tasks)),
    KEY("pid", AS_IS, NO_TEXT),
    KEY("CPU/requested_frequency/min", AS_SETTABLE, CALL(least_frequency)),
    KEY("CPU/requested_frequency/max", AS_SETTABLE, CALL(most_frequency)),
    KEY("CPU/governor", AS_IS, CALL(governor)),
    KEY("kill_request_user", AS_IS, CALL(killer)),
    KEY("state", AS_WORDS, CALL(past_state_name)),
    KEY("statistics/CPU/actual_frequency", AS_IS, ZERO),
    KEY("statistics/energy/consumed", AS_SETTABLE, PART(Past, used, energy_joules)),
    KEY("step/id", AS_IS, CALL(past_append_raw_id)),
    KEY("step/name", AS_IS, JOB(step_spec, name)),
    KEY("task/distribution", AS_IS, CALL(past_layout)),
    BUILT_KEY("tres/requested", usage_in),
    BUILT_KEY("tres/consumed", usage_out),
    BUILT_KEY("tres/allocated", allocated),
    {0},
};

json_object *past_job_to_json(const Past *job)
{
    return json_from_keys(job_keys, job);
}

json_object *past_step_to_json(const Past *step)
{
    return json_from_keys(step_keys, step);
}
