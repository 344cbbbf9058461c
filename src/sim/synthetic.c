#include "sim/synthetic.h"

#include <math.h>

enum {
    USERS = 100,
    USERS_PER_ACCOUNT = 10,
    HOUR = 3600,
    DAY = 24 * HOUR,
    SHORTEST_RUN = 30,
    EPOCH = 1704067200, /* a Monday: 1 January 2024 */
};

/* What a user runs, until they move on to something else. */
struct habit {
    uint32_t cpus;
    uint32_t time_limit;
    double run_time;
};

static double log_uniform(GRand *random, double least, double most)
{
    return least * pow(most / least, g_rand_double(random));
}

/* Sizes are mostly powers of two, and limits are round numbers well above the run time. */
static struct habit new_habit(const struct synthetic_setup *setup, GRand *random)
{
    static const uint32_t limits[] = {600,       1800, HOUR,    2 * HOUR, 4 * HOUR,
                                      12 * HOUR, DAY,  2 * DAY, 4 * DAY};
    double size = g_rand_double(random) < 0.25 ? 1 : log_uniform(random, 1, setup->widest + 0.5);
    struct habit habit = {.run_time = log_uniform(random, SHORTEST_RUN, DAY)};
    habit.cpus = (uint32_t)(g_rand_double(random) < 0.75 ? exp2(floor(log2(size))) : size);
    double asked = habit.run_time * log_uniform(random, 1.2, 10);
    for (size_t i = 0; i < G_N_ELEMENTS(limits) && habit.time_limit < asked; i++)
        habit.time_limit = limits[i];
    habit.time_limit = MIN(habit.time_limit, setup->longest);
    return habit;
}

static const char *numbered(struct trace *trace, const char *word, unsigned number)
{
    g_autofree char *name = g_strdup_printf("%s%u", word, number);
    return trace_name(trace, name);
}

static void add_job(struct trace *trace, const struct synthetic_setup *setup, struct habit *habits,
                    GRand *random)
{
    unsigned user = (unsigned)log_uniform(random, 1, USERS + 1) - 1;
    struct habit *habit = &habits[user];
    if (!habit->cpus || g_rand_double(random) < 0.2)
        *habit = new_habit(setup, random);
    struct trace_job job = trace_blank_job(trace, 0);
    bool fails_early = g_rand_double(random) < 0.1;
    job.cpus = habit->cpus;
    job.time_limit = habit->time_limit;
    job.run_time = (uint32_t)ceil(fails_early ? log_uniform(random, 1, SHORTEST_RUN)
                                              : habit->run_time * log_uniform(random, 0.7, 1.4));
    job.user = numbered(trace, "user", user + 1);
    job.account = numbered(trace, "account", user % (USERS / USERS_PER_ACCOUNT) + 1);
    trace_add(trace, job, NULL);
}

/* Jobs come at random, three times as often at noon as at midnight. */
static void spread_arrivals(struct trace *trace, const struct synthetic_setup *setup, GRand *random)
{
    double work = 0;
    for (size_t i = 0; i < trace->jobs->len; i++)
        work += (double)trace_job(trace, i)->cpus * trace_job(trace, i)->run_time;
    double mean_gap = work / (setup->load * setup->cpus * trace->jobs->len);
    double time = 0;
    for (size_t i = 0; i < trace->jobs->len;) {
        time -= log(1 - g_rand_double(random)) * mean_gap / 1.5;
        if (g_rand_double(random) * 1.5 < 1 - cos(2 * G_PI * time / DAY) / 2)
            g_array_index(trace->jobs, struct trace_job, i++).arrival =
                EPOCH + (int64_t)MIN(time, (double)TRACE_MAX_TIME);
    }
}

struct trace *synthetic_trace(const struct synthetic_setup *setup)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(setup->seed);
    struct habit habits[USERS] = {0};
    struct trace *trace = trace_create();
    trace->cpus = setup->cpus;
    for (uint32_t i = 0; i < setup->jobs; i++)
        add_job(trace, setup, habits, random);
    spread_arrivals(trace, setup, random);
    return trace;
}
