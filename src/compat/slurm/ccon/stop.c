/* `ccon stop`: scancel, and then a wait, so that the container has gone when it returns. */
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compat/slurm/ccon/ccon.h"
#include "compat/slurm/ccon/jobs.h"
#include "compat/slurm/cli/print.h"
#include "util/install.h"

#define PAUSE_US 50000

static const CliOption options[] = {CCON_HELP_ROW, {0}};

static const CliCommand command = {
    .name = "ccon stop",
    .operands = "JOB...",
    .summary = "End container jobs: SIGTERM, and SIGKILL after the site's KillWait.",
    .tables = {options},
    .misuse_status = EXIT_FAILURE,
};

static bool cancel(char *id)
{
    g_autofree char *program = install_path("bin/scancel");
    pid_t child;
    int status = -1;
    int problem = posix_spawn(&child, program, NULL, NULL, (char *[]){program, id, NULL}, environ);
    if (problem)
        cli_die(EXIT_FAILURE, "cannot run %s: %s", program, g_strerror(problem));
    waitpid(child, &status, 0);
    return !status;
}

/* scancel does not fail when it is refused. */
static bool await_end(CliCluster *cluster, const char *id)
{
    for (;; g_usleep(PAUSE_US)) {
        crane_client_release_results(cluster->client);
        const JobRow *job = ccon_find_job(cluster, id);
        if (!job->completing)
            return !ccon_is_live(job);
    }
}

int ccon_stop(Arena *arena, int argc, char **argv)
{
    int first = cli_parse_arguments(&command, NULL, argc, argv), status = EXIT_SUCCESS;
    if (first == argc)
        cli_die(EXIT_FAILURE, "give a job");
    g_autoptr(CliCluster) cluster = cli_cluster_open(NULL);
    char **ids = arena_new(arena, char *, argc);
    for (int i = first; i < argc; i++) {
        const JobRow *job = ccon_find_job(cluster, argv[i]);
        ids[i] = job->array_id && g_ascii_isdigit(*argv[i])
                     ? argv[i]
                     : arena_printf(arena, "%u", job->array_id ? job->array_id : job->id);
        if (ccon_is_live(job) && !cancel(ids[i]))
            status = EXIT_FAILURE;
    }
    for (int i = first; i < argc; i++) {
        if (await_end(cluster, ids[i]))
            printf("%s\n", argv[i]);
        else
            status = EXIT_FAILURE;
    }
    return status;
}
