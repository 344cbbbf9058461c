/* A command that has the plug-in passes on each option as a variable, whose value means nothing for
 * a flag. Pyxis's own variables count for less, and a flag's must say yes. */
#include "compat/slurm/requests/pyxis.h"

#include <string.h>

#include "compat/slurm/syntax/container.h"

#define OPTION_PREFIX "_SLURM_SPANK_OPTION_pyxis_"
#define VARIABLE_PREFIX "PYXIS_"

static const struct {
    const char *name;
    bool is_flag;
} options[] = {
    {"container-image", false},         {"container-mounts", false},
    {"container-workdir", false},       {"container-env", false},
    {"container-name", false},          {"container-save", false},
    {"container-mount-home", true},     {"no-container-mount-home", true},
    {"container-remap-root", true},     {"no-container-remap-root", true},
    {"container-entrypoint", true},     {"no-container-entrypoint", true},
    {"container-entrypoint-log", true}, {"container-readonly", true},
    {"container-writable", true},
};

enum {
    OPTION_COUNT = G_N_ELEMENTS(options),
};

/* From "container_image=...", in any case. It is OPTION_COUNT if there is none such. */
static size_t find_option(const char *entry)
{
    g_autofree char *name = g_strdelimit(g_strndup(entry, strcspn(entry, "=")), "_", '-');
    size_t index = 0;
    while (index < OPTION_COUNT && g_ascii_strcasecmp(name, options[index].name) != 0)
        index++;
    return index;
}

/* What follows the prefix, or NULL. */
static const char *after(const char *entry, const char *prefix)
{
    return entry && g_str_has_prefix(entry, prefix) ? entry + strlen(prefix) : NULL;
}

static const char *value_of(const char *entry)
{
    const char *equals = strchr(entry, '=');
    return equals ? equals + 1 : "";
}

static bool says_yes(const char *value)
{
    return g_str_equal(value, "1") || !g_ascii_strcasecmp(value, "yes") ||
           !g_ascii_strcasecmp(value, "true");
}

static void note_variables(const char **entries, size_t count, const char *values[OPTION_COUNT])
{
    for (size_t i = 0; i < count; i++) {
        const char *entry = after(entries[i], VARIABLE_PREFIX);
        size_t index = entry ? find_option(entry) : OPTION_COUNT;
        if (index < OPTION_COUNT && *value_of(entry) &&
            (!options[index].is_flag || says_yes(value_of(entry))))
            values[index] = value_of(entry);
    }
}

static bool note_options(const char **entries, size_t count, const char *values[OPTION_COUNT],
                         GError **error)
{
    for (size_t i = 0; i < count; i++) {
        const char *entry = after(entries[i], OPTION_PREFIX);
        if (!entry)
            continue;
        size_t index = find_option(entry);
        if (index == OPTION_COUNT)
            return wire_refuse(error, WIRE_ERROR_NOT_SUPPORTED,
                               "Pyxis's option %.*s is not supported",
                               (int)MIN(strcspn(entry, "="), 200), entry);
        values[index] = value_of(entry);
    }
    return true;
}

static bool apply(Arena *arena, size_t index, const char *value, const char *dir,
                  Container *container, GError **error)
{
    g_autoptr(GError) cause = NULL;
    return slurm_container_apply(arena, container, options[index].name,
                                 options[index].is_flag ? NULL : value, dir, &cause) ||
           wire_refuse(error, WIRE_ERROR_NOT_SUPPORTED, "--%s: %.1000s", options[index].name,
                       cause->message);
}

bool pyxis_read(Arena *arena, const WireJobRequest *request, Container **container, GError **error)
{
    const char *values[OPTION_COUNT] = {0}, *dir = request->work_dir ? request->work_dir : "";
    note_variables(request->environment, request->n_environment, values);
    bool sound = note_options(request->environment, request->n_environment, values, error) &&
                 note_options(request->spank_job_env, request->n_spank_job_env, values, error);
    for (size_t i = 0; sound && i < OPTION_COUNT; i++) {
        if (values[i] && !*container)
            *container = arena_message(arena, &container__descriptor);
        sound = !values[i] || apply(arena, i, values[i], dir, *container, error);
    }
    return sound;
}
