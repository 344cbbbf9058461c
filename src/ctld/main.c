/* cranectld: the controller. */
#include <mimalloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "compat/lsf/conf/elims.h"
#include "compat/slurm/conf/conf.h"
#include "compat/slurm/launch/site_scripts.h"
#include "compat/slurm/token/token.h"
#include "ctld/scripts/child.h"
#include "ctld/server/rota.h"
#include "ctld/server/server.h"
#include "ctld/server/snapshots.h"
#include "util/daemon.h"
#include "util/error.h"
#include "util/install.h"
#include "util/message.h"

enum {
    FILTER_CHECK_SECONDS = 30,
    WRITER_NICENESS = 10, /* a snapshot can wait, and answers cannot */
};

static const int taken_signals[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR2};

struct cranectld {
    struct daemon_options options;
    Site *site;
    char *clerk;
    struct daemon *daemon;
    struct rota rota; /* a sole controller only ever leads */
    uv_signal_t signals[G_N_ELEMENTS(taken_signals)];
};

static int write_snapshot(const char *dir, const char *through)
{
    g_autoptr(GError) error = NULL;
    guint64 sequence;
    prctl(PR_SET_NAME, "cranectld");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + WRITER_NICENESS);
    if (g_ascii_string_to_unsigned(through, 10, 1, UINT64_MAX, &sequence, &error) &&
        snapshots_write(dir, sequence, &error))
        return EXIT_SUCCESS;
    log_error("%s", error->message);
    return EXIT_FAILURE;
}

static void configure_log(const struct cranectld *self, const Site *site)
{
    log_configure((struct log_setup){site->controller_log_file,
                                     daemon_log_level(&self->options, site->controller_log_level),
                                     site->controller_syslog_level, site->log_stamp});
}

/* A filter that cannot be loaded would refuse every job. */
static bool check_filter(const struct cranectld *self, const Cluster *cluster, GError **error)
{
    static const atomic_bool unwanted;
    char *path = cluster->policy->customs->filter_script;
    if (!*path)
        return true;
    struct script_result result;
    child_run(&(struct script){(char *[]){self->clerk, "check", path, cluster->name, NULL}, environ,
                               .seconds = FILTER_CHECK_SECONDS},
              &unwanted, &result);
    g_autofree char *problem = result.problem;
    const char *cause = strstr(result.output, "lua: ");
    return !problem || fail(error, "%s cannot be loaded: %s", path,
                            cause ? g_strchomp((char *)cause) : problem);
}

static const Cluster *reload(Arena *arena, const void *arg, GError **error)
{
    const struct cranectld *self = arg;
    const struct slurm_conf *conf =
        slurm_conf_load(arena, self->site->conf_path, self->options.dir, error);
    if (!conf || !check_filter(self, conf->cluster, error))
        return NULL;
    configure_log(self, conf->site);
    slurm_conf_log(conf);
    return conf->cluster;
}

static void on_signal(uv_signal_t *handle, int signal)
{
    struct cranectld *self = handle->data;
    self->rota.is_stopping |= signal == SIGTERM || signal == SIGINT;
    if (self->rota.is_stopping)
        uv_stop(handle->loop);
    else if (self->rota.server)
        server_reopen_logs(self->rota.server);
    else
        log_reopen();
    if (signal == SIGHUP && self->rota.server)
        server_reconfigure(self->rota.server);
}

static void take_signals(struct cranectld *self, uv_loop_t *loop)
{
    for (size_t i = 0; i < G_N_ELEMENTS(taken_signals); i++) {
        uv_signal_init(loop, &self->signals[i]);
        self->signals[i].data = self;
        uv_signal_start(&self->signals[i], on_signal, taken_signals[i]);
        uv_unref((uv_handle_t *)&self->signals[i]);
    }
}

static struct daemon *become_daemon(const struct cranectld *self)
{
    const Site *site = self->site;
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return daemon_start(&(struct daemon_setup){
        .foreground = self->options.foreground,
        .user = site->controller_user,
        .run_dir = site->run_dir,
        .run_owner = site->controller_user,
        .private_run_dir = site->personal,
        .work_dir = site->controller_dir,
        .outer_dir = site->state_dir,
        .pid_file = site->controller_pid_file,
        .log_file = site->controller_log_file,
    });
}

static void release_signals(struct cranectld *self)
{
    log_info("exiting: running jobs go on");
    for (size_t i = 0; i < G_N_ELEMENTS(taken_signals); i++)
        uv_close((uv_handle_t *)&self->signals[i], NULL);
}

static void on_ready(void *arg)
{
    const struct cranectld *self = arg;
    g_autoptr(GError) error = NULL;
    if (!lsf_start_elims(self->site, "", &error))
        log_error("%s", error->message);
    daemon_ready(self->daemon);
}

static bool serve_alone(struct cranectld *self, Arena *arena)
{
    struct rota *rota = &self->rota;
    g_autoptr(GError) error = NULL;
    rota->server = server_create(rota->loop, &rota->setup, &error);
    if (!rota->server)
        daemon_fail(self->daemon, error->message);
    arena_destroy(arena);
    take_signals(self, rota->loop);
    on_ready(self);
    uv_run(rota->loop, UV_RUN_DEFAULT);
    release_signals(self);
    return server_destroy(rota->server);
}

static bool serve_by_rota(struct cranectld *self, Arena *arena)
{
    g_autoptr(GError) error = NULL;
    take_signals(self, self->rota.loop);
    bool sound = rota_serve(&self->rota, &error);
    if (error)
        daemon_fail(self->daemon, error->message);
    bool is_settled = !uv_loop_alive(self->rota.loop);
    release_signals(self);
    if (is_settled)
        uv_run(self->rota.loop, UV_RUN_NOWAIT);
    arena_destroy(arena);
    return sound;
}

/* It takes the arena of the configuration, which can be large. */
static bool serve(struct cranectld *self, const struct slurm_conf *conf, Arena *arena)
{
    static uv_loop_t loop;
    self->daemon = become_daemon(self);
    g_autoptr(GError) error = NULL;
    configure_log(self, self->site);
    log_info("cranectld %s is starting", PACKAGE_VERSION);
    slurm_conf_log(conf);
    if (!check_filter(self, conf->cluster, &error))
        daemon_fail(self->daemon, error->message);
    int failure = uv_loop_init(&loop);
    if (failure)
        daemon_fail(self->daemon, uv_strerror(failure));
    self->rota = (struct rota){.loop = &loop, .on_ready = on_ready, .arg = self};
    self->rota.setup = (struct server_setup){
        .site = self->site,
        .cluster = conf->cluster,
        .reload = reload,
        .reload_arg = self,
        .issue_token = token_issue,
        .scripts = &slurm_script_dialect,
        .clerk_program = self->clerk,
    };
    bool sound = (self->site->failover ? serve_by_rota : serve_alone)(self, arena);
    uv_loop_close(&loop);
    daemon_finish(self->daemon);
    return sound;
}

/* With millions of jobs, faults and address translation would take a fifth of its time. The start
 * of the heap is already mapped, so a small controller stays small. */
static void use_huge_pages(void)
{
#ifndef __SANITIZE_ADDRESS__
    mi_option_enable(mi_option_large_os_pages);
#endif
}

int main(int argc, char **argv)
{
    use_huge_pages();
    if (argc == 4 && strcmp(argv[1], SNAPSHOT_OPTION) == 0)
        return write_snapshot(argv[2], argv[3]);
    /* It lasts until the process ends, since a reload that hangs is abandoned. */
    static struct cranectld self;
    self.options = daemon_parse_options(argc, argv, false);
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GError) error = NULL;
    const struct slurm_conf *conf =
        slurm_conf_load(arena, self.options.conf, self.options.dir, &error);
    if (!conf) {
        slurm_conf_print_error("cranectld", error);
        return EXIT_FAILURE;
    }
    self.site = message_clone(conf->site);
    self.clerk = install_path("lib/crane/crane-clerk");
    return serve(&self, conf, g_steal_pointer(&arena)) ? EXIT_SUCCESS : EXIT_FAILURE;
}
