/* From an HTTP request to its route's handler, and back. */
#pragma once

#include "compat/slurm/conf/conf.h"
#include "http/service.h"

struct rest_service;

struct rest_service *rest_service_create(const struct slurm_conf *conf);

/* Turns away the requests that wait their turn. */
void rest_service_close(struct rest_service *service);
void rest_service_destroy(struct rest_service *service);

struct http_service rest_service_for_http(const struct rest_service *service);
