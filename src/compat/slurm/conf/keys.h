/* The keys of every configuration file: how each is written, shown and supported. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum conf_support {
    CONF_HONOURED,
    CONF_NEEDLESS,    /* Crane works as well without it */
    CONF_UNSUPPORTED, /* it would change what happens, and has no effect */
};

enum conf_kind {
    CONF_TEXT,
    CONF_U16, /* a number may be INFINITE or UNLIMITED: all ones */
    CONF_U32, /* this and the next may end in k (1024) */
    CONF_U64,
    CONF_BOOL,
    CONF_DURATION,
    CONF_REPORTED, /* no key: a line of `scontrol show config` alone */
};

/* The words of a value that is a list, or a choice. Each member is a list with commas, in which
 * "x*" stands for any word that starts with x. What follows "=" or ":" in a word is not compared.
 * A word in neither of the first two has its key's support. */
struct conf_words {
    const char *honoured;
    const char *needless;
    const char *known;   /* every word, spelt and ordered as it is shown */
    const char *refusal; /* Slurm's lines for a {value} with any other {word} */
    const char *plugin;  /* a prefix that may be left out, such as "select/" */
};

struct conf_table;

struct conf_key {
    char name[32];
    uint8_t kind;         /* enum conf_kind */
    uint8_t support;      /* enum conf_support */
    bool hidden;          /* from `scontrol show config` */
    bool repeats;         /* every line counts, and not only the last */
    bool is_weights;      /* see syntax/tres_weights.h */
    const char *fallback; /* the default, as it would be written */
    const char *unit;     /* shown after the value */
    const char *alias_of;
    const char *field; /* of NodeConfig or PartitionConfig, which takes the value as it is */
    const struct conf_words *words;
    const struct conf_table *record; /* the keys that may follow it on its line */
};

struct conf_table {
    const struct conf_key *keys;
    size_t count;
};

extern const struct conf_table conf_cluster_keys; /* in the order of `scontrol show config` */
extern const struct conf_table conf_node_keys;
extern const struct conf_table conf_down_node_keys;
extern const struct conf_table conf_node_set_keys;
extern const struct conf_table conf_front_end_keys;
extern const struct conf_table conf_partition_keys;
extern const struct conf_table conf_gres_keys;
extern const struct conf_table conf_dbd_keys;
extern const struct conf_table conf_cgroup_keys;
extern const struct conf_table conf_container_keys;
extern const struct conf_table conf_topology_keys;
extern const struct conf_table conf_crane_keys;
extern const struct conf_table conf_kubernetes_keys;

#define LOG_STAMPS "iso8601,iso8601_ms,rfc3339,rfc5424,rfc5424_ms,short"

/* Rows of the tables. */
#define CONF_ROW(level, key, type, ...)                                 \
    {                                                                   \
        .name = key, .kind = CONF_##type, .support = level, __VA_ARGS__ \
    }
#define HONOURED(...) CONF_ROW(CONF_HONOURED, __VA_ARGS__, )
#define NEEDLESS(...) CONF_ROW(CONF_NEEDLESS, __VA_ARGS__, )
#define UNSUPPORTED(...) CONF_ROW(CONF_UNSUPPORTED, __VA_ARGS__, )
#define ALIAS(key, other) HONOURED(key, TEXT, .hidden = true, .alias_of = (other))
#define WORDS(...) .words = (&(const struct conf_words){__VA_ARGS__})

/* By name in any letter case, following aliases; NULL if there is none. */
const struct conf_key *conf_key_find(const struct conf_table *table, const char *name,
                                     size_t length);

/* The same, or else the first key whose name starts so. */
const struct conf_key *conf_key_complete(const struct conf_table *table, const char *start);

/* Moves *at past the next word of a list with commas. False at the end. */
struct conf_word {
    const char *text;
    size_t length;
};
bool conf_word_next(const char **at, struct conf_word *word);

/* The word without its key's plugin prefix. */
struct conf_word conf_word_bare(const struct conf_key *key, struct conf_word word);

/* Whether a list of struct conf_words, which may be NULL, has the word. */
bool conf_word_is_in(struct conf_word word, const char *list);

enum conf_support conf_word_support(const struct conf_key *key, struct conf_word word);
