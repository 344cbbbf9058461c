#include "compat/slurm/migrate/recover.h"

#include <grp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/submit/batch.h"
#include "util/error.h"
#include "util/input.h"

#define LIMIT_PREFIX "SLURM_RLIMIT_"

enum {
    NOBODY = 65534,
    PATIENCE_SECONDS = 120,
    MAX_RESULT_BYTES = 256 << 20,
};

/* The options that Slurm does not show, or not in full. The owner's other ones are passed over. */
// clang-format off
static const char *const unshown[] = {
    "acctg-freq", "array", "batch", "container", "container-id", "core-spec", "cores-per-socket",
    "cpu-freq", "cpus-per-task", "delay-boot", "distribution", "error", "extra-node-info",
    "get-user-env", "gpu-bind", "gpu-freq", "gres-flags", "hint", "ignore-pbs", "input",
    "kill-on-invalid-dep", "mem-bind", "no-kill", "nodes", "ntasks", "ntasks-per-core",
    "ntasks-per-gpu", "ntasks-per-socket", "ntasks-per-tres", "oom-kill-step", "open-mode", "output",
    "overcommit", "priority", "profile", "reboot", "resv-ports", "segment", "signal",
    "sockets-per-node", "spread-job", "stepmgr", "switches", "thread-spec", "threads-per-core",
    "tres-bind", "use-min-nodes", "wait-all-nodes", NULL,
};
// clang-format on

static void apply_unshown(const CliUse *use)
{
    if (use->option->name && g_strv_contains(unshown, use->option->name))
        job_options_apply(use);
}

static void note_ignore_pbs(const CliUse *use)
{
    if (!g_strcmp0(use->option->name, "ignore-pbs"))
        job_options_apply(use);
}

static void adopt_variables(char **environment)
{
    static char *none[] = {NULL};
    environ = none;
    for (char **entry = environment; *entry; entry++) {
        if (g_str_has_prefix(*entry, "SBATCH_") || g_str_has_prefix(*entry, "SLURM_HINT="))
            putenv(*entry);
    }
}

static void read_owners_options(struct batch *batch, const struct recovery *recovery)
{
    JobOptions *early = job_options_create(batch->arena, FOR_SBATCH);
    adopt_variables(recovery->saved.environment);
    batch_find_segments(batch, note_ignore_pbs, early, recovery->words);
    batch->ignores_pbs = early->ignore_pbs;
    batch_read_options(batch);
    if (batch->components.n_items != recovery->n_parts)
        cli_die(EXIT_FAILURE, "its options are not of %zu components", recovery->n_parts);
}

static char *saved_variable(const struct recovery *recovery, const char *name, const char *fallback)
{
    const char *value = g_environ_getenv(recovery->saved.environment, name);
    return (char *)(value ? value : fallback);
}

/* A "U" marks a limit that --propagate asked for. */
static bool add_limit(Arena *arena, Invocation *invocation, const char *entry)
{
    Invocation__Limit *limit = arena_message(arena, &invocation__limit__descriptor);
    char *value = arena_strdup(arena, entry + strlen(LIMIT_PREFIX));
    limit->name = strsep(&value, "=");
    bool is_own = value && *value == 'U';
    limit->soft = value ? g_ascii_strtoull(value + is_own, NULL, 10) : 0;
    if (value)
        arena_append(arena, invocation, limits, limit);
    return is_own;
}

/* Slurm's sbatch passes these in the environment, and its nodes take them out again. */
static void inherit(const struct recovery *recovery, JobOptions *options, Submit *parts)
{
    Invocation invocation = INVOCATION__INIT;
    g_autoptr(GString) block = g_string_new(NULL);
    for (char **entry = recovery->saved.environment; *entry; entry++) {
        if (g_str_has_prefix(*entry, LIMIT_PREFIX))
            options->annex.own_limits |= add_limit(options->arena, &invocation, *entry);
        else if (!g_str_has_prefix(*entry, "SLURM_UMASK="))
            g_string_append_len(block, *entry, (gssize)strlen(*entry) + 1);
    }
    invocation.arguments = recovery->arguments;
    invocation.n_arguments = g_strv_length(recovery->arguments);
    invocation.umask = strtoul(saved_variable(recovery, "SLURM_UMASK", "022"), NULL, 8) & 0777;
    invocation.process_nice =
        (int)strtol(saved_variable(recovery, "SLURM_PRIO_PROCESS", ""), NULL, 10);
    invocation.login_environment = *saved_variable(recovery, "SLURM_GET_USER_ENV", "") != '\0';
    parts->invocation = arena_pack(options->arena, &invocation.base);
    parts->environment =
        (ProtobufCBinaryData){block->len, arena_memdup(options->arena, block->str, block->len)};
}

static void describe_part(const struct batch *batch, const struct recovery *recovery, size_t index)
{
    JobOptions *options = batch->components.items[index];
    CliCommand command = batch->command;
    command.intercept = job_options_apply;
    recover_shown_options(&command, options, &recovery->parts[index]);
    options->cluster = recovery->cluster;
    options->spec.submit_dir = saved_variable(recovery, "SLURM_SUBMIT_DIR", options->spec.work_dir);
    options->spec.submit_host = saved_variable(recovery, "SLURM_SUBMIT_HOST", "");
    options->annex.submit_line = (char *)recovery->submit_line;
    options->annex.submit_session = 0;
}

static Submit *build(Arena *arena, const struct recovery *recovery)
{
    struct batch batch = {arena, batch_command(arena, apply_unshown), recovery->saved.script,
                          .label = "its script"};
    Submit inherited = SUBMIT__INIT;
    components_add(&batch.components, arena, FOR_SBATCH);
    if (recovery->words)
        read_owners_options(&batch, recovery);
    while (batch.components.n_items < recovery->n_parts)
        components_add(&batch.components, arena, FOR_SBATCH);
    for (size_t i = 0; i < recovery->n_parts; i++)
        describe_part(&batch, recovery, i);
    inherit(recovery, batch.components.items[0], &inherited);
    Submit *submit = components_build_request(&batch.components);
    submit->script = (ProtobufCBinaryData){strlen(batch.script), (uint8_t *)batch.script};
    submit->environment = inherited.environment;
    submit->invocation = inherited.invocation;
    return submit;
}

static _Noreturn void work(Arena *arena, const struct recovery *recovery, int result, int messages)
{
    dup2(messages, STDOUT_FILENO);
    dup2(messages, STDERR_FILENO);
    alarm(PATIENCE_SECONDS);
    if (chdir("/") < 0 ||
        (geteuid() == 0 && (setgroups(0, NULL) < 0 || setgid(NOBODY) < 0 || setuid(NOBODY) < 0)))
        cli_die(EXIT_FAILURE, "cannot give up root's rights: %s", g_strerror(errno));
    ProtobufCBinaryData packed = arena_pack(arena, &build(arena, recovery)->base);
    _exit(write(result, packed.data, packed.len) == (ssize_t)packed.len ? 0 : 1);
}

static GString *read_back(int fd)
{
    GString *text = lseek(fd, 0, SEEK_SET) == 0 ? input_read(fd, MAX_RESULT_BYTES) : NULL;
    close(fd);
    return text ? text : g_string_new(NULL);
}

Submit *recover_job(Arena *arena, const struct recovery *recovery, GError **error)
{
    int result = memfd_create("result", MFD_CLOEXEC), status = -1;
    int messages = memfd_create("messages", MFD_CLOEXEC);
    pid_t child = result < 0 || messages < 0 ? -1 : fork();
    if (child == 0)
        work(arena, recovery, result, messages);
    const char *cause = child < 0 ? g_strerror(errno) : "its options could not be read";
    if (child > 0)
        waitpid(child, &status, 0);
    g_autoptr(GString) packed = read_back(result), said = read_back(messages);
    Submit *submit =
        status == 0 ? arena_unpack(arena, &submit__descriptor, packed->str, packed->len) : NULL;
    if (!submit)
        (void)fail(error, "%.*s", (int)MIN(strcspn(said->len ? said->str : cause, "\n"), 200),
                   said->len ? said->str : cause);
    return submit;
}
