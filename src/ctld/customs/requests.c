/* Requests about crontabs and triggers. */
#include <string.h>

#include "ctld/customs/types.h"
#include "ctld/policy/crontab.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/rights.h"
#include "ctld/server/handlers.h"
#include "ctld/server/room.h"
#include "ctld/server/selection.h"
#include "proto/status.h"

enum {
    JOB_OVERHEAD_BYTES = 1024,
    MAX_TRIGGERS = 10000,
    MAX_TRIGGERS_OF_USER = 1000,
    MAX_TRIGGER_BYTES = 16384,
    MAX_OFFSET = 32000,
    PAGE_TRIGGERS = 1024,
    JOB_EVENTS = 1U << TRIGGER__EVENT__JOB_ENDED | 1U << TRIGGER__EVENT__JOB_TIME_LIMIT,
};

#define FOR_EACH_TRIGGER(name, state)                                     \
    for (Trigger * (name) = state_next_trigger(state, 0); (name) != NULL; \
         (name) = state_next_trigger(state, (name)->id))

static bool check_crontabs_are_on(const struct server *server, GError **error)
{
    return state_customs(server->state)->has_crontabs ||
           refuse(error, STATUS__CRONTABS_OFF, "this cluster has no crontabs");
}

bool handle_set_crontab(struct server *server, struct call *call, GError **error)
{
    SetCrontab *set = call->request->set_crontab;
    const char *subject = NULL;
    size_t bytes = set_crontab__get_packed_size(set) + set->n_jobs * JOB_OVERHEAD_BYTES;
    bool is_set =
        check_crontabs_are_on(server, error) && room_check(server, bytes, error) &&
        crontab_set(server->policy, &call->caller, set, &call->reply.culprit, &subject, error);
    call->reply.subject = subject ? (char *)subject : "";
    return is_set;
}

bool handle_get_crontab(struct server *server, struct call *call, GError **error)
{
    uint32_t uid = call->request->get_crontab;
    if (!check_crontabs_are_on(server, error))
        return false;
    if (uid != call->caller.uid && !caller_is_operator(&call->caller))
        return refuse(error, STATUS__NOT_OWNER, "that crontab is another user's");
    call->reply.result_case = REPLY__RESULT_CRONTAB;
    call->reply.crontab = state_crontab(server->state, uid);
    if (!call->reply.crontab) {
        call->reply.crontab = arena_message(call->arena, &crontab__descriptor);
        call->reply.crontab->removed = true;
    }
    return true;
}

/* Only root can run a program as another user. */
static bool check_setter(const struct server *server, const struct caller *caller, GError **error)
{
    return caller->uid == 0 || caller->uid == server->own_uid ||
           (server->own_uid == 0 && state_customs(server->state)->users_set_triggers) ||
           refuse(error, STATUS__NOT_ADMIN, "only the controller's user may set triggers");
}

static bool check_trigger(const struct server *server, const struct caller *caller,
                          const Trigger *trigger, GError **error)
{
    const struct job *job = state_job(server->state, trigger->job);
    if (*trigger->program != '/' || trigger->offset < -MAX_OFFSET || trigger->offset > MAX_OFFSET ||
        ((trigger->events & JOB_EVENTS) && !trigger->job))
        return refuse(error, STATUS__MALFORMED, "the trigger is malformed");
    if (trigger__get_packed_size(trigger) > MAX_TRIGGER_BYTES)
        return refuse(error, STATUS__TOO_LARGE, "a trigger has at most %d bytes",
                      MAX_TRIGGER_BYTES);
    if (trigger->job && (!job || !selection_may_see(server, caller, job)))
        return refuse(error, STATUS__NO_SUCH_JOB, "there is no job %u", trigger->job);
    if (job && job_has_ended(job) && !(job->array && !array_has_ended(job->array)))
        return refuse(error, STATUS__JOB_FINISHED, "job %u has ended", job->id);
    if (!trigger->job && server->state->cluster->policy->private_nodes &&
        !caller_is_operator(caller))
        return refuse(error, STATUS__NOT_ADMIN, "this cluster keeps its nodes private");
    return state_names_only_nodes(server->state, trigger->nodes) ||
           refuse(error, STATUS__NO_SUCH_NODE, "not all of %s are nodes", trigger->nodes);
}

static bool are_alike(const Trigger *a, const Trigger *b)
{
    return a->uid == b->uid && a->events == b->events && a->job == b->job &&
           a->offset == b->offset && a->permanent == b->permanent && !a->due_time &&
           !strcmp(a->nodes, b->nodes) && !strcmp(a->program, b->program);
}

static bool check_among_others(const struct state *state, const struct caller *caller,
                               const Trigger *trigger, GError **error)
{
    size_t own = 0;
    FOR_EACH_TRIGGER(other, state)
    {
        if (are_alike(other, trigger))
            return refuse(error, STATUS__TRIGGER_EXISTS, "trigger %u is the same", other->id);
        own += other->uid == caller->uid;
    }
    return (g_tree_nnodes(state->triggers) < MAX_TRIGGERS &&
            (caller->is_admin || own < MAX_TRIGGERS_OF_USER)) ||
           refuse(error, STATUS__TOO_MANY_JOBS, "a cluster has at most %d triggers, and a user %d",
                  MAX_TRIGGERS, MAX_TRIGGERS_OF_USER);
}

bool handle_set_trigger(struct server *server, struct call *call, GError **error)
{
    Trigger *trigger = call->request->set_trigger;
    trigger->id = server->state->last_trigger_id + 1;
    trigger->uid = call->caller.uid;
    trigger->gid = call->caller.gid;
    trigger->removed = false;
    trigger->due_time = 0;
    trigger->subject = "";
    if (!check_setter(server, &call->caller, error) ||
        !check_trigger(server, &call->caller, trigger, error) ||
        !check_among_others(server->state, &call->caller, trigger, error) ||
        !room_check(server, MAX_TRIGGER_BYTES, error))
        return false;
    emit(server->policy, &RECORD(TRIGGER, trigger, trigger));
    return true;
}

static bool may_see(const struct state *state, const struct caller *caller, const Trigger *trigger)
{
    const Policy *site = state->cluster->policy;
    return trigger->uid == caller->uid || caller_is_operator(caller) ||
           !(trigger->job ? site->private_jobs : site->private_nodes);
}

bool handle_list_triggers(struct server *server, struct call *call, GError **error G_GNUC_UNUSED)
{
    TriggerPage *page = arena_message(call->arena, &trigger_page__descriptor);
    for (Trigger *trigger = state_next_trigger(server->state, call->request->list_triggers);
         trigger && page->n_triggers < PAGE_TRIGGERS;
         trigger = state_next_trigger(server->state, trigger->id)) {
        if (may_see(server->state, &call->caller, trigger))
            arena_append(call->arena, page, triggers, trigger);
    }
    call->reply.result_case = REPLY__RESULT_TRIGGERS;
    call->reply.triggers = page;
    return true;
}

static bool is_chosen(const ClearTriggers *clear, const Trigger *trigger)
{
    return (!clear->id || clear->id == trigger->id) &&
           (!clear->job || clear->job == trigger->job) &&
           (!clear->n_uids || clear->uids[0] == trigger->uid);
}

bool handle_clear_triggers(struct server *server, struct call *call, GError **error)
{
    const ClearTriggers *clear = call->request->clear_triggers;
    bool any_cleared = false, any_denied = false;
    if (!clear->id && !clear->job && clear->n_uids != 1)
        return refuse(error, STATUS__MALFORMED, "the request selects no triggers");
    Trigger removal = TRIGGER__INIT;
    removal.removed = true;
    for (const Trigger *trigger; (trigger = state_next_trigger(server->state, removal.id));) {
        removal.id = trigger->id;
        if (!is_chosen(clear, trigger) || !may_see(server->state, &call->caller, trigger))
            continue;
        bool is_allowed = trigger->uid == call->caller.uid || call->caller.is_admin;
        any_denied |= !is_allowed;
        any_cleared |= is_allowed;
        if (is_allowed)
            emit(server->policy, &RECORD(TRIGGER, trigger, &removal));
    }
    if (!any_cleared && any_denied)
        return refuse(error, STATUS__NOT_OWNER, "that trigger is another user's");
    return any_cleared || refuse(error, STATUS__NO_SUCH_TRIGGER, "there is no such trigger");
}
