/* Calls to etcd's JSON gateway. Keys are given without the site's prefix. */
#pragma once

#include <glib.h>
#include <json.h>
#include <stdbool.h>

#include "model/cluster.pb-c.h"

typedef json_object Json;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Json, json_object_put)

/* For one thread at a time. */
struct etcd *etcd_create(const Site *site, GError **error);
void etcd_destroy(struct etcd *etcd);

/* Takes the request, and tries each member once, so it must be harmless when repeated. The error's
 * code is ENOSPC if etcd is over its quota. */
Json *etcd_call(struct etcd *etcd, const char *path, Json *request, GError **error);

/* A request with one number, and a number in an answer, which leaves out those that are 0. */
Json *etcd_request(const char *name, int64_t number);
int64_t etcd_number(Json *object, const char *name);

/* A transaction that is being built. It is carried out if all its conditions hold. */
struct txn {
    struct etcd *etcd;
    Json *request;
};

struct txn txn_begin(struct etcd *etcd);
void txn_if_lease(struct txn txn, const char *key, int64_t lease);
void txn_if_version(struct txn txn, const char *key, int64_t version); /* 0: it does not exist */
void txn_if_value(struct txn txn, const char *key, const char *relation, const char *value);
void txn_put(struct txn txn, const char *key, const void *bytes, size_t length, int64_t lease);
void txn_put_text(struct txn txn, const char *key, const char *text);
void txn_delete(struct txn txn, const char *from, const char *to);

/* These read whether or not the conditions hold, and must come before any write. */
void txn_get(struct txn txn, const char *key);
void txn_get_range(struct txn txn, const char *from, const char *to, int limit);

Json *txn_commit(struct txn txn, GError **error);
bool txn_succeeded(Json *answer);

/* What the read with that index found: one entry, or NULL past the last. */
Json *txn_found(Json *answer, size_t read, size_t index);

/* Of an entry, or "" for NULL. g_free releases them. The length may be NULL. */
char *entry_key(const struct etcd *etcd, Json *entry);
char *entry_value(Json *entry, size_t *length);
