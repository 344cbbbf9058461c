#include <string.h>

#include "compat/slurm/gateway/records.h"
#include "compat/slurm/syntax/frequency.h"
#include "compat/slurm/view/states.h"
#include "model/job.h"

enum {
    COUNTS_THREADS = 0x8000,
};

#define UNBILLED ((double)WIRE_NO_VAL)

static uint16_t narrow(uint32_t count, uint16_t if_zero)
{
    return count ? (uint16_t)MIN(count, WIRE_NO_VAL16 - 1) : if_zero;
}

uint32_t record_job_state(const JobRow *row)
{
    bool is_special = row->state == JOB_STATE__PENDING && row->reason == REASON__HELD_ON_EXIT;
    return wire_job_state(row->state) | (row->completing ? WIRE_JOB_STATE_COMPLETING : 0) |
           (row->configuring ? WIRE_JOB_STATE_CONFIGURING : 0) |
           (is_special ? WIRE_JOB_STATE_SPECIAL_EXIT : 0);
}

struct wire_bitmap record_pending_tasks(Arena *arena, const JobRow *row)
{
    if (!row->n_pending_tasks)
        return (struct wire_bitmap){0};
    return wire_bitmap_of(arena, RANGES(row, pending_tasks),
                          row->pending_tasks[row->n_pending_tasks - 1] + 1);
}

static uint64_t request_flags(const JobView *job)
{
    const JobSpec *spec = job->spec;
    const Resources *asked = job->resources;
    Choice cancel = spec->cancel_on_broken_dependency;
    uint64_t flags = (cancel == CHOICE__YES ? WIRE_JOB_FLAG_KILL_INV_DEP : 0) |
                     (cancel == CHOICE__NO ? WIRE_JOB_FLAG_NO_KILL_INV_DEP : 0) |
                     (asked->spread ? WIRE_JOB_FLAG_SPREAD_JOB : 0) |
                     (asked->use_min_nodes ? WIRE_JOB_FLAG_USE_MIN_NODES : 0) |
                     (asked->tasks ? WIRE_JOB_FLAG_JOB_NTASKS_SET : 0) |
                     (asked->cpus_per_task ? WIRE_JOB_FLAG_JOB_CPUS_SET : 0) |
                     (*spec->account ? 0 : WIRE_JOB_FLAG_USE_DEFAULT_ACCT) |
                     (*spec->wckey ? 0 : WIRE_JOB_FLAG_USE_DEFAULT_WCKEY);
    for (size_t i = 0; i < job->annex->n_gres_flags; i++)
        flags |= wire_words_read(wire_gres_flags, job->annex->gres_flags[i]);
    return flags;
}

static uint32_t frequency(const char *text)
{
    return *text ? slurm_frequency_code(text) : WIRE_NO_VAL;
}

static void add_texts(const JobView *job, struct wire_job *record)
{
    const JobSpec *spec = job->spec;
    const SlurmAnnex *annex = job->annex;
    record->account = wire_text(spec->account);
    record->admin_comment = wire_text(spec->admin_comment);
    record->alloc_node = wire_text(spec->submit_host);
    record->batch_features = wire_text(job_batch_features(job));
    record->burst_buffer = wire_text(annex->burst_buffer);
    record->cluster = job_cluster_name(job);
    record->cluster_features = wire_text(annex->cluster_constraint);
    record->command = wire_text(spec->command);
    record->comment = wire_text(spec->comment);
    record->container = wire_text(annex->container);
    record->container_id = wire_text(annex->container_id);
    record->extra = wire_text(annex->extra);
    record->features = wire_text(job_features(job));
    record->mail_user = *spec->mail_user ? spec->mail_user : job_user_name(job);
    record->mcs_label = wire_text(annex->mcs_label);
    record->network = wire_text(annex->network);
    record->prefer = wire_text(job_preferred_features(job));
    record->qos = wire_text(spec->qos);
    record->resv_name = wire_text(spec->reservation);
    record->selinux_context = wire_text(annex->security_context);
    record->std_err = wire_text(spec->error);
    record->std_in = spec->kind == JOB_SPEC__KIND__SCRIPT ? job_input_pattern(job) : NULL;
    record->std_out = wire_text(spec->output);
    record->wckey = wire_text(spec->wckey);
    record->work_dir = spec->work_dir;
}

static void add_options(const JobView *job, struct wire_job *record)
{
    const JobSpec *spec = job->spec;
    const SlurmAnnex *annex = job->annex;
    record->alloc_sid = annex->submit_session;
    record->assoc_id = spec->association_id;
    record->batch_flag = spec->kind == JOB_SPEC__KIND__SCRIPT;
    record->bitflags = request_flags(job);
    record->bitflags |= job->spec->recurrence ? WIRE_JOB_FLAG_CRON_JOB : 0;
    record->cronspec = wire_text(job_cron_times(job));
    record->cpu_freq_gov = frequency(annex->cpu_freq_governor);
    record->cpu_freq_max = frequency(annex->cpu_freq_max);
    record->cpu_freq_min = frequency(annex->cpu_freq_min);
    record->deadline = spec->deadline;
    record->delay_boot = annex->delay_boot;
    record->mail_type = wire_mail_type(spec->mail_events);
    record->nice = (uint32_t)spec->nice + WIRE_NICE_OFFSET;
    record->oom_kill_step =
        annex->has_oom_kill_step ? (uint16_t)annex->oom_kill_step : WIRE_NO_VAL16;
    record->profile = wire_profile(annex->profile);
    record->reboot = annex->reboot;
    record->requeue = job_may_requeue(job);
    record->site_factor = (uint32_t)spec->site_factor + WIRE_NICE_OFFSET;
    record->time_min = wire_to_minutes(spec->time_min);
}

static uint16_t sharing(const JobView *job)
{
    static const char *const words[] = {[WIRE_SHARED_NONE] = "NO",
                                        [WIRE_SHARED_OK] = "YES",
                                        [WIRE_SHARED_USER] = "USER",
                                        [WIRE_SHARED_MCS] = "MCS",
                                        [WIRE_SHARED_TOPO] = "TOPO"};
    const char *word = job_oversubscribe(job);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (*word == *words[i])
            return (uint16_t)i;
    return WIRE_NO_VAL16;
}

static struct wire_cpu_geometry *describe_geometry(const JobView *job)
{
    const Resources *asked = job->resources;
    struct wire_cpu_geometry geometry = {
        .sockets_per_node = narrow(asked->sockets_per_node, WIRE_NO_VAL16),
        .cores_per_socket = narrow(asked->cores_per_socket, WIRE_NO_VAL16),
        .threads_per_core = narrow(asked->threads_per_core, WIRE_NO_VAL16),
        .ntasks_per_socket = narrow(asked->tasks_per_socket, WIRE_INFINITE16),
        .ntasks_per_core = narrow(asked->tasks_per_core, WIRE_INFINITE16),
        .plane_size = narrow(job->annex->plane_size, 0),
    };
    return arena_memdup(job->viewer->scratch, &geometry, sizeof geometry);
}

static struct wire_bitmap describe_sizes(Arena *arena, const Resources *asked)
{
    g_autoptr(GArray) sizes = ranges_create();
    for (size_t i = 0; i < asked->n_node_counts; i++)
        ranges_add(sizes, asked->node_counts[i], asked->node_counts[i]);
    return wire_bitmap_of(arena, RANGES_OF(sizes),
                          asked->node_counts[asked->n_node_counts - 1] + 1);
}

static void add_shape(const Describer *describer, const JobView *job, struct wire_job *record)
{
    const Resources *asked = job->resources;
    uint32_t threads = job->annex->thread_spec;
    record->contiguous = asked->contiguous;
    record->core_spec = threads ? narrow(threads, 0) | COUNTS_THREADS
                                : narrow(asked->specialised_cores, WIRE_NO_VAL16);
    record->cpus_per_task = narrow(asked->cpus_per_task, 1);
    record->exc_nodes = wire_text(asked->excluded_nodes);
    record->exc_node_inx = describer_bitmap(describer, asked->excluded_nodes);
    record->geometry = describe_geometry(job);
    if (asked->n_node_counts)
        record->job_sizes = describe_sizes(job->viewer->scratch, asked);
    record->ntasks_per_node = narrow(asked->tasks_per_node, 0);
    record->ntasks_per_tres = narrow(asked->tasks_per_gpu, 0);
    record->num_cpus = job->row->cpus;
    record->num_nodes = job->row->node_count;
    record->num_tasks = job_task_count(job);
    record->pn_min_cpus = narrow(job_min_cpus_per_node(job), 1);
    record->pn_min_memory = wire_memory(asked->memory);
    record->pn_min_tmp_disk = (uint32_t)MIN(asked->tmp_disk_mib, WIRE_NO_VAL - 1);
    record->req_nodes = wire_text(job_named_nodes(job));
    record->req_node_inx = describer_bitmap(describer, job_named_nodes(job));
    record->req_switch = asked->switches;
    record->wait4switch = job_switch_wait(job);
}

static const char *requested_tres(Describer *describer, const JobView *job)
{
    __typeof__(describer->requested) *last = &describer->requested;
    const JobRow *row = job->row;
    if (last->resources != job->resources || last->partition != row->partition ||
        last->node_count != row->node_count)
        job_append_requested_tres(job, g_string_truncate(last->text, 0));
    last->resources = job->resources;
    last->partition = row->partition;
    last->node_count = row->node_count;
    return wire_text(last->text->str);
}

static void add_tres(Describer *describer, const JobView *job, struct wire_job *record)
{
    record->cpus_per_tres = DESCRIBE_GRES(describer, job_append_cpus_per_tres, job);
    record->licenses = DESCRIBE(describer, job_append_licences, job);
    record->mem_per_tres = DESCRIBE_GRES(describer, job_append_memory_per_tres, job);
    record->tres_bind = wire_text(job->annex->tres_bind);
    record->tres_freq = wire_text(job->annex->tres_freq);
    record->tres_per_job = DESCRIBE_GRES(describer, job_append_tres_per_job, job);
    record->tres_per_node = DESCRIBE_GRES(describer, job_append_tres_per_node, job);
    record->tres_per_socket = DESCRIBE_GRES(describer, job_append_tres_per_socket, job);
    record->tres_per_task = DESCRIBE_GRES(describer, job_append_tres_per_task, job);
    record->tres_req_str = requested_tres(describer, job);
}

static void add_identity(const Describer *describer, const JobView *job, struct wire_job *record)
{
    const JobRow *row = job->row;
    record->job_id = row->id;
    record->name = row->name;
    record->user_id = row->uid;
    record->group_id = row->gid;
    record->array_job_id = row->array_id;
    record->array_task_id = job_task_index(job);
    record->array_task_str = record_pending_tasks(job->viewer->scratch, row).text;
    record->array_max_tasks = row->array ? row->array->throttle : row->throttle;
    record->het_job_id = job_leader_id(job);
    record->het_job_id_set = DESCRIBE(describer, job_append_component_ids, job);
    record->het_job_offset = row->component;
    record->start_protocol_ver = describer->call->release->version;
}

static void add_times(const JobView *job, struct wire_job *record)
{
    const JobRow *row = job->row;
    record->accrue_time = row->accrue_time;
    record->eligible_time = row->eligible_time;
    record->end_time = row->end_time;
    record->last_sched_eval = job_last_considered(job);
    record->pre_sus_time = row->run_time_before_suspend;
    record->preempt_time = job_preempt_time(job);
    record->preemptable_time = job_preemptable_time(job);
    record->start_time = row->start_time;
    record->submit_time = row->submit_time;
    record->suspend_time = row->suspend_time;
    record->time_limit = wire_to_minutes(row->time_limit);
}

/* A reason that Slurm has no number for is sent as a text. */
static void add_reason(const Describer *describer, const JobRow *row, struct wire_job *record)
{
    slurm_append_reason_name(describer->text, row);
    const char *name = describer_take(describer);
    int number = wire_reason_number(name);
    slurm_append_reason_detail(describer->text, row);
    record->state_desc = describer_take(describer);
    record->state_reason = (uint32_t)MAX(number, 0);
    if (number < 0 && !record->state_desc)
        record->state_desc = name;
}

static void add_standing(const Describer *describer, const JobView *job, struct wire_job *record)
{
    const JobRow *row = job->row;
    record->job_state = record_job_state(row);
    add_reason(describer, row, record);
    if (row->state == JOB_STATE__RUNNING || row->state == JOB_STATE__SUSPENDED)
        record->bitflags |= WIRE_JOB_FLAG_JOB_WAS_RUNNING;
    if (row->state == JOB_STATE__PENDING && !row->eligible_time)
        record->bitflags |= WIRE_JOB_FLAG_JOB_DEPENDENT;
    if (row->backfilled)
        record->bitflags |= WIRE_JOB_FLAG_BACKFILL_SCHED | WIRE_JOB_FLAG_BACKFILL_LAST;
    record->dependency = DESCRIBE(describer, job_append_dependency, job);
    record->exit_code = wire_wait_status(job_shown_outcome(job));
    Outcome derived = job_derived_outcome(job);
    record->derived_ec = wire_wait_status(&derived);
    record->partition = row->partition;
    record->priority = row->priority;
    record->restart_cnt = narrow(row->restarts, 0);
    record->sched_nodes = wire_text(row->expected_nodes);
    record->shared = sharing(job);
    if (row->n_priorities < 2 || job_is_held(job))
        return;
    record->priority_array = row->priorities;
    record->n_priority_array = row->n_priorities;
    record->priority_array_names = row->partition;
}

static void add_allocation(const Describer *describer, const JobView *job, struct wire_job *record)
{
    const JobRow *row = job->row;
    record->nodes = wire_text(row->nodes);
    record->node_inx = describer_bitmap(describer, row->nodes);
    record->batch_host = wire_text(job->allocation->batch_node);
    record->job_resrcs.node_count = WIRE_NO_VAL;
    if (!job_has_allocation(job)) {
        record->billable_tres = UNBILLED;
        record->max_nodes = job_shown_max_nodes(job);
        return;
    }
    record->billable_tres = job_allocated_billing(job);
    record->tres_alloc_str = DESCRIBE(describer, job_append_allocated_tres, job);
    record->gres_total = DESCRIBE(describer, job_append_total_gres, job);
    if (row->state == JOB_STATE__NODE_FAILED && job->allocation->node_count == 1)
        record->failed_node = record->batch_host;
    if (describer->show_flags & WIRE_SHOW_DETAIL)
        record_job_resources(describer, job, record);
}

void record_job(Describer *describer, const JobView *job, struct wire_job *record)
{
    *record =
        (struct wire_job){.has_details = true, .select_jobinfo = {WIRE_SELECT_PLUGIN_CONS_TRES}};
    add_texts(job, record);
    add_options(job, record);
    add_shape(describer, job, record);
    add_tres(describer, job, record);
    add_identity(describer, job, record);
    add_times(job, record);
    add_standing(describer, job, record);
    add_allocation(describer, job, record);
}
