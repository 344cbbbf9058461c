/* How accounting is set up on its own machine. No text is NULL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/cluster.pb-c.h"

struct database_address {
    const char *path; /* of the SQLite file; empty for MariaDB, which the rest are about */
    const char *host; /* or the path of a socket */
    const char *backup_host;
    unsigned port;
    const char *user;
    const char *password;
    const char *password_file;   /* where it was written, or empty */
    const char *password_source; /* of a secret, in place of those two; or empty */
    const Site *site;            /* for secrets, as which the TLS key is read too */
    const char *name;
    const char *tls_key, *tls_certificate, *tls_authority, *tls_authority_dir, *tls_ciphers;
};

enum kept_kind {
    KEPT_STEPS,
    KEPT_JOBS,
    KEPT_NODE_EVENTS,
    KEPT_RESERVATIONS,
    KEPT_USAGE,
    KEPT_TRANSACTIONS,
    KEPT_KINDS,
};

struct retention {
    uint32_t count; /* 0: for ever */
    enum {
        RETAIN_MONTHS,
        RETAIN_DAYS,
        RETAIN_HOURS,
    } unit;
    bool archives;
};

/* The names under which the archive script is told about a kind. */
struct script_variables {
    const char *archives, *last;
};

struct dbd_settings {
    const char *cluster;
    struct database_address database;
    struct retention retention[KEPT_KINDS];
    const char *archive_dir;
    const char *archive_script;                      /* empty: none */
    const struct script_variables *script_variables; /* by kind */
    bool private_jobs, private_usage, private_events, private_reservations;
    bool private_accounts, private_users;
    uint32_t longest_window; /* of an ordinary user's query, in seconds; 0: any */
    const char *pid_file;
    const char *log_file;
    unsigned log_level;
    unsigned syslog_level;
    const char *log_stamp;
};
