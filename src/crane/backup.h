/* A backup is a directory, of format version 1. It holds the journal's files as a state directory
 * does, the audit trail, accounting as an SQLite file, and a manifest, which is written last. */
#pragma once

#include "compat/slurm/conf/dbd.h"
#include "crane/offline.h"

#define BACKUP_MANIFEST "manifest"
#define BACKUP_DATABASE "accounting.sqlite"
#define BACKUP_GROUP "Crane backup"

enum {
    BACKUP_VERSION = 1
};

/* These exit on failure. */

/* Call it before root is given up. */
const struct database_address *backup_find_database(const Target *target);

const char *backup_checksum(Arena *arena, const char *path);

/* A missing file is passed over. */
void backup_copy_file(const char *from, const char *to);
