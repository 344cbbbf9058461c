/* A stay's way from an order to its supervisor: its owner's look-up, its slot and its plan. */
#include "craned/agent/plan.h"
#include "craned/agent/run.h"
#include "craned/confine/allowance.h"
#include "craned/step/mounts.h"
#include "model/duties.h"
#include "model/site.h"
#include "util/log.h"

char *runs_find_mounts(const struct runs *runs, const RunKey *key, Arena *arena)
{
    if (!runs->node->policy->scripts)
        return "";
    RunKey own = *key;
    own.step = STAY_STEP;
    const struct run *stay = g_hash_table_lookup(runs->table, &own);
    char path[MOUNTS_PATH_SIZE];
    return stay && stay->supervisor && mounts_find(stay->session, path) ? arena_strdup(arena, path)
                                                                        : "";
}

static char **resolve(Arena *arena, const Site *site, char **patterns, size_t count)
{
    g_autofree char *dir = g_path_get_dirname(site->conf_path);
    char **resolved = arena_new(arena, char *, count + 1);
    for (size_t i = 0; i < count; i++)
        resolved[i] =
            *patterns[i] == '/' ? patterns[i] : arena_printf(arena, "%s/%s", dir, patterns[i]);
    return resolved;
}

static JobScripts *plan_scripts(Arena *arena, const struct node *node)
{
    if (!node->policy->scripts)
        return arena_message(arena, &job_scripts__descriptor);
    JobScripts *own = arena_memdup(arena, node->policy->scripts, sizeof *own);
    own->node_prologs = resolve(arena, node->site, own->node_prologs, own->n_node_prologs);
    own->node_epilogs = resolve(arena, node->site, own->node_epilogs, own->n_node_epilogs);
    return own;
}

static size_t list_variables(const struct run *run, enum script_kind kind, const char *user,
                             char ***list)
{
    const struct node *node = run->runs->node;
    struct script_facts facts = {kind, node->site, node->config, run->stay, .user = user};
    *list = node->scripts->list_variables(run->arena, &facts);
    return g_strv_length(*list);
}

static void plan_containment(StayPlan *plan, const struct run *run, const char *user)
{
    const struct node *node = run->runs->node;
    Arena *arena = run->arena;
    Launch *job = run->stay->job;
    plan_limit_memory(job->spec, job->allocation);
    const Share *share = plan_find_share(job->allocation, node->config->name);
    if (node->policy->confinement && share)
        plan->enclosure = allowance_enclose(
            &(struct allowance){arena, keeper_premises(node->keeper), node->policy->confinement,
                                node->config, &run->key, share, share});
    if (!node->config->private_dirs)
        return;
    plan->private_dirs =
        arena_memdup(arena, node->config->private_dirs, sizeof *plan->private_dirs);
    plan->private_dirs->parent = site_agent_path(arena, plan->private_dirs->parent, node->config);
    plan->name = arena_printf(arena, "%s.%s", allowance_name_job(arena, &run->key), node->name);
    plan->spool_dir = (char *)node->spool_dir;
    plan->namespace_variable = (char *)node->scripts->namespace_variable;
    plan->n_namespace_environment =
        list_variables(run, SCRIPT_NAMESPACE, user, &plan->namespace_environment);
    supervisor_retire(run->supervisor); /* or the name of its namespace would be another job's */
}

static void send_plan(struct run *run, const char *user)
{
    StayPlan plan = STAY_PLAN__INIT;
    Credentials owner = CREDENTIALS__INIT;
    owner.uid = run->stay->job->uid;
    owner.gid = run->stay->job->gid;
    plan.owner = &owner;
    plan.slot = run->slot;
    plan.closes = run->closes;
    plan.scripts = plan_scripts(run->arena, run->runs->node);
    plan.n_prolog_environment =
        list_variables(run, SCRIPT_NODE_PROLOG, user, &plan.prolog_environment);
    plan.n_epilog_environment =
        list_variables(run, SCRIPT_NODE_EPILOG, user, &plan.epilog_environment);
    if (plan.scripts->contains)
        plan_containment(&plan, run, user);
    Command command = COMMAND__INIT;
    command.what_case = COMMAND__WHAT_STAY;
    command.stay = &plan;
    supervisor_send(run->supervisor, &command);
    run_stop_waiting(run);
}

static bool claim(struct run *run, GError **error)
{
    Claim claim = CLAIM__INIT;
    claim.run = &run->key;
    claim.supervisor = run->session = supervisor_pid(run->supervisor);
    claim.uid = run->uid = run->stay->job->uid;
    claim.boot_id = (char *)spool_epoch(run->runs->spool);
    uint32_t slot;
    if (!spool_claim_slot(run->runs->spool, &claim, &slot, error))
        return false;
    run->slot = slot;
    return true;
}

/* The controller hears of a failed opening first, as it would otherwise only ask again. */
static void fail_stay(struct run *run, const char *cause)
{
    const struct runs *runs = run->runs;
    Opened opened = OPENED__INIT;
    opened.run = &run->key;
    opened.failure = (char *)cause;
    if (!run->closes)
        runs->handlers->on_opened(&opened, runs->arg);
    run_fail(run, OUTCOME__FAULT__NODE, cause);
}

/* False if it must wait for a supervisor. */
static bool serve(struct run *run)
{
    const Launch *job = run->stay->job;
    const struct owner *owner = owners_find(run->runs->owners, job->uid, job->gid);
    g_autoptr(GError) error = NULL;
    if (!owner)
        return true;
    if (!run->supervisor && !(run->supervisor = pool_lend(run->runs->stay_pool, run)))
        return false;
    if (run->slot != NO_SLOT || claim(run, &error)) {
        send_plan(run, owner->fault ? "" : owner->name);
        return true;
    }
    pool_give_back(g_steal_pointer(&run->supervisor));
    fail_stay(run, error->message);
    return true;
}

void runs_serve_stays(void *arg)
{
    struct runs *runs = arg;
    bool lacks_supervisor = false;
    for (GList *place = runs->stays.head, *next; place; place = next) {
        next = place->next;
        lacks_supervisor |= !serve(place->data);
    }
    g_autoptr(GError) error = NULL;
    if (lacks_supervisor && !pool_provide(runs->stay_pool, 1, &error))
        runs_fail_stays(error->message, runs);
}

void runs_fail_stays(const char *cause, void *arg)
{
    struct runs *runs = arg;
    log_error("%s", cause);
    for (GList *place = runs->stays.head, *next; place; place = next) {
        next = place->next;
        if (!((struct run *)place->data)->supervisor)
            fail_stay(place->data, cause);
    }
}

static bool is_whole(const Stay *stay)
{
    const Launch *job = stay->job;
    return job && job->run && job->run->step == STAY_STEP && job->spec && job->spec->resources &&
           job->allocation;
}

void runs_tend_stay(struct runs *runs, Arena *arena, Stay *stay, bool closes)
{
    struct run *run = is_whole(stay) ? g_hash_table_lookup(runs->table, stay->job->run) : NULL;
    if (!is_whole(stay) || !runs->stay_pool ||
        (run && (run->outcome || run->closes || run->queue == &runs->orphaned))) {
        arena_destroy(arena);
        return;
    }
    run = run ? run : run_create(runs, stay->job->run);
    run_stop_waiting(run);
    run->arena = arena;
    run->stay = stay;
    run->closes = closes;
    run_enqueue(run, &runs->stays);
    runs_serve_stays(runs);
}

void run_abandon_stay(struct run *run)
{
    if (run->closes || run->queue == &run->runs->orphaned)
        return;
    run->closes = true;
    if (run->queue == &run->runs->stays)
        return;
    Command command = COMMAND__INIT;
    command.what_case = COMMAND__WHAT_HALT;
    command.halt = &(Halt)HALT__INIT;
    supervisor_send(run->supervisor, &command);
}
