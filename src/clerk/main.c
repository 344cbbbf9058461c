/* crane-clerk: does one duty for the controller, whose errands come on its standard input
 * (proto/errand.proto). It ends when that closes and its programs have ended. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "compat/lsf/launch/letter.h"
#include "compat/slurm/customs/desk.h"
#include "proto/channel.h"
#include "util/log.h"

static bool answer(Desk *desk, Channel *channel, const Screening *screening)
{
    Verdict verdict = VERDICT__INIT;
    desk_screen(desk, screening, &verdict);
    return channel_queue(channel, &(struct frame){.kind = FRAME_REPORT}, &verdict.base, NULL) &&
           channel_flush_all(channel, G_MAXINT64, NULL);
}

static bool do_errand(Desk *desk, const char *duty, Channel *channel, const Errand *errand)
{
    if (errand->what_case == ERRAND__WHAT_BRIEFING)
        desk_brief(desk, errand->briefing);
    desk_begin_errand(desk);
    if (errand->what_case == ERRAND__WHAT_NOTICE)
        (strcmp(duty, "mail") ? desk_complete : desk_mail)(desk, errand->notice);
    if (errand->what_case == ERRAND__WHAT_TRIGGER)
        desk_pull(desk, errand->trigger);
    return errand->what_case != ERRAND__WHAT_SCREENING || answer(desk, channel, errand->screening);
}

/* What a site's script starts must not read the errands. */
static Channel *take_channel(void)
{
    int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return freopen("/dev/null", "r", stdin) ? channel_create(fd, FRAME_BIT(FRAME_ORDER)) : NULL;
}

static int serve(const char *duty)
{
    g_autoptr(Channel) channel = take_channel();
    Desk *desk = desk_create(lsf_write_letter);
    if (!strcmp(duty, "filter")) /* it may be in a script's endless loop */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct frame frame;
    while (channel && channel_receive(channel, &frame, G_MAXINT64, NULL) == CHANNEL_FRAME) {
        const Errand *errand =
            arena_unpack(desk->arena, &errand__descriptor, frame.body, frame.length);
        if (!errand || !do_errand(desk, duty, channel, errand))
            break;
        arena_clear(desk->arena);
    }
    desk_destroy(desk);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc >= 5 && !strcmp(argv[1], DESK_AS_USER))
        return desk_exec_as(argv + 2);
    if (argc == 4 && !strcmp(argv[1], "check")) {
        log_set_level(LOG_LEVEL_ERROR);
        return !desk_check_script(argv[2], argv[3]);
    }
    if (argc == 2 && argv[1][0] != '-')
        return serve(argv[1]);
    (void)fputs("crane-clerk: only Crane's controller runs this program\n", stderr);
    return 1;
}
