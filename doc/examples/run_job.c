/* Runs a shell command as a job, waits for it, and exits with its status.
 *
 *     cc run_job.c -o run-job $(pkg-config --cflags --libs libcrane)
 *     ./run-job 'hostname >where' */
#include <crane.h>
#include <stdio.h>
#include <string.h>

static const Submitted *submit(CraneClient *client, const char *command, GError **error)
{
    g_autofree char *script = g_strdup_printf("#!/bin/sh\n%s\n", command);
    g_autofree char *here = g_get_current_dir();
    char environment[] = "PATH=/usr/bin:/bin"; /* each variable is ended by a NUL */

    Resources resources = RESOURCES__INIT;
    JobSpec spec = JOB_SPEC__INIT;
    spec.name = "example";
    spec.dialect = "slurm"; /* which names its variables and its output file */
    spec.work_dir = here;
    spec.resources = &resources;

    Submit request = SUBMIT__INIT;
    request.spec = &spec;
    request.script = (ProtobufCBinaryData){strlen(script), (uint8_t *)script};
    request.environment = (ProtobufCBinaryData){sizeof environment, (uint8_t *)environment};
    return crane_submit(client, &request, error);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "Usage: %s COMMAND\n", argv[0]);
        return 2;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(Arena) arena = arena_create();
    const Site *site = crane_find_site(arena, &error);
    g_autoptr(CraneClient) client = site ? crane_client_create(site) : NULL;
    const Submitted *job = client ? submit(client, argv[1], &error) : NULL;
    const JobEnd *end = job ? crane_wait_job(client, job->job, &error) : NULL;
    if (!end) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    int status = end->outcome ? (int)end->outcome->exit_code : 0;
    printf("Job %u ran in partition %s, and exited with %d.\n", job->job, job->partition, status);
    return end->state == JOB_STATE__COMPLETED ? 0 : MAX(status, 1);
}
