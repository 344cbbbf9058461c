/* Answers ListEvents. Listeners pull a page at a time, so a slow one holds nothing up: its cursor
 * only grows old. */
#include <inttypes.h>
#include <string.h>

#include "ctld/policy/rights.h"
#include "ctld/server/waiters.h"
#include "ctld/watch/types.h"
#include "ctld/watch/watch.h"
#include "proto/status.h"

enum {
    PAGE_EVENTS = 1024,
    PAGE_BYTES = 1 << 20,
    PAGE_SCANNED = 8192,
    MAX_IDS = 256,
    GATHER_MS = 50, /* while events flood in, a listener gets them in one page for each such time */
    IDLE_ROUND_MS = 250,
};

/* A cursor is three numbers of fixed widths in hexadecimal: the cluster's, and a bookmark's. */
enum {
    CLUSTER_DIGITS = 8,
    SEQUENCE_DIGITS = 12,
    TIME_DIGITS = 10,
};

static uint32_t cluster_number(const struct server *server)
{
    return g_str_hash(server->state->cluster->name);
}

static char *format_cursor(const struct server *server, struct bookmark place, Arena *arena)
{
    return arena_printf(arena, "%0*" PRIx32 "%0*" PRIx64 "%0*" PRIx64, CLUSTER_DIGITS,
                        cluster_number(server), SEQUENCE_DIGITS, place.sequence, TIME_DIGITS,
                        (uint64_t)place.time);
}

static uint64_t take_digits(const char **text, int count)
{
    uint64_t number = 0;
    while (count--)
        number = number << 4 | (uint64_t)g_ascii_xdigit_value(*(*text)++);
    return number;
}

static bool parse_cursor(const struct server *server, const char *text, struct bookmark *place,
                         GError **error)
{
    size_t length = CLUSTER_DIGITS + SEQUENCE_DIGITS + TIME_DIGITS;
    if (strspn(text, "0123456789abcdefABCDEF") != length || text[length])
        return refuse(error, STATUS__MALFORMED, "a cursor is %zu hexadecimal digits", length);
    if (take_digits(&text, CLUSTER_DIGITS) != cluster_number(server))
        return refuse(error, STATUS__CURSOR_EXPIRED, "the cursor is of another cluster");
    place->sequence = take_digits(&text, SEQUENCE_DIGITS);
    place->time = (int64_t)take_digits(&text, TIME_DIGITS);
    return true;
}

static bool open_reader(const struct server *server, const char *cursor,
                        struct chronicle_reader *reader, GError **error)
{
    struct chronicle *chronicle = server->watch->chronicle;
    struct bookmark end = {journal_last_appended(server->journal), server->policy->now};
    struct bookmark place = {end.sequence, INT64_MAX};
    if (*cursor && !parse_cursor(server, cursor, &place, error))
        return false;
    chronicle_keep_open(chronicle, end);
    return (place.sequence <= end.sequence && chronicle_seek(chronicle, place, reader)) ||
           refuse(error, STATUS__CURSOR_EXPIRED,
                  "the cursor has expired: the controller no longer has the events after it");
}

static bool is_among(uint32_t id, const uint32_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (ids[i] == id)
            return true;
    }
    return false;
}

static bool is_wanted(const ListEvents *list, const struct chronicle_entry *entry)
{
    if (!entry->job)
        return !list->without_nodes;
    return !list->without_jobs &&
           (!list->n_uids || is_among(entry->uid, list->uids, list->n_uids)) &&
           (!list->n_jobs || is_among(entry->job, list->jobs, list->n_jobs) ||
            (entry->array && is_among(entry->array, list->jobs, list->n_jobs)));
}

static bool may_see(const struct caller *caller, const struct chronicle_entry *entry)
{
    const Policy *policy = caller->state->cluster->policy;
    if (caller_is_operator(caller) || entry->kind == CLUSTER_EVENT__KIND__CLUSTER_CHANGED)
        return true;
    if (!entry->job)
        return !policy->private_nodes && !policy->private_events;
    return !policy->private_jobs || entry->uid == caller->uid ||
           caller_coordinates(caller, state_association(caller->state, entry->association));
}

static EventPage *read_page(const struct server *server, const struct call *call,
                            struct chronicle_reader *reader, uint64_t through)
{
    EventPage *page = arena_message(call->arena, &event_page__descriptor);
    size_t scanned = 0, bytes = 0;
    for (const struct chronicle_entry *entry;
         !page->has_more && (entry = chronicle_read(reader, through));) {
        if (is_wanted(call->request->list_events, entry) && may_see(&call->caller, entry)) {
            ClusterEvent *event =
                arena_unpack(call->arena, &cluster_event__descriptor, entry->packed, entry->length);
            event->time = entry->time;
            event->cursor = format_cursor(server, reader->place, call->arena);
            arena_append(call->arena, page, events, event);
            bytes += entry->length;
        }
        page->has_more =
            ++scanned == PAGE_SCANNED || page->n_events == PAGE_EVENTS || bytes >= PAGE_BYTES;
    }
    page->cursor = format_cursor(server, reader->place, call->arena);
    return page;
}

static bool has_patience_left(const struct server *server, const struct call *call)
{
    const ListEvents *list = call->request->list_events;
    uint64_t patience_ms = MIN(list->patience, MAX_WAIT_SECONDS) * UINT64_C(1000);
    return *list->cursor && uv_now(server->loop) < call->asked_ms + patience_ms;
}

bool handle_list_events(struct server *server, struct call *call, GError **error)
{
    ListEvents *list = call->request->list_events;
    struct chronicle_reader reader;
    if (list->n_uids > MAX_IDS || list->n_jobs > MAX_IDS)
        return refuse(error, STATUS__TOO_LARGE, "at most %d users and %d jobs may be named",
                      MAX_IDS, MAX_IDS);
    if (!open_reader(server, list->cursor, &reader, error))
        return false;
    bool may_wait = has_patience_left(server, call);
    uint64_t through = may_wait ? server->watch->announced : journal_last_durable(server->journal);
    EventPage *page = read_page(server, call, &reader, through);
    if (may_wait && !page->n_events && !page->has_more) {
        list->cursor = page->cursor;
        return parking_add(&server->watch->listeners, call, error);
    }
    call->reply.result_case = REPLY__RESULT_EVENTS;
    call->reply.events = page;
    return true;
}

static bool has_news(const struct server *server)
{
    const struct watch *watch = server->watch;
    return MIN(chronicle_newest(watch->chronicle), journal_last_durable(server->journal)) >
           watch->announced;
}

static uint64_t next_round_ms(const struct server *server)
{
    const struct watch *watch = server->watch;
    return has_news(server) ? watch->announced_ms + GATHER_MS : watch->round_ms + IDLE_ROUND_MS;
}

uint64_t listeners_tend(struct server *server)
{
    struct watch *watch = server->watch;
    uint64_t now = uv_now(server->loop);
    if (!watch->listeners.calls.length)
        return UINT64_MAX;
    if (!watch->listeners.left_in_round && now >= next_round_ms(server)) {
        watch->announced_ms = has_news(server) ? now : watch->announced_ms;
        watch->announced = journal_last_durable(server->journal);
        watch->round_ms = now;
        parking_begin_round(&watch->listeners);
    }
    parking_tend(&watch->listeners, server, handle_list_events);
    return watch->listeners.left_in_round ? 0 : MAX(next_round_ms(server), now) - now;
}
