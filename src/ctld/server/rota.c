#include "ctld/server/rota.h"

#include <fcntl.h>
#include <unistd.h>

#include "ctld/failover/porter.h"
#include "ctld/failover/tenure.h"
#include "ctld/scripts/child.h"
#include "ctld/server/standby.h"
#include "model/site.h"
#include "util/error.h"
#include "util/log.h"

enum {
    PROGRAM_SECONDS = 60
};

struct life {
    struct rota *rota;
    const Site *site;
    struct office *office;
    struct porter *porter;
    GThreadPool *programs; /* of one thread, so that they run in order */
    Arena *configuration;  /* holds rota->setup.cluster, once that has been read again */
    bool is_ready;
    bool has_led;
};

static void run_program(void *path, void *arg G_GNUC_UNUSED)
{
    struct script script = {(char *[]){path, NULL}, environ, .seconds = PROGRAM_SECONDS};
    static const atomic_bool unwanted;
    struct script_result result;
    child_run(&script, &unwanted, &result);
    if (result.problem)
        log_error("%s %s", (char *)path, result.problem);
    g_free(result.problem);
}

static void start_program(const struct life *life, char *path)
{
    if (*path)
        g_thread_pool_push(life->programs, path, NULL);
}

static void become_ready(struct life *life)
{
    if (!life->is_ready)
        life->rota->on_ready(life->rota->arg);
    life->is_ready = true;
}

static void on_rested(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

/* The loop runs only for the caller's signals. */
static void rest(uv_loop_t *loop, uint64_t ms)
{
    uv_timer_t timer;
    uv_timer_init(loop, &timer);
    uv_update_time(loop);
    uv_timer_start(&timer, on_rested, ms, 0);
    uv_run(loop, UV_RUN_DEFAULT);
    uv_close((uv_handle_t *)&timer, NULL);
    uv_run(loop, UV_RUN_NOWAIT);
}

/* Not at the takeover itself, when the files may be on a machine that has just died. */
static void read_configuration(struct life *life)
{
    struct server_setup *setup = &life->rota->setup;
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GError) error = NULL;
    const Cluster *cluster = setup->reload(arena, setup->reload_arg, &error);
    if (!cluster) {
        log_warning("%s", error->message);
        return;
    }
    setup->cluster = cluster;
    g_clear_pointer(&life->configuration, arena_destroy);
    life->configuration = g_steal_pointer(&arena);
}

static enum standby_news stand_by(struct life *life, struct succession *succession, GError **error)
{
    life->porter = porter_create(life->site, error);
    if (!life->porter)
        return STANDBY_FAILS;
    struct standby *standby = standby_create(life->office, life->has_led);
    enum standby_news news = STANDBY_WAITS;
    while (news <= STANDBY_IS_BUSY && !life->rota->is_stopping) {
        news = standby_step(standby, succession, error);
        if (news == STANDBY_WAITS && standby_take_reconfiguration(standby) && life->is_ready)
            read_configuration(life);
        if (news == STANDBY_WAITS)
            become_ready(life);
        if (news <= STANDBY_IS_BUSY)
            rest(life->rota->loop, news == STANDBY_WAITS ? OFFICE_POLL_US / 1000 : 1);
    }
    standby_destroy(standby);
    return news;
}

static struct server *create_server(struct life *life, struct succession *succession,
                                    GError **error)
{
    struct server_setup setup = life->rota->setup;
    setup.succession = succession;
    porter_stop_listening(life->porter);
    struct server *server = server_create(life->rota->loop, &setup, error);
    g_clear_pointer(&life->porter, porter_destroy);
    return server;
}

static bool serve(struct life *life, struct succession *succession, GError **error)
{
    struct rota *rota = life->rota;
    rota->server = create_server(life, succession, error);
    if (!rota->server)
        return false;
    log_info("%s leads", life->office->host);
    life->has_led = true;
    start_program(life, life->site->failover->on_program);
    become_ready(life);
    uv_run(rota->loop, UV_RUN_DEFAULT);
    start_program(life, life->site->failover->off_program);
    return server_destroy(g_steal_pointer(&rota->server));
}

/* The lead's loss explains any failure. What is left on the loop would outlive its server. */
static bool lead(struct life *life, struct succession *succession, GError **error)
{
    struct rota *rota = life->rota;
    g_autoptr(GError) cause = NULL;
    bool is_sound = serve(life, succession, &cause);
    bool lacks_room = g_error_matches(cause, CRANE_ERROR, ENOSPC);
    enum offer offer = succession->stops_cluster ? OFFER_TO_STOP : OFFER_TO_ANY;
    bool was_held = tenure_end(succession->tenure, offer) && !lacks_room;
    if (lacks_room)
        log_error("%s", cause->message);
    rota->is_stopping |= was_held || succession->stops;
    if (was_held && cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    if (was_held)
        return is_sound;
    log_warning("%s no longer leads", life->office->host);
    return rota->is_stopping || !uv_loop_alive(rota->loop) ||
           fail(error, "it cannot stand by, since some of its work has not ended");
}

static bool alternate(struct life *life, GError **error)
{
    while (!life->rota->is_stopping) {
        struct succession succession;
        enum standby_news news = stand_by(life, &succession, error);
        if (news != STANDBY_LEADS)
            return news != STANDBY_FAILS;
        if (!lead(life, &succession, error))
            return false;
    }
    return true;
}

/* A controller that thinks it is the only one locks this file for itself. */
static int share_directory(const char *dir, GError **error)
{
    g_autofree char *path = g_build_filename(dir, "lock", NULL);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd >= 0 && fcntl(fd, F_SETLK, &(struct flock){.l_type = F_RDLCK}) == 0)
        return fd;
    if (fd >= 0 && (errno == EAGAIN || errno == EACCES))
        g_set_error(error, CRANE_ERROR, 0,
                    "%s is in use by a controller that knows of no other: restart that one first",
                    dir);
    else
        error_set_errno(error, "cannot lock %s", path);
    if (fd >= 0)
        close(fd);
    return -1;
}

static bool live(struct life *life, GError **error)
{
    const Site *site = life->site;
    life->office =
        (site->failover->n_etcd ? office_create_in_etcd : office_create_in_directory)(site, error);
    if (!life->office)
        return false;
    life->office->host = site->controllers[site_rank_here(site)]->host;
    life->programs = g_thread_pool_new(run_program, NULL, 1, false, NULL);
    bool is_sound = alternate(life, error);
    g_clear_pointer(&life->porter, porter_destroy);
    g_clear_pointer(&life->configuration, arena_destroy);
    g_thread_pool_free(life->programs, false, true);
    life->office->kind->destroy(life->office);
    return is_sound;
}

bool rota_serve(struct rota *rota, GError **error)
{
    struct life life = {.rota = rota, .site = rota->setup.site};
    if (site_rank_here(life.site) == NO_RANK)
        return fail(error, "this machine, %s, is none of the cluster's controllers",
                    g_get_host_name());
    if (life.site->failover->n_etcd)
        return live(&life, error);
    int lock_fd = share_directory(life.site->state_dir, error);
    bool is_sound = lock_fd >= 0 && live(&life, error);
    if (lock_fd >= 0)
        close(lock_fd);
    return is_sound;
}
