/* The job records that a JobFilter selects, a page at a time, in order of id. */
#pragma once

#include "ctld/server/types.h"

struct selected {
    uint32_t id;
    struct ranges tasks; /* if the filter names only some of an array's pending tasks */
    bool without_leader; /* it is a later component, and was named by itself */
};

struct selection {
    struct selected *records;
    size_t count;
    uint32_t next; /* the next page's cursor, or 0 */
};

/* Everything is in the call's arena. */
bool selection_make(const struct server *server, const struct call *call, const JobFilter *filter,
                    uint32_t cursor, struct selection *selection, GError **error);

/* The same, in the order and the amount that the request asks for. */
bool selection_list(const struct server *server, const struct call *call, const ListJobs *list,
                    struct selection *selection, GError **error);

/* Whether the caller may know of the job. */
bool selection_may_see(const struct server *server, const struct caller *caller,
                       const struct job *job);

/* A record that the reference names and the caller may see, or NULL. */
const struct job *selection_find(const struct server *server, const struct caller *caller,
                                 const JobRef *ref);
