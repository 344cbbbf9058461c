/* The unit that travels over every connection: a fixed header, then one packed message.
 *
 * The header, with numbers big-endian:
 *    0  'C'      1  version      2  kind      3  flags (1: the frame acts for the user below)
 *    4  tag      8  the body's length        12  uid       16  gid
 * Its first two bytes keep their meaning in every version. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define FRAME_VERSION 1
#define FRAME_HEADER_SIZE 20
#define FRAME_MAX_BODY (64u << 20)
/* Smaller, so that whatever is submitted fits the order that launches it. */
#define FRAME_MAX_REQUEST (48u << 20)
#define FRAME_MAX_KNOCK (8u << 20)
#define FRAME_MAX_TEXT 2048u

/* The daemons' sockets, in Site.run_dir. */
#define CONTROLLER_SOCKET "controller.sock"
#define RELAY_SOCKET "relay.sock"

enum frame_kind {
    FRAME_REQUEST = 1, /* rpc.proto */
    FRAME_REPLY = 2,
    FRAME_REPORT = 3, /* agent.proto */
    FRAME_ORDER = 4,
    /* The channel's own, which hold text and reach no handler. */
    FRAME_CREDENTIAL = 5, /* MUNGE's, before TLS; the answer is an empty one */
    FRAME_REFUSAL = 6,    /* the last on a connection: the tag is a Status, and the body says why */
    /* tasks.proto */
    FRAME_KNOCK = 7, /* the answer is an empty FRAME_CREDENTIAL */
    FRAME_DOWN = 8,
    FRAME_UP = 9,
    FRAME_FINAL = 10, /* a node's last Up */
    FRAME_SEEK = 11,  /* seek.h */
};

/* Sets of kinds. */
#define FRAME_BIT(kind) (1u << (kind))

struct identity {
    uid_t uid;
    gid_t gid;
};

struct frame {
    enum frame_kind kind;
    uint32_t tag; /* a reply carries its request's */
    /* On receipt: the peer, or the user that a trusted peer acts for. Always authentic. */
    struct identity sender;
    bool acts_for_sender; /* the header names the sender */
    const uint8_t *body;
    size_t length;
};

/* Whether the length is within its kind's limit. The error is TOO_LARGE. */
bool frame_check_length(const struct frame *frame, GError **error);

void frame_encode_header(const struct frame *frame, uint8_t header[FRAME_HEADER_SIZE]);

/* Fills in all but the body, or gives a STATUS_ERROR. `kinds` are those that may come. The sender
 * is what the header claims: the caller decides whether to believe it. */
bool frame_decode_header(const uint8_t header[FRAME_HEADER_SIZE], unsigned kinds,
                         struct frame *frame, GError **error);
