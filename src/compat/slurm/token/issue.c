#include <jwt.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "compat/slurm/syntax/user.h"
#include "compat/slurm/token/token.h"

enum {
    USUAL_LIFE = 1800
};

static bool check_rights(const struct token_rules *rules, uint32_t caller, uint32_t user,
                         uint32_t life, GError **error)
{
    if (caller == 0 || caller == geteuid())
        return true;
    if (rules->only_admins_create || user != caller)
        return refuse(error, STATUS__NOT_ADMIN, "only root and SlurmUser may make %s",
                      user != caller ? "another user's token" : "tokens here");
    return !rules->longest_life || life <= rules->longest_life ||
           refuse(error, STATUS__BAD_TIME_LIMIT, "a token may last at most %u seconds here",
                  rules->longest_life);
}

static char *sign(const GString *key, const char *user, uint32_t life, GError **error)
{
    jwt_t *jwt = NULL;
    long now = time(NULL);
    bool is_made = !jwt_new(&jwt) && !jwt_add_grant_int(jwt, "iat", now) &&
                   !jwt_add_grant_int(jwt, "exp", now + life) &&
                   !jwt_add_grant(jwt, TOKEN_USER_CLAIM, user) &&
                   !jwt_set_alg(jwt, JWT_ALG_HS256, (const unsigned char *)key->str, (int)key->len);
    char *token = is_made ? jwt_encode_str(jwt) : NULL;
    jwt_free(jwt);
    if (!token)
        g_set_error(error, STATUS_ERROR, STATUS__MALFORMED, "the token cannot be signed");
    return token;
}

static bool check_enabled(const struct token_rules *rules, GError **error)
{
    return rules->key_source ||
           refuse(error, STATUS__UNSUPPORTED, "tokens need %s in slurm.conf",
                  rules->jwks_path ? "AuthAltParameters=jwt_key=FILE" : "AuthAltTypes=auth/jwt");
}

char *token_issue(const Site *site, ProtobufCBinaryData annex, const IssueToken *order,
                  uint32_t caller, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    struct token_rules rules = token_rules_read(arena, site, annex);
    if (!check_enabled(&rules, error))
        return NULL;
    const struct passwd *user =
        *order->user ? slurm_user_find(order->user) : slurm_user_with_id(caller);
    if (!user) {
        g_set_error(error, STATUS_ERROR, STATUS__MALFORMED, "the controller knows no such user");
        return NULL;
    }
    uint32_t life = order->lifespan;
    if (!life)
        life = rules.longest_life ? MIN(USUAL_LIFE, rules.longest_life) : USUAL_LIFE;
    if (!check_rights(&rules, caller, user->pw_uid, life, error))
        return NULL;
    g_autoptr(GString) key = secret_read(site, rules.key_source, error);
    return key ? sign(key, user->pw_name, life, error) : NULL;
}
