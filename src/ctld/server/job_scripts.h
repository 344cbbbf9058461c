/* The controller's prologs and epilogs. Those of one job run one after another, until one fails. */
#pragma once

#include "ctld/server/types.h"

struct job_scripts *job_scripts_create(struct server *server);
void job_scripts_destroy(struct job_scripts *scripts);

/* They start once the records so far are durable. */
void job_scripts_request(struct job_scripts *scripts, const struct job *job, enum duty duty);
void job_scripts_cancel_prolog(struct job_scripts *scripts, uint32_t job);
void job_scripts_tend(struct job_scripts *scripts);
