#include "compat/lsf/conf/conf.h"

#include <glob.h>
#include <libgen.h>

#include "compat/lsf/syntax/notation.h"
#include "compat/slurm/conf/conf.h"
#include "util/error.h"

enum form {
    SWITCH,
    NUMBER,
    UNIT,
};

/* The settings whose values can be wrong. */
static const struct {
    const char *name;
    enum form form;
} checked[] = {
    {"JOB_DEP_LAST_SUB", SWITCH},
    {"JOB_TERMINATE_INTERVAL", NUMBER},
    {"LSB_BJOBS_CONSISTENT_EXIT_CODE", SWITCH},
    {"LSB_BSUB_PARSE_SCRIPT", SWITCH},
    {"LSB_ENABLE_HPC_ALLOCATION", SWITCH},
    {"LSB_JOB_MEMLIMIT", SWITCH},
    {"LSB_MAILSIZE_LIMIT", NUMBER},
    {"LSB_MEMLIMIT_ENFORCE", SWITCH},
    {"LSB_PACK_SKIP_ERROR", SWITCH},
    {"LSB_SHORT_HOSTLIST", SWITCH},
    {"LSB_STDOUT_DIRECT", SWITCH},
    {"LSB_SUBK_SHOW_EXEC_HOST", SWITCH},
    {"LSF_UNIT_FOR_LIMITS", UNIT},
    {"MAX_JOB_ARRAY_SIZE", NUMBER},
    {"ORPHAN_JOB_TERM_GRACE_PERIOD", NUMBER},
    {"RESOURCE_RESERVE_PER_TASK", SWITCH},
};

static bool is_one_of(const char *value, const char *const *words)
{
    while (value && *words && g_ascii_strcasecmp(value, *words) != 0)
        words++;
    return value && *words;
}

bool lsf_is_yes(const char *value)
{
    return is_one_of(value, (const char *[]){"y", "yes", "1", NULL});
}

const char *lsf_conf_value(const struct lsf_conf *conf, const char *name)
{
    const struct lsf_assignment *found = lsf_find_assignment(&conf->settings, name);
    return found && *found->value ? found->value : NULL;
}

const char *lsf_conf_user_value(const struct lsf_conf *conf, const char *name)
{
    const char *own = getenv(name);
    return own && *own ? own : lsf_conf_value(conf, name);
}

uint32_t lsf_conf_number(const struct lsf_conf *conf, const char *name, uint32_t fallback)
{
    const char *value = lsf_conf_value(conf, name);
    guint64 number;
    return value && g_ascii_string_to_unsigned(value, 10, 0, INT32_MAX, &number, NULL) ? number
                                                                                       : fallback;
}

/* What the value should have been, or NULL if it is good. */
static const char *find_fault(const struct lsf_conf *conf, const char *name, enum form form)
{
    const char *value = lsf_conf_value(conf, name);
    if (!value)
        return NULL;
    if (form == NUMBER)
        return lsf_conf_number(conf, name, UINT32_MAX) == UINT32_MAX ? "a whole number" : NULL;
    if (form == UNIT)
        return lsf_take_unit(&value) && !*value ? NULL : "KB, MB, GB, TB, PB or EB";
    return lsf_is_yes(value) || is_one_of(value, (const char *[]){"n", "no", "0", NULL}) ? NULL
                                                                                         : "Y or N";
}

bool lsf_conf_check(const struct lsf_conf *conf, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(checked); i++) {
        const struct lsf_assignment *given = lsf_find_assignment(&conf->settings, checked[i].name);
        const char *wanted = find_fault(conf, checked[i].name, checked[i].form);
        if (wanted)
            return fail(error, "%s:%u: %s must be %s", given->path, given->line, checked[i].name,
                        wanted);
    }
    return true;
}

/* The directory may serve several clusters: then none of their files is taken. */
static bool read_parameters(Arena *arena, struct lsf_conf *conf, GError **error)
{
    const char *top = lsf_conf_value(conf, "LSF_CONFDIR");
    const char *dir = lsf_conf_value(conf, "LSB_CONFDIR");
    if (!dir)
        dir = arena_printf(arena, "%s/lsbatch", top ? top : conf->dir);
    glob_t found;
    bool good = true;
    conf->n_site_settings = conf->settings.n_items;
    if (glob(arena_printf(arena, "%s/*/configdir/lsb.params", dir), 0, NULL, &found) == 0 &&
        found.gl_pathc == 1) {
        good = lsf_read_assignments(arena, arena_strdup(arena, found.gl_pathv[0]), &conf->settings,
                                    error);
        conf->batch_dir = dirname(arena_strdup(arena, found.gl_pathv[0]));
    }
    globfree(&found);
    return good;
}

static bool read_dir(Arena *arena, struct lsf_conf *conf, const char *dir, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (lsf_read_assignments(arena, arena_printf(arena, "%s/lsf.conf", dir), &conf->settings,
                             &cause))
        conf->dir = dir;
    else if (cause->code != ENOENT && cause->code != ENOTDIR)
        return fail(error, "%s", cause->message);
    return true;
}

static bool find_and_read(Arena *arena, struct lsf_conf *conf, const char *cluster_conf,
                          GError **error)
{
    const char *named = getenv("LSF_ENVDIR");
    if (named && *named) {
        g_autofree char *absolute = g_canonicalize_filename(named, NULL);
        return read_dir(arena, conf, arena_strdup(arena, absolute), error);
    }
    const char *beside = cluster_conf ? cluster_conf : slurm_conf_find_path(arena);
    if (beside && !read_dir(arena, conf, dirname(arena_strdup(arena, beside)), error))
        return false;
    return conf->dir || read_dir(arena, conf, "/etc", error);
}

const struct lsf_conf *lsf_conf_load(Arena *arena, const char *cluster_conf, GError **error)
{
    struct lsf_conf *conf = arena_new(arena, struct lsf_conf, 1);
    if (!find_and_read(arena, conf, cluster_conf, error) ||
        (conf->dir && !(read_parameters(arena, conf, error) && lsf_conf_check(conf, error))))
        return NULL;
    const char *unit = lsf_conf_value(conf, "LSF_UNIT_FOR_LIMITS");
    conf->unit = unit ? lsf_take_unit(&unit) : conf->dir ? 1 << 10 : 1 << 20;
    return conf;
}
