/* The exchange with the controller that comes each second, and soon after any pod comes or goes:
 * it reports the loans, asks for moves, and reads the nodes and the jobs that wait. There is one at
 * a time, so the nodes that it reads show all that was reported before. */
#pragma once

#include "types.h"

void survey_tend(struct bridge *bridge);
