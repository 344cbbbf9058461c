/* What Crane puts in every container. */
#pragma once

#define INSIDE_SOURCE "lib/crane/crane-inside"

#define INSIDE_DIR "/.crane"
#define INSIDE_PROGRAM INSIDE_DIR "/crane-inside"
#define INSIDE_MARK INSIDE_DIR "/mark" /* shows that a process is in the container */
#define INSIDE_COMMANDS INSIDE_DIR "/bin"
#define INSIDE_SOCKET INSIDE_DIR "/porter"

/* The program's verbs. Under any other name it is that command, which the porter runs. */
#define INSIDE_HOLD "hold"
#define INSIDE_AS_ROOT "as-root" /* COMMAND... */
#define INSIDE_PORTER "porter"   /* DIRECTORY COMMAND... */

#define PORTER_LISTENER_FD 3
#define PORTER_TASK_FD 4 /* a pidfd */
