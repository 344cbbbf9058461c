/* A job's identity, paths and requests. Its TRES are in tres.c. */
#include "compat/slurm/view/job_view.h"

#include <string.h>
#include <sys/wait.h>

#include "compat/slurm/launch/filename.h"
#include "compat/slurm/syntax/array.h"
#include "compat/slurm/syntax/dependency.h"
#include "compat/slurm/syntax/gres.h"
#include "compat/slurm/syntax/licences.h"
#include "compat/slurm/view/digits.h"
#include "compat/slurm/view/states.h"
#include "model/job.h"

static const JobSpec no_spec = JOB_SPEC__INIT;
static const Resources no_resources = RESOURCES__INIT;
static const Allocation no_allocation = ALLOCATION__INIT;
static const Outcome no_outcome = OUTCOME__INIT;
static const SlurmAnnex no_annex = SLURM_ANNEX__INIT;

static const SlurmAnnex *unpack_annex(Arena *scratch, const JobSpec *spec)
{
    arena_clear(scratch);
    const SlurmAnnex *annex = NULL;
    if (!strcmp(spec->dialect, "slurm"))
        annex = arena_unpack(scratch, &slurm_annex__descriptor, spec->annex.data, spec->annex.len);
    return annex ? annex : &no_annex;
}

void job_view_init(JobView *job, Viewer *viewer, const JobRow *row)
{
    job->viewer = viewer;
    job->row = row;
    job->spec = row->spec ? row->spec : &no_spec;
    job->resources = job->spec->resources ? job->spec->resources : &no_resources;
    job->allocation = row->allocation ? row->allocation : &no_allocation;
    job->outcome = row->outcome ? row->outcome : &no_outcome;
    job->annex = row->spec ? unpack_annex(viewer->scratch, row->spec) : &no_annex;
}

/* As in Slurm, the limit counts a final NUL, and spares a range with a step and the throttle. */
static void cut_tasks(GString *out, size_t start, size_t limit)
{
    if (!limit || out->len - start + 3 <= limit || strchr(out->str + start, ':'))
        return;
    size_t dots = MIN(3, limit - 1);
    g_string_truncate(out, start + limit - 1 - dots);
    g_string_append_len(out, "...", (gssize)dots);
}

void job_append_tasks(const JobView *job, GString *out)
{
    const JobRow *row = job->row;
    if (!row->n_pending_tasks) {
        if (row->array_id)
            digits_append(out, row->task);
        return;
    }
    size_t start = out->len;
    slurm_array_format(RANGES(row, pending_tasks), 0, out);
    cut_tasks(out, start, job->viewer->task_text_limit);
    if (row->throttle) {
        g_string_append_c(out, '%');
        digits_append(out, row->throttle);
    }
}

void job_append_id(const JobView *job, GString *out)
{
    const JobRow *row = job->row;
    digits_append(out, row->array_id ? row->array_id : row->id - row->component);
    if (row->components)
        g_string_append_printf(out, "+%u", row->component);
    if (!row->array_id)
        return;
    g_string_append(out, row->n_pending_tasks ? "_[" : "_");
    job_append_tasks(job, out);
    if (row->n_pending_tasks)
        g_string_append_c(out, ']');
}

uint32_t job_leader_id(const JobView *job)
{
    return job->row->components ? job->row->id - job->row->component : 0;
}

void job_append_leader(const JobView *job, GString *out)
{
    if (job->row->components)
        digits_append(out, job_leader_id(job));
}

void job_append_component(const JobView *job, GString *out)
{
    if (job->row->components)
        digits_append(out, job->row->component);
}

void job_append_component_ids(const JobView *job, GString *out)
{
    if (job->row->components)
        g_string_append_printf(out, "%u-%u", job_leader_id(job),
                               job_leader_id(job) + job->row->components - 1);
}

uint32_t job_task_index(const JobView *job)
{
    return job->row->array_id && !job->row->n_pending_tasks ? job->row->task : SLURM_NO_TASK;
}

void job_append_dependency(const JobView *job, GString *out)
{
    slurm_dependency_format(job->spec->dependency, job->row->term_states, out);
}

const Outcome *job_shown_outcome(const JobView *job)
{
    bool was_stopped = job->outcome->signal && !job_state_is_final(job->row->state);
    return was_stopped ? &no_outcome : job->outcome;
}

Outcome job_derived_outcome(const JobView *job)
{
    Outcome outcome = OUTCOME__INIT;
    outcome.exit_code = WEXITSTATUS(job->row->worst_step_status);
    outcome.signal = WTERMSIG(job->row->worst_step_status);
    return outcome;
}

void job_append_derived_exit_code(const JobView *job, GString *out)
{
    Outcome outcome = job_derived_outcome(job);
    g_string_append_printf(out, "%u:%u", outcome.exit_code, outcome.signal);
}

void job_append_exit_code(const JobView *job, GString *out)
{
    const Outcome *outcome = job_shown_outcome(job);
    if (job->row->state == JOB_STATE__OUT_OF_MEMORY)
        g_string_append(out, "0:" G_STRINGIFY(OUT_OF_MEMORY_SIGNAL));
    else
        g_string_append_printf(out, "%u:%u", outcome->exit_code, outcome->signal);
}

void job_append_path(const JobView *job, const char *pattern, const char *host, GString *out)
{
    const JobRow *row = job->row;
    struct slurm_filename_job facts = {
        .id = row->id,
        .array_id = row->array_id,
        .task = job_task_index(job),
        .name = row->name,
        .user = viewer_user_name(job->viewer, row->uid),
        .work_dir = job->spec->work_dir,
        .host = host,
    };
    g_string_append(out, slurm_filename_expand(job->viewer->scratch, pattern, &facts));
}

const char *job_input_pattern(const JobView *job)
{
    return *job->spec->input ? job->spec->input : "/dev/null";
}

const char *job_output_pattern(const JobView *job)
{
    return slurm_filename_output_pattern(job->spec->output, job->row->array_id);
}

void job_append_stdin(const JobView *job, GString *out)
{
    job_append_path(job, job_input_pattern(job), NULL, out);
}

void job_append_stdout(const JobView *job, GString *out)
{
    job_append_path(job, job_output_pattern(job), NULL, out);
}

void job_append_stderr(const JobView *job, GString *out)
{
    job_append_path(job, *job->spec->error ? job->spec->error : job_output_pattern(job), NULL, out);
}

const char *job_oversubscribe(const JobView *job)
{
    if (job->resources->whole_switches)
        return "TOPO";
    switch (job->resources->sharing) {
    case RESOURCES__SHARING__EXCLUSIVE:
        if (job->annex->exclusive == SLURM_ANNEX__EXCLUSIVE__PLAIN)
            return "NO";
        return job->annex->exclusive == SLURM_ANNEX__EXCLUSIVE__MCS ? "MCS" : "TOPO";
    case RESOURCES__SHARING__EXCLUSIVE_USER:
        return "USER";
    case RESOURCES__SHARING__OVERSUBSCRIBE:
        return "YES";
    default:
        return job->row->whole_nodes ? "NO" : job->row->shares_cpus ? "YES" : "OK";
    }
}

uint32_t job_switch_wait(const JobView *job)
{
    uint32_t most = job->viewer->cluster->policy->max_switch_wait;
    uint32_t asked = job->resources->switch_wait;
    return asked ? MIN(asked, most) : job->resources->switches ? most : 0;
}

int64_t job_preempt_time(const JobView *job)
{
    const Preemption *suffered = job->row->preemption ? job->row->preemption->suffered : NULL;
    bool is_of_this_run = job->row->state != JOB_STATE__PENDING || job->row->completing;
    return suffered && is_of_this_run && suffered->fate != PREEMPTION__FATE__SUSPEND
               ? suffered->time
               : 0;
}

int64_t job_preemptable_time(const JobView *job)
{
    return job->row->preemption ? job->row->preemption->eligible_time : 0;
}

static const char *constraint_text(const Constraint *constraint)
{
    return constraint ? constraint->text : "";
}

const char *job_features(const JobView *job)
{
    return constraint_text(job->resources->constraint);
}

const char *job_preferred_features(const JobView *job)
{
    return constraint_text(job->resources->preference);
}

const char *job_batch_features(const JobView *job)
{
    return constraint_text(job->resources->batch_constraint);
}

const char *job_cron_times(const JobView *job)
{
    return job->spec->recurrence ? job->spec->recurrence->text : "";
}

void job_append_licences(const JobView *job, GString *out)
{
    if (*job->annex->licences)
        g_string_append(out, job->annex->licences);
    else
        slurm_licences_format(job->resources, out);
}

const char *job_named_nodes(const JobView *job)
{
    const Resources *resources = job->resources;
    return *resources->required_nodes ? resources->required_nodes : resources->allowed_nodes;
}

const char *job_state_name(const JobView *job)
{
    return slurm_job_state_name(job->row);
}

const char *job_user_name(const JobView *job)
{
    return viewer_user_name(job->viewer, job->row->uid);
}

const char *job_group_name(const JobView *job)
{
    return viewer_group_name(job->viewer, job->row->gid);
}

const char *job_cluster_name(const JobView *job)
{
    return job->viewer->cluster->name;
}

bool job_is_held(const JobView *job)
{
    return job->row->priority == 0;
}

bool job_has_allocation(const JobView *job)
{
    return job->allocation->n_shares > 0;
}

bool job_may_requeue(const JobView *job)
{
    return job->spec->requeue != CHOICE__NO;
}

int64_t job_last_considered(const JobView *job)
{
    const JobRow *row = job->row;
    if (row->state != JOB_STATE__PENDING && *row->nodes)
        return row->start_time;
    return MAX(row->last_considered, row->submit_time);
}

/* Slurm's estimate for a plain held job is a range too. */
uint32_t job_shown_max_nodes(const JobView *job)
{
    const Resources *asked = job->resources;
    bool plain = asked->cpus_per_task <= 1 && !asked->tasks_per_node && !asked->tasks_per_core;
    bool is_range = !job_has_allocation(job) && (asked->max_nodes || (plain && job_is_held(job)));
    return is_range ? MAX(asked->max_nodes, job->row->node_count) : 0;
}

uint32_t job_task_count(const JobView *job)
{
    const Resources *resources = job->resources;
    if (resources->tasks)
        return resources->tasks;
    if (resources->tasks_per_gpu)
        return resources->tasks_per_gpu * job_requested_gpus(job);
    return MAX(job->row->node_count, 1) * MAX(resources->tasks_per_node, 1);
}

uint32_t job_cpus_per_task(const JobView *job)
{
    return MAX(job->resources->cpus_per_task, 1);
}

uint32_t job_min_cpus_per_node(const JobView *job)
{
    uint32_t for_tasks = job_cpus_per_task(job) * MAX(job->resources->tasks_per_node, 1);
    return MAX(job->resources->min_cpus_per_node, for_tasks);
}

struct job_memory job_min_memory(const JobView *job)
{
    const Memory *memory = job->resources->memory;
    if (!memory || memory->scope == MEMORY__SCOPE__WHOLE_NODE)
        return (struct job_memory){0};
    return (struct job_memory){memory->mib, memory->scope == MEMORY__SCOPE__PER_CPU};
}

/* A job of another dialect has no annex to repeat. */
static void append_request(const JobView *job, const char *written, GresRequest__Scope scope,
                           GString *out)
{
    if (*written)
        g_string_append(out, written);
    else
        slurm_gres_format(job->resources, scope, out);
}

void job_append_tres_per_job(const JobView *job, GString *out)
{
    append_request(job, job->annex->tres_per_job, GRES_REQUEST__SCOPE__PER_JOB, out);
}

void job_append_tres_per_node(const JobView *job, GString *out)
{
    append_request(job, job->annex->tres_per_node, GRES_REQUEST__SCOPE__PER_NODE, out);
}

void job_append_tres_per_socket(const JobView *job, GString *out)
{
    append_request(job, job->annex->tres_per_socket, GRES_REQUEST__SCOPE__PER_SOCKET, out);
}

void job_append_tres_per_task(const JobView *job, GString *out)
{
    append_request(job, job->annex->tres_per_task, GRES_REQUEST__SCOPE__PER_TASK, out);
}

static void append_per_gpu(uint64_t amount, GString *out)
{
    g_string_append(out, "gres/gpu:");
    digits_append(out, (int64_t)amount);
}

void job_append_cpus_per_tres(const JobView *job, GString *out)
{
    if (job->resources->cpus_per_gpu)
        append_per_gpu(job->resources->cpus_per_gpu, out);
}

void job_append_memory_per_tres(const JobView *job, GString *out)
{
    const Memory *memory = job->resources->memory;
    if (memory && memory->scope == MEMORY__SCOPE__PER_GPU)
        append_per_gpu(memory->mib, out);
}
