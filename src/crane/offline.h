/* What `crane journal`, `backup` and `restore` share. On failure these print the cause and exit. */
#pragma once

#include "crane/daemons.h"
#include "ctld/journal/shelf.h"

/* Exits if there is an error. Its argument is the call that may set one. */
void offline_check(bool succeeded, GError **error);

/* Whether this machine has the controller's, or accounting's, state. */
bool offline_has_role(const Target *target, enum role role);

static inline bool offline_uses_etcd(const Target *target)
{
    return target->site->failover && target->site->failover->n_etcd;
}

/* Makes the daemons' directories, keeps the daemons out of them, and becomes their user. */
struct daemon *offline_take_over(const Target *target, bool controller, bool accounting);

/* With all of the directory's files. */
Shelf *offline_shelf(const char *dir);

/* Replays a journal as the controller would. */
struct replayed {
    char *cluster; /* the caller frees it */
    uint64_t last_record;
    size_t jobs;
};
bool offline_replay(const char *dir, struct replayed *replayed, GError **error);

/* A new and private directory in `parent`. */
const char *offline_make_dir(Arena *arena, const char *parent, const char *stem);

/* Removes one that holds a copy of a journal. */
void offline_remove_dir(const char *dir);

/* Moves, or links, the files of the journal in one directory into another. */
void offline_move_journal(const char *from, const char *to,
                          int (*move)(const char *, const char *));

/* Writes the state of a copy as a snapshot whose number no record ever had. So whoever followed the
 * records that were lost starts again from it, and takes no new record for one of those. */
void offline_rebase(const char *from, const char *to, const struct shelf_copy *copy);

void offline_audit(const Target *target, uid_t uid, const char *event);
