/* The columns of sacct that say something of a job in a trace. */
#pragma once

#include "sim/trace.h"

struct sacct_row {
    struct trace *trace;
    Arena *scratch;
    struct trace_job job;
    int64_t end; /* -1 if it is not known */
    bool has_run_time;
    bool is_step;
    bool is_unfinished;
    char memory_unit;     /* 'c' or 'n', if job.memory_mib is for each CPU or node */
    uint32_t given_nodes; /* this and the next: 0 if no column says what it had */
    uint64_t given_memory_mib;
};

enum {
    GIVES_ARRIVAL = 1,
    GIVES_START = 2,
    GIVES_END = 4,
    GIVES_RUN_TIME = 8,
    GIVES_LIMIT = 16,
    GIVES_SIZE = 32,
    MAY_HOLD_BARS = 64,
};

struct sacct_column {
    const char *name;
    bool (*take)(struct sacct_row *row, const char *text); /* may be NULL; false: malformed */
    unsigned gives;
};

/* In any letter case; NULL if it is of no use. Columns are to be taken in order of address. */
const struct sacct_column *sacct_column_named(const char *name);

/* Makes job.memory_mib the whole job's, and chooses its nodes, once all columns are taken. */
void sacct_row_settle(struct sacct_row *row);
