/* The controller's decisions. The policy reads the state and emits records, each of which is
 * applied at once. It does no I/O and reads no clock; all that it keeps is derived from the state,
 * except for which agents are connected. Refusals are STATUS_ERRORs. */
#pragma once

#include "ctld/state/types.h"
#include "proto/agent.pb-c.h"

struct policy;

struct policy_host {
    struct record_place (*append)(const Record *record, void *arg);
    void (*observe)(const Record *record, void *arg); /* once it is applied; it must not emit */
    void *arg;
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
