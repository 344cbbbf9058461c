/* Answering one request: who asks, which handler, and whether the reply waits for the journal. */
#pragma once

#include "ctld/server/types.h"

void requests_receive(struct server *server, struct peer *peer, const struct frame *frame);

/* Runs the handler of a call that was deferred. It may be deferred again. */
void requests_answer(struct server *server, struct call *call);

/* Of a field of Request. */
bool requests_is_listing(uint32_t kind);
