/* Every request gets one reply: the controller's, UNREACHABLE if it never left here, or
 * OUTCOME_UNKNOWN if the link was lost after it did.
 *
 * The controller trusts this link, and so puts no bound on it. The bounds are here: each user has a
 * window of requests at the controller, and a queue of limited size behind it. */
#include "craned/agent/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "proto/peek.h"
#include "util/arena.h"
#include "util/log.h"

#define LOCK_FILE "relay.lock"

enum {
    TAKE_OVER_EVERY_MS = 1000,
    WINDOW = 8,
    BYTES_PER_WINDOW_PLACE = 256 << 10, /* a large request takes more places than one */
    MAX_QUEUED_BYTES = 128 << 20,
    /* Waits are held by the controller, so they are counted apart. */
    MAX_WAITS = 8192,
    MAX_WAIT_BYTES = 16,
};

struct user {
    unsigned window_used;
    unsigned waits;
    GQueue queue; /* of requests that wait for the window */
    size_t queued_bytes;
};

/* A command's connection. It outlives its link while requests refer to it. */
struct command {
    struct link *link;
    struct relay *relay; /* a reference, while it has the link */
    /* The last step that it asked for. The job is 0 if there is none. */
    struct identity launcher;
    uint32_t job;
    uint64_t request_id;
};

struct request {
    struct command *command;
    struct user *user;
    struct frame frame; /* as it came */
    void *body;         /* a copy, while it is queued */
    unsigned places;    /* in the window; 0 for a wait */
};

struct relay {
    const Site *site;
    struct listener *listener;
    int lock_fd;
    uv_timer_t take_over;
    struct link *upstream;
    GHashTable *users;     /* by uid */
    GHashTable *forwarded; /* requests, by their tag on the upstream link */
    uint32_t last_tag;
};

static void request_destroy(struct request *request)
{
    g_rc_box_release(request->command);
    g_free(request->body);
    g_free(request);
}

static void request_refuse(struct request *request, Status status, const char *detail)
{
    if (request->command->link)
        link_send_refusal(request->command->link, request->frame.tag, status, detail);
    request_destroy(request);
}

static void forward(struct relay *relay, struct request *request)
{
    do
        relay->last_tag++;
    while (g_hash_table_contains(relay->forwarded, GUINT_TO_POINTER(relay->last_tag)));
    g_hash_table_insert(relay->forwarded, GUINT_TO_POINTER(relay->last_tag), request);
    request->user->window_used += request->places;
    request->user->waits += !request->places;

    struct frame frame = request->frame;
    frame.tag = relay->last_tag;
    frame.acts_for_sender = true;
    link_send_frame(relay->upstream, &frame);
    g_clear_pointer(&request->body, g_free);
}

static size_t queued_size(const struct request *request)
{
    return sizeof *request + request->frame.length;
}

static void advance_queue(struct relay *relay, struct user *user)
{
    while (user->window_used < WINDOW && user->queue.length) {
        struct request *request = g_queue_pop_head(&user->queue);
        user->queued_bytes -= queued_size(request);
        if (request->command->link)
            forward(relay, request);
        else
            request_destroy(request);
    }
}

static void enqueue(struct request *request)
{
    request->frame.body = request->body = g_memdup2(request->frame.body, request->frame.length);
    request->user->queued_bytes += queued_size(request);
    g_queue_push_tail(&request->user->queue, request);
}

/* It must be a wait and nothing else, since a later field of Request would replace it. */
static bool is_wait(const struct frame *frame)
{
    ProtobufCBinaryData rest = {.len = frame->length, .data = (uint8_t *)frame->body};
    struct peeked_field field;
    return frame->length <= MAX_WAIT_BYTES && peek_next(&rest, &field) && !rest.len &&
           field.number == REQUEST__CALL_WAIT_JOB;
}

static struct user *find_user(struct relay *relay, uid_t uid)
{
    struct user *user = g_hash_table_lookup(relay->users, GUINT_TO_POINTER(uid));
    if (!user) {
        user = g_new0(struct user, 1);
        g_hash_table_insert(relay->users, GUINT_TO_POINTER(uid), user);
    }
    return user;
}

static void dispatch(struct relay *relay, struct request *request)
{
    const struct user *user = request->user;
    if (!relay->upstream)
        request_refuse(request, STATUS__UNREACHABLE, "this machine's agent has no link to it");
    else if (request->places ? user->window_used < WINDOW : user->waits < MAX_WAITS)
        forward(relay, request);
    else if (request->places && user->queued_bytes + queued_size(request) <= MAX_QUEUED_BYTES)
        enqueue(request);
    else
        request_refuse(request, STATUS__UNREACHABLE,
                       "this machine's agent holds too many of this user's requests");
}

static void note_step(struct command *command, const struct frame *frame)
{
    ProtobufCBinaryData body = {.len = frame->length, .data = (uint8_t *)frame->body};
    struct peeked_field call;
    if (!peek_next(&body, &call) || call.number != REQUEST__CALL_CREATE_STEP)
        return;
    ProtobufCBinaryData id =
        peek_field(call.content, &create_step__descriptor, "request_id").content;
    if (id.len != sizeof command->request_id)
        return;
    memcpy(&command->request_id, id.data, id.len);
    command->request_id = GUINT64_FROM_LE(command->request_id);
    command->job = (uint32_t)peek_field(call.content, &create_step__descriptor, "job").value;
    command->launcher = frame->sender;
}

/* The controller cannot see the command go. This passes the window, which its wait may fill. */
static void withdraw_step(struct command *command)
{
    g_autoptr(Arena) arena = arena_create();
    CreateStep step = CREATE_STEP__INIT;
    step.job = command->job;
    step.request_id = command->request_id;
    Request message = REQUEST__INIT;
    message.call_case = REQUEST__CALL_WITHDRAW_STEP;
    message.withdraw_step = &step;
    ProtobufCBinaryData body = arena_pack(arena, &message.base);
    struct request *request = g_new(struct request, 1);
    *request = (struct request){
        .command = g_rc_box_acquire(command),
        .user = find_user(command->relay, command->launcher.uid),
        .frame = {.kind = FRAME_REQUEST,
                  .sender = command->launcher,
                  .body = body.data,
                  .length = body.len},
    };
    dispatch(command->relay, request);
}

static void on_frame(struct link *link, const struct frame *frame, void *arg)
{
    if (frame->kind != FRAME_REQUEST) {
        link_close(link);
        return;
    }
    struct request *request = g_new(struct request, 1);
    *request = (struct request){
        .command = g_rc_box_acquire(link_data(link)),
        .user = find_user(arg, frame->sender.uid),
        .frame = *frame,
        .places = is_wait(frame) ? 0 : 1 + (unsigned)(frame->length / BYTES_PER_WINDOW_PLACE),
    };
    note_step(request->command, frame);
    dispatch(arg, request);
}

static void on_open(struct link *link, void *arg)
{
    struct command *command = g_rc_box_new(struct command);
    *command = (struct command){.link = link, .relay = g_rc_box_acquire(arg)};
    link_set_data(link, command);
}

/* It may come after relay_destroy. */
static void on_close(struct link *link, const char *cause, void *arg G_GNUC_UNUSED)
{
    struct command *command = link_data(link);
    if (cause)
        log_debug("relay: a command's connection ended: %s", cause);
    command->link = NULL;
    if (command->job && command->relay->upstream)
        withdraw_step(command);
    g_rc_box_release(command->relay);
    g_rc_box_release(command);
}

void relay_take_reply(struct relay *relay, const struct frame *frame)
{
    void *found;
    if (!g_hash_table_steal_extended(relay->forwarded, GUINT_TO_POINTER(frame->tag), NULL, &found))
        return;
    struct request *request = found;
    struct user *user = request->user;
    if (request->command->link)
        link_send_packed(request->command->link, FRAME_REPLY, request->frame.tag, frame->body,
                         frame->length);
    user->window_used -= request->places;
    user->waits -= !request->places;
    request_destroy(request);
    advance_queue(relay, user);
}

static void drop_forwarded(void *request)
{
    request_refuse(request, STATUS__OUTCOME_UNKNOWN, "this machine's agent lost its link to it");
}

static void drop_queued(void *request)
{
    request_refuse(request, STATUS__UNREACHABLE, "this machine's agent lost its link to it");
}

static void drop_user(void *memory)
{
    struct user *user = memory;
    g_queue_clear_full(&user->queue, drop_queued);
    g_free(user);
}

void relay_set_link(struct relay *relay, struct link *link)
{
    if (link == relay->upstream)
        return;
    relay->upstream = link;
    g_hash_table_remove_all(relay->forwarded);
    g_hash_table_remove_all(relay->users);
}

/* A record lock is not inherited by the processes that the agent forks, which outlive it. */
static void on_take_over(uv_timer_t *timer)
{
    struct relay *relay = timer->data;
    if (lockf(relay->lock_fd, F_TLOCK, 0) < 0)
        return;
    uv_timer_stop(timer);
    g_autofree char *path = g_build_filename(relay->site->run_dir, RELAY_SOCKET, NULL);
    g_autoptr(GError) error = NULL;
    if (listener_bind_local(relay->listener, path, &error))
        return;
    log_warning("not relaying commands: %s", error->message);
    close(relay->lock_fd);
    relay->lock_fd = -1;
}

static void compete(struct relay *relay)
{
    g_autofree char *path = g_build_filename(relay->site->run_dir, LOCK_FILE, NULL);
    relay->lock_fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (relay->lock_fd < 0) {
        log_warning("not relaying commands: %s: %s", path, g_strerror(errno));
        return;
    }
    uv_timer_start(&relay->take_over, on_take_over, TAKE_OVER_EVERY_MS, TAKE_OVER_EVERY_MS);
    on_take_over(&relay->take_over);
}

struct relay *relay_create(uv_loop_t *loop, const Site *site)
{
    static const struct link_handlers handlers = {on_open, on_frame, on_close};
    struct relay *relay = g_rc_box_new(struct relay);
    *relay = (struct relay){
        .site = site,
        .listener = listener_create(loop, site, &handlers, relay),
        .lock_fd = -1,
        .users = g_hash_table_new_full(NULL, NULL, NULL, drop_user),
        .forwarded = g_hash_table_new_full(NULL, NULL, NULL, drop_forwarded),
    };
    uv_timer_init(loop, &relay->take_over);
    relay->take_over.data = relay;
    /* A personal cluster's commands reach the controller themselves. */
    if (!site->personal)
        compete(relay);
    return relay;
}

static void on_timer_closed(uv_handle_t *timer)
{
    g_rc_box_release(timer->data);
}

void relay_destroy(struct relay *relay)
{
    if (!relay)
        return;
    relay->upstream = NULL;
    g_hash_table_destroy(relay->forwarded);
    g_hash_table_destroy(relay->users);
    listener_destroy(relay->listener);
    if (relay->lock_fd >= 0)
        close(relay->lock_fd);
    uv_close((uv_handle_t *)&relay->take_over, on_timer_closed);
}
