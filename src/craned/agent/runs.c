/* The table of runs, their ends, and their recovery from the spool. */
#include <string.h>

#include "craned/agent/energy.h"
#include "craned/agent/gpu_energy.h"
#include "craned/agent/handle.h"
#include "craned/agent/plan.h"
#include "craned/agent/run.h"
#include "craned/agent/strays.h"
#include "craned/step/scratch.h"
#include "util/log.h"
#include "util/message.h"

#define STRAY_INTERVAL_MS 100
#define UNWANTED_PATIENCE_MS 60000 /* for processes that outlive SIGKILL */

unsigned run_key_hash(const void *data)
{
    const RunKey *key = data;
    return (key->job * 31 + key->attempt) * 65599 + key->step;
}

gboolean run_keys_equal(const void *left, const void *right)
{
    const RunKey *a = left, *b = right;
    return a->job == b->job && a->attempt == b->attempt && a->submit_time == b->submit_time &&
           a->step == b->step;
}

void run_enqueue(struct run *run, GQueue *queue)
{
    if (run->queue)
        g_queue_unlink(run->queue, &run->place);
    run->queue = queue;
    if (queue)
        g_queue_push_tail_link(queue, &run->place);
}

static uint64_t joules_now(const struct run *run)
{
    struct energy *energy = run->runs->node->energy;
    return energy ? energy_joules(energy, run->gpus) : 0;
}

uint64_t run_take_gpus(struct run *run, const Share *share)
{
    run->gpus = gpu_energy_held(run->runs->node, share);
    if (run->gpus)
        run->joules_before = joules_now(run);
    return run->gpus;
}

uint64_t run_joules(const struct run *run)
{
    uint64_t now = joules_now(run);
    return now - MIN(run->joules_before, now);
}

struct run *run_create(struct runs *runs, const RunKey *key)
{
    struct run *run = g_new(struct run, 1);
    *run = (struct run){.key = RUN_KEY__INIT, .runs = runs, .place.data = run, .slot = NO_SLOT};
    run->key.job = key->job;
    run->key.attempt = key->attempt;
    run->key.submit_time = key->submit_time;
    run->key.step = key->step;
    run->joules_before = joules_now(run);
    g_hash_table_insert(runs->table, &run->key, run);
    return run;
}

void run_stop_waiting(struct run *run)
{
    run_enqueue(run, NULL);
    g_clear_pointer(&run->early_commands, g_ptr_array_unref);
    g_clear_pointer(&run->arena, arena_destroy);
}

static void free_run(void *data)
{
    struct run *run = data;
    run_stop_waiting(run);
    g_free(run->outcome);
    g_free(run);
}

static void release_script(struct run *run)
{
    if (run->script_dir)
        spool_release_script(run->runs->spool, g_steal_pointer(&run->script_dir));
}

void run_remove(struct run *run)
{
    release_script(run);
    if (run->slot != NO_SLOT)
        spool_free_slot(run->runs->spool, run->slot);
    g_hash_table_remove(run->runs->table, &run->key);
}

static void report_end(struct run *run)
{
    Ended ended = ENDED__INIT;
    ended.run = &run->key;
    ended.outcome = run->outcome;
    run->runs->handlers->on_ended(&ended, run->runs->arg);
}

void run_end(struct run *run, const Outcome *outcome)
{
    run->outcome = message_clone(outcome);
    run->outcome->gpu_busy_us = run->gpu_busy_us;
    run->outcome->energy_joules = run_joules(run);
    run->outcome->max_gpu_memory_mib = run->max_gpu_memory_mib;
    if (outcome->fault)
        log_warning("job %u: %s", run->key.job, outcome->detail);
    else
        log_debug("job %u ended with %u:%u", run->key.job, outcome->exit_code, outcome->signal);
    run_stop_waiting(run);
    release_script(run);
    report_end(run);
}

void run_fail(struct run *run, Outcome__Fault fault, const char *detail)
{
    Outcome outcome = OUTCOME__INIT;
    outcome.fault = fault;
    outcome.detail = (char *)detail;
    outcome.exit_code = fault != OUTCOME__FAULT__LOST;
    outcome.end_time = time(NULL);
    run_end(run, &outcome);
}

static void on_outcome(void *holder, const Outcome *outcome, bool saved)
{
    struct run *run = holder;
    bool was_unwanted = run->queue == &run->runs->unwanted;
    if (saved)
        pool_give_back(g_steal_pointer(&run->supervisor));
    if (!run->outcome)
        run_end(run, outcome);
    if (run->runs->waiting.head)
        runs_dispatch(run->runs);
    if (run->runs->stays.head)
        runs_serve_stays(run->runs);
    if (was_unwanted)
        runs_serve_visitors(run->runs);
}

static void stop_awaiting_unwanted(uv_timer_t *timer)
{
    struct runs *runs = timer->data;
    while (runs->unwanted.head) {
        struct run *run = runs->unwanted.head->data;
        log_error("job %u has outlived SIGKILL, and other jobs start beside it", run->key.job);
        run_enqueue(run, NULL);
    }
    runs_dispatch(runs);
    runs_serve_visitors(runs);
}

void run_note_unwanted(struct run *run)
{
    if (run->outcome || run->arena || run->queue)
        return;
    run_enqueue(run, &run->runs->unwanted);
    uv_timer_start(run->runs->unwanted_timer, stop_awaiting_unwanted, UNWANTED_PATIENCE_MS, 0);
}

static GPtrArray *list_supervised(const struct runs *runs)
{
    GPtrArray *keys = g_ptr_array_new();
    g_autoptr(GList) all = g_hash_table_get_values(runs->table);
    for (GList *place = all; place; place = place->next)
        if (((struct run *)place->data)->supervisor)
            g_ptr_array_add(keys, &((struct run *)place->data)->key);
    return keys;
}

static void kill_strays(uv_timer_t *timer)
{
    struct runs *runs = timer->data;
    g_autoptr(GPtrArray) supervised = list_supervised(runs);
    bool cgroups_are_left = keeper_sweep(runs->node->keeper, supervised);
    for (GList *place = runs->orphaned.head, *next; place; place = next) {
        struct run *run = place->data;
        next = place->next;
        if ((run->session && strays_kill(run->session, run->uid)) ||
            keeper_has_cgroups(runs->node->keeper, &run->key))
            continue;
        if (run->session && run->key.step)
            scratch_sweep(&run->key, run->session, run->uid);
        run_fail(run, OUTCOME__FAULT__LOST,
                 run->session ? "its supervisor was killed" : "its node was restarted");
        ledger_end(spool_ledger(runs->spool), run->slot, run->outcome); /* or it is lost again */
    }
    if (!runs->orphaned.head && !cgroups_are_left)
        uv_timer_stop(timer);
}

static bool end_as_recorded(struct run *run)
{
    int ledger = spool_ledger(run->runs->spool);
    bool has_ended = ledger_stage(ledger, run->slot) == LEDGER_ENDED;
    Outcome *outcome = has_ended ? ledger_read_outcome(ledger, run->slot) : NULL;
    if (!outcome)
        return false;
    run_end(run, outcome);
    outcome__free_unpacked(outcome, NULL);
    return true;
}

/* For a run whose supervisor has gone. Returns false if it never started, and is dropped. */
static bool settle(struct run *run)
{
    struct runs *runs = run->runs;
    if (run->outcome || end_as_recorded(run))
        return true;
    /* The mark of its start may not have reached the disk before a reboot. */
    if (!run->key.step && run->session &&
        ledger_stage(spool_ledger(runs->spool), run->slot) == LEDGER_CLAIMED) {
        run_remove(run);
        return false;
    }
    run_enqueue(run, &runs->orphaned);
    uv_timer_start(runs->stray_timer, kill_strays, 0, STRAY_INTERVAL_MS);
    return true;
}

static void on_supervisor_loss(void *holder)
{
    struct run *run = holder;
    struct runs *runs = run->runs;
    run->supervisor = NULL;
    if (!settle(run))
        runs->handlers->on_dropped(runs->arg);
}

static bool recover(uint32_t slot, const Claim *claim, void *arg, GError **error)
{
    struct runs *runs = arg;
    if (g_hash_table_contains(runs->table, claim->run)) {
        spool_free_slot(runs->spool, slot);
        return true;
    }
    struct run *run = run_create(runs, claim->run);
    run->slot = slot;
    run->uid = claim->uid;
    run->gpus = claim->gpus;
    run->dialect = plan_find_dialect(runs->node, claim->dialect);
    if (end_as_recorded(run))
        return true;
    if (!run->key.step)
        run->script_dir = spool_hold_script_dir(runs->spool, claim->script_dir);
    if (strcmp(claim->boot_id, spool_epoch(runs->spool)) != 0)
        return true;
    run->session = (pid_t)claim->supervisor;
    return pool_adopt(runs->pool, run->session, run, &run->supervisor, error);
}

/* No run is settled until every one holds its script, which it may share. */
static bool recover_all(struct runs *runs, GError **error)
{
    if (!spool_recover(runs->spool, recover, runs, error))
        return false;
    g_autoptr(GList) all = g_hash_table_get_values(runs->table);
    for (GList *place = all; place; place = place->next)
        if (!((struct run *)place->data)->supervisor)
            settle(place->data);
    uv_timer_start(runs->stray_timer, kill_strays, 0, STRAY_INTERVAL_MS); /* for unknown cgroups */
    return true;
}

void runs_describe(const struct runs *runs, Arena *arena, Hello *hello)
{
    hello->machine->boot_id = arena_strdup(arena, spool_epoch(runs->spool));
    g_autoptr(GList) keys = g_hash_table_get_keys(runs->table);
    for (GList *key = keys; key; key = key->next)
        arena_append(arena, hello, runs, key->data);
}

void runs_note_gpu_use(struct runs *runs, const GpuSurvey *survey, uint64_t elapsed_us)
{
    g_autoptr(GList) all = g_hash_table_get_values(runs->table);
    for (GList *place = all; place; place = place->next) {
        struct run *run = place->data;
        struct gpu_use use = survey_use(survey, (uint32_t)run->session);
        run->gpu_busy_us += elapsed_us * use.busy_percent / 100;
        run->max_gpu_memory_mib = MAX(run->max_gpu_memory_mib, use.memory_mib);
    }
}

void runs_repeat_ends(struct runs *runs)
{
    g_autoptr(GList) all = g_hash_table_get_values(runs->table);
    for (GList *place = all; place; place = place->next) {
        struct run *run = place->data;
        if (run->outcome)
            report_end(run);
        else if (run->is_stuck)
            runs->handlers->on_stuck(&run->key, false, runs->arg);
    }
}

bool runs_are_idle(const struct runs *runs)
{
    g_autoptr(GPtrArray) supervised = list_supervised(runs);
    return !supervised->len;
}

void runs_drop_unstarted(struct runs *runs)
{
    while (runs->waiting.head)
        run_remove(runs->waiting.head->data);
    while (runs->nameless.head)
        run_remove(runs->nameless.head->data);
}

static void on_copying(const RunKey *job, void *arg)
{
    const struct runs *runs = arg;
    if (runs->handlers->on_copying)
        runs->handlers->on_copying(job, runs->arg);
}

static void on_news(void *holder, const Event *event)
{
    struct run *run = holder;
    const struct runs *runs = run->runs;
    Opened opened = OPENED__INIT;
    if (event->what_case == EVENT__WHAT_OPENED && runs->handlers->on_opened) {
        opened.run = &run->key;
        opened.failure = event->opened;
        runs->handlers->on_opened(&opened, runs->arg);
    } else if (event->what_case == EVENT__WHAT_STUCK && runs->handlers->on_stuck) {
        run->is_stuck = true;
        runs->handlers->on_stuck(&run->key, true, runs->arg);
    }
}

static void on_name(void *arg)
{
    runs_retry_nameless(arg);
    runs_serve_visitors(arg);
    runs_serve_stays(arg);
}

struct runs *runs_create(uv_loop_t *loop, const struct node *node,
                         const struct runs_handlers *handlers, void *arg, GError **error)
{
    static const struct pool_handlers pool_handlers = {
        runs_dispatch, runs_fail_waiting, on_outcome, on_supervisor_loss, NULL, on_news};
    static const struct pool_handlers step_handlers = {runs_serve_visitors, runs_refuse_visitors,
                                                       on_outcome,          on_supervisor_loss,
                                                       on_copying,          on_news};
    static const struct pool_handlers stay_handlers = {
        runs_serve_stays, runs_fail_stays, on_outcome, on_supervisor_loss, NULL, on_news};
    struct spool *spool = spool_open(node->spool_dir, error);
    if (!spool)
        return NULL;
    struct runs *runs = g_new(struct runs, 1);
    *runs = (struct runs){
        .node = node,
        .handlers = handlers,
        .arg = arg,
        .table = g_hash_table_new_full(run_key_hash, run_keys_equal, NULL, free_run),
        .early = g_hash_table_new_full(run_key_hash, run_keys_equal, NULL, g_free),
        .spool = spool,
        .pool =
            pool_create(loop, node->supervisor_program, spool_dir_fd(spool), &pool_handlers, runs),
        .step_pool = pool_create(loop, node->step_supervisor_program, spool_dir_fd(spool),
                                 &step_handlers, runs),
        .spent = spent_open(spool_dir_fd(spool), error),
        .owners = owners_create(loop, on_name, runs),
        .stray_timer = handle_create_timer(loop, runs),
        .unwanted_timer = handle_create_timer(loop, runs),
    };
    if (node->stay_supervisor_program)
        runs->stay_pool = pool_create(loop, node->stay_supervisor_program, spool_dir_fd(spool),
                                      &stay_handlers, runs);
    if (!runs->spent || !recover_all(runs, error) || !pool_provide(runs->pool, 1, error)) {
        runs_destroy(runs);
        return NULL;
    }
    return runs;
}

void runs_destroy(struct runs *runs)
{
    g_hash_table_unref(runs->table);
    g_hash_table_unref(runs->early);
    handle_destroy(runs->stray_timer);
    handle_destroy(runs->unwanted_timer);
    owners_destroy(runs->owners);
    pool_destroy(runs->pool);
    pool_destroy(runs->step_pool);
    g_clear_pointer(&runs->stay_pool, pool_destroy);
    g_queue_clear_full(&runs->visitors, (GDestroyNotify)visitor_destroy);
    g_clear_pointer(&runs->spent, spent_close);
    spool_close(runs->spool);
    g_free(runs);
}
