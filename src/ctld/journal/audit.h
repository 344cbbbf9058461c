/* The audit trail: a file beside the journal, with a line of JSON for each use of more than a
 * user's own rights. It is opened for each line, so it may be rotated at any time. */
#pragma once

#include <glib.h>
#include <json.h>
#include <stdbool.h>

#define AUDIT_FILE "audit.log"

/* An entry that has the time and the uid. */
json_object *audit_entry_create(uint32_t uid);

/* It takes the entry. */
bool audit_append(const char *dir, json_object *entry, GError **error);
