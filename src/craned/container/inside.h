/* What Crane puts in every container. */
#pragma once

#define INSIDE_SOURCE "lib/crane/crane-inside"

/* The container's own process is outside the job's cgroups, and sees the image's device files. So
 * it has an id that no user has, and a path that ends at random, which no image can cover. */
#define INSIDE_HOLDER_ID 65535
#define INSIDE_HOLDER_PREFIX "/.crane-inside-"

#define INSIDE_NAME "crane-inside"
#define INSIDE_DIR "/.crane"
#define INSIDE_PROGRAM INSIDE_DIR "/" INSIDE_NAME
#define INSIDE_COMMANDS INSIDE_DIR "/bin"
#define INSIDE_SOCKET INSIDE_DIR "/porter"

/* The program's verbs. Under any other name it is that command, which the porter runs. */
#define INSIDE_HOLD "hold"
#define INSIDE_AS_ROOT "as-root" /* COMMAND... */
#define INSIDE_PORTER "porter"   /* DIRECTORY COMMAND... */

#define PORTER_LISTENER_FD 3
#define PORTER_TASK_FD 4 /* a pidfd */
