#include "jobs.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "craned/confine/allowance.h"
#include "craned/confine/module.h"
#include "craned/confine/premises.h"
#include "craned/step/ledger.h"
#include "craned/step/mounts.h"
#include "model/duties.h"
#include "model/site.h"
#include "util/error.h"

#define BOOT_ID_FILE "/proc/sys/kernel/random/boot_id"

static bool is_alive(const Claim *claim, const char *boot_id)
{
    return claim->run && g_str_has_prefix(claim->boot_id, boot_id) && claim->supervisor &&
           kill((pid_t)claim->supervisor, 0) == 0;
}

static void add_haven(GArray *havens, Arena *arena, const Premises *premises, const Claim *claim)
{
    struct haven haven = {*claim->run, allowance_locate(arena, premises, claim->run),
                          claim->run->step == STAY_STEP ? (pid_t)claim->supervisor : 0};
    g_array_append_val(havens, haven);
}

/* Only an agent that is root can say who may log in. */
static void search_spool(GArray *havens, Arena *arena, const char *spool, uid_t user,
                         const char *boot_id)
{
    int ledger =
        open(arena_printf(arena, "%s/" LEDGER_FILE, spool), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (ledger < 0)
        return;
    bool is_roots = fstat(ledger, &status) == 0 && status.st_uid == 0;
    const Premises *premises = is_roots ? premises_read(arena, spool) : NULL;
    for (uint32_t slot = 0; premises && (off_t)slot * LEDGER_SLOT_SIZE < status.st_size; slot++) {
        Claim *claim =
            ledger_stage(ledger, slot) == LEDGER_STARTED ? ledger_read_claim(ledger, slot) : NULL;
        if (!claim)
            continue;
        if (claim->uid == user && is_alive(claim, boot_id))
            add_haven(havens, arena, premises, claim);
        claim__free_unpacked(claim, NULL);
    }
    close(ledger);
}

static int compare_havens(const void *left, const void *right)
{
    const RunKey *a = &((const struct haven *)left)->key, *b = &((const struct haven *)right)->key;
    uint64_t a_step = a->step == STAY_STEP ? 0 : a->step + 1ull;
    uint64_t b_step = b->step == STAY_STEP ? 0 : b->step + 1ull;
    if (a->job != b->job)
        return a->job > b->job ? -1 : 1;
    return (a_step > b_step) - (a_step < b_step);
}

GArray *jobs_find(Arena *arena, const char *run_dirs, uid_t user)
{
    GArray *havens = g_array_new(false, false, sizeof(struct haven));
    g_autofree char *boot_id = NULL;
    glob_t links = {0};
    if (g_file_get_contents(BOOT_ID_FILE, &boot_id, NULL, NULL))
        glob(arena_printf(arena, "%s/*" SITE_SPOOL_LINK, run_dirs), 0, NULL, &links);
    for (size_t i = 0; i < links.gl_pathc; i++)
        search_spool(havens, arena, links.gl_pathv[i], user, g_strchomp(boot_id));
    globfree(&links);
    g_array_sort(havens, compare_havens);
    for (guint i = 1; i < havens->len; i++) {
        struct haven *haven = &g_array_index(havens, struct haven, i);
        if (!haven->stay && haven[-1].key.job == haven->key.job)
            haven->stay = haven[-1].stay;
    }
    return havens;
}

bool jobs_join(const struct haven *haven, bool with_mounts, GError **error)
{
    const char *problem = NULL;
    const struct cgroup_module *cgroups =
        haven->enclosure ? cgroup_module_load(haven->enclosure, &problem) : NULL;
    if (cgroups)
        problem = cgroups->enter(haven->enclosure, 0);
    if (problem)
        return fail(error, "%s", problem);
    char mounts[MOUNTS_PATH_SIZE];
    return !with_mounts || !haven->stay || !mounts_find(haven->stay, mounts) ||
           mounts_enter(mounts) || fail_errno(error, "cannot enter the job's private directories");
}
