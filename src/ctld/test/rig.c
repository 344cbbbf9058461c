#include "ctld/test/rig.h"

#include "ctld/policy/actions.h"
#include "ctld/policy/nodes.h"
#include "ctld/policy/runs.h"
#include "ctld/policy/steer/steer.h"
#include "ctld/policy/submit.h"
#include "ctld/state/state.h"
#include "model/devices.h"
#include "util/message.h"

void rig_init(struct rig *rig)
{
    *rig = (struct rig){.arena = arena_create(), .now = RIG_START_TIME};
    rig->records = g_ptr_array_new_with_free_func(g_free);
    rig->cluster = arena_message(rig->arena, &cluster__descriptor);
    rig->cluster->launch = arena_message(rig->arena, &launch_policy__descriptor);
    Policy *site = rig->cluster->policy = arena_message(rig->arena, &policy__descriptor);
    site->max_array_index = 1001;
    site->min_job_age = 300;
    site->node_timeout = 300;
    site->memory_consumable = site->requeue = site->trust_configured_hardware = true;
    site->node_return = POLICY__NODE_RETURN__IF_IT_WAS_SILENT;
    site->default_memory = arena_message(rig->arena, &memory__descriptor);
    site->default_memory->scope = MEMORY__SCOPE__PER_CPU;
    site->default_memory->mib = 100;
    arena_append(rig->arena, site, gres_names, "gpu");
    rig->budget = (struct budget){RIG_NO_BUDGET, RIG_NO_BUDGET};
}

static void stop(struct rig *rig)
{
    g_clear_pointer(&rig->policy, policy_destroy);
    g_clear_pointer(&rig->state, state_destroy);
}

void rig_clear(struct rig *rig)
{
    stop(rig);
    g_ptr_array_unref(rig->records);
    arena_destroy(rig->arena);
}

NodeConfig *rig_add_node(struct rig *rig, uint32_t cpus, uint64_t memory_mib)
{
    NodeConfig *node = arena_message(rig->arena, &node_config__descriptor);
    node->name = arena_printf(rig->arena, "n%zu", rig->cluster->n_nodes + 1);
    node->sockets = node->threads_per_core = 1;
    node->cpus = node->slots = node->cores_per_socket = cpus;
    node->memory_mib = memory_mib;
    arena_append(rig->arena, rig->cluster, nodes, node);
    return node;
}

void rig_add_gres(struct rig *rig, NodeConfig *node, const char *type, uint64_t gpus)
{
    GresConfig *gres = arena_message(rig->arena, &gres_config__descriptor);
    gres->name = GRES_GPU;
    gres->type = (char *)type;
    gres->count = gpus;
    while (gres->n_stated < gpus)
        arena_append(rig->arena, gres, stated, arena_message(rig->arena, &device__descriptor));
    arena_append(rig->arena, node, gres, gres);
    rig_resolve_devices(rig, node);
}

void rig_resolve_devices(struct rig *rig, NodeConfig *node)
{
    NodeConfig resolved = *node;
    devices_resolve(rig->arena, &resolved);
    for (size_t i = 0; i < node->n_gres; i++)
        node->gres[i] = resolved.gres[i];
}

PartitionConfig *rig_add_partition(struct rig *rig, const char *name, const char *nodes)
{
    PartitionConfig *partition = arena_message(rig->arena, &partition_config__descriptor);
    partition->name = (char *)name;
    partition->nodes = arena_strdup(rig->arena, nodes);
    partition->is_default = !rig->cluster->n_partitions;
    arena_append(rig->arena, rig->cluster, partitions, partition);
    return partition;
}

static struct record_place append(const Record *record, void *arg)
{
    struct rig *rig = arg;
    if (rig->before_record)
        rig->before_record(rig, record);
    g_ptr_array_add(rig->records, message_clone(record));
    return (struct record_place){0};
}

static void observe(const Record *record G_GNUC_UNUSED, void *arg G_GNUC_UNUSED)
{
}

void rig_connect(struct rig *rig, const struct node *node, const char *boot_id)
{
    Machine machine = MACHINE__INIT;
    Hello hello = HELLO__INIT;
    machine.boot_id = (char *)boot_id;
    hello.node = node->config->name;
    hello.machine = &machine;
    nodes_register(rig->policy, node, &hello);
}

void rig_start_alone(struct rig *rig)
{
    stop(rig);
    rig->state = state_create();
    for (size_t i = 0; i < rig->records->len; i++)
        state_apply(rig->state, rig->records->pdata[i], (struct record_place){0});
    rig->policy = policy_create(rig->state, (struct policy_host){append, observe, rig}, rig->now);
    rig->policy->budget = rig->budget;
    policy_set_agency(rig->policy, rig->agency);
    steer_attach(rig->policy, rig->adviser);
    g_assert_true(policy_configure(rig->policy, rig->cluster, NULL));
}

void rig_start(struct rig *rig)
{
    rig_start_alone(rig);
    for (size_t i = 0; i < rig->state->nodes->len; i++)
        rig_connect(rig, rig->state->nodes->pdata[i], "first");
}

void rig_settle(struct rig *rig, int64_t seconds)
{
    rig->now += seconds;
    policy_set_time(rig->policy, rig->now);
    for (int runs = 0; policy_next_run(rig->policy) <= rig->now; runs++) {
        g_assert_cmpint(runs, <, 1000);
        policy_run(rig->policy);
    }
}

Submit *rig_submission(struct rig *rig)
{
    Submit *submit = arena_message(rig->arena, &submit__descriptor);
    submit->spec = arena_message(rig->arena, &job_spec__descriptor);
    submit->spec->resources = arena_message(rig->arena, &resources__descriptor);
    submit->script = (ProtobufCBinaryData){4, (uint8_t *)"true"};
    return submit;
}

uint32_t rig_submit(struct rig *rig, uint32_t uid, Submit *submit, Status *status)
{
    g_autoptr(GError) error = NULL;
    Submitted submitted = SUBMITTED__INIT;
    const char *subject;
    struct caller caller = {uid, uid, .is_admin = !uid};
    bool taken = submit_job(rig->policy, &caller, submit, &submitted, &subject, &error);
    if (status)
        *status = error ? error->code : STATUS__OK;
    else
        g_assert_no_error(error);
    return taken ? submitted.job : 0;
}

void rig_end(struct rig *rig, const struct job *job, uint32_t exit_code)
{
    Outcome outcome = OUTCOME__INIT;
    outcome.exit_code = exit_code;
    g_assert_true(job_holds_nodes(job));
    runs_end(rig->policy, job, &outcome);
}

Status rig_act(struct rig *rig, uint32_t uid, ActOnJobs__Action action, const struct job *job)
{
    g_autoptr(GError) error = NULL;
    ActOnJobs act = ACT_ON_JOBS__INIT;
    act.action = action;
    actions_apply(rig->policy, &(struct caller){uid, uid, .is_admin = !uid}, &act, job, &error);
    return error ? error->code : STATUS__OK;
}

FeatureExpr *rig_feature(struct rig *rig, const char *feature)
{
    FeatureExpr *expr = arena_message(rig->arena, &feature_expr__descriptor);
    arena_append(rig->arena, expr, terms,
                 arena_message(rig->arena, &feature_expr__term__descriptor));
    expr->terms[0]->feature = (char *)feature;
    return expr;
}

void rig_ask_gpus(struct rig *rig, Resources *resources, uint64_t count, GresRequest__Scope scope)
{
    GresRequest *request = arena_message(rig->arena, &gres_request__descriptor);
    request->name = "gpu";
    request->count = count;
    request->scope = scope;
    arena_append(rig->arena, resources, gres, request);
}

void rig_depend(struct rig *rig, JobSpec *spec, Dependency__Term__Kind kind, uint32_t job)
{
    if (!spec->dependency)
        spec->dependency = arena_message(rig->arena, &dependency__descriptor);
    Dependency__Term *term = arena_message(rig->arena, &dependency__term__descriptor);
    term->kind = kind;
    term->job = job;
    arena_append(rig->arena, spec->dependency, terms, term);
}

static void pack_record(Record *record, void *bytes)
{
    size_t at = ((GByteArray *)bytes)->len;
    g_byte_array_set_size(bytes, at + record__get_packed_size(record));
    record__pack(record, ((GByteArray *)bytes)->data + at);
}

GByteArray *rig_describe(const struct state *state)
{
    GByteArray *bytes = g_byte_array_new();
    state_describe(state, pack_record, bytes);
    return bytes;
}
