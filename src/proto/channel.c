#include "proto/channel.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/status.h"
#include "util/codec.h"
#include "util/text.h"

enum {
    READ_BYTES = 4 * TLS_RECORD_SIZE,
    KEPT_BUFFER_BYTES = 1 << 10,
};

Channel *channel_create(int fd, unsigned kinds)
{
    Channel *channel = g_new(Channel, 1);
    *channel = (Channel){
        .fd = fd,
        .peer = {(uid_t)-1, (gid_t)-1},
        .kinds = kinds,
        .rank = NO_RANK,
        .input.bytes = g_string_new(NULL),
        .output.bytes = g_string_new(NULL),
    };
    return channel;
}

void channel_destroy(Channel *channel)
{
    if (!channel)
        return;
    if (channel->session)
        channel->tls->session_destroy(channel->session);
    if (channel->fd >= 0)
        close(channel->fd);
    g_string_free(channel->input.bytes, TRUE);
    g_string_free(channel->output.bytes, TRUE);
    g_free(channel);
}

static uint8_t *buffer_front(const struct channel_buffer *buffer)
{
    return (uint8_t *)buffer->bytes->str + buffer->done;
}

static size_t buffer_length(const struct channel_buffer *buffer)
{
    return buffer->bytes->len - buffer->done;
}

/* Moves the rest to the front only once half is done, so that each byte moves about once. */
static uint8_t *buffer_extend(struct channel_buffer *buffer, size_t size)
{
    if (buffer->done >= buffer_length(buffer)) {
        g_string_erase(buffer->bytes, 0, (gssize)buffer->done);
        buffer->done = 0;
    }
    g_string_set_size(buffer->bytes, buffer->bytes->len + size);
    return (uint8_t *)buffer->bytes->str + buffer->bytes->len - size;
}

static void buffer_trim(struct channel_buffer *buffer)
{
    size_t length = buffer_length(buffer);
    if (buffer->bytes->allocated_len <= MAX(KEPT_BUFFER_BYTES, 8 * length))
        return;
    GString *rest = g_string_new_len((const char *)buffer_front(buffer), (gssize)length);
    g_string_free(buffer->bytes, TRUE);
    *buffer = (struct channel_buffer){.bytes = rest};
}

void channel_trim(Channel *channel)
{
    buffer_trim(&channel->input);
    buffer_trim(&channel->output);
}

size_t channel_unsent(const Channel *channel)
{
    return buffer_length(&channel->output);
}

size_t channel_memory(const Channel *channel)
{
    return channel->input.bytes->allocated_len + channel->output.bytes->allocated_len;
}

static size_t count_untaken(const Channel *channel)
{
    return buffer_length(&channel->input);
}

bool channel_queue(Channel *channel, const struct frame *frame, const ProtobufCMessage *message,
                   GError **error)
{
    struct frame sized = *frame;
    uint8_t room[CODEC_ROOM_BYTES];
    ProtobufCBinaryData body = {frame->length, (uint8_t *)frame->body};
    bool is_packed = !message || codec_try_pack(message, room, &body);
    sized.length = is_packed ? body.len : protobuf_c_message_get_packed_size(message);
    if (!frame_check_length(&sized, error))
        return false;
    uint8_t *place = buffer_extend(&channel->output, FRAME_HEADER_SIZE + sized.length);
    frame_encode_header(&sized, place);
    if (!is_packed)
        protobuf_c_message_pack(message, place + FRAME_HEADER_SIZE);
    else if (body.len)
        memcpy(place + FRAME_HEADER_SIZE, body.data, body.len);
    return true;
}

void channel_queue_refusal(Channel *channel, const GError *cause)
{
    struct frame frame = {
        .kind = FRAME_REFUSAL,
        .tag = (uint32_t)cause->code,
        .body = (const uint8_t *)cause->message,
        .length = strnlen(cause->message, FRAME_MAX_TEXT),
    };
    channel_queue(channel, &frame, NULL, NULL);
}

static bool check_only_blocked(GError **error)
{
    return errno == EAGAIN || errno == EINTR ||
           refuse(error, STATUS__UNREACHABLE, "%s", g_strerror(errno));
}

bool channel_flush(Channel *channel, GError **error)
{
    while (channel_unsent(channel)) {
        const uint8_t *data = buffer_front(&channel->output);
        size_t size = channel_unsent(channel);
        ssize_t sent = channel->session ? channel->tls->send(channel->session, data, size)
                                        : send(channel->fd, data, size, MSG_NOSIGNAL);
        if (sent < 0)
            return check_only_blocked(error);
        channel->output.done += (size_t)sent;
    }
    return true;
}

static bool decode_front(const Channel *channel, struct frame *frame, GError **error)
{
    unsigned kinds = channel->kinds | FRAME_BIT(FRAME_REFUSAL);
    return frame_decode_header(buffer_front(&channel->input), kinds, frame, error);
}

/* How many more bytes the first frame needs. A bad header needs none. */
static size_t count_missing(const Channel *channel)
{
    size_t held = count_untaken(channel);
    if (held < FRAME_HEADER_SIZE)
        return FRAME_HEADER_SIZE - held;
    struct frame frame;
    size_t whole = decode_front(channel, &frame, NULL) ? FRAME_HEADER_SIZE + frame.length : 0;
    return whole > held ? whole - held : 0;
}

bool channel_fill(Channel *channel, GError **error)
{
    uint8_t data[READ_BYTES];
    size_t size = channel->reads_exact ? MIN(count_missing(channel), sizeof data) : sizeof data;
    ssize_t got = channel->session ? channel->tls->receive(channel->session, data, size)
                                   : recv(channel->fd, data, size, 0);
    if (got < 0)
        return check_only_blocked(error);
    memcpy(buffer_extend(&channel->input, (size_t)got), data, (size_t)got);
    channel->ended = got == 0;
    return true;
}

bool channel_can_take(const Channel *channel)
{
    return count_missing(channel) == 0;
}

/* A refusal may come before the peer is known, so its text is escaped. */
static void read_refusal(const struct frame *frame, GError **error)
{
    g_autofree char *raw = g_strndup((const char *)frame->body, frame->length);
    g_autoptr(GString) text = g_string_new(NULL);
    text_append_escaped(text, raw);
    bool is_status = frame->tag > STATUS__OK && frame->tag <= G_MAXINT;
    g_set_error_literal(error, STATUS_ERROR, is_status ? (int)frame->tag : STATUS__MALFORMED,
                        text->str);
}

static bool establish_sender(const Channel *channel, struct frame *frame, GError **error)
{
    if (!frame->acts_for_sender)
        frame->sender = channel->peer;
    else if (!channel->peer_is_trusted)
        return refuse(error, STATUS__NOT_AUTHENTIC, "this peer may not act for a user");
    return true;
}

enum channel_take channel_take(Channel *channel, struct frame *frame, GError **error)
{
    if (!channel_can_take(channel))
        return CHANNEL_INCOMPLETE;
    if (!decode_front(channel, frame, error) || !establish_sender(channel, frame, error))
        return CHANNEL_BAD_FRAME;
    frame->body = buffer_front(&channel->input) + FRAME_HEADER_SIZE;
    channel->input.done += FRAME_HEADER_SIZE + frame->length;
    if (frame->kind != FRAME_REFUSAL)
        return CHANNEL_FRAME;
    read_refusal(frame, error);
    return CHANNEL_REFUSED;
}

bool channel_await(int fd, short events, gint64 deadline, GError **error)
{
    struct pollfd watched = {.fd = fd, .events = events};
    for (gint64 left; (left = deadline - g_get_monotonic_time()) > 0;) {
        int ready = poll(&watched, 1, (int)MIN(left / G_TIME_SPAN_MILLISECOND + 1, G_MAXINT));
        if (ready > 0)
            return true;
        if (ready < 0 && !check_only_blocked(error))
            return false;
    }
    return refuse(error, STATUS__UNREACHABLE, "timed out");
}

bool channel_flush_all(Channel *channel, gint64 deadline, GError **error)
{
    while (channel_flush(channel, error)) {
        if (!channel_unsent(channel))
            return true;
        if (!channel_await(channel->fd, POLLOUT, deadline, error))
            break;
    }
    return false;
}

/* Reads before it waits, so that a process that was stopped past its deadline finds its answer. */
static bool fill_frame(Channel *channel, gint64 deadline, GError **error)
{
    while (!channel_can_take(channel)) {
        size_t before = count_untaken(channel);
        if (!channel_fill(channel, error))
            return false;
        if (channel->ended)
            return refuse(error, STATUS__UNREACHABLE, "the connection was closed");
        if (count_untaken(channel) == before &&
            !channel_await(channel->fd, POLLIN, deadline, error))
            return false;
    }
    return true;
}

enum channel_take channel_receive(Channel *channel, struct frame *frame, gint64 deadline,
                                  GError **error)
{
    if (!fill_frame(channel, deadline, error))
        return CHANNEL_INCOMPLETE;
    return channel_take(channel, frame, error);
}
