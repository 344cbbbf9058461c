/* crane-submit: sbatch, for a user of the web page. It reads a WebSubmission, and prints the job's
 * id. It runs as the gateway's user, so it can open no file while it reads the user's options. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/submit/batch.h"
#include "compat/slurm/submit/inheritance.h"
#include "compat/slurm/submit/request.h"
#include "compat/slurm/submit/script.h"
#include "model/job.h"
#include "util/input.h"
#include "web/shell.pb-c.h"

#define MAX_INPUT_BYTES (32u << 20)

static bool names_a_file(const CliUse *use)
{
    static const char *const always[] = {"bbf", "export-file", "nodefile", NULL};
    static const char *const with_slash[] = {"exclude", "nodelist", NULL};
    return g_strv_contains(always, use->option->name) ||
           (g_strv_contains(with_slash, use->option->name) && strchr(use->value, '/'));
}

static void apply(const CliUse *use)
{
    static const char *const barred[] = {"autocomplete", "gid",  "help", "uid", "usage",
                                         "version",      "wait", "wrap", NULL};
    const char *name = use->option->name;
    if (name && (g_strv_contains(barred, name) || names_a_file(use)))
        cli_die(EXIT_FAILURE, "--%s%s cannot be used from the web page", name,
                names_a_file(use) ? ", with a file," : "");
    job_options_apply(use);
}

static void pass_over(G_GNUC_UNUSED const CliUse *use)
{
}

static const WebSubmission *read_submission(Arena *arena)
{
    g_autoptr(GString) input = input_read(STDIN_FILENO, MAX_INPUT_BYTES);
    const WebSubmission *submission =
        input ? arena_unpack(arena, &web_submission__descriptor, input->str, input->len) : NULL;
    if (!submission || !submission->shell || *submission->shell->directory != '/')
        cli_die(EXIT_FAILURE, "the submission cannot be decoded: run \"crane web\" again");
    return submission;
}

static char **make_list(Arena *arena, char *first, char *const *items, size_t count)
{
    char **list = arena_new(arena, char *, count + 2), **end = list;
    if (first)
        *end++ = first;
    for (size_t i = 0; i < count; i++)
        *end++ = items[i];
    return list;
}

static void read_options(struct batch *batch, const WebSubmission *submission, CliCluster *cluster)
{
    char **argv = make_list(batch->arena, "sbatch", submission->options, submission->n_options);
    job_options_describe_caller(components_add(&batch->components, batch->arena, FOR_SBATCH), argv);
    char **operands =
        batch_find_segments(batch, pass_over, job_options_create(batch->arena, FOR_SBATCH), argv);
    if (*operands)
        cli_die(EXIT_FAILURE, "\"%s\" is not an option", *operands);
    batch_read_options(batch);
    for (size_t i = 0; i < batch->components.n_items; i++) {
        JobOptions *options = batch->components.items[i];
        options->cluster = cluster;
        options->spec.name = job_options_find(options, "job-name") ? options->spec.name : "web";
        options->spec.submit_dir = submission->shell->directory;
        options->spec.work_dir = (char *)job_options_directory(options, options->spec.submit_dir);
        if (!cli_cluster_is_among(cluster, options->clusters))
            exit(EXIT_FAILURE);
    }
}

static Submit *build_request(struct batch *batch, const WebSubmission *submission)
{
    const WebShell *shell = submission->shell;
    JobOptions *options = *batch->components.items;
    ProtobufCBinaryData environment = job_inherit_environment_from(
        options, make_list(batch->arena, NULL, shell->environment, shell->n_environment));
    ProtobufCBinaryData invocation = job_inherit_invocation_from(options, shell->invocation);
    Submit *submit = components_build_request(&batch->components);
    submit->script = submission->script;
    submit->environment = environment;
    submit->invocation = invocation;
    return submit;
}

/* Returns the limit that there was. */
static rlim_t limit_files(rlim_t most)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, limit.rlim_max}) < 0)
        cli_die(EXIT_FAILURE, "cannot limit open files: %s", g_strerror(errno));
    return limit.rlim_cur;
}

static Submit *translate(Arena *arena, const WebSubmission *submission, CliCluster *cluster,
                         JobOptions **last)
{
    g_autoptr(GString) script =
        g_string_new_len((char *)submission->script.data, (gssize)submission->script.len);
    script_check(script, EXIT_FAILURE);
    struct batch batch = {arena, batch_command(arena, apply), arena_strdup(arena, script->str),
                          "script", .other_marker = "#CBATCH"};
    cli_cluster_view(cluster); /* this and the next open what reading the options needs */
    tzset();
    rlim_t usual = limit_files(0);
    read_options(&batch, submission, cluster);
    Submit *submit = build_request(&batch, submission);
    limit_files(usual);
    *last = components_last(&batch.components);
    return submit;
}

int main(void)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GError) error = NULL;
    program_invocation_short_name = "sbatch";
    const WebSubmission *submission = read_submission(arena);
    g_autoptr(CliCluster) cluster = cli_cluster_open(NULL);
    crane_client_act_for(cluster->client, submission->uid, submission->gid);
    JobOptions *options;
    Submit *submit = translate(arena, submission, cluster, &options);
    const Submitted *submitted = crane_submit(cluster->client, submit, &error);
    cli_print_notice(crane_client_notice(cluster->client), !submitted);
    if (!submitted)
        job_request_report_refusal(options, error);
    if (submit->trial)
        job_request_report_trial(submitted);
    else
        printf("%u\n", submitted->job);
    return cli_flush_output() ? EXIT_SUCCESS : EXIT_FAILURE;
}
