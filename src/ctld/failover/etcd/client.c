/* In the gateway's JSON, keys and values are base64 and 64-bit numbers are strings. */
#include "ctld/failover/etcd/client.h"

#include <dlfcn.h>
#include <string.h>

#include "ctld/failover/etcd/http.h"
#include "proto/secret.h"
#include "util/error.h"
#include "util/install.h"

enum {
    TRIES_PER_LEASE = 4,
    MAX_DOUBLINGS = 5,
    BYTES_PER_MS = 200, /* more time is allowed for a large request */
};

struct etcd {
    const Failover *settings;
    const struct etcd_module *module;
    struct http_session *session;
    size_t member;
    unsigned doublings; /* of the time-out, after rounds in which every member was too slow */
};

static const struct etcd_module *load_module(GError **error)
{
    g_autofree char *path = install_path(ETCD_MODULE_PATH);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    const struct etcd_module *module =
        library ? dlsym(library, G_STRINGIFY(ETCD_MODULE_SYMBOL)) : NULL;
    if (!module)
        g_set_error(error, CRANE_ERROR, 0, "cannot load the module for etcd: %s", dlerror());
    return module;
}

struct etcd *etcd_create(const Site *site, GError **error)
{
    const Failover *settings = site->failover;
    const struct etcd_module *module = load_module(error);
    g_autoptr(GString) key = NULL;
    if (!module || (*settings->etcd_key && !(key = secret_read(site, settings->etcd_key, error))))
        return NULL;
    struct http_session *session = module->create(
        &(struct http_identity){settings->etcd_authority, settings->etcd_certificate, key});
    if (key)
        explicit_bzero(key->str, key->len);
    if (!session) {
        g_set_error_literal(error, CRANE_ERROR, 0, "libcurl cannot start");
        return NULL;
    }
    struct etcd *etcd = g_new(struct etcd, 1);
    *etcd = (struct etcd){.settings = settings, .module = module, .session = session};
    return etcd;
}

void etcd_destroy(struct etcd *etcd)
{
    etcd->module->destroy(etcd->session);
    g_free(etcd);
}

static Json *member_of(Json *object, const char *name)
{
    return json_object_object_get(object, name);
}

/* A stream's answer is inside "result", and its error is an object. */
static Json *understand(const GString *text, GError **error)
{
    g_autoptr(Json) answer = json_tokener_parse(text->str);
    Json *result = member_of(answer, "result") ? member_of(answer, "result") : answer;
    if (member_of(result, "header"))
        return json_object_get(result);
    Json *failure = member_of(answer, "error");
    Json *message = member_of(member_of(failure, "message") ? failure : answer, "message");
    const char *cause = message ? json_object_get_string(message) : text->str;
    g_set_error(error, CRANE_ERROR, strstr(cause, "database space exceeded") ? ENOSPC : 0, "%.*s",
                (int)MIN(strcspn(cause, "\r\n"), 200), cause);
    return NULL;
}

static Json *ask_member(const struct etcd *etcd, const char *path, const char *body, GError **error)
{
    const char *member = etcd->settings->etcd[etcd->member];
    g_autofree char *url = g_strconcat(member, "/v3/", path, NULL);
    long timeout_ms = (long)etcd->settings->lease * 1000 / TRIES_PER_LEASE << etcd->doublings;
    g_autoptr(GString) text = etcd->module->post(
        etcd->session, url, body, timeout_ms + (long)strlen(body) / BYTES_PER_MS, error);
    Json *answer = text ? understand(text, error) : NULL;
    if (!answer)
        g_prefix_error(error, "etcd at %s: ", member);
    return answer;
}

Json *etcd_call(struct etcd *etcd, const char *path, Json *request, GError **error)
{
    g_autoptr(Json) owned = request;
    const char *body = json_object_to_json_string_ext(owned, JSON_C_TO_STRING_NOSLASHESCAPE);
    GError *cause = NULL;
    bool was_slow = false;
    for (size_t tries = etcd->settings->n_etcd; tries && !(cause && cause->code == ENOSPC);
         tries--) {
        g_clear_error(&cause);
        Json *answer = ask_member(etcd, path, body, &cause);
        if (answer) {
            etcd->doublings = 0;
            return answer;
        }
        was_slow |= cause->code == ETIMEDOUT;
        etcd->member = (etcd->member + 1) % etcd->settings->n_etcd;
    }
    etcd->doublings = MIN(etcd->doublings + was_slow, MAX_DOUBLINGS);
    g_propagate_error(error, cause);
    return NULL;
}

static void set_number(Json *object, const char *name, int64_t number)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, number);
    json_object_object_add(object, name, json_object_new_string(text));
}

static void set_bytes(Json *object, const char *name, const void *bytes, size_t length)
{
    g_autofree char *text = g_base64_encode(bytes, length);
    json_object_object_add(object, name, json_object_new_string(text));
}

static void set_key(struct txn txn, Json *object, const char *name, const char *key)
{
    g_autofree char *whole = g_strconcat(txn.etcd->settings->etcd_prefix, key, NULL);
    set_bytes(object, name, whole, strlen(whole));
}

Json *etcd_request(const char *name, int64_t number)
{
    Json *request = json_object_new_object();
    set_number(request, name, number);
    return request;
}

int64_t etcd_number(Json *object, const char *name)
{
    return json_object_get_int64(member_of(object, name));
}

struct txn txn_begin(struct etcd *etcd)
{
    struct txn txn = {etcd, json_object_new_object()};
    json_object_object_add(txn.request, "compare", json_object_new_array());
    json_object_object_add(txn.request, "success", json_object_new_array());
    json_object_object_add(txn.request, "failure", json_object_new_array());
    return txn;
}

static Json *add_condition(struct txn txn, const char *key, const char *target,
                           const char *relation)
{
    Json *condition = json_object_new_object();
    set_key(txn, condition, "key", key);
    json_object_object_add(condition, "target", json_object_new_string(target));
    json_object_object_add(condition, "result", json_object_new_string(relation));
    json_object_array_add(member_of(txn.request, "compare"), condition);
    return condition;
}

void txn_if_lease(struct txn txn, const char *key, int64_t lease)
{
    set_number(add_condition(txn, key, "LEASE", "EQUAL"), "lease", lease);
}

void txn_if_version(struct txn txn, const char *key, int64_t version)
{
    set_number(add_condition(txn, key, "VERSION", "EQUAL"), "version", version);
}

void txn_if_value(struct txn txn, const char *key, const char *relation, const char *value)
{
    set_bytes(add_condition(txn, key, "VALUE", relation), "value", value, strlen(value));
}

static Json *add_step(struct txn txn, const char *kind, const char *key, bool is_unconditional)
{
    Json *step = json_object_new_object(), *details = json_object_new_object();
    set_key(txn, details, "key", key);
    json_object_object_add(step, kind, details);
    json_object_array_add(member_of(txn.request, "success"), step);
    if (is_unconditional && json_object_array_length(member_of(txn.request, "compare")))
        json_object_array_add(member_of(txn.request, "failure"), json_object_get(step));
    return details;
}

void txn_put(struct txn txn, const char *key, const void *bytes, size_t length, int64_t lease)
{
    Json *put = add_step(txn, "request_put", key, false);
    set_bytes(put, "value", bytes, length);
    if (lease)
        set_number(put, "lease", lease);
}

void txn_put_text(struct txn txn, const char *key, const char *text)
{
    txn_put(txn, key, text, strlen(text), 0);
}

void txn_delete(struct txn txn, const char *from, const char *to)
{
    set_key(txn, add_step(txn, "request_delete_range", from, false), "range_end", to);
}

void txn_get(struct txn txn, const char *key)
{
    add_step(txn, "request_range", key, true);
}

void txn_get_range(struct txn txn, const char *from, const char *to, int limit)
{
    Json *range = add_step(txn, "request_range", from, true);
    set_key(txn, range, "range_end", to);
    set_number(range, "limit", limit);
}

Json *txn_commit(struct txn txn, GError **error)
{
    return etcd_call(txn.etcd, "kv/txn", txn.request, error);
}

bool txn_succeeded(Json *answer)
{
    return json_object_get_boolean(member_of(answer, "succeeded"));
}

static Json *item_of(Json *list, size_t index)
{
    return json_object_is_type(list, json_type_array) ? json_object_array_get_idx(list, index)
                                                      : NULL;
}

Json *txn_found(Json *answer, size_t read, size_t index)
{
    Json *response = item_of(member_of(answer, "responses"), read);
    return item_of(member_of(member_of(response, "response_range"), "kvs"), index);
}

static char *decode(Json *entry, const char *name, size_t *length)
{
    const char *text = json_object_get_string(member_of(entry, name));
    char *bytes = g_strdup(text ? text : "");
    *length = 0;
    if (strlen(bytes) > 1)
        g_base64_decode_inplace(bytes, length);
    bytes[*length] = '\0';
    return bytes;
}

char *entry_key(const struct etcd *etcd, Json *entry)
{
    size_t length;
    g_autofree char *whole = decode(entry, "key", &length);
    return g_strdup(whole + MIN(length, strlen(etcd->settings->etcd_prefix)));
}

char *entry_value(Json *entry, size_t *length)
{
    return decode(entry, "value", length ? length : &(size_t){0});
}
