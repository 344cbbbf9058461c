/* Tells stock salloc and srun what becomes of their jobs, on the ports where they listen.
 *
 * A thread asks the controller about those jobs several times a second. Where a client listens is
 * in its job's annex, so a new gateway takes over from the last. Any thread may make these calls.
 */
#pragma once

#include "compat/slurm/wire/dial.h"
#include "proto/rpc.pb-c.h"

typedef struct herald Herald;

/* A job whose command does not answer after `inactive_limit` seconds is released, unless that is 0.
 */
Herald *herald_create(const Site *site, uint32_t inactive_limit);
void herald_destroy(Herald *herald);

/* The row, which has the spec, is what the client has been told. */
void herald_watch_job(Herald *herald, const JobRow *job);

/* For the loss of its first node: see vigil.h. */
void herald_watch_step(Herald *herald, const Step *step, uid_t user);

/* The user is giving the job up, and needs no news of its end. */
void herald_note_release(Herald *herald, uint32_t job, uid_t user);

/* For scontrol notify, once the controller has allowed it. */
void herald_notify(Herald *herald, uint32_t job, const char *text);

/* A number that changes with a job's steps. The entries are from crane_list_steps. */
uint64_t herald_digest_steps(const GPtrArray *entries, uint32_t job);

/* Rouses an srun that waits for room, once that number is no longer `steps`. */
void herald_watch_steps(Herald *herald, uint32_t job, const struct wire_client *client,
                        uint16_t port, uint64_t steps);
