/* bmod: changes a job with bsub's options. They are applied to a copy of the job's own spec, and
 * the fields that then differ are sent. */
#include <stdio.h>

#include "compat/lsf/cli/conditions.h"
#include "compat/lsf/cli/refusal.h"
#include "compat/lsf/cli/targets.h"
#include "compat/lsf/job.h"
#include "compat/lsf/submit/queue.h"
#include "compat/lsf/syntax/notation.h"
#include "compat/slurm/syntax/container.h"
#include "util/error.h"
#include "util/message.h"

/* Lists are of words between blanks. */
#define SHAPING " n nnodes R gpu m x "
#define FOR_ANY_JOB SHAPING "J Jd q W b t w ti P G g sla U sp r rn B N Ne u wa wt "
#define FOR_RUNNING_JOB " J Jd W We wa wt g app r rn B Ne u Lp "

struct change {
    struct lsf_submission job;
    CraneClient *client;
    const JobRow *row;
    const GArray *choices;
};

static bool lists(const char *list, const char *option)
{
    g_autofree char *word = g_strdup_printf(" %s ", option);
    return strstr(list, word);
}

static bool undo(void *request, const char *option, G_GNUC_UNUSED GError **error)
{
    struct lsf_submission *job = request;
    lsf_reset_option(job, option);
    if (!*job->spec.name)
        job->spec.name = job->spec.command;
    if (!*job->spec.work_dir)
        job->spec.work_dir = job->spec.submit_dir;
    return true;
}

/* Those of bsub that can be undone, each with its -NAMEn. */
static struct lsf_command describe_command(Arena *arena)
{
    g_autoptr(GArray) options = g_array_new(true, true, sizeof(struct lsf_option));
    g_autoptr(GString) containers = g_string_new(NULL);
    for (const struct lsf_option *option = lsf_bsub.options; option->name; option++) {
        if (slurm_is_container_option(option->name))
            g_string_append_printf(containers, "%s ", option->name);
        if (!lsf_reset_option(NULL, option->name))
            continue;
        struct lsf_option reset = {arena_printf(arena, "%sn", option->name), .apply = undo,
                                   .help = "undo that"};
        g_array_append_vals(options, option, 1);
        g_array_append_val(options, reset);
    }
    struct lsf_option more[] = {
        {"Z", "COMMAND", NULL, offsetof(struct lsf_submission, annex.new_command),
         "run this in place of its command"},
        *lsf_option_named(&lsf_bsub, "a"),
    };
    g_array_append_vals(options, more, G_N_ELEMENTS(more));
    return (struct lsf_command){
        "bmod", "ID | ID[INDICES]",
        arena_memdup(arena, options->data, (options->len + 1) * sizeof(struct lsf_option)),
        arena_printf(arena, "env H I Ip Is K L pack ul %s%s", containers->str,
                     lsf_bsub.unsupported),
        false};
}

static const char *subject_of(Arena *arena, const struct lsf_option *option)
{
    return option->apply == undo ? arena_strndup(arena, option->name, strlen(option->name) - 1)
                                 : option->name;
}

static void load(struct change *change)
{
    struct lsf_submission *job = &change->job;
    job->spec = *change->row->spec;
    job->resources = *job->spec.resources;
    job->spec.resources = &job->resources;
    job->annex = *lsf_annex_of(job->arena, &job->spec);
    if (job->spec.extras)
        job->extras = *job->spec.extras;
    if (job->spec.warning)
        job->warning = *job->spec.warning;
}

static bool check_option(const struct change *change, const char *option, GError **error)
{
    if (!g_str_equal(change->job.spec.dialect, LSF_DIALECT) && !lists(FOR_ANY_JOB, option))
        return fail(error, "-%s: The option is only for a job that bsub submitted", option);
    return change->row->state == JOB_STATE__PENDING || lists(FOR_RUNNING_JOB, option) ||
           fail(error, "-%s: The option cannot be changed once the job has started", option);
}

static bool was_given(const struct lsf_submission *job, const char *list)
{
    for (size_t i = 0; i < job->n_given; i++) {
        if (lists(list, subject_of(job->arena, job->given[i].option)))
            return true;
    }
    return false;
}

static bool apply_choices(struct change *change, GError **error)
{
    struct lsf_submission *job = &change->job;
    for (guint i = 0; i < change->choices->len; i++) {
        struct lsf_choice choice = g_array_index(change->choices, struct lsf_choice, i);
        const char *option = subject_of(job->arena, choice.option);
        if (!check_option(change, option, error))
            return false;
        if (g_str_equal(option, "R") && !was_given(job, " R "))
            job->annex.requirement = "";
        choice.value = choice.option->apply == undo ? option : choice.value;
        if (!lsf_give_option(job, choice, error))
            return false;
    }
    return !job->submit.n_array_tasks || fail(error, "An array's indices cannot be changed");
}

/* A job from sbatch has no strings to derive the rest from, so -R replaces all of its shape. */
static bool derive_shape(struct change *change, GError **error)
{
    struct lsf_submission *job = &change->job;
    bool is_own = g_str_equal(job->spec.dialect, LSF_DIALECT);
    if (was_given(job, is_own ? SHAPING : " R nnodes ")) {
        if (!lsf_derive_resources(job, change->client, true, error))
            return false;
    } else if (was_given(job, " gpu m x ")) {
        Resources kept = job->resources;
        if (!lsf_derive_resources(job, change->client, true, error))
            return false;
        const char *fields[][2] = {{" gpu ", "gres"},         {" x ", "sharing"},
                                   {" m ", "allowed_nodes"},  {" m ", "excluded_nodes"},
                                   {" m ", "required_nodes"}, {" m ", "wishes"}};
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
            if (was_given(job, fields[i][0]))
                message_copy_field(&kept, &job->resources,
                                   protobuf_c_message_descriptor_get_field_by_name(
                                       &resources__descriptor, fields[i][1])
                                       ->id);
        }
        job->resources = kept;
    }
    if (is_own && was_given(job, SHAPING "M "))
        lsf_derive_memory_limit(job);
    return true;
}

static bool derive(struct change *change, GError **error)
{
    struct lsf_submission *job = &change->job;
    if (was_given(job, " w ") && *job->annex.dependency &&
        !(job->spec.dependency = lsf_read_condition(job->arena, job->conf, change->client,
                                                    job->annex.dependency, error)))
        return false;
    if (job->kills_orphan)
        job->spec.cancel_on_broken_dependency = CHOICE__YES;
    if (was_given(job, " Z "))
        job->spec.command = job->annex.new_command;
    if (g_str_equal(job->spec.dialect, LSF_DIALECT) && !lsf_follow_queue(job, false, error))
        return false;
    if (!derive_shape(change, error))
        return false;
    lsf_warn_of_options(job);
    lsf_seal_submission(job);
    return true;
}

/* The numbers of the fields that differ. */
static uint32_t *list_differences(Arena *arena, const void *old, const void *new, size_t *count)
{
    const ProtobufCMessageDescriptor *descriptor = ((const ProtobufCMessage *)old)->descriptor;
    uint32_t *numbers = arena_new(arena, uint32_t, descriptor->n_fields);
    for (size_t i = 0; i < descriptor->n_fields; i++) {
        void *tried = arena_memdup(arena, old, descriptor->sizeof_message);
        message_copy_field(tried, new, descriptor->fields[i].id);
        if (!message_equal(tried, old) &&
            descriptor->fields[i].descriptor != &resources__descriptor)
            numbers[(*count)++] = descriptor->fields[i].id;
    }
    return numbers;
}

static bool send_change(struct change *change, JobFilter *filter, GError **error)
{
    struct lsf_submission *job = &change->job;
    const JobSpec *old = change->row->spec;
    UpdateJobs update = UPDATE_JOBS__INIT;
    update.filter = filter;
    update.spec = &job->spec;
    update.as_submitted = true;
    update.spec_fields = list_differences(job->arena, old, &job->spec, &update.n_spec_fields);
    update.resource_fields =
        list_differences(job->arena, old->resources, &job->resources, &update.n_resource_fields);
    update.throttle = job->submit.array_throttle;
    update.set_throttle = update.throttle;
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    bool is_sent = crane_update_jobs(change->client, &update, results, error);
    lsf_print_notice(change->client);
    if (!is_sent)
        return false;
    const JobResults__Result *result = lsf_result_for(filter->jobs[0], results);
    Status status = result ? result->status : STATUS__NO_SUCH_JOB;
    if (status == STATUS__BAD_ARRAY)
        return fail(error, "The job is not an array");
    const char *subject = job->spec.n_partitions == 1 ? job->spec.partitions[0] : "";
    return status == STATUS__OK ||
           fail(error, "%s",
                lsf_word_refusal(job->arena, status,
                                 status == STATUS__NO_SUCH_PARTITION ? subject : "",
                                 result ? result->detail : ""));
}

/* Of an array it is a pending element, if there is one. */
static bool find_row(struct change *change, const JobFilter *filter, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (!crane_list_jobs(change->client, filter, ROW_ID | ROW_STATE | ROW_SPEC, rows, error))
        return false;
    for (guint i = 0; i < rows->len; i++) {
        const JobRow *row = rows->pdata[i];
        if (!change->row || row->state < change->row->state)
            change->row = row;
    }
    if (!change->row)
        return fail(error, "No matching job found");
    return change->row->state <= JOB_STATE__SUSPENDED || fail(error, "Job has already finished");
}

static bool modify(struct change *change, char **operands, GError **error)
{
    struct lsf_submission *job = &change->job;
    if (!*operands || operands[1])
        return fail(error, "One job ID must be specified, after the options");
    if (!change->choices->len)
        return fail(error, "No option is specified");
    JobRef *ref = lsf_parse_job_id(job->arena, *operands, error);
    JobFilter filter = JOB_FILTER__INIT;
    filter.jobs = &ref;
    filter.n_jobs = 1;
    if (!ref || !(change->client = lsf_connect(job->arena, error)) ||
        !find_row(change, &filter, error))
        return false;
    load(change);
    if (change->row->state == JOB_STATE__PENDING && change->row->array_id)
        filter.states = 1 << JOB_STATE__PENDING;
    if (!apply_choices(change, error) || !lsf_run_esubs(job, "bmod", error) ||
        !derive(change, error) || !send_change(change, &filter, error))
        return false;
    printf("Parameters of job <%s> are being changed\n", *operands);
    return true;
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    g_autoptr(Arena) arena = arena_create();
    struct lsf_command bmod = describe_command(arena);
    if (lsf_answer_help(&bmod, argv))
        return 0;
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(struct lsf_choice));
    struct change change = {.choices = choices};
    lsf_submission_init(&change.job, arena, lsf_conf_load(arena, NULL, &error));
    char **operands = error ? NULL : lsf_scan_options(&bmod, argv + 1, choices, &error);
    if (!operands || !modify(&change, operands, &error))
        lsf_complain("%s. Job not modified.", lsf_word_error(arena, change.client, error));
    crane_client_destroy(change.client);
    return lsf_finish(error ? LSF_EXIT_FAILURE : 0);
}
