/* What tasks inherit from srun, and the variables that repeat its options. Nodes add the rest. */
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compat/slurm/launch/environment.h"
#include "compat/slurm/run/srun/srun.h"
#include "compat/slurm/submit/inheritance.h"
#include "model/site.h"
#include "util/hostlist.h"

enum {
    INFO_LEVEL = 3
};

/* The address from which this machine reaches the step's first node. Nothing is sent. */
static const char *find_own_address(const Srun *srun)
{
    const StepGrant__Address *node = srun->grant->addresses[0];
    struct addrinfo *found, hints = {.ai_socktype = SOCK_DGRAM, .ai_flags = AI_NUMERICSERV};
    char text[NI_MAXHOST] = "127.0.0.1";
    if (!site_uses_network(srun->options->cluster->site) ||
        getaddrinfo(*node->address ? node->address : node->host, "9", &hints, &found) != 0)
        return arena_strdup(srun->arena, text);
    struct sockaddr_storage own;
    socklen_t length = sizeof own;
    int probe = socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe >= 0 && connect(probe, found->ai_addr, found->ai_addrlen) == 0 &&
        getsockname(probe, (struct sockaddr *)&own, &length) == 0)
        getnameinfo((struct sockaddr *)&own, length, text, sizeof text, NULL, 0, NI_NUMERICHOST);
    if (probe >= 0)
        close(probe);
    freeaddrinfo(found);
    return arena_strdup(srun->arena, text);
}

static void set_memory_binding(const JobOptions *options, Variables *variables)
{
    const struct memory_binding *binding = &options->memory_binding;
    if (binding->prefer)
        variables_set(variables, "SLURM_MEM_BIND_PREFER", "prefer");
    if (!binding->method)
        return;
    const char *list = strchrnul(binding->method, ':');
    list += *list == ':';
    variables_set(variables, "SLURM_MEM_BIND_TYPE",
                  arena_strndup(options->arena, binding->method, list - binding->method));
    variables_set(variables, "SLURM_MEM_BIND_LIST", list);
}

/* A node that binds its tasks puts their masks in the place of the method. */
static void set_cpu_binding(const JobOptions *options, Variables *variables)
{
    struct cpu_binding binding = {0};
    if (!*options->annex.cpu_bind ||
        !slurm_cpu_binding_parse(options->arena, options->annex.cpu_bind, &binding, NULL))
        return;
    for (const char **pair = slurm_cpu_binding_variables(options->arena, &binding); *pair;
         pair += 2)
        variables_set(variables, pair[0], pair[1]);
}

/* A task may run srun, which refuses more than one of these. */
static void drop_rival_memory(const Resources *resources, Variables *variables)
{
    if (!resources->memory)
        return;
    variables_unset(variables, "SLURM_MEM_PER_NODE");
    variables_unset(variables, "SLURM_MEM_PER_CPU");
    variables_unset(variables, "SLURM_MEM_PER_GPU");
}

static void describe_srun(const Srun *srun, Variables *variables)
{
    const JobOptions *options = srun->options;
    const char *address = find_own_address(srun);
    if (srun->owns_job || !variables_get(variables, "SLURM_JOB_NAME"))
        variables_set(variables, "SLURM_JOB_NAME", srun->job->name);
    variables_set(variables, "SLURM_LAUNCH_NODE_IPADDR", address);
    variables_set(variables, "SLURM_SRUN_COMM_HOST", address);
    variables_set(variables, "SLURM_UMASK",
                  arena_printf(srun->arena, "%04o", srun->launch.invocation->umask));
    variables_set_number(variables, "SRUN_DEBUG", INFO_LEVEL + options->verbosity - options->quiet);
    variables_set_number(variables, "SLURM_OOM_KILL_STEP", options->annex.oom_kill_step);
    if (options->run.label)
        variables_set(variables, "SLURM_LABELIO", "1");
}

/* The job's shape stays, so that an srun in the task takes it. */
static void preserve_shape(Srun *srun)
{
    static const char *const names[] = {"SLURM_JOB_NUM_NODES", "SLURM_NNODES", "SLURM_NTASKS",
                                        "SLURM_NPROCS", "SLURM_TASKS_PER_NODE"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *value = getenv(names[i]);
        if (value || !srun->owns_job)
            arena_append(srun->arena, &srun->launch, overrides,
                         value ? arena_printf(srun->arena, "%s=%s", names[i], value)
                               : (char *)names[i]);
    }
}

/* A job's --x11 holds for each step that is started where there is a display. */
static const char *choose_display_target(const Srun *srun)
{
    const char *own = srun->options->annex.x11;
    const JobSpec *spec = srun->job->spec;
    if (*own || spec->kind == JOB_SPEC__KIND__SCRIPT || !getenv("DISPLAY"))
        return own;
    const SlurmAnnex *annex =
        arena_unpack(srun->arena, &slurm_annex__descriptor, spec->annex.data, spec->annex.len);
    return annex ? annex->x11 : "";
}

static void set_display(Srun *srun)
{
    const char *target = choose_display_target(srun);
    if (!*target)
        return;
    TaskLaunch__Display *display = arena_message(srun->arena, &task_launch__display__descriptor);
    srun->launch.display = display;
    if (g_str_equal(target, "all"))
        return;
    const Allocation *allocation = srun->job->allocation;
    g_autoptr(GPtrArray) nodes = hostlist_expand(allocation->nodes, NULL);
    const char *end = nodes->pdata[g_str_equal(target, "last") ? nodes->len - 1 : 0];
    display->node =
        arena_strdup(srun->arena, g_str_equal(target, "batch") ? allocation->batch_node : end);
}

void srun_set_environment(Srun *srun)
{
    JobOptions *options = srun->options;
    TaskLaunch *launch = &srun->launch;
    ProtobufCBinaryData block = job_inherit_environment(options);
    ProtobufCBinaryData packed = job_inherit_invocation(options, (char *[]){NULL});
    launch->invocation =
        arena_unpack(srun->arena, &invocation__descriptor, packed.data, packed.len);
    launch->all_limits = options->annex.own_limits;
    g_autoptr(Variables) variables = variables_create(srun->arena, block.data, block.len);
    if (!options->run.interactive && !options->run.external_launcher) {
        drop_rival_memory(&options->resources, variables);
        slurm_environment_set_options(srun->arena, &options->resources, &options->annex, variables);
        set_cpu_binding(options, variables);
        set_memory_binding(options, variables);
    }
    describe_srun(srun, variables);
    launch->environment = variables_list(variables, &launch->n_environment);
    if (options->run.preserve_environment)
        preserve_shape(srun);
    set_display(srun);
}
