/* Questions about the matrix of co-scheduling (forms.proto). A class is an index into it. */
#pragma once

#include <stdbool.h>

#include "model/forms.pb-c.h"

enum {
    MAX_JOB_CLASSES = 64,
    NO_SLOWDOWN = 1000,
    NO_CLASS = -1,
};

/* NO_CLASS if there is no such name, or no matrix. */
int classes_find(const CoschedulingPolicy *matrix, const char *name);

/* Whether the two may share a node. */
bool classes_agree(const CoschedulingPolicy *matrix, size_t a, size_t b);

/* The worst that it meets, alone or beside any that it agrees with; at least NO_SLOWDOWN. */
uint32_t classes_most_slowdown(const CoschedulingPolicy *matrix, size_t job_class);

/* A time limit that allows for a slow-down. No limit stays none. */
uint32_t classes_stretch(uint32_t seconds, uint32_t slowdown);
