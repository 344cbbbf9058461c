/* The site's programs that look after a node: its health check, its reboot, and the one for a run
 * that cannot be killed. Nothing depends on how they exit. */
#pragma once

#include <uv.h>

#include "craned/agent/node.h"

struct upkeep;

struct upkeep_handlers {
    void (*on_check_due)(void *arg); /* the controller decides, by the node's state */
    void (*on_checked)(void *arg);
};

/* The node must outlive it. */
struct upkeep *upkeep_create(uv_loop_t *loop, const struct node *node,
                             const struct upkeep_handlers *handlers, void *arg);

/* Programs go on. */
void upkeep_destroy(struct upkeep *upkeep);

/* After a change to the node's policy. */
void upkeep_refresh(struct upkeep *upkeep);

/* Whether a check runs now. If one already did, no other is started. */
bool upkeep_check_health(struct upkeep *upkeep);

void upkeep_reboot(struct upkeep *upkeep);
void upkeep_report_stuck(struct upkeep *upkeep, const RunKey *run);
