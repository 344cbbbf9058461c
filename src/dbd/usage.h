/* Usage, rolled up by hour and by day as each job starts, ends or is suspended.
 *
 * A series is a UsageKey, known by its digest. A row of the table `usage` is what one series gained
 * in one hour or UTC day. */
#pragma once

#include "dbd/books.h"

enum {
    USAGE_HOUR = 3600,
    USAGE_DAY = 24 * USAGE_HOUR,
};

static inline int usage_scale(UsageKey__Kind kind, bool daily)
{
    return 2 * (int)kind + daily;
}

/* A series gains `rate` in each second of [from, to). */
struct usage_flow {
    UsageKey key;
    int64_t rate, from, to;
};

typedef void usage_visitor(const struct usage_flow *flow, void *arg);

GHashTable *usage_create_table(void);

void usage_count_start(struct books *books, const JobHistory *job);

/* Adds what the job has used since it was last charged. */
void usage_charge(struct books *books, JobHistory *job, int64_t until);

/* Adds the energy of a job that has ended, evenly over its run, but for what was added before. */
void usage_charge_energy(struct books *books, JobHistory *job);

/* Adds how long it has been eligible, unless it has started. */
void usage_charge_wait(struct books *books, const JobHistory *job, int64_t until);

void usage_write(struct books *books);

/* What jobs that still run or wait have gained before `until`, which is in no row yet. */
void usage_visit_uncharged(const struct books *books, UsageKey__Kind kind, int64_t until,
                           usage_visitor *visit, void *arg);

/* In the arena; NULL if there is none. */
UsageKey *usage_find_key(const struct books *books, int64_t series, Arena *arena);
