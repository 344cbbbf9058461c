/* What a step's supervisor, crane-tasks, does for its tasks besides running them, such as confining
 * them or wiring up MPI. services.c lists them.
 *
 * The supervisor has one thread and the agent's user, and takes one step after another. It blocks
 * every signal, and reaps every child. A process that a service forks counts as one of the step's:
 * it gets the step's signals, and is killed once the last task has exited. */
#pragma once

#include <stdbool.h>

#include "craned/dialect.h"
#include "craned/step/step.pb-c.h"
#include "proto/tasks.pb-c.h"
#include "util/arena.h"
#include "util/variables.h"
#include "util/waits.h"

/* The descriptor of a task that a service may fill. */
#define SERVICE_TASK_FD 3

/* This node's part of a step. It lasts until `finish`, and no pointer in it is NULL. */
struct local_step {
    Arena *arena;
    const StepGrant *grant; /* with its step, step->spec and job->spec */
    const TaskLaunch *launch;
    const struct dialect *dialect;
    const Site *site;
    const NodeConfig *config;
    const LaunchPolicy *policy;
    const char *spool_dir;
    const Share *job_share;
    const Share *share; /* the step's */
    const Credentials *owner;
    const char *user;
    const char *home;
    uint32_t node;         /* its place among grant->addresses */
    const uint32_t *ranks; /* of the tasks here, ascending. Below, `task` is a place in these. */
    uint32_t task_count;
    int door;    /* of its container (container/pod.h), or -1 */
    int network; /* the namespace in which its tasks would reach a listener; -1: the node's */
};

/* Only `start` is needed. An error fails the launch on this node, and its text reaches the user. */
struct service {
    /* Before any task is forked. If it leaves *state NULL, the step does without this service. */
    bool (*start)(const struct local_step *step, void **state, GError **error);
    /* Before each fork, when the dialect's variables are set. It may set *fd, which the task gets
     * as SERVICE_TASK_FD, and which the supervisor closes. */
    bool (*prepare_task)(void *state, uint32_t task, Variables *variables, int *fd, GError **error);
    /* In the forked task, with its streams in place, before it becomes the owner. */
    bool (*enter_task)(void *state, uint32_t task, GError **error);
    /* Before and after each poll. Neither may block. */
    void (*add_waits)(void *state, Waits *waits);
    void (*advance)(void *state);
    void (*on_parcel)(void *state, const Parcel *parcel);
    void (*on_gathered)(void *state, const Gathered *gathered);
    void (*on_passage)(void *state, const Passage *passage);
    /* Before the launcher hears of it. It may set exit->out_of_memory. */
    void (*on_task_exit)(void *state, uint32_t task, TasksExited *exit);
    /* Whenever the supervisor sends SIGKILL to all that it can find. */
    void (*on_kill)(void *state);
    /* Once no process is left, also after a failed launch. It may add to the outcome. */
    void (*finish)(void *state, Outcome *outcome);
};

/* NULL ends them. They start in this order, and finish in the reverse. */
extern const struct service *const step_services[];

/* Gives a process that a service has forked the confinement of a task, by each enter_task. */
bool step_enter(const struct local_step *step, uint32_t task, GError **error);

/* The step's links. They never block, and keep the order of what one node sends. Parcels and
 * gatherings reach every service, so topics must differ among those. Each is at most 60 MiB. */

/* While this is false, a service should not poll whatever gives it data to send. */
bool step_has_room(const struct local_step *step);

/* Once every node of the step has given its part on this topic, each gets on_gathered. */
void step_gather(const struct local_step *step, uint64_t topic, ProtobufCBinaryData part);

/* To one node, which may be this one. It is dropped if that node's tasks have all ended. */
void step_send_parcel(const struct local_step *step, uint32_t to, uint64_t topic,
                      ProtobufCBinaryData data);

/* To the launcher. */
void step_send_passage(const struct local_step *step, const Passage *passage);

/* For step_start.task_slots. Call it from `start`. */
void step_note_task_slots(const struct local_step *step, const struct ranges *slots);

/* Sets the step's door and network. Call it from `start`. */
void step_note_container(const struct local_step *step, int door, int network);

/* Adds a notice to the error stream of the node's first task. */
void step_announce(const struct local_step *step, const char *notice);

/* Tells the launcher, which kills every task of the step. */
void step_abort(const struct local_step *step, uint32_t rank, uint32_t exit_code, const char *text);
