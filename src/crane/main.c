/* crane: what Slurm and LSF have no command for. One row gives a subcommand's options and help. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compat/slurm/cli/options.h"
#include "compat/slurm/cli/print.h"
#include "crane/personal.h"
#include "crane/verbs.h"

#define PREFIX "crane "

static void set_nodes(const CliUse *use)
{
    guint64 count;
    if (!g_ascii_string_to_unsigned(use->value, 10, 1, PERSONAL_MAX_NODES, &count, NULL))
        cli_die(EXIT_MISUSE, "--nodes takes a number from 1 to %d, not \"%s\"", PERSONAL_MAX_NODES,
                use->value);
    CLI_FIELD(use, unsigned) = (unsigned)count;
}

static void set_path(const CliUse *use)
{
    if (!*use->value)
        cli_die(EXIT_MISUSE, "--%s is empty", use->option->name);
    cli_set_text(use);
}

static const CliOption cluster_options[] = {
    {"conf", 'f', CLI_VALUE, set_path, offsetof(struct options, conf), .value_name = "FILE",
     .help = "the cluster of this slurm.conf, and not the personal one"},
    {"dir", 'd', CLI_VALUE, set_path, offsetof(struct options, dir), .value_name = "DIR",
     .help = "where the cluster keeps its state"},
    {0},
};

static const CliOption up_options[] = {
    {"nodes", 'N', CLI_VALUE, set_nodes, offsetof(struct options, nodes), .value_name = "N",
     .help = "give the personal cluster N nodes, all on this machine"},
    {0},
};

static const CliOption down_options[] = {
    {"cancel", 0, CLI_FLAG, cli_set_true, offsetof(struct options, cancel),
     .help = "first cancel every job, and wait for it to end"},
    {0},
};

static const CliOption migrate_options[] = {
    {"check", 0, CLI_FLAG, cli_set_true, offsetof(struct options, check),
     .help = "change nothing: say what becomes of each setting in PATH"},
    {"json", 0, CLI_FLAG, cli_set_true, offsetof(struct options, as_json),
     .help = "say that as JSON, of Slurm's files"},
    {"conf", 'f', CLI_VALUE, set_path, offsetof(struct options, conf), .value_name = "FILE",
     .help = "move the running Slurm that has this slurm.conf"},
    {"slurm-bin", 0, CLI_VALUE, set_path, offsetof(struct options, slurm_bin), .value_name = "DIR",
     .help = "where Slurm's commands are, if not on PATH"},
    {"wait", 0, CLI_FLAG, cli_set_true, offsetof(struct options, wait),
     .help = "go on until no job runs under Slurm"},
    {"back", 0, CLI_FLAG, cli_set_true, offsetof(struct options, back),
     .help = "give Slurm back the jobs that have not run"},
    {"from", 0, CLI_VALUE, cli_set_text, offsetof(struct options, from), .value_name = "slurm|lsf",
     .help = "with lsf, translate the configuration in the directory PATH"},
    {"output", 'o', CLI_VALUE, set_path, offsetof(struct options, output), .value_name = "NEW",
     .help = "for LSF: write the files in this directory, and not in crane-config"},
    {"cluster", 0, CLI_VALUE, set_path, offsetof(struct options, cluster), .value_name = "NAME",
     .help = "for LSF: which cluster, if PATH has several"},
    {0},
};

static void set_bench_count(const CliUse *use)
{
    guint64 count, most = g_str_equal(use->option->name, "jobs") ? 50000000 : 999999;
    if (!g_ascii_string_to_unsigned(use->value, 10, 1, most, &count, NULL))
        cli_die(EXIT_MISUSE, "--%s takes a number from 1 to %ju, not \"%s\"", use->option->name,
                (uintmax_t)most, use->value);
    CLI_FIELD(use, unsigned) = (unsigned)count;
}

static const CliOption bench_options[] = {
    {"nodes", 'N', CLI_VALUE, set_bench_count, offsetof(struct options, bench.nodes),
     .value_name = "N", .help = "simulate N nodes, and not 10000"},
    {"jobs", 0, CLI_VALUE, set_bench_count, offsetof(struct options, bench.jobs), .value_name = "M",
     .help = "queue M jobs, and not 200000"},
    {"distinct-shapes", 0, CLI_FLAG, cli_set_true, offsetof(struct options, bench.shapes_differ),
     .help = "let no two jobs ask for the same resources"},
    {"prediction", 0, CLI_FLAG, cli_set_true, offsetof(struct options, bench.predicts),
     .help = "learn and predict run times"},
    {"policy", 0, CLI_VALUE, cli_set_text, offsetof(struct options, bench.policy),
     .value_name = "NAME", .help = "use this SchedulingPolicy, such as predictive"},
    {"nodes-per-connection", 0, CLI_VALUE, set_bench_count,
     offsetof(struct options, bench.nodes_per_link), .value_name = "K",
     .help = "put K nodes on each connection, and not 1000"},
    {"munge", 0, CLI_VALUE, set_path, offsetof(struct options, bench.munge_socket),
     .value_name = "SOCKET", .help = "connect the nodes by TCP and TLS, with this munged"},
    {"dir", 'd', CLI_VALUE, set_path, offsetof(struct options, dir), .value_name = "DIR",
     .help = "keep the journal and accounting under DIR, and not /var/tmp"},
    {"stay", 0, CLI_FLAG, cli_set_true, offsetof(struct options, bench.stays),
     .help = "once the jobs are queued, only time dispatch, until interrupted"},
    {"json", 0, CLI_FLAG, cli_set_true, offsetof(struct options, bench.json),
     .help = "print the figures as JSON"},
    {0},
};

static void set_after(const CliUse *use)
{
    if (!g_ascii_string_to_unsigned(use->value, 10, 0, UINT64_MAX, &CLI_FIELD(use, guint64), NULL))
        cli_die(EXIT_MISUSE, "--after takes a record's number, not \"%s\"", use->value);
}

static const CliOption journal_options[] = {
    {"after", 0, CLI_VALUE, set_after, offsetof(struct options, after), .value_name = "N",
     .help = "show only the records after this one"},
    {"force", 0, CLI_FLAG, cli_set_true, offsetof(struct options, force),
     .help = "let repair give up the records from the damage on"},
    {0},
};

static const CliOption kube_options[] = {
    {"force", 0, CLI_FLAG, cli_set_true, offsetof(struct options, force),
     .help = "let move requeue the jobs, or evict all pods, that it would wait for"},
    {"pin", 0, CLI_FLAG, cli_set_true, offsetof(struct options, kube.pins),
     .help = "keep the policy from moving these nodes, until their next move"},
    {"no-wait", 0, CLI_FLAG, cli_set_true, offsetof(struct options, kube.returns_at_once),
     .help = "return once the move has begun"},
    {"json", 0, CLI_FLAG, cli_set_true, offsetof(struct options, as_json),
     .help = "print the status as JSON"},
    {0},
};

static const CliOption restore_options[] = {
    {"force", 0, CLI_FLAG, cli_set_true, offsetof(struct options, force),
     .help = "set aside the journal and accounting that the cluster has"},
    {0},
};

static void set_lifespan(const CliUse *use)
{
    guint64 seconds;
    if (!g_ascii_string_to_unsigned(use->value, 10, 1, 3600, &seconds, NULL))
        cli_die(EXIT_MISUSE, "--lifespan takes seconds from 1 to 3600, not \"%s\"", use->value);
    CLI_FIELD(use, unsigned) = (unsigned)seconds;
}

static const CliOption web_options[] = {
    {"lifespan", 0, CLI_VALUE, set_lifespan, offsetof(struct options, lifespan),
     .value_name = "SECONDS", .help = "let the link expire after so long, and not 300"},
    {0},
};

static const CliOption why_options[] = {
    {"user", 'u', CLI_VALUE, cli_set_text, offsetof(struct options, user), .value_name = "USER",
     .help = "say only what this user may know; for root and SlurmUser"},
    {0},
};

static const CliOption help_options[] = {
    {"help", 'h', CLI_FLAG, .set = cli_show_help, .help = "show this help"},
    {0},
};

static const struct verb {
    int (*run)(const struct options *options);
    CliCommand command;
} verbs[] = {
    {crane_up,
     {PREFIX "up", .summary = "Start a personal cluster, or a site's daemons on this machine",
      .tables = {cluster_options, up_options, help_options}}},
    {crane_bench,
     {PREFIX "bench", .summary = "Measure a controller of its own, on simulated nodes",
      .tables = {bench_options, help_options}}},
    {crane_down,
     {PREFIX "down", .summary = "Stop a cluster's daemons on this machine; running jobs go on",
      .tables = {cluster_options, down_options, help_options}}},
    {crane_status,
     {PREFIX "status", .summary = "Show which daemons run on this machine; exit 1 if any does not",
      .tables = {cluster_options, help_options}}},
    {crane_env,
     {PREFIX "env", .summary = "Print the variables that point commands at a cluster, for eval",
      .tables = {cluster_options, help_options}}},
    {crane_top,
     {PREFIX "top", .summary = "Watch the cluster's nodes, GPUs and queue in a terminal",
      .tables = {top_option_table, help_options}}},
    {crane_events,
     {PREFIX "events", .summary = "Print the changes of jobs and nodes as they happen",
      .tables = {events_option_table, help_options}}},
    {crane_migrate,
     {PREFIX "migrate", "[PATH]", "Move a cluster from Slurm or LSF, or check its configuration",
      .tables = {migrate_options, help_options}}},
    {crane_nest,
     {PREFIX "nest", "[COMMAND [ARGUMENT...]]",
      "Run a command or a shell in a private cluster on this allocation's nodes",
      .tables = {nest_option_table, help_options}, .options_first = true}},
    {crane_sim,
     {PREFIX "sim", .summary = "Replay jobs on a simulated cluster, and compare policies",
      .tables = {sim_option_table, help_options}}},
    {crane_journal,
     {PREFIX "journal", "show|verify|repair [DIR]",
      "Show, verify or repair the controller's journal",
      .tables = {cluster_options, journal_options, help_options}}},
    {crane_kube,
     {PREFIX "kube", "status|move|forget [NODES [crane|kubernetes|hybrid]]",
      "Show or move the nodes that are shared with Kubernetes",
      .tables = {kube_options, help_options}}},
    {crane_backup,
     {PREFIX "backup", "NEW", "Copy the journal and accounting to a new directory, while they run",
      .tables = {cluster_options, help_options}}},
    {crane_restore,
     {PREFIX "restore", "BACKUP", "Put a backup in place, while the daemons are stopped",
      .tables = {cluster_options, restore_options, help_options}}},
    {crane_web,
     {PREFIX "web", .summary = "Print a link that signs you in to the cluster's web page",
      .tables = {web_options, help_options}}},
    {crane_why,
     {PREFIX "why", "JOB...", "Say why a job waits or how it ended, and what would help",
      .tables = {why_options, help_options}}},
};

static const char *name_of(const struct verb *verb)
{
    return verb->command.name + strlen(PREFIX);
}

static void print_help(FILE *stream)
{
    (void)fputs("Usage: crane COMMAND [OPTIONS]\n\n", stream);
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        (void)fprintf(stream, "  %-8s %s\n", name_of(&verbs[i]), verbs[i].command.summary);
    (void)fputs("\n\"crane COMMAND --help\" lists a command's options, and \"crane --version\" "
                "prints the version.\nJobs are submitted with sbatch or bsub.\n",
                stream);
}

static const struct verb *find_verb(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (!strcmp(name_of(&verbs[i]), name))
            return &verbs[i];
    cli_die(EXIT_MISUSE, "there is no command \"%s\": \"crane --help\" lists them", name);
}

static int run_verb(const struct verb *verb, int argc, char **argv)
{
    struct options options = {0};
    CliCommand command = verb->command;
    command.misuse_status = EXIT_MISUSE;
    argv[0] = (char *)command.name;
    options.operands = argv + cli_parse_arguments(&command, &options, argc, argv);
    if (*options.operands && !command.operands)
        cli_die(EXIT_MISUSE, "%s takes no argument such as \"%s\"", command.name,
                *options.operands);
    if (!*options.operands && command.operands && *command.operands != '[')
        cli_die(EXIT_MISUSE, "usage: %s %s", command.name, command.operands);
    return verb->run(&options);
}

static int dispatch(int argc, char **argv)
{
    static const char *const help[] = {"--help", "-h", "help", NULL};
    static const char *const version[] = {"--version", "-V", "version", NULL};
    if (g_strv_contains(version, argv[0]))
        (void)puts("Crane " PACKAGE_VERSION);
    else if (!g_strv_contains(help, argv[0]))
        return run_verb(find_verb(argv[0]), argc, argv);
    else if (argc > 1)
        cli_print_help(&find_verb(argv[1])->command);
    else
        print_help(stdout);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_MISUSE;
    }
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0)
        cli_die(EXIT_FAILURE, "cannot write the output: %s", g_strerror(errno));
    return status;
}
