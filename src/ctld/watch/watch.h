/* What the controller keeps for those who watch it: proto/events.proto and proto/summary.proto.
 * None of it is stored, and none of it bears on a decision. */
#pragma once

#include "ctld/server/types.h"

/* It takes the chronicle of a standby, if there is one. */
struct watch *watch_create(struct chronicle *chronicle);
void watch_destroy(struct watch *watch);

/* Call one of these before each record is applied; the second, before it is appended. */
void watch_replay(struct server *server, const Record *record, struct record_place place);
void watch_foresee(struct server *server, const Record *record);

void watch_note_pass(struct watch *watch, uint64_t microseconds);
void watch_note_turn(struct watch *watch, uint64_t microseconds);

/* After each turn. It returns how many milliseconds may pass until the next. */
uint64_t watch_tend(struct server *server);

handler handle_list_events; /* listeners.c */
handler handle_get_summary; /* summaries.c */
