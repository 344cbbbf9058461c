#include "crane/daemons.h"

#include <glob.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "compat/slurm/node/predecessor.h"
#include "model/site.h"
#include "util/daemon.h"
#include "util/error.h"
#include "util/hostlist.h"
#include "util/install.h"

enum {
    STOP_PATIENCE_S = 15,
    POLL_US = 2000,
};

static void add_agent(const Target *target, struct local_daemons *daemons, const NodeConfig *node)
{
    Arena *arena = target->arena;
    struct local_daemon agent = {
        .role = node ? ROLE_NODE : ROLE_RELAY,
        .node = node ? node->name : NULL,
        .title = node ? arena_printf(arena, "node %s", node->name) : "the relay",
        .work_dir = site_agent_path(arena, target->site->spool_dir, node),
        .log_file = site_agent_path(arena, target->site->agent_log_file, node),
        .slurms_hold = target->dir ? NULL : slurm_hold_on_node(target->site, node),
    };
    arena_append(arena, daemons, all, agent);
}

static bool controller_is_here(const Site *site)
{
    return site->personal || site_rank_here(site) != NO_RANK;
}

/* One that still runs is listed even once it is turned off, so that it can be stopped. */
static void add_accounting(const Target *target, struct local_daemons *daemons)
{
    const Site *site = target->site;
    struct local_daemon accounting = {.role = ROLE_ACCOUNTING,
                                      .title = "accounting",
                                      .work_dir = site->accounting_dir,
                                      .log_file = site->accounting_log_file};
    bool is_here = *site->accounting_host ? site_host_is_here(site->accounting_host)
                                          : controller_is_here(site);
    if ((is_here && !target->conf->cluster->policy->history->off) ||
        daemon_find(site->accounting_dir))
        arena_append(target->arena, daemons, all, accounting);
}

static void add_gateway(const Target *target, struct local_daemons *daemons)
{
    const struct slurm_gateway_conf *conf = &target->conf->gateway;
    struct local_daemon gateway = {.role = ROLE_GATEWAY,
                                   .title = "the gateway",
                                   .work_dir = conf->dir,
                                   .log_file = conf->log_file};
    if (conf->first_port || conf->accounting_port || conf->rest.socket || conf->rest.address ||
        conf->rest.metrics_address || (conf->web.socket && conf->web.address) ||
        daemon_find(conf->dir))
        arena_append(target->arena, daemons, all, gateway);
}

static char *any_spool_dir(Arena *arena, const Site *site)
{
    g_autoptr(GString) pattern = g_string_new(NULL);
    for (const char *at = site->spool_dir; *at; at++)
        g_string_append_printf(pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    return site_agent_path(arena, pattern->str, &(NodeConfig){.name = "*", .host = "*"});
}

/* Only a directory that is all the cluster's own is searched. */
static void add_former_agents(const Target *target, struct local_daemons *daemons)
{
    Arena *arena = target->arena;
    const char *pattern = any_spool_dir(arena, target->site);
    glob_t found;
    if ((!target->dir && !target->personal_dir) || glob(pattern, 0, NULL, &found) != 0)
        return;
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    const Cluster *cluster = target->conf->cluster;
    for (size_t i = 0; i < cluster->n_nodes; i++)
        g_hash_table_add(known, site_agent_path(arena, target->site->spool_dir, cluster->nodes[i]));
    for (size_t i = 0; i < daemons->n_all; i++)
        g_hash_table_add(known, (char *)daemons->all[i].work_dir);
    for (char **dir = found.gl_pathv; *dir; dir++) {
        if (g_hash_table_contains(known, *dir) || !daemon_find(*dir))
            continue;
        struct local_daemon agent = {.role = ROLE_FORMER,
                                     .title = arena_printf(arena, "the agent in %s", *dir),
                                     .work_dir = arena_strdup(arena, *dir)};
        arena_append(arena, daemons, all, agent);
    }
    globfree(&found);
}

struct local_daemons daemons_list(const Target *target)
{
    struct local_daemons daemons = {0};
    struct local_daemon controller = {.role = ROLE_CONTROLLER,
                                      .title = "the controller",
                                      .work_dir = target->site->controller_dir,
                                      .log_file = target->site->controller_log_file};
    if (controller_is_here(target->site))
        arena_append(target->arena, &daemons, all, controller);
    const Cluster *cluster = target->conf->cluster;
    for (size_t i = 0; i < cluster->n_nodes; i++)
        if (site_node_is_here(cluster->nodes[i]))
            add_agent(target, &daemons, cluster->nodes[i]);
    if (!daemons.n_all)
        add_agent(target, &daemons, NULL);
    add_accounting(target, &daemons);
    add_gateway(target, &daemons);
    add_former_agents(target, &daemons);
    return daemons;
}

size_t daemons_running(struct local_daemons daemons)
{
    size_t count = 0;
    for (size_t i = 0; i < daemons.n_all; i++)
        count += daemon_find(daemons.all[i].work_dir) != 0;
    return count;
}

static GStrv command_for(const Target *target, const struct local_daemon *daemon, const char *nodes)
{
    g_autofree char *program = install_path(daemon->role == ROLE_CONTROLLER   ? "sbin/cranectld"
                                            : daemon->role == ROLE_ACCOUNTING ? "sbin/cranedbd"
                                            : daemon->role == ROLE_GATEWAY    ? "sbin/cranegw"
                                                                              : "sbin/craned");
    const char *words[8] = {program, "-f", target->conf_path}, **next = words + 3;
    if (target->dir) {
        *next++ = "--dir";
        *next++ = target->dir;
    }
    if (*nodes) {
        *next++ = "-N";
        *next = nodes;
    }
    return g_strdupv((char **)words);
}

/* Chooses the nodes of one agent. A personal cluster's all share one, so that many start as fast as
 * one does. */
static char *take_nodes(const Target *target, struct local_daemons daemons,
                        struct local_daemon *first)
{
    GString *list = g_string_new(NULL);
    struct local_daemon *end = target->personal_dir ? daemons.all + daemons.n_all : first + 1;
    for (struct local_daemon *one = first; first->node && one < end; one++) {
        if (one != first && (!one->node || daemon_find(one->work_dir)))
            continue;
        g_string_append_printf(list, "%s%s", list->len ? "," : "", one->node);
        one->started = time(NULL);
    }
    return g_string_free(list, FALSE);
}

static void disown(struct local_daemons daemons)
{
    for (size_t i = 0; i < daemons.n_all; i++)
        daemons.all[i].started = 0;
}

bool daemons_start(const Target *target, struct local_daemons daemons, struct local_daemon *daemon,
                   GError **error)
{
    g_autofree char *nodes = take_nodes(target, daemons, daemon);
    g_auto(GStrv) command = command_for(target, daemon, nodes);
    g_autofree char *complaint = NULL;
    int status;
    if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL, &complaint,
                      &status, error))
        return false;
    if (status == 0)
        return true;
    /* Another `crane up` may have got there first. */
    disown(daemons);
    return daemon_find(daemon->work_dir) ||
           fail(error, "%s", *complaint ? g_strchomp(complaint) : "it ended without a word");
}

static bool signal_all(struct local_daemons daemons, int number, GError **error)
{
    for (size_t i = 0; i < daemons.n_all; i++) {
        pid_t pid = daemon_find(daemons.all[i].work_dir);
        if (pid && kill(pid, number) < 0 && errno != ESRCH)
            return fail_errno(error, "cannot stop %s (process %d)", daemons.all[i].title, pid);
    }
    return true;
}

static bool await_end(struct local_daemons daemons)
{
    gint64 deadline = g_get_monotonic_time() + STOP_PATIENCE_S * G_TIME_SPAN_SECOND;
    while (daemons_running(daemons)) {
        if (g_get_monotonic_time() > deadline)
            return false;
        g_usleep(POLL_US);
    }
    return true;
}

/* SIGKILL loses nothing: what a daemon has acknowledged is on disk. */
bool daemons_stop(struct local_daemons daemons, GError **error)
{
    if (!signal_all(daemons, SIGTERM, error) || !signal_all(daemons, SIGCONT, error))
        return false;
    if (await_end(daemons))
        return true;
    return signal_all(daemons, SIGKILL, error) &&
           (await_end(daemons) || fail(error, "a daemon has outlived SIGKILL"));
}

GHashTable *daemons_ask_nodes(Target *target, struct local_daemons daemons, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < daemons.n_all; i++)
        if (daemons.all[i].node)
            g_ptr_array_add(names, (char *)daemons.all[i].node);
    g_autoptr(GString) list = g_string_new(NULL);
    hostlist_fold((const char *const *)names->pdata, names->len, list);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (list->len ? !crane_list_nodes(target->client, list->str, rows, error)
                  : !crane_get_cluster(target->client, false, error))
        return NULL;
    GHashTable *by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < rows->len; i++) {
        NodeRow *row = rows->pdata[i];
        if (row->config)
            g_hash_table_insert(by_name, row->config->name, row);
    }
    return by_name;
}

bool daemons_has_registered(const struct local_daemon *agent, const NodeRow *row)
{
    return row && row->responding && row->machine &&
           row->machine->agent_start_time >= agent->started;
}

const char *daemons_node_trouble(Arena *arena, const NodeRow *row)
{
    const char *state = row->state == NODE_ROW__STATE__DOWN ? "down" : "drained";
    if (row->state != NODE_ROW__STATE__DOWN && !row->drain && !row->failing && !row->invalid)
        return NULL;
    return *row->reason ? arena_printf(arena, "%s: %s", state, row->reason) : state;
}
