/* Putting together all that is known of one pending job. */
#pragma once

#include "compat/slurm/migrate/recover.h"

/* What is known of all jobs. */
struct sources {
    const struct move *move;
    CliCluster *cluster;
    GTree *queue;
    GHashTable *remnants;
    GPtrArray *running;    /* of the queue */
    GHashTable *arguments; /* see saved_read_arguments */
    GHashTable *shown;     /* this and the next: of the jobs at hand, by id */
    GHashTable *books;
};

extern const char *const job_book_columns[];

/* *doubted says what could not be recovered, and the job is then held; or it is NULL. */
Import__Job *job_describe(const struct sources *sources, Arena *arena, const struct queued *job,
                          const char **doubted, GError **error);
