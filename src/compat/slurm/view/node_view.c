/* The states and GRES of nodes. Their TRES are in tres.c. */
#include "compat/slurm/view/node_view.h"

#include <stdlib.h>
#include <string.h>

#include "compat/slurm/cli/options.h"
#include "compat/slurm/conf/update.h"
#include "compat/slurm/view/job_view.h"
#include "util/ranges.h"

struct state_word {
    const char *full;
    const char *brief;
};

static const char *const base_names[] = {
    [NODE_UNKNOWN] = "UNKNOWN",     [NODE_DOWN] = "DOWN",   [NODE_IDLE] = "IDLE",
    [NODE_ALLOCATED] = "ALLOCATED", [NODE_MIXED] = "MIXED", [NODE_FUTURE] = "FUTURE",
};

static const struct {
    unsigned flag;
    const char *name;
} flag_names[] = {
    {NODE_BLOCKED, "BLOCKED"},
    {NODE_CLOUD, "CLOUD"},
    {NODE_COMPLETING, "COMPLETING"},
    {NODE_DRAIN, "DRAIN"},
    {NODE_DYNAMIC_FUTURE, "DYNAMIC_FUTURE"},
    {NODE_DYNAMIC, "DYNAMIC_NORM"},
    {NODE_INVALID, "INVALID_REG"},
    {NODE_FAIL, "FAIL"},
    {NODE_MAINTENANCE, "MAINTENANCE"},
    {NODE_POWER_DOWN, "POWER_DOWN"},
    {NODE_POWER_UP, "POWER_UP"},
    {NODE_POWERED_DOWN, "POWERED_DOWN"},
    {NODE_REBOOT_REQUESTED, "REBOOT_REQUESTED"},
    {NODE_REBOOT_ISSUED, "REBOOT_ISSUED"},
    {NODE_RESERVED, "RESERVED"},
    {NODE_NOT_RESPONDING, "NOT_RESPONDING"},
    {NODE_PLANNED, "PLANNED"},
    {NODE_POWERING_UP, "POWERING_UP"},
    {NODE_POWERING_DOWN, "POWERING_DOWN"},
};

uint32_t node_effective_cpus(const NodeConfig *config)
{
    uint32_t cpus_per_slot = config->slots ? config->cpus / config->slots : 0;
    return config->cpus - config->reserved_slots * cpus_per_slot;
}

static unsigned base_state_of(const NodeRow *node)
{
    if (node->state == NODE_ROW__STATE__DOWN || node->reboot == REBOOT__REBOOTING)
        return NODE_DOWN;
    if (node->state == NODE_ROW__STATE__FUTURE)
        return NODE_FUTURE;
    if (node->used_cpus >= node_effective_cpus(node->config))
        return NODE_ALLOCATED;
    if (node->used_cpus || node->used_memory_mib)
        return NODE_MIXED;
    return node->state == NODE_ROW__STATE__UP ? NODE_IDLE : NODE_UNKNOWN;
}

static unsigned power_flags_of(const NodeRow *node)
{
    return (node->power == POWER__POWERED_DOWN ? NODE_POWERED_DOWN : 0) |
           (node->power == POWER__POWERING_DOWN ? NODE_POWERING_DOWN : 0) |
           (node->power == POWER__POWERING_UP ? NODE_POWERING_UP | NODE_NOT_RESPONDING : 0) |
           (node->reboot == REBOOT__REBOOT_WANTED ? NODE_REBOOT_REQUESTED : 0) |
           (node->reboot == REBOOT__REBOOTING ? NODE_REBOOT_ISSUED : 0) |
           (node->wants_down ? NODE_POWER_DOWN : 0) | (node->wants_up ? NODE_POWER_UP : 0) |
           (node->is_mapped ? NODE_DYNAMIC_FUTURE : 0) |
           (node->config->is_dynamic ? NODE_DYNAMIC : 0);
}

unsigned node_state_of(const NodeRow *node)
{
    bool silent = !node->responding && node->state != NODE_ROW__STATE__FUTURE && !node->power &&
                  node->reboot != REBOOT__REBOOTING;
    bool cloud = node->config->initial_state == NODE_CONFIG__INITIAL_STATE__CLOUD;
    return base_state_of(node) | (cloud ? NODE_CLOUD : 0) | (node->drain ? NODE_DRAIN : 0) |
           (node->completing ? NODE_COMPLETING : 0) | (silent ? NODE_NOT_RESPONDING : 0) |
           (node->failing ? NODE_FAIL : 0) | (*node->reservation ? NODE_RESERVED : 0) |
           (node->in_maintenance ? NODE_MAINTENANCE : 0) | (node->planned ? NODE_PLANNED : 0) |
           (node->blocked && base_state_of(node) == NODE_IDLE ? NODE_BLOCKED : 0) |
           (node->invalid ? NODE_INVALID : 0) | power_flags_of(node);
}

bool node_state_is_busy(unsigned state)
{
    unsigned base = state & NODE_BASE_MASK;
    return base == NODE_ALLOCATED || base == NODE_MIXED || (state & NODE_COMPLETING);
}

void node_state_append_complete(unsigned state, GString *out)
{
    g_string_append(out, base_names[state & NODE_BASE_MASK]);
    for (size_t i = 0; i < G_N_ELEMENTS(flag_names); i++) {
        if (state & flag_names[i].flag)
            g_string_append_printf(out, "+%s", flag_names[i].name);
    }
}

static struct state_word word_for_trouble(unsigned state)
{
    if (state & NODE_INVALID)
        return (struct state_word){"inval", "inval"};
    if (state & NODE_DRAIN)
        return node_state_is_busy(state) ? (struct state_word){"draining", "drng"}
                                         : (struct state_word){"drained", "drain"};
    bool failing = (state & NODE_BASE_MASK) == NODE_ALLOCATED || (state & NODE_COMPLETING);
    return failing ? (struct state_word){"failing", "failg"} : (struct state_word){"fail", "fail"};
}

/* Otherwise maintenance is shown by a mark. */
static bool is_only_in_maintenance(unsigned state)
{
    unsigned base = state & NODE_BASE_MASK;
    return (state & NODE_MAINTENANCE) && !(state & (NODE_DRAIN | NODE_INVALID)) &&
           base != NODE_DOWN && base != NODE_ALLOCATED && base != NODE_MIXED;
}

/* Otherwise a reboot is shown by a mark. */
static bool is_only_rebooting(unsigned state)
{
    unsigned base = state & NODE_BASE_MASK;
    return (state & (NODE_REBOOT_REQUESTED | NODE_REBOOT_ISSUED)) && !(state & NODE_INVALID) &&
           base != NODE_ALLOCATED && base != NODE_MIXED;
}

static struct state_word word_for(unsigned state)
{
    static const struct state_word base_words[] = {
        [NODE_UNKNOWN] = {"unknown", "unk"}, [NODE_DOWN] = {"down", "down"},
        [NODE_IDLE] = {"idle", "idle"},      [NODE_ALLOCATED] = {"allocated", "alloc"},
        [NODE_MIXED] = {"mixed", "mix"},     [NODE_FUTURE] = {"future", "futr"},
    };
    unsigned base = state & NODE_BASE_MASK;
    state &= ~(NODE_DYNAMIC | NODE_DYNAMIC_FUTURE);
    if (is_only_in_maintenance(state))
        return (struct state_word){"maint", "maint"};
    if (is_only_rebooting(state))
        return (struct state_word){"reboot", "boot"};
    if (state & (NODE_INVALID | NODE_DRAIN | NODE_FAIL))
        return word_for_trouble(state);
    if ((state & NODE_COMPLETING) && base != NODE_DOWN && base != NODE_ALLOCATED)
        return (struct state_word){"completing", "comp"};
    if (state & NODE_BLOCKED)
        return (struct state_word){"blocked", "block"};
    if ((state & ~NODE_CLOUD) == (NODE_IDLE | NODE_RESERVED))
        return (struct state_word){"reserved", "resv"};
    if ((state & ~NODE_CLOUD) == (NODE_IDLE | NODE_PLANNED))
        return (struct state_word){"planned", "plnd"};
    return base_words[base];
}

static const char *mark_for(unsigned state)
{
    static const struct {
        unsigned flag;
        const char *mark;
    } marks[] = {{NODE_REBOOT_ISSUED, "^"}, {NODE_REBOOT_REQUESTED, "@"}, {NODE_POWERING_UP, "#"},
                 {NODE_POWERING_DOWN, "%"}, {NODE_POWERED_DOWN, "~"},     {NODE_POWER_DOWN, "!"},
                 {NODE_NOT_RESPONDING, "*"}};
    state &= ~(NODE_DYNAMIC | NODE_DYNAMIC_FUTURE |
               (is_only_rebooting(state) ? NODE_REBOOT_REQUESTED : 0));
    if ((state & NODE_MAINTENANCE) && !(state & NODE_INVALID) && !is_only_in_maintenance(state))
        return "$";
    for (size_t i = 0; i < G_N_ELEMENTS(marks) && !(state & NODE_INVALID); i++) {
        if (state & marks[i].flag)
            return marks[i].mark;
    }
    if ((state & ~(NODE_CLOUD | NODE_PLANNED)) == (NODE_ALLOCATED | NODE_COMPLETING))
        return "+";
    return (state & ~NODE_CLOUD) == (NODE_MIXED | NODE_PLANNED) ? "-" : "";
}

void node_state_append_long(unsigned state, GString *out)
{
    g_string_append(out, word_for(state).full);
    g_string_append(out, mark_for(state));
}

void node_state_append_short(unsigned state, GString *out)
{
    g_string_append(out, word_for(state).brief);
    g_string_append(out, mark_for(state));
}

void names_append(GString *out, char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i)
            g_string_append_c(out, ',');
        g_string_append(out, names[i]);
    }
}

static void append_gres_name(GString *out, size_t index, const char *name, const char *type)
{
    g_string_append_printf(out, "%s%s:%s%s", index ? "," : "", name, type, *type ? ":" : "");
}

/* A count takes a larger unit only if that is exact. */
static void append_gres_count(GString *out, uint64_t count)
{
    const char *unit = " KMGTP";
    for (; count && count % 1024 == 0 && unit[1]; unit++)
        count /= 1024;
    g_string_append_printf(out, "%" G_GUINT64_FORMAT "%.*s", count, *unit != ' ', unit);
}

static void append_sockets(GString *out, const NodeConfig *node, const GresConfig *gres)
{
    g_autoptr(GArray) sockets = ranges_create();
    uint32_t size = MAX(node->cores_per_socket, 1);
    for (size_t i = 0; i < gres->n_devices; i++) {
        struct ranges cores = RANGES(gres->devices[i], cores);
        for (size_t k = 0; k + 1 < cores.count; k += 2)
            ranges_add(sockets, cores.bounds[k] / size, cores.bounds[k + 1] / size);
    }
    if (!sockets->len)
        return;
    g_string_append(out, "(S:");
    ranges_format(RANGES_OF(sockets), out);
    g_string_append_c(out, ')');
}

static void append_configured_gres(const NodeConfig *node, bool with_sockets, GString *out)
{
    for (size_t i = 0; i < node->n_gres; i++) {
        const GresConfig *gres = node->gres[i];
        append_gres_name(out, i, gres->name, gres->type);
        if (gres->no_consume)
            g_string_append(out, "no_consume:");
        append_gres_count(out, gres->count);
        if (with_sockets)
            append_sockets(out, node, gres);
    }
}

void node_append_gres(const NodeRow *node, GString *out)
{
    append_configured_gres(node->config, true, out);
}

void node_view_append_gres_setting(const NodeView *view, GString *out)
{
    append_configured_gres(view->config, false, out);
}

static void append_grant(GString *out, size_t index, const GresGrant *grant, bool has_devices)
{
    const char *type = has_devices && !*grant->type ? "(null)" : grant->type;
    append_gres_name(out, index, grant->name, type);
    g_string_append_printf(out, "%" G_GUINT64_FORMAT, grant->count);
}

static void append_devices(GString *out, const GresGrant *grant)
{
    for (size_t i = 0; i < grant->n_fractions; i++)
        g_string_append_printf(out, "%c%" G_GUINT64_FORMAT "/%" G_GUINT64_FORMAT, i ? ',' : '(',
                               grant->fractions[i]->parts, grant->fractions[i]->of);
    if (!grant->n_fractions) {
        g_string_append(out, grant->n_devices ? "(IDX:" : "(IDX:N/A");
        ranges_format(RANGES(grant, devices), out);
    }
    g_string_append_c(out, ')');
}

void node_append_used_gres(const NodeRow *node, GString *out)
{
    for (size_t i = 0; i < MIN(node->n_used_gres, node->config->n_gres); i++) {
        bool has_devices = node->config->gres[i]->n_devices > 0;
        append_grant(out, i, node->used_gres[i], has_devices);
        if (has_devices)
            append_devices(out, node->used_gres[i]);
    }
}

void share_append_gres(const Share *share, GString *out)
{
    for (size_t i = 0; i < share->n_gres; i++) {
        const GresGrant *grant = share->gres[i];
        if (grant->n_devices) {
            append_grant(out, i, grant, false);
            append_devices(out, grant);
        } else {
            append_gres_name(out, i, grant->name, grant->type);
            g_string_truncate(out, out->len - 1);
            g_string_append_printf(out, "(CNT:%" G_GUINT64_FORMAT ")", grant->count);
        }
    }
}

const char *partition_state_name(const PartitionConfig *config)
{
    switch (config->state) {
    case PARTITION_CONFIG__STATE__UP:
        return "UP";
    case PARTITION_CONFIG__STATE__DOWN:
        return "DOWN";
    case PARTITION_CONFIG__STATE__DRAIN:
        return "DRAIN";
    default:
        return "INACTIVE";
    }
}

void node_view_init(NodeView *view, Viewer *viewer, const NodeRow *node,
                    const PartitionRow *partition)
{
    static const NodeConfig no_config = NODE_CONFIG__INIT;
    static const NodeRow no_node = NODE_ROW__INIT;
    static const Machine no_machine = MACHINE__INIT;
    static const PartitionConfig no_rules = PARTITION_CONFIG__INIT;
    static const PartitionRow no_partition = PARTITION_ROW__INIT;
    arena_clear(viewer->scratch);
    *view = (NodeView){
        .viewer = viewer,
        .row = node ? node : &no_node,
        .config = node ? node->config : &no_config,
        .machine = node && node->machine ? node->machine : &no_machine,
        .partition = partition ? partition : &no_partition,
        .rules = partition ? partition->config : &no_rules,
    };
}

void node_view_append_features(const NodeView *view, GString *out)
{
    append_names(out, view->config, features);
}

void node_view_append_active_features(const NodeView *view, GString *out)
{
    append_names(out, view->config, active_features);
}

void node_view_append_gres(const NodeView *view, GString *out)
{
    if (view->row->config)
        node_append_gres(view->row, out);
}

void node_view_append_used_gres(const NodeView *view, GString *out)
{
    if (view->row->config)
        node_append_used_gres(view->row, out);
}

void node_view_append_groups(const NodeView *view, GString *out)
{
    append_names(out, view->rules, allow_groups);
}

void node_view_append_reserved_cpus(const NodeView *view, GString *out)
{
    uint32_t bounds[] = {node_effective_cpus(view->config), view->config->cpus - 1};
    if (view->config->reserved_slots)
        ranges_format((struct ranges){bounds, G_N_ELEMENTS(bounds)}, out);
}

const char *node_view_reason_user(const NodeView *view)
{
    return *view->row->reason ? viewer_user_name(view->viewer, view->row->reason_uid) : "";
}

const char *node_view_next_state(const NodeView *view)
{
    static const char *const names[] = {
        "", [AFTER_REBOOT__UNDRAINED] = "UNDRAIN", [AFTER_REBOOT__RESUMED] = "RESUME",
        [AFTER_REBOOT__STAYS_DOWN] = "DOWN"};
    return (size_t)view->row->after_reboot < G_N_ELEMENTS(names) ? names[view->row->after_reboot]
                                                                 : "";
}

const char *node_view_version(const NodeView *view)
{
    return view->row->machine ? SLURM_VERSION : "";
}

const char *node_view_stored(const NodeView *view, const char *key)
{
    const char *value = slurm_partition_stored(view->viewer->scratch, view->rules, key);
    return value ? value : "";
}

int64_t node_view_shares(const NodeView *view)
{
    const char *sharing = node_view_stored(view, "OverSubscribe");
    const char *colon = strchr(sharing, ':');
    int64_t jobs = colon ? strtol(colon + 1, NULL, 10) : strcmp(sharing, "EXCLUSIVE") != 0;
    return jobs | (g_str_has_prefix(sharing, "FORCE") ? FORCED_SHARES : 0);
}

/* A slot may be a part of a core, or several cores. */
bool share_holds_core(const Share *share, const NodeConfig *node, uint64_t core)
{
    uint64_t cores = (uint64_t)node->sockets * node->cores_per_socket;
    uint64_t last_slot = ((core + 1) * node->slots - 1) / cores;
    for (uint64_t slot = core * node->slots / cores; slot <= last_slot; slot++) {
        if (ranges_contain(RANGES(share, slots), (uint32_t)slot))
            return true;
    }
    return false;
}

int64_t node_view_watts(const NodeView *view)
{
    return view->machine->vitals ? view->machine->vitals->watts : 0;
}

int64_t node_view_average_watts(const NodeView *view)
{
    return view->machine->vitals ? view->machine->vitals->average_watts : 0;
}
