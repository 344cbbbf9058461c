/* Memory for long replies. The kernel takes longer to hand out fresh pages than a listing takes to
 * fill them, so they are huge pages, and one reply's are kept for the next. The kernel may take
 * back what is kept. Any thread may call these. */
#pragma once

#include <glib.h>

struct wire_room {
    _Atomic(GString *) spare;
};

/* Once the body is long, this moves it to where it can grow much longer. */
void wire_room_expect_more(struct wire_room *room, GString *body);

/* Of any body, or NULL. */
void wire_room_free(struct wire_room *room, GString *body);

void wire_room_clear(struct wire_room *room);
