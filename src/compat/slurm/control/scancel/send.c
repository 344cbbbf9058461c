/* Sending the signal, and saying what was refused. One request serves many jobs. */
#include <signal.h>
#include <stdlib.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/control/results.h"
#include "compat/slurm/control/scancel/scancel.h"
#include "compat/slurm/syntax/job_ref.h"

enum {
    TARGETS_PER_REQUEST = 1000,
    NOT_FEDERATED_EXIT_STATUS = 191,
};

static bool is_kill(const struct scancel_settings *settings)
{
    return !settings->signal || settings->signal == SIGKILL;
}

static SignalTarget signal_target(const struct scancel_settings *settings)
{
    if (settings->full)
        return SIGNAL_TARGET__EVERYTHING;
    return settings->batch ? SIGNAL_TARGET__SCRIPT : SIGNAL_TARGET__STEPS;
}

static void announce(const struct scancel_settings *settings, const Target *target)
{
    static const char *const kinds[] = {"job", "batch job", "full job"};
    const char *kind = target->step ? "step" : kinds[signal_target(settings)];
    if (settings->signal)
        cli_info("Signal %u to %s %s", settings->signal, kind, target->label);
    else
        cli_info("Terminating %s %s", kind, target->label);
}

static void act_on(Scancel *scancel, JobFilter filter, const char *label, GPtrArray *results)
{
    const struct scancel_settings *settings = &scancel->settings;
    g_autoptr(GError) error = NULL;
    if (jobs_signal(scancel->cluster->client, filter,
                    is_kill(settings) ? SIGKILL : settings->signal, signal_target(settings),
                    settings->cron, results, &error))
        return;
    const char *what = "Kill job error";
    if (label)
        what = arena_printf(scancel->arena, "%s on job id %s", what, label);
    cli_error_refusal(what, error);
    exit(label ? slurm_status_number(cli_status_of(error)) & UINT8_MAX : EXIT_FAILURE);
}

static bool is_gone(Status status)
{
    return status == STATUS__NO_SUCH_JOB || status == STATUS__JOB_FINISHED;
}

static void report(Scancel *scancel, const char *kind, const char *label, Status status)
{
    if (status == STATUS__JOB_PENDING)
        status = STATUS__JOB_IN_TRANSITION;
    cli_error("Kill job error on %s id %s: %s", kind, label, slurm_status_text(status));
    if (!scancel->settings.ctld)
        scancel->exit_status = slurm_status_number(status) & UINT8_MAX;
}

static void report_job(Scancel *scancel, const char *label, Status status)
{
    if (status == STATUS__OK)
        return;
    if (!is_gone(status))
        report(scancel, "job", label, status);
    else if (scancel->settings.verbosity)
        cli_error("Kill job error on job id %s: %s", label, slurm_status_text(status));
}

static void note_result(Target *target, void *arg)
{
    const JobResults__Result *result = arg;
    target->status = signal_status_merge(target->status, result->status);
}

static void send_to_jobs(Scancel *scancel, const GPtrArray *targets)
{
    if (!targets->len)
        return;
    JobFilter filter = scancel->filter;
    targets_name_in(scancel->arena, targets, &filter);
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    act_on(scancel, filter, ((Target *)targets->pdata[0])->label, results);
    g_autoptr(GHashTable) index = targets_index(targets);
    for (guint i = 0; i < results->len; i++) {
        JobResults__Result *result = results->pdata[i];
        targets_visit(index, result->id, MAX(result->component, 1) - 1, result->array_id,
                      RANGES(result, tasks), note_result, result);
    }
    for (guint i = 0; i < targets->len; i++) {
        const Target *target = targets->pdata[i];
        if (scancel->settings.verbosity && !scancel->settings.ctld)
            announce(&scancel->settings, target);
        report_job(scancel, target->label, target->status);
    }
}

static Status signal_step(Scancel *scancel, const Target *target, const JobRow *row)
{
    JobRef job = JOB_REF__INIT;
    job.id = row->id;
    uint32_t task[] = {row->task, row->task};
    if (row->array_id) {
        job.id = row->array_id;
        ranges_lend(&job, tasks, ((struct ranges){task, 2}));
    }
    SignalStep order = SIGNAL_STEP__INIT;
    order.job = &job;
    order.step = target->step_id;
    order.signal = is_kill(&scancel->settings) ? 0 : scancel->settings.signal;
    g_autoptr(GError) error = NULL;
    crane_signal_step(scancel->cluster->client, &order, &error);
    return error ? cli_status_of(error) : STATUS__OK;
}

static void send_to_step(Scancel *scancel, Target *target)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    JobFilter filter = scancel->filter;
    arena_append(scancel->arena, &filter, jobs, target->ref);
    scancel_list(scancel, filter, NULL, rows);
    if (!rows->len || (rows->len == 1 && ((JobRow *)rows->pdata[0])->state == JOB_STATE__PENDING))
        return;
    if (scancel->settings.verbosity)
        announce(&scancel->settings, target);
    char *job = arena_strndup(scancel->arena, target->label, target->step - target->label - 1);
    bool found = false;
    for (guint i = 0; i < rows->len; i++) {
        const JobRow *row = rows->pdata[i];
        Status status =
            row->state == JOB_STATE__PENDING ? STATUS__OK : signal_step(scancel, target, row);
        found |= status == STATUS__OK;
        /* A step need not be in every component. */
        bool is_elsewhere =
            status == STATUS__NO_SUCH_STEP && row->components && (found || i + 1 < rows->len);
        bool is_harmless = status == STATUS__JOB_FINISHED || is_elsewhere ||
                           (status == STATUS__NO_SUCH_STEP && !is_kill(&scancel->settings));
        if (status != STATUS__OK && !is_harmless)
            report(scancel, "job step", job, status);
    }
}

static void send_by_filter(Scancel *scancel)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    act_on(scancel, scancel->filter, NULL, results);
    g_autoptr(GString) label = g_string_new(NULL);
    for (guint i = 0; i < results->len; i++) {
        const JobResults__Result *result = results->pdata[i];
        if (result->status == STATUS__OK)
            continue;
        JobRef ref = JOB_REF__INIT;
        ref.id = result->array_id ? result->array_id : result->id;
        ranges_lend(&ref, tasks, RANGES(result, tasks));
        slurm_job_ref_format(&ref, g_string_truncate(label, 0));
        report_job(scancel, label->str, result->status);
    }
}

static void refuse_sibling(Scancel *scancel, const Target *target)
{
    cli_error("Kill job error on job id %s: Not a valid federated job", target->label);
    scancel->exit_status = NOT_FEDERATED_EXIT_STATUS;
}

void scancel_send(Scancel *scancel, const GPtrArray *targets)
{
    if (!targets) {
        send_by_filter(scancel);
        return;
    }
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    for (guint i = 0; i < targets->len; i++) {
        Target *target = targets->pdata[i];
        if (scancel->settings.sibling)
            refuse_sibling(scancel, target);
        else if (target->step)
            send_to_step(scancel, target);
        else
            g_ptr_array_add(jobs, target);
        if (jobs->len == TARGETS_PER_REQUEST) {
            send_to_jobs(scancel, jobs);
            g_ptr_array_set_size(jobs, 0);
        }
    }
    send_to_jobs(scancel, jobs);
}
