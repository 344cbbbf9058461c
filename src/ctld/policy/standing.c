#include "ctld/policy/standing.h"

#include <string.h>

#include "ctld/policy/emit.h"
#include "proto/status.h"

static bool may_use(const struct association *association, uint32_t qos)
{
    for (; association; association = association->parent) {
        const Association *config = association->config;
        if (ids_contain(config->denied_qos, config->n_denied_qos, qos))
            return false;
        if (ids_contain(config->added_qos, config->n_added_qos, qos))
            return true;
        if (config->has_qos)
            return ids_contain(config->qos, config->n_qos, qos);
    }
    return false;
}

static const struct qos *only_qos(const struct state *state, const struct association *association)
{
    const struct qos *only = NULL;
    for (uint32_t id = 1; id < state->qos->len; id++) {
        if (!may_use(association, id))
            continue;
        if (only)
            return NULL;
        only = state_qos(state, id);
    }
    return only;
}

static char *default_qos(const struct policy *policy, const struct association *association)
{
    const struct state *state = policy->state;
    const struct association *at = association ? association : state_account(state, ROOT_ACCOUNT);
    while (at && !at->config->default_qos)
        at = at->parent;
    const struct qos *qos = at            ? state_qos(state, at->config->default_qos)
                            : association ? only_qos(state, association)
                                          : NULL;
    if (qos)
        return qos->config->name;
    return association ? FIRST_QOS : site_policy(policy)->default_qos;
}

/* The one for this partition goes before the one for all. */
static const struct association *in_account(const struct user *user, const char *account,
                                            const char *partition)
{
    const struct association *general = NULL;
    for (size_t i = 0; user && i < user->associations->len; i++) {
        const struct association *association = user->associations->pdata[i];
        const Association *config = association->config;
        if (config->removed || !account_names_equal(config->account, account))
            continue;
        if (account_names_equal(config->partition, partition))
            return association;
        general = *config->partition ? general : association;
    }
    return general;
}

static const struct association *find_association(const struct policy *policy,
                                                  const struct user *user, const char *account,
                                                  const char *partition)
{
    const struct association *named = in_account(user, account, partition);
    if (named || !user || (*account && site_policy(policy)->enforce_associations))
        return named;
    return in_account(user, user->config->default_account, partition);
}

static const char *partition_name(const GPtrArray *partitions, size_t index)
{
    return ((const struct partition *)partitions->pdata[index])->config->name;
}

static bool admit_account(struct policy *policy, JobSpec *spec, const struct user *user,
                          const GPtrArray *partitions, GError **error)
{
    bool enforced = site_policy(policy)->enforce_associations;
    const struct association *association =
        find_association(policy, user, spec->account, partition_name(partitions, 0));
    if (enforced && !association)
        return refuse(
            error, STATUS__BAD_ACCOUNT, "its owner is in no account%s%s that may use partition %s",
            *spec->account ? " named " : "", spec->account, partition_name(partitions, 0));
    for (size_t i = 1; enforced && i < partitions->len; i++) {
        if (find_association(policy, user, spec->account, partition_name(partitions, i)) !=
            association)
            return refuse(error, STATUS__PARTITIONS_DIFFER_IN_ACCOUNT,
                          "its owner's association in partition %s does not hold in %s",
                          partition_name(partitions, 0), partition_name(partitions, i));
    }
    spec->association_id = association ? association->config->id : 0;
    if (association)
        spec->account = association->config->account;
    return true;
}

static bool check_qos(const struct policy *policy, const JobSpec *spec, GError **error)
{
    const struct qos *qos = state_qos(policy->state, spec->qos_id);
    const Policy *site = site_policy(policy);
    /* Where every limit holds, no job may choose its way out of those of its QOS. */
    bool enforced = site->enforce_qos ||
                    (site->all_limits_hold &&
                     (spec->association_id || !account_names_equal(spec->qos, site->default_qos)));
    if (qos ? qos->config->removed : enforced)
        return refuse(error, STATUS__BAD_QOS, "there is no QOS %s", spec->qos);
    if (enforced && !may_use(state_association(policy->state, spec->association_id), spec->qos_id))
        return refuse(error, STATUS__BAD_QOS, "its owner may not use the QOS %s in the account %s",
                      spec->qos, spec->account);
    return true;
}

static bool admit_qos(struct policy *policy, JobSpec *spec, GError **error)
{
    if (!*spec->qos)
        spec->qos = default_qos(policy, state_association(policy->state, spec->association_id));
    const struct qos *qos = state_qos_named(policy->state, spec->qos);
    spec->qos_id = qos ? qos->config->id : 0;
    if (qos)
        spec->qos = qos->config->name;
    if (qos && qos->config->needs_reservation && !*spec->reservation)
        return refuse(error, STATUS__BAD_QOS, "the QOS %s is only for jobs in a reservation",
                      spec->qos);
    return check_qos(policy, spec, error);
}

static bool admit_wckey(struct policy *policy, JobSpec *spec, const struct user *user,
                        GError **error)
{
    const Policy *site = site_policy(policy);
    if (!site->tracks_wckeys)
        return true;
    if (!*spec->wckey || *spec->wckey == DEFAULT_WCKEY_MARK) {
        spec->wckey = arena_printf(policy->scratch, "%c%s", DEFAULT_WCKEY_MARK,
                                   user ? user->config->default_wckey : "");
        return !site->enforce_wckeys || spec->wckey[1] ||
               refuse(error, STATUS__BAD_WCKEY, "its owner has no default wckey");
    }
    return !site->enforce_wckeys || (user && user_wckey(user->config, spec->wckey)) ||
           refuse(error, STATUS__BAD_WCKEY, "its owner has no wckey %s", spec->wckey);
}

bool standing_admit(struct policy *policy, JobSpec *spec, uint32_t owner,
                    const GPtrArray *partitions, GError **error)
{
    const struct user *user = state_user_of_uid(policy->state, owner);
    return admit_account(policy, spec, user, partitions, error) && admit_qos(policy, spec, error) &&
           admit_wckey(policy, spec, user, error);
}

/* A list that names an account also stands for those below it, unless that is the root. */
static bool lists_account(const struct state *state, char *const *names, size_t count,
                          const JobSpec *spec)
{
    const struct association *at = state_association(state, spec->association_id);
    for (; count && at && at->parent; at = at->parent) {
        if (account_names_contain(names, count, at->config->account))
            return true;
    }
    return account_names_contain(names, count, spec->account);
}

static bool admits_account(const struct state *state, const PartitionConfig *partition,
                           const JobSpec *spec)
{
    if (partition->n_allow_accounts)
        return lists_account(state, partition->allow_accounts, partition->n_allow_accounts, spec);
    return !lists_account(state, partition->deny_accounts, partition->n_deny_accounts, spec);
}

static bool admits_qos(const PartitionConfig *partition, const char *qos)
{
    if (partition->n_allow_qos)
        return account_names_contain(partition->allow_qos, partition->n_allow_qos, qos);
    return !account_names_contain(partition->deny_qos, partition->n_deny_qos, qos);
}

bool standing_check_partition(const struct state *state, const PartitionConfig *partition,
                              const JobSpec *spec, GError **error)
{
    if (!admits_account(state, partition, spec))
        return refuse(error, STATUS__PARTITION_DENIES_ACCOUNT,
                      "partition %s is closed to the account \"%s\"", partition->name,
                      spec->account);
    return !*spec->qos || admits_qos(partition, spec->qos) ||
           refuse(error, STATUS__PARTITION_DENIES_QOS, "partition %s is closed to the QOS %s",
                  partition->name, spec->qos);
}

static bool check_association(const struct policy *policy, const JobSpec *spec, GError **error)
{
    const struct association *association = state_association(policy->state, spec->association_id);
    return !site_policy(policy)->enforce_associations ||
           (association && !association->config->removed) ||
           refuse(error, STATUS__BAD_ACCOUNT, "its owner is not in the account \"%s\"",
                  spec->account);
}

Reason standing_obstacle(const struct policy *policy, const JobSpec *spec,
                         const PartitionConfig *partition, GError **error)
{
    if (!check_association(policy, spec, error))
        return REASON__INVALID_ACCOUNT;
    if (!check_qos(policy, spec, error))
        return REASON__INVALID_QOS;
    if (standing_check_partition(policy->state, partition, spec, error))
        return REASON__NONE;
    return admits_account(policy->state, partition, spec) ? REASON__QOS_NOT_ALLOWED
                                                          : REASON__ACCOUNT_NOT_ALLOWED;
}

static void adopt(struct policy *policy, const struct job *job)
{
    const JobSpec *old = job_spec(job);
    JobSpec spec = job_whole_spec(job);
    const struct association *association =
        old->association_id ? NULL
                            : find_association(policy, state_user_of_uid(policy->state, job->uid),
                                               old->account, old->partitions[0]);
    const struct qos *qos = old->qos_id ? NULL : state_qos_named(policy->state, old->qos);
    if (association) {
        spec.association_id = association->config->id;
        spec.account = association->config->account;
    }
    if (qos)
        spec.qos_id = qos->config->id;
    if (association || qos)
        emit_changed(policy, job, &spec, false);
}

void standing_adopt_jobs(struct policy *policy)
{
    FOR_EACH_JOB (job, policy->state->jobs) {
        if (job_is_waiting(job))
            adopt(policy, job);
    }
}
