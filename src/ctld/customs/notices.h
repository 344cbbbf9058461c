/* Tells the clerks for mail and for completion what has happened to jobs. */
#pragma once

#include "ctld/customs/types.h"

void notices_foresee(struct customs *customs, const Record *record);
void notices_follow(struct customs *customs, const Record *record);
