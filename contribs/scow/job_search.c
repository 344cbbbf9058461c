/* The controller is asked first. Accounting's answers have all that the controller had done by
 * then, so a job that ends in between is in both, and is never in neither. */
#include "contribs/scow/job_search.h"

#include <time.h>

#include "client/history.h"
#include "contribs/scow/job_info.h"
#include "model/accounts.h"
#include "model/job.h"

enum {
    MAX_PASSED_NAMES = 1024, /* longer lists are only applied here */
    /* The portal goes on from the second after the last end that it saw. So it is shown no second
     * in which more jobs may yet end. */
    SETTLING_SECONDS = 2,
};

#define LISTED_FIELDS                                                                   \
    (ROW_ID | ROW_UID | ROW_NAME | ROW_PARTITION | ROW_STATE | ROW_REASON | ROW_TIMES | \
     ROW_RUN_TIME | ROW_TIME_LIMIT | ROW_NODE_COUNT | ROW_CPUS | ROW_NODES | ROW_SPEC | \
     ROW_ALLOCATION | ROW_OUTCOME)

struct span {
    int64_t first, last;
};

struct search {
    Call *call;
    const ScowFilter *filter;
    JobFilter narrowing; /* what both daemons can apply, but for states */
    uint32_t states;
    struct span submitted, ended;
    GHashTable *uids, *accounts;
    GHashTable *live; /* the ids that the controller listed */
    job_visit_fn *visit;
    void *arg;
};

/* Fractions are dropped at both ends: the portal halves a range, and starts the second half one
 * second after the middle. */
static struct span span_of(const ScowTimeRange *range)
{
    int64_t first = range && range->start_time ? range->start_time->seconds : 0;
    int64_t last = range && range->end_time ? range->end_time->seconds : UINT32_MAX;
    return (struct span){CLAMP(first, 0, UINT32_MAX), CLAMP(last, -1, UINT32_MAX)};
}

static bool is_within(struct span span, int64_t time)
{
    return time >= span.first && time <= span.last;
}

static bool passes(const struct search *search, const JobRow *row, const JobHistory *past)
{
    const ScowFilter *filter = search->filter;
    return search->states >> job_info_state(row, past) & 1 &&
           (!filter->n_users || g_hash_table_contains(search->uids, GUINT_TO_POINTER(row->uid))) &&
           (!filter->n_accounts || g_hash_table_contains(search->accounts, row->spec->account)) &&
           (!filter->by_id_case || row->id == filter->job_id) &&
           (!filter->by_name_case || g_str_equal(row->name, filter->job_name)) &&
           is_within(search->submitted, row->submit_time) &&
           (!filter->end_time || is_within(search->ended, row->end_time));
}

static void narrow_to_users(struct search *search)
{
    const ScowFilter *filter = search->filter;
    struct person person;
    for (size_t i = 0; i < filter->n_users; i++) {
        if (call_look_up_person(search->call, filter->users[i], &person) &&
            g_hash_table_add(search->uids, GUINT_TO_POINTER(person.uid)))
            arena_append(search->call->arena, &search->narrowing, uids, person.uid);
    }
    if (search->narrowing.n_uids > MAX_PASSED_NAMES)
        search->narrowing.n_uids = 0;
}

static void narrow(struct search *search)
{
    const ScowFilter *filter = search->filter;
    JobFilter *narrowing = &search->narrowing;
    Arena *arena = search->call->arena;
    narrow_to_users(search);
    for (size_t i = 0; i < filter->n_accounts; i++)
        g_hash_table_add(search->accounts, filter->accounts[i]);
    narrowing->ignore_case = true;
    narrowing->accounts = filter->accounts;
    narrowing->n_accounts = filter->n_accounts > MAX_PASSED_NAMES ? 0 : filter->n_accounts;
    if (filter->by_name_case)
        arena_append(arena, narrowing, names, filter->job_name);
    if (filter->by_id_case) {
        arena_append(arena, narrowing, jobs, arena_message(arena, &job_ref__descriptor));
        narrowing->jobs[0]->id = filter->job_id;
    }
}

static void take_rows(const GPtrArray *rows, void *arg)
{
    const struct search *search = arg;
    for (guint i = 0; i < rows->len; i++) {
        const JobRow *row = rows->pdata[i];
        if (g_hash_table_add(search->live, GUINT_TO_POINTER(row->id)) && passes(search, row, NULL))
            search->visit(row, NULL, search->arg);
    }
}

/* Whether the last call failed for this cause, which is then forgotten. */
static bool excuse(Call *call, Status status)
{
    bool matches = g_error_matches(call->error, STATUS_ERROR, (int)status);
    if (matches)
        g_clear_error(&call->error);
    return matches;
}

static bool search_controller(struct search *search, uint32_t states)
{
    Call *call = search->call;
    JobFilter filter = search->narrowing;
    filter.states = states & ~(1u << REQUEUED_STATE);
    return !filter.states ||
           crane_visit_jobs(call->client, &filter, LISTED_FIELDS,
                            &(struct page_visitor){take_rows, search}, &call->error) ||
           excuse(call, STATUS__NO_SUCH_JOB);
}

/* Tasks that were cancelled out of a waiting array never ran, and have the id of the rest. */
static void take_attempt(const JobHistory *job, void *arg)
{
    const struct search *search = arg;
    if (!job_state_is_final(job->row->state) || !job->row->end_time || job->dropped)
        return;
    bool is_repeated =
        job->superseded || g_hash_table_contains(search->live, GUINT_TO_POINTER(job->row->id));
    if ((search->filter->end_time || !is_repeated) && passes(search, job->row, job))
        search->visit(job->row, job, search->arg);
}

/* Accounting bounds either the end or the submission. By the end, it leaves out the live jobs. */
static void choose_window(const struct search *search, ListHistory *list)
{
    bool by_end = search->filter->end_time;
    list->every_attempt = true;
    list->start = MAX(search->ended.first, search->submitted.first);
    list->by_submission = !by_end && search->submitted.last < time(NULL);
    if (list->by_submission) {
        list->end = search->submitted.last + 1;
    } else {
        list->states = ~LIVE_STATES & ~(1u << REQUEUED_STATE);
        list->requeued = true;
        list->end = by_end ? search->ended.last + 1 : UINT32_MAX;
    }
}

static bool search_accounting(struct search *search)
{
    const JobFilter *narrowing = &search->narrowing;
    ListHistory list = LIST_HISTORY__INIT;
    list.jobs = narrowing->jobs;
    list.n_jobs = narrowing->n_jobs;
    list.uids = narrowing->uids;
    list.n_uids = narrowing->n_uids;
    list.names = narrowing->names;
    list.n_names = narrowing->n_names;
    list.accounts = narrowing->accounts;
    list.n_accounts = narrowing->n_accounts;
    choose_window(search, &list);
    return crane_list_history(search->call->client, &list,
                              &(struct history_visitor){.job = take_attempt, .arg = search},
                              &search->call->error);
}

/* Without accounting, the controller knows the jobs that ended lately. That would not do for bills.
 */
static bool search_ended(struct search *search)
{
    uint32_t states = search->states & ~LIVE_STATES;
    return !states || search_accounting(search) ||
           (!search->filter->end_time && excuse(search->call, STATUS__ACCOUNTING_OFF) &&
            search_controller(search, states));
}

static bool is_hopeless(const struct search *search)
{
    const ScowFilter *filter = search->filter;
    return (filter->n_users && !g_hash_table_size(search->uids)) ||
           (filter->by_id_case && !filter->job_id) ||
           search->submitted.first > search->submitted.last ||
           (filter->end_time &&
            MAX(search->ended.first, search->submitted.first) > search->ended.last);
}

bool job_search(Call *call, const ScowFilter *filter, job_visit_fn *visit, void *arg)
{
    g_autoptr(GHashTable) uids = g_hash_table_new(NULL, NULL), live = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) accounts = account_names_table(NULL);
    struct search search = {
        .call = call,
        .filter = filter,
        .narrowing = JOB_FILTER__INIT,
        .states = job_info_states(filter->states, filter->n_states),
        .submitted = span_of(filter->submit_time),
        .ended = span_of(filter->end_time),
        .uids = uids,
        .accounts = accounts,
        .live = live,
        .visit = visit,
        .arg = arg,
    };
    search.ended.last = MIN(search.ended.last, time(NULL) - SETTLING_SECONDS);
    narrow(&search);
    if (is_hopeless(&search))
        return true;
    return (filter->end_time || search_controller(&search, search.states & LIVE_STATES)) &&
           search_ended(&search);
}
