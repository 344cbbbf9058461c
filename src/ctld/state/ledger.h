/* Past usage: a Meter (model/priority.proto) for each association and QOS that has had a job.
 *
 * A meter holds what had been used at one time, and the rate at which running jobs add to that. Its
 * reading at any later time follows from those and the half-life, so no timer charges jobs or
 * decays usage, and only a job's start, pause and end change a meter. A job counts on its
 * association and those above it, on its QOS and on its partition's, times its QOS's usage factor.
 */
#pragma once

#include "ctld/state/types.h"

/* The dials beside those of TRES. */
#define LEDGER_USAGE "usage" /* billing, unless an administrator has set it */
#define LEDGER_WALL "wall"   /* 1 for each job */

struct ledger {
    GPtrArray *associations; /* this and the next: Meters by id */
    GPtrArray *qos;
    PriorityRules__Reset reset;
    int64_t reset_time; /* when all usage was last reset, or `reset` last changed */
};

/* These are NULL where nothing has been used. A meter may move when a record is applied. */
const Meter *ledger_of_association(const struct state *state, uint32_t id);
const Meter *ledger_of_qos(const struct state *state, uint32_t id);

/* The meter may be NULL. Of a dial: the decayed amount times seconds; what is added to that each
 * second; and what running jobs will add if they use all their time. */
double meter_used(const Meter *meter, const char *dial, int64_t now);
double meter_rate(const Meter *meter, const char *dial);
double meter_committed(const Meter *meter, const char *dial, int64_t now);

/* Never NULL. */
const PriorityRules *state_priority_rules(const struct state *state);

/* The rest is for applying records. */
void ledger_init(struct state *state);
void ledger_clear(struct state *state);
void ledger_set(struct state *state, const UsageSet *set, int64_t now);
void ledger_import(struct state *state, const UsageSet *set, int64_t now);
void ledger_restore(struct state *state, const Meter *meter);
void ledger_describe(const struct state *state, void (*emit)(Record *record, void *arg), void *arg);

/* Call these after the job's progress or time limit, the rules or the accounts have changed. */
void ledger_follow(struct state *state, struct job *job, int64_t now);
void ledger_follow_rules(struct state *state, int64_t now);
void ledger_follow_accounts(struct state *state, const AccountsChange *change, int64_t now);

/* Stops charging a job, and gives back what it was charged after its end. */
void ledger_close(struct state *state, struct job *job, int64_t end, int64_t now);
