#include "dbd/step_rows.h"

#include "dbd/schema.h"
#include "dbd/usage.h"
#include "model/step.h"

/* The column `id`, by which steps are listed. */
static struct sql_value rank_of(uint32_t id)
{
    return sql_number(id == INTERACTIVE_STEP ? 0 : (int64_t)id + 1);
}

void step_rows_write(struct books *books, const JobHistory *job, const StepHistory *step)
{
    sql_run(books->sql, PUT_STEP,
            SQL_ARGUMENTS(sql_key(job->position), rank_of(step->step->id),
                          sql_number(step->end_time),
                          sql_bytes(arena_pack(books->arena, &step->base))));
}

void step_rows_start(struct books *books, JobHistory *job, Step *step)
{
    StepHistory history = STEP_HISTORY__INIT;
    history.step = step;
    history.state = JOB_STATE__RUNNING;
    if (job->hides_steps)
        return;
    job->step_count++;
    step_rows_write(books, job, &history);
}

static uint64_t badness(const Outcome *outcome)
{
    return (uint64_t)outcome->exit_code << 32 | outcome->signal;
}

static void add_to_total(struct books *books, JobHistory *job, const Outcome *outcome)
{
    if (!job->step_total)
        job->step_total = arena_message(books->arena, &outcome__descriptor);
    Outcome *total = job->step_total;
    total->user_cpu_us += outcome->user_cpu_us;
    total->system_cpu_us += outcome->system_cpu_us;
    total->energy_joules += outcome->energy_joules;
    total->max_rss_kib = MAX(total->max_rss_kib, outcome->max_rss_kib);
    if (badness(outcome) > badness(total)) {
        total->exit_code = outcome->exit_code;
        total->signal = outcome->signal;
    }
}

static StepHistory *unpack(struct books *books, struct sql_value stored)
{
    return sql_unpack(books->sql, books->arena, &step_history__descriptor, stored);
}

static StepHistory *read_step(struct books *books, const JobHistory *job, uint32_t id)
{
    struct sql_rows rows =
        sql_select(books->sql, books->arena, "SELECT detail FROM {step} WHERE job = ? AND id = ?",
                   SQL_ARGUMENTS(sql_key(job->position), rank_of(id)));
    return rows.n_at ? unpack(books, rows.at[0][0]) : NULL;
}

void step_rows_note_stop(struct books *books, JobHistory *job, const StepChange *change)
{
    bool is_alone = change->state == JOB_STATE__CANCELLED && !job->row->end_time;
    StepHistory *step = is_alone ? read_step(books, job, change->step) : NULL;
    if (!step)
        return;
    step->cancelled_alone = true;
    step->cancelled_by = change->by;
    step_rows_write(books, job, step);
}

/* The step may be NULL. */
static void finish(struct books *books, const JobHistory *job, StepHistory *step,
                   const StepChange *change, int64_t time)
{
    if (!step)
        return;
    int64_t start = step->step->start_time, seen = change->outcome ? change->outcome->end_time : 0;
    step->state = change->state;
    step->outcome = change->outcome;
    step->end_time = seen >= start && seen <= time ? seen : MAX(time, start);
    step->suspended_seconds = history_step_suspended_time(job, step->step, time);
    step_rows_write(books, job, step);
}

void step_rows_end(struct books *books, JobHistory *job, const StepChange *change, int64_t time)
{
    if (change->outcome)
        add_to_total(books, job, change->outcome);
    usage_charge_energy(books, job);
    finish(books, job, read_step(books, job, change->step), change, time);
}

void step_rows_abandon(struct books *books, JobHistory *job, int64_t time)
{
    StepChange change = STEP_CHANGE__INIT;
    change.state = JOB_STATE__FAILED;
    if (!job->step_count)
        return;
    struct sql_rows rows = sql_select(books->sql, books->arena,
                                      "SELECT detail FROM {step} WHERE job = ? AND end_time = 0",
                                      SQL_ARGUMENTS(sql_key(job->position)));
    for (size_t i = 0; i < rows.n_at; i++)
        finish(books, job, unpack(books, rows.at[i][0]), &change, time);
}
