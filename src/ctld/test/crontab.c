/* Jobs that recur, and the milestones that mail tells of, on a virtual clock. */
#include <time.h>

#include "ctld/policy/crontab.h"
#include "ctld/policy/recurrence.h"
#include "ctld/state/customs.h"
#include "ctld/test/rig.h"

enum {
    OWNER = 1000,
    HOUR = 3600,
    RULES = 100,
};

static void set_up(struct rig *rig, const void *data G_GNUC_UNUSED)
{
    rig_init(rig);
    rig_add_node(rig, 4, 4000);
    rig_add_partition(rig, "all", "n1");
    rig->cluster->policy->requeue = true;
    rig->cluster->policy->requeue_delay = 2 * HOUR;
    rig_start(rig);
}

static void tear_down(struct rig *rig, const void *data G_GNUC_UNUSED)
{
    rig_clear(rig);
}

static Recurrence hourly(void)
{
    Recurrence rule = RECURRENCE__INIT;
    rule.minutes = 1;
    rule.hours = rule.days = rule.months = rule.weekdays = UINT32_MAX;
    return rule;
}

/* Returns the id of its one job, which is in that partition; or 0 if it is refused. */
static uint32_t set_table(struct rig *rig, char *partition)
{
    Recurrence rule = hourly();
    Crontab__Entry entry = CRONTAB__ENTRY__INIT;
    Crontab table = CRONTAB__INIT;
    SetCrontab set = SET_CRONTAB__INIT;
    Submit *submit = rig_submission(rig);
    submit->spec->recurrence = &rule;
    arena_append(rig->arena, submit->spec, partitions, partition);
    entry.first_line = entry.last_line = 1;
    table.text = "one\ntwo\nthree";
    table.off_prefix = "#";
    arena_append(rig->arena, &table, entries, &entry);
    arena_append(rig->arena, &set, jobs, submit);
    set.table = &table;
    uint32_t culprit = 0;
    const char *subject;
    crontab_set(rig->policy, &(struct caller){.uid = OWNER}, &set, &culprit, &subject, NULL);
    rig_settle(rig, 0);
    g_assert_cmpuint(culprit, ==, !entry.job);
    return entry.job;
}

static const struct job *await_start(struct rig *rig, uint32_t id)
{
    rig_settle(rig, HOUR - 1 - rig->now % HOUR);
    g_assert_cmpint(state_job(rig->state, id)->progress.state, ==, JOB_STATE__PENDING);
    rig_settle(rig, 1);
    g_assert_cmpint(state_job(rig->state, id)->progress.state, ==, JOB_STATE__RUNNING);
    return state_job(rig->state, id);
}

static void test_recurs(struct rig *rig, const void *data G_GNUC_UNUSED)
{
    uint32_t id = set_table(rig, "all");
    for (uint32_t exit_code = 0; exit_code < 8; exit_code++) {
        rig_end(rig, await_start(rig, id), exit_code);
        if (exit_code % 2) /* between its end and its next time */
            rig_start(rig);
        rig_settle(rig, 1);
    }
    g_assert_cmpint(rig_act(rig, OWNER, ACT_ON_JOBS__ACTION__HOLD, state_job(rig->state, id)), ==,
                    STATUS__JOB_RECURS);
    rig_act(rig, OWNER, ACT_ON_JOBS__ACTION__CANCEL, state_job(rig->state, id));
    rig_settle(rig, 1);
    g_assert_cmpstr(state_crontab(rig->state, OWNER)->text, ==, "one\n#two\nthree");
    g_assert_cmpint(state_job(rig->state, id)->progress.state, ==, JOB_STATE__CANCELLED);
}

static void test_replaced(struct rig *rig, const void *data G_GNUC_UNUSED)
{
    uint32_t old = set_table(rig, "all");
    g_assert_cmpuint(set_table(rig, "missing"), ==, 0);
    const struct job *job = await_start(rig, old);
    uint32_t new = set_table(rig, "all");
    rig_end(rig, job, 0);
    rig_settle(rig, 1);
    g_assert_cmpint(job->progress.state, ==, JOB_STATE__COMPLETED);
    await_start(rig, new);
}

static bool is_at(const Recurrence *rule, time_t moment)
{
    struct tm at;
    gmtime_r(&moment, &at);
    bool by_date = rule->days >> at.tm_mday & 1, by_weekday = rule->weekdays >> at.tm_wday & 1;
    return (rule->minutes >> at.tm_min & 1) && (rule->hours >> at.tm_hour & 1) &&
           (rule->months >> (at.tm_mon + 1) & 1) &&
           (rule->either_day ? by_date || by_weekday : by_date && by_weekday);
}

static void test_next_time(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < RULES; i++) {
        Recurrence rule = RECURRENCE__INIT;
        rule.minutes = UINT64_C(1) << g_rand_int_range(random, 0, 60);
        rule.hours = 1U << g_rand_int_range(random, 0, 24);
        rule.days = g_rand_int(random) | 2;
        rule.months = g_rand_int(random) | 0xaaa;
        rule.weekdays = g_rand_int(random) | 1;
        rule.either_day = g_rand_boolean(random);
        int64_t after = RIG_START_TIME + g_rand_int_range(random, 0, 100000000);
        int64_t expected = after / 60 * 60 + 60;
        while (!is_at(&rule, expected))
            expected += 60;
        g_assert_cmpint(recurrence_next(&rule, after), ==, expected);
    }
}

static size_t count_milestones(const struct rig *rig)
{
    size_t count = 0;
    for (guint i = 0; i < rig->records->len; i++)
        count += ((Record *)rig->records->pdata[i])->what_case == RECORD__WHAT_MILESTONE;
    return count;
}

static void test_milestones(struct rig *rig, const void *data G_GNUC_UNUSED)
{
    Status status;
    Submit *submit = rig_submission(rig);
    submit->spec->time_limit = 1000;
    submit->spec->mail_events = MAIL_TIME_50 | MAIL_TIME_90;
    rig_submit(rig, OWNER, submit, &status);
    rig_settle(rig, 0);
    static const int64_t steps[][2] = {{499, 0}, {1, 1}, {399, 1}, {1, 2}, {50, 2}};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        rig_settle(rig, steps[i][0]);
        g_assert_cmpuint(count_milestones(rig), ==, steps[i][1]);
        rig_start(rig);
    }
}

int main(int argc, char **argv)
{
    g_setenv("TZ", "UTC", true);
    g_test_init(&argc, &argv, NULL);
    g_test_add("/crontab/recurs", struct rig, NULL, set_up, test_recurs, tear_down);
    g_test_add("/crontab/replaced", struct rig, NULL, set_up, test_replaced, tear_down);
    g_test_add_func("/crontab/next-time", test_next_time);
    g_test_add("/crontab/milestones", struct rig, NULL, set_up, test_milestones, tear_down);
    return g_test_run();
}
