#include "compat/slurm/run/allocation.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/launch/environment.h"
#include "compat/slurm/launch/groups.h"
#include "compat/slurm/run/job_watch.h"
#include "compat/slurm/run/local_options.h"
#include "compat/slurm/run/signals.h"
#include "compat/slurm/submit/request.h"
#include "model/job.h"

/* How long a job that the scheduler has yet to consider is waited for in silence. */
#define FIRST_LOOK_US (500 * G_TIME_SPAN_MILLISECOND)

static struct {
    const JobOptions *options;
    uint32_t job;
} held;

/* Otherwise a socket could become one of them. */
static void open_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            exit(EXIT_FAILURE);
    }
}

void allocation_prepare(CliCommand *command, Arena *arena, enum job_command which)
{
    open_standard_streams();
    command->tables[0] = job_option_table(arena, which);
    command->options_first = true;
    command->misuse_status = EXIT_MISUSE;
    command->intercept = job_options_apply;
}

char **allocation_read_options(const Components *components, const CliCommand *command, char **argv,
                               char **words)
{
    JobOptions *options = components_last(components), *first = components->items[0];
    if (options == first)
        options->failure_status = job_read_exit_status("SLURM_EXIT_ERROR");
    cli_parse_variables(command, options);
    components_carry_over(components);
    char **operands = components_parse(command, options, words);
    components_settle_memory(components);
    if (options->verbosity && !options->quiet)
        job_options_print(options, command->tables[0]);
    job_options_describe_caller(options, argv);
    options->spec.work_dir = (char *)job_options_directory(options, options->spec.submit_dir);
    options->cluster = options == first ? cli_cluster_open(options->clusters) : first->cluster;
    local_options_check(options);
    return operands;
}

static JobRow *copy_row(Arena *arena, const JobRow *row)
{
    ProtobufCBinaryData packed = arena_pack(arena, &row->base);
    return arena_unpack(arena, &job_row__descriptor, packed.data, packed.len);
}

/* An array's id is also that of one of its tasks, which is the one meant. */
JobRow *allocation_look_up(CliCluster *cluster, JobRef *job, GError **error)
{
    JobFilter filter = JOB_FILTER__INIT;
    filter.jobs = &job;
    filter.n_jobs = 1;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    uint64_t fields = ROW_ALL & ~ROW_BIT(34); /* with no forecast */
    if (!crane_list_jobs(cluster->client, &filter, fields, rows, error))
        return NULL;
    for (guint i = 0; i < rows->len; i++) {
        const JobRow *row = rows->pdata[i];
        if (job->n_tasks || job->component || row->id == job->id)
            return copy_row(cluster->arena, row);
    }
    (void)refuse(error, STATUS__NO_SUCH_JOB, "there is no such job");
    return NULL;
}

void allocation_disown(void)
{
    held.job = 0;
}

void allocation_release(const Outcome *outcome)
{
    uint32_t job = held.job;
    allocation_disown();
    if (!job)
        return;
    CraneClient *client = held.options->cluster->client;
    g_autoptr(GError) error = NULL;
    if (outcome ? crane_release_job(client, job, outcome, &error)
                : crane_cancel_job(client, job, &error))
        return;
    Status status = cli_status_of(error);
    if (status != STATUS__JOB_FINISHED && status != STATUS__NO_SUCH_JOB)
        cli_error_refusal(
            arena_printf(held.options->arena, "Unable to clean up job allocation %u", job), error);
}

static void release_at_exit(void)
{
    Outcome failed = OUTCOME__INIT;
    failed.exit_code = EXIT_FAILURE;
    allocation_release(&failed);
}

static _Noreturn void give_up(const JobOptions *options, Status why)
{
    allocation_release(NULL);
    cli_die(why == STATUS__NODES_BUSY ? job_read_exit_status("SLURM_EXIT_IMMEDIATE")
                                      : options->failure_status,
            "%s: %s", why == STATUS__NODES_BUSY ? "Unable to allocate resources" : options->refusal,
            slurm_status_text(why));
}

static _Noreturn void withdraw(const JobOptions *options)
{
    uint32_t job = held.job;
    allocation_release(NULL);
    if (options->command == FOR_SALLOC && !options->quiet)
        cli_info("Job aborted due to signal");
    if (!options->quiet)
        cli_info("Job allocation %u has been revoked%s", job,
                 options->command == FOR_SALLOC ? "." : "");
    exit(options->failure_status);
}

static const char *explain(Reason reason)
{
    switch (reason) {
    case REASON__HELD_BY_USER:
    case REASON__HELD_BY_ADMIN:
        return "Job is in held state, pending scheduler release";
    case REASON__PARTITION_DOWN:
    case REASON__PARTITION_TIME_LIMIT:
    case REASON__PARTITION_NODE_LIMIT:
    case REASON__PARTITION_CONFIG:
        return "Requested partition configuration not available now";
    case REASON__REQUIRED_NODES_UNAVAILABLE:
    case REASON__NODES_UNAVAILABLE:
        return slurm_status_text(STATUS__NODES_UNAVAILABLE_NOW);
    default:
        return NULL;
    }
}

static void announce_wait(const JobOptions *options, const JobRow *row)
{
    if (options->quiet)
        return;
    if (explain(row->reason))
        cli_info("%s", explain(row->reason));
    if (options->command == FOR_SALLOC)
        cli_info("Pending job allocation %u", row->id);
    cli_info("job %u queued and waiting for resources", row->id);
}

/* NULL if the deadline passes first. */
static JobRow *await_start(const JobOptions *options, JobWatch *watch, gint64 deadline)
{
    while (!job_watch_wait(watch, deadline)) {
        if (signals_take())
            withdraw(options);
        if (g_get_monotonic_time() >= deadline)
            return NULL;
    }
    g_autoptr(GError) error = NULL;
    const JobEnd *end = job_watch_result(watch, &error);
    if (!end || !end->row)
        give_up(options, end ? STATUS__JOB_FINISHED : cli_status_of(error));
    return copy_row(options->arena, end->row);
}

static JobRow *wait_in_queue(const JobOptions *options, const JobRow *pending)
{
    gint64 now = g_get_monotonic_time();
    uint32_t patience = options->run.immediate;
    g_autoptr(JobWatch) watch =
        job_watch_start(options->cluster->site, pending->id, WAIT_JOB__UNTIL__STARTED);
    JobRow *row = pending->reason ? NULL : await_start(options, watch, now + FIRST_LOOK_US);
    if (row && !job_state_is_final(row->state))
        return row;
    if (patience == 1)
        give_up(options,
                pending->reason == REASON__OVER_LIMIT ? STATUS__LIMIT_REACHED : STATUS__NODES_BUSY);
    announce_wait(options, pending);
    row = await_start(options, watch, patience ? now + patience * G_TIME_SPAN_SECOND : G_MAXINT64);
    if (!row)
        give_up(options, STATUS__NODES_BUSY);
    if (!job_state_is_final(row->state) && !options->quiet)
        cli_info("job %u has been allocated resources", row->id);
    return row;
}

static JobRow *wait_for_nodes(const JobOptions *options, const JobRow *row)
{
    bool tells = row->configuring && options->command == FOR_SALLOC && !options->quiet;
    g_autoptr(JobWatch) watch =
        job_watch_start(options->cluster->site, row->id, WAIT_JOB__UNTIL__STARTED);
    if (tells)
        cli_info("Waiting for resource configuration");
    JobRow *ready = await_start(options, watch, G_MAXINT64);
    if (tells && !job_state_is_final(ready->state))
        cli_info("Nodes %s are ready for job", ready->nodes);
    return ready;
}

static uint32_t submit_job(const Components *components)
{
    const JobOptions *options = components_last(components);
    Submit *submit = components_build_request(components);
    if (!options->trial)
        signals_catch((const int[]){SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, 0});
    g_autoptr(GError) error = NULL;
    const Submitted *submitted = crane_submit(options->cluster->client, submit, &error);
    cli_print_notice(crane_client_notice(options->cluster->client), !submitted);
    if (!submitted)
        job_request_report_refusal(options, error);
    if (!options->trial)
        return submitted->job;
    job_request_report_trial(submitted);
    exit(EXIT_SUCCESS);
}

static JobRow *obtain_leader(const Components *components)
{
    const JobOptions *options = components_last(components);
    JobRef job = JOB_REF__INIT;
    held.options = options;
    held.job = job.id = submit_job(components);
    (void)atexit(release_at_exit);
    g_autoptr(GError) error = NULL;
    JobRow *row = allocation_look_up(options->cluster, &job, &error);
    if (!row)
        give_up(options, cli_status_of(error));
    if (row->state == JOB_STATE__PENDING)
        row = wait_in_queue(options, row);
    if (row->configuring || row->reason == REASON__PROLOG_RUNS)
        row = wait_for_nodes(options, row);
    if (signals_take())
        withdraw(options);
    if (row->reason == REASON__PROLOG_FAILED && row->outcome)
        cli_error("%s", row->outcome->detail);
    if (!job_state_is_final(row->state) && row->allocation && row->spec)
        return row;
    if (row->state == JOB_STATE__CANCELLED && !options->quiet)
        cli_info("Job has been cancelled");
    give_up(options, STATUS__JOB_FINISHED);
}

JobRow **allocation_obtain(const Components *components)
{
    const JobOptions *options = components_last(components);
    JobRow **rows = arena_new(options->arena, JobRow *, components->n_items);
    rows[0] = obtain_leader(components);
    for (uint32_t i = 1; i < components->n_items; i++) {
        JobRef job = JOB_REF__INIT;
        job.id = rows[0]->id + i;
        g_autoptr(GError) error = NULL;
        rows[i] = allocation_look_up(options->cluster, &job, &error);
        if (!rows[i] || !rows[i]->allocation || !rows[i]->spec)
            give_up(options, rows[i] ? STATUS__JOB_FINISHED : cli_status_of(error));
    }
    return rows;
}

void allocation_set_variables(const JobOptions *options, const JobRow *row, Variables *variables)
{
    JobRow job = *row;
    JobSpec spec = *job.spec;
    job.spec = &spec;
    spec.resources = (Resources *)&options->resources; /* without the site's defaults */
    slurm_environment_set_for_allocation(options->arena, options->cluster->site, &job,
                                         &options->annex, variables);
}

void allocation_set_group_variables(const Components *components, JobRow *const *rows,
                                    Variables *variables)
{
    slurm_groups_begin(components->n_items, variables);
    for (size_t i = 0; i < components->n_items; i++) {
        g_autoptr(Variables) own = variables_create(components->items[i]->arena, "", 0);
        allocation_set_variables(components->items[i], rows[i], own);
        slurm_groups_add(own, i, FOR_A_COMMAND, variables);
    }
}

Variables *allocation_read_environment(Arena *arena)
{
    g_autoptr(GString) block = g_string_new(NULL);
    for (char **entry = environ; *entry; entry++)
        g_string_append_len(block, *entry, (gssize)strlen(*entry) + 1);
    return variables_create(arena, block->str, block->len);
}

char **allocation_list_environment(Arena *arena, const Variables *variables)
{
    size_t count;
    char **list = variables_list(variables, &count);
    char **ended = arena_new(arena, char *, count + 1);
    return count ? memcpy(ended, list, count * sizeof *list) : ended;
}
