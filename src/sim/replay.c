#include "sim/replay.h"

#include <math.h>

#include "ctld/policy/nodes.h"
#include "ctld/policy/runs.h"
#include "ctld/policy/steer/steer.h"
#include "ctld/policy/submit.h"
#include "ctld/state/state.h"
#include "sim/machine.h"
#include "sim/members.h"
#include "sim/request.h"
#include "util/error.h"
#include "util/treap.h"

enum {
    ARRIVALS_PER_PROGRESS = 4096,
    /* When nothing has arrived or run for so long, the jobs that still wait are given up. */
    PATIENCE_SECONDS = 30 * 24 * 3600,
};
#define NO_BUDGET (INT64_C(1) << 50)

/* A job that the controller has taken. */
struct actor {
    uint32_t index;           /* in the trace */
    uint32_t ran;             /* seconds of this run, before `since` */
    int64_t since;            /* when it last started or resumed */
    struct treap_node ending; /* while it is running */
    int64_t due;
    double left; /* of its run time in the trace, at `since` */
    double pace; /* see forms_pace */
    bool awaits_boot;
};

struct stage {
    const struct replay_setup *setup;
    struct replay *replay;
    struct state *state;
    struct policy *policy;
    Arena *scratch;
    GHashTable *uids;
    struct actor *actors; /* by id */
    struct treap endings; /* actors, soonest first */
    size_t arrived;
    int64_t now;
    int64_t last_event;
    struct mains mains;
};

static int compare_endings(const struct treap_node *left, const struct treap_node *right,
                           void *arg G_GNUC_UNUSED)
{
    const struct actor *a = TREAP_OWNER(left, struct actor, ending);
    const struct actor *b = TREAP_OWNER(right, struct actor, ending);
    if (a->due != b->due)
        return a->due < b->due ? -1 : 1;
    return (a > b) - (a < b);
}

static void expect_end(struct stage *stage, struct actor *actor, uint32_t after)
{
    actor->since = stage->now;
    actor->due = stage->now + after;
    treap_insert(&stage->endings, &actor->ending, compare_endings, NULL);
}

static uint32_t time_needed(const struct actor *actor)
{
    return (uint32_t)CLAMP(ceil(actor->left * actor->pace - 1e-6), 0, UINT32_MAX);
}

static void halt(struct stage *stage, struct actor *actor)
{
    if (!treap_is_linked(&actor->ending))
        return;
    uint32_t seconds = (uint32_t)(stage->now - actor->since);
    treap_remove(&stage->endings, &actor->ending);
    actor->ran += seconds;
    actor->left -= seconds / actor->pace;
    stage->replay->cpu_seconds += (double)seconds * stage->replay->fates[actor->index].cpus;
}

static double pace_of(const struct stage *stage, const struct actor *actor)
{
    const struct replay_setup *setup = stage->setup;
    if (!setup->mix.moldable_percent && !setup->mix.coscheduled_percent)
        return 1;
    return forms_pace(stage->state, state_job(stage->state, (uint32_t)(actor - stage->actors)),
                      trace_job(setup->trace, actor->index), actor->index);
}

static void follow_partners(struct stage *stage)
{
    GHashTableIter running;
    g_hash_table_iter_init(&running, stage->state->active_jobs);
    for (struct job *job; g_hash_table_iter_next(&running, (void **)&job, NULL);) {
        struct actor *actor = &stage->actors[job->id];
        if (!job->placement->most_slowdown || !treap_is_linked(&actor->ending) ||
            job->progress.completing)
            continue;
        double pace = pace_of(stage, actor);
        if (!islessgreater(pace, actor->pace))
            continue;
        halt(stage, actor);
        actor->pace = pace;
        expect_end(stage, actor, time_needed(actor));
    }
}

static void on_start(struct stage *stage, const JobStarted *started)
{
    struct actor *actor = &stage->actors[started->job];
    struct fate *fate = &stage->replay->fates[actor->index];
    fate->start = stage->now;
    fate->cpus = started->placement->allocation->cpus;
    actor->ran = 0;
    actor->left = trace_job(stage->setup->trace, actor->index)->run_time;
    actor->pace = pace_of(stage, actor);
    actor->awaits_boot = started->duties & DUTY_BOOT;
    if (!actor->awaits_boot)
        expect_end(stage, actor, time_needed(actor));
}

static void on_duties(struct stage *stage, const DutiesLeft *left)
{
    struct actor *actor = &stage->actors[left->job];
    if (!actor->awaits_boot || (left->duties & DUTY_BOOT))
        return;
    actor->awaits_boot = false;
    stage->replay->fates[actor->index].start = stage->now;
    if (state_job(stage->state, left->job)->progress.state == JOB_STATE__RUNNING)
        expect_end(stage, actor, time_needed(actor));
}

static void on_end(struct stage *stage, const JobEnded *ended)
{
    struct actor *actor = &stage->actors[ended->job];
    struct fate *fate = &stage->replay->fates[actor->index];
    halt(stage, actor);
    fate->end = stage->now;
    fate->run_time = actor->ran;
    if (stage->mains.model)
        stage->replay->meter = mains_read(&stage->mains, stage->now);
    if (ended->state == JOB_STATE__PENDING)
        fate->cpus = 0;
    else if (fate->cpus && time_needed(actor))
        stage->replay->cut_short++;
}

static void observe(const Record *record, void *arg)
{
    struct stage *stage = arg;
    if (record->what_case == RECORD__WHAT_STARTED) {
        on_start(stage, record->started);
    } else if (record->what_case == RECORD__WHAT_ENDED) {
        on_end(stage, record->ended);
    } else if (record->what_case == RECORD__WHAT_DUTIES_LEFT) {
        on_duties(stage, record->duties_left);
    } else if (record->what_case == RECORD__WHAT_STOPPING) {
        stage->actors[record->stopping->job].awaits_boot = false;
        halt(stage, &stage->actors[record->stopping->job]);
        expect_end(stage, &stage->actors[record->stopping->job], 0);
    } else if (record->what_case == RECORD__WHAT_PAUSED) {
        struct actor *actor = &stage->actors[record->paused->job];
        halt(stage, actor);
        if (!record->paused->paused && !actor->awaits_boot)
            expect_end(stage, actor, time_needed(actor));
    }
}

static struct record_place discard(const Record *record G_GNUC_UNUSED, void *arg G_GNUC_UNUSED)
{
    return (struct record_place){0};
}

static void switch_node(const struct node *node, enum node_switch how, void *arg)
{
    struct stage *stage = arg;
    mains_switch(&stage->mains, node, how, stage->now);
}

static void connect_node(struct stage *stage, const struct node *node)
{
    Machine machine = MACHINE__INIT;
    Hello hello = HELLO__INIT;
    hello.machine = &machine;
    hello.node = node->config->name;
    nodes_register(stage->policy, node, &hello);
}

static void connect_nodes(struct stage *stage)
{
    for (size_t i = 0; i < stage->state->nodes->len; i++)
        connect_node(stage, stage->state->nodes->pdata[i]);
}

static void connect_booted_nodes(struct stage *stage)
{
    for (char *name; (name = mains_take_booted(&stage->mains, stage->now)); g_free(name))
        connect_node(stage, state_node(stage->state, name));
}

static bool offer(struct stage *stage, size_t index, const struct trace_job *job, GError **error)
{
    uint32_t uid = GPOINTER_TO_UINT(g_hash_table_lookup(stage->uids, job->user));
    struct caller caller = {uid, uid, .groups = (const char *[]){NULL}};
    Submit *request = request_of(stage->setup, job, stage->scratch);
    Submitted submitted = SUBMITTED__INIT;
    if (!request)
        return fail(error, "its constraint is malformed");
    forms_request(stage->setup->mix, stage->setup->cluster, job, index, request->spec,
                  stage->scratch);
    if (!submit_job(stage->policy, &caller, request, &submitted, &(const char *){NULL}, error))
        return false;
    stage->actors[submitted.job].index = (uint32_t)index;
    stage->replay->fates[index].predicted = request->spec->predicted_time;
    return true;
}

static void submit(struct stage *stage, size_t index)
{
    struct trace_job job = *trace_job(stage->setup->trace, index);
    g_autoptr(GError) error = NULL;
    bool taken = offer(stage, index, &job, &error);
    if (!taken && job.may_spread) {
        job.nodes = 0;
        g_clear_error(&error);
        taken = offer(stage, index, &job, &error);
    }
    if (!taken)
        omissions_count(stage->replay->omissions, error->message, job.line);
    arena_clear(stage->scratch);
}

static const struct actor *first_to_end(const struct stage *stage)
{
    return TREAP_OWNER(stage->endings.first, struct actor, ending);
}

static int64_t next_end(const struct stage *stage)
{
    const struct actor *actor = first_to_end(stage);
    return actor ? actor->due : TIME_NEVER;
}

static int64_t next_arrival(const struct stage *stage)
{
    const struct trace *trace = stage->setup->trace;
    return stage->arrived < trace->jobs->len ? trace_job(trace, stage->arrived)->arrival
                                             : TIME_NEVER;
}

static void play_second(struct stage *stage)
{
    const struct replay_setup *setup = stage->setup;
    Outcome outcome = OUTCOME__INIT;
    policy_set_time(stage->policy, stage->now);
    if (stage->mains.model)
        connect_booted_nodes(stage);
    while (next_end(stage) <= stage->now) {
        uint32_t id = (uint32_t)(first_to_end(stage) - stage->actors);
        runs_end(stage->policy, state_job(stage->state, id), &outcome);
    }
    while (next_arrival(stage) <= stage->now) {
        submit(stage, stage->arrived++);
        if (setup->progress && stage->arrived % ARRIVALS_PER_PROGRESS == 0)
            setup->progress(stage->arrived, setup->arg);
    }
    policy_run(stage->policy);
    if (setup->mix.coscheduled_percent)
        follow_partners(stage);
}

/* While no job waits, the policy's timers can change nothing but power before the next input. */
static void play(struct stage *stage)
{
    for (;;) {
        int64_t end = next_end(stage), arrival = next_arrival(stage);
        int64_t input = MIN(end, arrival), timer = policy_next_run(stage->policy);
        bool is_idle = end == TIME_NEVER && !stage->state->waiting_jobs &&
                       !g_hash_table_size(stage->state->active_jobs);
        if (stage->mains.model) {
            is_idle &= input == TIME_NEVER;
            timer = MIN(timer, mains_next_boot(&stage->mains));
        }
        int64_t next = is_idle ? input : MIN(input, timer);
        if (next == TIME_NEVER ||
            (next < input && input == TIME_NEVER && next > stage->last_event + PATIENCE_SECONDS))
            return;
        if (next < input && end == TIME_NEVER && next > stage->last_event + PATIENCE_SECONDS &&
            !stage->mains.model)
            next = input;
        stage->now = MAX(stage->now, next);
        stage->last_event = next == input ? stage->now : stage->last_event;
        play_second(stage);
    }
}

static void count_stranded(struct stage *stage)
{
    FOR_EACH_JOB (job, stage->state->jobs) {
        uint32_t index = stage->actors[job->id].index;
        if (job_has_ended(job))
            continue;
        stage->replay->fates[index].cpus = 0;
        omissions_count(stage->replay->omissions,
                        "it never started: a limit or its partition kept it waiting",
                        trace_job(stage->setup->trace, index)->line);
    }
}

static void stage_clear(struct stage *stage)
{
    policy_destroy(stage->policy);
    state_destroy(stage->state);
    g_clear_pointer(&stage->uids, g_hash_table_unref);
    g_clear_pointer(&stage->replay, replay_destroy);
    mains_clear(&stage->mains);
    g_free(stage->actors);
    arena_destroy(stage->scratch);
}

struct replay *replay_run(const struct replay_setup *setup, GError **error)
{
    size_t count = setup->trace->jobs->len;
    __attribute__((cleanup(stage_clear))) struct stage stage = {
        setup,
        g_new(struct replay, 1),
        state_create(),
        .scratch = arena_create(),
        .actors = g_new0(struct actor, count + 1),
        .now = count ? trace_job(setup->trace, 0)->arrival : 0,
        .mains = {setup->power},
    };
    *stage.replay = (struct replay){g_new0(struct fate, count + 1), omissions_create(),
                                    .cpus = machine_cpus(setup->cluster)};
    stage.last_event = stage.now;
    stage.policy =
        policy_create(stage.state, (struct policy_host){discard, observe, &stage}, stage.now);
    stage.policy->budget = (struct budget){NO_BUDGET, NO_BUDGET};
    if (setup->power)
        policy_set_agency(stage.policy, (struct policy_agency){.switch_node = switch_node});
    if (!policy_configure(stage.policy, setup->cluster, error))
        return NULL;
    steer_attach(stage.policy, setup->adviser);
    stage.uids = members_enrol(stage.policy, setup->trace, setup->accounts);
    connect_nodes(&stage);
    play(&stage);
    count_stranded(&stage);
    return g_steal_pointer(&stage.replay);
}

void replay_destroy(struct replay *replay)
{
    g_array_unref(replay->omissions);
    g_free(replay->fates);
    g_free(replay);
}
