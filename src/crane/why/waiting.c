/* Why a pending job waits: a rule for each of the controller's reasons. */
#include "compat/slurm/view/states.h"
#include "crane/why/inquiry.h"
#include "model/job.h"

typedef void partition_rule(struct inquiry *inquiry, const PartitionRow *partition);

static void explain_unconsidered(struct inquiry *inquiry)
{
    why_say(inquiry, "Nothing holds it back, and the scheduler is about to consider it.");
}

static void say_size(struct inquiry *inquiry)
{
    const JobRow *row = inquiry->job.row;
    if (row->cpus > 1)
        why_say(inquiry, "In all, it asks for %u CPUs on %s.", row->cpus,
                why_count(inquiry, row->node_count, "node"));
}

static void say_forecast(struct inquiry *inquiry)
{
    const JobRow *row = inquiry->job.row;
    if (row->start_time > inquiry->viewer->now)
        why_say(inquiry, "It is expected to start by %s%s%s.", why_time(inquiry, row->start_time),
                *row->expected_nodes ? " on " : "", row->expected_nodes);
    else if (row->estimated_start > inquiry->viewer->now)
        why_say(inquiry, "If running jobs use all their time, it can start at %s at the earliest.",
                why_time(inquiry, row->estimated_start));
}

static void explain_resources(struct inquiry *inquiry, const PartitionRow *partition)
{
    why_advise(inquiry, "Wait for running jobs to end, or ask for less.");
    why_explain_unavailable(inquiry, partition->config->nodes);
}

static void explain_priority(struct inquiry *inquiry, const PartitionRow *partition)
{
    if (!why_explain_plugin(inquiry))
        why_explain_jobs_ahead(inquiry, partition);
    if (inquiry->viewer->cluster->policy->strict_order)
        why_advise(inquiry, "Wait: this cluster starts jobs strictly in order.");
    else
        why_advise(inquiry,
                   "Wait. With a shorter time limit it may run in a gap before them: "
                   "scontrol update JobId=%s TimeLimit=TIME",
                   inquiry->id);
}

static void explain_licences(struct inquiry *inquiry)
{
    g_autoptr(GString) names = g_string_new(NULL);
    const Resources *resources = inquiry->job.resources;
    for (size_t i = 0; i < resources->n_licences; i++)
        g_string_append_printf(names, "%s%s", i ? "," : "", resources->licences[i]->name);
    why_explain_other_reservation(inquiry);
    why_advise(inquiry, "Wait for the jobs that hold licences: squeue -t R -L %s", names->str);
}

static void explain_user_hold(struct inquiry *inquiry)
{
    why_say(inquiry, "It is held, and its owner may release it.");
    why_advise(inquiry, "Release it: scontrol release %s", inquiry->id);
}

static void explain_admin_hold(struct inquiry *inquiry)
{
    why_say(inquiry, "An administrator has held it.");
    if (*inquiry->job.spec->admin_comment)
        why_say(inquiry, "Their comment is: %s", inquiry->job.spec->admin_comment);
    why_advise(inquiry, "Ask an administrator to run: scontrol release %s", inquiry->id);
}

static void explain_requeue_hold(struct inquiry *inquiry)
{
    const Outcome *outcome = inquiry->job.outcome;
    why_say(inquiry, "It was held when it was requeued.");
    if (*outcome->detail)
        why_say(inquiry, "Its last run went wrong: %s.", outcome->detail);
    else if (outcome->exit_code)
        why_say(inquiry, "Its last run exited with status %u.", outcome->exit_code);
    why_advise(inquiry, "Release it: scontrol release %s", inquiry->id);
}

static void explain_begin_time(struct inquiry *inquiry)
{
    const JobRow *row = inquiry->job.row;
    int64_t when = MAX(inquiry->job.spec->begin_time, row->eligible_time);
    if (when > inquiry->job.spec->begin_time)
        why_say(inquiry, "A job that is requeued waits %s before it starts again (cred_expire).",
                why_count(inquiry, inquiry->viewer->cluster->policy->requeue_delay, "second"));
    why_say(inquiry, "It may not start before %s, and it is now %s.", why_time(inquiry, when),
            why_time(inquiry, inquiry->viewer->now));
    why_advise(inquiry, "Wait, or start it sooner: scontrol update JobId=%s StartTime=now",
               inquiry->id);
}

static void explain_job_group(struct inquiry *inquiry)
{
    const JobExtras *extras = inquiry->job.spec->extras;
    why_say(inquiry, "Its job group %s, or one above that, is at its limit of jobs.",
            extras ? extras->group : "");
    why_advise(inquiry, "See the limits: bjgroup");
}

static void explain_throttle(struct inquiry *inquiry)
{
    const JobRow *row = inquiry->job.row;
    JobRef array = JOB_REF__INIT;
    array.id = row->array_id;
    JobFilter filter = JOB_FILTER__INIT;
    filter.jobs = (JobRef *[]){&array};
    filter.n_jobs = 1;
    filter.states = 1U << JOB_STATE__RUNNING | 1U << JOB_STATE__SUSPENDED;
    filter.completing = true;
    g_autoptr(GPtrArray) running = why_list_jobs(inquiry->viewer, &filter, ROW_ID);
    why_say(inquiry, "The array may run %s at once, and is running %u.",
            why_count(inquiry, row->throttle, "task"), running->len);
    why_advise(inquiry, "Wait, or raise the limit: scontrol update JobId=%u ArrayTaskThrottle=N",
               row->array_id);
}

static void advise_other_partition(struct inquiry *inquiry)
{
    if (inquiry->viewer->cluster->n_partitions > 1)
        why_advise(inquiry,
                   "Or move it to one that sinfo lists: scontrol update JobId=%s Partition=NAME",
                   inquiry->id);
}

static void explain_closed(struct inquiry *inquiry, const PartitionRow *partition)
{
    const PartitionConfig *config = partition->config;
    bool down = config->state == PARTITION_CONFIG__STATE__DOWN;
    if (!down && config->state != PARTITION_CONFIG__STATE__INACTIVE)
        return;
    why_say(inquiry, "Partition %s is %s, so it starts no jobs.", config->name,
            down ? "down" : "inactive");
    why_advise(inquiry, "Ask an administrator to run: scontrol update PartitionName=%s State=UP",
               config->name);
    advise_other_partition(inquiry);
}

static void explain_time_limit(struct inquiry *inquiry, const PartitionRow *partition)
{
    const PartitionConfig *config = partition->config;
    uint32_t limit = inquiry->job.row->time_limit;
    if (config->max_time && limit > config->max_time)
        why_advise(inquiry,
                   "Cut its %s to the MaxTime of %s: scontrol update JobId=%s TimeLimit=%s",
                   why_duration(inquiry, limit), config->name, inquiry->id,
                   why_duration(inquiry, config->max_time));
    advise_other_partition(inquiry);
}

static void explain_node_limit(struct inquiry *inquiry, const PartitionRow *partition)
{
    const PartitionConfig *config = partition->config;
    uint32_t most = MIN(config->max_nodes ? config->max_nodes : UINT32_MAX, partition->node_count);
    uint32_t count = MAX(MIN(inquiry->job.row->node_count, most), config->min_nodes);
    if (count && count != inquiry->job.row->node_count)
        why_advise(inquiry, "Change its size: scontrol update JobId=%s NumNodes=%u", inquiry->id,
                   count);
    advise_other_partition(inquiry);
}

static void explain_memory_limit(struct inquiry *inquiry, const PartitionRow *partition)
{
    const Memory *own = partition->config->max_memory;
    const Memory *limit = own ? own : inquiry->viewer->cluster->policy->max_memory;
    const char *scope = limit && limit->scope == MEMORY__SCOPE__PER_CPU ? "CPU" : "Node";
    if (limit)
        why_advise(inquiry,
                   "Keep within MaxMemPer%s: scontrol update JobId=%s MinMemory%s=%" PRIu64, scope,
                   inquiry->id, scope, limit->mib);
    advise_other_partition(inquiry);
}

static void explain_unsuitable(struct inquiry *inquiry, const PartitionRow *partition)
{
    why_advise(inquiry, "Submit it again, asking for what the nodes have: sinfo -N -l -p %s",
               partition->config->name);
    advise_other_partition(inquiry);
}

static void explain_unavailable(struct inquiry *inquiry, const PartitionRow *partition)
{
    why_explain_unavailable(inquiry, partition->config->nodes);
}

static void explain_required_nodes(struct inquiry *inquiry)
{
    const char *nodes = inquiry->job.row->reason_nodes;
    why_say(inquiry, "It must have %s, and cannot while that takes no jobs.", nodes);
    why_explain_unavailable(inquiry, nodes);
    why_advise(inquiry,
               "Or let it use other nodes: scontrol update JobId=%s ReqNodeList=", inquiry->id);
}

static void explain_journal(struct inquiry *inquiry)
{
    why_say(inquiry, "The controller starts no jobs while it cannot write its journal: %s.",
            inquiry->viewer->cluster->journal_problem);
    why_advise(inquiry, "Ask an administrator to make room on the controller's disk.");
}

static void explain_limit(struct inquiry *inquiry)
{
    why_advise(inquiry, "See the limits: sacctmgr show qos; sacctmgr show association tree");
    why_advise(inquiry, "Wait for the other jobs under that limit to end, ask for less, or use "
                        "another QOS or account.");
}

static void explain_component(struct inquiry *inquiry)
{
    const JobRow *row = inquiry->job.row;
    why_advise(inquiry, "See what the other components wait for: crane why %u",
               row->id - row->component);
}

static void explain_threshold(struct inquiry *inquiry)
{
    why_say(inquiry,
            "Its association has used more of the cluster, for its share, than the "
            "UsageThreshold of QOS %s allows.",
            inquiry->job.spec->qos);
    why_advise(inquiry, "Wait for that usage to decay; compare LevelFS in: sshare -l");
}

static void explain_standing(struct inquiry *inquiry)
{
    why_advise(inquiry, "See what its owner may use: sacctmgr show association user=%s",
               viewer_user_name(inquiry->viewer, inquiry->job.row->uid));
    why_advise(inquiry, "Give it another: scontrol update JobId=%s Account=NAME QOS=NAME",
               inquiry->id);
}

/* A rule is about the whole job, or about each of its partitions. */
static const struct rule {
    void (*of_job)(struct inquiry *inquiry);
    partition_rule *of_partition;
    bool has_obstacle; /* the controller words the cause */
} rules[] = {
    [REASON__NONE] = {explain_unconsidered},
    [REASON__RESOURCES] = {.of_partition = explain_resources, .has_obstacle = true},
    [REASON__PRIORITY] = {.of_partition = explain_priority, .has_obstacle = true},
    [REASON__LICENCES] = {explain_licences, .has_obstacle = true},
    [REASON__HELD_BY_USER] = {explain_user_hold},
    [REASON__HELD_BY_ADMIN] = {explain_admin_hold},
    [REASON__HELD_ON_REQUEUE] = {explain_requeue_hold},
    [REASON__HELD_ON_EXIT] = {explain_requeue_hold},
    [REASON__BEGIN_TIME] = {explain_begin_time},
    [REASON__DEPENDENCY] = {why_explain_dependency},
    [REASON__DEPENDENCY_BROKEN] = {why_explain_dependency},
    [REASON__ARRAY_THROTTLE] = {explain_throttle},
    [REASON__JOB_GROUP_LIMIT] = {explain_job_group},
    [REASON__PARTITION_DOWN] = {.of_partition = explain_closed},
    [REASON__PARTITION_INACTIVE] = {.of_partition = explain_closed},
    [REASON__PARTITION_TIME_LIMIT] = {.of_partition = explain_time_limit, .has_obstacle = true},
    [REASON__PARTITION_NODE_LIMIT] = {.of_partition = explain_node_limit, .has_obstacle = true},
    [REASON__PARTITION_MEMORY_LIMIT] = {.of_partition = explain_memory_limit, .has_obstacle = true},
    [REASON__PARTITION_CONFIG] = {.of_partition = explain_unsuitable, .has_obstacle = true},
    [REASON__REQUIRED_NODES_UNAVAILABLE] = {explain_required_nodes},
    [REASON__NODES_UNAVAILABLE] = {.of_partition = explain_unavailable, .has_obstacle = true},
    [REASON__OVER_LIMIT] = {explain_limit, .has_obstacle = true},
    [REASON__INVALID_ACCOUNT] = {explain_standing, .has_obstacle = true},
    [REASON__INVALID_QOS] = {explain_standing, .has_obstacle = true},
    [REASON__ACCOUNT_NOT_ALLOWED] = {explain_standing, .has_obstacle = true},
    [REASON__QOS_NOT_ALLOWED] = {explain_standing, .has_obstacle = true},
    [REASON__USAGE_THRESHOLD] = {explain_threshold},
    [REASON__JOURNAL_FULL] = {explain_journal},
    [REASON__RESERVATION] = {why_explain_own_reservation},
    [REASON__NODES_RESERVED] = {why_explain_other_reservation},
    [REASON__NODES_IN_MAINTENANCE] = {why_explain_other_reservation},
    [REASON__RESERVATION_ENDED] = {why_explain_ended_reservation},
    [REASON__LAUNCH_FAILED] = {explain_requeue_hold},
    [REASON__OTHER_COMPONENT] = {explain_component, .has_obstacle = true},
};

static void apply_to_partitions(struct inquiry *inquiry, partition_rule *rule)
{
    g_autoptr(GPtrArray) partitions = why_partitions(inquiry);
    for (size_t i = 0; i < partitions->len; i++)
        rule(inquiry, partitions->pdata[i]);
    if (partitions->len)
        return;
    why_say(inquiry, "Its partition, %s, no longer exists.", inquiry->job.row->partition);
    why_advise(inquiry, "Move it: scontrol update JobId=%s Partition=NAME", inquiry->id);
}

void why_explain_waiting(struct inquiry *inquiry)
{
    const JobRow *row = inquiry->job.row;
    struct rule rule =
        (size_t)row->reason < G_N_ELEMENTS(rules) ? rules[row->reason] : (struct rule){0};
    if (why_explain_preemption(inquiry))
        return;
    if (row->completing)
        why_say(inquiry, "It was requeued, and the processes of its last run are still ending.");
    if (rule.has_obstacle && *row->obstacle)
        why_say(inquiry, "%c%s.", g_ascii_toupper(*row->obstacle), row->obstacle + 1);
    if (rule.of_job)
        rule.of_job(inquiry);
    if (rule.of_partition)
        apply_to_partitions(inquiry, rule.of_partition);
    if (!inquiry->causes->len)
        why_say(inquiry, "The controller's reason is %s.", slurm_reason_name(row->reason));
    if (row->reason == REASON__RESOURCES || row->reason == REASON__PRIORITY)
        say_size(inquiry);
    if (rule.has_obstacle || *row->expected_nodes)
        say_forecast(inquiry);
    if (row->reason == REASON__RESOURCES || row->reason == REASON__PRIORITY)
        why_explain_switches(inquiry);
}
