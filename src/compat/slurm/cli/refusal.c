#include "compat/slurm/cli/refusal.h"

#include "compat/slurm/cli/print.h"
#include "proto/status.h"

struct refusal {
    int number;
    const char *text;
    bool needs_cause; /* Slurm has no such refusal, or its text leaves the user stuck */
};

#define NO_SUCH_NODES 2014, "Requested node configuration is not available"
#define DENIED 2002, "Access/permission denied"

static const struct refusal unknown = {-1, "Unspecified error", true};

static const struct refusal refusals[] = {
    [STATUS__OK] = {0, "No error"},
    [STATUS__UNREACHABLE] = {1800, "Unable to contact slurm controller (connect failure)", true},
    [STATUS__OUTCOME_UNKNOWN] = {5004, "Socket timed out on send/recv operation", true},
    [STATUS__NOT_AUTHENTIC] = {1007, "Protocol authentication error", true},
    [STATUS__MALFORMED] = {22, "Invalid argument", true},
    [STATUS__UNSUPPORTED] = {2036, "Requested operation not supported on this system"},
    [STATUS__TOO_LARGE] = {2012, "Pathname of a file, directory or other parameter too long", true},
    [STATUS__NOT_OWNER] = {DENIED},
    [STATUS__NOT_ADMIN] = {DENIED},
    [STATUS__DISK_FULL] = {2019, "I/O error writing script/environment to file", true},
    [STATUS__BAD_CONFIGURATION] = {22, "Invalid argument", true},
    [STATUS__NO_SUCH_JOB] = {2017, "Invalid job id specified"},
    [STATUS__JOB_FINISHED] = {2021, "Job/step already completing or completed"},
    [STATUS__JOB_PENDING] = {2024, "Job is pending execution"},
    [STATUS__JOB_NOT_PENDING] = {2073, "Job is no longer pending execution"},
    [STATUS__JOB_NOT_RUNNING] = {2085, "Job is not running"},
    [STATUS__JOB_NOT_SUSPENDED] = {2087, "Job is not suspended"},
    [STATUS__JOB_SUSPENDED] = {2077, "Job is current suspended, requested operation disabled"},
    [STATUS__JOB_IN_TRANSITION] = {2020, "Job can not be altered now, try again later"},
    [STATUS__REQUEUE_DISABLED] = {2037, "Requested operation is presently disabled"},
    [STATUS__TOO_MANY_JOBS] = {11, "Resource temporarily unavailable", true},
    [STATUS__NO_SUCH_STEP] = {2017, "Invalid job id specified"},
    [STATUS__NODES_BUSY] = {2016, "Requested nodes are busy"},
    [STATUS__TOO_MANY_CPUS] = {2005, "More processors requested than permitted"},
    [STATUS__TOO_MANY_STEPS] = {2076, "Step limit reached for this job"},
    [STATUS__BAD_CREDENTIAL] = {4004, "Invalid job credential", true},
    [STATUS__WHOLE_JOB_ONLY] =
        {2108, "Operation not permitted on individual component of heterogeneous job"},
    [STATUS__NO_SUCH_PARTITION] = {2000, "Invalid partition name specified"},
    [STATUS__NO_DEFAULT_PARTITION] = {2001, "No partition specified or system default partition"},
    [STATUS__PARTITION_EXISTS] = {2000, "Invalid partition name specified"},
    [STATUS__PARTITION_IN_USE] = {2075, "Partition is in use"},
    [STATUS__PARTITION_CLOSED] = {2070, "Required partition not available (inactive or drain)"},
    [STATUS__PARTITION_DENIES_USER] = {DENIED},
    [STATUS__PARTITION_DENIES_GROUP] = {2003, "User's group not permitted to use this partition"},
    [STATUS__PARTITION_DENIES_ACCOUNT] =
        {2045, "Invalid account or account/partition combination specified"},
    [STATUS__PARTITION_DENIES_QOS] = {2066, "Invalid qos specification"},
    [STATUS__PARTITION_NEEDS_RESERVATION] = {DENIED},
    [STATUS__NO_SUCH_NODE] = {2018, "Invalid node name specified"},
    [STATUS__BAD_NODE_STATE] = {2028, "Invalid node state specified"},
    [STATUS__NODE_EXISTS] = {2168, "Node already exists in the node table"},
    [STATUS__TOO_MANY_NODES] = {2169, "Unable to add node, node table is full"},
    [STATUS__NEVER_FITS] = {NO_SUCH_NODES},
    [STATUS__TOO_MANY_CPUS_PER_NODE] = {NO_SUCH_NODES},
    [STATUS__TOO_MUCH_MEMORY] = {NO_SUCH_NODES},
    [STATUS__TOO_MUCH_TMP_DISK] = {NO_SUCH_NODES},
    [STATUS__BAD_TOPOLOGY] = {NO_SUCH_NODES},
    [STATUS__BAD_NETWORK] = {2178, "Requested topology configuration is not available"},
    [STATUS__BAD_NICE] = {2123, "Invalid --nice value"},
    [STATUS__BAD_NODE_COUNT] = {2006, "Node count specification invalid"},
    [STATUS__BAD_TASK_COUNT] = {2025, "Task count specification invalid"},
    [STATUS__BAD_TIME_LIMIT] = {2051,
                                "Requested time limit is invalid (missing or exceeds some limit)"},
    [STATUS__OVER_MEMORY_LIMIT] = {2044, "Memory required by task is not available"},
    [STATUS__BAD_FEATURE] = {2029, "Invalid feature specification"},
    [STATUS__BAD_GRES] = {2072, "Invalid generic resource (gres) specification"},
    [STATUS__BAD_LICENCE] = {2048, "Invalid license specification"},
    [STATUS__BAD_DEPENDENCY] = {2038, "Job dependency problem"},
    [STATUS__CIRCULAR_DEPENDENCY] = {2071, "Circular job dependency"},
    [STATUS__BAD_ARRAY] = {2081, "Invalid job array specification"},
    [STATUS__BAD_RESERVATION] = {2053, "Requested reservation is invalid"},
    [STATUS__RESERVATION_DENIES_USER] = {2052, "Access denied to requested reservation"},
    [STATUS__RESERVATION_EXISTS] = {2082, "Duplicate reservation name"},
    [STATUS__RESERVATION_IN_USE] = {2055, "Requested reservation is in use"},
    [STATUS__RESERVATION_OVERLAPS] = {2058,
                                      "Requested reservation overlaps with another reservation"},
    [STATUS__RESERVATION_STARTED] = {2104, "Reservation already started"},
    [STATUS__RESERVATION_NOT_REPEATED] =
        {2128, "Reservation given is not skipable, try deleting instead"},
    [STATUS__BAD_RESERVATION_TIME] = {2054, "Invalid time specified"},
    [STATUS__BAD_RESERVATION_USERS] = {2080, "Reservation needs to specify users or accounts",
                                       true},
    [STATUS__LIMIT_REACHED] =
        {2050,
         "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"},
    [STATUS__BAD_ACCOUNT] = {2045, "Invalid account or account/partition combination specified"},
    [STATUS__BAD_WCKEY] = {2057, "Invalid wckey specification"},
    [STATUS__PARTITIONS_DIFFER_IN_ACCOUNT] =
        {2117,
         "Multiple partition job request not supported when a partition is set in the association"},
    [STATUS__CRONTABS_OFF] = {2036, "Requested operation not supported on this system", true},
    [STATUS__JOB_RECURS] = {2096, "Cannot modify scrontab jobs through scontrol"},
    [STATUS__CANCELLING_UNCONFIRMED] = {2098, "Cannot cancel scrontab jobs without --cron flag."},
    [STATUS__NO_SUCH_TRIGGER] = {3, "No such process"},
    [STATUS__TRIGGER_EXISTS] = {2089, "Duplicate event trigger"},
    [STATUS__FILTER_FAILED] = {2090, "Slurm internal error, contact system administrator", true},
    [STATUS__BAD_QOS] = {2066, "Invalid qos specification"},
    [STATUS__NODES_UNAVAILABLE_NOW] = {2068,
                                       "Required node not available (down, drained or reserved)"},
};

static const struct refusal *refusal_of(Status status)
{
    bool known = (size_t)status < G_N_ELEMENTS(refusals) && refusals[status].text;
    return known ? &refusals[status] : &unknown;
}

const char *slurm_status_text(Status status)
{
    return status >= STATUS__SITE_REFUSAL ? slurm_error_text(slurm_status_number(status))
                                          : refusal_of(status)->text;
}

int slurm_status_number(Status status)
{
    return status > STATUS__SITE_REFUSAL ? (int)(status - STATUS__SITE_REFUSAL)
                                         : refusal_of(status)->number;
}

const char *slurm_status_preface(Status status)
{
    switch (status) {
    case STATUS__TOO_MANY_CPUS_PER_NODE:
        return "CPU count per node can not be satisfied";
    case STATUS__TOO_MUCH_MEMORY:
        return "Memory specification can not be satisfied";
    case STATUS__TOO_MUCH_TMP_DISK:
        return "Temporary disk specification can not be satisfied";
    case STATUS__BAD_TOPOLOGY:
        return "Socket, core and/or thread specification can not be satisfied";
    default:
        return NULL;
    }
}

const char *slurm_error_text(int number)
{
    /* These are refused before the controller is asked. */
    static const struct refusal others[] = {
        {2009, .text = "Job script not specified"},
        {2010, .text = "Invalid user id"},
        {2063, .text = "Job cannot be submitted without the current working directory specified."},
        {2113, .text = "Invalid group id"},
        {2114, .text = "Job --batch option is invalid or not a subset of --constraint"},
        {2115, .text = "Invalid Trackable RESource (TRES) specification"},
        {2124, .text = "Invalid time-min specification (exceeds job's time or other limits)"},
        {2127, .text = "Environment is missing in job"},
        {2133, .text = "Invalid preferred feature specification"},
        {2179, .text = "Preemption is required but is disabled on this system"},
        /* These only a site's filter returns. */
        {2004, .text = "Requested nodes not in this partition"},
        {2008, .text = "Job size specification needs to be provided"},
        {2013, .text = "Immediate execution impossible, insufficient priority"},
        {2015, .text = "Requested partition configuration not available now"},
        {2023, .text = "Task distribution specification invalid"},
        {2039, .text = "Only batch jobs are accepted or processed"},
        {2040, .text = "Licenses currently unavailable"},
        {2042, .text = "Job is in held state, pending scheduler release"},
        {2056, .text = "Requested reservation not usable now"},
        {2069, .text = "CPU count specification invalid"},
        {2074, .text = "Requested account has breached requested QOS usage threshold"},
        {2078, .text = "Job can not start immediately"},
        {2092, .text = "Burst Buffer permission denied"},
        {2093, .text = "Burst Buffer resource limit exceeded"},
        {2094, .text = "Burst Buffer request invalid"},
        {2095, .text = "Changes to job priority are not persistent, change nice instead"},
        {2099, .text = "Invalid mcs_label specified"},
        {2101, .text = "Partition in DOWN state"},
        {2102, .text = "Duplicate generic resource (gres) specification"},
        {2105, .text = "System submissions disabled"},
        {2112, .text = "X11 forwarding not available"},
        {2119, .text = "Invalid GRES specification (with and without type identification)"},
        {2122, .text = "Requested GRES option unsupported by configured SelectType plugin"},
        {2132, .text = "Cannot request more threads per core than the job allocation"},
        {2134, .text = "Insufficient GRES available in allocation"},
        {2167, .text = "Invalid or unknown association"},
        {2171, .text = "Invalid extra constraints specification"},
        {8000, .text = "Time limit specification required, but not provided"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refusals) + G_N_ELEMENTS(others); i++) {
        const struct refusal *known =
            i < G_N_ELEMENTS(refusals) ? &refusals[i] : &others[i - G_N_ELEMENTS(refusals)];
        if (known->text && known->number == number)
            return known->text;
    }
    return number == unknown.number ? unknown.text : g_strerror(number);
}

Status cli_status_of(const GError *error)
{
    return error->domain == STATUS_ERROR ? (Status)error->code : STATUS__UNREACHABLE;
}

bool cli_needs_cause(const GError *error)
{
    return cli_status_of(error) < STATUS__SITE_REFUSAL &&
           refusal_of(cli_status_of(error))->needs_cause;
}

void cli_print_cause(const GError *error)
{
    if (cli_status_of(error) == STATUS__OUTCOME_UNKNOWN)
        cli_error("The outcome is unknown: %s", error->message);
    else if (cli_needs_cause(error) && *error->message)
        cli_error("%s", error->message);
}

void cli_print_refusal(const char *what, const GError *error)
{
    cli_plain("%s: %s", what, slurm_status_text(cli_status_of(error)));
    cli_print_cause(error);
}

void cli_error_refusal(const char *what, const GError *error)
{
    cli_error("%s: %s", what, slurm_status_text(cli_status_of(error)));
    cli_print_cause(error);
}
