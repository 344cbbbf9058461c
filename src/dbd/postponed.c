#include "dbd/postponed.h"

#include <stdbool.h>
#include <string.h>

#include "util/arena.h"

enum {
    JOBS_BETWEEN_RESTS = 64, /* so few stay in the processor's cache */
};

struct kept {
    struct kept *next; /* of the same job. They form a ring */
    uint32_t length;
    uint8_t data[];
};

struct postponed {
    Arena *arena;
    GHashTable *newest; /* by job */
};

struct postponed *postponed_create(void)
{
    struct postponed *postponed = g_new(struct postponed, 1);
    *postponed = (struct postponed){arena_create(), g_hash_table_new(NULL, NULL)};
    return postponed;
}

void postponed_destroy(struct postponed *postponed)
{
    g_hash_table_unref(postponed->newest);
    arena_destroy(postponed->arena);
    g_free(postponed);
}

void postponed_add(struct postponed *postponed, uint32_t job, ProtobufCBinaryData record)
{
    struct kept *before = g_hash_table_lookup(postponed->newest, GUINT_TO_POINTER(job));
    struct kept *kept = arena_alloc(postponed->arena, sizeof *kept + record.len);
    *kept = (struct kept){before ? before->next : kept, (uint32_t)record.len};
    memcpy(kept->data, record.data, record.len);
    if (before)
        before->next = kept;
    g_hash_table_insert(postponed->newest, GUINT_TO_POINTER(job), kept);
}

static void hand_over(struct kept *newest, postponed_handler *handle, void *arg)
{
    struct kept *kept = newest;
    do {
        kept = kept->next;
        handle((ProtobufCBinaryData){kept->length, kept->data}, arg);
    } while (kept != newest);
}

void postponed_take(struct postponed *postponed, uint32_t job, postponed_handler *handle, void *arg)
{
    void *newest;
    if (g_hash_table_steal_extended(postponed->newest, GUINT_TO_POINTER(job), NULL, &newest))
        hand_over(newest, handle, arg);
}

struct turn {
    uint32_t job;
    struct kept *newest;
};

static int compare_turns(const void *left, const void *right)
{
    const struct turn *a = left, *b = right;
    return (a->job > b->job) - (a->job < b->job);
}

static GArray *steal_turns(GHashTable *table)
{
    GArray *turns = g_array_sized_new(false, false, sizeof(struct turn), g_hash_table_size(table));
    GHashTableIter jobs;
    g_hash_table_iter_init(&jobs, table);
    for (void *job, *newest; g_hash_table_iter_next(&jobs, &job, &newest);)
        g_array_append_vals(turns, &(struct turn){GPOINTER_TO_UINT(job), newest}, 1);
    g_hash_table_remove_all(table);
    g_array_sort(turns, compare_turns);
    return turns;
}

void postponed_take_all(struct postponed *postponed, postponed_handler *handle,
                        void (*rest)(void *arg), void *arg)
{
    g_autoptr(GArray) turns = steal_turns(postponed->newest);
    for (guint i = 0; i < turns->len; i++) {
        if (i + 2 < turns->len)
            __builtin_prefetch(g_array_index(turns, struct turn, i + 2).newest);
        hand_over(g_array_index(turns, struct turn, i).newest, handle, arg);
        if ((i + 1) % JOBS_BETWEEN_RESTS == 0 || i + 1 == turns->len)
            rest(arg);
    }
    arena_clear(postponed->arena);
}
