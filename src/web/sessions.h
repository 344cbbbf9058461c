/* Who is signed in. Sessions are in memory alone, and any thread may use them. */
#pragma once

#include <glib.h>

#include "proto/channel.h"
#include "proto/rpc.pb-c.h"

typedef struct {
    struct identity user;
    GBytes *shell; /* a packed WebShell */
    gint64 expiry;
} Session;

typedef struct sessions Sessions;

Sessions *sessions_create(void);
void sessions_destroy(Sessions *sessions);

/* The new session's token, for the caller to free. */
char *sessions_open(Sessions *sessions, const SignIn *redeemed);
void sessions_close(Sessions *sessions, const char *token);

/* A reference, or NULL. */
Session *sessions_find(Sessions *sessions, const char *token);
void session_unref(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_unref)
