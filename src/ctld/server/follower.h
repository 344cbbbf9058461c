/* The controller's side of proto/feed.proto: it feeds the journal to accounting, and passes it
 * users' questions, which it does not read. */
#pragma once

#include "ctld/server/types.h"

struct follower *follower_create(void);
void follower_destroy(struct follower *follower);

handler handle_follow;
handler handle_history;

/* After each turn: sends what is due, and refuses questions that have waited too long. */
void follower_tend(struct server *server);

/* The durable records that accounting has yet to store; 0 if it has never said. */
uint64_t follower_backlog(const struct server *server);

/* The last record that accounting is known to have stored. */
uint64_t follower_committed(const struct server *server);

/* Deletes the replaced segments that accounting has stored, and those past its backlog's limit.
 * Returns whether there were any of the latter. */
bool follower_trim(const struct state *state, const struct store *store, uint64_t committed);

bool follower_is_present(const struct server *server);
/* Whether it says that it cannot use its database. */
bool follower_has_problem(const struct server *server);
