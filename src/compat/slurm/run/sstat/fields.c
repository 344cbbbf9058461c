#include "compat/slurm/run/sstat/fields.h"

#include <inttypes.h>
#include <string.h>

#include "compat/slurm/syntax/duration.h"
#include "compat/slurm/syntax/number.h"

enum measure {
    CPU,
    READ,
    GPU_MEMORY,
    GPU_BUSY,
    RSS,
    PAGES,
    VIRTUAL,
    WRITTEN,
    TRES_IN, /* those up to VIRTUAL, as a list */
    TRES_OUT,
    STEP,
    NODES,
    TASKS,
    PIDS,
    ENERGY,
    RAW_ENERGY,
    UNMEASURED,
    UNREQUESTED,
};

/* The last two are added to one of the others. */
enum statistic {
    AVERAGE,
    TOTAL,
    MOST,
    LEAST,
    ITS_NODE = 1 << 2,
    ITS_TASK = 1 << 3,
};

struct usage_field {
    const char *name;
    int width;
    enum measure measure;
    unsigned statistic;
    bool unusual;
};

#define FIELD(title, columns, what, how) \
    {                                    \
        title, columns, what, how, false \
    }

static const struct usage_field fields[] = {
    FIELD("JobID", -12, STEP, 0),
    FIELD("MaxVMSize", 10, VIRTUAL, MOST),
    FIELD("MaxVMSizeNode", 14, VIRTUAL, MOST | ITS_NODE),
    FIELD("MaxVMSizeTask", 14, VIRTUAL, MOST | ITS_TASK),
    FIELD("AveVMSize", 10, VIRTUAL, AVERAGE),
    FIELD("MaxRSS", 10, RSS, MOST),
    FIELD("MaxRSSNode", 10, RSS, MOST | ITS_NODE),
    FIELD("MaxRSSTask", 10, RSS, MOST | ITS_TASK),
    FIELD("AveRSS", 10, RSS, AVERAGE),
    FIELD("MaxPages", 8, PAGES, MOST),
    FIELD("MaxPagesNode", 12, PAGES, MOST | ITS_NODE),
    FIELD("MaxPagesTask", 14, PAGES, MOST | ITS_TASK),
    FIELD("AvePages", 10, PAGES, AVERAGE),
    FIELD("MinCPU", 10, CPU, LEAST),
    FIELD("MinCPUNode", 10, CPU, LEAST | ITS_NODE),
    FIELD("MinCPUTask", 10, CPU, LEAST | ITS_TASK),
    FIELD("AveCPU", 10, CPU, AVERAGE),
    FIELD("NTasks", 8, TASKS, 0),
    FIELD("AveCPUFreq", 10, UNMEASURED, 0),
    FIELD("ReqCPUFreqMin", 13, UNREQUESTED, 0),
    FIELD("ReqCPUFreqMax", 13, UNREQUESTED, 0),
    FIELD("ReqCPUFreqGov", 13, UNREQUESTED, 0),
    FIELD("ConsumedEnergy", 14, ENERGY, 0),
    FIELD("MaxDiskRead", 12, READ, MOST),
    FIELD("MaxDiskReadNode", 15, READ, MOST | ITS_NODE),
    FIELD("MaxDiskReadTask", 15, READ, MOST | ITS_TASK),
    FIELD("AveDiskRead", 12, READ, AVERAGE),
    FIELD("MaxDiskWrite", 12, WRITTEN, MOST),
    FIELD("MaxDiskWriteNode", 16, WRITTEN, MOST | ITS_NODE),
    FIELD("MaxDiskWriteTask", 16, WRITTEN, MOST | ITS_TASK),
    FIELD("AveDiskWrite", 12, WRITTEN, AVERAGE),
    FIELD("TRESUsageInAve", 14, TRES_IN, AVERAGE),
    FIELD("TRESUsageInMax", 14, TRES_IN, MOST),
    FIELD("TRESUsageInMaxNode", 18, TRES_IN, MOST | ITS_NODE),
    FIELD("TRESUsageInMaxTask", 18, TRES_IN, MOST | ITS_TASK),
    FIELD("TRESUsageInMin", 14, TRES_IN, LEAST),
    FIELD("TRESUsageInMinNode", 18, TRES_IN, LEAST | ITS_NODE),
    FIELD("TRESUsageInMinTask", 18, TRES_IN, LEAST | ITS_TASK),
    FIELD("TRESUsageInTot", 14, TRES_IN, TOTAL),
    FIELD("TRESUsageOutAve", 15, TRES_OUT, AVERAGE),
    FIELD("TRESUsageOutMax", 15, TRES_OUT, MOST),
    FIELD("TRESUsageOutMaxNode", 19, TRES_OUT, MOST | ITS_NODE),
    FIELD("TRESUsageOutMaxTask", 19, TRES_OUT, MOST | ITS_TASK),
    FIELD("TRESUsageOutMin", 15, TRES_OUT, LEAST),
    FIELD("TRESUsageOutMinNode", 19, TRES_OUT, LEAST | ITS_NODE),
    FIELD("TRESUsageOutMinTask", 19, TRES_OUT, LEAST | ITS_TASK),
    FIELD("TRESUsageOutTot", 15, TRES_OUT, TOTAL),
    {"ConsumedEnergyRaw", 17, RAW_ENERGY, 0, true},
    {"Nodelist", 20, NODES, 0, true},
    {"Pids", 20, PIDS, 0, true},
    {"ReqCPUFreq", 10, UNREQUESTED, 0, true},
};

const struct usage_field *usage_field_at(size_t index)
{
    return index < G_N_ELEMENTS(fields) ? &fields[index] : NULL;
}

const struct usage_field *usage_field_find(const char *name)
{
    const struct usage_field *shortest = NULL;
    for (size_t i = 0; *name && i < G_N_ELEMENTS(fields); i++) {
        if (!g_ascii_strncasecmp(fields[i].name, name, strlen(name)) &&
            (!shortest || strlen(fields[i].name) < strlen(shortest->name)))
            shortest = &fields[i];
    }
    return shortest;
}

const char *usage_field_name(const struct usage_field *field)
{
    return field->name;
}

bool usage_field_is_usual(const struct usage_field *field)
{
    return !field->unusual;
}

int usage_field_width(const struct usage_field *field)
{
    return field->width;
}

/* Memory is the peak for the task that has most or least, and otherwise what is in use. */
static uint64_t value_of(const TaskUsage *task, enum measure measure, bool peak)
{
    switch (measure) {
    case CPU:
        return task->user_cpu_us + task->system_cpu_us;
    case RSS:
        return (peak ? MAX(task->max_rss_kib, task->rss_kib) : task->rss_kib) << 10;
    case VIRTUAL:
        return (peak ? MAX(task->max_virtual_kib, task->virtual_kib) : task->virtual_kib) << 10;
    case PAGES:
        return task->major_faults;
    case GPU_MEMORY:
        return task->gpu_memory_mib << 20;
    case GPU_BUSY:
        return task->gpu_percent;
    case READ:
        return task->read_bytes;
    default:
        return task->written_bytes;
    }
}

/* As in Slurm, a larger unit is taken only if it divides the number, or twice the number. */
static void append_size(uint64_t number, bool exact_units, GString *out)
{
    static const char *const units[] = {"", "K", "M", "G", "T", "P"};
    size_t unit = 0;
    for (; number && number % 1024 == 0 && unit + 2 < G_N_ELEMENTS(units) && !exact_units; unit++)
        number /= 1024;
    if (number > 1024 && number % 512 == 0 && !exact_units)
        g_string_append_printf(out, "%.2f%s", (double)number / 1024, units[unit + 1]);
    else
        g_string_append_printf(out, "%" PRIu64 "%s", number, units[unit]);
}

static void append_statistic(const struct usage_line *line, enum measure measure,
                             unsigned statistic, GString *out)
{
    unsigned kind = statistic & ~(unsigned)(ITS_NODE | ITS_TASK);
    const TaskUsage *chosen = line->tasks;
    uint64_t total = 0, best = value_of(chosen, measure, true);
    for (size_t i = 0; i < line->count; i++) {
        uint64_t value = value_of(&line->tasks[i], measure, kind >= MOST);
        total += value;
        if (kind == MOST ? value > best : value < best)
            best = value, chosen = &line->tasks[i];
    }
    uint64_t value = kind >= MOST ? best : kind == TOTAL ? total : total / MAX(line->count, 1);
    if (measure == RSS || measure == VIRTUAL)
        value -= value % 1024;
    if (statistic & ITS_NODE)
        g_string_append(out, line->grant->addresses[chosen->node]->node);
    else if (statistic & ITS_TASK)
        g_string_append_printf(out, "%u", chosen->rank);
    else if (measure == CPU)
        slurm_duration_format((uint32_t)(value / G_USEC_PER_SEC), out);
    else
        append_size(value, line->exact_units, out);
}

static void append_tres_in(const struct usage_line *line, unsigned statistic, GString *out)
{
    static const char *const labels[] = {
        "cpu=", ",fs/disk=", ",gres/gpumem=", ",gres/gpuutil=", ",mem=", ",pages=", ",vmem="};
    for (enum measure measure = CPU; measure <= VIRTUAL; measure++) {
        if (line->tasks->has_gpu_use || (measure != GPU_MEMORY && measure != GPU_BUSY))
            append_statistic(line, measure, statistic, g_string_append(out, labels[measure]));
    }
}

static void append_energy(const struct usage_line *line, bool is_raw, GString *out)
{
    uint64_t joules = 0;
    bool is_counted = false;
    for (size_t i = 0; i < line->count; i++) {
        joules += line->tasks[i].energy_joules;
        is_counted |= line->tasks[i].has_energy;
    }
    if (is_counted)
        slurm_joules_format(joules, is_raw || line->exact_units, out);
}

void usage_field_append(const struct usage_field *field, const struct usage_line *line,
                        GString *out)
{
    switch (field->measure) {
    case STEP:
    case NODES:
        g_string_append(out, field->measure == STEP ? line->step : line->nodes);
        break;
    case TASKS:
        g_string_append_printf(out, "%zu", line->count);
        break;
    case PIDS:
        for (size_t i = 0; i < line->count; i++)
            g_string_append_printf(out, "%s%u", i ? "," : "", line->tasks[i].pid);
        break;
    case ENERGY:
    case RAW_ENERGY:
        append_energy(line, field->measure == RAW_ENERGY, out);
        break;
    case UNMEASURED:
    case UNREQUESTED:
        g_string_append(out, field->measure == UNREQUESTED ? "Unknown" : "");
        break;
    case TRES_IN:
        append_tres_in(line, field->statistic, out);
        break;
    case TRES_OUT:
        append_statistic(line, WRITTEN, field->statistic, g_string_append(out, "fs/disk="));
        break;
    default:
        append_statistic(line, field->measure, field->statistic, out);
    }
}
