#include "util/gate.h"

#include <glib.h>

struct user {
    unsigned inside;
    GQueue waiting;
};

struct waiter {
    GCond wake;
    bool is_inside;
};

struct gate {
    GMutex lock;
    unsigned free_places, share;
    bool is_closed;
    GHashTable *users; /* by uid */
    GQueue line;       /* the users who have waiters; one that is let in goes to the back */
};

Gate *gate_create(unsigned places)
{
    Gate *gate = g_new0(Gate, 1);
    g_mutex_init(&gate->lock);
    gate->free_places = places;
    gate->share = places / 2;
    gate->users = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return gate;
}

void gate_destroy(Gate *gate)
{
    g_hash_table_unref(gate->users);
    g_mutex_clear(&gate->lock);
    g_free(gate);
}

static struct user *find_user(Gate *gate, uint32_t uid)
{
    struct user *user = g_hash_table_lookup(gate->users, GUINT_TO_POINTER(uid));
    if (!user)
        g_hash_table_insert(gate->users, GUINT_TO_POINTER(uid), user = g_new0(struct user, 1));
    return user;
}

static void let_one_in(Gate *gate)
{
    struct user *best = NULL;
    for (const GList *at = gate->line.head; at; at = at->next) {
        struct user *user = at->data;
        if (user->inside < (best ? best->inside : gate->share))
            best = user;
    }
    if (!best || !gate->free_places)
        return;
    struct waiter *waiter = g_queue_pop_head(&best->waiting);
    g_queue_remove(&gate->line, best);
    if (best->waiting.length)
        g_queue_push_tail(&gate->line, best);
    gate->free_places--;
    best->inside++;
    waiter->is_inside = true;
    g_cond_signal(&waiter->wake);
}

bool gate_enter(Gate *gate, uint32_t uid)
{
    g_autoptr(GMutexLocker) held G_GNUC_UNUSED = g_mutex_locker_new(&gate->lock);
    struct user *user = find_user(gate, uid);
    if (gate->is_closed || user->waiting.length >= GATE_MAX_WAITING)
        return false;
    struct waiter waiter = {0};
    g_cond_init(&waiter.wake);
    if (!user->waiting.length)
        g_queue_push_tail(&gate->line, user);
    g_queue_push_tail(&user->waiting, &waiter);
    let_one_in(gate);
    while (!waiter.is_inside && !gate->is_closed)
        g_cond_wait(&waiter.wake, &gate->lock);
    g_cond_clear(&waiter.wake);
    return waiter.is_inside;
}

void gate_leave(Gate *gate, uint32_t uid)
{
    g_autoptr(GMutexLocker) held G_GNUC_UNUSED = g_mutex_locker_new(&gate->lock);
    find_user(gate, uid)->inside--;
    gate->free_places++;
    let_one_in(gate);
}

void gate_close(Gate *gate)
{
    g_autoptr(GMutexLocker) held G_GNUC_UNUSED = g_mutex_locker_new(&gate->lock);
    gate->is_closed = true;
    for (struct user *user; (user = g_queue_pop_head(&gate->line));) {
        for (struct waiter *waiter; (waiter = g_queue_pop_head(&user->waiting));)
            g_cond_signal(&waiter->wake);
    }
}
