/* What a call's handler has to work with. Each call has a thread and a client of its own. */
#pragma once

#include <sys/types.h>

#include "client/client.h"
#include "contribs/scow/grpc/status.h"
#include "contribs/scow/messages.h"

/* The portal shows reasons and paths as the cluster's commands do. */
struct scow_dialect {
    void (*append_reason)(GString *out, const JobRow *row);
    void (*append_output)(GString *out, const Site *site, const JobRow *row, bool of_errors);
};

typedef struct {
    const Site *site;
    struct scow_dialect dialect;
    GMutex accounts_lock; /* a change of accounts depends on what was read just before */
} Adapter;

typedef struct {
    Adapter *adapter;
    Arena *arena;
    GPtrArray *blocks; /* parts of the reply that are not in the arena, for g_free */
    CraneClient *client;
    const void *request;
    void *reply;
    GError *error; /* libcrane's, unless the status is set */
    struct grpc_status *status;
} Call;

/* Sets the status, and is false. */
#define call_refuse(call, code, reason, ...)                    \
    (grpc_status_set((call)->status, GRPC_##code, reason,       \
                     arena_printf((call)->arena, __VA_ARGS__)), \
     false)

/* Makes a status of call->error. */
void call_report_error(Call *call);

/* The text itself or, if it is not UTF-8, a mended copy. */
char *call_text(const Call *call, const char *text);

struct person {
    uid_t uid;
    gid_t gid;
    char *name, *home;
};

/* Among this machine's users. The first is silent, and the second refuses the call. */
bool call_look_up_person(const Call *call, const char *name, struct person *person);
bool call_find_person(Call *call, const char *name, struct person *person);

/* The same for one in whose name the call is to act, who is neither root nor the cluster's user;
 * or, on a personal cluster, is its owner. */
bool call_find_actor(Call *call, const char *name, struct person *person);

/* The name, or else the number. */
char *call_name_of(const Call *call, uid_t uid);
