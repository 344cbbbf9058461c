#include <curl/curl.h>
#include <json.h>

#include "proto/status.h"
#include "proto/vault.h"

enum {
    PATIENCE_SECONDS = 5,
    HTTP_OK = 200,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
};

static size_t gather(char *bytes, size_t size, size_t count, void *arg)
{
    GString *body = arg;
    g_string_append_len(body, bytes, (gssize)(size * count));
    return body->len > MAX_SECRET_BYTES ? 0 : size * count;
}

/* Neither a proxy nor a redirection is used, since either would be given the token. */
static CURLcode get(const struct vault_query *query, GString *body, long *status)
{
    g_autofree char *url = g_build_path("/", query->address, "v1", query->path, NULL);
    g_autofree char *header = g_strconcat("X-Vault-Token: ", query->token, NULL);
    CURL *curl = curl_easy_init();
    if (!curl)
        return CURLE_FAILED_INIT;
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, &(struct curl_slist){.data = header});
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)PATIENCE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, gather);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
    if (*query->authority) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, query->authority);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
    curl_easy_cleanup(curl);
    return code;
}

static bool fetch(const struct vault_query *query, GString *body, GError **error)
{
    long status = 0;
    CURLcode code = get(query, body, &status);
    if (code != CURLE_OK)
        return refuse(error, STATUS__UNREACHABLE, "Vault gave no answer: %s",
                      curl_easy_strerror(code));
    if (status == HTTP_FORBIDDEN)
        return refuse(error, STATUS__BAD_CONFIGURATION, "Vault does not let this token read it");
    if (status == HTTP_NOT_FOUND)
        return refuse(error, STATUS__BAD_CONFIGURATION,
                      "Vault has no such secret (in KV version 2, a path is MOUNT/data/NAME)");
    return status == HTTP_OK ||
           refuse(error, STATUS__UNREACHABLE, "Vault answered with HTTP status %ld", status);
}

/* Version 2 of KV wraps the fields once more, beside their metadata. */
static json_object *find_field(json_object *reply, const char *name)
{
    json_object *fields = json_object_object_get(reply, "data");
    json_object *inner = json_object_object_get(fields, "data");
    if (json_object_is_type(inner, json_type_object) && json_object_object_get(fields, "metadata"))
        fields = inner;
    return json_object_object_get(fields, name);
}

static GString *ask(const struct vault_query *query, GError **error)
{
    g_autoptr(GString) body = g_string_new(NULL);
    if (!fetch(query, body, error))
        return NULL;
    json_object *reply = json_tokener_parse(body->str);
    json_object *field = find_field(reply, query->field);
    int length = json_object_get_string_len(field);
    GString *value = length ? g_string_new_len(json_object_get_string(field), length) : NULL;
    json_object_put(reply);
    if (!value)
        g_set_error(error, STATUS_ERROR, STATUS__BAD_CONFIGURATION,
                    "Vault's answer has no text in the field %s", query->field);
    return value;
}

const struct vault_module VAULT_MODULE_SYMBOL = {ask};
