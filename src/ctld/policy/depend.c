#include "ctld/policy/depend.h"

#include "ctld/policy/emit.h"
#include "ctld/policy/end_tests.h"
#include "ctld/policy/namesakes.h"
#include "ctld/policy/tickets.h"
#include "ctld/policy/watchers.h"
#include "ctld/state/forgotten.h"
#include "ctld/state/remnants.h"
#include "model/expression.h"
#include "proto/status.h"

/* How far a term's target has got. */
struct news {
    bool known;
    bool started;
    bool ended;
    bool succeeded;
    int64_t start_time; /* 0 if it is not known */
};

static struct news ended_news(bool known, bool succeeded)
{
    return (struct news){known, .started = true, .ended = true, .succeeded = succeeded};
}

static struct news news_of_job(const struct job *job)
{
    return (struct news){true, !job_is_waiting(job), job_has_ended(job),
                         job->progress.state == JOB_STATE__COMPLETED, job->progress.start_time};
}

static struct news news_of_task(const struct array *array, uint32_t task)
{
    const struct job *job = array_task(array, task);
    if (!job && array->rest && ranges_contain(RANGES_OF(array->pending), task))
        job = array->rest;
    return job ? news_of_job(job)
               : ended_news(ranges_contain(RANGES_OF(array->tasks), task),
                            ranges_contain(RANGES_OF(array->succeeded), task));
}

static struct news news_of_array(const struct state *state, const struct array *array)
{
    const struct job *last = state_job(state, array->info.id);
    return (struct news){true, !array->waiting, array_has_ended(array), !array->failed->len,
                         last ? last->progress.start_time : 0};
}

static bool pairs_tasks(const Dependency__Term *term)
{
    return term->kind == DEPENDENCY__TERM__KIND__CORRESPONDING || term->paired;
}

static bool corresponds(const Dependency__Term *term, const struct job *job,
                        const struct array *target)
{
    return pairs_tasks(term) && job && job->array && !job_is_array_rest(job) &&
           ranges_contain(RANGES_OF(target->tasks), job->task);
}

static struct news own_news(const struct state *state, const Dependency__Term *term,
                            const struct job *job)
{
    const struct array *array = state_array(state, term->job);
    if (array && (term->one_task || corresponds(term, job, array)))
        return news_of_task(array, term->one_task ? term->task : job->task);
    if (array)
        return news_of_array(state, array);
    const struct job *target = state_job(state, term->job);
    if (target)
        return term->one_task ? ended_news(false, true) : news_of_job(target);
    enum memory_of_job memory = forgotten_recall(state, term->job);
    bool failed = memory == JOB_FAILED;
    return ended_news(memory != JOB_UNKNOWN, !failed);
}

static bool corresponds_elsewhere(const Dependency__Term *term, const struct job *job,
                                  const Remnant *target)
{
    return target && target->is_array && pairs_tasks(term) && job && job->array &&
           !job_is_array_rest(job) &&
           (remnant_keeps(target, job->task) || ranges_contain(RANGES(target, moved), job->task));
}

static struct news news_elsewhere(const Remnant *remnant, uint32_t task)
{
    bool waits = ranges_contain(RANGES(remnant, waiting), task);
    return (struct news){true, !waits, !waits && !ranges_contain(RANGES(remnant, running), task),
                         ranges_contain(RANGES(remnant, succeeded), task), remnant->start_time};
}

/* While a cluster is being moved, some or all of a job's tasks may be another scheduler's. */
static struct news news_for(const struct state *state, const Dependency__Term *term,
                            const struct job *job)
{
    struct news own = own_news(state, term, job);
    const Remnant *other = state_remnant(state, term->job);
    if (!other)
        return own;
    if (term->one_task || corresponds_elsewhere(term, job, other)) {
        uint32_t task = term->one_task ? term->task : job->task;
        return remnant_keeps(other, task) ? news_elsewhere(other, task) : own;
    }
    return (struct news){true, own.started && !other->n_waiting,
                         own.ended && !other->n_waiting && !other->n_running,
                         own.succeeded && !other->n_failed, MAX(own.start_time, other->start_time)};
}

static struct test_target target_of(const struct state *state, const Dependency__Term *term,
                                    const struct job *job, bool succeeded)
{
    const struct array *array = state_array(state, term->job);
    if (array && (term->one_task || corresponds(term, job, array))) {
        uint32_t task = term->one_task ? term->task : job->task;
        bool folded = ranges_contain(RANGES_OF(array->pending), task);
        return (struct test_target){NULL, folded ? array->rest : array_task(array, task),
                                    succeeded};
    }
    return (struct test_target){array, array ? NULL : state_job(state, term->job), succeeded};
}

/* `job` is NULL for one that has not been submitted. */
static TermState judge(const struct policy *policy, const struct job *job,
                       const Dependency__Term *term, int64_t *wake)
{
    if (term->kind == DEPENDENCY__TERM__KIND__SINGLETON)
        return job && namesakes_is_next(job) ? TERM_STATE__MET : TERM_STATE__OPEN;
    struct news news = news_for(policy->state, term, job);
    if (!news.known ||
        (job && (term->job == job->id || (job->array && term->job == job->array->info.id))))
        return TERM_STATE__MET;
    if (end_test_counts(term))
        return end_test_count(term->test, target_of(policy->state, term, job, news.succeeded));
    if (term->kind == DEPENDENCY__TERM__KIND__STARTED) {
        int64_t due = news.start_time + term->delay;
        if (news.started && term->delay && due > policy->now)
            *wake = MIN(*wake, due);
        return news.started && (!term->delay || due <= policy->now) ? TERM_STATE__MET
                                                                    : TERM_STATE__OPEN;
    }
    if (!news.ended)
        return TERM_STATE__OPEN;
    bool met = term->kind == DEPENDENCY__TERM__KIND__ENDED ||
               news.succeeded == (term->kind != DEPENDENCY__TERM__KIND__FAILED);
    if (met && term->test)
        met = end_test_passes(term->test, target_of(policy->state, term, job, news.succeeded));
    return met ? TERM_STATE__MET : TERM_STATE__BROKEN;
}

static void add_pending_among(GArray *set, const struct array *array, struct ranges tasks)
{
    g_autoptr(GArray) both = ranges_intersect(RANGES_OF(array->pending), tasks);
    ranges_add_all(set, RANGES_OF(both));
}

/* Tasks whose counterparts have ended get records of their own, and are judged as such. */
static void split_corresponding(struct policy *policy, const struct job *rest,
                                const Dependency__Term *term)
{
    const struct array *target = state_array(policy->state, term->job);
    const Remnant *other = state_remnant(policy->state, term->job);
    const struct array *array = rest->array;
    if (target == array)
        return;
    g_autoptr(GArray) due = ranges_create();
    if (target) {
        add_pending_among(due, array, RANGES_OF(target->succeeded));
        add_pending_among(due, array, RANGES_OF(target->failed));
    }
    if (other && other->is_array) {
        add_pending_among(due, array, RANGES(other, succeeded));
        add_pending_among(due, array, RANGES(other, failed));
    }
    struct ranges tasks = RANGES_OF(due);
    for (size_t i = 0; i < tasks.count; i += 2) {
        for (uint32_t task = tasks.bounds[i]; task <= tasks.bounds[i + 1]; task++)
            emit_split(policy, array, task);
    }
}

/* Returns whether the term is still open. */
static bool settle(struct policy *policy, struct job *job, uint32_t index, int64_t *wake)
{
    const Dependency__Term *term = job_spec(job)->dependency->terms[index];
    if (pairs_tasks(term) && !term->one_task && job_is_array_rest(job))
        split_corresponding(policy, job, term);
    TermSettled settled = TERM_SETTLED__INIT;
    settled.job = job->id;
    settled.term = index;
    settled.was_eligible = ticket_is_queued(job->ticket);
    settled.state = judge(policy, job, term, wake);
    if (settled.state != TERM_STATE__OPEN)
        emit(policy, &RECORD(SETTLED, settled, &settled));
    return settled.state == TERM_STATE__OPEN;
}

static const Dependency__Term *open_term(const struct job *job, size_t index)
{
    if (index >= job_term_count(job) || job->term_states[index] != TERM_STATE__OPEN)
        return NULL;
    const Dependency__Term *term = job_spec(job)->dependency->terms[index];
    return dependency_term_is_operator(term) ? NULL : term;
}

static bool is_array(const struct state *state, uint32_t id)
{
    const Remnant *other = state_remnant(state, id);
    return state_array(state, id) || (other && other->is_array);
}

/* A task waits for its counterpart or, if it has none, for the whole of the other array. */
static uint64_t key_of(const struct state *state, const struct job *job,
                       const Dependency__Term *term)
{
    const struct array *target = state_array(state, term->job);
    if (term->one_task)
        return watchers_key(term->job, term->task);
    const Remnant *other = state_remnant(state, term->job);
    if ((target && corresponds(term, job, target)) || corresponds_elsewhere(term, job, other))
        return watchers_key(term->job, job->task);
    bool each = is_array(state, term->job) &&
                (end_test_counts(term) || (pairs_tasks(term) && job_is_array_rest(job)));
    return watchers_key(term->job, each ? WATCH_EACH_TASK : WATCH_WHOLE);
}

int64_t depend_review(struct policy *policy, struct job *job)
{
    int64_t wake = TIME_NEVER;
    bool watching = job->ticket->watching;
    job->ticket->watching = true;
    for (uint32_t i = 0; i < job_term_count(job); i++) {
        const Dependency__Term *term = open_term(job, i);
        bool singleton = term && term->kind == DEPENDENCY__TERM__KIND__SINGLETON;
        if (!term || (watching && !singleton && !term->delay))
            continue;
        if (settle(policy, job, i, &wake) && !watching && !singleton)
            watchers_add(policy, key_of(policy->state, job, term), (struct watcher){job->id, i});
    }
    return wake;
}

bool depend_spread_news(struct policy *policy)
{
    uint64_t key;
    g_autoptr(GArray) watchers = watchers_take_stirred(policy, &key);
    for (size_t i = 0; watchers && i < watchers->len; i++) {
        struct watcher watcher = g_array_index(watchers, struct watcher, i);
        struct job *job = state_job(policy->state, watcher.job);
        const Dependency__Term *term = job ? open_term(job, watcher.term) : NULL;
        if (!term || term->kind == DEPENDENCY__TERM__KIND__SINGLETON ||
            key_of(policy->state, job, term) != key)
            continue;
        int64_t wake = TIME_NEVER;
        if (!job_is_waiting(job))
            job->ticket->watching = false; /* it may be requeued */
        else if (settle(policy, job, watcher.term, &wake))
            watchers_add(policy, key, watcher);
        if (wake != TIME_NEVER)
            ticket_mark(policy, job);
    }
    return watchers;
}

TermState depend_state(const struct job *job)
{
    return dependency_evaluate(job_spec(job)->dependency, job->term_states);
}

static bool names_job(const Dependency__Term *term, const struct job *job)
{
    if (!job->array || term->job != job->array->info.id)
        return term->job == job->id;
    if (job_is_array_rest(job) && term->one_task)
        return ranges_contain(RANGES_OF(job->array->pending), term->task);
    return !term->one_task || term->task == job->task;
}

static void visit_target(const struct state *state, const Dependency__Term *term, GHashTable *seen,
                         GPtrArray *to_visit)
{
    const struct array *array = state_array(state, term->job);
    struct job *target = array && term->one_task ? array_task(array, term->task) : NULL;
    if (!target)
        target = state_job(state, term->job);
    if (target && job_is_waiting(target) && g_hash_table_add(seen, target))
        g_ptr_array_add(to_visit, target);
}

/* Whether the terms, or the open terms of any job that they lead to, name the job. */
static bool leads_back(const struct state *state, const Dependency *dependency,
                       const struct job *job)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) to_visit = g_ptr_array_new();
    for (const struct job *from = NULL;;
         from = g_ptr_array_steal_index(to_visit, to_visit->len - 1)) {
        size_t count = from ? job_term_count(from) : dependency->n_terms;
        for (size_t i = 0; i < count; i++) {
            const Dependency__Term *term = from ? open_term(from, i) : dependency->terms[i];
            if (!term || dependency_term_is_operator(term) ||
                term->kind == DEPENDENCY__TERM__KIND__SINGLETON)
                continue;
            if (names_job(term, job))
                return true;
            visit_target(state, term, seen, to_visit);
        }
        if (!to_visit->len)
            return false;
    }
}

bool depend_admit(const struct policy *policy, Dependency *dependency, const struct job *job,
                  GError **error)
{
    for (size_t i = 0; dependency && i < dependency->n_terms; i++) {
        Dependency__Term *term = dependency->terms[i];
        term->whole_array = !term->one_task && is_array(policy->state, term->job);
        bool needs_outcome = term->kind == DEPENDENCY__TERM__KIND__SUCCEEDED ||
                             term->kind == DEPENDENCY__TERM__KIND__FAILED;
        if (needs_outcome && !news_for(policy->state, term, NULL).known)
            return refuse(error, STATUS__BAD_DEPENDENCY, "there is no such job as %u%s", term->job,
                          term->one_task ? " with that task" : "");
    }
    return !dependency || !job || !leads_back(policy->state, dependency, job) ||
           refuse(error, STATUS__CIRCULAR_DEPENDENCY, "job %u would wait for itself", job->id);
}

bool depend_check_known(struct policy *policy, const Dependency *dependency, const char **subject,
                        GError **error)
{
    for (size_t i = 0; dependency && i < dependency->n_terms; i++) {
        const Dependency__Term *term = dependency->terms[i];
        if (!term->job || news_for(policy->state, term, NULL).known)
            continue;
        *subject = arena_printf(policy->scratch, "%u", term->job);
        return refuse(error, STATUS__NO_SUCH_JOB, "there is no such job as %u%s", term->job,
                      term->one_task ? " with that task" : "");
    }
    return true;
}

TermState depend_judge(const struct policy *policy, const Dependency *dependency)
{
    g_autofree uint8_t *states = g_malloc0(dependency->n_terms);
    for (size_t i = 0; i < dependency->n_terms; i++) {
        if (!dependency_term_is_operator(dependency->terms[i]))
            states[i] = judge(policy, NULL, dependency->terms[i], &(int64_t){TIME_NEVER});
    }
    return dependency_evaluate(dependency, states);
}
