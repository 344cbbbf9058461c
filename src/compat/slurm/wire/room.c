#include "compat/slurm/wire/room.h"

#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20,
    LONG_BYTES = 256 << 10,
    ROOM_BYTES = 48 << 20, /* untouched pages cost nothing */
};

/* This spares the first byte. */
static void advise(const GString *bytes, int advice)
{
    size_t skipped = HUGE_PAGE_BYTES - (uintptr_t)bytes->str % HUGE_PAGE_BYTES;
    madvise(bytes->str + skipped, ROOM_BYTES - HUGE_PAGE_BYTES, advice);
}

void wire_room_expect_more(struct wire_room *room, GString *body)
{
    if (body->len < LONG_BYTES || body->allocated_len >= ROOM_BYTES)
        return;
    g_autoptr(GString) other = atomic_exchange(&room->spare, NULL);
    if (!other)
        advise(other = g_string_sized_new(ROOM_BYTES), MADV_HUGEPAGE);
    GString moved = *g_string_append_len(other, body->str, (gssize)body->len);
    *other = *body;
    *body = moved;
}

void wire_room_free(struct wire_room *room, GString *body)
{
    if (body && body->allocated_len >= ROOM_BYTES && body->len <= ROOM_BYTES) {
        advise(g_string_truncate(body, 0), MADV_FREE);
        body = atomic_exchange(&room->spare, body);
    }
    if (body)
        g_string_free(body, TRUE);
}

void wire_room_clear(struct wire_room *room)
{
    GString *spare = atomic_exchange(&room->spare, NULL);
    if (spare)
        g_string_free(spare, TRUE);
}
