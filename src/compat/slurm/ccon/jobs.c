#include "compat/slurm/ccon/jobs.h"

#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/run/allocation.h"
#include "compat/slurm/syntax/job_ref.h"
#include "model/container.h"
#include "model/job.h"
#include "proto/rows.h"

static bool has_container(const JobRow *job)
{
    return job->spec && container_is_wanted(container_of_job(job->spec));
}

static int compare_newness(const void *left, const void *right)
{
    const JobRow *a = *(JobRow *const *)left, *b = *(JobRow *const *)right;
    return (a->id < b->id) - (a->id > b->id);
}

GPtrArray *ccon_list_jobs(CliCluster *cluster, bool of_all_users)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    JobFilter filter = JOB_FILTER__INIT;
    filter.uids = (uint32_t[]){getuid()};
    filter.n_uids = !of_all_users;
    if (!crane_list_jobs(cluster->client, &filter, ROW_ALL, rows, &error)) {
        cli_error_refusal("cannot list the jobs", error);
        exit(EXIT_FAILURE);
    }
    GPtrArray *chosen = g_ptr_array_new();
    for (guint i = 0; i < rows->len; i++)
        if (has_container(rows->pdata[i]))
            g_ptr_array_add(chosen, rows->pdata[i]);
    g_ptr_array_sort(chosen, compare_newness);
    return chosen;
}

static const JobRow *find_by_name(CliCluster *cluster, const char *name)
{
    g_autoptr(GPtrArray) jobs = ccon_list_jobs(cluster, false);
    const JobRow *found = NULL;
    for (guint i = 0; i < jobs->len; i++) {
        const JobRow *job = jobs->pdata[i];
        if (!g_str_equal(job->name, name))
            continue;
        if (found && ccon_is_live(found) && ccon_is_live(job))
            cli_die(EXIT_FAILURE, "jobs %u and %u are both named %s: give an id", job->id,
                    found->id, name);
        found = !found || ccon_is_live(job) ? job : found;
    }
    if (!found)
        cli_die(EXIT_FAILURE, "you have no container job named %s", name);
    return found;
}

const JobRow *ccon_find_job(CliCluster *cluster, const char *word)
{
    JobRef *ref = slurm_job_ref_parse(cluster->arena, word);
    if (!ref)
        return find_by_name(cluster, word);
    g_autoptr(GError) error = NULL;
    const JobRow *job = allocation_look_up(cluster, ref, &error);
    if (!job) {
        cli_error_refusal(arena_printf(cluster->arena, "job %s", word), error);
        exit(EXIT_FAILURE);
    }
    if (!has_container(job))
        cli_die(EXIT_FAILURE, "job %s has no container", word);
    return job;
}

bool ccon_is_live(const JobRow *job)
{
    return !job_state_is_final(job->state) || job->completing;
}
