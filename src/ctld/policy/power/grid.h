/* What the parts of power saving share. All of it is derived from the state. */
#pragma once

#include "ctld/policy/types.h"

/* What a node is to the warm reserve. */
enum use {
    USE_NONE,
    USE_COLD,
    USE_SPARE, /* idle, and up or on its way */
    USE_BUSY,
    USES,
};

/* A node's place in the grid. */
struct plug {
    struct timer timer; /* first, as in a ticket */
    struct node *node;
    GList place;
    GQueue *queue;                          /* the grid's that it is in, if any */
    uint32_t idle_time, down_time, up_time; /* its own: see PowerTimes */
    bool is_excluded;
    bool is_counted; /* as up, in its floors */
    GSList *floors;
    struct breed *breed; /* this and the rest: see warm.h */
    enum use use;
    GList cold_place;
    int64_t woken_at; /* plus 1, while it is powering up */
};

/* So many of some nodes stay up. */
struct floor {
    uint32_t least;
    uint32_t up;
};

/* Nodes that wait for their turn under a rate. */
struct lane {
    GQueue plugs;
    int64_t spent; /* a node costs 60, and `rate` is paid back each second */
    int64_t spent_at;
};

struct grid {
    struct timer timer; /* first; for the lanes */
    struct plug *plugs; /* by the node's index */
    uint32_t count;
    GPtrArray *floors;
    GQueue changed;
    struct lane down, up;
    GHashTable *breeds; /* see warm.c */
    bool saves;
    bool forecasts;
};

/* Never NULL. */
const PowerPolicy *grid_rules(const struct policy *policy);

/* Gives each node a plug, with its times and exclusions. */
void grid_build(struct policy *policy, void (*fire)(struct policy *, struct timer *));
void grid_clear(struct policy *policy);

/* Moves it to the end of a queue, unless it is in that one; or out of any, for NULL. */
void plug_enqueue(struct plug *plug, GQueue *queue);

/* Brings its floors up to date. */
void plug_recount(struct plug *plug);

/* Whether a node may go now. Otherwise *when is brought forward to its turn. */
bool lane_admits(struct lane *lane, uint32_t rate, int64_t now, int64_t *when);
void lane_charge(struct lane *lane);
