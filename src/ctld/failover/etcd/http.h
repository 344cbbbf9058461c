/* The module that posts to etcd. Only a controller that uses etcd loads libcurl for it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define ETCD_MODULE_PATH "lib/crane/etcd.so"
#define ETCD_MODULE_SYMBOL crane_etcd_module

enum {
    MAX_ETCD_ANSWER_BYTES = 64 << 20
};

struct http_identity {
    const char *authority;   /* a PEM file; empty: the system's */
    const char *certificate; /* likewise; empty: none */
    const GString *key;      /* PEM, if there is a certificate */
};

/* A session keeps its connections, and is for one thread at a time. */
struct etcd_module {
    struct http_session *(*create)(const struct http_identity *identity);
    void (*destroy)(struct http_session *session);
    /* The body of the answer, whatever its status; or NULL. */
    GString *(*post)(struct http_session *session, const char *url, const char *body,
                     long timeout_ms, GError **error);
};

__attribute__((visibility("default"))) extern const struct etcd_module ETCD_MODULE_SYMBOL;
