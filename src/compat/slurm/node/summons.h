/* One request to a node, as its handler sees it. Handlers run on many threads at once.
 *
 * A request's header may name more nodes to pass it on to. The receiver answers for those too, and
 * reaches them by Crane's own protocol, so no node has to take another's word for who asked. */
#pragma once

#include "client/client.h"
#include "compat/slurm/node/copies.h"
#include "compat/slurm/wire/envelope.h"

struct answer {
    const char *node;
    uint32_t code;
    uint16_t type; /* 0: the code is all */
    const void *body;
};

typedef struct {
    Arena *arena;
    const Site *site;
    Copies *copies;
    struct wire_envelope envelope;
    const void *request;
    struct identity sender;
    const char *address;    /* the sender's */
    const char *nodes;      /* host list of those that answer */
    struct answer *answers; /* the receiver's is first */
    size_t n_answers;
} Summons;

/* False answers for every node with the error's code. */
typedef bool summons_handler(Summons *summons, GError **error);

summons_handler summons_copy;
summons_handler summons_launch;
summons_handler summons_measure;

/* It acts for the sender. */
CraneClient *summons_connect(const Summons *summons);
