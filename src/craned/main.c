/* craned: the agents of this machine's nodes, and the relay for its commands. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compat/lsf/conf/elims.h"
#include "compat/lsf/launch/dialect.h"
#include "compat/slurm/conf/conf.h"
#include "compat/slurm/launch/dialect.h"
#include "compat/slurm/launch/site_scripts.h"
#include "compat/slurm/node/ports.h"
#include "compat/slurm/node/predecessor.h"
#include "craned/agent/agent.h"
#include "craned/agent/handle.h"
#include "craned/agent/logbook.h"
#include "craned/agent/machine.h"
#include "craned/joining.h"
#include "model/site.h"
#include "util/daemon.h"
#include "util/error.h"
#include "util/hostlist.h"
#include "util/install.h"

#define SUPERVISOR_PROGRAM "lib/crane/crane-step"
#define STEP_SUPERVISOR_PROGRAM "lib/crane/crane-tasks"
#define STAY_SUPERVISOR_PROGRAM "lib/crane/crane-stay"
#define SLURM_GONE_SECONDS 3
#define CLOSING_PATIENCE_MS 1000 /* a link may never close, if its peer reads nothing */

static const struct dialect *const dialects[] = {&slurm_dialect, &lsf_dialect, NULL};

static const int stop_signals[] = {SIGTERM, SIGINT};
static const int rotation_signals[] = {SIGHUP, SIGUSR2};

struct craned {
    Arena *arena;
    const struct slurm_conf *conf;
    GPtrArray *configs;     /* of the nodes. A lone NULL stands for a machine that only relays. */
    const char *conf_cache; /* see struct node */
    bool has_just_booted;
    rlim_t open_files;
    uv_loop_t loop;
    struct relay *relay;
    struct logbook logbook;
    GPtrArray *agents;
    NodePorts *slurm_ports; /* NULL if the site has none */
    GPtrArray *signals;
};

static NodeConfig *find_node(const Cluster *cluster, const char *name)
{
    for (size_t i = 0; i < cluster->n_nodes; i++)
        if (strcmp(cluster->nodes[i]->name, name) == 0)
            return cluster->nodes[i];
    return NULL;
}

static bool choose_named_nodes(struct craned *self, const char *list, GError **error)
{
    g_autoptr(GPtrArray) names = hostlist_expand(list, error);
    if (!names)
        return false;
    for (size_t i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        NodeConfig *node = find_node(self->conf->cluster, name);
        if (!node)
            return fail(error, "%s has no node named %s", self->conf->site->conf_path, name);
        if (!g_ptr_array_find(self->configs, node, NULL))
            g_ptr_array_add(self->configs, node);
    }
    return names->len || fail(error, "-N names no node");
}

static bool choose_nodes(struct craned *self, const struct daemon_options *options, GError **error)
{
    if (options->is_dynamic || options->future) {
        g_ptr_array_add(self->configs, joining_become_node(self->arena, self->conf->site,
                                                           slurm_conf_read_nodes, options, error));
        return self->configs->pdata[0];
    }
    if (options->node_keys)
        return fail(error, "there is no file %s, and only -Z takes a node's keys",
                    options->node_keys);
    if (options->node)
        return choose_named_nodes(self, options->node, error);
    const Cluster *cluster = self->conf->cluster;
    for (size_t i = 0; i < cluster->n_nodes; i++)
        if (site_node_is_here(cluster->nodes[i]))
            g_ptr_array_add(self->configs, cluster->nodes[i]);
    if (!self->configs->len)
        g_ptr_array_add(self->configs, NULL);
    return true;
}

/* An agent holds a socket for each running job. Returns the limit as it was. */
static rlim_t raise_open_files(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    return limit.rlim_cur;
}

static struct daemon *become_daemon(struct craned *self, bool foreground)
{
    const Site *site = self->conf->site;
    struct daemon_place *places = arena_new(self->arena, struct daemon_place, self->configs->len);
    for (size_t i = 0; i < self->configs->len; i++) {
        const NodeConfig *node = self->configs->pdata[i];
        places[i].work_dir = site_agent_path(self->arena, site->spool_dir, node);
        places[i].pid_file = site_agent_path(self->arena, site->agent_pid_file, node);
    }
    return daemon_start(&(struct daemon_setup){
        .foreground = foreground,
        .user = site->agent_user,
        .run_dir = site->run_dir,
        .run_owner = site->controller_user,
        .private_run_dir = site->personal,
        .work_dir = places->work_dir,
        .pid_file = places->pid_file,
        .log_file = site_agent_path(self->arena, site->agent_log_file, self->configs->pdata[0]),
        .more_places = places + 1,
        .more_place_count = self->configs->len - 1,
    });
}

/* This is how the PAM module finds the machine's jobs. */
static void publish_spool(Arena *arena, const struct node *node)
{
    const char *link =
        arena_printf(arena, "%s/%s" SITE_SPOOL_LINK, node->site->run_dir, node->name);
    unlink(link);
    if (symlink(node->spool_dir, link) < 0)
        log_warning("cannot make %s: %s", link, g_strerror(errno));
}

/* The relay's requests travel over the first agent's link. */
static bool start_agents(struct craned *self, GError **error)
{
    g_autofree char *supervisor = install_path(SUPERVISOR_PROGRAM);
    g_autofree char *step_supervisor = install_path(STEP_SUPERVISOR_PROGRAM);
    g_autofree char *stay_supervisor = install_path(STAY_SUPERVISOR_PROGRAM);
    struct node node = {
        .site = self->conf->site,
        .host = site_this_host(self->arena),
        .supervisor_program = arena_strdup(self->arena, supervisor),
        .step_supervisor_program = arena_strdup(self->arena, step_supervisor),
        .stay_supervisor_program = arena_strdup(self->arena, stay_supervisor),
        .scripts = &slurm_script_dialect,
        .conf_cache = self->conf_cache,
        .logbook = &self->logbook,
        .has_just_booted = self->has_just_booted,
        .dialects = dialects,
        .open_files = self->open_files,
        .start_time = time(NULL),
        .policy = self->conf->cluster->launch,
    };
    self->relay = relay_create(&self->loop, node.site);
    for (size_t i = 0; i < self->configs->len; i++) {
        node.config = self->configs->pdata[i];
        node.name = node.config ? node.config->name : node.host;
        node.spool_dir = site_agent_path(self->arena, node.site->spool_dir, node.config);
        if (!node.config)
            log_info("%s is the host of no node, so this agent only relays commands", node.host);
        else
            publish_spool(self->arena, &node);
        struct agent *agent = agent_create(&self->loop, &node, i ? NULL : self->relay, error);
        if (!agent)
            return false;
        g_ptr_array_add(self->agents, agent);
    }
    return true;
}

static void on_stop(uv_signal_t *handle, int signal G_GNUC_UNUSED)
{
    uv_stop(handle->loop);
}

static void on_rotation(uv_signal_t *handle, int signal)
{
    struct craned *self = handle->data;
    log_reopen();
    if (signal == SIGHUP)
        logbook_refresh(&self->logbook);
}

static void take_signals(struct craned *self)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < G_N_ELEMENTS(stop_signals); i++)
        g_ptr_array_add(self->signals,
                        handle_create_signal(&self->loop, stop_signals[i], on_stop, self));
    for (size_t i = 0; i < G_N_ELEMENTS(rotation_signals); i++)
        g_ptr_array_add(self->signals,
                        handle_create_signal(&self->loop, rotation_signals[i], on_rotation, self));
}

static void on_impatience(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

static void close_all(struct craned *self)
{
    g_clear_pointer(&self->slurm_ports, node_ports_close);
    for (size_t i = 0; i < self->agents->len; i++)
        agent_close(self->agents->pdata[i]);
    relay_destroy(self->relay);
    logbook_close(&self->logbook);
    g_ptr_array_unref(self->signals);
    uv_timer_t *timer = handle_create_timer(&self->loop, NULL);
    uv_timer_start(timer, on_impatience, CLOSING_PATIENCE_MS, 0);
    uv_unref((uv_handle_t *)timer);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    handle_destroy(timer);
    uv_run(&self->loop, UV_RUN_NOWAIT);
    uv_loop_close(&self->loop);
    g_ptr_array_unref(self->agents);
}

static void start_lsf(const struct craned *self)
{
    g_autoptr(GError) error = NULL;
    bool good = lsf_dialect_configure(self->conf->site, &error);
    for (size_t i = 0; good && i < self->configs->len; i++) {
        const NodeConfig *node = self->configs->pdata[i];
        good = !node || lsf_start_elims(self->conf->site, node->name, &error);
    }
    if (!good)
        log_error("%s", error->message);
}

static void serve(struct craned *self, struct daemon *daemon)
{
    int failure = uv_loop_init(&self->loop);
    if (failure)
        daemon_fail(daemon, uv_strerror(failure));
    self->agents = g_ptr_array_new_with_free_func((GDestroyNotify)agent_destroy);
    self->signals = g_ptr_array_new_with_free_func(handle_destroy);
    take_signals(self);
    g_autoptr(GError) error = NULL;
    if (!start_agents(self, &error))
        daemon_fail(daemon, error->message);
    start_lsf(self);
    if (self->conf->gateway.has_slurm_ports && self->configs->pdata[0])
        self->slurm_ports = node_ports_open(&self->loop, self->conf->site, self->configs);
    daemon_ready(daemon);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    log_info("exiting: running jobs go on");
    close_all(self);
}

static const char *find_slurms_hold(const struct craned *self)
{
    const char *hold = NULL;
    for (size_t i = 0; !hold && i < self->configs->len; i++)
        hold = slurm_hold_on_node(self->conf->site, self->configs->pdata[i]);
    return hold;
}

/* A slurmd that is only being restarted is gone for less than a few seconds. */
static void outwait_slurm(const struct craned *self, struct daemon *daemon)
{
    const char *hold = find_slurms_hold(self);
    if (!hold)
        return;
    log_info("the node joins once Slurm has left it: %s", hold);
    daemon_ready(daemon);
    for (unsigned free = 0; free < SLURM_GONE_SECONDS; g_usleep(G_USEC_PER_SEC))
        free = find_slurms_hold(self) ? 0 : free + 1;
}

static int print_hardware(void)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GError) error = NULL;
    const char *cpus = joining_describe_cpus(arena, &error);
    if (!cpus) {
        g_printerr("craned: %s\n", error->message);
        return EXIT_FAILURE;
    }
    const Machine *machine = machine_describe(arena, &(LaunchPolicy)LAUNCH_POLICY__INIT);
    unsigned up = time(NULL) - machine->boot_time;
    printf("NodeName=%s %s RealMemory=%" PRIu64 "\nUpTime=%u-%02u:%02u:%02u\n",
           site_this_host(arena), cpus, machine->memory_mib, up / 86400, up / 3600 % 24,
           up / 60 % 60, up % 60);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    struct daemon_options options = daemon_parse_options(argc, argv, true);
    if (options.print_hardware)
        return print_hardware();
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GPtrArray) configs = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    struct craned self = {.arena = arena, .configs = configs, .open_files = raise_open_files()};
    self.has_just_booted = options.has_just_booted;
    if (options.conf_server &&
        !(self.conf_cache = joining_fetch_files(arena, &options, SLURM_CONF_CACHE,
                                                slurm_conf_site_of_server, &error))) {
        g_printerr("craned: %s\n", error->message);
        return EXIT_FAILURE;
    }
    if (self.conf_cache)
        options.conf = arena_printf(arena, "%s/slurm.conf", self.conf_cache);
    self.conf = slurm_conf_load(arena, options.conf, options.dir, &error);
    if (!self.conf) {
        slurm_conf_print_error("craned", error);
        return EXIT_FAILURE;
    }
    if (!choose_nodes(&self, &options, &error)) {
        g_printerr("craned: %s\n", error->message);
        return EXIT_FAILURE;
    }
    struct daemon *daemon = become_daemon(&self, options.foreground);
    self.logbook =
        (struct logbook){&self.loop, slurm_conf_read_site, options, .node = self.configs->pdata[0]};
    self.logbook.options.conf = g_intern_string(self.conf->site->conf_path);
    logbook_apply(&self.logbook, self.conf->site);
    log_info("craned %s is starting", PACKAGE_VERSION);
    slurm_conf_log(self.conf);
    if (!options.dir)
        outwait_slurm(&self, daemon);
    serve(&self, daemon);
    daemon_finish(daemon);
    return EXIT_SUCCESS;
}
