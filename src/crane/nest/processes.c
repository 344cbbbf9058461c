#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "crane/nest/nest.h"
#include "util/install.h"
#include "util/process.h"

enum {
    OPEN_DIRECTORIES = 16
};

/* A terminal's ^C is for the nest's command. */
static void set_apart(void *arg G_GNUC_UNUSED)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

GPid nest_spawn_daemon(const char *program, const char *dir, const char *node, GError **error)
{
    g_autofree char *path = install_path(program);
    g_autofree char *conf = g_build_filename(dir, "slurm.conf", NULL);
    g_auto(GStrv) environment = nest_environment(dir);
    char *words[] = {path, "-D", "-f", conf, node ? "-N" : NULL, (char *)node, NULL};
    GPid pid = 0;
    g_spawn_async(NULL, words, environment,
                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                      G_SPAWN_STDERR_TO_DEV_NULL,
                  set_apart, NULL, &pid, error);
    return pid;
}

/* What a killed child leaves becomes a child in its turn. */
void nest_end_descendants(void)
{
    do {
        g_autoptr(GArray) all = process_list();
        for (size_t i = 0; i < all->len; i++) {
            const struct process *process = &g_array_index(all, struct process, i);
            if (process->parent == getpid())
                kill(process->pid, SIGKILL);
        }
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
        g_usleep(1000);
    } while (waitpid(-1, NULL, WNOHANG) >= 0);
}

static int remove_one(const char *path, const struct stat *status G_GNUC_UNUSED,
                      int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    (void)remove(path); /* another keeper may have */
    return 0;
}

void nest_remove(const char *dir)
{
    nftw(dir, remove_one, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
