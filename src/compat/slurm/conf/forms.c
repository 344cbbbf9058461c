/* The keys of crane.conf for moldable jobs and co-scheduling. */
#include <errno.h>

#include "compat/slurm/conf/load.h"
#include "compat/slurm/conf/matrix.h"
#include "util/input.h"

static bool read_percent(struct conf_values values, const char *key, uint32_t *percent,
                         GError **error)
{
    *percent = (uint32_t)conf_number(values, key);
    return *percent < 100 ||
           conf_fail(error, conf_given(values, key)->place, "%s must be less than 100", key);
}

static bool load_molding(struct conf_load *load, struct conf_values values, GError **error)
{
    MoldingPolicy *molding = arena_message(load->arena, &molding_policy__descriptor);
    if (conf_number(values, "Molding"))
        load->cluster->policy->molding = molding;
    return read_percent(values, "MoldingSerialPercent", &molding->serial_percent, error) &&
           read_percent(values, "MoldingEfficiency", &molding->least_efficiency, error);
}

static CoschedulingPolicy *read_matrix(struct conf_load *load, const struct conf_value *value,
                                       GError **error)
{
    const char *path = conf_path_beside(load->arena, load->file->path, value->text);
    g_autoptr(GString) text = input_read_path(path, MATRIX_MAX_BYTES);
    if (text)
        return matrix_parse(load->arena, path, text->str, text->len, error);
    conf_set_failure(error, value->place, "cannot read %s: %s", path, g_strerror(errno));
    return NULL;
}

/* A job that could stray into the other half would make the matrix meaningless. */
static void bind_jobs(struct conf_load *load)
{
    LaunchPolicy *launch = load->cluster->launch;
    if (!launch->confinement)
        launch->confinement = arena_message(load->arena, &confinement__descriptor);
    launch->confinement->affinity |= !launch->confinement->cores;
}

static bool load_coscheduling(struct conf_load *load, struct conf_values values, GError **error)
{
    const struct conf_value *file = conf_given(values, "CoschedulingMatrix");
    if (!file || !*file->text)
        return true;
    if (conf_has_word(load->values, "SelectType", "linear") ||
        conf_has_word(load->values, "SelectTypeParameters", "CR_SOCKET*"))
        return conf_fail(error, file->place,
                         "CoschedulingMatrix gives jobs cores, and not whole nodes or sockets");
    CoschedulingPolicy *matrix = read_matrix(load, file, error);
    if (!matrix)
        return false;
    if (!matrix_parse_slowdown(conf_text(values, "CoschedulingSlowdown"), &matrix->most_slowdown))
        return conf_fail(error, conf_given(values, "CoschedulingSlowdown")->place,
                         "CoschedulingSlowdown is not " MATRIX_SLOWDOWNS);
    load->cluster->policy->coscheduling = matrix;
    bind_jobs(load);
    return true;
}

bool conf_load_forms(struct conf_load *load, struct conf_values own, GError **error)
{
    return load_molding(load, own, error) && load_coscheduling(load, own, error);
}
