#include "api.h"

#include <curl/curl.h>
#include <string.h>

#include "proto/secret.h"
#include "util/error.h"
#include "util/log.h"

enum {
    MAX_AT_ONCE = 64,
    MAX_WAITING = 20000, /* of those that can wait */
    MAX_BODY_BYTES = 256 << 20,
    CONNECT_SECONDS = 10,
    CALL_SECONDS = 70, /* the server gives up after 60 */
    PROBE_SECONDS = 5,
    TOKEN_SECONDS = 10,
    RUSH_US = 100000,
};

struct api {
    const struct settings *settings;
    CURLM *multi;
    GQueue refused;
    GQueue waiting[2];     /* by can_wait */
    unsigned under_way[2]; /* likewise, and other than streams */
    gint64 rush_end;
    char *authorization;
    gint64 token_due;
};

struct exchange {
    struct api_call call;
    CURL *curl;
    struct curl_slist *headers;
    GString *received;
    char problem[CURL_ERROR_SIZE];
};

static bool read_token(struct api *api, GError **error)
{
    const struct settings *settings = api->settings;
    if (!*settings->token || g_get_monotonic_time() < api->token_due)
        return true;
    api->token_due = g_get_monotonic_time() + TOKEN_SECONDS * G_TIME_SPAN_SECOND;
    g_autofree char *token = secret_read_line(settings->site, settings->token, error);
    if (!token)
        return false;
    for (const char *at = g_strstrip(token); *at; at++) {
        if (!g_ascii_isgraph(*at))
            return fail(error, "%s holds more than a token", settings->token);
    }
    g_free(api->authorization);
    api->authorization = g_strconcat("Authorization: Bearer ", token, NULL);
    return true;
}

struct api *api_create(const struct settings *settings, GError **error)
{
    g_autofree struct api *api = g_new0(struct api, 1);
    api->settings = settings;
    if ((*settings->private_key && !secret_check_file(settings->private_key, error)) ||
        !read_token(api, error))
        return NULL;
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(api->multi = curl_multi_init()))
        g_error("libcurl cannot start");
    curl_multi_setopt(api->multi, CURLMOPT_MAXCONNECTS, 2L * MAX_AT_ONCE);
    return g_steal_pointer(&api);
}

static long status_of(const struct exchange *exchange)
{
    long status = HTTP_NONE;
    curl_easy_getinfo(exchange->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool is_streaming(const struct exchange *exchange)
{
    return exchange->call.on_line && status_of(exchange) == HTTP_OK;
}

static size_t on_header(char *line, size_t size, size_t count, void *arg)
{
    const struct exchange *exchange = arg;
    if (count && (*line == '\r' || *line == '\n') && is_streaming(exchange))
        exchange->call.on_line(NULL, 0, exchange->call.arg);
    return size * count;
}

static size_t on_bytes(char *bytes, size_t size, size_t count, void *arg)
{
    const struct exchange *exchange = arg;
    GString *received = exchange->received;
    size_t done = 0, searched = received->len;
    g_string_append_len(received, bytes, (gssize)(size * count));
    for (const char *end; is_streaming(exchange) && (end = memchr(received->str + searched, '\n',
                                                                  received->len - searched));) {
        searched = (size_t)(end - received->str) + 1;
        exchange->call.on_line(received->str + done, searched - done, exchange->call.arg);
        done = searched;
    }
    g_string_erase(received, 0, (gssize)done);
    return received->len > MAX_BODY_BYTES ? 0 : size * count;
}

/* Neither a proxy nor a redirection is used, since either would be given the token. */
static void set_connection(CURL *curl, const struct settings *settings)
{
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "cranekube/" PACKAGE_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, (long)PROBE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, (long)PROBE_SECONDS);
    if (*settings->authority) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, settings->authority);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    if (*settings->certificate) {
        curl_easy_setopt(curl, CURLOPT_SSLCERT, settings->certificate);
        curl_easy_setopt(curl, CURLOPT_SSLKEY, settings->private_key);
    }
}

static void set_request(struct api *api, struct exchange *exchange)
{
    const struct api_call *call = &exchange->call;
    g_autoptr(GError) error = NULL;
    g_autofree char *url = g_strconcat(api->settings->server, call->path, NULL);
    g_autofree char *type = g_strconcat("Content-Type: application/",
                                        call->content_type ? call->content_type : "json", NULL);
    if (!read_token(api, &error))
        log_error("%s", error->message);
    const char *headers[] = {"Accept: application/json", "Expect:", type, api->authorization};
    for (size_t i = 0; i < G_N_ELEMENTS(headers) && headers[i]; i++)
        exchange->headers = curl_slist_append(exchange->headers, headers[i]);
    curl_easy_setopt(exchange->curl, CURLOPT_URL, url);
    curl_easy_setopt(exchange->curl, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(exchange->curl, CURLOPT_HTTPHEADER, exchange->headers);
    curl_easy_setopt(exchange->curl, CURLOPT_TIMEOUT,
                     (long)CALL_SECONDS + (call->on_line ? WATCH_SECONDS : 0));
    if (call->body)
        curl_easy_setopt(exchange->curl, CURLOPT_POSTFIELDS,
                         json_object_to_json_string_ext(call->body, JSON_C_TO_STRING_PLAIN));
}

static void begin(struct api *api, struct exchange *exchange)
{
    CURL *curl = exchange->curl = curl_easy_init();
    if (!curl)
        g_error("libcurl has no memory");
    set_connection(curl, api->settings);
    set_request(api, exchange);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, exchange);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, exchange->problem);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    curl_multi_add_handle(api->multi, curl);
    api->under_way[exchange->call.can_wait] += !exchange->call.on_line;
}

void api_send(struct api *api, struct api_call call)
{
    struct exchange *exchange = g_new(struct exchange, 1);
    *exchange = (struct exchange){call, .received = g_string_new(NULL)};
    GQueue *queue = &api->waiting[call.can_wait];
    if (call.can_wait && queue->length >= MAX_WAITING)
        g_queue_push_tail(&api->refused, exchange);
    else if (g_str_equal(call.method, "GET"))
        g_queue_push_head(queue, exchange);
    else
        g_queue_push_tail(queue, exchange);
}

static void conclude(struct exchange *exchange, long status, const char *problem)
{
    const struct api_call *call = &exchange->call;
    log_debug("%s %s: %s", call->method, call->path, problem ? problem : "done");
    if (call->on_answer)
        call->on_answer(&(struct answer){status, problem, exchange->received}, call->arg);
    curl_easy_cleanup(exchange->curl);
    curl_slist_free_all(exchange->headers);
    g_string_free(exchange->received, true);
    json_object_put(call->body);
    g_free(call->path);
    g_free(exchange);
}

static char *describe_failure(const struct exchange *exchange, CURLcode code, long status)
{
    if (code != CURLE_OK)
        return g_strdup(*exchange->problem ? exchange->problem : curl_easy_strerror(code));
    if (status >= HTTP_OK && status < HTTP_MULTIPLE_CHOICES)
        return NULL;
    g_autoptr(json_object) refusal = doc_parse(exchange->received->str, exchange->received->len);
    return g_strdup_printf("%.400s (HTTP status %ld)", doc_text(refusal, "message"), status);
}

static void finish(struct api *api, CURL *curl, CURLcode code)
{
    struct exchange *exchange;
    curl_easy_getinfo(curl, CURLINFO_PRIVATE, &exchange);
    long status = code == CURLE_OK ? status_of(exchange) : HTTP_NONE;
    g_autofree char *problem = describe_failure(exchange, code, status);
    if (status == HTTP_UNAUTHORIZED)
        api->token_due = 0;
    api->under_way[exchange->call.can_wait] -= !exchange->call.on_line;
    curl_multi_remove_handle(api->multi, curl);
    conclude(exchange, status, problem);
}

/* The server's time is what binding lacks. So in a rush, those that can wait go one at a time. */
static void begin_waiting(struct api *api)
{
    gint64 now = g_get_monotonic_time();
    if (api->waiting[false].length)
        api->rush_end = now + RUSH_US;
    while (api->under_way[false] < MAX_AT_ONCE && api->waiting[false].length)
        begin(api, g_queue_pop_head(&api->waiting[false]));
    unsigned most = now < api->rush_end ? 1 : MAX_AT_ONCE / 2;
    while (api->under_way[true] < most && api->waiting[true].length)
        begin(api, g_queue_pop_head(&api->waiting[true]));
    while (api->refused.length)
        conclude(g_queue_pop_head(&api->refused), HTTP_NONE, "too many calls wait");
}

void api_run(struct api *api, int milliseconds)
{
    int count;
    begin_waiting(api);
    curl_multi_poll(api->multi, NULL, 0, milliseconds, NULL);
    curl_multi_perform(api->multi, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(api->multi, &count));)
        finish(api, message->easy_handle, message->data.result);
}

void api_wake(struct api *api)
{
    curl_multi_wakeup(api->multi);
}
