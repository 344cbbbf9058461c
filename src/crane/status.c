/* crane status: this machine's daemons, as their locks and the controller show them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/history.h"
#include "crane/daemons.h"
#include "proto/local.h"
#include "util/daemon.h"
#include "util/text.h"

struct status {
    Target *target;
    const ClusterView *view; /* this and the next are NULL if the controller does not answer */
    GHashTable *nodes;
    bool healthy;
};

static void print_row(const char *label, const char *text)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%-15s ", label);
    text_append_escaped(line, text);
    (void)puts(line->str);
}

static const char *with_pid(Arena *arena, const char *state, pid_t pid)
{
    return pid ? arena_printf(arena, "%s, pid %d", state, pid) : state;
}

static void print_controller(struct status *status, const GError *error)
{
    Arena *arena = status->target->arena;
    const ClusterView *view = status->view;
    pid_t pid = daemon_find(status->target->site->controller_dir);
    if (view)
        print_row("controller", arena_printf(arena, "running, pid %u on %s", view->controller_pid,
                                             view->controller_host));
    else if (pid || error->code != STATUS__UNREACHABLE)
        print_row("controller", arena_printf(arena, "%s: %s", with_pid(arena, "not answering", pid),
                                             error->message));
    else
        print_row("controller", "not running");
    if (view && *view->journal_problem)
        print_row("journal", view->journal_problem);
    status->healthy = view && !*view->journal_problem;
}

/* Another user's lock cannot be seen, and then the controller's word has to do. */
static void print_node(struct status *status, const struct local_daemon *agent)
{
    Arena *arena = status->target->arena;
    const NodeRow *row = status->nodes ? g_hash_table_lookup(status->nodes, agent->node) : NULL;
    pid_t pid = daemon_find(agent->work_dir);
    bool sees_locks = status->target->site->personal || geteuid() == 0;
    bool ready = daemons_has_registered(agent, row) && (pid || !sees_locks);
    const char *trouble = ready ? daemons_node_trouble(arena, row) : NULL;
    const char *state = with_pid(arena, ready ? "running" : "running but not registered", pid);
    if (trouble)
        state = arena_printf(arena, "%s, %s", state, trouble);
    print_row(agent->title, ready || pid ? state : "not running");
    status->healthy &= ready;
}

static void print_relay(struct status *status, const struct local_daemon *relay)
{
    g_autoptr(Channel) channel = local_connect(status->target->site, RELAY_SOCKET, NULL);
    print_row("relay", with_pid(status->target->arena, channel ? "running" : "not running",
                                daemon_find(relay->work_dir)));
    status->healthy &= channel != NULL;
}

static void print_accounting(struct status *status, const struct local_daemon *accounting)
{
    Arena *arena = status->target->arena;
    g_autoptr(GError) error = NULL;
    pid_t pid = daemon_find(accounting->work_dir);
    bool answers = status->view && crane_ping_accounting(status->target->client, &error);
    const char *state = with_pid(arena, answers || pid ? "running" : "not running", pid);
    print_row("accounting",
              pid && error ? arena_printf(arena, "%s: %s", state, error->message) : state);
    status->healthy &= answers;
}

static void print_gateway(struct status *status, const struct local_daemon *gateway)
{
    pid_t pid = daemon_find(gateway->work_dir);
    if (!status->target->site->personal && geteuid() != 0 && !pid)
        return; /* its lock is out of this user's sight */
    print_row("gateway", with_pid(status->target->arena, pid ? "running" : "not running", pid));
    status->healthy &= pid != 0;
    if (pid && status->target->conf->gateway.rest.socket)
        print_row("REST API", status->target->conf->gateway.rest.socket);
}

static void print_agent(struct status *status, const struct local_daemon *agent)
{
    Arena *arena = status->target->arena;
    if (agent->role == ROLE_NODE)
        print_node(status, agent);
    else if (agent->role == ROLE_ACCOUNTING)
        print_accounting(status, agent);
    else if (agent->role == ROLE_GATEWAY)
        print_gateway(status, agent);
    else if (agent->role == ROLE_RELAY)
        print_relay(status, agent);
    else if (agent->role == ROLE_FORMER)
        print_row("former node", with_pid(arena, agent->title, daemon_find(agent->work_dir)));
}

static void print_plugin(Arena *arena, const ClusterView *view)
{
    const PluginStatus *plugin = view->plugin;
    if (!plugin || !view->policy->plugin)
        return;
    const char *state = plugin->state == PLUGIN_STATUS__STATE__RUNNING ? "running"
                        : plugin->state == PLUGIN_STATUS__STATE__RESTING
                            ? "off for a moment"
                            : "off until scontrol reconfigure";
    print_row("policy plug-in",
              arena_printf(arena, "%s: %s; %" PRIu64 " questions, %" PRIu64 " faults, %.3f s",
                           view->policy->plugin->path, state, plugin->questions, plugin->faults,
                           (double)plugin->microseconds / G_USEC_PER_SEC));
    if (*plugin->last_fault)
        print_row("its last fault", plugin->last_fault);
}

static void print_jobs(Target *target)
{
    struct job_counts jobs;
    if (target_count_jobs(target, &jobs, NULL))
        print_row("jobs", arena_printf(target->arena, "%" PRIu64 " running, %" PRIu64 " pending",
                                       jobs.started, jobs.pending));
}

static bool print_status(Target *target)
{
    g_autoptr(GError) error = NULL;
    struct local_daemons daemons = daemons_list(target);
    const ClusterView *view = crane_get_cluster(target->client, false, &error);
    g_autoptr(GHashTable) nodes = view ? daemons_ask_nodes(target, daemons, NULL) : NULL;
    struct status status = {target, view, nodes, false};
    print_row("cluster", target->site->cluster_name);
    print_row("configuration", target->conf_path);
    if (access(daemons.all[0].log_file, F_OK) == 0)
        print_row("log", daemons.all[0].log_file);
    print_controller(&status, error);
    for (size_t i = 0; i < daemons.n_all; i++)
        print_agent(&status, &daemons.all[i]);
    if (view) {
        print_plugin(target->arena, view);
        print_jobs(target);
    }
    return status.healthy;
}

int crane_status(const struct options *options)
{
    g_autoptr(Target) target = target_found(options);
    if (target->personal_dir && !target_exists(target)) {
        printf("No cluster is running. To start one, run: %s\n", target_command(target, "up"));
        return EXIT_FAILURE;
    }
    target_load(target, false);
    if (print_status(target))
        return EXIT_SUCCESS;
    printf("To start what is missing, run: %s\n", target_command(target, "up"));
    return EXIT_FAILURE;
}
