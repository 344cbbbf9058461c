/* The processes that a supervisor forks. Each becomes the job's owner before it touches a path or
 * a variable of the job's, so whatever hangs there is only a process of the job, and can be killed.
 */
#pragma once

#include <stdatomic.h>
#include <stdnoreturn.h>

#include "craned/step/ledger.h"

/* Memory that a task shares with its supervisor until it executes its program. */
struct task_report {
    atomic_bool files_open;
    /* If there is a fault, the task's own exit status means nothing. */
    Outcome__Fault fault;
    uint32_t exit_code;
    uint32_t signal;
    char detail[LEDGER_MAX_DETAIL];
};

/* Turns a newly forked process into the task. `door` is its container's, or -1. */
noreturn void task_execute(const Task *task, const Credentials *credentials, int door,
                           struct task_report *report);

/* Turns a newly forked process into the task's afterword. */
noreturn void task_run_afterword(const Task *task, const Credentials *credentials,
                                 const Outcome *outcome);

/* Turns a newly forked process into the task's closing command (closing.h). */
noreturn void task_close(const Task *task, const Credentials *credentials, const Outcome *outcome,
                         const char *label);

/* Has a newly forked process run the task's epilogs, and exit. */
noreturn void task_run_epilogs(const Task *task, const Credentials *credentials,
                               struct task_report *report);

/* Has a newly forked process add text to the task's error file, and exit. */
noreturn void task_write_notice(const Task *task, const Credentials *credentials,
                                const struct task_report *report, const char *text);

/* Parts of task_execute, which the tasks of steps share. Those that fail set errno. */

/* It also unblocks signals, and closes the descriptors above `last_kept`. */
bool task_become_owner(const Credentials *owner, int last_kept);
bool task_open_stream(int stream, const char *path, int flags); /* making missing directories */
bool task_enter_work_dir(const Task *task);                     /* or else /tmp */
void task_provide_temp_dir(const Task *task);
void task_set_limits(const Task *task);
void task_complain(const char *wording, const char *path, int error);
