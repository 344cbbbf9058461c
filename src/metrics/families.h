/* The families of metrics. No label holds a job, a node or a user, and the others have limits. */
#pragma once

#include <glib.h>

#include "metrics/exposition.h"

enum {
    MAX_PARTITIONS = 256,
    MAX_GPU_TYPES = 16,
    MAX_ACCOUNTS = 500,
};

void expose_censuses(struct exposition *page, const Summary *summary);
void expose_measures(struct exposition *page, const Summary *summary);

/* Of ShareRows, which it sorts. */
void expose_shares(struct exposition *page, GPtrArray *accounts);
