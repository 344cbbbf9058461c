/* The module that asks Vault. Only a site that uses Vault loads libcurl for it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define VAULT_MODULE_PATH "lib/crane/vault.so"
#define VAULT_MODULE_SYMBOL crane_vault_module

enum {
    MAX_SECRET_BYTES = 1 << 20
};

struct vault_query {
    const char *address;
    const char *authority; /* a PEM file; empty: the system's */
    const char *token;
    const char *path;
    const char *field;
};

struct vault_module {
    /* The error is UNREACHABLE if Vault could not say, and BAD_CONFIGURATION if it said no. */
    GString *(*ask)(const struct vault_query *query, GError **error);
};

__attribute__((visibility("default"))) extern const struct vault_module VAULT_MODULE_SYMBOL;
