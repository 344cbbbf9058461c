/* What a job takes from the process that submits it. A failure ends the process. */
#pragma once

#include "compat/slurm/submit/job_options.h"

#define EXPORT_MAX_BYTES (16u << 20)

/* The variables that --export and --export-file choose, as for Submit.environment. */
ProtobufCBinaryData job_inherit_environment(JobOptions *options);

/* The arguments, umask, limits and niceness, as for Submit.invocation. Call it after the above,
 * and both before job_request_build. */
ProtobufCBinaryData job_inherit_invocation(JobOptions *options, char **arguments);

/* The same two on behalf of another process: from its variables, and from what the second gave it
 * with no options. */
ProtobufCBinaryData job_inherit_environment_from(JobOptions *options, char **environment);
ProtobufCBinaryData job_inherit_invocation_from(JobOptions *options, ProtobufCBinaryData packed);
