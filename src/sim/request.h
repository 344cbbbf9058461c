/* What a job of a trace asks the controller for. */
#pragma once

#include "proto/rpc.pb-c.h"
#include "sim/replay.h"

/* NULL if its constraint is malformed. */
Submit *request_of(const struct replay_setup *setup, const struct trace_job *job, Arena *arena);
