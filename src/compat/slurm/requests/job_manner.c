/* The fields of a job's request that only a new job has. */
#include "compat/slurm/requests/job_draft.h"
#include "compat/slurm/requests/words.h"
#include "compat/slurm/syntax/frequency.h"
#include "util/hostlist.h"

enum {
    SHORTEST_TIME_LIMIT = 60,
};

void job_draft_apply_flags(JobDraft *draft, uint64_t flags)
{
    for (const struct wire_word *flag = wire_gres_flags; flag->word; flag++)
        if (flags & flag->bits)
            arena_append(draft->arena, &draft->annex, gres_flags, (char *)flag->word);
    if (flags & (WIRE_JOB_FLAG_GRES_DISABLE_BIND | WIRE_JOB_FLAG_GRES_ENFORCE_BIND))
        draft->resources.nearness = flags & WIRE_JOB_FLAG_GRES_ENFORCE_BIND
                                        ? RESOURCES__NEARNESS__REQUIRED
                                        : RESOURCES__NEARNESS__PREFERRED;
    if (flags & (WIRE_JOB_FLAG_KILL_INV_DEP | WIRE_JOB_FLAG_NO_KILL_INV_DEP))
        draft->spec.cancel_on_broken_dependency =
            flags & WIRE_JOB_FLAG_KILL_INV_DEP ? CHOICE__YES : CHOICE__NO;
    draft->resources.spread = (flags & WIRE_JOB_FLAG_SPREAD_JOB) != 0;
    draft->resources.use_min_nodes = (flags & WIRE_JOB_FLAG_USE_MIN_NODES) != 0;
    draft->annex.step_manager = (flags & WIRE_JOB_FLAG_STEPMGR_ENABLED) != 0;
}

static void apply_manner(JobDraft *draft, const WireJobRequest *request)
{
    JobSpec *spec = &draft->spec;
    g_autofree char *account = g_ascii_strdown(spec->account, -1);
    spec->account = arena_strdup(draft->arena, account);
    spec->dialect = "slurm";
    spec->command = request->n_argv && request->argv[0] ? (char *)request->argv[0] : "";
    spec->survive_node_failure = request->kill_on_node_fail == 0;
    if (request->open_mode)
        spec->append = request->open_mode == WIRE_OPEN_MODE_APPEND ? CHOICE__YES : CHOICE__NO;
    if (spec->deadline && !spec->time_limit && !spec->time_min)
        spec->time_min = SHORTEST_TIME_LIMIT;
    draft->resources.overcommit = request->overcommit == 1;
    draft->resources.segment_nodes = WIRE_GIVEN(request->segment_size) ? request->segment_size : 0;
    if (!request->warn_signal)
        return;
    spec->warning = arena_message(draft->arena, &warning__descriptor);
    spec->warning->signal = request->warn_signal;
    spec->warning->lead = request->warn_time;
    spec->warning->script_only = (request->warn_flags & WIRE_KILL_FLAG_JOB_BATCH) != 0;
    draft->annex.signal_reservation = (request->warn_flags & WIRE_KILL_FLAG_JOB_RESV) != 0;
}

static void apply_annex(JobDraft *draft, const WireJobRequest *request)
{
    SlurmAnnex *annex = &draft->annex;
    Arena *arena = draft->arena;
    annex->submit_line = request->submit_line ? (char *)request->submit_line : "";
    annex->submit_session = WIRE_GIVEN(request->alloc_sid) ? request->alloc_sid : 0;
    annex->burst_buffer = request->burst_buffer ? (char *)request->burst_buffer : "";
    annex->cpu_freq_min = (char *)slurm_frequency_text(arena, request->cpu_freq_min);
    annex->cpu_freq_max = (char *)slurm_frequency_text(arena, request->cpu_freq_max);
    annex->cpu_freq_governor = (char *)slurm_frequency_text(arena, request->cpu_freq_gov);
    annex->distribution = (char *)wire_distribution_text(arena, request->task_dist);
    annex->plane_size = WIRE_GIVEN(request->plane_size) ? request->plane_size : 0;
    annex->profile = (char *)wire_profile_text(arena, request->profile);
    annex->wait_all_nodes = request->wait_all_nodes == 1;
    annex->has_oom_kill_step = WIRE_GIVEN(request->oom_kill_step);
    annex->oom_kill_step = request->oom_kill_step == 1;
    annex->has_resv_ports = request->resv_port_cnt && WIRE_GIVEN(request->resv_port_cnt);
    annex->resv_ports = annex->has_resv_ports ? request->resv_port_cnt : 0;
}

static void add_variable(JobDraft *draft, const char *name, const char *value)
{
    if (*value)
        arena_append(draft->arena, &draft->annex, variables,
                     arena_printf(draft->arena, "%s=%s", name, value));
}

/* The variables that repeat an option, and that the client leaves to the node. */
static void add_variables(JobDraft *draft)
{
    static const char *const modes[] = {"", [CHOICE__YES] = "a", [CHOICE__NO] = "t"};
    const SlurmAnnex *annex = &draft->annex;
    const char *frequency = *annex->cpu_freq_max ? annex->cpu_freq_max : annex->cpu_freq_governor;
    if (*annex->cpu_freq_min)
        frequency = arena_printf(draft->arena, "%s-%s:%s", annex->cpu_freq_min, annex->cpu_freq_max,
                                 annex->cpu_freq_governor);
    add_variable(draft, "SLURM_ACCTG_FREQ", annex->acctg_freq);
    add_variable(draft, "SLURM_CPU_FREQ_REQ", frequency);
    add_variable(draft, "SLURM_OOM_KILL_STEP", annex->oom_kill_step ? "1" : "");
    add_variable(draft, "SLURM_OPEN_MODE", modes[draft->spec.append]);
    add_variable(draft, "SLURM_PROFILE", annex->profile);
}

/* The client has worked out numbers that follow from others. The controller does that itself. */
static void drop_derived(Resources *asked, const WireJobRequest *request)
{
    if (!(request->bitflags & WIRE_JOB_FLAG_JOB_NTASKS_SET) &&
        asked->tasks == (uint64_t)asked->min_nodes * asked->tasks_per_node)
        asked->tasks = 0;
    if (asked->min_cpus_per_node <= asked->cpus_per_task)
        asked->min_cpus_per_node = 0;
    if (!asked->max_nodes && asked->min_nodes <= hostlist_count(asked->required_nodes, NULL))
        asked->min_nodes = 0;
}

/* The model has no total of CPUs, so one that nothing else explains is asked for as tasks. */
static void cover_cpus(Resources *asked, const WireJobRequest *request)
{
    uint64_t per_task = MAX(asked->cpus_per_task, 1);
    uint64_t nodes = WIRE_GIVEN(request->min_nodes) ? MAX(request->min_nodes, 1) : 1;
    if (WIRE_GIVEN(request->min_cpus) && !asked->tasks && !asked->tasks_per_node &&
        !asked->n_gres && request->min_cpus > nodes * MAX(per_task, asked->min_cpus_per_node))
        asked->tasks = (uint32_t)((request->min_cpus + per_task - 1) / per_task);
}

void job_draft_apply_new(JobDraft *draft, const WireJobRequest *request)
{
    job_draft_apply_flags(draft, request->bitflags);
    apply_manner(draft, request);
    apply_annex(draft, request);
    add_variables(draft);
    drop_derived(&draft->resources, request);
    cover_cpus(&draft->resources, request);
}
