#include "client/controllers.h"

#include "proto/remote.h"
#include "proto/seek.h"

#define POLL_US (50 * G_TIME_SPAN_MILLISECOND)
#define PATIENCE_US G_TIME_SPAN_MINUTE

static enum posture posture_of(const Site *site, int rank)
{
    enum posture posture;
    channel_destroy(seek_controller(site, rank, remote_deadline(site), &posture));
    return posture;
}

bool crane_check_controller(const Site *site, int rank, GError **error)
{
    return posture_of(site, rank) != POSTURE_UNKNOWN ||
           refuse(error, STATUS__UNREACHABLE, "no controller answers on %s",
                  site->controllers[rank]->host);
}

/* The offer lapses, and is lost with a leader that fails, so it is repeated. */
bool crane_take_over(CraneClient *client, const Site *site, int rank, GError **error)
{
    Administer order = ADMINISTER__INIT;
    order.action = ADMINISTER__ACTION__HAND_OVER;
    order.successor = site->controllers[rank]->host;
    if (!crane_check_controller(site, rank, error))
        return false;
    gint64 deadline = g_get_monotonic_time() + PATIENCE_US, offer_due = 0;
    for (gint64 now; (now = g_get_monotonic_time()) < deadline; g_usleep(POLL_US)) {
        if (now >= offer_due && !crane_administer(client, &order, error))
            return false;
        if (now >= offer_due)
            offer_due = now + site->failover->lease * G_TIME_SPAN_SECOND;
        if (posture_of(site, rank) == POSTURE_LEADER)
            return true;
    }
    return refuse(error, STATUS__UNREACHABLE, "%s has not taken over: its log says why",
                  order.successor);
}
