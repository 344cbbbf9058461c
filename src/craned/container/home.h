/* A pod's directory in the spool, which is the record of all that must be undone. Each thing is
 * noted there before it is made. Every keeper of the job holds a shared lock on it, so whoever gets
 * an exclusive one may clear up. */
#pragma once

#include <stdbool.h>

#include "util/arena.h"

#define HOME_RUNTIME_FILE "runtime" /* the socket of the runtime that may have the pod */
#define HOME_POD_FILE "pod"         /* its id */

struct home {
    Arena *arena;
    const char *spool_dir;
    const char *name;
    const char *path;
    int fd;
};

struct home home_locate(Arena *arena, const char *spool_dir, const char *name);

/* Makes it if it is missing. */
bool home_join(struct home *home, GError **error);

/* Gives up any share, and is true if nobody else has one. None can join until home_disown. */
bool home_seize(struct home *home);

/* Closes it. In a fork, that leaves the parent's lock alone. */
void home_disown(const struct home *home);

const char *home_path(const struct home *home, const char *file);
bool home_has(const struct home *home, const char *file);

/* Opens a file, made if it is missing, and waits for its lock. Close it to let others in. */
int home_lock(const struct home *home, const char *file, GError **error);

/* The text, followed by a NUL. It is empty if the file is missing. */
ProtobufCBinaryData home_read(const struct home *home, const char *file);

/* In place, so that the file keeps its locks and mounts. */
bool home_write(const struct home *home, const char *file, ProtobufCBinaryData data,
                GError **error);
bool home_write_text(const struct home *home, const char *file, const char *text, GError **error);

/* The names that start so. NULL ends them. */
char **home_list(const struct home *home, const char *prefix);

void home_remove(const struct home *home);
