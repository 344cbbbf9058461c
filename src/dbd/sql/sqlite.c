#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include "dbd/sql/driver.h"
#include "util/error.h"

enum {
    WRITE_OUT_BYTES = 256 << 10,
};

/* With a write-ahead log, a reader of the file holds nothing up. */
static const char set_up[] = "PRAGMA busy_timeout = 5000; PRAGMA synchronous = OFF;"
                             "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                             "PRAGMA cache_size = -65536; PRAGMA temp_store = MEMORY;"
                             "PRAGMA journal_size_limit = 16777216;";

static bool report(sqlite3 *connection, GError **error)
{
    return fail(error, "%s: %s", sqlite3_db_filename(connection, "main"),
                sqlite3_errmsg(connection));
}

static void close_file(void *connection)
{
    sqlite3_close(connection);
}

/* If all were left to the commit's sync, a controller on the same disk would wait behind it. */
static ssize_t write_steadily(int fd, const void *bytes, size_t size, off_t offset)
{
    static size_t unsent;
    unsent += size;
    if (unsent >= WRITE_OUT_BYTES) {
        unsent = 0;
        if (sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE) < 0 &&
            errno != ENOSYS)
            return -1;
    }
    return pwrite(fd, bytes, size, offset);
}

static void *open_file(const struct database_address *address, GError **error)
{
    sqlite3 *connection = NULL;
    /* It saves a lock for each allocation. Once the library has started, it does nothing. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3_vfs *system = sqlite3_vfs_find(NULL);
    system->xSetSystemCall(system, "pwrite", (sqlite3_syscall_ptr)write_steadily);
    system->xSetSystemCall(system, "pwrite64", (sqlite3_syscall_ptr)write_steadily);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(address->path, &connection, flags, NULL) == SQLITE_OK &&
        sqlite3_exec(connection, set_up, NULL, NULL, NULL) == SQLITE_OK)
        return connection;
    g_set_error(error, CRANE_ERROR, 0, "%s: %s", address->path, sqlite3_errmsg(connection));
    close_file(connection);
    return NULL;
}

static void *prepare(void *connection, const char *text, GError **error)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v3(connection, text, -1, SQLITE_PREPARE_PERSISTENT, &statement, NULL))
        report(connection, error);
    return statement;
}

static void finalise(void *statement)
{
    sqlite3_finalize(statement);
}

/* A null pointer would be bound as NULL. */
static int bind_value(sqlite3_stmt *statement, int index, const struct sql_value *value)
{
    const char *data = value->bytes.len ? (const char *)value->bytes.data : "";
    if (value->kind == SQL_NUMBER)
        return sqlite3_bind_int64(statement, index, value->number);
    if (value->kind == SQL_TEXT)
        return sqlite3_bind_text64(statement, index, data, value->bytes.len, NULL, SQLITE_UTF8);
    return sqlite3_bind_blob64(statement, index, data, value->bytes.len, NULL);
}

static struct sql_value read_column(sqlite3_stmt *statement, int column)
{
    int type = sqlite3_column_type(statement, column);
    if (type != SQLITE_TEXT && type != SQLITE_BLOB)
        return sql_number(sqlite3_column_int64(statement, column));
    struct sql_value value = {.kind = type == SQLITE_TEXT ? SQL_TEXT : SQL_BYTES};
    value.bytes.data = (uint8_t *)sqlite3_column_blob(statement, column);
    value.bytes.len = sqlite3_column_bytes(statement, column);
    return value;
}

static bool run(void *statement, struct sql_arguments arguments, sql_cell_reader *read, void *arg,
                GError **error)
{
    int code = SQLITE_OK;
    for (size_t i = 0; i < arguments.count && code == SQLITE_OK; i++)
        code = bind_value(statement, (int)i + 1, &arguments.values[i]);
    while ((code == SQLITE_OK || code == SQLITE_ROW) &&
           (code = sqlite3_step(statement)) == SQLITE_ROW) {
        for (int column = 0; column < sqlite3_column_count(statement); column++) {
            struct sql_value value = read_column(statement, column);
            read(&value, column == 0, arg);
        }
    }
    bool done = code == SQLITE_DONE || report(sqlite3_db_handle(statement), error);
    sqlite3_reset(statement);
    return done;
}

const struct sql_driver sqlite_driver = {
    open_file,
    close_file,
    prepare,
    finalise,
    run,
    .key = "INTEGER PRIMARY KEY",
    .table = "",
    .narrow_table = "WITHOUT ROWID",
    .begin = "BEGIN IMMEDIATE",
    .locked = "",
    /* A page that has spilled, and changes again, has the whole log written twice. */
    .for_bursts = "PRAGMA cache_size = -393216",
    .for_calm = "PRAGMA cache_size = -65536",
};
