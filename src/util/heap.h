/* Huge pages for a large heap. With millions of jobs, faults and address translation would
 * otherwise take a fifth of a daemon's time. */
#pragma once

/* Call it often, from one thread. It does nothing while the heap is small. */
void heap_tend(void);
