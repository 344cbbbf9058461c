#include "dbd/job_records.h"

#include "dbd/imports.h"
#include "dbd/job_life.h"
#include "dbd/job_rows.h"
#include "dbd/payloads.h"
#include "dbd/postponed.h"
#include "dbd/step_rows.h"
#include "model/job.h"
#include "proto/peek.h"
#include "util/ranges.h"

static void add_job(struct books *books, const JobImage *image)
{
    const ArrayImage *array = g_hash_table_lookup(books->arrays, GUINT_TO_POINTER(image->array_id));
    if (!books->policy->skip_job_records && image->moved)
        imports_enter(books, job_life_create(books, image, image->moved_array));
    else if (!books->policy->skip_job_records)
        job_life_enter(books, job_life_create(books, image, array));
    g_hash_table_remove_all(books->arrays);
    payloads_drop_loose(books);
}

static void place_tasks(struct books *books, JobHistory *part, uint32_t first)
{
    const ArrayInfo *array = part->row->array;
    if (part->first_task_position) {
        part->position = part->first_task_position + (first - array->first) / MAX(array->stride, 1);
        job_rows_put(books, part);
    } else {
        job_rows_add(books, part, 1);
    }
    part->first_task_position = 0;
}

static void split(struct books *books, JobHistory *rest, const Record *record)
{
    uint32_t task = record->split->task;
    JobHistory *job = job_rows_copy(books, rest);
    job->row->id = record->split->id;
    job->row->task = task;
    job->row->n_pending_tasks = 0;
    job_rows_remove_tasks(books, rest, (uint32_t[]){task, task}, 2);
    place_tasks(books, job, task);
    if (job->row->id == rest->row->id)
        job_rows_delete(books, rest);
}

static void drop(struct books *books, JobHistory *rest, const Record *record)
{
    const TasksDropped *dropped = record->dropped;
    JobHistory *job = job_rows_copy(books, rest);
    job->dropped = true;
    ranges_lend(job->row, pending_tasks, RANGES(dropped, tasks));
    job_rows_remove_tasks(books, rest, dropped->tasks, dropped->n_tasks);
    job_life_end(books, job,
                 (struct job_end){JOB_STATE__CANCELLED, .by = dropped->by, .time = record->time});
    place_tasks(books, job, dropped->tasks[0]);
}

static void throttle(G_GNUC_UNUSED struct books *books, JobHistory *rest, const Record *record)
{
    rest->row->throttle = record->throttle->throttle;
}

static void start(struct books *books, JobHistory *job, const Record *record)
{
    job_life_start(books, job, record->started->placement, record->time);
    job->backfilled = record->started->backfilled;
}

static void stop(struct books *books, JobHistory *job, const Record *record)
{
    const JobStopping *stopping = record->stopping;
    job_life_end(books, job,
                 (struct job_end){stopping->state, stopping->reason, stopping->by,
                                  stopping->outcome, record->time});
    job->row->completing = true;
}

static void end(struct books *books, JobHistory *job, const Record *record)
{
    const JobEnded *ended = record->ended;
    if (!job->row->end_time || job->row->completing)
        job_life_end(
            books, job,
            (struct job_end){ended->state, ended->reason, ended->by, ended->outcome, record->time});
    job->row->completing = false;
    if (ended->state != JOB_STATE__PENDING)
        return;
    JobHistory *next = job_life_renew(books, job, record->time);
    next->released_time += ended->delay;
    job_life_hold(next, ended->hold);
}

static void pause_job(struct books *books, JobHistory *job, const Record *record)
{
    bool paused = record->paused->paused;
    job_life_pause(books, job, paused, record->time);
    job_life_note(books, job, paused ? JOB_CHANGE__KIND__SUSPENDED : JOB_CHANGE__KIND__RESUMED,
                  record->time);
    job->changes[job->n_changes - 1]->cause = record->paused->cause;
}

static void hold(struct books *books, JobHistory *job, const Record *record)
{
    job_life_hold(job, record->held->hold);
    job->released_time = MAX(job->released_time, record->time);
    job_life_note(books, job, job->hold ? JOB_CHANGE__KIND__HELD : JOB_CHANGE__KIND__RELEASED,
                  record->time);
}

static void change(struct books *books, JobHistory *job, const Record *record)
{
    const JobChanged *changed = record->changed;
    size_t terms = changed->spec->dependency ? changed->spec->dependency->n_terms : 0;
    job_life_set_spec(books, job, changed->spec, changed->requested);
    if (changed->moves)
        job->row->partition = changed->spec->partitions[0];
    if (changed->new_dependency || terms != job->row->term_states.len) {
        job->row->term_states = (ProtobufCBinaryData){terms, arena_alloc(books->arena, terms)};
        job->released_time = MAX(job->released_time, record->time);
    }
    job_life_note(books, job, JOB_CHANGE__KIND__MODIFIED, record->time);
}

static void settle(G_GNUC_UNUSED struct books *books, JobHistory *job, const Record *record)
{
    if (record->settled->term < job->row->term_states.len)
        job->row->term_states.data[record->settled->term] = record->settled->state;
    job->released_time = MAX(job->released_time, record->time);
}

static void start_step(struct books *books, JobHistory *job, const Record *record)
{
    step_rows_start(books, job, record->step_started);
}

static void stop_step(struct books *books, JobHistory *job, const Record *record)
{
    step_rows_note_stop(books, job, record->step_stopping);
}

static void end_step(struct books *books, JobHistory *job, const Record *record)
{
    step_rows_end(books, job, record->step_ended, record->time);
}

struct effect {
    uint32_t job;
    void (*apply)(struct books *books, JobHistory *job, const Record *record);
};

static struct effect effect_of(const Record *record)
{
    switch (record->what_case) {
    case RECORD__WHAT_SPLIT:
        return (struct effect){record->split->array, split};
    case RECORD__WHAT_DROPPED:
        return (struct effect){record->dropped->array, drop};
    case RECORD__WHAT_THROTTLE:
        return (struct effect){record->throttle->array, throttle};
    case RECORD__WHAT_STARTED:
        return (struct effect){record->started->job, start};
    case RECORD__WHAT_STOPPING:
        return (struct effect){record->stopping->job, stop};
    case RECORD__WHAT_ENDED:
        return (struct effect){record->ended->job, end};
    case RECORD__WHAT_PAUSED:
        return (struct effect){record->paused->job, pause_job};
    case RECORD__WHAT_HELD:
        return (struct effect){record->held->job, hold};
    case RECORD__WHAT_CHANGED:
        return (struct effect){record->changed->job, change};
    case RECORD__WHAT_SETTLED:
        return (struct effect){record->settled->job, settle};
    case RECORD__WHAT_STEP_STARTED:
        return (struct effect){record->step_started->job, start_step};
    case RECORD__WHAT_STEP_STOPPING:
        return (struct effect){record->step_stopping->job, stop_step};
    case RECORD__WHAT_STEP_ENDED:
        return (struct effect){record->step_ended->job, end_step};
    default:
        return (struct effect){0};
    }
}

static void apply_effect(struct books *books, struct effect effect, const Record *record)
{
    JobHistory *job = effect.apply ? job_rows_take(books, effect.job) : NULL;
    if (job)
        effect.apply(books, job, record);
}

static void apply_postponed(ProtobufCBinaryData packed, void *arg)
{
    struct books *books = arg;
    const Record *record = arena_unpack(books->arena, &record__descriptor, packed.data, packed.len);
    apply_effect(books, effect_of(record), record);
}

static void write_rows(void *arg)
{
    struct books *books = arg;
    job_rows_write(books);
    arena_clear(books->arena);
}

void job_records_catch_up(struct books *books)
{
    Arena *outer = books->arena;
    job_rows_write(books);
    books->arena = books->scratch;
    postponed_take_all(books->postponed, apply_postponed, write_rows, books);
    books->arena = outer;
}

/* Whether it reads and changes nothing but its job's row, and sums. */
static bool stands_alone(const Record *record)
{
    if (record->what_case == RECORD__WHAT_STARTED)
        return record->started->placement->tres;
    return record->ended->state != JOB_STATE__PENDING && record->ended->reason != REASON__NODE_DOWN;
}

static bool is_start_or_end(ProtobufCBinaryData packed)
{
    for (struct peeked_field field; peek_next(&packed, &field);) {
        if (field.number == RECORD__WHAT_STARTED || field.number == RECORD__WHAT_ENDED)
            return true;
    }
    return false;
}

bool job_records_postpone(struct books *books, ProtobufCBinaryData packed)
{
    if (!is_start_or_end(packed))
        return false;
    const Record *record =
        arena_unpack(books->scratch, &record__descriptor, packed.data, packed.len);
    uint32_t job = record && stands_alone(record) ? effect_of(record).job : 0;
    arena_clear(books->scratch);
    if (!job || g_hash_table_contains(books->jobs_by_id, GUINT_TO_POINTER(job)))
        return false;
    postponed_add(books->postponed, job, packed);
    return true;
}

/* An id that is used again may still have records of its last job, and an import reads any row. */
static void apply_what_precedes(struct books *books, const Record *record, uint32_t subject)
{
    Record__WhatCase what = record->what_case;
    if (what == RECORD__WHAT_PAST_JOB || (what == RECORD__WHAT_JOB && record->job->moved))
        job_records_catch_up(books);
    else if (what == RECORD__WHAT_JOB)
        postponed_take(books->postponed, record->job->id, apply_postponed, books);
    else if (what == RECORD__WHAT_SPLIT)
        postponed_take(books->postponed, record->split->id, apply_postponed, books);
    postponed_take(books->postponed, subject, apply_postponed, books);
}

void job_records_apply(struct books *books, const Record *record)
{
    struct effect effect = effect_of(record);
    apply_what_precedes(books, record, effect.job);
    if (effect.apply)
        apply_effect(books, effect, record);
    else if (record->what_case == RECORD__WHAT_JOB)
        add_job(books, record->job);
    else if (record->what_case == RECORD__WHAT_PAST_JOB)
        imports_add_past(books, record->past_job);
}
