/* Slurm's names for the states and reasons of jobs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "proto/rpc.pb-c.h"

/* "PENDING" and "PD". These need ROW_STATE and ROW_REASON. */
const char *slurm_job_state_name(const JobRow *row);
const char *slurm_job_state_code(const JobRow *row);

/* The name of a state alone, without regard to whether the job is completing. */
const char *slurm_base_state_name(JobState state);

/* What a list of states selects. Slurm has states that no job of Crane is ever in, so a valid
 * list may select nothing, which a JobFilter cannot say. */
struct state_set {
    uint32_t states;   /* as JobFilter.states */
    bool completing;   /* as JobFilter.completing */
    bool configuring;  /* likewise */
    bool special_exit; /* to a JobFilter, these jobs are pending */
};

/* Adds the state with this name or code, in any case. False if Slurm has no such state. */
bool state_set_add(struct state_set *set, const char *name);
void state_set_add_all(struct state_set *set);
bool state_set_is_empty(struct state_set set);
/* By the state that the job is shown in. */
bool state_set_contains(struct state_set set, const JobRow *row);

/* Appends every valid name, with commas. */
void slurm_append_state_names(GString *out);

/* One word, such as "JobHeldUser". */
const char *slurm_reason_name(Reason reason);
void slurm_append_reason_name(GString *out, const JobRow *row); /* which names a limit too */

/* Appends the longer text that Slurm shows in place of some reasons' names, such as
 * "ReqNodeNotAvail, UnavailableNodes:n4", and says whether there is one. Needs ROW_REASON, and
 * ROW_OUTCOME for a job that has ended. */
bool slurm_append_reason_detail(GString *out, const JobRow *row);

/* Appends the longer text, or else the name. */
void slurm_append_reason(GString *out, const JobRow *row);
