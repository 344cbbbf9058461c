/* A plug-in that answers at random, and often wrongly. Now and then it is off, or tired. */
#pragma once

#include <glib.h>

#include "plugin/adviser.h"

struct whims {
    struct adviser adviser; /* first, so that it leads to its whims */
    GRand *random;
    bool is_off;
    size_t choices; /* that it made */
    size_t blamed;
};

struct whims whims_of(GRand *random);
