#include "craned/step/watch.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "craned/confine/affinity.h"
#include "craned/confine/oom_notice.h"
#include "craned/step/closing.h"
#include "craned/step/family.h"
#include "craned/step/meter.h"
#include "craned/step/pam_session.h"
#include "model/job.h"

#define NOTICE_PATIENCE_MS 1000
#define AFTERWORD_PATIENCE_MS 600000
#define MAX_SWEEP_INTERVAL_MS 1000
#define MAX_REAPED_AT_ONCE 256 /* so that a storm of orphans cannot keep a Halt waiting */

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static void fail_start(struct watch *watch, const char *what)
{
    struct task_report *report = watch->report;
    snprintf(report->detail, sizeof report->detail, "%s: %s", what, strerror(errno));
    report->fault = OUTCOME__FAULT__NODE;
    watch->script = 0;
}

static bool fail_confinement(struct task_report *report, const char *problem)
{
    snprintf(report->detail, sizeof report->detail, "%s", problem);
    report->fault = OUTCOME__FAULT__NODE;
    return false;
}

static bool open_enclosure(struct watch *watch)
{
    const char *problem = NULL;
    watch->cgroups = cgroup_module_load(watch->plan->enclosure, &problem);
    if (watch->cgroups)
        problem = watch->cgroups->open(watch->plan->enclosure);
    return !problem || fail_confinement(watch->report, problem);
}

static bool open_session(struct watch *watch)
{
    const char *problem = pam_session_open(watch->plan->pam_service, watch->plan->user);
    if (!problem)
        return true;
    fail_confinement(watch->report, problem);
    watch->report->fault = OUTCOME__FAULT__USER;
    watch->report->exit_code = 1;
    return false;
}

static noreturn void become_script(struct watch *watch)
{
    const Plan *plan = watch->plan;
    const char *problem = watch->cgroups ? watch->cgroups->enter(plan->enclosure, 0) : NULL;
    if (problem)
        fail_confinement(watch->report, problem);
    else if (!affinity_set(plan->cpus, plan->n_cpus))
        fail_start(watch, "cannot bind the job to its CPUs");
    else if (watch->afterword)
        task_run_afterword(plan->script, plan->credentials, &watch->outcome);
    else
        task_execute(plan->script, plan->credentials, watch->pod.is_open ? watch->pod.door : -1,
                     watch->report);
    _exit(1);
}

void watch_prepare(struct watch *watch, const Plan *plan, struct task_report *report)
{
    *watch = (struct watch){.plan = plan, .report = report, .outcome = OUTCOME__INIT};
    memset(report, 0, sizeof *report);
}

void watch_start(struct watch *watch, const Plan *plan, struct task_report *report, int ledger)
{
    watch_prepare(watch, plan, report);
    if (!ledger_set_stage(ledger, plan->slot, LEDGER_STARTED)) {
        fail_start(watch, "cannot write to the spool");
        return;
    }
    if (*plan->pam_service && !open_session(watch))
        return;
    if (plan->enclosure && !open_enclosure(watch))
        return;
    if (plan->pod.len && !pod_open(&watch->pod, plan->pod_program, plan->pod)) {
        fail_start(watch, "cannot start " POD_PROGRAM);
        return;
    }
    watch->script = fork();
    if (watch->script == 0)
        become_script(watch);
    if (watch->script < 0)
        fail_start(watch, "cannot fork");
}

/* Returns the process that writes it, or -1. */
static pid_t write_notice(const struct watch *watch, const char *text)
{
    pid_t writer = *text ? fork() : -1;
    if (writer == 0)
        task_write_notice(watch->plan->script, watch->plan->credentials, watch->report, text);
    return writer;
}

static void enter_phase(struct watch *watch, enum watch_phase phase, int64_t delay_ms)
{
    watch->phase = phase;
    watch->deadline_ms = now_ms() + delay_ms;
}

void watch_kill(struct watch *watch)
{
    if (watch->phase < WATCH_KILLING)
        enter_phase(watch, WATCH_KILLING, 0);
}

static void halt(struct watch *watch, const Halt *order)
{
    if (watch->phase != WATCH_RUNNING) {
        if (!order->n_signals)
            watch_kill(watch);
        return;
    }
    watch->grace = order->grace;
    watch->first_grace = order->first_grace ? order->first_grace : order->grace;
    snprintf(watch->label, sizeof watch->label, "%s", order->label);
    watch->signals_left = MIN(order->n_signals, sizeof watch->signals / sizeof *watch->signals);
    for (size_t i = 0; i < watch->signals_left; i++)
        watch->signals[watch->signals_left - 1 - i] = (int)order->signals[i];
    watch->announcer = write_notice(watch, order->notice);
    enter_phase(watch, WATCH_ANNOUNCING, watch->announcer > 0 ? NOTICE_PATIENCE_MS : 0);
}

static void send_signal(const struct watch *watch, const Signal *order)
{
    if (order->target == SIGNAL_TARGET__EVERYTHING)
        family_signal((int)order->signal);
    else if (order->target == SIGNAL_TARGET__SCRIPT && watch->script)
        kill(watch->script, (int)order->signal);
}

static void set_paused(struct watch *watch, bool paused, uint32_t grace)
{
    if (watch->phase != WATCH_RUNNING || watch->paused == paused)
        return;
    watch->paused = paused;
    watch->stop_at_ms = paused && grace ? now_ms() + grace * 1000LL : 0;
    if (paused && !grace)
        family_stop();
    else
        family_signal(paused ? SIGTSTP : SIGCONT);
}

void watch_obey(struct watch *watch, const Command *command)
{
    if (command->what_case == COMMAND__WHAT_HALT)
        halt(watch, command->halt);
    else if (command->what_case == COMMAND__WHAT_SIGNAL)
        send_signal(watch, command->signal);
    else if (command->what_case == COMMAND__WHAT_PAUSE)
        set_paused(watch, command->pause, command->pause_grace);
    else if (command->what_case == COMMAND__WHAT_NOTICE)
        write_notice(watch, command->notice);
}

int watch_patience(const struct watch *watch)
{
    if (watch->more_to_reap)
        return 0;
    bool has_deadline = watch->phase != WATCH_RUNNING || watch->plan->n_ceilings;
    int64_t due = has_deadline ? watch->deadline_ms : INT64_MAX;
    if (watch->phase == WATCH_RUNNING && watch->stop_at_ms)
        due = MIN(due, watch->stop_at_ms);
    if (due == INT64_MAX)
        return -1;
    int64_t left = due - now_ms();
    return (int)MIN(MAX(left, 0), INT_MAX);
}

static uint64_t microseconds(struct timeval time)
{
    return time.tv_sec * 1000000ull + time.tv_usec;
}

static void note_exit(struct watch *watch, pid_t pid, int status, const struct rusage *usage)
{
    Outcome *outcome = &watch->outcome;
    outcome->user_cpu_us += microseconds(usage->ru_utime);
    outcome->system_cpu_us += microseconds(usage->ru_stime);
    outcome->max_rss_kib = MAX(outcome->max_rss_kib, (uint64_t)usage->ru_maxrss);
    outcome->major_faults += usage->ru_majflt;
    outcome->read_bytes += (uint64_t)usage->ru_inblock * RUSAGE_BLOCK_BYTES;
    outcome->written_bytes += (uint64_t)usage->ru_oublock * RUSAGE_BLOCK_BYTES;
    if (pid == watch->announcer && watch->phase == WATCH_ANNOUNCING)
        watch->deadline_ms = 0;
    if (watch->phase == WATCH_KILLING && watch->sweep_interval_ms > 1) {
        watch->sweep_interval_ms = 0;
        watch->deadline_ms = 0;
    }
    if (watch->on_exit)
        watch->on_exit(pid, status, usage, watch->arg);
    if (pid == watch->afterword) {
        outcome->afterword_failed = status != 0;
        watch_kill(watch);
    }
    if (pid != watch->script)
        return;
    watch->script = 0;
    outcome->pid = pid;
    outcome->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    outcome->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    /* During a Halt, what outlives the script keeps the rest of its grace. */
    if (watch->phase == WATCH_RUNNING)
        enter_phase(watch, WATCH_KILLING, 0);
}

/* Returns whether any child is left. */
static bool reap(struct watch *watch)
{
    watch->more_to_reap = false;
    for (int count = 0; count < MAX_REAPED_AT_ONCE; count++) {
        int status;
        struct rusage usage;
        pid_t pid = wait4(-1, &status, WNOHANG | __WALL, &usage);
        if (pid <= 0)
            return pid == 0;
        if (!watch->settled)
            note_exit(watch, pid, status, &usage);
    }
    watch->more_to_reap = true;
    return true;
}

/* Sweeps slow down while nothing dies, as when a process waits for a lost file server. */
static void make_next_move(struct watch *watch)
{
    if (watch->phase >= WATCH_KILLING || !watch->signals_left) {
        if (watch->cgroups)
            watch->cgroups->kill(watch->plan->enclosure);
        family_kill();
        watch->killed_at_ms = watch->killed_at_ms ? watch->killed_at_ms : now_ms();
        watch->sweep_interval_ms = MIN(2 * watch->sweep_interval_ms + 1, MAX_SWEEP_INTERVAL_MS);
        enter_phase(watch, WATCH_KILLING, watch->sweep_interval_ms);
        return;
    }
    if (watch->phase == WATCH_ANNOUNCING)
        family_signal(SIGCONT);
    family_signal(watch->signals[--watch->signals_left]);
    uint32_t grace = watch->phase == WATCH_ANNOUNCING ? watch->first_grace : watch->grace;
    enter_phase(watch, WATCH_HALTING, grace * 1000LL);
}

static void settle_outcome(struct watch *watch)
{
    struct task_report *report = watch->report;
    watch->settled = true;
    watch->outcome.end_time = time(NULL);
    if (!report->fault)
        return;
    watch->outcome.fault = report->fault;
    watch->outcome.exit_code = report->exit_code;
    watch->outcome.signal = report->signal;
    watch->outcome.detail = report->detail;
}

/* Returns whether there are epilogs to wait for. */
static bool start_epilogs(const struct watch *watch)
{
    const Task *task = watch->plan->script;
    pid_t runner = task->n_epilogs && watch->report->files_open ? fork() : -1;
    if (runner == 0)
        task_run_epilogs(task, watch->plan->credentials, watch->report);
    return runner > 0;
}

/* Returns whether there is a closing command to wait for. */
static bool start_closing(struct watch *watch)
{
    const Task *task = watch->plan->script;
    pid_t closer = task->n_closing_command && watch->report->files_open ? fork() : -1;
    if (closer == 0)
        task_close(task, watch->plan->credentials, &watch->outcome, watch->label);
    enter_phase(watch, WATCH_CLOSING, CLOSING_TIMEOUT * 1000LL);
    return closer > 0;
}

/* Returns whether there is a writer of a notice to wait for. */
static bool close_enclosure(struct watch *watch)
{
    const Plan *plan = watch->plan;
    if (!watch->cgroups)
        return false;
    uint64_t kills = watch->cgroups->count_oom_kills(plan->enclosure);
    watch->cgroups->close(plan->enclosure, &watch->outcome);
    watch->cgroups = NULL;
    char notice[OOM_NOTICE_SIZE];
    oom_notice_fill(notice, plan->oom_notice, kills);
    return kills && watch->report->files_open && write_notice(watch, notice) > 0;
}

/* Returns whether there is one to wait for. It is confined as the script was. */
static bool start_afterword(struct watch *watch)
{
    const struct task_report *report = watch->report;
    if (watch->afterword || !*watch->plan->script->afterword || !report->files_open ||
        report->fault)
        return false;
    watch->afterword = -1;
    watch->signals_left = 0;
    pid_t child = fork();
    if (child == 0)
        become_script(watch);
    watch->afterword = child;
    watch->outcome.afterword_failed = true;
    enter_phase(watch, WATCH_HALTING, AFTERWORD_PATIENCE_MS);
    return child > 0;
}

static void check_ceilings(struct watch *watch)
{
    /* Until its files are open, the job is only a copy of this process, and would get no report. */
    const Ceiling *passed = watch->report->files_open || watch->on_exit
                                ? meter_find_excess(watch->plan, &watch->outcome)
                                : NULL;
    enter_phase(watch, passed ? WATCH_KILLING : WATCH_RUNNING, passed ? 0 : METER_INTERVAL_MS);
    if (!passed)
        return;
    snprintf(watch->label, sizeof watch->label, "%s", passed->label);
    watch->outcome.out_of_memory = passed->of == CEILING__OF__RESIDENT_BYTES;
    watch->outcome.detail = watch->label;
}

/* The kernel may have been quicker than the meter. */
static void label_lack_of_memory(struct watch *watch)
{
    for (size_t i = 0; watch->outcome.out_of_memory && i < watch->plan->n_ceilings; i++)
        if (watch->plan->ceilings[i]->of == CEILING__OF__RESIDENT_BYTES)
            snprintf(watch->label, sizeof watch->label, "%s", watch->plan->ceilings[i]->label);
}

bool watch_advance(struct watch *watch)
{
    if (!reap(watch)) {
        watch->killed_at_ms = 0;
        if (watch->settled)
            return false;
        if (start_afterword(watch))
            return true;
        pod_close(&watch->pod);
        settle_outcome(watch);
        bool announcing = close_enclosure(watch);
        label_lack_of_memory(watch);
        bool has_epilogs = start_epilogs(watch);
        return start_closing(watch) || announcing || has_epilogs;
    }
    if (watch->phase == WATCH_RUNNING && watch->plan->n_ceilings && now_ms() >= watch->deadline_ms)
        check_ceilings(watch);
    if (watch->phase == WATCH_RUNNING && watch->stop_at_ms && now_ms() >= watch->stop_at_ms) {
        watch->stop_at_ms = 0;
        family_stop();
    }
    if (watch->phase != WATCH_RUNNING && now_ms() >= watch->deadline_ms)
        make_next_move(watch);
    return true;
}

bool watch_has_stuck(struct watch *watch)
{
    int64_t patience_ms = watch->plan->unkillable_timeout * 1000LL;
    if (watch->told_stuck || !patience_ms || !watch->killed_at_ms ||
        now_ms() - watch->killed_at_ms < patience_ms)
        return false;
    return watch->told_stuck = true;
}
