/* The borrower's requests (proto/guests.proto). There is one borrower at a time. Its session is a
 * secret, which shows that a guest comes from it and not from the user in whose name it acts. */
#pragma once

#include "ctld/server/types.h"

handler handle_watch_guests;
handler handle_report_loans;
handler handle_move_nodes;
handler handle_get_borrower;

bool guests_check_submit(const struct server *server, const Submit *submit, GError **error);
bool guests_release(struct server *server, const struct call *call, const struct job *job,
                    GError **error);

/* Only while server->guests is not NULL. */
void guests_follow(struct server *server, const Record *record);
void guests_destroy(struct guests *guests);
