/* Queues of more shapes than one pass tries, and other short cuts that only large queues take. */
#include "ctld/state/forgotten.h"
#include "ctld/test/rig.h"

enum {
    ALICE = 1000,
    SHAPES = 7000,
    MEMORY_MIB = 20000,
};

/* n1 has 4 CPUs, and n2 is in a partition of its own. */
static void set_up(struct rig *rig, const void *arg G_GNUC_UNUSED)
{
    rig_init(rig);
    rig_add_node(rig, 4, MEMORY_MIB);
    rig_add_node(rig, 4, MEMORY_MIB);
    rig_add_partition(rig, "batch", "n1");
    rig_add_partition(rig, "debug", "n2");
    rig->budget = (struct budget){1000, 1000};
    rig_start(rig);
}

static void tear_down(struct rig *rig, const void *arg G_GNUC_UNUSED)
{
    rig_clear(rig);
}

static const struct job *submit(struct rig *rig, char *partition, uint32_t cpus, uint64_t mib,
                                uint32_t seconds)
{
    Submit *request = rig_submission(rig);
    JobSpec *spec = request->spec;
    spec->n_partitions = 0;
    arena_append(rig->arena, spec, partitions, partition);
    spec->time_limit = seconds;
    spec->resources->cpus_per_task = cpus;
    spec->resources->memory = arena_message(rig->arena, &memory__descriptor);
    spec->resources->memory->scope = MEMORY__SCOPE__PER_NODE;
    spec->resources->memory->mib = mib;
    return state_job(rig->state, rig_submit(rig, ALICE, request, NULL));
}

static void queue_wide_jobs(struct rig *rig)
{
    for (uint32_t i = 1; i <= SHAPES; i++)
        submit(rig, "batch", 4, i, 3600);
}

static void test_a_newcomer_starts_in_one_pass(struct rig *rig, const void *arg G_GNUC_UNUSED)
{
    queue_wide_jobs(rig);
    rig_settle(rig, 0);
    const struct job *job = submit(rig, "debug", 1, 1, 60);
    policy_run(rig->policy);
    g_assert_cmpint(job->progress.state, ==, JOB_STATE__RUNNING);
    g_assert_cmpuint(rig->policy->last_pass.tried, <, SHAPES);
}

static void test_the_last_job_is_reached(struct rig *rig, const void *arg G_GNUC_UNUSED)
{
    submit(rig, "batch", 3, 1, 3600);
    const struct job *small = submit(rig, "batch", 1, 1, 3600);
    queue_wide_jobs(rig);
    const struct job *too_long = submit(rig, "batch", 1, 2, 7200);
    const struct job *last = submit(rig, "batch", 1, 3, 60);
    const struct job *apart = submit(rig, "debug", 4, 1, 60);
    const struct job *after = submit(rig, "debug", 4, 2, 60);
    rig_settle(rig, 0);
    g_assert_true(job_is_waiting(last) && !job_is_waiting(apart) && job_is_waiting(after));
    rig_end(rig, small, 0);
    rig_end(rig, apart, 0);
    rig_settle(rig, 0);
    g_assert_true(job_is_waiting(too_long) && !job_is_waiting(last) && !job_is_waiting(after));
}

static void test_jobs_leave_during_a_round(struct rig *rig, const void *arg G_GNUC_UNUSED)
{
    queue_wide_jobs(rig);
    const struct job *apart = submit(rig, "debug", 4, 1, 60);
    const struct job *after = submit(rig, "debug", 4, 2, 60);
    rig_settle(rig, 0);
    rig_end(rig, apart, 0);
    policy_run(rig->policy);
    for (uint32_t id = SHAPES / 2; id < SHAPES - 100; id++)
        rig_act(rig, ALICE, ACT_ON_JOBS__ACTION__CANCEL, state_job(rig->state, id));
    rig_settle(rig, 0);
    g_assert_cmpint(after->progress.state, ==, JOB_STATE__RUNNING);
}

static void test_old_ids_are_forgotten(struct rig *rig, const void *arg G_GNUC_UNUSED)
{
    forgotten_note(rig->state, 7, JOB_FAILED);
    forgotten_note(rig->state, 1 << 22, JOB_SUCCEEDED);
    g_assert_cmpint(forgotten_recall(rig->state, 7), ==, JOB_FAILED);
    forgotten_note(rig->state, 1 << 23, JOB_FAILED);
    g_assert_cmpint(forgotten_recall(rig->state, 7), ==, JOB_UNKNOWN);
    g_autoptr(GArray) ids = forgotten_list(rig->state, JOB_SUCCEEDED);
    g_assert_true(ranges_equal(RANGES_OF(ids), (struct ranges){(uint32_t[]){1 << 22, 1 << 22}, 2}));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/depths/newcomer", struct rig, NULL, set_up, test_a_newcomer_starts_in_one_pass,
               tear_down);
    g_test_add("/depths/last-job", struct rig, NULL, set_up, test_the_last_job_is_reached,
               tear_down);
    g_test_add("/depths/jobs-leave", struct rig, NULL, set_up, test_jobs_leave_during_a_round,
               tear_down);
    g_test_add("/depths/old-ids", struct rig, NULL, set_up, test_old_ids_are_forgotten, tear_down);
    return g_test_run();
}
