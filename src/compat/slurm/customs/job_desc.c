/* From the model to Slurm's description of a job. */
#include "compat/slurm/customs/job_desc.h"

#include <string.h>

#include "compat/slurm/requests/job_submit.h"
#include "compat/slurm/requests/words.h"
#include "compat/slurm/syntax/array.h"
#include "compat/slurm/syntax/frequency.h"
#include "model/container.h"
#include "util/hostlist.h"

#define AT(member) offsetof(WireJobRequest, member)
#define NUMBER_AS(name, member, ...)                                         \
    {                                                                        \
        name, AT(member), sizeof(((WireJobRequest *)0)->member), __VA_ARGS__ \
    }
#define NUMBER(member, ...) NUMBER_AS(#member, member, __VA_ARGS__)
#define TEXT_AS(name, member, ...)       \
    {                                    \
        name, AT(member), 0, __VA_ARGS__ \
    }
#define TEXT(member, ...) TEXT_AS(#member, member, __VA_ARGS__)
#define SETS(field) .model = (field)
#define BLANKS(field) .model = (field), .kind = DESC_BLANKS
#define ALIAS .kind = DESC_ALIAS
#define FIXED .kind = DESC_FIXED
#define APART .model = NULL /* see job_amend.c */

// clang-format off
const struct desc_field desc_fields[] = {
    TEXT(account, SETS("account")), TEXT(acctg_freq, SETS("acctg_freq")),
    TEXT(admin_comment, SETS("admin_comment")), TEXT(alloc_node, FIXED), TEXT(array_inx, APART),
    TEXT(batch_features, SETS("batch_constraint")), TEXT(burst_buffer, APART),
    TEXT(clusters, FIXED), TEXT(comment, SETS("comment")), TEXT(container, SETS("container")),
    TEXT(cpus_per_tres, SETS("cpus_per_gpu")), TEXT(dependency, SETS("dependency")),
    TEXT(exc_nodes, SETS("excluded_nodes")), TEXT(extra, SETS("extra")),
    TEXT(features, SETS("constraint")), TEXT(licenses, BLANKS("licences")),
    TEXT(mail_user, SETS("mail_user")), TEXT(mcs_label, SETS("mcs_label")),
    TEXT(mem_per_tres, SETS("memory")), TEXT(name, SETS("name")), TEXT(network, SETS("network")),
    TEXT(partition, SETS("partitions")), TEXT(prefer, SETS("preference")), TEXT(qos, SETS("qos")),
    TEXT(req_context, SETS("security_context")), TEXT(req_nodes, SETS("required_nodes")),
    TEXT(reservation, SETS("reservation")), TEXT(script, APART), TEXT(std_err, SETS("error")),
    TEXT(std_in, SETS("input")), TEXT(std_out, SETS("output")), TEXT(tres_bind, SETS("tres_bind")),
    TEXT(tres_freq, SETS("tres_freq")), TEXT(tres_per_job, BLANKS("gres")),
    TEXT(tres_per_node, BLANKS("gres")), TEXT(tres_per_socket, BLANKS("gres")),
    TEXT(tres_per_task, BLANKS("gres")), TEXT(wckey, SETS("wckey")),
    TEXT(work_dir, SETS("work_dir")),
    TEXT_AS("gres", tres_per_node, ALIAS), TEXT_AS("selinux_context", req_context, ALIAS),

    NUMBER(begin_time, SETS("begin_time")), NUMBER(bitflags, APART),
    NUMBER(boards_per_node, FIXED), NUMBER(contiguous, SETS("contiguous")),
    NUMBER(cores_per_socket, SETS("cores_per_socket")), NUMBER(cpu_freq_gov, APART),
    NUMBER(cpu_freq_max, APART), NUMBER(cpu_freq_min, APART),
    NUMBER(cpus_per_task, SETS("cpus_per_task")), NUMBER(delay_boot, SETS("delay_boot")),
    NUMBER(end_time, FIXED), NUMBER(group_id, FIXED), NUMBER(immediate, FIXED),
    NUMBER(mail_type, SETS("mail_events")), NUMBER(max_cpus, FIXED),
    NUMBER(max_nodes, SETS("max_nodes")), NUMBER(min_cpus, APART),
    NUMBER(min_nodes, SETS("min_nodes")), NUMBER(nice, SETS("nice")),
    NUMBER(ntasks_per_board, FIXED), NUMBER(ntasks_per_core, SETS("tasks_per_core")),
    NUMBER(ntasks_per_node, SETS("tasks_per_node")),
    NUMBER(ntasks_per_socket, SETS("tasks_per_socket")),
    NUMBER(ntasks_per_tres, SETS("tasks_per_gpu")), NUMBER(num_tasks, SETS("tasks")),
    NUMBER(pn_min_cpus, SETS("min_cpus_per_node")), NUMBER(pn_min_memory, SETS("memory")),
    NUMBER(pn_min_tmp_disk, SETS("tmp_disk_mib")), NUMBER(priority, SETS("priority")),
    NUMBER(reboot, SETS("reboot")), NUMBER(req_switch, SETS("switches")),
    NUMBER(requeue, SETS("requeue")), NUMBER(shared, SETS("sharing")),
    NUMBER(site_factor, SETS("site_factor")), NUMBER(sockets_per_board, FIXED),
    NUMBER(sockets_per_node, SETS("sockets_per_node")),
    NUMBER(threads_per_core, SETS("threads_per_core")), NUMBER(time_limit, SETS("time_limit")),
    NUMBER(time_min, SETS("time_min")), NUMBER(user_id, FIXED),
    NUMBER(wait4switch, SETS("switch_wait")),
    NUMBER_AS("ntasks_per_gpu", ntasks_per_tres, ALIAS), NUMBER_AS("oversubscribe", shared, ALIAS),
    {0},
};
// clang-format on

const struct desc_field *desc_field_find(const char *name)
{
    for (const struct desc_field *field = desc_fields; field->name; field++) {
        if (*field->name == *name && !strcmp(field->name, name))
            return field;
    }
    return NULL;
}

uint64_t desc_number(const WireJobRequest *request, const struct desc_field *field)
{
    if (field->size == sizeof(uint16_t))
        return G_STRUCT_MEMBER(uint16_t, request, field->offset);
    return field->size == sizeof(uint32_t) ? G_STRUCT_MEMBER(uint32_t, request, field->offset)
                                           : G_STRUCT_MEMBER(uint64_t, request, field->offset);
}

void desc_set_number(WireJobRequest *request, const struct desc_field *field, uint64_t value)
{
    if (field->size == sizeof(uint16_t))
        G_STRUCT_MEMBER(uint16_t, request, field->offset) = (uint16_t)value;
    else if (field->size == sizeof(uint32_t))
        G_STRUCT_MEMBER(uint32_t, request, field->offset) = (uint32_t)value;
    else
        G_STRUCT_MEMBER(uint64_t, request, field->offset) = value;
}

static const void *find_in_model(const JobView *job, const char *name,
                                 const ProtobufCFieldDescriptor **field)
{
    const ProtobufCMessage *messages[] = {&job->spec->base, &job->resources->base,
                                          &job->annex->base};
    for (size_t i = 0; name && i < G_N_ELEMENTS(messages); i++) {
        *field = protobuf_c_message_descriptor_get_field_by_name(messages[i]->descriptor, name);
        if (*field)
            return (*field)->label == PROTOBUF_C_LABEL_REPEATED
                       ? NULL
                       : G_STRUCT_MEMBER_P(messages[i], (*field)->offset);
    }
    return NULL;
}

/* Texts and counts. Those that Slurm spells in its own way are set again afterwards. */
static void describe_plain(JobDesc *desc, const JobView *job)
{
    for (const struct desc_field *field = desc_fields; field->name; field++) {
        const ProtobufCFieldDescriptor *type = NULL;
        const void *place = find_in_model(job, field->model, &type);
        if (place && type->type == PROTOBUF_C_TYPE_STRING && **(char *const *)place)
            DESC_TEXT(&desc->asked, field) = arena_strdup(desc->desk->arena, *(char *const *)place);
        else if (place && field->size && *(const uint32_t *)place &&
                 (type->type == PROTOBUF_C_TYPE_UINT32 || type->type == PROTOBUF_C_TYPE_BOOL))
            desc_set_number(&desc->asked, field, *(const uint32_t *)place);
    }
}

static void append_partitions(const JobView *job, GString *out)
{
    for (size_t i = 0; i < job->spec->n_partitions; i++)
        g_string_append_printf(out, "%s%s", i ? "," : "", job->spec->partitions[i]);
}

static void append_dependency(const JobView *job, GString *out)
{
    job_append_dependency(job, out);
    g_string_replace(out, "(unfulfilled)", "", 0);
}

static void describe_lists(JobDesc *desc, const JobView *job)
{
    WireJobRequest *asked = &desc->asked;
    g_autoptr(GString) text = g_string_new(NULL);
#define LISTED(append) wire_text(DESK_TEXT(desc->desk, text, append, job))
    asked->partition = LISTED(append_partitions);
    asked->dependency = LISTED(append_dependency);
    asked->licenses = LISTED(job_append_licences);
    asked->tres_per_job = LISTED(job_append_tres_per_job);
    asked->tres_per_node = LISTED(job_append_tres_per_node);
    asked->tres_per_socket = LISTED(job_append_tres_per_socket);
    asked->tres_per_task = LISTED(job_append_tres_per_task);
    asked->cpus_per_tres = LISTED(job_append_cpus_per_tres);
    asked->mem_per_tres = LISTED(job_append_memory_per_tres);
#undef LISTED
    asked->features = wire_text(job_features(job));
    asked->prefer = wire_text(job_preferred_features(job));
    asked->batch_features = wire_text(job_batch_features(job));
    asked->req_nodes = wire_text(job_named_nodes(job));
    asked->burst_buffer = wire_text(arena_strdup(desc->desk->arena, job->annex->burst_buffer));
}

static uint16_t sharing_of(const JobView *job)
{
    static const uint16_t kinds[] = {WIRE_NO_VAL16, WIRE_SHARED_NONE, WIRE_SHARED_USER,
                                     WIRE_SHARED_OK};
    if (job->resources->whole_switches)
        return WIRE_SHARED_TOPO;
    if (job->annex->exclusive == SLURM_ANNEX__EXCLUSIVE__MCS)
        return WIRE_SHARED_MCS;
    return kinds[(unsigned)job->resources->sharing % G_N_ELEMENTS(kinds)];
}

static uint32_t frequency_of(const char *text)
{
    return *text ? slurm_frequency_code(text) : WIRE_NO_VAL;
}

static void describe_numbers(WireJobRequest *asked, const JobView *job)
{
    const JobSpec *spec = job->spec;
    const Memory *memory = job->resources->memory;
    asked->begin_time = spec->begin_time;
    asked->time_limit = spec->time_limit ? wire_to_minutes(spec->time_limit) : WIRE_NO_VAL;
    asked->time_min = spec->time_min ? wire_to_minutes(spec->time_min) : WIRE_NO_VAL;
    asked->nice = spec->nice ? WIRE_NICE_OFFSET + (uint32_t)spec->nice : WIRE_NO_VAL;
    asked->site_factor =
        spec->site_factor ? WIRE_NICE_OFFSET + (uint32_t)spec->site_factor : WIRE_NO_VAL;
    asked->requeue = spec->requeue ? spec->requeue == CHOICE__YES : WIRE_NO_VAL16;
    asked->mail_type = spec->mail_events ? wire_mail_type(spec->mail_events) : WIRE_NO_VAL16;
    asked->shared = sharing_of(job);
    if (memory && memory->scope && memory->scope != MEMORY__SCOPE__PER_GPU)
        asked->pn_min_memory = wire_memory(memory);
    if (job->resources->tmp_disk_mib)
        asked->pn_min_tmp_disk = (uint32_t)MIN(job->resources->tmp_disk_mib, INT32_MAX);
    asked->cpu_freq_min = frequency_of(job->annex->cpu_freq_min);
    asked->cpu_freq_max = frequency_of(job->annex->cpu_freq_max);
    asked->cpu_freq_gov = frequency_of(job->annex->cpu_freq_governor);
}

static uint64_t flags_of(const JobView *job)
{
    const JobSpec *spec = job->spec;
    const Resources *resources = job->resources;
    uint64_t flags =
        (*spec->account ? 0 : WIRE_JOB_FLAG_USE_DEFAULT_ACCT) |
        (spec->n_partitions ? 0 : WIRE_JOB_FLAG_USE_DEFAULT_PART) |
        (*spec->qos ? 0 : WIRE_JOB_FLAG_USE_DEFAULT_QOS) |
        (*spec->wckey ? 0 : WIRE_JOB_FLAG_USE_DEFAULT_WCKEY) |
        (spec->cancel_on_broken_dependency == CHOICE__YES ? WIRE_JOB_FLAG_KILL_INV_DEP : 0) |
        (spec->cancel_on_broken_dependency == CHOICE__NO ? WIRE_JOB_FLAG_NO_KILL_INV_DEP : 0) |
        (spec->recurrence ? WIRE_JOB_FLAG_CRON_JOB : 0) |
        (resources->spread ? WIRE_JOB_FLAG_SPREAD_JOB : 0) |
        (resources->use_min_nodes ? WIRE_JOB_FLAG_USE_MIN_NODES : 0) |
        (resources->tasks ? WIRE_JOB_FLAG_JOB_NTASKS_SET : 0) |
        (resources->cpus_per_task ? WIRE_JOB_FLAG_JOB_CPUS_SET : 0);
    for (size_t i = 0; i < job->annex->n_gres_flags; i++)
        flags |= wire_words_read(wire_gres_flags, job->annex->gres_flags[i]);
    return flags;
}

/* What Slurm's clients work out before they submit. */
static void describe_size(WireJobRequest *asked, const Resources *resources)
{
    if (!resources->min_nodes && *resources->required_nodes)
        asked->min_nodes = (uint32_t)hostlist_count(resources->required_nodes, NULL);
    uint64_t nodes = WIRE_GIVEN(asked->min_nodes) ? asked->min_nodes : 1;
    uint64_t tasks =
        resources->tasks ? resources->tasks : nodes * MAX(resources->tasks_per_node, 1);
    asked->min_cpus =
        (uint32_t)MIN(MIN(tasks, INT32_MAX) * MAX(resources->cpus_per_task, 1), INT32_MAX);
    if (resources->cpus_per_task > resources->min_cpus_per_node)
        asked->pn_min_cpus = (uint16_t)MIN(resources->cpus_per_task, INT16_MAX);
}

static void describe_submission(JobDesc *desc, const JobView *job)
{
    WireJobRequest *asked = &desc->asked;
    const Submit *submit = desc->submit;
    g_autoptr(GString) text = g_string_new(NULL);
    describe_size(asked, job->resources);
    asked->contiguous = job->resources->contiguous;
    asked->mail_type = wire_mail_type(job->spec->mail_events);
    asked->priority = submit->hold ? 0 : asked->priority;
    if (job->spec->kind != JOB_SPEC__KIND__SCRIPT)
        return;
    asked->std_in = job_input_pattern(job);
    if (submit->spec != job->spec)
        return;
    asked->script =
        submit->script.len
            ? arena_strndup(desc->desk->arena, (char *)submit->script.data, submit->script.len)
            : NULL;
    if (submit->n_array_tasks && ranges_are_valid(RANGES(submit, array_tasks)))
        asked->array_inx = DESK_TEXT(desc->desk, text, slurm_array_format,
                                     RANGES(submit, array_tasks), submit->array_throttle);
}

void job_desc_describe(JobDesc *desc, const JobSpec *spec)
{
    JobRow row = JOB_ROW__INIT;
    JobView job;
    row.spec = (JobSpec *)spec;
    job_view_init(&job, desc->desk->viewer, &row);
    desc->asked = job_request_unset();
    desc->asked.user_id = desc->screening->uid;
    desc->asked.group_id = desc->screening->gid;
    desc->asked.alloc_node = wire_text(spec->submit_host);
    desc->asked.bitflags = flags_of(&job);
    desc->asked.argv = (const char **)&spec->command;
    desc->asked.n_argv = *spec->command != '\0';
    desc->recurs = spec->recurrence;
    desc->container_image =
        container_of_job(spec) ? wire_text(container_of_job(spec)->image) : NULL;
    describe_plain(desc, &job);
    describe_lists(desc, &job);
    describe_numbers(&desc->asked, &job);
    if (desc->submit)
        describe_submission(desc, &job);
    desc->first = desc->asked;
}

Variables *job_desc_environment(JobDesc *desc)
{
    const Submit *submit = desc->submit;
    if (!desc->environment && desc->first.script)
        desc->environment =
            variables_create(desc->desk->arena, submit->environment.data, submit->environment.len);
    return desc->environment;
}

bool job_desc_may_use(const JobDesc *desc, const PartitionConfig *partition)
{
    const Screening *screening = desc->screening;
    for (size_t i = 0; i < screening->n_closed_partitions; i++) {
        if (!strcmp(screening->closed_partitions[i], partition->name))
            return false;
    }
    return screening->uid ? !partition->root_only : !partition->refuse_root;
}
