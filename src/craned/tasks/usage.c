#include "craned/tasks/usage.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "craned/confine/services.h"
#include "craned/gpus/survey.h"
#include "craned/step/family.h"
#include "util/process.h"

/* The number after a label, such as "\nVmRSS:". */
static uint64_t find_number(const char *text, const char *label)
{
    const char *found = text ? strstr(text, label) : NULL;
    return found ? g_ascii_strtoull(found + strlen(label), NULL, 10) : 0;
}

/* See proc_pid_stat(5). */
static void add_counters(TaskUsage *usage, pid_t pid)
{
    enum {
        FAULTS = 9,
        CHILD_FAULTS,
        USER,
        SYSTEM,
        CHILD_USER,
        CHILD_SYSTEM,
        REST
    };
    g_autofree char *text = process_read_file(pid, "stat");
    const char *name_end = text ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end && name_end[1] ? name_end + 2 : "", " ", REST + 1);
    uint64_t values[REST] = {0};
    for (size_t i = 0; i < REST && fields[i]; i++)
        values[i] = g_ascii_strtoull(fields[i], NULL, 10);
    uint64_t tick_us = G_USEC_PER_SEC / (uint64_t)sysconf(_SC_CLK_TCK);
    usage->major_faults += values[FAULTS] + values[CHILD_FAULTS];
    usage->user_cpu_us += (values[USER] + values[CHILD_USER]) * tick_us;
    usage->system_cpu_us += (values[SYSTEM] + values[CHILD_SYSTEM]) * tick_us;
}

static void add_process(TaskUsage *usage, pid_t pid)
{
    add_counters(usage, pid);
    g_autofree char *status = process_read_file(pid, "status");
    usage->rss_kib += find_number(status, "\nVmRSS:");
    usage->max_rss_kib += find_number(status, "\nVmHWM:");
    usage->virtual_kib += find_number(status, "\nVmSize:");
    usage->max_virtual_kib += find_number(status, "\nVmPeak:");
    g_autofree char *io = process_read_file(pid, "io");
    usage->read_bytes += find_number(io, "rchar:");
    usage->written_bytes += find_number(io, "wchar:");
}

/* Returns the first child, or 0. */
static pid_t add_descendants(TaskUsage *usage, pid_t ancestor)
{
    size_t count;
    pid_t *pids = family_list(ancestor, &count), first = count ? pids[0] : 0;
    for (size_t i = 0; i < count; i++)
        add_process(usage, pids[i]);
    free(pids);
    return first;
}

/* The step's streams wait while NVML is asked. */
static void add_gpu_use(const NodeUsage *usage)
{
    g_autoptr(Arena) arena = arena_create();
    const GpuSurvey *survey = survey_gpus(arena);
    for (size_t i = 0; i < usage->n_tasks; i++) {
        TaskUsage *task = usage->tasks[i];
        struct gpu_use use = survey_use(survey, task->pid);
        task->has_gpu_use = !*survey->problem;
        task->gpu_memory_mib = use.memory_mib;
        task->gpu_percent = use.busy_percent;
    }
}

static void add_energy(TaskUsage *first, const Visit *visit)
{
    first->has_energy = visit->policy->counts_energy || visit->policy->counts_gpu_energy;
    first->energy_joules = visit->energy_joules;
}

static void send_usage(struct session *session, NodeUsage *usage)
{
    if (usage->n_tasks && session_visit(session)->config->detects_gpus)
        add_gpu_use(usage);
    for (size_t i = 0; i < usage->n_tasks; i++)
        usage->tasks[i]->node = session_visit(session)->node;
    if (usage->n_tasks)
        add_energy(usage->tasks[0], session_visit(session));
    Up up = UP__INIT;
    up.what_case = UP__WHAT_USAGE;
    up.usage = usage;
    session_send(session, &up);
    session_finish(session, NULL);
}

void usage_report_tasks(struct session *session, const uint32_t *ranks, const uint32_t *pids,
                        uint32_t count)
{
    g_autoptr(Arena) arena = arena_create();
    NodeUsage usage = NODE_USAGE__INIT;
    for (uint32_t i = 0; i < count; i++) {
        if (!pids[i])
            continue;
        TaskUsage *task = arena_message(arena, &task_usage__descriptor);
        task->rank = ranks[i];
        task->pid = pids[i];
        add_process(task, (pid_t)pids[i]);
        add_descendants(task, (pid_t)pids[i]);
        cgroup_service_measure(session_visit(session), session_grant(session)->job->run, i, count,
                               task);
        arena_append(arena, &usage, tasks, task);
    }
    send_usage(session, &usage);
}

void usage_report_script(struct session *session, pid_t supervisor)
{
    TaskUsage script = TASK_USAGE__INIT;
    script.pid = (uint32_t)add_descendants(&script, supervisor);
    cgroup_service_measure(session_visit(session), session_grant(session)->job->run, 0, 0, &script);
    NodeUsage usage = NODE_USAGE__INIT;
    usage.tasks = (TaskUsage *[]){&script};
    usage.n_tasks = script.pid != 0;
    send_usage(session, &usage);
}
