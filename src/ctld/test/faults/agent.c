/* An agent, as proto/agent.proto describes it. It remembers nothing of a run that it was told to
 * forget, so a second launch of that is seen. */
#include "ctld/test/faults/world.h"

#include <signal.h>

static struct model_run *run_at(const struct model_agent *agent, size_t index)
{
    return &g_array_index(agent->runs, struct model_run, index);
}

static struct model_run *find(const struct model_agent *agent, const RunKey *key)
{
    for (size_t i = 0; i < agent->runs->len; i++) {
        const RunKey *own = &run_at(agent, i)->key;
        if (own->job == key->job && own->attempt == key->attempt &&
            own->submit_time == key->submit_time)
            return run_at(agent, i);
    }
    return NULL;
}

static struct model_run *add(struct model_agent *agent, const RunKey *key, size_t wish)
{
    struct model_run run = {RUN_KEY__INIT, .outcome = OUTCOME__INIT, .wish = wish};
    run.key.job = key->job;
    run.key.attempt = key->attempt;
    run.key.submit_time = key->submit_time;
    g_array_append_val(agent->runs, run);
    return run_at(agent, agent->runs->len - 1);
}

static void report_end(struct model_agent *agent, struct model_run *run)
{
    Ended ended = ENDED__INIT;
    Report report = REPORT__INIT;
    ended.run = &run->key;
    ended.outcome = &run->outcome;
    report.what_case = REPORT__WHAT_ENDED;
    report.ended = &ended;
    run->is_running = false;
    if (agent->is_welcome)
        network_send(&agent->party, FRAME_REPORT, 0, &report);
}

static void check_alone(size_t wish)
{
    for (const struct model_agent *agent = world.agents; agent < world.agents + NODES; agent++) {
        for (size_t i = 0; i < agent->runs->len; i++) {
            const struct model_run *run = run_at(agent, i);
            if (run->is_running && run->wish == wish && !run->is_given_up)
                violate("job %u runs twice at once", run->key.job);
        }
    }
}

static void launch(struct model_agent *agent, const Launch *order)
{
    size_t index = g_ascii_strtoull(order->spec->name, NULL, 10);
    struct wish *wish = wish_at(index);
    g_autofree char *script = command_script(index);
    uint64_t attempt = UINT64_C(1) << MIN(order->run->attempt, 63);
    if (find(agent, order->run))
        return;
    if (order->script.len != strlen(script) ||
        memcmp(order->script.data, script, strlen(script)) != 0)
        violate("job %u was launched with another script", order->run->job);
    if (wish->attempts_started & attempt)
        violate("attempt %u of job %u started twice", order->run->attempt, order->run->job);
    /* A launch that was on its way to a node as that was given up is as good as running there. */
    bool is_given_up = agent->was_declared_down;
    if (wish->is_concluded && !is_given_up)
        violate("job %u runs again after it has ended", order->run->job);
    if (!is_given_up)
        check_alone(index);
    wish->attempts_started |= attempt;
    struct model_run *run = add(agent, order->run, index);
    run->is_running = true;
    run->is_given_up = is_given_up;
}

static void stop(struct model_agent *agent, const RunKey *key)
{
    struct model_run *run = find(agent, key);
    if (!run)
        (run = add(agent, key, SIZE_MAX))->outcome.fault = OUTCOME__FAULT__LOST;
    else if (run->is_running)
        run->outcome.signal = SIGTERM;
    report_end(agent, run);
}

static void forget(struct model_agent *agent, const RunKey *key)
{
    const struct model_run *run = find(agent, key);
    if (!run || run->is_running)
        return;
    if (!run->outcome.fault && !run->outcome.signal && !run->is_given_up)
        wish_at(run->wish)->is_concluded = true;
    g_array_remove_index(agent->runs, (guint)(run - run_at(agent, 0)));
}

static void receive(struct party *party, const struct frame *frame)
{
    struct model_agent *agent = (struct model_agent *)party;
    g_autoptr(Arena) arena = arena_create();
    const Order *order = arena_unpack(arena, &order__descriptor, frame->body, frame->length);
    if (order->what_case == ORDER__WHAT_WELCOME) {
        agent->is_welcome = !*order->welcome->refusal;
        for (size_t i = 0; i < agent->runs->len; i++) {
            if (!run_at(agent, i)->is_running)
                report_end(agent, run_at(agent, i));
        }
    } else if (order->what_case == ORDER__WHAT_LAUNCH) {
        launch(agent, order->launch);
    } else if (order->what_case == ORDER__WHAT_STOP) {
        stop(agent, order->stop->run);
    } else if (order->what_case == ORDER__WHAT_FORGET) {
        forget(agent, order->forget);
    }
}

static void say_hello(struct model_agent *agent)
{
    g_autoptr(Arena) arena = arena_create();
    Report report = REPORT__INIT;
    Hello *hello = report.hello = arena_message(arena, &hello__descriptor);
    report.what_case = REPORT__WHAT_HELLO;
    hello->cluster = "simulated";
    hello->node = agent->name;
    hello->machine = arena_message(arena, &machine__descriptor);
    hello->machine->boot_id = arena_printf(arena, "boot %u", agent->boots);
    for (size_t i = 0; i < agent->runs->len; i++)
        arena_append(arena, hello, runs, &run_at(agent, i)->key);
    agent->is_welcome = agent->was_declared_down = false;
    network_connect(&agent->party);
    network_send(&agent->party, FRAME_REPORT, 0, &report);
}

static void beat(struct model_agent *agent)
{
    Heartbeat heartbeat = HEARTBEAT__INIT;
    Report report = REPORT__INIT;
    report.what_case = REPORT__WHAT_HEARTBEAT;
    report.heartbeat = &heartbeat;
    network_send(&agent->party, FRAME_REPORT, 0, &report);
}

void agent_act(struct model_agent *agent)
{
    struct model_run *run = agent->runs->len ? run_at(agent, pick((int)agent->runs->len)) : NULL;
    if (!agent->party.link && !agent->is_cut_off) {
        say_hello(agent);
    } else if (run && run->is_running && (world.is_calm || pick(3) == 0)) {
        wish_at(run->wish)->successes++;
        report_end(agent, run);
    } else if (pick(4) == 0) {
        beat(agent);
    }
}

/* Its spool is gone too. */
void agent_reboot(struct model_agent *agent)
{
    network_hang_up(&agent->party);
    g_array_set_size(agent->runs, 0);
    agent->boots++;
    tally.reboots++;
}

void agent_init(struct model_agent *agent, char *name)
{
    *agent = (struct model_agent){.party.receive = receive,
                                  .runs = g_array_new(false, false, sizeof(struct model_run))};
    agent->name = name;
}
