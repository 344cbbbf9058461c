#include "ctld/test/workload.h"

#include "ctld/policy/actions.h"
#include "ctld/policy/nodes.h"
#include "ctld/policy/update.h"
#include "ctld/test/ranking.h"
#include "ctld/test/workload_plan.h"
#include "model/devices.h"

static const char *const features[] = {"red", "green", "blue"};
static char *gres_names[] = {GRES_GPU, GRES_SHARD, GRES_MPS};

/* Each GPU is beside one half of the node's cores. */
static void place_gpus(struct rig *rig, GRand *random, const NodeConfig *node)
{
    uint32_t half = MAX(node->cores_per_socket / 2, 1);
    for (size_t i = 0; i < node->n_gres; i++) {
        for (size_t k = 0; k < node->gres[i]->n_stated; k++) {
            uint32_t first = half * between(random, 0, node->cores_per_socket > 1);
            arena_append(rig->arena, node->gres[i]->stated[k], cores, first);
            arena_append(rig->arena, node->gres[i]->stated[k], cores, first + half - 1);
        }
    }
}

static void divide_gpus(struct rig *rig, NodeConfig *node, char *name, uint64_t count)
{
    GresConfig *gres = arena_message(rig->arena, &gres_config__descriptor);
    gres->name = name;
    gres->count = count;
    gres->divides_one_gpu = g_str_equal(name, GRES_MPS);
    arena_append(rig->arena, node, gres, gres);
}

static void add_node(struct rig *rig, GRand *random)
{
    /* One draw to a statement: compilers differ in the order of arguments. */
    uint32_t memory = 1000 * between(random, 1, 2);
    NodeConfig *node = rig_add_node(rig, 2U << between(random, 0, 2), memory);
    node->weight = one_in(random, 4);
    arena_append(rig->arena, node, features, (char *)features[between(random, 0, 2)]);
    node->active_features = node->features;
    node->n_active_features = node->n_features;
    if (one_in(random, 4)) {
        node->threads_per_core = 2;
        node->slots = node->cores_per_socket = node->cpus / 2;
    }
    if (one_in(random, 3))
        rig_add_gres(rig, node, "a", between(random, 1, 4));
    if (one_in(random, 6))
        rig_add_gres(rig, node, "b", 2);
    if (one_in(random, 2))
        place_gpus(rig, random, node);
    if (node->n_gres && one_in(random, 2))
        divide_gpus(rig, node, GRES_SHARD, 9);
    if (node->n_gres && one_in(random, 3))
        divide_gpus(rig, node, GRES_MPS, 8);
    rig_resolve_devices(rig, node);
}

void workload_configure(struct rig *rig, GRand *random)
{
    Policy *site = rig->cluster->policy;
    site->strict_order = one_in(random, 5);
    site->priority_by_id = one_in(random, 3);
    site->min_job_age = one_in(random, 2) ? 30 : 3000;
    site->gres_names = gres_names;
    site->n_gres_names = G_N_ELEMENTS(gres_names);
    workload_configure_plan(rig, random);
    uint32_t nodes = between(random, 2, 12);
    for (uint32_t i = 0; i < nodes; i++)
        add_node(rig, random);
    rig_add_partition(rig, "all", arena_printf(rig->arena, "n[1-%u]", nodes));
    PartitionConfig *some =
        rig_add_partition(rig, "some", arena_printf(rig->arena, "n[1-%u]", nodes / 2));
    some->tier = one_in(random, 2);
    some->max_time = 300;
    some->least_loaded_first = one_in(random, 3);
    some->max_cpus_per_node = one_in(random, 4) ? 4 : 0;
    Licence *licence = arena_message(rig->arena, &licence__descriptor);
    licence->name = "matlab";
    licence->count = 3;
    arena_append(rig->arena, rig->cluster, licences, licence);
}

static Constraint *random_constraint(struct rig *rig, GRand *random)
{
    Constraint *constraint = arena_message(rig->arena, &constraint__descriptor);
    FeatureExpr *expr = rig_feature(rig, features[between(random, 0, 2)]);
    if (one_in(random, 2)) {
        constraint->every_node = expr;
    } else if (one_in(random, 2)) {
        arena_append(rig->arena, constraint, alternatives, expr);
        arena_append(rig->arena, constraint, alternatives, rig_feature(rig, "red"));
    } else {
        arena_append(rig->arena, constraint, quotas,
                     arena_message(rig->arena, &constraint__quota__descriptor));
        constraint->quotas[0]->expr = expr;
        constraint->quotas[0]->nodes = 1;
    }
    return constraint;
}

static void shape_at_random(struct rig *rig, GRand *random, Resources *resources)
{
    resources->min_nodes = one_in(random, 3) ? between(random, 1, 3) : 0;
    resources->max_nodes = resources->min_nodes && one_in(random, 3) ? 4 : 0;
    resources->tasks = one_in(random, 2) ? between(random, 1, 10) : 0;
    resources->cpus_per_task = one_in(random, 3) ? between(random, 1, 4) : 0;
    resources->tasks_per_node = one_in(random, 8) ? between(random, 1, 3) : 0;
    resources->tasks_per_gpu = one_in(random, 30) ? 2 : 0;
    resources->threads_per_core = one_in(random, 12);
    resources->sharing = one_in(random, 5) ? between(random, 1, 2) : 0;
    resources->contiguous = one_in(random, 12);
    resources->spread = one_in(random, 12);
    resources->overcommit = one_in(random, 20);
    resources->constraint = one_in(random, 5) ? random_constraint(rig, random) : NULL;
    resources->preference = one_in(random, 15) ? random_constraint(rig, random) : NULL;
    resources->required_nodes = one_in(random, 12) ? "n2" : "";
    resources->excluded_nodes = one_in(random, 12) ? "n1" : "";
    if (one_in(random, 3)) {
        uint32_t scope = between(random, 0, 2);
        rig_ask_gpus(rig, resources, between(random, 1, 3), scope);
        resources->gres[0]->name = gres_names[one_in(random, 2) ? 0 : between(random, 1, 2)];
        resources->nearness = between(random, 0, 2);
    }
    if (one_in(random, 3)) {
        resources->memory = arena_message(rig->arena, &memory__descriptor);
        resources->memory->scope = between(random, 1, 4);
        resources->memory->mib = 200 * between(random, 1, 4);
    }
    if (one_in(random, 8)) {
        arena_append(rig->arena, resources, licences,
                     arena_message(rig->arena, &licence__descriptor));
        resources->licences[0]->name = "matlab";
        resources->licences[0]->count = between(random, 1, 3);
    }
}

static void depend_at_random(struct rig *rig, GRand *random, JobSpec *spec)
{
    uint32_t terms = between(random, 1, 2);
    int32_t last = (int32_t)rig->state->last_job_id;
    for (uint32_t i = 0; i < terms; i++) {
        uint32_t target = between(random, MAX(last - 10, 1), MAX(last, 1));
        rig_depend(rig, spec, between(random, 2, 7), target);
        Dependency__Term *term = spec->dependency->terms[i];
        term->delay = term->kind == DEPENDENCY__TERM__KIND__STARTED && one_in(random, 2) ? 60 : 0;
        term->one_task = one_in(random, 6);
        term->task = 1;
    }
    if (terms == 2)
        rig_depend(rig, spec, between(random, 0, 1), 0);
    spec->cancel_on_broken_dependency = one_in(random, 2);
}

static void submit_at_random(struct rig *rig, GRand *random)
{
    Submit *submit = rig_submission(rig);
    JobSpec *spec = submit->spec;
    if (!one_in(random, 3))
        shape_at_random(rig, random, spec->resources);
    spec->name = (char *)features[between(random, 0, 2)];
    spec->time_limit = one_in(random, 6) ? 0 : 100 * between(random, 1, 5);
    spec->nice = one_in(random, 6) ? (int32_t)between(random, 1, 3) : 0;
    spec->begin_time = one_in(random, 12) ? rig->now + 40 : 0;
    spec->deadline = one_in(random, 15) ? rig->now + 100 * between(random, 2, 7) : 0;
    if (one_in(random, 3))
        arena_append(rig->arena, spec, partitions, "some");
    if (one_in(random, 2))
        arena_append(rig->arena, spec, partitions, "all");
    if (one_in(random, 4))
        depend_at_random(rig, random, spec);
    if (one_in(random, 5)) {
        arena_append(rig->arena, submit, array_tasks, 0);
        arena_append(rig->arena, submit, array_tasks, between(random, 0, 5));
        submit->array_throttle = between(random, 0, 2);
    }
    workload_plan_job(rig, random, spec);
    ranking_fill_spec(rig, random, spec);
    submit->hold = one_in(random, 20);
    submit->trial = one_in(random, 20);
    Status status;
    rig_submit(rig, between(random, 1000, 1002), submit, &status);
}

const struct job *any_job(const struct rig *rig, GRand *random, bool (*suits)(const struct job *))
{
    const struct job *chosen = NULL;
    int32_t seen = 0;
    FOR_EACH_JOB (job, rig->state->jobs) {
        if ((!suits || suits(job)) && one_in(random, ++seen))
            chosen = job;
    }
    return chosen;
}

static void update_at_random(struct rig *rig, GRand *random, const struct job *job)
{
    uint32_t spec_fields[] = {4, 8, 1, 10}; /* time limit, nice, name, dependency */
    UpdateJobs update = UPDATE_JOBS__INIT;
    update.spec = rig_submission(rig)->spec;
    update.spec->time_limit = 100 * between(random, 1, 5);
    update.spec->nice = (int32_t)between(random, 0, 2);
    update.spec->name = (char *)features[between(random, 0, 2)];
    depend_at_random(rig, random, update.spec);
    update.spec_fields = &spec_fields[between(random, 0, 3)];
    update.n_spec_fields = 1;
    update.set_throttle = job->array && one_in(random, 2);
    update.throttle = between(random, 0, 3);
    update_job(rig->policy, &(struct caller){.is_admin = true}, &update, job, NULL);
}

static void change_job_at_random(struct rig *rig, GRand *random)
{
    const struct job *job = any_job(rig, random, one_in(random, 2) ? job_is_waiting : NULL);
    if (!job)
        return;
    if (job_is_array_rest(job) && job_is_waiting(job) &&
        ranges_size(RANGES_OF(job->array->pending)) > 1 && one_in(random, 2)) {
        uint32_t task = g_array_index(job->array->pending, uint32_t, 0);
        actions_drop_tasks(rig->policy, &(struct caller){0}, job->array,
                           (struct ranges){(const uint32_t[]){task, task}, 2});
    } else if (one_in(random, 3)) {
        update_at_random(rig, random, job);
    } else {
        rig_act(rig, 0, between(random, ACT_ON_JOBS__ACTION__CANCEL, ACT_ON_JOBS__ACTION__TOP),
                job);
    }
}

static void change_node_at_random(struct rig *rig, GRand *random)
{
    const GPtrArray *nodes = rig->state->nodes;
    const struct node *node = nodes->pdata[between(random, 0, (int32_t)nodes->len - 1)];
    UpdateNodes update = UPDATE_NODES__INIT;
    update.nodes = node->config->name;
    update.change = one_in(random, 2) ? UPDATE_NODES__CHANGE__IDLE : between(random, 1, 5);
    if (!nodes_presence(rig->policy, node)->responding)
        rig_connect(rig, node, one_in(random, 2) ? "first" : "second");
    else if (one_in(random, 4))
        nodes_lose_contact(rig->policy, node, rig->now);
    else
        policy_update_nodes(rig->policy, &(struct caller){0}, &update, NULL);
}

void workload_step(struct rig *rig, GRand *random)
{
    uint32_t kind = between(random, 1, 100);
    const struct job *running = any_job(rig, random, job_holds_nodes);
    if (kind <= 42)
        submit_at_random(rig, random);
    else if (kind <= 80 && running)
        rig_end(rig, running, one_in(random, 4));
    else if (kind <= 95)
        change_job_at_random(rig, random);
    else if (kind <= 99)
        change_node_at_random(rig, random);
    else
        rig_start(rig);
}

void workload_step_with_reservations(struct rig *rig, GRand *random)
{
    if (one_in(random, 15))
        workload_change_reservation(rig, random);
    else
        workload_step(rig, random);
}
