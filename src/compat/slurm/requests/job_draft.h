/* A job as a request describes it. Submitting and updating use the same request, in which a field
 * that is set is a wish. Errors are WIRE_ERRORs. */
#pragma once

#include "compat/slurm/annex.pb-c.h"
#include "compat/slurm/requests/codes.h"

typedef struct wire_job_request WireJobRequest;

typedef struct job_draft {
    Arena *arena;
    JobSpec spec;
    Resources resources;
    SlurmAnnex annex;
    uint64_t spec_fields, resource_fields; /* the message_field_bit of each that was set */
    bool changes_annex;
} JobDraft;

/* It starts from `present`, the spec of an existing job, unless that is NULL. */
JobDraft *job_draft_create(Arena *arena, const JobSpec *present);

/* Sets the fields that both submitting and updating have. The draft keeps the request's strings. */
bool job_draft_apply(JobDraft *draft, const WireJobRequest *request, GError **error);

/* Joins the three messages. */
JobSpec *job_draft_finish(JobDraft *draft);

/* The place of a field of the spec, the resources or the annex, which it marks as set. */
void *job_draft_field(JobDraft *draft, const char *name);
#define DRAFT(draft, name, type) (*(type *)job_draft_field(draft, name))

/* The parts of job_draft_apply and of submitting that have files of their own. */
bool job_draft_apply_resources(JobDraft *draft, const WireJobRequest *request, GError **error);
void job_draft_apply_new(JobDraft *draft, const WireJobRequest *request);
void job_draft_inherit(JobDraft *draft, const WireJobRequest *request, Submit *submit);
void job_draft_apply_flags(JobDraft *draft, uint64_t flags);

/* For a change to a job that has its resources already. */
void job_draft_apply_cpus(JobDraft *draft, const WireJobRequest *request);
