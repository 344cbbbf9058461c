/* What a kind of database provides. MariaDB's is a module, since its library loads OpenSSL. */
#pragma once

#include "dbd/sql/sql.h"

#define MARIADB_MODULE_PATH "lib/crane/mariadb.so"
#define MARIADB_MODULE_SYMBOL crane_mariadb_driver

/* Is given each value of each row, which lasts only during the call. */
typedef void sql_cell_reader(const struct sql_value *value, bool starts_row, void *arg);

struct sql_driver {
    void *(*open)(const struct database_address *address, GError **error);
    void (*close)(void *connection);
    void *(*prepare)(void *connection, const char *text, GError **error);
    void (*finalise)(void *statement);
    bool (*run)(void *statement, struct sql_arguments arguments, sql_cell_reader *read, void *arg,
                GError **error);
    /* For the words that sql.h lists. */
    const char *key, *table, *narrow_table, *begin, *locked;
    const char *for_bursts, *for_calm; /* see sql_expect_bursts; may be NULL */
};

extern const struct sql_driver sqlite_driver;
__attribute__((visibility("default"))) extern const struct sql_driver MARIADB_MODULE_SYMBOL;
