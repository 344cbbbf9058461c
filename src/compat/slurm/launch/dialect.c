#include "compat/slurm/launch/dialect.h"

#include "compat/slurm/launch/binding.h"
#include "compat/slurm/launch/environment.h"
#include "compat/slurm/launch/filename.h"
#include "compat/slurm/launch/groups.h"
#include "compat/slurm/launch/step_environment.h"
#include "compat/slurm/syntax/step_id.h"

/* Slurm shows the low bits of its error number for a file that cannot be opened as a signal. */
#define UNOPENED_SIGNAL 53

static const SlurmAnnex *read_annex(const struct job_start *start)
{
    ProtobufCBinaryData packed = start->launch->spec->annex;
    SlurmAnnex *annex =
        arena_unpack(start->arena, &slurm_annex__descriptor, packed.data, packed.len);
    return annex ? annex : arena_message(start->arena, &slurm_annex__descriptor);
}

static void set_variables(const struct job_start *start, Variables *variables)
{
    slurm_environment_set(start, read_annex(start), variables);
    size_t count = start->launch->n_components;
    if (count) {
        slurm_groups_begin(count, variables);
        /* Slurm's srun would ask for these in every component. */
        variables_unset(variables, "SLURM_CPUS_PER_TASK");
        variables_unset(variables, "SLURM_TRES_PER_TASK");
    }
    for (size_t i = 0; i < count; i++) {
        struct job_start part = *start;
        part.launch = start->launch->components[i];
        g_autoptr(Variables) own = variables_create(start->arena, "", 0);
        slurm_environment_set(&part, read_annex(&part), own);
        slurm_groups_add(own, i, FOR_A_SCRIPT, variables);
    }
}

static struct slurm_filename_job describe_job(const struct job_start *start)
{
    const Launch *launch = start->launch;
    const JobSpec *spec = launch->spec;
    return (struct slurm_filename_job){
        .id = launch->run->job,
        .array_id = launch->array ? launch->array->id : 0,
        .task = launch->array ? launch->task : SLURM_NO_TASK,
        .name = spec->name,
        .user = start->user,
        .work_dir = spec->work_dir,
        .host = start->host,
    };
}

static const char *name_task_file(const struct step_start *start, uint32_t task,
                                  const char *pattern)
{
    struct slurm_filename_job job = describe_job(&start->job);
    job.work_dir = start->work_dir;
    job.in_step = start->step != NULL;
    job.step = start->step ? step_id_number(start->step->id) : 0;
    job.node = start->node;
    job.rank = start->ranks[task];
    return slurm_filename_expand(start->job.arena, pattern, &job);
}

static struct job_files name_files(const struct job_start *start)
{
    const JobSpec *spec = start->launch->spec;
    struct slurm_filename_job job = describe_job(start);
    const char *output = slurm_filename_output_pattern(spec->output, job.array_id);
    return (struct job_files){
        .input =
            slurm_filename_expand(start->arena, *spec->input ? spec->input : "/dev/null", &job),
        .output = slurm_filename_expand(start->arena, output, &job),
        .error = slurm_filename_expand(start->arena, *spec->error ? spec->error : output, &job),
    };
}

static void adjust_manner(const struct job_start *start, struct job_manner *manner)
{
    const SlurmAnnex *annex = read_annex(start);
    manner->all_limits = annex->own_limits;
    manner->login_profile = !annex->login_without_profile;
    if (annex->login_timeout)
        manner->login_timeout = annex->login_timeout;
}

static const char *word_cause(Stop__Cause cause)
{
    switch (cause) {
    case STOP__CAUSE__TIME_LIMIT:
        return " DUE TO TIME LIMIT";
    case STOP__CAUSE__REQUEUED:
        return " DUE TO JOB REQUEUE";
    case STOP__CAUSE__PREEMPTED:
        return " DUE TO PREEMPTION";
    case STOP__CAUSE__NODE_FAILED:
        return " DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS";
    default:
        return "";
    }
}

static const char *word_cancellation(Arena *arena, const char *what, const char *node,
                                     Stop__Cause cause, time_t now)
{
    char stamp[32];
    strftime(stamp, sizeof stamp, "%FT%T", localtime_r(&now, &(struct tm){0}));
    return arena_printf(arena, "*** %s ON %s CANCELLED AT %s%s ***", what, node, stamp,
                        word_cause(cause));
}

static const char *word_stop(Arena *arena, uint32_t job, const char *node, Stop__Cause cause,
                             time_t now)
{
    return word_cancellation(arena, arena_printf(arena, "JOB %u", job), node, cause, now);
}

static const char *word_step_stop(Arena *arena, const RunKey *run, const char *node,
                                  Stop__Cause cause, time_t now)
{
    const char *what =
        arena_printf(arena, "STEP %u.%s", run->job, step_id_name(run->step - 1).text);
    return word_cancellation(arena, what, node, cause, now);
}

static const char *word_oom_kills(Arena *arena, const RunKey *run)
{
    return arena_printf(arena,
                        "Detected {count} oom_kill event{s} in StepId=%u.%s. Some of the step "
                        "tasks have been OOM Killed.",
                        run->job, step_id_name(run->step ? run->step - 1 : BATCH_STEP).text);
}

static const char *frame_notice(Arena *arena, const char *node, const char *notice)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(notice, "\n", -1);
    for (char **line = lines; *line; line++)
        g_string_append_printf(text, "slurmstepd-%s: error: %s\n", node, *line);
    return arena_strdup(arena, text->str);
}

static const struct step_dialect steps = {
    .set_step_variables = slurm_step_environment_set,
    .set_task_variables = slurm_task_environment_set,
    .name_file = name_task_file,
    .word_stop = word_step_stop,
    .binding = &slurm_binding_dialect,
};

const struct dialect slurm_dialect = {
    .name = "slurm",
    .script_name = "slurm_script",
    .pid_variable = "SLURM_TASK_PID",
    .prolog_variable = "SLURM_SCRIPT_CONTEXT=prolog_task",
    .epilog_variable = "SLURM_SCRIPT_CONTEXT=epilog_task",
    .unopened_signal = UNOPENED_SIGNAL,
    .complaints =
        {
            .no_work_dir = "couldn't chdir to `{path}': {error}: going to /tmp instead",
            .no_temp_dir = "Unable to create TMPDIR [{path}]: {error}\nSetting TMPDIR to /tmp",
            .no_interpreter = "execve(): bad interpreter({path}): {error}",
            .cannot_execute = "execve(): {path}: {error}",
        },
    .set_variables = set_variables,
    .name_files = name_files,
    .adjust_manner = adjust_manner,
    .word_stop = word_stop,
    .word_oom_kills = word_oom_kills,
    .frame_notice = frame_notice,
    .steps = &steps,
};
