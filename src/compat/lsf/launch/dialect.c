/* An LSF job's files, limits and stop signals. */
#include "compat/lsf/launch/dialect.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "compat/lsf/conf/conf.h"
#include "compat/lsf/launch/report_command.h"
#include "compat/lsf/launch/variables.h"
#include "compat/lsf/limits.h"
#include "util/mail.h"
#include "util/rlimits.h"

enum {
    TERMINATE_INTERVAL_SECONDS = 10,
    RUN_LIMIT_GRACE_SECONDS = 600,
    PRE_EXEC_ABORT = 99,
    MAIL_KIB = 1024,
};

static struct {
    bool loaded;
    char *dir;
    uint32_t terminate_interval;
    const char *mail_program; /* NULL: the cluster's */
    uint32_t mail_kib;
} settings = {.terminate_interval = TERMINATE_INTERVAL_SECONDS, .mail_kib = MAIL_KIB};

bool lsf_dialect_configure(const Site *site, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    const struct lsf_conf *conf = lsf_conf_load(arena, site->conf_path, error);
    settings.loaded = true;
    if (!conf)
        return false;
    settings.dir = g_strdup(conf->dir);
    settings.mail_program = g_intern_string(lsf_conf_value(conf, "LSB_MAILPROG"));
    settings.mail_kib = lsf_conf_number(conf, "LSB_MAILSIZE_LIMIT", MAIL_KIB);
    settings.terminate_interval =
        lsf_conf_number(conf, "JOB_TERMINATE_INTERVAL", TERMINATE_INTERVAL_SECONDS);
    return true;
}

static const char *work_dir(const struct job_start *start)
{
    struct lsf_names names = lsf_names_of(start);
    return lsf_work_dir_of(start->arena, start->launch->spec, &names);
}

static void set_variables(const struct job_start *start, Variables *variables)
{
    lsf_set_job_variables(start, settings.dir, variables);
    lsf_set_device_variables(start, start->share, variables);
    variables_set(variables, "LSB_JOBFILENAME", start->script_path);
    variables_set(variables, "PWD", work_dir(start));
}

static const char *list_hosts(const struct job_start *start)
{
    const struct lsf_host *hosts = lsf_hosts_of(start->arena, start->launch->allocation);
    return arena_printf(start->arena, "%s\n", lsf_join_slots(start->arena, hosts, "\n"));
}

static const char *file_path(const struct job_start *start, const char *pattern, const char *suffix)
{
    struct lsf_names names = lsf_names_of(start);
    return lsf_file_path(start->arena, start->launch->spec, pattern, suffix, &names);
}

static struct job_files name_files(const struct job_start *start)
{
    const JobSpec *spec = start->launch->spec;
    const char *output = file_path(start, spec->output, "out");
    return (struct job_files){
        .input = file_path(start, spec->input, "in"),
        .output = output,
        .error = *spec->error ? file_path(start, spec->error, "err") : output,
    };
}

static void adjust_manner(const struct job_start *start, struct job_manner *manner)
{
    const LsfAnnex *annex = lsf_annex_of(start->arena, start->launch->spec);
    manner->work_dir = work_dir(start);
    manner->make_work_dir = annex->make_work_dir;
    manner->append_error = !annex->overwrite_errors;
}

/* A node that lacks the program discards the output. */
static struct lsf_mailing plan_mailing(const struct job_start *start)
{
    const JobSpec *spec = start->launch->spec;
    const char *program =
        settings.mail_program ? settings.mail_program : start->policy->mail_program;
    if (!g_str_equal(spec->output, LSF_NO_FILE) || !lsf_annex_of(start->arena, spec)->mail_output ||
        access(program, X_OK) < 0)
        return (struct lsf_mailing){"", .recipient = ""};
    g_autofree char *recipient =
        mail_recipient(spec->mail_user, start->user, start->policy->mail_domain);
    return (struct lsf_mailing){recipient ? program : "",
                                arena_strdup(start->arena, recipient ? recipient : ""),
                                settings.mail_program, (uint64_t)settings.mail_kib << 10};
}

static void plan_report(const struct job_start *start, Task *task)
{
    struct lsf_names names = lsf_names_of(start);
    struct job_files files = {task->input, task->output, task->error};
    const char *held = lsf_held_output_of(start->arena, start->launch->spec, &names);
    struct lsf_mailing mail = plan_mailing(start);
    task->private_output = *mail.program != '\0';
    if (*mail.program)
        held = arena_printf(start->arena, "%s/.lsbatch.%u.%u.%08x%08x.out", start->policy->tmp_dir,
                            names.id, names.index, g_random_int(), g_random_int());
    for (const char **word = lsf_report_command(start, &files, held, &mail); word && *word; word++)
        arena_append(start->arena, task, closing_command, (char *)*word);
    if (!held)
        return;
    if (g_str_equal(task->error, task->output))
        task->error = (char *)held;
    task->output = (char *)held;
    task->append = false;
}

static void plan_rlimit(Arena *arena, Task *task, const char *name, uint64_t value)
{
    Task__Limit *limit = arena_message(arena, &task__limit__descriptor);
    limit->value = value;
    for (size_t i = 0; i < RLIMIT_NAME_COUNT; i++) {
        if (g_str_equal(rlimit_names[i].name, name))
            limit->resource = rlimit_names[i].resource;
    }
    arena_append(arena, task, limits, limit);
}

static void plan_limits(Arena *arena, const LsfAnnex *annex, Plan *plan)
{
    for (const struct lsf_limit_kind *kind = lsf_limit_kinds; kind->option; kind++) {
        const LsfLimit *given = lsf_limit_of(annex, kind->option);
        if (given && kind->rlimit)
            plan_rlimit(arena, plan->script, kind->rlimit, given->value);
        if (!given || kind->ceiling < 0 ||
            (kind->ceiling == CEILING__OF__RESIDENT_BYTES && !annex->enforce_memory))
            continue;
        Ceiling *ceiling = arena_message(arena, &ceiling__descriptor);
        ceiling->of = kind->ceiling;
        ceiling->most = given->value * (kind->measure == LSF_DURATION ? 1000 : 1);
        ceiling->label = (char *)kind->label;
        arena_append(arena, plan, ceilings, ceiling);
    }
}

static void amend_plan(const struct job_start *start, Plan *plan)
{
    Arena *arena = start->arena;
    const LsfAnnex *annex = lsf_annex_of(arena, start->launch->spec);
    Task *task = plan->script;
    plan_report(start, task);
    plan_limits(arena, annex, plan);
    task->foreword = (char *)lsf_foreword_of(arena, annex);
    task->foreword_fatal_code = PRE_EXEC_ABORT;
    task->afterword = annex->post_exec;
    task->afterword_variable = "LSB_JOBEXIT_STAT";
    if (*annex->new_command) {
        char *words[] = {"/bin/sh", "-c", annex->new_command};
        task->arguments = arena_memdup(arena, words, sizeof words);
        task->n_arguments = G_N_ELEMENTS(words);
    }
}

static const int *stop_signals(Stop__Cause cause)
{
    static const int signals[] = {SIGUSR2, SIGINT, SIGTERM, 0};
    return cause == STOP__CAUSE__TIME_LIMIT ? signals : signals + 1;
}

static void amend_halt(Stop__Cause cause, Halt *halt)
{
    halt->grace = settings.terminate_interval;
    halt->first_grace = cause == STOP__CAUSE__TIME_LIMIT ? RUN_LIMIT_GRACE_SECONDS : 0;
}

static const char *label_stop(Stop__Cause cause, bool by_owner)
{
    if (cause == STOP__CAUSE__CANCELLED)
        return by_owner ? LSF_TERM_OWNER : LSF_TERM_ADMIN;
    return cause == STOP__CAUSE__TIME_LIMIT ? LSF_TERM_RUNLIMIT : "";
}

static const char *frame_notice(Arena *arena, G_GNUC_UNUSED const char *node, const char *notice)
{
    return arena_printf(arena, "%s\n", notice);
}

static void set_step_variables(const struct step_start *start, Variables *variables)
{
    if (!settings.loaded) /* in a step's supervisor, which may block */
        lsf_dialect_configure(start->job.site, NULL);
    lsf_set_job_variables(&start->job, settings.dir, variables);
    lsf_set_device_variables(&start->job, start->share, variables);
    variables_set(variables, "PWD", start->work_dir);
}

static void set_task_variables(const struct step_start *start, uint32_t task, Variables *variables,
                               G_GNUC_UNUSED GString *notice)
{
    if (start->step->id || start->job.launch->spec->kind != JOB_SPEC__KIND__ONE_STEP)
        variables_set_number(variables, "LSF_PM_TASKID", start->ranks[task] + 1);
}

static const char *name_task_file(const struct step_start *start, G_GNUC_UNUSED uint32_t task,
                                  const char *pattern)
{
    return file_path(&start->job, pattern, "out");
}

static const char *word_step_stop(G_GNUC_UNUSED Arena *arena, G_GNUC_UNUSED const RunKey *run,
                                  G_GNUC_UNUSED const char *node, G_GNUC_UNUSED Stop__Cause cause,
                                  G_GNUC_UNUSED time_t now)
{
    return "";
}

static const struct step_dialect steps = {
    .set_step_variables = set_step_variables,
    .set_task_variables = set_task_variables,
    .name_file = name_task_file,
    .word_stop = word_step_stop,
};

const struct dialect lsf_dialect = {
    .name = LSF_DIALECT,
    .script_name = "lsf_script",
    .pid_variable = "LS_JOBPID",
    .unopened_exit_code = 1,
    .complaints =
        {
            .no_work_dir = "Cannot change to {path}: {error}. The job runs in /tmp.",
            .no_temp_dir = "Cannot make TMPDIR {path}: {error}. The job uses /tmp.",
            .no_interpreter = "{path}: bad interpreter: {error}",
            .cannot_execute = "{path}: {error}",
        },
    .set_variables = set_variables,
    .name_files = name_files,
    .list_hosts = list_hosts,
    .adjust_manner = adjust_manner,
    .amend_plan = amend_plan,
    .stop_signals = stop_signals,
    .amend_halt = amend_halt,
    .label_stop = label_stop,
    .frame_notice = frame_notice,
    .steps = &steps,
};
