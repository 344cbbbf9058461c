/* What a site's own programs are told. The dialect of the configuration words it. */
#pragma once

#include "proto/agent.pb-c.h"
#include "util/arena.h"

enum script_kind {
    SCRIPT_NODE_PROLOG,
    SCRIPT_NODE_EPILOG,
    SCRIPT_CONTROLLER_PROLOG,
    SCRIPT_CONTROLLER_EPILOG,
    SCRIPT_NAMESPACE, /* those of PrivateDirs */
    SCRIPT_UNKILLABLE,
    SCRIPT_OTHER, /* about no job */
};

struct script_facts {
    enum script_kind kind;
    const Site *site;
    const NodeConfig *node; /* NULL on the controller */
    const Stay *stay;       /* this and the next two: for the first five kinds */
    const char *user;
    const char *group; /* only on the controller */
    const RunKey *run; /* that is unkillable */
};

/* A job for which nodes are powered up. */
struct waking_job {
    const Launch *job;
    const char *nodes; /* host list of those */
};

/* Results are in the arena. These may be called on any thread. */
struct script_dialect {
    char **(*list_variables)(Arena *arena, const struct script_facts *facts); /* NULL ends them */
    /* The text of a file for the program that powers nodes up, and the variable that names it. */
    char *(*describe_waking)(Arena *arena, const char *nodes, const struct waking_job *jobs,
                             size_t count);
    const char *waking_variable;
    const char *namespace_variable; /* see StayPlan */
};
