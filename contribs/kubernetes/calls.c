#include "calls.h"

#include <string.h>

#include "pods.h"
#include "util/log.h"

enum {
    RETRY_SECONDS = 1,
    REFUSAL_RETRY_SECONDS = 30,
};

/* The pod may be gone by the time of the answer. */
struct about {
    struct bridge *bridge;
    const char *reason; /* of an event that is no warning */
    char *text;
    char uid[];
};

static struct about *about(struct bridge *bridge, const struct pod *pod, const char *text)
{
    size_t size = strlen(pod->uid) + 1;
    struct about *made = g_malloc(sizeof *made + size + strlen(text) + 1);
    made->bridge = bridge;
    made->reason = NULL;
    made->text = made->uid + size;
    memcpy(made->uid, pod->uid, size);
    memcpy(made->text, text, strlen(text) + 1);
    return made;
}

static char *path_of(const struct pod *pod, const char *part)
{
    g_autofree char *namespace = g_uri_escape_string(pod->namespace, NULL, false);
    g_autofree char *name = g_uri_escape_string(pod->name, NULL, false);
    return part ? g_strconcat("/api/v1/namespaces/", namespace, "/pods/", name, part, NULL)
                : g_strconcat("/api/v1/namespaces/", namespace, "/events", NULL);
}

static json_object *object_create(const char *version, const char *kind)
{
    json_object *object = json_object_new_object();
    doc_put_text(object, "apiVersion", version);
    doc_put_text(object, "kind", kind);
    return object;
}

static void put_time(json_object *object, const char *path)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *text = g_date_time_format(now, "%FT%TZ");
    doc_put_text(object, path, text);
}

void calls_post_event(struct bridge *bridge, const struct pod *pod, bool is_warning,
                      const char *reason, const char *message)
{
    json_object *event = object_create("v1", "Event");
    g_autofree char *name =
        g_strdup_printf("%s.%08x%08x", pod->uid, g_random_int(), g_random_int());
    doc_put_text(event, "metadata.name", name);
    doc_put(event, "involvedObject", object_create("v1", "Pod"));
    doc_put_text(event, "involvedObject.namespace", pod->namespace);
    doc_put_text(event, "involvedObject.name", pod->name);
    doc_put_text(event, "involvedObject.uid", pod->uid);
    doc_put_text(event, "type", is_warning ? "Warning" : "Normal");
    doc_put_text(event, "reason", reason);
    doc_put_text(event, "message", message);
    doc_put_text(event, "source.component", bridge->settings->scheduler);
    doc_put(event, "count", json_object_new_int(1));
    put_time(event, "firstTimestamp");
    put_time(event, "lastTimestamp");
    api_send(bridge->api, (struct api_call){"POST", path_of(pod, NULL), event, .can_wait = true});
}

/* After 404 or 409 the watch says what became of the pod. */
static bool is_settled_by(const struct answer *answer)
{
    return !answer->problem || answer->status == HTTP_NOT_FOUND || answer->status == HTTP_CONFLICT;
}

static void on_bound(const struct answer *answer, void *arg)
{
    g_autofree struct about *call = arg;
    struct bridge *bridge = call->bridge;
    struct pod *pod = pods_find(bridge, call->uid);
    if (!pod)
        return;
    pod->is_bound |= !answer->problem;
    pod->call_time = answer->problem ? bridge->now + SECONDS(RETRY_SECONDS) : 0;
    if (!answer->problem)
        calls_post_event(bridge, pod, false, "Scheduled", call->text);
    if (!is_settled_by(answer))
        log_sparingly(LOG_LEVEL_WARNING, "cannot bind pod %s/%s: %s", pod->namespace, pod->name,
                      answer->problem);
    if (!is_settled_by(answer) && !answer_is_passing(answer) && !pod->is_bound) {
        calls_post_event(bridge, pod, true, "FailedScheduling", answer->problem);
        pods_place(bridge, pod, NULL);
        pod->queue_time = bridge->now + SECONDS(REFUSAL_RETRY_SECONDS);
        if (pod->booking)
            pod->booking->is_broken = true;
    }
    pods_mark(bridge, pod);
}

void calls_bind(struct bridge *bridge, struct pod *pod)
{
    if (pod->is_bound || bridge->now < pod->call_time)
        return;
    json_object *binding = object_create("v1", "Binding");
    g_autofree char *job = g_strdup_printf("%u", pod->booking->row->id);
    g_autofree char *message =
        g_strdup_printf("Assigned to %s as Crane's job %s", pod->node->name, job);
    doc_put_text(binding, "metadata.name", pod->name);
    doc_put_text(binding, "metadata.uid", pod->uid);
    doc_put_text(binding, "metadata.annotations.crane/job", job);
    doc_put(binding, "target", object_create("v1", "Node"));
    doc_put_text(binding, "target.name", pod->node->name);
    pod->call_time = NEVER;
    api_send(bridge->api,
             (struct api_call){"POST", path_of(pod, "/binding"), binding, .on_answer = on_bound,
                               .arg = about(bridge, pod, message)});
}

static json_object *deletion_of(const struct bridge *bridge, const struct pod *pod)
{
    json_object *options = object_create("v1", "DeleteOptions");
    doc_put_text(options, "preconditions.uid", pod->uid);
    if (pod->is_doomed && pod->grace > bridge->settings->max_grace)
        doc_put(options, "gracePeriodSeconds", json_object_new_int64(bridge->settings->max_grace));
    return options;
}

static void on_evicted(const struct answer *answer, void *arg)
{
    g_autofree struct about *call = arg;
    struct bridge *bridge = call->bridge;
    struct pod *pod = pods_find(bridge, call->uid);
    if (!pod)
        return;
    if (pod->is_doomed && !is_settled_by(answer) && answer->status && *call->text) {
        api_send(bridge->api,
                 (struct api_call){"DELETE", path_of(pod, ""), deletion_of(bridge, pod),
                                   .on_answer = on_evicted, .arg = about(bridge, pod, "")});
        return;
    }
    if (!is_settled_by(answer) && !pod->eviction_problem)
        log_warning("cannot evict pod %s/%s: %s", pod->namespace, pod->name, answer->problem);
    g_free(pod->eviction_problem);
    pod->eviction_problem = is_settled_by(answer) ? NULL : g_strdup(answer->problem);
    pod->call_time = bridge->now + SECONDS(RETRY_SECONDS);
}

void calls_evict(struct bridge *bridge, struct pod *pod)
{
    if (pod_is_leaving(pod) || bridge->now < pod->call_time)
        return;
    json_object *eviction = object_create("policy/v1", "Eviction");
    doc_put_text(eviction, "metadata.name", pod->name);
    doc_put(eviction, "deleteOptions", deletion_of(bridge, pod));
    pod->call_time = NEVER;
    api_send(bridge->api,
             (struct api_call){"POST", path_of(pod, "/eviction"), eviction, .on_answer = on_evicted,
                               .arg = about(bridge, pod, "eviction")});
}

static void on_told(const struct answer *answer, void *arg)
{
    g_autofree struct about *call = arg;
    struct pod *pod = pods_find(call->bridge, call->uid);
    if (!pod)
        return;
    pod->is_being_told = false;
    if (!answer->problem && *call->text)
        calls_post_event(call->bridge, pod, call->reason == NULL,
                         call->reason ? call->reason : "FailedScheduling", call->text);
}

/* It holds only for the version that was read, or it could undo what a binding has set. */
void calls_tell(struct bridge *bridge, struct pod *pod, const char *reason, const char *message)
{
    json_object *old = doc_find(doc_at(pod->object, "status.conditions"), "type", "PodScheduled");
    if (!pod->object || pod->is_being_told || g_str_equal(doc_text(old, "message"), message))
        return;
    json_object *patch = json_object_new_object(), *condition = json_object_new_object();
    doc_put_text(patch, "metadata.resourceVersion",
                 doc_text(pod->object, "metadata.resourceVersion"));
    doc_put_text(condition, "type", "PodScheduled");
    doc_put_text(condition, "status", "False");
    doc_put_text(condition, "reason", reason);
    doc_put_text(condition, "message", message);
    if (!old)
        put_time(condition, "lastTransitionTime");
    doc_put(patch, "status.conditions", json_object_new_array());
    json_object_array_add(doc_at(patch, "status.conditions"), condition);
    pod->is_being_told = true;
    bool is_failure = g_str_equal(reason, UNSCHEDULABLE);
    bool is_news = is_failure || !g_str_equal(doc_text(old, "reason"), reason);
    struct about *call = about(bridge, pod, is_news ? message : "");
    call->reason = is_failure ? NULL : reason;
    api_send(bridge->api, (struct api_call){"PATCH", path_of(pod, "/status"), patch,
                                            "strategic-merge-patch+json", .can_wait = true,
                                            .on_answer = on_told, .arg = call});
}
