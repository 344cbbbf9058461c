/* A trace from what `sacct -P` prints, with its header. */
#pragma once

#include "sim/lines.h"
#include "sim/trace.h"

/* Options of sacct that give all that is used. */
#define SACCT_TRACE_OPTIONS                                                                      \
    "-aXP -o JobID,User,Account,QOS,Partition,Submit,Eligible,Start,ElapsedRaw,Timelimit,State," \
    "ReqTRES,AllocTRES,Constraints"

/* Reads the header, which was the last line taken, and the rest. */
bool sacct_trace_read(struct trace *trace, Lines *lines, char *header, GError **error);
