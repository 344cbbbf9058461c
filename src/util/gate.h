/* A number of places, for threads that work for users. No user holds more than half of them, and a
 * place that comes free goes to whoever holds fewest, so one user's loop cannot slow the others. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    GATE_MAX_WAITING = 256, /* of one user */
    GATE_THREADS = 1024,    /* enough for a pool whose threads wait at a gate */
};

typedef struct gate Gate;

Gate *gate_create(unsigned places);
void gate_destroy(Gate *gate);

/* Turns away all who wait, or come later. */
void gate_close(Gate *gate);

/* Waits for a place. It is false at once if too many of the user's threads already wait. */
bool gate_enter(Gate *gate, uint32_t uid);
void gate_leave(Gate *gate, uint32_t uid);
