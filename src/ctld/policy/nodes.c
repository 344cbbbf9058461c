#include "ctld/policy/nodes.h"

#include <inttypes.h>
#include <string.h>

#include "ctld/policy/duties.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/power/changes.h"
#include "ctld/policy/runs.h"
#include "ctld/policy/steps.h"
#include "ctld/policy/stuck.h"
#include "ctld/policy/timers.h"
#include "model/devices.h"
#include "model/hardware.h"
#include "util/message.h"

/* Programs match these. */
static const char silent_reason[] = "Not responding";
static const char reboot_reason[] = "Node unexpectedly rebooted";

/* A machine's boot time is worked out from its clock, which may be adjusted. */
enum {
    BOOT_TIME_SLACK_SECONDS = 10
};

enum {
    CLOUD_MEMORY_PERCENT = 90
};

static void presence_destroy(void *data)
{
    struct presence *presence = data;
    timer_clear(&presence->timer);
    g_free(presence->machine);
    g_free(presence->problem);
    g_free(presence->name);
    g_free(presence);
}

GHashTable *nodes_create_presences(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, presence_destroy);
}

struct presence *nodes_presence(const struct policy *policy, const struct node *node)
{
    return g_hash_table_lookup(policy->presences, node->config->name);
}

static int64_t give_up_time(const struct policy *policy, const struct node *node)
{
    const struct presence *presence = nodes_presence(policy, node);
    uint32_t timeout = site_policy(policy)->node_timeout;
    bool at_stake = node->tenants->len || (!node->status->down && !node->status->future);
    at_stake &= !node->status->power && node->status->reboot != REBOOT__REBOOTING;
    return !presence->responding && timeout && at_stake ? presence->silent_since + timeout
                                                        : TIME_NEVER;
}

static void set_timer(struct policy *policy, const struct node *node)
{
    int64_t resume = node->status->resume_time ? node->status->resume_time : TIME_NEVER;
    timer_set(policy, &nodes_presence(policy, node)->timer,
              MIN(resume, give_up_time(policy, node)));
}

void nodes_set_status(struct policy *policy, const struct node *node, const NodeStatus *status)
{
    bool was_out = node->status->down || node->status->future;
    if (!message_equal(status, node->status))
        emit(policy, &RECORD(NODE_STATUS, node_status, (NodeStatus *)status));
    if (!was_out && (node->status->down || node->status->future))
        runs_evict(policy, node,
                   arena_printf(policy->scratch, "node %s went down: %s", node->config->name,
                                node->status->reason));
    if (was_out && !node->status->down && !nodes_presence(policy, node)->responding)
        nodes_presence(policy, node)->silent_since = policy->now;
    set_timer(policy, node);
    duties_note_boot(policy, node);
}

void nodes_set_reason(const struct policy *policy, NodeStatus *status, const char *reason)
{
    if (*status->reason && (!status->automatic || strcmp(status->reason, reason) == 0))
        return;
    status->reason = (char *)reason;
    status->reason_uid = 0;
    status->reason_time = policy->now;
    status->automatic = true;
}

void nodes_clear_reason(NodeStatus *status)
{
    status->reason = "";
    status->reason_uid = 0;
    status->reason_time = status->resume_time = 0;
    status->automatic = false;
}

void nodes_clear_faults(NodeStatus *status)
{
    status->down = status->failing = status->future = false;
    status->drain = status->invalid;
    if (!status->invalid)
        nodes_clear_reason(status);
    status->resume_time = 0;
}

static void on_time(struct policy *policy, struct timer *timer)
{
    struct presence *presence = (struct presence *)timer;
    const struct node *node = state_node(policy->state, presence->name);
    NodeStatus status = *node->status;
    if (status.resume_time && status.resume_time <= policy->now) {
        nodes_clear_faults(&status);
    } else if (give_up_time(policy, node) <= policy->now) {
        runs_evict(policy, node,
                   arena_printf(policy->scratch, "node %s stopped responding", presence->name));
        presence->silent_since = policy->now;
        status.down = !status.future;
        if (!status.drain)
            nodes_set_reason(policy, &status, silent_reason);
    }
    nodes_set_status(policy, node, &status);
}

static gboolean is_gone(void *name, void *presence G_GNUC_UNUSED, void *state)
{
    return !state_node(state, name);
}

void nodes_match_presences(struct policy *policy)
{
    g_hash_table_foreach_remove(policy->presences, is_gone, policy->state);
    for (size_t i = 0; i < policy->state->nodes->len; i++) {
        const struct node *node = policy->state->nodes->pdata[i];
        if (!nodes_presence(policy, node)) {
            struct presence *presence = g_new0(struct presence, 1);
            presence->timer.fire = on_time;
            presence->name = g_strdup(node->config->name);
            presence->silent_since = policy->now;
            g_hash_table_insert(policy->presences, presence->name, presence);
        }
        set_timer(policy, node);
    }
}

/* Why the node is not what is configured, in the words that programs know; or NULL. */
static const char *hardware_fault(struct policy *policy, const struct node *node)
{
    const struct presence *presence = nodes_presence(policy, node);
    const Policy *site = site_policy(policy);
    const NodeConfig *config = node->config;
    const Machine *machine = presence->machine;
    bool is_cloud = config->initial_state == NODE_CONFIG__INITIAL_STATE__CLOUD;
    uint32_t percent = site->min_memory_percent ? site->min_memory_percent
                       : is_cloud               ? CLOUD_MEMORY_PERCENT
                                                : 100;
    if (*presence->problem)
        return presence->problem;
    NodeConfig copy = *config;
    const char *missing = config->detects_gpus ? devices_resolve(policy->scratch, &copy) : NULL;
    if (missing || site->trust_configured_hardware)
        return missing;
    if (machine->cpus < config->cpus)
        return "Low socket*core*thread count, Low CPUs";
    if ((double)machine->memory_mib * 100 < (double)config->memory_mib * percent)
        return arena_printf(policy->scratch,
                            "Low RealMemory (reported:%" PRIu64 " < %u.00%% of configured:%" PRIu64
                            ")",
                            machine->memory_mib, percent, config->memory_mib);
    return machine->tmp_disk_mib < config->tmp_disk_mib ? "Low TmpDisk" : NULL;
}

/* A node that was drained only for its hardware returns once that is mended. */
static void judge_hardware(struct policy *policy, const struct node *node, NodeStatus *status)
{
    const char *fault = hardware_fault(policy, node);
    if (fault) {
        status->drain = true;
        nodes_set_reason(policy, status, fault);
    } else if (status->invalid && status->automatic && !status->down) {
        status->drain = false;
        nodes_clear_reason(status);
    }
    status->invalid = fault != NULL;
}

void nodes_check_hardware(struct policy *policy, const struct node *node)
{
    NodeStatus status = *node->status;
    if (!nodes_presence(policy, node)->responding)
        return;
    judge_hardware(policy, node, &status);
    nodes_set_status(policy, node, &status);
}

static void judge_return(const struct policy *policy, NodeStatus *status, bool rebooted)
{
    Policy__NodeReturn rule = site_policy(policy)->node_return;
    if (rebooted && rule != POLICY__NODE_RETURN__ALWAYS && !status->drain &&
        (!status->down || status->automatic)) {
        status->down = true;
        nodes_set_reason(policy, status, reboot_reason);
        return;
    }
    bool was_silent = status->automatic && strcmp(status->reason, silent_reason) == 0;
    /* An administrator's DOWN outlasts a mere restart of a daemon. */
    bool returns = rule == POLICY__NODE_RETURN__ALWAYS
                       ? status->automatic || rebooted
                       : rule == POLICY__NODE_RETURN__IF_IT_WAS_SILENT && was_silent;
    if (status->down && (returns || (was_silent && !status->registered))) {
        status->down = false;
        if (!status->drain && !status->failing)
            nodes_clear_reason(status);
    }
}

static void lose_unlisted_runs(struct policy *policy, const struct node *node, const Hello *hello)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < hello->n_runs; i++)
        g_hash_table_add(listed, runs_find(policy->state, hello->runs[i], hello->node));
    g_autoptr(GPtrArray) jobs = runs_on(node);
    for (size_t i = 0; i < jobs->len; i++) {
        const struct job *job = jobs->pdata[i];
        RunKey key = runs_key(job);
        if (runs_find(policy->state, &key, hello->node) && !g_hash_table_contains(listed, job))
            runs_lose(policy, job,
                      arena_printf(policy->scratch, "node %s was rebooted, or lost its spool",
                                   hello->node));
    }
}

NodeConfig *nodes_as_reported(Arena *arena, const NodeConfig *config, const NodeConfig *report)
{
    NodeConfig *copy = arena_memdup(arena, config, sizeof *config);
    copy->detected = report->detected;
    copy->n_detected = config->detects_gpus ? report->n_detected : 0;
    copy->found = hardware_is_found(config) ? report->found : NULL;
    hardware_adopt(arena, copy);
    devices_resolve(arena, copy);
    return copy;
}

static void adopt_report(struct policy *policy, const struct node *node, const Hello *hello)
{
    NodeConfig report = *node->config;
    if (!(report.detects_gpus || hardware_is_found(&report)) || *hello->problem)
        return;
    report.detected = hello->gpus;
    report.n_detected = hello->n_gpus;
    if (hello->machine->hardware)
        report.found = hello->machine->hardware;
    NodeConfig *config = nodes_as_reported(policy->scratch, node->config, &report);
    if (message_equal(config, node->config))
        return;
    emit_begin_rearranging(policy);
    emit(policy, &RECORD(NODE_CONFIG, node_config, config));
    emit_end_rearranging(policy);
}

void nodes_register(struct policy *policy, const struct node *node, const Hello *hello)
{
    adopt_report(policy, node, hello);
    struct presence *presence = nodes_presence(policy, node);
    const Machine *machine = hello->machine;
    NodeStatus status = *node->status;
    bool forgot = status.registered && strcmp(status.boot_id, machine->boot_id) != 0;
    bool rebooted = forgot && machine->boot_time > status.boot_time + BOOT_TIME_SLACK_SECONDS;
    if (forgot) {
        lose_unlisted_runs(policy, node, hello);
        steps_lose_unlisted(policy, node, hello);
    }
    g_free(presence->machine);
    g_free(presence->problem);
    presence->machine = message_clone(machine);
    presence->problem = g_strdup(hello->problem);
    presence->responding = true;

    if (!changes_note_agent(policy, &status, machine, rebooted))
        judge_return(policy, &status, rebooted);
    else if (status.automatic)
        judge_return(policy, &status, false);
    stuck_keep_listed(policy, &status, hello);
    judge_hardware(policy, node, &status);
    if (forgot || !status.registered) {
        status.boot_id = machine->boot_id;
        status.boot_time = machine->boot_time;
    }
    status.registered = true;
    nodes_set_status(policy, node, &status);
    emit_note_presence(policy, node);
}

void nodes_note_address(struct policy *policy, const struct node *node, const char *host,
                        const char *address)
{
    const NodeConfig *config = node->config;
    const PowerPolicy *power = site_policy(policy)->power;
    bool roams = config->is_dynamic || node->status->is_mapped ||
                 (config->initial_state == NODE_CONFIG__INITIAL_STATE__CLOUD &&
                  !(power && power->keeps_addresses));
    if (!roams || !g_str_equal(config->address, config->host) || node->status->power || !*host)
        return;
    NodeStatus status = *node->status;
    status.host = (char *)host;
    status.address = (char *)(address ? address : host);
    nodes_set_status(policy, node, &status);
}

bool nodes_want_health_check(const struct policy *policy, const struct node *node)
{
    const HealthCheck *check = policy->state->cluster->launch->health_check;
    if (!check || check->always)
        return check;
    if (!node->tenants->len)
        return check->when_idle || (check->when_idle_in_service && !node->status->drain);
    bool is_full = node->used_slots + node->config->reserved_slots >= node->config->slots;
    return is_full ? check->when_full : check->when_partly_used;
}

void nodes_lose_contact(struct policy *policy, const struct node *node, int64_t last_heard)
{
    struct presence *presence = nodes_presence(policy, node);
    presence->responding = false;
    presence->silent_since = last_heard;
    emit_note_presence(policy, node);
    set_timer(policy, node);
}

void nodes_drain_after_fault(struct policy *policy, const struct node *node, const char *reason)
{
    NodeStatus status = *node->status;
    status.drain = true;
    nodes_set_reason(policy, &status, reason);
    nodes_set_status(policy, node, &status);
}
