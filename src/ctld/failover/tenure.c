#include "ctld/failover/tenure.h"

#include <stdatomic.h>
#include <time.h>

#include "util/log.h"

enum {
    RENEWALS_PER_LEASE = 12,
    LEASES_OF_DOUBT = 3,
    LEASES_PER_OFFER = 3,
};

#define LONGEST_PAUSE_US G_TIME_SPAN_SECOND

struct tenure {
    struct office *office;
    gint64 lease_us;
    GThread *thread;
    _Atomic gint64 renewed_at;
    _Atomic gint64 pulsed_at; /* 0 until the controller serves */
    atomic_bool is_lost;
    GMutex lock; /* of the rest */
    GCond changed;
    struct notice notice;
    gint64 offered_at;
    bool is_stirred;
    bool is_ending;
};

/* It goes on while the machine is suspended. */
static gint64 now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * G_TIME_SPAN_SECOND + now.tv_nsec / 1000;
}

static bool is_stuck(const struct tenure *tenure)
{
    gint64 limit = tenure->office->site->failover->stuck_after * G_TIME_SPAN_SECOND;
    gint64 pulsed_at = tenure->pulsed_at;
    return limit && pulsed_at && now_us() - pulsed_at > MAX(limit, tenure->lease_us);
}

static void renew(struct tenure *tenure, const struct notice *notice, bool *was_failing)
{
    g_autoptr(GError) error = NULL;
    gint64 start = now_us();
    enum renewal result = tenure->office->kind->renew(tenure->office, notice, &error);
    if (result == RENEWAL_DONE)
        tenure->renewed_at = start;
    else if (result == RENEWAL_LOST)
        tenure->is_lost = true;
    else if (!*was_failing)
        log_warning("cannot renew the lead: %s", error->message);
    *was_failing = result == RENEWAL_UNSURE;
}

static bool await_turn(struct tenure *tenure, struct notice *notice)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&tenure->lock);
    gint64 due =
        g_get_monotonic_time() + MIN(tenure->lease_us / RENEWALS_PER_LEASE, LONGEST_PAUSE_US);
    while (!tenure->is_stirred && g_cond_wait_until(&tenure->changed, &tenure->lock, due))
        continue;
    tenure->is_stirred = false;
    if (now_us() - tenure->offered_at > LEASES_PER_OFFER * tenure->lease_us)
        tenure->notice.offer = OFFER_NONE;
    *notice = tenure->notice;
    return !tenure->is_ending;
}

static void *keep_renewing(void *arg)
{
    struct tenure *tenure = arg;
    bool was_failing = false;
    for (struct notice notice; !tenure->is_lost && await_turn(tenure, &notice);) {
        if (is_stuck(tenure))
            was_failing = true;
        else
            renew(tenure, &notice, &was_failing);
        if (was_failing && now_us() - tenure->renewed_at > LEASES_OF_DOUBT * tenure->lease_us)
            tenure->is_lost = true;
    }
    tenure->office->is_given_up = tenure->is_lost;
    return NULL;
}

struct tenure *tenure_begin(struct office *office)
{
    struct tenure *tenure = g_new0(struct tenure, 1);
    tenure->office = office;
    tenure->lease_us = office->site->failover->lease * G_TIME_SPAN_SECOND;
    tenure->renewed_at = now_us();
    tenure->is_stirred = true;
    office->is_given_up = false;
    g_strlcpy(tenure->notice.holder, office->host, sizeof tenure->notice.holder);
    g_mutex_init(&tenure->lock);
    g_cond_init(&tenure->changed);
    tenure->thread = g_thread_new("renew", keep_renewing, tenure);
    return tenure;
}

bool tenure_end(struct tenure *tenure, enum offer offer)
{
    g_mutex_lock(&tenure->lock);
    tenure->is_ending = tenure->is_stirred = true;
    g_cond_signal(&tenure->changed);
    g_mutex_unlock(&tenure->lock);
    g_thread_join(tenure->thread);
    tenure->notice.offer = offer;
    if (!tenure->is_lost)
        renew(tenure, &tenure->notice, &(bool){false});
    bool was_held = !tenure->is_lost;
    g_cond_clear(&tenure->changed);
    g_mutex_clear(&tenure->lock);
    g_free(tenure);
    return was_held;
}

struct office *tenure_office(const struct tenure *tenure)
{
    return tenure->office;
}

void tenure_pulse(struct tenure *tenure)
{
    tenure->pulsed_at = now_us();
}

bool tenure_is_sure(struct tenure *tenure)
{
    return !tenure->is_lost && now_us() - tenure->renewed_at < tenure->lease_us;
}

bool tenure_is_over(struct tenure *tenure)
{
    return tenure->is_lost;
}

void tenure_offer(struct tenure *tenure, enum offer offer, const char *successor)
{
    g_autoptr(GMutexLocker) held = g_mutex_locker_new(&tenure->lock);
    tenure->is_stirred |= tenure->notice.offer != offer;
    tenure->notice.offer = offer;
    tenure->offered_at = now_us();
    g_strlcpy(tenure->notice.successor, successor ? successor : "", NOTICE_HOST_BYTES);
    g_cond_signal(&tenure->changed);
}
