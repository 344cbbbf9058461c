/* Finding a configuration, and the part of it that every program needs. */
#pragma once

#include "compat/slurm/conf/reader.h"
#include "model/cluster.pb-c.h"
#include "util/log.h"

/* Of the accounting directory, on AccountingStorageBackupHost. */
#define CONF_STANDBY_SUFFIX "-backup"

/* Reads slurm.conf, and refuses what Slurm's commands refuse. A NULL path is searched for. */
struct conf_file *conf_open(Arena *arena, const char *path, GError **error);

/* The checks that conf_open makes once it has read the file. */
bool conf_check_basics(const struct conf_file *file, GError **error);

/* What commands need: it leaves out the daemons' directories, pid files and logs. `has_dir` is
 * whether --dir was given. */
Site *conf_site_create(Arena *arena, const struct conf_file *file, bool has_dir, GError **error);

/* Adds the rest. */
void conf_site_add_daemons(Arena *arena, Site *site, struct conf_values values, const char *dir);

/* Of a key such as SlurmctldDebug. */
enum log_level conf_log_level(struct conf_values values, const char *key);
/* Quiet, unless the key is given. */
enum log_level conf_syslog_level(struct conf_values values, const char *key);
/* Of LogTimeFormat, as for struct log_setup. */
char *conf_log_stamp(struct conf_values values);
