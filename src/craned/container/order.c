#include "craned/container/order.h"

#include <inttypes.h>
#include <string.h>

#include "craned/container/pod.h"
#include "model/container.h"
#include "model/devices.h"
#include "util/install.h"

static const char *find_variable(const struct order_facts *facts, const char *name)
{
    size_t length = strlen(name);
    for (size_t i = facts->variable_count; i-- > 0;) {
        const char *entry = facts->variables[i];
        if (strncmp(entry, name, length) == 0 && entry[length] == '=' && entry[length + 1] == '/')
            return entry + length + 1;
    }
    return NULL;
}

/* Where Podman, Docker and Enroot keep them. */
static void list_credential_files(PodOrder *order, const struct order_facts *facts)
{
    static const struct {
        const char *variable, *below_variable, *below_home;
    } places[] = {
        {"REGISTRY_AUTH_FILE", "", NULL},
        {"ENROOT_CONFIG_PATH", "/.credentials", "/.config/enroot/.credentials"},
        {"DOCKER_CONFIG", "/config.json", "/.docker/config.json"},
        {"XDG_CONFIG_HOME", "/containers/auth.json", "/.config/containers/auth.json"},
    };
    Arena *arena = facts->job->arena;
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        const char *given = find_variable(facts, places[i].variable);
        const char *rest = given ? places[i].below_variable : places[i].below_home;
        if (rest)
            arena_append(arena, order, credential_files,
                         arena_printf(arena, "%s%s", given ? given : order->home, rest));
    }
}

static void list_devices(PodOrder *order, const struct order_facts *facts)
{
    const NodeConfig *node = facts->job->node;
    for (size_t i = 0; i < node->n_gres; i++) {
        const GresConfig *gres = node->gres[i];
        g_autoptr(GArray) held = devices_held(facts->share, gres->name);
        for (size_t k = 0; k < gres->n_devices; k++) {
            const Device *device = gres->devices[k];
            bool is_held = ranges_contain(RANGES_OF(held), device->index);
            for (size_t file = 0; is_held && file < device->n_files; file++)
                arena_append(facts->job->arena, order, devices, device->files[file]);
        }
    }
}

/* A job with no account is on a network of its owner's. */
static PodNetwork *describe_network(const struct job_start *job)
{
    PodNetwork *network = arena_message(job->arena, &pod_network__descriptor);
    network->account = job->launch->spec->account;
    network->account_id = job->launch->account_id;
    network->segment = arena_printf(job->arena, "%s\n%u\n%s", job->site->cluster_name,
                                    *network->account ? 0 : job->launch->uid, network->account);
    network->node = job->node->name;
    network->node_address = *job->node->address ? job->node->address : job->node->host;
    return network;
}

static bool has_own_network(const Container *wanted, const ContainerPolicy *policy)
{
    if (wanted->network != CONTAINER__NETWORK__AS_SITE)
        return wanted->network == CONTAINER__NETWORK__ACCOUNT;
    return wanted->n_attachments || (policy && policy->account_networks);
}

static char *name_container(const struct order_facts *facts)
{
    Arena *arena = facts->job->arena;
    if (*facts->wanted->name)
        return arena_printf(arena, "named-%s", facts->wanted->name);
    return facts->is_jobs ? "job"
                          : arena_printf(arena, "step-%u", facts->job->launch->run->step - 1);
}

PodOrder *order_create(const struct order_facts *facts)
{
    const struct job_start *job = facts->job;
    const RunKey *run = job->launch->run;
    PodOrder *order = arena_message(job->arena, &pod_order__descriptor);
    order->spool_dir = (char *)facts->spool_dir;
    order->pod =
        arena_printf(job->arena, "%u.%u.%" PRId64, run->job, run->attempt, run->submit_time);
    order->name = name_container(facts);
    order->is_shared = facts->is_jobs || *facts->wanted->name;
    order->wanted = (Container *)facts->wanted;
    order->policy = job->policy->containers;
    order->uid = facts->owner->uid;
    order->gid = facts->owner->gid;
    order->groups = facts->owner->groups;
    order->n_groups = facts->owner->n_groups;
    order->job_mounts = facts->owner->mounts;
    order->user = (char *)job->user;
    order->home = (char *)job->home;
    order->work_dir = (char *)facts->work_dir;
    order->task_count = 1;
    order->network = has_own_network(facts->wanted, order->policy) ? describe_network(job) : NULL;
    list_credential_files(order, facts);
    list_devices(order, facts);
    return order;
}

void order_add_to_plan(Plan *plan, const struct job_start *job, const char *spool_dir)
{
    const Container *wanted = container_of_job(job->launch->spec);
    if (!container_is_wanted(wanted) || wanted->spares_script)
        return;
    const Task *task = plan->script;
    PodOrder *order = order_create(&(struct order_facts){job, wanted, true, plan->credentials,
                                                         spool_dir, task->work_dir, job->share,
                                                         task->environment, task->n_environment});
    arena_append(job->arena, order, job_files, (char *)job->script_path);
    arena_append(job->arena, order, job_files, (char *)job->host_file);
    g_autofree char *program = install_path(POD_PROGRAM);
    plan->pod = arena_pack(job->arena, &order->base);
    plan->pod_program = arena_strdup(job->arena, program);
}
