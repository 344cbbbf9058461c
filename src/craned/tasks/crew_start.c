/* From a launcher's TaskLaunch to forked tasks. Nothing in it is trusted. */
#include <fcntl.h>
#include <limits.h>
#include <pty.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "craned/agent/plan.h"
#include "craned/tasks/crew_private.h"
#include "craned/tasks/spawn.h"
#include "craned/tasks/world.h"
#include "model/job.h"
#include "util/error.h"
#include "util/ranges.h"

#define NOWHERE "/dev/null"

/* What is needed only while the tasks are forked. */
struct casting {
    struct crew *crew;
    const TaskLaunch *launch;
    struct step_start start;
    Task *common;
    GString *variables;  /* those that all tasks have, each ended by a NUL */
    GHashTable *openers; /* for each file, the report of the first task that writes it */
    Arena *scratch;      /* of one task */
};

static bool choose_ranks(struct local_step *step, GError **error)
{
    const TaskLaunch *launch = step->launch;
    uint32_t *ranks = arena_new(step->arena, uint32_t, step->share->tasks), count = 0;
    for (uint32_t rank = 0; rank < launch->n_node_of_rank; rank++) {
        if (launch->node_of_rank[rank] >= step->grant->n_addresses)
            return fail(error, "rank %u is put on a node that the step does not have", rank);
        if (launch->node_of_rank[rank] == step->node && count++ < step->share->tasks)
            ranks[count - 1] = rank;
    }
    if (!count || count > step->share->tasks)
        return fail(error, "%u tasks are put on the node, where the step may have %u", count,
                    step->share->tasks);
    step->ranks = ranks;
    step->task_count = count;
    return true;
}

/* Each task gets its own copy of these. */
static bool check_paths(const TaskLaunch *launch, GError **error)
{
    const TaskLaunch__Stream *streams[] = {launch->input, launch->output, launch->error};
    size_t longest = strlen(launch->work_dir);
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++)
        longest = MAX(longest, streams[i] ? strlen(streams[i]->pattern) : 0);
    return longest <= PATH_MAX ||
           fail(error, "a path of the step has %zu bytes, and the limit is %d", longest, PATH_MAX);
}

static bool check_launch(struct local_step *step, GError **error)
{
    const Step *granted = step->grant->step;
    const Launch *job = step->grant->job;
    if (!step->launch || !granted->spec || !granted->allocation || !job->spec || !job->allocation)
        return fail(error, "the order to start the tasks is incomplete");
    plan_limit_memory(job->spec, job->allocation);
    plan_limit_memory(job->spec, granted->allocation);
    step->share = plan_find_share(granted->allocation, step->config->name);
    step->job_share = plan_find_share(job->allocation, step->config->name);
    if (!step->share || !step->job_share)
        return fail(error, "the step has no share of the node");
    for (size_t i = 0; i < step->launch->n_programs; i++) {
        const TaskLaunch__Program *program = step->launch->programs[i];
        if (!program->n_arguments || !ranges_are_valid(RANGES(program, ranks)))
            return fail(error, "a program of the step is malformed");
    }
    if (!job->spec->resources)
        job->spec->resources = arena_message(step->arena, &resources__descriptor);
    if (!granted->spec->resources)
        granted->spec->resources = arena_message(step->arena, &resources__descriptor);
    return check_paths(step->launch, error) && choose_ranks(step, error);
}

static char **choose_arguments(const struct casting *casting, uint32_t rank)
{
    const TaskLaunch__Program *chosen = NULL;
    for (size_t i = 0; i < casting->launch->n_programs && !(chosen && chosen->n_ranks); i++) {
        const TaskLaunch__Program *program = casting->launch->programs[i];
        if (program->n_ranks ? ranges_contain(RANGES(program, ranks), rank) : !chosen)
            chosen = program;
    }
    if (!chosen)
        return NULL;
    char **arguments = arena_new(casting->scratch, char *, chosen->n_arguments + 1);
    memcpy(arguments, chosen->arguments, chosen->n_arguments * sizeof *arguments);
    return arguments;
}

static struct step_start describe_start(const struct crew *crew)
{
    const struct local_step *step = &crew->step;
    const TaskLaunch *launch = step->launch;
    const Visit *visit = session_visit(crew->launcher);
    uint32_t *ranks = arena_new(step->arena, uint32_t, step->task_count);
    for (uint32_t task = 0; task < step->task_count; task++)
        ranks[task] = step->ranks[task] + launch->rank_offset;
    struct job_start job = visit_describe_job(visit, step->grant, step->arena);
    job.share = step->job_share;
    if (launch->invocation)
        job.invocation = launch->invocation;
    return (struct step_start){
        .job = job,
        .step = step->grant->step,
        .share = step->share,
        .node = world_node(step),
        .ranks = ranks,
        .task_count = step->task_count,
        .task_slots = crew->task_slots,
        .total_tasks = world_size(step),
        .work_dir = *launch->work_dir ? launch->work_dir : step->grant->job->spec->work_dir,
    };
}

static void join_entries(GString *block, char **entries, size_t count)
{
    g_string_truncate(block, 0);
    for (size_t i = 0; i < count; i++)
        g_string_append_len(block, entries[i], (gssize)strlen(entries[i]) + 1);
}

static void gather_variables(struct casting *casting)
{
    GString *block = casting->variables;
    join_entries(block, casting->launch->environment, casting->launch->n_environment);
    g_autoptr(Variables) variables = variables_create(casting->scratch, block->str, block->len);
    casting->crew->dialect->steps->set_step_variables(&casting->start, variables);
    plan_set_own_variables(&casting->start.job, variables);
    size_t count;
    char **entries = variables_list(variables, &count);
    join_entries(block, entries, count);
}

static void apply_overrides(const struct casting *casting, Variables *variables)
{
    for (size_t i = 0; i < casting->launch->n_overrides; i++) {
        const char *entry = casting->launch->overrides[i], *equals = strchr(entry, '=');
        if (!equals)
            variables_unset(variables, entry);
        else if (equals > entry)
            variables_set(variables, arena_strndup(casting->scratch, entry, equals - entry),
                          equals + 1);
    }
}

static bool prepare_environment(const struct casting *casting, struct spawn *spawn, GError **error)
{
    const struct crew *crew = casting->crew;
    g_autoptr(Variables) variables =
        variables_create(casting->scratch, casting->variables->str, casting->variables->len);
    g_autoptr(GString) notice = g_string_new(NULL);
    crew->dialect->steps->set_task_variables(&casting->start, spawn->task, variables, notice);
    spawn->notice = arena_strdup(casting->scratch, notice->str);
    for (size_t i = 0; i < crew->service_count; i++)
        if (crew->service_states[i] && step_services[i]->prepare_task &&
            !step_services[i]->prepare_task(crew->service_states[i], spawn->task, variables,
                                            &spawn->service_fd, error))
            return false;
    apply_overrides(casting, variables);
    spawn->environment = variables_list(variables, &(size_t){0});
    return true;
}

static const TaskLaunch__Stream *find_stream(const TaskLaunch *launch, int stream)
{
    static const TaskLaunch__Stream usual = TASK_LAUNCH__STREAM__INIT;
    const TaskLaunch__Stream *given[] = {launch->input, launch->output, launch->error};
    return given[stream] ? given[stream] : &usual;
}

/* NULL for the launcher. */
static const char *choose_path(const struct casting *casting, uint32_t task, int stream)
{
    const TaskLaunch__Stream *wanted = find_stream(casting->launch, stream);
    if (wanted->one_rank && wanted->rank != casting->crew->step.ranks[task])
        return NOWHERE;
    if (wanted->route == TASK_LAUNCH__STREAM__ROUTE__LAUNCHER)
        return NULL;
    if (wanted->route == TASK_LAUNCH__STREAM__ROUTE__FILE)
        return casting->crew->dialect->steps->name_file(&casting->start, task, wanted->pattern);
    return NOWHERE;
}

/* Output is always appended, so that no task overwrites another's. */
static void choose_file(const struct casting *casting, struct spawn *spawn, int stream)
{
    struct spawn_stream *file = &spawn->streams[stream];
    file->path = choose_path(casting, spawn->task, stream);
    file->flags = stream == STDIN_FILENO ? O_RDONLY : O_WRONLY | O_CREAT | O_APPEND;
    if (!file->path || stream == STDIN_FILENO || strcmp(file->path, NOWHERE) == 0 ||
        choice_resolve(casting->launch->append, casting->crew->step.policy->append_output))
        return;
    const struct task_report *opener = g_hash_table_lookup(casting->openers, file->path);
    if (!opener) {
        g_hash_table_insert(casting->openers, (char *)file->path, spawn->report);
        file->flags |= O_TRUNC;
    } else if (opener != spawn->report) {
        file->opener = opener;
    }
}

static bool open_raw_terminal(int ends[2])
{
    struct termios mode;
    if (openpty(&ends[0], &ends[1], NULL, NULL, NULL) < 0)
        return false;
    tcgetattr(ends[1], &mode);
    cfmakeraw(&mode);
    tcsetattr(ends[1], TCSANOW, &mode);
    return true;
}

static bool connect_stream(const struct casting *casting, struct spawn *spawn, int stream,
                           GError **error)
{
    const struct crew *crew = casting->crew;
    choose_file(casting, spawn, stream);
    if (spawn->streams[stream].path && stream != STDERR_FILENO)
        return true;
    int ends[2];
    bool is_unbuffered = stream == STDOUT_FILENO && casting->launch->unbuffered;
    if (is_unbuffered ? !open_raw_terminal(ends) : pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(error, "cannot make a task's %s", is_unbuffered ? "terminal" : "pipe");
    uint32_t rank = crew->step.ranks[spawn->task];
    spawn->streams[stream].fd = ends[stream != STDIN_FILENO];
    if (stream == STDIN_FILENO)
        feed_connect(crew->feed, rank, ends[1], false);
    else
        outlets_connect(crew->outlets, spawn->task, rank, stream == STDERR_FILENO, ends[0]);
    return true;
}

static bool connect_terminal(const struct casting *casting, struct spawn *spawn, GError **error)
{
    struct crew *crew = casting->crew;
    int slave;
    if (openpty(&crew->terminal, &slave, NULL, NULL, NULL) < 0)
        return fail_errno(error, "cannot make a terminal");
    crew_resize(crew, casting->launch->terminal);
    int input = dup(crew->terminal), output = dup(crew->terminal);
    spawn->streams[STDIN_FILENO].fd = slave;
    spawn->streams[STDOUT_FILENO].fd = dup(slave);
    spawn->streams[STDERR_FILENO].fd = dup(slave);
    spawn->has_terminal = true;
    feed_connect(crew->feed, 0, input, true);
    outlets_connect(crew->outlets, spawn->task, 0, false, output);
    return spawn->streams[STDERR_FILENO].fd >= 0 || fail(error, "too many files are open");
}

static bool connect_streams(const struct casting *casting, struct spawn *spawn, GError **error)
{
    if (casting->launch->terminal && casting->crew->step.ranks[spawn->task] == 0)
        return connect_terminal(casting, spawn, error);
    return connect_stream(casting, spawn, STDIN_FILENO, error) &&
           connect_stream(casting, spawn, STDOUT_FILENO, error) &&
           connect_stream(casting, spawn, STDERR_FILENO, error);
}

static const char *make_label(const struct casting *casting, uint32_t task)
{
    uint32_t last = casting->start.total_tasks - 1;
    int width = (int)strlen(arena_printf(casting->scratch, "%u", last));
    return arena_printf(casting->scratch, "%*u: ", width, casting->start.ranks[task]);
}

static bool fork_task(const struct casting *casting, struct spawn *spawn, GError **error)
{
    struct crew *crew = casting->crew;
    uint32_t rank = crew->step.ranks[spawn->task];
    spawn->arguments = choose_arguments(casting, rank);
    if (!spawn->arguments)
        return fail(error, "rank %u has no program", rank);
    if (!prepare_environment(casting, spawn, error) || !connect_streams(casting, spawn, error))
        return false;
    pid_t pid = fork();
    if (pid == 0)
        spawn_task(spawn);
    if (pid < 0)
        return fail_errno(error, "cannot fork");
    crew->pids[spawn->task] = (uint32_t)pid;
    crew->programs[spawn->task] = spawn->arguments[0];
    crew->running++;
    if (spawn->task == 0 && spawn->streams[STDERR_FILENO].path)
        crew->plan.script->error = (char *)spawn->streams[STDERR_FILENO].path;
    return true;
}

static bool start_task(const struct casting *casting, uint32_t task, GError **error)
{
    arena_clear(casting->scratch);
    struct spawn spawn = {
        .step = &casting->crew->step,
        .common = casting->common,
        .task = task,
        .label = casting->launch->label_files ? make_label(casting, task) : NULL,
        .streams = {{.fd = -1}, {.fd = -1}, {.fd = -1}},
        .service_fd = -1,
        .report = &casting->crew->reports[task],
    };
    bool started = fork_task(casting, &spawn, error);
    for (size_t i = 0; i < G_N_ELEMENTS(spawn.streams); i++)
        if (spawn.streams[i].fd >= 0)
            close(spawn.streams[i].fd);
    if (spawn.service_fd >= 0)
        close(spawn.service_fd);
    return started;
}

static bool make_reports(struct crew *crew, GError **error)
{
    const struct local_step *step = &crew->step;
    size_t size = step->task_count * sizeof *crew->reports;
    if (!step->launch->output && !step->launch->error) {
        crew->reports = arena_alloc(step->arena, size);
        return true;
    }
    void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return fail_errno(error, "cannot map memory");
    crew->watch.report = crew->reports = shared;
    crew->shared_bytes = size;
    return true;
}

static bool start_services(struct crew *crew, GError **error)
{
    for (size_t i = 0; i < crew->service_count; i++)
        if (!step_services[i]->start(&crew->step, &crew->service_states[i], error))
            return false;
    return true;
}

static bool start_tasks(struct crew *crew, GError **error)
{
    const struct local_step *step = &crew->step;
    g_autoptr(GString) variables = g_string_new(NULL);
    g_autoptr(GHashTable) openers = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(Arena) scratch = arena_create();
    struct casting casting = {
        .crew = crew,
        .launch = step->launch,
        .start = describe_start(crew),
        .variables = variables,
        .openers = openers,
        .scratch = scratch,
    };
    casting.common = plan_step_task(&casting.start.job, &crew->node, crew->dialect, step->launch);
    casting.common->work_dir = (char *)casting.start.work_dir;
    gather_variables(&casting);
    for (uint32_t task = 0; task < step->task_count; task++)
        if (!start_task(&casting, task, error))
            return false;
    plan_meter_memory(step->arena, &crew->plan, crew->node.policy,
                      step->share->memory_mib ? step->share : step->job_share);
    return true;
}

bool crew_start(struct crew *crew, GError **error)
{
    struct local_step *step = &crew->step;
    step->launch = session_open(crew->launcher)->launch;
    if (!check_launch(step, error))
        return false;
    if (step->launch->annex.len) /* the grant is this process's own copy */
        step->grant->step->spec->annex = step->launch->annex;
    crew->pids = arena_new(step->arena, uint32_t, step->task_count);
    crew->programs = arena_new(step->arena, char *, step->task_count);
    crew->exits.ranks = arena_new(step->arena, uint32_t, step->task_count);
    crew->outlets = outlets_create(step->task_count, crew_send_output, crew);
    return make_reports(crew, error) && start_services(crew, error) && start_tasks(crew, error);
}
