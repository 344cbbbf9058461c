/* plugstack.conf. No SPANK plug-in is ever loaded, so it is read only to name them. */
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "compat/slurm/conf/load.h"
#include "util/input.h"

#define USUAL_NAME "plugstack.conf"

enum {
    MAX_BYTES = 1 << 20,
    MAX_FILES = 1000,
};

struct stack {
    struct conf_load *load;
    GPtrArray *paths; /* of the files that are to be read */
};

static void report_plugin(struct conf_load *load, struct conf_place place, bool is_required,
                          const char *path)
{
    conf_report(load, (struct conf_finding){
                          place, is_required ? "SPANK required" : "SPANK optional",
                          arena_strdup(load->arena, basename(path)), CONF_UNSUPPORTED, is_required,
                          "SPANK is out of scope for now: do its work in a Prolog, a TaskProlog or "
                          "job_submit.lua, and remove the line"});
}

/* Its other arguments are about Enroot, or ask for what is so anyway. */
static void report_pyxis(struct conf_load *load, struct conf_place place, bool is_required,
                         const char *path, char *arguments)
{
    static const char *const differences[][2] = {
        {"execute_entrypoint=1", "jobs ask for that with --container-entrypoint"},
        {"execute_entrypoint=true", "jobs ask for that with --container-entrypoint"},
        {"remap_root=1", "jobs ask for that with --container-remap-root"},
        {"remap_root=true", "jobs ask for that with --container-remap-root"},
        {"container_scope=global", "a named container ends with its job"},
    };
    conf_report(load, (struct conf_finding){
                          place, is_required ? "SPANK required" : "SPANK optional",
                          arena_strdup(load->arena, basename(path)), CONF_NEEDLESS, false,
                          "Crane takes Pyxis's options itself: run containerd on the nodes"});
    for (const char *word; (word = strtok_r(NULL, " \t\r", &arguments));)
        for (size_t i = 0; i < G_N_ELEMENTS(differences); i++)
            if (!g_ascii_strcasecmp(word, differences[i][0]))
                conf_report(load,
                            (struct conf_finding){place, "Pyxis", differences[i][0],
                                                  CONF_UNSUPPORTED, false, differences[i][1]});
}

static bool is_pyxis(const char *verb, const char *path)
{
    return path && g_str_equal(basename(path), "spank_pyxis.so") &&
           (!g_ascii_strcasecmp(verb, "required") || !g_ascii_strcasecmp(verb, "optional"));
}

/* In a copy of a site's files, some end of a full path leads from the first of them. */
static bool find_files(const struct conf_load *load, const char *from, const char *pattern,
                       glob_t *found)
{
    if (glob(conf_path_beside(load->arena, from, pattern), 0, NULL, found) == 0)
        return true;
    if (!load->check || *pattern != '/')
        return false;
    for (const char *end = pattern; (end = strchr(end, '/')) && strchr(++end, '/');) {
        if (glob(conf_path_beside(load->arena, load->file->path, end), 0, NULL, found) == 0)
            return true;
    }
    return false;
}

static void include(struct stack *stack, const char *from, const char *pattern)
{
    Arena *arena = stack->load->arena;
    glob_t found;
    if (!find_files(stack->load, from, pattern, &found))
        return;
    for (char **path = found.gl_pathv; *path; path++) {
        if (!g_ptr_array_find_with_equal_func(stack->paths, *path, g_str_equal, NULL))
            g_ptr_array_add(stack->paths, arena_strdup(arena, *path));
    }
    globfree(&found);
}

/* What cannot be understood may be a required plug-in. */
static void read_line(struct stack *stack, char *line, struct conf_place place)
{
    char *rest;
    line[strcspn(line, "#")] = '\0';
    const char *verb = strtok_r(line, " \t\r", &rest),
               *name = verb ? strtok_r(NULL, " \t\r", &rest) : NULL;
    if (name && !g_ascii_strcasecmp(verb, "include"))
        include(stack, place.file, name);
    else if (is_pyxis(verb, name))
        report_pyxis(stack->load, place, g_ascii_strcasecmp(verb, "optional") != 0, name, rest);
    else if (verb)
        report_plugin(stack->load, place, g_ascii_strcasecmp(verb, "optional") != 0,
                      name ? name : verb);
}

static bool read_file(struct stack *stack, const char *path, GError **error)
{
    struct conf_place place = {path, 0};
    g_autoptr(GString) text =
        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? input_read_path(path, MAX_BYTES) : NULL;
    if (!text || strlen(text->str) < text->len)
        return conf_fail(error, place, "this must be a readable file of UTF-8, of at most 1 MiB");
    g_string_replace(text, BYTE_ORDER_MARK, "", 1);
    g_string_replace(text, "\xc2\xa0", " ", 0);
    g_string_replace(text, "\r\n", "\n", 0);
    for (char *rest = text->str, *line; place.line++, (line = strsep(&rest, "\r\n"));)
        read_line(stack, line, place);
    return true;
}

/* A copy of a site's files has it beside the others, wherever the site keeps it. */
static const char *find_stack(const struct conf_load *load)
{
    const char *given = conf_text(load->values, "PlugStackConfig");
    const char *path = conf_path_beside(load->arena, load->file->path, *given ? given : USUAL_NAME);
    if (load->check && access(path, F_OK) < 0)
        path = conf_path_beside(load->arena, load->file->path, basename(path));
    return access(path, F_OK) == 0 ? path : NULL;
}

bool conf_load_spank(struct conf_load *load, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    const char *first = find_stack(load);
    if (first)
        g_ptr_array_add(paths, (char *)first);
    for (size_t i = 0; i < paths->len; i++) {
        if (i == MAX_FILES)
            return conf_fail(error, ((struct conf_place){first, 0}),
                             "it includes more than %d files", MAX_FILES);
        if (!read_file(&(struct stack){load, paths}, paths->pdata[i], error))
            return false;
    }
    return true;
}
