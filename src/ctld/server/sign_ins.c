/* The links of `crane web` that have yet to be used. A restart forgets them. */
#include <string.h>
#include <sys/random.h>

#include "ctld/server/handlers.h"
#include "proto/status.h"

enum {
    MAX_SIGN_INS = 1024,
    MAX_SIGN_INS_PER_USER = 4, /* a further one takes the place of the oldest */
    MAX_CONTEXT_BYTES = 256 << 10,
    MAX_LIFESPAN = 3600,
    SECRET_BYTES = 33,
};

struct unused {
    gint64 expiry;
    uint32_t uid, gid;
    char digest[64 + 1]; /* of the secret, so that a comparison's time tells nothing of that */
    size_t context_length;
    uint8_t context[];
};

static void make_room(GQueue *all, uint32_t uid)
{
    unsigned own = 0;
    for (GList *place = all->head, *next; place; place = next) {
        struct unused *one = place->data;
        next = place->next;
        if (one->expiry > g_get_monotonic_time() &&
            (one->uid != uid || ++own < MAX_SIGN_INS_PER_USER))
            continue;
        g_free(one);
        g_queue_delete_link(all, place);
    }
}

static char *draw_secret(Arena *arena)
{
    uint8_t bytes[SECRET_BYTES];
    if (getentropy(bytes, sizeof bytes) < 0)
        g_error("the kernel gives no random numbers");
    g_autofree char *text = g_base64_encode(bytes, sizeof bytes);
    return arena_strdup(arena, g_strdelimit(g_strdelimit(text, "+", '-'), "/", '_'));
}

static char *digest_of(const char *secret)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, secret, -1);
}

static SignIn *begin_answer(struct call *call)
{
    call->reply.result_case = REPLY__RESULT_SIGN_IN;
    return call->reply.sign_in = arena_message(call->arena, &sign_in__descriptor);
}

static void keep(GQueue *all, const struct caller *caller, const SignIn *wanted, const char *secret)
{
    struct unused *one = g_malloc(sizeof *one + wanted->context.len);
    g_autofree char *digest = digest_of(secret);
    *one = (struct unused){g_get_monotonic_time() + wanted->lifespan * G_TIME_SPAN_SECOND,
                           caller->uid, caller->gid, .context_length = wanted->context.len};
    g_strlcpy(one->digest, digest, sizeof one->digest);
    if (wanted->context.len)
        memcpy(one->context, wanted->context.data, wanted->context.len);
    g_queue_push_head(all, one);
}

bool handle_issue_sign_in(struct server *server, struct call *call, GError **error)
{
    const SignIn *wanted = call->request->issue_sign_in;
    if (wanted->context.len > MAX_CONTEXT_BYTES)
        return refuse(error, STATUS__TOO_LARGE, "the environment is larger than %d KiB",
                      MAX_CONTEXT_BYTES >> 10);
    if (wanted->lifespan > MAX_LIFESPAN)
        return refuse(error, STATUS__TOO_LARGE, "a link lasts at most %d seconds", MAX_LIFESPAN);
    make_room(&server->sign_ins, call->caller.uid);
    if (server->sign_ins.length >= MAX_SIGN_INS)
        return refuse(error, STATUS__TOO_MANY_JOBS, "%d links are unused: try again later",
                      MAX_SIGN_INS);
    SignIn *answer = begin_answer(call);
    answer->secret = draw_secret(call->arena);
    keep(&server->sign_ins, &call->caller, wanted, answer->secret);
    return true;
}

static gint compare_digest(const void *one, const void *digest)
{
    return strcmp(((const struct unused *)one)->digest, digest);
}

bool handle_redeem_sign_in(struct server *server, struct call *call, GError **error)
{
    if (call->caller.uid != 0 && call->caller.uid != server->own_uid)
        return refuse(error, STATUS__NOT_ADMIN, "only the gateway redeems a link");
    g_autofree char *digest = digest_of(call->request->redeem_sign_in->secret);
    GList *place = g_queue_find_custom(&server->sign_ins, digest, compare_digest);
    g_autofree struct unused *one = place ? place->data : NULL;
    if (place)
        g_queue_delete_link(&server->sign_ins, place);
    if (!one || one->expiry <= g_get_monotonic_time())
        return refuse(error, STATUS__BAD_CREDENTIAL, "the link has expired, or has been used");
    SignIn *answer = begin_answer(call);
    answer->uid = one->uid;
    answer->gid = one->gid;
    answer->context = (ProtobufCBinaryData){
        one->context_length, arena_memdup(call->arena, one->context, one->context_length)};
    return true;
}
