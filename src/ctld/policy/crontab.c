#include "ctld/policy/crontab.h"

#include <string.h>

#include "ctld/policy/admit.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/recurrence.h"
#include "ctld/policy/submit.h"
#include "ctld/state/customs.h"
#include "proto/status.h"
#include "util/message.h"

enum {
    MAX_PREFIX_BYTES = 32,
};

static const Crontab__Entry *entry_of(const struct state *state, const struct job *job)
{
    const Crontab *table = job_spec(job)->recurrence ? state_crontab(state, job->uid) : NULL;
    for (size_t i = 0; table && i < table->n_entries; i++) {
        if (table->entries[i]->job == job->id)
            return table->entries[i];
    }
    return NULL;
}

bool crontab_check_changeable(const struct state *state, const struct job *job, GError **error)
{
    return !entry_of(state, job) ||
           refuse(error, STATUS__JOB_RECURS, "job %u is of a crontab: change that", job->id);
}

bool crontab_check_cancel(const struct state *state, const struct job *job, const ActOnJobs *act,
                          GError **error)
{
    return act->ends_recurrence || !state_customs(state)->cancelling_is_confirmed ||
           !entry_of(state, job) ||
           refuse(error, STATUS__CANCELLING_UNCONFIRMED, "job %u is of a crontab", job->id);
}

static bool check_table(const SetCrontab *set, GError **error)
{
    const Crontab *table = set->table;
    if (!table || table->n_entries != set->n_jobs || (table->removed && set->n_jobs) ||
        strlen(table->off_prefix) > MAX_PREFIX_BYTES)
        return refuse(error, STATUS__MALFORMED, "the crontab does not match its jobs");
    for (size_t i = 1; i < table->n_entries; i++) {
        if (table->entries[i]->first_line <= table->entries[i - 1]->last_line ||
            table->entries[i]->last_line < table->entries[i]->first_line)
            return refuse(error, STATUS__MALFORMED, "the crontab's entries are out of order");
    }
    return (strlen(table->text) <= MAX_CRONTAB_BYTES && set->n_jobs <= MAX_CRONTAB_JOBS) ||
           refuse(error, STATUS__TOO_LARGE, "a crontab has at most %d bytes and %d jobs",
                  MAX_CRONTAB_BYTES, MAX_CRONTAB_JOBS);
}

static bool prepare_job(const struct policy *policy, Submit *submit, GError **error)
{
    JobSpec *spec = submit->spec;
    if (!spec || !spec->recurrence || spec->kind != JOB_SPEC__KIND__SCRIPT || submit->trial ||
        submit->n_array_tasks || submit->n_components || spec->deadline)
        return refuse(error, STATUS__UNSUPPORTED, "such a job cannot recur");
    submit->request_id = 0;
    spec->recurrence->attempt = 0;
    spec->restarts_at_once = true;
    spec->begin_time = recurrence_next(spec->recurrence, policy->now);
    return spec->begin_time || refuse(error, STATUS__MALFORMED, "its time never comes");
}

/* On a copy, since a check fills in defaults. */
static bool check_job(struct policy *policy, const struct caller *caller, const Submit *submit,
                      const char **subject, GError **error)
{
    g_autofree Submit *copy = message_clone(submit);
    struct admission admission = {caller, .check_fit = true, .check_access = true, .new_jobs = 1};
    bool passes = submit_check(policy, copy, &admission, error);
    *subject = admission.subject ? arena_strdup(policy->scratch, admission.subject) : NULL;
    return passes;
}

/* A job that has started runs to its end. */
static void cancel_waiting(struct policy *policy, const Crontab *table, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct job *job = state_job(policy->state, table->entries[i]->job);
        struct ending ending = {JOB_STATE__CANCELLED, REASON__BEGIN_TIME, .by = table->uid};
        if (!job || job->progress.state != JOB_STATE__PENDING)
            continue;
        if (job_holds_nodes(job))
            emit_stopping(policy, job, ending, NULL);
        else
            emit_ended(policy, job, ending, NULL);
    }
}

/* Each job has passed alone, so only a limit on their number can refuse one now. */
static bool submit_all(struct policy *policy, const struct caller *caller, SetCrontab *set,
                       uint32_t *culprit, const char **subject, GError **error)
{
    for (size_t i = 0; i < set->n_jobs; i++) {
        Submitted submitted = SUBMITTED__INIT;
        if (!submit_job(policy, caller, set->jobs[i], &submitted, subject, error)) {
            *culprit = i + 1;
            cancel_waiting(policy, set->table, i);
            return false;
        }
        set->table->entries[i]->job = submitted.job;
    }
    return true;
}

bool crontab_set(struct policy *policy, const struct caller *caller, SetCrontab *set,
                 uint32_t *culprit, const char **subject, GError **error)
{
    if (!check_table(set, error))
        return false;
    for (size_t i = 0; i < set->n_jobs; i++) {
        if (!prepare_job(policy, set->jobs[i], error) ||
            !check_job(policy, caller, set->jobs[i], subject, error)) {
            *culprit = i + 1;
            return false;
        }
    }
    set->table->uid = caller->uid;
    if (!submit_all(policy, caller, set, culprit, subject, error))
        return false;
    const Crontab *old = state_crontab(policy->state, caller->uid);
    if (old)
        cancel_waiting(policy, old, old->n_entries);
    if (old || !set->table->removed)
        emit(policy, &RECORD(CRONTAB, crontab, set->table));
    return true;
}

static void switch_off(struct policy *policy, const Crontab *table, const Crontab__Entry *entry)
{
    g_autoptr(GString) text = g_string_new(NULL);
    uint32_t line = 0;
    for (const char *at = table->text; *at; line++) {
        size_t length = strcspn(at, "\n");
        length += at[length] == '\n';
        if (line >= entry->first_line && line <= entry->last_line)
            g_string_append(text, table->off_prefix);
        g_string_append_len(text, at, (gssize)length);
        at += length;
    }
    Crontab changed = *table;
    changed.text = text->str;
    changed.entries = NULL;
    changed.n_entries = 0;
    for (size_t i = 0; i < table->n_entries; i++) {
        if (table->entries[i] != entry)
            arena_append(policy->scratch, &changed, entries, table->entries[i]);
    }
    g_autofree Crontab *copy = message_clone(&changed); /* applying it frees the table */
    emit(policy, &RECORD(CRONTAB, crontab, copy));
}

static void plan_next_run(struct policy *policy, const struct job *job)
{
    JobSpec spec = job_whole_spec(job);
    Recurrence rule = *spec.recurrence;
    rule.attempt = job->progress.attempt;
    spec.recurrence = &rule;
    spec.begin_time = recurrence_next(&rule, policy->now);
    emit_changed(policy, job, &spec, false);
}

bool crontab_review(struct policy *policy, const struct job *job)
{
    const Crontab__Entry *entry = entry_of(policy->state, job);
    if (entry && job_is_waiting(job) &&
        job_spec(job)->recurrence->attempt != job->progress.attempt) {
        plan_next_run(policy, job);
        return true;
    }
    if (!entry || !job_has_ended(job))
        return false;
    bool recurs = job->placement && job->progress.state != JOB_STATE__CANCELLED;
    if (recurs)
        emit_ended(policy, job, (struct ending){.state = JOB_STATE__PENDING}, NULL);
    else
        switch_off(policy, state_crontab(policy->state, job->uid), entry);
    return recurs;
}
