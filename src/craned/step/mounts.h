/* The mount namespace of a job that has private directories. Its stay's supervisor holds it open.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define MOUNTS_FD 64
#define MOUNTS_PATH_SIZE 32

/* The namespace's file. False if that supervisor holds none. */
bool mounts_find(pid_t supervisor, char path[static MOUNTS_PATH_SIZE]);

/* For a process with one thread. An empty path changes nothing. On failure errno says why. */
bool mounts_enter(const char *path);

/* The present namespace, and the way back to it, which closes it. */
int mounts_remember(void);
void mounts_return(int home);
