#include "ctld/policy/power/outlook.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = OUTLOOK_HOURS * HOUR,
    MEMORY = 28 * DAY, /* of the weights, the rhythm and the mean job */
    FIRST_BOOT_SECONDS = 120,
    BOOTS_REMEMBERED = 8,
    /* A job that waits is taken to start at any moment within so long. */
    WAIT_SECONDS = 2 * HOUR,
    /* What is believed at first counts as so many events. */
    PRIOR_EVENTS = 10,
};

static const struct {
    int fading; /* seconds */
    bool of_ends;
    bool is_daily;
} kinds[OUTLOOK_SOURCES] = {
    {5 * MINUTE, false, false}, {HOUR, false, false},   {5 * MINUTE, true, false},
    {HOUR, true, false},        {3 * DAY, false, true},
};

static uint32_t size_at(int index)
{
    return index ? (index % 2 ? 2u : 3u) << (index - 1) / 2 : 1;
}

static int index_of(double nodes)
{
    int index = 0;
    while (index < OUTLOOK_SIZES - 1 && size_at(index) < nodes)
        index++;
    return index;
}

void outlook_init(struct outlook *outlook, int64_t now)
{
    *outlook = (struct outlook){.time = now, .boot_seconds = FIRST_BOOT_SECONDS};
}

/* Arithmetic on subnormal numbers is slow. */
static void fade(double *values, size_t count, double factor)
{
    for (size_t i = 0; i < count; i++)
        values[i] = values[i] > 1e-9 ? values[i] * factor : 0;
}

void outlook_advance(struct outlook *outlook, int64_t now, uint32_t busy)
{
    double seconds = (double)(now - outlook->time);
    outlook->time = now;
    if (seconds <= 0)
        return;
    double kept = exp(-seconds / MEMORY);
    for (int i = 0; i < OUTLOOK_SOURCES; i++) {
        struct source *source = &outlook->sources[i];
        fade(source->heat, OUTLOOK_SIZES, exp(-seconds / kinds[i].fading));
        source->events *= kept;
        source->credit *= kept;
    }
    fade(outlook->hours, OUTLOOK_HOURS, kept);
    outlook->jobs *= kept;
    outlook->work = outlook->work * kept + busy * seconds;
    outlook->depth *= MAX(1 - seconds / outlook->boot_seconds, 0);
}

static int hour_of(int64_t time)
{
    return (int)((uint64_t)time % DAY / HOUR);
}

/* Jobs a second, for each unit of its heat. */
static double yield_of(const struct outlook *outlook, int index)
{
    const struct source *source = &outlook->sources[index];
    double weight =
        (source->credit + (double)PRIOR_EVENTS / OUTLOOK_SOURCES) / (source->events + PRIOR_EVENTS);
    double rhythm = OUTLOOK_HOURS * (outlook->hours[hour_of(outlook->time)] + 1) /
                    (outlook->jobs + OUTLOOK_HOURS);
    return weight * (kinds[index].is_daily ? rhythm : 1) / kinds[index].fading;
}

static void excite(struct outlook *outlook, int size, bool by_end)
{
    for (int i = 0; i < OUTLOOK_SOURCES; i++) {
        outlook->sources[i].heat[size] += kinds[i].of_ends == by_end;
        outlook->sources[i].events += kinds[i].of_ends == by_end;
    }
}

static void give_credit(struct outlook *outlook, int size)
{
    double rates[OUTLOOK_SOURCES], total = 0;
    for (int i = 0; i < OUTLOOK_SOURCES; i++)
        total += rates[i] = yield_of(outlook, i) * outlook->sources[i].heat[size];
    for (int i = 0; total > 0 && i < OUTLOOK_SOURCES; i++)
        outlook->sources[i].credit += rates[i] / total;
}

/* Its size is the reserve that would have served it and the jobs just before it. */
void outlook_note_taken(struct outlook *outlook, uint32_t nodes)
{
    outlook->depth += nodes;
    int size = index_of(floor(outlook->depth));
    give_credit(outlook, size);
    excite(outlook, size, false);
    outlook->hours[hour_of(outlook->time)]++;
    outlook->jobs++;
}

void outlook_note_freed(struct outlook *outlook, uint32_t nodes)
{
    outlook->depth = MAX(outlook->depth - nodes, 0);
    excite(outlook, index_of(nodes), true);
}

void outlook_note_boot(struct outlook *outlook, int64_t seconds)
{
    outlook->boot_seconds += ((double)MAX(seconds, 1) - outlook->boot_seconds) / BOOTS_REMEMBERED;
}

/* Gains and costs are in nodes: seconds of one node, for each second. */
uint32_t outlook_reserve(const struct outlook *outlook, struct terms terms)
{
    double worth = terms.price * outlook->work / MAX(outlook->jobs, 1);
    double yields[OUTLOOK_SOURCES], gain = 0, best_profit = 0;
    uint32_t best = 0;
    for (int i = 0; i < OUTLOOK_SOURCES; i++)
        yields[i] = yield_of(outlook, i);
    for (int size = 0; size < OUTLOOK_SIZES && (!size || size_at(size - 1) < terms.unused);
         size++) {
        uint32_t nodes = MIN(size_at(size), terms.unused);
        double rate = nodes == terms.unused ? (double)terms.waiting / WAIT_SECONDS : 0;
        for (int i = 0; i < OUTLOOK_SOURCES; i++)
            rate += yields[i] * outlook->sources[i].heat[size];
        gain += rate * (worth + nodes * outlook->boot_seconds);
        if (gain - nodes > best_profit) {
            best_profit = gain - nodes;
            best = nodes;
        }
    }
    return best;
}
