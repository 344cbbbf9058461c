/* Prints every key of every configuration file, for the manual. A line has, parted by tabs: the
 * table, the key, its support, kind, default and unit, the key that it stands for, the prefix of
 * its words, and those that are honoured, not needed and known. The keys of a line such as
 * NodeName's are also in the table TABLE/KEY. */
#include <glib.h>
#include <stdio.h>

#include "compat/slurm/conf/keys.h"

static const char *shown(const char *text)
{
    return text ? text : "";
}

static const char *support_of(const struct conf_key *key)
{
    return key->support == CONF_HONOURED   ? "honoured"
           : key->support == CONF_NEEDLESS ? "needless"
                                           : "unsupported";
}

static const char *kind_of(const struct conf_key *key)
{
    switch (key->kind) {
    case CONF_U16:
    case CONF_U32:
    case CONF_U64:
        return "NUMBER";
    case CONF_BOOL:
        return "YES|NO";
    case CONF_DURATION:
        return "TIME";
    default:
        return "VALUE";
    }
}

static void print_key(const char *table, const struct conf_key *key)
{
    const struct conf_words *words = key->words ? key->words : &(struct conf_words){0};
    printf("%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", table, key->name, support_of(key),
           kind_of(key), shown(key->fallback), shown(key->unit), shown(key->alias_of),
           shown(words->plugin), shown(words->honoured), shown(words->needless),
           shown(words->known));
}

static void print_table(const char *name, const struct conf_table *table)
{
    for (const struct conf_key *key = table->keys; key < table->keys + table->count; key++) {
        if (key->kind != CONF_REPORTED)
            print_key(name, key);
        g_autofree char *line = g_strconcat(name, "/", key->name, NULL);
        for (size_t i = 0; key->record && key->record != table && i < key->record->count; i++)
            print_key(line, &key->record->keys[i]);
    }
}

int main(void)
{
#define TABLE(name) print_table(#name, &conf_##name##_keys);
#include "manual/tables.inc"
    return fflush(stdout) != 0;
}
