/* A run's way from its Launch to a supervisor: its owner's look-up, its script and its slot. */
#include "craned/agent/plan.h"
#include "craned/agent/run.h"
#include "craned/container/order.h"
#include "util/log.h"

static bool claim(struct run *run, GError **error)
{
    struct spool *spool = run->runs->spool;
    const Launch *launch = run->start.launch;
    struct script_file script = {launch->array ? launch->array->id : run->key.job, launch->uid,
                                 run->dialect->script_name, launch->script, NULL};
    if (run->dialect->list_hosts)
        script.hosts = run->dialect->list_hosts(&run->start);
    run->script_dir = spool_hold_script(spool, &script, error);
    Claim claim = CLAIM__INIT;
    claim.run = &run->key;
    claim.supervisor = run->session = supervisor_pid(run->supervisor);
    claim.uid = run->uid = launch->uid;
    claim.dialect = (char *)run->dialect->name;
    claim.script_dir = (char *)run->script_dir;
    claim.gpus = run_take_gpus(run, run->start.share);
    claim.boot_id = (char *)spool_epoch(spool);
    uint32_t slot;
    if (!run->script_dir || !spool_claim_slot(spool, &claim, &slot, error))
        return false;
    run->slot = slot;
    return true;
}

static const char *path_in_spool(const struct run *run, const char *name)
{
    g_autofree char *path = spool_script_path(run->runs->spool, run->script_dir, name);
    return arena_strdup(run->start.arena, path);
}

static void hand_over(struct run *run, const struct owner *owner)
{
    const struct node *node = run->runs->node;
    g_autoptr(GError) error = NULL;
    if (!claim(run, &error)) {
        pool_give_back(g_steal_pointer(&run->supervisor));
        run_fail(run, OUTCOME__FAULT__NODE, error->message);
        return;
    }
    run->start.script_path = path_in_spool(run, run->dialect->script_name);
    run->start.host_file = path_in_spool(run, SPOOL_HOST_FILE);
    Command command = COMMAND__INIT;
    command.what_case = COMMAND__WHAT_PLAN;
    run->start.node = node->config; /* these may have changed while it waited */
    run->start.policy = node->policy;
    command.plan = plan_start(&run->start, node, owner);
    command.plan->slot = run->slot;
    command.plan->credentials->mounts = runs_find_mounts(run->runs, &run->key, run->arena);
    order_add_to_plan(command.plan, &run->start, node->spool_dir);
    if (*node->policy->pam_service)
        supervisor_retire(run->supervisor);
    if (node->policy->confinement)
        plan_confinement(command.plan, &run->start, node, keeper_premises(node->keeper));
    supervisor_send(run->supervisor, &command);
    for (size_t i = 0; run->early_commands && i < run->early_commands->len; i++)
        supervisor_send(run->supervisor, run->early_commands->pdata[i]);
    log_debug("job %u started under process %d", run->key.job, run->session);
    run_stop_waiting(run);
}

/* Returns false if the run must wait for a supervisor. */
static bool try_start(struct run *run)
{
    const Launch *launch = run->start.launch;
    const struct owner *owner = owners_find(run->runs->owners, launch->uid, launch->gid);
    const char *problem = keeper_problem(run->runs->node->keeper);
    if (*problem)
        run_fail(run, OUTCOME__FAULT__NODE, problem);
    else if (!owner)
        run_enqueue(run, &run->runs->nameless);
    else if (owner->fault)
        run_fail(run, owner->fault, owner->problem);
    else if ((run->supervisor = pool_lend(run->runs->pool, run)))
        hand_over(run, owner);
    else
        return false;
    return true;
}

void runs_dispatch(void *arg)
{
    struct runs *runs = arg;
    if (runs->unwanted.head)
        return;
    while (runs->waiting.head && try_start(runs->waiting.head->data))
        continue;
    g_autoptr(GError) error = NULL;
    if (!pool_provide(runs->pool, runs->waiting.length + 1, &error))
        runs_fail_waiting(error->message, runs);
}

void runs_retry_nameless(void *arg)
{
    struct runs *runs = arg;
    if (!runs->nameless.head)
        return;
    while (runs->nameless.head)
        run_enqueue(runs->nameless.head->data, &runs->waiting);
    runs_dispatch(runs);
}

void runs_fail_waiting(const char *cause, void *arg)
{
    struct runs *runs = arg;
    log_error("%s", cause);
    while (runs->waiting.head)
        run_fail(runs->waiting.head->data, OUTCOME__FAULT__NODE, cause);
}

void run_launch(struct runs *runs, Arena *arena, Launch *order)
{
    struct run *run = run_create(runs, order->run);
    run->arena = arena;
    g_autoptr(GError) error = NULL;
    if (!plan_gather(&run->start, arena, runs->node, order, &error)) {
        run_fail(run, OUTCOME__FAULT__USER, error->message);
        return;
    }
    run->dialect = plan_find_dialect(runs->node, order->spec->dialect);
    run_enqueue(run, &runs->waiting);
    runs_dispatch(runs);
}
