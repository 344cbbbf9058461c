/* Submitting jobs. crane-deputy reads a script's directives, since their parsers end the process at
 * a fault, and submits it through libcrane. */
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "contribs/scow/routes.h"
#include "contribs/scow/script.h"
#include "util/error.h"
#include "util/input.h"
#include "util/install.h"
#include "util/log.h"

enum {
    STREAM_COUNT = 3,
    MAX_SAID_BYTES = 8 << 20,
};

struct submission {
    struct person owner;
    const char *directory;
    const char *script;
    int streams[STREAM_COUNT]; /* the deputy's, as files in memory */
    uint32_t *job;
};

static bool make_streams(struct submission *submission, GError **error)
{
    bool made = true;
    for (int i = 0; i < STREAM_COUNT; i++)
        made &= (submission->streams[i] = memfd_create("deputy", MFD_CLOEXEC)) >= 0;
    size_t length = strlen(submission->script);
    return (made && pwrite(submission->streams[STDIN_FILENO], submission->script, length, 0) ==
                        (ssize_t)length) ||
           fail_errno(error, "cannot store the script");
}

static bool run_deputy(const Call *call, const struct submission *submission, GError **error)
{
    g_autofree char *program = install_path("lib/crane/crane-deputy");
    char *words[] = {program, arena_printf(call->arena, "%u", submission->owner.uid),
                     arena_printf(call->arena, "%u", submission->owner.gid),
                     (char *)submission->directory, NULL};
    const Site *site = call->adapter->site;
    g_auto(GStrv) variables = g_environ_setenv(
        g_get_environ(), "CRANE_CLUSTER", site->personal ? site->run_dir : site->conf_path, true);
    const int *streams = submission->streams;
    GPid pid;
    if (!g_spawn_async_with_fds(NULL, words, variables, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid,
                                streams[0], streams[1], streams[2], error))
        return false;
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return true;
}

static GString *read_stream(int fd)
{
    return lseek(fd, 0, SEEK_SET) == 0 ? input_read(fd, MAX_SAID_BYTES) : NULL;
}

static bool take_outcome(Call *call, const struct submission *submission)
{
    g_autoptr(GString) result = read_stream(submission->streams[STDOUT_FILENO]);
    g_autoptr(GString) said = read_stream(submission->streams[STDERR_FILENO]);
    const Submitted *submitted =
        result ? arena_unpack(call->arena, &submitted__descriptor, result->str, result->len) : NULL;
    if (!submitted || !submitted->job)
        return call_refuse(call, UNKNOWN, "SBATCH_FAILED", "%s",
                           said && said->len ? said->str : "crane-deputy ended without a word");
    *submission->job = submitted->job;
    log_info("submitted job %u for %s", submitted->job, submission->owner.name);
    return true;
}

static bool submit(Call *call, struct submission *submission)
{
    g_autoptr(GError) error = NULL;
    bool done = make_streams(submission, &error) && run_deputy(call, submission, &error)
                    ? take_outcome(call, submission)
                    : call_refuse(call, UNKNOWN, "SBATCH_FAILED", "%s", error->message);
    for (int i = 0; i < STREAM_COUNT; i++) {
        if (submission->streams[i] >= 0)
            close(submission->streams[i]);
    }
    return done;
}

/* A relative directory starts from the user's home. Only the node opens it, as the user. */
static bool prepare(Call *call, const char *user, const char *directory,
                    struct submission *submission)
{
    if (!call_find_actor(call, user, &submission->owner))
        return false;
    g_autofree char *path =
        g_build_filename(*directory == '/' ? "/" : submission->owner.home, directory, NULL);
    submission->directory = arena_strdup(call->arena, path);
    return strlen(path) < PATH_MAX || call_refuse(call, INVALID_ARGUMENT, "INVALID_ARGUMENT",
                                                  "the directory's name is too long");
}

bool scow_submit_job(Call *call)
{
    const ScowSubmitJobRequest *request = call->request;
    ScowSubmitJobResponse *reply = call->reply;
    struct submission submission = {.job = &reply->job_id};
    if (!prepare(call, request->user_id, request->working_directory, &submission))
        return false;
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) script = script_generate(request, submission.directory, &error);
    if (!script)
        return call_refuse(call, UNKNOWN, "SBATCH_FAILED", "%s", error->message);
    submission.script = arena_strdup(call->arena, script->str);
    reply->generated_script = call_text(call, submission.script);
    return submit(call, &submission);
}

/* The portal offers to run any text file, and its users expect bash where none is named. */
static const char *with_interpreter(const Call *call, const char *script)
{
    if (g_str_has_prefix(script, BYTE_ORDER_MARK))
        script += strlen(BYTE_ORDER_MARK);
    script += strspn(script, "\r\n");
    return !*script || g_str_has_prefix(script, "#!")
               ? script
               : arena_printf(call->arena, "#!/bin/bash\n%s", script);
}

bool scow_submit_script(Call *call)
{
    const ScowSubmitScriptAsJobRequest *request = call->request;
    ScowSubmitScriptAsJobResponse *reply = call->reply;
    struct submission submission = {.script = with_interpreter(call, request->script),
                                    .job = &reply->job_id};
    return prepare(call, request->user_id, request->script_file_full_path, &submission) &&
           submit(call, &submission);
}
