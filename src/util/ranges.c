#include "util/ranges.h"

#include <stdlib.h>
#include <string.h>

bool ranges_are_valid(struct ranges set)
{
    if (set.count % 2)
        return false;
    for (size_t i = 0; i < set.count; i += 2) {
        if (set.bounds[i] > set.bounds[i + 1] || (i && set.bounds[i - 1] >= set.bounds[i]))
            return false;
    }
    return true;
}

uint64_t ranges_size(struct ranges set)
{
    uint64_t size = 0;
    for (size_t i = 0; i < set.count; i += 2)
        size += (uint64_t)set.bounds[i + 1] - set.bounds[i] + 1;
    return size;
}

/* The index of the first range that ends at or after the value. */
static size_t find(struct ranges set, uint32_t value)
{
    size_t low = 0;
    size_t high = set.count / 2;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (set.bounds[2 * middle + 1] < value)
            low = middle + 1;
        else
            high = middle;
    }
    return 2 * low;
}

bool ranges_equal(struct ranges a, struct ranges b)
{
    return a.count == b.count &&
           (!a.count || memcmp(a.bounds, b.bounds, a.count * sizeof *a.bounds) == 0);
}

bool ranges_contain(struct ranges set, uint32_t value)
{
    size_t at = find(set, value);
    return at < set.count && set.bounds[at] <= value;
}

bool ranges_contain_all(struct ranges set, struct ranges members)
{
    for (size_t i = 0; i < members.count; i += 2) {
        size_t at = find(set, members.bounds[i + 1]);
        if (at == set.count || set.bounds[at] > members.bounds[i])
            return false;
    }
    return true;
}

uint32_t ranges_stride(struct ranges set)
{
    if (set.count <= 2)
        return 1;
    uint32_t stride = set.bounds[2] - set.bounds[1];
    for (size_t i = 0; i < set.count; i += 2) {
        if (set.bounds[i] != set.bounds[i + 1] && stride != 1)
            return 0;
        if (i && set.bounds[i] - set.bounds[i - 1] != stride)
            return 0;
    }
    return stride;
}

void ranges_format(struct ranges set, GString *text)
{
    for (size_t i = 0; i < set.count; i += 2) {
        g_string_append_printf(text, "%s%u", i ? "," : "", set.bounds[i]);
        if (set.bounds[i + 1] != set.bounds[i])
            g_string_append_printf(text, "-%u", set.bounds[i + 1]);
    }
}

GArray *ranges_create(void)
{
    return g_array_new(false, false, sizeof(uint32_t));
}

GArray *ranges_copy(struct ranges set)
{
    return g_array_append_vals(ranges_create(), set.bounds, set.count);
}

GArray *ranges_intersect(struct ranges a, struct ranges b)
{
    GArray *both = ranges_create();
    for (size_t i = 0; i < a.count; i += 2) {
        for (size_t j = find(b, a.bounds[i]); j < b.count && b.bounds[j] <= a.bounds[i + 1]; j += 2)
            ranges_add(both, MAX(a.bounds[i], b.bounds[j]), MIN(a.bounds[i + 1], b.bounds[j + 1]));
    }
    return both;
}

static void replace(GArray *set, size_t from, size_t to, const uint32_t *bounds, size_t count)
{
    if (to - from != count) {
        g_array_remove_range(set, from, to - from);
        g_array_insert_vals(set, from, bounds, count);
        return;
    }
    for (size_t i = 0; i < count; i++)
        g_array_index(set, uint32_t, from + i) = bounds[i];
}

void ranges_add(GArray *set, uint32_t first, uint32_t last)
{
    struct ranges old = RANGES_OF(set);
    size_t from = find(old, first ? first - 1 : 0);
    size_t to = from;
    for (; to < old.count && old.bounds[to] <= (uint64_t)last + 1; to += 2) {
        first = MIN(first, old.bounds[to]);
        last = MAX(last, old.bounds[to + 1]);
    }
    replace(set, from, to, (uint32_t[]){first, last}, 2);
}

void ranges_remove(GArray *set, uint32_t first, uint32_t last)
{
    struct ranges old = RANGES_OF(set);
    size_t from = find(old, first);
    size_t to = from;
    while (to < old.count && old.bounds[to] <= last)
        to += 2;
    if (to == from)
        return;
    uint32_t left[4];
    size_t count = 0;
    if (old.bounds[from] < first) {
        left[count++] = old.bounds[from];
        left[count++] = first - 1;
    }
    if (old.bounds[to - 1] > last) {
        left[count++] = last + 1;
        left[count++] = old.bounds[to - 1];
    }
    replace(set, from, to, left, count);
}

void ranges_add_all(GArray *set, struct ranges members)
{
    for (size_t i = 0; i < members.count; i += 2)
        ranges_add(set, members.bounds[i], members.bounds[i + 1]);
}

void ranges_remove_all(GArray *set, struct ranges members)
{
    /* From the end, so that each removal moves little. */
    for (size_t i = members.count; i; i -= 2)
        ranges_remove(set, members.bounds[i - 2], members.bounds[i - 1]);
}

static int compare_firsts(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

void ranges_normalise(GArray *pairs)
{
    if (!pairs->len)
        return;
    qsort(pairs->data, pairs->len / 2, 2 * sizeof(uint32_t), compare_firsts);
    g_autoptr(GArray) sorted = ranges_copy(RANGES_OF(pairs));
    g_array_set_size(pairs, 0);
    ranges_add_all(pairs, RANGES_OF(sorted));
}
