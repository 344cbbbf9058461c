#include "craned/container/tool.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "craned/container/keeper.h"
#include "util/error.h"
#include "util/input.h"

#define PATIENCE_MS 60000
#define MAX_OUTPUT_BYTES (1u << 20)
#define SYSTEM_PATH "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static G_GNUC_NORETURN void become_tool(char **words, char **variables, const int streams[3])
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int i = 0; i <= STDERR_FILENO; i++)
        dup2(streams[i], i);
    closefrom(STDERR_FILENO + 1);
    putenv(SYSTEM_PATH);
    for (; *variables; variables++)
        putenv(*variables);
    execvp(*words, words);
    dprintf(STDERR_FILENO, "%s", strerror(errno));
    _exit(1);
}

static char *read_back(Arena *arena, int fd)
{
    g_autoptr(GString) text = lseek(fd, 0, SEEK_SET) == 0 ? input_read(fd, MAX_OUTPUT_BYTES) : NULL;
    close(fd);
    return g_strstrip(arena_strdup(arena, text ? text->str : ""));
}

bool tool_run(Arena *arena, char **words, char **variables, const char *input, const char **output,
              GError **error)
{
    int streams[3];
    for (int i = 0; i <= STDERR_FILENO; i++)
        streams[i] = memfd_create("stream", MFD_CLOEXEC);
    pid_t child = pwrite(streams[STDIN_FILENO], input, strlen(input), 0) >= 0 ? fork() : -1;
    if (child == 0)
        become_tool(words, variables, streams);
    int status = child > 0 ? keeper_await(child, PATIENCE_MS) : -1;
    close(streams[STDIN_FILENO]);
    *output = read_back(arena, streams[STDOUT_FILENO]);
    const char *complaint = g_strdelimit(read_back(arena, streams[STDERR_FILENO]), "\n", ' ');
    return !status || fail(error, "%s: %s", *words,
                           *complaint ? complaint : "it failed, or took over a minute");
}
