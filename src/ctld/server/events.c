#include "ctld/server/events.h"

#include "ctld/state/accounts.h"
#include "ctld/state/query.h"
#include "util/log.h"

static void log_end(const struct job *job)
{
    const char *state =
        protobuf_c_enum_descriptor_get_value(&job_state__descriptor, job->progress.state)->name;
    const Outcome *outcome = job->outcome;
    if (outcome && *outcome->detail)
        log_info("job %u is %s: %s", job->id, state, outcome->detail);
    else
        log_info("job %u is %s, with exit status %u and signal %u", job->id, state,
                 outcome ? outcome->exit_code : 0, outcome ? outcome->signal : 0);
}

void events_warn_of_missing_qos(const struct state *state)
{
    for (size_t i = 0; i < state->partitions->len; i++) {
        const PartitionConfig *config = ((struct partition *)state->partitions->pdata[i])->config;
        bool is_to_come = !state->qos->len && account_names_equal(config->qos, FIRST_QOS);
        if (*config->qos && !is_to_come && !state_qos_named(state, config->qos))
            log_warning("partition %s has no limits of QOS %s until such a QOS is added",
                        config->name, config->qos);
    }
}

static bool removes_qos(const AccountsChange *change)
{
    bool any = false;
    for (size_t i = 0; i < change->n_qos; i++)
        any = any || change->qos[i]->removed;
    return any;
}

void events_log(const struct state *state, const Record *record)
{
    if (record->what_case == RECORD__WHAT_NODE_STATUS && *record->node_status->reason &&
        !node_is_in_service(state_node(state, record->node_status->name)))
        log_warning("node %s is out of service: %s", record->node_status->name,
                    record->node_status->reason);
    if (record->what_case == RECORD__WHAT_ACCOUNTS && removes_qos(record->accounts))
        events_warn_of_missing_qos(state);
    if (log_get_level() < LOG_LEVEL_INFO)
        return;
    if (record->what_case == RECORD__WHAT_JOB)
        log_info("job %u was submitted by uid %u", record->job->id, record->job->uid);
    else if (record->what_case == RECORD__WHAT_STARTED)
        log_info("job %u starts on %s", record->started->job,
                 record->started->placement->allocation->nodes);
    else if (record->what_case == RECORD__WHAT_PREEMPTED)
        log_info("job %u is preempted by job %u", record->preempted->job, record->preempted->by);
    else if (record->what_case == RECORD__WHAT_ENDED)
        log_end(state_job(state, record->ended->job));
}
