#include "compat/slurm/submit/batch.h"

#include "compat/slurm/cli/print.h"
#include "compat/slurm/submit/foreign.h"
#include "model/job.h"

enum {
    COMMANDS_BEFORE_FOREIGN_DIRECTIVES = 100
};

CliCommand batch_command(Arena *arena, void (*intercept)(const CliUse *use))
{
    return (CliCommand){
        .name = "sbatch",
        .operands = "[SCRIPT [ARGUMENT...]]",
        .summary = "Submit a batch script, or standard input, to run when there is room.",
        .epilogue =
            "Options may also stand on the script's #SBATCH lines, before its first command.\n"
            "SBATCH_* variables override those, and the command line overrides both.",
        .tables = {job_option_table(arena, FOR_SBATCH)},
        .options_first = true,
        .misuse_status = EXIT_MISUSE,
        .variable_prefix = "SBATCH",
        .intercept = intercept,
    };
}

char **batch_find_segments(struct batch *batch, void (*intercept)(const CliUse *use),
                           JobOptions *early, char **argv)
{
    CliCommand command = batch->command;
    command.intercept = intercept;
    cli_parse_variables(&command, early);
    do {
        arena_append(batch->arena, batch, segments, argv);
        argv = components_parse(&command, early, argv);
    } while (is_component_separator(argv[0]) && batch->n_segments <= MAX_COMPONENTS);
    return argv;
}

static struct directives scan(const struct batch *batch, struct directive_kind kind)
{
    struct directives found;
    g_autoptr(GError) error = NULL;
    if (!directives_scan(batch->arena, batch->script, &kind, &found, &error))
        cli_fatal("%s: %s", batch->label, error->message);
    return found;
}

static struct directives scan_own_directives(const struct batch *batch)
{
    struct directives found =
        scan(batch, (struct directive_kind){"#SBATCH", "#SLURM", 0, batch->other_marker});
    if (found.has_old_marker)
        cli_error("Change from #SLURM to #SBATCH in your script and verify the options are valid "
                  "in sbatch");
    if (found.has_old_separator)
        cli_warning("The \"packjob\" component separator is deprecated. Please use \"hetjob\" "
                    "instead.");
    return found;
}

static void apply_directives(const struct batch *batch, const struct directives *found,
                             size_t component)
{
    char **words = found->words;
    int end =
        (int)(component < found->n_separators ? found->separators[component] : found->n_words);
    /* A stray "" is passed over: like a separator, it takes the place of the command's name. */
    for (int start = component ? (int)found->separators[component - 1] : 0; start < end - 1;) {
        words[start] = words[0];
        start += cli_parse_words(&batch->command, batch->components.items[component],
                                 CLI_FROM_SCRIPT, end - start, words + start);
        if (start < end && *words[start])
            cli_die(EXIT_MISUSE, "Invalid directive found in batch script: %s", words[start]);
    }
}

/* A script that has #BSUB lines is not looked at for #PBS ones. */
static void apply_foreign_directives(const struct batch *batch)
{
    JobOptions *options = batch->components.items[0];
    if (batch->ignores_pbs || options->ignore_pbs)
        return;
    struct translator translator = {&batch->command, options, batch->is_verbose, NULL};
    struct directive_kind kind = {"#BSUB", .commands = COMMANDS_BEFORE_FOREIGN_DIRECTIVES};
    struct directives found = scan(batch, kind);
    if (found.lines) {
        bsub_translate(&translator, &found);
        return;
    }
    kind.marker = "#PBS";
    found = scan(batch, kind);
    if (found.lines)
        pbs_translate(&translator, &found);
}

static void read_component(const struct batch *batch, const struct directives *found, size_t index)
{
    JobOptions *options = batch->components.items[index];
    components_carry_over(&batch->components);
    if (index <= found->n_separators)
        apply_directives(batch, found, index);
    if (!index)
        apply_foreign_directives(batch);
    cli_parse_variables(&batch->command, options);
    if (index < batch->n_segments)
        components_parse(&batch->command, options, batch->segments[index]);
    components_settle_memory(&batch->components);
    if (options->verbosity && !options->quiet)
        job_options_print(options, batch->command.tables[0]);
}

void batch_read_options(struct batch *batch)
{
    struct directives found = scan_own_directives(batch);
    for (size_t i = 0; i < MAX(batch->n_segments, found.n_separators + 1); i++) {
        if (i)
            job_options_describe_caller(
                components_add(&batch->components, batch->arena, FOR_SBATCH), batch->segments[0]);
        read_component(batch, &found, i);
    }
}
