/* The state as the records that rebuild it. Their order depends on the state alone. */
#include "ctld/state/accounts.h"
#include "ctld/state/customs.h"
#include "ctld/state/forgotten.h"
#include "ctld/state/job_groups.h"
#include "ctld/state/ledger.h"
#include "ctld/state/pasts.h"
#include "ctld/state/preemption.h"
#include "ctld/state/query.h"
#include "ctld/state/remnants.h"
#include "ctld/state/reservations.h"
#include "ctld/state/state.h"
#include "ctld/state/submissions.h"

struct writer {
    const struct state *state;
    void (*emit)(Record *record, void *arg);
    void *arg;
};

static void describe_cluster(const struct writer *writer)
{
    const struct state *state = writer->state;
    g_autofree NodeConfig **nodes = g_new(NodeConfig *, state->nodes->len);
    g_autofree PartitionConfig **partitions = g_new(PartitionConfig *, state->partitions->len);
    Cluster cluster = *state->cluster;
    cluster.nodes = nodes;
    cluster.partitions = partitions;
    for (size_t i = 0; i < state->nodes->len; i++)
        nodes[cluster.n_nodes++] = ((struct node *)state->nodes->pdata[i])->config;
    for (size_t i = 0; i < state->partitions->len; i++)
        partitions[cluster.n_partitions++] =
            ((struct partition *)state->partitions->pdata[i])->config;
    Record record = RECORD(CONFIGURED, configured, &cluster);
    record.time = state->configured_time;
    writer->emit(&record, writer->arg);

    for (size_t i = 0; i < state->nodes->len; i++) {
        const struct node *node = state->nodes->pdata[i];
        writer->emit(&RECORD(NODE_STATUS, node_status, node->status), writer->arg);
    }
}

static int compare_blobs(const void *left, const void *right)
{
    const struct blob *a = left;
    const struct blob *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static void describe_blobs(const struct writer *writer)
{
    g_autoptr(GList) blobs =
        g_list_sort(g_hash_table_get_keys(writer->state->blobs), compare_blobs);
    for (const GList *item = blobs; item; item = item->next) {
        const struct blob *known = item->data;
        Blob blob = BLOB__INIT;
        blob.id = known->id;
        blob.uid = known->uid;
        blob.hash_low = known->hash[0];
        blob.hash_high = known->hash[1];
        writer->emit(&RECORD(BLOB, blob, &blob), writer->arg);
    }
}

static void describe_array(const struct writer *writer, struct array *array)
{
    ArrayImage image = ARRAY_IMAGE__INIT;
    image.info = &array->info;
    ranges_lend(&image, tasks, RANGES_OF(array->tasks));
    ranges_lend(&image, pending, RANGES_OF(array->pending));
    ranges_lend(&image, succeeded, RANGES_OF(array->succeeded));
    ranges_lend(&image, failed, RANGES_OF(array->failed));
    image.worst_state = array->worst_state;
    image.worst_outcome = array->worst_outcome;
    image.tally = &array->tally;
    writer->emit(&RECORD(ARRAY, array, &image), writer->arg);
}

static void describe_job(const struct writer *writer, struct job *job)
{
    JobImage image = JOB_IMAGE__INIT;
    image.id = job->id;
    image.uid = job->uid;
    image.gid = job->gid;
    image.serial = job->serial;
    image.request_id = job->request_id;
    JobSpec spec = job_whole_spec(job);
    image.spec = &spec;
    Payload payload = submission_payload(job->submission);
    image.payload = &payload;
    image.progress = &job->progress;
    image.array_id = job->array ? job->array->info.id : 0;
    image.is_task = job->array && !job_is_array_rest(job);
    image.task = job->task;
    image.components = job->components;
    image.component = job->component;
    image.term_states = (ProtobufCBinaryData){job_term_count(job), job->term_states};
    image.placement = job->placement;
    image.outcome = job->outcome;
    image.n_steps = job_step_count(job);
    image.steps = job->steps ? (Step **)job->steps->pdata : NULL;
    writer->emit(&RECORD(JOB, job, &image), writer->arg);
}

static void describe_jobs(const struct writer *writer)
{
    g_autoptr(GHashTable) described = g_hash_table_new(NULL, NULL);
    FOR_EACH_JOB (job, writer->state->jobs) {
        if (job->array && g_hash_table_add(described, job->array))
            describe_array(writer, job->array);
        describe_job(writer, job);
    }
}

static void describe_counters(const struct writer *writer)
{
    const struct state *state = writer->state;
    Counters counters = COUNTERS__INIT;
    counters.last_job_id = state->last_job_id;
    counters.last_task_id = state->last_task_id;
    counters.last_serial = state->last_serial;
    counters.last_blob = state->last_blob;
    counters.usage_reset_time = state->ledger->reset_time;
    counters.last_reservation_id = state->last_reservation_id;
    counters.last_trigger_id = state->last_trigger_id;
    g_autoptr(GArray) succeeded = forgotten_list(state, JOB_SUCCEEDED);
    g_autoptr(GArray) failed = forgotten_list(state, JOB_FAILED);
    ranges_lend(&counters, forgotten_succeeded, RANGES_OF(succeeded));
    ranges_lend(&counters, forgotten_failed, RANGES_OF(failed));
    writer->emit(&RECORD(COUNTERS, counters, &counters), writer->arg);
}

void state_describe(const struct state *state, void (*emit)(Record *record, void *arg), void *arg)
{
    struct writer writer = {state, emit, arg};
    describe_cluster(&writer);
    if (state->grant_key)
        emit(&RECORD(GRANT_KEY, grant_key, state_grant_key(state)), arg);
    accounts_describe(state, emit, arg);
    ledger_describe(state, emit, arg);
    pasts_describe(state, emit, arg);
    reservations_describe(state, emit, arg);
    FOR_EACH_JOB_GROUP (group, state)
        emit(&RECORD(JOB_GROUP, job_group, group), arg);
    remnants_describe(state, emit, arg);
    describe_blobs(&writer);
    describe_jobs(&writer);
    preemption_describe(state, emit, arg);
    customs_describe(state, emit, arg);
    describe_counters(&writer);
}
