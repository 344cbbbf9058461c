/* Jobs by id. Ids are dense, so pages of pointers give look-up and order with no hashing. */
#pragma once

#include "ctld/state/types.h"

struct job_table *job_table_create(void);
void job_table_destroy(struct job_table *table);

void job_table_insert(struct job_table *table, struct job *job);
void job_table_remove(struct job_table *table, const struct job *job);
size_t job_table_size(const struct job_table *table);
struct job *job_table_find(const struct job_table *table, uint32_t id);

/* The job with the lowest id at or above this one, or NULL. */
struct job *job_table_from(const struct job_table *table, uint64_t id);

/* The job with the highest id at or below this one, or NULL. */
struct job *job_table_down_from(const struct job_table *table, uint32_t id);

/* NOLINTBEGIN(bugprone-macro-parentheses): the name is being declared */
#define FOR_EACH_JOB(name, table)                           \
    for (struct job *name = job_table_from(table, 0); name; \
         name = job_table_from(table, (uint64_t)name->id + 1))
/* NOLINTEND(bugprone-macro-parentheses) */
