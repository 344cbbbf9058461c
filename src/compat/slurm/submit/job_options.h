/* What the options of a command that asks for a job have said so far.
 *
 * A command applies its sources in rising order of precedence (script, variables, arguments), with
 * job_option_table as its table and job_options_apply as its `intercept`. A bad value ends the
 * process at once. Then job_request_build (request.h) weighs the options against each other. */
#pragma once

#include "compat/slurm/annex.pb-c.h"
#include "compat/slurm/cli/cluster.h"
#include "compat/slurm/cli/options.h"
#include "compat/slurm/syntax/binding.h"
#include "compat/slurm/syntax/frequency.h"
#include "model/job.pb-c.h"
#include "util/arena.h"

/* The exit status for an unknown option, and for most values that cannot be read. */
#define EXIT_MISUSE 255

enum job_command {
    FOR_SBATCH = 1 << 0,
    FOR_SALLOC = 1 << 1,
    FOR_SRUN = 1 << 2,
};

enum job_hint {
    HINT_NONE,
    HINT_COMPUTE_BOUND,
    HINT_MEMORY_BOUND,
    HINT_MULTITHREAD,
    HINT_NO_MULTITHREAD,
};

/* Which of a program's shared libraries go with a copy of it. What is not given is the site's. */
struct library_choice {
    Choice wanted;
    const char *excluded; /* directories, parted by commas */
};

/* What only salloc and srun have. NULL or zero means not given. */
struct run_options {
    uint32_t immediate; /* seconds */
    Choice bell, kill_on_bad_exit;
    uint32_t kill_signal;
    uint32_t first_node, wait, message_timeout, tree_width;
    struct library_choice libraries;
    const char *job, *groups, *mpi, *prolog, *epilog, *task_prolog, *task_epilog;
    const char *broadcast, *terminal; /* "" if given with no value */
    bool no_shell, exact, overlap, external_launcher, interactive, preserve_environment;
    bool label, unbuffered, multi_prog, forward_interrupt, quit_on_interrupt;
};

typedef struct {
    Arena *arena;
    enum job_command command;
    const char *refusal; /* what a refusal begins with */
    CliCluster *cluster; /* set before job_request_build */
    int failure_status;  /* $SLURM_EXIT_ERROR */
    CliUse *uses;        /* every option applied, in order */
    size_t n_uses;

    /* Options that mean one thing by themselves go straight into these. */
    JobSpec spec;
    Resources resources;
    SlurmAnnex annex;

    /* The others. NULL or zero means not given. */
    const char *array, *dependency, *partitions, *licences, *clusters, *directory;
    const char *constraint, *preference, *batch_constraint;
    const char *nodes_wanted, *nodes_unwanted, *mold_times;
    const char *gres, *gpus, *gpus_per_node, *gpus_per_socket, *gpus_per_task, *tres_per_task;
    const char *gpu_bind, *gpu_frequency, *tres_bind;
    const char *export, *export_file, *propagate, *umask;
    const char *wrap, *burst_buffer_text;
    uint64_t memory_per_node, memory_per_cpu, memory_per_gpu;
    uint32_t tasks_per_tres;
    enum job_hint hint;
    struct cpu_frequency cpu_frequency;
    struct memory_binding memory_binding;
    Resources__Sharing exclusive;
    uint32_t uid, gid;
    int verbosity;
    bool hold, trial, wait, quiet, parsable, ignore_pbs, login_environment, oversubscribe;
    struct run_options run;
} JobOptions;

/* The rows that the command has. */
const CliOption *job_option_table(Arena *arena, enum job_command command);

JobOptions *job_options_create(Arena *arena, enum job_command command);

/* The exit status that a variable such as SLURM_EXIT_ERROR asks for, or 1. */
int job_read_exit_status(const char *variable);

/* Records who asks for the job, from where, and with which words. */
void job_options_describe_caller(JobOptions *options, char **argv);

/* The job's directory: `current`, or what --chdir makes of it. */
const char *job_options_directory(const JobOptions *options, const char *current);

/* Records the use, and calls its row's parser. */
void job_options_apply(const CliUse *use);

/* The last use of the option with this long name, or NULL. */
const CliUse *job_options_find(const JobOptions *options, const char *name);

/* Whether a variable, and nothing later, set the option. Such an option yields in a conflict. */
bool job_options_from_variable(const JobOptions *options, const char *name);

/* Makes job_options_find miss the option. */
void job_options_forget(JobOptions *options, const char *name);

/* Lists the options that were given, for --verbose. */
void job_options_print(const JobOptions *options, const CliOption *table);

/* Gives the job a variable, whatever --export says. A NULL value gives none. */
void job_options_export(JobOptions *options, const char *name, const char *value);

/* Refuses the job in the words that follow a refusal by Slurm's controller, and exits. */
_Noreturn void job_options_refuse(const JobOptions *options, const char *reason);

/* Whether one of the cluster's settings is a list with this word. It asks the controller. */
bool job_options_site_has(const JobOptions *options, const char *setting, const char *word);
