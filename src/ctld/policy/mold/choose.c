#include "ctld/policy/mold/choose.h"

#include <math.h>

#include "ctld/policy/backfill/plan.h"
#include "ctld/policy/mold/ladder.h"
#include "ctld/policy/validate.h"

enum {
    /* Of a range, so many sizes are weighed for a later start. */
    RANGE_RUNGS = 6
};

struct chooser {
    struct ladder ladder;
    uint32_t rungs[MAX_SIZE_TIMES]; /* the steps that are weighed, ascending */
    size_t rung_count;
    struct spot trial;
};

/* One size, from one time. */
struct prospect {
    uint32_t step;
    int64_t start;
    int64_t end; /* TIME_NEVER: there is none */
};

static const struct prospect no_prospect = {0, TIME_NEVER, TIME_NEVER};

/* The first step is left to the pass, which parks a job that is over a limit. */
static bool is_open(struct chooser *self, uint32_t step)
{
    if (!step || ladder_is_wasteful(&self->ladder, step))
        return !step;
    struct candidate sized = ladder_candidate(&self->ladder, step);
    return ladder_allows(&self->ladder, &sized, NULL);
}

/* A `from` of now means only now. The trial holds what was found. */
static struct prospect try_step(struct chooser *self, uint32_t step, int64_t from)
{
    struct policy *policy = self->ladder.policy;
    if (!is_open(self, step))
        return no_prospect;
    struct candidate sized = ladder_candidate(&self->ladder, step);
    int64_t start = from > policy->now ? spot_find_apart(policy, &sized, from, &self->trial)
                    : spot_find_now(policy, &sized, &self->trial) ? from
                                                                  : TIME_NEVER;
    if (start == TIME_NEVER || (step && !ladder_allows(&self->ladder, &sized, &self->trial)))
        return no_prospect;
    self->trial.form =
        (struct form){(struct shape *)sized.shape, .size = ladder_size(&self->ladder, step)};
    return (struct prospect){step, start, start + ladder_expected_time(&self->ladder, step)};
}

/* A limit on CPUs or memory may show only in what whole nodes would give it. */
static bool is_within_reach(struct chooser *self, uint32_t step)
{
    const struct policy *policy = self->ladder.policy;
    return is_open(self, step) &&
           (!policy->quotas || try_step(self, step, policy->now + 1).end != TIME_NEVER);
}

static bool fits_now(struct chooser *self, uint32_t step)
{
    return try_step(self, step, self->ladder.policy->now).end != TIME_NEVER;
}

/* Without times all sizes have one limit, so none passes a test that a smaller one fails. */
static uint32_t last_step(struct chooser *self, bool (*passes)(struct chooser *, uint32_t))
{
    uint32_t low = 0, high = self->ladder.count - 1;
    if (passes(self, high))
        return high;
    while (low + 1 < high) {
        uint32_t middle = low + (high - low) / 2;
        *(passes(self, middle) ? &low : &high) = middle;
    }
    return low;
}

/* All steps if they are few, and otherwise some whose sizes grow by equal factors. */
static void find_rungs(struct chooser *self)
{
    const struct ladder *ladder = &self->ladder;
    uint32_t top = ladder->has_times ? ladder->count - 1 : last_step(self, is_within_reach);
    bool takes_all = ladder->has_times || top < RANGE_RUNGS;
    double first = ladder_size(ladder, 0);
    self->rung_count = takes_all ? top + 1 : RANGE_RUNGS;
    self->rungs[0] = 0;
    for (uint32_t i = 1; i < self->rung_count; i++) {
        double step = first * pow((first + top) / first, i / (RANGE_RUNGS - 1.0)) - first;
        self->rungs[i] = takes_all ? i : MAX((uint32_t)round(step), self->rungs[i - 1] + 1);
    }
}

static void swap_spots(struct spot *a, struct spot *b)
{
    struct spot kept = *a;
    *a = *b;
    *b = kept;
}

/* A job that is late to leave is taken to stay for as long again, or it might be awaited for ever.
 */
static void allow_for_overruns(const struct chooser *self, struct prospect *prospect)
{
    int64_t now = self->ladder.policy->now, start = prospect->start;
    for (size_t i = 0; i < self->trial.choices->len; i++) {
        FOR_EACH_TENANT (tenant, g_array_index(self->trial.choices, struct choice, i).seat->node) {
            if (job_planned_end(tenant->job) < now)
                start = MAX(start, 2 * now - job_planned_end(tenant->job));
        }
    }
    prospect->end += start - prospect->start;
    prospect->start = start;
}

static struct prospect weigh(struct chooser *self, uint32_t step, int64_t from)
{
    struct prospect prospect = try_step(self, step, from);
    if (prospect.end != TIME_NEVER && from > self->ladder.policy->now)
        allow_for_overruns(self, &prospect);
    return prospect;
}

/* Among the rungs that take less than `longest`. Of equals, the smallest. */
static struct prospect best_rung(struct chooser *self, int64_t from, int64_t longest,
                                 struct spot *spot)
{
    struct prospect best = no_prospect;
    for (size_t i = self->rung_count; i-- > 0;) {
        int64_t time = ladder_expected_time(&self->ladder, self->rungs[i]);
        if (time >= longest || from + time > best.end)
            continue;
        struct prospect prospect = weigh(self, self->rungs[i], from);
        if (prospect.end == TIME_NEVER || prospect.end > best.end ||
            (i && !plan_looks_as_far(self->ladder.policy, prospect.start)))
            continue;
        best = prospect;
        if (spot)
            swap_spots(spot, &self->trial);
    }
    return best;
}

static struct prospect best_now(struct chooser *self, struct spot *spot)
{
    int64_t now = self->ladder.policy->now;
    if (self->ladder.has_times) {
        find_rungs(self);
        return best_rung(self, now, TIME_NEVER, spot);
    }
    struct prospect best = try_step(self, last_step(self, fits_now), now);
    swap_spots(spot, &self->trial);
    return best;
}

static struct chooser chooser_create(struct policy *policy, const struct candidate *candidate)
{
    struct chooser self = {.ladder = ladder_of(policy, candidate)};
    spot_init(&self.trial);
    return self;
}

static void chooser_clear(struct chooser *self)
{
    spot_clear(&self->trial);
}

#define AUTO_CHOOSER __attribute__((cleanup(chooser_clear))) struct chooser

static struct prospect best_faster(struct chooser *self, struct prospect present)
{
    struct policy *policy = self->ladder.policy;
    if (!self->ladder.has_times && present.step + 1 == self->ladder.count)
        return no_prospect;
    int64_t effort = plan_begin_aside(policy);
    find_rungs(self);
    struct prospect best = best_rung(self, policy->now + 1, present.end - present.start, NULL);
    plan_end_aside(policy, effort);
    return best;
}

bool mold_find_now(struct policy *policy, const struct candidate *candidate, struct spot *spot)
{
    AUTO_CHOOSER self = chooser_create(policy, candidate);
    struct prospect present = self.ladder.count ? best_now(&self, spot) : no_prospect;
    if (present.end == TIME_NEVER)
        return false;
    if (candidate->is_unplanned || !ladder_may_wait(&self.ladder))
        return true;
    /* The nodes of a better size may have yet to find this controller. */
    spot->would_fit = present.step + 1 < self.ladder.count && plan_awaits_agents(policy);
    if (spot->would_fit)
        return false;
    struct prospect later = best_faster(&self, present);
    if (later.end == TIME_NEVER)
        return true;
    spot->form.forgone_size = ladder_size(&self.ladder, later.step);
    spot->form.forgone_wait = (uint32_t)MIN(later.start - policy->now, UINT32_MAX);
    spot->would_fit = later.end < present.end;
    if (spot->would_fit)
        plan_look_again(policy, later.start + (present.end - later.end) + 1);
    return !spot->would_fit;
}

int64_t mold_find_later(struct policy *policy, const struct candidate *candidate, int64_t from,
                        struct spot *spot)
{
    AUTO_CHOOSER self = chooser_create(policy, candidate);
    if (!self.ladder.count)
        return TIME_NEVER;
    self.rung_count = 1;
    if (ladder_may_wait(&self.ladder))
        find_rungs(&self);
    return best_rung(&self, from, TIME_NEVER, spot).end == TIME_NEVER ? TIME_NEVER
                                                                      : spot->window.from;
}

static FormRow__Size *describe_step(struct chooser *self, uint32_t step, Arena *arena)
{
    const struct ladder *ladder = &self->ladder;
    struct prospect prospect = weigh(self, step, ladder->policy->now);
    if (prospect.end == TIME_NEVER)
        prospect = weigh(self, step, ladder->policy->now + 1);
    FormRow__Size *size = arena_message(arena, &form_row__size__descriptor);
    size->size = ladder_size(ladder, step);
    if (ladder->has_times || ladder_may_wait(ladder))
        size->expected_time = ladder_expected_time(ladder, step);
    size->is_wasteful = ladder_is_wasteful(ladder, step);
    size->is_barred = !size->is_wasteful && prospect.end == TIME_NEVER;
    if (prospect.start < ladder->policy->now + UNLIMITED_PLANNED_SECONDS / 2)
        size->start = prospect.start;
    return size;
}

static void mark_choice(FormRow *row)
{
    FormRow__Size *best = NULL;
    for (size_t i = 0; i < row->n_sizes; i++) {
        FormRow__Size *size = row->sizes[i];
        if (size->start &&
            (!best || size->start + size->expected_time < best->start + best->expected_time))
            best = size;
    }
    if (best)
        best->is_chosen = true;
}

void mold_explain(struct policy *policy, const struct candidate *candidate, FormRow *row,
                  Arena *arena)
{
    AUTO_CHOOSER self = chooser_create(policy, candidate);
    if (!self.ladder.count)
        return;
    int64_t effort = plan_begin_aside(policy);
    find_rungs(&self);
    uint32_t free = self.ladder.has_times ? 0 : last_step(&self, fits_now);
    for (size_t i = 0; i < self.rung_count; i++) {
        if (i && self.rungs[i - 1] < free && free < self.rungs[i])
            arena_append(arena, row, sizes, describe_step(&self, free, arena));
        arena_append(arena, row, sizes, describe_step(&self, self.rungs[i], arena));
    }
    plan_end_aside(policy, effort);
    row->may_wait = ladder_may_wait(&self.ladder);
    if (row->may_wait)
        mark_choice(row);
}
