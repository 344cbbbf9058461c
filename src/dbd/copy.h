/* Copying a cluster's tables from one database to another, of either kind. */
#pragma once

#include <glib.h>

#include "dbd/settings.h"

struct database_copy {
    const struct database_address *from, *to;
    const char *cluster;
    void (*on_row)(void *arg); /* may be NULL */
    void *arg;
};

/* The source is read as it was at one moment, and cranedbd may go on writing it. What the other
 * held is replaced, whole or not at all. */
bool database_copy(const struct database_copy *copy, GError **error);

/* Whether accounting has ever written there. */
bool database_is_used(const struct database_address *address, const char *cluster, bool *is_used,
                      GError **error);
