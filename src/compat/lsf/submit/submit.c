/* Putting a submission together. The script's options are applied first and the command line's
 * last; a script's option that the command line repeats is not even read. */
#include "compat/lsf/submit/submit.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compat/lsf/cli/conditions.h"
#include "compat/lsf/cli/refusal.h"
#include "compat/lsf/job.h"
#include "compat/lsf/run/session.h"
#include "compat/lsf/submit/queue.h"
#include "compat/lsf/syntax/script.h"
#include "util/error.h"
#include "util/rlimits.h"

#define DEFAULT_INTERPRETER "#!/bin/sh\n"
#define MAX_SUMMARY_BYTES 1000

struct reading {
    struct lsf_submission *job;
    const GArray *overrides; /* the command line's choices */
    const char *source;
};

void lsf_submission_init(struct lsf_submission *job, Arena *arena, const struct lsf_conf *conf)
{
    *job = (struct lsf_submission){
        .arena = arena,
        .conf = conf,
        .submit = SUBMIT__INIT,
        .spec = JOB_SPEC__INIT,
        .resources = RESOURCES__INIT,
        .extras = JOB_EXTRAS__INIT,
        .annex = LSF_ANNEX__INIT,
        .warning = WARNING__INIT,
        .environment = "all",
    };
    job->submit.spec = &job->spec;
    job->submit.refuse_over_limits = true;
    job->submit.array_is_one_job = true;
    job->submit.lenient = true;
    job->spec.resources = &job->resources;
    job->spec.dialect = LSF_DIALECT;
    job->spec.restarts_at_once = true;
    job->spec.output = LSF_NO_FILE;
    job->annex.mail_output = true;
    job->spec.append = CHOICE__YES;
    job->spec.requeue = CHOICE__NO;
    job->resources.tasks = 1;
    job->resources.claims_nothing = true;
}

bool lsf_give_option(struct lsf_submission *job, struct lsf_choice choice, GError **error)
{
    arena_append(job->arena, job, given, choice);
    return lsf_apply_choice(&choice, job, error);
}

static bool is_among(const struct lsf_choice *choices, size_t count,
                     const struct lsf_option *option)
{
    for (size_t i = 0; i < count; i++) {
        if (choices[i].option == option)
            return true;
    }
    return false;
}

/* Of repeats in a script the last wins, except for a few. */
static bool is_passed_over(const struct reading *reading, const struct lsf_option *option)
{
    return is_among((void *)reading->overrides->data, reading->overrides->len, option) ||
           (g_strv_contains((const char *[]){"n", "W", "M", NULL}, option->name) &&
            is_among(reading->job->given, reading->job->n_given, option));
}

static bool apply_directive(char **words, unsigned line, void *arg, GError **error)
{
    struct reading *reading = arg;
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(struct lsf_choice));
    char **rest = lsf_scan_options(&lsf_bsub, words, choices, error);
    if (!rest || (*rest && !fail(error, "%s: Not an option", *rest))) {
        g_prefix_error(error, "%s:%u: ", reading->source, line);
        return false;
    }
    for (guint i = 0; i < choices->len; i++) {
        struct lsf_choice choice = g_array_index(choices, struct lsf_choice, i);
        if (is_passed_over(reading, choice.option))
            continue;
        choice.value = choice.value ? arena_strdup(reading->job->arena, choice.value) : NULL;
        if (!lsf_give_option(reading->job, choice, error))
            return false;
    }
    return true;
}

static GString *read_directives(struct reading *reading, int fd, GError **error)
{
    g_autoptr(GString) script = lsf_read_script(fd, reading->source, error);
    if (!script ||
        !lsf_visit_directives(script->str, reading->source, apply_directive, reading, error))
        return NULL;
    return g_steal_pointer(&script);
}

/* The open file, if it is text that the site has bsub read. Otherwise -1. */
static int open_named_script(const struct lsf_submission *job, const char *name)
{
    struct stat status;
    char start[512];
    if (!lsf_conf_is_on(job->conf, "LSB_BSUB_PARSE_SCRIPT") || stat(name, &status) < 0 ||
        !S_ISREG(status.st_mode))
        return -1;
    int fd = open(name, O_RDONLY | O_CLOEXEC);
    ssize_t length = pread(fd, start, sizeof start, 0);
    if (length > 0 && !memchr(start, '\0', length))
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

/* The job's text, with the options in it applied. A script that is named with arguments is run
 * where it lies; one that is named alone is copied, so that it need not be executable. */
static GString *take_text(struct lsf_submission *job, char **operands, int script_fd,
                          const GArray *overrides, GError **error)
{
    struct reading reading = {job, overrides, *operands ? *operands : "stdin"};
    if (!*operands)
        return script_fd < 0 ? g_string_new(NULL) : read_directives(&reading, script_fd, error);
    g_autoptr(GString) command = lsf_join_command(operands);
    int fd = open_named_script(job, *operands);
    if (fd < 0)
        return g_steal_pointer(&command);
    g_autoptr(GString) script = read_directives(&reading, fd, error);
    close(fd);
    job->spec.command =
        arena_strndup(job->arena, command->str, MIN(command->len, MAX_SUMMARY_BYTES));
    if (!strchr(*operands, '/'))
        g_string_prepend(command, "./");
    return script && operands[1] ? g_steal_pointer(&command) : g_steal_pointer(&script);
}

static bool set_script(struct lsf_submission *job, GString *text, GError **error)
{
    if (!lsf_script_has_command(text->str))
        return fail(error, "No command is specified");
    g_autofree char *summary = lsf_summarise_script(text->str, MAX_SUMMARY_BYTES);
    if (!*job->spec.command)
        job->spec.command = arena_strdup(job->arena, summary);
    if (!g_str_has_prefix(text->str, "#!")) {
        g_string_prepend(text, DEFAULT_INTERPRETER);
        job->annex.input_offset = strlen(DEFAULT_INTERPRETER);
    }
    if (text->str[text->len - 1] != '\n')
        g_string_append_c(text, '\n');
    job->submit.script.data = arena_memdup(job->arena, text->str, text->len + 1);
    job->submit.script.len = text->len;
    return true;
}

static void add_own_limits(Arena *arena, Invocation *invocation)
{
    for (size_t i = 0; i < RLIMIT_NAME_COUNT; i++) {
        struct rlimit own = {0};
        getrlimit(rlimit_names[i].resource, &own);
        Invocation__Limit *limit = arena_message(arena, &invocation__limit__descriptor);
        limit->name = (char *)rlimit_names[i].name;
        limit->soft = own.rlim_cur;
        arena_append(arena, invocation, limits, limit);
    }
}

static void set_origin(struct lsf_submission *job)
{
    JobSpec *spec = &job->spec;
    g_autofree char *here = g_get_current_dir();
    spec->submit_host = (char *)lsf_this_host(job->arena);
    spec->submit_dir = arena_strdup(job->arena, here);
    if (!*spec->work_dir)
        spec->work_dir = spec->submit_dir;
    if (!*spec->name && !job->submit.n_array_tasks)
        spec->name = spec->command;

    Invocation invocation = INVOCATION__INIT;
    invocation.umask = umask(0);
    umask(invocation.umask);
    invocation.login_environment = job->login_shell != NULL;
    if (job->own_limits)
        add_own_limits(job->arena, &invocation);
    job->submit.invocation = arena_pack(job->arena, &invocation.base);
}

static bool check_array(const struct lsf_submission *job, GError **error)
{
    const Submit *submit = &job->submit;
    uint32_t most = lsf_conf_number(job->conf, "MAX_JOB_ARRAY_SIZE", UINT32_MAX);
    if (submit->n_array_tasks && submit->array_tasks[submit->n_array_tasks - 1] > most)
        return fail(error, "Job array index too large");
    return submit->n_array_tasks || !submit->array_throttle || fail(error, "Bad job name");
}

static bool check_options(const struct lsf_submission *job, GError **error)
{
    if (!job->warning.signal != !job->warning.lead)
        return fail(error, "-wa and -wt must be given together");
    if (job->attendance < LSF_INTERACTIVE)
        return check_array(job, error);
    if (job->submit.n_array_tasks || job->submit.array_throttle)
        return fail(error, "An interactive job cannot be an array");
    if (*job->spec.error && !g_str_equal(job->spec.output, LSF_NO_FILE) &&
        job->annex.overwrite_errors != (job->spec.append == CHOICE__NO))
        return fail(error, "An interactive job cannot append to one file and overwrite another");
    if (job->login_shell)
        return fail(error, "-L: Option not supported by Crane in an interactive job");
    return job->submit.script.len <= LSF_MAX_SESSION_SCRIPT_BYTES ||
           fail(error, "An interactive job's script may have %d bytes",
                LSF_MAX_SESSION_SCRIPT_BYTES);
}

static void apply_switches(struct lsf_submission *job)
{
    const char *direct = lsf_conf_value(job->conf, "LSB_STDOUT_DIRECT");
    bool kills = job->kills_orphan || lsf_conf_value(job->conf, "ORPHAN_JOB_TERM_GRACE_PERIOD");
    job->annex.report_first = direct && !lsf_is_yes(direct);
    job->spec.cancel_on_broken_dependency = kills ? CHOICE__YES : CHOICE__NO;
    if (job->attendance >= LSF_INTERACTIVE)
        job->spec.kind = JOB_SPEC__KIND__ONE_STEP;
}

bool lsf_read_submission(struct lsf_submission *job, char **arguments, int script_fd,
                         GError **error)
{
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(struct lsf_choice));
    char **operands = lsf_scan_options(&lsf_bsub, arguments, choices, error);
    if (!operands)
        return false;
    struct lsf_choice *chosen = (void *)choices->data;
    if (choices->len == 1 && !*operands && g_str_equal(chosen->option->name, "pack"))
        return lsf_give_option(job, *chosen, error);
    g_autoptr(GString) text = take_text(job, operands, script_fd, choices, error);
    for (guint i = 0; text && i < choices->len; i++) {
        if (!lsf_give_option(job, chosen[i], error))
            return false;
    }
    if (text && job->pack)
        return fail(error, "-pack cannot be used with a command or other options");
    if (!text || !set_script(job, text, error) || !lsf_run_esubs(job, "bsub", error) ||
        !check_options(job, error) || !lsf_choose_environment(job, environ, error))
        return false;
    set_origin(job);
    apply_switches(job);
    return lsf_derive_container(job, error) && lsf_follow_queue(job, true, error);
}

void lsf_seal_submission(struct lsf_submission *job)
{
    job->spec.warning = job->warning.signal ? &job->warning : NULL;
    job->spec.extras = job_extras__get_packed_size(&job->extras) ? &job->extras : NULL;
    if (g_str_equal(job->spec.dialect, LSF_DIALECT))
        job->spec.annex = arena_pack(job->arena, &job->annex.base);
}

static const Submitted *try_submission(struct lsf_submission *job, CraneClient *client, bool groups,
                                       GError **error)
{
    if (!lsf_derive_resources(job, client, groups, error))
        return NULL;
    lsf_derive_memory_limit(job);
    lsf_seal_submission(job);
    Submit submit = job->submit;
    if (job->attendance >= LSF_INTERACTIVE) /* these go straight to the node */
        submit.script.len = submit.environment.len = 0;
    return crane_submit(client, &submit, error);
}

static void reword(const struct lsf_submission *job, const CraneClient *client, GError *error)
{
    const char *text = lsf_word_error(job->arena, client, error);
    if (g_error_matches(error, STATUS_ERROR, STATUS__NODES_OUTSIDE_PARTITION))
        text = lsf_word_refusal(job->arena, error->code, job->annex.hosts, "");
    if (g_error_matches(error, STATUS_ERROR, STATUS__BAD_TIME_LIMIT) && job->spec.deadline)
        return;
    g_free(error->message);
    error->message = g_strdup(text);
}

const Submitted *lsf_submit(struct lsf_submission *job, CraneClient *client, GError **error)
{
    g_autoptr(GError) cause = NULL;
    const Submitted *submitted = NULL;
    if (*job->annex.dependency)
        job->spec.dependency =
            lsf_read_condition(job->arena, job->conf, client, job->annex.dependency, &cause);
    if (!cause)
        submitted = try_submission(job, client, false, &cause);
    if (g_error_matches(cause, STATUS_ERROR, STATUS__NO_SUCH_NODE)) {
        g_clear_error(&cause);
        submitted = try_submission(job, client, true, &cause);
    }
    lsf_print_notice(client);
    if (cause) {
        reword(job, client, cause);
        g_propagate_error(error, g_steal_pointer(&cause));
    } else {
        lsf_warn_of_options(job);
    }
    return submitted;
}

void lsf_acknowledge(const struct lsf_submission *job, const Submitted *submitted)
{
    FILE *stream = getenv("BSUB_STDERR") ? stderr : stdout;
    if (getenv("BSUB_QUIET"))
        return;
    fprintf(stream, "Job <%u> is submitted to %squeue <%.*s>.\n", submitted->job,
            job->spec.n_partitions ? "" : "default ", (int)strcspn(submitted->partition, ","),
            submitted->partition);
    if (job->spec.begin_time)
        fprintf(stream, "Job will be scheduled after %s\n",
                lsf_format_time(job->arena, LSF_LONG_TIME, job->spec.begin_time));
}
