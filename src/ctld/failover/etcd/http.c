#include "ctld/failover/etcd/http.h"

#include <curl/curl.h>

#include "util/error.h"

struct http_session {
    CURL *curl;
    struct curl_slist *headers;
    char cause[CURL_ERROR_SIZE];
};

static size_t collect(char *bytes, size_t size, size_t count, void *arg)
{
    GString *answer = arg;
    if (answer->len + size * count > MAX_ETCD_ANSWER_BYTES)
        return 0;
    g_string_append_len(answer, bytes, (gssize)(size * count));
    return size * count;
}

static void identify(CURL *curl, const struct http_identity *identity)
{
    if (*identity->authority) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, identity->authority);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    if (!*identity->certificate)
        return;
    struct curl_blob key = {identity->key->str, identity->key->len, CURL_BLOB_COPY};
    curl_easy_setopt(curl, CURLOPT_SSLCERT, identity->certificate);
    curl_easy_setopt(curl, CURLOPT_SSLKEY_BLOB, &key);
}

static struct http_session *create(const struct http_identity *identity)
{
    CURL *curl = curl_easy_init();
    if (!curl)
        return NULL;
    struct http_session *session = g_new0(struct http_session, 1);
    session->curl = curl;
    session->headers = curl_slist_append(NULL, "Content-Type: application/json");
    session->headers = curl_slist_append(session->headers, "Expect:");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, session->headers);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, session->cause);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    identify(curl, identity);
    return session;
}

static void destroy(struct http_session *session)
{
    curl_easy_cleanup(session->curl);
    curl_slist_free_all(session->headers);
    g_free(session);
}

static GString *post(struct http_session *session, const char *url, const char *body,
                     long timeout_ms, GError **error)
{
    g_autoptr(GString) answer = g_string_new(NULL);
    curl_easy_setopt(session->curl, CURLOPT_URL, url);
    curl_easy_setopt(session->curl, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(session->curl, CURLOPT_TIMEOUT_MS, timeout_ms);
    curl_easy_setopt(session->curl, CURLOPT_WRITEDATA, answer);
    CURLcode code = curl_easy_perform(session->curl);
    if (code == CURLE_OK)
        return g_steal_pointer(&answer);
    g_set_error_literal(error, CRANE_ERROR, code == CURLE_OPERATION_TIMEDOUT ? ETIMEDOUT : 0,
                        *session->cause ? session->cause : curl_easy_strerror(code));
    return NULL;
}

const struct etcd_module ETCD_MODULE_SYMBOL = {create, destroy, post};
