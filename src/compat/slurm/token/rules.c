#include <string.h>

#include "compat/slurm/conf/keys.h"
#include "compat/slurm/conf/update.h"
#include "compat/slurm/token/token.h"

static const char *setting(const SlurmClusterAnnex *annex, const char *name)
{
    const char *value = annex ? slurm_cluster_setting(annex, name) : NULL;
    return value ? value : "";
}

/* What follows `start` in a word of the list, or NULL. */
static const char *find_rest(Arena *arena, const char *list, const char *start)
{
    size_t length = strlen(start);
    for (struct conf_word word; conf_word_next(&list, &word);) {
        if (word.length >= length && !g_ascii_strncasecmp(word.text, start, length))
            return arena_strndup(arena, word.text + length, word.length - length);
    }
    return NULL;
}

struct token_rules token_rules_read(Arena *arena, const Site *site, ProtobufCBinaryData annex)
{
    const SlurmClusterAnnex *settings =
        arena_unpack(arena, &slurm_cluster_annex__descriptor, annex.data, annex.len);
    const char *types = setting(settings, "AuthAltTypes"),
               *list = setting(settings, "AuthAltParameters");
    if (!find_rest(arena, types, "auth/jwt") && !find_rest(arena, types, "jwt"))
        return (struct token_rules){0};
    const char *life = find_rest(arena, list, "max_token_lifespan=");
    struct token_rules rules = {
        site,
        find_rest(arena, list, "jwt_key="),
        find_rest(arena, list, "jwks="),
        find_rest(arena, list, "userclaimfield="),
        find_rest(arena, list, "disable_token_creation") != NULL,
        life ? (uint32_t)CLAMP(g_ascii_strtoll(life, NULL, 10), 1, INT32_MAX) : 0,
    };
    if (!rules.key_source && !rules.jwks_path)
        rules.key_source =
            arena_printf(arena, "%s/jwt_hs256.key", setting(settings, "StateSaveLocation"));
    return rules;
}
