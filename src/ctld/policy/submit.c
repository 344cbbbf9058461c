#include "ctld/policy/submit.h"

#include <inttypes.h>
#include <xxhash.h>

#include "ctld/policy/admit.h"
#include "ctld/policy/backfill/forecast.h"
#include "ctld/policy/billing.h"
#include "ctld/policy/depend.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/het/admit.h"
#include "ctld/policy/limits.h"
#include "ctld/policy/place/allocate.h"
#include "ctld/policy/place/shortfall.h"
#include "ctld/policy/predict/estimate.h"
#include "ctld/policy/quota/terms.h"
#include "ctld/policy/rights.h"
#include "ctld/policy/shapes.h"
#include "ctld/policy/validate.h"
#include "ctld/state/blobs.h"
#include "ctld/state/remnants.h"
#include "model/classes.h"
#include "proto/status.h"

static bool check_payload(const Policy *site, const Submit *submit, GError **error)
{
    if (site->max_script_bytes && submit->script.len > site->max_script_bytes)
        return refuse(error, STATUS__TOO_LARGE, "the script has %zu bytes, and the limit is %u",
                      submit->script.len, site->max_script_bytes);
    size_t largest = MAX(submit->environment.len, submit->invocation.len);
    return largest <= MAX_ENVIRONMENT_BYTES ||
           refuse(error, STATUS__TOO_LARGE,
                  "the environment or the arguments have %zu bytes, and the limit is %d", largest,
                  MAX_ENVIRONMENT_BYTES);
}

static bool check_array(const Policy *site, struct ranges tasks, GError **error)
{
    if (!tasks.count)
        return true;
    if (!ranges_are_valid(tasks))
        return refuse(error, STATUS__BAD_ARRAY, "the array's indices are malformed");
    if (tasks.bounds[tasks.count - 1] >= MIN(site->max_array_index, INT32_MAX))
        return refuse(error, STATUS__BAD_ARRAY, "the index %u is not below the limit of %u",
                      tasks.bounds[tasks.count - 1], site->max_array_index);
    return !site->max_array_tasks || ranges_size(tasks) <= site->max_array_tasks ||
           refuse(error, STATUS__BAD_ARRAY, "the array has %" PRIu64 " tasks, and the limit is %u",
                  ranges_size(tasks), site->max_array_tasks);
}

/* Every task must be sure of an id, and an array may hold one after its last record is gone. */
bool submit_check_room(const struct policy *policy, uint64_t jobs, GError **error)
{
    const Policy *site = site_policy(policy);
    uint64_t last = site->max_job_id ? site->max_job_id : UINT32_MAX - 1;
    uint64_t ids = last + 1 - MIN(MAX(site->first_job_id, 1), last + 1);
    uint64_t count = state_job_count(policy->state);
    if (site->max_jobs && count + jobs > site->max_jobs)
        return refuse(error, STATUS__TOO_MANY_JOBS,
                      "the cluster holds %" PRIu64 " jobs, and its limit is %u", count,
                      site->max_jobs);
    uint64_t held = g_hash_table_size(policy->state->arrays) + state_count_remnants(policy->state);
    return count + jobs + held < ids ||
           refuse(error, STATUS__TOO_MANY_JOBS, "all %" PRIu64 " job ids are in use", ids);
}

bool submit_check_rights(const struct caller *caller, JobSpec *spec, GError **error)
{
    if (caller_is_operator(caller))
        return true;
    spec->priority = 0;
    spec->site_factor = 0;
    spec->reboots_nodes = false;
    spec->admin_comment = "";
    return spec->nice >= 0 ||
           refuse(error, STATUS__BAD_NICE, "only an administrator may lower a job's nice value");
}

static uint64_t store_blob(struct policy *policy, uint32_t uid, ProtobufCBinaryData data)
{
    XXH128_hash_t hash = XXH3_128bits(data.data, data.len);
    const struct blob *known =
        state_blob_with_hash(policy->state, uid, (const uint64_t[]){hash.low64, hash.high64});
    if (known)
        return known->id;
    Blob blob = BLOB__INIT;
    blob.id = policy->state->last_blob + 1;
    blob.uid = uid;
    blob.hash_low = hash.low64;
    blob.hash_high = hash.high64;
    blob.data = data;
    emit(policy, &RECORD(BLOB, blob, &blob));
    return blob.id;
}

static uint64_t *store_part(struct policy *policy, uint32_t uid, ProtobufCBinaryData part,
                            size_t *count)
{
    *count = divide_up(part.len, BLOB_MAX_BYTES);
    uint64_t *ids = arena_new(policy->scratch, uint64_t, *count);
    for (size_t i = 0; i < *count; i++) {
        size_t at = i * BLOB_MAX_BYTES;
        ids[i] = store_blob(
            policy, uid, (ProtobufCBinaryData){MIN(part.len - at, BLOB_MAX_BYTES), part.data + at});
    }
    return ids;
}

Payload submit_store_payload(struct policy *policy, uint32_t uid, const Submit *submit)
{
    Payload payload = PAYLOAD__INIT;
    payload.script = store_part(policy, uid, submit->script, &payload.n_script);
    payload.environment = store_part(policy, uid, submit->environment, &payload.n_environment);
    payload.invocation = store_part(policy, uid, submit->invocation, &payload.n_invocation);
    return payload;
}

static void add_array(struct policy *policy, uint32_t id, const Submit *submit)
{
    struct ranges tasks = RANGES(submit, array_tasks);
    ArrayInfo info = ARRAY_INFO__INIT;
    info.id = id;
    info.count = (uint32_t)ranges_size(tasks);
    info.first = tasks.bounds[0];
    info.last = tasks.bounds[tasks.count - 1];
    info.throttle = submit->array_throttle;
    info.one_job = submit->array_is_one_job;
    info.stride = ranges_stride(tasks);
    ArrayImage image = ARRAY_IMAGE__INIT;
    image.info = &info;
    ranges_lend(&image, tasks, tasks);
    ranges_lend(&image, pending, tasks);
    emit(policy, &RECORD(ARRAY, array, &image));
}

static void add_job(struct policy *policy, const struct caller *caller, uint32_t id,
                    const Submit *submit, uint32_t component)
{
    Payload payload = submit_store_payload(policy, caller->uid, submit);
    Progress progress = PROGRESS__INIT;
    progress.hold = submit->hold ? HOLD__USER_HOLD : HOLD__NOT_HELD;
    progress.submit_time = progress.eligible_time = policy->now;
    JobImage image = JOB_IMAGE__INIT;
    image.id = id;
    image.uid = caller->uid;
    image.gid = caller->gid;
    image.serial = policy->state->last_serial + 1;
    image.request_id = submit->request_id;
    image.components = submit->n_components ? submit->n_components + 1 : 0;
    image.component = component;
    image.spec = submit->spec;
    estimate_submission(policy, caller->uid, submit->spec, submit->script);
    image.requested = billing_of_spec(policy, submit->spec);
    image.payload = &payload;
    image.progress = &progress;
    if (submit->n_array_tasks) {
        image.array_id = id;
        add_array(policy, id, submit);
    }
    emit(policy, &RECORD(JOB, job, &image));
}

/* Keeps this partition's start in the answer, if it is the earliest so far. */
static bool try_partition(struct policy *policy, const struct caller *caller, const JobSpec *spec,
                          struct shape *shape, Submitted *best, GError **error)
{
    /* Where the site lets a job wait past the time limit, a trial overlooks that limit. */
    JobSpec untimed = *spec;
    untimed.time_limit = 1;
    if (limits_check(policy, &untimed, shape, error) != REASON__NONE)
        return false;
    __attribute__((cleanup(spot_clear))) struct spot spot;
    spot_init(&spot);
    struct candidate candidate = {shape, spec, .uid = caller->uid, .gid = caller->gid,
                                  .time_limit =
                                      terms_time_limit(policy, spec, shape->outline.partition)};
    candidate.time_limit = classes_stretch(candidate.time_limit,
                                           MAX(shape->outline.demand.most_slowdown, NO_SLOWDOWN));
    candidate.is_moldable = shape->outline.demand.is_moldable;
    int64_t start = forecast_newcomer(policy, candidate, &spot);
    if (start == TIME_NEVER) {
        g_autofree char *lack = shortfall_now(policy->seats, &shape->outline);
        return refuse(error, STATUS__NODES_UNAVAILABLE_NOW, "%s", lack);
    }
    if (!best->allocation || start < best->expected_start) {
        best->expected_start = start;
        best->partition = shape->outline.partition->config->name;
        best->allocation = allocate(&spot_shape(&spot, shape)->outline, spot.choices,
                                    start > policy->now, policy->scratch);
    }
    return true;
}

static bool try_out(struct policy *policy, const struct caller *caller, const JobSpec *spec,
                    Submitted *submitted, GError **error)
{
    g_autoptr(GError) first = NULL;
    for (size_t i = 0; i < spec->n_partitions; i++) {
        struct shape *shape =
            terms_acquire_shape(policy, spec, state_partition(policy->state, spec->partitions[i]));
        try_partition(policy, caller, spec, shape, submitted, first ? NULL : &first);
        shape_release(policy, shape);
    }
    if (!submitted->allocation)
        g_propagate_error(error, g_steal_pointer(&first));
    return submitted->allocation;
}

static bool check_submission(struct policy *policy, Submit *submit, struct admission *admission,
                             GError **error)
{
    const Policy *site = site_policy(policy);
    struct ranges tasks = RANGES(submit, array_tasks);
    if (!submit->spec)
        return refuse(error, STATUS__MALFORMED, "the submission describes no job");
    submit->spec->association_id = submit->spec->qos_id = 0;
    submit->spec->n_waived = 0;
    if (!submit->spec->resources)
        submit->spec->resources = arena_message(policy->scratch, &resources__descriptor);
    if (submit->spec->kind != JOB_SPEC__KIND__SCRIPT) {
        if (tasks.count ||
            !protobuf_c_enum_descriptor_get_value(&job_spec__kind__descriptor, submit->spec->kind))
            return refuse(error, STATUS__UNSUPPORTED, "only a job with a script can be an array");
        submit->spec->requeue = CHOICE__NO;
    }
    return validate_spec(submit->spec, error) && check_payload(site, submit, error) &&
           check_array(site, tasks, error) &&
           (admission->owner->is_vouched_for ||
            submit_check_rights(admission->owner, submit->spec, error)) &&
           admit_spec(policy, submit->spec, admission, error) &&
           depend_admit(policy, submit->spec->dependency, NULL, error) &&
           submit_check_room(policy, MAX(ranges_size(tasks), 1), error);
}

/* A later component, as a submission of its own that has no script. */
static Submit component_of(const Submit *whole, size_t index)
{
    Submit part = SUBMIT__INIT;
    part.spec = whole->components[index];
    part.hold = whole->hold;
    part.n_components = whole->n_components;
    return part;
}

bool submit_check(struct policy *policy, Submit *submit, struct admission *admission,
                  GError **error)
{
    if ((submit->n_components && !het_admit(policy, submit, error)) ||
        !check_submission(policy, submit, admission, error))
        return false;
    for (size_t i = 0; i < submit->n_components; i++) {
        Submit part = component_of(submit, i);
        if (!check_submission(policy, &part, admission, error))
            return false;
        part.spec->requeue = submit->spec->requeue;
    }
    return true;
}

static bool try_out_whole(struct policy *policy, const struct caller *caller, const Submit *submit,
                          Submitted *submitted, GError **error)
{
    if (!try_out(policy, caller, submit->spec, submitted, error))
        return false;
    for (size_t i = 0; i < submit->n_components; i++) {
        Submitted part = SUBMITTED__INIT;
        if (!try_out(policy, caller, submit->components[i], &part, error))
            return false;
        submitted->expected_start = MAX(submitted->expected_start, part.expected_start);
        submitted->allocation->cpus += part.allocation->cpus;
    }
    return true;
}

bool submit_job(struct policy *policy, const struct caller *caller, Submit *submit,
                Submitted *submitted, const char **subject, GError **error)
{
    const struct job *earlier =
        state_job_of_request(policy->state, caller->uid, submit->request_id);
    if (earlier && !submit->trial) {
        submitted->job = earlier->id;
        submitted->partition = job_spec(earlier)->partitions[0];
        return true;
    }
    struct admission admission = {caller,
                                  submit->refuse_over_limits,
                                  .check_fit = !submit->hold || submit->trial,
                                  .check_access = true,
                                  .lenient = submit->lenient,
                                  .new_jobs = MAX(ranges_size(RANGES(submit, array_tasks)), 1) +
                                              submit->n_components};
    if (!submit_check(policy, submit, &admission, error)) {
        *subject = admission.subject;
        return false;
    }
    submitted->job = submit->n_components ? het_first_id(policy, submit->n_components + 1, error)
                                          : emit_next_job_id(policy);
    if (!submitted->job)
        return false;
    submitted->partition = submit->spec->partitions[0];
    if (submit->trial)
        return try_out_whole(policy, caller, submit, submitted, error);
    add_job(policy, caller, submitted->job, submit, 0);
    for (uint32_t i = 0; i < submit->n_components; i++) {
        Submit part = component_of(submit, i);
        add_job(policy, caller, submitted->job + i + 1, &part, i + 1);
    }
    return true;
}
