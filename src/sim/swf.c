#include "sim/swf.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

/* A value that is not known is -1. */
enum field {
    SUBMIT_TIME = 1,
    WAIT_TIME = 2,
    RUN_TIME = 3,
    ALLOCATED_CPUS = 4,
    REQUESTED_CPUS = 7,
    REQUESTED_TIME = 8,
    USER = 11,
    GROUP = 12,
    EXECUTABLE = 13,
    FIELD_COUNT = 18,
};

struct reader {
    struct trace *trace;
    int64_t epoch;
    bool knows_cpus; /* and not only its nodes */
};

bool swf_starts_with(const char *line)
{
    return *line == ';' || (g_ascii_isdigit(*line) && !strchr(line, '|'));
}

/* Of "; KEY: NUMBER", or 0. */
static int64_t header_number(const char *line, const char *key, int64_t most)
{
    line += strspn(line, "; \t");
    if (g_ascii_strncasecmp(line, key, strlen(key)) != 0)
        return 0;
    line += strlen(key);
    line += strspn(line, " \t");
    int64_t number = *line == ':' ? g_ascii_strtoll(line + 1, NULL, 10) : 0;
    return CLAMP(number, 0, most);
}

static void read_header(struct reader *reader, const char *line)
{
    int64_t cpus = header_number(line, "MaxProcs", TRACE_MAX_CPUS);
    int64_t nodes = header_number(line, "MaxNodes", TRACE_MAX_CPUS);
    if (cpus || (nodes && !reader->knows_cpus))
        reader->trace->cpus = (uint32_t)(cpus ? cpus : nodes);
    reader->knows_cpus |= cpus > 0;
    if (!reader->epoch && !reader->trace->jobs->len)
        reader->epoch = header_number(line, "UnixStartTime", TRACE_MAX_TIME);
}

/* Nearly all are whole numbers, which are read several times faster as such. */
static bool read_number(char **at, int64_t *value)
{
    char *start = *at;
    *value = strtoll(start, at, 10);
    if (**at == '.' || **at == 'e' || **at == 'E') {
        double real = g_ascii_strtod(start, at);
        *value = fabs(real) < 1e18 ? llround(real) : INT64_MAX;
    }
    return *at != start && (!**at || g_ascii_isspace(**at));
}

static bool read_fields(char *line, int64_t *values, GError **error)
{
    int count = 0;
    for (char *at = line; *(at += strspn(at, " \t")) && *at != ';'; count++) {
        const char *start = at;
        int64_t value;
        if (!read_number(&at, &value))
            return fail(error, "field %d is \"%.*s\", and not a number", count + 1,
                        (int)MIN(strcspn(start, " \t"), 40), start);
        if (count < FIELD_COUNT)
            values[count] = value;
    }
    return count >= FIELD_COUNT || fail(error, "it has %d fields, and not %d", count, FIELD_COUNT);
}

static bool check_ranges(const int64_t *values, GError **error)
{
    static const int64_t most[] = {
        [SUBMIT_TIME] = TRACE_MAX_TIME,
        [WAIT_TIME] = TRACE_MAX_TIME,
        [RUN_TIME] = INT32_MAX,
        [ALLOCATED_CPUS] = TRACE_MAX_CPUS,
        [REQUESTED_CPUS] = TRACE_MAX_CPUS,
        [REQUESTED_TIME] = INT32_MAX,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(most); i++) {
        if (most[i] && values[i] > most[i])
            return fail(error, "field %zu is more than %" G_GINT64_FORMAT, i + 1, most[i]);
    }
    return true;
}

static const char *name_of(struct trace *trace, char kind, int64_t number)
{
    char text[24] = "";
    char *at = text + sizeof text - 1;
    if (number < 0)
        return trace_name(trace, at);
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    *--at = kind;
    return trace_name(trace, at);
}

static bool read_job(struct reader *reader, char *line, uint32_t number, GError **error)
{
    struct trace *trace = reader->trace;
    int64_t values[FIELD_COUNT];
    if (!read_fields(line, values, error) || !check_ranges(values, error))
        return false;
    if (values[SUBMIT_TIME] < 0 || (values[RUN_TIME] > 0 && values[REQUESTED_TIME] <= 0)) {
        omissions_count(trace->omissions,
                        values[SUBMIT_TIME] < 0 ? "it has no submit time" : "it has no time limit",
                        number);
        return true;
    }
    struct trace_job job = trace_blank_job(trace, number);
    int64_t cpus = values[REQUESTED_CPUS] > 0 ? values[REQUESTED_CPUS] : values[ALLOCATED_CPUS];
    job.arrival = reader->epoch + values[SUBMIT_TIME];
    job.past_start = values[WAIT_TIME] < 0 ? -1 : job.arrival + values[WAIT_TIME];
    job.run_time = (uint32_t)MAX(values[RUN_TIME], 0);
    job.time_limit = (uint32_t)MAX(values[REQUESTED_TIME], 0);
    job.cpus = (uint32_t)MAX(cpus, 0);
    job.user = name_of(trace, 'u', values[USER]);
    job.account = name_of(trace, 'g', values[GROUP]);
    job.name = name_of(trace, 'x', values[EXECUTABLE]);
    return trace_add(trace, job, error);
}

bool swf_read(struct trace *trace, Lines *lines, char *line, GError **error)
{
    struct reader reader = {.trace = trace};
    g_autoptr(GError) cause = NULL;
    for (; line; line = lines_next(lines, &cause)) {
        if (*line == ';')
            read_header(&reader, line);
        else if (!read_job(&reader, line, lines_number(lines), error))
            return lines_blame(lines, error);
    }
    if (!cause)
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}
