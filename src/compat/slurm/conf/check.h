/* What would become of a site's files, key by key. It needs none of the site's hosts, users or
 * programs, and reads on past what is wrong. */
#pragma once

#include "compat/slurm/conf/conf.h"
#include "compat/slurm/conf/value.h"

struct conf_finding {
    struct conf_place place;
    const char *key;  /* NULL for a warning, which is about no one key */
    const char *word; /* of the key's list, or ""; whole values are left out, as some are secret */
    enum conf_support support;
    bool stops;         /* the daemons refuse to start */
    const char *advice; /* or the warning; may be empty */
};

struct conf_check {
    const Cluster *cluster; /* NULL if the files do not describe one */
    struct conf_finding *findings;
    size_t n_findings;
    GError *faults; /* what cannot be read: see conf_fault_lines. The caller frees it. */
};

struct conf_check *slurm_conf_check(Arena *arena, const char *path);
