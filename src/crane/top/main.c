/* crane-top: the cluster at a glance, in a terminal. `crane top` runs it: see options.h. */
#include <curses.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "compat/slurm/cli/cluster.h"
#include "compat/slurm/cli/print.h"
#include "crane/top/options.h"
#include "crane/top/views.h"

enum {
    HOUR = 3600,
    DAY = 24 * HOUR,
    ESCAPE = 27,
    REDRAW = 12,      /* Ctrl-L */
    RECHECK_MS = 500, /* for a resizing that came just before the wait */
    OVERDUE_SECONDS = 5,
    FAR = 1 << 24,
};

struct top {
    struct scout *scout;
    unsigned interval;
    struct wishes wishes;
    uid_t user; /* whose jobs `u` lists */
    struct report *shown;
    struct report *failed; /* if the latest did */
    int64_t heard_at;
    struct display display;
};

static const char *next_partition(const Summary *summary, const char *present)
{
    size_t at = 0;
    while (*present && at < summary->n_partitions &&
           !g_str_equal(summary->partitions[at++]->partition, present)) {
    }
    return at < summary->n_partitions ? g_intern_string(summary->partitions[at]->partition) : "";
}

static void take_wish(struct top *top, int key)
{
    struct wishes *wishes = &top->wishes;
    if (key == 'p')
        wishes->partition = next_partition(top->shown->summary, wishes->partition);
    else if (key == 'u')
        wishes->uid = wishes->uid == NO_USER ? (int64_t)top->user : NO_USER;
    else if (key == 't')
        wishes->history_seconds = wishes->history_seconds == HOUR ? DAY : HOUR;
    else if (key != 'r')
        return;
    scout_wish(top->scout, *wishes);
}

static int scrolling_of(int key, int page)
{
    const int moves[][2] = {
        {KEY_DOWN, 1}, {'j', 1},           {KEY_UP, -1},   {'k', -1},        {KEY_NPAGE, page},
        {' ', page},   {KEY_PPAGE, -page}, {KEY_END, FAR}, {KEY_HOME, -FAR},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++) {
        if (moves[i][0] == key)
            return moves[i][1];
    }
    return 0;
}

static enum view view_after(int key, enum view view)
{
    if (key >= '1' && key < '1' + VIEW_HELP)
        return key - '1';
    if (key == '?' || key == 'h')
        return view == VIEW_HELP ? VIEW_GLANCE : VIEW_HELP;
    if (key == '\t')
        return (view + 1) % VIEW_HELP;
    return key == ESCAPE ? VIEW_GLANCE : view;
}

static void take_key(struct top *top, int key)
{
    struct display *display = &top->display;
    enum view view = view_after(key, display->view);
    int scroll = display->scroll + scrolling_of(key, display->page_rows);
    display->scroll = view == display->view ? CLAMP(scroll, 0, FAR) : 0;
    display->view = view;
    if (key == 'm')
        display->shading = (display->shading + 1) % SHADING_COUNT;
    if (key == REDRAW)
        clearok(curscr, true);
    take_wish(top, key);
}

static bool take_report(struct top *top)
{
    struct report *report = scout_take(top->scout);
    if (!report)
        return false;
    g_clear_pointer(&top->failed, report_destroy);
    if (report->summary)
        g_clear_pointer(&top->shown, report_destroy);
    *(report->summary ? &top->shown : &top->failed) = report;
    top->heard_at = g_get_monotonic_time();
    return true;
}

static const char *problem_of(const struct top *top)
{
    int64_t silence = (g_get_monotonic_time() - top->heard_at) / G_TIME_SPAN_SECOND;
    if (top->failed)
        return top->failed->problem;
    return silence > top->interval + OVERDUE_SECONDS ? "waiting for the controller" : NULL;
}

/* Until the user quits, or the terminal goes away. */
static void interact(struct top *top)
{
    struct pollfd inputs[] = {{STDIN_FILENO, POLLIN, 0}, {scout_bell(top->scout), POLLIN, 0}};
    for (bool is_stale = true; !(inputs[0].revents & ~POLLIN); is_stale = take_report(top)) {
        for (int key; (key = getch()) != ERR; is_stale = true) {
            if (key == 'q' || key == 'Q')
                return;
            take_key(top, key);
        }
        const char *problem = problem_of(top);
        is_stale |= problem != top->display.problem;
        top->display.report = top->shown;
        top->display.problem = problem;
        if (is_stale)
            draw_screen(&top->display);
        poll(inputs, G_N_ELEMENTS(inputs), RECHECK_MS);
    }
}

/* What is wrong from the start is said as by any other command. */
static void await_first_report(struct top *top)
{
    while (!take_report(top))
        poll(&(struct pollfd){scout_bell(top->scout), POLLIN, 0}, 1, -1);
    if (top->failed)
        cli_die(EXIT_FAILURE, "%s", top->failed->problem);
    if (!report_census(top->shown))
        cli_die(EXIT_FAILURE, "there is no partition \"%s\" that you may see",
                top->wishes.partition);
}

int main(int argc, char **argv)
{
    if (argc != TOP_ARGUMENTS)
        cli_die(EXIT_FAILURE, "this program is started by `crane top`");
    bool names_user = *argv[TOP_UID];
    CliCluster *cluster = cli_cluster_open(NULL);
    struct top top = {
        .interval = MAX((unsigned)strtoul(argv[TOP_INTERVAL], NULL, 10), 1),
        .user = names_user ? (uid_t)strtoul(argv[TOP_UID], NULL, 10) : getuid(),
    };
    top.wishes =
        (struct wishes){argv[TOP_PARTITION], names_user ? (int64_t)top.user : NO_USER, HOUR};
    crane_client_never_retry(cluster->client);
    top.scout = scout_start(cluster->client, top.wishes, top.interval);
    await_first_report(&top);
    screen_open();
    interact(&top);
    screen_close();
    _exit(EXIT_SUCCESS); /* the scout may be in the middle of a call */
}
