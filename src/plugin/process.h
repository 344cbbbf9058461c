/* A runner, as its host sees it. */
#pragma once

#include <sys/types.h>

#include "plugin/wire.h"

struct runner_process {
    pid_t pid; /* 0 unless it runs */
    int socket;
    int output; /* its standard output and error; -1 once those are closed */
    void (*on_line)(const char *line, void *arg);
    void *arg;
};

struct exchange {
    const GByteArray *question; /* NULL for the answer that follows its start */
    int64_t deadline;           /* by g_get_monotonic_time */
    void *body;
    size_t most; /* bytes of that */
    struct answer answer;
};

bool runner_process_start(struct runner_process *process, const char *path, int source,
                          GError **error);

/* If this fails, the process has been ended. */
bool runner_process_ask(struct runner_process *process, struct exchange *exchange, GError **error);

void runner_process_stop(struct runner_process *process);
