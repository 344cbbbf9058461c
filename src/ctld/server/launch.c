#include "ctld/server/launch.h"
#include "ctld/state/accounts.h"

#include <string.h>

#include "ctld/policy/runs.h"
#include "ctld/state/blobs.h"
#include "ctld/state/submissions.h"
#include "util/log.h"
#include "util/message.h"

enum {
    RECENT_BLOBS = 1024,
    MAX_RECENT_BLOB_BYTES = 16 << 10
};

Blob **launch_create_cache(void)
{
    return g_new0(Blob *, RECENT_BLOBS);
}

void launch_destroy_cache(Blob **recent)
{
    for (size_t i = 0; i < RECENT_BLOBS; i++)
        g_free(recent[i]);
    g_free(recent);
}

/* Jobs that start together mostly have the same script and environment. */
static const Blob *read_blob(const struct server *server, uint64_t id, Arena *arena, GError **error)
{
    Blob **recent = &server->recent_blobs[id % RECENT_BLOBS];
    if (*recent && (*recent)->id == id) {
        Blob *copy = arena_memdup(arena, *recent, sizeof *copy);
        copy->data.data = arena_memdup(arena, copy->data.data, copy->data.len);
        return copy;
    }
    const Blob *blob = store_read_blob(journal_store(server->journal), id,
                                       state_blob(server->state, id)->place, arena, error);
    if (blob && blob->data.len <= MAX_RECENT_BLOB_BYTES) {
        g_free(*recent);
        *recent = message_clone(blob);
    }
    return blob;
}

static bool read_part(const struct server *server, const uint64_t *ids, size_t count, Arena *arena,
                      ProtobufCBinaryData *part, GError **error)
{
    *part = (ProtobufCBinaryData){0, count > 1 ? arena_alloc(arena, count * BLOB_MAX_BYTES) : NULL};
    for (size_t i = 0; i < count; i++) {
        const Blob *blob = read_blob(server, ids[i], arena, error);
        if (!blob)
            return false;
        if (count == 1) {
            *part = blob->data;
        } else {
            memcpy(part->data + part->len, blob->data.data, blob->data.len);
            part->len += blob->data.len;
        }
    }
    return true;
}

bool launch_read_script(const struct server *server, const struct job *job, Arena *arena,
                        ProtobufCBinaryData *script, GError **error)
{
    Payload payload = submission_payload(job->submission);
    return read_part(server, payload.script, payload.n_script, arena, script, error);
}

static bool read_payload(const struct server *server, const struct job *job, Launch *launch,
                         GError **error)
{
    Payload payload = submission_payload(job->submission);
    return launch_read_script(server, job, server->arena, &launch->script, error) &&
           read_part(server, payload.environment, payload.n_environment, server->arena,
                     &launch->environment, error) &&
           read_part(server, payload.invocation, payload.n_invocation, server->arena,
                     &launch->invocation, error);
}

static void fail_unreadable(struct server *server, const struct job *job, const GError *error)
{
    Outcome outcome = OUTCOME__INIT;
    outcome.fault = OUTCOME__FAULT__USER;
    outcome.detail = error->message;
    log_error("job %u cannot start: %s", job->id, error->message);
    runs_end(server->policy, job, &outcome);
}

Launch launch_describe(const struct job *job, RunKey *key, Arena *arena)
{
    Launch launch = LAUNCH__INIT;
    launch.run = key;
    launch.uid = job->uid;
    launch.gid = job->gid;
    launch.spec = job_copy_spec(job, arena);
    launch.partition = job->placement->partition;
    launch.reservation = job->placement->reservation;
    launch.allocation = job->placement->allocation;
    launch.start_time = job->progress.start_time;
    launch.time_limit = job_time_limit(job);
    launch.array = job->array ? &job->array->info : NULL;
    launch.task = job->task;
    launch.restarts = job->progress.attempt;
    return launch;
}

uint32_t launch_find_account(const struct state *state, const struct job *job)
{
    const struct association *own = job_association(state, job);
    if (!own)
        return 0;
    return *own->config->user ? own->config->parent : own->config->id;
}

static void add_components(const struct server *server, const struct job *leader, Launch *launch)
{
    for (uint32_t i = 0; i < leader->components; i++) {
        const struct job *job = job_component(server->state, leader, i);
        if (!job->placement) /* the whole job is about to be requeued */
            return;
        RunKey key = runs_key(job);
        Launch part =
            launch_describe(job, arena_memdup(server->arena, &key, sizeof key), server->arena);
        arena_append(server->arena, launch, components,
                     arena_memdup(server->arena, &part, sizeof part));
    }
}

void launch_send(struct server *server, const struct peer *agent, RunKey *key)
{
    const struct job *job = agent->node ? runs_find(server->state, key, agent->node) : NULL;
    if (!job || job->progress.completing)
        return;
    Launch launch = launch_describe(job, key, server->arena);
    launch.account_id = launch_find_account(server->state, job);
    add_components(server, job, &launch);
    Order order = ORDER__INIT;
    order.what_case = ORDER__WHAT_LAUNCH;
    order.launch = &launch;
    g_autoptr(GError) error = NULL;
    if (read_payload(server, job, &launch, &error))
        link_send(agent->link, FRAME_ORDER, agent->tag, &order.base);
    else
        fail_unreadable(server, job, error);
    arena_clear(server->arena);
}
