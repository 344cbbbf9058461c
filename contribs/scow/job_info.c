#include "contribs/scow/job_info.h"

#include <string.h>
#include <time.h>

#include "model/job.h"
#include "model/tres.h"
#include "util/message.h"

#define VALUE(type, job, offset) (*(type *)((char *)(job) + (offset)))
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static const char *const state_names[] = {
    [JOB_STATE__PENDING] = "PENDING",
    [JOB_STATE__RUNNING] = "RUNNING",
    [JOB_STATE__SUSPENDED] = "SUSPENDED",
    [JOB_STATE__COMPLETED] = "COMPLETED",
    [JOB_STATE__FAILED] = "FAILED",
    [JOB_STATE__CANCELLED] = "CANCELED",
    [JOB_STATE__TIMED_OUT] = "TIMEOUT",
    [JOB_STATE__NODE_FAILED] = "NODE_FAIL",
    [JOB_STATE__MISSED_DEADLINE] = "DEADLINE",
    [JOB_STATE__OUT_OF_MEMORY] = "OUT_OF_MEMORY",
    [JOB_STATE__PREEMPTED] = "PREEMPTED",
    [REQUEUED_STATE] = "REQUEUED",
};

unsigned job_info_state(const JobRow *row, const JobHistory *past)
{
    if (past && history_was_only_requeued(past))
        return REQUEUED_STATE;
    bool is_known = (unsigned)row->state < REQUEUED_STATE && state_names[row->state];
    return is_known ? row->state : JOB_STATE__FAILED;
}

uint32_t job_info_states(char *const *names, size_t count)
{
    uint32_t states = count ? 0 : ~0u;
    for (size_t i = 0; i < count; i++) {
        const char *name = g_ascii_strcasecmp(names[i], "CANCELLED") ? names[i] : "CANCELED";
        for (unsigned state = 0; state < G_N_ELEMENTS(state_names); state++)
            states |=
                (uint32_t)(state_names[state] && !g_ascii_strcasecmp(name, state_names[state]))
                << state;
    }
    return states;
}

uint32_t job_info_fields(char *const *names, size_t count)
{
    uint32_t fields = count ? 0 : ~0u;
    for (size_t i = 0; i < count; i++) {
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field_by_name(SCOW_TYPE(job_info), names[i]);
        fields |= field ? 1u << field->id : 0;
    }
    return fields;
}

int64_t job_info_limit_minutes(const JobRow *row)
{
    return row->time_limit == TIME_UNLIMITED ? 0 : ((int64_t)row->time_limit + 59) / 60;
}

static bool wants(const struct job_describer *describer, char *field)
{
    return describer->fields & job_info_fields(&field, 1);
}

static char *text_of(const struct job_describer *describer, const char *text)
{
    g_autofree char *mended = g_utf8_make_valid(text, -1);
    return arena_strdup(describer->scratch, mended);
}

static char *user_of(const struct job_describer *describer, uid_t uid)
{
    char *name = g_hash_table_lookup(describer->users, GUINT_TO_POINTER(uid));
    if (!name) {
        name = call_name_of(describer->call, uid);
        g_hash_table_insert(describer->users, GUINT_TO_POINTER(uid), name);
    }
    return name;
}

static ScowTimestamp *time_of(const struct job_describer *describer, int64_t seconds)
{
    if (!seconds)
        return NULL;
    ScowTimestamp *time = arena_message(describer->scratch, SCOW_TYPE(timestamp));
    time->seconds = seconds;
    return time;
}

/* Forecasts are left out. The portal can record no ended job without a start. */
static void describe_times(const struct job_describer *describer, const JobRow *row,
                           const JobHistory *past, ScowJobInfo *job)
{
    int64_t end = job_state_is_final(row->state) ? row->end_time : 0;
    int64_t start = row->state == JOB_STATE__PENDING ? 0 : row->start_time;
    job->submit_time = time_of(describer, row->submit_time);
    job->start_time = time_of(describer, start ? start : end);
    job->end_time = time_of(describer, end);
    job->elapsed_seconds = past ? history_run_time(past, time(NULL)) : row->run_time;
    job->time_limit_minutes = job_info_limit_minutes(row);
}

static int32_t count_of(const TresList *list, const char *name)
{
    return (int32_t)MIN(tres_count(list, name), INT32_MAX);
}

/* Accounting's own lists lack the GPUs of a site that does not track them, but an attempt that came
 * from another scheduler has nothing else. */
static void describe_resources(const struct job_describer *describer, const JobRow *row,
                               const JobHistory *past, ScowJobInfo *job)
{
    Arena *arena = describer->scratch;
    const Resources *resources =
        row->spec->resources ? row->spec->resources : arena_message(arena, &resources__descriptor);
    const TresList *given =
        row->state != JOB_STATE__PENDING && row->allocation && row->allocation->n_shares
            ? tres_allocated(arena, row->allocation, resources)
        : past ? past->allocated
               : NULL;
    const TresList *asked = past && past->requested
                                ? past->requested
                                : tres_requested(arena, resources, row->node_count, 0);
    job->cpus_alloc = count_of(given, TRES_CPU);
    job->nodes_alloc = count_of(given, TRES_NODE);
    job->gpus_alloc = count_of(given, TRES_GRES "gpu");
    job->mem_alloc_mb = (int64_t)tres_count(given, TRES_MEMORY);
    job->cpus_req = count_of(asked, TRES_CPU);
    job->nodes_req = count_of(asked, TRES_NODE);
    job->mem_req_mb = (int64_t)tres_count(asked, TRES_MEMORY);
    if (!job->mem_req_mb)
        job->mem_req_mb = job->mem_alloc_mb;
}

/* From its working directory, if it lies there. */
static char *output_of(const struct job_describer *describer, const JobRow *row, bool of_errors)
{
    const Adapter *adapter = describer->call->adapter;
    g_autoptr(GString) path = g_string_new(NULL);
    adapter->dialect.append_output(path, adapter->site, row, of_errors);
    const char *inside = arena_printf(describer->scratch, "%s/", row->spec->work_dir);
    return text_of(describer,
                   path->str + (g_str_has_prefix(path->str, inside) ? strlen(inside) : 0));
}

static char *reason_of(const struct job_describer *describer, const JobRow *row,
                       const JobHistory *past)
{
    g_autoptr(GString) reason = g_string_new(NULL);
    JobRow shown = *row;
    if (past)
        shown.reason = past->end_reason;
    describer->call->adapter->dialect.append_reason(reason, &shown);
    return text_of(describer, reason->str);
}

ScowJobInfo *job_info_create(const struct job_describer *describer, const JobRow *row,
                             const JobHistory *past)
{
    ScowJobInfo job = SCOW_VALUE(JOB_INFO__INIT);
    job.job_id = row->id;
    job.name = text_of(describer, row->name);
    job.account = text_of(describer, row->spec->account);
    job.user = wants(describer, "user") ? user_of(describer, row->uid) : "";
    job.partition = text_of(describer, row->partition);
    job.qos = text_of(describer, row->spec->qos);
    job.state = (char *)state_names[job_info_state(row, past)];
    job.reason = reason_of(describer, row, past);
    job.working_directory = text_of(describer, row->spec->work_dir);
    job.stdout_path = wants(describer, "stdout_path") ? output_of(describer, row, false) : "";
    job.stderr_path = wants(describer, "stderr_path") ? output_of(describer, row, true) : "";
    job.node_list = row->state == JOB_STATE__PENDING ? "" : text_of(describer, row->nodes);
    describe_times(describer, row, past, &job);
    describe_resources(describer, row, past, &job);
    ScowJobInfo *copy = message_clone(&job);
    arena_clear(describer->scratch);
    return copy;
}

void job_info_keep(ScowJobInfo *job, uint32_t fields)
{
    const ProtobufCMessageDescriptor *type = job->base.descriptor;
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++) {
        bool is_kept = fields >> field->id & 1;
        if (field->type != PROTOBUF_C_TYPE_STRING && field->type != PROTOBUF_C_TYPE_MESSAGE)
            VALUE(protobuf_c_boolean, job, field->quantifier_offset) = is_kept;
        else if (!is_kept)
            VALUE(void *, job, field->offset) = NULL;
    }
}

static int64_t number_of(const ScowJobInfo *job, const ProtobufCFieldDescriptor *field)
{
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        const ScowTimestamp *time = VALUE(ScowTimestamp *, job, field->offset);
        return time ? time->seconds : INT64_MAX;
    }
    if (field->type == PROTOBUF_C_TYPE_INT64)
        return VALUE(int64_t, job, field->offset);
    return VALUE(uint32_t, job, field->offset);
}

int job_info_compare(const ScowJobInfo *a, const ScowJobInfo *b,
                     const ProtobufCFieldDescriptor *field)
{
    if (field->type == PROTOBUF_C_TYPE_STRING)
        return strcmp(VALUE(char *, a, field->offset), VALUE(char *, b, field->offset));
    return ORDER(number_of(a, field), number_of(b, field));
}
