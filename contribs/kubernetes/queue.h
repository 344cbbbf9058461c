/* Submits jobs for the pods that have none. */
#pragma once

#include "types.h"

void queue_review(struct bridge *bridge, struct pod *pod);
