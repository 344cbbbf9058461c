/* Reads the jobs, the cluster and the accounts that the options name. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "compat/slurm/cli/cluster.h"
#include "compat/slurm/cli/print.h"
#include "compat/slurm/conf/conf.h"
#include "compat/slurm/trace/sacct_trace.h"
#include "crane/sim/sim.h"
#include "crane/verbs.h"
#include "sim/machine.h"
#include "sim/swf.h"
#include "sim/synthetic.h"
#include "sim/thinning.h"
#include "util/hostlist.h"

enum {
    DEFAULT_CPUS = 1024,
    DEFAULT_JOBS = 10000,
    DEFAULT_LOAD_PERCENT = 80,
};

static void read_trace(struct scenario *scenario, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Lines) lines = lines_open(path, &error);
    char *first = lines ? lines_next(lines, &error) : NULL;
    struct trace *trace = scenario->trace = trace_create();
    if (first)
        (swf_starts_with(first) ? swf_read : sacct_trace_read)(trace, lines, first, &error);
    if (error)
        cli_die(EXIT_FAILURE, "%s", error->message);
    trace_finish(trace);
    sim_print_omissions("the trace", trace->omissions);
    if (!trace->jobs->len)
        cli_die(EXIT_FAILURE, "%s has no job that ran", path);
}

static const PartitionConfig *default_partition(const Cluster *cluster)
{
    const PartitionConfig *found = NULL;
    for (size_t i = 0; i < cluster->n_partitions; i++)
        found = cluster->partitions[i]->is_default ? cluster->partitions[i] : found;
    if (!found)
        cli_die(EXIT_FAILURE, "made-up jobs need a default partition, and there is none");
    return found;
}

static bool add_name(const char *name, void *names)
{
    g_hash_table_add(names, g_strdup(name));
    return true;
}

/* The jobs are made to suit the default partition. */
static struct trace *make_up_trace(const Cluster *cluster, const struct sim_options *options)
{
    const PartitionConfig *partition = default_partition(cluster);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    uint64_t cpus = 0, smallest = UINT32_MAX;
    hostlist_foreach(partition->nodes, add_name, names, NULL);
    for (size_t i = 0; i < cluster->n_nodes; i++) {
        const NodeConfig *node = cluster->nodes[i];
        uint32_t own = g_hash_table_contains(names, node->name) ? machine_node_cpus(node) : 0;
        cpus += own;
        smallest = own ? MIN(smallest, own) : smallest;
    }
    uint64_t allowed = partition->max_nodes ? partition->max_nodes * smallest : UINT64_MAX;
    cpus = CLAMP(cpus, 1, TRACE_MAX_CPUS);
    return synthetic_trace(&(struct synthetic_setup){
        .jobs = options->jobs ? options->jobs : DEFAULT_JOBS,
        .cpus = (uint32_t)cpus,
        .widest = (uint32_t)CLAMP(cpus / 2, 1, allowed),
        .longest = partition->max_time ? partition->max_time : UINT32_MAX,
        .load = (options->load_percent ? options->load_percent : DEFAULT_LOAD_PERCENT) / 100.0,
        .seed = MAX(options->seed, 1),
    });
}

static const Cluster *read_cluster(Arena *arena, const char *path)
{
    g_autoptr(GError) error = NULL;
    const struct slurm_conf *conf = slurm_conf_read(arena, path, NULL, &error);
    if (!conf) {
        slurm_conf_explain_error("crane", error);
        exit(EXIT_FAILURE);
    }
    for (char **warning = conf->warnings; *warning; warning++)
        cli_warning("%s", *warning);
    if (conf->site->predictor)
        cli_warning("the outside predictor is not asked: jobs get the built-in prediction");
    return conf->cluster;
}

static GPtrArray *list_accounts(CliCluster *cluster, ListAccounts__Kind kind)
{
    g_autoptr(GError) error = NULL;
    AccountFilter filter = ACCOUNT_FILTER__INIT;
    GPtrArray *rows = g_ptr_array_new();
    filter.with_removed = true; /* ids must have no gaps */
    if (!crane_list_accounts(cluster->client, kind, &filter, rows, &error))
        cli_die(EXIT_FAILURE, "cannot read the running cluster's accounts: %s", error->message);
    return rows;
}

static void *copy_in(Arena *arena, const ProtobufCMessage *message)
{
    ProtobufCBinaryData packed = arena_pack(arena, message);
    return arena_unpack(arena, message->descriptor, packed.data, packed.len);
}

static int compare_depths(const void *left, const void *right)
{
    const AssociationRow *a = *(const AssociationRow *const *)left;
    const AssociationRow *b = *(const AssociationRow *const *)right;
    return (int)(a->n_path + !!*a->own->user) - (int)(b->n_path + !!*b->own->user);
}

static AccountsChange *read_accounts(Arena *arena)
{
    g_autoptr(CliCluster) cluster = cli_cluster_open(NULL);
    const Policy *rules = cli_cluster_view(cluster)->policy;
    if ((rules->private_users || rules->private_accounts) && !cluster->view->caller_is_admin)
        cli_die(EXIT_FAILURE, "--accounts needs an administrator, since accounts are private here");
    g_autoptr(GPtrArray) qos = list_accounts(cluster, LIST_ACCOUNTS__KIND__QOS);
    g_autoptr(GPtrArray) users = list_accounts(cluster, LIST_ACCOUNTS__KIND__USERS);
    g_autoptr(GPtrArray) rows = list_accounts(cluster, LIST_ACCOUNTS__KIND__ASSOCIATIONS);
    AccountsChange *all = arena_message(arena, &accounts_change__descriptor);
    for (size_t i = 0; i < qos->len; i++)
        arena_append(arena, all, qos, copy_in(arena, qos->pdata[i]));
    for (size_t i = 0; i < users->len; i++) {
        arena_append(arena, all, users, copy_in(arena, &((UserRow *)users->pdata[i])->user->base));
        all->users[i]->has_uid = false; /* the simulator gives its own */
    }
    g_ptr_array_sort(rows, compare_depths);
    for (size_t i = 0; i < rows->len; i++)
        arena_append(arena, all, associations,
                     copy_in(arena, &((AssociationRow *)rows->pdata[i])->own->base));
    return all;
}

static bool is_same_file(const char *left, const char *right)
{
    struct stat a, b;
    return left && right && stat(left, &a) == 0 && stat(right, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static void check_options(const struct sim_options *options, const char *conf)
{
    if (is_same_file(options->report, options->trace) || is_same_file(options->report, conf))
        cli_die(EXIT_MISUSE, "--report would overwrite %s, which is to be read", options->report);
    for (size_t i = 0; i < options->policy_count; i++) {
        if (is_same_file(options->report, options->policies[i].plugin))
            cli_die(EXIT_MISUSE, "--report would overwrite the plug-in %s", options->report);
    }
    if (options->trace && (options->jobs || (options->seed && !options->load_percent)))
        cli_die(EXIT_MISUSE, "--jobs and --seed are for made-up jobs, and not for --trace, unless "
                             "--seed is for --load");
    if (conf && options->cpus)
        cli_die(EXIT_MISUSE, "--cpus is for a pool, and not for --conf");
    if (conf && options->power.node_cpus)
        cli_die(EXIT_MISUSE, "--node-cpus is for a pool, and not for --conf");
    if (!conf && options->accounts)
        cli_die(EXIT_MISUSE, "--accounts needs --conf");
}

static void load_cluster(struct scenario *scenario, const struct sim_options *options,
                         const char *conf)
{
    Arena *arena = scenario->arena;
    if (conf) {
        scenario->cluster = read_cluster(arena, conf);
        scenario->machine =
            arena_printf(arena, "the %zu nodes and %" PRIu64 " CPUs of %s",
                         scenario->cluster->n_nodes, machine_cpus(scenario->cluster), conf);
        return;
    }
    uint32_t cpus = options->cpus     ? options->cpus
                    : scenario->trace ? trace_cpus(scenario->trace)
                                      : DEFAULT_CPUS;
    scenario->cluster = machine_pool(arena, cpus);
    scenario->machine = arena_printf(arena, "one pool of %u CPUs", cpus);
}

static void mix_forms(struct scenario *scenario, const struct sim_options *options)
{
    Arena *arena = scenario->arena;
    Policy *policy = scenario->cluster->policy;
    scenario->mix = (struct form_mix){options->moldable_percent, options->coscheduled_percent};
    if (options->coscheduled_percent && !policy->coscheduling)
        cli_die(EXIT_MISUSE,
                "--coscheduled needs a --conf whose crane.conf has CoschedulingMatrix");
    if (options->moldable_percent && !policy->molding)
        policy->molding = arena_message(arena, &molding_policy__descriptor);
    if (options->mold_efficiency && !options->moldable_percent)
        cli_die(EXIT_MISUSE, "--mold-efficiency needs --moldable");
    if (options->mold_efficiency)
        policy->molding->least_efficiency = options->mold_efficiency;
    if (options->moldable_percent)
        scenario->source = arena_printf(arena, "%s, %u%% of them moldable with made-up speed-ups",
                                        scenario->source, options->moldable_percent);
    if (options->coscheduled_percent)
        scenario->source = arena_printf(arena, "%s, %u%% of them co-scheduled", scenario->source,
                                        options->coscheduled_percent);
}

static void thin_trace(struct scenario *scenario, const struct sim_options *options)
{
    uint64_t cpus = machine_cpus(scenario->cluster);
    double load = 100 * thinning_load(scenario->trace, cpus);
    if (load < options->load_percent)
        cli_die(EXIT_FAILURE, "--load can only thin a trace, and this one's load is %.1f%%", load);
    thinning_apply(scenario->trace, cpus, options->load_percent / 100.0, MAX(options->seed, 1));
}

/* Where power is compared, a pool's nodes are switched one by one. */
static void count_nodes(struct scenario *scenario)
{
    const Cluster *cluster = scenario->cluster;
    for (size_t i = 0; i < cluster->n_nodes; i++)
        scenario->nodes += machine_node_cpus(cluster->nodes[i]) > 0;
    if (!scenario->is_pool)
        return;
    uint32_t cpus = (uint32_t)machine_cpus(cluster), size = scenario->power.node_cpus;
    size = size ? size : saving_node_cpus(scenario->trace, cpus);
    scenario->nodes = cpus / size;
    if (!scenario->power.count)
        return;
    if (cpus % size || scenario->nodes > SAVING_MAX_NODES)
        cli_die(EXIT_MISUSE, "--node-cpus must part the pool's %u CPUs into at most %d equal nodes",
                cpus, SAVING_MAX_NODES);
    scenario->cluster = saving_split_pool(scenario->arena, cluster, size);
    scenario->machine = arena_printf(scenario->arena, "%s in %" PRIu64 " nodes", scenario->machine,
                                     scenario->nodes);
}

void scenario_load(struct scenario *scenario, const struct sim_options *options, const char *conf)
{
    check_options(options, conf);
    *scenario = (struct scenario){arena_create(), .is_pool = !conf};
    if (options->trace)
        read_trace(scenario, options->trace);
    load_cluster(scenario, options, conf);
    if (options->accounts && !*scenario->cluster->policy->default_qos)
        cli_die(EXIT_FAILURE, "--accounts needs a slurm.conf with accounting, and %s has none",
                conf);
    scenario->accounts = options->accounts ? read_accounts(scenario->arena) : NULL;
    if (!scenario->trace)
        scenario->trace = make_up_trace(scenario->cluster, options);
    scenario->power = power_settle(options->power, scenario->cluster);
    count_nodes(scenario);
    if (options->trace && options->load_percent)
        thin_trace(scenario, options);
    unsigned jobs = scenario->trace->jobs->len;
    scenario->source = options->trace
                           ? arena_printf(scenario->arena, "%u jobs of %s", jobs, options->trace)
                           : arena_printf(scenario->arena, "%u made-up jobs", jobs);
    mix_forms(scenario, options);
}

void scenario_clear(struct scenario *scenario)
{
    trace_destroy(scenario->trace);
    arena_destroy(scenario->arena);
}
