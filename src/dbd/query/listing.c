#include "dbd/query/listing.h"

#include "dbd/job_rows.h"
#include "model/job.h"

enum {
    PAGE_ROWS = 2048,
    PAGE_BYTES = 1 << 20,
    STEPS_AT_ONCE = 256,
    INDEXED_USERS = 16, /* for more, everybody's jobs are read */
};

struct listing {
    const struct books *books;
    const ListHistory *list;
    Filter *filter;
    Arena *arena;
    Arena *scratch;
    uint64_t first, last; /* the positions that may be in this page */
    GArray *candidates;
    HistoryPage *page;
    size_t bytes;
};

static int compare_positions(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Once it has a page's worth, nothing later is sought. */
static void keep_earliest(struct listing *listing)
{
    g_array_sort(listing->candidates, compare_positions);
    uint64_t *positions = (uint64_t *)(void *)listing->candidates->data;
    guint count = 0;
    for (guint i = 0; i < listing->candidates->len && count < PAGE_ROWS; i++) {
        if (!count || positions[i] != positions[count - 1])
            positions[count++] = positions[i];
    }
    if (count == PAGE_ROWS)
        listing->last = positions[count - 1];
    g_array_set_size(listing->candidates, count);
}

#define IN_PAGE " AND position BETWEEN ? AND ? ORDER BY position LIMIT ?"
#define PAGE_ARGUMENTS(first, last) sql_key(first), sql_key(last), sql_number(PAGE_ROWS)

static void gather(struct listing *listing, const char *select, struct sql_arguments arguments)
{
    struct sql_rows rows = sql_select(listing->books->sql, listing->scratch, select, arguments);
    for (size_t i = 0; i < rows.n_at; i++)
        g_array_append_val(listing->candidates, rows.at[i]->number);
    arena_clear(listing->scratch);
    if (rows.n_at == PAGE_ROWS || listing->candidates->len >= 2 * PAGE_ROWS)
        keep_earliest(listing);
}

static void gather_family(struct listing *listing, uint32_t id, uint32_t first, uint32_t last)
{
    gather(listing,
           "SELECT position FROM {job} WHERE family = ? AND (task < 0 OR task BETWEEN ? AND "
           "?)" IN_PAGE,
           SQL_ARGUMENTS(sql_number(id), sql_number(first), sql_number(last),
                         PAGE_ARGUMENTS(listing->first, listing->last)));
}

static void gather_components(struct listing *listing, uint32_t id)
{
    uint32_t leader = (uint32_t)sql_select_number(
        listing->books->sql,
        "SELECT family FROM {job} WHERE job_id = ? AND task = ? ORDER BY position DESC LIMIT 1",
        SQL_ARGUMENTS(sql_number(id), sql_number(TASK_COMPONENT)));
    if (!leader)
        return;
    filter_add_leader(listing->filter, leader);
    gather_family(listing, leader, 0, UINT32_MAX);
}

static void gather_named(struct listing *listing, const JobRef *ref)
{
    if (!ref->id)
        return;
    if (ref->n_tasks) {
        gather_family(listing, ref->id, ref->tasks[0], ref->tasks[ref->n_tasks - 1]);
        return;
    }
    gather(listing, "SELECT position FROM {job} WHERE job_id = ?" IN_PAGE,
           SQL_ARGUMENTS(sql_number(ref->id), PAGE_ARGUMENTS(listing->first, listing->last)));
    gather_family(listing, ref->id, 0, UINT32_MAX);
    if (listing->list->whole_heterogeneous == CHOICE__YES)
        gather_components(listing, ref->id);
}

static bool wants_only_ends(const ListHistory *list)
{
    uint32_t live =
        1U << JOB_STATE__PENDING | 1U << JOB_STATE__RUNNING | 1U << JOB_STATE__SUSPENDED;
    return (list->states || list->requeued) && !(list->states & live);
}

/* Few of the jobs that may have lived in a short window ended in it. The rest are not decoded. */
static void gather_ends(struct listing *listing, int span, uint64_t first)
{
    gather(listing,
           "SELECT position FROM {job} WHERE span = ? AND end_time BETWEEN ? AND ?" IN_PAGE,
           SQL_ARGUMENTS(sql_number(span), sql_number(MAX(listing->list->start, 1)),
                         sql_number(listing->list->end), PAGE_ARGUMENTS(first, listing->last)));
}

static void gather_span(struct listing *listing, int span)
{
    const ListHistory *list = listing->list;
    uint64_t first = MAX(listing->first, position_at(list->start - span_longest_life(span)));
    bool of_everybody = !list->n_uids || list->n_uids > INDEXED_USERS;
    if (of_everybody && wants_only_ends(list))
        gather_ends(listing, span, first);
    else if (of_everybody)
        gather(listing, "SELECT position FROM {job} WHERE span = ?" IN_PAGE,
               SQL_ARGUMENTS(sql_number(span), PAGE_ARGUMENTS(first, listing->last)));
    for (size_t i = 0; list->n_uids <= INDEXED_USERS && i < list->n_uids; i++)
        gather(listing, "SELECT position FROM {job} WHERE uid = ? AND span = ?" IN_PAGE,
               SQL_ARGUMENTS(sql_number(list->uids[i]), sql_number(span),
                             PAGE_ARGUMENTS(first, listing->last)));
}

static void gather_window(struct listing *listing)
{
    const ListHistory *list = listing->list;
    listing->last = position_at(list->end + POSITION_SLACK_SECONDS);
    for (int span = 0; span < SPAN_ENDED_CLASSES; span++)
        gather_span(listing, span);
    gather_span(listing, SPAN_RUNNING);
    if ((!list->states && !list->requeued) || list->states & 1U << JOB_STATE__PENDING)
        gather_span(listing, SPAN_WAITING);
}

/* An id that was used again counts as a later attempt only where the id is asked for. */
static bool has_later_match(const struct listing *listing, const JobHistory *job)
{
    if (listing->list->every_attempt || job->dropped ||
        !(job->superseded || filter_names_id(listing->filter, job->row->id)))
        return false;
    g_autoptr(Arena) arena = arena_create();
    for (uint64_t position = job->position;; arena_clear(arena)) {
        position =
            sql_select_number(listing->books->sql,
                              "SELECT MIN(position) FROM {job} WHERE job_id = ? AND position > ?",
                              SQL_ARGUMENTS(sql_number(job->row->id), sql_key(position)));
        const JobHistory *later =
            position ? job_rows_read(listing->books, arena, position, NULL) : NULL;
        if (!later || filter_passes(listing->filter, later))
            return later != NULL;
    }
}

static void stop_at(struct listing *listing, uint64_t position, uint32_t next_step)
{
    listing->page->next = arena_message(listing->arena, &list_history__cursor__descriptor);
    listing->page->next->position = position;
    listing->page->next->next_step = next_step;
}

static void add_steps(struct listing *listing, HistoryPage__Entry *entry, uint64_t position,
                      int64_t next)
{
    for (size_t count = STEPS_AT_ONCE; count == STEPS_AT_ONCE;) {
        struct sql_rows rows = sql_select(
            listing->books->sql, listing->arena,
            "SELECT id, detail FROM {step} WHERE job = ? AND id >= ? ORDER BY id LIMIT ?",
            SQL_ARGUMENTS(sql_key(position), sql_number(next), sql_number(STEPS_AT_ONCE)));
        for (count = 0; count < rows.n_at; count++) {
            if (listing->bytes > PAGE_BYTES && entry->n_steps) {
                stop_at(listing, position, (uint32_t)next);
                return;
            }
            arena_append(listing->arena, entry, steps, rows.at[count][1].bytes);
            listing->bytes += rows.at[count][1].bytes.len;
            next = rows.at[count][0].number + 1;
        }
    }
}

static void consider(struct listing *listing, uint64_t position, uint32_t next_step)
{
    ProtobufCBinaryData packed = {0};
    const JobHistory *job = job_rows_read(listing->books, listing->scratch, position, &packed);
    if (!job || !filter_passes(listing->filter, job) || has_later_match(listing, job))
        return;
    HistoryPage__Entry *entry = arena_message(listing->arena, &history_page__entry__descriptor);
    entry->job =
        (ProtobufCBinaryData){packed.len, arena_memdup(listing->arena, packed.data, packed.len)};
    entry->continues = next_step != 0;
    entry->steps_purged =
        job->row->end_time && job->row->end_time < listing->books->notes.steps_purged_before;
    arena_append(listing->arena, listing->page, entries, entry);
    listing->bytes += packed.len;
    if (listing->list->with_steps && job->step_count)
        add_steps(listing, entry, position, next_step);
}

static void fill_page(struct listing *listing, const ListHistory__Cursor *cursor)
{
    guint count = listing->candidates->len;
    for (guint i = 0; i < count && !listing->page->next; i++) {
        uint64_t position = g_array_index(listing->candidates, uint64_t, i);
        consider(listing, position, position == cursor->position ? cursor->next_step : 0);
        arena_clear(listing->scratch);
        if (!listing->page->next && (listing->bytes > PAGE_BYTES || i + 1 == PAGE_ROWS))
            stop_at(listing, position, 0);
    }
}

HistoryPage *listing_make_page(const struct books *books, const ListHistory *list, Filter *filter,
                               Arena *arena)
{
    static const ListHistory__Cursor start = LIST_HISTORY__CURSOR__INIT;
    const ListHistory__Cursor *cursor = list->cursor ? list->cursor : &start;
    g_autoptr(Arena) scratch = arena_create();
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(uint64_t));
    struct listing listing = {
        books,
        list,
        filter,
        arena,
        scratch,
        .first = MIN(cursor->position, INT64_MAX - 1) + !cursor->next_step,
        .last = INT64_MAX,
        .candidates = candidates,
        .page = arena_message(arena, &history_page__descriptor),
    };
    for (size_t i = 0; i < list->n_jobs; i++)
        gather_named(&listing, list->jobs[i]);
    if (!list->n_jobs)
        gather_window(&listing);
    keep_earliest(&listing);
    fill_page(&listing, cursor);
    return listing.page;
}
