/* Follows the controller's guests, and keeps a booking for each. */
#pragma once

#include "types.h"

void news_init(struct bridge *bridge);
void news_tend(struct bridge *bridge);

/* Frees it, and leaves its pods without a job. */
void news_forget(struct bridge *bridge, struct booking *booking);
