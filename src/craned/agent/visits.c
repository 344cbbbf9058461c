/* A visitor's way from its Knock to a supervisor: its pass, its owner's look-up and its slot. */
#include <string.h>
#include <unistd.h>

#include "craned/agent/plan.h"
#include "craned/agent/run.h"
#include "proto/credential.h"
#include "proto/status.h"
#include "util/log.h"

#define MAX_LINGERING_PER_USER 256
#define DEFAULT_MAX_SUPERVISORS 2048

static bool check_bearer(const struct visitor *visitor, GError **error)
{
    const Knock *knock = visitor->knock;
    const Channel *channel = visitor->channel;
    if (!credential_is_proved(visitor->pass, knock->node, knock->purpose, knock->proof,
                              visitor->arena))
        return refuse(error, STATUS__BAD_CREDENTIAL, "the sender lacks the credential's secret");
    return visitor->is_remote || channel->peer_is_trusted ||
           channel->peer.uid == visitor->grant->job->uid ||
           refuse(error, STATUS__BAD_CREDENTIAL, "the credential is not for uid %u",
                  channel->peer.uid);
}

static bool check_grant(const struct node *node, const Knock *knock, const StepGrant *grant,
                        GError **error)
{
    if (knock->node >= grant->n_addresses ||
        strcmp(grant->addresses[knock->node]->node, node->config->name) != 0)
        return refuse(error, STATUS__BAD_CREDENTIAL, "the credential is not for the node %s",
                      node->config->name);
    if (grant->issue_time > time(NULL) + SPENT_CLOCK_SKEW)
        return refuse(error, STATUS__BAD_CREDENTIAL,
                      "the node's clock is over %d seconds behind the controller's",
                      SPENT_CLOCK_SKEW);
    bool reads = knock->purpose == KNOCK__PURPOSE__READ;
    if (reads != grant->only_reads)
        return refuse(error, STATUS__BAD_CREDENTIAL, "the credential is for another purpose");
    if ((unsigned)knock->purpose > KNOCK__PURPOSE__USAGE && !reads)
        return refuse(error, STATUS__UNSUPPORTED, "the node does not know this kind of request");
    return knock->purpose != KNOCK__PURPOSE__LAUNCH ||
           (grant->may_launch && grant->step && grant->job->run->step) ||
           refuse(error, STATUS__BAD_CREDENTIAL, "the credential starts no tasks");
}

static bool verify(const struct node *node, struct visitor *visitor, GError **error)
{
    visitor->pass = arena_message(visitor->arena, &step_pass__descriptor);
    visitor->pass->grant = visitor->knock->grant;
    visitor->pass->signature = visitor->knock->signature;
    visitor->grant =
        credential_verify(visitor->pass, node->grant_key, time(NULL), visitor->arena, error);
    return visitor->grant && check_bearer(visitor, error) &&
           check_grant(node, visitor->knock, visitor->grant, error);
}

static bool is_launch(const struct visitor *visitor)
{
    return visitor->knock->purpose == KNOCK__PURPOSE__LAUNCH;
}

static bool check_turn(const struct runs *runs, const struct visitor *visitor, GError **error)
{
    const Launch *job = visitor->grant->job;
    if (is_launch(visitor) &&
        (g_hash_table_contains(runs->table, job->run) || spent_contains(runs->spent, job->run)))
        return refuse(error, STATUS__BAD_CREDENTIAL,
                      "the step has already been started or stopped on this node");
    if (visitor->knock->purpose == KNOCK__PURPOSE__COPY && spent_contains(runs->spent, job->run))
        return refuse(error, STATUS__JOB_FINISHED, "the job or step has ended");
    if (geteuid() != 0 && job->uid != geteuid())
        return refuse(error, STATUS__NOT_OWNER,
                      "the agent is not root, so it runs only the jobs of user %u", geteuid());
    return pool_count_lingering(runs->step_pool, job->uid) < MAX_LINGERING_PER_USER ||
           refuse(error, STATUS__UNREACHABLE,
                  "the job's owner has %d connections to the node with no tasks, the limit",
                  MAX_LINGERING_PER_USER);
}

/* One user may have half of them. */
static bool check_room(const struct runs *runs, uid_t user, GError **error)
{
    uint32_t most = runs->node->site->max_supervisors;
    most = most ? most : DEFAULT_MAX_SUPERVISORS;
    if (pool_count_busy(runs->step_pool) >= most)
        return refuse(error, STATUS__UNREACHABLE,
                      "the node serves %u steps and copies, the limit (MaxSupervisors)", most);
    return pool_count_busy_for(runs->step_pool, user) < most - most / 2 ||
           refuse(error, STATUS__UNREACHABLE,
                  "the node serves %u of the user's steps and copies, half of MaxSupervisors",
                  most - most / 2);
}

static Visit *describe_visit(const struct node *node, const struct visitor *visitor)
{
    Visit *visit = arena_message(visitor->arena, &visit__descriptor);
    visit->pass = visitor->pass;
    visit->node = visitor->knock->node;
    visit->purpose = visitor->knock->purpose;
    visit->is_remote = visitor->is_remote;
    visit->site = (Site *)node->site;
    visit->config = (NodeConfig *)node->config;
    visit->policy = (LaunchPolicy *)node->policy;
    visit->host = (char *)node->host;
    visit->spool_dir = (char *)node->spool_dir;
    visit->open_files = node->open_files;
    return visit;
}

static bool send_visit(struct supervisor *supervisor, Visit *visit, const struct visitor *visitor,
                       GError **error)
{
    return supervisor_send_visit(supervisor, visit, visitor->grant->job->uid,
                                 visitor->channel->fd) ||
           refuse(error, STATUS__UNREACHABLE, "the step's supervisor does not answer");
}

/* The run that the pass names, if a supervisor has it. */
static struct run *find_live_run(const struct runs *runs, const struct visitor *visitor)
{
    struct run *run = g_hash_table_lookup(runs->table, visitor->grant->job->run);
    return run && run->supervisor && !run->outcome ? run : NULL;
}

static bool claim(struct run *run, uint32_t *slot, GError **error)
{
    Claim claim = CLAIM__INIT;
    claim.run = &run->key;
    claim.supervisor = run->session;
    claim.uid = run->uid;
    claim.gpus = run->gpus;
    claim.boot_id = (char *)spool_epoch(run->runs->spool);
    g_autoptr(GError) cause = NULL;
    if (spool_claim_slot(run->runs->spool, &claim, slot, &cause))
        return true;
    return refuse(error, STATUS__DISK_FULL, "%s", cause->message);
}

/* A supervisor that cannot be sent to has died. The launcher then tries again, with another. */
static void launch(struct runs *runs, struct supervisor *supervisor, Visit *visit,
                   const struct visitor *visitor, GError **error)
{
    struct run *run = run_create(runs, visitor->grant->job->run);
    run->session = supervisor_pid(supervisor);
    run->uid = visitor->grant->job->uid;
    if (runs->node->policy->counts_gpu_energy)
        run_take_gpus(run, plan_find_share(visitor->grant->step->allocation, visit->config->name));
    if (claim(run, &visit->slot, error))
        run->slot = visit->slot;
    if (run->slot == NO_SLOT || !send_visit(supervisor, visit, visitor, error)) {
        pool_give_back(supervisor);
        run_remove(run);
        return;
    }
    run->supervisor = supervisor;
    supervisor_set_holder(supervisor, run);
    if (*visit->policy->pam_service)
        supervisor_retire(supervisor);
    run_repeat_early_orders(run);
    log_debug("step %u.%u started under process %d", run->key.job, run->key.step - 1, run->session);
}

static void hand_over(struct runs *runs, struct supervisor *supervisor,
                      const struct visitor *visitor, const struct owner *owner, GError **error)
{
    Visit *visit = describe_visit(runs->node, visitor);
    visit->credentials = plan_credentials(visitor->arena, visitor->grant->job, owner);
    visit->credentials->mounts = runs_find_mounts(runs, visitor->grant->job->run, visitor->arena);
    visit->user = owner->name;
    visit->home = owner->home;
    if (is_launch(visitor)) {
        launch(runs, supervisor, visit, visitor, error);
        return;
    }
    const struct run *run = find_live_run(runs, visitor);
    visit->script_supervisor = run && !run->key.step ? (uint32_t)run->session : 0;
    visit->energy_joules = run ? run_joules(run) : 0;
    send_visit(supervisor, visit, visitor, error);
    pool_give_back(supervisor);
}

/* False if it must wait for a name or a supervisor. Otherwise it is handed over, or *error is set.
 */
static bool serve(struct runs *runs, struct visitor *visitor, GError **error)
{
    if ((!visitor->grant && !verify(runs->node, visitor, error)) ||
        !check_turn(runs, visitor, error))
        return true;
    const struct run *run = find_live_run(runs, visitor);
    if (run && run->key.step && visitor->knock->purpose != KNOCK__PURPOSE__COPY) {
        Visit *visit = describe_visit(runs->node, visitor);
        visit->joins = true;
        visit->energy_joules = run_joules(run);
        send_visit(run->supervisor, visit, visitor, error);
        return true;
    }
    const Launch *job = visitor->grant->job;
    if (!check_room(runs, job->uid, error))
        return true;
    const struct owner *owner = owners_find(runs->owners, job->uid, job->gid);
    if (!owner)
        return false;
    if (owner->fault) {
        g_set_error_literal(error, STATUS_ERROR, STATUS__NOT_OWNER, owner->problem);
        return true;
    }
    struct supervisor *supervisor = pool_lend(runs->step_pool, NULL);
    if (supervisor)
        hand_over(runs, supervisor, visitor, owner, error);
    return supervisor != NULL;
}

/* A supervisor is started only when one is needed, so a node that runs no steps has none. */
void runs_serve_visitors(void *arg)
{
    struct runs *runs = arg;
    if (runs->unwanted.head)
        return;
    for (unsigned count = runs->visitors.length; count; count--) {
        struct visitor *visitor = g_queue_pop_head(&runs->visitors);
        g_autoptr(GError) refusal = NULL;
        if (!serve(runs, visitor, &refusal))
            g_queue_push_tail(&runs->visitors, visitor);
        else if (refusal)
            visitor_refuse(visitor, refusal);
        else
            visitor_destroy(visitor);
    }
    g_autoptr(GError) error = NULL;
    if (runs->visitors.length && !pool_provide(runs->step_pool, 1, &error))
        runs_refuse_visitors(error->message, runs);
}

void runs_refuse_visitors(const char *cause, void *arg)
{
    struct runs *runs = arg;
    log_error("%s", cause);
    g_autoptr(GError) error = g_error_new_literal(STATUS_ERROR, STATUS__UNSUPPORTED, cause);
    while (runs->visitors.head)
        visitor_refuse(g_queue_pop_head(&runs->visitors), error);
}

/* A launcher that is told UNREACHABLE tries again. */
void runs_admit(struct runs *runs, struct visitor *visitor)
{
    if (!runs->node->grant_key.len || runs->visitors.length >= DOOR_MAX_WAITING) {
        g_autoptr(GError) error = g_error_new_literal(
            STATUS_ERROR, STATUS__UNREACHABLE,
            runs->node->grant_key.len ? "the node is starting too many steps at once"
                                      : "the node's agent has not yet reached the controller");
        visitor_refuse(visitor, error);
        return;
    }
    g_queue_push_tail(&runs->visitors, visitor);
    runs_serve_visitors(runs);
}
