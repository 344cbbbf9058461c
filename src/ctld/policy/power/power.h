/* Powering nodes down and up, and rebooting them. These are only decisions: the host's switch_node
 * carries them out, and a node is up once its agent registers.
 *
 * A node that is powered down may be given to a job, which then waits for it (duties.h). Each node
 * has a timer, and is looked at only when that fires or the node changes. */
#pragma once

#include "ctld/policy/types.h"

void power_init(struct policy *policy);
void power_clear(struct policy *policy);
void power_rearrange(struct policy *policy);

/* These only mark nodes: one that has changed, and those of a job that has started or ended. */
void power_note_node(struct policy *policy, const struct node *node);
void power_note_use(struct policy *policy, const GPtrArray *nodes);

/* Whether a node that is in service may be given to a job. */
bool power_offers(const struct policy *policy, const struct node *node, bool responding);

/* Looks at some of the marked nodes. False if there were none. */
bool power_run(struct policy *policy);
bool power_is_behind(const struct policy *policy);
