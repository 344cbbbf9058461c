#include "web/sessions.h"

#include <sys/random.h>

#define LIFESPAN (12 * G_TIME_SPAN_HOUR)

/* Past either, the oldest ends. */
enum {
    MAX_SESSIONS = 4096,
    MAX_SESSIONS_PER_USER = 16,
};

struct sessions {
    GMutex lock;
    GHashTable *by_digest; /* of the token, so that a look-up's time tells nothing of that */
};

static void session_clear(void *session)
{
    g_bytes_unref(((Session *)session)->shell);
}

void session_unref(Session *session)
{
    g_atomic_rc_box_release_full(session, session_clear);
}

Sessions *sessions_create(void)
{
    Sessions *sessions = g_new(Sessions, 1);
    g_mutex_init(&sessions->lock);
    sessions->by_digest =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)session_unref);
    return sessions;
}

void sessions_destroy(Sessions *sessions)
{
    g_hash_table_unref(sessions->by_digest);
    g_mutex_clear(&sessions->lock);
    g_free(sessions);
}

static char *digest_of(const char *token)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
}

/* Of one user's sessions, or of all. */
static void keep_fewer_than(GHashTable *table, const uid_t *uid, unsigned most)
{
    GHashTableIter each;
    void *digest, *value, *oldest = NULL;
    gint64 first_expiry = G_MAXINT64;
    unsigned count = 0;
    for (g_hash_table_iter_init(&each, table); g_hash_table_iter_next(&each, &digest, &value);) {
        const Session *session = value;
        if (session->expiry <= g_get_real_time()) {
            g_hash_table_iter_remove(&each);
        } else if (!uid || session->user.uid == *uid) {
            count++;
            oldest = session->expiry < first_expiry ? digest : oldest;
            first_expiry = MIN(first_expiry, session->expiry);
        }
    }
    if (count >= most)
        g_hash_table_remove(table, oldest);
}

char *sessions_open(Sessions *sessions, const SignIn *redeemed)
{
    uint8_t random[33];
    if (getentropy(random, sizeof random) < 0)
        g_error("the kernel gives no random numbers");
    char *token = g_base64_encode(random, sizeof random);
    Session *session = g_atomic_rc_box_new(Session);
    *session = (Session){{redeemed->uid, redeemed->gid},
                         g_bytes_new(redeemed->context.data, redeemed->context.len),
                         g_get_real_time() + LIFESPAN};
    g_mutex_lock(&sessions->lock);
    keep_fewer_than(sessions->by_digest, &session->user.uid, MAX_SESSIONS_PER_USER);
    keep_fewer_than(sessions->by_digest, NULL, MAX_SESSIONS);
    g_hash_table_insert(sessions->by_digest, digest_of(token), session);
    g_mutex_unlock(&sessions->lock);
    return token;
}

void sessions_close(Sessions *sessions, const char *token)
{
    g_autofree char *digest = digest_of(token);
    g_mutex_lock(&sessions->lock);
    g_hash_table_remove(sessions->by_digest, digest);
    g_mutex_unlock(&sessions->lock);
}

Session *sessions_find(Sessions *sessions, const char *token)
{
    g_autofree char *digest = digest_of(token);
    g_mutex_lock(&sessions->lock);
    Session *session = g_hash_table_lookup(sessions->by_digest, digest);
    bool is_live = session && session->expiry > g_get_real_time();
    session = is_live ? g_atomic_rc_box_acquire(session) : NULL;
    g_mutex_unlock(&sessions->lock);
    return session;
}
