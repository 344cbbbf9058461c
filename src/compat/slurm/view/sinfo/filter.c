/* The states that sinfo --states can name. */
#include <string.h>

#include "compat/slurm/view/sinfo/sinfo.h"
#include "util/error.h"

#define BASE(state) (1U << (state))
#define ANY_BASE UINT_MAX

enum activity {
    BUSY_OR_NOT,
    BUSY,
    NOT_BUSY,
};

struct state_test {
    const char *name;
    const char *alias;
    unsigned bases; /* none: no node of Crane is ever in this state */
    unsigned flag;
    enum activity activity;
};

/* In the order in which Slurm lists them. A name that is cut short is the first that begins so. */
static const struct state_test tests[] = {
    {"unknown", .bases = BASE(NODE_UNKNOWN)},
    {"down", .bases = BASE(NODE_DOWN)},
    {"idle", .bases = BASE(NODE_IDLE)},
    {"allocated", .bases = BASE(NODE_ALLOCATED) | BASE(NODE_MIXED)},
    {.name = "?"},
    {"mixed", .bases = BASE(NODE_MIXED)},
    {"future", "futr", .bases = BASE(NODE_FUTURE)},
    {"drain", .bases = ANY_BASE, .flag = NODE_DRAIN},
    {"drained", .bases = ANY_BASE, .flag = NODE_DRAIN, .activity = NOT_BUSY},
    {"draining", "drng", .bases = ANY_BASE, .flag = NODE_DRAIN, .activity = BUSY},
    {"no_respond", .bases = ANY_BASE, .flag = NODE_NOT_RESPONDING},
    {"reserved", "resv", .bases = ANY_BASE, .flag = NODE_RESERVED},
    {"planned", "plnd", .bases = ANY_BASE, .flag = NODE_PLANNED},
    {"blocked", "block", .bases = ANY_BASE, .flag = NODE_BLOCKED},
    {"cloud", .bases = ANY_BASE, .flag = NODE_CLOUD},
    {"completing", .bases = ANY_BASE, .flag = NODE_COMPLETING},
    {"powering_down", .bases = ANY_BASE, .flag = NODE_POWERING_DOWN},
    {"powered_down", .bases = ANY_BASE, .flag = NODE_POWERED_DOWN},
    {"power_down", .bases = ANY_BASE, .flag = NODE_POWER_DOWN},
    {"powering_up", .bases = ANY_BASE, .flag = NODE_POWERING_UP},
    {"fail", .bases = ANY_BASE, .flag = NODE_FAIL},
    {"maint", .bases = ANY_BASE, .flag = NODE_MAINTENANCE},
    {"reboot", .bases = ANY_BASE, .flag = NODE_REBOOT_REQUESTED},
    {"reboot^", .bases = ANY_BASE, .flag = NODE_REBOOT_ISSUED},
};

G_STATIC_ASSERT(G_N_ELEMENTS(tests) <= 32);

static bool begins_with(const char *name, const char *start)
{
    return name && !g_ascii_strncasecmp(name, start, strlen(start));
}

static bool add_test(struct node_filter *filter, const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
        if (begins_with(tests[i].name, name) || begins_with(tests[i].alias, name)) {
            filter->tests |= 1U << i;
            return true;
        }
    }
    return fail(error, "%s", name);
}

bool node_filter_parse(struct node_filter *filter, const char *list, GError **error)
{
    bool any_state = !g_ascii_strcasecmp(list, "all");
    *filter = (struct node_filter){.needs_all = any_state || strchr(list, '&')};
    g_auto(GStrv) names = g_strsplit_set(any_state ? "" : list, ",&", -1);
    for (char **name = names; *name; name++) {
        if (**name && !add_test(filter, *name, error))
            return false;
    }
    return true;
}

static bool passes_test(const struct state_test *test, unsigned state)
{
    if (!(test->bases & BASE(state & NODE_BASE_MASK)) || (state & test->flag) != test->flag)
        return false;
    return test->activity == BUSY_OR_NOT || (test->activity == BUSY) == node_state_is_busy(state);
}

bool node_filter_passes(struct node_filter filter, const NodeRow *node)
{
    unsigned state = node_state_of(node);
    for (size_t i = 0; filter.tests >> i; i++) {
        if (filter.tests & 1U << i && passes_test(&tests[i], state) != filter.needs_all)
            return !filter.needs_all;
    }
    return filter.needs_all;
}

void node_filter_append_names(GString *out)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
        g_string_append_printf(out, "%s%s", i ? "," : "", tests[i].name);
}
