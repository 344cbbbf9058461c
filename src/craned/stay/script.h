/* A site's script, run to its end as this process's user. What is left of its process group then is
 * killed. It has no streams. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "craned/confine/module.h"
#include "craned/step/step.pb-c.h"

struct script_place {
    char *const *environment;
    size_t count;
    char *variable;                      /* one more; may be NULL */
    unsigned seconds;                    /* after which it is killed; 0: never */
    const struct cgroup_module *cgroups; /* if not NULL, it runs in the enclosure */
    const Enclosure *enclosure;
    const char *mounts; /* see mounts.h; may be NULL */
};

/* NULL ends the arguments. SIGCHLD must be blocked. */
bool script_run(char *const *arguments, const struct script_place *place, GError **error);

/* Those of the patterns (util/programs.h), until one fails. */
bool script_run_all(char *const *patterns, size_t count, const struct script_place *place,
                    GError **error);
