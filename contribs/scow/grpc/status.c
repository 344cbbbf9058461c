#include "contribs/scow/grpc/status.h"

#include <stdbool.h>
#include <string.h>

#include "contribs/scow/schema/errors.pb-c.h"
#include "util/arena.h"

/* It travels three times, escaped, and some clients take only 8 KiB of trailers. */
enum {
    MAX_MESSAGE_BYTES = 1000
};

void grpc_status_set(struct grpc_status *status, enum grpc_code code, const char *reason,
                     const char *message)
{
    char *text = g_utf8_make_valid(message, -1);
    if (strlen(text) > MAX_MESSAGE_BYTES)
        *g_utf8_prev_char(text + MAX_MESSAGE_BYTES + 1) = '\0';
    g_free(status->message);
    *status = (struct grpc_status){code, reason, g_strstrip(text)};
}

void grpc_status_clear(struct grpc_status *status)
{
    g_free(status->message);
    *status = (struct grpc_status){0};
}

char *grpc_status_message(const struct grpc_status *status)
{
    return g_uri_escape_string(status->message, " !\"#$&'()*+,/:;<=>?@[]", false);
}

char *grpc_status_details(const struct grpc_status *status)
{
    g_autoptr(Arena) arena = arena_create();
    Google__Rpc__ErrorInfo info = GOOGLE__RPC__ERROR_INFO__INIT;
    Google__Rpc__ErrorInfo__MetadataEntry cause = GOOGLE__RPC__ERROR_INFO__METADATA_ENTRY__INIT;
    cause.key = "reason";
    cause.value = status->message;
    info.reason = (char *)status->reason;
    arena_append(arena, &info, metadata, &cause);

    Google__Rpc__Status whole = GOOGLE__RPC__STATUS__INIT;
    Google__Rpc__Status__Any detail = GOOGLE__RPC__STATUS__ANY__INIT;
    detail.type_url = "type.googleapis.com/google.rpc.ErrorInfo";
    detail.value = arena_pack(arena, &info.base);
    whole.code = status->code;
    whole.message = status->message;
    arena_append(arena, &whole, details, &detail);
    ProtobufCBinaryData packed = arena_pack(arena, &whole.base);
    return g_base64_encode(packed.data, packed.len);
}
