/* The plug-in only puts in order nodes that were measured through the job's window. The job is then
 * fitted on that list by the code that fits every job. */
#include "ctld/policy/place/trial.h"
#include "ctld/policy/quota.h"
#include "ctld/policy/schedule.h"
#include "ctld/policy/steer/facts.h"
#include "ctld/policy/steer/steer.h"
#include "util/error.h"

enum {
    MAX_OTHERS_OFFERED = 256,
    MAX_OTHERS_MEASURED = 4096,
};

struct offering {
    struct policy *policy;
    const struct entry *entry;
    const struct outline *outline;
    const struct spot *spot;
    GArray *offers; /* choices: Crane's own, and then others */
};

static const struct seat *seat_in(const GArray *choices, size_t index)
{
    return g_array_index(choices, struct choice, index).seat;
}

static bool has_room(const struct offering *offering, struct search *search, struct choice *offer)
{
    const struct demand *demand = &offering->outline->demand;
    return select_measure(offering->policy->seats, offering->outline, search, offer) &&
           (demand->max_nodes > 1 || load_covers(&offer->load, &demand->total));
}

static void offer_others(struct offering *offering, struct search *search, struct ranges others)
{
    const struct seats *seats = offering->policy->seats;
    const struct room *need = &offering->outline->need;
    size_t most = offering->offers->len + MAX_OTHERS_OFFERED, measured = 0;
    for (size_t i = 0; i < others.count; i += 2) {
        for (uint32_t at = others.bounds[i];
             at <= others.bounds[i + 1] &&
             (at = seats_find(seats, at, need)) <= others.bounds[i + 1];
             at++) {
            struct choice offer = {.seat = &seats->by_position[at]};
            if (offering->offers->len == most || measured++ == MAX_OTHERS_MEASURED)
                return;
            if (has_room(offering, search, &offer))
                g_array_append_val(offering->offers, offer);
        }
    }
}

/* No node is powered up for a job that fits on the others. */
static void make_offers(struct offering *offering)
{
    const GArray *own = offering->spot->choices;
    g_autoptr(GArray) others = outline_suitable(offering->outline);
    struct search search = {SEARCH_NOW, offering->entry->job->uid,
                            .window = &offering->spot->window, .awake_only = true};
    g_array_append_vals(offering->offers, own->data, own->len);
    for (size_t i = 0; i < own->len; i++) {
        ranges_remove(others, seat_in(own, i)->position, seat_in(own, i)->position);
        search.awake_only &= !seat_in(own, i)->asleep;
    }
    offer_others(offering, &search, RANGES_OF(others));
}

static size_t ask(const struct offering *offering, uint32_t *chosen)
{
    struct steering *steering = offering->policy->steering;
    size_t count = offering->offers->len;
    struct crane_job job = facts_of_job(offering->policy, offering->entry, offering->policy->now);
    struct crane_node *nodes = arena_new(steering->arena, struct crane_node, count);
    job.nodes = offering->spot->choices->len;
    for (size_t i = 0; i < count; i++)
        nodes[i] = facts_of_node(seat_in(offering->offers, i)->node, steering->arena);
    size_t given = steering->adviser->choose(steering->adviser, &job, nodes, count, chosen);
    arena_clear(steering->arena);
    return given;
}

/* The nodes that the job names are added, if the plug-in left them out. */
static bool list_chosen(const struct offering *offering, const uint32_t *chosen, size_t count,
                        GArray *list, GError **error)
{
    const GArray *offers = offering->offers;
    g_autofree bool *listed = g_new0(bool, offers->len);
    if (count > offers->len)
        return fail(error, "choose returned more nodes than it was given");
    for (size_t i = 0; i < count; i++) {
        if (chosen[i] >= offers->len)
            return fail(error, "choose returned index %u, of %u nodes", chosen[i], offers->len);
        if (listed[chosen[i]])
            return fail(error, "choose returned %s twice",
                        seat_in(offers, chosen[i])->node->config->name);
        listed[chosen[i]] = true;
        g_array_append_val(list, g_array_index(offers, struct choice, chosen[i]));
    }
    for (size_t i = 0; i < offering->spot->choices->len; i++) {
        if (!listed[i] &&
            ranges_contain(RANGES_OF(offering->outline->required), seat_in(offers, i)->position))
            g_array_append_val(list, g_array_index(offers, struct choice, i));
    }
    return true;
}

/* A job that may have one of several sizes keeps the size that Crane gave it. */
static bool fit_on(const struct offering *offering, const GArray *list, GArray *choices,
                   GError **error)
{
    const struct outline *outline = offering->outline;
    const struct seats *seats = offering->policy->seats;
    bool is_sized = outline->demand.most_nodes || outline->demand.resources->n_node_counts;
    struct trial trial = {seats,
                          outline,
                          .search = &(struct search){.mode = SEARCH_NOW},
                          .given = list,
                          .nodes = is_sized ? offering->spot->choices->len : 0,
                          .fewest = !is_sized || !seats->fabric};
    for (size_t i = 0; i < outline->variants->len; i++) {
        trial.variant = &g_array_index(outline->variants, struct variant, i);
        if ((seats->fabric ? trial_pick_on_network : trial_pick)(&trial, choices) &&
            (!is_sized || choices->len == trial.nodes))
            return true;
    }
    return fail(error, "it does not fit on the %u of %u nodes that were chosen", list->len,
                offering->offers->len);
}

static bool is_within_limits(const struct offering *offering, GArray *choices)
{
    if (!offering->policy->quotas)
        return true;
    struct spot spot = *offering->spot;
    spot.choices = choices;
    Placement placement = schedule_placement(offering->policy, offering->entry, &spot, false);
    return quota_allows(offering->policy, offering->entry, &placement);
}

static bool check(const struct offering *offering, const uint32_t *chosen, size_t count,
                  GArray *choices, GError **error)
{
    g_autoptr(GArray) list = g_array_new(false, false, sizeof(struct choice));
    return list_chosen(offering, chosen, count, list, error) &&
           fit_on(offering, list, choices, error) &&
           (is_within_limits(offering, choices) ||
            fail(error, "the nodes that were chosen would put it over a limit"));
}

static void consult(const struct offering *offering, struct spot *spot)
{
    struct adviser *adviser = offering->policy->steering->adviser;
    g_autofree uint32_t *chosen = g_new(uint32_t, offering->offers->len);
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(struct choice));
    g_autoptr(GError) error = NULL;
    size_t count = ask(offering, chosen);
    if (count && check(offering, chosen, count, choices, &error))
        g_array_append_vals(g_array_set_size(spot->choices, 0), choices->data, choices->len);
    else if (count)
        adviser->blame(adviser, arena_printf(offering->policy->scratch, "job %u: %s",
                                             offering->entry->job->id, error->message));
}

void steer_choose_nodes(struct policy *policy, const struct entry *entry, struct spot *spot)
{
    if (!policy->steering->adviser->chooses || !policy->steering->answers)
        return;
    g_autoptr(GArray) offers = g_array_new(false, false, sizeof(struct choice));
    struct offering offering = {policy, entry, &spot_shape(spot, entry->shape)->outline, spot,
                                offers};
    make_offers(&offering);
    if (offers->len > spot->choices->len && is_within_limits(&offering, spot->choices))
        consult(&offering, spot);
}
