/* The thread that makes groups durable, one at a time. */
#pragma once

#include "ctld/journal/fence.h"
#include "ctld/journal/store.h"

struct commit {
    struct record_group group;
    struct segment segment; /* its size is where the group goes */
    /* For a segment's first group: its header is written too, and the file then gets its name. */
    const char *temporary_path;
    const char *path;
    const char *dir;
    const struct fence *fence;
    GError *error; /* the result */
};

/* `on_done` is called on the thread, once committer_take_finished has something to return. */
struct committer *committer_create(void (*on_done)(void *arg), void *arg);
void committer_destroy(struct committer *committer);

/* The commit belongs to the thread until it is taken back. */
void committer_begin(struct committer *committer, struct commit *commit);
struct commit *committer_take_finished(struct committer *committer, bool wait);

/* The errno for which the thread is waiting to write: the disk is full. Otherwise 0. */
int committer_stalled_by(const struct committer *committer);

/* From now on, a write to a full disk fails and is not retried. */
void committer_stop_waiting(struct committer *committer);
