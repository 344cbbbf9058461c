/* Sets of numbers, kept as ascending, disjoint (first, last) pairs: a schema's "range list". */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A view of bounds that something else owns. */
struct ranges {
    const uint32_t *bounds;
    size_t count; /* of bounds: twice the number of ranges */
};

/* The view of a message's field, and of a GArray of uint32_t. */
#define RANGES(message, field) ((struct ranges){(message)->field, (message)->n_##field})
#define RANGES_OF(array) ((struct ranges){(const uint32_t *)(void *)(array)->data, (array)->len})

/* Points a message's field at a view. */
#define ranges_lend(message, field, view) \
    ((message)->field = (uint32_t *)(view).bounds, (message)->n_##field = (view).count)

/* Whether bounds from outside are in pairs, ascending and disjoint. */
bool ranges_are_valid(struct ranges set);
uint64_t ranges_size(struct ranges set);
bool ranges_equal(struct ranges a, struct ranges b);
bool ranges_contain(struct ranges set, uint32_t value);

/* No two ranges of the set may be adjacent, as is so for any that can change. */
bool ranges_contain_all(struct ranges set, struct ranges members);

/* The distance between all neighbouring members: 1 for a lone member, and 0 if it varies. */
uint32_t ranges_stride(struct ranges set);

/* Appends such text as "1-4,7". */
void ranges_format(struct ranges set, GString *text);

/* Sets that can change are GArrays of uint32_t. */
GArray *ranges_create(void);
GArray *ranges_copy(struct ranges set);
GArray *ranges_intersect(struct ranges a, struct ranges b);
void ranges_add(GArray *set, uint32_t first, uint32_t last);
void ranges_remove(GArray *set, uint32_t first, uint32_t last);
void ranges_add_all(GArray *set, struct ranges members);
void ranges_remove_all(GArray *set, struct ranges members);

/* Makes a set of pairs that were appended in any order. Adding each could take quadratic time. */
void ranges_normalise(GArray *pairs);
