#include "compat/slurm/syntax/trigger.h"

#include <glib.h>

#include "model/customs.pb-c.h"

const char *slurm_trigger_name(uint32_t events)
{
    static const char *const names[] = {
        [TRIGGER__EVENT__NODE_DOWN] = "down",
        [TRIGGER__EVENT__NODE_UP] = "up",
        [TRIGGER__EVENT__NODE_DRAINING] = "draining",
        [TRIGGER__EVENT__NODE_DRAINED] = "drained",
        [TRIGGER__EVENT__NODE_FAILING] = "fail",
        [TRIGGER__EVENT__NODE_RESUMED] = "resume",
        [TRIGGER__EVENT__NODE_IDLE] = "idle",
        [TRIGGER__EVENT__JOB_ENDED] = "fini",
        [TRIGGER__EVENT__JOB_TIME_LIMIT] = "time",
        [TRIGGER__EVENT__RECONFIGURED] = "reconfig",
        [TRIGGER__EVENT__CONTROLLER_FAILED] = "primary_slurmctld_failure",
        [TRIGGER__EVENT__CONTROLLER_STARTED] = "primary_slurmctld_resumed_operation",
        [TRIGGER__EVENT__CONTROLLER_LEADS] = "primary_slurmctld_resumed_control",
        [TRIGGER__EVENT__STANDBY_FAILED] = "backup_slurmctld_failure",
        [TRIGGER__EVENT__STANDBY_STARTED] = "backup_slurmctld_resumed_operation",
        [TRIGGER__EVENT__STANDBY_LEADS] = "backup_slurmctld_assumed_control",
        [TRIGGER__EVENT__BACKLOG_FULL] = "primary_slurmctld_acct_buffer_full",
        [TRIGGER__EVENT__ACCOUNTING_LOST] = "primary_slurmdbd_failure",
        [TRIGGER__EVENT__ACCOUNTING_BACK] = "primary_slurmdbd_resumed_operation",
        [TRIGGER__EVENT__DATABASE_LOST] = "primary_database_failure",
        [TRIGGER__EVENT__DATABASE_BACK] = "primary_database_resumed_operation",
    };
    for (unsigned event = 0; event < G_N_ELEMENTS(names); event++) {
        if (events == 1U << event)
            return names[event];
    }
    return events == TRIGGER_BURST_BUFFER ? "burst_buffer" : "unknown";
}
