/* The site's programs for a reservation that begins, and for one that reaches its end. */
#pragma once

#include "ctld/server/types.h"

struct reservation_scripts *reservation_scripts_create(struct server *server);
void reservation_scripts_destroy(struct reservation_scripts *scripts);
void reservation_scripts_tend(struct reservation_scripts *scripts);
