#include "compat/slurm/submit/script.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "util/input.h"

static const char *find_in(Arena *arena, const char *directory, const char *name)
{
    const char *path = arena_printf(arena, "%s/%s", directory, name);
    struct stat status;
    return stat(path, &status) == 0 && !S_ISDIR(status.st_mode) ? path : NULL;
}

const char *script_find(Arena *arena, const char *name, const char *job_directory)
{
    if (*name == '/' || (*name == '.' && access(name, F_OK) == 0))
        return name;
    const char *found = find_in(arena, job_directory, name);
    const char *search = found || *name == '.' ? NULL : getenv("PATH");
    for (char *rest = search ? arena_strdup(arena, search) : NULL; rest && !found;) {
        const char *directory = strsep(&rest, ":");
        found = *directory ? find_in(arena, directory, name) : NULL;
    }
    return found ? found : name;
}

/* The lines of Slurm's complaint, or NULL. */
static const char *find_fault(const GString *script)
{
    if (script->len == 0)
        return "Batch script is empty!";
    if (strspn(script->str, " \t\n\v\f\r") == script->len)
        return "Batch script contains only whitespace!";
    if (!g_str_has_prefix(script->str, "#!"))
        return "This does not look like a batch script.  The first\n"
               "line must start with #! followed by the path to an interpreter.\n"
               "For instance: #!/bin/sh";
    if (strlen(script->str) != script->len)
        return "The Slurm controller does not allow scripts that\n"
               "contain a NULL character '\\0'.";
    if (strstr(script->str, "\r\n"))
        return "Batch script contains DOS line breaks (\\r\\n)\n"
               "instead of expected UNIX line breaks (\\n).";
    /* Slurm would take the whole script for the interpreter's name, and miss its directives. */
    if (script->str[strcspn(script->str, "\r\n")] == '\r')
        return "Batch script's line 1 ends with a carriage return (\\r)\n"
               "instead of the expected UNIX line break (\\n).";
    return NULL;
}

void script_check(const GString *script, int failure_status)
{
    const char *fault = find_fault(script);
    if (fault)
        cli_die_in_lines(failure_status, fault);
}

GString *script_read(const char *path, int failure_status)
{
    GString *script =
        path ? input_read_path(path, SCRIPT_MAX_BYTES) : input_read(STDIN_FILENO, SCRIPT_MAX_BYTES);
    if (!script && errno == EFBIG)
        cli_die(failure_status, "Batch script %s is larger than %u MiB", path ? path : "on stdin",
                SCRIPT_MAX_BYTES >> 20);
    if (!script && path && errno != EISDIR)
        cli_die(failure_status, "Unable to open file %s", path);
    if (!script)
        script = g_string_new(NULL);
    script_check(script, failure_status);
    return script;
}

GString *script_wrap(const char *command)
{
    GString *script = g_string_new("#!/bin/sh\n# This script was created by sbatch --wrap.\n\n");
    return g_string_append_c(g_string_append(script, command), '\n');
}

void script_insert_lines(GString *script, const char *lines)
{
    size_t end = strcspn(script->str, "\n");
    g_autofree char *text = g_strconcat("\n", lines, NULL);
    g_string_insert_len(script, end, text, strlen(text) - g_str_has_suffix(text, "\n"));
}
