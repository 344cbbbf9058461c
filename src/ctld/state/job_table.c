#include "ctld/state/job_table.h"

enum {
    PAGE_IDS = 4096
};

struct page {
    struct job *jobs[PAGE_IDS];
    size_t size;
};

struct job_table {
    GPtrArray *pages; /* NULL where a page would be empty */
    size_t size;
};

struct job_table *job_table_create(void)
{
    struct job_table *table = g_new0(struct job_table, 1);
    table->pages = g_ptr_array_new_with_free_func(g_free);
    return table;
}

void job_table_destroy(struct job_table *table)
{
    g_ptr_array_unref(table->pages);
    g_free(table);
}

void job_table_insert(struct job_table *table, struct job *job)
{
    uint32_t number = job->id / PAGE_IDS;
    if (number >= table->pages->len)
        g_ptr_array_set_size(table->pages, (int)number + 1);
    if (!table->pages->pdata[number])
        table->pages->pdata[number] = g_new0(struct page, 1);
    struct page *page = table->pages->pdata[number];
    g_assert(!page->jobs[job->id % PAGE_IDS]);
    page->jobs[job->id % PAGE_IDS] = job;
    page->size++;
    table->size++;
}

void job_table_remove(struct job_table *table, const struct job *job)
{
    struct page *page = table->pages->pdata[job->id / PAGE_IDS];
    page->jobs[job->id % PAGE_IDS] = NULL;
    table->size--;
    if (--page->size == 0)
        g_free(g_steal_pointer(&table->pages->pdata[job->id / PAGE_IDS]));
}

size_t job_table_size(const struct job_table *table)
{
    return table->size;
}

struct job *job_table_find(const struct job_table *table, uint32_t id)
{
    uint32_t number = id / PAGE_IDS;
    const struct page *page = number < table->pages->len ? table->pages->pdata[number] : NULL;
    return page ? page->jobs[id % PAGE_IDS] : NULL;
}

struct job *job_table_from(const struct job_table *table, uint64_t id)
{
    size_t slot = id % PAGE_IDS;
    for (uint64_t number = id / PAGE_IDS; number < table->pages->len; number++, slot = 0) {
        const struct page *page = table->pages->pdata[number];
        for (; page && slot < PAGE_IDS; slot++) {
            if (page->jobs[slot])
                return page->jobs[slot];
        }
    }
    return NULL;
}

struct job *job_table_down_from(const struct job_table *table, uint32_t id)
{
    uint64_t end = MIN((uint64_t)id + 1, (uint64_t)table->pages->len * PAGE_IDS);
    while (end) {
        const struct page *page = table->pages->pdata[(end - 1) / PAGE_IDS];
        size_t slot = (end - 1) % PAGE_IDS;
        if (page && page->jobs[slot])
            return page->jobs[slot];
        end -= page ? 1 : slot + 1;
    }
    return NULL;
}
