/* Telling whether a controller's files and etcd's log are of one journal. Neither is ever
 * overwritten by a stranger: an administrator chooses. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ctld/failover/etcd/layout.h"
#include "ctld/journal/journal.h"
#include "util/error.h"

#define VERSION_PREFIX "1 "
/* While it is not known whether etcd has taken a new origin. */
#define PROPOSAL_FILE SHARED_ORIGIN_FILE ".new"

static char *read_name(const struct store *store, const char *file)
{
    g_autofree char *path = g_build_filename(store->dir, file, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static bool write_name(const struct store *store, const char *file, const char *origin,
                       GError **error)
{
    g_autofree char *path = g_build_filename(store->dir, file, NULL);
    return g_file_set_contents_full(path, origin, -1,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0600, error);
}

static bool adopt(const struct store *store, const char *origin, GError **error)
{
    g_autofree char *proposal = g_build_filename(store->dir, PROPOSAL_FILE, NULL);
    if (!write_name(store, SHARED_ORIGIN_FILE, origin, error))
        return false;
    unlink(proposal);
    return true;
}

bool origin_check(const struct store *store, const char *origin, GError **error)
{
    g_autofree char *own = read_name(store, SHARED_ORIGIN_FILE);
    if (!strcmp(own, origin))
        return true;
    if (!*origin)
        return fail(error,
                    "etcd has lost this cluster's journal. To begin again from the first "
                    "controller's files, if they are the newest, remove %s/%s there",
                    store->dir, SHARED_ORIGIN_FILE);
    if (!g_str_has_prefix(origin, VERSION_PREFIX))
        return fail(error, "etcd holds a journal in a format that this release cannot read");
    g_autofree char *proposed = read_name(store, PROPOSAL_FILE);
    if (!store->last_sequence || !strcmp(proposed, origin))
        return adopt(store, origin, error);
    return fail(error,
                "%s and etcd hold different journals. Move that directory away to follow etcd's, "
                "or delete the keys under EtcdPrefix to begin from the first controller's files",
                store->dir);
}

bool origin_found(struct etcd_office *self, const struct store *store, GError **error)
{
    g_autofree char *name = g_uuid_string_random();
    g_autofree char *origin = g_strconcat(VERSION_PREFIX, name, NULL);
    struct mark start = mark_of_store(store);
    if (!write_name(store, PROPOSAL_FILE, origin, error))
        return false;
    struct txn txn = txn_begin(self->etcd);
    txn_if_lease(txn, KEY_LEADER, self->lease);
    txn_if_version(txn, KEY_ORIGIN, 0);
    txn_put_text(txn, KEY_ORIGIN, origin);
    txn_put_text(txn, KEY_HEAD, mark_format(start).text);
    txn_put_text(txn, KEY_FLOOR, mark_format(start).text);
    txn_put_text(txn, KEY_SWEEPER, "0");
    txn_delete(txn, KEY_COPIES, KEY_PAST_COPIES);
    txn_delete(txn, KEY_LOG, KEY_PAST_LOG);
    g_autoptr(Json) answer = txn_commit(txn, error);
    self->head = start;
    return answer && (txn_succeeded(answer) || fail(error, "the office has changed hands")) &&
           adopt(store, origin, error);
}
