#include "craned/agent/plan.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "craned/confine/allowance.h"
#include "model/job.h"
#include "util/error.h"
#include "util/hostlist.h"
#include "util/rlimits.h"

#define DEFAULT_LOGIN_TIMEOUT 120
#define MAX_NICE 40

const struct dialect *plan_find_dialect(const struct node *node, const char *name)
{
    for (const struct dialect *const *dialect = node->dialects; *dialect; dialect++)
        if (strcmp((*dialect)->name, name) == 0)
            return *dialect;
    return NULL;
}

const Share *plan_find_share(const Allocation *allocation, const char *node)
{
    for (size_t i = 0; i < allocation->n_shares; i++)
        if (hostlist_contains(allocation->shares[i]->nodes, node))
            return allocation->shares[i];
    return NULL;
}

void plan_limit_memory(const JobSpec *spec, Allocation *allocation)
{
    for (size_t i = 0; spec->extras && spec->extras->memory_apart && i < allocation->n_shares; i++)
        allocation->shares[i]->memory_mib = MIN(spec->extras->memory_limit_mib, UINT32_MAX);
}

void plan_set_own_variables(const struct job_start *start, Variables *variables)
{
    variables_set(variables, "CRANE_CLUSTER", start->site->conf_path);
    variables_set(variables, "CRANE_NODE", start->node->name);
    variables_set_number(variables, "CRANE_JOB_ID", start->launch->run->job);
}

bool plan_gather(struct job_start *start, Arena *arena, const struct node *node, Launch *launch,
                 GError **error)
{
    if (!launch->spec || !launch->allocation)
        return fail(error, "the order to start the job is incomplete");
    if (!launch->spec->resources)
        launch->spec->resources = arena_message(arena, &resources__descriptor);
    plan_limit_memory(launch->spec, launch->allocation);
    *start = (struct job_start){
        .arena = arena,
        .launch = launch,
        .invocation = arena_unpack(arena, &invocation__descriptor, launch->invocation.data,
                                   launch->invocation.len),
        .share = plan_find_share(launch->allocation, node->config->name),
        .site = node->site,
        .node = node->config,
        .policy = node->policy,
        .host = node->host,
    };
    if (geteuid() != 0 && launch->uid != geteuid())
        return fail(error, "the agent of %s is not root, so it runs only the jobs of user %u",
                    node->config->name, geteuid());
    if (!plan_find_dialect(node, launch->spec->dialect))
        return fail(error, "the agent knows no dialect named '%.64s'", launch->spec->dialect);
    if (!start->invocation)
        return fail(error, "the script's arguments and limits cannot be decoded");
    return start->share || fail(error, "the job has no share of %s", node->config->name);
}

static void add_limit(Arena *arena, Task *task, int resource, uint64_t value, bool hard)
{
    Task__Limit *limit = arena_message(arena, &task__limit__descriptor);
    limit->resource = resource;
    limit->value = value;
    limit->hard = hard;
    arena_append(arena, task, limits, limit);
}

static const Invocation__Limit *find_limit(const Invocation *invocation, const char *name)
{
    for (size_t i = 0; i < invocation->n_limits; i++)
        if (strcmp(invocation->limits[i]->name, name) == 0)
            return invocation->limits[i];
    return NULL;
}

static bool site_propagates(const LaunchPolicy *policy, const char *name)
{
    for (size_t i = 0; i < policy->n_propagated_limits; i++)
        if (strcmp(policy->propagated_limits[i], name) == 0)
            return true;
    return false;
}

static void plan_limits(Task *task, const struct job_start *start, const struct node *node,
                        bool all_limits)
{
    for (size_t i = 0; i < RLIMIT_NAME_COUNT; i++) {
        const Invocation__Limit *limit = find_limit(start->invocation, rlimit_names[i].name);
        if (limit && (all_limits || site_propagates(node->policy, limit->name)))
            add_limit(start->arena, task, rlimit_names[i].resource, limit->soft, false);
        else if (rlimit_names[i].resource == RLIMIT_NOFILE && !*node->policy->pam_service)
            add_limit(start->arena, task, RLIMIT_NOFILE, node->open_files, false);
    }
    uint64_t memory = start->share->memory_mib << 20;
    uint32_t percent = node->policy->virtual_memory_percent;
    if (memory)
        add_limit(start->arena, task, RLIMIT_RSS, memory, true);
    if (memory && percent)
        add_limit(start->arena, task, RLIMIT_AS, memory / 100 * percent, true);
}

static int plan_nice(const Invocation *invocation, const LaunchPolicy *policy)
{
    if (!policy->propagate_nice)
        return 0;
    int wanted = CLAMP(invocation->process_nice, -MAX_NICE, MAX_NICE);
    return MAX(wanted - getpriority(PRIO_PROCESS, 0), policy->propagate_nice == 2 ? 1 : 0);
}

static void plan_login(Task *task, Arena *arena, const struct owner *owner,
                       const struct job_manner *manner)
{
    task->login = arena_message(arena, &task__login__descriptor);
    task->login->user = arena_strdup(arena, owner->name);
    task->login->home = arena_strdup(arena, owner->home);
    task->login->shell = arena_strdup(arena, owner->shell);
    task->login->profile = manner->login_profile;
    task->login->timeout = manner->login_timeout ? manner->login_timeout : DEFAULT_LOGIN_TIMEOUT;
}

static void plan_manner(Task *task, const struct job_start *start, const struct node *node,
                        const struct dialect *dialect, const struct owner *owner)
{
    struct job_manner manner = {
        .work_dir = start->launch->spec->work_dir,
        .login_profile = true,
        .append_error = task->append,
        .login_timeout = node->policy->login_environment_timeout,
    };
    if (dialect->adjust_manner)
        dialect->adjust_manner(start, &manner);
    task->work_dir = (char *)manner.work_dir;
    task->make_work_dir = manner.make_work_dir;
    task->append_error = manner.append_error;
    for (const char **word = manner.closing_command; word && *word; word++)
        arena_append(start->arena, task, closing_command, (char *)*word);
    task->umask = start->invocation->umask;
    task->nice = plan_nice(start->invocation, node->policy);
    plan_limits(task, start, node, manner.all_limits);
    if (start->invocation->login_environment)
        plan_login(task, start->arena, owner, &manner);
}

static void plan_environment(Task *task, const struct job_start *start,
                             const struct dialect *dialect)
{
    ProtobufCBinaryData submitted = start->launch->environment;
    g_autoptr(Variables) variables = variables_create(start->arena, submitted.data, submitted.len);
    dialect->set_variables(start, variables);
    plan_set_own_variables(start, variables);
    task->environment = variables_list(variables, &task->n_environment);
    if (dialect->pid_variable)
        task->pid_variable = (char *)dialect->pid_variable;
}

static void plan_files(Task *task, const struct job_start *start, const struct node *node,
                       const struct dialect *dialect)
{
    struct job_files files = dialect->name_files(start);
    task->input = (char *)files.input;
    task->output = (char *)files.output;
    task->error = (char *)files.error;
    task->append = choice_resolve(start->launch->spec->append, node->policy->append_output);
    task->unopened_exit_code = dialect->unopened_exit_code;
    task->unopened_signal = dialect->unopened_signal;
}

static Task__Complaints *plan_complaints(Arena *arena, const struct node *node,
                                         const struct dialect *dialect)
{
    const struct dialect_complaints *wording = &dialect->complaints;
    Task__Complaints *lines = arena_message(arena, &task__complaints__descriptor);
    lines->no_work_dir = plan_notice(arena, node, dialect, wording->no_work_dir);
    lines->no_temp_dir = plan_notice(arena, node, dialect, wording->no_temp_dir);
    lines->no_interpreter = plan_notice(arena, node, dialect, wording->no_interpreter);
    lines->cannot_execute = plan_notice(arena, node, dialect, wording->cannot_execute);
    lines->no_login =
        plan_notice(arena, node, dialect, "cannot get a login environment from {path}: {error}");
    lines->other = plan_notice(arena, node, dialect, "{path}");
    return lines;
}

static Task__Hook *plan_hook(Arena *arena, const char *program, const char *variable)
{
    Task__Hook *hook = arena_message(arena, &task__hook__descriptor);
    hook->program = arena_strdup(arena, program);
    hook->variable = variable ? (char *)variable : "";
    return hook;
}

/* The site's enclose the user's. */
static void plan_hooks(Task *task, const struct job_start *start, const struct dialect *dialect,
                       const char *users_prolog, const char *users_epilog)
{
    Arena *arena = start->arena;
    const char *prologs[] = {start->policy->task_prolog, users_prolog};
    const char *epilogs[] = {users_epilog, start->policy->task_epilog};
    for (size_t i = 0; i < G_N_ELEMENTS(prologs); i++) {
        if (*prologs[i])
            arena_append(arena, task, prologs,
                         plan_hook(arena, prologs[i], dialect->prolog_variable));
        if (*epilogs[i])
            arena_append(arena, task, epilogs,
                         plan_hook(arena, epilogs[i], dialect->epilog_variable));
    }
}

Credentials *plan_credentials(Arena *arena, const Launch *launch, const struct owner *owner)
{
    Credentials *credentials = arena_message(arena, &credentials__descriptor);
    credentials->uid = launch->uid;
    credentials->gid = launch->gid;
    for (int i = 0; i < owner->group_count; i++)
        arena_append(arena, credentials, groups, owner->groups[i]);
    return credentials;
}

Task *plan_step_task(const struct job_start *start, const struct node *node,
                     const struct dialect *dialect, const TaskLaunch *launch)
{
    Task *task = arena_message(start->arena, &task__descriptor);
    task->umask = start->invocation->umask;
    task->nice = plan_nice(start->invocation, node->policy);
    plan_limits(task, start, node, launch->all_limits);
    plan_hooks(task, start, dialect, launch->task_prolog, launch->task_epilog);
    task->complaints = plan_complaints(start->arena, node, dialect);
    if (dialect->pid_variable)
        task->pid_variable = (char *)dialect->pid_variable;
    return task;
}

void plan_confinement(Plan *plan, const struct job_start *start, const struct node *node,
                      const Premises *premises)
{
    Arena *arena = start->arena;
    const struct dialect *dialect = plan_find_dialect(node, start->launch->spec->dialect);
    const Confinement *settings = node->policy->confinement;
    const RunKey *run = start->launch->run;
    plan->enclosure = allowance_enclose(&(struct allowance){arena, premises, settings, start->node,
                                                            run, start->share, start->share});
    if (plan->enclosure && dialect->word_oom_kills)
        plan->oom_notice = plan_notice(arena, node, dialect, dialect->word_oom_kills(arena, run));
    if (!settings->affinity)
        return;
    struct ranges cpus = allowance_cpus(
        arena, allowance_processors(arena, allowance_machine(premises), start->node, start->share));
    ranges_lend(plan, cpus, cpus);
}

void plan_meter_memory(Arena *arena, Plan *plan, const LaunchPolicy *policy, const Share *share)
{
    if (!policy->meters_memory || !share->memory_mib)
        return;
    Ceiling *ceiling = arena_message(arena, &ceiling__descriptor);
    ceiling->of = CEILING__OF__RESIDENT_BYTES;
    ceiling->most = share->memory_mib << 20;
    ceiling->label = "it used more than its memory";
    arena_append(arena, plan, ceilings, ceiling);
}

Plan *plan_start(struct job_start *start, const struct node *node, const struct owner *owner)
{
    Arena *arena = start->arena;
    const struct dialect *dialect = plan_find_dialect(node, start->launch->spec->dialect);
    start->user = arena_strdup(arena, owner->name);
    start->home = arena_strdup(arena, owner->home);

    Task *task = arena_message(arena, &task__descriptor);
    arena_append(arena, task, arguments, (char *)start->script_path);
    for (size_t i = 0; i < start->invocation->n_arguments; i++)
        arena_append(arena, task, arguments, start->invocation->arguments[i]);
    plan_environment(task, start, dialect);
    plan_files(task, start, node, dialect);
    plan_manner(task, start, node, dialect, owner);
    plan_hooks(task, start, dialect, "", "");
    task->complaints = plan_complaints(arena, node, dialect);

    Plan *plan = arena_message(arena, &plan__descriptor);
    plan->credentials = plan_credentials(arena, start->launch, owner);
    plan->script = task;
    plan->unkillable_timeout = node->policy->unkillable_timeout;
    plan->pam_service = node->policy->pam_service;
    plan->user = *plan->pam_service ? (char *)start->user : "";
    if (dialect->amend_plan)
        dialect->amend_plan(start, plan);
    if (!plan->n_ceilings)
        plan_meter_memory(arena, plan, node->policy, start->share);
    return plan;
}

Halt *plan_halt(Arena *arena, const struct node *node, const struct dialect *dialect, uint32_t job,
                Stop__Cause cause, bool by_owner)
{
    static const int terminate[] = {SIGTERM, 0};
    Halt *halt = arena_message(arena, &halt__descriptor);
    if (cause == STOP__CAUSE__UNWANTED || !dialect)
        return halt;
    if (dialect->word_stop) {
        const char *notice = dialect->word_stop(arena, job, node->config->name, cause, time(NULL));
        halt->notice = plan_notice(arena, node, dialect, notice);
    }
    if (dialect->label_stop)
        halt->label = (char *)dialect->label_stop(cause, by_owner);
    halt->grace = node->policy->kill_wait;
    const int *signal = dialect->stop_signals ? dialect->stop_signals(cause) : terminate;
    for (; *signal; signal++)
        arena_append(arena, halt, signals, *signal);
    if (dialect->amend_halt)
        dialect->amend_halt(cause, halt);
    return halt;
}

char *plan_notice(Arena *arena, const struct node *node, const struct dialect *dialect,
                  const char *text)
{
    if (!dialect || !text || !*text)
        return "";
    return (char *)dialect->frame_notice(arena, node->config->name, text);
}
