#include "compat/slurm/history/measures.h"

#define NO_TALLY (-1)

static const struct {
    const char *name;
    int tally;
    unsigned shift; /* from the tally's unit */
} measures[] = {
    [MEASURE_CPU] = {"cpu", TALLY__MEASURE__CPU_US, 0},
    [MEASURE_READ] = {"fs/disk", TALLY__MEASURE__READ_BYTES, 0},
    [MEASURE_GPU_MEMORY] = {"gres/gpumem", NO_TALLY, 20},
    [MEASURE_GPU_BUSY] = {"gres/gpuutil", NO_TALLY, 0},
    [MEASURE_RSS] = {"mem", TALLY__MEASURE__RSS_KIB, 10},
    [MEASURE_PAGES] = {"pages", TALLY__MEASURE__MAJOR_FAULTS, 0},
    [MEASURE_WRITTEN] = {"fs/disk", TALLY__MEASURE__WRITTEN_BYTES, 0},
    [MEASURE_VIRTUAL] = {"vmem", NO_TALLY, 10},
};

const char *measure_name(enum measure measure)
{
    return measures[measure].name;
}

static bool read_tally(const Outcome *used, enum measure measure, enum statistic statistic,
                       struct reading *reading)
{
    for (size_t i = 0; i < used->n_tallies; i++) {
        const Tally *tally = used->tallies[i];
        const Tally__Extreme *extreme = statistic == STATISTIC_MOST ? tally->most : tally->least;
        if ((int)tally->measure != measures[measure].tally || !extreme)
            continue;
        *reading = (struct reading){extreme->value, extreme->node, extreme->rank};
        if (statistic <= STATISTIC_TOTAL)
            reading->value =
                tally->total / (statistic == STATISTIC_TOTAL ? 1 : MAX(tally->tasks, 1));
        return true;
    }
    return false;
}

static uint64_t whole_value(const Past *past, enum measure measure)
{
    const Outcome *used = past->used;
    const uint64_t values[] = {
        [MEASURE_CPU] = past_total_cpu_us(&past->view),
        [MEASURE_READ] = used->read_bytes,
        [MEASURE_GPU_MEMORY] = used->max_gpu_memory_mib,
        [MEASURE_GPU_BUSY] = used->gpu_busy_us / (G_USEC_PER_SEC / 100) / MAX(past->elapsed, 1),
        [MEASURE_RSS] = used->max_rss_kib,
        [MEASURE_PAGES] = used->major_faults,
        [MEASURE_WRITTEN] = used->written_bytes,
    };
    return values[measure];
}

/* With only the step's own figure, which for memory is a peak and otherwise a sum. */
static bool read_whole(const Past *past, enum measure measure, enum statistic statistic,
                       struct reading *reading)
{
    bool is_peak = measure == MEASURE_RSS || measure == MEASURE_GPU_MEMORY;
    bool is_of_gpus = measure == MEASURE_GPU_MEMORY || measure == MEASURE_GPU_BUSY;
    if (is_of_gpus && !past->used->gpu_busy_us && !past->used->max_gpu_memory_mib)
        return false;
    *reading = (struct reading){whole_value(past, measure),
                                past->tasks == 1 ? past->view.allocation->nodes : NULL, 0};
    if (statistic == STATISTIC_AVERAGE && !is_peak)
        reading->value /= MAX(past->tasks, 1);
    return past->tasks == 1 ||
           (is_peak ? statistic == STATISTIC_MOST : statistic <= STATISTIC_TOTAL);
}

bool measure_read(const Past *past, enum measure measure, enum statistic statistic,
                  struct reading *reading)
{
    if (!past->step || !past->step->outcome || past->used->fault || past->used->unmeasured ||
        measure == MEASURE_VIRTUAL ||
        !(read_tally(past->used, measure, statistic, reading) ||
          read_whole(past, measure, statistic, reading)))
        return false;
    reading->value <<= measures[measure].shift;
    return true;
}
