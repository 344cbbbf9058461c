/* JobSubmitPlugins. */
#include <string.h>

#include "compat/slurm/customs/job_desc.h"
#include "compat/slurm/customs/lua/script.h"
#include "util/log.h"

enum {
    HOUR_SECONDS = 3600,
};

/* What is left of a user's recent submissions, which drain evenly over an hour. */
struct recent {
    double jobs;
    time_t time;
};

static bool is_open(const JobDesc *desc, const PartitionConfig *partition)
{
    bool takes_jobs = partition->state == PARTITION_CONFIG__STATE__UP ||
                      partition->state == PARTITION_CONFIG__STATE__DOWN;
    return takes_jobs && job_desc_may_use(desc, partition);
}

static int use_all_partitions(JobDesc *desc, const JobRow *job)
{
    const ClusterView *cluster = desc->desk->briefing->cluster;
    if (job || desc->asked.partition)
        return 0;
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < cluster->n_partitions; i++) {
        if (is_open(desc, cluster->partitions[i]->config))
            g_string_append_printf(names, "%s%s", names->len ? "," : "",
                                   cluster->partitions[i]->config->name);
    }
    desc->asked.partition = wire_text(desk_take(desc->desk, names));
    return 0;
}

static bool allows_memory(const WireJobRequest *asked, const Memory *most)
{
    if (!most || !WIRE_GIVEN(asked->pn_min_memory))
        return true;
    bool asks_per_cpu = asked->pn_min_memory & WIRE_MEMORY_PER_CPU;
    return asks_per_cpu != (most->scope == MEMORY__SCOPE__PER_CPU) ||
           (asked->pn_min_memory & ~WIRE_MEMORY_PER_CPU) <= most->mib;
}

static int choose_partition(JobDesc *desc, const JobRow *job)
{
    const ClusterView *cluster = desc->desk->briefing->cluster;
    const PartitionConfig *best = NULL;
    for (size_t i = 0; !job && !desc->asked.partition && i < cluster->n_partitions; i++) {
        const PartitionConfig *partition = cluster->partitions[i]->config;
        if (is_open(desc, partition) && allows_memory(&desc->asked, partition->max_memory) &&
            (!best || partition->tier > best->tier))
            best = partition;
    }
    if (best)
        desc->asked.partition = best->name;
    return 0;
}

static int require_time_limit(JobDesc *desc, const JobRow *job)
{
    if (desc->asked.time_limit == WIRE_NO_VAL && !job)
        return WIRE_ERROR_MISSING_TIME_LIMIT;
    return desc->asked.time_limit == WIRE_INFINITE ? WIRE_ERROR_INVALID_TIME_LIMIT : 0;
}

static int throttle(JobDesc *desc, const JobRow *job)
{
    Desk *desk = desc->desk;
    double limit = desk->customs->jobs_per_hour;
    void *key = GUINT_TO_POINTER(desc->screening->uid);
    if (job || !desk->customs->jobs_per_hour)
        return 0;
    struct recent *recent = g_hash_table_lookup(desk->submissions, key);
    if (!recent)
        g_hash_table_insert(desk->submissions, key, recent = g_new0(struct recent, 1));
    double drained = limit * difftime(desk->viewer->now, recent->time) / HOUR_SECONDS;
    *recent = (struct recent){MAX(recent->jobs - drained, 0), desk->viewer->now};
    if (recent->jobs + 1 > limit) {
        g_string_append(desc->message, "Reached jobs per hour limit\n");
        return WIRE_ERROR_ACCOUNTING_POLICY;
    }
    recent->jobs++;
    return 0;
}

static const char *shown(const char *text)
{
    return text ? text : "(null)";
}

static int log_request(JobDesc *desc, const JobRow *job)
{
    const WireJobRequest *asked = &desc->asked;
    log_info("Job %s request: account:%s begin_time:%" G_GINT64_FORMAT " dependency:%s name:%s "
             "partition:%s qos:%s submit_uid:%u time_limit:%u user_id:%u",
             job ? "modify" : "submit", shown(asked->account), (int64_t)asked->begin_time,
             shown(asked->dependency), shown(asked->name), shown(asked->partition),
             shown(asked->qos), desc->screening->uid, asked->time_limit,
             job ? job->uid : asked->user_id);
    return 0;
}

int job_desc_filter(JobDesc *desc, const char *plugin, const JobRow *job)
{
    static const struct {
        const char *name;
        int (*filter)(JobDesc *desc, const JobRow *job);
    } plugins[] = {
        {"all_partitions", use_all_partitions},
        {"logging", log_request},
        {"lua", site_script_filter},
        {"partition", choose_partition},
        {"require_timelimit", require_time_limit},
        {"throttle", throttle},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(plugins); i++) {
        if (!strcmp(plugins[i].name, plugin))
            return plugins[i].filter(desc, job);
    }
    return 0;
}
