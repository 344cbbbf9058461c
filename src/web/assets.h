/* The files of src/web/page, built in. */
#pragma once

#include "http/service.h"

/* False if the path names none. */
bool assets_serve(const char *path, HttpReply *reply);
