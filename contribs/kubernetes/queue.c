#include "queue.h"

#include "calls.h"
#include "describe.h"
#include "nodes.h"
#include "pods.h"
#include "rules.h"

enum {
    MAX_GROUP_SIZE = 10000,
    RETRY_SECONDS = 1,
    REFUSAL_RETRY_SECONDS = 10,
    NEWS_SECONDS = 60, /* in which the job of a submission is surely heard of */
};

struct submission {
    struct errand errand;
    Submit submit;
    size_t n_uids;
    char **uids;
};

static bool run_submission(struct errand *errand, CraneClient *client)
{
    return crane_submit(client, &((struct submission *)errand)->submit, &errand->error);
}

static bool is_passing(const GError *error)
{
    return error->code == STATUS__UNREACHABLE || error->code == STATUS__OUTCOME_UNKNOWN ||
           error->code == STATUS__BAD_CREDENTIAL;
}

/* A pod gets its job from the controller's news. If it so gets two, the second is withdrawn. */
static void finish_submission(struct errand *errand, struct bridge *bridge)
{
    const struct submission *submission = (struct submission *)errand;
    const GError *error = errand->error;
    bool is_refused = error && !is_passing(error);
    int pause = is_refused ? REFUSAL_RETRY_SECONDS : error ? RETRY_SECONDS : NEWS_SECONDS;
    for (size_t i = 0; i < submission->n_uids; i++) {
        struct pod *pod = pods_find(bridge, submission->uids[i]);
        if (pod && pod->queue_time == NEVER)
            pod->queue_time = bridge->now + SECONDS(pause);
        if (pod && is_refused)
            calls_tell(bridge, pod, UNSCHEDULABLE,
                       arena_printf(errand->arena, "Crane refuses its job: %s", error->message));
    }
}

static void warn_of_unheeded(struct bridge *bridge, struct pod *pod)
{
    g_autoptr(GString) names = g_string_new(NULL);
    rules_list_unheeded(doc_at(pod->object, "spec"), names);
    if (names->len && !pod->was_warned)
        calls_post_event(bridge, pod, true, "NotHeeded",
                         g_string_prepend(names, "Crane places it without regard to ")->str);
    pod->was_warned = true;
}

static void submit(struct bridge *bridge, const GPtrArray *pods, const char *nodes)
{
    struct submission *submission =
        errand_create(sizeof *submission,
                      (struct errand){run_submission, finish_submission,
                                      .user = describe_tenancy(bridge->settings, pods->pdata[0])});
    Arena *arena = submission->errand.arena;
    submit__init(&submission->submit);
    submission->submit.session = bridge->cursor.session;
    submission->submit.spec = describe_job(bridge->settings, pods, arena);
    submission->submit.spec->resources->allowed_nodes = arena_strdup(arena, nodes);
    for (size_t i = 0; i < pods->len; i++) {
        struct pod *pod = pods->pdata[i];
        pod->queue_time = NEVER;
        warn_of_unheeded(bridge, pod);
        arena_append(arena, submission, uids, arena_strdup(arena, pod->uid));
    }
    errands_send(bridge->errands, &submission->errand);
}

static bool lacks_job(const struct pod *pod)
{
    return !pod->is_bound && !pod->booking && !pod->node && !pod->is_doomed &&
           !pod_is_leaving(pod) && !doc_length(doc_at(pod->object, "spec.schedulingGates"));
}

static void turn_down(struct bridge *bridge, const GPtrArray *pods, const char *why)
{
    for (size_t i = 0; i < pods->len; i++) {
        struct pod *pod = pods->pdata[i];
        pod->queue_time = bridge->now + SECONDS(RETRY_SECONDS) / 2;
        calls_tell(bridge, pod, UNSCHEDULABLE, why);
    }
}

/* Adds the pods that must start together: as many as the group lacks of its size, or else this one.
 * False if they must wait. */
static bool gather_group(struct bridge *bridge, struct pod *pod, GPtrArray *pods)
{
    const GPtrArray *group = g_hash_table_lookup(bridge->groups, pod->group);
    guint64 size, started = 0;
    if (!pod_group_size(pod) ||
        !g_ascii_string_to_unsigned(pod_group_size(pod), 10, 1, MAX_GROUP_SIZE, &size, NULL)) {
        calls_tell(bridge, pod, UNSCHEDULABLE,
                   "its group needs crane/pod-group-size, a number from 1 to 10000");
        return false;
    }
    g_ptr_array_add(pods, pod);
    for (size_t i = 0; group->len >= size && i < group->len; i++) {
        struct pod *other = group->pdata[i];
        started += other->is_bound && !other->is_doomed && !pod_is_leaving(other);
        if (other != pod && lacks_job(other) && bridge->now >= other->queue_time)
            g_ptr_array_add(pods, other);
    }
    size_t wanted = size > started ? size - started : 1;
    if (pods->len >= wanted) {
        g_ptr_array_set_size(pods, (int)wanted);
        return true;
    }
    if (bridge->now - pod->arrival_time > SECONDS(1)) /* they usually come together */
        calls_tell(bridge, pod, "PodGroupIncomplete", "it waits for the other pods of its group");
    return false;
}

void queue_review(struct bridge *bridge, struct pod *pod)
{
    if (!lacks_job(pod) || bridge->now < pod->queue_time)
        return;
    g_autoptr(GPtrArray) pods = g_ptr_array_new();
    if (!pod->group)
        g_ptr_array_add(pods, pod);
    else if (!gather_group(bridge, pod, pods))
        return;
    for (size_t i = 0; i < pods->len; i++) {
        g_autofree char *refusal = describe_refusal(bridge->settings, pods->pdata[i]);
        if (refusal) {
            turn_down(bridge, pods, refusal);
            return;
        }
    }
    g_autoptr(GString) why = g_string_new(NULL);
    g_autofree char *nodes = nodes_list_suitable(bridge, pods, why);
    if (*nodes)
        submit(bridge, pods, nodes);
    else
        turn_down(bridge, pods, why->str);
}
