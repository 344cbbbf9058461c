/* A job's values as Slurm shows them, for squeue, scontrol and JSON alike.
 *
 * A job_append_* function appends nothing where Slurm has no value, and does not escape users'
 * text. A value is right only if the row was listed with the ROW_* bits that it is made from. */
#pragma once

#include "compat/slurm/annex.pb-c.h"
#include "compat/slurm/view/viewer.h"

/* No pointer is NULL: what the row lacks is a message of defaults. */
typedef struct job_view {
    Viewer *viewer;
    const JobRow *row;
    const JobSpec *spec;
    const Resources *resources;
    const Allocation *allocation;
    const Outcome *outcome;
    const SlurmAnnex *annex; /* of defaults too for a job of another dialect */
    const Step *step;        /* this and the next are only in the view of a step: step_view.h */
    const StepSpec *step_spec;
} JobView;

/* The view lasts until the next one is made with the same viewer. */
void job_view_init(JobView *job, Viewer *viewer, const JobRow *row);

/* "7", "7_3", "7_[1-4%2]" or "7+1". */
void job_append_id(const JobView *job, GString *out);
/* "3" or "1-4%2", cut to the viewer's limit. */
void job_append_tasks(const JobView *job, GString *out);
/* Of a heterogeneous job, or else 0 or nothing: the leader, the offset, and "7-9". */
uint32_t job_leader_id(const JobView *job);
void job_append_leader(const JobView *job, GString *out);
void job_append_component(const JobView *job, GString *out);
void job_append_component_ids(const JobView *job, GString *out);
/* SLURM_NO_TASK unless it is one task of an array. */
uint32_t job_task_index(const JobView *job);
/* The terms that are not met: "afterok:1(failed),singleton(unfulfilled)". */
void job_append_dependency(const JobView *job, GString *out);
/* That of its last run, unless a signal ended the run so that the job could be requeued. */
const Outcome *job_shown_outcome(const JobView *job);
/* Slurm shows this as the signal of what ran out of memory. */
#define OUT_OF_MEMORY_SIGNAL 125
/* "3:0". It needs ROW_STATE too. */
void job_append_exit_code(const JobView *job, GString *out);
/* The highest status of the job's steps. These two need ROW_DETAILS. */
Outcome job_derived_outcome(const JobView *job);
void job_append_derived_exit_code(const JobView *job, GString *out);

/* The paths, in full and with their patterns expanded as far as Slurm's commands do. */
void job_append_stdin(const JobView *job, GString *out);
void job_append_stdout(const JobView *job, GString *out);
void job_append_stderr(const JobView *job, GString *out);
/* The patterns of the first two, with their defaults, and the path of any pattern. `host` is as in
 * struct slurm_filename_job. */
const char *job_input_pattern(const JobView *job);
const char *job_output_pattern(const JobView *job);
void job_append_path(const JobView *job, const char *pattern, const char *host, GString *out);

const char *job_state_name(const JobView *job);
const char *job_user_name(const JobView *job);
const char *job_group_name(const JobView *job);
/* Needs viewer_load_cluster. */
const char *job_cluster_name(const JobView *job);

/* "OK", "NO", "YES", "USER" or "MCS". */
const char *job_oversubscribe(const JobView *job);
/* Needs viewer_load_cluster. */
uint32_t job_switch_wait(const JobView *job);
/* When it was told to make way, and from when it could be; 0 for none. */
int64_t job_preempt_time(const JobView *job);
int64_t job_preemptable_time(const JobView *job);
/* The texts of --constraint, --prefer and --batch, or "". */
const char *job_features(const JobView *job);
const char *job_preferred_features(const JobView *job);
const char *job_batch_features(const JobView *job);
/* The times of a job of scrontab, or "". */
const char *job_cron_times(const JobView *job);
/* The host list of --nodelist, which may name more nodes than the job needs. */
const char *job_named_nodes(const JobView *job);
/* "matlab:1,ansys:2" */
void job_append_licences(const JobView *job, GString *out);

/* Its priority in the partition that is at this place in its list. */
static inline uint32_t job_priority_in(const JobRow *row, size_t partition)
{
    return partition < row->n_priorities ? row->priorities[partition] : row->priority;
}

bool job_is_held(const JobView *job);
bool job_has_allocation(const JobView *job);
bool job_may_requeue(const JobView *job);
/* Slurm's LastSchedEval. */
int64_t job_last_considered(const JobView *job);

uint32_t job_requested_gpus(const JobView *job);
/* The top of the range of nodes that a waiting job is shown with, or 0. */
uint32_t job_shown_max_nodes(const JobView *job);
uint32_t job_task_count(const JobView *job);
uint32_t job_cpus_per_task(const JobView *job);
uint32_t job_min_cpus_per_node(const JobView *job);

/* Slurm's MinMemoryNode or MinMemoryCPU. */
struct job_memory {
    uint64_t mib;
    bool per_cpu;
};
struct job_memory job_min_memory(const JobView *job);

/* "cpu=2,mem=1G,node=1,billing=2,gres/gpu=1". These two need viewer_load_cluster. */
void job_append_requested_tres(const JobView *job, GString *out);
void job_append_allocated_tres(const JobView *job, GString *out);
/* The billing of the second, before it is rounded down. */
double job_allocated_billing(const JobView *job);

/* "gres/gpu:a100:1" */
void job_append_tres_per_job(const JobView *job, GString *out);
void job_append_tres_per_node(const JobView *job, GString *out);
void job_append_tres_per_socket(const JobView *job, GString *out);
void job_append_tres_per_task(const JobView *job, GString *out);
void job_append_cpus_per_tres(const JobView *job, GString *out);
void job_append_memory_per_tres(const JobView *job, GString *out);

/* "gpu:a100:1(IDX:0)": what each node of a share gives the job. */
void share_append_gres(const Share *share, GString *out);
/* "gpu:a100:2": what all of them give it. */
void job_append_total_gres(const JobView *job, GString *out);
bool share_holds_core(const Share *share, const NodeConfig *node, uint64_t core);
