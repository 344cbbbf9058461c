#include "util/heap.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LARGE_BYTES = 32 << 20,
    STEP_BYTES = 32 << 20,
    HUGE_PAGE_BYTES = 2 << 20,
};

void heap_tend(void)
{
    static char *start, *advised;
    char *end = sbrk(0);
    start = start ? start : end;
    if (end - start < LARGE_BYTES || end == advised)
        return;
    if (!advised) {
        mallopt(M_MXFAST, 0); /* merging a million small blocks at once would stall it */
        mallopt(M_TOP_PAD, STEP_BYTES);
        mallopt(M_TRIM_THRESHOLD, 2 * STEP_BYTES);
        mallopt(M_MMAP_THRESHOLD, HUGE_PAGE_BYTES);
    }
    char *first = start + -(uintptr_t)start % HUGE_PAGE_BYTES;
    madvise(first, (size_t)(end - first), MADV_HUGEPAGE);
    advised = end;
}
