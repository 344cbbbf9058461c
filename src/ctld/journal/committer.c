#include "ctld/journal/committer.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "util/error.h"

enum {
    RETRY_MICROSECONDS = 100 * 1000,
    PADDING_BYTES = 128 << 10,
};

struct committer {
    GThread *thread;
    GAsyncQueue *begun; /* commits; the committer itself means "end" */
    GAsyncQueue *finished;
    void (*on_done)(void *arg);
    void *arg;
    atomic_int stalled_by;
    atomic_bool impatient;
};

/* A write that found no space can be made again. A failed sync cannot: the kernel may already
 * have dropped the pages. */
static bool write_patiently(struct committer *committer, int fd, const void *bytes, size_t size,
                            uint64_t offset)
{
    while (!write_all_at(fd, bytes, size, offset)) {
        if ((errno != ENOSPC && errno != EDQUOT) || committer->impatient)
            return false;
        committer->stalled_by = errno;
        g_usleep(RETRY_MICROSECONDS);
    }
    committer->stalled_by = 0;
    return true;
}

/* Keeps the file's length a multiple of the padding. It is only for speed, so it may fail. */
static void pad(int fd, uint64_t end)
{
    static uint8_t zeros[PADDING_BYTES];
    if (lseek(fd, 0, SEEK_END) == (off_t)end)
        write_all_at(fd, zeros, PADDING_BYTES - end % PADDING_BYTES, end);
}

static bool share_patiently(struct committer *committer, const struct commit *commit,
                            const uint8_t *header, GError **error)
{
    const GByteArray *bytes = commit->group.bytes;
    struct stretch group = {commit->segment.header.first_sequence, commit->segment.size,
                            bytes->data, bytes->len};
    for (;; g_usleep(RETRY_MICROSECONDS)) {
        enum sharing result =
            commit->fence->share(commit->fence->arg, group, commit->temporary_path ? header : NULL);
        committer->stalled_by = result == SHARING_NO_SPACE ? ENOSPC : 0;
        if (result == SHARING_DONE)
            return true;
        if (result == SHARING_REFUSED)
            return fail(error, "its term has ended");
        if (committer->impatient)
            return fail(error, "its last records could not be shared");
    }
}

static bool write_group(struct committer *committer, const struct commit *commit,
                        const uint8_t header[FILE_HEADER_BYTES], GError **error)
{
    const struct segment *segment = &commit->segment;
    const GByteArray *bytes = commit->group.bytes;
    if ((commit->temporary_path &&
         !write_patiently(committer, segment->fd, header, FILE_HEADER_BYTES, 0)) ||
        !write_patiently(committer, segment->fd, bytes->data, bytes->len, segment->size))
        return fail_errno(error, "cannot write %s", commit->path);
    pad(segment->fd, segment->size + bytes->len);
    if (fdatasync(segment->fd) < 0)
        return fail_errno(error, "cannot sync %s", commit->path);
    if (!commit->temporary_path)
        return true;
    if (rename(commit->temporary_path, commit->path) < 0)
        return fail_errno(error, "cannot create %s", commit->path);
    return store_sync_directory(commit->dir, error);
}

static bool carry_out(struct committer *committer, const struct commit *commit, GError **error)
{
    const struct fence *fence = commit->fence;
    uint8_t header[FILE_HEADER_BYTES];
    file_header_encode(&commit->segment.header, SEGMENT_MAGIC, header);
    return (!fence->share || share_patiently(committer, commit, header, error)) &&
           write_group(committer, commit, header, error) &&
           (!fence->confirm || fence->confirm(fence->arg, error));
}

static void *run(void *arg)
{
    struct committer *committer = arg;
    for (void *item; (item = g_async_queue_pop(committer->begun)) != committer;) {
        struct commit *commit = item;
        carry_out(committer, commit, &commit->error);
        g_async_queue_push(committer->finished, commit);
        committer->on_done(committer->arg);
    }
    return NULL;
}

struct committer *committer_create(void (*on_done)(void *arg), void *arg)
{
    struct committer *committer = g_new0(struct committer, 1);
    committer->begun = g_async_queue_new();
    committer->finished = g_async_queue_new();
    committer->on_done = on_done;
    committer->arg = arg;
    committer->thread = g_thread_new("commit", run, committer);
    return committer;
}

void committer_destroy(struct committer *committer)
{
    g_async_queue_push(committer->begun, committer);
    g_thread_join(committer->thread);
    g_async_queue_unref(committer->begun);
    g_async_queue_unref(committer->finished);
    g_free(committer);
}

void committer_begin(struct committer *committer, struct commit *commit)
{
    g_async_queue_push(committer->begun, commit);
}

struct commit *committer_take_finished(struct committer *committer, bool wait)
{
    return wait ? g_async_queue_pop(committer->finished)
                : g_async_queue_try_pop(committer->finished);
}

int committer_stalled_by(const struct committer *committer)
{
    return committer->stalled_by;
}

void committer_stop_waiting(struct committer *committer)
{
    committer->impatient = true;
}
