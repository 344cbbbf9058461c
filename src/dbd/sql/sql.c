#include "dbd/sql/sql.h"

#include <dlfcn.h>
#include <unistd.h>

#include "dbd/sql/driver.h"
#include "proto/secret.h"
#include "util/error.h"
#include "util/install.h"

enum {
    MAX_COLUMNS = 32
};

struct sql {
    const struct sql_driver *driver;
    void *connection;
    char *prefix; /* of names, with its opening quote */
    GHashTable *statements;
    GError *error;
};

static const struct sql_driver *load_mariadb(GError **error)
{
    g_autofree char *path = install_path(MARIADB_MODULE_PATH);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    const struct sql_driver *driver =
        library ? dlsym(library, G_STRINGIFY(MARIADB_MODULE_SYMBOL)) : NULL;
    if (!driver)
        g_set_error(error, CRANE_ERROR, 0, "cannot load the MariaDB module: %s", dlerror());
    return driver;
}

/* A server may hold several clusters' tables, and Slurm's. */
static char *make_prefix(const struct database_address *address, const char *cluster)
{
    GString *prefix = g_string_new(*address->path ? "" : cluster);
    g_string_replace(prefix, "`", "``", 0);
    g_string_append(prefix, prefix->len ? "_" : "");
    return g_string_free(g_string_prepend(prefix, "`crane_"), false);
}

static void *open_server(const struct sql_driver *driver, struct database_address address,
                         GError **error)
{
    g_autofree char *password = NULL;
    if (*address.password_file && !secret_check_file(address.password_file, error))
        return NULL;
    if (*address.password_source &&
        !(password = secret_read_line(address.site, address.password_source, error)))
        return NULL;
    address.password = password ? password : address.password;
    if (!*address.tls_key)
        return driver->open(&address, error);
    int key = secret_open(address.site, address.tls_key, error);
    if (key < 0)
        return NULL;
    g_autofree char *key_path = g_strdup_printf("/proc/self/fd/%d", key);
    address.tls_key = key_path;
    void *connection = driver->open(&address, error);
    close(key);
    return connection;
}

struct sql *sql_open(const struct database_address *address, const char *cluster, GError **error)
{
    const struct sql_driver *driver = *address->path ? &sqlite_driver : load_mariadb(error);
    if (!driver)
        return NULL;
    void *connection =
        *address->path ? driver->open(address, error) : open_server(driver, *address, error);
    if (!connection)
        return NULL;
    struct sql *sql = g_new(struct sql, 1);
    *sql = (struct sql){driver, connection, make_prefix(address, cluster),
                        g_hash_table_new_full(NULL, NULL, NULL, driver->finalise), NULL};
    return sql;
}

void sql_close(struct sql *sql)
{
    g_hash_table_unref(sql->statements);
    sql->driver->close(sql->connection);
    g_clear_error(&sql->error);
    g_free(sql->prefix);
    g_free(sql);
}

static void *prepare(struct sql *sql, const char *pattern)
{
    void *statement = g_hash_table_lookup(sql->statements, pattern);
    if (statement)
        return statement;
    g_autoptr(GString) text = g_string_new(pattern);
    g_string_replace(text, "$KEY", sql->driver->key, 0);
    g_string_replace(text, "$TABLE", sql->driver->table, 0);
    g_string_replace(text, "$NARROW", sql->driver->narrow_table, 0);
    g_string_replace(text, "$BEGIN", sql->driver->begin, 0);
    g_string_replace(text, "$LOCKED", sql->driver->locked, 0);
    g_string_replace(text, "}", "`", 0);
    g_string_replace(text, "{", sql->prefix, 0);
    statement = sql->driver->prepare(sql->connection, text->str, &sql->error);
    if (statement)
        g_hash_table_insert(sql->statements, (char *)pattern, statement);
    return statement;
}

static void run(struct sql *sql, const char *text, struct sql_arguments arguments,
                sql_cell_reader *read, void *arg)
{
    void *statement = sql->error ? NULL : prepare(sql, text);
    if (statement)
        sql->driver->run(statement, arguments, read, arg, &sql->error);
}

static void keep_first_number(const struct sql_value *value, bool starts_row, void *number)
{
    if (starts_row)
        *(int64_t *)number = value->number;
}

int64_t sql_select_number(struct sql *sql, const char *text, struct sql_arguments arguments)
{
    int64_t number = 0;
    run(sql, text, arguments, keep_first_number, &number);
    return number;
}

void sql_run(struct sql *sql, const char *text, struct sql_arguments arguments)
{
    sql_select_number(sql, text, arguments);
}

void sql_expect_bursts(struct sql *sql, bool expects)
{
    const char *text = expects ? sql->driver->for_bursts : sql->driver->for_calm;
    if (text)
        sql_run(sql, text, SQL_NO_ARGUMENTS);
}

struct gathering {
    Arena *arena;
    struct sql_rows rows;
    size_t column_count;
    struct sql_value row[MAX_COLUMNS];
    sql_row_reader *read; /* if any, it is given each row, and none is kept */
    void *arg;
};

static void end_row(struct gathering *gathering)
{
    size_t size = gathering->column_count * sizeof *gathering->row;
    if (size && gathering->read) {
        gathering->read(gathering->row, gathering->arg);
        arena_clear(gathering->arena);
    } else if (size) {
        arena_append(gathering->arena, &gathering->rows, at,
                     arena_memdup(gathering->arena, gathering->row, size));
    }
    gathering->column_count = 0;
}

static void gather(const struct sql_value *value, bool starts_row, void *arg)
{
    struct gathering *gathering = arg;
    if (starts_row)
        end_row(gathering);
    g_assert(gathering->column_count < MAX_COLUMNS);
    struct sql_value *copy = &gathering->row[gathering->column_count++];
    *copy = *value;
    copy->bytes.data = value->bytes.len
                           ? arena_memdup(gathering->arena, value->bytes.data, value->bytes.len)
                           : NULL;
}

struct sql_rows sql_select(struct sql *sql, Arena *arena, const char *text,
                           struct sql_arguments arguments)
{
    struct gathering gathering = {.arena = arena};
    run(sql, text, arguments, gather, &gathering);
    end_row(&gathering);
    return sql->error ? (struct sql_rows){0} : gathering.rows;
}

void sql_each(struct sql *sql, const char *text, sql_row_reader *read, void *arg)
{
    g_autoptr(Arena) arena = arena_create();
    struct gathering gathering = {.arena = arena, .read = read, .arg = arg};
    run(sql, text, SQL_NO_ARGUMENTS, gather, &gathering);
    if (!sql->error)
        end_row(&gathering);
}

void *sql_unpack(struct sql *sql, Arena *arena, const ProtobufCMessageDescriptor *descriptor,
                 struct sql_value value)
{
    void *message = arena_unpack(arena, descriptor, value.bytes.data, value.bytes.len);
    if (!message && !sql->error)
        g_set_error(&sql->error, CRANE_ERROR, 0, "the database holds a damaged %s",
                    descriptor->name);
    return message;
}

bool sql_check(const struct sql *sql, GError **error)
{
    if (sql->error)
        g_propagate_error(error, g_error_copy(sql->error));
    return !sql->error;
}
