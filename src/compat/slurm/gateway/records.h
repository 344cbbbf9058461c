/* Jobs, steps, nodes and partitions as Slurm's records. */
#pragma once

#include "compat/slurm/gateway/call.h"
#include "compat/slurm/requests/words.h"
#include "compat/slurm/view/job_view.h"
#include "compat/slurm/view/node_view.h"

/* What a listing shares. A record lasts until the next view is made with the call's viewer. */
typedef struct describer {
    Call *call;
    NodeIndex *nodes;
    GString *text;
    uint16_t show_flags;
    /* The last job's requested TRES, and what they were made from. Neighbours share those parts. */
    struct {
        const Resources *resources;
        const char *partition;
        uint32_t node_count;
        GString *text;
    } requested;
} Describer;

bool describer_open(Describer *describer, Call *call, uint16_t show_flags, GError **error);
void describer_close(Describer *describer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Describer, describer_close)

/* Takes what has been appended to describer->text, and empties that. NULL for nothing. */
const char *describer_take(const Describer *describer);
#define DESCRIBE(describer, append, ...) \
    (append(__VA_ARGS__, (describer)->text), describer_take(describer))

/* The same for requests, which old releases spell "gres:gpu:1". */
const char *describer_take_gres(const Describer *describer);
#define DESCRIBE_GRES(describer, append, view) \
    (append(view, (describer)->text), describer_take_gres(describer))

struct wire_bitmap describer_bitmap(const Describer *describer, const char *nodes);

/* With its flags. */
uint32_t record_job_state(const JobRow *row);
uint32_t record_partition_flags(const NodeView *view);
uint16_t record_partition_state(const PartitionConfig *rules);
uint64_t record_reservation_flags(const Reservation *row);
uint32_t record_distribution(const JobView *step);
struct wire_bitmap record_pending_tasks(Arena *arena, const JobRow *row);

/* Show flag DETAIL needs viewer_load_nodes. */
void record_job(Describer *describer, const JobView *job, struct wire_job *record);
void record_job_resources(const Describer *describer, const JobView *job, struct wire_job *record);
