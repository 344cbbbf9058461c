/* The files of a journal, held open, for those who look at them from outside the controller. A file
 * on the shelf stays readable though the controller moves or deletes it. */
#pragma once

#include "ctld/journal/store.h"

struct shelved {
    char *path;
    int fd;
    bool is_snapshot;
    uint64_t number; /* in its name */
};

typedef struct shelf {
    char *dir;
    struct shelved *snapshot; /* the newest, or NULL */
    GPtrArray *segments;      /* oldest first, with those that only accounting still needs */
} Shelf;

/* What a file holds. Groups that follow damage are found too. */
struct survey {
    size_t sound_bytes;  /* before the first damage; 0 if that is in the header */
    uint64_t last_sound; /* the last record in those, or 0 */
    uint64_t last_seen;  /* the last record of all */
    uint32_t epoch;
    bool has_gap;       /* damage that an intact group follows */
    bool has_torn_tail; /* damage that none does */
};

typedef void group_reader(struct stored_group *group, void *arg);

Shelf *shelf_create(const char *dir);
void shelf_destroy(Shelf *shelf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shelf, shelf_destroy)

/* Adds the files that have come since it was last called. */
bool shelf_gather(Shelf *shelf, GError **error);

static inline bool shelf_is_empty(const Shelf *shelf)
{
    return !shelf->snapshot && !shelf->segments->len;
}

/* Whether recovery reads the segment. */
static inline bool shelf_needs(const Shelf *shelf, const struct shelved *segment)
{
    return !shelf->snapshot || segment->number > shelf->snapshot->number;
}

/* `read` may be NULL. It fails only if the file cannot be read, or is of another format. */
bool shelf_survey(const struct shelved *file, struct survey *survey, group_reader *read, void *arg,
                  GError **error);

struct shelf_copy {
    uint64_t last_copied; /* this and the next are records */
    uint64_t last_seen;
    uint32_t epoch;
    char *damage; /* which ended the copy early, or NULL. The caller frees it. */
};

/* Durably copies, into an empty directory, all that comes before the first damage. */
bool shelf_copy(const Shelf *shelf, const char *to, struct shelf_copy *copy, GError **error);

/* Durably copies the first bytes of any file, or all of them, to a new one that is private. */
bool shelf_copy_file(int fd, size_t most, const char *to, GError **error);
