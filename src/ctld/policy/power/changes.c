#include "ctld/policy/power/changes.h"

#include <string.h>

#include "ctld/policy/nodes.h"
#include "ctld/policy/power/grid.h"

#define STAGE_MARK " : "

static const char reboot_reason[] = "reboot requested";
static const char reboot_soon_reason[] = "Reboot ASAP";

void changes_note_stage(const struct policy *policy, NodeStatus *status, const char *stage)
{
    size_t length = strlen(status->reason);
    if (g_str_has_suffix(status->reason, STAGE_MARK REBOOT_ISSUED))
        length -= strlen(STAGE_MARK REBOOT_ISSUED);
    status->reason = arena_printf(policy->scratch, "%.*s%s%s", (int)length, status->reason,
                                  length ? STAGE_MARK : "", stage);
    status->reason_time = policy->now;
}

static bool is_out(const NodeStatus *status)
{
    return status->down || status->drain || status->failing || status->future;
}

void changes_cut_power(NodeStatus *status)
{
    status->power = POWER__POWERED_DOWN;
    status->reboot = REBOOT__NO_REBOOT;
    status->after_reboot = AFTER_REBOOT__AS_BEFORE;
    status->host = status->address = "";
    if (!is_out(status))
        nodes_clear_reason(status);
}

bool changes_is_of_power(UpdateNodes__Change change)
{
    return change >= UPDATE_NODES__CHANGE__POWER_UP &&
           change <= UPDATE_NODES__CHANGE__CANCEL_REBOOT;
}

/* One that was given replaces any other. */
static void give_reason(const struct policy *policy, NodeStatus *status, const char *given,
                        const char *usual, uint32_t uid)
{
    if (!*given && (*status->reason || !*usual))
        return;
    status->reason = (char *)(*given ? given : usual);
    status->reason_uid = uid;
    status->reason_time = policy->now;
    status->automatic = false;
}

static void request_power_down(const struct policy *policy, NodeStatus *status,
                               const UpdateNodes *update, uint32_t uid)
{
    bool drains = update->change != UPDATE_NODES__CHANGE__POWER_DOWN;
    bool is_forced = update->change == UPDATE_NODES__CHANGE__POWER_DOWN_NOW;
    status->wants_up = false;
    if (status->power == POWER__POWERING_DOWN)
        return;
    status->wants_down = true;
    status->drained_for_power |= drains && !status->drain;
    status->drain |= drains;
    if (is_forced && status->power == POWER__POWERING_UP)
        status->power = POWER__POWERED_DOWN;
    give_reason(policy, status, update->reason,
                is_forced ? "POWER_DOWN_FORCE"
                : drains  ? "POWER_DOWN_ASAP"
                          : "",
                uid);
}

static void request_reboot(const struct policy *policy, NodeStatus *status,
                           const UpdateNodes *update, uint32_t uid)
{
    bool soon = update->change == UPDATE_NODES__CHANGE__REBOOT_SOON;
    if (status->future || status->power || status->wants_down || status->reboot)
        return;
    status->reboot = REBOOT__REBOOT_WANTED;
    status->after_reboot = update->after_reboot;
    if (soon && !update->after_reboot && !status->drain)
        status->after_reboot = AFTER_REBOOT__UNDRAINED;
    status->drain |= soon;
    give_reason(policy, status, update->reason, soon ? reboot_soon_reason : reboot_reason, uid);
}

static void end_reboot(NodeStatus *status, bool undrains)
{
    status->reboot = REBOOT__NO_REBOOT;
    status->after_reboot = AFTER_REBOOT__AS_BEFORE;
    status->drain &= !undrains || status->invalid;
    if (!is_out(status))
        nodes_clear_reason(status);
}

bool changes_request(const struct policy *policy, NodeStatus *status, const UpdateNodes *update,
                     uint32_t uid)
{
    UpdateNodes__Change change = update->change;
    if (change == UPDATE_NODES__CHANGE__REBOOT || change == UPDATE_NODES__CHANGE__REBOOT_SOON) {
        request_reboot(policy, status, update, uid);
    } else if (change == UPDATE_NODES__CHANGE__CANCEL_REBOOT) {
        if (status->reboot == REBOOT__REBOOT_WANTED)
            end_reboot(status, status->after_reboot == AFTER_REBOOT__UNDRAINED ||
                                   g_str_equal(status->reason, reboot_soon_reason));
    } else if (!policy->grid->saves || status->future) {
        return false;
    } else if (change == UPDATE_NODES__CHANGE__POWER_UP) {
        status->wants_up =
            status->power == POWER__POWERED_DOWN || status->power == POWER__POWERING_DOWN;
    } else {
        request_power_down(policy, status, update, uid);
    }
    return true;
}

bool changes_resume(NodeStatus *status)
{
    bool any = status->reboot || status->wants_down || status->power == POWER__POWERING_DOWN;
    status->reboot = REBOOT__NO_REBOOT;
    status->after_reboot = AFTER_REBOOT__AS_BEFORE;
    status->wants_down = status->drained_for_power = false;
    if (status->power == POWER__POWERING_DOWN)
        changes_cut_power(status);
    return any;
}

static void finish_reboot(const struct policy *policy, NodeStatus *status)
{
    AfterReboot after = status->after_reboot;
    if (after == AFTER_REBOOT__RESUMED)
        nodes_clear_faults(status);
    status->down |= after == AFTER_REBOOT__STAYS_DOWN;
    status->switch_time = policy->now;
    end_reboot(status, after == AFTER_REBOOT__UNDRAINED);
    if (is_out(status))
        changes_note_stage(policy, status, REBOOT_COMPLETE);
}

bool changes_note_agent(const struct policy *policy, NodeStatus *status, const Machine *machine,
                        bool rebooted)
{
    if (status->reboot == REBOOT__REBOOTING &&
        (rebooted || machine->boot_time >= status->switch_time)) {
        finish_reboot(policy, status);
        return true;
    }
    bool was_off = status->power != POWER__POWERED_UP;
    /* An agent that was never stopped does not show that the node is back. */
    if (status->power == POWER__POWERING_UP ||
        (status->power == POWER__POWERED_DOWN &&
         (rebooted || machine->agent_start_time > status->switch_time))) {
        status->power = POWER__POWERED_UP;
        status->wants_up = false;
        status->switch_time = policy->now;
    }
    return was_off;
}
