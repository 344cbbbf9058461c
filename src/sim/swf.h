/* The Standard Workload Format of the Parallel Workloads Archive. */
#pragma once

#include "sim/lines.h"
#include "sim/trace.h"

/* Whether a file that starts with this line is in it. */
bool swf_starts_with(const char *line);

/* Reads that line, which was the last one taken, and the rest. */
bool swf_read(struct trace *trace, Lines *lines, char *line, GError **error);
