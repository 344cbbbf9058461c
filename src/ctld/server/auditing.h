/* Which requests go in the audit trail (journal/audit.h). */
#pragma once

#include "ctld/server/types.h"

/* Call it once the handler has run, and before the reply leaves. */
void auditing_note(struct server *server, const struct call *call, bool only_reads);

/* For what no request asked for. */
void auditing_note_event(struct server *server, const char *event);
