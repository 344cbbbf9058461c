#include "craned/container/berth.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "craned/container/image.h"
#include "craned/container/inside.h"
#include "craned/container/pod.h"
#include "util/error.h"
#include "util/process.h"

#define NAMED_PREFIX "container-named-"
#define MAX_NAMED 32

/* It holds the Berth, and is locked while that is made. */
static const char *name_record(const struct pod_keeper *keeper)
{
    return arena_printf(keeper->arena, "container-%s", keeper->order->name);
}

static Berth *read_record(const struct pod_keeper *keeper)
{
    ProtobufCBinaryData stored = home_read(&keeper->home, name_record(keeper));
    Berth *berth = arena_unpack(keeper->arena, &berth__descriptor, stored.data, stored.len);
    return berth && berth->image ? berth : NULL;
}

static const char *provide_pod(const struct pod_keeper *keeper, GError **error)
{
    const struct home *home = &keeper->home;
    int lock = home_lock(home, HOME_POD_FILE, error);
    if (lock < 0)
        return NULL;
    const char *id = (const char *)home_read(home, HOME_POD_FILE).data;
    bool exists = *id || (home_write_text(home, HOME_RUNTIME_FILE, keeper->runtime.socket, error) &&
                          (id = runtime_run_pod(&keeper->runtime, keeper->order, error)) &&
                          home_write_text(home, HOME_POD_FILE, id, error));
    close(lock);
    return exists ? id : NULL;
}

/* They outlast their steps, and each has a process outside the job's cgroups. */
static bool check_room_for_name(const struct home *home, GError **error)
{
    unsigned count = 0;
    for (char **file = home_list(home, NAMED_PREFIX); *file; file++)
        count += home_read(home, *file).len != 0;
    return count < MAX_NAMED ||
           fail(error, "the job has %u named containers on the node, and the limit is %d", count,
                MAX_NAMED);
}

static bool start_container(const struct pod_keeper *keeper, Berth *berth, GError **error)
{
    const struct home *home = &keeper->home;
    const Container *wanted = keeper->order->wanted;
    struct runtime_image image;
    if (!*wanted->image)
        return fail(error, "the job has no container named %s on the node, and no image is given",
                    wanted->name);
    if (*wanted->name && !check_room_for_name(home, error))
        return false;
    const char *pod = image_obtain(keeper, &image, error) ? provide_pod(keeper, error) : NULL;
    if (!pod ||
        !runtime_run_container(&keeper->runtime, keeper->order, pod, image.id, berth, error))
        return false;
    berth->image = image.settings;
    return (!*wanted->name || home_write_text(home, POD_LASTING_FILE, "", error)) &&
           home_write(home, name_record(keeper), arena_pack(keeper->arena, &berth->base), error);
}

const Berth *berth_obtain(const struct pod_keeper *keeper, GError **error)
{
    int lock = home_lock(&keeper->home, name_record(keeper), error);
    if (lock < 0)
        return NULL;
    Berth *berth = read_record(keeper);
    if (!berth &&
        !start_container(keeper, berth = arena_message(keeper->arena, &berth__descriptor), error))
        berth = NULL;
    close(lock);
    return berth;
}

static bool is_holder(const Berth *berth, int process)
{
    struct statx program;
    g_autofree char *path = g_strconcat("root", berth->holder, NULL);
    return process_belongs_to((pid_t)berth->pid, INSIDE_HOLDER_ID) &&
           statx(process, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE, &program) == 0 &&
           (program.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

/* Its process may have been killed, and the id given to another. */
int berth_open_mounts(const struct pod_keeper *keeper, const Berth *berth, GError **error)
{
    int process = open(arena_printf(keeper->arena, "/proc/%u", berth->pid), O_PATH | O_CLOEXEC);
    int mounts = is_holder(berth, process) ? openat(process, "ns/mnt", O_RDONLY | O_CLOEXEC) : -1;
    close(process);
    if (mounts < 0)
        g_set_error(error, CRANE_ERROR, 0,
                    "the container's process, %u, has ended or is out of the agent's sight",
                    berth->pid);
    return mounts;
}

/* One that stays goes with the pod. */
void berth_release(const struct pod_keeper *keeper)
{
    const Berth *berth = keeper->order->is_shared ? NULL : read_record(keeper);
    if (berth && runtime_remove_container(&keeper->runtime, berth->id, NULL))
        unlink(home_path(&keeper->home, name_record(keeper)));
}

/* A keeper may have been killed before it learned its pod's id. */
bool berth_remove_pod(const struct home *home, const char *socket)
{
    if (!*socket)
        return true;
    struct runtime runtime = {home->arena, socket, home->spool_dir};
    const Cri__Pods *pods = runtime_list_pods(&runtime, NULL);
    bool removed = pods;
    for (size_t i = 0; pods && i < pods->n_items; i++) {
        const Cri__Pods__Pod *pod = pods->items[i];
        if (pod->metadata && g_str_equal(pod->metadata->name, home->name))
            removed &= runtime_remove_pod(&runtime, pod->id, NULL);
    }
    return removed;
}
