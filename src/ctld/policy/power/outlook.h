/* A forecast of how often jobs will need so many idle nodes of one kind.
 *
 * Jobs come in bursts, follow the ends of others, and keep a daily rhythm. Each of these sources
 * has a rate for each size, which fades. Every job is credited to the sources as far as they
 * foretold it, and that sets their weights. */
#pragma once

#include <stdint.h>

enum {
    OUTLOOK_SIZES = 32, /* 1, 2, 3, 4, 6, 8, 12, ... 65536 */
    OUTLOOK_SOURCES = 5,
    OUTLOOK_HOURS = 24,
};

struct outlook {
    int64_t time; /* to which all of it has faded */
    struct source {
        double heat[OUTLOOK_SIZES]; /* events that it has yet to forget */
        double events;
        double credit; /* the jobs that those led to */
    } sources[OUTLOOK_SOURCES];
    double hours[OUTLOOK_HOURS]; /* jobs, by the hour of the day */
    double depth;                /* nodes that were taken too lately to have been replaced */
    double jobs, work;           /* the second is in seconds of one node */
    double boot_seconds;
};

void outlook_init(struct outlook *outlook, int64_t now);

/* Call it before the others. So many nodes have been busy since the last call. */
void outlook_advance(struct outlook *outlook, int64_t now, uint32_t busy);

/* A job has taken nodes that had been idle or down; or has left them idle. */
void outlook_note_taken(struct outlook *outlook, uint32_t nodes);
void outlook_note_freed(struct outlook *outlook, uint32_t nodes);
void outlook_note_boot(struct outlook *outlook, int64_t seconds);

struct terms {
    double price;     /* of sparing a job a boot: the part of a mean job's work, as idle time */
    uint32_t unused;  /* nodes, up or down, that have no job */
    uint32_t waiting; /* jobs, each of which will need all of those */
};

/* The number of idle nodes whose gain most exceeds their cost. */
uint32_t outlook_reserve(const struct outlook *outlook, struct terms terms);
