#include "craned/container/network.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "craned/container/cni.h"
#include "craned/container/pod.h"
#include "craned/container/segment.h"
#include "model/container.h"
#include "util/error.h"
#include "util/input.h"

#define LOCK_FILE "network.lock"
#define ATTACHMENT_PREFIX "attachment-"
#define ACCOUNT "account" /* names the account's network, and starts the names of its variants */
#define OWN_NAMESPACE "/proc/thread-self/ns/net"
#define MAX_CONFIG_BYTES (1u << 20)

static bool is_mounted(const char *path)
{
    struct statfs system;
    return statfs(path, &system) == 0 && system.f_type == NSFS_MAGIC;
}

static bool raise_loopback(void)
{
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return fd >= 0 && ioctl(fd, SIOCSIFFLAGS, &request) == 0 && close(fd) == 0;
}

static bool make_namespace(const struct home *home, const char *path, GError **error)
{
    if (!home_write_text(home, POD_NETWORK_FILE, "", error))
        return false;
    int outside = open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC);
    bool made = outside >= 0 && unshare(CLONE_NEWNET) == 0 && raise_loopback() &&
                mount(OWN_NAMESPACE, path, NULL, MS_BIND, NULL) == 0;
    pod_leave_network(outside);
    return made || fail_errno(error, "cannot make a network namespace");
}

int network_open(const struct pod_keeper *keeper, GError **error)
{
    const char *path = home_path(&keeper->home, POD_NETWORK_FILE);
    int lock = home_lock(&keeper->home, "namespace.lock", error), network = -1;
    if (lock < 0)
        return -1;
    if ((is_mounted(path) || make_namespace(&keeper->home, path, error)) &&
        (network = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        error_set_errno(error, "cannot open %s", path);
    close(lock);
    return network;
}

static const char *find_config(const struct pod_keeper *keeper, const char *name)
{
    static const char *const endings[] = {"conflist", "conf", NULL};
    for (const char *const *ending = endings; *ending && container_name_is_valid(name); ending++) {
        const char *path = arena_printf(keeper->arena, "%s/%s.%s",
                                        keeper->order->policy->network_dir, name, *ending);
        if (access(path, F_OK) == 0)
            return path;
    }
    return NULL;
}

/* With no path, it is the usual one. */
static char *prepare_config(const struct pod_keeper *keeper, const char *path, GError **error)
{
    const PodNetwork *network = keeper->order->network;
    g_autoptr(GString) text =
        path ? input_read_path(path, MAX_CONFIG_BYTES) : g_string_new(segment_usual_config);
    if (!text)
        return error_set_errno(error, "cannot read %s", path), NULL;
    const char *filled = segment_fill_in(keeper->arena, network, text->str, error);
    char *config = filled ? cni_read(keeper->arena, path, filled, network->account, error) : NULL;
    bool needs_bridge = config && strstr(text->str, "{bridge}");
    return needs_bridge && !segment_provide(keeper->arena, network, error) ? NULL : config;
}

static Attachment *read_attachment(const struct home *home, const char *file)
{
    ProtobufCBinaryData stored = home_read(home, file);
    return stored.len ? arena_unpack(home->arena, &attachment__descriptor, stored.data, stored.len)
                      : NULL;
}

static void detach(const struct home *home, const char *file)
{
    const char *path = home_path(home, POD_NETWORK_FILE);
    const Attachment *attachment = read_attachment(home, file);
    if (attachment)
        cni_detach(home->arena, attachment, is_mounted(path) ? path : "");
    unlink(home_path(home, file));
}

static Attachment *plan_attachment(const struct pod_keeper *keeper, char *config)
{
    const PodOrder *order = keeper->order;
    unsigned earlier = g_strv_length(home_list(&keeper->home, ATTACHMENT_PREFIX));
    Attachment *attachment = arena_message(keeper->arena, &attachment__descriptor);
    attachment->config = config;
    attachment->interface = earlier ? arena_printf(keeper->arena, "net%u", earlier) : "eth0";
    g_autofree char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, keeper->home.path, -1);
    attachment->pod_id = arena_strdup(keeper->arena, id);
    attachment->plugin_dirs = order->policy->plugin_dirs;
    attachment->n_plugin_dirs = order->policy->n_plugin_dirs;
    return attachment;
}

static bool store(const struct home *home, const char *file, const Attachment *attachment,
                  GError **error)
{
    return home_write(home, file, arena_pack(home->arena, &attachment->base), error);
}

/* The configuration is prepared each time, since this run may have peers that others had not. */
static const Attachment *attach(const struct pod_keeper *keeper, const char *name, const char *path,
                                GError **error)
{
    const struct home *home = &keeper->home;
    const char *file = arena_printf(keeper->arena, ATTACHMENT_PREFIX "%s", name);
    char *config = prepare_config(keeper, path, error);
    Attachment *attachment = config ? read_attachment(home, file) : NULL;
    if (attachment && *attachment->result)
        return attachment;
    if (config) {
        detach(home, file);
        attachment = plan_attachment(keeper, config);
        if (store(home, file, attachment, error) &&
            cni_attach(keeper->arena, attachment, home_path(home, POD_NETWORK_FILE), error) &&
            store(home, file, attachment, error))
            return attachment;
        detach(home, file);
    }
    g_prefix_error(error, "cannot attach the network %s: ", name);
    return NULL;
}

static bool attach_further(const struct pod_keeper *keeper, const char *name, GError **error)
{
    bool is_accounts = g_str_equal(name, ACCOUNT) || g_str_has_prefix(name, ACCOUNT "-");
    const char *path = is_accounts ? NULL : find_config(keeper, name);
    if (!path)
        return fail(error, "the site defines no network named %s in %s", name,
                    keeper->order->policy->network_dir);
    return attach(keeper, name, path, error);
}

static const char *attach_all(const struct pod_keeper *keeper, GError **error)
{
    const PodOrder *order = keeper->order;
    const char *own =
        find_config(keeper, arena_printf(keeper->arena, ACCOUNT "-%s", order->network->account));
    const Attachment *first =
        attach(keeper, ACCOUNT, own ? own : find_config(keeper, ACCOUNT), error);
    for (size_t i = 0; first && i < order->wanted->n_attachments; i++)
        if (!attach_further(keeper, order->wanted->attachments[i], error))
            return NULL;
    return first ? cni_address(keeper->arena, first) : NULL;
}

const char *network_attach(const struct pod_keeper *keeper, GError **error)
{
    int lock = home_lock(&keeper->home, LOCK_FILE, error);
    if (lock < 0)
        return NULL;
    const char *address = attach_all(keeper, error);
    close(lock);
    return address;
}

void network_remove(const struct home *home)
{
    for (char **file = home_list(home, ATTACHMENT_PREFIX); *file; file++)
        detach(home, *file);
    umount2(home_path(home, POD_NETWORK_FILE), MNT_DETACH);
    unlink(home_path(home, POD_NETWORK_FILE));
}
