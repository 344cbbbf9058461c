#include "ctld/policy/validate.h"

#include <signal.h>
#include <string.h>

#include "ctld/policy/extras.h"
#include "ctld/policy/place/demand.h"
#include "model/expression.h"
#include "proto/status.h"
#include "util/codec.h"
#include "util/hostlist.h"

/* Far beyond any real date, and far from overflow. */
#define MAX_TIME (INT64_C(1) << 40)

static bool check_size(size_t size, size_t most, const char *what, GError **error)
{
    return size <= most || refuse(error, STATUS__TOO_LARGE,
                                  "%s: there are %zu, and the limit is %zu", what, size, most);
}

static bool check_texts(const JobSpec *spec, GError **error)
{
    const struct {
        const char *what;
        const char *text;
        size_t most;
    } texts[] = {
        {"bytes in the job's name", spec->name, MAX_NAME_BYTES},
        {"bytes in the account", spec->account, MAX_NAME_BYTES},
        {"bytes in the QOS", spec->qos, MAX_NAME_BYTES},
        {"bytes in the wckey", spec->wckey, MAX_NAME_BYTES},
        {"bytes in the mail address", spec->mail_user, MAX_NAME_BYTES},
        {"bytes in the working directory", spec->work_dir, MAX_PATH_BYTES},
        {"bytes in the input file's name", spec->input, MAX_PATH_BYTES},
        {"bytes in the output file's name", spec->output, MAX_PATH_BYTES},
        {"bytes in the error file's name", spec->error, MAX_PATH_BYTES},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (!check_size(strlen(texts[i].text), texts[i].most, texts[i].what, error))
            return false;
    }
    return true;
}

static bool is_sound(const FeatureExpr *expr)
{
    return !expr || (expr->n_terms <= MAX_FEATURE_TERMS && feature_expr_is_valid(expr));
}

static bool check_constraint(const Constraint *constraint, GError **error)
{
    if (!constraint)
        return true;
    bool sound = is_sound(constraint->every_node) &&
                 constraint->n_alternatives + constraint->n_quotas <= MAX_CONSTRAINT_PARTS;
    for (size_t i = 0; sound && i < constraint->n_alternatives; i++)
        sound = is_sound(constraint->alternatives[i]);
    for (size_t i = 0; sound && i < constraint->n_quotas; i++)
        sound = is_sound(constraint->quotas[i]->expr);
    return sound || refuse(error, STATUS__BAD_FEATURE, "the constraint is malformed or too long");
}

static bool check_gres(const Resources *resources, GError **error)
{
    size_t pools = 0;
    for (size_t i = 0; i < resources->n_gres; i++)
        pools += resources->gres[i]->scope == GRES_REQUEST__SCOPE__PER_JOB;
    return check_size(resources->n_gres, MAX_GRES_REQUESTS, "generic resources", error) &&
           check_size(pools, MAX_POOLS, "generic resources counted over the whole job", error);
}

static bool check_node_counts(const Resources *resources, GError **error)
{
    bool sound = !resources->max_nodes || resources->min_nodes <= resources->max_nodes;
    for (size_t i = 0; i < resources->n_node_counts; i++)
        sound = sound && resources->node_counts[i] > (i ? resources->node_counts[i - 1] : 0);
    return (sound || refuse(error, STATUS__BAD_NODE_COUNT, "the node counts are out of order")) &&
           check_size(resources->n_node_counts, MAX_NODE_COUNTS, "node counts", error);
}

static bool check_size_times(const Resources *resources, GError **error)
{
    for (size_t i = 0; i < resources->n_size_times; i++) {
        const SizeTime *time = resources->size_times[i];
        if (time->size <= (i ? resources->size_times[i - 1]->size : 0) || !time->seconds)
            return refuse(error, STATUS__MALFORMED, "its sizes are out of order, or lack times");
    }
    return check_size(resources->n_size_times, MAX_SIZE_TIMES, "sizes with times", error);
}

static bool check_host_list(const char *list, GError **error)
{
    g_autoptr(GError) cause = NULL;
    return !*list || hostlist_count(list, &cause) >= 0 ||
           refuse(error, STATUS__NO_SUCH_NODE, "%s", cause->message);
}

static bool check_resources(const Resources *resources, GError **error)
{
    return check_node_counts(resources, error) && check_size_times(resources, error) &&
           check_gres(resources, error) &&
           check_size(resources->n_licences, MAX_JOB_LICENCES, "licences", error) &&
           check_constraint(resources->constraint, error) &&
           check_constraint(resources->preference, error) &&
           check_constraint(resources->batch_constraint, error) &&
           check_host_list(resources->required_nodes, error) &&
           check_host_list(resources->excluded_nodes, error) &&
           check_host_list(resources->allowed_nodes, error);
}

bool validate_spec(const JobSpec *spec, GError **error)
{
    if (spec->begin_time < 0 || spec->begin_time > MAX_TIME || spec->deadline < 0 ||
        spec->deadline > MAX_TIME)
        return refuse(error, STATUS__BAD_TIME_LIMIT, "the begin time or deadline is out of range");
    if (spec->warning && spec->warning->signal >= NSIG)
        return refuse(error, STATUS__MALFORMED, "there is no signal %u", spec->warning->signal);
    if (!dependency_is_valid(spec->dependency))
        return refuse(error, STATUS__BAD_DEPENDENCY, "the dependency is malformed or too deep");
    return check_size(codec_packed_size(spec), MAX_SPEC_BYTES, "bytes in the job's description",
                      error) &&
           check_texts(spec, error) && extras_validate(spec, error) &&
           check_size(spec->n_partitions, MAX_JOB_PARTITIONS, "partitions", error) &&
           check_size(spec->dependency ? spec->dependency->n_terms : 0, MAX_DEPENDENCY_TERMS,
                      "terms in the dependency", error) &&
           check_resources(spec->resources, error);
}

bool validate_step(const StepSpec *spec, GError **error)
{
    return check_size(step_spec__get_packed_size(spec), MAX_SPEC_BYTES,
                      "bytes in the step's description", error) &&
           check_size(strlen(spec->name), MAX_NAME_BYTES, "bytes in the step's name", error) &&
           check_resources(spec->resources, error);
}
