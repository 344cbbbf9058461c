/* What the parts of the server share. */
#pragma once

#include "ctld/journal/journal.h"
#include "ctld/policy/types.h"
#include "ctld/server/server.h"
#include "ctld/server/snapshots.h"
#include "proto/link.h"

/* The other end of a link. Whatever waits to answer it holds a reference. */
struct peer {
    struct link *link;  /* NULL once it has closed */
    char *node;         /* if it is that node's agent */
    struct peer *trunk; /* if it is one of many nodes on a link: that link's own peer */
    uint32_t tag;       /* of its orders */
    uint32_t serial;    /* of its link, in order of opening */
    GHashTable *lines;  /* of a trunk: its nodes' peers by tag; otherwise NULL */
    uint64_t last_heard_ms;
    bool wants_files; /* see Hello */
    GList by_silence;
    GQueue held;   /* items of the outbox that are due, and wait for the link to drain */
    GArray *steps; /* the keys of the last that it made for itself to launch; may be NULL */
};

/* A request that is being answered. */
struct call {
    struct peer *peer;
    uint32_t tag;
    struct caller caller;
    Arena *arena; /* holds the request and the reply */
    Request *request;
    Reply reply;
    bool deferred;     /* something else will answer it */
    bool is_relayed;   /* the peer is not the caller */
    uint64_t asked_ms; /* when it first arrived */
    bool is_screened;  /* the site's filter has passed it */
};

/* See leadership.h. */
struct leadership {
    uint64_t durable_at_pulse;
    struct offload *munge_check;
    uint64_t munge_check_due_ms;
    bool munge_fails;
};

struct server {
    uv_loop_t *loop;
    struct server_setup setup;
    struct state *state;
    struct policy *policy;
    struct journal *journal;
    Arena *arena; /* for one frame */
    int64_t start_time;
    uid_t own_uid;
    char *journal_problem; /* why there is no room, while there is none */
    uint64_t room_checked_at;
    struct leadership leadership;
    bool failed;
    bool closing;

    struct listener *local;
    struct listener *remote;
    uv_prepare_t turn;
    uv_check_t read;
    uv_timer_t alarm;
    uv_async_t committed;

    GQueue outbox;
    GQueue backed_up;   /* peers that have items held */
    GHashTable *agents; /* node name to peer */
    GHashTable *hellos; /* node name to the serial of its last hello's link */
    uint32_t last_serial;
    GQueue by_silence;        /* agents' peers, the longest silent first */
    GHashTable *waiters;      /* job id to an array of them */
    GHashTable *waiter_bytes; /* by uid */
    GArray *stirred_jobs;     /* ids whose waiters have news */
    uint64_t waiters_checked_ms;
    GQueue probes;       /* see orders.c */
    GHashTable *groups;  /* see groups.c */
    Blob **recent_blobs; /* see launch.c */
    unsigned frames_in_turn;
    int64_t last_pass_end; /* 0 if it was cut short */
    struct launchers *launchers;
    struct guests *guests; /* NULL until a borrower watches */
    struct user_ids *user_ids;
    struct predictor *predictor;
    struct plugin *plugin; /* may be NULL */
    GQueue reloads;        /* requests that wait for the configuration to be read */
    struct offload *reload;
    GQueue token_askers;
    GQueue sign_ins; /* see sign_ins.c */
    struct snapshots snapshots;
    struct follower *follower;
    struct statistics *statistics;
    struct watch *watch;
    struct turns *turns;
    struct refusal_count {
        int64_t hour;
        unsigned count;
    } refusals; /* in the audit trail */
    struct customs *customs;
    struct site_work *site_work;
    Arena *totals_arena;
    PartitionRow *totals; /* of each partition; NULL when they must be counted again */
};

/* A request's handler fills in call->reply, or gives a STATUS_ERROR. */
typedef bool handler(struct server *server, struct call *call, GError **error);

/* Unlike time(), it is never a tick behind a timer that waited for the second to turn. */
static inline int64_t server_clock(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}
