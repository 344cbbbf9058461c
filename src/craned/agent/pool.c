#include "craned/agent/pool.h"

#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "craned/agent/handle.h"
#include "craned/step/wire.h"
#include "util/error.h"

#define KEPT_IDLE 2
#define TRIM_AFTER_MS 10000

struct supervisor {
    uv_pipe_t pipe;
    struct pool *pool;
    GQueue *queue; /* the pool's that it is in */
    GList place;
    pid_t pid;
    bool retires; /* as does one that is adopted, since it may be of another version */
    bool has_visitors;
    uid_t user; /* of those */
    void *holder;
    GByteArray *input;
};

struct pool {
    uv_loop_t *loop;
    char *program;
    int spool;
    const struct pool_handlers *handlers;
    void *arg;
    GQueue starting;
    GQueue idle; /* the last used first */
    GQueue lent;
    GQueue lingering; /* given back, but not yet idle */
    uv_timer_t *trim_timer;
    uv_signal_t *child_signal;
    char read_buffer[4096];
};

static void move_to(struct supervisor *supervisor, GQueue *queue)
{
    if (supervisor->queue)
        g_queue_unlink(supervisor->queue, &supervisor->place);
    supervisor->queue = queue;
    if (queue)
        g_queue_push_head_link(queue, &supervisor->place);
}

static void on_closed(uv_handle_t *handle)
{
    struct supervisor *supervisor = handle->data;
    g_byte_array_unref(supervisor->input);
    g_free(supervisor);
}

static void let_go(struct supervisor *supervisor)
{
    move_to(supervisor, NULL);
    uv_close((uv_handle_t *)&supervisor->pipe, on_closed);
}

static void note_exit(struct supervisor *supervisor, const char *cause)
{
    struct pool *pool = supervisor->pool;
    GQueue *queue = supervisor->queue;
    let_go(supervisor);
    if (queue == &pool->starting) {
        g_autofree char *text = g_strdup_printf("%s did not start: %s", pool->program, cause);
        pool->handlers->on_failure(text, pool->arg);
        return;
    }
    unlink(wire_address(pool->spool, supervisor->pid).sun_path);
    if (queue == &pool->lent)
        pool->handlers->on_loss(supervisor->holder);
}

static void take_event(struct supervisor *supervisor, const Event *event)
{
    struct pool *pool = supervisor->pool;
    bool is_starting = supervisor->queue == &pool->starting;
    bool is_lent = supervisor->queue == &pool->lent;
    if (is_starting && event->what_case == EVENT__WHAT_STARTED && *event->started) {
        note_exit(supervisor, event->started);
    } else if (is_starting && event->what_case == EVENT__WHAT_STARTED) {
        pool_give_back(supervisor);
        pool->handlers->on_idle(pool->arg);
    } else if (is_lent && event->what_case == EVENT__WHAT_SAVED) {
        pool->handlers->on_outcome(supervisor->holder, event->saved, true);
    } else if (is_lent && event->what_case == EVENT__WHAT_UNSAVED) {
        pool->handlers->on_outcome(supervisor->holder, event->unsaved, false);
    } else if (is_lent &&
               (event->what_case == EVENT__WHAT_OPENED || event->what_case == EVENT__WHAT_STUCK)) {
        pool->handlers->on_news(supervisor->holder, event);
    } else if (event->what_case == EVENT__WHAT_COPYING && pool->handlers->on_copying) {
        pool->handlers->on_copying(event->copying, pool->arg);
    } else if (event->what_case == EVENT__WHAT_IDLE) {
        supervisor->has_visitors = false;
        if (supervisor->queue != &pool->lingering)
            return;
        pool_give_back(supervisor);
        pool->handlers->on_idle(pool->arg);
    }
}

static void take_input(struct supervisor *supervisor)
{
    GByteArray *input = supervisor->input;
    while (supervisor->queue && input->len >= WIRE_HEADER_SIZE) {
        uint32_t length;
        memcpy(&length, input->data, WIRE_HEADER_SIZE);
        if (input->len - WIRE_HEADER_SIZE < length)
            return;
        Event *event = event__unpack(NULL, length, input->data + WIRE_HEADER_SIZE);
        g_byte_array_remove_range(input, 0, WIRE_HEADER_SIZE + length);
        if (event) {
            take_event(supervisor, event);
            event__free_unpacked(event, NULL);
        }
    }
}

static void lend_buffer(uv_handle_t *handle, size_t wanted G_GNUC_UNUSED, uv_buf_t *buffer)
{
    struct pool *pool = ((struct supervisor *)handle->data)->pool;
    *buffer = uv_buf_init(pool->read_buffer, sizeof pool->read_buffer);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    struct supervisor *supervisor = stream->data;
    if (count < 0) {
        note_exit(supervisor, "it exited");
        return;
    }
    g_byte_array_append(supervisor->input, (const uint8_t *)buffer->base, count);
    take_input(supervisor);
}

static struct supervisor *attach(struct pool *pool, int fd, pid_t pid, GQueue *queue)
{
    struct supervisor *supervisor = g_new(struct supervisor, 1);
    *supervisor = (struct supervisor){
        .pool = pool, .place.data = supervisor, .pid = pid, .input = g_byte_array_new()};
    uv_pipe_init(pool->loop, &supervisor->pipe, false);
    supervisor->pipe.data = supervisor;
    uv_pipe_open(&supervisor->pipe, fd);
    uv_read_start((uv_stream_t *)&supervisor->pipe, lend_buffer, on_read);
    move_to(supervisor, queue);
    return supervisor;
}

/* In a session of its own, with nothing open but the wire. Returns an errno. */
static int spawn(const struct pool *pool, int wire, pid_t *pid)
{
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addfchdir_np(&files, pool->spool);
    posix_spawn_file_actions_adddup2(&files, wire, WIRE_FD);
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, WIRE_FD + 1);
    char *arguments[] = {basename(pool->program), NULL};
    int failure = posix_spawn(pid, pool->program, &files, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

static bool start_one(struct pool *pool, GError **error)
{
    int ends[2];
    pid_t pid;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot make a socket for a supervisor");
    int failure = spawn(pool, ends[1], &pid);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        return fail(error, "cannot start %s: %s", pool->program, g_strerror(failure));
    }
    attach(pool, ends[0], pid, &pool->starting);
    return true;
}

bool pool_provide(struct pool *pool, size_t count, GError **error)
{
    return pool->starting.length || pool->idle.length >= count || start_one(pool, error);
}

struct supervisor *pool_lend(struct pool *pool, void *holder)
{
    struct supervisor *supervisor = g_queue_peek_head(&pool->idle);
    if (supervisor) {
        supervisor->holder = holder;
        move_to(supervisor, &pool->lent);
    }
    return supervisor;
}

bool pool_adopt(struct pool *pool, pid_t pid, void *holder, struct supervisor **adopted,
                GError **error)
{
    struct sockaddr_un address = wire_address(pool->spool, pid);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return fail_errno(error, "cannot make a socket for a supervisor");
    if (connect(fd, (struct sockaddr *)&address, sizeof address) < 0) {
        bool is_gone =
            errno == ENOENT || errno == ECONNREFUSED ||
            fail_errno(error, "cannot connect to the supervisor with process id %d", pid);
        close(fd);
        if (is_gone)
            unlink(address.sun_path);
        *adopted = NULL;
        return is_gone;
    }
    *adopted = attach(pool, fd, pid, &pool->lent);
    (*adopted)->retires = true;
    (*adopted)->holder = holder;
    return true;
}

static void trim(uv_timer_t *timer)
{
    struct pool *pool = timer->data;
    while (pool->idle.length > KEPT_IDLE)
        let_go(g_queue_peek_tail(&pool->idle));
}

void pool_give_back(struct supervisor *supervisor)
{
    struct pool *pool = supervisor->pool;
    if (supervisor->retires) {
        let_go(supervisor);
        return;
    }
    move_to(supervisor, supervisor->has_visitors ? &pool->lingering : &pool->idle);
    if (pool->idle.length > KEPT_IDLE && !uv_is_active((uv_handle_t *)pool->trim_timer))
        uv_timer_start(pool->trim_timer, trim, TRIM_AFTER_MS, 0);
}

void supervisor_retire(struct supervisor *supervisor)
{
    supervisor->retires = true;
}

void supervisor_set_holder(struct supervisor *supervisor, void *holder)
{
    supervisor->holder = holder;
}

pid_t supervisor_pid(const struct supervisor *supervisor)
{
    return supervisor->pid;
}

/* A write fails only if the supervisor has gone, which the next read shows. */
static void on_written(uv_write_t *request, int status G_GNUC_UNUSED)
{
    free(request->data);
    g_free(request);
}

/* It takes the bytes, of which `done` are written. */
static void queue_write(uv_stream_t *stream, char *bytes, size_t done, size_t size)
{
    uv_write_t *request = g_new(uv_write_t, 1);
    request->data = bytes;
    uv_buf_t rest = uv_buf_init(bytes + done, size - done);
    if (uv_write(request, stream, &rest, 1, on_written) < 0)
        on_written(request, 0);
}

static char *pack(const Command *command, size_t *size)
{
    char *bytes = (char *)wire_pack(&command->base, size);
    if (!bytes)
        g_error("out of memory");
    return bytes;
}

void supervisor_send(struct supervisor *supervisor, const Command *command)
{
    size_t size;
    char *bytes = pack(command, &size);
    uv_stream_t *stream = (uv_stream_t *)&supervisor->pipe;
    uv_buf_t whole = uv_buf_init(bytes, size);
    int written = uv_try_write(stream, &whole, 1); /* which spares the loop a turn */
    if (written == (int)size)
        free(bytes);
    else
        queue_write(stream, bytes, MAX(written, 0), size);
}

bool supervisor_send_visit(struct supervisor *supervisor, Visit *visit, uid_t user, int connection)
{
    uv_stream_t *stream = (uv_stream_t *)&supervisor->pipe;
    int wire;
    if (uv_stream_get_write_queue_size(stream) || uv_fileno((uv_handle_t *)stream, &wire) < 0)
        return false;
    Command command = COMMAND__INIT;
    command.what_case = COMMAND__WHAT_VISIT;
    command.visit = visit;
    size_t size;
    char *bytes = pack(&command, &size);
    ssize_t written = wire_send_with_fd(wire, bytes, size, connection);
    if (written > 0 && (size_t)written < size)
        queue_write(stream, bytes, (size_t)written, size);
    else
        free(bytes);
    supervisor->has_visitors |= written > 0 && !visit->joins;
    supervisor->user = user;
    return written > 0;
}

static unsigned count_users(const GQueue *queue, uid_t user)
{
    unsigned count = 0;
    for (const GList *place = queue->head; place; place = place->next)
        count += ((const struct supervisor *)place->data)->user == user;
    return count;
}

unsigned pool_count_lingering(const struct pool *pool, uid_t user)
{
    return count_users(&pool->lingering, user);
}

void pool_tell_lingering(const struct pool *pool, const Command *command)
{
    for (const GList *place = pool->lingering.head; place; place = place->next)
        supervisor_send(place->data, command);
}

unsigned pool_count_busy(const struct pool *pool)
{
    return pool->lent.length + pool->lingering.length;
}

unsigned pool_count_busy_for(const struct pool *pool, uid_t user)
{
    return count_users(&pool->lent, user) + count_users(&pool->lingering, user);
}

static void reap(uv_signal_t *handle G_GNUC_UNUSED, int signal G_GNUC_UNUSED)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

struct pool *pool_create(uv_loop_t *loop, const char *program, int spool,
                         const struct pool_handlers *handlers, void *arg)
{
    struct pool *pool = g_new(struct pool, 1);
    *pool = (struct pool){
        .loop = loop,
        .program = g_strdup(program),
        .spool = spool,
        .handlers = handlers,
        .arg = arg,
    };
    pool->trim_timer = handle_create_timer(loop, pool);
    pool->child_signal = handle_create_signal(loop, SIGCHLD, reap, pool);
    return pool;
}

void pool_destroy(struct pool *pool)
{
    GQueue *queues[] = {&pool->starting, &pool->idle, &pool->lent, &pool->lingering};
    for (size_t i = 0; i < G_N_ELEMENTS(queues); i++)
        while (queues[i]->head)
            let_go(queues[i]->head->data);
    handle_destroy(pool->trim_timer);
    handle_destroy(pool->child_signal);
    g_free(pool->program);
    g_free(pool);
}
