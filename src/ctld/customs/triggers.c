#include "ctld/customs/triggers.h"

#include "ctld/customs/node_news.h"
#include "ctld/policy/emit.h"
#include "ctld/server/follower.h"
#include "model/site.h"
#include "util/log.h"
#include "util/message.h"

#define BIT(event) (1U << TRIGGER__EVENT__##event)

enum {
    GATHERING_SECONDS = 15,
    MAX_NEWS = 1 << 20,
};

struct triggers {
    struct customs *customs;
    GHashTable *nodes; /* see node_news.h; NULL until the first turn */
    GArray *news;
    uint32_t events; /* bits of those that are about no node or job */
    uint32_t lapses; /* ACCOUNTING_LOST and DATABASE_LOST, while they last */
    bool has_met_accounting;
    int64_t looked_at;
    int64_t gathers_until;
    int64_t next_idle_look;
};

static uint32_t events_of_start(const struct server_setup *setup)
{
    bool is_first = !setup->succession || site_rank_here(setup->site) == 0;
    return is_first ? BIT(CONTROLLER_STARTED) | BIT(CONTROLLER_LEADS)
                    : BIT(CONTROLLER_FAILED) | BIT(STANDBY_LEADS);
}

struct triggers *triggers_create(struct customs *customs)
{
    struct triggers *triggers = g_new(struct triggers, 1);
    *triggers = (struct triggers){customs, .news = g_array_new(false, false, sizeof(struct news)),
                                  .events = events_of_start(&customs->server->setup)};
    return triggers;
}

void triggers_destroy(struct triggers *triggers)
{
    g_clear_pointer(&triggers->nodes, g_hash_table_unref);
    g_array_unref(triggers->news);
    g_free(triggers);
}

void triggers_note(struct triggers *triggers, Trigger__Event event)
{
    triggers->events |= 1U << event;
}

/* News from before a trigger was set is not for it, unless a program may be setting it again. */
static GArray *news_to_fill(const struct triggers *triggers)
{
    const struct server *server = triggers->customs->server;
    bool is_wanted =
        g_tree_nnodes(server->state->triggers) || server->policy->now < triggers->gathers_until;
    return is_wanted && triggers->news->len < MAX_NEWS ? triggers->news : NULL;
}

void triggers_follow(struct triggers *triggers, const Record *record)
{
    const struct state *state = triggers->customs->server->state;
    if (record->what_case == RECORD__WHAT_CONFIGURED)
        triggers_note(triggers, TRIGGER__EVENT__RECONFIGURED);
    if (record->what_case == RECORD__WHAT_TRIGGER && !record->trigger->removed &&
        !record->trigger->permanent)
        triggers->next_idle_look = 0;
    if (record->what_case == RECORD__WHAT_NODE_STATUS && triggers->nodes)
        node_news_follow(triggers->nodes, state_node(state, record->node_status->name),
                         news_to_fill(triggers));
}

static void look_at_accounting(struct triggers *triggers)
{
    const struct server *server = triggers->customs->server;
    bool is_present = follower_is_present(server);
    triggers->has_met_accounting |= is_present;
    uint32_t lapses = !is_present && triggers->has_met_accounting ? BIT(ACCOUNTING_LOST) : 0;
    lapses |= is_present ? (follower_has_problem(server) ? BIT(DATABASE_LOST) : 0)
                         : triggers->lapses & BIT(DATABASE_LOST);
    uint32_t over = triggers->lapses & ~lapses;
    triggers->events |= (lapses & ~triggers->lapses) |
                        (over & BIT(ACCOUNTING_LOST) ? BIT(ACCOUNTING_BACK) : 0) |
                        (over & BIT(DATABASE_LOST) ? BIT(DATABASE_BACK) : 0);
    triggers->lapses = lapses;
}

static void pull(Trigger *trigger, Trigger__Event cause, int64_t due)
{
    trigger->cause = cause;
    trigger->due_time = MAX(due, 1);
}

/* An array has ended when its last task has. */
static bool has_job_ended(const struct state *state, uint32_t id)
{
    const struct array *array = state_array(state, id);
    const struct job *job = state_job(state, id);
    return array ? array_has_ended(array) : !job || job_has_ended(job);
}

static void pull_for_job(const struct policy *policy, Trigger *trigger)
{
    const struct job *job = state_job(policy->state, trigger->job);
    if ((trigger->events & BIT(JOB_ENDED)) && has_job_ended(policy->state, trigger->job))
        pull(trigger, TRIGGER__EVENT__JOB_ENDED, policy->now + trigger->offset);
    if (!(trigger->events & BIT(JOB_TIME_LIMIT)) || !job || !job->placement)
        return;
    bool has_timed_out = job->progress.state == JOB_STATE__TIMED_OUT;
    int64_t limit = has_timed_out                               ? job->progress.end_time
                    : job->progress.state == JOB_STATE__RUNNING ? job_limit_time(job)
                                                                : TIME_NEVER;
    if (limit != TIME_NEVER && (has_timed_out || limit + trigger->offset <= policy->now))
        pull(trigger, TRIGGER__EVENT__JOB_TIME_LIMIT, limit + trigger->offset);
}

static void add_to_set(struct node *node, void *set)
{
    g_hash_table_add(set, node);
}

static void gather_news(const struct triggers *triggers, Trigger *trigger, GHashTable *wanted,
                        GPtrArray *nodes)
{
    const struct policy *policy = triggers->customs->server->policy;
    for (guint i = 0; i < triggers->news->len; i++) {
        const struct news *item = &g_array_index(triggers->news, struct news, i);
        if (item->job != trigger->job || !(trigger->events & 1U << item->event))
            continue;
        struct node *node = state_node(policy->state, item->node);
        if (!node || (wanted && !g_hash_table_contains(wanted, node)))
            continue;
        g_ptr_array_add(nodes, node);
        pull(trigger, item->event, policy->now + trigger->offset);
    }
}

static void gather_idle(const struct server *server, Trigger *trigger, GHashTable *wanted,
                        GPtrArray *nodes)
{
    int64_t now = server->policy->now;
    for (guint i = 0; i < server->state->nodes->len; i++) {
        struct node *node = server->state->nodes->pdata[i];
        if (node->tenants->len || !node_is_in_service(node) ||
            MAX(node->last_busy, server->start_time) + trigger->offset > now ||
            (wanted && !g_hash_table_contains(wanted, node)))
            continue;
        g_ptr_array_add(nodes, node);
        pull(trigger, TRIGGER__EVENT__NODE_IDLE, now);
    }
}

static void pull_for_nodes(struct triggers *triggers, Trigger *trigger)
{
    const struct server *server = triggers->customs->server;
    int64_t now = server->policy->now;
    bool has_news = triggers->news->len && now >= triggers->gathers_until;
    bool seeks_idle = (trigger->events & BIT(NODE_IDLE)) && now >= triggers->next_idle_look;
    if (!has_news && !seeks_idle)
        return;
    g_autoptr(GHashTable) wanted = *trigger->nodes ? g_hash_table_new(NULL, NULL) : NULL;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GString) names = g_string_new(NULL);
    if (wanted)
        state_visit_nodes(server->state, trigger->nodes, add_to_set, wanted);
    if (has_news)
        gather_news(triggers, trigger, wanted, nodes);
    if (seeks_idle)
        gather_idle(server, trigger, wanted, nodes);
    nodes_sort_unique(nodes);
    nodes_format(nodes, names);
    trigger->subject = arena_strdup(server->policy->scratch, names->str);
}

static void try_to_pull(struct triggers *triggers, Trigger *trigger)
{
    const struct policy *policy = triggers->customs->server->policy;
    uint32_t plain = trigger->events & triggers->events;
    if (plain)
        pull(trigger, g_bit_nth_lsf(plain, -1), policy->now + trigger->offset);
    if (!trigger->due_time && trigger->job)
        pull_for_job(policy, trigger);
    if (!trigger->due_time)
        pull_for_nodes(triggers, trigger);
}

/* Returns whether it ran for news of nodes. */
static bool review(struct triggers *triggers, const Trigger *stored)
{
    struct policy *policy = triggers->customs->server->policy;
    Trigger trigger = *stored;
    if (!trigger.due_time)
        try_to_pull(triggers, &trigger);
    Trigger run = trigger;
    bool is_due = trigger.due_time && trigger.due_time <= policy->now;
    bool is_spent = trigger.cause == TRIGGER__EVENT__JOB_ENDED ||
                    trigger.cause == TRIGGER__EVENT__JOB_TIME_LIMIT || !trigger.permanent;
    bool is_moot = !trigger.due_time && trigger.job && has_job_ended(policy->state, trigger.job) &&
                   !triggers->news->len;
    trigger.removed = (is_due && is_spent) || is_moot;
    trigger.due_time = is_due ? 0 : trigger.due_time;
    g_autofree Trigger *kept = is_due ? message_clone(&run) : NULL;
    if (trigger.removed || trigger.due_time != stored->due_time) {
        g_autofree Trigger *copy = message_clone(&trigger); /* applying it frees the stored one */
        emit(policy, &RECORD(TRIGGER, trigger, copy));
    }
    if (kept) {
        log_info("trigger %u of uid %u runs %s", kept->id, kept->uid, kept->program);
        clerk_defer(triggers->customs->clerks[CLERK_TRIGGERS], &ERRAND(TRIGGER, trigger, kept));
    }
    return kept && kept->cause <= TRIGGER__EVENT__NODE_RESUMED;
}

static void review_all(struct triggers *triggers)
{
    const struct server *server = triggers->customs->server;
    int64_t now = server->policy->now;
    bool takes_news = now >= triggers->gathers_until, ran_for_news = false;
    if (triggers->news->len && takes_news)
        triggers_note(triggers, TRIGGER__EVENT__RECONFIGURED);
    uint32_t id = 0;
    for (const Trigger *trigger; (trigger = state_next_trigger(server->state, id));) {
        id = trigger->id;
        ran_for_news |= review(triggers, trigger);
    }
    if (takes_news)
        g_array_set_size(triggers->news, 0);
    if (ran_for_news)
        triggers->gathers_until = now + GATHERING_SECONDS;
    if (now >= triggers->next_idle_look)
        triggers->next_idle_look = now + GATHERING_SECONDS;
    triggers->events = 0;
}

void triggers_run(struct triggers *triggers)
{
    const struct server *server = triggers->customs->server;
    if (!g_tree_nnodes(server->state->triggers))
        triggers->events = 0;
    if (triggers->looked_at == server->policy->now || server->journal_problem)
        return;
    triggers->looked_at = server->policy->now;
    if (!triggers->nodes)
        triggers->nodes = node_news_create(server->state);
    if (g_tree_nnodes(server->state->triggers))
        node_news_poll(triggers->nodes, server->state, news_to_fill(triggers));
    look_at_accounting(triggers);
    review_all(triggers);
}
