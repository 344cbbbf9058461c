/* crane-pod: the only program on a node that speaks to the container runtime.
 *
 * With no argument it keeps one run's container: see pod.h. Given a spool and a runtime's socket,
 * it removes the pods that nobody keeps. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include "craned/container/berth.h"
#include "craned/container/grpc.h"
#include "craned/container/network.h"
#include "craned/container/pod.h"
#include "craned/container/view.h"
#include "craned/step/wire.h"
#include "model/container.h"
#include "util/error.h"
#include "util/text.h"

#define MAX_CAUSE_BYTES 1200

/* A step's supervisor waits for the namespace, or to hear why there is none. */
static void tell_network(const struct pod_keeper *keeper, int network, const GError *error)
{
    PodNews news = POD_NEWS__INIT;
    news.failure = error ? error->message : "";
    if (!keeper->order->network || !keeper->order->network->is_for_step)
        return;
    size_t size;
    g_autofree uint8_t *bytes = wire_pack(&news.base, &size);
    if (network >= 0)
        wire_send_with_fd(POD_LINK_FD, bytes, size, network);
    else
        wire_send(POD_LINK_FD, &news.base);
}

static const char *exchange_hosts(const struct pod_keeper *keeper, const char *address)
{
    const PodNetwork *network = keeper->order->network;
    PodNews news = POD_NEWS__INIT;
    if (address && *address)
        news.hosts = arena_printf(keeper->arena, "%s %s\n", address, network->node);
    if (!network->is_for_step || !wire_send(POD_LINK_FD, &news.base) || !address)
        return news.hosts;
    PodNews *answer = wire_receive(POD_LINK_FD, &pod_news__descriptor, &(int){0});
    if (!answer)
        return "";
    const char *lines = arena_strdup(keeper->arena, answer->hosts);
    pod_news__free_unpacked(answer, NULL);
    return lines;
}

/* Programs find their own address by the machine's name. */
static bool connect_pod(const struct pod_keeper *keeper, struct view *view, GError **error)
{
    const char *address = network_attach(keeper, error);
    view->hosts = exchange_hosts(keeper, address);
    if (address && *address)
        view->hosts =
            arena_printf(keeper->arena, "%s%s %s\n", view->hosts, address, g_get_host_name());
    return address;
}

static bool check_order(const PodOrder *order, GError **error)
{
    if (!order->policy)
        return fail(error, "this site runs no containers: see ContainerRuntime in crane.conf");
    if (geteuid() != 0)
        return fail(
            error,
            "containers need an agent that is root: run Apptainer or Podman in the job instead");
    return container_check(order->wanted, error);
}

static bool prepare(struct pod_keeper *keeper, GError **error)
{
    const PodOrder *order = keeper->order;
    struct view view = {.network = -1, .hosts = ""};
    bool has_home = check_order(order, error) && home_join(&keeper->home, error) &&
                    (!order->network || (view.network = network_open(keeper, error)) >= 0);
    tell_network(keeper, view.network, *error);
    if (!has_home || (order->network && !connect_pod(keeper, &view, error)))
        return false;
    keeper->runtime = (struct runtime){keeper->arena, order->policy->runtime, order->spool_dir};
    const Berth *berth = berth_obtain(keeper, error);
    if (!berth || (view.mounts = berth_open_mounts(keeper, berth, error)) < 0)
        return false;
    view.image = berth->image;
    bool admitted = view_admit(keeper, &view, error);
    close(view.mounts);
    if (view.network >= 0)
        close(view.network);
    return admitted;
}

/* The cause may quote a registry. */
static void refuse_tasks(const struct pod_keeper *keeper, const char *cause)
{
    g_autoptr(GString) text = g_string_new(NULL);
    text_append_escaped(text, cause);
    g_autofree char *valid = g_utf8_make_valid(text->str, MIN(text->len, MAX_CAUSE_BYTES));
    PodWord word = POD_WORD__INIT;
    word.kind = POD_WORD__KIND__REFUSAL;
    word.text = valid;
    for (uint32_t task = 0; task < keeper->order->task_count; task++) {
        ProtobufCBinaryData packed = arena_pack(keeper->arena, &word.base);
        send(POD_DOOR_FD, packed.data, packed.len, MSG_NOSIGNAL);
        word.text = "";
    }
}

/* If the runtime does not answer the home stays, and the agent has it tried again. */
static void clear_pod(const struct home *home)
{
    const char *socket = (const char *)home_read(home, HOME_RUNTIME_FILE).data;
    if (!home_has(home, POD_LASTING_FILE) && berth_remove_pod(home, socket))
        home_remove(home);
}

/* The supervisor waits for the link to close, and need not wait for the runtime. */
static void leave(struct pod_keeper *keeper)
{
    struct home *home = &keeper->home;
    bool is_lost = !home_has(home, "."), is_last = home_seize(home);
    if (is_last)
        network_remove(home);
    close(POD_LINK_FD);
    if (!is_last || home_has(home, POD_LASTING_FILE))
        berth_release(keeper);
    if (is_last)
        clear_pod(home);
    if (is_lost)
        berth_remove_pod(home, keeper->order->policy->runtime);
}

static int keep(Arena *arena)
{
    grpc_prepare();
    PodOrder *order = wire_receive(POD_LINK_FD, &pod_order__descriptor, &(int){0});
    if (!order) {
        fprintf(stderr, "crane-pod: only craned runs this program\n");
        return 2;
    }
    struct pod_keeper keeper = {arena, order,
                                .home = home_locate(arena, order->spool_dir, order->pod)};
    g_autoptr(GError) error = NULL;
    if (!prepare(&keeper, &error))
        refuse_tasks(&keeper, error->message);
    while (poll(&(struct pollfd){POD_LINK_FD, POLLRDHUP, 0}, 1, -1) < 0)
        continue;
    if (keeper.home.fd >= 0)
        leave(&keeper);
    pod_order__free_unpacked(order, NULL);
    return 0;
}

/* A home is made before its pod, so a pod that has none belongs to a spool that was lost. */
static void remove_homeless(const struct runtime *runtime)
{
    const Cri__Pods *pods = *runtime->socket ? runtime_list_pods(runtime, NULL) : NULL;
    for (size_t i = 0; pods && i < pods->n_items; i++) {
        const Cri__Pods__Pod *pod = pods->items[i];
        struct home home = home_locate(runtime->arena, runtime->spool_dir,
                                       pod->metadata ? pod->metadata->name : "");
        if (!home_has(&home, "."))
            runtime_remove_pod(runtime, pod->id, NULL);
    }
}

/* One sweeps at a time, so that a runtime which hangs gathers no crowd. */
static int sweep(Arena *arena, const char *spool_dir, const char *socket)
{
    struct home all = home_locate(arena, spool_dir, "");
    if (home_has(&all, ".") && !home_seize(&all))
        return 0;
    for (char **name = home_list(&all, ""); *name; name++) {
        struct home home = home_locate(arena, spool_dir, *name);
        if (home_seize(&home)) {
            network_remove(&home);
            clear_pod(&home);
        }
        home_disown(&home);
    }
    remove_homeless(&(struct runtime){arena, socket, spool_dir});
    return 0;
}

int main(int argc, char **argv)
{
    g_autoptr(Arena) arena = arena_create();
    return argc == 3 ? sweep(arena, argv[1], argv[2]) : keep(arena);
}
