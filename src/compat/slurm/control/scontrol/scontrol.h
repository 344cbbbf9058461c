/* scontrol: the state of a session, and its commands.
 *
 * A command is given the words after its keyword, ended by NULL. It reports its own failure, and
 * returns what the exit status should say. */
#pragma once

#include <stdbool.h>

#include "compat/slurm/cli/cluster.h"
#include "compat/slurm/cli/options.h"
#include "compat/slurm/control/words.h"
#include "compat/slurm/view/dump.h"

typedef struct scontrol {
    bool all, details, future, one_line, quiet, verbose;
    const char *clusters;
    const char *user; /* of --uid */
    struct dump dump;

    bool user_is_refused; /* --uid names someone that the caller may not act as */
    bool finished;        /* by exit or quit */
    const char *keyword;  /* of the present command, as it was typed */
    Arena *arena;         /* cleared after each command */
    CliCluster *cluster;  /* this and the next: NULL until they are needed */
    Viewer *viewer;
} Scontrol;

typedef bool Verb(Scontrol *scontrol, char **words);

/* main.c */
extern const CliCommand scontrol_options;

/* session.c */
CliCluster *scontrol_cluster(Scontrol *scontrol);
Viewer *scontrol_viewer(Scontrol *scontrol);
CraneClient *scontrol_client(Scontrol *scontrol);
/* The viewer with its cluster loaded, or NULL after a message that starts with `what`. */
Viewer *scontrol_load_cluster(Scontrol *scontrol, const char *what);
/* Forgets all that earlier commands learnt. */
void scontrol_refresh(Scontrol *scontrol);
void scontrol_disconnect(Scontrol *scontrol);

/* Unless --quiet is given, these print a line: on standard error, or on standard output. Both are
 * false. */
G_GNUC_PRINTF(2, 3) bool complain(const Scontrol *scontrol, const char *format, ...);
G_GNUC_PRINTF(2, 3) bool remark(const Scontrol *scontrol, const char *format, ...);
/* "WHAT: TEXT" for one of libcrane's errors. It is false. */
bool complain_of_refusal(const Scontrol *scontrol, const char *what, const GError *error);
/* With --verbose, adds the controller's own words. */
void explain(const Scontrol *scontrol, const char *cause);
/* Says that Crane lacks what the present command works on. It is false. */
bool complain_of_lack(const Scontrol *scontrol, const char *what);

/* commands.c */
void scontrol_print_help(void);
bool scontrol_run(Scontrol *scontrol, char **words);

/* show.c, and the files for what it shows. An entity is given its one identifier, or NULL. */
typedef bool Entity(Scontrol *scontrol, const char *id);
Verb command_show, show_accounts, command_completing, command_get_addresses;
Entity show_jobs, show_steps, show_nodes, show_partitions, show_aliases, show_hostnames,
    show_hostlist, show_sorted_hostlist, show_reservations, show_topology;
/* Appends the NodeRows of a host list, or of all nodes if it is NULL. */
bool list_nodes(Scontrol *scontrol, const char *list, GPtrArray *rows);
/* Host lists of names, and of NodeRows. */
char *fold_names(Arena *arena, const GPtrArray *names);
char *fold_node_names(Arena *arena, const GPtrArray *rows);
/* Calls one of dump.h's functions, and reports its error. */
bool dump_rows(Scontrol *scontrol,
               bool (*dump)(Viewer *, const struct dump *, const GPtrArray *, GError **),
               const GPtrArray *rows);

/* jobs.c */
Verb command_hold, command_user_hold, command_release, command_suspend, command_resume,
    command_requeue, command_requeue_held, command_top, command_notify, command_wait_job;
/* These report how one item of a list of jobs fared, and are false if it was refused. Slurm has
 * other words for refusing an update. */
bool report_job_status(const Scontrol *scontrol, const char *item, Status status, bool is_update);
bool report_job_error(const Scontrol *scontrol, const char *item, const GError *error,
                      bool is_update);
bool report_job_results(const Scontrol *scontrol, const char *item, GPtrArray *results,
                        bool is_update);

/* update.c */
Verb command_update, command_create, command_delete;

/* power.c */
Verb command_reboot, command_cancel_reboot, command_power;

/* daemons.c */
Verb command_ping, command_reconfigure, command_shutdown, command_take_over, command_set_debug;
/* The lines of ping. */
void print_controllers(Scontrol *scontrol, bool is_up);
/* Slurm's name for a log level, which is `configured` if that means the same. */
const char *log_level_name(uint32_t level, const char *configured);

/* token.c */
Verb command_token;

/* write.c and write_config.c */
Verb command_write;
bool write_config(Scontrol *scontrol, const char *path);
bool write_file(const Scontrol *scontrol, const char *path, const void *data, size_t length);

/* local.c */
Verb command_list_jobs, command_list_steps, command_list_pids, command_pid_info;
/* Appends the NodeRows of this machine, or only the one that is named. */
bool list_local_nodes(Scontrol *scontrol, const char *name, GPtrArray *rows);
