/* scancel's options, and the filter that they make. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compat/slurm/cli/options.h"
#include "compat/slurm/cli/print.h"
#include "compat/slurm/control/scancel/scancel.h"
#include "compat/slurm/syntax/host_file.h"
#include "compat/slurm/syntax/signals.h"
#include "compat/slurm/syntax/user.h"
#include "util/hostlist.h"

#define SETTING(member) offsetof(struct scancel_settings, member)

static void set_signal(const CliUse *use)
{
    if (slurm_signal_parse(use->value, &CLI_FIELD(use, uint32_t)))
        return;
    cli_plain("Unknown job signal: %s", use->value);
    exit(EXIT_FAILURE);
}

static void set_state(const CliUse *use)
{
    struct scancel_settings *settings = use->settings;
    settings->state = use->value;
    settings->states = (struct state_set){0};
    if (state_set_add(&settings->states, use->value))
        return;
    cli_plain("Invalid job state specified: %s", use->value);
    cli_plain("Valid job states are PENDING, RUNNING, and SUSPENDED");
    exit(EXIT_FAILURE);
}

static void set_me(const CliUse *use)
{
    static char uid[sizeof "4294967295"];
    g_snprintf(uid, sizeof uid, "%u", getuid());
    CLI_FIELD(use, const char *) = uid;
}

static const CliOption filters[] = {
    {"account", 'A', CLI_VALUE, cli_set_text, SETTING(account), .value_name = "ACCOUNT",
     .variables = "SCANCEL_ACCOUNT", .help = "only jobs of this account"},
    {"name", 'n', CLI_VALUE, cli_set_text, SETTING(name), .value_name = "NAME",
     .variables = "SCANCEL_NAME", .help = "only jobs of this name"},
    {"jobname", 0, CLI_VALUE, cli_set_text, SETTING(name), .help = NULL},
    {"me", 0, CLI_FLAG, set_me, SETTING(user), .help = "only your own jobs"},
    {"nodelist", 'w', CLI_VALUE, cli_set_text, SETTING(nodes), .value_name = "NODES",
     .help = "only jobs on any of these nodes; with a /, a file of them"},
    {"partition", 'p', CLI_VALUE, cli_set_text, SETTING(partition), .value_name = "PARTITION",
     .variables = "SCANCEL_PARTITION", .help = "only jobs in this partition"},
    {"qos", 'q', CLI_VALUE, cli_set_text, SETTING(qos), .value_name = "QOS",
     .variables = "SCANCEL_QOS", .help = "only jobs with this quality of service"},
    {"reservation", 'R', CLI_VALUE, cli_set_text, SETTING(reservation), .value_name = "NAME",
     .help = "only jobs in this reservation"},
    {"state", 't', CLI_VALUE, set_state, .value_name = "STATE", .variables = "SCANCEL_STATE",
     .help = "only PENDING, RUNNING or SUSPENDED jobs"},
    {"user", 'u', CLI_VALUE, cli_set_text, SETTING(user), .value_name = "USER",
     .variables = "SCANCEL_USER", .help = "only this user's jobs"},
    {"wckey", 0, CLI_VALUE, cli_set_text, SETTING(wckey), .value_name = "KEY",
     .variables = "SCANCEL_WCKEY", .help = "only jobs with this workload key"},
    {0},
};

static const CliOption manners[] = {
    {"signal", 's', CLI_VALUE, set_signal, SETTING(signal), .value_name = "SIGNAL",
     .help = "send this signal to the steps, and leave the job running"},
    {"batch", 'b', CLI_FLAG, cli_set_true, SETTING(batch),
     .help = "signal the script's shell alone"},
    {"full", 'f', CLI_FLAG, cli_set_true, SETTING(full),
     .help = "signal the script's shell, its children and the steps"},
    {"interactive", 'i', CLI_FLAG, cli_set_true, SETTING(interactive),
     .help = "ask about each job first"},
    {"quiet", 'Q', CLI_FLAG, cli_set_true, SETTING(quiet),
     .help = "say nothing of jobs that have already ended"},
    {"verbose", 'v', CLI_FLAG, cli_count, SETTING(verbosity), .help = "name each job"},
    {"clusters", 'M', CLI_VALUE, cli_set_text, SETTING(clusters), .value_name = "NAME",
     .variables = "SLURM_CLUSTERS", .help = "this cluster's name, or all; implies --ctld"},
    {"cluster", 0, CLI_VALUE, cli_set_text, SETTING(clusters), .help = NULL},
    {"ctld", 0, CLI_FLAG, cli_set_true, SETTING(ctld),
     .help = "exit with 0 even if some jobs are refused"},
    {"sibling", 0, CLI_VALUE, cli_set_text, SETTING(sibling), .value_name = "CLUSTER",
     .help = "remove a sibling of a federated job"},
    {"cron", 'c', CLI_FLAG, cli_set_true, SETTING(cron), .help = "cancel jobs of scrontab too"},
    {"hurry", 'H', CLI_FLAG, cli_need_nothing, .help = "stage out no burst buffer"},
    {"version", 'V', CLI_FLAG, cli_show_version, .help = "show the version"},
    {"help", 0, CLI_FLAG, cli_show_help, .help = "show this help"},
    {"usage", 0, CLI_FLAG, cli_show_usage, .help = "list the options briefly"},
    {0},
};

static const CliCommand command = {
    .name = "scancel",
    .operands = "[JOB[_TASKS][.STEP]...]",
    .summary = "Cancels or signals the jobs that are named and that pass every filter.",
    .tables = {filters, manners},
    .misuse_status = EXIT_FAILURE,
};

/* Unlike other commands' flags, these have variables that are "true", "T", "false" or "F". */
static void read_flag_variables(struct scancel_settings *settings)
{
    static const char *const flags[] = {"batch", "ctld",        "cron",   "full",
                                        "hurry", "interactive", "verbose"};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        g_autofree char *capitals = g_ascii_strup(flags[i], -1);
        g_autofree char *variable = g_strconcat("SCANCEL_", capitals, NULL);
        const char *value = getenv(variable);
        if (!value || !g_ascii_strcasecmp(value, "false") || !g_ascii_strcasecmp(value, "F"))
            continue;
        if (!g_ascii_strcasecmp(value, "true") || !g_ascii_strcasecmp(value, "T"))
            cli_apply(&command, settings, CLI_FROM_VARIABLE, flags[i], NULL);
        else
            cli_error("Unrecognized %s value: %s", variable, value);
    }
}

int scancel_parse_options(struct scancel_settings *settings, int argc, char **argv)
{
    read_flag_variables(settings);
    cli_parse_variables(&command, settings);
    int first = cli_parse_arguments(&command, settings, argc, argv);
    if (settings->user) {
        const struct passwd *user = slurm_user_find(settings->user);
        if (!user)
            cli_die(EXIT_FAILURE, "Invalid user name: %s", settings->user);
        settings->uid = user->pw_uid;
        settings->user = g_intern_string(user->pw_name);
    }
    if (settings->quiet)
        settings->verbosity = 0;
    settings->ctld = (settings->ctld || settings->clusters) && !settings->interactive;
    return first;
}

static const char *state_name(const struct scancel_settings *settings)
{
    uint32_t states = settings->states.states;
    return states ? slurm_base_state_name((JobState)g_bit_nth_lsf(states, -1)) : settings->state;
}

void scancel_describe_filters(const struct scancel_settings *settings, GString *out)
{
    const char *const pairs[][2] = {
        {"account", settings->account},  {"job_name", settings->name},
        {"nodelist", settings->nodes},   {"partition", settings->partition},
        {"qos", settings->qos},          {"reservation", settings->reservation},
        {"state", state_name(settings)}, {"user_name", settings->user},
        {"wckey", settings->wckey},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        if (pairs[i][1])
            g_string_append_printf(out, "%s=%s ", pairs[i][0], pairs[i][1]);
    }
}

bool scancel_has_filters(const struct scancel_settings *settings)
{
    g_autoptr(GString) description = g_string_new(NULL);
    scancel_describe_filters(settings, description);
    return description->len > 0;
}

/* To the controller no nodes mean any nodes, so an empty list must not reach it. */
static bool filter_nodes(Scancel *scancel, const char *nodes)
{
    g_autoptr(GError) error = NULL;
    const char *list = strchr(nodes, '/') ? host_file_read(scancel->arena, nodes, &error) : nodes;
    gssize count = list ? hostlist_count(list, &error) : -1;
    if (count < 0)
        cli_die(EXIT_FAILURE, "%s", error->message);
    scancel->filter.nodes = (char *)list;
    return count > 0;
}

static size_t filter_by(Arena *arena, char ***field, const char *value)
{
    *field = arena_memdup(arena, &value, sizeof value);
    return value != NULL;
}

bool scancel_build_filter(Scancel *scancel)
{
    const struct scancel_settings *settings = &scancel->settings;
    JobFilter *filter = &scancel->filter;
    Arena *arena = scancel->arena;
    job_filter__init(filter);
    filter->n_accounts = filter_by(arena, &filter->accounts, settings->account);
    filter->n_names = filter_by(arena, &filter->names, settings->name);
    filter->n_partitions = filter_by(arena, &filter->partitions, settings->partition);
    filter->n_qos = filter_by(arena, &filter->qos, settings->qos);
    filter->n_reservations = filter_by(arena, &filter->reservations, settings->reservation);
    filter->n_wckeys = filter_by(arena, &filter->wckeys, settings->wckey);
    filter->ignore_case = !settings->name;
    if (settings->user)
        arena_append(arena, filter, uids, settings->uid);
    filter->states = settings->states.states & ACTIVE_STATES;
    if (settings->nodes && !filter_nodes(scancel, settings->nodes))
        return false;
    return !settings->state || filter->states;
}
