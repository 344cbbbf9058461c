/* What administrators and returning agents do to a node's power and reboot. Each edits a status,
 * which its caller records. */
#pragma once

#include "ctld/policy/types.h"

/* These are added to the reason, and programs match them. */
#define REBOOT_ISSUED "reboot issued"
#define REBOOT_COMPLETE "reboot complete"
#define REBOOT_TIMED_OUT "reboot timed out"

void changes_note_stage(const struct policy *policy, NodeStatus *status, const char *stage);

/* It is powered down, and nothing is known any more of the machine that it was. */
void changes_cut_power(NodeStatus *status);

bool changes_is_of_power(UpdateNodes__Change change);

/* For one of those. False if the node's state, or the site, does not allow it. */
bool changes_request(const struct policy *policy, NodeStatus *status, const UpdateNodes *update,
                     uint32_t uid);

/* For RESUME. Returns whether there was anything to call off. */
bool changes_resume(NodeStatus *status);

/* An agent has registered. Returns whether a new boot of its machine was to be expected. */
bool changes_note_agent(const struct policy *policy, NodeStatus *status, const Machine *machine,
                        bool rebooted);
