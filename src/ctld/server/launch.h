/* Reading a job's payload back from the journal, and sending it to its node. */
#pragma once

#include "ctld/server/types.h"

Blob **launch_create_cache(void);
void launch_destroy_cache(Blob **recent);

bool launch_read_script(const struct server *server, const struct job *job, Arena *arena,
                        ProtobufCBinaryData *script, GError **error);

/* All but the payload. It points into the job. */
Launch launch_describe(const struct job *job, RunKey *key, Arena *arena);

/* For Launch.account_id. */
uint32_t launch_find_account(const struct state *state, const struct job *job);

/* It sends nothing if the run has been ended or stopped meanwhile. */
void launch_send(struct server *server, const struct peer *agent, RunKey *key);
