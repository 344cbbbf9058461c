/* cranedbd: accounting. */
#include <signal.h>
#include <stdlib.h>

#include "compat/slurm/conf/conf.h"
#include "compat/slurm/conf/dbd.h"
#include "dbd/service.h"
#include "util/daemon.h"

static const int taken_signals[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR2};

struct cranedbd {
    struct daemon_options options;
    Arena *arena; /* holds every configuration that has been read */
    const struct slurm_dbd_conf *conf;
    struct service *service;
    uv_signal_t signals[G_N_ELEMENTS(taken_signals)];
};

static void start_logging(const struct cranedbd *self)
{
    const struct dbd_settings *settings = &self->conf->settings;
    log_configure((struct log_setup){settings->log_file,
                                     daemon_log_level(&self->options, settings->log_level),
                                     settings->syslog_level, settings->log_stamp});
    slurm_conf_log(&self->conf->remarks);
}

static void reload(struct cranedbd *self)
{
    g_autoptr(GError) error = NULL;
    const struct slurm_dbd_conf *conf = slurm_dbd_conf_load(
        self->arena, self->conf->remarks.site->conf_path, self->options.dir, &error);
    if (!conf) {
        log_error("the settings stay as they were: %s", error->message);
        return;
    }
    self->conf = conf;
    start_logging(self);
    service_change_settings(self->service, &conf->settings);
}

static void on_signal(uv_signal_t *handle, int signal)
{
    struct cranedbd *self = handle->data;
    if (signal == SIGTERM || signal == SIGINT)
        uv_stop(handle->loop);
    else
        log_reopen();
    if (signal == SIGHUP)
        reload(self);
}

static struct daemon *become_daemon(const struct cranedbd *self)
{
    const Site *site = self->conf->remarks.site;
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    return daemon_start(&(struct daemon_setup){
        .foreground = self->options.foreground,
        .user = site->controller_user,
        .run_dir = site->run_dir,
        .run_owner = site->controller_user,
        .private_run_dir = site->personal,
        .work_dir = site->accounting_dir,
        .outer_dir = self->options.dir ? NULL : site->state_dir,
        .pid_file = self->conf->settings.pid_file,
        .log_file = self->conf->settings.log_file,
    });
}

/* It is ready before it has a database: questions wait for that, and nothing else does. */
static void serve(struct cranedbd *self)
{
    struct daemon *daemon = become_daemon(self);
    uv_loop_t loop;
    int failure = uv_loop_init(&loop);
    if (failure)
        daemon_fail(daemon, uv_strerror(failure));
    for (size_t i = 0; i < G_N_ELEMENTS(taken_signals); i++) {
        uv_signal_init(&loop, &self->signals[i]);
        self->signals[i].data = self;
        uv_signal_start(&self->signals[i], on_signal, taken_signals[i]);
    }
    daemon_ready(daemon);
    log_info("cranedbd %s is starting", PACKAGE_VERSION);
    start_logging(self);
    self->service = service_create(&loop, self->conf->remarks.site, &self->conf->settings);
    uv_run(&loop, UV_RUN_DEFAULT);
    log_info("exiting");
    for (size_t i = 0; i < G_N_ELEMENTS(taken_signals); i++)
        uv_close((uv_handle_t *)&self->signals[i], NULL);
    service_destroy(self->service);
    uv_loop_close(&loop);
    daemon_finish(daemon);
}

int main(int argc, char **argv)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GError) error = NULL;
    struct cranedbd self = {daemon_parse_options(argc, argv, false), .arena = arena};
    self.conf = slurm_dbd_conf_load(arena, self.options.conf, self.options.dir, &error);
    if (!self.conf) {
        slurm_conf_explain_error("cranedbd", error);
        return EXIT_FAILURE;
    }
    serve(&self);
    return EXIT_SUCCESS;
}
