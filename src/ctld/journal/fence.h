/* Where controllers take turns, a fence keeps a deposed one from making anything durable. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Bytes of a segment. */
struct stretch {
    uint64_t segment; /* its first record */
    uint64_t offset;
    const uint8_t *bytes;
    size_t length;
};

enum sharing {
    SHARING_DONE,
    SHARING_UNSURE,   /* the same is offered again */
    SHARING_NO_SPACE, /* likewise */
    SHARING_REFUSED,
};

/* One of two kinds. The functions are called on the committing thread, and `confirm` on others. */
struct fence {
    /* Each controller has its own files. They get only what this has accepted. */
    enum sharing (*share)(void *arg, struct stretch group, const uint8_t *file_header);

    /* Or the files are shared. A successor removes `term_dir` before it reads them, so what was
     * synced before this returns true is seen, and no file that was begun there gets a name. */
    bool (*confirm)(void *arg, GError **error);
    const char *term_dir;

    void *arg;
};
