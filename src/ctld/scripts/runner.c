/* Each running program has a thread, since even starting one can hang on a file server. */
#include "ctld/scripts/runner.h"

#include "proto/offload.h"
#include "util/log.h"

enum {
    /* After its deadline, a program that cannot be killed is given up. */
    GRACE_SECONDS = 10,
    NEVER_SECONDS = 1 << 30,
};

struct runner {
    uv_loop_t *loop;
    const char *name;
    unsigned max_running;
    unsigned max_waiting;
    GQueue running;
    GQueue waiting;
};

/* The thread touches only the script, `unwanted` and the result. It holds a reference. */
struct runner_job {
    struct script script;
    atomic_bool unwanted;
    struct script_result *result;
    struct runner *runner;
    GList link;
    struct offload *offload; /* NULL while it waits */
    runner_callback *done;
    void *arg;
    GDestroyNotify free_arg;
};

static void job_clear(void *memory)
{
    struct runner_job *job = memory;
    script_clear(&job->script);
    if (job->result)
        g_free(job->result->problem);
    g_free(job->result);
}

static void job_unref(void *job)
{
    g_atomic_rc_box_release_full(job, job_clear);
}

static void release_arg(struct runner_job *job)
{
    job->done = NULL;
    if (job->free_arg)
        job->free_arg(job->arg);
    job->free_arg = NULL;
}

static void job_work(void *data)
{
    struct runner_job *job = data;
    job->result = g_new(struct script_result, 1);
    child_run(&job->script, &job->unwanted, job->result);
}

static void log_failure(const struct runner_job *job, const struct script_result *result)
{
    g_autofree char *output = g_strchomp(g_strdup(result->output));
    log_sparingly(LOG_LEVEL_ERROR, "%s: %s %s%s%s", job->runner->name, job->script.arguments[0],
                  result->problem, *output ? ": " : "", output);
}

static void start_waiting(struct runner *runner);

static void job_finish(void *data, void *arg)
{
    static const struct script_result lost = {-1, true, "hangs, or no thread could start it", ""};
    struct runner_job *job = arg;
    const struct script_result *result = data ? job->result : &lost;
    if (result->problem && !job->unwanted)
        log_failure(job, result);
    job->unwanted = true;
    g_queue_unlink(&job->runner->running, &job->link);
    start_waiting(job->runner);
    if (job->done)
        job->done(result, job->arg);
    release_arg(job);
    job_unref(job);
}

static void start_waiting(struct runner *runner)
{
    static const struct offload_task task = {job_work, job_finish, job_unref};
    while (runner->waiting.length && runner->running.length < runner->max_running) {
        struct runner_job *job = g_queue_pop_head_link(&runner->waiting)->data;
        gint64 seconds = job->script.seconds ? job->script.seconds : NEVER_SECONDS;
        gint64 deadline = g_get_monotonic_time() + (seconds + GRACE_SECONDS) * G_TIME_SPAN_SECOND;
        g_queue_push_tail_link(&runner->running, &job->link);
        job->offload =
            offload_start(runner->loop, &task, g_atomic_rc_box_acquire(job), deadline, job);
    }
}

struct runner *runner_create(uv_loop_t *loop, const char *name, unsigned max_running,
                             unsigned max_waiting)
{
    struct runner *runner = g_new(struct runner, 1);
    *runner = (struct runner){loop, name, max_running, .max_waiting = max_waiting};
    return runner;
}

static void drop_all(GQueue *jobs)
{
    while (jobs->length) {
        struct runner_job *job = g_queue_pop_head_link(jobs)->data;
        g_clear_pointer(&job->offload, offload_abandon);
        release_arg(job);
        job_unref(job);
    }
}

void runner_destroy(struct runner *runner)
{
    if (runner->waiting.length)
        log_warning("%s: %u runs had not begun, and are dropped", runner->name,
                    runner->waiting.length);
    drop_all(&runner->waiting);
    drop_all(&runner->running);
    g_free(runner);
}

struct runner_job *runner_start(struct runner *runner, const struct script *script,
                                runner_callback *done, void *arg, GDestroyNotify free_arg)
{
    struct runner_job *job = g_atomic_rc_box_new0(struct runner_job);
    *job = (struct runner_job){
        .runner = runner, .link.data = job, .done = done, .arg = arg, .free_arg = free_arg};
    if (runner_load(runner) >= (size_t)runner->max_running + runner->max_waiting) {
        log_sparingly(LOG_LEVEL_ERROR, "%s: %s is not run, since %u runs are waiting already",
                      runner->name, script->arguments[0], runner->max_waiting);
        release_arg(job);
        job_unref(job);
        return NULL;
    }
    job->script = script_copy(script);
    g_queue_push_tail_link(&runner->waiting, &job->link);
    start_waiting(runner);
    return job;
}

void runner_cancel(struct runner_job *job)
{
    job->unwanted = true;
    release_arg(job);
    if (job->offload)
        return;
    g_queue_unlink(&job->runner->waiting, &job->link);
    job_unref(job);
}

size_t runner_load(const struct runner *runner)
{
    return runner->running.length + runner->waiting.length;
}
