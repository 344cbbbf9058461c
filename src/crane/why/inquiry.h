/* One explanation of `crane why`: what it draws on, and the sentences that it collects. */
#pragma once

#include <inttypes.h>

#include "compat/slurm/view/job_view.h"

struct inquiry {
    Arena *arena;
    Viewer *viewer; /* with the cluster loaded */
    JobView job;    /* with every field, and its explanation */
    const char *id; /* as commands take it, quoted for a shell: 7, 7_3 or '7_[1-4]' */
    GString *causes;
    GString *remedies;
};

/* Each adds a line. Its control characters are escaped, so it may hold users' text. */
G_GNUC_PRINTF(2, 3) void why_say(struct inquiry *inquiry, const char *format, ...);
G_GNUC_PRINTF(2, 3) void why_advise(struct inquiry *inquiry, const char *format, ...);

/* Makes later calls in the name of a user, and exits if there is none. */
void why_act_for(CraneClient *client, const char *name);

/* These exit if the controller fails to answer. The rows belong to the client. */
GPtrArray *why_list_jobs(Viewer *viewer, const JobFilter *filter, uint64_t fields);
void why_visit_queue(Viewer *viewer, char *partition, uint64_t fields,
                     const struct page_visitor *visitor);
GHashTable *why_nodes(Viewer *viewer);

/* The job's partitions that still exist, as PartitionRows. */
GPtrArray *why_partitions(const struct inquiry *inquiry);

/* Words, in the inquiry's arena. */
const char *why_count(struct inquiry *inquiry, uint64_t count, const char *noun); /* "2 nodes" */
const char *why_duration(struct inquiry *inquiry, uint32_t seconds); /* "1:30:00", as --time is */
const char *why_time(struct inquiry *inquiry, int64_t when);
const char *why_job_id(struct inquiry *inquiry, const JobRow *row); /* needs ROW_ID */

/* "is running", "has failed". It needs ROW_STATE. */
const char *why_state(const JobRow *row);

bool why_dependency_is_broken(const JobView *job);

/* The parts. */
void why_explain_waiting(struct inquiry *inquiry);
void why_explain_started(struct inquiry *inquiry);
void why_explain_dependency(struct inquiry *inquiry);
void why_explain_own_reservation(struct inquiry *inquiry);
void why_explain_other_reservation(struct inquiry *inquiry); /* if one is in its way */
void why_explain_ended_reservation(struct inquiry *inquiry);
void why_explain_form(struct inquiry *inquiry);
void why_explain_prediction(struct inquiry *inquiry);
void why_explain_predictive_order(struct inquiry *inquiry, char *partition);
void why_explain_switches(struct inquiry *inquiry);
bool why_explain_plugin(struct inquiry *inquiry); /* returns whether its score places the job */

/* Returns whether the job waits for nothing but its victims. */
bool why_explain_preemption(struct inquiry *inquiry);
void why_explain_jobs_ahead(struct inquiry *inquiry, const PartitionRow *partition);

/* Says what is wrong with each of the nodes, of a host list, that takes no jobs. */
void why_explain_unavailable(struct inquiry *inquiry, const char *nodes);
