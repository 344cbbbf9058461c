/* How a job that has left the queue stands, or how it ended. */
#include <signal.h>
#include <string.h>

#include "crane/why/inquiry.h"
#include "model/job.h"

enum {
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_BY_SIGNAL = 128, /* a shell adds the number of the signal that killed its command */
};

static const char *describe_signal(struct inquiry *inquiry, uint32_t number)
{
    return arena_printf(inquiry->arena, "signal %u (%s)", number, g_strsignal((int)number));
}

static void say_run(struct inquiry *inquiry)
{
    const JobRow *row = inquiry->job.row;
    if (*row->nodes)
        why_say(inquiry, "It ran on %s for %s, until %s.", row->nodes,
                why_duration(inquiry, row->run_time), why_time(inquiry, row->end_time));
    const Outcome *outcome = inquiry->job.outcome;
    if (outcome->gpu_busy_us || outcome->max_gpu_memory_mib)
        why_say(inquiry,
                "Its GPUs were busy for %s in all, and it held at most %" PRIu64
                " MiB of GPU memory on a node.",
                why_duration(inquiry, (uint32_t)(outcome->gpu_busy_us / G_USEC_PER_SEC)),
                outcome->max_gpu_memory_mib);
}

/* Only Slurm's patterns can be expanded here. */
static void advise_reading_errors(struct inquiry *inquiry)
{
    const JobView *job = &inquiry->job;
    g_autoptr(GString) path = g_string_new(NULL);
    const char *pattern = *job->spec->error ? job->spec->error : job->spec->output;
    if (!strcmp(job->spec->dialect, "slurm"))
        job_append_path(job, *pattern ? pattern : job_output_pattern(job),
                        job->allocation->batch_node, path);
    else
        g_string_assign(path, pattern);
    if (!path->len || !strcmp(path->str, "/dev/null"))
        why_advise(inquiry, "Its messages were not kept: submit it again with -e FILE.");
    else
        why_advise(inquiry, "Read its messages in %s", path->str);
}

static void explain_running(struct inquiry *inquiry)
{
    const JobRow *row = inquiry->job.row;
    if (*row->obstacle) {
        why_say(inquiry, "It was given %s at %s, and waits for %s.", row->nodes,
                why_time(inquiry, row->start_time), row->obstacle);
        return;
    }
    why_say(inquiry, "It started on %s at %s, and has run for %s.", row->nodes,
            why_time(inquiry, row->start_time), why_duration(inquiry, row->run_time));
    if (row->time_limit != TIME_UNLIMITED)
        why_say(inquiry, "Its time limit is %s.", why_duration(inquiry, row->time_limit));
}

static void explain_suspended(struct inquiry *inquiry)
{
    const PreemptionRow *preemption = inquiry->job.row->preemption;
    explain_running(inquiry);
    Suspension cause = preemption ? preemption->suspension : SUSPENSION__BY_ADMIN;
    if (cause == SUSPENSION__STOPPED_BY_OWNER) {
        why_say(inquiry, "Its owner stopped it at %s.",
                why_time(inquiry, inquiry->job.row->suspend_time));
        why_advise(inquiry, "Let it go on: bresume %s", inquiry->id);
    }
    if (cause != SUSPENSION__BY_ADMIN && cause != SUSPENSION__STOPPED_BY_ADMIN)
        return;
    why_say(inquiry, "An administrator suspended it at %s.",
            why_time(inquiry, inquiry->job.row->suspend_time));
    why_advise(inquiry, "Ask an administrator to run: scontrol resume %s", inquiry->id);
}

static void explain_completed(struct inquiry *inquiry)
{
    why_say(inquiry, "Its script exited with status 0.");
    say_run(inquiry);
}

static void explain_fault(struct inquiry *inquiry)
{
    const Outcome *outcome = inquiry->job.outcome;
    const char *node = inquiry->job.allocation->batch_node;
    const char *colon = *outcome->detail ? ": " : "";
    if (outcome->fault == OUTCOME__FAULT__LOST)
        why_say(inquiry, "Its end on %s was not seen%s%s.", node, colon, outcome->detail);
    else
        why_say(inquiry, "It could not start on %s%s%s.", node, colon, outcome->detail);
    if (outcome->fault == OUTCOME__FAULT__USER)
        why_advise(inquiry,
                   "Put that right on the node, or name another path, and submit it again.");
    else
        why_advise(inquiry, "Submit it again, and tell an administrator about %s.", node);
}

static void explain_exit(struct inquiry *inquiry, uint32_t status)
{
    const char *meaning = "";
    if (status == EXIT_NOT_FOUND)
        meaning = ", as a shell does when a command is not found";
    else if (status == EXIT_NOT_EXECUTABLE)
        meaning = ", as a shell does when a command is not executable";
    else if (status > EXIT_BY_SIGNAL && status <= EXIT_BY_SIGNAL + SIGSYS)
        meaning = arena_printf(inquiry->arena, ", as a shell does when a command is killed by %s",
                               describe_signal(inquiry, status - EXIT_BY_SIGNAL));
    why_say(inquiry, "Its script exited with status %u%s.", status, meaning);
}

static void explain_failed(struct inquiry *inquiry)
{
    const Outcome *outcome = inquiry->job.outcome;
    if (outcome->fault != OUTCOME__FAULT__NONE) {
        explain_fault(inquiry);
        return;
    }
    if (outcome->signal)
        why_say(inquiry, "Its script was killed by %s.", describe_signal(inquiry, outcome->signal));
    else
        explain_exit(inquiry, outcome->exit_code);
    if (*outcome->detail)
        why_say(inquiry, "The node says: %s.", outcome->detail);
    say_run(inquiry);
    advise_reading_errors(inquiry);
}

static void explain_cancelled(struct inquiry *inquiry)
{
    const JobRow *row = inquiry->job.row;
    bool automatic = choice_resolve(inquiry->job.spec->cancel_on_broken_dependency,
                                    inquiry->viewer->cluster->policy->cancel_on_broken_dependency);
    if (automatic && why_dependency_is_broken(&inquiry->job)) {
        why_explain_dependency(inquiry);
        return;
    }
    why_say(inquiry, "User %s cancelled it at %s%s.",
            viewer_user_name(inquiry->viewer, row->ended_by), why_time(inquiry, row->end_time),
            *row->nodes ? "" : ", before it had started");
    say_run(inquiry);
}

static void explain_timed_out(struct inquiry *inquiry)
{
    if (inquiry->job.row->reason == REASON__USAGE_SPENT) {
        why_say(inquiry, "It was stopped when its account or QOS had used up the minutes that its "
                         "GrpTRESMins or GrpWall allows.");
        why_advise(inquiry, "See what is used: sshare -l");
        return;
    }
    const JobRow *row = inquiry->job.row;
    const PartitionRow *partition = viewer_find_partition(inquiry->viewer, row->partition);
    uint32_t most = partition ? partition->config->max_time : 0;
    if (row->reason == REASON__INACTIVE_LIMIT) {
        why_say(inquiry,
                "The command that asked for it was killed or stopped, or lost its network.");
        why_advise(inquiry,
                   "For a job that needs no command to stay, use sbatch or salloc --no-shell.");
        return;
    }
    why_say(inquiry, "Its time limit was %s, and it was stopped after %s.",
            why_duration(inquiry, row->time_limit), why_duration(inquiry, row->run_time));
    if (!most)
        why_advise(inquiry, "Submit it again with a longer --time.");
    else
        why_advise(inquiry, "Submit it again with a longer --time%s: partition %s allows %s.",
                   most > row->time_limit ? "" : ", elsewhere", row->partition,
                   why_duration(inquiry, most));
}

static void explain_node_failed(struct inquiry *inquiry)
{
    say_run(inquiry);
    if (inquiry->job.outcome->fault != OUTCOME__FAULT__NONE)
        explain_fault(inquiry);
    why_explain_unavailable(inquiry, inquiry->job.row->nodes);
    if (!job_may_requeue(&inquiry->job))
        why_advise(inquiry, "Submit it with --requeue, and it will start again by itself.");
}

static void explain_missed_deadline(struct inquiry *inquiry)
{
    const JobRow *row = inquiry->job.row;
    uint32_t least = inquiry->job.spec->time_min ? inquiry->job.spec->time_min : row->time_limit;
    why_say(inquiry, "It had to end by %s, and at %s it had not started, with a time limit of %s.",
            why_time(inquiry, inquiry->job.spec->deadline), why_time(inquiry, row->end_time),
            why_duration(inquiry, least));
    why_advise(inquiry, "Submit it again with a later --deadline or a shorter --time.");
}

static void explain_out_of_memory(struct inquiry *inquiry)
{
    const Allocation *allocation = inquiry->job.allocation;
    uint64_t given = allocation->n_shares ? allocation->shares[0]->memory_mib : 0;
    if (inquiry->job.outcome->out_of_memory)
        why_say(inquiry,
                "It was given %" PRIu64 " MiB of memory, and used at least %" PRIu64 " MiB.", given,
                inquiry->job.outcome->max_rss_kib >> 10);
    else
        why_say(inquiry, "It was given %" PRIu64 " MiB of memory, and a step needed more.", given);
    say_run(inquiry);
    why_advise(inquiry, "Submit it again with a larger --mem.");
}

static void explain_completing(struct inquiry *inquiry)
{
    const JobRow *row = inquiry->job.row;
    if (*row->obstacle) {
        why_say(inquiry, "Since %s it has been waiting for %s.", why_time(inquiry, row->end_time),
                row->obstacle);
        why_advise(inquiry,
                   "Its nodes take jobs again by themselves once that is over. If it never "
                   "will be, an administrator can end it on the node, or set the node DOWN.");
        return;
    }
    why_say(inquiry,
            "It keeps %s until its last process there has gone. Any that outlasts SIGTERM by %s is "
            "killed.",
            inquiry->job.row->nodes,
            why_count(inquiry, inquiry->viewer->cluster->launch->kill_wait, "second"));
    why_explain_unavailable(inquiry, inquiry->job.row->nodes);
}

void why_explain_started(struct inquiry *inquiry)
{
    static void (*const rules[])(struct inquiry *) = {
        [JOB_STATE__RUNNING] = explain_running,
        [JOB_STATE__SUSPENDED] = explain_suspended,
        [JOB_STATE__COMPLETED] = explain_completed,
        [JOB_STATE__FAILED] = explain_failed,
        [JOB_STATE__CANCELLED] = explain_cancelled,
        [JOB_STATE__TIMED_OUT] = explain_timed_out,
        [JOB_STATE__NODE_FAILED] = explain_node_failed,
        [JOB_STATE__MISSED_DEADLINE] = explain_missed_deadline,
        [JOB_STATE__OUT_OF_MEMORY] = explain_out_of_memory,
        [JOB_STATE__PREEMPTED] = say_run,
    };
    const JobRow *row = inquiry->job.row;
    if (row->reason == REASON__PROLOG_FAILED)
        why_say(inquiry, "Its Prolog failed%s%s.", *inquiry->job.outcome->detail ? ": " : "",
                inquiry->job.outcome->detail);
    else if ((size_t)row->state < G_N_ELEMENTS(rules) && rules[row->state])
        rules[row->state](inquiry);
    why_explain_preemption(inquiry);
    if (row->completing)
        explain_completing(inquiry);
    if (row->restarts)
        why_say(inquiry, "It has been requeued %s.", why_count(inquiry, row->restarts, "time"));
}
