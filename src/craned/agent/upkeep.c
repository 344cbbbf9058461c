#include "craned/agent/upkeep.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "craned/agent/handle.h"
#include "util/log.h"

#define CHECK_SECONDS 60
#define UNKILLABLE_SECONDS 300

struct upkeep {
    uv_loop_t *loop;
    const struct node *node;
    const struct upkeep_handlers *handlers;
    void *arg;
    uv_timer_t *next_check;
    uv_signal_t *child_signal;
    GQueue programs;
    struct program *check;
};

struct program {
    struct upkeep *upkeep;
    pid_t pid;
    uv_timer_t *deadline;
};

static void program_destroy(void *data)
{
    handle_destroy(((struct program *)data)->deadline);
    g_free(data);
}

static void note_end(struct program *program)
{
    struct upkeep *upkeep = program->upkeep;
    bool was_check = upkeep->check == program;
    g_queue_remove(&upkeep->programs, program);
    program_destroy(program);
    if (!was_check)
        return;
    upkeep->check = NULL;
    upkeep->handlers->on_checked(upkeep->arg);
}

/* A pool of supervisors may have reaped it first. */
static bool has_ended(const struct program *program)
{
    return waitpid(program->pid, NULL, WNOHANG) != 0;
}

static void on_child(uv_signal_t *handle, int signal G_GNUC_UNUSED)
{
    struct upkeep *upkeep = handle->data;
    for (GList *place = upkeep->programs.head, *next; place; place = next) {
        next = place->next;
        if (has_ended(place->data))
            note_end(place->data);
    }
}

static void on_deadline(uv_timer_t *timer)
{
    struct program *program = timer->data;
    if (!has_ended(program)) {
        log_error("%s: %s took too long, and is killed", program->upkeep->node->name,
                  program == program->upkeep->check ? "the health check" : "a site's program");
        kill(-program->pid, SIGKILL);
    }
    note_end(program);
}

/* In a session of its own, with no streams. Returns an errno. */
static int spawn(char *const *arguments, char *const *environment, pid_t *pid)
{
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_addopen(&files, stream, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    int failure = posix_spawn(pid, arguments[0], &files, &attributes, arguments, environment);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

static struct program *start(struct upkeep *upkeep, char *const *arguments, const RunKey *stuck,
                             unsigned seconds)
{
    const struct node *node = upkeep->node;
    g_autoptr(Arena) arena = arena_create();
    struct script_facts facts = {stuck ? SCRIPT_UNKILLABLE : SCRIPT_OTHER, node->site, node->config,
                                 .run = stuck};
    pid_t pid;
    int failure = spawn(arguments, node->scripts->list_variables(arena, &facts), &pid);
    if (failure) {
        log_error("%s cannot run %s: %s", node->name, arguments[0], g_strerror(failure));
        return NULL;
    }
    struct program *program = g_new(struct program, 1);
    *program = (struct program){upkeep, pid, handle_create_timer(upkeep->loop, program)};
    if (seconds)
        uv_timer_start(program->deadline, on_deadline, seconds * 1000ull, 0);
    g_queue_push_tail(&upkeep->programs, program);
    return program;
}

bool upkeep_check_health(struct upkeep *upkeep)
{
    const HealthCheck *check = upkeep->node->policy->health_check;
    if (check && !upkeep->check)
        upkeep->check = start(upkeep, (char *[]){check->program, NULL}, NULL, CHECK_SECONDS);
    return upkeep->check;
}

void upkeep_reboot(struct upkeep *upkeep)
{
    log_info("%s is told to reboot", upkeep->node->name);
    start(upkeep, (char *[]){"/bin/sh", "-c", upkeep->node->policy->reboot_program, NULL}, NULL, 0);
}

void upkeep_report_stuck(struct upkeep *upkeep, const RunKey *run)
{
    char *program = upkeep->node->policy->unkillable_program;
    log_error("%s: SIGKILL has not ended every process of job %u", upkeep->node->name, run->job);
    if (*program)
        start(upkeep, (char *[]){program, NULL}, run, UNKILLABLE_SECONDS);
}

static void on_check_due(uv_timer_t *timer)
{
    struct upkeep *upkeep = timer->data;
    upkeep->handlers->on_check_due(upkeep->arg);
    upkeep_refresh(upkeep);
}

/* By the clock, so that all nodes are checked together unless they are to take turns. A timer can
 * fire a little early, which must not count as another turn. */
void upkeep_refresh(struct upkeep *upkeep)
{
    const HealthCheck *check = upkeep->node->policy->health_check;
    uv_timer_stop(upkeep->next_check);
    if (!check || !check->interval)
        return;
    uint64_t interval_ms = check->interval * 1000ull, slack_ms = 100;
    uint64_t turn_ms = check->spread ? g_str_hash(upkeep->node->name) * 2654435761ull : 0;
    uint64_t since_ms = ((uint64_t)g_get_real_time() / 1000 + slack_ms + turn_ms) % interval_ms;
    uv_timer_start(upkeep->next_check, on_check_due, interval_ms - since_ms + slack_ms, 0);
}

struct upkeep *upkeep_create(uv_loop_t *loop, const struct node *node,
                             const struct upkeep_handlers *handlers, void *arg)
{
    struct upkeep *upkeep = g_new(struct upkeep, 1);
    *upkeep =
        (struct upkeep){loop,
                        node,
                        handlers,
                        arg,
                        handle_create_timer(loop, upkeep),
                        .child_signal = handle_create_signal(loop, SIGCHLD, on_child, upkeep)};
    return upkeep;
}

void upkeep_destroy(struct upkeep *upkeep)
{
    g_queue_clear_full(&upkeep->programs, program_destroy);
    handle_destroy(upkeep->next_check);
    handle_destroy(upkeep->child_signal);
    g_free(upkeep);
}
