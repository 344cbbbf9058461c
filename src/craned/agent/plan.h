/* The controller's orders, turned into a supervisor's commands. Results are in the arena. */
#pragma once

#include "craned/agent/node.h"
#include "craned/agent/owners.h"
#include "craned/step/step.pb-c.h"

/* The dialect of that name, or NULL. */
const struct dialect *plan_find_dialect(const struct node *node, const char *name);

/* Checks that this node could run the launch, and gathers all but its user and paths. */
bool plan_gather(struct job_start *start, Arena *arena, const struct node *node, Launch *launch,
                 GError **error);

/* All but the slot. The launch must have been gathered, and given its paths. */
Plan *plan_start(struct job_start *start, const struct node *node, const struct owner *owner);

/* The node's share, or NULL. */
const Share *plan_find_share(const Allocation *allocation, const char *node);

Credentials *plan_credentials(Arena *arena, const Launch *launch, const struct owner *owner);

/* What all tasks of a step have in common, for their supervisor: limits, umask and complaints. */
Task *plan_step_task(const struct job_start *start, const struct node *node,
                     const struct dialect *dialect, const TaskLaunch *launch);

/* Adds cgroups and binding, for a policy that has a confinement. */
void plan_confinement(Plan *plan, const struct job_start *start, const struct node *node,
                      const Premises *premises);

/* For these two the dialect may be NULL, which words nothing. */
Halt *plan_halt(Arena *arena, const struct node *node, const struct dialect *dialect, uint32_t job,
                Stop__Cause cause, bool by_owner);
char *plan_notice(Arena *arena, const struct node *node, const struct dialect *dialect,
                  const char *text);

/* A node takes a share's memory as a limit. This puts in the job's own, if it has one apart. */
void plan_limit_memory(const JobSpec *spec, Allocation *allocation);

/* Those that every script and task has, in any dialect. */
void plan_set_own_variables(const struct job_start *start, Variables *variables);

/* Has the run killed when its processes pass the share's memory, if the site wants that. */
void plan_meter_memory(Arena *arena, Plan *plan, const LaunchPolicy *policy, const Share *share);
