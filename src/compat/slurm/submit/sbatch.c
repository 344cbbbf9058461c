/* sbatch: submits a batch script. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/submit/components.h"
#include "compat/slurm/submit/foreign.h"
#include "compat/slurm/submit/inheritance.h"
#include "compat/slurm/submit/request.h"
#include "compat/slurm/submit/script.h"
#include "model/job.h"

enum {
    COMMANDS_BEFORE_FOREIGN_DIRECTIVES = 100
};

struct sbatch {
    Arena *arena;
    CliCommand command;
    char ***segments; /* of the command line: for each component, the word before its options */
    size_t n_segments;
    char **operands;
    JobOptions *early;   /* the options that are needed to find and read the script */
    JobOptions *options; /* of the first component */
    Components components;
    const char *path; /* of the script; NULL for --wrap and standard input */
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

static const CliCommand description = {
    .name = "sbatch",
    .operands = "[SCRIPT [ARGUMENT...]]",
    .summary = "Submit a batch script, or standard input, to run when there is room.",
    .epilogue = "Options may also stand on the script's #SBATCH lines, before its first command.\n"
                "SBATCH_* variables override those, and the command line overrides both.",
    .options_first = true,
    .misuse_status = EXIT_MISUSE,
    .variable_prefix = "SBATCH",
    .intercept = apply,
};

static void read_early_options(struct sbatch *sbatch, char **argv)
{
    CliCommand early = sbatch->command;
    early.intercept = apply_early;
    cli_parse_variables(&early, sbatch->early);
    sbatch->operands = argv;
    do {
        arena_append(sbatch->arena, sbatch, segments, sbatch->operands);
        sbatch->operands = components_parse(&early, sbatch->early, sbatch->operands);
    } while (is_component_separator(sbatch->operands[0]) && sbatch->n_segments <= MAX_COMPONENTS);
    int status = sbatch->options->failure_status = job_read_exit_status("SLURM_EXIT_ERROR");
    if (sbatch->n_segments > MAX_COMPONENTS)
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

static const char *script_label(const struct sbatch *sbatch)
{
    return sbatch->path ? basename(sbatch->path) : "stdin";
}

static struct directives scan(const struct sbatch *sbatch, struct directive_kind kind)
{
    struct directives found;
    g_autoptr(GError) error = NULL;
    if (!directives_scan(sbatch->arena, sbatch->script->str, &kind, &found, &error))
        cli_fatal("%s: %s", script_label(sbatch), error->message);
    return found;
}

static struct directives scan_own_directives(const struct sbatch *sbatch)
{
    struct directives found = scan(sbatch, (struct directive_kind){"#SBATCH", "#SLURM", 0});
    if (found.has_old_marker)
        cli_error("Change from #SLURM to #SBATCH in your script and verify the options are valid "
                  "in sbatch");
    if (found.has_old_separator)
        cli_warning("The \"packjob\" component separator is deprecated. Please use \"hetjob\" "
                    "instead.");
    return found;
}

static void apply_directives(const struct sbatch *sbatch, const struct directives *found,
                             size_t component)
{
    char **words = found->words;
    int end =
        (int)(component < found->n_separators ? found->separators[component] : found->n_words);
    /* A stray "" is passed over: like a separator, it takes the place of the command's name. */
    for (int start = component ? (int)found->separators[component - 1] : 0; start < end - 1;) {
        words[start] = words[0];
        start += cli_parse_words(&sbatch->command, sbatch->components.items[component],
                                 CLI_FROM_SCRIPT, end - start, words + start);
        if (start < end && *words[start])
            cli_die(EXIT_MISUSE, "Invalid directive found in batch script: %s", words[start]);
    }
}

/* A script that has #BSUB lines is not looked at for #PBS ones. */
static void apply_foreign_directives(const struct sbatch *sbatch)
{
    if (sbatch->early->ignore_pbs || sbatch->options->ignore_pbs)
        return;
    struct translator translator = {&sbatch->command, sbatch->options, sbatch->early->verbosity > 0,
                                    NULL};
    struct directive_kind kind = {"#BSUB", NULL, COMMANDS_BEFORE_FOREIGN_DIRECTIVES};
    struct directives found = scan(sbatch, kind);
    if (found.lines) {
        bsub_translate(&translator, &found);
        return;
    }
    kind.marker = "#PBS";
    found = scan(sbatch, kind);
    if (found.lines)
        pbs_translate(&translator, &found);
}

static void read_component(const struct sbatch *sbatch, const struct directives *found,
                           size_t index)
{
    JobOptions *options = sbatch->components.items[index];
    components_carry_over(&sbatch->components);
    if (index <= found->n_separators)
        apply_directives(sbatch, found, index);
    if (!index)
        apply_foreign_directives(sbatch);
    cli_parse_variables(&sbatch->command, options);
    if (index < sbatch->n_segments)
        components_parse(&sbatch->command, options, sbatch->segments[index]);
    components_settle_memory(&sbatch->components);
    if (options->verbosity && !options->quiet)
        job_options_print(options, sbatch->command.tables[0]);
}

static void read_options(struct sbatch *sbatch)
{
    struct directives found = scan_own_directives(sbatch);
    for (size_t i = 0; i < MAX(sbatch->n_segments, found.n_separators + 1); i++) {
        if (i)
            job_options_describe_caller(
                components_add(&sbatch->components, sbatch->arena, FOR_SBATCH),
                sbatch->segments[0]);
        read_component(sbatch, &found, i);
    }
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
    for (size_t i = 0; i < sbatch->components.n_items; i++)
        describe_submission(sbatch, sbatch->components.items[i]);
    ProtobufCBinaryData environment = job_inherit_environment(options);
    ProtobufCBinaryData invocation =
        job_inherit_invocation(options, sbatch->operands + (sbatch->path != NULL));
    Submit *submit = components_build_request(&sbatch->components);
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
    JobOptions *options = components_last(&sbatch->components);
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
        .command = description,
        .early = job_options_create(arena, FOR_SBATCH),
    };
    sbatch.options = components_add(&sbatch.components, arena, FOR_SBATCH);
    sbatch.command.tables[0] = job_option_table(arena, FOR_SBATCH);
    read_early_options(&sbatch, argv);
    job_options_describe_caller(sbatch.options, argv);
    read_script(&sbatch);
    read_options(&sbatch);
    int status = submit_job(&sbatch);
    g_string_free(sbatch.script, true);
    return status;
}
