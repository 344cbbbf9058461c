#include "util/install.h"

#include <glib.h>
#include <libgen.h>

static const char *given_prefix;

void install_set_prefix(const char *prefix)
{
    given_prefix = prefix;
}

char *install_path(const char *relative)
{
    if (given_prefix)
        return g_build_filename(given_prefix, relative, NULL);
    /* An upgrade adds " (deleted)" to the link's last part, which is dropped here anyway. */
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    if (!program)
        return g_build_filename("/", relative, NULL);
    char *dir = dirname(program);
    if (g_str_has_suffix(dir, "/lib/crane"))
        dir = dirname(dir);
    return g_build_filename(dirname(dir), relative, NULL);
}
