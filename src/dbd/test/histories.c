/* The controller's own seeded histories, followed through crashes and gaps. Its state is the
 * oracle. */
#include "ctld/state/query.h"
#include "ctld/state/state.h"
#include "ctld/test/workload.h"
#include "dbd/query/filter.h"
#include "dbd/test/desk.h"
#include "proto/record.h"
#include "util/log.h"
#include "util/message.h"

enum {
    SEEDS = 25,
    HOUR = 3600,
    BUSY_RECORDS = 1024,
};

static void make_history(struct rig *rig, GRand *random, int64_t start)
{
    rig_init(rig);
    rig->now = start;
    workload_configure(rig, random);
    rig_start(rig);
    for (int step = 0; step < 250; step++) {
        workload_step(rig, random);
        if (g_rand_boolean(random))
            rig_settle(rig,
                       g_rand_int_range(random, 0, g_rand_int_range(random, 0, 30) ? 20 : 90000));
    }
    rig_settle(rig, 1);
}

static void follow_through_crashes(struct desk *desk, const GPtrArray *records, size_t end,
                                   GRand *random)
{
    for (size_t at; (at = desk->books->applied.sequence) < end;) {
        size_t count = g_rand_int_range(random, 1, 60);
        desk_feed(desk, (Record **)records->pdata + at, MIN(count, end - at));
        if (g_rand_boolean(random))
            desk_commit(desk);
        if (!g_rand_int_range(random, 0, 6))
            desk_reopen(desk);
    }
}

static void check_row(const JobHistory *history, const struct job *job, int64_t now)
{
    const JobRow *row = history->row;
    const Progress *progress = &job->progress;
    g_assert_cmpuint(row->restarts, ==, progress->attempt);
    g_assert_cmpuint(row->uid, ==, job->uid);
    g_assert_cmpstr(row->name, ==, job_name(job));
    g_assert_cmpint(row->completing, ==, progress->completing);
    g_assert_cmpint(row->end_time, ==, progress->end_time);
    g_assert_true(history->requeued ? progress->state == JOB_STATE__PENDING
                                    : progress->state == row->state);
    g_assert_cmpint(row->start_time, ==, job->placement ? progress->start_time : 0);
    g_assert_cmpstr(row->nodes, ==, job->placement ? job->placement->allocation->nodes : "");
    if (job->placement)
        g_assert_cmpuint(history_run_time(history, now), ==, job_run_time(job, now));
    if (job_is_array_rest(job))
        g_assert_true(ranges_equal(RANGES(row, pending_tasks), RANGES_OF(job->array->pending)));
    else
        g_assert_cmpuint(row->task, ==, job->array ? job->task : 0);
}

static void check_against_state(struct desk *desk, const struct rig *rig)
{
    g_autoptr(GPtrArray) rows = desk_list(desk, desk_everything(), NULL);
    g_autoptr(GHashTable) last = g_hash_table_new(NULL, NULL);
    size_t open = 0;
    for (guint i = 0; i < rows->len; i++) {
        JobHistory *history = rows->pdata[i];
        open += !history->row->end_time;
        if (!history->dropped)
            g_hash_table_insert(last, GUINT_TO_POINTER(history->row->id), history);
    }
    FOR_EACH_JOB (job, rig->state->jobs) {
        const JobHistory *history = g_hash_table_lookup(last, GUINT_TO_POINTER(job->id));
        g_assert_nonnull(history);
        check_row(history, job, rig->now);
        open -= !job->progress.end_time;
    }
    g_assert_cmpuint(open, ==, 0);
}

static uint64_t sum_usage(struct desk *desk, UsageKey__Kind kind, int64_t start, int64_t end)
{
    SumUsage sum = SUM_USAGE__INIT;
    HistoryQuery query = HISTORY_QUERY__INIT;
    query.call_case = HISTORY_QUERY__CALL_USAGE;
    query.usage = &sum;
    sum.kind = kind;
    sum.start = start;
    sum.end = end;
    const UsageSums *sums = desk_ask(desk, &query)->usage;
    uint64_t total = 0;
    for (size_t i = 0; i < sums->n_sums; i++) {
        if (kind != USAGE_KEY__KIND__BY_USER || !strcmp(sums->sums[i]->key->tres, "cpu"))
            total += sums->sums[i]->amount;
    }
    return total;
}

/* Returns how many runs there were. */
static size_t check_usage(struct desk *desk, const GPtrArray *records, GRand *random)
{
    g_autoptr(GPtrArray) rows = desk_list(desk, desk_everything(), NULL);
    int64_t end = desk->now + HOUR, middle = g_rand_int_range(random, RIG_START_TIME, (gint32)end);
    uint64_t cpu_seconds = 0, starts = 0, runs = 0;
    for (guint i = 0; i < records->len; i++)
        starts += ((Record *)records->pdata[i])->what_case == RECORD__WHAT_STARTED;
    for (guint i = 0; i < rows->len; i++) {
        const JobHistory *job = rows->pdata[i];
        cpu_seconds += (uint64_t)history_run_time(job, desk->now) * job->row->cpus;
        runs += job->row->start_time != 0;
    }
    g_assert_cmpuint(runs, ==, starts);
    for (UsageKey__Kind kind = 0; kind <= USAGE_KEY__KIND__JOB_COUNT; kind++)
        g_assert_cmpuint(sum_usage(desk, kind, 0, middle) + sum_usage(desk, kind, middle, end), ==,
                         kind == USAGE_KEY__KIND__JOB_COUNT ? starts : cpu_seconds);
    return runs;
}

/* The indexes must find every job that a look at each would. */
static void check_window(struct desk *desk, const GPtrArray *all, GRand *random)
{
    ListHistory list = desk_everything();
    const JobHistory *sample = all->pdata[g_rand_int_range(random, 0, (gint32)all->len)];
    list.start = g_rand_boolean(random)
                     ? sample->row->end_time
                     : g_rand_int_range(random, RIG_START_TIME, (gint32)desk->now);
    list.end = list.start + g_rand_int_range(random, 1, 50000);
    list.by_submission = g_rand_boolean(random);
    list.states = g_rand_boolean(random) ? 0 : g_rand_int(random) & 0x7ff;
    if (g_rand_boolean(random))
        list.states &= ~0U << JOB_STATE__COMPLETED;
    list.requeued = list.states && g_rand_boolean(random);
    list.uids = &sample->row->uid;
    list.n_uids = g_rand_boolean(random);
    g_autoptr(Filter) filter = filter_create(&list, NULL, NULL);
    g_autoptr(GPtrArray) found = desk_list(desk, list, NULL);
    guint count = 0;
    for (guint i = 0; i < all->len; i++) {
        if (!filter_passes(filter, all->pdata[i]))
            continue;
        g_assert_cmpuint(count, <, found->len);
        g_assert_true(message_equal(found->pdata[count++], all->pdata[i]));
    }
    g_assert_cmpuint(count, ==, found->len);
}

static void test_following(void)
{
    size_t runs = 0;
    for (uint32_t seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct rig rig;
        struct desk desk;
        g_test_message("seed %u", seed);
        make_history(&rig, random, RIG_START_TIME);
        desk_open(&desk);
        desk.now = rig.now;
        follow_through_crashes(&desk, rig.records, rig.records->len, random);
        check_against_state(&desk, &rig);
        runs += check_usage(&desk, rig.records, random);
        g_autoptr(GPtrArray) all = desk_list(&desk, desk_everything(), NULL);
        for (int i = 0; i < 20 && all->len; i++)
            check_window(&desk, all, random);
        desk_close(&desk);
        rig_clear(&rig);
    }
    g_assert_cmpuint(runs, >, 10 * (size_t)SEEDS);
}

static void keep_record(Record *record, void *records)
{
    g_ptr_array_add(records, message_clone(record));
}

/* A part of the journal is followed, a part is lost, and the rest comes after a snapshot. */
static void test_gaps(void)
{
    for (uint32_t seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GPtrArray) snapshot = g_ptr_array_new_with_free_func(g_free);
        struct rig rig;
        struct desk desk;
        g_test_message("seed %u", seed);
        make_history(&rig, random, RIG_START_TIME);
        state_describe(rig.state, keep_record, snapshot);
        size_t through = rig.records->len;
        desk_open(&desk);
        desk.now = rig.now;
        follow_through_crashes(&desk, rig.records,
                               seed % 5 ? through - g_rand_int_range(random, 0, 120) % through : 0,
                               random);
        desk_feed_snapshot(&desk, (Record **)snapshot->pdata, snapshot->len, through);
        desk_commit(&desk);
        check_against_state(&desk, &rig);
        for (int step = 0; step < 50; step++, rig_settle(&rig, 3))
            workload_step(&rig, random);
        desk.now = rig.now;
        follow_through_crashes(&desk, rig.records, rig.records->len, random);
        check_against_state(&desk, &rig);
        desk_close(&desk);
        rig_clear(&rig);
    }
}

/* Records of no account make each feed a busy one. Returns how many left something postponed. */
static size_t follow_busily(struct desk *desk, const GPtrArray *records, GRand *random)
{
    Record padding = RECORD(PURGED, purged, 1), *page[BUSY_RECORDS];
    size_t behind = 0;
    for (size_t at = 0; at < records->len;) {
        size_t count = g_rand_int_range(random, 1, 60);
        for (size_t i = 0; i < BUSY_RECORDS; i++)
            page[i] = i < count && at < records->len ? records->pdata[at++] : &padding;
        desk_feed(desk, page, BUSY_RECORDS);
        behind += desk->books->held_records < desk->books->unwritten_records;
        if (!g_rand_int_range(random, 0, 12))
            desk_commit(desk);
    }
    return behind;
}

static void check_same(const GPtrArray *a, const GPtrArray *b)
{
    g_assert_cmpuint(a->len, ==, b->len);
    for (guint i = 0; i < a->len; i++)
        g_assert_true(message_equal(a->pdata[i], b->pdata[i]));
}

static void check_same_books(struct desk *a, struct desk *b)
{
    g_autoptr(GPtrArray) a_steps = g_ptr_array_new();
    g_autoptr(GPtrArray) b_steps = g_ptr_array_new();
    g_autoptr(GPtrArray) a_rows = desk_list(a, desk_everything(), a_steps);
    g_autoptr(GPtrArray) b_rows = desk_list(b, desk_everything(), b_steps);
    check_same(a_rows, b_rows);
    check_same(a_steps, b_steps);
    for (UsageKey__Kind kind = 0; kind <= USAGE_KEY__KIND__JOB_COUNT; kind++)
        g_assert_cmpuint(sum_usage(a, kind, 0, a->now), ==, sum_usage(b, kind, 0, b->now));
}

/* Each history uses the ids of the one before it again. */
static void test_busy_feeds(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct desk calm, busy;
    size_t behind = 0;
    desk_open(&calm);
    desk_open(&busy);
    calm.now = RIG_START_TIME;
    for (int round = 0; round < SEEDS; round++) {
        struct rig rig;
        make_history(&rig, random, calm.now + 1);
        calm.now = busy.now = rig.now;
        for (guint i = 0; i < rig.records->len; i++)
            desk_feed(&calm, (Record **)rig.records->pdata + i, 1);
        behind += follow_busily(&busy, rig.records, random);
        rig_clear(&rig);
    }
    desk_commit(&busy);
    g_assert_cmpuint(behind, >, SEEDS);
    check_same_books(&calm, &busy);
    desk_close(&busy);
    desk_close(&calm);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    log_set_level(LOG_LEVEL_ERROR);
    g_test_add_func("/accounting/follows-the-controller-through-crashes", test_following);
    g_test_add_func("/accounting/starts-again-from-a-snapshot", test_gaps);
    g_test_add_func("/accounting/busy-feeds-give-the-same-rows", test_busy_feeds);
    return g_test_run();
}
