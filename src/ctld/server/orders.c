#include "ctld/server/orders.h"

#include <signal.h>
#include <string.h>

#include "ctld/policy/preempt/rules.h"
#include "ctld/policy/runs.h"
#include "ctld/policy/steps.h"
#include "ctld/server/outbox.h"
#include "proto/credential.h"

/* A job's script, or one of its steps. */
struct run {
    struct server *server;
    const struct job *job;
    const Step *step;
    RunKey key;
    struct peer *only; /* if not NULL, no other agent is told */
    const char *among; /* likewise, a host list */
};

static struct run run_of(struct server *server, const struct job *job, const Step *step)
{
    struct run run = {server, job, step, .key = runs_key(job)};
    run.key.step = step ? step->id + 1 : 0;
    return run;
}

struct delivery {
    struct server *server;
    const Order *order;
    bool complete;
    GHashTable *chosen; /* if not NULL, other nodes are passed over */
};

static void deliver(struct node *node, void *arg)
{
    struct delivery *delivery = arg;
    if (delivery->chosen && !g_hash_table_contains(delivery->chosen, node))
        return;
    struct peer *agent = g_hash_table_lookup(delivery->server->agents, node->config->name);
    if (agent)
        outbox_order(delivery->server, agent, delivery->order);
    else
        delivery->complete = false;
}

static bool send_to(struct server *server, const char *nodes, const Order *order)
{
    struct delivery delivery = {server, order, .complete = true};
    state_visit_nodes(server->state, nodes, deliver, &delivery);
    return delivery.complete;
}

static void note_node(struct node *node, void *set)
{
    g_hash_table_add(set, node);
}

static bool send_among(const struct run *run, const Order *order)
{
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    state_visit_nodes(run->server->state, run->among, note_node, chosen);
    struct delivery delivery = {run->server, order, .complete = true, .chosen = chosen};
    state_visit_nodes(run->server->state, run->step->allocation->nodes, deliver, &delivery);
    return delivery.complete;
}

static bool send_order(const struct run *run, const Order *order)
{
    if (run->among)
        return send_among(run, order);
    if (run->only)
        outbox_order(run->server, run->only, order);
    return run->only || send_to(run->server,
                                run->step ? run->step->allocation->nodes
                                          : run->job->placement->allocation->batch_node,
                                order);
}

static Stop__Cause cause_of(const struct run *run)
{
    const Progress *progress = &run->job->progress;
    JobState of_step = run->step ? run->step->stopping : JOB_STATE__PENDING;
    if (of_step == JOB_STATE__CANCELLED)
        return STOP__CAUSE__STEP_ONLY;
    if (progress->reason == REASON__NODE_DOWN || of_step == JOB_STATE__NODE_FAILED)
        return STOP__CAUSE__NODE_FAILED;
    if (progress->reason == REASON__PREEMPTION && !progress->script_ended)
        return STOP__CAUSE__PREEMPTED;
    if (progress->state == JOB_STATE__TIMED_OUT || of_step == JOB_STATE__TIMED_OUT)
        return STOP__CAUSE__TIME_LIMIT;
    if (progress->state == JOB_STATE__PENDING)
        return STOP__CAUSE__REQUEUED;
    return progress->state == JOB_STATE__CANCELLED ? STOP__CAUSE__CANCELLED
                                                   : STOP__CAUSE__JOB_ENDED;
}

static void order_stop(struct run *run)
{
    Stop stop = STOP__INIT;
    stop.run = &run->key;
    stop.cause = cause_of(run);
    stop.by_uid = run->job->progress.ended_by;
    send_order(run, &ORDER(STOP, stop, &stop));
}

static void order_pause(struct run *run)
{
    Pause pause = PAUSE__INIT;
    pause.run = &run->key;
    pause.paused = run->job->progress.state == JOB_STATE__SUSPENDED;
    /* A launcher or a terminal's job must be able to pass it on. */
    bool passes_on = job_is_stopped(run->job) &&
                     (run->job->placement->allocation->cpus > 1 || !job_has_script(run->job));
    if (passes_on || (job_is_set_aside(run->job) &&
                      (run->job->progress.run_time_before_suspend ||
                       run->job->placement->suspension == SUSPENSION__FOR_PREEMPTOR)))
        pause.grace = run->server->state->cluster->launch->suspend_grace;
    send_order(run, &ORDER(PAUSE, pause, &pause));
}

static void order_each_run(struct server *server, const struct job *job,
                           void (*order)(struct run *))
{
    for (size_t i = !job_runs_script(job); i <= job_step_count(job); i++) {
        struct run run = run_of(server, job, i ? job->steps->pdata[i - 1] : NULL);
        order(&run);
    }
}

static bool order_signal(struct run run, uint32_t signal, SignalTarget target)
{
    Signal message = SIGNAL__INIT;
    message.run = &run.key;
    message.signal = signal;
    message.target = target;
    return send_order(&run, &ORDER(SIGNAL, signal, &message));
}

bool orders_signal_step(struct server *server, const struct job *job, const Step *step,
                        uint32_t signal, const char *nodes)
{
    struct run run = run_of(server, job, step);
    run.among = *nodes ? nodes : NULL;
    return order_signal(run, signal, SIGNAL_TARGET__STEPS);
}

bool orders_signal(struct server *server, const struct job *job, uint32_t signal,
                   SignalTarget target)
{
    bool complete = target == SIGNAL_TARGET__STEPS || !job_runs_script(job) ||
                    order_signal(run_of(server, job, NULL), signal, target);
    for (size_t i = 0; target != SIGNAL_TARGET__SCRIPT && i < job_step_count(job); i++)
        complete = orders_signal_step(server, job, job->steps->pdata[i], signal, "") && complete;
    return complete;
}

/* With no script, it goes to the first node of the oldest step. */
bool orders_notify(struct server *server, const struct job *job, const char *text)
{
    if (!job_runs_script(job) && !job->steps)
        return true;
    struct run run = run_of(server, job, job_runs_script(job) ? NULL : job->steps->pdata[0]);
    Notice notice = NOTICE__INIT;
    notice.run = &run.key;
    notice.text = (char *)text;
    return send_to(server,
                   (run.step ? run.step->allocation : job->placement->allocation)->batch_node,
                   &ORDER(NOTICE, notice, &notice));
}

static void order_launch(struct server *server, const struct job *job)
{
    struct peer *agent =
        g_hash_table_lookup(server->agents, job->placement->allocation->batch_node);
    if (agent && job_runs_script(job))
        outbox_launch(server, agent, job);
}

static void follow_duties(struct server *server, const struct job *job)
{
    if (job->progress.completing)
        return;
    order_launch(server, job);
    if (job->progress.state == JOB_STATE__SUSPENDED)
        order_each_run(server, job, order_pause);
}

static void order_warning(struct server *server, const struct job *job)
{
    const Warning *warning = job_spec(job)->warning;
    orders_signal(server, job, warning->signal,
                  warning->script_only ? SIGNAL_TARGET__SCRIPT : SIGNAL_TARGET__STEPS);
}

/* The script itself hears nothing until the grace has run out. */
static void order_notice_of_grace(struct server *server, const struct job *job)
{
    if (!job->placement->stop_time || rules_owe_warning(server->state, job))
        return;
    orders_signal(server, job, SIGCONT, SIGNAL_TARGET__STEPS);
    orders_signal(server, job, SIGTERM, SIGNAL_TARGET__STEPS);
}

struct probe {
    uint64_t due_ms;
    RunKey key;
    char nodes[];
};

static void plan_probe(const struct run *run, const char *nodes)
{
    struct probe *probe = g_malloc(sizeof *probe + strlen(nodes) + 1);
    probe->due_ms = uv_now(run->server->loop) + (CREDENTIAL_LIFE_SECONDS + 1) * UINT64_C(1000);
    probe->key = run->key;
    memcpy(probe->nodes, nodes, strlen(nodes) + 1);
    g_queue_push_tail(&run->server->probes, probe);
}

void orders_send_probes(struct server *server)
{
    for (struct probe *probe;
         (probe = g_queue_peek_head(&server->probes)) && probe->due_ms <= uv_now(server->loop);) {
        if (steps_find(server->state, &probe->key))
            send_to(server, probe->nodes, &ORDER(PROBE, probe, &probe->key));
        g_free(g_queue_pop_head(&server->probes));
    }
}

void orders_probe_step(struct server *server, const struct job *job, const Step *step)
{
    struct run run = run_of(server, job, step);
    send_order(&run, &ORDER(PROBE, probe, &run.key));
}

static void follow_step(struct server *server, const Record *record, uint32_t id, uint32_t step_id)
{
    const struct job *job = state_job(server->state, id);
    struct run run = run_of(server, job, job_step(job, step_id));
    run.key.step = step_id + 1;
    if (record->what_case == RECORD__WHAT_STEP_STARTED)
        plan_probe(&run, record->step_started->allocation->nodes);
    else if (record->what_case == RECORD__WHAT_STEP_STOPPING)
        order_stop(&run);
    else
        send_to(server, record->step_ended->nodes, &ORDER(FORGET, forget, &run.key));
}

void orders_follow(struct server *server, const Record *record)
{
    const struct state *state = server->state;
    switch (record->what_case) {
    case RECORD__WHAT_STARTED:
        order_launch(server, state_job(state, record->started->job));
        break;
    case RECORD__WHAT_DUTIES_LEFT:
        follow_duties(server, state_job(state, record->duties_left->job));
        break;
    case RECORD__WHAT_STOPPING:
        order_each_run(server, state_job(state, record->stopping->job), order_stop);
        break;
    case RECORD__WHAT_PAUSED:
        order_each_run(server, state_job(state, record->paused->job), order_pause);
        break;
    case RECORD__WHAT_PREEMPTED:
        order_notice_of_grace(server, state_job(state, record->preempted->job));
        break;
    case RECORD__WHAT_WARNED:
        order_warning(server, state_job(state, record->warned));
        break;
    case RECORD__WHAT_STEP_STARTED:
        follow_step(server, record, record->step_started->job, record->step_started->id);
        break;
    case RECORD__WHAT_STEP_STOPPING:
        follow_step(server, record, record->step_stopping->job, record->step_stopping->step);
        break;
    case RECORD__WHAT_STEP_ENDED:
        follow_step(server, record, record->step_ended->job, record->step_ended->step);
        break;
    default:
        break;
    }
}

static void repeat_for(struct run run, struct peer *agent, bool is_known)
{
    run.only = agent;
    if (run.job->progress.completing || (run.step && run.step->stopping != JOB_STATE__PENDING)) {
        order_stop(&run);
        return;
    }
    if (run.step)
        plan_probe(&run, agent->node);
    else if (!is_known)
        order_launch(run.server, run.job);
    if (run.job->progress.suspend_time || run.server->setup.site->pauses_cut_off_jobs)
        order_pause(&run);
}

void orders_repeat(struct server *server, struct peer *agent, const struct job *job,
                   bool knows_script)
{
    RunKey key = runs_key(job);
    if (runs_find(server->state, &key, agent->node))
        repeat_for(run_of(server, job, NULL), agent, knows_script);
    for (size_t i = 0; i < job_step_count(job); i++) {
        if (steps_await(server->policy, job->steps->pdata[i], agent->node))
            repeat_for(run_of(server, job, job->steps->pdata[i]), agent, false);
    }
}
