/* What to do about a setting that Crane does not honour. */
#pragma once

#include "compat/slurm/conf/keys.h"
#include "util/arena.h"

struct conf_advice {
    const char *text;
    bool protects; /* then no daemon starts while it is unsupported */
};

/* `word` is empty for a key that is no list. */
struct conf_advice conf_advise(Arena *arena, const struct conf_key *key, struct conf_word word,
                               enum conf_support support);

/* For a key that the table lacks: "did you mean ...?", where it belongs, or NULL. */
const char *conf_suggest_key(Arena *arena, const struct conf_table *table, struct conf_word name);

/* Likewise for the first word of a value that its key does not know. */
const char *conf_suggest_word(Arena *arena, const struct conf_key *key, const char *value);
