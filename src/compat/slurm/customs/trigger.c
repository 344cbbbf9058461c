/* Runs a trigger's program, as the user who set it. */
#include <grp.h>
#include <stdio.h>
#include <unistd.h>

#include "compat/slurm/customs/desk.h"
#include "compat/slurm/syntax/trigger.h"
#include "compat/slurm/syntax/user.h"

enum {
    AT_ONCE = 64,
    DEADLINE_SECONDS = 300,
};

static const char *argument_of(Arena *arena, const Trigger *trigger)
{
    if (trigger->job)
        return arena_printf(arena, "%u", trigger->job);
    return *trigger->subject ? trigger->subject : slurm_trigger_name(1U << trigger->cause);
}

void desk_pull(Desk *desk, const Trigger *trigger)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autoptr(GPtrArray) environment = desk_environment(desk);
    g_auto(GStrv) own = g_strsplit(trigger->program, " ", -1);
    if (trigger->uid != geteuid() && geteuid() == 0) {
        g_strv_builder_add(words, "/proc/self/exe");
        g_strv_builder_add(words, DESK_AS_USER);
        g_strv_builder_add(words, arena_printf(desk->arena, "%u", trigger->uid));
        g_strv_builder_add(words, arena_printf(desk->arena, "%u", trigger->gid));
    }
    for (char **word = own; *word; word++) {
        if (**word)
            g_strv_builder_add(words, *word);
    }
    g_strv_builder_add(words, argument_of(desk->arena, trigger));
    g_auto(GStrv) arguments = g_strv_builder_end(words);
    desk_set_variable(environment, "PATH", g_getenv("PATH"));
    desk_set_variable(environment, "SLURM_CONF", desk->briefing->site->conf_path);
    desk_run(desk, "a trigger", AT_ONCE,
             &(struct script){arguments, (char **)environment->pdata, NULL, "/", DEADLINE_SECONDS});
}

int desk_exec_as(char **words)
{
    uid_t uid = (uid_t)g_ascii_strtoull(words[0], NULL, 10);
    gid_t gid = (gid_t)g_ascii_strtoull(words[1], NULL, 10);
    const struct passwd *user = slurm_user_with_id(uid);
    if ((user ? initgroups(user->pw_name, gid) : setgroups(0, NULL)) == 0 && setgid(gid) == 0 &&
        setuid(uid) == 0)
        execv(words[2], words + 2);
    perror(words[2]);
    return 1;
}
