#include "ctld/state/state.h"

#include "ctld/state/accounts.h"
#include "ctld/state/blobs.h"
#include "ctld/state/cluster.h"
#include "ctld/state/customs.h"
#include "ctld/state/forgotten.h"
#include "ctld/state/job_groups.h"
#include "ctld/state/jobs.h"
#include "ctld/state/ledger.h"
#include "ctld/state/pasts.h"
#include "ctld/state/preemption.h"
#include "ctld/state/progress.h"
#include "ctld/state/query.h"
#include "ctld/state/remnants.h"
#include "ctld/state/reservations.h"
#include "ctld/state/steps.h"

struct state *state_create(void)
{
    struct state *state = g_new0(struct state, 1);
    cluster_init(state);
    accounts_init(state);
    ledger_init(state);
    jobs_init(state);
    preemption_init(state);
    blobs_init(state);
    reservations_init(state);
    customs_init(state);
    return state;
}

void state_destroy(struct state *state)
{
    jobs_clear(state);
    preemption_clear(state);
    ledger_clear(state);
    pasts_clear(state);
    accounts_clear(state);
    cluster_clear(state);
    reservations_clear(state);
    customs_clear(state);
    g_clear_pointer(&state->job_groups, g_tree_unref);
    g_clear_pointer(&state->remnants, g_tree_unref);
    g_hash_table_unref(state->blobs_by_hash);
    g_hash_table_unref(state->blobs);
    g_clear_pointer(&state->grant_key, g_bytes_unref);
    g_free(state);
}

static void set_counters(struct state *state, const Counters *counters)
{
    state->last_job_id = counters->last_job_id;
    state->last_task_id = counters->last_task_id;
    state->last_serial = counters->last_serial;
    state->last_blob = counters->last_blob;
    state->ledger->reset_time = counters->usage_reset_time;
    state->last_reservation_id = counters->last_reservation_id;
    state->last_trigger_id = counters->last_trigger_id;
    forgotten_restore(state, RANGES(counters, forgotten_succeeded), JOB_SUCCEEDED);
    forgotten_restore(state, RANGES(counters, forgotten_failed), JOB_FAILED);
}

static bool apply_to_cluster(struct state *state, const Record *record)
{
    switch (record->what_case) {
    case RECORD__WHAT_CONFIGURED:
        cluster_configure(state, record->configured, record->time);
        ledger_follow_rules(state, record->time);
        return true;
    case RECORD__WHAT_NODE_STATUS:
        cluster_set_node_status(state, record->node_status);
        return true;
    case RECORD__WHAT_NODE_CONFIG:
        cluster_set_node_config(state, record->node_config);
        return true;
    case RECORD__WHAT_PARTITION:
        cluster_set_partition(state, record->partition);
        return true;
    case RECORD__WHAT_PARTITION_DELETED:
        cluster_delete_partition(state, record->partition_deleted);
        return true;
    case RECORD__WHAT_ACCOUNTS:
        accounts_apply(state, record->accounts);
        ledger_follow_accounts(state, record->accounts, record->time);
        return true;
    case RECORD__WHAT_USAGE_SET:
        ledger_set(state, record->usage_set, record->time);
        return true;
    case RECORD__WHAT_METER:
        ledger_restore(state, record->meter);
        return true;
    case RECORD__WHAT_TRANSACTION:
        accounts_log(state, record->transaction);
        return true;
    case RECORD__WHAT_COUNTERS:
        set_counters(state, record->counters);
        return true;
    default:
        return reservations_apply(state, record) || customs_apply(state, record);
    }
}

static bool apply_to_records(struct state *state, const Record *record)
{
    switch (record->what_case) {
    case RECORD__WHAT_JOB:
        jobs_add(state, record->job);
        return true;
    case RECORD__WHAT_ARRAY:
        jobs_add_array(state, record->array);
        return true;
    case RECORD__WHAT_SPLIT:
        jobs_split_task(state, record->split);
        return true;
    case RECORD__WHAT_DROPPED:
        jobs_drop_tasks(state, record->dropped);
        return true;
    case RECORD__WHAT_THROTTLE:
        state_array(state, record->throttle->array)->info.throttle = record->throttle->throttle;
        return true;
    case RECORD__WHAT_CHANGED:
        jobs_change(state, record->changed, record->time);
        return true;
    case RECORD__WHAT_JOB_GROUP:
        job_groups_apply(state, record->job_group);
        return true;
    case RECORD__WHAT_USER_PAST:
        pasts_restore(state, record->user_past);
        return true;
    case RECORD__WHAT_PURGED:
        jobs_purge(state, record->purged);
        return true;
    default:
        return false;
    }
}

static bool apply_to_progress(struct state *state, const Record *record)
{
    switch (record->what_case) {
    case RECORD__WHAT_STARTED:
        progress_start(state, record->started, record->time);
        return true;
    case RECORD__WHAT_STOPPING:
        progress_stop(state, record->stopping, record->time);
        return true;
    case RECORD__WHAT_ENDED:
        progress_end(state, record->ended, record->time);
        return true;
    case RECORD__WHAT_DUTIES_LEFT:
        progress_leave_duties(state, record->duties_left, record->time);
        return true;
    case RECORD__WHAT_PAUSED:
        progress_pause(state, record->paused, record->time);
        return true;
    case RECORD__WHAT_HELD:
        progress_hold(state, record->held, record->time);
        return true;
    case RECORD__WHAT_SETTLED:
        progress_settle_term(state, record->settled, record->time);
        return true;
    case RECORD__WHAT_PREEMPTED:
        preemption_note(state, record->preempted);
        return true;
    case RECORD__WHAT_PLEDGED:
        preemption_pledge(state, record->pledged);
        return true;
    case RECORD__WHAT_ACCRUING:
        state_job(state, record->accruing->job)->progress.accrue_time = record->accruing->time;
        return true;
    case RECORD__WHAT_MILESTONE:
        state_job(state, record->milestone->job)->progress.milestones |= record->milestone->event;
        return true;
    case RECORD__WHAT_WARNED:
        state_job(state, record->warned)->progress.warned = true;
        return true;
    default:
        return false;
    }
}

static bool apply_to_steps(struct state *state, const Record *record)
{
    switch (record->what_case) {
    case RECORD__WHAT_GRANT_KEY:
        g_clear_pointer(&state->grant_key, g_bytes_unref);
        state->grant_key = g_bytes_new(record->grant_key.data, record->grant_key.len);
        return true;
    case RECORD__WHAT_STEP_STARTED:
        steps_add(state, record->step_started);
        return true;
    case RECORD__WHAT_STEP_STOPPING:
        steps_mark_stopping(state, record->step_stopping);
        return true;
    case RECORD__WHAT_STEP_LOST:
        steps_mark_lost(state, record->step_lost);
        return true;
    case RECORD__WHAT_STEP_ENDED:
        steps_remove(state, record->step_ended);
        return true;
    default:
        return false;
    }
}

static bool apply_imported(struct state *state, const Record *record)
{
    switch (record->what_case) {
    case RECORD__WHAT_REMNANT:
        remnants_apply(state, record->remnant);
        return true;
    case RECORD__WHAT_LAST_JOB_ID:
        state->last_job_id = record->last_job_id;
        return true;
    case RECORD__WHAT_USAGE_ELSEWHERE:
        ledger_import(state, record->usage_elsewhere, record->time);
        return true;
    default:
        return record->what_case == RECORD__WHAT_PAST_JOB;
    }
}

void state_apply(struct state *state, const Record *record, struct record_place place)
{
    if (record->what_case == RECORD__WHAT_BLOB)
        blobs_add(state, record->blob, place);
    else if (!apply_to_progress(state, record) && !apply_to_records(state, record) &&
             !apply_to_steps(state, record) && !apply_imported(state, record) &&
             !apply_to_cluster(state, record))
        g_assert_not_reached();
}
