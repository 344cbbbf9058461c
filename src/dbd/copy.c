#include "dbd/copy.h"

#include "dbd/schema.h"
#include "util/error.h"

#define TABLE_PREFIX "crane_"

struct copier {
    const struct database_copy *copy;
    Arena *arena;
    struct sql *model; /* an empty database, which can say what tables and columns there are */
    struct sql *from, *to;
    struct sql_rows columns; /* this and the next: of the table that is being copied */
    const char *insert;
};

static char *text_of(Arena *arena, struct sql_value value)
{
    return arena_strndup(arena, (const char *)value.bytes.data, value.bytes.len);
}

/* MariaDB gives names as bytes, which SQLite would never find equal to a text. */
static void insert_row(struct sql_value *row, void *arg)
{
    const struct copier *copier = arg;
    for (size_t i = 0; i < copier->columns.n_at; i++) {
        if (row[i].kind == SQL_BYTES && copier->columns.at[i][1].number)
            row[i].kind = SQL_TEXT;
    }
    sql_run(copier->to, copier->insert, (struct sql_arguments){row, copier->columns.n_at});
    if (copier->copy->on_row)
        copier->copy->on_row(copier->copy->arg);
}

static void copy_table(struct copier *copier, const char *full_name)
{
    Arena *arena = copier->arena;
    const char *table = full_name + strlen(TABLE_PREFIX);
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) marks = g_string_new(NULL);
    copier->columns =
        sql_select(copier->model, arena, "SELECT name, type = 'BLOB' FROM pragma_table_info(?)",
                   SQL_ARGUMENTS(sql_text(full_name)));
    for (size_t i = 0; i < copier->columns.n_at; i++) {
        g_string_append_printf(names, "%s`%s`", i ? "," : "",
                               text_of(arena, *copier->columns.at[i]));
        g_string_append(marks, i ? ",?" : "?");
    }
    copier->insert =
        arena_printf(arena, "INSERT INTO {%s} (%s) VALUES (%s)", table, names->str, marks->str);
    sql_run(copier->to, arena_printf(arena, "DELETE FROM {%s}", table), SQL_NO_ARGUMENTS);
    sql_each(copier->from, arena_printf(arena, "SELECT %s FROM {%s}", names->str, table),
             insert_row, copier);
}

static bool begin_reading(struct sql *sql, bool is_server, GError **error)
{
    if (is_server)
        sql_run(sql, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", SQL_NO_ARGUMENTS);
    sql_run(sql, is_server ? "START TRANSACTION" : "BEGIN", SQL_NO_ARGUMENTS);
    int64_t version = sql_select_number(sql, "SELECT version FROM {books}", SQL_NO_ARGUMENTS);
    return sql_check(sql, error) &&
           (version == SCHEMA_VERSION ||
            fail(error, "the database has schema version %d, and this release reads %d",
                 (int)version, SCHEMA_VERSION));
}

static bool copy_tables(struct copier *copier, GError **error)
{
    if (!begin_reading(copier->from, !*copier->copy->from->path, error) ||
        !schema_prepare(copier->model, error) || !schema_prepare(copier->to, error))
        return false;
    struct sql_rows tables =
        sql_select(copier->model, copier->arena,
                   "SELECT name FROM sqlite_master WHERE type = 'table'", SQL_NO_ARGUMENTS);
    sql_run(copier->to, "$BEGIN", SQL_NO_ARGUMENTS);
    for (size_t i = 0; i < tables.n_at; i++)
        copy_table(copier, text_of(copier->arena, *tables.at[i]));
    if (!sql_check(copier->model, error) || !sql_check(copier->from, error))
        return false;
    sql_run(copier->to, "COMMIT", SQL_NO_ARGUMENTS);
    return sql_check(copier->to, error);
}

bool database_copy(const struct database_copy *copy, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    struct copier copier = {copy, .arena = arena};
    copier.model = sql_open(&(struct database_address){.path = ":memory:"}, "", error);
    copier.from = copier.model ? sql_open(copy->from, copy->cluster, error) : NULL;
    copier.to = copier.from ? sql_open(copy->to, copy->cluster, error) : NULL;
    bool copied = copier.to && copy_tables(&copier, error);
    g_clear_pointer(&copier.to, sql_close);
    g_clear_pointer(&copier.from, sql_close);
    g_clear_pointer(&copier.model, sql_close);
    return copied;
}

bool database_is_used(const struct database_address *address, const char *cluster, bool *is_used,
                      GError **error)
{
    struct sql *sql = sql_open(address, cluster, error);
    if (!sql)
        return false;
    bool is_known = schema_prepare(sql, error);
    *is_used = is_known && sql_select_number(sql, "SELECT journal FROM {books}", SQL_NO_ARGUMENTS);
    is_known = is_known && sql_check(sql, error);
    sql_close(sql);
    return is_known;
}
