/* What the parts of the customs share. */
#pragma once

#include "ctld/customs/clerk.h"
#include "ctld/state/customs.h"

enum clerk_duty {
    CLERK_FILTER,
    CLERK_MAIL,
    CLERK_COMPLETION,
    CLERK_TRIGGERS,
    CLERK_COUNT
};

struct customs {
    struct server *server;
    struct clerk *clerks[CLERK_COUNT];
    struct screening *screening;
    struct triggers *triggers;
    int schedule_log; /* -1 if there is none */
    bool is_outdated;
};
