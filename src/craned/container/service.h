/* A step's container. It must start before any service that forks or listens. */
#pragma once

#include "craned/tasks/service.h"

extern const struct service container_service;
