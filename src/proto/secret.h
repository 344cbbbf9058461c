/* Secrets, from a file or from HashiCorp Vault. A source is one of:
 *
 *   PATH                     a plain file of root's or this user's, which its group cannot write
 * and other users cannot open vault:PATH:FIELD         a field of what Vault's /v1/PATH gives, from
 * either version of KV vault:PATH:FIELD:base64  the same, decoded
 *
 * Any thread may call these. Errors are BAD_CONFIGURATION, and never hold a secret. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "model/cluster.pb-c.h"

#define SECRET_VAULT_PREFIX "vault:"

static inline bool secret_is_in_vault(const char *source)
{
    return g_str_has_prefix(source, SECRET_VAULT_PREFIX);
}

/* A file is read at each call. Vault is asked at most once in 5 seconds, and may take as long to
 * answer; while it cannot be reached, its last answer stands. */
GString *secret_read(const Site *site, const char *source, GError **error);

/* The same for a password or token: less a byte-order mark and the end of its line. */
char *secret_read_line(const Site *site, const char *source, GError **error);

/* For a library that takes only a path: a file in memory, to be named as /proc/self/fd/N; or -1. */
int secret_open(const Site *site, const char *source, GError **error);

/* Whether the file is fit to hold a secret. */
bool secret_check_file(const char *path, GError **error);
