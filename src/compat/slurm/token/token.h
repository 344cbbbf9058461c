/* JSON Web Tokens, as Slurm's auth/jwt makes and takes them. Keys are read at each use, so a new
 * one holds at once. Errors are STATUS_ERRORs. Programs that use this link with $(JWT_LIBS). */
#pragma once

#include <stdbool.h>

#include "proto/secret.h"
#include "proto/status.h"
#include "util/arena.h"

#define TOKEN_USER_CLAIM "sun"

/* AuthAltTypes and AuthAltParameters. */
struct token_rules {
    const Site *site;
    const char *key_source; /* of a secret, for HS256; this and the next two may be NULL */
    const char *jwks_path;  /* for RS256 */
    const char *user_claim; /* beside the usual ones */
    bool only_admins_create;
    uint32_t longest_life; /* of other users' tokens; 0: no limit */
};

/* From Cluster.annex. */
struct token_rules token_rules_read(Arena *arena, const Site *site, ProtobufCBinaryData annex);

/* The caller frees it. It looks names up, and so may block. */
char *token_issue(const Site *site, ProtobufCBinaryData annex, const IssueToken *order,
                  uint32_t caller, GError **error);

/* The name of the token's user, which the caller frees. */
char *token_check(const struct token_rules *rules, const char *token, GError **error);
