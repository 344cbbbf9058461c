/* strigger: sets, lists and clears the programs that run after events. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "compat/slurm/cli/cluster.h"
#include "compat/slurm/cli/options.h"
#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/syntax/trigger.h"
#include "compat/slurm/syntax/user.h"
#include "util/text.h"

#define BIT(event) (1U << TRIGGER__EVENT__##event)

enum {
    MAX_OFFSET = 32000,
    OF_JOBS = BIT(JOB_ENDED) | BIT(JOB_TIME_LIMIT),
    OF_ACCOUNTING = BIT(ACCOUNTING_LOST) | BIT(ACCOUNTING_BACK),
    OF_DATABASE = BIT(DATABASE_LOST) | BIT(DATABASE_BACK),
    OF_CONTROLLERS = BIT(ACCOUNTING_LOST) - BIT(CONTROLLER_FAILED),
};

struct settings {
    bool sets, gets, clears, no_header, quiet, names_nodes, names_user;
    int verbosity;
    const char *clusters;
    Trigger trigger; /* what is set, or else what to look for */
};

static void add_event(const CliUse *use)
{
    ((struct settings *)use->settings)->trigger.events |= (uint32_t)use->option->offset;
}

static void set_id(const CliUse *use)
{
    guint64 id;
    if (!g_ascii_string_to_unsigned(use->value, 10, 1, UINT32_MAX, &id, NULL))
        cli_die(EXIT_FAILURE, "Invalid %s %s", use->option->name, use->value);
    CLI_FIELD(use, uint32_t) = (uint32_t)id;
}

static void set_offset(const CliUse *use)
{
    gint64 offset;
    if (!g_ascii_string_to_signed(use->value, 10, -MAX_OFFSET, MAX_OFFSET, &offset, NULL))
        cli_die(EXIT_FAILURE, "The --offset parameter must be between +/-%d", MAX_OFFSET);
    CLI_FIELD(use, int32_t) = (int32_t)offset;
}

static void set_nodes(const CliUse *use)
{
    struct settings *settings = use->settings;
    settings->names_nodes = true;
    settings->trigger.nodes = use->value && strcmp(use->value, "*") != 0 ? (char *)use->value : "";
}

static void set_flags(const CliUse *use)
{
    if (g_ascii_strncasecmp(use->value, "perm", strlen("perm")) != 0)
        cli_die(EXIT_FAILURE, "Invalid flags %s", use->value);
    ((struct settings *)use->settings)->trigger.permanent = true;
}

static void set_user(const CliUse *use)
{
    struct settings *settings = use->settings;
    const struct passwd *user = slurm_user_find(use->value);
    if (!user)
        cli_die(EXIT_FAILURE, "Invalid --user %s", use->value);
    settings->names_user = true;
    settings->trigger.uid = user->pw_uid;
}

#define SETTING(field) offsetof(struct settings, field)
#define EVENT(name, letter, bits, text)                         \
    {                                                           \
        name, letter, CLI_FLAG, add_event, bits, .help = (text) \
    }

// clang-format off
static const CliOption options[] = {
    {"set", 0, CLI_FLAG, cli_set_true, SETTING(sets), .help = "set a trigger"},
    {"get", 0, CLI_FLAG, cli_set_true, SETTING(gets), .help = "list triggers"},
    {"clear", 0, CLI_FLAG, cli_set_true, SETTING(clears), .help = "remove triggers"},
    {"id", 'i', CLI_VALUE, set_id, SETTING(trigger.id), "ID", .help = "this trigger"},
    {"jobid", 'j', CLI_VALUE, set_id, SETTING(trigger.job), "JOB", .help = "this job, or its nodes"},
    {"node", 'n', CLI_OPTIONAL, set_nodes, .value_name = "NODES", .help = "these nodes, or all"},
    {"user", 0, CLI_VALUE, set_user, .value_name = "USER", .help = "this user's triggers"},
    {"program", 'p', CLI_VALUE, cli_set_text, SETTING(trigger.program), "PATH",
     .help = "what to run, with any arguments"},
    {"offset", 'o', CLI_VALUE, set_offset, SETTING(trigger.offset), "SECONDS",
     .help = "run so long after the event, or before a time limit"},
    {"flags", 0, CLI_VALUE, set_flags, .value_name = "PERM", .help = "keep it after it has run"},
    EVENT("down", 'd', BIT(NODE_DOWN), "when a node goes down"),
    EVENT("up", 'u', BIT(NODE_UP), "when it is up again"),
    EVENT("draining", 0, BIT(NODE_DRAINING), "when one that has jobs is drained"),
    EVENT("drained", 'D', BIT(NODE_DRAINED), "when a drained one has no job"),
    EVENT("fail", 'F', BIT(NODE_FAILING), "when one is failing"),
    EVENT("resume", 'R', BIT(NODE_RESUMED), "when one returns to service"),
    EVENT("idle", 'I', BIT(NODE_IDLE), "when one has been idle for the offset"),
    EVENT("fini", 'f', BIT(JOB_ENDED), "when the job ends"),
    EVENT("time", 't', BIT(JOB_TIME_LIMIT), "when it reaches its time limit"),
    EVENT("reconfig", 'r', BIT(RECONFIGURED), "when the configuration or a node's state changes"),
    EVENT("primary_slurmctld_failure", 'a', BIT(CONTROLLER_FAILED), "when the first controller fails"),
    EVENT("primary_slurmctld_resumed_operation", 'A', BIT(CONTROLLER_STARTED), "when it starts"),
    EVENT("primary_slurmctld_resumed_control", 'b', BIT(CONTROLLER_LEADS), "when it leads again"),
    EVENT("backup_slurmctld_failure", 'B', BIT(STANDBY_FAILED), "when a standby fails"),
    EVENT("backup_slurmctld_resumed_operation", 'c', BIT(STANDBY_STARTED), "when it is back"),
    EVENT("backup_slurmctld_assumed_control", 'C', BIT(STANDBY_LEADS), "when it takes over"),
    EVENT("primary_slurmctld_acct_buffer_full", 'e', BIT(BACKLOG_FULL),
          "when records are dropped that accounting has not read"),
    EVENT("primary_slurmdbd_failure", 'g', BIT(ACCOUNTING_LOST), "when accounting goes"),
    EVENT("primary_slurmdbd_resumed_operation", 'G', BIT(ACCOUNTING_BACK), "when it is back"),
    EVENT("primary_database_failure", 'h', BIT(DATABASE_LOST), "when its database fails"),
    EVENT("primary_database_resumed_operation", 'H', BIT(DATABASE_BACK), "when that is back"),
    EVENT("burst_buffer", 0, TRIGGER_BURST_BUFFER, NULL),
    EVENT("front_end", 0, TRIGGER_FRONT_END, NULL),
    {"clusters", 'M', CLI_VALUE, cli_set_text, SETTING(clusters), "NAME", "SLURM_CLUSTERS",
     "this cluster's name"},
    {"noheader", 'N', CLI_FLAG, cli_set_true, SETTING(no_header), .help = "print no header"},
    {"quiet", 'Q', CLI_FLAG, cli_set_true, SETTING(quiet), .help = "do not mind a refusal"},
    {"verbose", 'v', CLI_FLAG, cli_count, SETTING(verbosity), .help = "say what was done"},
    {"version", 'V', CLI_FLAG, cli_show_version, .help = "show the version"},
    {"help", 0, CLI_FLAG, cli_show_help, .help = "show this help"},
    {"usage", 0, CLI_FLAG, cli_show_usage, .help = "list the options briefly"},
    {0},
};
// clang-format on

static const CliCommand command = {
    .name = "strigger",
    .summary = "Sets, lists or clears programs that run on the controller's machine after events.",
    .tables = {options},
    .misuse_status = EXIT_FAILURE,
};

static void require(bool condition, const char *message)
{
    if (!condition)
        cli_die(EXIT_FAILURE, "%s", message);
}

static void check_trigger(const Trigger *trigger)
{
    g_autofree char *path = g_strndup(trigger->program, strcspn(trigger->program, " "));
    struct stat file;
    require(trigger->events, "You must specify a trigger");
    require(!(trigger->events & (TRIGGER_BURST_BUFFER | TRIGGER_FRONT_END)),
            "Crane has no burst buffers or front ends, so that event never happens");
    require(*path, "You must specify a --program value");
    require(trigger->job || !(trigger->events & OF_JOBS), "You must specify a --jobid value");
    require(*path == '/', "The --program value must start with \"/\"");
    require(stat(path, &file) == 0, "Invalid --program value, file not found");
    require(S_ISREG(file.st_mode), "Invalid --program value, not regular file");
    if (trigger->events & (BIT(STANDBY_FAILED) | BIT(STANDBY_STARTED)))
        cli_warning("Crane's leader does not watch its standbys, so that event never happens");
}

static void check_settings(const struct settings *settings)
{
    require(settings->sets + settings->gets + settings->clears == 1,
            "You must use exactly one of the following options: --set, --get or --clear");
    require(!settings->clears || settings->trigger.id || settings->trigger.job ||
                settings->names_user,
            "You must specify a --id, --jobid, or --user to clear");
    if (settings->sets)
        check_trigger(&settings->trigger);
}

static const char *resource_type(const Trigger *trigger)
{
    if (trigger->job)
        return "job";
    if (trigger->events & (OF_ACCOUNTING | OF_DATABASE))
        return trigger->events & OF_ACCOUNTING ? "slurmdbd" : "database";
    return trigger->events & OF_CONTROLLERS ? "slurmctld" : "node";
}

static bool is_wanted(const struct settings *settings, const Trigger *trigger)
{
    const Trigger *wanted = &settings->trigger;
    return (!wanted->id || wanted->id == trigger->id) &&
           (!wanted->job || wanted->job == trigger->job) &&
           (!wanted->events || wanted->events == trigger->events) &&
           (!settings->names_user || wanted->uid == trigger->uid) &&
           (!settings->names_nodes || !strcmp(resource_type(trigger), "node"));
}

static void print_trigger(const Trigger *trigger)
{
    const struct passwd *user = slurm_user_with_id(trigger->uid);
    g_autofree char *job = g_strdup_printf("%u", trigger->job);
    g_autoptr(GString) program = g_string_new(NULL);
    text_append_escaped(program, trigger->program);
    printf("%7u %-9s %7s %-35s %6d %-8s %-5s %s\n", trigger->id, resource_type(trigger),
           trigger->job      ? job
           : *trigger->nodes ? trigger->nodes
                             : "*",
           slurm_trigger_name(trigger->events), trigger->offset, user ? user->pw_name : "nobody",
           trigger->permanent ? "PERM" : "", program->str);
}

static bool list(const struct settings *settings, CraneClient *client, GError **error)
{
    g_autoptr(GPtrArray) triggers = g_ptr_array_new();
    bool has_header = settings->no_header;
    if (!crane_list_triggers(client, triggers, error))
        return false;
    for (guint i = 0; i < triggers->len; i++) {
        if (!is_wanted(settings, triggers->pdata[i]))
            continue;
        if (!has_header)
            puts("TRIG_ID RES_TYPE   RES_ID TYPE                                OFFSET USER     "
                 "FLAGS PROGRAM");
        has_header = true;
        print_trigger(triggers->pdata[i]);
    }
    return true;
}

static bool clear(struct settings *settings, CraneClient *client, GError **error)
{
    ClearTriggers which = CLEAR_TRIGGERS__INIT;
    which.id = settings->trigger.id;
    which.job = settings->trigger.job;
    which.uids = &settings->trigger.uid;
    which.n_uids = settings->names_user;
    return crane_clear_triggers(client, &which, error);
}

int main(int argc, char **argv)
{
    struct settings settings = {.trigger = TRIGGER__INIT};
    g_autoptr(GError) error = NULL;
    cli_parse_arguments(&command, &settings, argc, argv);
    check_settings(&settings);
    g_autoptr(CliCluster) cluster = cli_cluster_open(settings.clusters);
    if (settings.sets   ? crane_set_trigger(cluster->client, &settings.trigger, &error)
        : settings.gets ? list(&settings, cluster->client, &error)
                        : clear(&settings, cluster->client, &error)) {
        if (settings.verbosity && !settings.gets)
            cli_info(settings.sets ? "trigger set" : "triggers cleared");
        return !cli_flush_output();
    }
    if (settings.quiet && !settings.gets && !cli_needs_cause(error))
        return EXIT_SUCCESS;
    cli_print_refusal(settings.sets   ? "slurm_set_trigger"
                      : settings.gets ? "slurm_get_triggers"
                                      : "slurm_clear_trigger",
                      error);
    return EXIT_FAILURE;
}
