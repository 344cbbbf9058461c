#include "ctld/policy/forms.h"

#include "ctld/policy/backfill/forecast.h"
#include "ctld/policy/mold/choose.h"
#include "ctld/policy/place/halves.h"
#include "ctld/policy/reason.h"
#include "model/classes.h"
#include "proto/status.h"

static bool check_class(const CoschedulingPolicy *matrix, const Resources *resources,
                        GError **error)
{
    if (!matrix)
        return refuse(error, STATUS__MALFORMED,
                      "it asks to be co-scheduled, and the site has no CoschedulingMatrix");
    if (resources->sharing == RESOURCES__SHARING__EXCLUSIVE || resources->whole_switches)
        return refuse(error, STATUS__MALFORMED, "it cannot be both exclusive and co-scheduled");
    if (classes_find(matrix, resources->job_class) != NO_CLASS)
        return true;
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < matrix->n_classes; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", matrix->classes[i]->name);
    return refuse(error, STATUS__MALFORMED, "there is no such class of job: there are %s",
                  names->str);
}

bool forms_admit(const struct policy *policy, const Resources *resources,
                 const struct admission *admission, GError **error)
{
    const Policy *site = site_policy(policy);
    if (admission->changed_job)
        return true;
    if (resources->n_size_times && !site->molding)
        return refuse(error, STATUS__MALFORMED,
                      "it gives a time for each size, and the site has not turned on Molding");
    return !*resources->job_class || check_class(site->coscheduling, resources, error);
}

static void add_size(FormRow *form, const Resources *resources, uint32_t count, int64_t start,
                     Arena *arena)
{
    FormRow__Size *size = arena_message(arena, &form_row__size__descriptor);
    size->size = count;
    size->start = start;
    size->is_chosen = !form->n_sizes;
    for (size_t i = 0; i < resources->n_size_times; i++) {
        if (resources->size_times[i]->size == count)
            size->expected_time = resources->size_times[i]->seconds;
    }
    arena_append(arena, form, sizes, size);
}

static void add_partners(FormRow *form, const CoschedulingPolicy *matrix, uint64_t bits,
                         Arena *arena)
{
    for (size_t i = 0; matrix && i < matrix->n_classes; i++) {
        if (bits >> i & 1)
            arena_append(arena, form, partners, matrix->classes[i]->name);
    }
}

static void explain_started(const struct policy *policy, const struct job *job, FormRow *form,
                            Arena *arena)
{
    const Placement *placement = job->placement;
    const Resources *resources = job_spec(job)->resources;
    int64_t start = job->progress.start_time;
    uint64_t partners = 0;
    if (placement->molded_size)
        add_size(form, resources, placement->molded_size, start, arena);
    if (placement->forgone_size)
        add_size(form, resources, placement->forgone_size, start + placement->forgone_wait, arena);
    form->most_slowdown = placement->most_slowdown;
    if (form->most_slowdown && job->progress.state == JOB_STATE__RUNNING)
        form->slowdown = halves_slowdown(policy->state, job, &partners);
    add_partners(form, site_policy(policy)->coscheduling, partners, arena);
}

static void explain_waiting(struct policy *policy, const struct entry *entry, FormRow *form,
                            Arena *arena)
{
    const struct demand *demand = &entry->shape->outline.demand;
    uint64_t partners = 0;
    for (size_t i = 0; demand->matrix && i < demand->matrix->n_classes; i++)
        partners |= (uint64_t)classes_agree(demand->matrix, demand->job_class, i) << i;
    add_partners(form, demand->matrix, partners, arena);
    form->most_slowdown = demand->most_slowdown;
    struct candidate candidate = candidate_of(policy, entry, 0);
    if (!candidate.is_moldable || !entry->cohort)
        return;
    candidate.order = forecast_order(policy, entry);
    mold_explain(policy, &candidate, form, arena);
}

static bool waits_by_choice(const FormRow *form, int64_t now)
{
    bool could_start = false, has_choice = false;
    for (size_t i = 0; i < form->n_sizes; i++) {
        could_start |= form->sizes[i]->start == now;
        has_choice |= form->sizes[i]->is_chosen && form->sizes[i]->start > now;
    }
    return could_start && has_choice;
}

void forms_explain(struct policy *policy, const struct job *job, JobRow *row, Arena *arena)
{
    const Resources *resources = job_spec(job)->resources;
    const struct entry *entry = job_is_waiting(job) ? reason_best_entry(job) : NULL;
    FormRow form = FORM_ROW__INIT;
    form.counts_tasks = resources->max_tasks > resources->tasks;
    if (job->placement)
        explain_started(policy, job, &form, arena);
    else if (entry)
        explain_waiting(policy, entry, &form, arena);
    if (form.n_sizes || form.most_slowdown)
        row->form = arena_memdup(arena, &form, sizeof form);
    if (entry && waits_by_choice(&form, policy->now))
        row->obstacle = "it waits for more than is free, since it should then finish sooner";
}
