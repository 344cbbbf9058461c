/* --mold-times, which Slurm lacks: the sizes that a job can run at, with how long each takes. */
#include <stdlib.h>
#include <string.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/submit/request.h"
#include "compat/slurm/syntax/duration.h"
#include "model/job.h"

static SizeTime *parse_item(const JobOptions *options, char *item)
{
    SizeTime *time = arena_message(options->arena, &size_time__descriptor);
    const char *nodes = g_strstrip(strsep(&item, "="));
    guint64 size;
    if (!item || !g_ascii_string_to_unsigned(nodes, 10, 1, INT32_MAX, &size, NULL) ||
        !slurm_duration_parse(g_strstrip(item), &time->seconds) || !time->seconds ||
        time->seconds == TIME_UNLIMITED)
        cli_die(options->failure_status,
                "--mold-times takes NODES=TIME,..., such as 2=4:00:00,4=2:10:00");
    time->size = (uint32_t)size;
    return time;
}

static int compare_sizes(const void *left, const void *right)
{
    uint32_t a = (*(SizeTime *const *)left)->size, b = (*(SizeTime *const *)right)->size;
    return (a > b) - (a < b);
}

static bool is_asked_for(const Resources *resources, uint32_t size)
{
    for (size_t i = 0; i < resources->n_node_counts; i++) {
        if (resources->node_counts[i] == size)
            return true;
    }
    return !resources->n_node_counts && (!resources->max_nodes || (resources->min_nodes <= size &&
                                                                   size <= resources->max_nodes));
}

/* All of the times are kept, since --time is for the slowest whatever --nodes leaves out. */
void job_settle_mold_times(JobOptions *options)
{
    Resources *resources = &options->resources;
    for (char *rest = arena_strdup(options->arena, options->mold_times), *item;
         (item = strsep(&rest, ","));)
        arena_append(options->arena, resources, size_times, parse_item(options, item));
    qsort(resources->size_times, resources->n_size_times, sizeof(void *), compare_sizes);
    Resources asked = *resources;
    resources->n_node_counts = 0;
    resources->node_counts = NULL;
    for (size_t i = 0; i < resources->n_size_times; i++) {
        uint32_t size = resources->size_times[i]->size;
        if (i && size == resources->size_times[i - 1]->size)
            cli_die(options->failure_status, "--mold-times has two times for %u nodes", size);
        if (is_asked_for(&asked, size) && (!asked.tasks || size <= asked.tasks))
            arena_append(options->arena, resources, node_counts, size);
    }
    if (!resources->n_node_counts)
        cli_die(options->failure_status, "--nodes or --ntasks allows no size of --mold-times");
    resources->min_nodes = resources->node_counts[0];
    resources->max_nodes = resources->node_counts[resources->n_node_counts - 1];
}
