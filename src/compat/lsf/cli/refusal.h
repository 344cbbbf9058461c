/* The controller's refusals in LSF's words. */
#pragma once

#include "client/client.h"
#include "util/arena.h"

/* LSF's sentence for the status, without a full stop, after "SUBJECT: " if LSF names one. Where
 * LSF has no sentence, it is `detail`, the controller's own. */
const char *lsf_word_refusal(Arena *arena, Status status, const char *subject, const char *detail);

/* The same for any error. `client`, which may be NULL, is the one whose last call gave it. */
const char *lsf_word_error(Arena *arena, const CraneClient *client, const GError *error);

/* Prints what the site's filter told the user in the client's last call. */
void lsf_print_notice(const CraneClient *client);
