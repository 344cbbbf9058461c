#include "ctld/server/guests.h"

#include <sys/random.h>

#include "ctld/policy/loans.h"
#include "ctld/server/waiters.h"
#include "proto/status.h"
#include "util/codec.h"
#include "util/log.h"
#include "util/message.h"
#include "util/ranges.h"

enum {
    NO_JOB = 0, /* whose waiter is the watch */
    PAGE_BYTES = 1 << 20,
};

struct guests {
    uint64_t session;
    uint64_t number;    /* of the last news */
    GArray *changed;    /* range set of the ids that are yet to be told */
    Borrower *borrower; /* NULL until it reports */
    int64_t report_time;
};

void guests_destroy(struct guests *guests)
{
    g_array_unref(guests->changed);
    g_free(guests->borrower);
    g_free(guests);
}

static bool check_daemon(const struct server *server, const struct call *call, GError **error)
{
    return call->caller.uid == 0 || call->caller.uid == server->own_uid ||
           refuse(error, STATUS__NOT_ADMIN, "only root and the controller's user may do this");
}

static bool check_session(const struct server *server, uint64_t session, GError **error)
{
    return (server->guests && server->guests->session == session) ||
           refuse(error, STATUS__BAD_CREDENTIAL, "the borrower's session has ended");
}

static uint32_t subject_of(const Record *record)
{
    switch (record->what_case) {
    case RECORD__WHAT_JOB:
        return record->job->id;
    case RECORD__WHAT_STARTED:
        return record->started->job;
    case RECORD__WHAT_DUTIES_LEFT:
        return record->duties_left->job;
    case RECORD__WHAT_PAUSED:
        return record->paused->job;
    case RECORD__WHAT_CHANGED:
        return record->changed->job;
    case RECORD__WHAT_STOPPING:
        return record->stopping->job;
    case RECORD__WHAT_ENDED:
        return record->ended->job;
    default:
        return NO_JOB;
    }
}

void guests_follow(struct server *server, const Record *record)
{
    const struct job *job = state_job(server->state, subject_of(record));
    if (!job || !job_is_guest(job))
        return;
    if (!server->guests->changed->len)
        waiters_stir(server, NO_JOB);
    ranges_add(server->guests->changed, job->id, job->id);
}

static void begin_session(struct server *server, uint64_t session)
{
    while (!session && getentropy(&session, sizeof session) < 0)
        g_error("the kernel gives no random numbers");
    g_clear_pointer(&server->guests, guests_destroy);
    server->guests = g_new(struct guests, 1);
    *server->guests = (struct guests){session, .changed = ranges_create()};
    waiters_stir(server, NO_JOB);
}

/* A job that has been purged since is told as one that has ended. */
static GuestRow *row_of(const struct state *state, uint32_t id, Arena *arena)
{
    const struct job *job = state_job(state, id);
    GuestRow *row = arena_message(arena, &guest_row__descriptor);
    row->id = id;
    row->state = JOB_STATE__CANCELLED;
    if (!job || !job_is_guest(job))
        return row;
    row->state = job->progress.state;
    row->completing = job->progress.completing;
    row->is_preparing = job_is_preparing(job);
    row->was_released = loans_guest_was_released(job);
    row->annex = job_whole_spec(job).annex;
    row->allowed_nodes = job_spec(job)->resources->allowed_nodes;
    row->allocation = job_holds_nodes(job) ? job->placement->allocation : NULL;
    return row;
}

static void fill_news(GuestNews *news, const struct server *server, Arena *arena)
{
    struct guests *guests = server->guests;
    for (size_t bytes = 0; guests->changed->len && bytes < PAGE_BYTES;) {
        uint32_t id = g_array_index(guests->changed, uint32_t, 0);
        GuestRow *row = row_of(server->state, id, arena);
        ranges_remove(guests->changed, id, id);
        arena_append(arena, news, rows, row);
        bytes += codec_packed_size(row);
    }
    news->session = guests->session;
    news->number = ++guests->number;
    news->has_more = guests->changed->len;
}

bool handle_watch_guests(struct server *server, struct call *call, GError **error)
{
    const WatchGuests *watch = call->request->watch_guests;
    if (!check_daemon(server, call, error))
        return false;
    bool begins = !watch->session || !server->guests; /* a session outlives a controller */
    if (begins)
        begin_session(server, watch->session);
    else if (!check_session(server, watch->session, error))
        return false;
    GuestNews *news = arena_message(call->arena, &guest_news__descriptor);
    news->starts_over = begins || watch->after != server->guests->number;
    if (news->starts_over) {
        FOR_EACH_JOB (job, server->state->jobs) {
            if (job_is_guest(job))
                ranges_add(server->guests->changed, job->id, job->id);
        }
    } else if (!server->guests->changed->len &&
               !waiters_defer(server, call, NO_JOB, MAX_WAIT_SECONDS, error)) {
        return false;
    }
    if (call->deferred)
        return true;
    fill_news(news, server, call->arena);
    call->reply.result_case = REPLY__RESULT_GUEST_NEWS;
    call->reply.guest_news = news;
    return true;
}

bool handle_report_loans(struct server *server, struct call *call, GError **error)
{
    const ReportLoans *report = call->request->report_loans;
    if (!check_daemon(server, call, error) || !check_session(server, report->session, error))
        return false;
    for (size_t i = 0; i < report->n_entries; i++)
        loans_report(server->policy, report->entries[i]);
    g_free(server->guests->borrower);
    server->guests->borrower = message_clone(report->borrower);
    server->guests->report_time = server->policy->now;
    return true;
}

bool handle_move_nodes(struct server *server, struct call *call, GError **error)
{
    const MoveNodes *move = call->request->move_nodes;
    if (!call->caller.is_admin)
        return refuse(error, STATUS__NOT_ADMIN, "only an administrator may move nodes");
    if (!loans_move(server->policy, move, error))
        return false;
    log_info("uid %u moves the shared nodes %s", call->caller.uid, move->nodes);
    return true;
}

bool handle_get_borrower(struct server *server, struct call *call, GError **error G_GNUC_UNUSED)
{
    const struct guests *guests = server->guests;
    call->reply.result_case = REPLY__RESULT_BORROWER;
    call->reply.borrower = arena_message(call->arena, &borrower__descriptor);
    if (guests && guests->borrower) {
        *call->reply.borrower = *guests->borrower;
        call->reply.borrower->silent_for =
            (uint32_t)MAX(server->policy->now - guests->report_time, 0);
    }
    return true;
}

bool guests_check_submit(const struct server *server, const Submit *submit, GError **error)
{
    if (!submit->spec || submit->spec->kind != JOB_SPEC__KIND__GUEST)
        return true;
    return check_session(server, submit->session, error) &&
           (!submit->n_components ||
            refuse(error, STATUS__UNSUPPORTED, "a guest cannot be heterogeneous"));
}

bool guests_release(struct server *server, const struct call *call, const struct job *job,
                    GError **error)
{
    return check_daemon(server, call, error) &&
           loans_release_guest(server->policy, job, call->request->release_job->outcome, error);
}
