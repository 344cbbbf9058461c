#include "ctld/policy/place/shortfall.h"

#include <inttypes.h>

#include "ctld/policy/place/fit.h"
#include "ctld/policy/place/select.h"
#include "ctld/state/query.h"
#include "proto/status.h"

/* How near some nodes come to one need: the node with the most of it, and how many have enough. */
struct gauge {
    uint64_t needed;
    uint64_t most;
    uint64_t sum;
    uint32_t enough;
};

struct survey {
    const struct demand *demand;
    uint32_t nodes;
    uint32_t topology;
    uint32_t idle;
    uint32_t halved;
    struct gauge cpus;
    struct gauge memory;
    struct gauge tmp_disk;
    struct gauge gres[MAX_GRES_REQUESTS];
};

static void gauge_add(struct gauge *gauge, uint64_t needed, uint64_t has)
{
    if (has >= gauge->most) {
        gauge->most = has;
        gauge->needed = needed;
    }
    gauge->sum = saturating_add(gauge->sum, has);
    gauge->enough += has >= needed;
}

static void survey_node(struct survey *survey, const struct node *node, bool as_empty)
{
    const struct demand *demand = survey->demand;
    const NodeConfig *config = node->config;
    struct cost cost = fit_cost(demand, config, &demand->needed);
    uint64_t slots = as_empty ? node_usable_slots(config) : node_free_slots(node);
    bool all_memory = as_empty || !demand->memory_consumable;
    survey->nodes++;
    survey->topology += fit_topology(demand->resources, config);
    survey->idle += !node->tenants->len;
    survey->halved += node->halved && node->free_slots->len;
    gauge_add(&survey->cpus, cost.cpus, slots * node_cpus_per_slot(config));
    gauge_add(&survey->memory, cost.memory_mib,
              all_memory ? node_usable_memory(config) : node_free_memory(node));
    gauge_add(&survey->tmp_disk, demand->resources->tmp_disk_mib, config->tmp_disk_mib);
    for (size_t i = 0; i < demand->gres_count; i++) {
        uint64_t has = 0;
        for (size_t entry = 0; entry < config->n_gres; entry++) {
            if (fit_gres_matches(&demand->gres[i], config->gres[entry]))
                has = saturating_add(has, as_empty ? config->gres[entry]->count
                                                   : node_free_gres(node, entry));
        }
        gauge_add(&survey->gres[i], fit_gres_count(demand, &demand->gres[i], &demand->needed), has);
    }
}

static void survey_set(struct survey *survey, const struct seats *seats, struct ranges set,
                       bool as_empty)
{
    for (size_t i = 0; i < set.count; i += 2) {
        for (uint32_t at = set.bounds[i]; at <= set.bounds[i + 1]; at++) {
            if (as_empty || seats->by_position[at].available)
                survey_node(survey, seats->by_position[at].node, as_empty);
        }
    }
}

/* The words for one kind of need: "needs 8 CPUs on a node, and the most that one HAS is 4". */
struct wording {
    const char *has;  /* of one node */
    const char *have; /* of several */
};

static bool check_gauge(const struct survey *survey, const struct gauge *gauge, const char *unit,
                        struct wording words, Status status, GError **error)
{
    if (!gauge->enough)
        return refuse(error, status,
                      "it needs %" PRIu64 " %s on a node, and the most that a node %s is %" PRIu64,
                      gauge->needed, unit, words.has, gauge->most);
    if (gauge->enough < survey->demand->min_nodes)
        return refuse(error, STATUS__NEVER_FITS,
                      "it needs %u nodes with %" PRIu64
                      " %s each, and the number that %s so much is %u",
                      survey->demand->min_nodes, gauge->needed, unit, words.have, gauge->enough);
    return true;
}

static bool check_sum(const struct gauge *gauge, uint64_t needed, const char *unit,
                      struct wording words, GError **error)
{
    return gauge->sum >= needed ||
           refuse(error, STATUS__NEVER_FITS,
                  "it needs %" PRIu64 " %s in all, and what its nodes %s is %" PRIu64, needed, unit,
                  words.have, gauge->sum);
}

static bool check_gres(const struct survey *survey, struct wording words, GError **error)
{
    const struct demand *demand = survey->demand;
    for (size_t i = 0; i < demand->gres_count; i++) {
        const struct gres_demand *gres = &demand->gres[i];
        g_autofree char *unit =
            g_strdup_printf("of %s%s%s", gres->name, *gres->type ? ":" : "", gres->type);
        if (!check_gauge(survey, &survey->gres[i], unit, words, STATUS__NEVER_FITS, error) ||
            !check_sum(&survey->gres[i], fit_gres_count(demand, gres, &demand->total), unit, words,
                       error))
            return false;
    }
    return true;
}

static bool check_amounts(const struct survey *survey, struct wording words, GError **error)
{
    const struct demand *demand = survey->demand;
    uint64_t tasks = demand->resources->overcommit ? 0 : demand->total.tasks;
    /* A cause is named only if the job's own figure for a node, task or CPU is too high. */
    uint64_t stated = (uint64_t)demand->cpus_per_task * MAX(demand->resources->tasks_per_node, 1);
    Status cpus = MAX(stated, demand->resources->min_cpus_per_node) > survey->cpus.most
                      ? STATUS__TOO_MANY_CPUS_PER_NODE
                      : STATUS__NEVER_FITS;
    const Memory *asked = demand->resources->memory;
    bool too_much =
        asked && asked->scope != MEMORY__SCOPE__PER_GPU && asked->mib > survey->memory.most;
    Status memory = too_much ? STATUS__TOO_MUCH_MEMORY : STATUS__NEVER_FITS;
    return check_gauge(survey, &survey->cpus, survey->cpus.needed == 1 ? "CPU" : "CPUs", words,
                       cpus, error) &&
           check_gauge(survey, &survey->memory, "MiB of memory", words, memory, error) &&
           check_gauge(survey, &survey->tmp_disk, "MiB of temporary disk", words,
                       STATUS__TOO_MUCH_TMP_DISK, error) &&
           check_gres(survey, words, error) &&
           check_sum(&survey->cpus, saturating_multiply(tasks, demand->cpus_per_task), "CPUs",
                     words, error);
}

static bool check_ever(const struct seats *seats, const struct outline *outline, GError **error)
{
    const struct demand *demand = &outline->demand;
    const char *partition = outline->partition->config->name;
    g_autoptr(GArray) candidates = outline_candidates(outline, seats);
    g_autoptr(GArray) named = ranges_intersect(RANGES_OF(candidates), RANGES_OF(outline->required));
    struct survey survey = {.demand = demand};
    survey_set(&survey, seats, RANGES_OF(candidates), true);
    if (outline->names_unknown_node ||
        ranges_size(RANGES_OF(named)) < ranges_size(RANGES_OF(outline->required)))
        return refuse(error, STATUS__NEVER_FITS, "partition %s does not have all of the nodes %s",
                      partition, demand->resources->required_nodes);
    if (survey.nodes < demand->min_nodes)
        return refuse(error, STATUS__NEVER_FITS,
                      "it needs %u node(s), and partition %s has %u that it may use",
                      demand->min_nodes, partition, survey.nodes);
    if (!survey.topology)
        return refuse(error, STATUS__BAD_TOPOLOGY,
                      "no node of partition %s has so many sockets, cores and threads", partition);
    return check_amounts(&survey, (struct wording){"has", "have"}, error);
}

static bool check_network(const struct seats *seats, const struct outline *outline, GError **error)
{
    const Topology *topology = seats->state->cluster->topology;
    uint32_t segment = outline->demand.resources->segment_nodes;
    if (!seats->fabric ||
        !select_fits_but_for_network(seats, outline, &(struct search){.mode = SEARCH_EVER}))
        return true;
    if (topology->of_blocks && segment)
        return refuse(error, STATUS__BAD_NETWORK,
                      "its nodes cannot be had in segments of %u, each within a block of %u",
                      segment, topology->switches[0]->size);
    return refuse(error, topology->of_blocks ? STATUS__NEVER_FITS : STATUS__BAD_NETWORK,
                  "the nodes that suit it are not %s",
                  topology->of_blocks ? "in as few blocks as a job of its size must be"
                                      : "under one switch");
}

void shortfall_ever(const struct seats *seats, const struct outline *outline, GError **error)
{
    const Constraint *constraint = outline->demand.resources->constraint;
    if (outline->demand.matrix)
        g_set_error(error, STATUS_ERROR, STATUS__NEVER_FITS,
                    "it does not fit on halves of the nodes of partition %s",
                    outline->partition->config->name);
    else if (check_ever(seats, outline, error) && check_network(seats, outline, error))
        g_set_error(error, STATUS_ERROR, STATUS__NEVER_FITS,
                    "no %u or fewer nodes of partition %s meet all of its requests at once%s%s",
                    MIN(outline->demand.max_nodes, outline->partition->nodes->len),
                    outline->partition->config->name, constraint ? ", with the constraint " : "",
                    constraint ? constraint->text : "");
}

char *shortfall_now(const struct seats *seats, const struct outline *outline)
{
    const struct demand *demand = &outline->demand;
    g_autoptr(GArray) suitable = outline_suitable(outline);
    bool only_named = ranges_size(RANGES_OF(outline->required)) >= demand->max_nodes;
    const GArray *considered = only_named ? outline->required : suitable;
    struct survey survey = {.demand = demand};
    survey_set(&survey, seats, RANGES_OF(considered), false);
    if (survey.nodes < demand->min_nodes)
        return g_strdup_printf("it needs %u node(s), and of the %" PRIu64
                               " that suit it, the number in service is %u",
                               demand->min_nodes, ranges_size(RANGES_OF(considered)), survey.nodes);
    if (demand->matrix)
        return g_strdup("too few of its nodes are empty, or have a half free beside a job that it "
                        "may be paired with");
    if (demand->whole_nodes && survey.idle < demand->min_nodes)
        return g_strdup_printf("it needs %u whole node(s), and the number with no job is %u",
                               demand->min_nodes, survey.idle);
    g_autoptr(GError) error = NULL;
    if (!check_amounts(&survey, (struct wording){"has free", "have free"}, &error))
        return g_strdup(error->message);
    if (survey.halved)
        return g_strdup("CPUs that are free beside co-scheduled jobs are only for others of those");
    if (seats->fabric &&
        select_fits_but_for_network(seats, outline, &(struct search){.mode = SEARCH_NOW}))
        return g_strdup(seats->state->cluster->topology->of_blocks
                            ? "the nodes that have room for it are spread over too many blocks"
                            : "the nodes that have room for it are spread over too many switches");
    return g_strdup("what is free on the nodes that suit it is not all in the right places");
}
