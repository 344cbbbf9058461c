/* Requests that make, change, hold or release jobs wait here for the verdict of the site's filter.
 * One that the filter does not answer in time is refused, and the filter is started afresh. */
#pragma once

#include "ctld/customs/types.h"

struct screening *screening_create(struct customs *customs);
void screening_destroy(struct screening *screening);
struct clerk_owner screening_as_owner(struct screening *screening);

/* After each turn. */
void screening_tend(struct screening *screening);

bool screening_is_due(const struct server *server, const struct call *call);

/* Defers such a call. It comes to requests_answer again once it has passed. */
handler screening_begin;
