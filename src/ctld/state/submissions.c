#include "ctld/state/submissions.h"

#include <string.h>

#include "ctld/state/blobs.h"
#include "ctld/state/specs.h"

static void *copy(void *to, const void *from, size_t size)
{
    return size ? mempcpy(to, from, size) : to;
}

struct submission *submission_create(struct state *state, const JobSpec *spec,
                                     const Payload *payload)
{
    size_t blobs = payload->n_script + payload->n_environment + payload->n_invocation;
    size_t name_bytes = strlen(spec->name) + 1;
    struct submission *made =
        g_malloc(sizeof *made + blobs * sizeof(uint64_t) + spec->annex.len + name_bytes);
    *made = (struct submission){specs_acquire(state->specs, spec),
                                .users = 1,
                                .annex_bytes = spec->annex.len,
                                .script_blobs = payload->n_script,
                                .environment_blobs = payload->n_environment,
                                .invocation_blobs = payload->n_invocation};
    void *at = copy(made->blobs, payload->script, payload->n_script * sizeof(uint64_t));
    at = copy(at, payload->environment, payload->n_environment * sizeof(uint64_t));
    at = copy(at, payload->invocation, payload->n_invocation * sizeof(uint64_t));
    copy(copy(at, spec->annex.data, spec->annex.len), spec->name, name_bytes);
    blobs_retain(state, payload);
    return made;
}

void submission_release(struct state *state, struct submission *submission)
{
    if (--submission->users)
        return;
    Payload payload = submission_payload(submission);
    blobs_release(state, &payload);
    specs_release(state->specs, submission->spec);
    g_free(submission);
}

Payload submission_payload(const struct submission *submission)
{
    Payload payload = PAYLOAD__INIT;
    payload.n_script = submission->script_blobs;
    payload.n_environment = submission->environment_blobs;
    payload.n_invocation = submission->invocation_blobs;
    payload.script = (uint64_t *)submission->blobs;
    payload.environment = payload.script + payload.n_script;
    payload.invocation = payload.environment + payload.n_environment;
    return payload;
}

ProtobufCBinaryData submission_annex(const struct submission *submission)
{
    size_t blobs = (size_t)submission->script_blobs + submission->environment_blobs +
                   submission->invocation_blobs;
    return (ProtobufCBinaryData){submission->annex_bytes, (uint8_t *)(submission->blobs + blobs)};
}
