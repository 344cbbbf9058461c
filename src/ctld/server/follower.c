#include "ctld/server/follower.h"

#include <inttypes.h>
#include <xxhash.h>

#include "ctld/customs/customs.h"
#include "ctld/journal/tail.h"
#include "ctld/policy/rights.h"
#include "ctld/server/outbox.h"
#include "proto/peek.h"
#include "proto/remote.h"
#include "proto/status.h"
#include "util/daemon.h"
#include "util/log.h"
#include "util/message.h"

enum {
    HOLD_MS = 1000,
    PAGE_RECORDS = 4096, /* so many are fed without waiting for that */
    MAX_QUERY_BYTES = 4 << 20,
    MAX_ASKINGS_PER_USER = 32,
    /* How long one on another machine is given to come back. */
    RETURN_MS = 2000,
    DEFAULT_BACKLOG_BYTES = 1 << 30,
};

struct asking {
    struct peer *peer;
    uint32_t tag;
    uint64_t after; /* this record */
    gint64 deadline;
    Question *question;
};

struct follower {
    struct peer *peer;
    bool is_held; /* its Follow awaits a Feed */
    uint32_t tag;
    uint64_t held_ms;
    uint64_t absent_ms; /* since when there has been none */
    char *problem;
    struct tail tail;
    bool has_tail;
    bool must_rewind;
    bool has_rewound;
    uint64_t committed;
    uint64_t trimmed_snapshot; /* UINT64_MAX: a trim is due */
    GQueue askings;
    bool first_is_asked;
};

struct follower *follower_create(void)
{
    struct follower *follower = g_new(struct follower, 1);
    *follower = (struct follower){.tail = tail_after(0), .trimmed_snapshot = UINT64_MAX};
    return follower;
}

static void asking_destroy(void *memory)
{
    struct asking *asking = memory;
    peer_unref(asking->peer);
    g_free(asking->question);
    g_free(asking);
}

static void drop_tail(struct follower *follower)
{
    tail_close(&follower->tail);
    follower->has_tail = follower->first_is_asked = false;
}

static void drop_peer(struct follower *follower)
{
    drop_tail(follower);
    g_clear_pointer(&follower->peer, peer_unref);
    g_clear_pointer(&follower->problem, g_free);
    follower->is_held = false;
    follower->absent_ms = 0;
}

void follower_destroy(struct follower *follower)
{
    drop_peer(follower);
    g_queue_clear_full(&follower->askings, asking_destroy);
    g_free(follower);
}

static const HistoryPolicy *history_policy_of(const struct state *state)
{
    static const HistoryPolicy defaults = HISTORY_POLICY__INIT;
    const HistoryPolicy *policy = state->cluster->policy->history;
    return policy ? policy : &defaults;
}

static const HistoryPolicy *history_policy(const struct server *server)
{
    return history_policy_of(server->state);
}

/* The key is made once, with the state, and so tells this journal from any other. */
static uint64_t journal_id(const struct server *server)
{
    ProtobufCBinaryData key = state_grant_key(server->state);
    return XXH3_64bits(key.data, key.len) | 1;
}

static void start_tail(struct server *server, const Follow *follow)
{
    struct follower *follower = server->follower;
    follower->must_rewind = follow->journal != journal_id(server) ||
                            follow->committed > journal_last_durable(server->journal);
    follower->has_rewound = false;
    follower->has_tail = true;
    follower->tail = tail_after(follow->committed);
    tail_keep_unread(server->setup.site->state_dir);
}

static void pass_answer(struct follower *follower, ProtobufCBinaryData answer)
{
    struct asking *asking = g_queue_pop_head(&follower->askings);
    if (asking->peer->link)
        link_send_packed(asking->peer->link, FRAME_REPLY, asking->tag, answer.data, answer.len);
    asking_destroy(asking);
}

static void note_committed(struct server *server, const Follow *follow)
{
    struct follower *follower = server->follower;
    uint64_t snapshot = journal_store(server->journal)->snapshot_sequence;
    if (follow->journal != journal_id(server))
        return;
    if (follower->committed < snapshot && follow->committed != follower->committed)
        follower->trimmed_snapshot = UINT64_MAX;
    follower->committed = follow->committed;
}

uint64_t follower_backlog(const struct server *server)
{
    uint64_t stored = server->follower->committed, durable = journal_last_durable(server->journal);
    return stored ? durable - MIN(stored, durable) : 0;
}

bool handle_follow(struct server *server, struct call *call, GError **error)
{
    struct follower *follower = server->follower;
    const Follow *follow = call->request->follow;
    if (call->caller.uid != 0 && call->caller.uid != server->own_uid)
        return refuse(error, STATUS__NOT_ADMIN, "only the controller's user may read the journal");
    if (follower->peer && !follower->peer->link)
        drop_peer(follower);
    if (follower->peer && (follower->peer != call->peer || follower->is_held))
        return refuse(error, STATUS__NO_ACCOUNTING, "another cranedbd follows this controller");
    if (!follower->peer)
        follower->peer = peer_ref(call->peer);
    g_clear_pointer(&follower->problem, g_free);
    if (*follow->problem) {
        follower->problem = g_strdup(follow->problem);
        drop_tail(follower);
    } else if (!follower->has_tail) {
        start_tail(server, follow);
    } else if (follower->first_is_asked) {
        pass_answer(follower, follow->answer);
    }
    note_committed(server, follow);
    follower->first_is_asked = false;
    follower->is_held = call->deferred = true;
    follower->tag = call->tag;
    follower->held_ms = uv_now(server->loop);
    return true;
}

static void add_accounts(Question *question, const struct association *account, Arena *arena)
{
    if (*account->config->user)
        return;
    arena_append(arena, question, coordinated, account->config->account);
    for (guint i = 0; account->children && i < account->children->len; i++)
        add_accounts(question, account->children->pdata[i], arena);
}

static void add_coordinated(Question *question, const struct caller *caller, Arena *arena)
{
    const struct user *user = caller->user;
    for (size_t i = 0; i < user->config->n_coordinates; i++)
        add_accounts(question, state_association(caller->state, user->config->coordinates[i]),
                     arena);
    for (guint i = 0; i < user->associations->len; i++) {
        const struct association *own = user->associations->pdata[i];
        if (!own->config->removed && own->parent->config->users_coordinate)
            add_accounts(question, own->parent, arena);
    }
}

static size_t count_askings(const struct follower *follower, uint32_t uid)
{
    size_t count = 0;
    for (const GList *item = follower->askings.head; item; item = item->next)
        count += ((const struct asking *)item->data)->question->uid == uid;
    return count;
}

bool handle_history(struct server *server, struct call *call, GError **error)
{
    Question question = QUESTION__INIT;
    question.query = call->request->history;
    question.uid = call->caller.uid;
    question.sees_all = caller_is_operator(&call->caller);
    if (history_policy(server)->off)
        return refuse(error, STATUS__ACCOUNTING_OFF, "accounting is turned off");
    if (question.query.len > MAX_QUERY_BYTES)
        return refuse(error, STATUS__TOO_LARGE, "a query may take %d MiB", MAX_QUERY_BYTES >> 20);
    /* Its sender tries again after a pause, so others get their turn. */
    if (count_askings(server->follower, question.uid) >= MAX_ASKINGS_PER_USER)
        return refuse(error, STATUS__UNREACHABLE, "uid %u has %d questions to accounting waiting",
                      question.uid, MAX_ASKINGS_PER_USER);
    if (call->caller.user && !question.sees_all)
        add_coordinated(&question, &call->caller, call->arena);
    gint64 now = g_get_monotonic_time();
    struct asking *asking = g_new(struct asking, 1);
    *asking = (struct asking){
        .peer = peer_ref(call->peer),
        .tag = call->tag,
        .after = (server->journal_problem ? journal_last_durable
                                          : journal_last_appended)(server->journal),
        /* Before its sender gives up, so that it learns the cause. */
        .deadline = now + (remote_deadline(server->setup.site) - now) / 4 * 3,
        .question = message_clone(&question),
    };
    g_queue_push_tail(&server->follower->askings, asking);
    return call->deferred = true;
}

static bool may_be_coming(const struct server *server)
{
    const Site *site = server->setup.site;
    if (*site->accounting_host)
        return uv_now(server->loop) - server->follower->absent_ms < RETURN_MS;
    return daemon_find(site->accounting_dir) != 0;
}

static bool check_hope(const struct server *server, const struct asking *asking, GError **error)
{
    const struct follower *follower = server->follower;
    const char *host = server->setup.site->accounting_host;
    if (follower->problem)
        return refuse(error, STATUS__NO_ACCOUNTING, "%s", follower->problem);
    if (!follower->peer && !may_be_coming(server))
        return refuse(error, STATUS__NO_ACCOUNTING,
                      "cranedbd is not running%s%s: `crane up` starts it", *host ? " on " : "",
                      host);
    return g_get_monotonic_time() < asking->deadline ||
           refuse(error, STATUS__ACCOUNTING_LATE,
                  "cranedbd is still catching up, or is busy or stuck: try again");
}

static void refuse_hopeless(const struct server *server)
{
    struct follower *follower = server->follower;
    for (struct asking *asking; (asking = g_queue_peek_head(&follower->askings));) {
        g_autoptr(GError) error = NULL;
        if (check_hope(server, asking, &error))
            return;
        if (asking->peer->link)
            link_send_refusal(asking->peer->link, asking->tag, error->code, error->message);
        asking_destroy(g_queue_pop_head(&follower->askings));
        follower->first_is_asked = false;
    }
}

struct filling {
    Arena *arena;
    Feed *feed;
    bool wants_blobs;
};

static void take_record(ProtobufCBinaryData record, void *arg)
{
    const struct filling *filling = arg;
    struct peeked_field field;
    for (ProtobufCBinaryData rest = record; peek_next(&rest, &field);) {
        if (field.number == RECORD__WHAT_GRANT_KEY || field.number == RECORD__WHAT_PURGED ||
            (field.number == RECORD__WHAT_BLOB && !filling->wants_blobs))
            return;
    }
    record.data = arena_memdup(filling->arena, record.data, record.len);
    arena_append(filling->arena, filling->feed, records, record);
}

static bool read_page(struct server *server, Feed *feed, GError **error)
{
    struct follower *follower = server->follower;
    const struct store *store = journal_store(server->journal);
    const HistoryPolicy *policy = history_policy(server);
    struct filling filling = {server->arena, feed, policy->scripts || policy->environments};
    struct tail *tail = &follower->tail;
    bool rewinds = follower->must_rewind;
    follower->must_rewind = false;
    follower->has_rewound |= rewinds;
    if (rewinds && !tail_rewind(tail, store, error))
        return false;
    bool of_snapshot = rewinds || tail->snapshot;
    uint64_t durable = of_snapshot ? 0 : journal_last_durable(server->journal);
    if (!tail_read(tail, store, durable, take_record, &filling, error))
        return false;
    if (of_snapshot)
        feed->kind = tail->snapshot ? FEED__KIND__SNAPSHOT_PART : FEED__KIND__SNAPSHOT_END;
    feed->through = tail->next - 1;
    feed->has_more = feed->through < durable;
    return true;
}

static bool fill_feed(struct server *server, Feed *feed, GError **error)
{
    struct follower *follower = server->follower;
    if (read_page(server, feed, error))
        return true;
    if (follower->has_rewound)
        return false;
    log_warning("accounting starts again from a snapshot: %s", (*error)->message);
    g_clear_error(error);
    feed->n_records = 0;
    follower->must_rewind = true;
    return read_page(server, feed, error);
}

static void send_feed(struct server *server)
{
    struct follower *follower = server->follower;
    const struct asking *asking = g_queue_peek_head(&follower->askings);
    g_autoptr(GError) error = NULL;
    Feed feed = FEED__INIT;
    Reply reply = REPLY__INIT;
    reply.result_case = REPLY__RESULT_FEED;
    reply.feed = &feed;
    feed.journal = journal_id(server);
    follower->is_held = false;
    if (follower->has_tail && !fill_feed(server, &feed, &error)) {
        link_send_refusal(follower->peer->link, follower->tag, STATUS__NO_ACCOUNTING,
                          error->message);
        drop_tail(follower);
    } else {
        follower->first_is_asked = asking && follower->has_tail && !follower->tail.snapshot &&
                                   asking->after <= feed.through;
        feed.question = follower->first_is_asked ? asking->question : NULL;
        link_send(follower->peer->link, FRAME_REPLY, follower->tag, &reply.base);
    }
    arena_clear(server->arena);
}

static bool feed_is_due(const struct server *server)
{
    const struct follower *follower = server->follower;
    const GList *first = follower->askings.head;
    uint64_t durable = journal_last_durable(server->journal);
    if (uv_now(server->loop) - follower->held_ms >= HOLD_MS)
        return true;
    return follower->has_tail && (follower->must_rewind || follower->tail.snapshot ||
                                  durable >= follower->tail.next + PAGE_RECORDS ||
                                  (first && ((struct asking *)first->data)->after <= durable));
}

uint64_t follower_committed(const struct server *server)
{
    return server->follower->committed;
}

bool follower_trim(const struct state *state, const struct store *store, uint64_t committed)
{
    const HistoryPolicy *policy = history_policy_of(state);
    uint64_t most = policy->backlog_bytes ? policy->backlog_bytes : DEFAULT_BACKLOG_BYTES;
    bool has_dropped = tail_trim_unread(store->dir, policy->off ? UINT64_MAX : committed, most);
    if (has_dropped)
        log_error("accounting is more than %" PRIu64 " bytes behind, so older records are dropped",
                  most);
    return has_dropped;
}

static void trim(const struct server *server)
{
    struct follower *follower = server->follower;
    const struct store *store = journal_store(server->journal);
    if (follower->trimmed_snapshot != store->snapshot_sequence &&
        follower_trim(server->state, store, follower->committed))
        customs_note_event(server->customs, TRIGGER__EVENT__BACKLOG_FULL);
    follower->trimmed_snapshot = store->snapshot_sequence;
}

void follower_tend(struct server *server)
{
    struct follower *follower = server->follower;
    if (follower->peer && !follower->peer->link)
        drop_peer(follower);
    if (!follower->peer && !follower->absent_ms)
        follower->absent_ms = uv_now(server->loop);
    refuse_hopeless(server);
    if (follower->is_held && feed_is_due(server))
        send_feed(server);
    trim(server);
}

bool follower_is_present(const struct server *server)
{
    return server->follower->peer;
}

bool follower_has_problem(const struct server *server)
{
    return server->follower->problem;
}
