#include <inttypes.h>
#include <string.h>

#include "ctld/failover/etcd/layout.h"

struct mark_text mark_format(struct mark mark)
{
    struct mark_text result;
    g_snprintf(result.text, sizeof result.text, "%020" PRIu64 "/%020" PRIu64 "/%020" PRIu64,
               mark.segment, mark.offset, mark.total);
    return result;
}

struct mark_text mark_key(struct mark mark)
{
    struct mark_text result;
    g_snprintf(result.text, sizeof result.text, KEY_LOG "%020" PRIu64 "/%020" PRIu64, mark.segment,
               mark.offset);
    return result;
}

static uint64_t take_number(char **at)
{
    uint64_t number = g_ascii_strtoull(*at, at, 10);
    *at += **at == '/';
    return number;
}

static struct mark parse(char *text)
{
    struct mark mark;
    mark.segment = take_number(&text);
    mark.offset = take_number(&text);
    mark.total = take_number(&text);
    return mark;
}

struct mark mark_of_value(Json *entry)
{
    g_autofree char *text = entry_value(entry, NULL);
    return parse(text);
}

struct mark mark_of_key(const struct etcd *etcd, Json *entry)
{
    g_autofree char *key = entry_key(etcd, entry);
    return parse(key + MIN(strlen(key), strlen(KEY_LOG)));
}

struct mark mark_of_store(const struct store *store)
{
    if (!store->segments->len)
        return (struct mark){.segment = store->last_sequence + 1};
    const struct segment *last =
        &g_array_index(store->segments, struct segment, store->segments->len - 1);
    return (struct mark){.segment = last->header.first_sequence, .offset = last->size};
}

bool mark_is_before(struct mark a, struct mark b)
{
    return a.segment != b.segment ? a.segment < b.segment : a.offset < b.offset;
}

bool mark_equals(struct mark a, struct mark b)
{
    return a.segment == b.segment && a.offset == b.offset;
}
