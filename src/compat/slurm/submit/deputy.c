/* crane-deputy UID GID DIRECTORY: submits the script on standard input in another user's name, for
 * a daemon that runs as the controller's user. It writes a packed Submitted, or sbatch's
 * complaints.
 *
 * The script is the user's and this process is not. So the job gets none of its variables, and it
 * can open no file while it reads the directives. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/submit/batch.h"
#include "compat/slurm/submit/inheritance.h"
#include "compat/slurm/submit/request.h"
#include "compat/slurm/submit/script.h"

/* As by sbatch, in a script. */
static const char *const passed_over[] = {"autocomplete", "help",    "quiet", "usage",
                                          "verbose",      "version", "wrap",  NULL};
/* They read a file, name another user, or make no job to answer with. */
static const char *const refused[] = {"bbf", "export-file", "gid",  "nodefile",
                                      "uid", "test-only",   "wait", NULL};

static char *no_variables[] = {NULL};
static struct rlimit usual_files;

static void allow_files(void)
{
    setrlimit(RLIMIT_NOFILE, &usual_files);
}

static void forbid_files(void)
{
    tzset();
    if (getrlimit(RLIMIT_NOFILE, &usual_files) < 0 || atexit(allow_files) != 0 ||
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){STDERR_FILENO + 1, usual_files.rlim_max}) < 0)
        cli_fatal("cannot limit open files: %s", g_strerror(errno));
}

static void apply(const CliUse *use)
{
    const char *name = use->option->name;
    if (name && g_strv_contains(refused, name))
        cli_die(EXIT_FAILURE, "--%s cannot be used through a portal", name);
    if ((!g_strcmp0(name, "nodelist") || !g_strcmp0(name, "exclude")) && strchr(use->value, '/'))
        cli_die(EXIT_FAILURE, "a file for --%s cannot be used through a portal", name);
    if (name && !g_strv_contains(passed_over, name))
        job_options_apply(use);
}

static void describe(JobOptions *options, const char *directory)
{
    JobSpec *spec = &options->spec;
    if (!job_options_find(options, "job-name"))
        spec->name = "sbatch";
    spec->submit_dir = (char *)directory;
    spec->work_dir = (char *)job_options_directory(options, directory);
}

static Submit *read_request(struct batch *batch, CliCluster *cluster, const char *directory)
{
    static char *command_line[] = {"sbatch", NULL};
    JobOptions *options = components_add(&batch->components, batch->arena, FOR_SBATCH);
    arena_append(batch->arena, batch, segments, command_line);
    job_options_describe_caller(options, command_line);
    batch_read_options(batch);
    options->cluster = cluster;
    if (!cli_cluster_is_among(cluster, components_last(&batch->components)->clusters))
        exit(EXIT_FAILURE);
    for (size_t i = 0; i < batch->components.n_items; i++)
        describe(batch->components.items[i], directory);
    options->login_environment |= !options->export || g_ascii_strcasecmp(options->export, "NIL");
    ProtobufCBinaryData environment = job_inherit_environment(options);
    Submit *submit = components_build_request(&batch->components);
    submit->environment = environment;
    return submit;
}

static void send_request(const struct batch *batch, CliCluster *cluster, Submit *submit)
{
    g_autoptr(GError) error = NULL;
    JobOptions *options = batch->components.items[0];
    if (!options->propagate)
        options->propagate = "NONE";
    submit->invocation = job_inherit_invocation(options, (char *[]){NULL});
    const Submitted *submitted = crane_submit(cluster->client, submit, &error);
    cli_print_notice(crane_client_notice(cluster->client), !submitted);
    if (!submitted)
        job_request_report_refusal(options, error);
    ProtobufCBinaryData packed = arena_pack(batch->arena, &submitted->base);
    fwrite(packed.data, 1, packed.len, stdout);
}

int main(int argc, char **argv)
{
    guint64 uid, gid;
    if (argc != 4 || !g_ascii_string_to_unsigned(argv[1], 10, 1, UINT32_MAX - 1, &uid, NULL) ||
        !g_ascii_string_to_unsigned(argv[2], 10, 0, UINT32_MAX - 1, &gid, NULL))
        cli_fatal("this program is for Crane's daemons, and acts for anybody but root");
    program_invocation_name = program_invocation_short_name = "sbatch";
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GString) script = script_read(NULL, EXIT_FAILURE);
    g_autoptr(CliCluster) cluster = cli_cluster_open(NULL);
    cli_cluster_view(cluster);
    crane_client_act_for(cluster->client, (uid_t)uid, (gid_t)gid);
    environ = no_variables;
    umask(022);

    struct batch batch = {arena, batch_command(arena, apply), script->str, "script",
                          .other_marker = "#CBATCH"};
    forbid_files();
    Submit *submit = read_request(&batch, cluster, argv[3]);
    allow_files();
    submit->script = (ProtobufCBinaryData){script->len, (uint8_t *)script->str};
    send_request(&batch, cluster, submit);
    return cli_flush_output() ? EXIT_SUCCESS : EXIT_FAILURE;
}
