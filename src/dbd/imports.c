#include "dbd/imports.h"

#include "dbd/job_rows.h"
#include "dbd/step_rows.h"
#include "dbd/usage.h"

/* The half of a second's positions that is for arrays has room for so many ids and indices. */
enum {
    INDEX_BITS = 16,
    LAST_INDEX = (1 << INDEX_BITS) - 256, /* those above it take what collides with it */
    HALF_BITS = POSITION_TIME_SHIFT - 1,
};

static uint64_t position_for(const JobRow *row, uint32_t index)
{
    uint64_t half = UINT64_C(1) << HALF_BITS;
    uint64_t of_array = ((uint64_t)row->array_id << INDEX_BITS | MIN(index, LAST_INDEX)) % half;
    return position_at(row->submit_time) + (row->array_id ? half + of_array : row->id % half);
}

static bool is_same_attempt(const JobRow *a, const JobRow *b)
{
    return a->id == b->id && a->task == b->task && a->start_time == b->start_time &&
           a->end_time == b->end_time;
}

/* Gives the job the first position that is free from its own on. False if it meets itself there. */
static bool find_position(struct books *books, JobHistory *job)
{
    const JobRow *row = job->row;
    job_rows_write(books);
    job->position = position_for(row, row->n_pending_tasks ? LAST_INDEX : row->task);
    for (const JobHistory *other; (other = job_rows_read(books, books->arena, job->position, NULL));
         job->position++) {
        if (is_same_attempt(other->row, row))
            return false;
    }
    return true;
}

/* Only a requeued attempt can have a later one: otherwise its id was used again. */
static void put(struct books *books, JobHistory *job)
{
    job->superseded = job->requeued;
    job_rows_put(books, job);
    job_rows_write(books);
}

void imports_enter(struct books *books, JobHistory *job)
{
    JobRow *row = job->row;
    find_position(books, job);
    if (row->n_pending_tasks && row->array->last < LAST_INDEX) {
        row->array->stride = 0;
        job->first_task_position = position_for(row, row->array->first);
    }
    put(books, job);
}

static void charge(struct books *books, JobHistory *job)
{
    JobRow *row = job->row;
    int64_t start = row->start_time;
    row->start_time = 0;
    usage_charge_wait(books, job, start ? start : row->end_time);
    row->start_time = job->uncharged_since = start;
    if (!start)
        return;
    usage_count_start(books, job);
    usage_charge(books, job, row->end_time - MIN(job->suspended_seconds, row->end_time - start));
    usage_charge_energy(books, job);
}

void imports_add_past(struct books *books, ProtobufCBinaryData packed)
{
    PastJob *past = arena_unpack(books->arena, &past_job__descriptor, packed.data, packed.len);
    if (find_position(books, past->job)) {
        charge(books, past->job);
        put(books, past->job);
    }
    for (size_t i = 0; i < past->n_steps; i++)
        step_rows_write(books, past->job, past->steps[i]);
}
