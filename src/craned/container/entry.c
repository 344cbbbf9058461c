#include "craned/container/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "craned/container/inside.h"
#include "craned/container/packet.h"
#include "craned/container/pod.h"
#include "craned/container/pod.pb-c.h"
#include "craned/step/task.h"

#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
#define NEEDED (1u << CAP_SYS_ADMIN | 1u << CAP_SYS_CHROOT | 1u << CAP_SETPCAP)

static bool set_capabilities(uint32_t set)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {{set, set, 0}};
    return syscall(SYS_capset, &header, data) == 0;
}

/* libc reads GCONV_PATH once. Were that after the job's variables are set, the wording of an error
 * could load the owner's code into a process that still has capabilities. */
static void settle_converters(void)
{
    iconv_t converter = iconv_open("UTF-8", "ASCII");
    if ((intptr_t)converter != -1)
        iconv_close(converter);
}

bool entry_prepare(int door, bool has_service_fd)
{
    settle_converters();
    if (dup2(door, POD_DOOR_FD) < 0 || fcntl(POD_DOOR_FD, F_SETFD, FD_CLOEXEC) < 0)
        return false;
    if (!has_service_fd)
        close(POD_DOOR_FD - 1);
    return prctl(PR_SET_KEEPCAPS, 1) == 0;
}

bool entry_forgo(void)
{
    return geteuid() == 0 || set_capabilities(0);
}

static const char *explain(const char *what, const char *subject)
{
    static char problem[LEDGER_MAX_DETAIL];
    snprintf(problem, sizeof problem, "%s %.1200s: %s", what, subject, strerror(errno));
    return problem;
}

static PodWord *await_word(struct packet_fds *fds)
{
    static uint8_t bytes[ENTRY_MAX_WORD_BYTES];
    for (;;) {
        ssize_t size = packet_receive(POD_DOOR_FD, bytes, sizeof bytes, fds);
        PodWord *word = size > 0 ? pod_word__unpack(NULL, size, bytes) : NULL;
        if (!word || word->kind != POD_WORD__KIND__PROGRESS)
            return word;
        dprintf(STDERR_FILENO, "crane: %s\n", word->text);
        pod_word__free_unpacked(word, NULL);
    }
}

static char **join_words(char **first, size_t first_count, char **rest, size_t rest_count)
{
    char **words = calloc(first_count + rest_count + 1, sizeof *words);
    if (!words)
        _exit(1);
    for (size_t i = 0; i < first_count + rest_count; i++)
        words[i] = i < first_count ? first[i] : rest[i - first_count];
    return words;
}

static noreturn void become_porter(const PodWord *word, int listener, int task)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    listener = fcntl(listener, F_DUPFD_CLOEXEC, PORTER_TASK_FD + 1);
    task = fcntl(task, F_DUPFD_CLOEXEC, PORTER_TASK_FD + 1);
    if (dup2(listener, PORTER_LISTENER_FD) >= 0 && dup2(task, PORTER_TASK_FD) >= 0 &&
        task_open_stream(STDIN_FILENO, "/dev/null", O_RDWR) &&
        dup2(STDIN_FILENO, STDOUT_FILENO) >= 0 && dup2(STDIN_FILENO, STDERR_FILENO) >= 0)
        execve(word->porter[0], join_words(word->porter, word->n_porter, NULL, 0),
               (char *[]){NULL});
    _exit(1);
}

/* It stays on the node, as a child of the supervisor's, until this task ends. */
static void start_porter(const PodWord *word, int listener)
{
    int task = (int)syscall(SYS_pidfd_open, getpid(), 0);
    pid_t parent = fork();
    if (parent == 0 && fork() == 0)
        become_porter(word, listener, task);
    if (parent == 0)
        _exit(0);
    if (parent > 0)
        waitpid(parent, NULL, 0);
}

/* Nothing may load a library or a locale until this returns: the files are now the image's. */
static bool step_in(const PodWord *word, const struct packet_fds *fds)
{
    bool entered = set_capabilities(NEEDED) && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                   (!word->has_network || setns(fds->items[1], CLONE_NEWNET) == 0) &&
                   setns(fds->items[0], CLONE_NEWNS) == 0;
    for (int capability = 0; entered && prctl(PR_CAPBSET_READ, capability) >= 0; capability++)
        entered = prctl(PR_CAPBSET_DROP, capability) == 0;
    int code = errno;
    if (!set_capabilities(0))
        _exit(1);
    errno = code;
    return entered;
}

static bool is_kept(const PodWord *word, const char *entry)
{
    char *name = strndup(entry, strcspn(entry, "="));
    bool kept = false;
    for (size_t i = 0; name && i < word->n_variables && !kept; i++)
        kept = strcmp(word->variables[i], name) == 0 && getenv(name);
    free(name);
    return kept;
}

static void put_all(const PodWord *word, char **entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strchr(entries[i], '=') && !is_kept(word, entries[i]))
            putenv(entries[i]);
}

/* The node's locales and search path mean nothing in the image. */
static void set_variables(const PodWord *word)
{
    static const char *const dropped[] = {"LANG", "LANGUAGE", "LC_ALL", "PATH", NULL};
    for (const char *const *name = dropped; *name; name++)
        if (!is_kept(word, *name))
            unsetenv(*name);
    put_all(word, word->image->variables, word->image->n_variables);
    put_all(word, word->variables, word->n_variables);
    const char *path = getenv("PATH"), *temp_dir = getenv("TMPDIR");
    char *entry;
    if (temp_dir && access(temp_dir, W_OK | X_OK) < 0)
        setenv("TMPDIR", "/tmp", true);
    if (asprintf(&entry, "PATH=%s:" INSIDE_COMMANDS, path ? path : USUAL_PATH) >= 0)
        putenv(entry);
}

static const char *enter_work_dir(const Task *task, const PodWord *word)
{
    const char *dir = *word->work_dir ? word->work_dir : word->image->work_dir;
    if (*dir && chdir(dir) < 0)
        return explain("cannot change to the container's directory", dir);
    if (!*dir && chdir(dir = task->work_dir) < 0)
        dir = "/";
    setenv("PWD", dir, true);
    return NULL;
}

static size_t count_words(char **words)
{
    size_t count = 0;
    while (words[count])
        count++;
    return count;
}

/* An empty program stands for the image's own command. */
static const char *choose_command(const PodWord *word, char ***arguments)
{
    const ImageSettings *image = word->image;
    bool is_own = !***arguments;
    char **words = is_own ? join_words(image->command, image->n_command, NULL, 0) : *arguments;
    if (word->runs_entrypoint)
        words = join_words(image->entrypoint, image->n_entrypoint, words, count_words(words));
    if (!*words)
        return "no command is given, and the image has none";
    if (word->remaps_root)
        words =
            join_words((char *[]){INSIDE_PROGRAM, INSIDE_AS_ROOT}, 2, words, count_words(words));
    *arguments = words;
    return NULL;
}

static const char *pass(const Task *task, char ***arguments)
{
    struct packet_fds fds;
    const PodWord *word = await_word(&fds);
    close(POD_DOOR_FD);
    if (!word)
        return "the container's keeper, " POD_PROGRAM ", has ended";
    if (word->kind != POD_WORD__KIND__ADMISSION)
        return word->text;
    if (word->n_porter)
        start_porter(word, fds.items[1 + word->has_network]);
    if (!step_in(word, &fds))
        return explain("cannot enter", "the container");
    set_variables(word);
    const char *problem = enter_work_dir(task, word);
    return problem ? problem : choose_command(word, arguments);
}

const char *entry_pass(const Task *task, char ***arguments)
{
    const char *problem = pass(task, arguments);
    if (problem && *problem)
        task_complain(task->complaints->other, problem, 0);
    return problem;
}
