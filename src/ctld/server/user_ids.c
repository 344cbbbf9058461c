#include "ctld/server/user_ids.h"

#include <errno.h>
#include <pwd.h>

#include "ctld/policy/accounts/change.h"
#include "ctld/server/outbox.h"
#include "ctld/state/accounts.h"
#include "proto/offload.h"
#include "util/log.h"
#include "util/message.h"

enum {
    REPLY_DEADLINE_SECONDS = 5, /* well within a command's patience */
    DEADLINE_SECONDS = 3600,
    LEAST_RETRY_SECONDS = 60, /* and a second for each name, so that stale users cost little */
    ENTRY_BYTES = 64 << 10,
};

struct user_ids {
    struct server *server;
    uv_timer_t retry;
    GQueue inquiries;
};

struct inquiry {
    struct user_ids *ids;
    struct offload *offload;
    struct peer *peer; /* this and the next two: of a reply that waits */
    uint32_t tag;
    Reply *reply;
};

/* A uid that has no name here goes by its number, as it does in listings. */
static void take_as_number(struct user_identity *identity, char *buffer)
{
    struct passwd entry;
    struct passwd *found = NULL;
    guint64 uid;
    if (*identity->name == '0' ||
        !g_ascii_string_to_unsigned(identity->name, 10, 1, UINT32_MAX - 1, &uid, NULL))
        return;
    int failure = getpwuid_r((uid_t)uid, &entry, buffer, ENTRY_BYTES, &found);
    identity->exists = !found && (!failure || failure == ENOENT);
    identity->uid = identity->exists ? (uint32_t)uid : 0;
}

/* A name that cannot be looked up is dropped, so that what is known of it stays. */
static void look_up(void *data)
{
    GArray *identities = data;
    g_autofree char *buffer = g_malloc(ENTRY_BYTES);
    for (size_t i = identities->len; i-- > 0;) {
        struct user_identity *identity = &g_array_index(identities, struct user_identity, i);
        struct passwd entry;
        struct passwd *found = NULL;
        int failure = getpwnam_r(identity->name, &entry, buffer, ENTRY_BYTES, &found);
        identity->exists = found;
        identity->uid = found ? found->pw_uid : 0;
        if (failure && failure != ENOENT)
            g_array_remove_index_fast(identities, i);
        else if (!found)
            take_as_number(identity, buffer);
    }
}

static void identity_clear(void *data)
{
    g_free(((struct user_identity *)data)->name);
}

static GArray *identities_create(void)
{
    GArray *identities = g_array_new(false, false, sizeof(struct user_identity));
    g_array_set_clear_func(identities, identity_clear);
    return identities;
}

static void identities_add(GArray *identities, const User *user)
{
    struct user_identity identity = {.name = g_strdup(user->name)};
    g_array_append_val(identities, identity);
}

static GArray *identities_of(const struct state *state, bool all)
{
    GArray *identities = identities_create();
    for (uint32_t id = 1; id < state->directory->users->len; id++) {
        const struct user *user = state_user(state, id);
        bool is_root = user && user->config->has_uid && !user->config->uid;
        if (user && !user->config->removed && !is_root && (all || !user->config->has_uid))
            identities_add(identities, user->config);
    }
    return identities;
}

static void inquiry_destroy(void *data)
{
    struct inquiry *inquiry = data;
    g_clear_pointer(&inquiry->offload, offload_abandon);
    g_clear_pointer(&inquiry->peer, peer_unref);
    g_free(inquiry->reply);
    g_free(inquiry);
}

static void on_retry(uv_timer_t *timer);

static void plan_retry(struct user_ids *ids, const GArray *answers)
{
    size_t unknown = 0;
    for (size_t i = 0; answers && i < answers->len; i++)
        unknown += !g_array_index(answers, struct user_identity, i).exists;
    if (!answers || !uv_is_active((uv_handle_t *)&ids->retry))
        uv_timer_start(&ids->retry, on_retry,
                       answers ? (LEAST_RETRY_SECONDS + unknown) * 1000 : 1000, 0);
}

static void finish(void *data, void *arg)
{
    const GArray *answers = data;
    struct inquiry *inquiry = arg;
    struct server *server = inquiry->ids->server;
    inquiry->offload = NULL;
    policy_set_time(server->policy, server_clock());
    if (answers)
        accounts_set_uids(server->policy, (const struct user_identity *)(void *)answers->data,
                          answers->len);
    else
        log_error("looking up users takes long: new ones cannot submit jobs until it is done");
    if (inquiry->peer)
        outbox_reply(server, inquiry->peer, inquiry->tag, inquiry->reply);
    plan_retry(inquiry->ids, answers);
    g_queue_remove(&inquiry->ids->inquiries, inquiry);
    inquiry_destroy(inquiry);
}

/* Takes the identities. NULL if there are none. */
static struct inquiry *inquire(struct user_ids *ids, GArray *identities, int seconds)
{
    static const struct offload_task task = {look_up, finish, (GDestroyNotify)g_array_unref};
    if (!identities->len) {
        g_array_unref(identities);
        return NULL;
    }
    struct inquiry *inquiry = g_new(struct inquiry, 1);
    *inquiry = (struct inquiry){.ids = ids};
    g_queue_push_tail(&ids->inquiries, inquiry);
    inquiry->offload =
        offload_start(ids->server->loop, &task, identities,
                      g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND, inquiry);
    return inquiry;
}

static void on_retry(uv_timer_t *timer)
{
    struct user_ids *ids = timer->data;
    if (!ids->inquiries.length)
        inquire(ids, identities_of(ids->server->state, false), DEADLINE_SECONDS);
}

struct user_ids *user_ids_create(struct server *server)
{
    struct user_ids *ids = g_new(struct user_ids, 1);
    *ids = (struct user_ids){.server = server};
    uv_timer_init(server->loop, &ids->retry);
    ids->retry.data = ids;
    return ids;
}

static void on_closed(uv_handle_t *timer)
{
    g_free(timer->data);
}

void user_ids_destroy(struct user_ids *ids)
{
    g_queue_clear_full(&ids->inquiries, inquiry_destroy);
    uv_close((uv_handle_t *)&ids->retry, on_closed);
}

void user_ids_refresh_all(struct user_ids *ids)
{
    inquire(ids, identities_of(ids->server->state, true), DEADLINE_SECONDS);
}

/* Results may be cut short, and do not give a user's new name: then all without a uid are taken. */
static GArray *identities_in(const struct state *state, const AccountResults *results)
{
    g_autoptr(GArray) identities = identities_create();
    for (size_t i = 0; i < results->n_results; i++) {
        const AccountResult *result = results->results[i];
        if (!*result->user || result->event > ACCOUNT_RESULT__EVENT__MODIFIED)
            continue;
        const struct user *user = state_user_named(state, result->user);
        if (!user)
            return identities_of(state, false);
        if (!user->config->has_uid && result->kind == ACCOUNT_RESULT__KIND__USER)
            identities_add(identities, user->config);
    }
    return results->omitted ? identities_of(state, false) : g_steal_pointer(&identities);
}

void user_ids_await(struct user_ids *ids, struct call *call)
{
    struct inquiry *inquiry =
        inquire(ids, identities_in(ids->server->state, call->reply.account_results),
                REPLY_DEADLINE_SECONDS);
    if (!inquiry)
        return;
    inquiry->peer = peer_ref(call->peer);
    inquiry->tag = call->tag;
    inquiry->reply = message_clone(&call->reply);
    call->deferred = true;
}
