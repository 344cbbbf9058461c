/* crane up: starts the daemons that are missing, and waits until every node here has registered. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compat/migration.h"
#include "compat/slurm/cli/print.h"
#include "crane/daemons.h"
#include "crane/personal.h"
#include "model/hardware.h"
#include "proto/frame.h"
#include "proto/local.h"
#include "util/daemon.h"
#include "util/error.h"
#include "util/hostlist.h"
#include "util/install.h"

enum {
    READY_PATIENCE_S = 30,
    FIRST_PAUSE_US = 500,
    LONGEST_PAUSE_US = 50000,
};

static void stop_to_resize(Target *target, struct local_daemons daemons, unsigned present)
{
    g_autoptr(GError) error = NULL;
    struct job_counts jobs;
    if (!target_count_jobs(target, &jobs, NULL) || jobs.pending || jobs.started)
        cli_die(EXIT_FAILURE,
                "the cluster is running with --nodes %u, and may have jobs: to change that, first "
                "run \"%s\"",
                present, target_command(target, "down --cancel"));
    if (!daemons_stop(daemons, &error))
        cli_die(EXIT_FAILURE, "%s", error->message);
}

/* A cluster that runs keeps the machine that it was started with. */
static void prepare_personal(Target *target, unsigned wanted)
{
    unsigned present = personal_node_count(target->personal_dir);
    if (present && target_exists(target)) {
        target_load(target, true);
        struct local_daemons daemons = daemons_list(target);
        if (daemons_running(daemons) && (!wanted || wanted == present))
            return;
        if (daemons_running(daemons))
            stop_to_resize(target, daemons, present);
    }
    g_autoptr(GError) error = NULL;
    if (!personal_write(target->personal_dir, wanted ? wanted : MAX(present, 1), &error))
        cli_die(EXIT_FAILURE, "%s", error->message);
}

/* A second controller would take the first one's socket, and hide its jobs. */
static void refuse_second_controller(const Target *target)
{
    g_autoptr(Channel) channel = local_connect(target->site, CONTROLLER_SOCKET, NULL);
    if (channel && !daemon_find(target->site->controller_dir))
        cli_die(EXIT_FAILURE,
                "cluster %s already has a controller, at %s, which is another user's or keeps its "
                "state elsewhere than %s",
                target->site->cluster_name, target->site->run_dir, target->site->state_dir);
}

static void start(const Target *target, struct local_daemons daemons, struct local_daemon *daemon)
{
    g_autoptr(GError) error = NULL;
    if (daemon->role == ROLE_CONTROLLER)
        refuse_second_controller(target);
    if (daemons_start(target, daemons, daemon, &error))
        return;
    g_auto(GStrv) lines = g_strsplit(error->message, "\n", -1);
    for (char **line = lines; *line; line++)
        cli_plain("%s", *line);
    if (daemon->role == ROLE_GATEWAY) {
        cli_warning("%s did not start, so only Crane's own commands will work", daemon->title);
        return;
    }
    bool needs_root = !target->site->personal && geteuid() != 0;
    cli_die(EXIT_FAILURE, "%s did not start%s", daemon->title,
            needs_root ? "; without root, add --dir DIR for a cluster of your own" : "");
}

static size_t start_missing(const Target *target, struct local_daemons daemons)
{
    size_t count = 0;
    for (struct local_daemon *one = daemons.all; one < daemons.all + daemons.n_all; one++) {
        if (one->role == ROLE_FORMER || daemon_find(one->work_dir))
            continue;
        start(target, daemons, one);
        if (!count++)
            target_remember(target);
    }
    return count;
}

static bool has_registered(const struct local_daemon *daemon, GHashTable *rows, GError **error)
{
    if (!daemon->node || daemon->slurms_hold)
        return true;
    const NodeRow *row = g_hash_table_lookup(rows, daemon->node);
    if (!row)
        cli_die(
            EXIT_FAILURE,
            "the controller does not know %s: run \"scontrol reconfigure\", and then this again",
            daemon->title);
    return daemons_has_registered(daemon, row) ||
           fail(error, "%s has not reached the controller: see %s", daemon->title,
                daemon->log_file);
}

static void warn_of_trouble(const Target *target, struct local_daemons daemons, GHashTable *rows)
{
    for (size_t i = 0; i < daemons.n_all; i++) {
        const char *node = daemons.all[i].node;
        const char *trouble =
            node ? daemons_node_trouble(target->arena, g_hash_table_lookup(rows, node)) : NULL;
        if (daemons.all[i].slurms_hold)
            cli_warning("node %s joins once Slurm has left it: %s", node,
                        daemons.all[i].slurms_hold);
        else if (trouble)
            cli_warning("node %s is %s", node, trouble);
    }
}

static bool check_ready(Target *target, struct local_daemons daemons, GError **error)
{
    crane_client_release_results(target->client);
    g_autoptr(GHashTable) rows = daemons_ask_nodes(target, daemons, error);
    bool ready = rows != NULL;
    for (size_t i = 0; ready && i < daemons.n_all; i++)
        ready = has_registered(&daemons.all[i], rows, error);
    if (ready)
        warn_of_trouble(target, daemons, rows);
    return ready;
}

static void await_ready(Target *target, struct local_daemons daemons)
{
    gint64 deadline = g_get_monotonic_time() + READY_PATIENCE_S * G_TIME_SPAN_SECOND;
    for (gulong pause = FIRST_PAUSE_US;; pause = MIN(2 * pause, LONGEST_PAUSE_US)) {
        g_autoptr(GError) error = NULL;
        if (check_ready(target, daemons, &error))
            return;
        for (struct local_daemon *one = daemons.all; one < daemons.all + daemons.n_all; one++)
            if (one->role != ROLE_FORMER && one->role != ROLE_GATEWAY &&
                !daemon_find(one->work_dir))
                cli_die(EXIT_FAILURE, "%s has ended: see %s", one->title, one->log_file);
        if (g_get_monotonic_time() > deadline ||
            g_error_matches(error, STATUS_ERROR, STATUS__NOT_AUTHENTIC))
            cli_die(EXIT_FAILURE, "the daemons run, but the cluster is not ready: %s",
                    error->message);
        g_usleep(pause);
    }
}

static bool has_fresh_accounts(Target *target, struct local_daemons daemons)
{
    g_autoptr(GPtrArray) changes = g_ptr_array_new();
    bool has_controller = false;
    for (size_t i = 0; i < daemons.n_all; i++)
        has_controller |= daemons.all[i].role == ROLE_CONTROLLER;
    return has_controller &&
           crane_list_accounts(target->client, LIST_ACCOUNTS__KIND__TRANSACTIONS, NULL, changes,
                               NULL) &&
           !changes->len;
}

/* Accounts and limits are in the journal, where no configuration file can put them. */
static void load_first_accounts(Target *target, struct local_daemons daemons)
{
    g_autofree char *dir = g_path_get_dirname(target->site->conf_path);
    const char *path = arena_printf(target->arena, "%s/" MIGRATION_ACCOUNTS_FILE, dir);
    if (access(path, F_OK) < 0 || !has_fresh_accounts(target, daemons))
        return;
    g_autofree char *program = install_path("bin/sacctmgr");
    g_auto(GStrv) variables =
        g_environ_setenv(g_get_environ(), "CRANE_CLUSTER", target->site->conf_path, true);
    int commands = open(path, O_RDONLY | O_CLOEXEC), status = -1;
    GPid child;
    if (commands >= 0 &&
        g_spawn_async_with_fds(NULL, (char *[]){program, "-iQ", NULL}, variables,
                               G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL,
                               &child, commands, -1, -1, NULL))
        waitpid(child, &status, 0);
    if (status != 0)
        cli_die(EXIT_FAILURE,
                "the cluster runs, but its limits are not all set: run \"sacctmgr -i <%s\"", path);
    close(commands);
}

static void print_summary(const Target *target, bool started_any)
{
    const Cluster *cluster = target->conf->cluster;
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    if (cluster->n_nodes && hardware_is_found(cluster->nodes[0]))
        crane_list_nodes(target->client, NULL, found, NULL);
    uint64_t cpus = 0, mib = 0;
    bool one_machine = target->personal_dir && cluster->n_nodes > 1;
    for (size_t i = 0; i < (one_machine ? 1 : cluster->n_nodes); i++) {
        const NodeConfig *node =
            i < found->len ? ((const NodeRow *)found->pdata[i])->config : cluster->nodes[i];
        cpus += node->cpus;
        mib += node->memory_mib;
    }
    printf("Cluster %s is %s: %zu node%s, %s%" PRIu64 " CPU%s, %.1f GiB of memory.\n",
           cluster->name, started_any ? "up" : "already up", cluster->n_nodes,
           cluster->n_nodes == 1 ? "" : "s", one_machine ? "each claiming this machine's " : "",
           cpus, cpus == 1 ? "" : "s", (double)mib / 1024);
}

static bool commands_find(const Target *target)
{
    const Site *found = slurm_conf_find_site(target->arena, NULL);
    return found && !strcmp(found->run_dir, target->site->run_dir);
}

static void print_advice(const Target *target)
{
    const char *other = slurm_conf_find_path(target->arena);
    if (!commands_find(target))
        printf("Commands %s%s. To point them at this cluster, run: eval \"$(%s)\"\n",
               other ? "here use " : "do not find it by themselves", other ? other : "",
               target_command(target, "env"));
    if (target->site->personal)
        printf("Submit jobs with sbatch. To stop the cluster, run: %s\n",
               target_command(target, "down"));
}

void crane_up_beside_slurm(Target *target, bool with_nodes)
{
    struct local_daemons all = daemons_list(target), central = {0}, nodes = {0};
    for (struct local_daemon *one = all.all; one < all.all + all.n_all; one++) {
        struct local_daemons *list = one->role == ROLE_NODE ? &nodes : &central;
        if (one->role != ROLE_GATEWAY)
            arena_append(target->arena, list, all, *one);
    }
    start_missing(target, central);
    await_ready(target, central);
    if (with_nodes)
        start_missing(target, nodes);
}

int crane_up(const struct options *options)
{
    g_autoptr(Target) target = target_named(options);
    if (target->personal_dir)
        prepare_personal(target, options->nodes);
    else if (options->nodes)
        cli_die(EXIT_MISUSE, "--nodes is for a personal cluster: the nodes of this one are in %s",
                target->conf_path);
    target_load(target, true);
    struct local_daemons daemons = daemons_list(target);
    size_t started = start_missing(target, daemons);
    for (char **warning = target->conf->warnings; started && *warning; warning++)
        cli_warning("%s", *warning);
    await_ready(target, daemons);
    load_first_accounts(target, daemons);
    print_summary(target, started > 0);
    print_advice(target);
    return EXIT_SUCCESS;
}
