#include "compat/slurm/requests/job_submit.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/conf/keys.h"
#include "compat/slurm/requests/pyxis.h"
#include "compat/slurm/submit/gres_counts.h"
#include "compat/slurm/syntax/array.h"
#include "compat/slurm/syntax/binding.h"
#include "compat/slurm/syntax/constraint.h"
#include "compat/slurm/syntax/number.h"
#include "compat/slurm/syntax/user.h"
#include "compat/slurm/view/limit_names.h"
#include "model/job.h"

enum {
    NOBODY = 99, /* what 24.11 sends for "whoever the credential names" */
    MAX_NAME_BYTES = 1024,
};

WireJobRequest job_request_unset(void)
{
    WireJobRequest request = {.pn_min_memory = WIRE_NO_VAL64, .overcommit = WIRE_NO_VAL8};
    request.contiguous = request.core_spec = request.kill_on_node_fail = request.pn_min_cpus =
        request.oom_kill_step = request.reboot = request.requeue = request.shared =
            request.cpus_per_task = request.plane_size = request.mail_type = WIRE_NO_VAL16;
    request.ntasks_per_node = request.ntasks_per_socket = request.ntasks_per_core =
        request.ntasks_per_tres = request.cpu_bind_type = request.mem_bind_type = WIRE_NO_VAL16;
    request.sockets_per_node = request.cores_per_socket = request.threads_per_core =
        request.resv_port_cnt = request.wait_all_nodes = WIRE_NO_VAL16;
    request.site_factor = request.task_dist = request.job_id = request.alloc_sid =
        request.pn_min_tmp_disk = request.priority = request.nice = request.num_tasks = WIRE_NO_VAL;
    request.cpu_freq_min = request.cpu_freq_max = request.cpu_freq_gov = request.time_limit =
        request.time_min = request.req_switch = request.wait4switch = WIRE_NO_VAL;
    request.min_cpus = request.max_cpus = request.min_nodes = request.max_nodes = request.user_id =
        request.group_id = request.delay_boot = WIRE_NO_VAL;
    return request;
}

static bool names_another(uint32_t named, uint32_t own)
{
    return WIRE_GIVEN(named) && named != NOBODY && named != own;
}

static bool act_for_owner(Arena *arena, Viewer *viewer, const WireJobRequest *request,
                          struct identity sender, GError **error)
{
    bool other_user = names_another(request->user_id, sender.uid);
    bool other_group = names_another(request->group_id, sender.gid);
    if (!other_user && !other_group)
        return true;
    if (sender.uid != 0 && sender.uid != geteuid())
        return wire_refuse_bare(error, other_user ? WIRE_ERROR_USER_ID_MISSING
                                                  : WIRE_ERROR_GROUP_ID_MISSING);
    uid_t uid = other_user ? request->user_id : sender.uid;
    const struct passwd *user = slurm_user_find(arena_printf(arena, "%u", uid));
    if (!user)
        return wire_refuse_bare(error, WIRE_ERROR_USER_ID_MISSING);
    crane_client_act_for(viewer->client, uid, other_group ? request->group_id : user->pw_gid);
    return true;
}

static bool check_request(JobDraft *draft, const WireJobRequest *request, GError **error)
{
    const JobSpec *spec = &draft->spec;
    if (strlen(spec->name) > MAX_NAME_BYTES)
        return wire_refuse_bare(error, WIRE_ERROR_PATHNAME_TOO_LONG);
    if (request->min_nodes == 0 && !draft->resources.max_nodes && request->priority != 0)
        return wire_refuse_bare(error, WIRE_ERROR_INVALID_NODE_COUNT);
    if (spec->time_limit ? spec->time_min > spec->time_limit : spec->time_min == TIME_UNLIMITED)
        return wire_refuse_bare(error, WIRE_ERROR_INVALID_TIME_MIN_LIMIT);
    if (request->crontab_entry)
        return wire_refuse(error, WIRE_ERROR_NOT_SUPPORTED, "this needs Crane's own scrontab");
    return gres_counts_reconcile(&draft->resources, NULL) ||
           wire_refuse_bare(error, WIRE_ERROR_INVALID_GRES);
}

static bool site_has(const Viewer *viewer, const char *setting, const char *word)
{
    return conf_word_is_in((struct conf_word){word, strlen(word)}, viewer_setting(viewer, setting));
}

/* "gres/gpu:closest+gres/nic:none" */
static bool bindings_are_valid(Arena *arena, const Viewer *viewer, const char *bindings)
{
    for (char *rest = *bindings ? arena_strdup(arena, bindings) : NULL; rest;) {
        char *method = strsep(&rest, "+");
        const char *name = strsep(&method, ":");
        slurm_skip(&name, "gres/");
        if (!method || !slurm_gres_binding_is_valid(method) || !site_has(viewer, "GresTypes", name))
            return false;
    }
    return true;
}

static bool licences_are_tracked(Arena *arena, const Viewer *viewer, const char *per_task)
{
    for (char *rest = arena_strdup(arena, per_task); rest;) {
        char *item = strsep(&rest, ",");
        if (g_str_has_prefix(item, "license/") &&
            !site_has(viewer, "AccountingStorageTRES", strsep(&item, ":=")))
            return false;
    }
    return true;
}

/* Few jobs have any of these, so the others cost no question to the controller. */
static bool check_against_site(JobDraft *draft, Viewer *viewer, GError **error)
{
    SlurmAnnex *annex = &draft->annex;
    bool specialises = draft->resources.specialised_cores || annex->thread_spec;
    if (!specialises && !annex->reboot && !annex->signal_reservation && !*annex->tres_bind &&
        !strstr(annex->tres_per_task, "license/"))
        return true;
    if (!viewer_load_cluster(viewer, error))
        return false;
    if (!bindings_are_valid(draft->arena, viewer, annex->tres_bind) ||
        !licences_are_tracked(draft->arena, viewer, annex->tres_per_task))
        return wire_refuse_bare(error, WIRE_ERROR_INVALID_TRES);
    specialises &= site_has(viewer, "AllowSpecResourcesUsage", "yes");
    if (!specialises)
        draft->resources.specialised_cores = annex->thread_spec = 0;
    if (specialises || annex->reboot)
        draft->resources.sharing = RESOURCES__SHARING__EXCLUSIVE;
    draft->spec.reboots_nodes = annex->reboot;
    if (annex->reboot && !viewer->cluster->caller_is_operator)
        return wire_refuse(error, WIRE_ERROR_ACCESS_DENIED,
                           "rebooting of nodes is only allowed for admins");
    return !annex->signal_reservation || !site_has(viewer, "PreemptMode", "OFF") ||
           wire_refuse_bare(error, WIRE_ERROR_PREEMPTION_REQUIRED);
}

static bool add_container(JobDraft *draft, const WireJobRequest *request, GError **error)
{
    Container *container = NULL;
    if (!pyxis_read(draft->arena, request, &container, error))
        return false;
    if (container && !draft->spec.extras)
        draft->spec.extras = arena_message(draft->arena, &job_extras__descriptor);
    if (container)
        draft->spec.extras->container = container;
    return true;
}

static JobDraft *draft_component(Arena *arena, Viewer *viewer, const WireJobRequest *request,
                                 GError **error)
{
    JobDraft *draft = job_draft_create(arena, NULL);
    if (!job_draft_apply(draft, request, error) || !add_container(draft, request, error))
        return NULL;
    job_draft_apply_new(draft, request);
    return check_request(draft, request, error) && check_against_site(draft, viewer, error) ? draft
                                                                                            : NULL;
}

static bool add_leader(JobDraft *draft, const struct job_submission *submission, Submit *submit,
                       GError **error)
{
    const WireJobRequest *request = submission->components;
    draft->spec.submit_dir = draft->spec.work_dir;
    draft->spec.submit_host =
        (char *)(request->alloc_node ? request->alloc_node : submission->host);
    submit->spec = &draft->spec;
    if (submission->kind == JOB_SPEC__KIND__SCRIPT) {
        job_draft_inherit(draft, request, submit);
        const char *script = request->script ? request->script : "";
        submit->script = (ProtobufCBinaryData){strlen(script), (uint8_t *)script};
    }
    struct ranges tasks = {0};
    if (request->array_inx && *request->array_inx &&
        !slurm_array_parse(draft->arena, request->array_inx, &tasks, &submit->array_throttle))
        return wire_refuse_bare(error, WIRE_ERROR_INVALID_ARRAY);
    ranges_lend(submit, array_tasks, tasks);
    return true;
}

static bool add_follower(JobDraft *draft, const WireJobRequest *request, Submit *submit,
                         GError **error)
{
    draft->spec.submit_dir = submit->spec->submit_dir;
    draft->spec.submit_host = submit->spec->submit_host;
    arena_append(draft->arena, submit, components, &draft->spec);
    if (request->array_inx)
        return wire_refuse_bare(error, WIRE_ERROR_INVALID_ARRAY);
    return !draft->resources.n_licences ||
           wire_refuse(error, WIRE_ERROR_INVALID_LICENSES,
                       "%zu: license request allowed only on leader job", submit->n_components);
}

Submit *job_submission_translate(Arena *arena, Viewer *viewer,
                                 const struct job_submission *submission, GError **error)
{
    if (!submission->count || submission->count > MAX_COMPONENTS) {
        g_set_error(error, WIRE_ERROR, WIRE_ERROR_NOT_SUPPORTED,
                    "A job has from 1 to %d components", MAX_COMPONENTS);
        return NULL;
    }
    Submit *submit = arena_message(arena, &submit__descriptor);
    for (size_t i = 0; i < submission->count; i++) {
        const WireJobRequest *request = &submission->components[i];
        JobDraft *draft = act_for_owner(arena, viewer, request, submission->sender, error)
                              ? draft_component(arena, viewer, request, error)
                              : NULL;
        if (!draft || !(i ? add_follower(draft, request, submit, error)
                          : add_leader(draft, submission, submit, error)))
            return NULL;
        draft->spec.kind = submission->kind;
        submit->hold |= request->priority == 0;
        if (submission->amend)
            submission->amend(draft, request, submission->arg);
        job_draft_finish(draft);
    }
    return submit;
}

static void reword_refusal(const Submit *submit, const CraneClient *client, GError **error)
{
    const char *subject = crane_client_refused_subject(client),
               *notice = crane_client_notice(client);
    Status status = cli_status_of(*error);
    g_autoptr(GString) text = g_string_new(slurm_status_preface(status));
    if (status == STATUS__NO_SUCH_PARTITION)
        g_string_printf(text, "invalid partition specified: %s", subject);
    if (status == STATUS__LIMIT_REACHED)
        slurm_append_limit_name(text, subject);
    if (*notice)
        g_string_prepend(g_string_prepend(text, text->len ? "\n" : ""), notice);
    if (status == STATUS__BAD_FEATURE && slurm_only_prefers(submit->spec->resources, subject))
        wire_recode(error, WIRE_ERROR_INVALID_PREFER, NULL);
    else if (text->len)
        wire_recode(error, wire_code_of(*error), text->str);
}

const Submitted *job_submission_send(Viewer *viewer, Submit *submit, GError **error)
{
    if (submit->spec->kind == JOB_SPEC__KIND__SCRIPT && !submit->trial && !submit->script.len) {
        wire_recode(error, WIRE_ERROR_JOB_SCRIPT_MISSING, NULL);
        return NULL;
    }
    const Submitted *submitted = crane_submit(viewer->client, submit, error);
    if (!submitted)
        reword_refusal(submit, viewer->client, error);
    return submitted;
}
