/* The programs that power nodes down and up, or reboot them. Each is given, as one host list, the
 * nodes for which the policy has asked since it last ran. */
#pragma once

#include "ctld/server/types.h"

struct power_programs *power_programs_create(struct server *server);
void power_programs_destroy(struct power_programs *programs);

void power_programs_request(struct power_programs *programs, const struct node *node,
                            enum node_switch how);

/* Starts those whose records are durable. */
void power_programs_tend(struct power_programs *programs);
