/* How long the calling thread may run at a time. Since Linux 6.12, a thread that wakes takes the
 * CPU from one with a longer slice. It gets no larger share, and so needs no privilege. */
#pragma once

#include <stdint.h>

void slice_ask_for(uint64_t microseconds);
