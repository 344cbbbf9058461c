#include "compat/slurm/node/liaison/translate.h"

#include <stdlib.h>
#include <string.h>

#include "compat/slurm/node/copies.h"
#include "compat/slurm/requests/codes.h"
#include "compat/slurm/requests/job_submit.h"
#include "compat/slurm/requests/pyxis.h"
#include "compat/slurm/run/multi_prog.h"
#include "compat/slurm/syntax/number.h"
#include "util/hostlist.h"
#include "util/variables.h"

static const char *find_variable(const WireLaunch *request, const char *name)
{
    for (size_t i = 0; i < request->n_env; i++) {
        const char *at = request->env[i];
        if (at && slurm_skip(&at, name) && slurm_skip(&at, "="))
            return at;
    }
    return NULL;
}

uint32_t launch_number(const WireLaunch *request, const char *name)
{
    const char *value = find_variable(request, name);
    return value ? (uint32_t)strtoul(value, NULL, 10) : 0;
}

static char *or_empty(const char *text)
{
    return text ? (char *)text : "";
}

static bool place_ranks(Arena *arena, const WireLaunch *request, const StepGrant *grant,
                        TaskLaunch *launch)
{
    size_t count = 0;
    for (size_t node = 0; node < request->n_node; node++)
        count += request->node[node].n_global_task_ids;
    if (request->n_node != grant->n_addresses || count != request->ntasks || !count)
        return false;
    launch->n_node_of_rank = count;
    launch->node_of_rank = arena_new(arena, uint32_t, count);
    for (uint32_t node = 0; node < request->n_node; node++) {
        for (size_t i = 0; i < request->node[node].n_global_task_ids; i++) {
            uint32_t rank = request->node[node].global_task_ids[i];
            if (rank >= count)
                return false;
            launch->node_of_rank[rank] = node;
        }
    }
    return true;
}

/* The parts of a heterogeneous step count their nodes and ranks together. */
static void place_in_world(Arena *arena, const WireLaunch *request, TaskLaunch *launch)
{
    if (WIRE_GIVEN(request->het_job_task_offset))
        launch->rank_offset = request->het_job_task_offset;
    g_autoptr(GPtrArray) names = request->n_het_job_tids
                                     ? hostlist_expand(or_empty(request->het_job_node_list), NULL)
                                     : NULL;
    if (!names || names->len != request->n_het_job_tids ||
        request->n_het_job_tid_offsets != request->het_job_ntasks ||
        !WIRE_GIVEN(request->het_job_node_offset))
        return;
    TaskLaunch__World *world = launch->world =
        arena_message(arena, &task_launch__world__descriptor);
    world->job = request->het_job_id;
    world->step = wire_step_number(request->step_id);
    world->first_node = request->het_job_node_offset;
    world->n_node_of_rank = request->het_job_ntasks;
    world->node_of_rank = arena_new(arena, uint32_t, world->n_node_of_rank);
    for (uint32_t node = 0; node < names->len; node++) {
        const struct wire_u32_list *ranks = &request->het_job_tids[node];
        arena_append(arena, world, nodes, arena_strdup(arena, names->pdata[node]));
        for (size_t i = 0; i < ranks->n_items; i++)
            if (ranks->items[i] < world->n_node_of_rank)
                world->node_of_rank[ranks->items[i]] = node;
    }
}

/* With --multi-prog, the file's text follows its name. */
static bool set_programs(Arena *arena, const WireLaunch *request, TaskLaunch *launch,
                         GError **error)
{
    TaskLaunch__Program *program = arena_message(arena, &task_launch__program__descriptor);
    char **words = arena_new(arena, char *, request->n_argv + 3);
    for (size_t i = 0; i < request->n_argv; i++)
        words[i] = or_empty(request->argv[i]);
    words[0] =
        copies_name_program(arena, words[0], request->step_id.job_id, request->step_id.step_id);
    if (!(request->flags & WIRE_LAUNCH_FLAG_MULTI_PROG) || request->n_argv < 2) {
        program->arguments = words;
        program->n_arguments = request->n_argv;
        arena_append(arena, launch, programs, program);
        return true;
    }
    g_autoptr(GString) text = g_string_new(words[1]);
    const MultiProg *file = multi_prog_parse(arena, words[0], text, error);
    return file && multi_prog_expand(file, request->ntasks, words + 2, launch, error);
}

/* srun has set these as its options want, --preserve-env and --het-group among them. */
static void keep_shape(Arena *arena, const WireLaunch *request, TaskLaunch *launch)
{
    static const char *const names[] = {
        "SLURM_JOB_ID",         "SLURM_JOBID",         "SLURM_JOB_NODELIST",
        "SLURM_NNODES",         "SLURM_NTASKS",        "SLURM_NPROCS",
        "SLURM_TASKS_PER_NODE", "SLURM_STEP_NODELIST", "SLURM_STEP_NUM_NODES",
        "SLURM_STEP_NUM_TASKS", "SLURM_JOB_NUM_NODES", "SLURM_STEP_TASKS_PER_NODE",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *value = find_variable(request, names[i]);
        if (value)
            arena_append(arena, launch, overrides, arena_printf(arena, "%s=%s", names[i], value));
    }
}

static void set_environment(Arena *arena, const WireLaunch *request, const char *address,
                            TaskLaunch *launch)
{
    JobDraft *draft = job_draft_create(arena, NULL);
    WireJobRequest carrier = {.n_environment = request->n_env, .environment = request->env};
    Submit inherited = SUBMIT__INIT;
    job_draft_inherit(draft, &carrier, &inherited);
    launch->invocation = arena_unpack(arena, &invocation__descriptor, inherited.invocation.data,
                                      inherited.invocation.len);
    launch->all_limits = draft->annex.own_limits;
    g_autoptr(Variables) variables =
        variables_create(arena, inherited.environment.data, inherited.environment.len);
    variables_set(variables, "SLURM_LAUNCH_NODE_IPADDR", address);
    variables_set(variables, "SLURM_SRUN_COMM_HOST", address);
    variables_set_number(variables, "SLURM_OOM_KILL_STEP", request->oom_kill_step == 1);
    launch->environment = variables_list(variables, &launch->n_environment);
    keep_shape(arena, request, launch);
}

static bool set_container(Arena *arena, const WireLaunch *request, TaskLaunch *launch,
                          GError **error)
{
    WireJobRequest carrier = {.work_dir = request->cwd,
                              .n_environment = request->n_env,
                              .environment = request->env,
                              .n_spank_job_env = request->n_spank_job_env,
                              .spank_job_env = request->spank_job_env};
    return pyxis_read(arena, &carrier, &launch->container, error);
}

/* No name is srun's own stream, and a rank is that task's alone. */
static TaskLaunch__Stream *route(Arena *arena, const WireLaunch *request, const char *name)
{
    TaskLaunch__Stream *stream = arena_message(arena, &task_launch__stream__descriptor);
    const char *at = name;
    if (!name)
        return stream;
    if (slurm_number_scan32(&at, &stream->rank) && !*at && stream->rank < request->ntasks) {
        stream->one_rank = true;
    } else if (g_str_equal(name, "/dev/null")) {
        stream->route = TASK_LAUNCH__STREAM__ROUTE__NOWHERE;
    } else {
        stream->route = TASK_LAUNCH__STREAM__ROUTE__FILE;
        stream->pattern = (char *)name;
    }
    return stream;
}

static void set_streams(Arena *arena, const WireLaunch *request, TaskLaunch *launch)
{
    if (request->flags & WIRE_LAUNCH_FLAG_PTY) {
        launch->terminal = arena_message(arena, &task_launch__window__descriptor);
        launch->terminal->rows = launch_number(request, "SLURM_PTY_WIN_ROW");
        launch->terminal->columns = launch_number(request, "SLURM_PTY_WIN_COL");
        launch->input = launch->output = launch->error = route(arena, request, "0");
        return;
    }
    launch->input = route(arena, request, request->ifname);
    launch->output = route(arena, request, request->ofname);
    launch->error = route(arena, request, request->efname);
    launch->label_files = (request->flags & WIRE_LAUNCH_FLAG_LABEL_IO) != 0;
    launch->unbuffered = !(request->flags & WIRE_LAUNCH_FLAG_BUFFERED_IO);
    if (request->open_mode)
        launch->append = request->open_mode == WIRE_OPEN_MODE_APPEND ? CHOICE__YES : CHOICE__NO;
}

static char *word_cpu_binding(Arena *arena, const WireLaunch *request)
{
    static const struct {
        uint32_t bit;
        const char *word;
    } methods[] = {
        {WIRE_CPU_BIND_NONE, "none"},          {WIRE_CPU_BIND_MAP, "map_cpu:"},
        {WIRE_CPU_BIND_MASK, "mask_cpu:"},     {WIRE_CPU_BIND_LDRANK, "rank_ldom"},
        {WIRE_CPU_BIND_LDMAP, "map_ldom:"},    {WIRE_CPU_BIND_LDMASK, "mask_ldom:"},
        {WIRE_CPU_BIND_TO_THREADS, "threads"}, {WIRE_CPU_BIND_TO_CORES, "cores"},
        {WIRE_CPU_BIND_TO_SOCKETS, "sockets"}, {WIRE_CPU_BIND_TO_LDOMS, "ldoms"},
    };
    bool is_verbose = request->cpu_bind_type & WIRE_CPU_BIND_VERBOSE;
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        if (request->cpu_bind_type & methods[i].bit)
            return arena_printf(arena, "%s%s%s", is_verbose ? "verbose," : "", methods[i].word,
                                strchr(methods[i].word, ':') ? or_empty(request->cpu_bind) : "");
    return is_verbose ? "verbose" : "";
}

/* Only the nodes are told how to bind. */
static ProtobufCBinaryData pack_annex(Arena *arena, const WireLaunch *request, const StepSpec *spec)
{
    SlurmAnnex *annex =
        arena_unpack(arena, &slurm_annex__descriptor, spec->annex.data, spec->annex.len);
    if (!annex)
        return spec->annex;
    annex->cpu_bind = word_cpu_binding(arena, request);
    if (request->mem_bind_type)
        annex->mem_bind = or_empty(find_variable(request, "SLURM_MEM_BIND"));
    annex->tres_bind = or_empty(request->tres_bind);
    return arena_pack(arena, &annex->base);
}

static char *name_mpi(uint32_t plugin)
{
    if (plugin >= WIRE_MPI_PLUGIN_PMIX2 && plugin <= WIRE_MPI_PLUGIN_PMIX5)
        return "pmix";
    return plugin == WIRE_MPI_PLUGIN_PMI2          ? "pmi2"
           : plugin == WIRE_MPI_PLUGIN_CRAY_SHASTA ? "cray_shasta"
                                                   : "none";
}

static bool check_request(const WireLaunch *request, GError **error)
{
    if (!request->n_argv || !request->n_resp_ports || !request->n_io_ports)
        return wire_refuse(error, WIRE_ERROR_NOT_SUPPORTED, "it names no program, or no port");
    if (request->x11)
        return wire_refuse(error, WIRE_ERROR_X11_NOT_AVAIL, "--x11 needs Crane's own srun");
    return !WIRE_GIVEN(request->het_job_ntasks) || request->het_job_ntasks <= request->ntasks ||
           g_str_equal(name_mpi(request->mpi_plugin_id), "none") ||
           wire_refuse(error, WIRE_ERROR_NOT_SUPPORTED,
                       "MPI across the parts of a heterogeneous step needs Crane's own srun");
}

TaskLaunch *launch_translate(Arena *arena, const WireLaunch *request, const StepGrant *grant,
                             const char *address, GError **error)
{
    TaskLaunch *launch = arena_message(arena, &task_launch__descriptor);
    if (!grant->step || !grant->step->spec || !place_ranks(arena, request, grant, launch)) {
        g_set_error(error, WIRE_ERROR, WIRE_ERROR_ESLURMD_INVALID_JOB_CREDENTIAL,
                    "its tasks are not those of its credential");
        return NULL;
    }
    if (!check_request(request, error) || !set_programs(arena, request, launch, error) ||
        !set_container(arena, request, launch, error))
        return NULL;
    set_environment(arena, request, address, launch);
    set_streams(arena, request, launch);
    launch->work_dir = or_empty(request->cwd);
    launch->task_prolog = or_empty(request->task_prolog);
    launch->task_epilog = or_empty(request->task_epilog);
    launch->mpi = name_mpi(request->mpi_plugin_id);
    launch->annex = pack_annex(arena, request, grant->step->spec);
    launch->announcer = launch_number(request, "SLURM_STEP_KILLED_MSG_NODE_ID");
    place_in_world(arena, request, launch);
    return launch;
}
