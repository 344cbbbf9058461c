#include "craned/agent/pods.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/file.h>
#include <unistd.h>

#include "craned/agent/handle.h"
#include "craned/container/pod.h"
#include "util/install.h"
#include "util/log.h"

#define INTERVAL_MS 2000

struct pods {
    const struct node *node;
    char *dir;
    uv_timer_t *timer;
    void (*ask)(const RunKey *job, void *arg);
    void *arg;
    bool has_swept;
};

static void sweep(struct pods *pods)
{
    const ContainerPolicy *policy = pods->node->policy->containers;
    g_autofree char *program = install_path(POD_PROGRAM);
    char *words[] = {program, (char *)pods->node->spool_dir, policy ? policy->runtime : "", NULL};
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    int failure = posix_spawn(NULL, program, &files, NULL, words, environ);
    posix_spawn_file_actions_destroy(&files);
    if (failure)
        log_sparingly(LOG_LEVEL_ERROR, "cannot start %s: %s", program, g_strerror(failure));
    pods->has_swept = true;
}

static void ask_about(const struct pods *pods, const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, ".", -1);
    if (g_strv_length(parts) != 3)
        return;
    RunKey job = RUN_KEY__INIT;
    job.job = (uint32_t)g_ascii_strtoull(parts[0], NULL, 10);
    job.attempt = (uint32_t)g_ascii_strtoull(parts[1], NULL, 10);
    job.submit_time = g_ascii_strtoll(parts[2], NULL, 10);
    pods->ask(&job, pods->arg);
}

/* Each keeper holds a shared lock on its pod's directory. */
static bool is_left_over(const struct pods *pods, const char *name)
{
    g_autofree char *path = g_build_filename(pods->dir, name, NULL);
    int home = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (home < 0)
        return false;
    bool is_idle = flock(home, LOCK_EX | LOCK_NB) == 0;
    bool lasts = faccessat(home, POD_LASTING_FILE, F_OK, 0) == 0;
    bool has_network = faccessat(home, POD_NETWORK_FILE, F_OK, 0) == 0;
    close(home);
    if (is_idle && lasts)
        ask_about(pods, name);
    return is_idle && (!lasts || has_network);
}

/* The first sweep also finds the pods of a spool that was lost. A node that has run no container
 * leaves the runtime alone. */
static void inspect(uv_timer_t *timer)
{
    struct pods *pods = timer->data;
    g_autoptr(GDir) homes = g_dir_open(pods->dir, 0, NULL);
    bool is_due = homes && !pods->has_swept;
    for (const char *name; homes && (name = g_dir_read_name(homes));) {
        if (!is_left_over(pods, name))
            continue;
        log_sparingly(LOG_LEVEL_INFO, "the pod %s/%s is to be removed", pods->dir, name);
        is_due = true;
    }
    if (is_due)
        sweep(pods);
}

struct pods *pods_create(uv_loop_t *loop, const struct node *node,
                         void (*ask)(const RunKey *job, void *arg), void *arg)
{
    struct pods *pods = g_new(struct pods, 1);
    *pods = (struct pods){.node = node,
                          .dir = g_build_filename(node->spool_dir, POD_HOMES, NULL),
                          .timer = handle_create_timer(loop, pods),
                          .ask = ask,
                          .arg = arg};
    if (geteuid() == 0)
        uv_timer_start(pods->timer, inspect, INTERVAL_MS, INTERVAL_MS);
    return pods;
}

void pods_destroy(struct pods *pods)
{
    handle_destroy(pods->timer);
    g_free(pods->dir);
    g_free(pods);
}

void pods_note_end(struct pods *pods, const RunKey *job)
{
    g_autofree char *path = g_strdup_printf("%s/%u.%u.%" PRId64 "/" POD_LASTING_FILE, pods->dir,
                                            job->job, job->attempt, job->submit_time);
    if (unlink(path) == 0)
        sweep(pods);
}
