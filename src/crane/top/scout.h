/* A thread that asks the controller, so that keys and resizing never wait for it. */
#pragma once

#include "client/client.h"

enum {
    MAX_LISTED_JOBS = 1000, /* of those that have started, and of those that wait */
    NO_USER = -1,
};

struct wishes {
    const char *partition; /* empty: all. An interned string. */
    int64_t uid;           /* of the jobs to list, or NO_USER */
    uint32_t history_seconds;
};

struct report {
    struct wishes wishes;
    Summary *summary; /* NULL if the controller did not answer, and the next says why */
    char *problem;
    GPtrArray *jobs;   /* JobRows: those that have started, then those that wait by priority */
    GPtrArray *names;  /* of the map's nodes */
    GHashTable *users; /* the jobs' owners' names, by uid */
    bool has_more_jobs;
};

void report_destroy(struct report *report);

/* The wished partition's, or the cluster's. NULL if there is no such partition. */
const Census *report_census(const struct report *report);

/* It runs until the process ends. */
struct scout *scout_start(CraneClient *client, struct wishes wishes, unsigned interval);

/* It asks again at once. */
void scout_wish(struct scout *scout, struct wishes wishes);

/* A descriptor that is readable when there is a report to take. */
int scout_bell(const struct scout *scout);

/* The latest, or NULL if it has been taken. */
struct report *scout_take(struct scout *scout);
