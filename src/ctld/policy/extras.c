#include "ctld/policy/extras.h"

#include "ctld/policy/depend.h"
#include "ctld/policy/job_groups.h"
#include "ctld/policy/place/readings.h"
#include "ctld/policy/place/wishes.h"
#include "ctld/policy/shapes.h"
#include "model/container.h"
#include "model/formula.h"
#include "proto/status.h"

static bool are_valid(NodeFormula *const *formulas, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!formula_is_valid(formulas[i]))
            return false;
    }
    return count <= MAX_WISH_KEYS;
}

bool extras_validate(const JobSpec *spec, GError **error)
{
    const NodeWishes *wishes = spec->resources->wishes;
    if (wishes &&
        !(formula_is_valid(wishes->condition) && are_valid(wishes->order, wishes->n_order) &&
          are_valid(wishes->alike, wishes->n_alike)))
        return refuse(error, STATUS__TOO_LARGE,
                      "a formula for nodes is malformed or has over %d terms, or there are over %d",
                      FORMULA_MAX_TERMS, MAX_WISH_KEYS);
    g_autoptr(GError) cause = NULL;
    if (container_of_job(spec) && !container_check(container_of_job(spec), &cause))
        return refuse(error, STATUS__MALFORMED, "%s", cause->message);
    return !spec->extras || !*spec->extras->group ||
           job_groups_check_path(spec->extras->group, error);
}

static bool offers_feature(const NodeConfig *node, void *name)
{
    for (size_t i = 0; i < node->n_features; i++) {
        if (g_str_equal(node->features[i], name))
            return true;
    }
    return false;
}

static bool is_feature(const struct seats *seats, const char *name)
{
    const uint32_t all[] = {0, seats->count - 1};
    g_autoptr(GArray) found = seats_filter(seats, (struct ranges){all, seats->count ? 2 : 0},
                                           offers_feature, (void *)name);
    return found->len;
}

static bool is_gres(const Policy *site, const char *name)
{
    for (size_t i = 0; i < site->n_gres_names; i++) {
        if (g_str_equal(site->gres_names[i], name))
            return true;
    }
    return false;
}

/* A stored spec has no RESOURCE left, so this never writes to one. */
static bool resolve(const struct policy *policy, NodeFormula *formula, struct admission *admission,
                    GError **error)
{
    for (size_t i = 0; formula && i < formula->n_terms; i++) {
        NodeFormula__Term *term = formula->terms[i];
        if (term->kind != FORMULA(RESOURCE))
            continue;
        admission->subject = term->name;
        if (is_feature(policy->seats, term->name))
            term->kind = FORMULA(FEATURE);
        else if (is_gres(site_policy(policy), term->name))
            term->kind = FORMULA(GRES);
        else if (readings_know(policy->readings, term->name))
            term->kind = FORMULA(READING);
        else
            return refuse(error, STATUS__BAD_FEATURE, "no node has the resource %s", term->name);
    }
    return true;
}

static bool resolve_wishes(const struct policy *policy, const NodeWishes *wishes,
                           struct admission *admission, GError **error)
{
    bool known = resolve(policy, wishes->condition, admission, error);
    for (size_t i = 0; known && i < wishes->n_order; i++)
        known = resolve(policy, wishes->order[i], admission, error);
    for (size_t i = 0; known && i < wishes->n_alike; i++)
        known = resolve(policy, wishes->alike[i], admission, error);
    return known;
}

bool extras_admit(struct policy *policy, JobSpec *spec, struct admission *admission, GError **error)
{
    const NodeWishes *wishes = spec->resources->wishes;
    if (wishes && !resolve_wishes(policy, wishes, admission, error))
        return false;
    return !admission->lenient ||
           depend_check_known(policy, spec->dependency, &admission->subject, error);
}

bool extras_tasks_fit(struct policy *policy, const Resources *resources,
                      const struct partition *partition)
{
    Resources plain = RESOURCES__INIT;
    plain.tasks = resources->tasks;
    plain.min_nodes = resources->min_nodes;
    plain.max_nodes = resources->max_nodes;
    plain.allowed_nodes = resources->allowed_nodes;
    struct shape *shape = shape_acquire(policy, &plain, partition);
    bool fits = shape->fits_ever;
    shape_release(policy, shape);
    return fits;
}
