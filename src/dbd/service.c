#include "dbd/service.h"

#include <malloc.h>

#include "dbd/purge.h"
#include "dbd/query/answer.h"
#include "proto/link.h"
#include "util/log.h"

enum {
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 500,
    COMMIT_AFTER_US = G_USEC_PER_SEC,
    BEHIND_COMMIT_AFTER_US = 10 * G_USEC_PER_SEC,
    KEPT_HEAP_BYTES = 256 << 20,
    LARGEST_HEAP_BLOCK_BYTES = 8 << 20,
};

struct service {
    const Site *site;
    const struct dbd_settings *settings;
    struct books *books; /* NULL while the database is away */
    char *problem;       /* the last failure, until all is committed again */
    char *complaint;     /* about the controller, as it was last logged */
    struct link *link;
    uv_timer_t redial;
    uint64_t pause_ms;
    bool closing;
    bool is_busy;
    Arena *arena; /* for one Feed */
};

static void note_problem(struct service *service, const GError *error)
{
    g_autofree char *problem =
        g_strdup_printf("cranedbd cannot use its database: %s", error->message);
    g_clear_pointer(&service->books, books_close);
    if (g_strcmp0(problem, service->problem) != 0)
        log_error("%s", problem);
    g_free(service->problem);
    service->problem = g_steal_pointer(&problem);
}

static void open_books(struct service *service)
{
    g_autoptr(GError) error = NULL;
    service->books = books_open(service->settings, &error);
    service->is_busy = false;
    if (!service->books)
        note_problem(service, error);
}

static void send_follow(struct service *service, ProtobufCBinaryData answer)
{
    Follow follow = FOLLOW__INIT;
    Request request = REQUEST__INIT;
    request.call_case = REQUEST__CALL_FOLLOW;
    request.follow = &follow;
    if (service->books) {
        follow.journal = service->books->committed.journal;
        follow.committed = service->books->committed.sequence;
        follow.answer = answer;
    } else {
        follow.problem = service->problem;
    }
    link_send(service->link, FRAME_REQUEST, 1, &request.base);
}

/* A busy service would spend a tenth of its time getting back the memory that it had just freed. */
static void tend_heap(struct service *service, const Feed *feed)
{
    if (books_expect_more(feed) && !service->is_busy) {
        mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK_BYTES);
        mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
        service->is_busy = true;
        sql_expect_bursts(service->books->sql, true);
    } else if (service->is_busy && !feed->n_records && !feed->question) {
        sql_expect_bursts(service->books->sql, false);
        malloc_trim(0);
        service->is_busy = false;
    }
}

/* Whoever asked is not kept waiting for the disk, unless questions never cease. */
static bool take_feed(struct service *service, const Feed *feed, ProtobufCBinaryData *answer,
                      GError **error)
{
    struct books *books = service->books;
    int64_t now = g_get_real_time() / G_USEC_PER_SEC;
    if (!books_apply(books, feed, now, error))
        return false;
    if (feed->question)
        *answer = answer_question(books, feed->question, now, service->arena);
    else if (!books->unwritten_records)
        purge_tend(books, now);
    gint64 age = g_get_monotonic_time() - books->begun;
    bool may_wait = (books_expect_more(feed) ? books->unwritten_records : feed->question != NULL) &&
                    age < (feed->has_more ? BEHIND_COMMIT_AFTER_US : COMMIT_AFTER_US);
    return books_save_amendments(books, error) && sql_check(books->sql, error) &&
           (may_wait || books_commit(books, error));
}

static void complain(struct service *service, const char *cause)
{
    if (g_strcmp0(cause, service->complaint) != 0)
        log_warning("not following the controller: %s", cause);
    g_free(service->complaint);
    service->complaint = g_strdup(cause);
}

/* A first failure may only be a connection that the server has closed, so whoever asked waits. */
static void recover(struct service *service, const GError *error)
{
    bool is_first = !service->problem;
    note_problem(service, error);
    if (is_first)
        open_books(service);
    if (service->books)
        link_close(service->link);
    else
        send_follow(service, (ProtobufCBinaryData){0});
}

static void note_success(struct service *service)
{
    if (!service->problem || service->books->begun)
        return;
    log_info("the database is back");
    g_clear_pointer(&service->problem, g_free);
}

static void on_feed(struct service *service, const Feed *feed)
{
    g_autoptr(GError) error = NULL;
    ProtobufCBinaryData answer = {0};
    g_clear_pointer(&service->complaint, g_free);
    service->pause_ms = FIRST_PAUSE_MS;
    if (!service->books) {
        open_books(service);
    } else if (take_feed(service, feed, &answer, &error)) {
        note_success(service);
    } else {
        recover(service, error);
        return;
    }
    send_follow(service, answer);
    if (service->books)
        tend_heap(service, feed);
}

static void on_frame(struct link *link, const struct frame *frame, void *arg)
{
    struct service *service = arg;
    const Reply *reply =
        arena_unpack(service->arena, &reply__descriptor, frame->body, frame->length);
    if (reply && reply->result_case == REPLY__RESULT_FEED) {
        on_feed(service, reply->feed);
    } else {
        complain(service, reply ? reply->detail : "its reply cannot be understood");
        link_close(link);
    }
    arena_clear(service->arena);
}

static void on_open(G_GNUC_UNUSED struct link *link, void *arg)
{
    struct service *service = arg;
    if (!service->books)
        open_books(service);
    send_follow(service, (ProtobufCBinaryData){0});
}

/* The next feed starts from what is committed, so anything else must go. */
static void settle_books(struct service *service)
{
    g_autoptr(GError) error = NULL;
    if (service->books && !books_commit(service->books, &error))
        note_problem(service, error);
    if (service->books && service->books->begun)
        g_clear_pointer(&service->books, books_close);
}

static void on_redial(uv_timer_t *timer);

static void on_close(G_GNUC_UNUSED struct link *link, const char *cause, void *arg)
{
    struct service *service = arg;
    service->link = NULL;
    settle_books(service);
    if (service->closing)
        return;
    if (cause)
        complain(service, cause);
    uv_timer_start(&service->redial, on_redial, service->pause_ms, 0);
    service->pause_ms = MIN(2 * service->pause_ms, LONGEST_PAUSE_MS);
}

static void on_redial(uv_timer_t *timer)
{
    static const struct link_handlers handlers = {on_open, on_frame, on_close};
    struct service *service = timer->data;
    service->link = link_connect(timer->loop, service->site, &handlers, service);
}

struct service *service_create(uv_loop_t *loop, const Site *site,
                               const struct dbd_settings *settings)
{
    struct service *service = g_new(struct service, 1);
    *service =
        (struct service){site, settings, .pause_ms = FIRST_PAUSE_MS, .arena = arena_create()};
    uv_timer_init(loop, &service->redial);
    service->redial.data = service;
    uv_timer_start(&service->redial, on_redial, 0, 0);
    return service;
}

void service_change_settings(struct service *service, const struct dbd_settings *settings)
{
    settle_books(service);
    g_clear_pointer(&service->books, books_close);
    service->settings = settings;
    if (service->link)
        link_close(service->link);
}

void service_destroy(struct service *service)
{
    service->closing = true;
    service_change_settings(service, NULL);
    uv_close((uv_handle_t *)&service->redial, NULL);
    uv_run(service->redial.loop, UV_RUN_DEFAULT);
    arena_destroy(service->arena);
    g_free(service->problem);
    g_free(service->complaint);
    g_free(service);
}
