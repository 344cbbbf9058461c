#include "craned/stay/private_dirs.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "craned/stay/script.h"
#include "craned/step/mounts.h"
#include "util/arena.h"
#include "util/error.h"

#define SHARED_MEMORY "/dev/shm"
#define FIRST_SCRIPT_SECONDS 10

static bool run(const StayPlan *plan, char *path, unsigned seconds, GError **error)
{
    char mounts[MOUNTS_PATH_SIZE];
    g_autofree char *variable = mounts_find(getpid(), mounts)
                                    ? g_strconcat(plan->namespace_variable, "=", mounts, NULL)
                                    : NULL;
    struct script_place place = {plan->namespace_environment, plan->n_namespace_environment,
                                 variable, .seconds = seconds};
    return !*path || script_run((char *[]){path, NULL}, &place, error);
}

/* Others may be able to write in the parent, so the job's directory must be a new one. */
static int make_home(const StayPlan *plan, Arena *arena, GError **error)
{
    const PrivateDirs *dirs = plan->private_dirs;
    const char *path = arena_printf(arena, "%s/%s", dirs->parent, plan->name);
    struct stat status;
    if (dirs->makes_parent)
        g_mkdir_with_parents(dirs->parent, 0755);
    int home =
        mkdir(path, 0700) == 0 ? open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (home < 0) {
        error_set_errno(error, "cannot make %s", path);
    } else if (fstat(home, &status) < 0 || status.st_uid != geteuid()) {
        close(home);
        home = -1;
        g_set_error(error, CRANE_ERROR, 0, "%s was replaced by another user", path);
    }
    return home;
}

static bool bind_onto(Arena *arena, int source, const char *name, const char *target)
{
    return mount(arena_printf(arena, "/proc/self/fd/%d/%s", source, name), target, NULL, MS_BIND,
                 NULL) == 0;
}

static bool cover(const StayPlan *plan, Arena *arena, int home, size_t index, GError **error)
{
    const char *dir = plan->private_dirs->dirs[index], *name = arena_printf(arena, "%zu", index);
    bool covered = g_str_equal(dir, SHARED_MEMORY)
                       ? mount("tmpfs", dir, "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777") == 0
                       : mkdirat(home, name, 0700) == 0 &&
                             fchownat(home, name, plan->owner->uid, plan->owner->gid, 0) == 0 &&
                             bind_onto(arena, home, name, dir);
    return covered || fail_errno(error, "cannot give the job its own %s", dir);
}

/* The job's script is in the spool. No process of the job's exists yet to tamper with the path. */
static bool uncover_spool(const StayPlan *plan, Arena *arena, int spool, GError **error)
{
    if (access(plan->spool_dir, F_OK) == 0)
        return true;
    return (g_mkdir_with_parents(plan->spool_dir, 0755) == 0 &&
            bind_onto(arena, spool, ".", plan->spool_dir)) ||
           fail_errno(error, "cannot keep %s in the job's sight", plan->spool_dir);
}

/* In the new namespace: only what is opened there can be bound. */
static bool furnish(const StayPlan *plan, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    unsigned long propagation = plan->private_dirs->shares_mounts ? MS_SLAVE : MS_PRIVATE;
    if (mount(NULL, "/", NULL, MS_REC | propagation, NULL) < 0)
        return fail_errno(error, "cannot part the job's mounts from the machine's");
    int home = make_home(plan, arena, error);
    if (home < 0)
        return false;
    int spool = open(plan->spool_dir, O_PATH | O_CLOEXEC);
    bool good = true;
    for (size_t i = 0; good && i < plan->private_dirs->n_dirs; i++)
        good = cover(plan, arena, home, i, error);
    good = good && uncover_spool(plan, arena, spool, error);
    close(spool);
    close(home);
    return good;
}

static bool hold_namespace(GError **error)
{
    int own = mounts_remember();
    bool held = (own >= 0 && dup3(own, MOUNTS_FD, O_CLOEXEC) >= 0) ||
                fail_errno(error, "cannot hold the job's mount namespace");
    if (own >= 0)
        close(own);
    return held;
}

bool private_dirs_make(const StayPlan *plan, GError **error)
{
    const PrivateDirs *dirs = plan->private_dirs;
    if (!run(plan, dirs->first_script, FIRST_SCRIPT_SECONDS, error))
        return false;
    int machine = mounts_remember();
    if (machine < 0 || unshare(CLONE_NEWNS) < 0) {
        error_set_errno(error, "cannot make a mount namespace");
        close(machine);
        return false;
    }
    bool made = furnish(plan, error) && hold_namespace(error);
    mounts_return(machine);
    return made && run(plan, dirs->made_script, dirs->made_timeout, error);
}

/* rm follows no link, whatever is moved while it works, and no tree is too deep for it. */
bool private_dirs_remove(const StayPlan *plan, GError **error)
{
    const PrivateDirs *dirs = plan->private_dirs;
    char mounts[MOUNTS_PATH_SIZE];
    bool good =
        !mounts_find(getpid(), mounts) || run(plan, dirs->last_script, dirs->last_timeout, error);
    close(MOUNTS_FD);
    g_autofree char *home = g_build_filename(dirs->parent, plan->name, NULL);
    return script_run((char *[]){"/bin/rm", "-rf", "--one-file-system", "--", home, NULL},
                      &(struct script_place){0}, good ? error : NULL) &&
           good;
}
