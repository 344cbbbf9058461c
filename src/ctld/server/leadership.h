/* What a server does because other controllers stand by. With none, these do nothing. */
#pragma once

#include "ctld/server/types.h"

/* Whether its lease holds. If not, another may lead, and what this one knows may be stale. */
bool leadership_is_sure(void *server);

/* Once a turn. False if the lead is lost. */
bool leadership_tend(struct server *server);

void leadership_end(struct server *server);

/* For an agent's Welcome. That and all later orders wait until a commit has passed the fence. */
uint32_t leadership_prove(struct server *server);

/* An agent has fallen silent, and is gone. If it was the last, it may be this machine that is cut
 * off. */
void leadership_note_silence(struct server *server);

void leadership_note_stop(struct server *server, bool of_cluster);
bool leadership_hand_over(struct server *server, const char *successor, GError **error);

handler handle_fetch_journal;
