/* What the controller has done, and how long it took. */
#include "metrics/families.h"
#include "model/job.pb-c.h"

static void expose_ends(struct exposition *page, const Measures *measures)
{
    expose_family(page, "jobs_ended_total", "counter", "Jobs that have ended, by how.");
    for (size_t state = JOB_STATE__COMPLETED; state < measures->n_ended; state++) {
        const ProtobufCEnumValue *value =
            protobuf_c_enum_descriptor_get_value(&job_state__descriptor, (int)state);
        g_autofree char *name = value ? g_ascii_strdown(value->name, -1) : NULL;
        if (name)
            expose(page, measures->ended[state], "state", name);
    }
}

static void expose_throughput(struct exposition *page, const Measures *measures)
{
    expose_counter(page, "jobs_submitted_total", measures->submitted, "Jobs that were submitted.");
    expose_counter(page, "jobs_started_total", measures->started, "Starts of jobs.");
    expose_counter(page, "jobs_requeued_total", measures->ended[JOB_STATE__PENDING],
                   "Jobs that went back to the queue.");
    expose_ends(page, measures);
    expose_histogram(page, "job_wait_seconds", measures->waits,
                     "From a job's becoming eligible until its start.");
}

static void expose_accounting(struct exposition *page, const Measures *measures)
{
    expose_gauge(page, "accounting_up", measures->accounting_is_up,
                 "Whether cranedbd follows the journal, and can use its database.");
    expose_gauge(page, "accounting_lag_records", (double)measures->unaccounted,
                 "Durable records that accounting has yet to store.");
    expose_gauge(page, "accounting_lag_seconds", measures->accounting_lag,
                 "How long the oldest of those has waited.");
}

void expose_measures(struct exposition *page, const Summary *summary)
{
    const Measures *measures = summary->measures;
    if (!summary->only_own_jobs)
        expose_throughput(page, measures);
    expose_gauge(page, "controller_start_time_seconds", (double)summary->start_time,
                 "When the controller began to lead.");
    expose_histogram(page, "controller_turn_cpu_seconds", measures->turns,
                     "CPU time of one turn of the controller's loop.");
    expose_histogram(page, "scheduler_pass_seconds", measures->passes,
                     "Time of a scheduling pass.");
    expose_histogram(page, "journal_commit_seconds", measures->commits,
                     "Time to make a group of records durable.");
    expose_counter(page, "journal_records_total", measures->records, "Records made durable.");
    expose_gauge(page, "journal_full", measures->journal_is_full,
                 "Whether submissions are refused for lack of disk space.");
    if (measures->has_accounting)
        expose_accounting(page, measures);
}
