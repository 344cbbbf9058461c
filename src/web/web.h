/* The web page, as cranegw serves it.
 *
 * To whoever connects to its socket it writes one line: the page's URL, or why there is none. With
 * no address in the configuration, the first such connection opens a port on loopback. */
#pragma once

#include <uv.h>

#include "compat/slurm/conf/conf.h"

#define WEB_SOCKET "web.sock"

typedef struct web Web;

Web *web_start(uv_loop_t *loop, const struct slurm_conf *conf, GError **error);

/* The loop must run again. */
void web_stop(Web *web);
