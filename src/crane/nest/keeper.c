#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "crane/nest/nest.h"
#include "util/daemon.h"
#include "util/error.h"

static bool read_text(GString *text, GError **error)
{
    for (int byte; (byte = getchar()) != 0;) {
        if (byte == EOF || text->len == NEST_MAX_CONF_BYTES)
            return fail(error, "no configuration came");
        g_string_append_c(text, (char)byte);
    }
    return true;
}

/* Its name is known to others by now, so one that is there already may be a trap. */
static bool make_dir(const char *dir, GError **error)
{
    if (mkdir(dir, 0700) < 0 && errno != EEXIST)
        return fail_errno(error, "cannot make %s", dir);
    return daemon_dir_is_private(dir) || fail(error, "%s is not this user's alone", dir);
}

static bool receive_conf(const char *dir, GError **error)
{
    __attribute__((cleanup(nest_conf_clear))) struct nest_conf conf = {
        g_string_new(NULL), g_string_new(NULL), g_string_new(NULL)};
    return read_text(conf.slurm, error) && read_text(conf.crane, error) &&
           read_text(conf.gres, error) && make_dir(dir, error) &&
           nest_conf_write(&conf, dir, error);
}

static int take_signals(void)
{
    sigset_t taken;
    sigemptyset(&taken);
    sigaddset(&taken, SIGTERM);
    sigaddset(&taken, SIGHUP);
    sigaddset(&taken, SIGINT);
    sigaddset(&taken, SIGCHLD);
    sigprocmask(SIG_BLOCK, &taken, NULL);
    return signalfd(-1, &taken, SFD_CLOEXEC);
}

/* False if the agent ended first. */
static bool await_end(int signals, GPid agent)
{
    struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}};
    struct signalfd_siginfo signal;
    while (poll(watched, G_N_ELEMENTS(watched), -1) > 0 && !watched[0].revents &&
           read(signals, &signal, sizeof signal) > 0 && signal.ssi_signo == SIGCHLD) {
        for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG)) > 0;) {
            if (ended == agent)
                return false;
        }
    }
    return true;
}

static void show_log(const char *dir, const char *node)
{
    g_autofree char *path = g_strdup_printf("%s/craned-%s.log", dir, node);
    g_autofree char *text = NULL;
    cli_error("the agent of node %s has ended", node);
    if (g_file_get_contents(path, &text, NULL, NULL))
        (void)fputs(text, stderr);
}

int nest_keep(const char *dir)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *line = nest_describe_node(&error);
    const char *node = g_getenv("SLURMD_NODENAME");
    if (!line || puts(line) < 0 || fflush(stdout) != 0 || !receive_conf(dir, &error))
        cli_die(EXIT_FAILURE, "%s", error ? error->message : "the nest has gone");
    int signals = take_signals();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    GPid agent = nest_spawn_daemon("sbin/craned", dir, node, &error);
    bool is_orderly = agent && await_end(signals, agent);
    if (error)
        cli_error("%s", error->message);
    else if (!is_orderly)
        show_log(dir, node);
    nest_end_descendants();
    nest_remove(dir);
    return is_orderly ? EXIT_SUCCESS : EXIT_FAILURE;
}
