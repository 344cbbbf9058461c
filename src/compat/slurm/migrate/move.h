/* Moving a live Slurm cluster into Crane. Slurm is read through its own commands and its saved
 * scripts. Every step may be repeated, and may be cut short at any point. */
#pragma once

#include "client/client.h"
#include "compat/slurm/conf/conf.h"
#include "compat/slurm/migrate/commands.h"
#include "compat/slurm/migrate/notes.h"

struct move {
    Arena *arena; /* for one round */
    const struct slurm_conf *conf;
    const char *slurm_state_dir;
    const Commands *slurm, *crane;
    CraneClient *client;
    Notes *notes;
    bool has_database;   /* Slurm has a slurmdbd */
    GHashTable *ids;     /* see move_association_id */
    char **sacct_fields; /* those that Slurm's release has, in lower case */

    /* What Slurm still has. */
    uint64_t running, unmoved;
    GHashTable *busy_nodes; /* set of names */
};

/* One round of all the steps. */
bool move_cluster(struct move *move, GError **error);

/* Gives Slurm back the jobs that have not run. */
bool move_back(struct move *move, GError **error);

/* The rest is for those two. */

/* A line of progress, with control characters escaped. */
G_GNUC_PRINTF(1, 2) void move_say(const char *format, ...);

/* Learns what Slurm has, and passes its next job id on. */
bool move_survey(struct move *move, GError **error);

/* Sends what has been gathered, if that is at least so many parts, and empties it. */
bool move_send(const struct move *move, Import *import, size_t least, GError **error);

/* Those of the names that Slurm's sacct has, in the arena. */
const char *const *move_sacct_fields(const struct move *move, const char *const *names);

bool move_accounts(struct move *move, GError **error); /* accounts.c */
bool move_compare_accounts(struct move *move, GError **error);

bool move_learn_ids(struct move *move, GError **error); /* usage.c */
uint32_t move_association_id(const struct move *move, const char *account, const char *user,
                             const char *partition);
uint32_t move_qos_id(const struct move *move, const char *name);
bool move_usage(struct move *move, GError **error);

bool move_history(struct move *move, GError **error); /* history.c */

bool move_close_partitions(struct move *move, GError **error); /* cluster.c */
bool move_reopen_partitions(struct move *move, GError **error);
bool move_outages(struct move *move, GError **error);

bool move_reservations(struct move *move, GError **error); /* reservations.c */

bool move_queue(struct move *move, GError **error); /* jobs.c */
