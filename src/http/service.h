/* What a server offers, and one request as that sees it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

struct http_peer {
    char name[64]; /* "unix:pid=7" or "[::1]:40000" */
    bool is_local; /* then the kernel vouches for the next two */
    uid_t uid;
    gid_t gid;
};

typedef struct {
    const struct http_peer *peer;
    const char *method;
    const char *path; /* decoded */
    GPtrArray *query; /* names and values in turn, decoded; a name alone has "" */
    GString *body;
    struct MHD_Connection *connection;
} HttpRequest;

/* NULL if it is absent. */
const char *http_header(const HttpRequest *request, const char *name);

typedef struct {
    unsigned status;
    const char *type;
    FILE *out;          /* takes the body. It never waits for the client. */
    GPtrArray *headers; /* further names and values in turn; may be NULL */
} HttpReply;

void http_add_header(HttpReply *reply, const char *name, const char *value);

/* Answers with a line of plain text, and is false. Nothing may have been written. */
G_GNUC_PRINTF(3, 4) bool http_refuse(HttpReply *reply, unsigned status, const char *format, ...);

struct http_service {
    /* Sees the headers before any of the body is read. It runs on the server's own thread, so it
     * must be quick. If it is false, its reply is the answer. */
    bool (*admit)(const HttpRequest *request, HttpReply *reply, const void *arg);
    /* It runs on as many threads as there are requests, and may block: see util/gate.h. */
    void (*serve)(const HttpRequest *request, HttpReply *reply, const void *arg);
    const void *arg;
};
