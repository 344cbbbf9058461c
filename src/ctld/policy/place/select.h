/* Choosing a job's nodes, first fit. */
#pragma once

#include "ctld/policy/place/outline.h"

enum search_mode {
    SEARCH_NOW,
    SEARCH_DRAINED, /* available nodes as they are planned to be later */
    SEARCH_EVER,    /* every node, empty */
};

struct search {
    enum search_mode mode;
    uint32_t uid;
    int64_t runs_until; /* NOW: skip nodes that claims leave nothing of by then; 0: skip none */
    int64_t drained_by; /* DRAINED: without the jobs that end by then */
    const struct window *window; /* NULL: ignore claims and reservations */
    bool awake_only;             /* select_nodes sets this for its first try */
    bool met_owner;              /* a result: a node was passed over because of who the user is */
};

struct choice {
    const struct seat *seat;
    struct load load; /* the most that it has room for */
};

/* Whether it fits. `choices`, if not NULL, is then set to the nodes in order of index. */
bool select_nodes(const struct seats *seats, const struct outline *outline, struct search *search,
                  GArray *choices);

/* False only if it does not fit now. It asks the index alone. */
bool select_may_fit(const struct seats *seats, const struct outline *outline);

/* Whether it would, if the network did not matter. */
bool select_fits_but_for_network(const struct seats *seats, const struct outline *outline,
                                 struct search *search);

/* Sets the load of a choice whose seat is set, and may be a copy. False if it has no room. */
bool select_measure(const struct seats *seats, const struct outline *outline, struct search *search,
                    struct choice *offer);

/* Appends a choice for each of the positions that has room. */
void select_offers(const struct seats *seats, const struct outline *outline, struct search *search,
                   struct ranges positions, GArray *offers);

/* As select_nodes, from those choices alone, which are best first. If `sparing`, it takes the
 * fewest nodes that the job allows, from as early in the list as the network allows. */
bool select_among(const struct seats *seats, const struct outline *outline, const GArray *offers,
                  bool sparing, GArray *choices);

/* One node, as a search for a later time finds it. The window may be NULL. */
bool select_measure_later(const struct seat *seat, const struct demand *demand,
                          const struct window *window, int64_t time, struct load *most);
