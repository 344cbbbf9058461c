#include "crane/sim/options.h"

#include <string.h>

#include "compat/slurm/cli/print.h"
#include "crane/verbs.h"
#include "sim/trace.h"

enum {
    MAX_LOAD_PERCENT = 1000
};

static void set_number(const CliUse *use, uint32_t most)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(use->value, 10, 1, most, &number, NULL))
        cli_die(EXIT_MISUSE, "--%s takes a number from 1 to %u, not \"%s\"", use->option->name,
                most, use->value);
    CLI_FIELD(use, uint32_t) = (uint32_t)number;
}

static void set_cpus(const CliUse *use)
{
    set_number(use, TRACE_MAX_CPUS);
}

static void set_jobs(const CliUse *use)
{
    set_number(use, TRACE_MAX_JOBS);
}

static void set_load(const CliUse *use)
{
    set_number(use, MAX_LOAD_PERCENT);
}

static void set_seed(const CliUse *use)
{
    set_number(use, UINT32_MAX);
}

static void set_efficiency(const CliUse *use)
{
    set_number(use, 99);
}

static void set_share(const CliUse *use)
{
    guint64 percent;
    if (!g_ascii_string_to_unsigned(use->value, 10, 0, 100, &percent, NULL))
        cli_die(EXIT_MISUSE, "--%s takes a number from 0 to 100, not \"%s\"", use->option->name,
                use->value);
    CLI_FIELD(use, uint32_t) = (uint32_t)percent;
    ((struct options *)use->settings)->sim.mixes_forms = true;
}

/* NAME, FILE or NAME+FILE. */
static struct sim_policy parse_policy(const char *text)
{
    if (g_str_has_suffix(text, ".lua") || g_str_has_suffix(text, ".so")) {
        const char *kept = g_intern_string(text);
        size_t length = strcspn(text, "+");
        g_autofree char *base = g_strndup(text, length);
        const struct discipline *discipline = discipline_named(base);
        bool has_base = discipline || g_ascii_strcasecmp(base, AS_CONFIGURED) == 0;
        return (struct sim_policy){kept, discipline, has_base ? kept + length + 1 : kept};
    }
    const struct discipline *discipline = discipline_named(text);
    if (!discipline && g_ascii_strcasecmp(text, AS_CONFIGURED) != 0)
        cli_die(EXIT_MISUSE,
                "there is no policy \"%s\": there are " AS_CONFIGURED ", " DISCIPLINE_NAMES
                ". A plug-in's file ends in .lua or .so",
                text);
    return (struct sim_policy){discipline ? discipline->name : AS_CONFIGURED, discipline, NULL};
}

static void add_policy(struct sim_options *options, const char *text)
{
    struct sim_policy policy = parse_policy(text);
    for (size_t i = 0; i < options->policy_count; i++) {
        if (g_str_equal(options->policies[i].name, policy.name))
            return;
    }
    if (options->policy_count == SIM_MAX_POLICIES)
        cli_die(EXIT_MISUSE, "at most %d policies can be compared at once", SIM_MAX_POLICIES);
    options->policies[options->policy_count++] = policy;
}

static void add_policies(const CliUse *use)
{
    g_auto(GStrv) names = g_strsplit(use->value, ",", -1);
    for (char **name = names; *name; name++)
        add_policy(&CLI_FIELD(use, struct sim_options), g_strstrip(*name));
    if (!*names)
        cli_die(EXIT_MISUSE, "--policy is empty");
}

#define AT(field) offsetof(struct options, sim.field)

const CliOption sim_option_table[] = {
    {"trace", 't', CLI_VALUE, cli_set_text, AT(trace), .value_name = "FILE",
     .help = "replay this Standard Workload Format or `sacct -P` file, gzipped or not; - is "
             "standard input"},
    {"policy", 'p', CLI_VALUE, add_policies, offsetof(struct options, sim), .value_name = "LIST",
     .help = "one or more of " AS_CONFIGURED " (the default), " DISCIPLINE_NAMES
             "; a plug-in's FILE.lua or FILE.so; or NAME+FILE"},
    {"conf", 'f', CLI_VALUE, cli_set_text, offsetof(struct options, conf), .value_name = "FILE",
     .help = "on the nodes and rules of this slurm.conf, and not on one pool of CPUs"},
    {"accounts", 0, CLI_FLAG, cli_set_true, AT(accounts),
     .help = "with the accounts, QOS and limits of the running cluster"},
    {"cpus", 'c', CLI_VALUE, set_cpus, AT(cpus), .value_name = "N",
     .help = "the size of the pool, in place of the trace's"},
    {"jobs", 'j', CLI_VALUE, set_jobs, AT(jobs), .value_name = "N",
     .help = "with no trace, make up so many jobs (10000)"},
    {"load", 0, CLI_VALUE, set_load, AT(load_percent), .value_name = "PERCENT",
     .help = "that are so much of what the cluster can do (80); or thin the trace to that"},
    {"seed", 0, CLI_VALUE, set_seed, AT(seed), .value_name = "N",
     .help = "from these random numbers (1)"},
    {"moldable", 0, CLI_VALUE, set_share, AT(moldable_percent), .value_name = "PERCENT",
     .help = "let so many of the jobs run at a quarter to four times their size"},
    {"mold-efficiency", 0, CLI_VALUE, set_efficiency, AT(mold_efficiency), .value_name = "PERCENT",
     .help = "with this MoldingEfficiency"},
    {"coscheduled", 0, CLI_VALUE, set_share, AT(coscheduled_percent), .value_name = "PERCENT",
     .help = "let so many share nodes, by the CoschedulingMatrix of --conf"},
    {"power", 0, CLI_VALUE, power_add_savings, AT(power), .value_name = "LIST",
     .help =
         "one or more of on, fixed[:SECONDS] and forecast[:SECONDS]: how idle nodes are powered"},
    {"power-model", 0, CLI_VALUE, power_set_model, AT(power), .value_name = "LIST",
     .help = "a node's watts and seconds (busy=190,idle=95,off=10,boot=125,boot_time=150, "
             "shutdown=100,shutdown_time=10)"},
    {"power-reserve", 0, CLI_VALUE, power_set_reserve, AT(power), .value_name = "PERCENT",
     .help = "the forecast's PowerReserve"},
    {"node-cpus", 0, CLI_VALUE, set_cpus, AT(power.node_cpus), .value_name = "N",
     .help = "the size of the pool's nodes (the most that every job fills)"},
    {"json", 0, CLI_FLAG, cli_set_true, AT(json), .help = "print the figures as JSON"},
    {"report", 0, CLI_VALUE, cli_set_text, AT(report), .value_name = "FILE",
     .help = "also write a web page that compares the policies"},
    {0},
};
