#include "compat/slurm/requests/step_request.h"

#include <string.h>

#include "compat/slurm/requests/job_submit.h"
#include "compat/slurm/run/layout.h"
#include "compat/slurm/syntax/frequency.h"
#include "model/step.h"
#include "util/hostlist.h"

typedef struct wire_request_job_step_create WireStepRequest;

/* The step's CPUs follow from its tasks. */
static const char *drop_cpus(Arena *arena, const char *list)
{
    g_autoptr(GString) kept = g_string_new(NULL);
    for (char *rest = list ? arena_strdup(arena, list) : NULL; rest;) {
        const char *item = strsep(&rest, ",");
        if (!g_str_has_prefix(item, "cpu:") && !g_str_has_prefix(item, "cpu="))
            g_string_append_printf(kept, "%s%s", kept->len ? "," : "", item);
    }
    return kept->len ? arena_strdup(arena, kept->str) : NULL;
}

static bool is_none(const char *list)
{
    return list && (!g_ascii_strcasecmp(list, "none") || g_str_has_suffix(list, ":none") ||
                    g_str_has_suffix(list, "/none"));
}

/* What the two kinds of request share is translated as a job's is. */
static WireJobRequest as_job_request(Arena *arena, const WireStepRequest *request)
{
    WireJobRequest job = job_request_unset();
    job.container = request->container;
    job.container_id = request->container_id;
    job.network = request->network;
    job.features = request->features;
    job.exc_nodes = request->exc_nodes;
    job.min_nodes = request->min_nodes;
    job.max_nodes = request->max_nodes;
    job.num_tasks = request->num_tasks;
    job.threads_per_core = request->threads_per_core;
    job.ntasks_per_core = request->ntasks_per_core;
    job.pn_min_memory = request->pn_min_memory ? request->pn_min_memory : WIRE_NO_VAL64;
    job.tres_bind = request->tres_bind;
    job.tres_freq = request->tres_freq;
    job.tres_per_task = request->tres_per_task;
    if (is_none(request->tres_per_node))
        return job;
    job.ntasks_per_tres = request->ntasks_per_tres;
    job.cpus_per_tres = request->cpus_per_tres;
    job.mem_per_tres = request->mem_per_tres;
    job.tres_per_job = drop_cpus(arena, request->tres_per_step);
    job.tres_per_node = request->tres_per_node;
    job.tres_per_socket = request->tres_per_socket;
    return job;
}

/* A list that is longer than the step can use is one to choose from. */
static void choose_among(JobDraft *draft, const char *list, const char *job_nodes)
{
    Resources *resources = &draft->resources;
    g_autoptr(GPtrArray) named = hostlist_expand(list, NULL);
    g_autoptr(GPtrArray) all = hostlist_expand(job_nodes, NULL);
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; named && i < named->len; i++)
        g_hash_table_add(wanted, named->pdata[i]);
    if (!resources->max_nodes || g_hash_table_size(wanted) <= resources->max_nodes)
        return;
    g_autoptr(GString) others = g_string_new(resources->excluded_nodes);
    for (guint i = 0; all && i < all->len; i++)
        if (!g_hash_table_contains(wanted, all->pdata[i]))
            g_string_append_printf(others, "%s%s", others->len ? "," : "", (char *)all->pdata[i]);
    resources->excluded_nodes = arena_strdup(draft->arena, others->str);
    resources->required_nodes = "";
}

static StepSpec__Spread choose_spread(const char *distribution)
{
    if (g_str_has_prefix(distribution, "arbitrary"))
        return STEP_SPEC__SPREAD__ARBITRARY;
    if (g_str_has_prefix(distribution, "plane"))
        return STEP_SPEC__SPREAD__PLANE;
    return strstr(distribution, "pack") && !strstr(distribution, "nopack") &&
                   !g_str_has_prefix(distribution, "cyclic")
               ? STEP_SPEC__SPREAD__PACK
               : STEP_SPEC__SPREAD__EVEN;
}

static void apply_annex(JobDraft *draft, const WireStepRequest *request)
{
    SlurmAnnex *annex = &draft->annex;
    Arena *arena = draft->arena;
    annex->submit_line = request->submit_line ? (char *)request->submit_line : "";
    annex->distribution = (char *)wire_distribution_text(arena, request->task_dist);
    annex->plane_size = WIRE_GIVEN(request->plane_size) ? request->plane_size : 0;
    annex->cpu_freq_min = (char *)slurm_frequency_text(arena, request->cpu_freq_min);
    annex->cpu_freq_max = (char *)slurm_frequency_text(arena, request->cpu_freq_max);
    annex->cpu_freq_governor = (char *)slurm_frequency_text(arena, request->cpu_freq_gov);
}

static void apply_cpus(Resources *resources, const WireStepRequest *request)
{
    resources->overcommit =
        (request->flags & (WIRE_STEP_FLAG_OVERCOMMIT | WIRE_STEP_FLAG_EXT_LAUNCHER |
                           WIRE_STEP_FLAG_INTERACTIVE)) != 0;
    if (!resources->cpus_per_task && !resources->cpus_per_gpu && !resources->overcommit &&
        resources->tasks && WIRE_GIVEN(request->cpu_count) && request->cpu_count > resources->tasks)
        resources->cpus_per_task = request->cpu_count / resources->tasks;
}

static StepSpec *describe_step(JobDraft *draft, const WireStepRequest *request)
{
    const uint32_t aside = WIRE_STEP_FLAG_INTERACTIVE | WIRE_STEP_FLAG_EXT_LAUNCHER;
    StepSpec *spec = arena_message(draft->arena, &step_spec__descriptor);
    spec->name = request->name ? (char *)request->name : "";
    spec->resources = &draft->resources;
    spec->exact = !(request->flags & (WIRE_STEP_FLAG_WHOLE | aside));
    spec->overlap = (request->flags & (WIRE_STEP_FLAG_OVERLAP_FORCE | aside)) != 0;
    spec->no_gres = is_none(request->tres_per_node);
    spec->first_node = WIRE_GIVEN(request->relative) ? request->relative : 0;
    spec->spread = choose_spread(draft->annex.distribution);
    spec->plane_size = draft->annex.plane_size;
    spec->time_limit = WIRE_GIVEN(request->time_limit) ? wire_to_seconds(request->time_limit) : 0;
    spec->survive_node_failure = (request->flags & WIRE_STEP_FLAG_NO_KILL) != 0;
    spec->submit_host = request->host ? (char *)request->host : "";
    spec->submit_pid = request->srun_pid;
    spec->annex = arena_pack(draft->arena, &draft->annex.base);
    return spec;
}

CreateStep *step_request_translate(Arena *arena, const WireStepRequest *request,
                                   const Allocation *job, SlurmAnnex__Callback *callback,
                                   GError **error)
{
    JobDraft *draft = job_draft_create(arena, NULL);
    WireJobRequest shared = as_job_request(arena, request);
    if (!job_draft_apply(draft, &shared, error))
        return NULL;
    apply_annex(draft, request);
    draft->annex.callback = callback;
    apply_cpus(&draft->resources, request);
    CreateStep *create = arena_message(arena, &create_step__descriptor);
    create->job = request->step_id.job_id;
    create->spec = describe_step(draft, request);
    if (request->node_list)
        draft->resources.required_nodes = (char *)request->node_list;
    if (job && request->node_list && create->spec->spread != STEP_SPEC__SPREAD__ARBITRARY)
        choose_among(draft, request->node_list, job->nodes);
    if (job)
        layout_count_tasks(job, &draft->resources, create->spec->first_node);
    create->joins = request->step_id.step_id <= MAX_PARTED_STEP ? request->step_id.step_id + 1 : 0;
    create->part =
        WIRE_GIVEN(request->step_id.het_component) ? request->step_id.het_component + 1 : 0;
    create->interactive =
        (request->flags & WIRE_STEP_FLAG_INTERACTIVE) && !create->joins && !create->part;
    return create;
}
