/* The controllers of a site that has several. Errors are STATUS_ERRORs. */
#pragma once

#include "client/client.h"

/* Has the controller of that rank take the lead, and returns once it serves. */
bool crane_take_over(CraneClient *client, const Site *site, int rank, GError **error);
