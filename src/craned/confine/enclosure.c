#include "craned/confine/enclosure.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "craned/confine/device_filter.h"

#define REMOVAL_TRIES 100
#define REMOVAL_PAUSE_US 10000

/* Without its spool a supervisor can only be ending, and does without the lock. */
static int take_lock(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    while (fd >= 0 && flock(fd, LOCK_EX) < 0 && errno == EINTR)
        continue;
    return fd;
}

static void release_lock(int fd)
{
    if (fd >= 0)
        close(fd);
}

static const Hierarchy *find_hierarchy(const Enclosure *enclosure, const char *controller)
{
    for (size_t i = 0; i < enclosure->n_hierarchies; i++)
        if (cgroup_controls(enclosure->hierarchies[i], controller))
            return enclosure->hierarchies[i];
    return NULL;
}

static char *name_step(const Enclosure *enclosure)
{
    return g_build_filename(enclosure->job, enclosure->step, NULL);
}

static bool holds_tasks(const Enclosure *enclosure, const Hierarchy *in)
{
    return enclosure->task_count &&
           (cgroup_controls(in, "memory") || cgroup_controls(in, "cpuacct"));
}

/* Where a task's processes are. */
static char *name_leaf(const Enclosure *enclosure, const Hierarchy *in, uint32_t task)
{
    if (!holds_tasks(enclosure, in))
        return name_step(enclosure);
    return g_strdup_printf("%s/%s/task_%u", enclosure->job, enclosure->step, task);
}

static bool set_number(const Hierarchy *in, const char *name, const char *file, uint64_t number,
                       GError **error)
{
    g_autofree char *value = g_strdup_printf("%" PRIu64, number);
    return cgroup_set(in, name, file, value, error);
}

/* A kernel may not count swap, which matters only if the machine has some. */
static bool limit_swap(const Hierarchy *in, const char *name, const Enclosure__Limits *limits,
                       GError **error)
{
    const char *file = in->unified ? "memory.swap.max" : "memory.memsw.limit_in_bytes";
    struct sysinfo system = {0};
    if (!cgroup_has_file(in, name, file) && sysinfo(&system) == 0 && !system.totalswap)
        return true;
    uint64_t most = limits->memory_and_swap - (in->unified ? limits->memory : 0);
    return set_number(in, name, file, most, error);
}

static bool limit_memory(const Hierarchy *in, const char *name, const Enclosure__Limits *limits,
                         GError **error)
{
    const char *file = in->unified ? "memory.max" : "memory.limit_in_bytes";
    if (!set_number(in, name, file, limits->memory, error) ||
        (limits->memory_and_swap && !limit_swap(in, name, limits, error)))
        return false;
    if (in->unified)
        return true;
    return (!limits->soft_memory ||
            set_number(in, name, "memory.soft_limit_in_bytes", limits->soft_memory, error)) &&
           (!limits->has_swappiness ||
            set_number(in, name, "memory.swappiness", limits->swappiness, error));
}

static bool inherit(const Hierarchy *in, const char *name, const char *file, GError **error)
{
    g_autofree char *dir = cgroup_dir(in, name);
    g_autofree char *path = g_build_filename(dir, "..", file, NULL);
    g_autofree char *value = NULL;
    return g_file_get_contents(path, &value, NULL, error) &&
           cgroup_set(in, name, file, g_strchomp(value), error);
}

/* Under v1 a new cpuset has no CPUs and no memory at all. */
static bool limit_cpus(const Hierarchy *in, const char *name, const char *cpus, GError **error)
{
    if (!in->unified && !inherit(in, name, "cpuset.mems", error))
        return false;
    if (*cpus)
        return cgroup_set(in, name, "cpuset.cpus", cpus, error);
    return in->unified || inherit(in, name, "cpuset.cpus", error);
}

/* One that exists is left as it is. `limits` may be NULL. */
static bool provide(const Hierarchy *in, const char *name, const Enclosure__Limits *limits,
                    GError **error)
{
    if (cgroup_has_file(in, name, "."))
        return true;
    if (!cgroup_make(in, name, error))
        return false;
    if (cgroup_controls(in, "cpuset") && !limit_cpus(in, name, limits ? limits->cpus : "", error))
        return false;
    return !limits || !limits->memory || !cgroup_controls(in, "memory") ||
           limit_memory(in, name, limits, error);
}

static bool open_in(const Hierarchy *in, const Enclosure *enclosure, GError **error)
{
    g_autofree char *step = name_step(enclosure);
    int lock = take_lock(enclosure->lock);
    bool made = provide(in, "", NULL, error) &&
                provide(in, enclosure->job, enclosure->job_limits, error) &&
                provide(in, step, enclosure->step_limits, error);
    release_lock(lock);
    for (uint32_t task = 0; holds_tasks(enclosure, in) && task < enclosure->task_count; task++) {
        g_autofree char *leaf = name_leaf(enclosure, in, task);
        made = made && provide(in, leaf, NULL, error);
    }
    return made && (!cgroup_controls(in, "devices") ||
                    device_filter_deny(in, step, enclosure->denied_devices,
                                       enclosure->n_denied_devices, error));
}

bool enclosure_open(const Enclosure *enclosure, GError **error)
{
    bool opened = cgroup_begin(error);
    for (size_t i = 0; opened && i < enclosure->n_hierarchies; i++)
        opened = open_in(enclosure->hierarchies[i], enclosure, error);
    return opened;
}

bool enclosure_enter(const Enclosure *enclosure, uint32_t task, GError **error)
{
    if (!cgroup_begin(error))
        return false;
    for (size_t i = 0; i < enclosure->n_hierarchies; i++) {
        g_autofree char *leaf = name_leaf(enclosure, enclosure->hierarchies[i], task);
        if (!cgroup_move(enclosure->hierarchies[i], leaf, 0, error)) /* 0: whoever writes it */
            return false;
    }
    return true;
}

/* v1 counts a kill only in the cgroup that held the victim. */
uint64_t enclosure_count_oom_kills(const Enclosure *enclosure)
{
    const Hierarchy *in = find_hierarchy(enclosure, "memory");
    g_autofree char *step = name_step(enclosure);
    if (!in || in->unified)
        return in ? cgroup_number(in, step, "memory.events", "oom_kill") : 0;
    uint64_t kills = 0;
    g_autoptr(GPtrArray) names = cgroup_list_all(in, step);
    for (size_t i = 0; i < names->len; i++)
        kills += cgroup_number(in, names->pdata[i], "memory.oom_control", "oom_kill");
    return kills;
}

static void raise_to(uint64_t *figure, uint64_t least)
{
    *figure = MAX(*figure, least);
}

static void measure_cpu(const Hierarchy *in, const char *name, uint64_t *user, uint64_t *system)
{
    const char *file = in->unified ? "cpu.stat" : "cpuacct.stat";
    uint64_t unit = in->unified ? 1 : G_USEC_PER_SEC / sysconf(_SC_CLK_TCK);
    uint64_t in_user = unit * cgroup_number(in, name, file, in->unified ? "user_usec" : "user");
    uint64_t in_system =
        unit * cgroup_number(in, name, file, in->unified ? "system_usec" : "system");
    if (in_user + in_system > *user + *system) {
        *user = in_user;
        *system = in_system;
    }
}

static uint64_t measure_peak_kib(const Hierarchy *in, const char *name)
{
    const char *file = in->unified ? "memory.peak" : "memory.max_usage_in_bytes";
    return cgroup_number(in, name, file, NULL) >> 10;
}

void enclosure_measure(const Enclosure *enclosure, uint32_t task, TaskUsage *usage)
{
    const Hierarchy *cpu = find_hierarchy(enclosure, "cpuacct");
    const Hierarchy *memory = find_hierarchy(enclosure, "memory");
    if (!cpu || !memory || !cgroup_begin(NULL))
        return;
    g_autofree char *leaf = name_leaf(enclosure, memory, task);
    measure_cpu(cpu, leaf, &usage->user_cpu_us, &usage->system_cpu_us);
    const char *file = memory->unified ? "memory.current" : "memory.usage_in_bytes";
    raise_to(&usage->rss_kib, cgroup_number(memory, leaf, file, NULL) >> 10);
    raise_to(&usage->max_rss_kib, MAX(usage->rss_kib, measure_peak_kib(memory, leaf)));
}

void enclosure_kill(const Enclosure *enclosure)
{
    const Hierarchy *in = find_hierarchy(enclosure, "freezer");
    g_autofree char *step = name_step(enclosure);
    if (in)
        cgroup_kill(in, step);
}

void enclosure_remove_shared(const Hierarchy *in, const char *job, const char *lock)
{
    int held = take_lock(lock);
    if (cgroup_remove(in, job))
        cgroup_remove(in, "");
    release_lock(held);
}

/* A process may also be killed for what the script and the other steps hold. */
static bool met_lower_limit(const Enclosure *enclosure, const Hierarchy *in, const char *step)
{
    if (enclosure->step_limits->memory >= enclosure->job_limits->memory)
        return false;
    if (in->unified)
        return cgroup_number(in, step, "memory.events", "oom");
    return cgroup_number(in, step, "memory.failcnt", NULL) ||
           cgroup_number(in, step, "memory.memsw.failcnt", NULL);
}

static void add_usage(const Enclosure *enclosure, const char *step, Outcome *outcome)
{
    const Hierarchy *cpu = find_hierarchy(enclosure, "cpuacct");
    const Hierarchy *memory = find_hierarchy(enclosure, "memory");
    if (enclosure_count_oom_kills(enclosure)) {
        outcome->out_of_memory = true;
        outcome->at_job_limit = !met_lower_limit(enclosure, memory, step);
    }
    if (cpu && enclosure->counts_usage)
        measure_cpu(cpu, step, &outcome->user_cpu_us, &outcome->system_cpu_us);
    if (memory && (enclosure->counts_usage || outcome->out_of_memory))
        raise_to(&outcome->max_rss_kib, measure_peak_kib(memory, step));
}

/* The run's own processes have gone, so only one that root moved in can be in the way. */
void enclosure_close(const Enclosure *enclosure, Outcome *outcome)
{
    g_autofree char *step = name_step(enclosure);
    if (!cgroup_begin(NULL))
        return;
    add_usage(enclosure, step, outcome);
    for (size_t i = 0; i < enclosure->n_hierarchies; i++) {
        const Hierarchy *in = enclosure->hierarchies[i];
        for (int try = 0; !cgroup_remove_all(in, step) && try < REMOVAL_TRIES; try++) {
            cgroup_kill(in, step);
            g_usleep(REMOVAL_PAUSE_US);
        }
        enclosure_remove_shared(in, enclosure->job, enclosure->lock);
    }
}
