#include "ctld/policy/reserve/members.h"

#include "ctld/policy/emit.h"
#include "ctld/policy/reserve/access.h"
#include "ctld/state/reservations.h"

static void members_destroy(void *members)
{
    g_hash_table_unref(((struct members *)members)->jobs);
    g_free(members);
}

GHashTable *members_create(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, members_destroy);
}

struct members *members_of(const struct policy *policy, const char *reservation)
{
    return g_hash_table_lookup(policy->members, reservation);
}

static void count_in_set(GHashTable *set, const struct job *job, int sign)
{
    if (sign > 0)
        g_hash_table_add(set, (void *)job);
    else
        g_hash_table_remove(set, job);
}

static void count_member(struct policy *policy, const char *name, const struct job *job, int sign)
{
    struct members *members = members_of(policy, name);
    if (!members) {
        members = g_new0(struct members, 1);
        members->jobs = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(policy->members, g_strdup(name), members);
    }
    count_in_set(members->jobs, job, sign);
    members->left_at = sign < 0 ? policy->now : members->left_at;
    if (!g_hash_table_size(members->jobs) && !state_reservation(policy->state, name))
        g_hash_table_remove(policy->members, name);
    policy->upkeep.is_due = true;
}

void members_count(struct policy *policy, const struct job *job, int sign)
{
    const Resources *resources = job_spec(job)->resources;
    if (job_holds_nodes(job) && resources->n_licences)
        count_in_set(policy->licensed, job, sign);
    if (job_holds_nodes(job) && *job->placement->reservation)
        count_member(policy, job->placement->reservation, job, sign);
    for (size_t i = 0; job_is_waiting(job) && i < resources->n_reservations; i++)
        count_member(policy, resources->reservations[i], job, sign);
}

static int compare_ids(const void *left, const void *right)
{
    uint32_t a = (*(const struct job *const *)left)->id,
             b = (*(const struct job *const *)right)->id;
    return (a > b) - (a < b);
}

static GPtrArray *list_some(const struct members *members, bool (*passes)(const struct job *job),
                            size_t most)
{
    GPtrArray *jobs = g_ptr_array_new();
    if (!members)
        return jobs;
    GHashTableIter all;
    g_hash_table_iter_init(&all, members->jobs);
    for (void *job; jobs->len < most && g_hash_table_iter_next(&all, &job, NULL);) {
        if (!passes || passes(job))
            g_ptr_array_add(jobs, job);
    }
    return jobs;
}

GPtrArray *members_list(const struct policy *policy, const char *reservation,
                        bool (*passes)(const struct job *job))
{
    GPtrArray *jobs = list_some(members_of(policy, reservation), passes, SIZE_MAX);
    g_ptr_array_sort(jobs, compare_ids);
    return jobs;
}

const struct job *members_find(const struct policy *policy, const char *reservation,
                               bool (*passes)(const struct job *job))
{
    g_autoptr(GPtrArray) jobs = list_some(members_of(policy, reservation), passes, 1);
    return jobs->len ? jobs->pdata[0] : NULL;
}

/* While a job was not waiting, another reservation may have taken the name. */
static bool is_open_to(const struct policy *policy, const struct job *job, const char *name)
{
    const Reservation *reservation = state_reservation(policy->state, name);
    return reservation && access_still_allows(policy->state, reservation, job);
}

/* The job keeps those of its reservations that are open to it, but for `ending`. */
static void dismiss(struct policy *policy, const struct job *job, const char *ending, bool holds)
{
    JobSpec spec = job_whole_spec(job);
    Resources resources = *spec.resources;
    g_autoptr(GString) names = g_string_new(NULL);
    resources.n_reservations = 0;
    resources.reservations = NULL;
    for (size_t i = 0; i < spec.resources->n_reservations; i++) {
        char *name = spec.resources->reservations[i];
        if (g_str_equal(name, ending) || !is_open_to(policy, job, name))
            continue;
        g_string_append_printf(names, "%s%s", names->len ? "," : "", name);
        arena_append(policy->scratch, &resources, reservations, name);
    }
    spec.resources = &resources;
    spec.reservation = names->str;
    emit_changed(policy, job, &spec, false);
    if (holds && !names->len && !job->progress.hold)
        emit_held(policy, job, HOLD__RESERVATION_HOLD);
}

void members_dismiss(struct policy *policy, const Reservation *reservation)
{
    g_autoptr(GPtrArray) jobs = members_list(policy, reservation->name, job_is_waiting);
    for (size_t i = 0; i < jobs->len; i++)
        dismiss(policy, jobs->pdata[i], reservation->name,
                !reservation_is(reservation, RESERVATION_FREES_JOBS));
}

void members_dismiss_stray(struct policy *policy, const struct job *job)
{
    const Resources *resources = job_spec(job)->resources;
    for (size_t i = 0; i < resources->n_reservations; i++) {
        if (!is_open_to(policy, job, resources->reservations[i])) {
            dismiss(policy, job, "", true);
            return;
        }
    }
}
