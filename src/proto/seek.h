/* Finding which of a site's controllers leads. They are all asked at once, so that one which is
 * dead or stopped delays nobody.
 *
 *   seeker                    controller
 *   empty FRAME_SEEK   ->
 *                      <-     empty FRAME_SEEK, whose tag is its posture
 *
 * The leader then awaits the handshake (remote.h). A standby keeps the connection open until its
 * posture changes. The answer is not authenticated: it only says where a handshake is worth trying.
 * These calls block, and errors are STATUS_ERRORs. */
#pragma once

#include "model/cluster.pb-c.h"
#include "proto/channel.h"

enum posture {
    POSTURE_UNKNOWN = 0, /* it has not answered */
    POSTURE_STANDBY = 1,
    POSTURE_LEADER = 2,
};

struct seek_answer {
    enum posture posture;
    gint64 latency_us;
};

/* A connection to the leader. While a standby answers, it waits for there to be one. */
Channel *seek_leader(const Site *site, gint64 deadline, GError **error);

/* The rank of a controller other than this one that leads now, or NO_RANK. */
int seek_other_leader(const Site *site, int rank, gint64 deadline);

/* A connection to one controller, once it has answered; or NULL. */
Channel *seek_controller(const Site *site, int rank, gint64 deadline, enum posture *posture);

/* Every controller's answer, by rank. g_free releases them. */
struct seek_answer *seek_all(const Site *site, gint64 deadline);
