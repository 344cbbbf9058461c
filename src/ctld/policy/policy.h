/* The controller's decisions. The policy reads the state and emits records, each of which is
 * applied at once. It does no I/O and reads no clock; all that it keeps is derived from the state,
 * except for which agents are connected. Refusals are STATUS_ERRORs. */
#pragma once

#include "ctld/state/types.h"
#include "model/duties.h"
#include "proto/agent.pb-c.h"

struct policy;

struct policy_host {
    struct record_place (*append)(const Record *record, void *arg);
    void (*observe)(const Record *record, void *arg); /* once it is applied; it must not emit */
    void *arg;
};

enum node_switch {
    SWITCH_DOWN,
    SWITCH_UP,
    SWITCH_GIVE_UP, /* it did not come up in time */
    SWITCH_REBOOT,
};

/* What the policy has a host do, once the records so far are durable. Each is given the host's
 * `arg`, must not emit, and may be repeated after a restart. A host without the first three runs no
 * scripts around jobs, and one without the last leaves nodes' power alone. */
struct policy_agency {
    void (*tend_stay)(const struct job *job, const struct node *node, bool closes, void *arg);
    void (*forget_stay)(const RunKey *stay, const struct node *node, void *arg);
    void (*run_scripts)(const struct job *job, enum duty duty, void *arg);
    void (*switch_node)(const struct node *node, enum node_switch how, void *arg);
};

struct caller {
    uint32_t uid;
    uint32_t gid;
    bool is_admin;
    const char *const *groups; /* names, ended by NULL; needed only where a partition asks */
    const struct user *user;   /* in the accounts, if at all. See rights.h for this and the next. */
    const struct state *state;
    bool is_vouched_for; /* what only an operator may ask for was put there by the site's filter */
};

/* It takes over a recovered or empty state. Configure it before anything else. */
struct policy *policy_create(struct state *state, struct policy_host host, int64_t now);
void policy_destroy(struct policy *policy);

/* Before it is configured. */
void policy_set_agency(struct policy *policy, struct policy_agency agency);

/* Time passes only when the host says so. */
void policy_set_time(struct policy *policy, int64_t now);

/* While paused, because the journal is full, no job starts. */
void policy_set_paused(struct policy *policy, bool paused);

/* Does what the last batch of inputs and the time call for. */
void policy_run(struct policy *policy);

/* Its three parts, for a host that times the scheduler. The first says whether a pass is due. */
bool policy_prepare(struct policy *policy);
void policy_pass(struct policy *policy);
void policy_conclude(struct policy *policy);

/* When it next needs to run: now if it left work for later, or TIME_NEVER. */
int64_t policy_next_run(const struct policy *policy);

void policy_set_grant_key(struct policy *policy, ProtobufCBinaryData key);

bool policy_configure(struct policy *policy, const Cluster *cluster, GError **error);

/* In its place, for a new policy whose state is configured already. */
void policy_keep_configuration(struct policy *policy);
bool policy_change_partition(struct policy *policy, const ChangePartition *change, GError **error);
bool policy_update_nodes(struct policy *policy, const struct caller *caller,
                         const UpdateNodes *update, GError **error);

/* For JOIN and CLAIM, *own is set to the node that the machine is. */
bool policy_change_nodes(struct policy *policy, const ChangeNodes *change, const struct node **own,
                         GError **error);
bool policy_exclude_from_power_saving(struct policy *policy, PowerExclusions *exclusions,
                                      GError **error);
