/* cranegw: the gateway, through which programs that are not Crane's reach it. */
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "compat/slurm/conf/conf.h"
#include "compat/slurm/gateway/gateway.h"
#include "compat/slurm/rest/rest.h"
#include "metrics/metrics.h"
#include "util/daemon.h"
#include "web/web.h"

static const int taken_signals[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR2};

struct cranegw {
    struct daemon_options options;
    const struct slurm_conf *conf;
    uv_signal_t signals[G_N_ELEMENTS(taken_signals)];
};

static void on_signal(uv_signal_t *handle, int signal)
{
    if (signal == SIGTERM || signal == SIGINT)
        uv_stop(handle->loop);
    else
        log_reopen();
}

static void take_signals(struct cranegw *self, uv_loop_t *loop)
{
    for (size_t i = 0; i < G_N_ELEMENTS(taken_signals); i++) {
        uv_signal_init(loop, &self->signals[i]);
        self->signals[i].data = self;
        uv_signal_start(&self->signals[i], on_signal, taken_signals[i]);
    }
}

static struct daemon *become_daemon(const struct cranegw *self)
{
    const Site *site = self->conf->site;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    log_configure((struct log_setup){"",
                                     daemon_log_level(&self->options, site->controller_log_level),
                                     site->controller_syslog_level, site->log_stamp});
    return daemon_start(&(struct daemon_setup){
        .foreground = self->options.foreground,
        .user = site->controller_user,
        .run_dir = site->run_dir,
        .run_owner = site->controller_user,
        .private_run_dir = site->personal,
        .work_dir = self->conf->gateway.dir,
        .outer_dir = self->options.dir ? NULL : site->state_dir,
        .pid_file = "",
        .log_file = self->conf->gateway.log_file,
    });
}

static struct metrics_port *open_metrics(const struct slurm_conf *conf, struct daemon *daemon)
{
    g_autoptr(GError) error = NULL;
    const char *address = conf->gateway.rest.metrics_address;
    struct metrics_port *port =
        address ? metrics_port_open(conf->site, address, conf->gateway.dir, &error) : NULL;
    if (error) {
        g_prefix_error(&error, "MetricsListen: ");
        daemon_fail(daemon, error->message);
    }
    return port;
}

static void serve(struct cranegw *self)
{
    g_autoptr(GError) error = NULL;
    struct daemon *daemon = become_daemon(self);
    uv_loop_t loop;
    int failure = uv_loop_init(&loop);
    if (failure)
        daemon_fail(daemon, uv_strerror(failure));
    take_signals(self, &loop);
    log_info("cranegw %s is starting", PACKAGE_VERSION);
    Gateway *gateway = gateway_create(&loop, self->conf);
    if (!gateway_listen(gateway, &error))
        daemon_fail(daemon, error->message);
    RestApi *rest = rest_api_start(self->conf, &error);
    if (!rest)
        daemon_fail(daemon, error->message);
    struct metrics_port *metrics = open_metrics(self->conf, daemon);
    Web *web = web_start(&loop, self->conf, &error);
    if (!web)
        daemon_fail(daemon, error->message);
    daemon_ready(daemon);
    uv_run(&loop, UV_RUN_DEFAULT);
    log_info("exiting");
    g_clear_pointer(&metrics, metrics_port_close);
    web_stop(web);
    rest_api_stop(rest);
    gateway_destroy(gateway);
    for (size_t i = 0; i < G_N_ELEMENTS(taken_signals); i++)
        uv_close((uv_handle_t *)&self->signals[i], NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    daemon_finish(daemon);
}

int main(int argc, char **argv)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GError) error = NULL;
    struct cranegw self = {.options = daemon_parse_options(argc, argv, false)};
    self.conf = slurm_conf_load(arena, self.options.conf, self.options.dir, &error);
    if (!self.conf) {
        slurm_conf_explain_error("cranegw", error);
        return EXIT_FAILURE;
    }
    serve(&self);
    return EXIT_SUCCESS;
}
