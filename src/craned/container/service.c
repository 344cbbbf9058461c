#include "craned/container/service.h"

#include <sys/socket.h>
#include <unistd.h>

#include "craned/container/order.h"
#include "craned/container/pod.h"
#include "craned/step/wire.h"
#include "model/container.h"
#include "util/error.h"
#include "util/install.h"

#define HOSTS_TOPIC ((uint64_t)'C' << 56)
#define NETWORK_PATIENCE_S 30

struct contained_step {
    const struct local_step *step;
    struct pod pod;
    int network;
    bool awaits_address;
    short link_events;
};

static void list_peers(const struct local_step *step, PodNetwork *network)
{
    network->is_for_step = true;
    for (size_t i = 0; i < step->grant->n_addresses; i++) {
        const StepGrant__Address *peer = step->grant->addresses[i];
        if (i != step->node)
            arena_append(step->arena, network, peers, *peer->address ? peer->address : peer->host);
    }
}

static PodOrder *describe(const struct local_step *step, const Container *wanted)
{
    const TaskLaunch *launch = step->launch;
    const Launch *job = step->grant->job;
    PodOrder *order = order_create(&(struct order_facts){
        .job = &(struct job_start){.arena = step->arena,
                                   .launch = job,
                                   .site = step->site,
                                   .node = step->config,
                                   .policy = step->policy,
                                   .user = step->user,
                                   .home = step->home},
        .wanted = wanted,
        .is_jobs = !container_is_wanted(launch->container),
        .owner = step->owner,
        .spool_dir = step->spool_dir,
        .work_dir = *launch->work_dir ? launch->work_dir : job->spec->work_dir,
        .share = step->share,
        .variables = launch->environment,
        .variable_count = launch->n_environment,
    });
    order->task_count = step->task_count;
    if (order->network)
        list_peers(step, order->network);
    return order;
}

/* The keeper makes the namespace before it does anything slow. */
static bool take_network(struct contained_step *self, GError **error)
{
    struct timeval patience = {.tv_sec = NETWORK_PATIENCE_S};
    setsockopt(self->pod.link, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    PodNews *news = wire_receive(self->pod.link, &pod_news__descriptor, &self->network);
    if (!news)
        return fail(error, "the container's keeper has made no network");
    self->awaits_address = self->network >= 0 || fail(error, "%s", news->failure);
    pod_news__free_unpacked(news, NULL);
    return self->awaits_address;
}

static bool start(const struct local_step *step, void **state, GError **error)
{
    const Container *wanted = container_merge(step->arena, container_of_job(step->grant->job->spec),
                                              step->launch->container);
    if (!container_is_wanted(wanted))
        return true;
    struct contained_step *self = *state = arena_new(step->arena, struct contained_step, 1);
    *self = (struct contained_step){.step = step, .network = -1};
    g_autofree char *program = install_path(POD_PROGRAM);
    if (!pod_open(&self->pod, program, arena_pack(step->arena, &describe(step, wanted)->base)))
        return fail_errno(error, "cannot start %s", program);
    if (self->pod.has_network && !take_network(self, error))
        return false;
    step_note_container(step, self->pod.door, self->network);
    return true;
}

static void add_waits(void *state, Waits *waits)
{
    struct contained_step *self = state;
    waits_add(waits, self->awaits_address ? self->pod.link : -1, POLLIN, &self->link_events);
}

static void tell_hosts(const struct contained_step *self, const char *lines)
{
    PodNews news = POD_NEWS__INIT;
    news.hosts = (char *)lines;
    wire_send(self->pod.link, &news.base);
}

/* A node whose pod has failed joins in too, so that the others do not wait. The other parts of a
 * heterogeneous step may have no pods, and would never join. */
static void advance(void *state)
{
    struct contained_step *self = state;
    if (!self->awaits_address || !self->link_events)
        return;
    self->awaits_address = false;
    PodNews *news = wire_receive(self->pod.link, &pod_news__descriptor, &(int){0});
    char *line = news ? news->hosts : "";
    if (self->step->launch->world)
        tell_hosts(self, line);
    else
        step_gather(self->step, HOSTS_TOPIC, (ProtobufCBinaryData){strlen(line), (uint8_t *)line});
    if (news)
        pod_news__free_unpacked(news, NULL);
}

static void on_gathered(void *state, const Gathered *gathered)
{
    struct contained_step *self = state;
    if (gathered->topic != HOSTS_TOPIC || !self->pod.has_network)
        return;
    g_autoptr(GString) lines = g_string_new(NULL);
    for (size_t i = 0; i < gathered->n_parts; i++)
        g_string_append_len(lines, (char *)gathered->parts[i].data, (gssize)gathered->parts[i].len);
    struct timeval patience = {.tv_sec = NETWORK_PATIENCE_S};
    setsockopt(self->pod.link, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    tell_hosts(self, lines->str);
}

static void finish(void *state, G_GNUC_UNUSED Outcome *outcome)
{
    struct contained_step *self = state;
    if (self->network >= 0)
        close(self->network);
    pod_close(&self->pod);
}

const struct service container_service = {
    .start = start,
    .add_waits = add_waits,
    .advance = advance,
    .on_gathered = on_gathered,
    .finish = finish,
};
