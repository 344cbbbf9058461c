/* Requests about steps and about jobs that have no script. */
#include <signal.h>

#include "ctld/policy/actions.h"
#include "ctld/policy/nodes.h"
#include "ctld/policy/runs.h"
#include "ctld/policy/steps.h"
#include "ctld/server/guests.h"
#include "ctld/server/handlers.h"
#include "ctld/server/launch.h"
#include "ctld/server/launchers.h"
#include "ctld/server/orders.h"
#include "ctld/server/room.h"
#include "ctld/server/selection.h"
#include "ctld/server/waiters.h"
#include "model/step.h"
#include "proto/credential.h"
#include "proto/status.h"
#include "util/hostlist.h"

enum {
    PAGE_BYTES = 4 << 20
};

static const struct job *find_job(const struct server *server, const struct call *call, uint32_t id,
                                  GError **error)
{
    const struct job *job = state_job(server->state, id);
    if (job && selection_may_see(server, &call->caller, job))
        return job;
    g_set_error(error, STATUS_ERROR, STATUS__NO_SUCH_JOB, "there is no job %u", id);
    return NULL;
}

static const Step *find_step(const struct job *job, uint32_t id, GError **error)
{
    const Step *step = job_step(job, id);
    if (!step)
        g_set_error(error, STATUS_ERROR, STATUS__NO_SUCH_STEP, "job %u runs no step %u", job->id,
                    id);
    return step;
}

struct addressing {
    StepGrant *grant;
    Arena *arena;
};

static void add_address(struct node *node, void *arg)
{
    const struct addressing *addressing = arg;
    StepGrant__Address *address =
        arena_message(addressing->arena, &step_grant__address__descriptor);
    address->node = node->config->name;
    address->host = *node->status->host ? node->status->host : node->config->host;
    address->address = *node->status->host ? node->status->address : node->config->address;
    address->port = node->config->port;
    arena_append(addressing->arena, addressing->grant, addresses, address);
}

static bool narrow_grant(StepGrant *grant, const char *nodes, Arena *arena, GError **error)
{
    g_autoptr(GHashTable) unchosen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < grant->n_addresses; i++)
        g_hash_table_insert(unchosen, grant->addresses[i]->node, grant->addresses[i]);
    gssize count = hostlist_count(nodes, NULL);
    bool may_fit = count > 0 && (size_t)count <= grant->n_addresses;
    g_autoptr(GPtrArray) names = may_fit ? hostlist_expand(nodes, NULL) : NULL;
    grant->addresses = NULL;
    grant->n_addresses = 0;
    for (size_t i = 0; names && i < names->len; i++) {
        void *address;
        if (g_hash_table_steal_extended(unchosen, names->pdata[i], NULL, &address))
            arena_append(arena, grant, addresses, address);
    }
    return (names && grant->n_addresses == names->len) ||
           refuse(error, STATUS__NO_SUCH_NODE, "the list is not of distinct nodes of job %u",
                  grant->job->run->job);
}

/* With no request for it, the pass launches the step. */
static bool give_pass(const struct server *server, struct call *call, const struct job *job,
                      const Step *step, const GetPass *request, GError **error)
{
    bool may_launch = !request;
    RunKey key = runs_key(job);
    Launch launch = launch_describe(job, &key, call->arena);
    launch.account_id = launch_find_account(server->state, job);
    StepGrant grant = STEP_GRANT__INIT;
    key.step = step ? step->id + 1 : 0;
    grant.job = &launch;
    grant.step = (Step *)step;
    grant.may_launch = may_launch;
    /* A repeated request does not lengthen the life of a launch. */
    grant.issue_time = may_launch ? step->start_time : server->policy->now;
    grant.expiry_time = grant.issue_time + CREDENTIAL_LIFE_SECONDS;
    state_visit_nodes(server->state, (step ? step->allocation : job->placement->allocation)->nodes,
                      add_address, &(struct addressing){&grant, call->arena});
    if (request && *request->nodes && !narrow_grant(&grant, request->nodes, call->arena, error))
        return false;
    call->reply.result_case = REPLY__RESULT_PASS;
    call->reply.pass = credential_sign(&grant, state_grant_key(server->state), call->arena);
    return true;
}

/* It replaces the refusal, unless the call has waited long enough. */
static bool wait_for_room(struct server *server, struct call *call, GError **error)
{
    const CreateStep *request = call->request->create_step;
    g_autoptr(GError) busy = g_steal_pointer(error);
    if (waiters_defer(server, call, request->job, request->patience, error) && !call->deferred)
        *error = g_steal_pointer(&busy);
    return call->deferred;
}

bool handle_create_step(struct server *server, struct call *call, GError **error)
{
    CreateStep *request = call->request->create_step;
    const struct job *job = find_job(server, call, request->job, error);
    if (!job || !steps_check_job(&call->caller, job, error) ||
        !room_check(server, create_step__get_packed_size(request), error))
        return false;
    CreateStep attempt = *request;
    StepSpec spec = request->spec ? *request->spec : (StepSpec)STEP_SPEC__INIT;
    attempt.spec = &spec;
    size_t steps_before = job_step_count(job);
    const Step *step = steps_create(server->policy, job, &attempt, error);
    if (!step)
        return (*error)->code == STATUS__NODES_BUSY && wait_for_room(server, call, error);
    launchers_note(server, call, step, job_step_count(job) > steps_before);
    return give_pass(server, call, job, step, NULL, error);
}

bool handle_withdraw_step(struct server *server, struct call *call, GError **error)
{
    const CreateStep *request = call->request->withdraw_step;
    const struct job *job = find_job(server, call, request->job, error);
    if (!job || !actions_check_owner(&call->caller, job, error))
        return false;
    if (!call->is_relayed)
        return refuse(error, STATUS__UNSUPPORTED, "only a relay withdraws a step");
    waiters_withdraw_step(server, request);
    for (size_t i = 0; i < job_step_count(job); i++) {
        const Step *step = job->steps->pdata[i];
        if (step->request_id == request->request_id)
            launchers_suspect(server, step);
    }
    return true;
}

static bool give_reading_pass(const struct server *server, struct call *call, GError **error)
{
    const GetPass *request = call->request->get_pass;
    if (call->caller.uid != 0 && call->caller.uid != server->own_uid)
        return refuse(error, STATUS__NOT_ADMIN, "only the gateway gets a pass to read files");
    struct node *node = state_node(server->state, request->nodes);
    if (!node)
        return refuse(error, STATUS__NO_SUCH_NODE, "the cluster no longer has the node");
    if (!nodes_presence(server->policy, node)->responding)
        return refuse(error, STATUS__BAD_NODE_STATE, "%s is not responding", node->config->name);
    const struct job *job = state_job(server->state, request->job);
    bool is_own = job && job->uid == request->reader->uid;
    RunKey key = is_own ? runs_key(job) : (RunKey)RUN_KEY__INIT; /* for its private directories */
    Launch launch = LAUNCH__INIT;
    launch.run = &key;
    launch.uid = request->reader->uid;
    launch.gid = request->reader->gid;
    launch.spec = arena_message(call->arena, &job_spec__descriptor);
    launch.allocation = arena_message(call->arena, &allocation__descriptor);
    StepGrant grant = STEP_GRANT__INIT;
    grant.job = &launch;
    grant.only_reads = true;
    grant.issue_time = server->policy->now;
    grant.expiry_time = grant.issue_time + CREDENTIAL_LIFE_SECONDS;
    add_address(node, &(struct addressing){&grant, call->arena});
    call->reply.result_case = REPLY__RESULT_PASS;
    call->reply.pass = credential_sign(&grant, state_grant_key(server->state), call->arena);
    return true;
}

bool handle_get_pass(struct server *server, struct call *call, GError **error)
{
    const GetPass *request = call->request->get_pass;
    if (request->reader)
        return give_reading_pass(server, call, error);
    const struct job *job = find_job(server, call, request->job, error);
    /* A pass acts as the job's owner, which no level of administration gives. */
    struct caller bare = {call->caller.uid,
                          .is_admin = call->caller.uid == 0 || call->caller.uid == server->own_uid};
    if (!job || !actions_check_owner(&bare, job, error))
        return false;
    if (!job_holds_nodes(job))
        return refuse(error, job_is_waiting(job) ? STATUS__JOB_PENDING : STATUS__JOB_FINISHED,
                      "job %u is not running", job->id);
    const Step *step = request->whole_job ? NULL : find_step(job, request->step, error);
    return (step || request->whole_job) && give_pass(server, call, job, step, request, error);
}

bool handle_list_steps(struct server *server, struct call *call, GError **error)
{
    const ListSteps *list = call->request->list_steps;
    struct selection selection;
    if (!selection_make(server, call, list->filter, list->cursor, &selection, error))
        return false;
    StepPage *page = arena_message(call->arena, &step_page__descriptor);
    size_t at = 0;
    for (size_t bytes = 0; at < selection.count && bytes < PAGE_BYTES; at++) {
        const struct job *job = state_job(server->state, selection.records[at].id);
        if (!job_holds_nodes(job))
            continue;
        StepPage__Entry *entry = arena_message(call->arena, &step_page__entry__descriptor);
        entry->job = job_row_create(server, job, call->arena);
        entry->n_steps = job_step_count(job);
        entry->steps = job->steps ? (Step **)job->steps->pdata : NULL;
        bytes += protobuf_c_message_get_packed_size(&entry->base);
        arena_append(call->arena, page, entries, entry);
    }
    page->next = at < selection.count ? selection.records[at].id : selection.next;
    call->reply.result_case = REPLY__RESULT_STEPS;
    call->reply.steps = page;
    return true;
}

static bool signal_step(struct server *server, const struct job *job, const Step *step,
                        const struct call *call)
{
    uint32_t signal = call->request->signal_step->signal;
    if (!signal)
        steps_cancel(server->policy, step, call->caller.uid);
    return !signal ||
           orders_signal_step(server, job, step, signal, call->request->signal_step->nodes);
}

bool handle_signal_step(struct server *server, struct call *call, GError **error)
{
    const SignalStep *request = call->request->signal_step;
    const struct job *job = selection_find(server, &call->caller, request->job);
    if (!job)
        return refuse(error, STATUS__NO_SUCH_JOB, "there is no such job");
    if (request->signal >= NSIG)
        return refuse(error, STATUS__MALFORMED, "there is no signal %u", request->signal);
    if (!actions_check_owner(&call->caller, job, error))
        return false;
    bool has_parts = false, delivered = true;
    for (uint32_t part = 0; request->step < MAX_PARTED_STEP && part < MAX_COMPONENTS; part++) {
        const Step *step = job_step(job, step_id_of_part(request->step, part));
        has_parts |= step != NULL;
        delivered &= !step || signal_step(server, job, step, call);
    }
    const Step *step = has_parts ? NULL : find_step(job, request->step, error);
    if (!delivered || (step && !signal_step(server, job, step, call)))
        return refuse(error, STATUS__JOB_IN_TRANSITION, "a node of the step is not responding");
    return step || has_parts;
}

bool handle_release_job(struct server *server, struct call *call, GError **error)
{
    const ReleaseJob *request = call->request->release_job;
    const struct job *job = find_job(server, call, request->job, error);
    if (!job || !actions_check_owner(&call->caller, job, error))
        return false;
    if (job_is_guest(job))
        return guests_release(server, call, job, error);
    if (job_has_script(job))
        return refuse(error, STATUS__UNSUPPORTED, "job %u ends with its script", job->id);
    if (job_state_is_final(job->progress.state))
        return refuse(error, STATUS__JOB_FINISHED, "job %u has ended", job->id);
    if (job_is_waiting(job))
        return actions_apply(server->policy, &call->caller, &(ActOnJobs)ACT_ON_JOBS__INIT, job,
                             error);
    Outcome outcome = OUTCOME__INIT;
    outcome.exit_code = request->outcome ? request->outcome->exit_code : 0;
    outcome.signal = request->outcome ? request->outcome->signal : 0;
    outcome.out_of_memory = request->outcome && request->outcome->out_of_memory;
    const Step *first = job_step(job, 0);
    runs_end_with_step(server->policy, job, &outcome, first ? first->stopping : JOB_STATE__PENDING);
    return true;
}
