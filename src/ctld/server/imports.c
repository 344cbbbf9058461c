/* The request that brings jobs, history, usage and outages from another scheduler. */
#include <math.h>

#include "ctld/policy/emit.h"
#include "ctld/policy/import.h"
#include "ctld/policy/nodes.h"
#include "ctld/server/handlers.h"
#include "ctld/server/room.h"
#include "ctld/state/accounts.h"
#include "proto/history.h"
#include "proto/status.h"
#include "util/log.h"
#include "util/ranges.h"

enum {
    MAX_ITEMS = 4096,
    MAX_PAST_BYTES = 512 << 10,
    MAX_DIALS = 1024,
    MAX_LIFE_SECONDS = 10 * 366 * 86400, /* accounting has a row for each hour of it */
    RECORD_OVERHEAD_BYTES = 1024,
};

static bool is_whole_step(const StepHistory *step)
{
    return step->step && step->step->spec && step->step->allocation;
}

/* Accounting trusts the journal, and would stop at a record that it could not use. */
static bool is_whole_past(const PastJob *past)
{
    const JobRow *row = past && past->job ? past->job->row : NULL;
    if (!row || !row->id || !row->spec || row->spec->dependency || !past->job->requested ||
        (row->start_time && !(row->allocation && past->job->allocated)) ||
        !ranges_are_valid(RANGES(row, pending_tasks)))
        return false;
    for (size_t i = 0; i < past->n_steps; i++) {
        if (!is_whole_step(past->steps[i]))
            return false;
    }
    int64_t earliest = MAX(row->end_time - MAX_LIFE_SECONDS, 0);
    return row->submit_time > 0 && row->submit_time < UINT32_MAX && row->end_time > 0 &&
           row->end_time < UINT32_MAX && (!row->start_time || row->start_time >= earliest) &&
           (!row->eligible_time || row->eligible_time >= earliest) &&
           row->start_time <= row->end_time;
}

static bool check_past(Arena *arena, ProtobufCBinaryData packed, GError **error)
{
    if (packed.len > MAX_PAST_BYTES)
        return refuse(error, STATUS__TOO_LARGE, "a past job may take %d KiB", MAX_PAST_BYTES >> 10);
    return is_whole_past(arena_unpack(arena, &past_job__descriptor, packed.data, packed.len)) ||
           refuse(error, STATUS__MALFORMED, "a past job is malformed");
}

static bool check_usage(const struct state *state, const UsageSet *set, GError **error)
{
    bool is_good = set->association ? state_association(state, set->association) != NULL
                                    : state_qos(state, set->qos) != NULL;
    for (size_t i = 0; i < set->n_used; i++)
        is_good = is_good && isfinite(set->used[i]->value) && set->used[i]->value >= 0;
    return (is_good && set->n_used <= MAX_DIALS) ||
           refuse(error, STATUS__MALFORMED, "the usage is malformed, or of nothing that exists");
}

static bool check_import(struct server *server, struct call *call, GError **error)
{
    const Import *import = call->request->import;
    size_t items = import->n_remnants + import->n_jobs + import->n_past_jobs + import->n_usage +
                   import->n_outages;
    if (call->caller.uid != 0 && call->caller.uid != server->own_uid)
        return refuse(error, STATUS__NOT_ADMIN, "only root and the controller's user may import");
    if (items > MAX_ITEMS)
        return refuse(error, STATUS__TOO_LARGE, "an import may have %d parts", MAX_ITEMS);
    bool is_good = true;
    for (size_t i = 0; is_good && i < import->n_remnants; i++)
        is_good = import_check_remnant(import->remnants[i], error);
    for (size_t i = 0; is_good && i < import->n_past_jobs; i++)
        is_good = check_past(call->arena, import->past_jobs[i], error);
    for (size_t i = 0; is_good && i < import->n_usage; i++)
        is_good = check_usage(server->state, import->usage[i], error);
    for (size_t i = 0; is_good && i < import->n_outages; i++)
        is_good =
            state_node(server->state, import->outages[i]->node) ||
            refuse(error, STATUS__NO_SUCH_NODE, "there is no node %s", import->outages[i]->node);
    return is_good &&
           room_check(server, import__get_packed_size(import) + items * RECORD_OVERHEAD_BYTES,
                      error);
}

static void take_out(struct policy *policy, const Import__Outage *outage)
{
    const struct node *node = state_node(policy->state, outage->node);
    NodeStatus status = *node->status;
    status.drain |= outage->change == UPDATE_NODES__CHANGE__DRAIN;
    status.down =
        outage->change == UPDATE_NODES__CHANGE__DOWN || (status.down && !status.automatic);
    status.failing |= outage->change == UPDATE_NODES__CHANGE__FAIL;
    status.automatic = false;
    status.reason = outage->reason;
    status.reason_uid = outage->uid;
    status.reason_time = outage->time;
    nodes_set_status(policy, node, &status);
}

static void take_jobs(struct server *server, struct call *call, Imported *imported)
{
    const Import *import = call->request->import;
    for (size_t i = 0; i < import->n_remnants; i++) {
        ProtobufCBinaryData packed =
            arena_pack(call->arena, &import_remnant(server->policy, import->remnants[i])->base);
        arena_append(call->arena, imported, remnants,
                     arena_unpack(call->arena, &remnant__descriptor, packed.data, packed.len));
    }
    for (size_t i = 0; i < import->n_jobs; i++) {
        g_autoptr(GError) error = NULL;
        import_job(server->policy, import->jobs[i], &error);
        arena_append(call->arena, imported, refusals,
                     arena_strdup(call->arena, error ? error->message : ""));
    }
}

bool handle_import(struct server *server, struct call *call, GError **error)
{
    const Import *import = call->request->import;
    struct policy *policy = server->policy;
    if (!check_import(server, call, error))
        return false;
    call->reply.result_case = REPLY__RESULT_IMPORTED;
    call->reply.imported = arena_message(call->arena, &imported__descriptor);
    import_last_job_id(policy, import->last_job_id);
    take_jobs(server, call, call->reply.imported);
    for (size_t i = 0; i < import->n_past_jobs; i++)
        emit(policy, &RECORD(PAST_JOB, past_job, import->past_jobs[i]));
    for (size_t i = 0; i < import->n_usage; i++)
        emit(policy, &RECORD(USAGE_ELSEWHERE, usage_elsewhere, import->usage[i]));
    for (size_t i = 0; i < import->n_outages; i++)
        take_out(policy, import->outages[i]);
    log_debug("uid %u imported from another scheduler", call->caller.uid);
    return true;
}
