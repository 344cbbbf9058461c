/* `ccon logs`: the job's output file, as this machine sees it. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compat/slurm/ccon/ccon.h"
#include "compat/slurm/ccon/jobs.h"
#include "compat/slurm/cli/print.h"
#include "compat/slurm/view/job_view.h"
#include "model/job.h"

#define BLOCK_BYTES (64 << 10)
#define PAUSE_US 250000
#define EVERY_LINE UINT64_MAX

struct settings {
    bool follows;
    uint64_t lines;
};

static void set_lines(const CliUse *use)
{
    uint64_t *lines = &((struct settings *)use->settings)->lines;
    if (g_str_equal(use->value, "all"))
        *lines = EVERY_LINE;
    else if (!g_ascii_string_to_unsigned(use->value, 10, 0, INT64_MAX, lines, NULL))
        cli_die(EXIT_FAILURE, "--tail takes a number or all, and not \"%s\"", use->value);
}

static const CliOption options[] = {
    {"follow", 'f', CLI_FLAG, cli_set_true, offsetof(struct settings, follows),
     .help = "go on until the job ends"},
    {"tail", 'n', CLI_VALUE, set_lines, 0, "N", .help = "start with the last N lines"},
    CCON_HELP_ROW,
    {0},
};

static const CliCommand command = {
    .name = "ccon logs",
    .operands = "JOB",
    .summary = "Show a container job's output.",
    .tables = {options},
    .misuse_status = EXIT_FAILURE,
};

static void seek_last_lines(int fd, uint64_t lines)
{
    static char block[BLOCK_BYTES];
    off_t size = lseek(fd, 0, SEEK_END), start = size;
    for (off_t end = size; lines && end > 0; end -= MIN(end, BLOCK_BYTES)) {
        start = end - MIN(end, BLOCK_BYTES);
        for (ssize_t i = pread(fd, block, end - start, start); i > 0; i--) {
            if (block[i - 1] != '\n' || start + i == size || --lines)
                continue;
            start += i;
            break;
        }
    }
    lseek(fd, start, SEEK_SET);
}

static bool copy_rest(int fd)
{
    static char block[BLOCK_BYTES];
    for (ssize_t count; (count = read(fd, block, sizeof block)) > 0;)
        if (fwrite(block, 1, count, stdout) != (size_t)count)
            return false;
    return fflush(stdout) == 0;
}

/* -1 if it is still to come. */
static int open_output(CliCluster *cluster, const JobRow *row, uint64_t lines)
{
    if (row->spec->kind != JOB_SPEC__KIND__SCRIPT)
        cli_die(EXIT_FAILURE, "the output of job %u goes to the command that started it", row->id);
    if (!g_str_equal(row->spec->dialect, "slurm"))
        cli_die(EXIT_FAILURE, "job %u is bsub's: use bpeek", row->id);
    g_autoptr(Viewer) viewer = viewer_create(cluster->client, cluster->site);
    g_autoptr(GString) path = g_string_new(NULL);
    JobView job;
    job_view_init(&job, viewer, row);
    job_append_path(&job, job_output_pattern(&job), job.allocation->batch_node, path);
    if (row->state == JOB_STATE__PENDING || (!row->allocation && !*row->nodes))
        return -1;
    int fd = open(path->str, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && (errno != ENOENT || !ccon_is_live(row)))
        cli_die(EXIT_FAILURE, "cannot read %s: %s", path->str, g_strerror(errno));
    if (fd >= 0 && lines != EVERY_LINE)
        seek_last_lines(fd, lines);
    return fd;
}

int ccon_logs(Arena *arena, int argc, char **argv)
{
    struct settings settings = {.lines = EVERY_LINE};
    int first = cli_parse_arguments(&command, &settings, argc, argv), fd = -1;
    if (argc - first != 1)
        cli_die(EXIT_FAILURE, "give one job");
    g_autoptr(CliCluster) cluster = cli_cluster_open(NULL);
    const JobRow *job = ccon_find_job(cluster, argv[first]);
    const char *id = job->array_id ? argv[first] : arena_printf(arena, "%u", job->id);
    for (;; job = ccon_find_job(cluster, id)) {
        fd = fd < 0 ? open_output(cluster, job, settings.lines) : fd;
        if (fd >= 0 && !copy_rest(fd))
            return EXIT_FAILURE;
        if (!settings.follows || !ccon_is_live(job))
            return EXIT_SUCCESS;
        crane_client_release_results(cluster->client);
        g_usleep(PAUSE_US);
    }
}
