/* ccon: container jobs, in Docker's manner. */
#include "compat/slurm/ccon/ccon.h"
#include "compat/slurm/cli/print.h"

static const struct {
    const char *name;
    int (*run)(Arena *arena, int argc, char **argv);
} verbs[] = {
    {"exec", ccon_exec}, {"logs", ccon_logs}, {"ps", ccon_ps},
    {"run", ccon_run},   {"stop", ccon_stop},
};

static const CliOption options[] = {
    {"autocomplete", 0, CLI_VALUE, cli_show_completions, .help = NULL},
    {"help", 'h', CLI_FLAG, cli_show_help, .help = "show this help"},
    {"version", 'V', CLI_FLAG, cli_show_version, .help = "show the version"},
    {0},
};

static const CliCommand command = {
    .name = "ccon",
    .operands = "VERB [ARGUMENT...]",
    .summary = "Run and manage container jobs, in Docker's manner.",
    .epilogue = "  run IMAGE [COMMAND...]   run a container as a new job\n"
                "  ps                       list your container jobs\n"
                "  logs JOB                 show one's output\n"
                "  exec JOB COMMAND...      run a command in one's container\n"
                "  stop JOB...              end them\n\n"
                "A JOB is an id or a name. Each verb has its own --help.",
    .tables = {options},
    .options_first = true,
    .misuse_status = EXIT_FAILURE,
};

int main(int argc, char **argv)
{
    g_autoptr(Arena) arena = arena_create();
    int first = cli_parse_arguments(&command, NULL, argc, argv);
    if (first == argc)
        cli_die(EXIT_FAILURE, "no verb is given: see ccon --help");
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        if (!g_str_equal(verbs[i].name, argv[first]))
            continue;
        argv[first] = arena_printf(arena, "ccon %s", verbs[i].name);
        int status = verbs[i].run(arena, argc - first, argv + first);
        return cli_flush_output() ? status : EXIT_FAILURE;
    }
    cli_die(EXIT_FAILURE, "%s is none of run, ps, logs, exec and stop", argv[first]);
}
