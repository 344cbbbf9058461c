#include "dbd/books.h"

#include "dbd/job_records.h"
#include "dbd/job_rows.h"
#include "dbd/payloads.h"
#include "dbd/periods.h"
#include "dbd/postponed.h"
#include "dbd/resync.h"
#include "dbd/schema.h"
#include "dbd/usage.h"
#include "util/error.h"
#include "util/message.h"

enum {
    BUSY_PAGE_RECORDS = 1024,
    MAX_HELD_RECORDS = 1 << 16,
    MAX_UNWRITTEN_RECORDS = 1 << 19,
};

static void set_policy(struct books *books, Policy *policy)
{
    if (!policy->history)
        policy->history = arena_message(books->arena, &history_policy__descriptor);
    g_free(books->policy);
    books->policy = message_clone(policy);
}

static void note_partitions(struct books *books, PartitionConfig *const *partitions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_hash_table_insert(books->default_times, g_strdup(partitions[i]->name),
                            GUINT_TO_POINTER(partitions[i]->default_time));
}

static void list_partitions(const struct books *books, BookNotes *notes)
{
    GHashTableIter times;
    g_hash_table_iter_init(&times, books->default_times);
    for (void *name, *time; g_hash_table_iter_next(&times, &name, &time);) {
        PartitionConfig *partition = arena_message(books->arena, &partition_config__descriptor);
        partition->name = name;
        partition->default_time = GPOINTER_TO_UINT(time);
        if (time)
            arena_append(books->arena, notes, partitions, partition);
    }
}

/* The lock waits for the transaction of a predecessor whose connection the server still holds. */
static const struct sql_value *begin_with_state(struct books *books)
{
    sql_run(books->sql, "$BEGIN", SQL_NO_ARGUMENTS);
    struct sql_rows rows =
        sql_select(books->sql, books->arena,
                   "SELECT journal, committed, detail FROM {books} $LOCKED", SQL_NO_ARGUMENTS);
    return rows.n_at ? rows.at[0] : NULL;
}

static bool load_state(struct books *books, GError **error)
{
    const struct sql_value *state = begin_with_state(books);
    const BookNotes *notes =
        state ? sql_unpack(books->sql, books->arena, &book_notes__descriptor, state[2]) : NULL;
    Policy *policy =
        notes ? sql_unpack(books->sql, books->arena, &policy__descriptor, sql_bytes(notes->policy))
              : NULL;
    sql_run(books->sql, "COMMIT", SQL_NO_ARGUMENTS);
    if (!sql_check(books->sql, error))
        return false;
    if (!policy)
        return fail(error, "the database has lost its cursor");
    books->applied = books->committed = (struct cursor){state[0].number, state[1].number};
    books->notes = *notes;
    books->notes.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&book_notes__descriptor);
    books->notes.policy = (ProtobufCBinaryData){0};
    books->notes.n_partitions = 0;
    books->notes.partitions = NULL;
    note_partitions(books, notes->partitions, notes->n_partitions);
    set_policy(books, policy);
    return true;
}

struct books *books_open(const struct dbd_settings *settings, GError **error)
{
    struct sql *sql = sql_open(&settings->database, settings->cluster, error);
    if (!sql)
        return NULL;
    struct books *books = g_new(struct books, 1);
    *books = (struct books){
        .settings = settings,
        .sql = sql,
        .default_times = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .arrays = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .arena = arena_create(),
        .jobs = g_ptr_array_new(),
        .jobs_by_id = g_hash_table_new(NULL, NULL),
        .stored_jobs = g_hash_table_new(NULL, NULL),
        .task_sets = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .free_positions = g_hash_table_new(position_hash, g_int64_equal),
        .usage = usage_create_table(),
        .usage_arena = arena_create(),
        .postponed = postponed_create(),
        .scratch = arena_create(),
    };
    if (schema_prepare(sql, error) && load_state(books, error))
        return books;
    books_close(books);
    return NULL;
}

void books_close(struct books *books)
{
    sql_close(books->sql);
    g_hash_table_unref(books->default_times);
    g_hash_table_unref(books->arrays);
    g_ptr_array_unref(books->jobs);
    g_hash_table_unref(books->jobs_by_id);
    g_hash_table_unref(books->stored_jobs);
    g_hash_table_unref(books->task_sets);
    g_hash_table_unref(books->free_positions);
    g_hash_table_unref(books->usage);
    g_clear_pointer(&books->unseen, g_hash_table_unref);
    postponed_destroy(books->postponed);
    arena_destroy(books->scratch);
    arena_destroy(books->usage_arena);
    arena_destroy(books->arena);
    g_free(books->last_node_down);
    g_free(books->policy);
    g_free(books);
}

bool books_begin(struct books *books, GError **error)
{
    if (books->begun)
        return true;
    const struct sql_value *state = begin_with_state(books);
    books->begun = g_get_monotonic_time();
    return sql_check(books->sql, error) &&
           ((state && (uint64_t)state[0].number == books->committed.journal &&
             (uint64_t)state[1].number == books->committed.sequence) ||
            fail(error, "another process writes to this cluster's tables"));
}

static void configure(struct books *books, const Cluster *cluster)
{
    set_policy(books, cluster->policy);
    g_hash_table_remove_all(books->default_times);
    note_partitions(books, cluster->partitions, cluster->n_partitions);
}

static void apply_record(struct books *books, Record *record)
{
    if (record->what_case == RECORD__WHAT_CONFIGURED)
        configure(books, record->configured);
    else if (record->what_case == RECORD__WHAT_PARTITION)
        note_partitions(books, &record->partition, 1);
    else if (record->what_case == RECORD__WHAT_BLOB)
        payloads_add_blob(books, record->blob);
    else if (record->what_case == RECORD__WHAT_ARRAY)
        g_hash_table_insert(books->arrays, GUINT_TO_POINTER(record->array->info->id),
                            message_clone(record->array));
    else if (!books->unseen)
        job_records_apply(books, record);
    else
        resync_apply(books, record);
    periods_apply(books, record);
}

static void write_held(struct books *books)
{
    job_rows_write(books);
    arena_clear(books->arena);
    books->held_records = 0;
}

static void write_page(struct books *books)
{
    write_held(books);
    job_records_catch_up(books);
    usage_write(books);
    books->unwritten_records = 0;
}

static bool take_records(struct books *books, const Feed *feed, int64_t now, GError **error)
{
    for (size_t i = 0; i < feed->n_records; i++) {
        ProtobufCBinaryData packed = feed->records[i];
        if (feed->kind == FEED__KIND__RECORDS && !books->unseen &&
            job_records_postpone(books, packed))
            continue;
        Record *record = arena_unpack(books->arena, &record__descriptor, packed.data, packed.len);
        if (!record)
            return fail(error, "the controller sent a record that this release cannot read");
        record->time = record->time ? record->time : now;
        apply_record(books, record);
        books->held_records++;
    }
    books->unwritten_records += feed->n_records;
    return true;
}

bool books_expect_more(const Feed *feed)
{
    return feed->kind == FEED__KIND__RECORDS && !feed->question &&
           feed->n_records >= BUSY_PAGE_RECORDS;
}

bool books_apply(struct books *books, const Feed *feed, int64_t now, GError **error)
{
    bool of_snapshot = feed->kind != FEED__KIND__RECORDS;
    if (books->unwritten_records && (of_snapshot || !feed->n_records))
        write_page(books);
    if (!of_snapshot && feed->through == books->applied.sequence)
        return sql_check(books->sql, error);
    if (!books_begin(books, error))
        return false;
    if (of_snapshot && !books->unseen)
        resync_begin(books, feed->journal);
    if (!take_records(books, feed, now, error))
        return false;
    if (!books_expect_more(feed) || books->unwritten_records >= MAX_UNWRITTEN_RECORDS)
        write_page(books);
    else if (books->held_records >= MAX_HELD_RECORDS)
        write_held(books);
    while (feed->kind == FEED__KIND__SNAPSHOT_END && resync_finish_some(books))
        write_page(books);
    if (!books->unseen)
        books->applied = (struct cursor){feed->journal, feed->through};
    return sql_check(books->sql, error);
}

bool books_commit(struct books *books, GError **error)
{
    if (!books->begun || books->unseen || g_hash_table_size(books->arrays))
        return true;
    write_page(books);
    BookNotes notes = books->notes;
    notes.policy = arena_pack(books->arena, &books->policy->base);
    list_partitions(books, &notes);
    sql_run(books->sql, "UPDATE {books} SET journal = ?, committed = ?, detail = ?",
            SQL_ARGUMENTS(sql_key(books->applied.journal), sql_key(books->applied.sequence),
                          sql_bytes(arena_pack(books->arena, &notes.base))));
    sql_run(books->sql, "COMMIT", SQL_NO_ARGUMENTS);
    arena_clear(books->arena);
    if (!sql_check(books->sql, error))
        return false;
    books->begun = 0;
    books->committed = books->applied;
    return true;
}

bool books_save_amendments(struct books *books, GError **error)
{
    if (!books->jobs->len || books->unwritten_records)
        return true;
    if (!books_begin(books, error))
        return false;
    write_page(books);
    return books_commit(books, error);
}
