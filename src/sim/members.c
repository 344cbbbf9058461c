#include "sim/members.h"

#include "ctld/policy/accounts/draft.h"
#include "ctld/policy/emit.h"

enum {
    FIRST_UID = 100000
};

/* For jobs that name none. */
#define NAMELESS "unnamed"

struct enrolment {
    Draft *draft;
    GHashTable *uids;
    uint32_t last_of_site; /* the id of its last association */
};

static const User *enrol_user(struct enrolment *enrolment, const struct trace_job *job)
{
    const char *name = *job->user ? job->user : NAMELESS;
    const User *known = draft_user_named(enrolment->draft, name);
    User *user = known && !known->removed ? draft_change_user(enrolment->draft, known->id)
                                          : draft_add_user(enrolment->draft, name);
    if (!user->has_uid)
        user->uid = FIRST_UID + user->id;
    user->has_uid = true;
    if (!*user->default_account)
        user->default_account = *job->account ? (char *)job->account : NAMELESS;
    g_hash_table_insert(enrolment->uids, (void *)job->user, GUINT_TO_POINTER(user->uid));
    return user;
}

static const Association *enrol_member(Draft *draft, const User *user, const struct trace_job *job)
{
    const char *name = *job->account ? job->account : user->default_account;
    const Association *account = draft_live_account(draft, name);
    if (!account)
        account = draft_add_account(draft, name, draft_live_account(draft, ROOT_ACCOUNT)->id);
    const char *partitions[] = {job->partition, ""};
    for (size_t i = 0; i < G_N_ELEMENTS(partitions); i++) {
        const Association *member = draft_membership(draft, user->id, account->id, partitions[i]);
        if (member && !member->removed)
            return member;
    }
    return draft_add_membership(draft, user, account, "");
}

static void enrol(struct enrolment *enrolment, const struct trace_job *job)
{
    Draft *draft = enrolment->draft;
    const Association *member = enrol_member(draft, enrol_user(enrolment, job), job);
    if (!*job->qos)
        return;
    const Qos *qos = draft_qos_named(draft, job->qos);
    bool is_new = !qos || qos->removed;
    qos = is_new ? draft_add_qos(draft, job->qos) : qos;
    if (is_new || member->id > enrolment->last_of_site || !state_qos(draft->state, qos->id)) {
        Association *changed = draft_change_association(draft, member->id);
        ids_add(draft->arena, changed->has_qos ? &changed->qos : &changed->added_qos,
                changed->has_qos ? &changed->n_qos : &changed->n_added_qos, qos->id);
    }
}

static guint hash_standing(const void *key)
{
    const struct trace_job *job = key;
    return ((g_direct_hash(job->user) * 31 + g_direct_hash(job->account)) * 31) +
           g_direct_hash(job->qos);
}

static gboolean same_standing(const void *left, const void *right)
{
    const struct trace_job *a = left;
    const struct trace_job *b = right;
    return a->user == b->user && a->account == b->account && a->qos == b->qos &&
           a->partition == b->partition;
}

static void enrol_all(struct policy *policy, const struct trace *trace, GHashTable *uids)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(Draft) draft = draft_create(policy->state, arena);
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_standing, same_standing);
    struct enrolment enrolment = {draft, uids, draft->associations.last_id};
    for (size_t i = 0; i < trace->jobs->len; i++) {
        if (g_hash_table_add(seen, (void *)trace_job(trace, i)))
            enrol(&enrolment, trace_job(trace, i));
    }
    draft_emit(draft, policy);
}

GHashTable *members_enrol(struct policy *policy, const struct trace *trace,
                          const AccountsChange *accounts)
{
    GHashTable *uids = g_hash_table_new(NULL, NULL);
    if (policy->state->associations->len) {
        emit_begin_rearranging(policy);
        if (accounts)
            emit(policy, &RECORD(ACCOUNTS, accounts, (AccountsChange *)accounts));
        enrol_all(policy, trace, uids);
        emit_end_rearranging(policy);
        return uids;
    }
    for (size_t i = 0; i < trace->jobs->len; i++) {
        void *user = (void *)trace_job(trace, i)->user;
        if (!g_hash_table_contains(uids, user))
            g_hash_table_insert(uids, user, GUINT_TO_POINTER(FIRST_UID + g_hash_table_size(uids)));
    }
    return uids;
}
