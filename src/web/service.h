/* From an HTTP request to a file of the page, or to a handler of /api/.
 *
 * There are no cookies, which a browser would also send to other users' ports of the same host. A
 * request to /api/ names its session in Authorization, which no other origin can make it send. */
#pragma once

#include "compat/slurm/conf/conf.h"
#include "http/service.h"

struct web_service;

struct web_service *web_service_create(const struct slurm_conf *conf);

/* Turns away the requests that wait their turn. */
void web_service_close(struct web_service *service);
void web_service_destroy(struct web_service *service);

struct http_service web_service_for_http(const struct web_service *service);
