/* What keeps other sites' pages from using this one. */
#pragma once

#include "http/service.h"

/* Adds the headers that every reply has. It is false, with a refusal, if the request names another
 * host, as after DNS rebinding, or comes from another origin. `url` is the site's, or NULL. */
bool guard_admit(const char *url, const HttpRequest *request, HttpReply *reply);
