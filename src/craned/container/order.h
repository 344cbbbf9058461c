/* What a run's keeper is told. */
#pragma once

#include "craned/container/pod.pb-c.h"
#include "craned/dialect.h"

struct order_facts {
    const struct job_start *job;
    const Container *wanted; /* with an image or a name */
    bool is_jobs;            /* it is the job's own container, and not one of a step's */
    const Credentials *owner;
    const char *spool_dir;
    const char *work_dir;
    const Share *share;
    char **variables;
    size_t variable_count;
};

/* For one task. It is in the job's arena. */
PodOrder *order_create(const struct order_facts *facts);

/* Adds the job's container to a script's plan, if it has one. */
void order_add_to_plan(Plan *plan, const struct job_start *job, const char *spool_dir);
