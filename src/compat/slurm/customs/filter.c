/* Puts each job of a request before JobSubmitPlugins, in their order. */
#include <string.h>

#include "compat/slurm/customs/job_desc.h"
#include "model/job.h"
#include "util/message.h"

enum {
    MAX_MESSAGE_BYTES = 65536,
};

struct hearing {
    Desk *desk;
    const Screening *screening;
    GString *message;
    bool is_changed;
    uint32_t culprit;
};

static JobDesc desc_for(const struct hearing *hearing, Submit *submit)
{
    return (JobDesc){hearing->desk, hearing->screening, .submit = submit,
                     .message = hearing->message, .component = submit ? WIRE_NO_VAL : 0};
}

static int run_plugins(JobDesc *desc, const JobRow *job)
{
    const Customs *customs = desc->desk->customs;
    int code = 0;
    for (size_t i = 0; i < customs->n_filters && !code; i++)
        code = job_desc_filter(desc, customs->filters[i], job);
    return code;
}

static void number_lines(GString *message, size_t from, uint32_t component)
{
    g_autofree char *label = g_strdup_printf("%u: ", component);
    for (size_t at = from; at < message->len; at += strcspn(message->str + at, "\n") + 1)
        g_string_insert(message, (gssize)at, label);
}

static int screen_spec(struct hearing *hearing, Submit *submit, JobSpec **spec, uint32_t component)
{
    g_autoptr(GError) error = NULL;
    JobDesc desc = desc_for(hearing, submit);
    size_t told = hearing->message->len;
    if (submit->n_components)
        desc.component = component;
    job_desc_describe(&desc, *spec);
    int code = run_plugins(&desc, NULL);
    if (!code && job_desc_is_changed(&desc)) {
        hearing->is_changed = true;
        code = job_desc_amend_submission(&desc, spec, &error) ? 0 : (int)wire_code_of(error);
    }
    if (submit->n_components)
        number_lines(hearing->message, told, component);
    g_clear_pointer(&desc.environment, variables_destroy);
    return code;
}

static int screen_submission(struct hearing *hearing, Submit *submit)
{
    int code = screen_spec(hearing, submit, &submit->spec, 0);
    for (uint32_t i = 0; i < submit->n_components && !code; i++)
        code = screen_spec(hearing, submit, &submit->components[i], i + 1);
    return code;
}

static int screen_crontab(struct hearing *hearing, const SetCrontab *set)
{
    int code = 0;
    while (hearing->culprit < set->n_jobs && !code)
        code = screen_submission(hearing, set->jobs[hearing->culprit++]);
    return code;
}

static JobSpec *overlay(Arena *arena, const JobSpec *base, const UpdateJobs *update)
{
    JobSpec *spec = arena_memdup(arena, base, sizeof *base);
    const JobSpec *given =
        update->spec ? update->spec : arena_message(arena, base->base.descriptor);
    Resources *none = arena_message(arena, &resources__descriptor);
    Resources *resources =
        arena_memdup(arena, base->resources ? base->resources : none, sizeof *none);
    for (size_t i = 0; i < update->n_spec_fields; i++)
        message_copy_field(spec, given, update->spec_fields[i]);
    for (size_t i = 0; i < update->n_resource_fields; i++)
        message_copy_field(resources, given->resources ? given->resources : none,
                           update->resource_fields[i]);
    spec->resources = resources;
    if (*update->move_to) {
        spec->partitions = (char **)&update->move_to;
        spec->n_partitions = 1;
    }
    return spec;
}

/* An annex is replaced whole, so what it repeats of the job's is not being asked for. */
static void hide_repeats(JobDesc *desc, const JobRow *job)
{
    JobSpec annex_only = JOB_SPEC__INIT;
    JobDesc present = *desc;
    annex_only.dialect = job->spec->dialect;
    annex_only.annex = job->spec->annex;
    job_desc_describe(&present, &annex_only);
    for (const struct desc_field *field = desc_fields; field->name; field++) {
        if (!field->size &&
            !g_strcmp0(DESC_TEXT(&desc->asked, field), DESC_TEXT(&present.asked, field)))
            DESC_TEXT(&desc->asked, field) = DESC_TEXT(&desc->first, field) = NULL;
    }
}

static int screen_jobs(JobDesc *desc)
{
    int code = 0;
    for (size_t i = 0; i < desc->screening->n_jobs && !code; i++)
        code = run_plugins(desc, desc->screening->jobs[i]);
    return code;
}

static int screen_update(struct hearing *hearing, UpdateJobs *update)
{
    Arena *arena = hearing->desk->arena;
    const JobRow *job = hearing->screening->jobs[0];
    g_autoptr(GError) error = NULL;
    JobDesc desc = desc_for(hearing, NULL);
    JobSpec *asked = overlay(arena, arena_message(arena, &job_spec__descriptor), update);
    asked->dialect = job->spec->dialect;
    if (update->time_limit_change && job->time_limit != TIME_UNLIMITED)
        asked->time_limit = (uint32_t)CLAMP(
            job->time_limit + CLAMP(update->time_limit_change, INT32_MIN, INT32_MAX), 1, INT32_MAX);
    job_desc_describe(&desc, asked);
    hide_repeats(&desc, job);
    int code = screen_jobs(&desc);
    if (code || !job_desc_is_changed(&desc))
        return code;
    hearing->is_changed = true;
    return job_desc_amend_update(&desc, overlay(arena, job->spec, update), update, &error)
               ? 0
               : (int)wire_code_of(error);
}

/* To Slurm, holding and releasing are updates of the priority. */
static int screen_hold(const struct hearing *hearing, const ActOnJobs *act)
{
    JobDesc desc = desc_for(hearing, NULL);
    bool holds = act->action == ACT_ON_JOBS__ACTION__HOLD ||
                 act->action == ACT_ON_JOBS__ACTION__HOLD_AS_USER;
    job_desc_describe(&desc, arena_message(hearing->desk->arena, &job_spec__descriptor));
    desc.asked.priority = holds ? 0 : WIRE_INFINITE;
    return screen_jobs(&desc);
}

static int screen(struct hearing *hearing, Request *request)
{
    if (request->call_case == REQUEST__CALL_SUBMIT)
        return screen_submission(hearing, request->submit);
    if (request->call_case == REQUEST__CALL_SET_CRONTAB)
        return screen_crontab(hearing, request->set_crontab);
    if (!hearing->screening->n_jobs)
        return 0;
    return request->call_case == REQUEST__CALL_UPDATE_JOBS
               ? screen_update(hearing, request->update_jobs)
               : screen_hold(hearing, request->act_on_jobs);
}

void desk_screen(Desk *desk, const Screening *screening, Verdict *verdict)
{
    g_autoptr(GString) message = g_string_new(NULL);
    struct hearing hearing = {desk, screening, .message = message};
    int code = screen(&hearing, screening->request);
    g_string_truncate(message, MIN(message->len ? message->len - 1 : 0, MAX_MESSAGE_BYTES));
    verdict->notice = (char *)desk_take(desk, message);
    verdict->culprit = hearing.culprit;
    if (code == FILTER_BROKEN)
        verdict->status = STATUS__FILTER_FAILED;
    else if (code)
        verdict->status =
            STATUS__SITE_REFUSAL + (code > 0 && code < STATUS__SITE_REFUSAL ? code : 0);
    else if (hearing.is_changed)
        verdict->request = screening->request;
}
