/* What the move has done so far, and what it changed in Slurm: a key file that lasts between runs.
 * A change to Slurm is noted before it is made. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NOTES_MOVE "move"
#define NOTES_PARTITIONS "partitions" /* each one's state before it was closed */
#define NOTES_HOLDS "holds"           /* by id: one of the NOTES_WAS_* */
#define NOTES_OUTAGES "outages" /* by node: the second after that of the last that was moved */
#define NOTES_MOVED "moved"     /* the ids of jobs that are now Crane's */
#define NOTES_WATCHED "watched" /* the ids of those that Slurm had yet to end */
#define NOTES_RESERVATIONS "reservations"

#define NOTES_WAS_FREE "free"
#define NOTES_WAS_OWNERS "owner's"
#define NOTES_WAS_ADMINS "administrator's"

typedef struct {
    GKeyFile *keys;
    char *path;
    int lock;
} Notes;

char *notes_path(const char *dir);

/* It fails while another process has them. */
Notes *notes_open(const char *dir, GError **error);
void notes_close(Notes *notes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Notes, notes_close)

bool notes_save(const Notes *notes, GError **error);

/* Of the group NOTES_MOVE. What is not noted is 0. */
int64_t notes_number(const Notes *notes, const char *key);
bool notes_save_number(const Notes *notes, const char *key, int64_t number, GError **error);

/* Of a group that is keyed by jobs' ids. A value of NULL removes the id. */
bool notes_have_job(const Notes *notes, const char *group, uint32_t id, const char *value_or_null);
void notes_set_job(const Notes *notes, const char *group, uint32_t id, const char *value);
