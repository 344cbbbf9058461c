/* What a misspelt key or word may have been meant as. */
#include <string.h>

#include "compat/slurm/conf/advice.h"

enum {
    LONGEST = 48,
    LETTERS_PER_SLIP = 5,
};

/* The letters to add, drop, change or swap, without regard to case. */
static size_t distance(struct conf_word a, struct conf_word b)
{
    uint8_t costs[LONGEST + 1][LONGEST + 1];
    if (a.length > LONGEST || b.length > LONGEST)
        return LONGEST;
    for (size_t i = 0; i <= a.length; i++) {
        for (size_t k = 0; k <= b.length; k++) {
            int cost = (int)(i + k);
            if (i && k)
                cost = MIN(MIN(costs[i - 1][k], costs[i][k - 1]) + 1,
                           costs[i - 1][k - 1] +
                               !!g_ascii_strncasecmp(a.text + i - 1, b.text + k - 1, 1));
            if (i > 1 && k > 1 && !g_ascii_strncasecmp(a.text + i - 1, b.text + k - 2, 1) &&
                !g_ascii_strncasecmp(a.text + i - 2, b.text + k - 1, 1))
                cost = MIN(cost, costs[i - 2][k - 2] + 1);
            costs[i][k] = (uint8_t)cost;
        }
    }
    return costs[a.length][b.length];
}

struct guess {
    struct conf_word given, best;
    size_t distance;
};

static struct guess start_guess(struct conf_word given)
{
    return (struct guess){given, .distance = given.length / LETTERS_PER_SLIP + 2};
}

static void consider(struct guess *guess, struct conf_word candidate)
{
    size_t slips = distance(guess->given, candidate);
    if (slips < guess->distance && slips < candidate.length) {
        guess->best = candidate;
        guess->distance = slips;
    }
}

static const char *question(Arena *arena, const struct guess *guess)
{
    return guess->best.length && guess->distance
               ? arena_printf(arena, "did you mean %.*s?", (int)guess->best.length,
                              guess->best.text)
               : NULL;
}

static const char *find_home(struct conf_word name)
{
    static const struct {
        const struct conf_table *table;
        const char *text;
    } homes[] = {
        {&conf_cluster_keys, "it belongs on a line of its own in slurm.conf"},
        {&conf_cgroup_keys, "it belongs in cgroup.conf"},
        {&conf_crane_keys, "it belongs in crane.conf"},
        {&conf_node_keys, "it belongs on a NodeName line"},
        {&conf_partition_keys, "it belongs on a PartitionName line"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(homes); i++) {
        const struct conf_key *key = conf_key_find(homes[i].table, name.text, name.length);
        if (key && key->kind != CONF_REPORTED)
            return homes[i].text;
    }
    return NULL;
}

const char *conf_suggest_key(Arena *arena, const struct conf_table *table, struct conf_word name)
{
    struct guess guess = start_guess(name);
    for (const struct conf_key *key = table->keys; key < table->keys + table->count; key++) {
        if (key->kind != CONF_REPORTED)
            consider(&guess, (struct conf_word){key->name, strlen(key->name)});
    }
    const char *home = find_home(name);
    return home ? home : question(arena, &guess);
}

const char *conf_suggest_word(Arena *arena, const struct conf_key *key, const char *value)
{
    const char *found = NULL;
    for (struct conf_word word; key->words && !found && conf_word_next(&value, &word);) {
        const char *lists[] = {key->words->known, key->words->honoured, key->words->needless};
        word = conf_word_bare(key, word);
        word.length = MIN(word.length, strcspn(word.text, "=:"));
        struct guess guess = start_guess(word);
        for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
            for (struct conf_word item; lists[i] && conf_word_next(&lists[i], &item);)
                consider(&guess, (struct conf_word){item.text, strcspn(item.text, "*,")});
        }
        found = question(arena, &guess);
    }
    return found;
}
