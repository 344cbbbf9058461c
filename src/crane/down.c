/* crane down: stops this machine's daemons. Jobs outlive them, unless they are cancelled first. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "compat/slurm/cli/print.h"
#include "crane/daemons.h"
#include "crane/personal.h"
#include "proto/frame.h"
#include "proto/local.h"
#include "util/error.h"

enum {
    GRACE_S = 30, /* past KillWait */
    POLL_US = 20000,
};

static bool cancel_all(Target *target, GError **error)
{
    JobFilter every_job = JOB_FILTER__INIT;
    ActOnJobs cancel = ACT_ON_JOBS__INIT;
    cancel.filter = &every_job;
    cancel.action = ACT_ON_JOBS__ACTION__CANCEL;
    gint64 deadline = g_get_monotonic_time() +
                      (target->conf->cluster->launch->kill_wait + GRACE_S) * G_TIME_SPAN_SECOND;
    for (;; g_usleep(POLL_US)) {
        g_autoptr(GPtrArray) results = g_ptr_array_new();
        struct job_counts jobs;
        if (!crane_act_on_jobs(target->client, &cancel, results, error) ||
            !target_count_jobs(target, &jobs, error))
            return false;
        if (!jobs.pending && !jobs.started)
            return true;
        if (g_get_monotonic_time() > deadline)
            return fail(error, "some jobs have not ended: squeue shows them");
    }
}

/* Its locks may be out of this user's sight, or in another directory. */
static void refuse_if_served(const Target *target)
{
    static const char *const sockets[] = {CONTROLLER_SOCKET, RELAY_SOCKET};
    for (size_t i = 0; i < G_N_ELEMENTS(sockets); i++) {
        g_autoptr(Channel) channel = local_connect(target->site, sockets[i], NULL);
        if (channel)
            cli_die(EXIT_FAILURE,
                    "cluster %s still has a daemon at %s, which is another user's or was started "
                    "with another --dir",
                    target->site->cluster_name, target->site->run_dir);
    }
}

static void print_leftovers(const Target *target, struct job_counts jobs)
{
    if (jobs.started || jobs.pending)
        printf("Its jobs are kept: %" PRIu64 " running, which go on, and "
               "%" PRIu64 " pending. \"%s\" takes them up again.\n",
               jobs.started, jobs.pending, target_command(target, "up"));
}

/* Nodes from --nodes are kept for as long as jobs may need them. */
static void drop_extra_nodes(const Target *target)
{
    g_autoptr(GError) error = NULL;
    if (target->personal_dir && personal_node_count(target->personal_dir) > 1 &&
        !personal_write(target->personal_dir, 1, &error))
        cli_warning("%s", error->message);
}

static void stop(Target *target, struct local_daemons daemons, bool cancel)
{
    g_autoptr(GError) error = NULL;
    if (cancel && !cancel_all(target, &error))
        cli_die(EXIT_FAILURE, "cannot cancel the jobs, so nothing is stopped: %s", error->message);
    struct job_counts jobs = {0};
    bool stops_service = daemons.all[0].role == ROLE_CONTROLLER && !target->site->failover;
    bool counted = stops_service && target_count_jobs(target, &jobs, NULL);
    if (!daemons_stop(daemons, &error))
        cli_die(EXIT_FAILURE, "%s", error->message);
    printf("Cluster %s is down%s.\n", target->site->cluster_name,
           stops_service ? "" : " on this machine");
    print_leftovers(target, jobs);
    if (counted && !jobs.pending && !jobs.started)
        drop_extra_nodes(target);
}

int crane_down(const struct options *options)
{
    g_autoptr(Target) target = target_found(options);
    if (target->personal_dir && !target_exists(target)) {
        (void)puts("No cluster is running.");
        return EXIT_SUCCESS;
    }
    target_load(target, false);
    struct local_daemons daemons = daemons_list(target);
    bool runs = daemons_running(daemons) > 0;
    if (runs)
        stop(target, daemons, options->cancel);
    refuse_if_served(target);
    if (!runs && options->cancel)
        cli_die(EXIT_FAILURE, "the cluster is down, so no job is cancelled: first run \"%s\"",
                target_command(target, "up"));
    if (!runs)
        printf("Cluster %s is already down.\n", target->site->cluster_name);
    target_forget(target);
    return EXIT_SUCCESS;
}
