#include "ctld/policy/mold/ladder.h"

#include <math.h>

#include "ctld/policy/limits.h"
#include "ctld/policy/quota/breach.h"
#include "ctld/policy/quota/terms.h"
#include "ctld/policy/schedule.h"
#include "ctld/policy/shapes.h"

static size_t count_listed(const struct ladder *ladder)
{
    if (ladder->has_times)
        return ladder->resources->n_size_times;
    return ladder->counts_tasks ? 0 : ladder->resources->n_node_counts;
}

static uint32_t listed_size(const struct ladder *ladder, size_t index)
{
    return ladder->has_times ? ladder->resources->size_times[index]->size
                             : ladder->resources->node_counts[index];
}

static void keep_listed(struct ladder *ladder, uint32_t most)
{
    ladder->skipped = ladder->count = 0;
    for (size_t i = 0; i < count_listed(ladder); i++) {
        ladder->skipped += listed_size(ladder, i) < ladder->least;
        ladder->count += listed_size(ladder, i) >= ladder->least && listed_size(ladder, i) <= most;
    }
}

struct ladder ladder_of(struct policy *policy, const struct candidate *candidate)
{
    const struct outline *outline = &candidate->shape->outline;
    const Resources *resources = candidate->shape->resources;
    bool counts_tasks = resources->max_tasks > resources->tasks;
    uint32_t named = (uint32_t)ranges_size(RANGES_OF(outline->required));
    uint32_t least = counts_tasks ? resources->tasks : MAX(outline->demand.min_nodes, named);
    uint32_t most = counts_tasks ? resources->max_tasks : outline->demand.max_nodes;
    struct ladder ladder = {policy,       candidate, resources,
                            counts_tasks, least,     .has_times = resources->n_size_times};
    keep_listed(&ladder, most);
    if (!ladder.count && ladder.has_times) { /* it was changed to sizes that have none */
        ladder.has_times = false;
        keep_listed(&ladder, most);
    }
    if (!count_listed(&ladder))
        ladder.count = most - least + 1;
    return ladder;
}

uint32_t ladder_size(const struct ladder *ladder, uint32_t step)
{
    return count_listed(ladder) ? listed_size(ladder, ladder->skipped + step)
                                : ladder->least + step;
}

bool ladder_may_wait(const struct ladder *ladder)
{
    const JobSpec *spec = ladder->candidate->spec;
    return !spec->deadline &&
           (ladder->has_times || (spec->time_limit && spec->time_limit != TIME_UNLIMITED));
}

/* By its times, or else by Amdahl's law. */
static double time_at(const struct ladder *ladder, uint32_t step)
{
    if (ladder->has_times)
        return ladder->resources->size_times[ladder->skipped + step]->seconds;
    double serial = site_policy(ladder->policy)->molding->serial_percent / 100.0;
    return MIN(ladder->candidate->time_limit, UNLIMITED_PLANNED_SECONDS) *
           (serial + (1 - serial) * ladder_size(ladder, 0) / ladder_size(ladder, step));
}

uint32_t ladder_expected_time(const struct ladder *ladder, uint32_t step)
{
    return (uint32_t)MAX(round(time_at(ladder, step)), 1);
}

bool ladder_is_wasteful(const struct ladder *ladder, uint32_t step)
{
    double efficiency = site_policy(ladder->policy)->molding->least_efficiency / 100.0;
    return time_at(ladder, step) * ladder_size(ladder, step) * efficiency >
           time_at(ladder, 0) * ladder_size(ladder, 0);
}

/* Only the owner's own times shorten the owner's own limit. */
static uint32_t time_limit_at(const struct ladder *ladder, uint32_t step)
{
    const struct candidate *candidate = ladder->candidate;
    if (!ladder->has_times || !candidate->spec->time_limit || candidate->spec->deadline ||
        candidate->time_limit == TIME_UNLIMITED)
        return candidate->time_limit;
    uint32_t slowest = 1;
    for (size_t i = 0; i < ladder->resources->n_size_times; i++)
        slowest = MAX(slowest, ladder->resources->size_times[i]->seconds);
    return (uint32_t)divide_up((uint64_t)candidate->time_limit * ladder_expected_time(ladder, step),
                               slowest);
}

struct candidate ladder_candidate(const struct ladder *ladder, uint32_t step)
{
    Resources fixed = *ladder->resources;
    fixed.n_size_times = fixed.max_tasks = 0;
    if (ladder->counts_tasks) {
        fixed.tasks = ladder_size(ladder, step);
    } else {
        fixed.min_nodes = fixed.max_nodes = ladder_size(ladder, step);
        fixed.n_node_counts = 0;
    }
    struct candidate sized = *ladder->candidate;
    struct shape *shape = shape_acquire(ladder->policy, &fixed, sized.shape->outline.partition);
    shape_release(ladder->policy, shape);
    sized.shape = shape;
    sized.time_limit = time_limit_at(ladder, step);
    sized.is_moldable = false;
    return sized;
}

bool ladder_allows(const struct ladder *ladder, const struct candidate *sized,
                   const struct spot *spot)
{
    struct policy *policy = ladder->policy;
    struct shape *shape = (struct shape *)sized->shape;
    if (!spot && (!shape->fits_ever || limits_check(policy, sized->spec, shape, NULL)))
        return false;
    if (!policy->quotas)
        return true;
    uint32_t asked = terms_time_limit(policy, sized->spec, shape->outline.partition);
    struct bid bid = {sized->spec, sized->uid, shape, .time_limit = MIN(sized->time_limit, asked)};
    Placement placement;
    if (spot) {
        placement = schedule_placement(policy, &(struct entry){.shape = shape}, spot,
                                       spot->window.from > policy->now);
        bid.placement = &placement;
    }
    return !breach_find(policy, &bid, BREACH_PER_JOB | BREACH_SHARED).bound;
}
