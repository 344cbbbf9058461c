/* cranescow: the adapter through which the SCOW portal reaches the cluster. */
#include <signal.h>
#include <stdlib.h>

#include "compat/slurm/conf/conf.h"
#include "compat/slurm/conf/keys.h"
#include "compat/slurm/conf/reader.h"
#include "compat/slurm/conf/refusal.h"
#include "compat/slurm/view/job_view.h"
#include "compat/slurm/view/states.h"
#include "contribs/scow/grpc/server.h"
#include "contribs/scow/peers.h"
#include "contribs/scow/routes.h"
#include "http/server.h"
#include "util/daemon.h"

#define USUAL_ADDRESS "127.0.0.1:8972"

static const int taken_signals[] = {SIGTERM, SIGINT, SIGHUP, SIGUSR2};

struct cranescow {
    Arena *arena;
    struct daemon_options options;
    const char *address;
    Peers *peers;
    Adapter adapter;
    uv_signal_t signals[G_N_ELEMENTS(taken_signals)];
};

static void append_output(GString *out, const Site *site, const JobRow *row, bool of_errors)
{
    g_autoptr(Viewer) viewer = viewer_create(NULL, site);
    JobView job;
    job_view_init(&job, viewer, row);
    (of_errors && *job.spec->error ? job_append_stderr : job_append_stdout)(&job, out);
}

static char *screen(int fd, void *arg)
{
    const struct cranescow *self = arg;
    return peers_screen(self->peers, fd);
}

static void serve_call(GrpcExchange *exchange, void *arg)
{
    struct cranescow *self = arg;
    scow_serve(&self->adapter, exchange);
}

static bool admit(const struct cranescow *self, const struct conf_file *file, const char *key,
                  bool (*add)(Peers *, const char *, GError **), GError **error)
{
    const struct conf_value *value = conf_given(file->latest, key);
    g_autoptr(GError) cause = NULL;
    return !value || add(self->peers, value->text, &cause) ||
           conf_fail(error, value->place, "%s: %s", key, cause->message);
}

static bool configure(struct cranescow *self, GError **error)
{
    const Site *site = self->adapter.site =
        slurm_conf_read_site(self->arena, self->options.conf, self->options.dir, error);
    const struct conf_file *file =
        site ? conf_file_read_beside(self->arena, &(struct conf_file){.path = site->conf_path},
                                     "crane.conf", &conf_crane_keys, error)
             : NULL;
    if (!file)
        return false;
    const char *address = conf_text(file->latest, "ScowListen");
    self->address = *address ? address : USUAL_ADDRESS;
    return admit(self, file, "ScowUsers", peers_admit_users, error) &&
           admit(self, file, "ScowNetworks", peers_admit_networks, error);
}

static struct daemon *become_daemon(const struct cranescow *self)
{
    const Site *site = self->adapter.site;
    const char *dir = self->options.dir;
    const char *work_dir = arena_printf(self->arena, "%s/scow", dir ? dir : site->controller_dir);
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
        .work_dir = work_dir,
        .outer_dir = dir ? NULL : site->state_dir,
        .pid_file = "",
        .log_file = arena_printf(self->arena, "%s/cranescow.log", dir ? dir : work_dir),
    });
}

static void on_signal(uv_signal_t *handle, int signal)
{
    if (signal == SIGTERM || signal == SIGINT)
        uv_stop(handle->loop);
    else
        log_reopen();
}

static void run(struct cranescow *self, struct daemon *daemon, uv_loop_t *loop)
{
    g_autoptr(GError) error = NULL;
    const struct grpc_service service = {screen, LANE_COUNT, scow_choose_lane, serve_call, self};
    int listener = http_listen(self->address, &error);
    GrpcServer *server = listener < 0 ? NULL : grpc_server_start(loop, listener, &service, &error);
    if (!server)
        daemon_fail(daemon, arena_printf(self->arena, "ScowListen: %s", error->message));
    for (size_t i = 0; i < G_N_ELEMENTS(taken_signals); i++) {
        uv_signal_init(loop, &self->signals[i]);
        uv_signal_start(&self->signals[i], on_signal, taken_signals[i]);
    }
    log_info("cranescow %s listens on %s", PACKAGE_VERSION, self->address);
    daemon_ready(daemon);
    uv_run(loop, UV_RUN_DEFAULT);
    log_info("exiting");
    grpc_server_stop(server);
    for (size_t i = 0; i < G_N_ELEMENTS(taken_signals); i++)
        uv_close((uv_handle_t *)&self->signals[i], NULL);
    uv_run(loop, UV_RUN_DEFAULT);
}

int main(int argc, char **argv)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(Peers) peers = peers_create();
    g_autoptr(GError) error = NULL;
    struct cranescow self = {arena, daemon_parse_options(argc, argv, false), .peers = peers,
                             .adapter.dialect = {slurm_append_reason, append_output}};
    if (!configure(&self, &error)) {
        slurm_conf_explain_error("cranescow", error);
        return EXIT_FAILURE;
    }
    struct daemon *daemon = become_daemon(&self);
    uv_loop_t loop;
    int failure = uv_loop_init(&loop);
    if (failure)
        daemon_fail(daemon, uv_strerror(failure));
    run(&self, daemon, &loop);
    uv_loop_close(&loop);
    daemon_finish(daemon);
    return EXIT_SUCCESS;
}
