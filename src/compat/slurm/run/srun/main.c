/* srun: runs tasks as a step, of the job that it is in or of a new one. */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/run/allocation.h"
#include "compat/slurm/run/srun/parts.h"
#include "compat/slurm/submit/container.h"
#include "model/container.h"
#include "model/step.h"

/* One whose steps are being made, and are not yet launched. */
static const Launcher *unlaunched;

static void cancel_unlaunched(void)
{
    for (size_t i = 0; unlaunched && i < unlaunched->n_parts; i++) {
        const Srun *part = &unlaunched->parts[i];
        if (part->grant && (i || !part->owns_job))
            srun_cancel_step(part);
    }
}

uint32_t srun_site_number(const Srun *srun, const char *setting)
{
    return strtoul(cli_cluster_setting(srun->options->cluster, setting), NULL, 10);
}

static bool is_given(const char *script)
{
    return script && *script && g_ascii_strcasecmp(script, "none") != 0;
}

static void describe_launch(Srun *srun)
{
    const struct run_options *run = &srun->options->run;
    TaskLaunch *launch = &srun->launch;
    launch->node_of_rank = srun->layout->node_of_rank;
    launch->n_node_of_rank = srun->layout->tasks;
    launch->work_dir = srun->options->spec.work_dir;
    launch->mpi = run->mpi ? (char *)run->mpi : "";
    launch->task_prolog = is_given(run->task_prolog) ? (char *)run->task_prolog : "";
    launch->task_epilog = is_given(run->task_epilog) ? (char *)run->task_epilog : "";
    if (!srun->owns_job) /* or else the job has it */
        launch->container = (Container *)container_of_job(&srun->options->spec);
    job_warn_of_missing_image(srun->options, srun->job->spec);
    srun_set_programs(srun);
    srun_set_environment(srun);
    srun_set_streams(srun);
}

/* --prolog or --epilog. It gets the step's command, and the step's variables as srun knows them. */
static void run_script(const Srun *srun, const char *script, const char *setting)
{
    if (!script)
        script = cli_cluster_setting(srun->options->cluster, setting);
    if (!is_given(script) || g_str_equal(script, "(null)"))
        return;
    size_t count = g_strv_length(srun->words);
    char **words = arena_new(srun->arena, char *, count + 2);
    words[0] = (char *)script;
    memcpy(words + 1, srun->words, count * sizeof *words);
    g_auto(GStrv) variables = g_get_environ();
    variables = g_environ_setenv(variables, "SLURM_JOB_ID",
                                 arena_printf(srun->arena, "%u", srun->job->id), true);
    variables = g_environ_setenv(
        variables, "SLURM_STEP_ID",
        arena_printf(srun->arena, "%u", step_id_number(srun->grant->step->id)), true);
    pid_t child;
    int problem = posix_spawnp(&child, script, NULL, NULL, words, variables);
    if (problem)
        cli_error("Could not run %s: %s", script, g_strerror(problem));
    while (!problem && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
}

static void check_options(Srun *srun)
{
    JobOptions *options = srun->options;
    if (!srun->words[0] && !options->trial &&
        !(options->gres && g_str_equal(options->gres, "help")))
        cli_fatal("No command given to execute.");
    if (options->run.message_timeout)
        ((Site *)options->cluster->site)->message_timeout = options->run.message_timeout;
    if (options->run.tree_width)
        ((Site *)options->cluster->site)->tree_width = options->run.tree_width;
    if (srun->words[0])
        srun_check_programs(srun);
}

static void name_step(Srun *srun)
{
    JobOptions *options = srun->options;
    if (!srun->owns_job && job_options_from_variable(options, "job-name"))
        job_options_forget(options, "job-name");
    if (!job_options_find(options, "job-name") && srun->words[0])
        options->spec.name = basename(srun->words[0]);
}

static void obtain_job(Launcher *launcher)
{
    if (launcher->names_groups)
        cli_fatal("--het-group is only for a step of a heterogeneous job");
    for (Srun *part = launcher->parts; part < launcher->parts + launcher->n_parts; part++) {
        if (job_options_find(part->options, "relative"))
            cli_fatal("--relative option invalid for job allocation request");
        part->options->spec.kind = JOB_SPEC__KIND__ONE_STEP;
        part->options->spec.command = part->words[0] ? part->words[0] : "";
    }
    JobRow **rows = allocation_obtain(&launcher->components);
    for (size_t i = 0; i < launcher->n_parts; i++)
        launcher->parts[i].job = rows[i];
}

static void find_jobs(Launcher *launcher)
{
    const JobOptions *options = components_last(&launcher->components);
    for (Srun *part = launcher->parts; part < launcher->parts + launcher->n_parts; part++) {
        part->owns_job = !options->run.job || !*options->run.job || options->trial;
        check_options(part);
        name_step(part);
    }
    if (launcher->parts->owns_job)
        obtain_job(launcher);
    else
        parts_find_jobs(launcher);
}

static void create_steps(Launcher *launcher)
{
    for (size_t i = 0; i < launcher->n_parts; i++) {
        Srun *part = &launcher->parts[i];
        part_enter(part);
        if (part->part)
            parts_share_nodes(launcher, i);
        if (!part->owns_job)
            srun_join_job(part);
        part->joins = i ? step_id_number(launcher->parts->grant->step->id) + 1 : 0;
        srun_create_step(part);
    }
    if (launcher->n_parts > 1)
        parts_join_layouts(launcher);
}

/* Whether a later part has waited for so long that the first one's pass may not last. */
static bool is_stale(const Launcher *launcher)
{
    const StepGrant *first = launcher->parts->grant;
    const StepGrant *last = launcher->parts[launcher->n_parts - 1].grant;
    return last->issue_time - first->issue_time > (first->expiry_time - first->issue_time) / 2;
}

static void obtain_steps(Launcher *launcher, Arena *arena, char **argv)
{
    char **own_environment = environ;
    for (;;) {
        parts_read(launcher, arena, argv);
        find_jobs(launcher);
        create_steps(launcher);
        environ = own_environment;
        if (launcher->parts->owns_job || !is_stale(launcher))
            return;
        cancel_unlaunched();
        cli_cluster_close(launcher->parts->options->cluster);
        *launcher = (Launcher){.command = launcher->command};
    }
}

static void describe_launches(Launcher *launcher)
{
    for (size_t i = 0; i < launcher->n_parts; i++) {
        Srun *part = &launcher->parts[i];
        part_enter(part);
        if (i)
            part->options->run.terminal = NULL;
        describe_launch(part);
    }
    if (launcher->n_parts > 1 || launcher->parts->job->components)
        parts_join_launches(launcher);
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    CliCommand command = {
        .name = "srun",
        .operands = "PROGRAM [ARGUMENT...]",
        .summary = "Run tasks as a step: of the job that this is in, or else of a new job.",
        .epilogue = "SLURM_* variables give options too, and the command line overrides them.",
        .variable_prefix = "SLURM",
    };
    g_autoptr(Arena) arena = arena_create();
    Launcher launcher = {.command = &command};
    allocation_prepare(&command, arena, FOR_SRUN);
    char **own_environment = environ;
    (void)signal(SIGPIPE, SIG_IGN);
    unlaunched = &launcher;
    (void)atexit(cancel_unlaunched);
    obtain_steps(&launcher, arena, argv);
    const JobOptions *options = components_last(&launcher.components);
    g_autoptr(CliCluster) cluster = options->cluster;
    describe_launches(&launcher);
    environ = own_environment;
    run_script(launcher.parts, options->run.prolog, "SrunProlog");
    unlaunched = NULL;
    Outcome outcome;
    int status = srun_attend(&launcher, &outcome);
    run_script(launcher.parts, options->run.epilog, "SrunEpilog");
    crane_client_never_retry(cluster->client); /* the job ends with its step in any case */
    if (launcher.n_parts > 1)                  /* each component has its own part's outcome */
        allocation_disown();
    allocation_release(&outcome);
    return status;
}
