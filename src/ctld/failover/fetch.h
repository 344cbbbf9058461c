/* Copying the leader's journal files over the channel, for a standby that has its own. */
#pragma once

#include "ctld/journal/store.h"
#include "model/cluster.pb-c.h"
#include "proto/rpc.pb-c.h"

/* Replaces the files in `dir`. It blocks. Whenever it is interrupted, they are a journal that ends
 * at some committed record. */
bool fetch_journal(const Site *site, const char *dir, GError **error);

/* The leader's half. Errors are STATUS_ERRORs. */
JournalFiles *fetch_answer(const struct store *store, const FetchJournal *request, Arena *arena,
                           GError **error);
