/* What is left to other programs, whose parsers exit at the first fault: `crane why`, and
 * crane-submit. They run as the gateway's user, so nothing of the caller's is in their environment.
 */
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compat/slurm/syntax/job_ref.h"
#include "util/input.h"
#include "util/install.h"
#include "web/call.h"
#include "web/shell.pb-c.h"

enum {
    MAX_PRINTED_BYTES = 1 << 20,
    MAX_EXPLAINED_BOUNDS = 256, /* of the ranges of an array's tasks */
};

static char **make_environment(const Site *site)
{
    char **variables = g_get_environ();
    for (char **entry = environ; *entry; entry++) {
        g_autofree char *name = g_strndup(*entry, strcspn(*entry, "="));
        if (g_str_has_prefix(name, "SLURM_") || g_str_has_prefix(name, "SBATCH_"))
            variables = g_environ_unsetenv(variables, name);
    }
    const char *cluster = site->failover ? site->conf_path : site->run_dir;
    return g_environ_setenv(variables, "CRANE_CLUSTER", cluster, true);
}

static char *take_printed(Arena *arena, int file)
{
    g_autoptr(GString) text = lseek(file, 0, SEEK_SET) ? NULL : input_read(file, MAX_PRINTED_BYTES);
    close(file);
    return text ? g_strchomp(arena_strdup(arena, text->str)) : "";
}

/* The files are in memory, so neither side can wait for the other. */
static bool run(WebCall *call, const char *program, char **argv, ProtobufCBinaryData input,
                GError **error)
{
    g_autofree char *path = argv[0] = install_path(program);
    g_auto(GStrv) variables = make_environment(call->viewer->site);
    g_autoptr(GError) cause = NULL;
    int files[3], status = -1;
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        files[i] = memfd_create("web", MFD_CLOEXEC);
    GPid child;
    if (pwrite(files[0], input.data ? input.data : (uint8_t *)"", input.len, 0) ==
            (ssize_t)input.len &&
        g_spawn_async_with_fds(NULL, argv, variables, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &child,
                               files[0], files[1], files[2], &cause))
        (void)TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    close(files[0]);
    put_text(call->answer, "text", take_printed(call->arena, files[1]));
    const char *messages = take_printed(call->arena, files[2]);
    put_text(call->answer, "messages", messages);
    return !status || refuse(error, STATUS__MALFORMED, "%s",
                             cause       ? cause->message
                             : *messages ? messages
                                         : "the gateway's helper failed");
}

bool web_explain(WebCall *call, GError **error)
{
    bool is_live;
    const JobRow *row = call_find_job(call, &is_live, error);
    if (!row)
        return false;
    g_autoptr(GString) id = g_string_new(NULL);
    JobRef *ref = call_ref_of(call, row);
    ref->n_tasks = MIN(ref->n_tasks, MAX_EXPLAINED_BOUNDS);
    slurm_job_ref_format(ref, id);
    uid_t uid = call->session->user.uid;
    char *user = uid == geteuid() ? NULL : arena_printf(call->arena, "--user=%u", uid);
    return run(call, "bin/crane", (char *[]){NULL, "why", id->str, user, NULL},
               (ProtobufCBinaryData){0}, error);
}

static bool read_options(const WebCall *call, WebSubmission *submission, GError **error)
{
    static const char *const fields[] = {"job-name", "partition",     "account", "time",  "nodes",
                                         "mem",      "cpus-per-task", "gpus",    "chdir", NULL};
    for (const char *const *name = fields; *name; name++) {
        if (*call_text(call, *name))
            arena_append(call->arena, submission, options,
                         arena_printf(call->arena, "--%s=%s", *name, call_text(call, *name)));
    }
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) cause = NULL;
    if (!g_shell_parse_argv(call_text(call, "options"), NULL, &words, &cause))
        return cause->code == G_SHELL_ERROR_EMPTY_STRING ||
               refuse(error, STATUS__MALFORMED, "the further options have an unclosed quote");
    for (char **word = words; *word; word++)
        arena_append(call->arena, submission, options, arena_strdup(call->arena, *word));
    return true;
}

bool web_submit(WebCall *call, GError **error)
{
    WebSubmission submission = WEB_SUBMISSION__INIT;
    size_t length;
    const void *shell = g_bytes_get_data(call->session->shell, &length);
    char *script = call_text(call, "script");
    submission.uid = call->session->user.uid;
    submission.gid = call->session->user.gid;
    submission.shell = arena_unpack(call->arena, &web_shell__descriptor, shell, length);
    submission.script = (ProtobufCBinaryData){strlen(script), (uint8_t *)script};
    if (json_object_get_string_len(json_object_object_get(call->body, "script")) >
        (int)strlen(script))
        return refuse(error, STATUS__MALFORMED, "the script has a NUL character");
    return read_options(call, &submission, error) &&
           run(call, "lib/crane/crane-submit", (char *[]){NULL, NULL},
               arena_pack(call->arena, &submission.base), error);
}
