/* sbatch: submits a batch script. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/submit/batch.h"
#include "compat/slurm/submit/inheritance.h"
#include "compat/slurm/submit/request.h"
#include "compat/slurm/submit/script.h"
#include "model/job.h"

struct sbatch {
    Arena *arena;
    struct batch batch;
    char **operands;
    JobOptions *early;   /* the options that are needed to find and read the script */
    JobOptions *options; /* of the first component */
    const char *path;    /* of the script; NULL for --wrap and standard input */
    GString *script;
};

/* A script cannot set these. */
static const char *const before_script[] = {"autocomplete", "help",    "quiet", "usage",
                                            "verbose",      "version", "wrap",  NULL};

static bool is_before_script(const CliUse *use)
{
    return !use->option->name || g_strv_contains(before_script, use->option->name);
}

static void apply_early(const CliUse *use)
{
    if (is_before_script(use) || g_str_equal(use->option->name, "chdir") ||
        g_str_equal(use->option->name, "ignore-pbs"))
        job_options_apply(use);
}

static void apply(const CliUse *use)
{
    if (use->source != CLI_FROM_SCRIPT || !is_before_script(use))
        job_options_apply(use);
}

static void read_early_options(struct sbatch *sbatch, char **argv)
{
    sbatch->operands = batch_find_segments(&sbatch->batch, apply_early, sbatch->early, argv);
    int status = sbatch->options->failure_status = job_read_exit_status("SLURM_EXIT_ERROR");
    if (sbatch->batch.n_segments > MAX_COMPONENTS)
        components_refuse_more(status);
    if (sbatch->early->wrap && sbatch->operands[0])
        cli_die(status, "Script arguments not permitted with --wrap option");
}

static void read_script(struct sbatch *sbatch)
{
    const char *name = sbatch->operands[0];
    const char *directory = job_options_directory(sbatch->early, sbatch->options->spec.submit_dir);
    if (name)
        sbatch->path = script_find(sbatch->arena, name, directory);
    sbatch->script = sbatch->early->wrap
                         ? script_wrap(sbatch->early->wrap)
                         : script_read(sbatch->path, sbatch->options->failure_status);
}

static void read_options(struct sbatch *sbatch)
{
    struct batch *batch = &sbatch->batch;
    batch->script = sbatch->script->str;
    batch->label = sbatch->path ? basename(sbatch->path) : "stdin";
    batch->ignores_pbs = sbatch->early->ignore_pbs;
    batch->is_verbose = sbatch->early->verbosity > 0;
    batch_read_options(batch);
}

static void describe_submission(const struct sbatch *sbatch, JobOptions *options)
{
    JobSpec *spec = &options->spec;
    if (!job_options_find(options, "job-name"))
        spec->name = sbatch->path          ? basename(sbatch->path)
                     : sbatch->early->wrap ? "wrap"
                                           : "sbatch";
    spec->command = sbatch->path ? (char *)sbatch->path : "";
    spec->work_dir = (char *)job_options_directory(options, spec->submit_dir);
}

static Submit *build_request(const struct sbatch *sbatch)
{
    JobOptions *options = sbatch->options;
    for (size_t i = 0; i < sbatch->batch.components.n_items; i++)
        describe_submission(sbatch, sbatch->batch.components.items[i]);
    ProtobufCBinaryData environment = job_inherit_environment(options);
    ProtobufCBinaryData invocation =
        job_inherit_invocation(options, sbatch->operands + (sbatch->path != NULL));
    Submit *submit = components_build_request(&sbatch->batch.components);
    if (options->burst_buffer_text)
        script_insert_lines(sbatch->script, options->burst_buffer_text);
    submit->script = (ProtobufCBinaryData){sbatch->script->len, (uint8_t *)sbatch->script->str};
    submit->environment = environment;
    submit->invocation = invocation;
    return submit;
}

static void report_job(const JobOptions *options, uint32_t job)
{
    printf(options->parsable ? "%u" : "Submitted batch job %u", job);
    if (options->clusters)
        printf(options->parsable ? ";%s" : " on cluster %s", cli_cluster_name(options->cluster));
    (void)putchar('\n');
    if (fflush(stdout) != 0)
        cli_error("Job %u is submitted, but that could not be written: %s", job, g_strerror(errno));
}

static int wait_for_job(const JobOptions *options, uint32_t job)
{
    g_autoptr(GError) error = NULL;
    const JobEnd *end = crane_wait_job(options->cluster->client, job, &error);
    if (!end) {
        cli_error_refusal(arena_printf(options->arena, "Could not wait for job %u", job), error);
        return options->failure_status;
    }
    const Outcome *outcome = end->outcome;
    if (outcome && outcome->exit_code)
        return (int)outcome->exit_code;
    bool cut_short = outcome && (outcome->signal || outcome->fault != OUTCOME__FAULT__NONE);
    return cut_short || end->state == JOB_STATE__OUT_OF_MEMORY ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int submit_job(const struct sbatch *sbatch)
{
    JobOptions *options = components_last(&sbatch->batch.components);
    g_autoptr(CliCluster) cluster = sbatch->options->cluster = cli_cluster_open(options->clusters);
    Submit *submit = build_request(sbatch);
    if (job_options_find(options, "uid") || job_options_find(options, "gid"))
        crane_client_act_for(cluster->client, options->uid, options->gid);
    g_autoptr(GError) error = NULL;
    const Submitted *submitted = crane_submit(cluster->client, submit, &error);
    cli_print_notice(crane_client_notice(cluster->client), !submitted);
    if (!submitted)
        job_request_report_refusal(options, error);
    if (!options->quiet && options->trial)
        job_request_report_trial(submitted);
    else if (!options->quiet)
        report_job(options, submitted->job);
    return options->wait && !options->trial ? wait_for_job(options, submitted->job) : EXIT_SUCCESS;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    g_autoptr(Arena) arena = arena_create();
    struct sbatch sbatch = {
        .arena = arena,
        .batch = {arena, batch_command(arena, apply), .other_marker = "#CBATCH"},
        .early = job_options_create(arena, FOR_SBATCH),
    };
    sbatch.options = components_add(&sbatch.batch.components, arena, FOR_SBATCH);
    read_early_options(&sbatch, argv);
    job_options_describe_caller(sbatch.options, argv);
    read_script(&sbatch);
    read_options(&sbatch);
    int status = submit_job(&sbatch);
    g_string_free(sbatch.script, true);
    return status;
}
