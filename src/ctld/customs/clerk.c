#include "ctld/customs/clerk.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctld/server/handlers.h"
#include "util/log.h"

struct deferred {
    uint64_t after; /* this record */
    GBytes *errand;
};

struct clerk {
    struct server *server;
    const char *duty;
    struct clerk_owner owner;
    struct link *link; /* NULL while it has no process. Its data is the clerk, until it is let go */
    pid_t pid;
    GArray *unreaped; /* pids */
    bool is_briefed;
    GQueue deferred;
    size_t deferred_bytes;
};

struct clerk *clerk_create(struct server *server, const char *duty, struct clerk_owner owner)
{
    struct clerk *clerk = g_new(struct clerk, 1);
    *clerk =
        (struct clerk){server, duty, owner, .unreaped = g_array_new(false, false, sizeof(pid_t))};
    return clerk;
}

static void let_go(struct clerk *clerk)
{
    if (!clerk->link)
        return;
    link_set_data(clerk->link, NULL);
    link_close(g_steal_pointer(&clerk->link));
    g_array_append_val(clerk->unreaped, clerk->pid);
}

void clerk_kill(struct clerk *clerk)
{
    if (clerk->link)
        kill(-clerk->pid, SIGKILL);
    let_go(clerk);
}

static void on_open(struct link *link, void *clerk)
{
    link_set_data(link, clerk);
}

static void on_frame(struct link *link, const struct frame *frame, void *arg G_GNUC_UNUSED)
{
    const struct clerk *clerk = link_data(link);
    if (clerk && clerk->owner.on_frame)
        clerk->owner.on_frame(frame, clerk->owner.arg);
}

static void on_close(struct link *link, const char *cause G_GNUC_UNUSED, void *arg G_GNUC_UNUSED)
{
    struct clerk *clerk = link_data(link);
    if (!clerk)
        return;
    log_sparingly(LOG_LEVEL_ERROR, "the clerk for %s has died", clerk->duty);
    clerk_kill(clerk);
    if (clerk->owner.on_death)
        clerk->owner.on_death(clerk->owner.arg);
}

/* The result is an errno. */
static int spawn(struct clerk *clerk, int socket)
{
    char *arguments[] = {(char *)clerk->server->setup.clerk_program, (char *)clerk->duty, NULL};
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    int failure = posix_spawn(&clerk->pid, arguments[0], &files, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

static bool start(struct clerk *clerk)
{
    static const struct link_handlers handlers = {on_open, on_frame, on_close};
    int ends[2] = {-1, -1};
    int failure = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0
                      ? errno
                      : spawn(clerk, ends[1]);
    close(ends[1]);
    if (failure) {
        log_sparingly(LOG_LEVEL_ERROR, "cannot start %s for %s: %s",
                      clerk->server->setup.clerk_program, clerk->duty, g_strerror(failure));
        close(ends[0]);
        return false;
    }
    clerk->is_briefed = false;
    clerk->link = link_adopt(clerk->server->loop, ends[0], &handlers, clerk);
    return true;
}

static void brief(struct clerk *clerk)
{
    g_autoptr(Arena) arena = arena_create();
    GetCluster get = GET_CLUSTER__INIT;
    get.with_annex = true;
    struct call call = {
        .caller.is_admin = true,
        .arena = arena,
        .request = &(Request){.call_case = REQUEST__CALL_GET_CLUSTER, .get_cluster = &get}};
    handle_get_cluster(clerk->server, &call, NULL);
    struct log_setup log = log_get_setup();
    Site site = *clerk->server->setup.site;
    site.controller_log_file = (char *)log.file;
    site.controller_log_level = log.level;
    site.controller_syslog_level = log.syslog_level;
    site.log_stamp = (char *)log.stamp;
    Briefing briefing = BRIEFING__INIT;
    briefing.cluster = call.reply.cluster;
    briefing.site = &site;
    link_send(clerk->link, FRAME_ORDER, 0, &ERRAND(BRIEFING, briefing, &briefing).base);
    clerk->is_briefed = true;
}

bool clerk_send(struct clerk *clerk, GBytes *errand)
{
    if (!clerk->link && !start(clerk))
        return false;
    if (!clerk->is_briefed)
        brief(clerk);
    link_send_packed(clerk->link, FRAME_ORDER, 0, g_bytes_get_data(errand, NULL),
                     g_bytes_get_size(errand));
    return true;
}

GBytes *errand_pack(const Errand *errand)
{
    uint8_t *packed = g_malloc(errand__get_packed_size(errand));
    return g_bytes_new_take(packed, errand__pack(errand, packed));
}

void clerk_defer(struct clerk *clerk, const Errand *errand)
{
    if (clerk->deferred_bytes + (clerk->link ? link_backlog(clerk->link) : 0) > MAX_CLERK_BYTES) {
        log_sparingly(LOG_LEVEL_ERROR, "the clerk for %s is %d bytes behind: an errand is dropped",
                      clerk->duty, MAX_CLERK_BYTES);
        return;
    }
    struct deferred *item = g_new(struct deferred, 1);
    *item = (struct deferred){journal_last_appended(clerk->server->journal), errand_pack(errand)};
    clerk->deferred_bytes += g_bytes_get_size(item->errand);
    g_queue_push_tail(&clerk->deferred, item);
}

static void drop_first(struct clerk *clerk)
{
    g_autofree struct deferred *item = g_queue_pop_head(&clerk->deferred);
    clerk->deferred_bytes -= g_bytes_get_size(item->errand);
    g_bytes_unref(item->errand);
}

void clerk_outdate(struct clerk *clerk)
{
    clerk->is_briefed = false;
}

void clerk_tend(struct clerk *clerk)
{
    if (clerk->link && !clerk->is_briefed)
        brief(clerk);
    for (const struct deferred *item;
         (item = g_queue_peek_head(&clerk->deferred)) &&
         item->after <= journal_last_durable(clerk->server->journal);) {
        clerk_send(clerk, item->errand);
        drop_first(clerk);
    }
    for (guint i = clerk->unreaped->len; i-- > 0;) {
        if (waitpid(g_array_index(clerk->unreaped, pid_t, i), NULL, WNOHANG))
            g_array_remove_index_fast(clerk->unreaped, i);
    }
}

void clerk_destroy(struct clerk *clerk)
{
    while (clerk->deferred.length)
        drop_first(clerk);
    let_go(clerk);
    g_array_unref(clerk->unreaped);
    g_free(clerk);
}
