#include "model/likeness.h"

#include <glib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "util/saturate.h"

enum {
    SKETCHED_BYTES = 16 << 10,
    STEM_BYTES = 128,
    PARTS = 16,
};

uint32_t likeness_size(const Resources *resources)
{
    uint64_t tasks = resources->tasks ? resources->tasks
                                      : (uint64_t)MAX(resources->min_nodes, 1) *
                                            MAX(resources->tasks_per_node, 1);
    uint64_t cpus = saturating_multiply(tasks, MAX(resources->cpus_per_task, 1));
    return (uint32_t)MIN(cpus, UINT32_MAX);
}

uint32_t likeness_name_stem(const char *name)
{
    char stem[STEM_BYTES] = "";
    size_t length = 0;
    for (; *name && length < sizeof stem; name++) {
        if (!g_ascii_isdigit(*name))
            stem[length++] = *name;
    }
    return XXH32(stem, length, 0);
}

uint64_t likeness_script_sketch(const uint8_t *script, size_t length)
{
    uint8_t parts[PARTS] = {0};
    length = MIN(length, SKETCHED_BYTES);
    for (size_t from = 0, to = 0; from < length; from = ++to) {
        while (to < length && script[to] > ' ')
            to++;
        uint32_t hash = XXH32(script + from, to - from, 0);
        parts[hash % PARTS] += to > from ? 1 + hash / PARTS % 15 : 0;
    }
    uint64_t sketch = 0;
    for (size_t i = 0; i < PARTS; i++)
        sketch = sketch << 4 | (parts[i] & 0xf);
    return sketch;
}

unsigned likeness_distance(uint64_t a, uint64_t b)
{
    uint64_t differs = a ^ b;
    differs |= differs >> 1;
    differs |= differs >> 2;
    return (unsigned)__builtin_popcountll(differs & UINT64_C(0x1111111111111111));
}

uint32_t likeness_length_class(uint32_t seconds)
{
    seconds = MAX(seconds, 8);
    uint32_t doublings = g_bit_storage(seconds) - 3;
    return 4 * doublings + (seconds >> doublings);
}
