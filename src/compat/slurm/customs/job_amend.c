/* From what filters changed of a job's description, back to the model. The rest stays as it came,
 * so a job of another dialect keeps what Slurm has no words for. */
#include <string.h>

#include "compat/slurm/control/lists.h"
#include "compat/slurm/customs/job_desc.h"
#include "compat/slurm/requests/job_submit.h"
#include "compat/slurm/syntax/array.h"
#include "compat/slurm/syntax/frequency.h"
#include "util/message.h"

#define CHANGED(desc, member) ((desc)->asked.member != (desc)->first.member)

static bool is_changed(const JobDesc *desc, const struct desc_field *field)
{
    if (field->size)
        return desc_number(&desc->asked, field) != desc_number(&desc->first, field);
    return g_strcmp0(DESC_TEXT(&desc->asked, field), DESC_TEXT(&desc->first, field)) != 0;
}

bool job_desc_is_changed(const JobDesc *desc)
{
    bool any = desc->changed_environment;
    for (const struct desc_field *field = desc_fields; field->name && !any; field++)
        any = is_changed(desc, field);
    return any;
}

static bool is_unset(const JobDesc *desc, const struct desc_field *field)
{
    WireJobRequest unset = job_request_unset();
    if (field->size)
        return desc_number(&desc->asked, field) == desc_number(&unset, field);
    const char *text = DESC_TEXT(&desc->asked, field);
    return !text || (!*text && desc->submit);
}

/* A submission gets the default. An update no longer names the field. */
static void unset_in_model(const JobDesc *desc, JobDraft *draft, const char *name)
{
    ProtobufCMessage *messages[] = {&draft->spec.base, &draft->resources.base, &draft->annex.base};
    uint64_t *marks[] = {&draft->spec_fields, &draft->resource_fields, &(uint64_t){0}};
    for (size_t i = 0; i < G_N_ELEMENTS(messages); i++) {
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field_by_name(messages[i]->descriptor, name);
        if (!field)
            continue;
        if (desc->submit)
            message_copy_field(messages[i], arena_message(draft->arena, messages[i]->descriptor),
                               field->id);
        *marks[i] &= ~message_field_bit(messages[i], field);
        return;
    }
}

static WireJobRequest collect_changes(const JobDesc *desc, JobDraft *draft)
{
    WireJobRequest changes = job_request_unset();
    for (const struct desc_field *field = desc_fields; field->name; field++) {
        if (!field->model || !is_changed(desc, field))
            continue;
        if (is_unset(desc, field) && field->kind == DESC_BLANKS && desc->submit)
            DESC_TEXT(&changes, field) = "";
        else if (is_unset(desc, field))
            unset_in_model(desc, draft, field->model);
        else if (field->size)
            desc_set_number(&changes, field, desc_number(&desc->asked, field));
        else
            DESC_TEXT(&changes, field) = DESC_TEXT(&desc->asked, field);
    }
    if (CHANGED(desc, min_nodes) && WIRE_GIVEN(desc->asked.min_nodes))
        changes.max_nodes = desc->asked.max_nodes;
    if (desc->first.req_nodes && !desc->asked.req_nodes)
        unset_in_model(desc, draft, "allowed_nodes");
    return changes;
}

/* The model has no total of CPUs, and TresPerTask repeats those of a task. */
static void apply_cpus(const JobDesc *desc, JobDraft *draft)
{
    WireJobRequest cpus = job_request_unset();
    const Resources *resources = &draft->resources;
    uint64_t for_tasks = (uint64_t)MAX(resources->tasks, 1) * MAX(resources->cpus_per_task, 1);
    if (CHANGED(desc, min_cpus) && desc->asked.min_cpus > for_tasks)
        cpus.min_cpus = desc->asked.min_cpus;
    if (CHANGED(desc, cpus_per_task))
        cpus.cpus_per_task = desc->asked.cpus_per_task;
    job_draft_apply_cpus(draft, &cpus);
}

static JobDraft *apply_changes(const JobDesc *desc, const JobSpec *spec, uint64_t spec_fields,
                               uint64_t resource_fields, GError **error)
{
    JobDraft *draft = job_draft_create(desc->desk->arena, spec);
    draft->spec = *spec;
    draft->spec_fields = spec_fields;
    draft->resource_fields = resource_fields;
    WireJobRequest changes = collect_changes(desc, draft);
    if (changes.partition) {
        draft->spec.partitions = NULL;
        draft->spec.n_partitions = 0;
    }
    if (!job_draft_apply(draft, &changes, error))
        return NULL;
    apply_cpus(desc, draft);
    return draft;
}

static JobSpec *finish(JobDraft *draft)
{
    ProtobufCBinaryData own = draft->spec.annex;
    JobSpec *spec = job_draft_finish(draft);
    if (strcmp(spec->dialect, "slurm") != 0)
        spec->annex = own;
    return spec;
}

static void apply_manner(const JobDesc *desc, JobDraft *draft)
{
    const WireJobRequest *asked = &desc->asked;
    SlurmAnnex *annex = &draft->annex;
    annex->burst_buffer = asked->burst_buffer ? (char *)asked->burst_buffer : "";
    if (CHANGED(desc, cpu_freq_min) || CHANGED(desc, cpu_freq_max) || CHANGED(desc, cpu_freq_gov)) {
        annex->cpu_freq_min = (char *)slurm_frequency_text(draft->arena, asked->cpu_freq_min);
        annex->cpu_freq_max = (char *)slurm_frequency_text(draft->arena, asked->cpu_freq_max);
        annex->cpu_freq_governor = (char *)slurm_frequency_text(draft->arena, asked->cpu_freq_gov);
    }
    if (!CHANGED(desc, bitflags))
        return;
    annex->gres_flags = NULL;
    annex->n_gres_flags = 0;
    draft->resources.nearness = RESOURCES__NEARNESS__AS_CONFIGURED;
    draft->spec.cancel_on_broken_dependency = CHOICE__UNSET;
    job_draft_apply_flags(draft, asked->bitflags);
}

static void apply_environment(const JobDesc *desc)
{
    g_autoptr(GString) block = g_string_new(NULL);
    size_t count;
    char **entries = variables_list(desc->environment, &count);
    for (size_t i = 0; i < count; i++)
        g_string_append_len(block, entries[i], (gssize)strlen(entries[i]) + 1);
    desc->submit->environment =
        (ProtobufCBinaryData){block->len, arena_memdup(desc->desk->arena, block->str, block->len)};
}

static bool apply_to_whole(const JobDesc *desc, GError **error)
{
    const WireJobRequest *asked = &desc->asked;
    Submit *submit = desc->submit;
    if (CHANGED(desc, priority))
        submit->hold = !asked->priority;
    if (CHANGED(desc, script) && asked->script && desc->first.script)
        submit->script = (ProtobufCBinaryData){strlen(asked->script), (uint8_t *)asked->script};
    if (desc->changed_environment)
        apply_environment(desc);
    if (!CHANGED(desc, array_inx))
        return true;
    struct ranges tasks = {0};
    submit->array_throttle = 0;
    if (asked->array_inx && *asked->array_inx &&
        !slurm_array_parse(desc->desk->arena, asked->array_inx, &tasks, &submit->array_throttle))
        return wire_refuse_bare(error, WIRE_ERROR_INVALID_ARRAY);
    ranges_lend(submit, array_tasks, tasks);
    return true;
}

bool job_desc_amend_submission(JobDesc *desc, JobSpec **spec, GError **error)
{
    JobDraft *draft = apply_changes(desc, *spec, 0, 0, error);
    if (!draft || !apply_to_whole(desc, error))
        return false;
    apply_manner(desc, draft);
    *spec = finish(draft);
    return true;
}

static uint64_t bits_of(const ProtobufCMessage *message, const uint32_t *numbers, size_t count)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(message->descriptor, numbers[i]);
        bits |= field ? message_field_bit(message, field) : 0;
    }
    return bits;
}

bool job_desc_amend_update(JobDesc *desc, const JobSpec *merged, UpdateJobs *update, GError **error)
{
    Arena *arena = desc->desk->arena;
    JobDraft *draft = apply_changes(
        desc, merged, bits_of(&merged->base, update->spec_fields, update->n_spec_fields),
        bits_of(&merged->resources->base, update->resource_fields, update->n_resource_fields),
        error);
    if (!draft)
        return false;
    if (draft->changes_annex && !strcmp(merged->dialect, "slurm"))
        job_draft_field(draft, "annex");
    if (CHANGED(desc, time_limit))
        update->time_limit_change = 0;
    if (*update->move_to && draft->spec.n_partitions)
        update->move_to = draft->spec.partitions[0];
    update->spec = finish(draft);
    update->n_spec_fields =
        list_fields(arena, &job_spec__descriptor, draft->spec_fields, &update->spec_fields);
    update->n_resource_fields = list_fields(arena, &resources__descriptor, draft->resource_fields,
                                            &update->resource_fields);
    return true;
}
