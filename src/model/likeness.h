/* Short signs of a job, by which it is compared with earlier ones. They are stored, so what gives
 * them must not change. */
#pragma once

#include <stddef.h>

#include "model/job.pb-c.h"

/* The CPUs that it asks for, as far as its own words say. */
uint32_t likeness_size(const Resources *resources);

/* A hash of a name less its digits, so that "run7" and "run8" have the same. */
uint32_t likeness_name_stem(const char *name);

/* Each word of a script's first 16 KiB is added into one of 16 small parts. */
uint64_t likeness_script_sketch(const uint8_t *script, size_t length);

/* How many parts of two sketches differ: about twice the words that do, up to 16. */
unsigned likeness_distance(uint64_t a, uint64_t b);

/* Ascends with the time, by four for each doubling. */
uint32_t likeness_length_class(uint32_t seconds);
