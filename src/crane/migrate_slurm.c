/* crane migrate, with no operand: takes over from the Slurm that runs on this machine. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "client/history.h"
#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/prompt.h"
#include "compat/slurm/migrate/move.h"
#include "crane/daemons.h"
#include "model/site.h"
#include "util/daemon.h"
#include "util/error.h"
#include "util/hostlist.h"

enum {
    LEAST_PAUSE_US = 2 * G_USEC_PER_SEC,
    PAUSE_PER_WORK = 4,
    ACCOUNTING_TRIES = 100,
    ACCOUNTING_PAUSE_US = 300000,
};

static Target *find_site(const struct options *options)
{
    g_autoptr(Arena) arena = arena_create();
    struct options named = {.conf = options->conf ? options->conf : slurm_conf_find_path(arena)};
    if (!named.conf)
        cli_die(EXIT_FAILURE, "there is no /etc/slurm/slurm.conf: name Slurm's with --conf");
    Target *target = target_named(&named);
    target_load(target, true);
    if (target->site->personal || target->dir)
        cli_die(EXIT_FAILURE, "%s is in use for a trial cluster: end that with \"%s\"",
                target->conf_path, target_command(target, "down"));
    if (daemons_list(target).all->role != ROLE_CONTROLLER || geteuid() != 0)
        cli_die(EXIT_FAILURE, "run this as root on %s, where Slurm keeps its jobs",
                target->site->controllers[0]->host);
    return target;
}

/* Slurm's commands would then be talking to Crane. */
static bool crane_has_ports(const Target *target)
{
    return target->conf->gateway.first_port && daemon_find(target->conf->gateway.dir);
}

static void confirm(const Target *target)
{
    g_autoptr(GString) answer = g_string_new(NULL);
    g_autofree char *notes = notes_path(target->site->state_dir);
    if (!isatty(STDIN_FILENO) || access(notes, F_OK) == 0)
        return;
    printf("Slurm will take and start no more jobs on cluster %s. Move it to Crane? (y/N) ",
           target->site->cluster_name);
    (void)fflush(stdout);
    if (!cli_read_line(answer) || g_ascii_tolower(*answer->str) != 'y')
        cli_die(EXIT_FAILURE, "nothing was changed");
}

static bool await_accounting(const struct move *move, GError **error)
{
    const char *host = move->conf->site->accounting_host;
    if (move->conf->cluster->policy->history->off)
        return true;
    for (int tries = *host ? 0 : ACCOUNTING_TRIES; tries-- > 0; g_usleep(ACCOUNTING_PAUSE_US)) {
        if (crane_ping_accounting(move->client, NULL))
            return true;
    }
    if (crane_ping_accounting(move->client, error))
        return true;
    if (*host)
        g_prefix_error(error, "start cranedbd on %s, and run this again: ", host);
    return false;
}

static int compare_names(const void *a, const void *b)
{
    return hostlist_compare_names(*(char *const *)a, *(char *const *)b);
}

static void say_nodes(GPtrArray *names, const char *what)
{
    g_autoptr(GString) list = g_string_new(NULL);
    g_ptr_array_sort(names, compare_names);
    hostlist_fold((const char *const *)names->pdata, names->len, list);
    if (names->len)
        move_say("%s: %s", what, list->str);
}

static bool report_nodes(const struct move *move, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new(), joined = g_ptr_array_new();
    g_autoptr(GPtrArray) busy = g_ptr_array_new(), idle = g_ptr_array_new();
    if (!crane_list_nodes(move->client, NULL, rows, error))
        return false;
    for (size_t i = 0; i < rows->len; i++) {
        const NodeRow *row = rows->pdata[i];
        bool is_busy = g_hash_table_contains(move->busy_nodes, row->config->name);
        g_ptr_array_add(row->responding ? joined : is_busy ? busy : idle, row->config->name);
    }
    say_nodes(joined, "Nodes that have joined Crane");
    say_nodes(busy, "Nodes that still run Slurm's jobs");
    say_nodes(idle, "Nodes that join once craned runs on them and slurmd has stopped");
    return true;
}

static bool take_round(struct move *move, GError **error)
{
    arena_clear(move->arena);
    crane_client_release_results(move->client);
    if (!move_cluster(move, error) || !report_nodes(move, error))
        return false;
    if (move->unmoved)
        move_say("%" PRIu64 " pending jobs are not moved: see above.", move->unmoved);
    if (move->running)
        move_say("%" PRIu64 " jobs still run under Slurm. What waits for them goes on when this is "
                 "run again after their end, as --wait does.",
                 move->running);
    else
        move_say("Slurm runs no more jobs. Stop slurmctld and slurmdbd, and run this once more.");
    return true;
}

static char *list_running(const struct move *move, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    return g_strdup(commands_run(move->slurm, arena,
                                 WORDS_OF("squeue", "--all", "--states=R,S,CG,CF,ST", "-ho", "%A"),
                                 error));
}

/* Another round follows each change, but most of the time is left to Slurm's users. */
static bool take_rounds(struct move *move, bool waits, GError **error)
{
    g_autofree char *last = NULL;
    for (gint64 pause = 0; !last || (waits && move->running); g_usleep(waits ? pause : 0)) {
        gint64 start = g_get_monotonic_time();
        g_autofree char *now = list_running(move, error);
        if (!now || ((!last || !*now || !g_str_equal(now, last)) && !take_round(move, error)))
            return false;
        pause = move->running
                    ? MAX(LEAST_PAUSE_US, PAUSE_PER_WORK * (g_get_monotonic_time() - start))
                    : 0;
        g_free(last);
        last = g_steal_pointer(&now);
    }
    return true;
}

static bool take_ports(Target *target, const struct move *move, GError **error)
{
    struct local_daemons daemons = daemons_list(target);
    if (!notes_number(move->notes, "rounds") || notes_number(move->notes, "running"))
        return fail(error, "slurmctld does not answer, and it had jobs that are not moved or have "
                           "not been seen to end: start it, and run this again");
    for (struct local_daemon *one = daemons.all; one < daemons.all + daemons.n_all; one++) {
        if (one->role == ROLE_GATEWAY && !daemon_find(one->work_dir) &&
            !daemons_start(target, daemons, one, error)) {
            g_prefix_error(error, "stop slurmdbd, and run this again: ");
            return false;
        }
    }
    move_say("The move is complete%s.",
             crane_has_ports(target) ? ", and cranegw has Slurm's ports" : "");
    return report_nodes(move, error);
}

static bool go_back(struct move *move, GError **error)
{
    if (!notes_number(move->notes, "closed") || notes_number(move->notes, "returned")) {
        move_say("Slurm is as it was.");
        return true;
    }
    if (!move_back(move, error))
        return false;
    if (move->running)
        move_say("%" PRIu64 " jobs still run under Crane: let them end first.", move->running);
    move_say("On each node that has joined Crane, stop craned and start slurmd. Then run "
             "\"crane down\" here.");
    return true;
}

static bool proceed(Target *target, struct move *move, const struct options *options,
                    bool slurm_answers, GError **error)
{
    if (options->back)
        return go_back(move, error);
    if (notes_number(move->notes, "back"))
        return fail(error,
                    "this cluster went back to Slurm: to move it afresh, run \"crane down\", "
                    "and move %s away",
                    target->site->state_dir);
    crane_up_beside_slurm(target, true);
    if (!slurm_answers)
        return take_ports(target, move, error);
    return await_accounting(move, error) && take_rounds(move, options->wait, error);
}

static bool migrate(Target *target, const struct options *options, GError **error)
{
    g_autoptr(Commands) slurm = commands_of_slurm(options->slurm_bin, target->conf_path, error);
    if (!slurm)
        return false;
    g_autoptr(Commands) crane = commands_of_crane(target->conf_path);
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GError) silence = NULL;
    g_autofree char *path = notes_path(target->site->state_dir);
    bool answers = commands_run(slurm, arena, WORDS_OF("scontrol", "ping"), &silence);
    if (!answers && (options->back || access(path, F_OK) < 0))
        return fail(error, "slurmctld must be running: %s", silence->message);
    if (answers && target->conf->cluster->policy->power->saves)
        return fail(error,
                    "each scheduler would power down the nodes that the other uses: set every "
                    "SuspendTime to INFINITE until slurmctld has stopped, and reconfigure");
    if (!options->back)
        confirm(target);
    crane_up_beside_slurm(target, false);
    g_autoptr(Notes) notes = notes_open(target->site->state_dir, error);
    g_autoptr(CraneClient) client = crane_client_create(target->site);
    g_autoptr(GHashTable) busy = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *slurm_state = g_path_get_dirname(target->site->state_dir);
    struct move move = {arena, target->conf, slurm_state, slurm,
                        crane, client,       notes,       .busy_nodes = busy};
    return notes && proceed(target, &move, options, answers, error);
}

int crane_migrate_from_slurm(const struct options *options)
{
    g_autoptr(Target) target = find_site(options);
    g_autoptr(GError) error = NULL;
    if (crane_has_ports(target) && options->back)
        cli_die(EXIT_FAILURE,
                "cranegw has Slurm's ports: run \"%s\", start slurmdbd and "
                "slurmctld, and run this again",
                target_command(target, "down"));
    if (crane_has_ports(target))
        move_say("cranegw has Slurm's ports, so there is no Slurm to move.");
    else if (!migrate(target, options, &error))
        cli_die(EXIT_FAILURE, "%s", error->message);
    return EXIT_SUCCESS;
}
