/* Calls to the API server, many at a time, on one thread. */
#pragma once

#include "document.h"
#include "settings.h"

enum {
    HTTP_NONE = 0, /* no answer came: it may have been done */
    HTTP_OK = 200,
    HTTP_MULTIPLE_CHOICES = 300,
    HTTP_UNAUTHORIZED = 401,
    HTTP_NOT_FOUND = 404,
    HTTP_CONFLICT = 409,
    HTTP_GONE = 410,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_SERVER_ERROR = 500,
    HTTP_TIMEOUT = 504,
};

enum {
    WATCH_SECONDS = 300
};

struct answer {
    long status;
    const char *problem; /* NULL if it succeeded */
    const GString *body;
};

struct api_call {
    const char *method;
    char *path;               /* this and the next are taken over */
    json_object *body;        /* may be NULL */
    const char *content_type; /* NULL: JSON */
    bool can_wait;            /* behind all others; if too many do, it fails at once */
    /* Of a stream: called with NULL when it has opened, and then with each line. */
    void (*on_line)(const char *line, size_t length, void *arg);
    void (*on_answer)(const struct answer *answer, void *arg); /* may be NULL */
    void *arg;
};

struct api;

struct api *api_create(const struct settings *settings, GError **error);
void api_send(struct api *api, struct api_call call);

/* Waits at most so long for the server, or for api_wake, and runs the callbacks that are due. */
void api_run(struct api *api, int milliseconds);
void api_wake(struct api *api); /* from any thread */

/* Whether the same call may succeed later. */
static inline bool answer_is_passing(const struct answer *answer)
{
    return answer->status == HTTP_NONE || answer->status == HTTP_UNAUTHORIZED ||
           answer->status == HTTP_TOO_MANY_REQUESTS || answer->status >= HTTP_SERVER_ERROR;
}
