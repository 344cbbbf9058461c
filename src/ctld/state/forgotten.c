/* A byte for each id, in pages. Jobs end in any order, so a range set would be slow to change. */
#include "ctld/state/forgotten.h"

enum {
    PAGE_IDS = 1 << 16,
    REMEMBERED_PAGES = 64,
};

GPtrArray *forgotten_create(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

static uint8_t *page_of(const struct state *state, uint32_t id)
{
    return id / PAGE_IDS < state->forgotten->len ? state->forgotten->pdata[id / PAGE_IDS] : NULL;
}

enum memory_of_job forgotten_recall(const struct state *state, uint32_t id)
{
    const uint8_t *page = page_of(state, id);
    return page ? page[id % PAGE_IDS] : JOB_UNKNOWN;
}

static void set(struct state *state, uint32_t id, enum memory_of_job memory)
{
    GPtrArray *pages = state->forgotten;
    if (memory == forgotten_recall(state, id))
        return;
    if (id / PAGE_IDS >= pages->len)
        g_ptr_array_set_size(pages, (int)(id / PAGE_IDS) + 1);
    if (!page_of(state, id))
        pages->pdata[id / PAGE_IDS] = g_malloc0(PAGE_IDS);
    page_of(state, id)[id % PAGE_IDS] = memory;
}

void forgotten_note(struct state *state, uint32_t id, enum memory_of_job memory)
{
    set(state, id, memory);
    if (memory == JOB_UNKNOWN || id % PAGE_IDS || id / PAGE_IDS <= REMEMBERED_PAGES)
        return;
    for (uint32_t number = 0; number < id / PAGE_IDS - REMEMBERED_PAGES; number++)
        g_clear_pointer(&state->forgotten->pdata[number], g_free);
}

GArray *forgotten_list(const struct state *state, enum memory_of_job memory)
{
    GArray *ids = ranges_create();
    for (uint32_t number = 0; number < state->forgotten->len; number++) {
        const uint8_t *page = state->forgotten->pdata[number];
        for (uint32_t at = 0; page && at < PAGE_IDS; at++) {
            if (page[at] == memory)
                ranges_add(ids, number * PAGE_IDS + at, number * PAGE_IDS + at);
        }
    }
    return ids;
}

void forgotten_restore(struct state *state, struct ranges ids, enum memory_of_job memory)
{
    for (size_t i = 0; i < ids.count; i += 2) {
        for (uint64_t id = ids.bounds[i]; id <= ids.bounds[i + 1]; id++)
            set(state, (uint32_t)id, memory);
    }
}
