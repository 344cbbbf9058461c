#include "compat/slurm/requests/job_draft.h"

#include <string.h>

#include "compat/slurm/control/lists.h"
#include "compat/slurm/syntax/dependency.h"
#include "model/job.h"

struct plain_field {
    size_t offset;
    size_t size;
    const char *name; /* for job_draft_field */
};

#define FIELD(member, name)                                                           \
    {                                                                                 \
        offsetof(WireJobRequest, member), sizeof(((WireJobRequest *)0)->member), name \
    }

static const struct plain_field texts[] = {
    FIELD(account, "account"),
    FIELD(acctg_freq, "acctg_freq"),
    FIELD(admin_comment, "admin_comment"),
    FIELD(cluster_features, "cluster_constraint"),
    FIELD(comment, "comment"),
    FIELD(container, "container"),
    FIELD(container_id, "container_id"),
    FIELD(extra, "extra"),
    FIELD(mail_user, "mail_user"),
    FIELD(mcs_label, "mcs_label"),
    FIELD(name, "name"),
    FIELD(network, "network"),
    FIELD(qos, "qos"),
    FIELD(req_context, "security_context"),
    FIELD(reservation, "reservation"),
    FIELD(std_err, "error"),
    FIELD(std_in, "input"),
    FIELD(std_out, "output"),
    FIELD(tres_bind, "tres_bind"),
    FIELD(tres_freq, "tres_freq"),
    FIELD(wckey, "wckey"),
    FIELD(work_dir, "work_dir"),
};

/* Each is a uint32_t or a protobuf_c_boolean in the model. */
static const struct plain_field numbers[] = {
    FIELD(contiguous, "contiguous"),
    FIELD(cores_per_socket, "cores_per_socket"),
    FIELD(cpus_per_task, "cpus_per_task"),
    FIELD(delay_boot, "delay_boot"),
    FIELD(ntasks_per_core, "tasks_per_core"),
    FIELD(ntasks_per_node, "tasks_per_node"),
    FIELD(ntasks_per_socket, "tasks_per_socket"),
    FIELD(ntasks_per_tres, "tasks_per_gpu"),
    FIELD(num_tasks, "tasks"),
    FIELD(pn_min_cpus, "min_cpus_per_node"),
    FIELD(reboot, "reboot"),
    FIELD(req_switch, "switches"),
    FIELD(sockets_per_node, "sockets_per_node"),
    FIELD(threads_per_core, "threads_per_core"),
    FIELD(wait4switch, "switch_wait"),
};

JobDraft *job_draft_create(Arena *arena, const JobSpec *present)
{
    JobDraft *draft = arena_new(arena, JobDraft, 1);
    *draft = (JobDraft){arena, JOB_SPEC__INIT, RESOURCES__INIT, .annex = SLURM_ANNEX__INIT};
    if (present && present->resources)
        draft->resources = *present->resources;
    const SlurmAnnex *annex =
        present && !strcmp(present->dialect, "slurm")
            ? arena_unpack(arena, &slurm_annex__descriptor, present->annex.data, present->annex.len)
            : NULL;
    if (annex)
        draft->annex = *annex;
    return draft;
}

void *job_draft_field(JobDraft *draft, const char *name)
{
    void *place = field_in(&draft->spec.base, name, &draft->spec_fields);
    if (!place)
        place = field_in(&draft->resources.base, name, &draft->resource_fields);
    draft->changes_annex |= !place;
    return place ? place : field_in(&draft->annex.base, name, &(uint64_t){0});
}

static void apply_plain_fields(JobDraft *draft, const WireJobRequest *request)
{
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        const char *text = G_STRUCT_MEMBER(const char *, request, texts[i].offset);
        if (text)
            DRAFT(draft, texts[i].name, const char *) = text;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        bool is_short = numbers[i].size == sizeof(uint16_t);
        uint32_t number = is_short ? G_STRUCT_MEMBER(uint16_t, request, numbers[i].offset)
                                   : G_STRUCT_MEMBER(uint32_t, request, numbers[i].offset);
        if (number < (is_short ? WIRE_NO_VAL16 : WIRE_NO_VAL))
            DRAFT(draft, numbers[i].name, uint32_t) = number;
    }
}

static void apply_times(JobDraft *draft, const WireJobRequest *request)
{
    if (request->time_limit != WIRE_NO_VAL)
        DRAFT(draft, "time_limit", uint32_t) =
            request->time_limit ? wire_to_seconds(request->time_limit) : TIME_UNLIMITED;
    if (request->time_min != WIRE_NO_VAL)
        DRAFT(draft, "time_min", uint32_t) = wire_to_seconds(request->time_min);
    if (request->begin_time)
        DRAFT(draft, "begin_time", int64_t) = request->begin_time;
    if (request->deadline && request->deadline != WIRE_NO_VAL)
        DRAFT(draft, "deadline", int64_t) = request->deadline;
}

static void apply_standing(JobDraft *draft, const WireJobRequest *request)
{
    if (request->priority && WIRE_GIVEN(request->priority))
        DRAFT(draft, "priority", uint32_t) = request->priority;
    if (request->nice != WIRE_NO_VAL)
        DRAFT(draft, "nice", int32_t) = (int32_t)(request->nice - WIRE_NICE_OFFSET);
    if (request->site_factor != WIRE_NO_VAL)
        DRAFT(draft, "site_factor", int32_t) = (int32_t)(request->site_factor - WIRE_NICE_OFFSET);
    if (WIRE_GIVEN(request->requeue))
        DRAFT(draft, "requeue", Choice) = request->requeue ? CHOICE__YES : CHOICE__NO;
    if (WIRE_GIVEN(request->mail_type))
        DRAFT(draft, "mail_events", uint32_t) = wire_mail_events(request->mail_type);
}

static bool apply_partitions(JobDraft *draft, const char *list, GError **error)
{
    job_draft_field(draft, "partitions");
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    list_split(draft->arena, list, names);
    for (guint i = 0; i < names->len; i++)
        arena_append(draft->arena, &draft->spec, partitions, names->pdata[i]);
    return names->len || wire_refuse(error, WIRE_ERROR_INVALID_PARTITION_NAME,
                                     "invalid partition specified: (null)");
}

static bool apply_dependency(JobDraft *draft, const char *text, GError **error)
{
    DRAFT(draft, "dependency", Dependency *) = slurm_dependency_parse(draft->arena, text);
    return draft->spec.dependency || wire_refuse_bare(error, WIRE_ERROR_DEPENDENCY);
}

bool job_draft_apply(JobDraft *draft, const WireJobRequest *request, GError **error)
{
    apply_plain_fields(draft, request);
    apply_times(draft, request);
    apply_standing(draft, request);
    return (!request->partition || apply_partitions(draft, request->partition, error)) &&
           job_draft_apply_resources(draft, request, error) &&
           (!request->dependency || apply_dependency(draft, request->dependency, error));
}

/* The model has no total of CPUs, and TresPerTask repeats those of a task if it ever had them. */
void job_draft_apply_cpus(JobDraft *draft, const WireJobRequest *request)
{
    uint64_t nodes = MAX(draft->resources.min_nodes, 1);
    if (WIRE_GIVEN(request->min_cpus))
        DRAFT(draft, "min_cpus_per_node", uint32_t) = (request->min_cpus + nodes - 1) / nodes;
    const char *per_task = draft->annex.tres_per_task;
    if (WIRE_GIVEN(request->cpus_per_task) && g_str_has_prefix(per_task, "cpu="))
        DRAFT(draft, "tres_per_task", char *) = arena_printf(
            draft->arena, "cpu=%u%s", request->cpus_per_task, strchrnul(per_task, ','));
}

JobSpec *job_draft_finish(JobDraft *draft)
{
    draft->spec.resources = &draft->resources;
    draft->spec.annex = arena_pack(draft->arena, &draft->annex.base);
    return &draft->spec;
}
