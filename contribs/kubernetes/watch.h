/* Follows one kind of object: lists it a page at a time, then watches from the list's version. When
 * the server no longer has that version, or the next page, it lists again. */
#pragma once

#include "api.h"

struct watch {
    struct api *api;
    const char *kind; /* such as "pods" */
    unsigned page_size;
    void (*put)(json_object *object, void *arg);
    void (*drop)(json_object *object, void *arg);
    void (*sweep)(void *arg); /* what has not been put in this `listing` is gone */
    void *arg;

    unsigned listing;
    bool has_listed;
    gint64 open_since; /* 0 unless news is arriving */
    char *problem;     /* why it is not, or NULL */

    char *version; /* NULL: it must list */
    bool is_busy;
    gint64 due;
    gint64 pause;
};

void watch_tend(struct watch *watch);
