#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/syntax/user.h"
#include "crane/verbs.h"
#include "util/install.h"

enum {
    USUAL_INTERVAL = 2,
    MAX_INTERVAL = 3600,
};

#define OPTION(member) offsetof(struct options, top.member)

static void set_interval(const CliUse *use)
{
    guint64 seconds;
    if (!g_ascii_string_to_unsigned(use->value, 10, 1, MAX_INTERVAL, &seconds, NULL))
        cli_die(EXIT_MISUSE, "--interval takes seconds from 1 to %d, not \"%s\"", MAX_INTERVAL,
                use->value);
    CLI_FIELD(use, unsigned) = (unsigned)seconds;
}

const CliOption top_option_table[] = {
    {"interval", 'i', CLI_VALUE, set_interval, OPTION(interval), .value_name = "SECONDS",
     .help = "ask the controller so often, and not every 2 seconds"},
    {"partition", 'p', CLI_VALUE, cli_set_text, OPTION(partition), .value_name = "NAME",
     .help = "begin with this partition alone"},
    {"user", 'u', CLI_VALUE, cli_set_text, OPTION(user), .value_name = "USER",
     .help = "list only this user's jobs"},
    {0},
};

int crane_top(const struct options *options)
{
    const struct top_options *top = &options->top;
    const struct passwd *user = top->user ? slurm_user_find(top->user) : NULL;
    if (top->user && !user)
        cli_die(EXIT_MISUSE, "there is no user \"%s\"", top->user);
    g_autofree char *program = install_path("lib/crane/crane-top");
    g_autofree char *interval = g_strdup_printf("%u", top->interval ?: USUAL_INTERVAL);
    g_autofree char *uid = user ? g_strdup_printf("%u", user->pw_uid) : g_strdup("");
    execl(program, "crane", interval, top->partition ?: "", uid, (char *)NULL);
    cli_die(EXIT_FAILURE, "cannot run %s: %s", program, g_strerror(errno));
}
