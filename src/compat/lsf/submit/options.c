/* bsub's options: one row and, unless it only stores its value, one function for each. */
#include "compat/lsf/limits.h"
#include "compat/lsf/submit/submit.h"
#include "compat/lsf/syntax/cursor.h"
#include "compat/lsf/syntax/notation.h"
#include "model/job.h"
#include "util/error.h"

#define UNUSED G_GNUC_UNUSED

enum {
    MAX_USER_PRIORITY = 100
};

static bool bad_argument(const char *option, const char *value, GError **error)
{
    return fail(error, "%s: Bad argument for option -%s", value, option);
}

static bool parse_count(const char *text, uint32_t most, uint32_t *count)
{
    return cursor_take_number(&text, count) && !*text && *count && *count <= most;
}

/* "%LIMIT" alone is for bmod. */
static bool set_name(void *request, const char *value, GError **error)
{
    struct lsf_submission *job = request;
    struct lsf_job_name name;
    if (*value == '%' && parse_count(value + 1, INT32_MAX, &job->submit.array_throttle))
        return true;
    if (!lsf_parse_job_name(job->arena, value, &name, error))
        return false;
    job->spec.name = name.name;
    job->submit.array_tasks = name.indices;
    job->submit.n_array_tasks = name.n_indices;
    job->submit.array_throttle = name.limit;
    job->annex.array_spec = arena_strdup(job->arena, name.n_indices ? value : "");
    return true;
}

static bool set_queues(void *request, const char *value, GError **error)
{
    struct lsf_submission *job = request;
    job->spec.partitions = lsf_split_list(job->arena, value, &job->spec.n_partitions);
    return job->spec.n_partitions || fail(error, "%s: No such queue", value);
}

static bool set_slots(void *request, const char *value, GError **error)
{
    struct lsf_submission *job = request;
    return lsf_parse_slots(value, &job->resources.tasks, &job->annex.max_slots) ||
           bad_argument("n", value, error);
}

static bool set_whole_hosts(void *request, const char *value, GError **error)
{
    return parse_count(value, INT32_MAX, &((struct lsf_submission *)request)->annex.whole_hosts) ||
           bad_argument("nnodes", value, error);
}

static bool add_requirement(void *request, const char *value, UNUSED GError **error)
{
    struct lsf_submission *job = request;
    const char *before = job->annex.requirement;
    char *line = g_strdelimit(arena_strdup(job->arena, value), "\n", ' ');
    job->annex.requirement = *before ? arena_printf(job->arena, "%s\n%s", before, line) : line;
    return true;
}

static bool set_hosts(void *request, const char *value, GError **error)
{
    ((struct lsf_submission *)request)->annex.hosts = (char *)value;
    return value[strspn(value, LSF_BLANKS)] ||
           fail(error, "%s: Bad host name, host group name or cluster name", value);
}

static bool set_exclusive(void *request, UNUSED const char *value, UNUSED GError **error)
{
    ((struct lsf_submission *)request)->annex.exclusive = true;
    return true;
}

static bool set_run_limit(void *request, const char *value, GError **error)
{
    return lsf_parse_duration(value, &((struct lsf_submission *)request)->spec.time_limit) ||
           fail(error, "%s: Bad RUNLIMIT specification", value);
}

static bool set_estimate(void *request, const char *value, GError **error)
{
    return lsf_parse_duration(value, &((struct lsf_submission *)request)->annex.run_estimate) ||
           fail(error, "%s: Bad RUNTIME specification", value);
}

static bool set_warning_signal(void *request, const char *value, GError **error)
{
    return (((struct lsf_submission *)request)->warning.signal = lsf_parse_signal(value)) ||
           bad_argument("wa", value, error);
}

static bool set_warning_time(void *request, const char *value, GError **error)
{
    return lsf_parse_duration(value, &((struct lsf_submission *)request)->warning.lead) ||
           bad_argument("wt", value, error);
}

static bool parse_limit(struct lsf_submission *job, const struct lsf_limit_kind *kind,
                        const char *text, uint64_t *limit)
{
    uint32_t number = 0;
    double bytes;
    if (kind->measure > LSF_KILOBYTES) {
        bool good = kind->measure == LSF_COUNT ? parse_count(text, INT32_MAX, &number)
                                               : lsf_parse_duration(text, &number);
        *limit = number;
        return good;
    }
    if (!lsf_take_amount(&text, kind->measure == LSF_SIZE ? job->conf->unit : 1024, &bytes))
        return false;
    *limit = (uint64_t)MIN(bytes, 0x1p62);
    if (g_str_equal(kind->option, "M"))
        job->annex.enforce_memory = cursor_take(&text, '!');
    return !*text && (*limit || g_str_equal(kind->option, "C"));
}

/* One function serves several options: the one at hand is the last that was given. */
static bool set_limit(void *request, const char *value, GError **error)
{
    struct lsf_submission *job = request;
    const struct lsf_limit_kind *kind =
        lsf_find_limit_kind(job->given[job->n_given - 1].option->name);
    uint64_t limit;
    if (!parse_limit(job, kind, value, &limit))
        return fail(error, "%s: Bad %s specification", value, kind->name);
    lsf_set_limit(job->arena, &job->annex, kind->option, &limit);
    return true;
}

static bool set_begin(void *request, const char *value, GError **error)
{
    struct lsf_submission *job = request;
    return lsf_parse_moment(value, time(NULL), &job->spec.begin_time) ||
           fail(error, "%s: Bad time specification", value);
}

static bool set_deadline(void *request, const char *value, GError **error)
{
    struct lsf_submission *job = request;
    return lsf_parse_moment(value, time(NULL), &job->spec.deadline) ||
           fail(error, "%s: Bad time specification", value);
}

static bool set_dependency(void *request, const char *value, GError **error)
{
    ((struct lsf_submission *)request)->annex.dependency = (char *)value;
    return *value || fail(error, "Dependency condition syntax error");
}

static bool set_output(struct lsf_submission *job, const char *name, bool overwrite, GError **error)
{
    job->spec.output = (char *)name;
    job->annex.mail_output = false;
    job->spec.append = overwrite ? CHOICE__NO : CHOICE__YES;
    return *name || fail(error, "The name of the output file is empty");
}

static bool append_output(void *request, const char *value, GError **error)
{
    return set_output(request, value, false, error);
}

static bool overwrite_output(void *request, const char *value, GError **error)
{
    return set_output(request, value, true, error);
}

static bool set_errors(struct lsf_submission *job, const char *name, bool overwrite, GError **error)
{
    job->spec.error = (char *)name;
    job->annex.overwrite_errors = overwrite;
    return *name || fail(error, "The name of the error file is empty");
}

static bool append_errors(void *request, const char *value, GError **error)
{
    return set_errors(request, value, false, error);
}

static bool overwrite_errors(void *request, const char *value, GError **error)
{
    return set_errors(request, value, true, error);
}

static char *absolute(const struct lsf_submission *job, const char *path)
{
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    return arena_strdup(job->arena, whole);
}

static bool set_work_dir(void *request, const char *value, UNUSED GError **error)
{
    struct lsf_submission *job = request;
    job->spec.work_dir = absolute(job, value);
    job->annex.make_work_dir = true;
    return true;
}

static bool set_out_dir(void *request, const char *value, UNUSED GError **error)
{
    struct lsf_submission *job = request;
    job->annex.out_dir = absolute(job, value);
    return true;
}

static bool set_group(void *request, const char *value, GError **error)
{
    struct lsf_submission *job = request;
    char *path = lsf_parse_job_group(job->arena, value, error);
    job->extras.group = path ? path : "";
    return path;
}

/* Only an administrator may have a nice value below 0, so no -sp is as good as the highest. */
static bool set_priority(void *request, const char *value, GError **error)
{
    struct lsf_submission *job = request;
    if (!parse_count(value, MAX_USER_PRIORITY, &job->annex.priority))
        return fail(error, "%s: Bad user priority, which is from 1 to %d", value,
                    MAX_USER_PRIORITY);
    job->spec.nice = MAX_USER_PRIORITY - (int)job->annex.priority;
    return true;
}

static bool set_hold(void *request, UNUSED const char *value, UNUSED GError **error)
{
    ((struct lsf_submission *)request)->submit.hold = true;
    return true;
}

static bool attend(struct lsf_submission *job, enum lsf_attendance how, GError **error)
{
    if (job->attendance && (job->attendance == LSF_WAITS) != (how == LSF_WAITS))
        return fail(error, "-K cannot be used with -I, -Ip or -Is");
    job->attendance = MAX(job->attendance, how);
    return true;
}

static bool set_waiting(void *request, UNUSED const char *value, GError **error)
{
    return attend(request, LSF_WAITS, error);
}

static bool set_interactive(void *request, UNUSED const char *value, GError **error)
{
    return attend(request, LSF_INTERACTIVE, error);
}

static bool set_terminal(void *request, UNUSED const char *value, GError **error)
{
    return attend(request, LSF_ON_TERMINAL, error);
}

static bool allow_rerun(void *request, UNUSED const char *value, UNUSED GError **error)
{
    ((struct lsf_submission *)request)->spec.requeue = CHOICE__YES;
    return true;
}

static bool forbid_rerun(void *request, UNUSED const char *value, UNUSED GError **error)
{
    ((struct lsf_submission *)request)->spec.requeue = CHOICE__NO;
    return true;
}

static bool mail_start(void *request, UNUSED const char *value, UNUSED GError **error)
{
    ((struct lsf_submission *)request)->spec.mail_events |= MAIL_BEGIN | MAIL_EACH_TASK;
    return true;
}

static bool mail_failure(void *request, UNUSED const char *value, UNUSED GError **error)
{
    ((struct lsf_submission *)request)->spec.mail_events |= MAIL_FAIL | MAIL_EACH_TASK;
    return true;
}

static bool mail_report(void *request, UNUSED const char *value, UNUSED GError **error)
{
    struct lsf_submission *job = request;
    job->spec.mail_events |= MAIL_END | MAIL_FAIL | MAIL_EACH_TASK;
    job->annex.mail_report = true;
    return true;
}

/* lsf_derive_container reads these, once the working directory is known. */
static bool note_for_container(UNUSED void *request, UNUSED const char *value,
                               UNUSED GError **error)
{
    return true;
}

#define CALL(function) function, 0
#define STORE(member) NULL, offsetof(struct lsf_submission, member)
#define DURATION "[HOURS:]MINUTES"
#define MOMENT "[[[Y:]M:]D:]H:M"

static const struct lsf_option options[] = {
    {"J", "NAME[INDICES]%LIMIT", CALL(set_name), "name the job; with indices, make it an array"},
    {"Jd", "TEXT", STORE(spec.comment), "describe the job"},
    {"q", "\"QUEUE...\"", CALL(set_queues), "run in the first of these queues that can start it"},
    {"n", "MIN[,MAX]", CALL(set_slots), "use MIN slots, or up to MAX where the site molds jobs"},
    {"nnodes", "COUNT", CALL(set_whole_hosts), "use so many whole hosts"},
    {"R", "REQUIREMENT", CALL(add_requirement), "such as \"rusage[mem=4G] span[hosts=1]\""},
    {"gpu", "-|REQUIREMENT", STORE(annex.gpu), "use one GPU, or such as \"num=2:gmodel=a100\""},
    {"m", "\"HOST[+N|!]...\"", CALL(set_hosts), "choose among these hosts and host groups"},
    {"x", NULL, CALL(set_exclusive), "share no host with another job"},
    {"W", DURATION, CALL(set_run_limit), "end the job after this long"},
    {"We", DURATION, CALL(set_estimate), "note how long it should take"},
    {"wa", "SIGNAL", CALL(set_warning_signal), "warn the job of its run limit with this signal"},
    {"wt", DURATION, CALL(set_warning_time), "so long before it"},
    {"c", DURATION, CALL(set_limit), "limit its CPU time"},
    {"M", "SIZE[!]", CALL(set_limit), "limit its memory; with !, kill it there at any site"},
    {"v", "SIZE", CALL(set_limit), "limit its virtual memory"},
    {"p", "COUNT", CALL(set_limit), "limit its processes"},
    {"T", "COUNT", CALL(set_limit), "limit its threads"},
    {"S", "SIZE", CALL(set_limit), "limit each process's stack"},
    {"C", "SIZE", CALL(set_limit), "limit each core file"},
    {"D", "KB", CALL(set_limit), "limit each process's data"},
    {"F", "KB", CALL(set_limit), "limit each file that it writes"},
    {"ul", NULL, STORE(own_limits), "pass on this shell's limits"},
    {"b", MOMENT, CALL(set_begin), "start no earlier than this"},
    {"t", MOMENT, CALL(set_deadline), "end no later than this"},
    {"w", "CONDITION", CALL(set_dependency), "wait for such as \"done(7) && !exit(name)\""},
    {"ti", NULL, STORE(kills_orphan), "kill the job if that can never be true"},
    {"H", NULL, CALL(set_hold), "hold the job"},
    {"K", NULL, CALL(set_waiting), "wait for the job, and exit with its status"},
    {"I", NULL, CALL(set_interactive), "the same, and relay its streams"},
    {"Ip", NULL, CALL(set_terminal), "the same, through a terminal"},
    {"Is", NULL, CALL(set_terminal), "the same, for a shell"},
    {"i", "FILE", STORE(spec.input), "read standard input from this file"},
    {"o", "FILE", CALL(append_output), "append output; %J is the id and %I the index"},
    {"oo", "FILE", CALL(overwrite_output), "the same, but overwrite the file"},
    {"e", "FILE", CALL(append_errors), "append errors here, and not to the output"},
    {"eo", "FILE", CALL(overwrite_errors), "the same, but overwrite the file"},
    {"cwd", "DIRECTORY", CALL(set_work_dir), "run in this directory, making it if need be"},
    {"outdir", "DIRECTORY", CALL(set_out_dir), "make this directory, and name it in LSB_OUTDIR"},
    {"env", "CHOICE", STORE(environment), "pass all, none, or \"all, ~DROP, KEEP, NEW=1\""},
    {"L", "SHELL", STORE(login_shell), "start from your login environment"},
    {"E", "COMMAND", STORE(annex.pre_exec), "run this first; if it fails, try again later"},
    {"Ep", "COMMAND", STORE(annex.post_exec), "run this afterwards"},
    {"P", "PROJECT", STORE(spec.wckey), "assign the job to a project"},
    {"Lp", "PROJECT", STORE(annex.licence_project), "note its licence project"},
    {"G", "GROUP", STORE(spec.account), "charge the job to this account"},
    {"g", "/GROUP", CALL(set_group), "put the job in this job group"},
    {"app", "PROFILE", STORE(annex.application), "note its application profile"},
    {"sla", "CLASS", STORE(spec.qos), "run under this QOS"},
    {"U", "RESERVATION", STORE(spec.reservation), "run in this reservation"},
    {"sp", "1-100", CALL(set_priority), "let jobs with a higher number, or none, go first"},
    {"r", NULL, CALL(allow_rerun), "run the job again if its host fails"},
    {"rn", NULL, CALL(forbid_rerun), "do not (the default)"},
    {"B", NULL, CALL(mail_start), "ask for mail when it starts"},
    {"N", NULL, CALL(mail_report), "ask for mail when it ends, in place of the report"},
    {"Ne", NULL, CALL(mail_failure), "ask for mail if it fails"},
    {"u", "ADDRESS", STORE(spec.mail_user), "the address for that"},
    {"a", "\"NAME...\"", STORE(applications), "run the site's esub.NAME on the job"},
    {"container-image", "[USER@][REGISTRY#]IMAGE[:TAG]", CALL(note_for_container),
     "run in a container of this image"},
    {"container-mounts", "SOURCE:TARGET[:FLAGS],...", CALL(note_for_container),
     "mount these paths in it"},
    {"container-workdir", "DIR", CALL(note_for_container), "working directory in it"},
    {"container-env", "NAME[=VALUE],...", CALL(note_for_container),
     "variables that win over the image's"},
    {"container-mount-home", NULL, CALL(note_for_container), "mount your home directory"},
    {"no-container-mount-home", NULL, CALL(note_for_container), "do not"},
    {"container-remap-root", NULL, CALL(note_for_container),
     "appear as root in it, with your own rights"},
    {"container-entrypoint", NULL, CALL(note_for_container),
     "run the command through the image's entry point"},
    {"container-readonly", NULL, CALL(note_for_container), "let nothing of the image be written"},
    {"container-network", "host|account[,NAME...]", CALL(note_for_container), "networks to attach"},
    {"container-pull", "missing|always|never", CALL(note_for_container),
     "when to ask the registry"},
    {"pack", "FILE", STORE(pack), "submit a job for each line of options and command"},
    {0},
};

const struct lsf_command lsf_bsub = {
    .name = "bsub",
    .operands = "[COMMAND [ARGUMENT...]]     (with no command, a script is read from stdin)",
    .options = options,
    .unsupported = "alloc_flags ar clusters cn_cu cn_mem core_isolation csm data datachk datagrp "
                   "eptl ext extsched f freq hl hostfile IS is ISp ISs IX jobaff jsdl jsdl_strict "
                   "jsm json k ln_mem ln_slots mig network notify ptl Q rcacct rnc s smt stage "
                   "step_cgroup tty XF yaml Zs",
};
