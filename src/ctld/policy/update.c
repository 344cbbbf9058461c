#include "ctld/policy/update.h"

#include "ctld/policy/actions.h"
#include "ctld/policy/admit.h"
#include "ctld/policy/crontab.h"
#include "ctld/policy/depend.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/move.h"
#include "ctld/policy/quota/waiver.h"
#include "ctld/policy/rank/accrual.h"
#include "ctld/policy/rights.h"
#include "ctld/policy/validate.h"
#include "proto/status.h"
#include "util/message.h"

enum field_rule {
    WHILE_PENDING = 1 << 0,
    ADMIN_ONLY = 1 << 1,
    NEVER = 1 << 2,
    READMIT = 1 << 3,    /* the job must pass its partitions' limits again */
    NEW_ACCESS = 1 << 4, /* and their rules of access */
    DEPENDENCY = 1 << 5,
    PRIORITY = 1 << 6,
    STANDING = 1 << 7, /* the job's association, QOS and wckey are found again */
    TIME_LIMIT = 1 << 8,
};

/* Fields that are not listed may be changed by the owner until the job ends. */
static const struct {
    const char *field;
    unsigned rules;
} field_rules[] = {
    {"partitions", WHILE_PENDING | READMIT | NEW_ACCESS | STANDING},
    {"account", WHILE_PENDING | READMIT | NEW_ACCESS | STANDING},
    {"qos", WHILE_PENDING | READMIT | NEW_ACCESS | STANDING},
    {"reservation", WHILE_PENDING | READMIT | STANDING},
    {"time_limit", READMIT | TIME_LIMIT},
    {"time_min", READMIT},
    {"deadline", WHILE_PENDING | READMIT},
    {"begin_time", WHILE_PENDING},
    {"dependency", WHILE_PENDING | DEPENDENCY},
    {"wckey", WHILE_PENDING | READMIT | STANDING},
    {"work_dir", WHILE_PENDING},
    {"input", WHILE_PENDING},
    {"output", WHILE_PENDING},
    {"error", WHILE_PENDING},
    {"priority", ADMIN_ONLY | PRIORITY},
    {"admin_comment", ADMIN_ONLY},
    {"site_factor", ADMIN_ONLY},
    {"resources", NEVER},
    {"submit_host", NEVER},
    {"submit_dir", NEVER},
    {"dialect", NEVER},
    {"kind", NEVER},
    {"association_id", NEVER},
    {"qos_id", NEVER},
    {"waived", NEVER},
    {"script_sketch", NEVER},
    {"predicted_time", NEVER},
    {"predicted_outside", NEVER},
    {"owner_groups", NEVER},
    {"recurrence", NEVER},
    {"owner_is_admin", NEVER},
    {"reboots_nodes", NEVER},
};

static unsigned rules_of(uint32_t number)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(&job_spec__descriptor, number);
    for (size_t i = 0; field && i < G_N_ELEMENTS(field_rules); i++) {
        if (g_str_equal(field->name, field_rules[i].field))
            return field_rules[i].rules;
    }
    return field ? 0 : NEVER;
}

bool update_is_for_operators(const UpdateJobs *update)
{
    unsigned rules = 0;
    for (size_t i = 0; i < update->n_spec_fields; i++)
        rules |= rules_of(update->spec_fields[i]);
    return rules & ADMIN_ONLY;
}

/* Returns the rules of all the fields together. */
static unsigned merge(JobSpec *spec, const UpdateJobs *update)
{
    static const JobSpec empty_spec = JOB_SPEC__INIT;
    static const Resources empty_resources = RESOURCES__INIT;
    const JobSpec *given = update->spec ? update->spec : &empty_spec;
    const Resources *resources = given->resources ? given->resources : &empty_resources;
    unsigned rules = update->n_resource_fields ? WHILE_PENDING | READMIT : 0;
    for (size_t i = 0; i < update->n_resource_fields; i++) {
        if (!message_copy_field(spec->resources, resources, update->resource_fields[i]))
            rules |= NEVER;
    }
    for (size_t i = 0; i < update->n_spec_fields; i++) {
        rules |= rules_of(update->spec_fields[i]);
        if (!(rules & NEVER))
            message_copy_field(spec, given, update->spec_fields[i]);
    }
    return rules | (update->time_limit_change ? READMIT | TIME_LIMIT : 0);
}

static uint32_t present_limit(const struct state *state, const struct job *job)
{
    return job_holds_nodes(job)
               ? job_time_limit(job)
               : spec_time_limit(job_spec(job),
                                 state_partition(state, job_spec(job)->partitions[0]));
}

static bool change_time_limit(const struct state *state, const struct job *job, JobSpec *spec,
                              int64_t change, GError **error)
{
    uint32_t limit = present_limit(state, job);
    if (change &&
        (limit == TIME_UNLIMITED || change <= -(int64_t)limit || change >= TIME_UNLIMITED - limit))
        return refuse(error, STATUS__BAD_TIME_LIMIT, "its time limit cannot change by that much");
    if (change)
        spec->time_limit = (uint32_t)(limit + change);
    else if (!spec->time_limit && job_spec(job)->time_limit && job_holds_nodes(job))
        spec->time_limit = TIME_UNLIMITED;
    return true;
}

static bool check_rights(const struct state *state, const struct caller *caller,
                         const struct job *job, const JobSpec *spec, unsigned rules, GError **error)
{
    const JobSpec *old = job_spec(job);
    const struct job *leader = job->component ? job_component(state, job, 0) : job;
    if ((rules & NEVER) || (!job_has_script(leader) && spec->requeue != CHOICE__NO) ||
        (job != leader && spec->resources->n_licences))
        return refuse(error, STATUS__UNSUPPORTED, "that part of a job cannot be changed");
    if ((rules & WHILE_PENDING) && job->progress.state != JOB_STATE__PENDING)
        return refuse(error, STATUS__JOB_NOT_PENDING, "job %u has started", job->id);
    if ((rules & WHILE_PENDING) && job->progress.completing)
        return refuse(error, STATUS__JOB_IN_TRANSITION, "job %u is still being requeued", job->id);
    if (caller_is_operator(caller))
        return true;
    if (job_is_guest(job) &&
        (spec->annex.data != job_whole_spec(job).annex.data || (rules & STANDING) ||
         !message_equal(spec->resources, old->resources)))
        return refuse(error, STATUS__NOT_ADMIN, "another system decides what job %u asks for",
                      job->id);
    bool longer =
        job_holds_nodes(job) && (rules & TIME_LIMIT) && spec->time_limit > job_time_limit(job);
    if (((rules & ADMIN_ONLY) && !caller->is_vouched_for) || longer ||
        spec->nice < MIN(old->nice, 0))
        return refuse(error, STATUS__NOT_ADMIN, "only an administrator may make that change");
    return true;
}

/* A job may be submitted past its partition's time limit, but its owner may not raise it so. */
static bool check_raise(const struct state *state, const struct caller *caller,
                        const struct job *job, const JobSpec *spec, GError **error)
{
    if (caller_is_operator(caller) || !job_is_waiting(job) ||
        spec->time_limit == job_spec(job)->time_limit ||
        spec->time_limit <= present_limit(state, job))
        return true;
    for (size_t i = 0; i < spec->n_partitions; i++) {
        const struct partition *partition = state_partition(state, spec->partitions[i]);
        if (!partition->config->max_time || spec->time_limit <= partition->config->max_time)
            return true;
    }
    return refuse(error, STATUS__NOT_ADMIN,
                  "only an administrator may raise a time limit past the partition's");
}

static bool readmit(struct policy *policy, const struct caller *caller, const struct job *job,
                    JobSpec *spec, unsigned rules, bool as_submitted, GError **error)
{
    struct admission admission = {caller,
                                  .check_access =
                                      (rules & NEW_ACCESS) && !caller_is_operator(caller),
                                  .check_standing = rules & STANDING,
                                  .changed_job = job,
                                  .check_fit = as_submitted,
                                  .refuse_over_limits = as_submitted,
                                  .lenient = as_submitted};
    if (!validate_spec(spec, error))
        return false;
    if ((rules & READMIT) && job_is_waiting(job) && !admit_spec(policy, spec, &admission, error))
        return false;
    return !(rules & DEPENDENCY) || depend_admit(policy, spec->dependency, job, error);
}

static void set_throttle(struct policy *policy, const struct array *array, uint32_t throttle)
{
    ThrottleSet set = THROTTLE_SET__INIT;
    set.array = array->info.id;
    set.throttle = throttle;
    if (throttle != array->info.throttle)
        emit(policy, &RECORD(THROTTLE, throttle, &set));
}

/* A job may have started with another limit than it asked for, and that follows only a change of
 * its spec's. So to be given what it asked for, it first asks for what it has. */
static void give_asked_limit(struct policy *policy, const struct job *job)
{
    uint32_t limits[] = {job_time_limit(job), job_spec(job)->time_limit};
    for (size_t i = 0; limits[1] && limits[0] != limits[1] && i < G_N_ELEMENTS(limits); i++) {
        JobSpec spec = job_whole_spec(job);
        spec.time_limit = limits[i];
        emit_changed(policy, job, &spec, false);
    }
}

bool update_job(struct policy *policy, const struct caller *caller, const UpdateJobs *update,
                const struct job *job, GError **error)
{
    if (!actions_check_owner(caller, job, error) ||
        !crontab_check_changeable(policy->state, job, error))
        return false;
    if (job_state_is_final(job->progress.state))
        return refuse(error, STATUS__JOB_FINISHED, "job %u has ended", job->id);
    if (*update->move_to)
        return move_job(policy, caller, job, update->move_to, error);
    if (update->set_throttle && !job->array)
        return refuse(error, STATUS__BAD_ARRAY, "job %u is not an array", job->id);
    JobSpec spec = job_whole_spec(job);
    Resources resources = *spec.resources;
    spec.resources = &resources;
    unsigned rules = merge(&spec, update);
    if (!change_time_limit(policy->state, job, &spec, update->time_limit_change, error) ||
        !check_rights(policy->state, caller, job, &spec, rules, error) ||
        !readmit(policy, caller, job, &spec, rules, update->as_submitted, error) ||
        !check_raise(policy->state, caller, job, &spec, error))
        return false;
    if ((rules & READMIT) && policy->quotas)
        waiver_revise(policy, job_spec(job), &spec, caller_is_operator(caller));
    if (update->set_throttle)
        set_throttle(policy, job->array, update->throttle);
    if ((rules & DEPENDENCY) || !message_equal(&spec, job_copy_spec(job, policy->scratch)))
        emit_changed(policy, job, &spec, rules & DEPENDENCY);
    if ((rules & TIME_LIMIT) && job_holds_nodes(job))
        give_asked_limit(policy, job);
    if (update->reset_accrue_time)
        accrual_restart(policy, job);
    if ((rules & PRIORITY) && job_spec(job)->priority)
        emit_held(policy, job, HOLD__NOT_HELD);
    return true;
}
