/* Attaching a network namespace by CNI's plug-ins. CRI would give every pod the runtime's one
 * network, so they are run from here. */
#pragma once

#include <stdbool.h>

#include "craned/container/pod.pb-c.h"
#include "util/arena.h"

/* Checks the text of a configuration or a list of them, and gives it as a list. NULL if it is bad,
 * or if its "craneAccounts" leave the account out. */
char *cni_read(Arena *arena, const char *path, const char *text, const char *account,
               GError **error);

/* Sets the attachment's result. After a failure it must still be detached. */
bool cni_attach(Arena *arena, Attachment *attachment, const char *network, GError **error);

/* `network` may be empty, if the namespace has gone. */
void cni_detach(Arena *arena, const Attachment *attachment, const char *network);

/* Its first address, or "". */
const char *cni_address(Arena *arena, const Attachment *attachment);
