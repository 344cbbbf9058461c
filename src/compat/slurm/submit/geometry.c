/* Which nodes, how many, and how many tasks: what each of those options implies for the others. */
#include <stdlib.h>
#include <string.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/submit/request.h"
#include "compat/slurm/syntax/host_file.h"
#include "compat/slurm/syntax/node_list.h"
#include "util/hostlist.h"

static const char *read_host_file(const JobOptions *options, const char *path)
{
    g_autoptr(GError) error = NULL;
    const char *list = host_file_read(options->arena, path, &error);
    if (!list)
        cli_die(options->failure_status, "%s", error->message);
    return list;
}

/* A list with a slash in it is the path of a file. */
static const char *resolve_list(const JobOptions *options, const char *list)
{
    return list && strchr(list, '/') ? read_host_file(options, list) : list;
}

/* The list names each task's node. */
static void settle_arbitrary(JobOptions *options)
{
    if (!options->nodes_wanted)
        cli_die(options->failure_status, "With Arbitrary distribution you need to specify a "
                                         "nodelist or hostfile with the -w option");
    if (job_options_from_variable(options, "nodes"))
        options->resources.min_nodes = options->resources.max_nodes = 0;
    else if (job_options_find(options, "nodes"))
        cli_die(options->failure_status, "--nodes is incompatible with --distribution=arbitrary");
    g_autoptr(GPtrArray) names = hostlist_expand(options->nodes_wanted, NULL);
    g_autoptr(GString) folded = g_string_new(NULL);
    hostlist_fold((const char *const *)names->pdata, names->len, folded);
    job_options_export(options, "SLURM_ARBITRARY_NODELIST", folded->str);
    if (!options->resources.tasks)
        options->resources.tasks = names->len;
}

/* Returns how many nodes are named. */
static uint32_t settle_wanted(JobOptions *options)
{
    const char *host_file = options->nodes_wanted ? NULL : getenv("SLURM_HOSTFILE");
    if (host_file)
        options->annex.distribution = "arbitrary";
    options->nodes_wanted = host_file ? read_host_file(options, host_file)
                                      : resolve_list(options, options->nodes_wanted);
    gssize count = 0;
    if (options->nodes_wanted)
        count = slurm_node_list_tidy(options->arena, options->nodes_wanted,
                                     &options->resources.required_nodes);
    if (count < 0)
        cli_fatal("Invalid node list specified");
    if (g_str_has_prefix(options->annex.distribution, "arbitrary"))
        settle_arbitrary(options);
    return count;
}

static void settle_unwanted(JobOptions *options)
{
    const char *list = resolve_list(options, options->nodes_unwanted);
    if (list && slurm_node_list_tidy(options->arena, list, &options->resources.excluded_nodes) < 0)
        job_options_refuse(options, slurm_status_text(STATUS__NO_SUCH_NODE));
}

/* With a number of nodes, a request for sockets, cores or threads is one for a task on each. */
static void imply_tasks(JobOptions *options)
{
    Resources *resources = &options->resources;
    uint32_t factors[] = {resources->sockets_per_node, resources->cores_per_socket,
                          resources->threads_per_core};
    if (resources->tasks || resources->tasks_per_node || !(factors[0] | factors[1] | factors[2]))
        return;
    if (!resources->min_nodes && !job_options_find(options, "extra-node-info"))
        return;
    resources->tasks = MAX(resources->min_nodes, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(factors); i++)
        resources->tasks = MIN((uint64_t)resources->tasks * MAX(factors[i], 1), INT32_MAX);
}

static void check_plane(const JobOptions *options)
{
    const Resources *resources = &options->resources;
    uint64_t before_last_node = (uint64_t)options->annex.plane_size * (resources->min_nodes - 1);
    if (resources->tasks && resources->min_nodes && before_last_node >= resources->tasks)
        cli_die(options->failure_status,
                "Too few processes for the requested {plane,node} distribution");
}

static void fit_nodes_to_tasks(JobOptions *options)
{
    Resources *resources = &options->resources;
    uint32_t tasks = resources->tasks;
    if (!tasks)
        return;
    if (tasks < resources->min_nodes) {
        if (!options->quiet || options->command == FOR_SRUN)
            cli_warning("can't run %u processes on %u nodes, setting nnodes to %u", tasks,
                        resources->min_nodes, tasks);
        resources->min_nodes = resources->max_nodes = tasks;
    }
    resources->max_nodes = MIN(resources->max_nodes, tasks);
    while (resources->n_node_counts && resources->node_counts[resources->n_node_counts - 1] > tasks)
        resources->n_node_counts--;
}

void job_settle_geometry(JobOptions *options)
{
    Resources *resources = &options->resources;
    bool counts_nodes = job_options_find(options, "nodes") || options->mold_times;
    if (options->mold_times)
        job_settle_mold_times(options);
    if (counts_nodes && !resources->max_nodes && !options->hold)
        job_options_refuse(options, slurm_status_text(STATUS__BAD_NODE_COUNT));
    settle_unwanted(options);
    uint32_t named = settle_wanted(options);
    if (!counts_nodes)
        resources->min_nodes = named;
    imply_tasks(options);
    check_plane(options);
    fit_nodes_to_tasks(options);
    /* Names alone fix no size: the controller adds the nodes that the tasks need. */
    if (!resources->max_nodes)
        resources->min_nodes = 0;
}
