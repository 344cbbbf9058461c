#include "ctld/customs/screening.h"

#include "ctld/policy/actions.h"
#include "ctld/policy/limits.h"
#include "ctld/policy/rights.h"
#include "ctld/policy/submit.h"
#include "ctld/policy/update.h"
#include "ctld/server/handlers.h"
#include "ctld/server/outbox.h"
#include "ctld/server/requests.h"
#include "ctld/server/selection.h"
#include "proto/status.h"
#include "util/log.h"

enum {
    MAX_WAITING = 16384,
    /* Of MessageTimeout, so that the refusal reaches a command before that gives up. */
    DEADLINE_PER_MILLE = 800,
};

typedef struct applicant {
    struct call call; /* with no request and no arena */
    char **groups;
    GBytes *errand;
    GHashTable *serials; /* of the jobs that the filter was shown */
} Applicant;

struct screening {
    struct customs *customs;
    GQueue waiting; /* all have been sent, and are answered in order */
    size_t bytes;
    uint64_t first_since_ms;
};

struct screening *screening_create(struct customs *customs)
{
    struct screening *screening = g_new0(struct screening, 1);
    screening->customs = customs;
    return screening;
}

static void applicant_destroy(struct applicant *applicant)
{
    peer_unref(applicant->call.peer);
    g_strfreev(applicant->groups);
    g_bytes_unref(applicant->errand);
    g_clear_pointer(&applicant->serials, g_hash_table_unref);
    g_free(applicant);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Applicant, applicant_destroy)

static struct applicant *take_first(struct screening *screening)
{
    struct applicant *first = g_queue_pop_head(&screening->waiting);
    screening->bytes -= first ? g_bytes_get_size(first->errand) : 0;
    screening->first_since_ms = uv_now(screening->customs->server->loop);
    return first;
}

void screening_destroy(struct screening *screening)
{
    if (screening->waiting.length)
        clerk_kill(screening->customs->clerks[CLERK_FILTER]);
    while (screening->waiting.length)
        applicant_destroy(take_first(screening));
    g_free(screening);
}

static bool holds_or_releases(const ActOnJobs *act)
{
    return act->action == ACT_ON_JOBS__ACTION__HOLD ||
           act->action == ACT_ON_JOBS__ACTION__RELEASE ||
           act->action == ACT_ON_JOBS__ACTION__HOLD_AS_USER ||
           (act->action == ACT_ON_JOBS__ACTION__RESUME && act->in_place);
}

bool screening_is_due(const struct server *server, const struct call *call)
{
    const Request *request = call->request;
    if (!state_customs(server->state)->n_filters || call->is_screened)
        return false;
    if (request->call_case == REQUEST__CALL_SUBMIT)
        return !state_job_of_request(server->state, call->caller.uid,
                                     request->submit->request_id) ||
               request->submit->trial;
    return request->call_case == REQUEST__CALL_UPDATE_JOBS ||
           (request->call_case == REQUEST__CALL_SET_CRONTAB && request->set_crontab->n_jobs) ||
           (request->call_case == REQUEST__CALL_ACT_ON_JOBS &&
            holds_or_releases(request->act_on_jobs));
}

/* The jobs that the call would change, if it is about any that exist. */
static bool collect_jobs(const struct server *server, const struct call *call, GPtrArray *jobs,
                         GError **error)
{
    const Request *request = call->request;
    bool acts = request->call_case == REQUEST__CALL_ACT_ON_JOBS;
    struct selection selection = {0};
    if ((acts || request->call_case == REQUEST__CALL_UPDATE_JOBS) &&
        !selection_make(
            server, call, acts ? request->act_on_jobs->filter : request->update_jobs->filter,
            acts ? request->act_on_jobs->cursor : request->update_jobs->cursor, &selection, error))
        return false;
    bool only_held = acts && request->act_on_jobs->action == ACT_ON_JOBS__ACTION__RESUME;
    for (size_t i = 0; i < selection.count; i++) {
        struct job *job = state_job(server->state, selection.records[i].id);
        if (actions_check_owner(&call->caller, job, NULL) &&
            !job_state_is_final(job->progress.state) && (!only_held || job->progress.hold))
            g_ptr_array_add(jobs, job);
    }
    return true;
}

static bool check_submission(const struct caller *caller, const Submit *submit, GError **error)
{
    if (!submit->spec)
        return refuse(error, STATUS__MALFORMED, "the submission describes no job");
    for (size_t i = 0; i < submit->n_components; i++) {
        if (!submit_check_rights(caller, submit->components[i], error))
            return false;
    }
    return submit_check_rights(caller, submit->spec, error);
}

/* Now, since afterwards the filter's doing cannot be told from the caller's. */
static bool check_rights(struct call *call, GError **error)
{
    const Request *request = call->request;
    if (request->call_case == REQUEST__CALL_SUBMIT &&
        !check_submission(&call->caller, request->submit, error))
        return false;
    bool is_table = request->call_case == REQUEST__CALL_SET_CRONTAB;
    for (size_t i = 0; is_table && i < request->set_crontab->n_jobs; i++) {
        if (!check_submission(&call->caller, request->set_crontab->jobs[i], error))
            return false;
    }
    call->caller.is_vouched_for = request->call_case != REQUEST__CALL_UPDATE_JOBS ||
                                  !update_is_for_operators(request->update_jobs);
    return true;
}

static struct applicant *applicant_create(struct server *server, const struct call *call,
                                          const GPtrArray *jobs)
{
    struct applicant *applicant = g_new0(struct applicant, 1);
    Screening screening = SCREENING__INIT;
    screening.uid = call->caller.uid;
    screening.gid = call->caller.gid;
    screening.request = call->request;
    for (guint i = 0; i < server->state->partitions->len; i++) {
        const PartitionConfig *rules =
            ((struct partition *)server->state->partitions->pdata[i])->config;
        if (!limits_admit_groups(rules, &call->caller))
            arena_append(call->arena, &screening, closed_partitions, rules->name);
    }
    applicant->serials = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (guint i = 0; i < jobs->len; i++) {
        const struct job *job = jobs->pdata[i];
        arena_append(call->arena, &screening, jobs, job_row_create(server, job, call->arena));
        g_hash_table_add(applicant->serials, g_memdup2(&job->serial, sizeof job->serial));
    }
    applicant->errand = errand_pack(&ERRAND(SCREENING, screening, &screening));
    applicant->groups = g_strdupv((char **)call->caller.groups);
    applicant->call = *call;
    applicant->call.caller.groups = (const char *const *)applicant->groups;
    applicant->call.reply = (Reply)REPLY__INIT;
    peer_ref(call->peer);
    return applicant;
}

bool screening_begin(struct server *server, struct call *call, GError **error)
{
    struct screening *screening = server->customs->screening;
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    if (screening->waiting.length >= MAX_WAITING || screening->bytes > MAX_CLERK_BYTES)
        return refuse(error, STATUS__FILTER_FAILED,
                      "%u requests are waiting for the site's filter already",
                      screening->waiting.length);
    if (!check_rights(call, error) || !collect_jobs(server, call, jobs, error))
        return false;
    g_autoptr(Applicant) applicant = applicant_create(server, call, jobs);
    if (g_bytes_get_size(applicant->errand) > FRAME_MAX_BODY)
        return refuse(error, STATUS__TOO_LARGE, "the jobs are too large for the site's filter");
    if (!clerk_send(server->customs->clerks[CLERK_FILTER], applicant->errand))
        return refuse(error, STATUS__FILTER_FAILED, "the site's filter cannot start");
    if (!screening->waiting.length)
        screening->first_since_ms = uv_now(server->loop);
    screening->bytes += g_bytes_get_size(applicant->errand);
    g_queue_push_tail(&screening->waiting, g_steal_pointer(&applicant));
    call->deferred = true;
    return true;
}

static bool saw_every_job(const struct server *server, const struct applicant *applicant)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    collect_jobs(server, &applicant->call, jobs, NULL);
    for (guint i = 0; i < jobs->len; i++) {
        if (!g_hash_table_contains(applicant->serials, &((struct job *)jobs->pdata[i])->serial))
            return false;
    }
    return true;
}

static void carry_out(struct server *server, struct applicant *applicant, const Verdict *verdict)
{
    struct call *call = &applicant->call;
    gsize length;
    const void *packed = g_bytes_get_data(applicant->errand, &length);
    const Errand *errand = arena_unpack(server->arena, &errand__descriptor, packed, length);
    policy_set_time(server->policy, server_clock());
    caller_add_rights(&call->caller, server->state);
    call->arena = server->arena;
    call->request = errand->screening->request;
    call->is_screened = saw_every_job(server, applicant);
    if (call->is_screened && verdict->request)
        call->request = verdict->request;
    call->reply.notice = verdict->notice;
    requests_answer(server, call);
}

static void turn_down(struct server *server, const struct applicant *applicant,
                      const Verdict *verdict, const char *cause)
{
    Reply reply = REPLY__INIT;
    reply.status = verdict->status;
    reply.notice = verdict->notice;
    reply.culprit = verdict->culprit;
    reply.detail = (char *)cause;
    outbox_reply(server, applicant->call.peer, applicant->call.tag, &reply);
}

/* Its successor gets the rest, but for those whose callers have gone. */
static void replace_clerk(struct screening *screening, const char *cause)
{
    struct server *server = screening->customs->server;
    struct clerk *clerk = screening->customs->clerks[CLERK_FILTER];
    Verdict failure = VERDICT__INIT;
    failure.status = STATUS__FILTER_FAILED;
    clerk_kill(clerk);
    for (guint i = 0, count = screening->waiting.length; i < count; i++) {
        g_autoptr(Applicant) applicant = take_first(screening);
        if (!i || !applicant->call.peer->link || !clerk_send(clerk, applicant->errand)) {
            turn_down(server, applicant, &failure, cause);
            continue;
        }
        screening->bytes += g_bytes_get_size(applicant->errand);
        g_queue_push_tail(&screening->waiting, g_steal_pointer(&applicant));
    }
}

static void on_verdict(const struct frame *frame, void *arg)
{
    struct screening *screening = arg;
    struct server *server = screening->customs->server;
    const Verdict *verdict =
        arena_unpack(server->arena, &verdict__descriptor, frame->body, frame->length);
    g_autoptr(Applicant) applicant = verdict ? take_first(screening) : NULL;
    if (!applicant)
        replace_clerk(screening, "the site's filter cannot be understood");
    else if (verdict->status)
        turn_down(server, applicant, verdict,
                  verdict->status == STATUS__FILTER_FAILED
                      ? "the site's filter cannot be loaded"
                      : "Request aborted by the site's filter");
    else if (applicant->call.peer->link)
        carry_out(server, applicant, verdict);
    arena_clear(server->arena);
}

static void on_death(void *screening)
{
    replace_clerk(screening, "the site's filter crashed");
}

struct clerk_owner screening_as_owner(struct screening *screening)
{
    return (struct clerk_owner){on_verdict, on_death, screening};
}

void screening_tend(struct screening *screening)
{
    const struct server *server = screening->customs->server;
    uint64_t deadline_ms =
        (uint64_t)MAX(server->setup.site->message_timeout, 1) * DEADLINE_PER_MILLE;
    if (!screening->waiting.length ||
        uv_now(server->loop) - screening->first_since_ms < deadline_ms)
        return;
    log_error("the site's filter has not answered in %" G_GUINT64_FORMAT " ms, and is killed",
              deadline_ms);
    replace_clerk(screening, "the site's filter did not answer in time");
}
