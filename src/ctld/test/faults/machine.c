/* The controller's clocks are the world's. Its thread for commits, and its process for snapshots,
 * run on the caller's stack when the seed says so. */
#include "ctld/test/faults/world.h"

#include <sys/wait.h>

enum {
    WRITER_PID = G_MAXINT32 /* which no process has */
};

static struct {
    GThreadFunc run; /* NULL while there is no journal */
    void *committer;
    bool is_running;
} thread;

static int writer_status;

void machine_commit(void)
{
    thread.is_running = true;
    if (thread.run)
        thread.run(thread.committer);
    thread.is_running = false;
}

/* NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker's names */
uint64_t __real_journal_last_durable(const struct journal *journal);
uint64_t __wrap_journal_last_durable(const struct journal *journal);
gint64 __wrap_g_get_real_time(void);
uint64_t __wrap_uv_now(const uv_loop_t *loop);
void __wrap_g_usleep(gulong microseconds);
GThread *__wrap_g_thread_new(const char *name, GThreadFunc run, void *arg);
void *__wrap_g_thread_join(GThread *joined);
void *__wrap_g_async_queue_pop(GAsyncQueue *queue);
int __wrap_posix_spawn(pid_t *pid, const char *path, const void *actions, const void *attributes,
                       char *const *arguments, char *const *environment);
pid_t __wrap_waitpid(pid_t pid, int *status, int options);
int __wrap_kill(pid_t pid, int signal);

uint64_t __wrap_journal_last_durable(const struct journal *journal)
{
    return world.bug == REPLY_BEFORE_SYNC ? journal_last_appended(journal)
                                          : __real_journal_last_durable(journal);
}

gint64 __wrap_g_get_real_time(void)
{
    return world.now_ms * 1000;
}

uint64_t __wrap_uv_now(const uv_loop_t *loop G_GNUC_UNUSED)
{
    return (uint64_t)world.now_ms;
}

void __wrap_g_usleep(gulong microseconds)
{
    world.now_ms += (int64_t)microseconds / 1000;
}

GThread *__wrap_g_thread_new(const char *name, GThreadFunc run, void *arg)
{
    g_assert_cmpstr(name, ==, "commit");
    thread.run = run;
    thread.committer = arg;
    return arg;
}

void *__wrap_g_thread_join(GThread *joined G_GNUC_UNUSED)
{
    machine_commit();
    thread.run = NULL;
    return NULL;
}

/* The committer returns when it is given itself. */
void *__wrap_g_async_queue_pop(GAsyncQueue *queue)
{
    if (!thread.is_running)
        machine_commit();
    void *item = g_async_queue_try_pop(queue);
    g_assert(item || thread.is_running);
    return item ? item : thread.committer;
}

int __wrap_posix_spawn(pid_t *pid, const char *path G_GNUC_UNUSED,
                       const void *actions G_GNUC_UNUSED, const void *attributes G_GNUC_UNUSED,
                       char *const *arguments, char *const *environment G_GNUC_UNUSED)
{
    g_assert_cmpstr(arguments[1], ==, SNAPSHOT_OPTION);
    bool written = snapshots_write(arguments[2], g_ascii_strtoull(arguments[3], NULL, 10), NULL);
    tally.snapshots += written;
    writer_status = written ? 0 : W_EXITCODE(1, 0);
    *pid = WRITER_PID;
    return 0;
}

pid_t __wrap_waitpid(pid_t pid, int *status, int options G_GNUC_UNUSED)
{
    g_assert_cmpint(pid, ==, WRITER_PID);
    if (status)
        *status = writer_status;
    return pid;
}

int __wrap_kill(pid_t pid, int signal G_GNUC_UNUSED)
{
    g_assert_cmpint(pid, ==, WRITER_PID);
    return 0;
}
/* NOLINTEND(clang-diagnostic-reserved-identifier) */
