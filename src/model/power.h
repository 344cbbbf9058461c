/* Power saving by a forecast. */
#pragma once

enum {
    POWER_RESERVE_PERCENT = 50, /* the default of PowerPolicy.reserve_percent */
    POWER_MAX_RESERVE_PERCENT = 10000,
};
