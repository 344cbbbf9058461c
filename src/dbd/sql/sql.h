/* One connection to SQLite or MariaDB. Statements are prepared once, and known by their address, so
 * each must be a constant. In them:
 *
 *   {name}    is this cluster's table or index of that name
 *   $KEY      is the type of an integer primary key
 *   $TABLE    follows the definition of a table with such a key, and $NARROW that of any other
 *   $BEGIN    starts a transaction, and $LOCKED ends a SELECT whose rows no other may change
 *
 * The first failure is kept, and all later statements do nothing. */
#pragma once

#include <glib.h>
#include <string.h>

#include "dbd/settings.h"
#include "util/arena.h"

struct sql_value {
    enum {
        SQL_NUMBER, /* NULL is read as 0 */
        SQL_TEXT,
        SQL_BYTES,
    } kind;
    int64_t number;
    ProtobufCBinaryData bytes;
};

static inline struct sql_value sql_number(int64_t number)
{
    return (struct sql_value){SQL_NUMBER, .number = number};
}

/* Keys are kept in signed columns. */
static inline struct sql_value sql_key(uint64_t key)
{
    return sql_number((int64_t)key);
}

static inline struct sql_value sql_text(const char *text)
{
    return (struct sql_value){SQL_TEXT, .bytes = {strlen(text), (uint8_t *)text}};
}

static inline struct sql_value sql_bytes(ProtobufCBinaryData bytes)
{
    return (struct sql_value){SQL_BYTES, .bytes = bytes};
}

struct sql_arguments {
    const struct sql_value *values;
    size_t count;
};

#define SQL_NO_ARGUMENTS ((struct sql_arguments){0})
#define SQL_ARGUMENTS(...)                                                    \
    ((struct sql_arguments){(const struct sql_value[]){__VA_ARGS__},          \
                            sizeof((const struct sql_value[]){__VA_ARGS__}) / \
                                sizeof(struct sql_value)})

struct sql_rows {
    size_t n_at;
    struct sql_value **at; /* at[row][column] */
};

struct sql *sql_open(const struct database_address *address, const char *cluster, GError **error);

/* What was not committed is lost. */
void sql_close(struct sql *sql);

void sql_run(struct sql *sql, const char *text, struct sql_arguments arguments);
struct sql_rows sql_select(struct sql *sql, Arena *arena, const char *text,
                           struct sql_arguments arguments);

/* For more rows than memory would hold. A row lasts only during the call. */
typedef void sql_row_reader(struct sql_value *row, void *arg);
void sql_each(struct sql *sql, const char *text, sql_row_reader *read, void *arg);

/* The first value of the first row, or 0. */
int64_t sql_select_number(struct sql *sql, const char *text, struct sql_arguments arguments);

/* Decodes a stored message. One that cannot be is a failure. */
void *sql_unpack(struct sql *sql, Arena *arena, const ProtobufCMessageDescriptor *descriptor,
                 struct sql_value value);

/* False if anything has failed. */
bool sql_check(const struct sql *sql, GError **error);

/* Lets it use more memory, for transactions of many thousand rows. */
void sql_expect_bursts(struct sql *sql, bool expects);
