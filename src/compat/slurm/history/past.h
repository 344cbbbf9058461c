/* A job or step from accounting, with its values as Slurm's sacct has them. */
#pragma once

#include "compat/slurm/view/step_view.h"
#include "proto/history.h"

/* How sizes are shown. */
struct size_style {
    char unit;  /* one of KMGTP; 0: whichever is exact */
    bool exact; /* with no unit: as they are counted */
};

/* What the lines of one listing share. */
struct past_display {
    Viewer *viewer;
    const char *cluster;
    struct size_style sizes;
    bool without_steps; /* then, as in Slurm, a job shows no usage */
    bool expand_patterns;
    int64_t clip_start, clip_end; /* times are cut to these, if the second is not 0 */
};

/* It lasts until the next is made with the same viewer. A pointer to it is one to its view. */
typedef struct {
    JobView view;
    const struct past_display *display;
    const JobHistory *job;
    const StepHistory *step; /* NULL for the job itself */
    const Outcome *used;     /* a step's; of a job, only CPU time and energy are set */
    const TresList *allocated;
    JobState state;
    uint32_t exit_code, signal;
    int64_t submit, eligible, start, end; /* 0: it has not come */
    uint32_t elapsed, suspended;
    uint32_t cpus, nodes, tasks; /* that it holds or held */
    StepRow step_row;
    Outcome total;
} Past;

static inline const Past *past_of(const JobView *view)
{
    return (const Past *)view;
}

void past_init_job(Past *past, const struct past_display *display, const JobHistory *job);
void past_init_step(Past *past, const struct past_display *display, const JobHistory *job,
                    const StepHistory *step);

/* Appends, in the arena, the StepHistory of the steps that only Slurm has: "batch" and "extern". */
void past_add_implied_steps(const JobHistory *job, Arena *arena, GPtrArray *steps);

/* "7", "7_3.batch"; and the same with the job's own number. */
void past_append_id(const JobView *view, GString *out);
void past_append_raw_id(const JobView *view, GString *out);

/* "CANCELLED", and "CANCELLED by 1000". */
const char *past_state_name(const JobView *view);
void past_append_state(const JobView *view, GString *out);
bool past_find_canceller(const Past *past, uint32_t *uid);

const char *past_extra(const JobView *view);
const char *past_system_comment(const JobView *view);
const char *past_nodes(const JobView *view);
int64_t past_total_cpu_us(const JobView *view);
/* How long it waited once eligible. */
uint32_t past_planned(const JobView *view);
const char *past_reason(const JobView *view);
const char *past_layout(const JobView *view);
/* "SchedMain,StartReceived" */
const char *past_flags(const JobView *view);
void past_append_licences(const JobView *view, GString *out);

/* A path that was asked for, or the default; nothing if there is neither. */
void past_append_path(const JobView *view, int fd, bool expand, GString *out);

void past_append_bytes(struct size_style style, uint64_t bytes, GString *out);
void past_append_mib(struct size_style style, uint64_t mib, GString *out);
/* "billing=2,cpu=2,mem=1G,node=1". The list may be NULL. */
void past_append_tres(struct size_style style, const TresList *list, GString *out);
/* "01:02.345" or "1-02:03:04". */
void past_append_cpu_time(int64_t microseconds, GString *out);
