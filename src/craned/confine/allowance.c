#include "craned/confine/allowance.h"

#include <inttypes.h>

#include "model/devices.h"
#include "model/duties.h"

#define MIB_SHIFT 20
#define MAX_BYTES 0x1p62

struct processors allowance_machine(const Premises *premises)
{
    return (struct processors){(const struct processor *)(void *)premises->processors.data,
                               premises->processors.len / sizeof(struct processor)};
}

/* A configured core is a whole real one if there are enough of those, and otherwise the configured
 * threads are laid over the real ones. */
static void mark_slot(bool *chosen, struct processors machine, const NodeConfig *node, size_t slot)
{
    size_t cores = MAX(node->sockets * node->cores_per_socket, node->slots);
    size_t first = slot * cores / node->slots, end = (slot + 1) * cores / node->slots;
    size_t threads = MAX(node->threads_per_core, 1);
    if (cores <= machine.items[machine.count - 1].core + 1) {
        for (size_t i = 0; i < machine.count; i++)
            chosen[i] |= machine.items[i].core >= first && machine.items[i].core < end;
        return;
    }
    for (size_t thread = first * threads; thread < end * threads; thread++)
        chosen[thread % machine.count] = true;
}

struct processors allowance_processors(Arena *arena, struct processors machine,
                                       const NodeConfig *node, const Share *share)
{
    bool *chosen = arena_new(arena, bool, machine.count);
    for (size_t slot = 0; machine.count && slot < node->slots; slot++)
        if (ranges_contain(RANGES(share, slots), slot))
            mark_slot(chosen, machine, node, slot);
    struct processor *items = arena_new(arena, struct processor, machine.count);
    size_t count = 0;
    for (size_t i = 0; i < machine.count; i++)
        if (chosen[i])
            items[count++] = machine.items[i];
    return (struct processors){items, count};
}

struct ranges allowance_cpus(Arena *arena, struct processors processors)
{
    g_autoptr(GArray) cpus = ranges_create();
    for (size_t i = 0; i < processors.count; i++)
        ranges_add(cpus, processors.items[i].id, processors.items[i].id);
    return allowance_keep(arena, cpus);
}

struct ranges allowance_slots(Arena *arena, struct processors machine, const NodeConfig *node,
                              const Share *share, struct ranges cpus)
{
    g_autoptr(GArray) slots = ranges_create();
    for (size_t slot = 0; slot < node->slots; slot++) {
        if (!ranges_contain(RANGES(share, slots), slot))
            continue;
        g_autofree bool *chosen = g_new0(bool, machine.count);
        mark_slot(chosen, machine, node, slot);
        for (size_t i = 0; i < machine.count; i++)
            if (chosen[i] && ranges_contain(cpus, machine.items[i].id))
                ranges_add(slots, slot, slot);
    }
    return allowance_keep(arena, slots);
}

struct ranges allowance_keep(Arena *arena, const GArray *set)
{
    void *bounds = set->len ? arena_memdup(arena, set->data, set->len * sizeof(uint32_t)) : NULL;
    return (struct ranges){bounds, set->len};
}

char *allowance_name_job(Arena *arena, const RunKey *run)
{
    return arena_printf(arena, "job_%u.%u.%" PRId64, run->job, run->attempt, run->submit_time);
}

char *allowance_name_step(Arena *arena, const RunKey *run)
{
    if (run->step == STAY_STEP)
        return "step_extern";
    return run->step ? arena_printf(arena, "step_%u", run->step - 1) : "step_batch";
}

static uint64_t percent_of(uint64_t mib, double percent)
{
    return (uint64_t)MIN((double)mib * (1 << MIB_SHIFT) * percent / 100, MAX_BYTES);
}

/* `mib` is 0 for a job that was given no memory of its own. */
static void limit_memory(Enclosure__Limits *limits, const Confinement *settings, uint64_t node_mib,
                         uint64_t mib)
{
    uint64_t least = MAX(percent_of(settings->min_memory_mib, 100), 1);
    uint64_t most = percent_of(node_mib, settings->max_memory_percent);
    uint64_t memory =
        mib ? percent_of(mib, settings->memory ? settings->memory_percent : 100) : most;
    limits->memory = MAX(MIN(memory, most), least);
    if (settings->swap) {
        uint64_t both = memory + percent_of(mib ? mib : node_mib, settings->swap_percent);
        both = MAX(MIN(both, percent_of(node_mib, settings->max_swap_percent)), least);
        limits->memory = settings->memory ? MIN(limits->memory, both) : both;
        limits->memory_and_swap = both;
        limits->has_swappiness = settings->has_swappiness;
        limits->swappiness = settings->swappiness;
    }
    if (percent_of(mib, 100) < limits->memory)
        limits->soft_memory = percent_of(mib, 100);
}

static Enclosure__Limits *find_limits(const struct allowance *allowance, const Share *share)
{
    Arena *arena = allowance->arena;
    const Confinement *settings = allowance->settings;
    Enclosure__Limits *limits = arena_message(arena, &enclosure__limits__descriptor);
    if (settings->cores) {
        struct processors machine = allowance_machine(allowance->premises);
        struct processors given = allowance_processors(arena, machine, allowance->node, share);
        g_autoptr(GString) cpus = g_string_new(NULL);
        ranges_format(allowance_cpus(arena, given), cpus);
        limits->cpus = arena_strdup(arena, cpus->str);
    }
    if (settings->memory || settings->swap)
        limit_memory(limits, settings, allowance->node->memory_mib,
                     share->memory_mib ? share->memory_mib : allowance->job_share->memory_mib);
    return limits;
}

static void deny_devices(const struct allowance *allowance, Enclosure *enclosure)
{
    g_autoptr(GPtrArray) paths = devices_withheld(allowance->node, allowance->share);
    for (size_t i = 0; i < paths->len; i++)
        arena_append(allowance->arena, enclosure, denied_devices, paths->pdata[i]);
}

Enclosure *allowance_locate(Arena *arena, const Premises *premises, const RunKey *run)
{
    if (!premises->n_hierarchies)
        return NULL;
    Enclosure *enclosure = arena_message(arena, &enclosure__descriptor);
    enclosure->hierarchies = premises->hierarchies;
    enclosure->n_hierarchies = premises->n_hierarchies;
    enclosure->module = premises->module;
    enclosure->lock = premises->lock;
    enclosure->job = allowance_name_job(arena, run);
    enclosure->step = allowance_name_step(arena, run);
    return enclosure;
}

Enclosure *allowance_enclose(const struct allowance *allowance)
{
    Enclosure *enclosure = allowance_locate(allowance->arena, allowance->premises, allowance->run);
    if (!enclosure)
        return NULL;
    enclosure->job_limits = find_limits(allowance, allowance->job_share);
    enclosure->step_limits = find_limits(allowance, allowance->share);
    enclosure->counts_usage = allowance->settings->usage;
    if (allowance->settings->devices)
        deny_devices(allowance, enclosure);
    return enclosure;
}
