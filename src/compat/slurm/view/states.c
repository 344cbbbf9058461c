#include "compat/slurm/view/states.h"
#include "compat/slurm/view/limit_names.h"

#include <string.h>

#define NEVER (-1)        /* no job of Crane is in this state */
#define COMPLETING (-2)   /* a flag above the state */
#define SPECIAL_EXIT (-3) /* pending, and held for how it exited */
#define CONFIGURING (-4)  /* a flag above the state */

struct state_name {
    const char *name;
    const char *code;
    int state; /* a JobState, or one of the above */
};

/* In the order in which Slurm lists them. */
static const struct state_name state_names[] = {
    {"PENDING", "PD", JOB_STATE__PENDING},
    {"RUNNING", "R", JOB_STATE__RUNNING},
    {"SUSPENDED", "S", JOB_STATE__SUSPENDED},
    {"COMPLETED", "CD", JOB_STATE__COMPLETED},
    {"CANCELLED", "CA", JOB_STATE__CANCELLED},
    {"FAILED", "F", JOB_STATE__FAILED},
    {"TIMEOUT", "TO", JOB_STATE__TIMED_OUT},
    {"NODE_FAIL", "NF", JOB_STATE__NODE_FAILED},
    {"PREEMPTED", "PR", JOB_STATE__PREEMPTED},
    {"BOOT_FAIL", "BF", NEVER},
    {"DEADLINE", "DL", JOB_STATE__MISSED_DEADLINE},
    {"OUT_OF_MEMORY", "OOM", JOB_STATE__OUT_OF_MEMORY},
    {"COMPLETING", "CG", COMPLETING},
    {"CONFIGURING", "CF", CONFIGURING},
    {"RESIZING", "RS", NEVER},
    {"RESV_DEL_HOLD", "RD", NEVER},
    {"REQUEUED", "RQ", NEVER},
    {"REQUEUE_FED", "RF", NEVER},
    {"REQUEUE_HOLD", "RH", NEVER},
    {"REVOKED", "RV", NEVER},
    {"SIGNALING", "SI", NEVER},
    {"SPECIAL_EXIT", "SE", SPECIAL_EXIT},
    {"STAGE_OUT", "SO", NEVER},
    {"STOPPED", "ST", NEVER},
};

static const char *const reason_names[] = {
    [REASON__NONE] = "None",
    [REASON__RESOURCES] = "Resources",
    [REASON__PRIORITY] = "Priority",
    [REASON__LICENCES] = "Licenses",
    [REASON__RESERVATION] = "Reservation",
    [REASON__NODES_RESERVED] = "ReqNodeNotAvail",
    [REASON__NODES_IN_MAINTENANCE] = "ReqNodeNotAvail",
    [REASON__RESERVATION_ENDED] = "ReservationDeleted",
    [REASON__HELD_BY_USER] = "JobHeldUser",
    [REASON__HELD_BY_ADMIN] = "JobHeldAdmin",
    [REASON__HELD_ON_REQUEUE] = "JobHeldUser",
    [REASON__HELD_ON_EXIT] = "JobHeldUser",
    [REASON__BEGIN_TIME] = "BeginTime",
    [REASON__DEPENDENCY] = "Dependency",
    [REASON__DEPENDENCY_BROKEN] = "DependencyNeverSatisfied",
    [REASON__ARRAY_THROTTLE] = "JobArrayTaskLimit",
    [REASON__JOB_GROUP_LIMIT] = "JobGroupLimit",
    [REASON__PARTITION_DOWN] = "PartitionDown",
    [REASON__PARTITION_INACTIVE] = "PartitionInactive",
    [REASON__PARTITION_TIME_LIMIT] = "PartitionTimeLimit",
    [REASON__PARTITION_NODE_LIMIT] = "PartitionNodeLimit",
    [REASON__PARTITION_MEMORY_LIMIT] = "MaxMemPerLimit",
    [REASON__INVALID_ACCOUNT] = "InvalidAccount",
    [REASON__INVALID_QOS] = "InvalidQOS",
    [REASON__ACCOUNT_NOT_ALLOWED] = "AccountNotAllowed",
    [REASON__QOS_NOT_ALLOWED] = "QOSNotAllowed",
    [REASON__MEMORY_LIMIT] = "OutOfMemory",
    [REASON__PARTITION_CONFIG] = "PartitionConfig",
    [REASON__REQUIRED_NODES_UNAVAILABLE] = "ReqNodeNotAvail",
    [REASON__NODES_UNAVAILABLE] = "Resources",
    [REASON__JOURNAL_FULL] = "SystemFailure",
    [REASON__NON_ZERO_EXIT] = "NonZeroExitCode",
    [REASON__SIGNALLED] = "RaisedSignal",
    [REASON__LAUNCH_FAILED] = "JobLaunchFailure",
    [REASON__TIME_LIMIT] = "TimeLimit",
    [REASON__NODE_DOWN] = "NodeDown",
    [REASON__USAGE_SPENT] = "TimeLimit",
    [REASON__USAGE_THRESHOLD] = "QOSUsageThreshold",
    [REASON__DEADLINE] = "DeadLine",
    [REASON__INACTIVE_LIMIT] = "InactiveLimit",
    [REASON__OTHER_COMPONENT] = "None",
    [REASON__PROLOG_RUNS] = "Prolog",
    [REASON__PROLOG_FAILED] = "JobLaunchFailure",
};

static const struct state_name *find_state(int state)
{
    static const struct state_name unknown = {"?", "?", NEVER};
    for (size_t i = 0; i < G_N_ELEMENTS(state_names); i++) {
        if (state_names[i].state == state)
            return &state_names[i];
    }
    return &unknown;
}

static const struct state_name *shown_state(const JobRow *row)
{
    if (row->completing)
        return find_state(COMPLETING);
    if (row->configuring)
        return find_state(CONFIGURING);
    bool special = row->state == JOB_STATE__PENDING && row->reason == REASON__HELD_ON_EXIT;
    return find_state(special ? SPECIAL_EXIT : (int)row->state);
}

const char *slurm_job_state_name(const JobRow *row)
{
    return shown_state(row)->name;
}

const char *slurm_job_state_code(const JobRow *row)
{
    return shown_state(row)->code;
}

const char *slurm_base_state_name(JobState state)
{
    return find_state(state)->name;
}

static void state_set_include(struct state_set *set, const struct state_name *entry)
{
    if (entry->state == COMPLETING)
        set->completing = true;
    else if (entry->state == CONFIGURING)
        set->configuring = true;
    else if (entry->state == SPECIAL_EXIT)
        set->special_exit = true;
    else if (entry->state != NEVER)
        set->states |= 1U << entry->state;
}

bool state_set_add(struct state_set *set, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(state_names); i++) {
        const struct state_name *entry = &state_names[i];
        if (!g_ascii_strcasecmp(name, entry->name) || !g_ascii_strcasecmp(name, entry->code)) {
            state_set_include(set, entry);
            return true;
        }
    }
    return false;
}

void state_set_add_all(struct state_set *set)
{
    for (size_t i = 0; i < G_N_ELEMENTS(state_names); i++)
        state_set_include(set, &state_names[i]);
}

bool state_set_is_empty(struct state_set set)
{
    return !set.states && !set.completing && !set.configuring && !set.special_exit;
}

bool state_set_contains(struct state_set set, const JobRow *row)
{
    int state = shown_state(row)->state;
    if (state >= 0)
        return set.states & (1U << state);
    if (state == CONFIGURING) /* which is running too */
        return set.configuring || (set.states & (1U << JOB_STATE__RUNNING));
    return state == COMPLETING ? set.completing : set.special_exit;
}

void slurm_append_state_names(GString *out)
{
    for (size_t i = 0; i < G_N_ELEMENTS(state_names); i++) {
        g_autofree char *name = g_ascii_strdown(state_names[i].name, -1);
        g_string_append_printf(out, "%s%s", i ? "," : "", name);
    }
}

const char *slurm_reason_name(Reason reason)
{
    bool known = reason < G_N_ELEMENTS(reason_names) && reason_names[reason];
    return known ? reason_names[reason] : "None";
}

bool slurm_append_reason_detail(GString *out, const JobRow *row)
{
    size_t length = out->len;
    if (row->reason == REASON__HELD_ON_REQUEUE || row->reason == REASON__HELD_ON_EXIT) {
        g_string_append(out, "job requeued in held state");
    } else if (row->reason == REASON__NODES_UNAVAILABLE) {
        g_string_append(out, "Nodes required for job are DOWN, DRAINED or reserved for jobs in "
                             "higher priority partitions");
    } else if (row->reason == REASON__REQUIRED_NODES_UNAVAILABLE) {
        g_string_append(out, "ReqNodeNotAvail, UnavailableNodes:");
        g_string_append(out, row->reason_nodes);
    } else if (row->reason == REASON__NODES_RESERVED) {
        g_string_append(out, "ReqNodeNotAvail, May be reserved for other job");
    } else if (row->reason == REASON__NODES_IN_MAINTENANCE) {
        g_string_append(out, "ReqNodeNotAvail, Reserved for maintenance");
    } else if (row->reason == REASON__SIGNALLED && row->outcome) {
        uint32_t number = row->outcome->signal;
        g_string_append_printf(out, "RaisedSignal:%u(%s)", number, strsignal((int)number));
    }
    return out->len > length;
}

void slurm_append_reason_name(GString *out, const JobRow *row)
{
    if (row->reason == REASON__OVER_LIMIT)
        slurm_append_limit_name(out, row->reason_limit);
    else
        g_string_append(out, slurm_reason_name(row->reason));
}

void slurm_append_reason(GString *out, const JobRow *row)
{
    if (!slurm_append_reason_detail(out, row))
        slurm_append_reason_name(out, row);
}
