/* The controller at work: it recovers the state, serves commands and agents on a loop, and lets
 * nothing leave that tells of a record before that record is durable. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <uv.h>

#include "model/cluster.pb-c.h"
#include "proto/rpc.pb-c.h"
#include "proto/script_facts.h"
#include "util/arena.h"

/* Signs a token by the rules in Cluster.annex, on a thread of its own. Errors are STATUS_ERRORs. */
typedef char *token_issuer(const Site *site, ProtobufCBinaryData annex, const IssueToken *order,
                           uint32_t caller, GError **error);

/* What a standby hands to the server that it becomes, which takes the state and the store. */
struct succession {
    struct state *state;
    struct store *store;
    struct chronicle *chronicle; /* it takes this too */
    struct tenure *tenure;
    bool is_restart; /* the configuration files apply, and not what the last leader had */
    /* The server sets these when it is told to. */
    bool stops;
    bool stops_cluster;
};

struct server_setup {
    const Site *site; /* it must outlive the server */
    const Cluster *cluster;
    /* Reads the configuration again, on a thread of its own. */
    const Cluster *(*reload)(Arena *arena, const void *arg, GError **error);
    const void *reload_arg;
    token_issuer *issue_token;
    struct succession *succession; /* NULL for a sole controller */
    const struct script_dialect *scripts;
    const char *clerk_program; /* see proto/errand.proto */
};

/* Once it returns, the configuration is durable and the sockets are listening. */
struct server *server_create(uv_loop_t *loop, const struct server_setup *setup, GError **error);

void server_reconfigure(struct server *server);

/* After a rotation. */
void server_reopen_logs(struct server *server);

/* Call it when the loop has stopped. False if the journal failed, now or earlier. */
bool server_destroy(struct server *server);
