/* What every daemon does as it starts.
 *
 * Daemons take these options: -f FILE (the configuration), --dir DIR (as `crane up --dir`),
 * -D (stay in the foreground, and log to standard error too), -v (more logging), -V and -h.
 * Without -D, the command that started one returns once it is serving: 0, or else 1 with the
 * cause on standard error. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "util/log.h"

/* The strings last as long as the process. */
struct daemon_options {
    const char *conf; /* -f; this and the next two may be NULL */
    const char *dir;
    const char *node;        /* -N, which only an agent takes */
    bool print_hardware;     /* -C, likewise */
    bool is_dynamic;         /* -Z, and so on */
    const char *node_keys;   /* a --conf that is KEY=VALUE words, or NULL */
    const char *future;      /* the feature of -F, which may be empty; or NULL */
    const char *conf_server; /* may be NULL */
    bool has_just_booted;
    bool foreground;
    unsigned verbosity;
};

/* Reads the command line. It exits after -h or -V, and with 1 after a bad option. */
struct daemon_options daemon_parse_options(int argc, char **argv, bool takes_node);

/* The configured level, raised by -v. */
enum log_level daemon_log_level(const struct daemon_options *options, unsigned configured);

/* An agent has one of these for each node that it serves. */
struct daemon_place {
    const char *work_dir;
    const char *pid_file;
};

struct daemon_setup {
    bool foreground;
    const char *user;      /* root becomes this user, if it is not empty */
    const char *run_dir;   /* made if missing */
    const char *run_owner; /* of run_dir, if root makes it */
    bool private_run_dir;  /* mode 0700, and its owner is checked */
    const char *work_dir;  /* state or spool: made if missing, for `user` alone, and locked */
    const char *outer_dir; /* if any, holds work_dir and is made like it, but not locked */
    const char *pid_file;  /* this and the next may be empty */
    const char *log_file;
    const struct daemon_place *more_places; /* each is treated as work_dir and pid_file are */
    size_t more_place_count;
};

struct daemon;

/* Forks (unless in the foreground), makes the directories, locks work_dir against a second
 * daemon, writes the pid file, opens the log and drops root. Call it before any thread starts.
 * On failure it prints the cause and exits 1. */
struct daemon *daemon_start(const struct daemon_setup *setup);

/* Lets the starting command return 0. */
void daemon_ready(struct daemon *daemon);

/* Logs the cause, gives it to the starting command, and exits 1. */
G_GNUC_NORETURN void daemon_fail(struct daemon *daemon, const char *cause);

/* Removes the pid file and frees the daemon. */
void daemon_finish(struct daemon *daemon);

/* The process that holds the lock of a work_dir, or 0. */
pid_t daemon_find(const char *work_dir);

/* The program that the process in a pid file runs, or NULL. The caller frees it. */
char *daemon_named_by(const char *pid_file);

/* Whether the path is a directory, and no link, that only this process's user can use. */
bool daemon_dir_is_private(const char *path);

/* Makes such a directory if it is missing, and refuses anything else in its place. */
bool daemon_make_private_dir(const char *path, GError **error);

/* For a command that works as a daemon's user: makes a new, private directory for that user, and
 * then, if this is root, becomes the user. */
bool daemon_become_with_dir(const char *user, const char *path, GError **error);
