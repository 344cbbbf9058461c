#include "compat/slurm/run/local_options.h"

#include <string.h>

#include "client/screen.h"
#include "compat/slurm/cli/print.h"

#define NO_BURST_BUFFERS "there are no burst buffers"
#define NO_CLOCKS "clock rates are not set"
#define NO_CONTAINERS "tasks run directly on the nodes"

static const struct {
    const char *name, *cause;
} without_effect[] = {
    {"acctg-freq", "nodes sample at the site's rate"},
    {"bb", NO_BURST_BUFFERS},
    {"bbf", NO_BURST_BUFFERS},
    {"cluster-constraint", "there is no federation"},
    {"compress", "files are copied as they are"},
    {"container", NO_CONTAINERS},
    {"container-id", NO_CONTAINERS},
    {"context", "tasks get no security context"},
    {"cpu-freq", NO_CLOCKS},
    {"delay-boot", "nodes are not rebooted"},
    {"gpu-freq", NO_CLOCKS},
    {"mcs-label", "there are no security categories"},
    {"network", "the interconnect is not configured"},
    {"profile", "tasks are not profiled"},
    {"reboot", "nodes are given whole, but not rebooted"},
    {"resv-ports", "no ports are reserved"},
    {"size", "files go in pieces of 64 KiB"},
    {"stepmgr", "the controller manages all steps"},
    {"threads", "one thread reaches every node"},
};

static void warn(const char *option, const char *cause)
{
    cli_warning("--%s has no effect: %s", option, cause);
}

void parse_without_effect(const CliUse *use)
{
    bool declines = use->value && !g_ascii_strcasecmp(use->value, "none");
    for (size_t i = 0; !declines && i < G_N_ELEMENTS(without_effect); i++)
        if (g_str_equal(use->option->name, without_effect[i].name))
            warn(without_effect[i].name, without_effect[i].cause);
}

/* A task takes the threads of one core before those of the next, which is "block". */
static bool orders_threads(const CliUse *distribution)
{
    const char *sockets = distribution ? strchr(distribution->value, ':') : NULL;
    const char *cores = sockets ? strchr(sockets + 1, ':') : NULL;
    return cores && strcasestr(cores, "cyclic");
}

static void warn_of_idle_options(const JobOptions *options)
{
    for (size_t i = 0; i < G_N_ELEMENTS(without_effect); i++) {
        const CliUse *use = job_options_find(options, without_effect[i].name);
        if (use)
            parse_without_effect(use);
    }
    if (options->memory_binding.sort)
        warn("mem-bind=sort", "free pages are not sorted");
    if (orders_threads(job_options_find(options, "distribution")))
        warn("distribution's third level", "a task takes its CPUs core by core");
    if (options->run.libraries.wanted == CHOICE__YES && !options->run.broadcast)
        warn("send-libs", "it needs --bcast");
}

static void check_display(const JobOptions *options)
{
    g_autoptr(GError) error = NULL;
    if (!screen_check(&error))
        cli_die(EXIT_MISUSE, "%s", error->message);
    if (!job_options_site_has(options, "PrologFlags", "X11"))
        job_options_refuse(options, "X11 forwarding not available: it needs PrologFlags=X11");
}

void local_options_check(const JobOptions *options)
{
    if (!options->quiet)
        warn_of_idle_options(options);
    if (*options->annex.x11)
        check_display(options);
}
