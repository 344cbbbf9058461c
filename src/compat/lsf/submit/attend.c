/* Staying with a job: bsub -K, -I, -Ip and -Is. */
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "compat/lsf/cli/refusal.h"
#include "compat/lsf/job.h"
#include "compat/lsf/run/session.h"
#include "compat/lsf/run/tasks.h"
#include "compat/lsf/submit/submit.h"
#include "compat/slurm/run/job_watch.h"
#include "compat/slurm/run/signals.h"
#include "model/container.h"
#include "util/variables.h"

enum {
    EXIT_NEVER_STARTED = 126
};

static int report_failure(const struct lsf_submission *job, uint32_t id, const GError *error)
{
    lsf_complain("Job <%u>: %s", id, lsf_word_error(job->arena, NULL, error));
    return LSF_EXIT_FAILURE;
}

static void tell_start(const JobRow *row)
{
    if (row && row->allocation)
        lsf_complain("<<Starting on %s>>", row->allocation->batch_node);
}

static int wait_for_end(const struct lsf_submission *job, CraneClient *client, uint32_t id)
{
    g_autoptr(GError) error = NULL;
    if (lsf_conf_is_on(job->conf, "LSB_SUBK_SHOW_EXEC_HOST")) {
        const JobEnd *start = crane_await_job(client, id, WAIT_JOB__UNTIL__STARTED, NULL);
        tell_start(start ? start->row : NULL);
    }
    const JobEnd *end = crane_wait_job(client, id, &error);
    if (!end)
        return report_failure(job, id, error);
    if (!getenv("BSUB_QUIET2"))
        lsf_complain("<<Job is finished>>");
    uint32_t code = end->outcome ? lsf_exit_code(end->outcome) : 0;
    return code || end->state == JOB_STATE__COMPLETED ? (int)code : EXIT_NEVER_STARTED;
}

static void cancel(CraneClient *client, uint32_t id)
{
    JobRef ref = JOB_REF__INIT;
    ref.id = id;
    JobFilter filter = JOB_FILTER__INIT;
    filter.jobs = (JobRef *[]){&ref};
    filter.n_jobs = 1;
    ActOnJobs act = ACT_ON_JOBS__INIT;
    act.filter = &filter;
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    crane_act_on_jobs(client, &act, results, NULL);
}

/* NULL for the launcher's own. */
static TaskLaunch__Stream *route_to(Arena *arena, char *pattern)
{
    if (!*pattern)
        return NULL;
    TaskLaunch__Stream *stream = arena_message(arena, &task_launch__stream__descriptor);
    stream->route = TASK_LAUNCH__STREAM__ROUTE__FILE;
    stream->pattern = pattern;
    return stream;
}

static bool was_given(const struct lsf_submission *job, const char *name, const char *other)
{
    for (size_t i = 0; i < job->n_given; i++) {
        if (g_str_equal(job->given[i].option->name, name) ||
            g_str_equal(job->given[i].option->name, other))
            return true;
    }
    return false;
}

/* With no terminal here there is none there, so that the end of the input reaches the job. */
static void choose_streams(const struct lsf_submission *job, TaskLaunch *launch)
{
    struct winsize size;
    char *output = was_given(job, "o", "oo") ? job->spec.output : "";
    launch->input = route_to(job->arena, job->spec.input);
    launch->output = route_to(job->arena, output);
    launch->error = route_to(job->arena, *job->spec.error ? job->spec.error : output);
    bool overwrites = job->spec.append == CHOICE__NO || job->annex.overwrite_errors;
    launch->append = overwrites ? CHOICE__NO : CHOICE__YES;
    if (job->attendance != LSF_ON_TERMINAL || launch->input || launch->error)
        return;
    launch->unbuffered = ioctl(STDIN_FILENO, TIOCGWINSZ, &size) < 0;
    if (launch->unbuffered)
        return;
    launch->terminal = arena_message(job->arena, &task_launch__window__descriptor);
    launch->terminal->rows = size.ws_row;
    launch->terminal->columns = size.ws_col;
}

static void describe_session(const struct lsf_submission *job, struct lsf_tasks *tasks)
{
    Arena *arena = job->arena;
    const JobSpec *spec = tasks->job->spec; /* bmod may have changed it */
    const LsfAnnex *annex = lsf_annex_of(arena, spec);
    char *script = *annex->new_command ? arena_printf(arena, "#!/bin/sh\n%s\n", annex->new_command)
                                       : (char *)job->submit.script.data;
    char *words[] = {"/bin/sh",
                     "-c",
                     container_is_wanted(container_of_job(spec)) ? LSF_CONTAINER_SESSION_COMMAND
                                                                 : LSF_SESSION_COMMAND,
                     "sh",
                     script,
                     (char *)lsf_foreword_of(arena, annex),
                     annex->post_exec,
                     NULL};
    tasks->words = arena_memdup(arena, words, sizeof words);
    tasks->hosts = &tasks->job->allocation->batch_node;
    tasks->n_hosts = 1;
    g_autoptr(Variables) variables =
        variables_create(arena, job->submit.environment.data, job->submit.environment.len);
    tasks->launch.environment = variables_list(variables, &tasks->launch.n_environment);
    struct lsf_names names = {tasks->job->id, .user = g_get_user_name()};
    tasks->launch.work_dir = (char *)lsf_work_dir_of(arena, spec, &names);
    if (annex->make_work_dir)
        g_mkdir_with_parents(tasks->launch.work_dir, 0755);
    choose_streams(job, &tasks->launch);
}

static int run_session(const struct lsf_submission *job, struct lsf_tasks *tasks)
{
    g_autoptr(GError) error = NULL;
    Outcome outcome = OUTCOME__INIT;
    tell_start(tasks->job);
    describe_session(job, tasks);
    if (!lsf_run_tasks(tasks, &outcome, &error)) {
        cancel(tasks->client, tasks->job->id);
        return report_failure(job, tasks->job->id, error);
    }
    crane_client_never_retry(tasks->client); /* the job ends with its step in any case */
    crane_release_job(tasks->client, tasks->job->id, &outcome, NULL);
    return (int)lsf_exit_code(&outcome);
}

static int interact(const struct lsf_submission *job, const Site *site, CraneClient *client,
                    uint32_t id)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(JobWatch) watch = job_watch_start(site, id, WAIT_JOB__UNTIL__STARTED);
    bool answered = false;
    while (!answered && !signals_are_waiting())
        answered = job_watch_wait(watch, G_MAXINT64);
    const JobEnd *start = signals_are_waiting() ? NULL : job_watch_result(watch, &error);
    if (start && start->row && start->row->state == JOB_STATE__RUNNING)
        return run_session(job, &(struct lsf_tasks){job->arena, site, client, start->row,
                                                    "interactive", .launch = TASK_LAUNCH__INIT});
    cancel(client, id);
    if (error)
        return report_failure(job, id, error);
    lsf_complain("<<Terminated while pending>>");
    return EXIT_NEVER_STARTED;
}

int lsf_attend(struct lsf_submission *job, const Site *site, CraneClient *client, uint32_t id)
{
    if (job->attendance != LSF_WAITS)
        signals_catch((const int[]){SIGHUP, SIGINT, SIGQUIT, SIGTERM, 0});
    if (!getenv("BSUB_QUIET"))
        lsf_complain("<<Waiting for dispatch ...>>");
    return job->attendance == LSF_WAITS ? wait_for_end(job, client, id)
                                        : interact(job, site, client, id);
}
