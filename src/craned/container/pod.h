/* A supervisor's hold on a run's container.
 *
 * The runtime makes the container, and its only process there waits. The run's tasks are forked and
 * confined like any others, and enter its namespaces just before they execute (entry.h). A keeper,
 * lib/crane/crane-pod, prepares the container and admits them. It is no descendant of the
 * supervisor's, and clears up once its link closes, so also when the supervisor is killed. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#define POD_PROGRAM "lib/crane/crane-pod"
#define POD_LINK_FD 3 /* a stream, as in step/wire.h */
#define POD_DOOR_FD 4 /* packets of PodWord. Tasks have their end under this number too. */

/* Under the spool. A pod's directory is named JOB.ATTEMPT.SUBMITTED. */
#define POD_HOMES "pods"
#define POD_LASTING_FILE "lasting" /* the pod stays until its job ends */
#define POD_NETWORK_FILE "network" /* its namespace is mounted on this */

struct pod {
    bool is_open;
    bool has_network;
    int link;
    int door;
};

/* For these two the supervisor must have no child. On failure errno says why. */
bool pod_open(struct pod *pod, const char *program, ProtobufCBinaryData order);

/* It waits a while for networks to be detached, since the next job may need their devices. */
void pod_close(struct pod *pod);

/* Has this thread make its sockets in that network namespace, until pod_leave_network is given
 * the result. For -1 neither does anything. */
int pod_visit_network(int network);
void pod_leave_network(int home);
