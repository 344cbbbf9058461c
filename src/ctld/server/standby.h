/* A controller that does not lead. It applies the leader's records as they are committed, and
 * claims the office when that falls vacant or is offered. */
#pragma once

#include "ctld/failover/office.h"
#include "ctld/server/server.h"

enum standby_news {
    STANDBY_WAITS,
    STANDBY_IS_BUSY, /* the next step is due at once */
    STANDBY_LEADS,
    STANDBY_STOPS, /* with the cluster */
    STANDBY_FAILS,
};

/* If the process has not yet led, the first controller takes the lead back. */
struct standby *standby_create(struct office *office, bool has_led);
void standby_destroy(struct standby *standby);

/* It blocks. The succession is filled in for STANDBY_LEADS, and the error for STANDBY_FAILS. */
enum standby_news standby_step(struct standby *standby, struct succession *succession,
                               GError **error);

/* Whether a leader has read the configuration files since this was last asked. */
bool standby_take_reconfiguration(struct standby *standby);
