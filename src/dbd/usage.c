#include "dbd/usage.h"

#include "dbd/job_rows.h"
#include "dbd/schema.h"
#include "model/tres.h"
#include "util/codec.h"
#include "util/ranges.h"

enum {
    JOBS_AT_ONCE = 1024
};

#define MAX_JOULES (UINT64_C(1) << 50) /* of a job, so that sums cannot overflow */

struct gain {
    int64_t series, start, scale;
    int64_t amount;
    ProtobufCBinaryData key;
};

static guint hash_gain(const void *memory)
{
    const struct gain *gain = memory;
    return (guint)(gain->series + gain->start * 31 + gain->scale);
}

static gboolean same_gain(const void *left, const void *right)
{
    const struct gain *a = left, *b = right;
    return a->series == b->series && a->start == b->start && a->scale == b->scale;
}

GHashTable *usage_create_table(void)
{
    return g_hash_table_new(hash_gain, same_gain);
}

static void add_gain(struct books *books, struct gain gain)
{
    struct gain *sum = g_hash_table_lookup(books->usage, &gain);
    if (sum) {
        sum->amount += gain.amount;
        return;
    }
    gain.key.data = arena_memdup(books->usage_arena, gain.key.data, gain.key.len);
    g_hash_table_add(books->usage, arena_memdup(books->usage_arena, &gain, sizeof gain));
}

static void spread(const struct usage_flow *flow, void *arg)
{
    struct books *books = arg;
    g_auto(Packed) key;
    packed_fill(&key, &flow->key);
    struct gain gain = {schema_digest(key.bytes.data, key.bytes.len, 0).number, .key = key.bytes};
    for (int daily = 0; daily <= 1; daily++) {
        int64_t length = daily ? USAGE_DAY : USAGE_HOUR, from = flow->from, to = flow->to;
        gain.scale = usage_scale(flow->key.kind, daily);
        for (gain.start = from - from % length; gain.start < to; gain.start += length) {
            gain.amount = flow->rate * (MIN(to, gain.start + length) - MAX(from, gain.start));
            add_gain(books, gain);
        }
    }
}

static UsageKey key_of(const JobHistory *job, UsageKey__Kind kind)
{
    const JobRow *row = job->row;
    UsageKey key = USAGE_KEY__INIT;
    key.kind = kind;
    if (kind >= USAGE_KEY__KIND__TOTAL) {
        key.reservation_id = job->reservation_id;
        return key;
    }
    key.account = row->spec->account;
    key.wckey = row->spec->wckey;
    if (kind != USAGE_KEY__KIND__BY_USER) {
        key.partition = row->partition;
        key.job_cpus = row->cpus;
        return key;
    }
    key.uid = row->uid;
    key.association = row->spec->association_id;
    key.qos = row->spec->qos;
    key.reservation = job->reservation;
    return key;
}

void usage_count_start(struct books *books, const JobHistory *job)
{
    int64_t start = job->row->start_time;
    spread(&(struct usage_flow){key_of(job, USAGE_KEY__KIND__JOB_COUNT), 1, start, start + 1},
           books);
}

static void visit_wait(const JobHistory *job, int64_t until, usage_visitor *visit, void *arg)
{
    const JobRow *row = job->row;
    uint64_t cpus = row->cpus * MAX(ranges_size(RANGES(row, pending_tasks)), 1);
    if (!row->start_time && row->eligible_time && row->eligible_time < until)
        visit(&(struct usage_flow){key_of(job, USAGE_KEY__KIND__WAITED),
                                   (int64_t)MIN(cpus, UINT32_MAX), row->eligible_time, until},
              arg);
}

static void visit_run(const JobHistory *job, UsageKey__Kind kind, int64_t until,
                      usage_visitor *visit, void *arg)
{
    struct usage_flow flow = {key_of(job, kind), job->row->cpus, job->uncharged_since, until};
    if (!flow.from || flow.from >= until)
        return;
    if (kind == USAGE_KEY__KIND__BY_SIZE) {
        visit(&flow, arg);
        return;
    }
    for (size_t i = 0; i < job->allocated->n_items; i++) {
        flow.key.tres = job->allocated->items[i]->name;
        /* A GRES may be counted in bytes, and its sums must not overflow. */
        flow.rate = (int64_t)MIN(job->allocated->items[i]->count, INT64_C(1) << 36);
        visit(&flow, arg);
    }
}

void usage_charge(struct books *books, JobHistory *job, int64_t until)
{
    visit_run(job, USAGE_KEY__KIND__BY_SIZE, until, spread, books);
    visit_run(job, USAGE_KEY__KIND__BY_USER, until, spread, books);
    visit_run(job, USAGE_KEY__KIND__TOTAL, until, spread, books);
    job->uncharged_since = 0;
}

/* Rates are whole numbers, so the first seconds get a joule more. */
void usage_charge_energy(struct books *books, JobHistory *job)
{
    const JobRow *row = job->row;
    int64_t joules = (int64_t)MIN(history_joules(job), MAX_JOULES) - (int64_t)job->charged_joules;
    if (joules <= 0 || !row->start_time || !row->end_time)
        return;
    int64_t from = row->start_time, seconds = MAX(row->end_time - from, 1);
    UsageKey key = key_of(job, USAGE_KEY__KIND__BY_USER);
    key.tres = HISTORY_ENERGY;
    job->charged_joules += (uint64_t)joules;
    spread(&(struct usage_flow){key, joules / seconds, from, from + seconds}, books);
    if (joules % seconds)
        spread(&(struct usage_flow){key, 1, from, from + joules % seconds}, books);
}

void usage_charge_wait(struct books *books, const JobHistory *job, int64_t until)
{
    visit_wait(job, until, spread, books);
}

static void write_gain(struct sql *sql, const struct gain *gain)
{
    struct sql_value scale = sql_number(gain->scale), start = sql_number(gain->start),
                     series = sql_number(gain->series);
    int64_t before = sql_select_number(
        sql, "SELECT amount FROM {usage} WHERE scale = ? AND start_time = ? AND series = ?",
        SQL_ARGUMENTS(scale, start, series));
    if (!before && gain->scale % 2)
        sql_run(sql, PUT_SERIES, SQL_ARGUMENTS(series, sql_bytes(gain->key)));
    sql_run(sql, PUT_USAGE, SQL_ARGUMENTS(scale, start, series, sql_number(before + gain->amount)));
}

void usage_write(struct books *books)
{
    GHashTableIter gains;
    g_hash_table_iter_init(&gains, books->usage);
    for (void *gain; g_hash_table_iter_next(&gains, &gain, NULL);)
        write_gain(books->sql, gain);
    g_hash_table_remove_all(books->usage);
    arena_clear(books->usage_arena);
}

void usage_visit_uncharged(const struct books *books, UsageKey__Kind kind, int64_t until,
                           usage_visitor *visit, void *arg)
{
    g_autoptr(Arena) arena = arena_create();
    bool waits = kind == USAGE_KEY__KIND__WAITED;
    struct sql_value after = sql_number(0);
    if (kind == USAGE_KEY__KIND__JOB_COUNT)
        return;
    for (size_t count = JOBS_AT_ONCE; count == JOBS_AT_ONCE; arena_clear(arena)) {
        struct sql_rows rows = sql_select(
            books->sql, arena,
            "SELECT position, detail FROM {job} WHERE span = ? AND position > ? AND position < ?"
            " ORDER BY position LIMIT ?",
            SQL_ARGUMENTS(sql_number(waits ? SPAN_WAITING : SPAN_RUNNING), after,
                          sql_key(position_at(until + POSITION_SLACK_SECONDS)),
                          sql_number(JOBS_AT_ONCE)));
        for (count = 0; count < rows.n_at; count++) {
            const JobHistory *job =
                sql_unpack(books->sql, arena, &job_history__descriptor, rows.at[count][1]);
            if (job && waits)
                visit_wait(job, until, visit, arg);
            else if (job)
                visit_run(job, kind, until, visit, arg);
            after = rows.at[count][0];
        }
    }
}

UsageKey *usage_find_key(const struct books *books, int64_t series, Arena *arena)
{
    struct sql_rows rows = sql_select(books->sql, arena, "SELECT detail FROM {series} WHERE id = ?",
                                      SQL_ARGUMENTS(sql_number(series)));
    return rows.n_at ? sql_unpack(books->sql, arena, &usage_key__descriptor, rows.at[0][0]) : NULL;
}
