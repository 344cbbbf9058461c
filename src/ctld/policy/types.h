/* What the policy derives from the state. */
#pragma once

#include "ctld/policy/place/outline.h"
#include "ctld/policy/policy.h"
#include "ctld/state/query.h"
#include "util/arena.h"
#include "util/treap.h"

struct timer {
    int64_t time;
    struct timer *place; /* the next of that time; NULL unless it is set */
    struct timer *previous;
    void (*fire)(struct policy *policy, struct timer *timer);
};

/* Where an entry stands in the queue, as of when that was last worked out. */
struct standing {
    uint64_t precedence; /* higher goes first, whatever the rank */
    int64_t rank;
    int64_t since; /* when it began to gain rank with age; 0 where age has no weight */
    struct entry *entry;
};

/* Equal Resources in one partition. Whether they fit is worked out once for all of their jobs. */
struct shape {
    ProtobufCBinaryData key; /* its packed resources */
    uint32_t hash;
    uint64_t serial; /* no other shape ever has it */
    Resources *resources;
    struct outline outline;
    TresList *requested; /* see billing_requested */
    uint32_t users;
    GList idle_link;
    uint32_t least_nodes;
    uint32_t least_cpus;
    bool fits_ever;
    bool fits_available;
    uint64_t available_in; /* the epoch of availability for which that was found */
    uint64_t blocked_in;   /* the epoch of releases in which it did not fit */
    uint64_t fitted_in;    /* the pass in which it last started a job: see policy->passes */
    uint64_t refused_in;   /* the pass in which claims left it no room for so long: */
    uint32_t refused_time;
    uint32_t least_time;     /* no open cohort's job can do with less */
    bool has_had_leaders;    /* of heterogeneous jobs */
    struct treap cohorts;    /* those that are open, best first */
    struct treap_node place; /* in the queue, if it has any */
    struct standing best;    /* of the first of those */
};

/* Jobs that differ only in age, so that none can pass another. */
struct cohort {
    struct shape *shape;
    uint32_t time_limit;
    uint32_t time_min;
    uint32_t length_class; /* see predict/order.h */
    uint32_t uid;
    uint32_t array;
    uint32_t priority;
    int64_t boost; /* the site factor, less the nice value */
    uint32_t association;
    uint32_t qos;
    bool reserved;
    int64_t deadline;
    struct treap entries;    /* oldest first */
    struct treap_node place; /* among its shape's, while it is open */
    GQueue *parking;         /* see queue_park */
    GList parking_link;
    struct breach *breach; /* why it was parked, if only its placement showed that */
    bool throttled;
    bool has_moved;       /* while it was closed */
    struct standing best; /* of its first entry, unless it has moved */
    GList ranked_link;
    uint64_t ranked_in; /* see policy->ranking_round */
};

/* A waiting job's bid for one of its partitions. */
struct entry {
    struct job *job;
    struct shape *shape;
    struct cohort *cohort; /* NULL unless it is queued */
    struct treap_node place;
    uint32_t time_limit;
    Reason obstacle; /* what keeps it out of this partition */
};

struct ticket {
    struct timer timer; /* first, so that a timer leads to its ticket */
    struct job *job;
    struct entry *entries;
    struct namesakes *namesakes;
    GSequenceIter *namesake_place;
    GHashTable *step_ends;   /* see steps.c; NULL if no step has ended on only some nodes */
    struct errands *errands; /* see duties/errands.h; may be NULL */
    uint64_t gpu_busy_us;    /* this and the next: of the steps that have ended in this run */
    uint32_t max_gpu_memory_mib;
    uint16_t entry_count;
    bool dirty;
    bool watching;       /* its dependency's terms are registered */
    bool awaits_accrual; /* see rank/accrual.h */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the name is being declared */
#define FOR_EACH_ENTRY(name, ticket)             \
    for (struct entry *name = (ticket)->entries; \
         (ticket)->entries && name != (ticket)->entries + (ticket)->entry_count; name++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A node's agent, as far as the policy knows it. */
struct presence {
    struct timer timer; /* first, as in a ticket */
    char *name;
    bool responding;
    int64_t silent_since;
    Machine *machine; /* this and the next: NULL until it registers with this controller */
    char *problem;
};

/* See depths.h. */
struct depths {
    struct shape *newest[16]; /* a ring, each of which is used by it; NULL where there is none */
    uint64_t noted;
    const struct treap_node *done; /* the last shape that the round has tried, or NULL */
    uint64_t began_at;             /* policy->changes */
    bool is_under_way;
};

/* What the last pass did. */
struct pass_report {
    uint64_t number;
    uint32_t tried;      /* jobs */
    uint32_t waiting;    /* those of them that did not fit */
    uint32_t planned;    /* those of them for which nodes were kept */
    uint32_t backfilled; /* jobs that started although one ahead of them waits */
    uint32_t backfilled_components;
    bool is_cut_short; /* it started as many as one pass may */
};

/* What planning may cost, in the units of place/sweep.h. */
struct budget {
    int64_t per_plan;
    int64_t per_second;
};

/* See reserve/upkeep.h. */
struct upkeep {
    struct timer timer;
    bool is_due;
    bool nodes_changed;
    int64_t renewed_at;
};

struct policy {
    struct state *state;
    struct policy_host host;
    struct policy_agency agency;
    int64_t now;
    bool paused;
    Arena *scratch;              /* cleared by policy_run */
    GTree *timers;               /* see timers.c */
    GArray *dirty;               /* ids of jobs to review */
    GHashTable *watchers;        /* see depend.c */
    GArray *stirred;             /* keys of watchers to wake */
    GHashTable *namesakes;       /* set */
    GHashTable *singleton_users; /* set of uids: see namesakes.h */
    GHashTable *presences;       /* by name */
    struct ranking *ranking;
    struct accrual *accrual;
    struct timer usage_reset;
    struct pass_report last_pass;
    struct budget budget;
    struct upkeep upkeep;
    GHashTable *members;  /* of each reservation, by name: see reserve/members.h */
    GHashTable *licensed; /* set of the jobs that hold licences */
    uint64_t changes;     /* records, and nodes that come and go */
    GHashTable *visits;   /* see attendance.c */
    int64_t start_time;
    struct readings *readings;
    struct job_groups *job_groups;
    struct steering *steering; /* see steer/steer.h; NULL without a plug-in */
    struct grid *grid;         /* see power/grid.h */
    GQueue stopping;           /* see lull.h */

    /* The rest is rebuilt whenever nodes or partitions change; seats is NULL meanwhile. */
    struct seats *seats;
    struct plan *plan;
    struct quotas *quotas; /* NULL unless limits are enforced */
    GHashTable *shapes;    /* set */
    uint64_t shapes_made;
    GQueue idle_shapes;    /* those with no users, oldest first */
    GHashTable *cohorts;   /* set */
    GHashTable *throttled; /* array id to a list of its closed cohorts */
    struct treap queue;    /* shapes, by their best job */
    uint32_t queued_shapes;
    struct depths depths;
    struct preemption *preemption; /* see preempt/preempt.h; may be NULL */
    uint64_t queued;               /* entries */
    GQueue ranked;                 /* every cohort; those of an earlier round come first */
    uint64_t ranking_round;
    uint64_t release_epoch;
    uint64_t availability_epoch;
    uint64_t passes;
    bool pass_needed;
    int64_t last_pass_time;
    GPtrArray *partition_heads; /* see reason.c; emptied by any change */
};

static inline const Policy *site_policy(const struct policy *policy)
{
    return policy->state->cluster->policy;
}
