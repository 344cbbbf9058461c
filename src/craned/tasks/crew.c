#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "craned/agent/plan.h"
#include "craned/tasks/crew_private.h"
#include "craned/tasks/usage.h"
#include "craned/tasks/world.h"
#include "model/tally.h"
#include "util/message.h"

#define MAX_ATTACHED 16
/* One who attaches does not hold the tasks up: this far behind, it is cut off. */
#define MAX_ATTACHED_BACKLOG (16u << 20)

static void send_to_all(const struct crew *crew, const Up *up)
{
    session_send(crew->launcher, up);
    for (size_t i = 0; i < crew->attached->len; i++) {
        struct session *session = crew->attached->pdata[i];
        if (session_backlog(session) > MAX_ATTACHED_BACKLOG)
            session_cut_off(session);
        else
            session_send(session, up);
    }
}

static Up wrap_output(const TaskOutput *output)
{
    Up up = UP__INIT;
    up.what_case = UP__WHAT_OUTPUT;
    up.output = (TaskOutput *)output;
    return up;
}

bool crew_send_output(const TaskOutput *output, void *arg)
{
    const struct crew *crew = arg;
    Up up = wrap_output(output);
    send_to_all(crew, &up);
    return session_has_room(crew->launcher);
}

static bool replay_output(const TaskOutput *output, void *session)
{
    Up up = wrap_output(output);
    session_send(session, &up);
    return true;
}

static void send_exits(struct crew *crew)
{
    Up up = UP__INIT;
    up.what_case = UP__WHAT_EXITED;
    up.exited = &crew->exits;
    if (crew->exits.n_ranks && !crew->failure)
        send_to_all(crew, &up);
    crew->exits.n_ranks = 0;
}

static void add_exit(struct crew *crew, uint32_t rank, TasksExited exit)
{
    TasksExited *batch = &crew->exits;
    if (exit.exit_code != batch->exit_code || exit.signal != batch->signal ||
        exit.core_dumped != batch->core_dumped || exit.out_of_memory != batch->out_of_memory)
        send_exits(crew);
    exit.ranks = batch->ranks;
    exit.n_ranks = batch->n_ranks;
    exit.ranks[exit.n_ranks++] = rank;
    *batch = exit;
}

static void on_child_exit(pid_t pid, int status, const struct rusage *usage, void *arg)
{
    struct crew *crew = arg;
    uint32_t task = 0;
    while (task < crew->step.task_count && crew->pids[task] != (uint32_t)pid)
        task++;
    if (task == crew->step.task_count)
        return;
    crew->pids[task] = 0;
    tallies_add_task(crew->step.arena, &crew->watch.outcome, crew->step.ranks[task], usage);
    crew->reports[task].files_open = true; /* it may have been killed while others waited for it */
    crew->worst_status = MAX(crew->worst_status, status);
    feed_disconnect(crew->feed, crew->step.ranks[task]);
    outlets_drain(crew->outlets, task);
    TasksExited exit = TASKS_EXITED__INIT;
    exit.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    exit.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    exit.core_dumped = WIFSIGNALED(status) && WCOREDUMP(status);
    exit.out_of_memory = exit.signal == SIGKILL && crew->watch.outcome.out_of_memory;
    crew_tell_services(crew, on_task_exit, task, &exit);
    add_exit(crew, crew->step.ranks[task], exit);
    if (!--crew->running)
        watch_kill(&crew->watch);
}

static void fail_start(struct crew *crew, const char *cause)
{
    crew->phase = CREW_STARTED;
    crew->failure = arena_strndup(crew->step.arena, cause, strnlen(cause, LEDGER_MAX_DETAIL - 1));
    watch_kill(&crew->watch);
}

struct crew *crew_create(struct session *launcher, const struct dialect *dialect, int ledger)
{
    const Visit *visit = session_visit(launcher);
    Arena *arena = arena_create();
    struct crew *crew = arena_new(arena, struct crew, 1);
    *crew = (struct crew){
        .step = {.arena = arena,
                 .grant = session_grant(launcher),
                 .dialect = dialect,
                 .site = visit->site,
                 .config = visit->config,
                 .policy = visit->policy,
                 .spool_dir = visit->spool_dir,
                 .owner = visit->credentials,
                 .user = visit->user,
                 .home = visit->home,
                 .node = visit->node,
                 .door = -1,
                 .network = -1},
        .node = {.config = visit->config, .policy = visit->policy, .open_files = visit->open_files},
        .dialect = dialect,
        .launcher = session_ref(launcher),
        .attached = g_ptr_array_new_with_free_func((GDestroyNotify)session_unref),
        .early_orders = g_ptr_array_new_with_free_func(g_free),
        .exits = TASKS_EXITED__INIT,
        .feed = feed_create(),
        .terminal = -1,
        .plan = PLAN__INIT,
    };
    while (step_services[crew->service_count])
        crew->service_count++;
    crew->service_states = arena_new(arena, void *, crew->service_count + 1);
    crew->plan.credentials = visit->credentials;
    crew->plan.unkillable_timeout = visit->policy->unkillable_timeout;
    crew->plan.script = arena_message(arena, &task__descriptor);
    watch_prepare(&crew->watch, &crew->plan, &crew->idle_report);
    crew->watch.on_exit = on_child_exit;
    crew->watch.arg = crew;
    if (!ledger_set_stage(ledger, visit->slot, LEDGER_STARTED))
        fail_start(crew, "cannot write to the spool");
    return crew;
}

void crew_destroy(struct crew *crew)
{
    NodeLoss loss = NODE_LOSS__INIT;
    loss.status = crew->stopping ? STATUS__JOB_FINISHED : STATUS__MALFORMED;
    loss.cause = crew->failure;
    feed_destroy(crew->feed);
    session_finish(crew->launcher, crew->failure ? &loss : NULL);
    for (size_t i = 0; i < crew->attached->len; i++)
        session_finish(crew->attached->pdata[i], NULL);
    g_clear_pointer(&crew->outlets, outlets_destroy);
    if (crew->terminal >= 0)
        close(crew->terminal);
    if (crew->shared_bytes)
        munmap(crew->reports, crew->shared_bytes);
    g_ptr_array_unref(crew->attached);
    g_ptr_array_unref(crew->early_orders);
    session_unref(crew->launcher);
    arena_destroy(crew->step.arena);
}

struct watch *crew_watch(struct crew *crew)
{
    return &crew->watch;
}

bool crew_is_for(const struct crew *crew, const struct session *session)
{
    return message_equal(crew->step.grant->job->run, session_grant(session)->job->run);
}

void crew_kill(struct crew *crew)
{
    if (crew->phase == CREW_AWAITED)
        fail_start(crew, "the step was ended before its tasks started");
    watch_kill(&crew->watch);
}

static void send_started(const struct crew *crew, struct session *session)
{
    TasksStarted started = TASKS_STARTED__INIT;
    started.ranks = (uint32_t *)crew->step.ranks;
    started.pids = crew->pids;
    started.programs = crew->programs;
    started.n_ranks = started.n_pids = crew->step.task_count;
    started.n_programs = session == crew->launcher ? 0 : crew->step.task_count;
    started.terminal = crew->terminal >= 0;
    Up up = UP__INIT;
    up.what_case = UP__WHAT_STARTED;
    up.started = &started;
    session_send(session, &up);
}

static void launch(struct crew *crew)
{
    g_autoptr(GError) error = NULL;
    if (!crew_start(crew, &error)) {
        fail_start(crew, error->message);
        return;
    }
    crew->phase = CREW_STARTED;
    send_started(crew, crew->launcher);
    for (size_t i = 0; i < crew->attached->len; i++)
        send_started(crew, crew->attached->pdata[i]);
    for (size_t i = 0; i < crew->early_orders->len; i++)
        crew_obey(crew, crew->early_orders->pdata[i]);
}

static bool has_tasks(const struct crew *crew)
{
    return crew->phase == CREW_STARTED && !crew->failure;
}

static void attach(struct crew *crew, struct session *session)
{
    if (crew->attached->len >= MAX_ATTACHED) {
        NodeLoss loss = NODE_LOSS__INIT;
        loss.status = STATUS__TOO_LARGE;
        loss.cause = G_STRINGIFY(MAX_ATTACHED) " are already attached to the step, the limit";
        session_finish(session, &loss);
        return;
    }
    g_ptr_array_add(crew->attached, session_ref(session));
    if (!has_tasks(crew))
        return;
    send_started(crew, session);
    outlets_replay(crew->outlets, replay_output, session);
}

void crew_take_open(struct crew *crew, struct session *session)
{
    Knock__Purpose purpose = session_visit(session)->purpose;
    if (session == crew->launcher && crew->phase == CREW_AWAITED)
        launch(crew);
    else if (purpose == KNOCK__PURPOSE__ATTACH)
        attach(crew, session);
    else if (purpose == KNOCK__PURPOSE__USAGE)
        usage_report_tasks(session, crew->step.ranks, crew->pids,
                           has_tasks(crew) ? crew->step.task_count : 0);
}

void crew_take_close(struct crew *crew, struct session *session)
{
    if (session == crew->launcher) {
        crew_kill(crew);
        return;
    }
    feed_advance(crew->feed);
    feed_withdraw(crew->feed, session);
    g_ptr_array_remove(crew->attached, session);
}

static void send_signal(struct crew *crew, uint32_t number)
{
    Signal signal = SIGNAL__INIT;
    signal.signal = number;
    signal.target = SIGNAL_TARGET__EVERYTHING;
    Command command = COMMAND__INIT;
    command.what_case = COMMAND__WHAT_SIGNAL;
    command.signal = &signal;
    if (number == SIGKILL)
        watch_kill(&crew->watch);
    else if (number != SIGCONT || !crew->watch.paused)
        watch_obey(&crew->watch, &command);
}

void crew_resize(const struct crew *crew, const TaskLaunch__Window *window)
{
    struct winsize size = {.ws_row = (unsigned short)MIN(window->rows, USHRT_MAX),
                           .ws_col = (unsigned short)MIN(window->columns, USHRT_MAX)};
    if (crew->terminal >= 0)
        ioctl(crew->terminal, TIOCSWINSZ, &size);
}

/* The node's first task tells of a notice. If its error stream is a file, the watch must write it,
 * and this returns what to give the watch. */
static char *announce_here(struct crew *crew, const char *notice)
{
    char *line = plan_notice(crew->step.arena, &crew->node, crew->dialect, notice);
    if (*crew->plan.script->error || !*line)
        return line;
    bool is_terminal = crew->terminal >= 0 && crew->step.ranks[0] == 0;
    if (is_terminal)
        line = arena_printf(crew->step.arena, "%.*s\r\n", (int)strlen(line) - 1, line);
    TaskOutput output = TASK_OUTPUT__INIT;
    output.rank = crew->step.ranks[0];
    output.is_error = !is_terminal;
    output.data = (ProtobufCBinaryData){strlen(line), (uint8_t *)line};
    outlets_drain(crew->outlets, 0);
    crew_send_output(&output, crew);
    return "";
}

/* What is true of the whole step is told by one node alone. */
static char *announce(struct crew *crew, const char *notice)
{
    return announce_here(crew, crew->step.node == crew->step.launch->announcer ? notice : "");
}

void step_note_task_slots(const struct local_step *step, const struct ranges *slots)
{
    ((struct crew *)step)->task_slots = slots;
}

void step_note_container(const struct local_step *step, int door, int network)
{
    struct crew *crew = (struct crew *)step;
    crew->step.door = door;
    crew->step.network = network;
}

void step_announce(const struct local_step *step, const char *notice)
{
    struct crew *crew = (struct crew *)step;
    Command command = COMMAND__INIT;
    command.what_case = COMMAND__WHAT_NOTICE;
    command.notice = announce_here(crew, notice);
    watch_obey(&crew->watch, &command);
}

static void halt(struct crew *crew, Stop__Cause cause, bool is_news)
{
    Arena *arena = crew->step.arena;
    const char *notice = crew->dialect->steps->word_stop(
        arena, crew->step.grant->job->run, crew->step.config->name, cause, time(NULL));
    Halt order = HALT__INIT;
    order.notice = announce(crew, is_news ? notice : "");
    order.signals = (uint32_t[]){SIGTERM};
    order.n_signals = cause != STOP__CAUSE__STEP_ONLY;
    order.grace = crew->step.policy->kill_wait;
    if (crew->dialect->stop_signals && cause != STOP__CAUSE__STEP_ONLY &&
        cause != STOP__CAUSE__JOB_ENDED)
        order = *plan_halt(arena, &crew->node, crew->dialect, 0, cause, false);
    Command command = COMMAND__INIT;
    command.what_case = COMMAND__WHAT_HALT;
    command.halt = &order;
    watch_obey(&crew->watch, &command);
}

static void stop(struct crew *crew, Stop__Cause cause)
{
    Up up = UP__INIT;
    up.what_case = UP__WHAT_STOPPING;
    up.stopping = cause;
    bool is_news = !crew->stopping;
    crew->stopping = true;
    if (is_news && session_open(crew->launcher))
        send_to_all(crew, &up);
    if (!has_tasks(crew) || cause == STOP__CAUSE__UNWANTED)
        crew_kill(crew);
    else
        halt(crew, cause, is_news);
}

/* Only the launcher can end the tasks' input. */
void crew_take_down(struct crew *crew, struct session *session, const Down *down)
{
    bool is_launcher = session == crew->launcher;
    if (down->what_case == DOWN__WHAT_INPUT && (is_launcher || down->input->data.len)) {
        feed_add(crew->feed, session, down->input);
    } else if (down->what_case == DOWN__WHAT_INPUT) {
        session_acknowledge(session);
    } else if (down->what_case == DOWN__WHAT_SIGNAL && has_tasks(crew)) {
        send_signal(crew, down->signal);
    } else if (down->what_case == DOWN__WHAT_TERMINATE && has_tasks(crew)) {
        halt(crew, STOP__CAUSE__CANCELLED, crew->watch.phase == WATCH_RUNNING);
    } else if (down->what_case == DOWN__WHAT_PASSAGE && is_launcher) {
        crew_tell_services(crew, on_passage, down->passage);
    } else if (down->what_case == DOWN__WHAT_WINDOW) {
        crew_resize(crew, down->window);
    } else if (down->what_case == DOWN__WHAT_PARCEL && is_launcher) {
        crew_tell_services(crew, on_parcel, down->parcel);
    } else if (down->what_case == DOWN__WHAT_GATHERED && is_launcher &&
               down->gathered->n_parts == world_node_count(&crew->step)) {
        crew_tell_services(crew, on_gathered, down->gathered);
    }
}

void crew_obey(struct crew *crew, const Order *order)
{
    Command command = COMMAND__INIT;
    bool is_signal =
        order->what_case == ORDER__WHAT_SIGNAL && order->signal->target != SIGNAL_TARGET__SCRIPT;
    if (order->what_case == ORDER__WHAT_STOP) {
        stop(crew, order->stop->cause);
    } else if (is_signal && order->signal->signal == SIGKILL) {
        stop(crew, STOP__CAUSE__STEP_ONLY);
    } else if (!has_tasks(crew)) {
        g_ptr_array_add(crew->early_orders, message_clone(order));
    } else if (is_signal) {
        send_signal(crew, order->signal->signal);
    } else if (order->what_case == ORDER__WHAT_PAUSE) {
        command.what_case = COMMAND__WHAT_PAUSE;
        command.pause = order->pause->paused;
        command.pause_grace = order->pause->grace;
        watch_obey(&crew->watch, &command);
    } else if (order->what_case == ORDER__WHAT_NOTICE) {
        command.what_case = COMMAND__WHAT_NOTICE;
        command.notice = announce(crew, order->notice->text);
        watch_obey(&crew->watch, &command);
    }
}

void crew_add_waits(struct crew *crew, Waits *waits)
{
    int patience = watch_patience(&crew->watch);
    if (patience >= 0)
        waits_limit(waits, g_get_monotonic_time() + patience * G_TIME_SPAN_MILLISECOND);
    feed_add_waits(crew->feed, waits);
    if (crew->outlets && session_has_room(crew->launcher))
        outlets_add_waits(crew->outlets, waits);
    crew_tell_services(crew, add_waits, waits);
}

static const Outcome *conclude(struct crew *crew)
{
    Outcome *outcome = &crew->watch.outcome;
    for (uint32_t task = 0; crew->outlets && task < crew->step.task_count; task++)
        outlets_drain(crew->outlets, task);
    outcome->exit_code = WIFEXITED(crew->worst_status) ? WEXITSTATUS(crew->worst_status) : 0;
    outcome->signal = WIFSIGNALED(crew->worst_status) ? WTERMSIG(crew->worst_status) : 0;
    if (crew->failure) {
        outcome->fault = OUTCOME__FAULT__USER;
        outcome->detail = crew->failure;
        outcome->exit_code = 1;
        outcome->signal = 0;
        outcome->n_tallies = 0; /* the ledger has no room for both */
    }
    for (size_t i = crew->service_count; i-- > 0;)
        if (crew->service_states[i] && step_services[i]->finish)
            step_services[i]->finish(crew->service_states[i], outcome);
    return outcome;
}

const Outcome *crew_advance(struct crew *crew)
{
    if (crew->phase == CREW_AWAITED)
        return NULL;
    if (crew->outlets && session_has_room(crew->launcher))
        outlets_advance(crew->outlets);
    crew_tell_services(crew, advance);
    bool goes_on = watch_advance(&crew->watch);
    if (goes_on && crew->watch.phase == WATCH_KILLING)
        crew_tell_services(crew, on_kill);
    send_exits(crew);
    feed_advance(crew->feed);
    return goes_on ? NULL : conclude(crew);
}

bool step_enter(const struct local_step *step, uint32_t task, GError **error)
{
    void *const *states = ((const struct crew *)step)->service_states;
    for (size_t i = 0; step_services[i]; i++)
        if (states[i] && step_services[i]->enter_task &&
            !step_services[i]->enter_task(states[i], task, error))
            return false;
    return true;
}

bool step_has_room(const struct local_step *step)
{
    return session_has_room(((const struct crew *)step)->launcher);
}

static void send_parcel(const struct local_step *step, Up__WhatCase what, Parcel parcel)
{
    parcel.from = world_node(step);
    Up up = UP__INIT;
    up.what_case = what;
    up.parcel = &parcel; /* one union holds both */
    session_send(((const struct crew *)step)->launcher, &up);
}

void step_gather(const struct local_step *step, uint64_t topic, ProtobufCBinaryData part)
{
    Parcel parcel = PARCEL__INIT;
    parcel.topic = topic;
    parcel.data = part;
    send_parcel(step, UP__WHAT_CONTRIBUTION, parcel);
}

void step_send_parcel(const struct local_step *step, uint32_t to, uint64_t topic,
                      ProtobufCBinaryData data)
{
    Parcel parcel = PARCEL__INIT;
    parcel.to = to;
    parcel.topic = topic;
    parcel.data = data;
    send_parcel(step, UP__WHAT_PARCEL, parcel);
}

void step_send_passage(const struct local_step *step, const Passage *passage)
{
    Up up = UP__INIT;
    up.what_case = UP__WHAT_PASSAGE;
    up.passage = (Passage *)passage;
    session_send(((const struct crew *)step)->launcher, &up);
}

void step_abort(const struct local_step *step, uint32_t rank, uint32_t exit_code, const char *text)
{
    StepAbort abort = STEP_ABORT__INIT;
    abort.rank = rank;
    abort.exit_code = exit_code;
    abort.text = (char *)text;
    Up up = UP__INIT;
    up.what_case = UP__WHAT_ABORT;
    up.abort = &abort;
    session_send(((const struct crew *)step)->launcher, &up);
}
