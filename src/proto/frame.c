#include "proto/frame.h"

#include <string.h>

#include "proto/status.h"

enum {
    MAGIC = 'C',
    FLAG_ACTS_FOR_SENDER = 1,
};

enum offset {
    AT_MAGIC = 0,
    AT_VERSION = 1,
    AT_KIND = 2,
    AT_FLAGS = 3,
    AT_TAG = 4,
    AT_LENGTH = 8,
    AT_UID = 12,
    AT_GID = 16,
};

static size_t max_length(enum frame_kind kind)
{
    if (kind == FRAME_CREDENTIAL || kind == FRAME_REFUSAL || kind == FRAME_SEEK)
        return FRAME_MAX_TEXT;
    if (kind == FRAME_KNOCK)
        return FRAME_MAX_KNOCK;
    return kind == FRAME_REQUEST ? FRAME_MAX_REQUEST : FRAME_MAX_BODY;
}

bool frame_check_length(const struct frame *frame, GError **error)
{
    return frame->length <= max_length(frame->kind) ||
           refuse(error, STATUS__TOO_LARGE, "a message of %zu bytes is over the limit of %zu",
                  frame->length, max_length(frame->kind));
}

static void put_number(uint8_t *place, uint32_t number)
{
    number = g_htonl(number);
    memcpy(place, &number, sizeof number);
}

static uint32_t get_number(const uint8_t *place)
{
    uint32_t number;
    memcpy(&number, place, sizeof number);
    return g_ntohl(number);
}

void frame_encode_header(const struct frame *frame, uint8_t header[FRAME_HEADER_SIZE])
{
    header[AT_MAGIC] = MAGIC;
    header[AT_VERSION] = FRAME_VERSION;
    header[AT_KIND] = (uint8_t)frame->kind;
    header[AT_FLAGS] = frame->acts_for_sender ? FLAG_ACTS_FOR_SENDER : 0;
    put_number(header + AT_TAG, frame->tag);
    put_number(header + AT_LENGTH, (uint32_t)frame->length);
    put_number(header + AT_UID, frame->acts_for_sender ? frame->sender.uid : 0);
    put_number(header + AT_GID, frame->acts_for_sender ? frame->sender.gid : 0);
}

static bool check_start(const uint8_t *header, unsigned kinds, GError **error)
{
    if (header[AT_MAGIC] != MAGIC)
        return refuse(error, STATUS__MALFORMED, "the data is not in Crane's protocol");
    if (header[AT_VERSION] != FRAME_VERSION)
        return refuse(error, STATUS__UNSUPPORTED,
                      "a frame of protocol version %u came to a program of version %u",
                      header[AT_VERSION], FRAME_VERSION);
    if (header[AT_KIND] > FRAME_SEEK || !(kinds & FRAME_BIT(header[AT_KIND])))
        return refuse(error, STATUS__MALFORMED, "a frame of kind %u is not allowed from this peer",
                      header[AT_KIND]);
    if (header[AT_FLAGS] & ~FLAG_ACTS_FOR_SENDER)
        return refuse(error, STATUS__MALFORMED, "a frame has unknown flags");
    return true;
}

bool frame_decode_header(const uint8_t header[FRAME_HEADER_SIZE], unsigned kinds,
                         struct frame *frame, GError **error)
{
    if (!check_start(header, kinds, error))
        return false;
    *frame = (struct frame){
        .kind = header[AT_KIND],
        .tag = get_number(header + AT_TAG),
        .sender = {get_number(header + AT_UID), get_number(header + AT_GID)},
        .acts_for_sender = header[AT_FLAGS] & FLAG_ACTS_FOR_SENDER,
        .length = get_number(header + AT_LENGTH),
    };
    return frame_check_length(frame, error);
}
