/* The controllers of a site that has several. Errors are STATUS_ERRORs. */
#pragma once

#include "client/client.h"

/* Whether the controller of that rank answers, as the leader or as a standby. */
bool crane_check_controller(const Site *site, int rank, GError **error);

/* Has the controller of that rank take the lead, and returns once it serves. */
bool crane_take_over(CraneClient *client, const Site *site, int rank, GError **error);
