#include "dbd/job_rows.h"

#include "dbd/schema.h"
#include "model/expression.h"
#include "util/ranges.h"

#define HALF_SECOND (UINT64_C(1) << (POSITION_TIME_SHIFT - 1))

enum {
    SHORTEST_SPAN_SECONDS = 900
};

int64_t span_longest_life(int span)
{
    return span < SPAN_ENDED_CLASSES - 1 ? (int64_t)SHORTEST_SPAN_SECONDS << 2 * span : UINT32_MAX;
}

static int span_of(const JobRow *row)
{
    if (!row->end_time || row->completing)
        return row->start_time ? SPAN_RUNNING : SPAN_WAITING;
    int span = 0;
    while (span < SPAN_ENDED_CLASSES - 1 &&
           row->end_time - row->submit_time > span_longest_life(span))
        span++;
    return span;
}

struct free_positions {
    uint64_t first; /* of its half of a second */
    uint64_t next;
};

static struct free_positions *find_free(struct books *books, uint64_t first)
{
    struct free_positions *free = g_hash_table_lookup(books->free_positions, &first);
    if (free)
        return free;
    uint64_t last = sql_select_number(
        books->sql, "SELECT MAX(position) FROM {job} WHERE position >= ? AND position < ?",
        SQL_ARGUMENTS(sql_key(first), sql_key(first + HALF_SECOND)));
    free = arena_new(books->arena, struct free_positions, 1);
    *free = (struct free_positions){first, MAX(first, last) + 1};
    g_hash_table_add(books->free_positions, free);
    return free;
}

void job_rows_put(struct books *books, JobHistory *job)
{
    g_ptr_array_add(books->jobs, job);
    if (!job->dropped)
        g_hash_table_insert(books->jobs_by_id, GUINT_TO_POINTER(job->row->id), job);
}

void job_rows_add(struct books *books, JobHistory *job, uint32_t count)
{
    uint64_t first = position_at(job->row->submit_time) + (job->row->array_id ? HALF_SECOND : 0);
    struct free_positions *free = find_free(books, first);
    while (free->next + count > free->first + HALF_SECOND)
        free = find_free(books, free->first + 2 * HALF_SECOND);
    free->next += count;
    job->position = free->next - 1;
    job_rows_put(books, job);
}

static JobHistory *unpack_first(const struct books *books, Arena *arena, struct sql_rows rows)
{
    return rows.n_at ? sql_unpack(books->sql, arena, &job_history__descriptor, rows.at[0][0])
                     : NULL;
}

JobHistory *job_rows_read(const struct books *books, Arena *arena, uint64_t position,
                          ProtobufCBinaryData *packed)
{
    struct sql_rows rows =
        sql_select(books->sql, arena, "SELECT detail FROM {job} WHERE position = ?",
                   SQL_ARGUMENTS(sql_key(position)));
    if (packed && rows.n_at)
        *packed = rows.at[0][0].bytes;
    return unpack_first(books, arena, rows);
}

JobHistory *job_rows_take(struct books *books, uint32_t id)
{
    JobHistory *job = g_hash_table_lookup(books->jobs_by_id, GUINT_TO_POINTER(id));
    if (job)
        return job;
    job = unpack_first(
        books, books->arena,
        sql_select(books->sql, books->arena,
                   "SELECT detail FROM {job} WHERE job_id = ? ORDER BY position DESC LIMIT 1",
                   SQL_ARGUMENTS(sql_number(id))));
    if (job)
        job_rows_put(books, job);
    if (job && !books->unseen)
        g_hash_table_add(books->stored_jobs, job);
    return job;
}

JobHistory *job_rows_copy(struct books *books, const JobHistory *job)
{
    JobHistory *copy = arena_memdup(books->arena, job, sizeof *job);
    JobRow *row = copy->row = arena_memdup(books->arena, job->row, sizeof *job->row);
    row->term_states.data = arena_memdup(books->arena, row->term_states.data, row->term_states.len);
    return copy;
}

void job_rows_delete(struct books *books, JobHistory *job)
{
    sql_run(books->sql, "DELETE FROM {job} WHERE position = ?",
            SQL_ARGUMENTS(sql_key(job->position)));
    job->position = 0;
}

void job_rows_remove_tasks(struct books *books, JobHistory *job, const uint32_t *bounds,
                           size_t count)
{
    GArray *tasks = g_hash_table_lookup(books->task_sets, job);
    if (!tasks) {
        tasks = ranges_copy(RANGES(job->row, pending_tasks));
        g_hash_table_insert(books->task_sets, job, tasks);
    }
    ranges_remove_all(tasks, (struct ranges){bounds, count});
    ranges_lend(job->row, pending_tasks, RANGES_OF(tasks));
}

void job_rows_settle_eligibility(JobHistory *job)
{
    JobRow *row = job->row;
    if (row->start_time || row->end_time)
        return;
    bool is_blocked = job->hold || dependency_evaluate(row->spec->dependency,
                                                       row->term_states.data) != TERM_STATE__MET;
    row->eligible_time = is_blocked ? 0 : MAX(job->released_time, row->spec->begin_time);
}

static int64_t task_of(const JobRow *row)
{
    if (row->components)
        return TASK_COMPONENT;
    return row->n_pending_tasks ? TASK_MANY : (int64_t)row->task;
}

static const char *state_of(const JobHistory *job)
{
    const ProtobufCEnumValue *value =
        protobuf_c_enum_descriptor_get_value(&job_state__descriptor, job->row->state);
    return history_was_only_requeued(job) ? "REQUEUED" : value ? value->name : "";
}

/* REPLACE would rewrite every index. */
static void update_job(const struct books *books, const JobHistory *job, Arena *arena)
{
    const JobRow *row = job->row;
    sql_run(books->sql,
            "UPDATE {job} SET span = ?, state = ?, start_time = ?, end_time = ?, name = ?,"
            " account = ?, partitions = ?, cpus = ?, nodes = ?, exit_code = ?, detail = ?"
            " WHERE position = ?",
            SQL_ARGUMENTS(
                sql_number(span_of(row)), sql_text(state_of(job)), sql_number(row->start_time),
                sql_number(row->end_time), sql_text(row->name), sql_text(row->spec->account),
                sql_text(row->partition), sql_number(row->cpus), sql_number(row->node_count),
                sql_number(row->outcome ? row->outcome->exit_code : 0),
                sql_bytes(arena_pack(arena, &job->base)), sql_key(job->position)));
}

static int compare_positions(const void *left, const void *right)
{
    uint64_t a = (*(JobHistory *const *)left)->position,
             b = (*(JobHistory *const *)right)->position;
    return (a > b) - (a < b);
}

static void write_job(const struct books *books, const JobHistory *job, Arena *arena)
{
    const JobRow *row = job->row;
    uint32_t family = row->components ? row->id - row->component : row->array_id;
    sql_run(books->sql, PUT_JOB,
            SQL_ARGUMENTS(
                sql_key(job->position), sql_number(job->dropped ? 0 : row->id), sql_number(family),
                sql_number(task_of(row)), sql_number(span_of(row)), sql_number(row->uid),
                sql_text(state_of(job)), sql_number(row->submit_time), sql_number(row->start_time),
                sql_number(row->end_time), sql_text(row->name), sql_text(row->spec->account),
                sql_text(row->partition), sql_number(row->cpus), sql_number(row->node_count),
                sql_number(row->outcome ? row->outcome->exit_code : 0),
                sql_bytes(arena_pack(arena, &job->base))));
}

void job_rows_write(struct books *books)
{
    g_autoptr(Arena) arena = arena_create();
    g_ptr_array_sort(books->jobs, compare_positions);
    for (guint i = 0; i < books->jobs->len; i++) {
        JobHistory *job = books->jobs->pdata[i];
        job_rows_settle_eligibility(job);
        if (job->position)
            (g_hash_table_contains(books->stored_jobs, job) ? update_job : write_job)(books, job,
                                                                                      arena);
        arena_clear(arena);
    }
    g_ptr_array_set_size(books->jobs, 0);
    g_hash_table_remove_all(books->jobs_by_id);
    g_hash_table_remove_all(books->stored_jobs);
    g_hash_table_remove_all(books->task_sets);
    g_hash_table_remove_all(books->free_positions);
}
