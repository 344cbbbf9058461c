#include "news.h"

#include "annex.h"
#include "pods.h"
#include "util/hostlist.h"
#include "util/log.h"
#include "util/message.h"

struct inquiry {
    struct errand errand;
    WatchGuests cursor;
    GuestNews *news;
};

static void member_clear(void *data)
{
    struct member *member = data;
    g_free(member->uid);
    g_free(member->node);
}

static int compare_ids(const void *a, const void *b)
{
    return (GPOINTER_TO_UINT(a) > GPOINTER_TO_UINT(b)) -
           (GPOINTER_TO_UINT(a) < GPOINTER_TO_UINT(b));
}

void news_init(struct bridge *bridge)
{
    watch_guests__init(&bridge->cursor);
    bridge->bookings = g_tree_new(compare_ids);
    bridge->due_bookings = g_hash_table_new(NULL, NULL);
}

void news_forget(struct bridge *bridge, struct booking *booking)
{
    for (size_t i = 0; i < booking->members->len; i++) {
        struct pod *pod = pods_find(bridge, g_array_index(booking->members, struct member, i).uid);
        if (!pod || pod->booking != booking)
            continue;
        pod->booking = NULL;
        if (!pod->is_bound)
            pods_place(bridge, pod, NULL);
        if (pod->node)
            bridge->survey_time = 0;
        pods_mark(bridge, pod);
    }
    g_tree_remove(bridge->bookings, GUINT_TO_POINTER(booking->row->id));
    g_array_unref(booking->members);
    g_free(booking->row);
    g_free(booking);
}

/* The pods take the job's tasks in order, so a restart finds the same nodes. */
static void deal_nodes(struct booking *booking, const Allocation *allocation)
{
    size_t next = 0;
    for (size_t i = 0; i < allocation->n_shares; i++) {
        g_autoptr(GPtrArray) names = hostlist_expand(allocation->shares[i]->nodes, NULL);
        size_t each = allocation->shares[i]->tasks;
        for (size_t k = 0; names && k < names->len * each && next < booking->members->len; k++) {
            struct member *member = &g_array_index(booking->members, struct member, next++);
            g_free(member->node);
            member->node = g_strdup(names->pdata[k / each]);
        }
    }
}

static void take_row(struct bridge *bridge, const GuestRow *row)
{
    struct booking *booking = g_tree_lookup(bridge->bookings, GUINT_TO_POINTER(row->id));
    if (!booking) {
        booking = g_new0(struct booking, 1);
        booking->members = g_array_new(false, false, sizeof(struct member));
        g_array_set_clear_func(booking->members, member_clear);
        outcome__init(&booking->outcome);
        annex_read(row->annex, booking);
        g_tree_insert(bridge->bookings, GUINT_TO_POINTER(row->id), booking);
    }
    g_free(booking->row);
    booking->row = message_clone(row);
    booking->round = bridge->round;
    if (row->allocation)
        deal_nodes(booking, row->allocation);
    g_hash_table_add(bridge->due_bookings, GUINT_TO_POINTER(row->id));
}

/* A job that the controller has lost dooms no pod. */
static gboolean end_if_untold(void *id G_GNUC_UNUSED, void *value, void *bridge)
{
    struct booking *booking = value;
    if (booking->round != ((struct bridge *)bridge)->round) {
        booking->row->state = JOB_STATE__CANCELLED;
        booking->row->completing = false;
        booking->row->was_released = true;
    }
    return false;
}

static bool run_inquiry(struct errand *errand, CraneClient *client)
{
    struct inquiry *inquiry = (struct inquiry *)errand;
    inquiry->news = message_clone(crane_watch_guests(client, &inquiry->cursor, &errand->error));
    return inquiry->news;
}

static void take_failure(struct bridge *bridge, const GError *error)
{
    if (error->code == STATUS__BAD_CREDENTIAL)
        bridge->fatal = "another cranekube has taken over";
    if (bridge->knows_jobs || !bridge->has_missed_controller)
        log_error("cannot follow the controller: %s", error->message);
    bridge->has_missed_controller = true;
    bridge->news_time = bridge->now + SECONDS(1);
    bridge->cursor.after = 0;
    bridge->knows_jobs = false;
}

static void finish_inquiry(struct errand *errand, struct bridge *bridge)
{
    g_autofree GuestNews *news = ((struct inquiry *)errand)->news;
    if (!news) {
        take_failure(bridge, errand->error);
        return;
    }
    bridge->round += news->starts_over;
    bridge->knows_jobs &= !news->starts_over;
    for (size_t i = 0; i < news->n_rows; i++)
        take_row(bridge, news->rows[i]);
    if (!bridge->knows_jobs && !news->has_more) {
        g_tree_foreach(bridge->bookings, end_if_untold, bridge);
        bridge->knows_jobs = true;
    }
    bridge->cursor.session = news->session;
    bridge->cursor.after = news->number;
    bridge->news_time = 0;
}

void news_tend(struct bridge *bridge)
{
    if (bridge->now < bridge->news_time)
        return;
    struct inquiry *inquiry = errand_create(
        sizeof *inquiry, (struct errand){run_inquiry, finish_inquiry, .is_urgent = true});
    inquiry->cursor = bridge->cursor;
    bridge->news_time = NEVER;
    errands_send(bridge->errands, &inquiry->errand);
}
