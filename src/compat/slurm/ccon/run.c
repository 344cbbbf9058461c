/* `ccon run` and `ccon exec`, which become srun or sbatch. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "compat/slurm/ccon/ccon.h"
#include "compat/slurm/ccon/jobs.h"
#include "compat/slurm/cli/print.h"
#include "util/install.h"
#include "util/text.h"

struct request {
    Arena *arena;
    char **words; /* for the command that this becomes */
    size_t n_words;
    char **variables;
    size_t n_variables;
    const char *entrypoint, *name;
    bool detaches, has_input, has_terminal;
};

static void add_word(struct request *request, const char *word)
{
    arena_append(request->arena, request, words, (char *)word);
}

static void add_option(struct request *request, const char *name, const char *value)
{
    add_word(request,
             arena_printf(request->arena, "--%s%s%s", name, value ? "=" : "", value ? value : ""));
}

static void pass_on(const CliUse *use)
{
    static const char *const renamed[][2] = {
        {"cpus", "cpus-per-task"},        {"memory", "mem"},
        {"network", "container-network"}, {"node", "nodelist"},
        {"pull", "container-pull"},       {"read-only", "container-readonly"},
        {"workdir", "container-workdir"},
    };
    const char *name = use->option->name;
    for (size_t i = 0; i < G_N_ELEMENTS(renamed); i++)
        name = g_str_equal(use->option->name, renamed[i][0]) ? renamed[i][1] : name;
    add_option(use->settings, name, use->value);
}

static void pass_whole(const CliUse *use)
{
    if (*use->value != '-')
        cli_die(EXIT_FAILURE, "--job-option takes one word, such as --constraint=a100");
    add_word(use->settings, use->value);
}

/* Docker parts a mount's flags with commas. */
static void add_volume(const CliUse *use)
{
    g_auto(GStrv) parts = g_strsplit(use->value, ":", 3);
    if (g_strv_length(parts) == 3)
        g_strdelimit(parts[2], ",", '+');
    g_autofree char *joined = g_strjoinv(":", parts);
    g_autoptr(GString) mount = g_string_new(joined);
    g_string_replace(mount, ",", "\\,", 0);
    add_option(use->settings, "container-mounts", mount->str);
}

/* The value travels in the environment, where other users cannot list it. */
static void add_variable(const CliUse *use)
{
    struct request *request = use->settings;
    const char *name = arena_strndup(request->arena, use->value, strcspn(use->value, "="));
    const char *value = use->value[strlen(name)] ? use->value + strlen(name) + 1 : getenv(name);
    if (!*name || strchr(name, ','))
        cli_die(EXIT_FAILURE, "--env: \"%s\" is no variable's name", name);
    if (value)
        arena_append(request->arena, request, variables,
                     arena_printf(request->arena, "%s=%s", name, value));
    add_option(request, "container-env", name);
}

static void set_user(const CliUse *use)
{
    if (!g_strv_contains((const char *[]){"root", "0", "root:root", "0:0", NULL}, use->value))
        cli_die(EXIT_FAILURE, "--user: a container runs as you, and can only appear as root");
    add_option(use->settings, "container-remap-root", NULL);
}

static void set_gpus(const CliUse *use)
{
    if (g_str_equal(use->value, "all"))
        cli_die(EXIT_FAILURE, "--gpus: say how many each node is to give, such as 2 or a100:2");
    add_option(use->settings, "gpus-per-node", use->value);
}

static void refuse_option(const CliUse *use)
{
    cli_die(EXIT_FAILURE,
            "--%s is not supported: a container has no more rights than you, and its ports are the "
            "node's",
            use->option->name);
}

#define AT(field) offsetof(struct request, field)
#define PASSED(name, letter, value, text)                          \
    {                                                              \
        name, letter, CLI_VALUE, pass_on, 0, value, .help = (text) \
    }

static const CliOption common_options[] = {
    {"env", 'e', CLI_VALUE, add_variable, 0, "NAME[=VALUE]",
     .help = "set a variable, or pass yours"},
    {"interactive", 'i', CLI_FLAG, cli_set_true, AT(has_input), .help = "pass standard input"},
    {"tty", 't', CLI_FLAG, cli_set_true, AT(has_terminal), .help = "give it a terminal"},
    {"user", 'u', CLI_VALUE, set_user, 0, "root", .help = "appear as root, with your own rights"},
    PASSED("workdir", 'w', "DIR", "working directory in the container"),
    {"privileged", 0, CLI_FLAG, refuse_option, .help = NULL},
    CCON_HELP_ROW,
    {0},
};

static const CliOption run_options[] = {
    {"detach", 'd', CLI_FLAG, cli_set_true, AT(detaches),
     .help = "only queue it, and print the job's id"},
    {"entrypoint", 0, CLI_VALUE, cli_set_text, AT(entrypoint), "PROGRAM",
     .help = "in place of the image's"},
    {"name", 0, CLI_VALUE, cli_set_text, AT(name), "NAME", .help = "name the job"},
    PASSED("network", 0, "host|account[,NAME...]", "networks to attach"),
    PASSED("pull", 0, "missing|always|never", "when to ask the registry"),
    {"read-only", 0, CLI_FLAG, pass_on, .help = "let nothing of the image be written"},
    {"rm", 0, CLI_FLAG, cli_need_nothing, .help = "remove it at its end, as is always done"},
    {"volume", 'v', CLI_VALUE, add_volume, 0, "SOURCE:TARGET[:ro]",
     .help = "mount a path of the node"},
    {"publish", 'p', CLI_VALUE, refuse_option, .help = NULL},
    PASSED("account", 'A', "NAME", "charge this account"),
    PASSED("cpus", 'c', "N", "CPUs for each task"),
    {"gpus", 0, CLI_VALUE, set_gpus, 0, "[TYPE:]N", .help = "GPUs on each node"},
    PASSED("memory", 'm', "SIZE", "memory on each node, such as 4g"),
    PASSED("nodes", 'N', "N", "nodes, each of which gets a container"),
    PASSED("ntasks", 'n', "N", "copies of the command"),
    PASSED("partition", 0, "NAME", "run in this partition"),
    PASSED("qos", 0, "NAME", "run under this QOS"),
    PASSED("time", 0, "TIME", "time limit"),
    {"job-option", 'o', CLI_VALUE, pass_whole, 0, "WORD",
     .help = "any other option of srun or, with -d, sbatch"},
    {0},
};

static const CliOption exec_options[] = {
    PASSED("node", 0, "NAME", "which of the job's nodes; by default the first"),
    {0},
};

static const CliCommand run_command = {
    .name = "ccon run",
    .operands = "IMAGE [COMMAND [ARGUMENT...]]",
    .summary = "Run a container as a new job.",
    .tables = {run_options, common_options},
    .options_first = true,
    .misuse_status = EXIT_FAILURE,
};

static const CliCommand exec_command = {
    .name = "ccon exec",
    .operands = "JOB COMMAND [ARGUMENT...]",
    .summary = "Run a command in a running job's container.",
    .tables = {exec_options, common_options},
    .options_first = true,
    .misuse_status = EXIT_FAILURE,
};

/* As with Docker, the container does not get the caller's variables: only what finds the cluster
 * and the logins. */
static char **choose_environment(struct request *request, const char *commands)
{
    static const char *const kept[] = {"CRANE_CLUSTER",
                                       "SLURM_CONF",
                                       "SLURM_CONF_SERVER",
                                       "HOME",
                                       "USER",
                                       "LOGNAME",
                                       "TERM",
                                       "XDG_CONFIG_HOME",
                                       "XDG_RUNTIME_DIR",
                                       "XDG_STATE_HOME",
                                       "DOCKER_CONFIG",
                                       "ENROOT_CONFIG_PATH",
                                       "REGISTRY_AUTH_FILE",
                                       NULL};
    char **environment = g_environ_setenv(NULL, "PATH", commands, true);
    for (const char *const *name = kept; *name; name++)
        if (getenv(*name))
            environment = g_environ_setenv(environment, *name, getenv(*name), true);
    for (size_t i = 0; i < request->n_variables; i++) {
        char *value = request->variables[i];
        const char *name = strsep(&value, "=");
        environment = g_environ_setenv(environment, name, value, true);
    }
    return environment;
}

static G_GNUC_NORETURN void become(struct request *request, const char *name)
{
    char *commands = install_path("bin");
    request->words[0] = arena_printf(request->arena, "%s/%s", commands, name);
    add_word(request, NULL);
    execve(request->words[0], request->words, choose_environment(request, commands));
    cli_die(EXIT_FAILURE, "cannot run %s: %s", request->words[0], g_strerror(errno));
}

static G_GNUC_NORETURN void attach(struct request *request, char **command)
{
    if (request->has_terminal)
        add_option(request, "pty", NULL);
    else if (!request->has_input)
        add_option(request, "input", "none");
    add_word(request, "--");
    for (; *command; command++)
        add_word(request, *command);
    become(request, "srun");
}

static char *quote_words(Arena *arena, char **words)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (; *words; words++) {
        g_string_append(line, line->len ? " " : "");
        text_append_shell_word(line, *words);
    }
    return arena_strdup(arena, line->str);
}

/* The script stays outside, so the image needs no shell. */
static G_GNUC_NORETURN void detach(struct request *request, char **command)
{
    if (request->has_input || request->has_terminal)
        cli_warning("-i and -t have no effect with -d");
    g_autofree char *launcher = install_path("bin/srun");
    arena_append(request->arena, request, variables,
                 arena_strdup(request->arena, "SBATCH_OUTPUT=ccon-%j.out"));
    add_option(request, "parsable", NULL);
    add_option(request, "container-steps-only", NULL);
    add_option(request, "wrap",
               arena_printf(request->arena, "exec %s -- %s",
                            quote_words(request->arena, (char *[]){launcher, NULL}),
                            quote_words(request->arena, command)));
    become(request, "sbatch");
}

/* An empty program stands for the image's own command. */
static char **choose_command(const struct request *request, char **after_image)
{
    static char *own[] = {"", NULL};
    if (request->entrypoint && *request->entrypoint) {
        after_image[-1] = (char *)request->entrypoint;
        return after_image - 1;
    }
    return *after_image ? after_image : own;
}

int ccon_run(Arena *arena, int argc, char **argv)
{
    struct request request = {.arena = arena, .name = "ccon"};
    add_word(&request, "");
    int first = cli_parse_arguments(&run_command, &request, argc, argv);
    if (first == argc)
        cli_die(EXIT_FAILURE, "no image is named");
    add_option(&request, "container-image", argv[first]);
    char **command = choose_command(&request, argv + first + 1);
    add_option(&request, "job-name", request.name);
    add_option(
        &request, "comment",
        arena_printf(arena, CCON_COMMENT "%.200s", **command ? quote_words(arena, command) : ""));
    if (!request.entrypoint)
        add_option(&request, "container-entrypoint", NULL);
    if (request.detaches)
        detach(&request, command);
    attach(&request, command);
}

int ccon_exec(Arena *arena, int argc, char **argv)
{
    struct request request = {.arena = arena};
    add_word(&request, "");
    int first = cli_parse_arguments(&exec_command, &request, argc, argv);
    if (argc - first < 2)
        cli_die(EXIT_FAILURE, "give a job and a command");
    const JobRow *job = ccon_find_job(cli_cluster_open(NULL), argv[first]);
    if (job->state != JOB_STATE__RUNNING || job->completing)
        cli_die(EXIT_FAILURE, "job %u is not running", job->id);
    add_option(&request, "jobid", arena_printf(arena, "%u", job->id));
    add_option(&request, "overlap", NULL);
    add_option(&request, "nodes", "1");
    add_option(&request, "ntasks", "1");
    add_option(&request, "no-container-entrypoint", NULL);
    attach(&request, argv + first + 1);
}
