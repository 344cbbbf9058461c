/* A job's tasks leave its remnant in the same group of records that gives them to this cluster. So
 * each is in one place at all times, and a dependency on it holds in whatever order jobs arrive. */
#include "ctld/policy/import.h"

#include "ctld/policy/billing.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/rights.h"
#include "ctld/policy/submit.h"
#include "ctld/state/remnants.h"
#include "proto/status.h"
#include "util/message.h"
#include "util/ranges.h"

enum {
    MAX_INDEX = 1 << 24,
};

static const uint32_t only_task[] = {0, 0};

static bool are_indices(struct ranges set)
{
    return ranges_are_valid(set) && (!set.count || set.bounds[set.count - 1] < MAX_INDEX);
}

bool import_check_remnant(const Remnant *remnant, GError **error)
{
    return (remnant->id && are_indices(RANGES(remnant, waiting)) &&
            are_indices(RANGES(remnant, running)) && are_indices(RANGES(remnant, succeeded)) &&
            are_indices(RANGES(remnant, failed))) ||
           refuse(error, STATUS__MALFORMED, "the tasks of job %u are malformed", remnant->id);
}

static struct ranges without(Arena *arena, struct ranges set, struct ranges gone)
{
    g_autoptr(GArray) left = ranges_copy(set);
    ranges_remove_all(left, gone);
    return (struct ranges){arena_memdup(arena, left->data, left->len * sizeof(uint32_t)),
                           left->len};
}

static void record_remnant(struct policy *policy, Remnant remnant, struct ranges moved)
{
    struct ranges waiting = without(policy->scratch, RANGES(&remnant, waiting), moved);
    struct ranges running = without(policy->scratch, RANGES(&remnant, running), moved);
    struct ranges succeeded = without(policy->scratch, RANGES(&remnant, succeeded), moved);
    struct ranges failed = without(policy->scratch, RANGES(&remnant, failed), moved);
    ranges_lend(&remnant, waiting, waiting);
    ranges_lend(&remnant, running, running);
    ranges_lend(&remnant, succeeded, succeeded);
    ranges_lend(&remnant, failed, failed);
    ranges_lend(&remnant, moved, moved);
    const Remnant *known = state_remnant(policy->state, remnant.id);
    if (!known || !message_equal(known, &remnant))
        emit(policy, &RECORD(REMNANT, remnant, &remnant));
}

static void add_unmentioned(GArray *set, struct ranges tasks, const Remnant *news)
{
    g_autoptr(GArray) left = ranges_copy(tasks);
    ranges_remove_all(left, RANGES(news, waiting));
    ranges_remove_all(left, RANGES(news, running));
    ranges_remove_all(left, RANGES(news, succeeded));
    ranges_remove_all(left, RANGES(news, failed));
    ranges_add_all(set, RANGES_OF(left));
}

const Remnant *import_remnant(struct policy *policy, const Remnant *news)
{
    static const Remnant nothing = REMNANT__INIT;
    const Remnant *known = state_remnant(policy->state, news->id);
    known = known ? known : &nothing;
    g_autoptr(GArray) moved = ranges_copy(RANGES(known, moved));
    g_autoptr(GArray) succeeded = ranges_copy(RANGES(news, succeeded));
    g_autoptr(GArray) failed = ranges_copy(RANGES(news, failed));
    add_unmentioned(succeeded, RANGES(known, succeeded), news);
    add_unmentioned(failed, RANGES(known, failed), news);
    add_unmentioned(failed, RANGES(known, running), news);
    add_unmentioned(failed, RANGES(known, waiting), news);
    Remnant merged = *news;
    merged.is_array |= known->is_array;
    merged.start_time = MAX(news->start_time, known->start_time);
    ranges_lend(&merged, succeeded, RANGES_OF(succeeded));
    ranges_lend(&merged, failed, RANGES_OF(failed));
    record_remnant(policy, merged, RANGES_OF(moved));
    return state_remnant(policy->state, news->id);
}

void import_last_job_id(struct policy *policy, uint32_t id)
{
    if (id > policy->state->last_job_id)
        emit(policy, &RECORD(LAST_JOB_ID, last_job_id, id));
}

static struct ranges tasks_of(const Import__Job *job)
{
    return job->array_id ? RANGES(job, tasks) : (struct ranges){only_task, 2};
}

static const Remnant *remnant_of(const struct state *state, const Import__Job *job, size_t part)
{
    return state_remnant(state, job->array_id ? job->array_id : job->id + part);
}

static bool is_within(struct ranges part, struct ranges whole)
{
    g_autoptr(GArray) both = ranges_intersect(part, whole);
    return ranges_size(RANGES_OF(both)) == ranges_size(part);
}

static bool check_form(const Import__Job *job, GError **error)
{
    const Submit *submit = job->submit;
    struct ranges tasks = tasks_of(job);
    bool is_whole = job->id && submit && submit->spec && tasks.count && are_indices(tasks) &&
                    submit->spec->kind == JOB_SPEC__KIND__SCRIPT &&
                    !job->array_id == !submit->n_array_tasks;
    if (is_whole && job->array_id)
        is_whole = are_indices(RANGES(submit, array_tasks)) &&
                   is_within(tasks, RANGES(submit, array_tasks)) &&
                   (job->is_task ? ranges_size(tasks) == 1 : job->id == job->array_id);
    return is_whole || refuse(error, STATUS__MALFORMED, "job %u is malformed", job->id);
}

static bool is_absent(const struct array *array, uint32_t task)
{
    return !array_task(array, task) && !ranges_contain(RANGES_OF(array->pending), task);
}

static bool check_ids(const struct state *state, const Import__Job *job, GError **error)
{
    const struct array *array = state_array(state, job->array_id);
    if (array && !(job->is_task && is_absent(array, job->tasks[0])))
        return refuse(error, STATUS__JOB_IN_TRANSITION, "there is already an array %u",
                      job->array_id);
    for (size_t part = 0; part <= job->submit->n_components; part++) {
        const Remnant *remnant = remnant_of(state, job, part);
        uint32_t id = job->id + part;
        if (!remnant || !is_within(tasks_of(job), RANGES(remnant, waiting)))
            return refuse(error, STATUS__JOB_NOT_PENDING, "job %u is not known to wait", id);
        if (state_job(state, id) || (id != job->array_id && state_array(state, id)))
            return refuse(error, STATUS__JOB_IN_TRANSITION, "there is already a job %u", id);
    }
    return true;
}

/* The other scheduler has let its owner ask for all of it. */
static bool admit(struct policy *policy, Import__Job *job, GError **error)
{
    const char **groups = arena_new(policy->scratch, const char *, job->n_groups + 1);
    for (size_t i = 0; i < job->n_groups; i++)
        groups[i] = job->groups[i];
    struct caller owner = {job->uid, job->gid, .is_admin = !job->uid, .groups = groups};
    caller_add_rights(&owner, policy->state);
    Submit waiting = *job->submit;
    JobSpec *spec = waiting.spec, granted = *spec;
    if (job->array_id)
        ranges_lend(&waiting, array_tasks, tasks_of(job));
    spec->nice = 0;
    bool admitted = submit_check(policy, &waiting, &(struct admission){.owner = &owner}, error);
    spec->nice = granted.nice;
    spec->priority = granted.priority;
    spec->admin_comment = granted.admin_comment;
    return admitted;
}

static ArrayImage *describe_array(struct policy *policy, const Import__Job *job)
{
    struct ranges all = RANGES(job->submit, array_tasks);
    ArrayImage *image = arena_message(policy->scratch, &array_image__descriptor);
    ArrayInfo *info = image->info = arena_message(policy->scratch, &array_info__descriptor);
    info->id = job->array_id;
    info->count = (uint32_t)ranges_size(all);
    info->first = all.bounds[0];
    info->last = all.bounds[all.count - 1];
    info->stride = ranges_stride(all);
    info->throttle = job->submit->array_throttle;
    ranges_lend(image, tasks, all);
    if (!job->is_task)
        ranges_lend(image, pending, tasks_of(job));
    return image;
}

static Progress progress_of(const struct policy *policy, const Import__Job *job)
{
    Progress progress = PROGRESS__INIT;
    progress.hold = job->held_by_admin  ? HOLD__ADMIN_HOLD
                    : job->submit->hold ? HOLD__USER_HOLD
                                        : HOLD__NOT_HELD;
    progress.attempt = job->attempt;
    progress.submit_time = CLAMP(job->submit_time, 1, policy->now);
    progress.eligible_time = CLAMP(job->eligible_time, progress.submit_time, policy->now);
    return progress;
}

static void add_part(struct policy *policy, const Import__Job *job, size_t part)
{
    const Submit *submit = job->submit;
    Payload payload = submit_store_payload(policy, job->uid, part ? &(Submit)SUBMIT__INIT : submit);
    Progress progress = progress_of(policy, job);
    JobImage image = JOB_IMAGE__INIT;
    image.id = job->id + part;
    image.uid = job->uid;
    image.gid = job->gid;
    image.serial = policy->state->last_serial + 1;
    image.components = submit->n_components ? submit->n_components + 1 : 0;
    image.component = part;
    image.spec = part ? submit->components[part - 1] : submit->spec;
    image.requested = billing_of_spec(policy, image.spec);
    image.payload = &payload;
    image.progress = &progress;
    image.array_id = job->array_id;
    image.is_task = job->array_id && job->is_task;
    image.task = image.is_task ? job->tasks[0] : 0;
    image.moved = true;
    image.moved_array = job->array_id ? describe_array(policy, job) : NULL;
    if (job->array_id && !state_array(policy->state, job->array_id))
        emit(policy, &RECORD(ARRAY, array, image.moved_array));
    emit(policy, &RECORD(JOB, job, &image));
}

static void mark_moved(struct policy *policy, const Import__Job *job, size_t part)
{
    const Remnant *remnant = remnant_of(policy->state, job, part);
    g_autoptr(GArray) moved = ranges_copy(RANGES(remnant, moved));
    ranges_add_all(moved, tasks_of(job));
    record_remnant(policy, *remnant, RANGES_OF(moved));
}

bool import_job(struct policy *policy, Import__Job *job, GError **error)
{
    if (!check_form(job, error))
        return false;
    const Remnant *remnant = remnant_of(policy->state, job, 0);
    if (remnant && is_within(tasks_of(job), RANGES(remnant, moved)))
        return true;
    if (!check_ids(policy->state, job, error) || !admit(policy, job, error))
        return false;
    uint32_t last_id = policy->state->last_job_id;
    for (size_t part = 0; part <= job->submit->n_components; part++) {
        add_part(policy, job, part);
        mark_moved(policy, job, part);
    }
    import_last_job_id(policy, last_id);
    return true;
}
