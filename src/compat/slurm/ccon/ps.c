/* `ccon ps` */
#include <stdio.h>
#include <string.h>

#include "compat/slurm/ccon/ccon.h"
#include "compat/slurm/ccon/jobs.h"
#include "compat/slurm/cli/print.h"
#include "compat/slurm/syntax/duration.h"
#include "compat/slurm/view/job_view.h"
#include "model/container.h"
#include "util/text.h"

#define COMMAND_WIDTH 30

enum {
    COLUMNS = 7
};

struct settings {
    bool all, all_users, only_ids, whole;
};

#define AT(field) offsetof(struct settings, field)

static const CliOption options[] = {
    {"all", 'a', CLI_FLAG, cli_set_true, AT(all), .help = "also those that have lately ended"},
    {"all-users", 0, CLI_FLAG, cli_set_true, AT(all_users), .help = "everybody's"},
    {"no-trunc", 0, CLI_FLAG, cli_set_true, AT(whole), .help = "do not shorten commands"},
    {"quiet", 'q', CLI_FLAG, cli_set_true, AT(only_ids), .help = "only the ids"},
    CCON_HELP_ROW,
    {0},
};

static const CliCommand command = {
    .name = "ccon ps",
    .summary = "List your container jobs.",
    .tables = {options},
    .misuse_status = EXIT_FAILURE,
};

static char *show(Arena *arena, const char *text, glong most)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) shown = g_string_new(NULL);
    text_append_escaped(shown, valid);
    if (most && g_utf8_strlen(shown->str, -1) > most)
        g_string_append(
            g_string_truncate(shown, g_utf8_offset_to_pointer(shown->str, most - 3) - shown->str),
            "...");
    return arena_strdup(arena, shown->str);
}

static char *describe_status(Arena *arena, const JobView *job)
{
    g_autoptr(GString) text = g_string_new(job_state_name(job));
    const Outcome *outcome = job->outcome;
    if (job->row->state == JOB_STATE__RUNNING)
        slurm_duration_format_short(job->row->run_time, g_string_append_c(text, ' '));
    else if (!ccon_is_live(job->row))
        g_string_append_printf(text, " (%u)",
                               outcome->signal ? 128 + outcome->signal : outcome->exit_code);
    return arena_strdup(arena, text->str);
}

static char **describe(Arena *arena, const JobView *job, const struct settings *settings)
{
    const JobSpec *spec = job->spec;
    const char *run = g_str_has_prefix(spec->comment, CCON_COMMENT)
                          ? spec->comment + strlen(CCON_COMMENT)
                          : spec->command;
    g_autoptr(GString) id = g_string_new(NULL);
    job_append_id(job, id);
    char *cells[COLUMNS] = {arena_strdup(arena, id->str),
                            show(arena, container_of_job(spec)->image, 0),
                            show(arena, run, settings->whole ? 0 : COMMAND_WIDTH),
                            show(arena, job_user_name(job), 0),
                            describe_status(arena, job),
                            job->row->nodes,
                            show(arena, job->row->name, 0)};
    return arena_memdup(arena, cells, sizeof cells);
}

static void print_table(const GPtrArray *lines)
{
    glong widths[COLUMNS] = {0};
    for (guint line = 0; line < lines->len; line++)
        for (size_t i = 0; i < COLUMNS; i++)
            widths[i] = MAX(widths[i], g_utf8_strlen(((char **)lines->pdata[line])[i], -1));
    for (guint line = 0; line < lines->len; line++) {
        char **cells = lines->pdata[line];
        for (size_t i = 0; i < COLUMNS - 1; i++)
            printf("%s%*s", cells[i], (int)(widths[i] - g_utf8_strlen(cells[i], -1)) + 3, "");
        printf("%s\n", cells[COLUMNS - 1]);
    }
}

int ccon_ps(Arena *arena, int argc, char **argv)
{
    static char *heads[COLUMNS] = {"JOB", "IMAGE", "COMMAND", "USER", "STATUS", "NODES", "NAME"};
    struct settings settings = {0};
    int first = cli_parse_arguments(&command, &settings, argc, argv);
    if (first < argc)
        cli_die(EXIT_FAILURE, "ps takes no operand, such as %s", argv[first]);
    g_autoptr(CliCluster) cluster = cli_cluster_open(NULL);
    g_autoptr(Viewer) viewer = viewer_create(cluster->client, cluster->site);
    g_autoptr(GPtrArray) jobs = ccon_list_jobs(cluster, settings.all_users);
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    g_ptr_array_add(lines, heads);
    for (guint i = 0; i < jobs->len; i++) {
        JobView job;
        job_view_init(&job, viewer, jobs->pdata[i]);
        if (settings.all || ccon_is_live(job.row))
            g_ptr_array_add(lines, describe(arena, &job, &settings));
    }
    for (guint i = 1; settings.only_ids && i < lines->len; i++)
        printf("%s\n", *(char **)lines->pdata[i]);
    if (!settings.only_ids)
        print_table(lines);
    return EXIT_SUCCESS;
}
