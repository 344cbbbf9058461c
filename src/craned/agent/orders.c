/* The controller's orders about runs. Each is harmless when it is repeated. */
#include <signal.h>

#include "craned/agent/plan.h"
#include "craned/agent/run.h"
#include "model/duties.h"

/* A run that has not reached a supervisor keeps the command until it does. */
static void command_run(struct run *run, const Command *command)
{
    if (run->supervisor)
        supervisor_send(run->supervisor, command);
    if (!run->arena)
        return;
    if (!run->early_commands)
        run->early_commands = g_ptr_array_new();
    ProtobufCBinaryData copy = arena_pack(run->arena, &command->base);
    g_ptr_array_add(run->early_commands,
                    arena_unpack(run->arena, &command__descriptor, copy.data, copy.len));
}

/* A run that has not reached a supervisor ends at once: what it waits for may be hanging. */
static void halt(struct run *run, Halt *halt)
{
    Command command = COMMAND__INIT;
    command.what_case = COMMAND__WHAT_HALT;
    command.halt = halt;
    Outcome unstarted = OUTCOME__INIT;
    unstarted.signal = halt->n_signals ? halt->signals[0] : SIGKILL;
    unstarted.end_time = time(NULL);
    if (run->arena)
        run_end(run, &unstarted);
    else
        command_run(run, &command);
}

/* A job cannot tell its owner of a SIGKILL, so it gets the notice of a cancellation. */
static void signal_run(struct run *run, Arena *arena, Signal *signal)
{
    const struct node *node = run->runs->node;
    if (signal->signal == SIGKILL && signal->target != SIGNAL_TARGET__STEPS) {
        Halt *kill =
            plan_halt(arena, node, run->dialect, run->key.job, STOP__CAUSE__CANCELLED, false);
        kill->n_signals = 0;
        kill->label = ""; /* a Signal does not say who sent it */
        halt(run, kill);
        return;
    }
    Command command = COMMAND__INIT;
    command.what_case = COMMAND__WHAT_SIGNAL;
    command.signal = signal;
    command_run(run, &command);
}

static void forget(struct run *run)
{
    if (run->supervisor) {
        Command command = COMMAND__INIT;
        command.what_case = COMMAND__WHAT_RELEASE;
        supervisor_send(run->supervisor, &command);
        pool_give_back(run->supervisor);
    }
    if (run->key.step)
        spent_add(run->runs->spent, &run->key, time(NULL));
    run_remove(run);
}

/* A step's supervisor words its own notices. */
static void pass_on(struct run *run, Order *order)
{
    Command command = COMMAND__INIT;
    command.what_case = COMMAND__WHAT_ORDER;
    command.order = order;
    command_run(run, &command);
}

struct early_orders {
    RunKey key;
    bool paused;
    bool signals[NSIG];
};

static struct early_orders *find_early_orders(struct runs *runs, const RunKey *key)
{
    struct early_orders *early = g_hash_table_lookup(runs->early, key);
    if (!early) {
        early = g_new0(struct early_orders, 1);
        early->key = *key;
        g_hash_table_insert(runs->early, &early->key, early);
    }
    return early;
}

static void repeat_signal(struct run *run, uint32_t number)
{
    Signal signal = SIGNAL__INIT;
    signal.signal = number;
    signal.target = SIGNAL_TARGET__STEPS;
    Order order = ORDER__INIT;
    order.what_case = ORDER__WHAT_SIGNAL;
    order.signal = &signal;
    pass_on(run, &order);
}

static void repeat_pause(struct run *run)
{
    Pause pause = PAUSE__INIT;
    pause.paused = true;
    Order order = ORDER__INIT;
    order.what_case = ORDER__WHAT_PAUSE;
    order.pause = &pause;
    pass_on(run, &order);
}

void run_repeat_early_orders(struct run *run)
{
    const struct early_orders *early = g_hash_table_lookup(run->runs->early, &run->key);
    if (!early)
        return;
    for (uint32_t number = 1; number < NSIG; number++)
        if (early->signals[number])
            repeat_signal(run, number);
    if (early->paused)
        repeat_pause(run);
    g_hash_table_remove(run->runs->early, &run->key);
}

static void disown(struct runs *runs, const RunKey *key, Outcome__Fault fault, const char *detail)
{
    g_hash_table_remove(runs->early, key);
    if (key->step)
        spent_add(runs->spent, key, time(NULL));
    run_fail(run_create(runs, key), fault, detail);
}

static void obey_for_unknown(struct runs *runs, const RunKey *key, const Order *order)
{
    bool is_signal = key->step && order->what_case == ORDER__WHAT_SIGNAL;
    if (order->what_case == ORDER__WHAT_STOP)
        disown(runs, key, OUTCOME__FAULT__LOST, "its node does not know it");
    else if (order->what_case == ORDER__WHAT_PROBE)
        disown(runs, key, OUTCOME__FAULT__USER, "its launcher never came to start the tasks");
    else if (is_signal && order->signal->signal == SIGKILL)
        disown(runs, key, OUTCOME__FAULT__USER, "it was killed before its tasks started");
    else if (is_signal && order->signal->signal < NSIG)
        find_early_orders(runs, key)->signals[order->signal->signal] = true;
    else if (key->step && order->what_case == ORDER__WHAT_PAUSE)
        find_early_orders(runs, key)->paused = order->pause->paused;
}

static void end_copies(struct runs *runs, Order *order)
{
    Command command = COMMAND__INIT;
    command.what_case = COMMAND__WHAT_ORDER;
    command.order = order;
    pool_tell_lingering(runs->step_pool, &command);
    if (!spent_contains(runs->spent, order->no_copying))
        spent_add(runs->spent, order->no_copying, time(NULL));
}

static void obey_live(struct run *run, Arena *arena, const Order *order)
{
    const struct node *node = run->runs->node;
    Command command = COMMAND__INIT;
    if (order->what_case == ORDER__WHAT_STOP) {
        halt(run, plan_halt(arena, node, run->dialect, run->key.job, order->stop->cause,
                            order->stop->by_uid == run->uid));
    } else if (order->what_case == ORDER__WHAT_SIGNAL) {
        signal_run(run, arena, order->signal);
    } else if (order->what_case == ORDER__WHAT_PAUSE) {
        command.what_case = COMMAND__WHAT_PAUSE;
        command.pause = order->pause->paused;
        command.pause_grace = order->pause->grace;
        command_run(run, &command);
    } else if (order->what_case == ORDER__WHAT_NOTICE) {
        command.what_case = COMMAND__WHAT_NOTICE;
        command.notice = plan_notice(arena, node, run->dialect, order->notice->text);
        command_run(run, &command);
    }
}

static const RunKey *find_key(const Order *order)
{
    switch (order->what_case) {
    case ORDER__WHAT_LAUNCH:
        return order->launch->run;
    case ORDER__WHAT_STOP:
        return order->stop->run;
    case ORDER__WHAT_SIGNAL:
        return order->signal->run;
    case ORDER__WHAT_PAUSE:
        return order->pause->run;
    case ORDER__WHAT_NOTICE:
        return order->notice->run;
    case ORDER__WHAT_FORGET:
        return order->forget;
    case ORDER__WHAT_PROBE:
        return order->probe;
    default:
        return NULL;
    }
}

void runs_obey(struct runs *runs, Arena *arena, Order *order)
{
    const RunKey *key = find_key(order);
    struct run *run = key ? g_hash_table_lookup(runs->table, key) : NULL;
    if (key && !run && order->what_case == ORDER__WHAT_LAUNCH) {
        run_launch(runs, arena, order->launch);
        return;
    }
    if (run && order->what_case == ORDER__WHAT_STOP && order->stop->cause == STOP__CAUSE__UNWANTED)
        run_note_unwanted(run);
    if (order->what_case == ORDER__WHAT_OPEN_STAY || order->what_case == ORDER__WHAT_CLOSE_STAY) {
        runs_tend_stay(runs, arena, order->open_stay, order->what_case == ORDER__WHAT_CLOSE_STAY);
        return;
    }
    if (order->what_case == ORDER__WHAT_NO_COPYING)
        end_copies(runs, order);
    else if (key && !run)
        obey_for_unknown(runs, key, order);
    else if (run && !run->outcome && run->key.step == STAY_STEP)
        run_abandon_stay(run);
    else if (run && !run->outcome && run->key.step)
        pass_on(run, order);
    else if (run && !run->outcome)
        obey_live(run, arena, order);
    else if (run && order->what_case == ORDER__WHAT_FORGET)
        forget(run);
    arena_destroy(arena);
}

void runs_pause_all(struct runs *runs)
{
    g_autoptr(GList) all = g_hash_table_get_values(runs->table);
    for (const GList *place = all; place; place = place->next) {
        struct run *run = place->data;
        Pause pause = PAUSE__INIT;
        pause.run = &run->key;
        pause.paused = true;
        Order order = ORDER__INIT;
        order.what_case = ORDER__WHAT_PAUSE;
        order.pause = &pause;
        if (run->key.step != STAY_STEP)
            runs_obey(runs, arena_create(), &order);
    }
}
