/* Calls MailProg as Slurm does: with a subject, a recipient and the job in its variables. */
#include "util/mail.h"
#include "compat/slurm/customs/desk.h"
#include "compat/slurm/requests/codes.h"
#include "compat/slurm/syntax/duration.h"
#include "compat/slurm/view/states.h"
#include "model/job.h"
#include "util/hostlist.h"
#include "util/log.h"
#include "util/text.h"

enum {
    AT_ONCE = 64,
    DEADLINE_SECONDS = 120,
    ENDS = MAIL_END | MAIL_FAIL,
    TELL_RUN_TIME =
        ENDS | MAIL_REQUEUE | MAIL_TIME_100 | MAIL_TIME_90 | MAIL_TIME_80 | MAIL_TIME_50,
};

struct mail {
    Desk *desk;
    const JobNotice *notice;
    JobView job;
    GString *text;
    GPtrArray *environment;
};

static const char *event_name(uint32_t event)
{
    static const char *const names[] = {"Began",
                                        "Ended",
                                        "Failed",
                                        "Requeued",
                                        "Invalid dependency",
                                        "Staged Out",
                                        "Reached time limit",
                                        "Reached 90% of time limit",
                                        "Reached 80% of time limit",
                                        "Reached 50% of time limit"};
    return names[g_bit_nth_lsf(event, -1)];
}

static const char *duration(const struct mail *mail, int64_t seconds)
{
    return DESK_TEXT(mail->desk, mail->text, slurm_duration_format,
                     (uint32_t)CLAMP(seconds, 0, INT32_MAX));
}

static const char *queued_time(const struct mail *mail)
{
    return duration(mail, mail->job.row->start_time - mail->job.row->submit_time);
}

/* Slurm counts a job that it has stopped as having exited with 0. */
static Outcome ending_of(const JobView *job)
{
    JobState state = job->row->state;
    bool was_stopped = state != JOB_STATE__COMPLETED && state != JOB_STATE__FAILED;
    return was_stopped && job->outcome->signal ? (Outcome)OUTCOME__INIT : *job->outcome;
}

static void word_array(const struct mail *mail, GString *subject)
{
    const ArrayTally *tally = mail->notice->array;
    bool is_mixed = !tally->least_exit_code && tally->most_exit_code;
    if (!(mail->notice->event & ENDS))
        return;
    if (tally->most_signal && !tally->most_exit_code)
        g_string_append_printf(subject, ", Mixed, MaxSignal [%u]", tally->most_signal);
    else if (tally->most_signal)
        g_string_append_printf(subject, ", Mixed, MaxExitCode [%u]", tally->most_exit_code);
    else
        g_string_append_printf(subject, ", %s, ExitCode [%u-%u]",
                               is_mixed ? "Mixed" : slurm_base_state_name(mail->job.row->state),
                               tally->least_exit_code, tally->most_exit_code);
    if (tally->any_requeued)
        g_string_append(subject, " with requeued tasks");
}

static void word_job(const struct mail *mail, GString *subject)
{
    uint32_t event = mail->notice->event;
    Outcome outcome = ending_of(&mail->job);
    if (event == MAIL_BEGIN)
        g_string_append_printf(subject, ", Queued time %s", queued_time(mail));
    if (event & TELL_RUN_TIME)
        g_string_append_printf(subject, ", Run time %s", duration(mail, mail->job.row->run_time));
    if (event & ENDS)
        g_string_append_printf(subject, ", %s", slurm_base_state_name(mail->job.row->state));
    if ((event & ENDS) && !outcome.signal)
        g_string_append_printf(subject, ", ExitCode %u", outcome.exit_code);
}

static const char *word_subject(const struct mail *mail)
{
    const JobRow *row = mail->job.row;
    bool is_summary = mail->notice->array || row->n_pending_tasks;
    g_autoptr(GString) subject = g_string_new("Slurm ");
    if (is_summary)
        g_string_append_printf(subject, "Array Summary Job_id=%u_* (%u)", row->array_id,
                               row->array_id);
    else if (row->array_id)
        g_string_append_printf(subject, "Array Task Job_id=%u_%u (%u)", row->array_id, row->task,
                               row->id);
    else
        g_string_append_printf(subject, "Job_id=%u", row->id);
    g_string_append_printf(subject, " Name=%s %s", row->name, event_name(mail->notice->event));
    (mail->notice->array ? word_array : word_job)(mail, subject);
    return desk_take(mail->desk, subject);
}

static void set(const struct mail *mail, const char *name, const char *value)
{
    desk_set_variable(mail->environment, arena_printf(mail->desk->arena, "SLURM_%s", name), value);
}

static void set_number(const struct mail *mail, const char *name, int64_t value)
{
    set(mail, name, arena_printf(mail->desk->arena, "%" G_GINT64_FORMAT, value));
}

static const char *full_path(const struct mail *mail, const char *pattern)
{
    if (!*pattern || *pattern == '/')
        return wire_text(pattern);
    return arena_printf(mail->desk->arena, "%s/%s", mail->job.spec->work_dir, pattern);
}

static void set_identity(const struct mail *mail)
{
    const JobView *job = &mail->job;
    uint32_t id = mail->notice->array ? job->row->array_id : job->row->id;
    set(mail, "CLUSTER_NAME", job_cluster_name(job));
    set_number(mail, "JOBID", id);
    set_number(mail, "JOB_ID", id);
    set_number(mail, "JOB_UID", job->row->uid);
    set_number(mail, "JOB_GID", job->row->gid);
    set(mail, "JOB_USER", job_user_name(job));
    set(mail, "JOB_GROUP", job_group_name(job));
    set(mail, "JOB_NAME", job->row->name);
    set(mail, "JOB_ACCOUNT", *job->spec->account ? job->spec->account : "(null)");
    set(mail, "JOB_COMMENT", wire_text(job->spec->comment));
    set(mail, "JOB_QOS", job->spec->association_id ? job->spec->qos : NULL);
    set(mail, "JOB_EXTRA", wire_text(job->annex->extra));
    set(mail, "WCKEY", wire_text(job->spec->wckey));
    set(mail, "JOB_WORK_DIR", job->spec->work_dir);
    set(mail, "JOB_STDIN", full_path(mail, job_input_pattern(job)));
    set(mail, "JOB_STDOUT", full_path(mail, job->spec->output));
    set(mail, "JOB_STDERR", full_path(mail, job->spec->error));
}

/* "4(x2),1" */
static void append_cpus(const Allocation *allocation, GString *out)
{
    size_t nodes = 0;
    for (size_t i = 0; i < allocation->n_shares; i++) {
        uint32_t cpus = allocation->shares[i]->cpus;
        nodes += hostlist_count(allocation->shares[i]->nodes, NULL);
        if (i + 1 < allocation->n_shares && allocation->shares[i + 1]->cpus == cpus)
            continue;
        g_string_append_printf(out, "%s%u", out->len ? "," : "", cpus);
        if (nodes > 1)
            g_string_append_printf(out, "(x%zu)", nodes);
        nodes = 0;
    }
}

static void set_place(const struct mail *mail)
{
    const JobView *job = &mail->job;
    const JobRow *row = job->row;
    set(mail, "JOB_PARTITION", row->partition);
    set(mail, "JOB_RESERVATION", wire_text(job->spec->reservation));
    set(mail, "JOB_CONSTRAINTS", wire_text(job_features(job)));
    set(mail, "JOB_LICENSES", wire_text(job->annex->licences));
    set(mail, "JOB_OVERSUBSCRIBE", job_oversubscribe(job));
    set(mail, "JOB_NODELIST", wire_text(row->nodes));
    set(mail, "JOB_CPUS_PER_NODE",
        wire_text(DESK_TEXT(mail->desk, mail->text, append_cpus, job->allocation)));
    set_number(mail, "JOB_NUM_NODES", row->node_count);
    set_number(mail, "JOB_RESTART_COUNT", row->restarts);
    set_number(mail, "JOB_START_TIME", row->start_time);
    set_number(mail, "JOB_END_TIME",
               row->end_time || !row->start_time ? row->end_time
                                                 : row->start_time + row->time_limit);
}

static void set_family(const struct mail *mail)
{
    const JobRow *row = mail->job.row;
    for (const char *const *kind = (const char *const[]){"HET", "PACK", NULL};
         row->components && *kind; kind++) {
        Arena *arena = mail->desk->arena;
        set_number(mail, arena_printf(arena, "%s_JOB_ID", *kind), row->id);
        set_number(mail, arena_printf(arena, "%s_JOB_OFFSET", *kind), 0);
        set(mail, arena_printf(arena, "%s_JOB_NODELIST", *kind), mail->notice->whole_nodes);
    }
    if (!row->array)
        return;
    set_number(mail, "ARRAY_JOB_ID", row->array_id);
    set_number(mail, "ARRAY_TASK_ID", mail->notice->array ? row->array->last : row->task);
    set_number(mail, "ARRAY_TASK_COUNT", row->array->count);
    set_number(mail, "ARRAY_TASK_MIN", row->array->first);
    set_number(mail, "ARRAY_TASK_MAX", row->array->last);
    set_number(mail, "ARRAY_TASK_STEP", MAX(row->array->stride, 1));
}

static void set_ending(const struct mail *mail)
{
    const ArrayTally *tally = mail->notice->array;
    Outcome outcome = ending_of(&mail->job);
    set_number(mail, "JOB_DERIVED_EC", mail->job.row->worst_step_status);
    set_number(mail, "JOB_EXIT_CODE", wire_wait_status(&outcome));
    set(mail, "JOB_EXIT_CODE2",
        arena_printf(mail->desk->arena, "%u:%u", outcome.exit_code, outcome.signal));
    set_number(mail, "JOB_EXIT_CODE_MAX", tally ? tally->most_exit_code : outcome.exit_code);
    if (tally)
        set_number(mail, "JOB_EXIT_CODE_MIN", tally->least_exit_code);
    if (tally && tally->most_signal)
        set_number(mail, "JOB_TERM_SIGNAL_MAX", tally->most_signal);
}

static void set_event(const struct mail *mail)
{
    uint32_t event = mail->notice->event;
    set(mail, "JOB_MAIL_TYPE", event_name(event));
    /* Slurm gives that of an array's last task. */
    bool is_waiting = event == MAIL_BEGIN && mail->notice->array && mail->job.row->array->count > 1;
    set(mail, "JOB_STATE",
        slurm_base_state_name(is_waiting ? JOB_STATE__PENDING : mail->job.row->state));
    if (event == MAIL_BEGIN)
        set(mail, "JOB_QUEUED_TIME", queued_time(mail));
    if (event & TELL_RUN_TIME)
        set(mail, "JOB_RUN_TIME", duration(mail, mail->job.row->run_time));
    if (event & ENDS)
        set_ending(mail);
}

void desk_mail(Desk *desk, const JobNotice *notice)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) environment = desk_environment(desk);
    struct mail mail = {desk, notice, .text = text, .environment = environment};
    job_view_init(&mail.job, desk->viewer, notice->job);
    const char *user = job_user_name(&mail.job), *named = mail.job.spec->mail_user;
    g_autofree char *recipient = mail_recipient(named, user, desk->customs->mail_domain);
    if (!recipient) {
        log_sparingly(LOG_LEVEL_WARNING, "job %u gets no mail: %s is not an address",
                      notice->job->id, *named ? named : user);
        return;
    }
    const char *subject = NULL, *body = NULL;
    if (!desk->write_foreign(desk->arena, notice, job_cluster_name(&mail.job), user, &subject,
                             &body))
        subject = word_subject(&mail);
    set_identity(&mail);
    set_place(&mail);
    set_family(&mail);
    set_event(&mail);
    text_append_escaped(text, subject);
    char *arguments[] = {desk->customs->mail_program, "-s", text->str, recipient, NULL};
    desk_run(desk, "MailProg", AT_ONCE,
             &(struct script){arguments, (char **)environment->pdata, body,
                              .seconds = DEADLINE_SECONDS});
}
