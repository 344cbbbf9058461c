#include <errno.h>
#include <jwt.h>
#include <string.h>
#include <time.h>

#include "compat/slurm/token/jwks.h"
#include "compat/slurm/token/token.h"

enum {
    MAX_TOKEN_BYTES = 16384,
    CLOCK_SKEW_SECONDS = 60, /* of another maker, for a token's start */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(jwt_t, jwt_free)

#define deny(error, ...) refuse(error, STATUS__NOT_AUTHENTIC, __VA_ARGS__)

/* Each algorithm has keys of its own, so a public key never serves as a secret. */
static GString *find_key(const struct token_rules *rules, jwt_t *unchecked, GError **error)
{
    const char *id = jwt_get_header(unchecked, "kid"),
               *algorithm = jwt_get_header(unchecked, "alg");
    if (!g_strcmp0(algorithm, "HS256") && rules->key_source)
        return secret_read(rules->site, rules->key_source, error);
    if (!g_strcmp0(algorithm, "RS256") && rules->jwks_path)
        return jwks_find_key(rules->jwks_path, id ? id : "", error);
    g_set_error(error, STATUS_ERROR, STATUS__NOT_AUTHENTIC, "%s",
                rules->key_source || rules->jwks_path ? "the token's algorithm is not taken here"
                                                      : "tokens need AuthAltTypes=auth/jwt");
    return NULL;
}

static bool verify(const struct token_rules *rules, const char *token, jwt_t **jwt, GError **error)
{
    g_autoptr(jwt_t) unchecked = NULL;
    if (strlen(token) > MAX_TOKEN_BYTES || jwt_decode(&unchecked, token, NULL, 0))
        return deny(error, "the token is malformed");
    g_autoptr(GString) key = find_key(rules, unchecked, error);
    return key && (!jwt_decode(jwt, token, (const unsigned char *)key->str, (int)key->len) ||
                   deny(error, "the token's signature is wrong"));
}

/* A time that is absent, or not a whole number, is 0. */
static bool check_times(jwt_t *jwt, GError **error)
{
    long now = time(NULL), end = jwt_get_grant_int(jwt, "exp");
    if (end <= now)
        return deny(error, "the token %s", end > 0 ? "has expired" : "has no expiry time");
    return jwt_get_grant_int(jwt, "nbf") <= now + CLOCK_SKEW_SECONDS ||
           deny(error, "the token is not valid yet");
}

char *token_check(const struct token_rules *rules, const char *token, GError **error)
{
    g_autoptr(jwt_t) jwt = NULL;
    if (!verify(rules, token, &jwt, error) || !check_times(jwt, error))
        return NULL;
    /* Where a site names its claim, a provider's "username" may be the user's own choice. */
    const char *name = jwt_get_grant(jwt, TOKEN_USER_CLAIM);
    if (!name)
        name = jwt_get_grant(jwt, rules->user_claim ? rules->user_claim : "username");
    if (!name || !*name)
        g_set_error(error, STATUS_ERROR, STATUS__NOT_AUTHENTIC, "the token names no user");
    return name && *name ? g_strdup(name) : NULL;
}
