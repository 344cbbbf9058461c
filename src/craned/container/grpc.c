#include "craned/container/grpc.h"

#include <curl/curl.h>
#include <string.h>

#define PREFIX_BYTES 5 /* whether it is compressed, and its length */
#define GRPC_UNKNOWN 2

struct answer {
    GByteArray *body;
    int status;
    char *message;
};

static size_t take_body(char *data, size_t size, size_t count, void *arg)
{
    struct answer *answer = arg;
    if (answer->body->len + size * count > GRPC_MAX_REPLY_BYTES)
        return 0;
    g_byte_array_append(answer->body, (guint8 *)data, size * count);
    return size * count;
}

/* Trailers come here too. */
static size_t take_header(char *data, size_t size, size_t count, void *arg)
{
    struct answer *answer = arg;
    g_autofree char *name = g_strndup(data, size * count);
    char *value = strchr(name, ':');
    if (value)
        *value++ = '\0';
    if (value && g_str_equal(name, "grpc-status"))
        answer->status = (int)g_ascii_strtoll(value, NULL, 10);
    if (value && g_str_equal(name, "grpc-message") && !answer->message)
        answer->message = g_uri_unescape_string(g_strstrip(value), NULL);
    return size * count;
}

static int check_progress(void *arg, G_GNUC_UNUSED curl_off_t down_total,
                          G_GNUC_UNUSED curl_off_t down, G_GNUC_UNUSED curl_off_t up_total,
                          G_GNUC_UNUSED curl_off_t up)
{
    const struct grpc_call *call = arg;
    return !call->goes_on(call->arg);
}

static void set_request(Arena *arena, CURL *curl, const struct grpc_call *call)
{
    size_t size = protobuf_c_message_get_packed_size(call->request);
    uint8_t *frame = arena_alloc(arena, PREFIX_BYTES + size);
    memcpy(frame + 1, &(uint32_t){GUINT32_TO_BE(size)}, sizeof(uint32_t));
    protobuf_c_message_pack(call->request, frame + PREFIX_BYTES);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, frame);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)(PREFIX_BYTES + size));
    curl_easy_setopt(curl, CURLOPT_URL, arena_printf(arena, "http://localhost/%s", call->method));
    curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, call->socket);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, call->timeout);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, (long)!call->goes_on);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, call);
}

/* Each call has its own connection: libcurl 7.88 fails on one that it reuses. */
static CURLcode exchange(Arena *arena, const struct grpc_call *call, struct answer *answer,
                         long *error_number)
{
    CURL *curl = curl_easy_init();
    if (!curl)
        return CURLE_FAILED_INIT;
    struct curl_slist *headers = curl_slist_append(NULL, "content-type: application/grpc");
    headers = curl_slist_append(headers, "te: trailers");
    if (call->header)
        headers = curl_slist_append(headers, call->header);
    set_request(arena, curl, call);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, answer);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_OS_ERRNO, error_number);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    return code;
}

void grpc_prepare(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

void *grpc_call(Arena *arena, const struct grpc_call *call, GError **error)
{
    g_autoptr(GByteArray) body = g_byte_array_new();
    struct answer answer = {.body = body, .status = GRPC_UNKNOWN};
    long error_number = 0;
    CURLcode code = exchange(arena, call, &answer, &error_number);
    g_autofree char *message = answer.message;
    void *reply = NULL;
    if (code != CURLE_OK)
        g_set_error(error, GRPC_ERROR, GRPC_UNAVAILABLE,
                    "the container runtime does not answer on %s: %s", call->socket,
                    error_number ? g_strerror((int)error_number) : curl_easy_strerror(code));
    else if (answer.status && message)
        g_set_error_literal(error, GRPC_ERROR, answer.status, message);
    else if (answer.status || body->len < PREFIX_BYTES || body->data[0] ||
             !(reply = arena_unpack(arena, call->reply, body->data + PREFIX_BYTES,
                                    body->len - PREFIX_BYTES)))
        g_set_error(error, GRPC_ERROR, GRPC_UNKNOWN, "the answer on %s to %s cannot be read",
                    call->socket, call->method);
    return reply;
}
