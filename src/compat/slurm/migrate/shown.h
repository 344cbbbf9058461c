/* What Slurm's controller shows of its jobs, as JSON: no user's text can forge a field of that. */
#pragma once

#include <json.h>

#include "compat/slurm/migrate/move.h"
#include "util/ranges.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

#define SHOWN_UNSET (-1)
#define SHOWN_INFINITE (-2)

/* An array of the records of these jobs or arrays. It may have others too. */
json_object *shown_fetch(const struct move *move, const uint32_t *ids, size_t count,
                         GError **error);

/* "" if there is none. */
const char *shown_text(const json_object *job, const char *key);

/* Of a number or a boolean, in any release's form. */
int64_t shown_number(const json_object *job, const char *key);

/* Whether the key's word, or one of its list of words, is this. */
bool shown_has(const json_object *job, const char *key, const char *word);

/* What is kept of each record while the queue is moved. */
struct queued {
    uint32_t id, uid;
    uint32_t array_id, leader; /* 0: it is of no array, or of no heterogeneous job */
    uint32_t components;       /* of a leader */
    struct ranges tasks;       /* of a job that is no array: 0 */
    bool is_task;
    JobState state; /* RUNNING until it has given up its nodes */
    bool is_held, is_held_by_admin;
    const char *why_it_stays; /* NULL if it can be moved */
    uint32_t priority;
    int64_t eligible_time, start_time;
    char *name, *dependency, *nodes;
};

static inline uint32_t queued_family(const struct queued *job)
{
    return job->array_id ? job->array_id : job->id;
}

/* How it was held before the move: one of the NOTES_WAS_*, or NULL for any. Slurm may since have
 * given a task a record of its own, which is like its array's. */
static inline bool queued_was(const Notes *notes, const struct queued *job, const char *how)
{
    bool has_note = notes_have_job(notes, NOTES_HOLDS, job->id, NULL);
    return notes_have_job(notes, NOTES_HOLDS, has_note ? job->id : queued_family(job), how);
}

/* "12", "12_3" or "12_[1-4]" */
char *queued_name(Arena *arena, const struct queued *job, struct ranges tasks);

/* Every record, by id. It is in the move's arena, but for the tree. */
GTree *shown_list(const struct move *move, GError **error);

#define FOR_EACH_QUEUED(job, queue)                                                           \
    for (GTreeNode *node_ = g_tree_node_first(queue); node_; node_ = g_tree_node_next(node_)) \
        for (struct queued * (job) = g_tree_node_value(node_); (job); (job) = NULL)

/* Runs "scontrol VERB" on the named jobs, some at a time. It goes on past a failure. */
bool shown_act(const struct move *move, const char *verb, const char *const *names, size_t count,
               GError **error);
