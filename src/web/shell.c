#include "web/shell.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/submit/inheritance.h"
#include "web/shell.pb-c.h"

ProtobufCBinaryData web_shell_describe(Arena *arena)
{
    char path[PATH_MAX];
    WebShell shell = WEB_SHELL__INIT;
    if (!(shell.directory = getcwd(path, sizeof path)))
        cli_die(EXIT_FAILURE, "cannot find the current directory: %s", g_strerror(errno));
    shell.environment = environ;
    shell.n_environment = g_strv_length(environ);
    shell.invocation =
        job_inherit_invocation(job_options_create(arena, FOR_SBATCH), (char *[]){NULL});
    return arena_pack(arena, &shell.base);
}
