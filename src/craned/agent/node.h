/* What the parts of an agent know of the node that it serves. */
#pragma once

#include <sys/resource.h>
#include <time.h>

#include "craned/confine/keeper.h"
#include "craned/dialect.h"
#include "proto/script_facts.h"

struct node {
    const Site *site;
    const char *name; /* the host's, if the agent only relays */
    const char *host; /* this machine's short name */
    const char *spool_dir;
    const char *supervisor_program;
    const char *step_supervisor_program;
    const char
        *stay_supervisor_program; /* this and the next may be NULL, for a site with no scripts */
    const struct script_dialect *scripts;
    const char *conf_cache;  /* where the controller's files are kept; NULL if it has its own */
    bool has_just_booted;    /* it says so, whenever the machine did */
    struct logbook *logbook; /* may be NULL */
    const struct dialect *const *dialects; /* NULL ends them */
    rlim_t open_files;                     /* the soft limit that the agent was started with */
    time_t start_time;                     /* of the agent */
    /* From this machine's files at first, and then from the controller. The node's is NULL if the
     * agent only relays. */
    const NodeConfig *config;
    const LaunchPolicy *policy;
    ProtobufCBinaryData grant_key; /* empty until the controller first welcomes the node */
    struct keeper *keeper;         /* NULL if the agent only relays */
    struct energy *energy;         /* likewise */
};
