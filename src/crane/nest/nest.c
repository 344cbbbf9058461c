#include "crane/nest/nest.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/client.h"
#include "compat/slurm/cli/print.h"
#include "compat/slurm/conf/conf.h"
#include "crane/verbs.h"
#include "plugin/plugin.h"
#include "proto/local.h"
#include "util/error.h"
#include "util/install.h"

enum {
    READY_PATIENCE_S = 60,
    POLL_US = 2000,
    CONTROLLER = 0,
    ACCOUNTING = 1,
};

struct nest {
    char *dir;
    GPid launcher; /* the outer srun */
    FILE *to_keepers;
    FILE *from_keepers;
    GPid daemons[2];
    GPtrArray *node_lines;
};

static volatile sig_atomic_t command_pid;

static void add_setting(const CliUse *use)
{
    GPtrArray **settings = &CLI_FIELD(use, GPtrArray *);
    if (!strchr(use->value, '=') || strpbrk(use->value, "\r\n"))
        cli_die(EXIT_MISUSE, "--set takes one KEY=VALUE, not \"%s\"", use->value);
    if (!*settings)
        *settings = g_ptr_array_new();
    g_ptr_array_add(*settings, (char *)use->value);
}

const CliOption nest_option_table[] = {
    {"set", 's', CLI_VALUE, add_setting, offsetof(struct options, nest.settings),
     .value_name = "KEY=VALUE", .help = "add a line to its slurm.conf or crane.conf"},
    {"keeper", 0, CLI_VALUE, cli_set_text, offsetof(struct options, nest.keeper), .help = NULL},
    {0},
};

/* Under Slurm, Crane's own srun may come first on the PATH. Under Crane, Slurm's serves too. */
static char *find_outer_srun(void)
{
    g_autofree char *own = install_path("bin/srun");
    const char *search = g_getenv("CRANE_CLUSTER") ? NULL : g_getenv("PATH");
    g_auto(GStrv) folders = g_strsplit(search ? search : "", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, "srun", NULL);
        g_autofree char *real = realpath(path, NULL);
        if (real && !g_str_equal(real, own) && access(real, X_OK) == 0)
            return g_steal_pointer(&path);
    }
    return g_steal_pointer(&own);
}

static void leave_terminal(void *arg G_GNUC_UNUSED)
{
    setsid();
}

/* The job's own choices for its steps are not for this one. */
static GStrv launcher_environment(void)
{
    static const char *const choices[] = {
        "SLURM_NTASKS",         "SLURM_NPROCS",        "SLURM_NTASKS_PER_NODE",
        "SLURM_DISTRIBUTION",   "SLURM_CPUS_PER_TASK", "SLURM_TRES_PER_TASK",
        "SRUN_CPUS_PER_TASK",   "SLURM_LABELIO",       "SLURM_EXACT",
        "SLURM_EXCLUSIVE",      "SLURM_UNBUFFEREDIO",  "SLURM_GPUS_PER_TASK",
        "SLURM_NTASKS_PER_GPU", "SLURM_GPU_BIND",      "SLURM_TRES_BIND",
    };
    GStrv environment = g_get_environ();
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++)
        environment = g_environ_unsetenv(environment, choices[i]);
    return nest_ask_for_all_gpus(environment);
}

static bool start_keepers(struct nest *nest, const char *nodes, GError **error)
{
    g_autofree char *srun = find_outer_srun();
    g_autofree char *self = install_path("bin/crane");
    g_auto(GStrv) environment = launcher_environment();
    const char *words[] = {srun,
                           "--job-name=nest",
                           "--nodes",
                           nodes,
                           "--ntasks",
                           nodes,
                           "--overlap",
                           "--mpi=none",
                           "--cpu-bind=none",
                           "--input=all",
                           "--export=ALL",
                           "--kill-on-bad-exit=1",
                           "--ntasks-per-node=1",
                           self,
                           "nest",
                           "--keeper",
                           nest->dir,
                           NULL};
    int input, output;
    if (!g_spawn_async_with_pipes(NULL, (char **)words, environment,
                                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, leave_terminal,
                                  NULL, &nest->launcher, &input, &output, NULL, error))
        return false;
    nest->to_keepers = fdopen(input, "w");
    nest->from_keepers = fdopen(output, "r");
    return true;
}

static int compare_lines(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* A site's TaskProlog may print lines of its own. */
static bool hear_keepers(struct nest *nest, guint64 count, GError **error)
{
    g_autofree char *line = NULL;
    for (size_t size = 0; nest->node_lines->len < count;) {
        if (getline(&line, &size, nest->from_keepers) < 0)
            return fail(error, "srun could not start it on every node");
        if (g_str_has_prefix(line, "NodeName="))
            g_ptr_array_add(nest->node_lines, g_strdup(g_strchomp(line)));
    }
    g_ptr_array_sort(nest->node_lines, compare_lines);
    return true;
}

static bool has_ended(GPid *pid)
{
    if (*pid && waitpid(*pid, NULL, WNOHANG) != 0)
        *pid = 0;
    return !*pid;
}

static bool await(struct nest *nest, bool (*holds)(struct nest *nest, const Site *site),
                  const Site *site, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + READY_PATIENCE_S * G_TIME_SPAN_SECOND;
    for (; !holds(nest, site); g_usleep(POLL_US)) {
        g_autofree char *log = NULL;
        if (has_ended(&nest->launcher))
            return fail(error, "a node's agent did not start");
        if (has_ended(&nest->daemons[CONTROLLER])) {
            g_file_get_contents(site->controller_log_file, &log, NULL, NULL);
            return fail(error, "its controller did not start: %s", log ? g_strchomp(log) : "");
        }
        if (g_get_monotonic_time() > deadline)
            return fail(error, "its nodes have not all reached the controller. Between machines it "
                               "needs MUNGE, host names, and TCP to any port");
    }
    return true;
}

static bool is_listening(struct nest *nest G_GNUC_UNUSED, const Site *site)
{
    return local_exists(site, CONTROLLER_SOCKET);
}

static bool has_all_nodes(struct nest *nest, const Site *site)
{
    g_autoptr(CraneClient) client = crane_client_create(site);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    size_t ready = 0;
    crane_client_never_retry(client);
    crane_list_nodes(client, NULL, rows, NULL);
    for (size_t i = 0; i < rows->len; i++) {
        const NodeRow *row = rows->pdata[i];
        ready += row->responding && row->machine;
    }
    return ready == nest->node_lines->len;
}

static void ignore_line(const char *line G_GNUC_UNUSED, bool is_fault G_GNUC_UNUSED)
{
}

/* The controller would go on without it, and a trial of it would mislead. */
static bool check_plugin(const PolicyPlugin *config, GError **error)
{
    if (!config)
        return true;
    struct plugin *plugin =
        plugin_create(&(struct plugin_setup){config, .is_live = true, ignore_line});
    bool loads = plugin_load(plugin, error);
    plugin_destroy(plugin);
    return loads;
}

static const Site *check_conf(Arena *arena, const char *dir, GError **error)
{
    const struct slurm_conf *conf =
        slurm_conf_read(arena, arena_printf(arena, "%s/slurm.conf", dir), NULL, error);
    for (char **warning = conf ? conf->warnings : NULL; warning && *warning; warning++)
        cli_warning("%s", *warning);
    return conf && check_plugin(conf->cluster->policy->plugin, error) ? conf->site : NULL;
}

static bool start_daemons(struct nest *nest, const GPtrArray *settings, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    __attribute__((cleanup(nest_conf_clear))) struct nest_conf conf =
        nest_conf_create(nest->node_lines, settings);
    const Site *site =
        nest_conf_write(&conf, nest->dir, error) ? check_conf(arena, nest->dir, error) : NULL;
    if (!site ||
        !(nest->daemons[CONTROLLER] =
              nest_spawn_daemon("sbin/cranectld", nest->dir, NULL, error)) ||
        !await(nest, is_listening, site, error))
        return false;
    if (fprintf(nest->to_keepers, "%s%c%s%c%s%c", conf.slurm->str, 0, conf.crane->str, 0,
                conf.gres->str, 0) < 0 ||
        fflush(nest->to_keepers) != 0)
        return fail_errno(error, "cannot reach the nodes");
    nest->daemons[ACCOUNTING] = nest_spawn_daemon("sbin/cranedbd", nest->dir, NULL, error);
    return nest->daemons[ACCOUNTING] && await(nest, has_all_nodes, site, error);
}

static void pass_on(int signal)
{
    if (command_pid && (signal == SIGTERM || signal == SIGHUP))
        kill(command_pid, signal);
}

/* The terminal sends ^C to the command as well. Either way the nest lasts as long as the command.
 */
static int run_command(const struct nest *nest, char **words, GError **error)
{
    static const int signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    char *shell[] = {(char *)(g_getenv("SHELL") ? g_getenv("SHELL") : "/bin/sh"), NULL};
    g_auto(GStrv) environment = nest_environment(nest->dir);
    GPid pid;
    int status = 0;
    if (!*words)
        cli_info("a private cluster of %u nodes is ready. Exit this shell to end it and its jobs",
                 nest->node_lines->len);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = pass_on, .sa_flags = SA_RESTART},
                  NULL);
    if (!g_spawn_async(NULL, *words ? words : shell, environment,
                       G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CHILD_INHERITS_STDIN |
                           G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
                       NULL, NULL, &pid, error))
        return 127;
    command_pid = pid;
    waitpid(pid, &status, 0);
    command_pid = 0;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static void nest_clear(struct nest *nest)
{
    for (size_t i = 0; i < G_N_ELEMENTS(nest->daemons); i++) {
        if (nest->daemons[i] && kill(nest->daemons[i], SIGKILL) == 0)
            waitpid(nest->daemons[i], NULL, 0);
    }
    g_clear_pointer(&nest->to_keepers, fclose);
    if (nest->launcher)
        waitpid(nest->launcher, NULL, 0);
    g_clear_pointer(&nest->from_keepers, fclose);
    nest_remove(nest->dir);
    g_ptr_array_unref(nest->node_lines);
    g_free(nest->dir);
}

int crane_nest(const struct options *options)
{
    if (options->nest.keeper)
        return nest_keep(options->nest.keeper);
    g_autoptr(GPtrArray) settings = options->nest.settings;
    g_autoptr(GError) error = NULL;
    const char *nodes = g_getenv("SLURM_JOB_NUM_NODES");
    guint64 count;
    if (!nodes || !g_ascii_string_to_unsigned(nodes, 10, 1, UINT32_MAX, &count, NULL))
        cli_die(EXIT_FAILURE, "crane nest runs in an allocation: try salloc -N 2 crane nest");
    /* Its path must be short, local, and good on every node. */
    struct nest nest = {g_strdup("/tmp/crane-nest-XXXXXX"),
                        .node_lines = g_ptr_array_new_with_free_func(g_free)};
    if (!g_mkdtemp(nest.dir))
        cli_die(EXIT_FAILURE, "cannot make a directory in /tmp: %s", g_strerror(errno));
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = pass_on}, NULL);
    bool is_ready = start_keepers(&nest, nodes, &error) && hear_keepers(&nest, count, &error) &&
                    start_daemons(&nest, settings, &error);
    int status = is_ready ? run_command(&nest, options->operands, &error) : EXIT_FAILURE;
    if (error)
        cli_error("%s", error->message);
    nest_clear(&nest);
    return status;
}
