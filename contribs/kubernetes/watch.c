#include "watch.h"

#include "util/log.h"

#define FIRST_PAUSE (G_TIME_SPAN_SECOND / 10)
#define LONGEST_PAUSE (3 * G_TIME_SPAN_SECOND)

static void set_problem(struct watch *watch, const char *problem)
{
    if (problem && !watch->problem)
        log_error("cannot follow the %s: %s", watch->kind, problem);
    else if (!problem && watch->problem)
        log_info("following the %s again", watch->kind);
    g_free(watch->problem);
    watch->problem = g_strdup(problem);
}

static void pause_after(struct watch *watch, const char *problem)
{
    gint64 now = g_get_monotonic_time();
    bool has_lasted = watch->open_since && now - watch->open_since > LONGEST_PAUSE;
    watch->pause = has_lasted ? 0 : CLAMP(2 * watch->pause, FIRST_PAUSE, LONGEST_PAUSE);
    watch->due = now + watch->pause;
    watch->is_busy = false;
    watch->open_since = 0;
    if (problem)
        set_problem(watch, problem);
}

static void set_version(struct watch *watch, json_object *object)
{
    g_free(watch->version);
    watch->version = g_uri_escape_string(doc_text(object, "metadata.resourceVersion"), NULL, false);
}

static void ask_for_page(struct watch *watch, const char *token);

static void on_page(const struct answer *answer, void *arg)
{
    struct watch *watch = arg;
    g_autoptr(json_object) page = doc_parse(answer->body->str, answer->body->len);
    if (answer->problem || !*doc_text(page, "metadata.resourceVersion")) {
        pause_after(watch, answer->problem ? answer->problem : "the answer is no list");
        return;
    }
    FOR_EACH_ITEM (object, doc_at(page, "items"))
        watch->put(object, watch->arg);
    if (*doc_text(page, "metadata.continue")) {
        ask_for_page(watch, doc_text(page, "metadata.continue"));
        return;
    }
    set_version(watch, page);
    watch->sweep(watch->arg);
    watch->has_listed = true;
    watch->is_busy = false;
    log_info("listed the %s, at version %s", watch->kind, watch->version);
}

static void ask_for_page(struct watch *watch, const char *token)
{
    g_autofree char *escaped = g_uri_escape_string(token, NULL, false);
    char *path = g_strdup_printf("/api/v1/%s?limit=%u%s%s", watch->kind, watch->page_size,
                                 *token ? "&continue=" : "", escaped);
    api_send(watch->api, (struct api_call){"GET", path, .on_answer = on_page, .arg = watch});
}

static void lose_version(struct watch *watch, const char *cause)
{
    log_info("the %s must be listed again: %s", watch->kind, cause);
    g_clear_pointer(&watch->version, g_free);
    watch->open_since = 0;
}

static void on_event(const char *line, size_t length, void *arg)
{
    struct watch *watch = arg;
    if (!line) {
        watch->open_since = g_get_monotonic_time();
        set_problem(watch, NULL);
    }
    if (!line || !watch->version)
        return;
    g_autoptr(json_object) event = doc_parse(line, length);
    json_object *object = doc_at(event, "object");
    const char *type = doc_text(event, "type");
    if (g_str_equal(type, "ERROR")) {
        lose_version(watch, doc_text(object, "message"));
        return;
    }
    if (g_str_equal(type, "ADDED") || g_str_equal(type, "MODIFIED"))
        watch->put(object, watch->arg);
    else if (g_str_equal(type, "DELETED"))
        watch->drop(object, watch->arg);
    if (object)
        set_version(watch, object); /* which is all that a BOOKMARK says */
    else
        log_sparingly(LOG_LEVEL_ERROR, "news of the %s cannot be understood", watch->kind);
}

static void on_end(const struct answer *answer, void *arg)
{
    struct watch *watch = arg;
    bool is_expired = answer->status == HTTP_GONE || answer->status == HTTP_TIMEOUT;
    if (is_expired)
        lose_version(watch, answer->problem);
    pause_after(watch, is_expired ? NULL : answer->problem);
}

void watch_tend(struct watch *watch)
{
    if (watch->is_busy || g_get_monotonic_time() < watch->due)
        return;
    watch->is_busy = true;
    if (!watch->version) {
        watch->listing++;
        ask_for_page(watch, "");
        return;
    }
    char *path = g_strdup_printf(
        "/api/v1/%s?watch=true&allowWatchBookmarks=true&timeoutSeconds=%d&resourceVersion=%s",
        watch->kind, WATCH_SECONDS, watch->version);
    api_send(watch->api, (struct api_call){"GET", path, .on_line = on_event, .on_answer = on_end,
                                           .arg = watch});
}
