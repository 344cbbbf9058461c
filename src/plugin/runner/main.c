/* crane-policy: runs a policy plug-in for the controller or the simulator. See plugin/wire.h. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "plugin/runner/engine.h"

enum {
    MAX_MEMORY_MIB = 1024
};

static struct answer answer;

void engine_fault(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(answer.fault, MAX_FAULT_BYTES, format, arguments);
    va_end(arguments);
    answer.faults++;
}

/* A plug-in that sleeps for ever must not outlive its host. */
static void *end_with_host(void *arg G_GNUC_UNUSED)
{
    while (poll(&(struct pollfd){SOCKET_FD, POLLRDHUP, 0}, 1, -1) < 0)
        continue;
    _exit(EXIT_SUCCESS);
}

static void limit_memory(void)
{
    g_autofree char *pages = NULL;
    if (!g_file_get_contents("/proc/self/statm", &pages, NULL, NULL))
        return;
    rlim_t most =
        g_ascii_strtoull(pages, NULL, 10) * getpagesize() + ((rlim_t)MAX_MEMORY_MIB << 20);
    setrlimit(RLIMIT_AS, &(struct rlimit){most, most});
}

/* SIGPROF then ends the process, in whatever loop of Lua or C. */
static void limit_cpu(void)
{
    struct timeval time = {CPU_MS_PER_QUESTION / 1000, CPU_MS_PER_QUESTION % 1000 * 1000L};
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = time}, NULL);
}

static void confine(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGPROF, SIG_DFL);
    close_range(SOURCE_FD + 1, UINT32_MAX, 0);
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    g_thread_unref(g_thread_new("host", end_with_host, NULL));
    limit_memory();
    limit_cpu();
}

static bool transfer(bool sends, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = sends ? send(SOCKET_FD, (char *)data + done, size - done, MSG_NOSIGNAL)
                              : recv(SOCKET_FD, (char *)data + done, size - done, 0);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += MAX(count, 0);
    }
    return true;
}

/* The body is in place behind the room for the answer, so that one write sends both. */
static bool send_answer(void *message, size_t bytes)
{
    answer.bytes = (uint32_t)bytes;
    memcpy(message, &answer, sizeof answer);
    answer.faults = 0;
    return transfer(true, message, sizeof answer + bytes);
}

static size_t rank_all(const struct crane_policy *policy, const struct crane_job *jobs,
                       size_t count, double *scores)
{
    for (size_t i = 0; i < count; i++)
        scores[i] = policy->rank(&jobs[i]);
    return count * sizeof *scores;
}

static size_t choose(const struct crane_policy *policy, const struct crane_job *job, size_t count,
                     uint32_t *chosen)
{
    size_t given = policy->choose(job, (const void *)(job + 1), count, chosen);
    if (given <= count)
        return given * sizeof *chosen;
    engine_fault("job %" PRId64 ": choose returned more nodes than it was given", job->id);
    return 0;
}

static bool serve_one(const struct crane_policy *policy)
{
    G_STATIC_ASSERT(sizeof answer % sizeof(double) == 0);
    struct question question;
    if (!transfer(false, &question, sizeof question))
        return false;
    g_autofree void *body = g_malloc(question.bytes);
    if (!transfer(false, body, question.bytes))
        return false;
    wire_mend(&question, body);
    g_autofree struct answer *message =
        g_malloc0(sizeof answer + (question.jobs + question.nodes) * sizeof(double));
    void *results = message + 1;
    limit_cpu();
    return send_answer(message, question.nodes ? choose(policy, body, question.nodes, results)
                                               : rank_all(policy, body, question.jobs, results));
}

static const struct crane_policy *load(const char *version, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    if (strcmp(version, PACKAGE_VERSION) != 0) {
        engine_fault("Crane was upgraded to " PACKAGE_VERSION ": restart the controller");
        return NULL;
    }
    const struct crane_policy *policy =
        wire_is_lua(path) ? engine_load_lua(name) : engine_load_object();
    if (policy && policy->version != CRANE_POLICY_VERSION)
        engine_fault("it is for version %u of the interface, and this Crane has version %d",
                     policy->version, CRANE_POLICY_VERSION);
    else if (policy && !policy->rank && !policy->choose)
        engine_fault("it defines neither rank nor choose");
    return answer.faults ? NULL : policy;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        (void)fputs("crane-policy is only for Crane to run: see crane sim --policy\n", stderr);
        return EXIT_FAILURE;
    }
    confine();
    const struct crane_policy *policy = load(argv[1], argv[2]);
    answer.ranks = policy && policy->rank;
    answer.chooses = policy && policy->choose;
    bool goes_on = send_answer(&(struct answer){0}, 0) && policy;
    while (goes_on)
        goes_on = serve_one(policy);
    _exit(EXIT_SUCCESS);
}
