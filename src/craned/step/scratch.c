#include "craned/step/scratch.h"

#include <errno.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "craned/step/chore.h"
#include "craned/step/mounts.h"

#define OPEN_DIRS 16
#define PATIENCE_S 5
#define NO_GROUP 65534

static char *name(Arena *arena, const RunKey *step, pid_t supervisor, const char *end)
{
    return arena_printf(arena, SCRATCH_PARENT "/crane.%u.%u.%d.%s", step->job, step->step - 1,
                        supervisor, end);
}

static char *create(Arena *arena, const RunKey *step, const Credentials *owner)
{
    char *path = name(arena, step, getpid(), "XXXXXX");
    if (!mkdtemp(path))
        return NULL;
    if (geteuid() != 0 || lchown(path, owner->uid, owner->gid) == 0)
        return path;
    int code = errno;
    rmdir(path);
    errno = code;
    return NULL;
}

char *scratch_create(Arena *arena, const RunKey *step, const Credentials *owner)
{
    if (!*owner->mounts)
        return create(arena, step, owner);
    int home = mounts_remember();
    if (home < 0)
        return NULL;
    char *path = mounts_enter(owner->mounts) ? create(arena, step, owner) : NULL;
    mounts_return(home);
    return path;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status,
                        G_GNUC_UNUSED int type, G_GNUC_UNUSED struct FTW *place)
{
    (void)remove(path);
    return 0;
}

static bool remove_tree(const void *path)
{
    return nftw(path, remove_entry, OPEN_DIRS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0;
}

void scratch_remove(const Credentials *owner, const char *path)
{
    if (*owner->mounts || (rmdir(path) < 0 && errno == ENOTEMPTY))
        chore_run(owner, remove_tree, path, PATIENCE_S);
}

/* Anyone can make such a name, so only the owner's are taken. */
static bool remove_matches(const void *pattern)
{
    glob_t found;
    if (glob(pattern, GLOB_NOSORT, NULL, &found) != 0)
        return true;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        if (lstat(found.gl_pathv[i], &status) == 0 && status.st_uid == geteuid())
            remove_tree(found.gl_pathv[i]);
    }
    globfree(&found);
    return true;
}

void scratch_sweep(const RunKey *step, pid_t supervisor, uid_t owner)
{
    g_autoptr(Arena) arena = arena_create();
    Credentials credentials = CREDENTIALS__INIT;
    credentials.uid = owner;
    credentials.gid = NO_GROUP;
    chore_start(&credentials, remove_matches, name(arena, step, supervisor, "??????"));
}
