#include "compat/slurm/trace/columns.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "compat/slurm/syntax/duration.h"
#include "compat/slurm/syntax/number.h"
#include "model/job.h"
#include "util/saturate.h"

static bool is_one_of(const char *text, const char *const *words)
{
    while (*words && g_ascii_strcasecmp(text, *words) != 0)
        words++;
    return *words;
}
#define IS_ONE_OF(text, ...) is_one_of(text, (const char *const[]){__VA_ARGS__, NULL})

/* sacct shortens 1536 to "1.50K". A number with no letter is of the first unit. */
static bool read_amount(const char *text, const char *units, uint64_t most, uint64_t *amount)
{
    char *end;
    double number = g_ascii_strtod(text, &end);
    const char *unit = *end && !end[1] ? strchr(units, g_ascii_toupper(*end)) : NULL;
    if (!g_ascii_isdigit(*text) || (*end && !unit))
        return false;
    number = ceil(number * pow(1024, unit ? (double)(unit - units) : 0));
    *amount = (uint64_t)MIN(number, (double)most);
    return number <= (double)most;
}

static bool read_count(const char *text, uint32_t *count)
{
    uint64_t amount = 0;
    bool valid = read_amount(text, "1KM", TRACE_MAX_CPUS, &amount);
    *count = amount ? (uint32_t)amount : *count;
    return valid;
}

static bool read_memory(struct sacct_row *row, const char *text)
{
    uint64_t amount = 0;
    bool in_kib = g_ascii_toupper(text[MAX(strlen(text), 1) - 1]) == 'K';
    bool valid = read_amount(text, in_kib ? "K" : "MGTP", UINT64_C(1) << 50, &amount);
    row->job.memory_mib = in_kib ? (amount + 1023) / 1024 : amount;
    row->memory_unit = 0;
    return valid;
}

/* As sacct shows it by default, or with SLURM_TIME_FORMAT=%s. It stays as it was if it is unknown.
 * A time is taken as UTC, so that no change of the clocks makes it ambiguous. */
static bool read_time(const char *text, int64_t *when)
{
    struct tm parts = {0};
    guint64 seconds;
    if (IS_ONE_OF(text, "Unknown", "None"))
        return true;
    if (g_ascii_string_to_unsigned(text, 10, 0, TRACE_MAX_TIME, &seconds, NULL)) {
        *when = (int64_t)seconds;
        return true;
    }
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    if (!rest || !*rest || !strchr("Tt ", *rest) || !(rest = strptime(rest + 1, "%T", &parts)))
        return false;
    *when = timegm(&parts);
    return !*rest && *when >= 0 && *when <= TRACE_MAX_TIME;
}

static bool take_id(struct sacct_row *row, const char *text)
{
    row->is_step = strchr(text, '.');
    return true;
}

static bool take_state(struct sacct_row *row, const char *text)
{
    row->is_unfinished = IS_ONE_OF(text, "PENDING", "RUNNING", "SUSPENDED");
    return true;
}

static bool take_arrival(struct sacct_row *row, const char *text)
{
    return read_time(text, &row->job.arrival);
}

static bool take_start(struct sacct_row *row, const char *text)
{
    return read_time(text, &row->job.past_start);
}

static bool take_end(struct sacct_row *row, const char *text)
{
    return read_time(text, &row->end);
}

static bool take_elapsed(struct sacct_row *row, const char *text)
{
    row->has_run_time = true;
    return slurm_duration_parse(text, &row->job.run_time) && row->job.run_time <= INT32_MAX;
}

static bool take_elapsed_seconds(struct sacct_row *row, const char *text)
{
    const char *at = text;
    row->has_run_time = true;
    return slurm_number_scan32(&at, &row->job.run_time) && !*at && row->job.run_time <= INT32_MAX;
}

/* TimelimitRaw is in minutes, as a bare number is. */
static bool take_limit(struct sacct_row *row, const char *text)
{
    return IS_ONE_OF(text, "Partition_Limit", "INVALID") ||
           slurm_duration_parse(text, &row->job.time_limit);
}

static bool take_cpus(struct sacct_row *row, const char *text)
{
    return read_count(text, &row->job.cpus);
}

static bool take_nodes(struct sacct_row *row, const char *text)
{
    return read_count(text, &row->job.nodes);
}

static bool take_given_nodes(struct sacct_row *row, const char *text)
{
    return take_nodes(row, text) && read_count(text, &row->given_nodes);
}

/* Before Slurm 21.08 it ended in c or n, for each CPU or node. */
static bool take_memory(struct sacct_row *row, const char *text)
{
    const char *last = text + strlen(text) - 1;
    char unit = last != text && strchr("cn", g_ascii_tolower(*last)) ? g_ascii_tolower(*last) : 0;
    bool valid = *last == '?' ||
                 read_memory(row, arena_strndup(row->scratch, text, (size_t)(last - text) + !unit));
    row->memory_unit = unit;
    return valid;
}

static bool take_one_tres(struct sacct_row *row, const char *name, const char *value)
{
    if (IS_ONE_OF(name, "cpu", "node"))
        return read_count(value, IS_ONE_OF(name, "cpu") ? &row->job.cpus : &row->job.nodes);
    if (IS_ONE_OF(name, "mem"))
        return read_memory(row, value);
    if (!slurm_skip(&name, "gres/gpu") || (*name && *name != ':'))
        return true;
    if (*name)
        row->job.gpu_type = trace_name(row->trace, name + 1);
    return (*name && row->job.gpus) || read_count(value, &row->job.gpus);
}

static bool take_tres(struct sacct_row *row, const char *text)
{
    row->job.gpu_type = trace_name(row->trace, "");
    row->job.gpus = 0;
    for (char *rest = arena_strdup(row->scratch, text), *value; (value = strsep(&rest, ","));) {
        const char *name = strsep(&value, "=");
        if (!value || !take_one_tres(row, name, value))
            return false;
    }
    return true;
}

static bool take_given_tres(struct sacct_row *row, const char *text)
{
    bool valid = take_tres(row, text);
    row->given_nodes = row->job.nodes;
    row->given_memory_mib = row->job.memory_mib;
    return valid;
}

#define TAKE_NAME(field)                                              \
    static bool take_##field(struct sacct_row *row, const char *text) \
    {                                                                 \
        row->job.field = trace_name(row->trace, text);                \
        return true;                                                  \
    }
TAKE_NAME(user)
TAKE_NAME(account)
TAKE_NAME(qos)
TAKE_NAME(partition)
TAKE_NAME(name)
TAKE_NAME(constraint)

/* What a job asked for goes after what it was given, and so overrides it. */
static const struct sacct_column columns[] = {
    {"JobIDRaw", take_id, 0},
    {"JobID", take_id, 0},
    {"State", take_state, 0},
    {"Submit", take_arrival, GIVES_ARRIVAL},
    {"Eligible", take_arrival, GIVES_ARRIVAL},
    {"Start", take_start, GIVES_START},
    {"End", take_end, GIVES_END},
    {"Elapsed", take_elapsed, GIVES_RUN_TIME},
    {"ElapsedRaw", take_elapsed_seconds, GIVES_RUN_TIME},
    {"TimelimitRaw", take_limit, GIVES_LIMIT},
    {"Timelimit", take_limit, GIVES_LIMIT},
    {"NCPUS", take_cpus, GIVES_SIZE},
    {"AllocCPUS", take_cpus, GIVES_SIZE},
    {"NNodes", take_given_nodes, 0},
    {"AllocNodes", take_given_nodes, 0},
    {"AllocTRES", take_given_tres, GIVES_SIZE},
    {"ReqCPUS", take_cpus, GIVES_SIZE},
    {"ReqNodes", take_nodes, 0},
    {"ReqMem", take_memory, 0},
    {"ReqTRES", take_tres, GIVES_SIZE},
    {"UID", take_user, 0},
    {"User", take_user, 0},
    {"Account", take_account, 0},
    {"QOS", take_qos, 0},
    {"Partition", take_partition, 0},
    {"Constraints", take_constraint, MAY_HOLD_BARS},
    {"JobName", take_name, MAY_HOLD_BARS},
    {"Comment", NULL, MAY_HOLD_BARS},
    {"SubmitLine", NULL, MAY_HOLD_BARS},
};

const struct sacct_column *sacct_column_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        if (g_ascii_strcasecmp(columns[i].name, name) == 0)
            return &columns[i];
    }
    return NULL;
}

/* The nodes that a job asked for are only the least: `sbatch -n 500` is recorded as one. */
static void settle_nodes(struct sacct_row *row)
{
    struct trace_job *job = &row->job;
    job->may_spread = job->nodes == 1 && !row->given_nodes;
    if (row->given_nodes <= job->nodes)
        return;
    job->nodes = 0;
    job->memory_mib = MAX(job->memory_mib, row->given_memory_mib);
}

void sacct_row_settle(struct sacct_row *row)
{
    struct trace_job *job = &row->job;
    if (row->memory_unit)
        job->memory_mib = saturating_multiply(
            job->memory_mib,
            row->memory_unit == 'c' ? job->cpus : MAX(MAX(job->nodes, row->given_nodes), 1));
    settle_nodes(row);
}
