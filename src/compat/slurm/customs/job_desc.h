/* A submission or an update as Slurm's filters see it, whichever dialect it came in. */
#pragma once

#include "compat/slurm/customs/desk.h"
#include "compat/slurm/requests/job_draft.h"
#include "util/variables.h"

typedef struct job_desc {
    Desk *desk;
    const Screening *screening;
    WireJobRequest asked; /* filters change this */
    WireJobRequest first; /* as it came */
    Submit *submit;       /* NULL for an update */
    uint32_t component;   /* WIRE_NO_VAL, unless it is part of a heterogeneous job */
    bool recurs;
    const char *container_image; /* or NULL */
    Variables *environment;      /* see job_desc_environment */
    bool changed_environment;
    GString *message; /* lines for the user */
} JobDesc;

struct desc_field {
    const char *name; /* in Lua */
    uint16_t offset;
    uint16_t size;     /* 0 for text */
    const char *model; /* the field of the spec, the resources or the annex that it sets */
    enum {
        DESC_PLAIN,
        DESC_BLANKS, /* "" unsets it, and not the model's default */
        DESC_ALIAS,  /* of another row */
        DESC_FIXED,
    } kind;
};

/* A NULL name ends them. */
extern const struct desc_field desc_fields[];

const struct desc_field *desc_field_find(const char *name);
uint64_t desc_number(const WireJobRequest *request, const struct desc_field *field);
void desc_set_number(WireJobRequest *request, const struct desc_field *field, uint64_t value);
#define DESC_TEXT(request, field) G_STRUCT_MEMBER(const char *, request, (field)->offset)

/* Sets `asked` and `first` from a spec, and from desc->submit if there is one. */
void job_desc_describe(JobDesc *desc, const JobSpec *spec);

/* NULL, unless it is the submission of a script. */
Variables *job_desc_environment(JobDesc *desc);

bool job_desc_is_changed(const JobDesc *desc);

/* These put what was changed into the request. Errors are WIRE_ERRORs. */
bool job_desc_amend_submission(JobDesc *desc, JobSpec **spec, GError **error);
/* `merged` is the spec that the first job would have after the update. */
bool job_desc_amend_update(JobDesc *desc, const JobSpec *merged, UpdateJobs *update,
                           GError **error);

/* Whether a job of this caller could use the partition, as far as its owner goes. */
bool job_desc_may_use(const JobDesc *desc, const PartitionConfig *partition);

/* The plug-ins. `job` is NULL for a submission. The result is 0 or one of Slurm's codes. */
int job_desc_filter(JobDesc *desc, const char *plugin, const JobRow *job);

/* For a filter that could not judge. */
#define FILTER_BROKEN INT32_MIN
