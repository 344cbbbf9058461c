/* Jobs that come from another scheduler, and those that wait for what stays there. */
#include "ctld/policy/import.h"
#include "ctld/state/state.h"
#include "ctld/test/rig.h"
#include "proto/status.h"

enum {
    OWNER = 1000,
    STAYS = 40,
    MOVES = 41,
};

static uint32_t only_task[] = {0, 0};

#define REMNANT_OF(job, fate)                                                              \
    (&(Remnant){PROTOBUF_C_MESSAGE_INIT(&remnant__descriptor), .id = (job), .n_##fate = 2, \
                .fate = only_task})

static void set_up(struct rig *rig, const void *data G_GNUC_UNUSED)
{
    rig_init(rig);
    rig_add_node(rig, 4, 4000);
    rig_add_partition(rig, "all", "n1");
    rig->cluster->policy->default_memory->mib = 100;
    rig->cluster->policy->min_job_age = 30;
    rig_start(rig);
    import_last_job_id(rig->policy, MOVES + 1);
    import_remnant(rig->policy, REMNANT_OF(STAYS, running));
    import_remnant(rig->policy, REMNANT_OF(MOVES, waiting));
}

static void tear_down(struct rig *rig, const void *data G_GNUC_UNUSED)
{
    rig_clear(rig);
}

static Status move(struct rig *rig, uint32_t id)
{
    g_autoptr(GError) error = NULL;
    Import__Job job = IMPORT__JOB__INIT;
    job.id = id;
    job.uid = job.gid = OWNER;
    job.submit = rig_submission(rig);
    rig_depend(rig, job.submit->spec, DEPENDENCY__TERM__KIND__SUCCEEDED, STAYS);
    import_job(rig->policy, &job, &error);
    rig_settle(rig, 1);
    return error ? error->code : STATUS__OK;
}

static bool runs(const struct rig *rig, uint32_t id)
{
    return job_holds_nodes(state_job(rig->state, id));
}

static void test_dependency(struct rig *rig, const void *data G_GNUC_UNUSED)
{
    g_assert_cmpint(move(rig, MOVES), ==, STATUS__OK);
    rig_start(rig);
    rig_settle(rig, 600);
    g_assert_false(runs(rig, MOVES));
    import_remnant(rig->policy, REMNANT_OF(STAYS, succeeded));
    rig_settle(rig, 1);
    g_assert_true(runs(rig, MOVES));
}

static void test_failure(struct rig *rig, const void *data G_GNUC_UNUSED)
{
    g_assert_cmpint(move(rig, MOVES), ==, STATUS__OK);
    import_remnant(rig->policy, REMNANT_OF(STAYS, failed));
    rig_settle(rig, 600);
    g_assert_false(runs(rig, MOVES));
}

static void test_only_once(struct rig *rig, const void *data G_GNUC_UNUSED)
{
    import_remnant(rig->policy, REMNANT_OF(STAYS, succeeded));
    g_assert_cmpint(move(rig, MOVES), ==, STATUS__OK);
    rig_end(rig, state_job(rig->state, MOVES), 0);
    rig_settle(rig, 600);
    g_assert_null(state_job(rig->state, MOVES));
    size_t records = rig->records->len;
    import_remnant(rig->policy, REMNANT_OF(MOVES, waiting));
    g_assert_cmpint(move(rig, MOVES), ==, STATUS__OK);
    g_assert_cmpuint(rig->records->len, ==, records);
}

static void test_ids(struct rig *rig, const void *data G_GNUC_UNUSED)
{
    g_assert_cmpint(move(rig, 0), ==, STATUS__MALFORMED);
    g_assert_cmpint(move(rig, STAYS), ==, STATUS__JOB_NOT_PENDING);
    g_assert_cmpint(move(rig, MOVES + 1), ==, STATUS__JOB_NOT_PENDING);
    g_assert_cmpint(move(rig, MOVES), ==, STATUS__OK);
    g_assert_cmpuint(rig_submit(rig, OWNER, rig_submission(rig), NULL), ==, MOVES + 2);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/import/dependency", struct rig, NULL, set_up, test_dependency, tear_down);
    g_test_add("/import/failure", struct rig, NULL, set_up, test_failure, tear_down);
    g_test_add("/import/only-once", struct rig, NULL, set_up, test_only_once, tear_down);
    g_test_add("/import/ids", struct rig, NULL, set_up, test_ids, tear_down);
    return g_test_run();
}
