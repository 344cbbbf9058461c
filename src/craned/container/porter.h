/* Crane's commands inside a container. An image has neither their libraries nor the cluster's
 * files, so a stand-in hands its words, variables and streams to a porter: a process of the job's,
 * on the node, that runs the real command. */
#pragma once

#include <stdnoreturn.h>

/* The stand-in. It passes signals on, and ends as the command does. */
noreturn void porter_call(const char *command, char **arguments);

/* Serves until its task ends. It runs only the named commands of that directory. */
noreturn void porter_serve(const char *dir, char **commands);
