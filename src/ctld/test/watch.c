/* What the controller keeps for watchers, against plain recounts in random histories. */
#include <string.h>

#include "ctld/state/query.h"
#include "ctld/state/state.h"
#include "ctld/test/workload.h"
#include "ctld/watch/chronicle.h"
#include "ctld/watch/job_census.h"
#include "ctld/watch/node_census.h"
#include "ctld/watch/use_history.h"
#include "util/histogram.h"
#include "util/hostlist.h"
#include "util/message.h"

enum {
    SMALL_CHRONICLE_BYTES = 64 << 10
};

struct watched {
    struct rig rig;      /* first */
    struct state *state; /* a copy that outlasts the rig's restarts */
    struct job_census *census;
    struct chronicle *chronicle;
};

static void foresee(struct rig *rig, const Record *record)
{
    struct watched *watched = (struct watched *)rig;
    if (watched->census)
        job_census_foresee(watched->census, record);
    chronicle_note(watched->chronicle, watched->state, record, rig->records->len + 1);
    state_apply(watched->state, record, (struct record_place){0});
}

static void watched_init(struct watched *watched, size_t bytes)
{
    *watched = (struct watched){.state = state_create(), .chronicle = chronicle_create(bytes)};
    rig_init(&watched->rig);
    watched->rig.before_record = foresee;
    chronicle_keep_open(watched->chronicle, (struct bookmark){0});
}

static void watched_clear(struct watched *watched)
{
    g_clear_pointer(&watched->census, job_census_destroy);
    chronicle_destroy(watched->chronicle);
    state_destroy(watched->state);
    rig_clear(&watched->rig);
}

static void check_same(const struct job_census *kept, const struct job_census *fresh,
                       const char *partition, const uint32_t *uid)
{
    JobCounts a = job_census_counts(kept, partition, uid),
              b = job_census_counts(fresh, partition, uid);
    g_assert_true(message_equal(&a, &b));
}

static void check_counts(const struct state *state, const struct job_census *kept, uint32_t uid)
{
    struct job_census *fresh = job_census_create(state, true);
    g_assert_true(job_census_advance(fresh, SIZE_MAX));
    JobCounts all = job_census_counts(kept, WHOLE_CLUSTER, NULL);
    g_assert_cmpuint(all.pending, ==, state->waiting_jobs + state->folded_tasks);
    g_assert_cmpuint(all.running + all.suspended + all.completing, ==,
                     g_hash_table_size(state->active_jobs));
    check_same(kept, fresh, WHOLE_CLUSTER, NULL);
    for (guint i = 0; i < state->partitions->len; i++) {
        const char *name = ((struct partition *)state->partitions->pdata[i])->config->name;
        check_same(kept, fresh, name, NULL);
        check_same(kept, fresh, name, &uid);
    }
    job_census_destroy(fresh);
}

static struct chronicle *replay(const GPtrArray *records, guint second_segment)
{
    struct chronicle *chronicle = chronicle_create(CHRONICLE_BYTES);
    struct state *state = state_create();
    for (guint i = 0; i < records->len; i++) {
        struct record_place place = {.file = i + 1 < second_segment ? 1 : second_segment};
        chronicle_replay(chronicle, state, records->pdata[i], place);
        state_apply(state, records->pdata[i], place);
    }
    state_destroy(state);
    return chronicle;
}

/* Each cursor of the one leads, in the other, to the same next event. */
static size_t check_replay(const struct watched *watched, GRand *random)
{
    const GPtrArray *records = watched->rig.records;
    struct chronicle *again = replay(records, between(random, 1, (int32_t)records->len));
    struct chronicle_reader live, resumed;
    size_t events = 0;
    g_assert_true(chronicle_seek(watched->chronicle, (struct bookmark){0}, &live));
    for (;; events++) {
        g_assert_true(chronicle_seek(again, live.place, &resumed));
        const struct chronicle_entry *a = chronicle_read(&live, records->len);
        const struct chronicle_entry *b = chronicle_read(&resumed, records->len);
        g_assert_true(!a == !b);
        if (!a)
            break;
        g_assert_cmpmem(a, sizeof *a + a->length, b, sizeof *b + b->length);
    }
    chronicle_destroy(again);
    return events;
}

static void test_histories(void)
{
    size_t checks = 0, events = 0;
    for (uint32_t seed = 1; seed <= (g_test_slow() ? 2000 : 25); seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct watched watched;
        struct rig *rig = &watched.rig;
        watched_init(&watched, CHRONICLE_BYTES);
        workload_configure(rig, random);
        rig_start(rig);
        for (int step = 0; step < 300; step++) {
            workload_step(rig, random);
            rig_settle(rig, between(random, 0, 12));
            if (!watched.census || one_in(random, 100)) {
                g_clear_pointer(&watched.census, job_census_destroy);
                watched.census = job_census_create(watched.state, true);
            }
            const struct job *job = any_job(rig, random, NULL);
            if (one_in(random, 2) && job_census_advance(watched.census, 5) && job && ++checks)
                check_counts(rig->state, watched.census, job->uid);
        }
        events += check_replay(&watched, random);
        watched_clear(&watched);
    }
    g_assert_cmpuint(MIN(checks, events), >, 1000);
}

static void submit_jobs(struct rig *rig, int count)
{
    while (count--)
        g_assert_cmpuint(rig_submit(rig, 1000, rig_submission(rig), &(Status){0}), >, 0);
}

static struct bookmark end_of(const struct rig *rig)
{
    return (struct bookmark){rig->records->len, rig->now};
}

static void test_expiry(void)
{
    struct watched watched;
    struct chronicle_reader reader;
    struct rig *rig = &watched.rig;
    watched_init(&watched, SMALL_CHRONICLE_BYTES);
    rig_add_node(rig, 1, 1000);
    rig_add_partition(rig, "p", "n1");
    rig_start(rig);
    struct bookmark old = end_of(rig), recent = old;
    for (int round = 0; round < 20; round++) {
        chronicle_keep_open(watched.chronicle, recent = end_of(rig));
        submit_jobs(rig, 100);
        g_assert_true(chronicle_seek(watched.chronicle, recent, &reader));
        g_assert_null(chronicle_read(&reader, recent.sequence)); /* none is durable yet */
        for (int i = 1; i <= 100; i++)
            g_assert_cmpuint(chronicle_read(&reader, UINT32_MAX)->job, ==, round * 100 + i);
    }
    g_assert_false(chronicle_seek(watched.chronicle, old, &reader));
    submit_jobs(rig, 2000);
    g_assert_false(chronicle_is_open(watched.chronicle));
    chronicle_keep_open(watched.chronicle, end_of(rig));
    g_assert_false(chronicle_seek(watched.chronicle, recent, &reader));
    g_assert_true(chronicle_seek(watched.chronicle, end_of(rig), &reader));
    watched_clear(&watched);
}

static void test_nodes_in_slices(void)
{
    struct rig rig;
    rig_init(&rig);
    for (int i = 0; i < 2500; i++)
        rig_add_node(&rig, 2, 1000);
    rig_add_gres(&rig, rig.cluster->nodes[2000], "big", 4);
    rig_add_partition(&rig, "p", "n[1000-1030,2001]");
    rig_start(&rig);
    Submit *submit = rig_submission(&rig);
    rig_ask_gpus(&rig, submit->spec->resources, 3, GRES_REQUEST__SCOPE__PER_NODE);
    rig_submit(&rig, 1000, submit, &(Status){0});
    rig_settle(&rig, 1);
    struct node_census *census = node_census_create(rig.state);
    int turns = 1;
    while (!node_census_advance(census, rig.policy))
        turns++;
    const Census *partition = census->partitions[0];
    const uint32_t places[] = {999, 1029, 2000, 2000};
    g_assert_cmpint(turns, ==, 3);
    g_assert_cmpint(hostlist_count(census->map.names, NULL), ==, 2500);
    g_assert_cmpuint(census->cluster->by_state[CAPACITY__STATE__IDLE]->nodes, ==, 2499);
    g_assert_cmpuint(census->map.gpu_percents.data[2000], ==, 75);
    g_assert_cmpmem(partition->nodes, partition->n_nodes * sizeof *places, places, sizeof places);
    g_assert_cmpuint(partition->total->cpus, ==, 64);
    g_assert_cmpuint(partition->gpus[0]->idle, ==, 1);
    node_census_destroy(census);
    rig_clear(&rig);
}

static void test_history_of_two_days(void)
{
    g_autoptr(Arena) arena = arena_create();
    struct state *state = state_create();
    struct use_history history = {0};
    Capacity total = CAPACITY__INIT;
    total.cpus = 100;
    for (uint64_t hour = 0; hour <= 48; total.used_cpus = ++hour)
        use_history_take(&history, state, &total, hour * 3600 * 1000, (int64_t)hour * 3600);
    const UseHistory *day = use_history_describe(&history, UINT32_MAX, arena);
    g_assert_cmpuint(day->n_cpu_permilles * day->step, ==, 86400);
    g_assert_cmpuint(day->cpu_permilles[0], ==, 250);
    g_assert_cmpuint(day->cpu_permilles[359], ==, 480);
    g_assert_cmpuint(use_history_describe(&history, 60, arena)->n_pending, ==, 6);
    use_history_clear(&history);
    state_destroy(state);
}

static void test_buckets(void)
{
    struct histogram histogram = {0};
    histogram_add(&histogram, BRIEF_FIRST_BOUND, 0);
    histogram_add(&histogram, BRIEF_FIRST_BOUND, UINT32_MAX);
    for (unsigned i = 0; i < HISTOGRAM_BOUNDS; i++) {
        histogram_add(&histogram, BRIEF_FIRST_BOUND, histogram_bound(BRIEF_FIRST_BOUND, i));
        g_assert_cmpuint(histogram.counts[i], ==, 2);
        histogram_add(&histogram, BRIEF_FIRST_BOUND, histogram_bound(BRIEF_FIRST_BOUND, i) + 1);
    }
    g_assert_cmpuint(histogram.counts[HISTOGRAM_BOUNDS], ==, 2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/watch/counts-and-events-in-random-histories", test_histories);
    g_test_add_func("/watch/expiry", test_expiry);
    g_test_add_func("/watch/nodes-in-slices", test_nodes_in_slices);
    g_test_add_func("/watch/history-of-two-days", test_history_of_two_days);
    g_test_add_func("/watch/buckets", test_buckets);
    return g_test_run();
}
