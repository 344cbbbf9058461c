#include "annex.h"

#include <string.h>

enum {
    VERSION_OF_ANNEX = 1
};

ProtobufCBinaryData annex_write(Arena *arena, const GPtrArray *pods, const struct amounts *each)
{
    g_autoptr(json_object) annex = json_object_new_object();
    json_object *uids = json_object_new_array();
    for (size_t i = 0; i < pods->len; i++)
        json_object_array_add(uids, json_object_new_string(((struct pod *)pods->pdata[i])->uid));
    doc_put(annex, "version", json_object_new_int(VERSION_OF_ANNEX));
    doc_put(annex, "millicpus", json_object_new_int64(each->of[MILLICPUS]));
    doc_put(annex, "bytes", json_object_new_int64(each->of[MEMORY_BYTES]));
    doc_put(annex, "pods", uids);
    char *text = arena_strdup(arena, json_object_to_json_string_ext(annex, JSON_C_TO_STRING_PLAIN));
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
}

void annex_read(ProtobufCBinaryData bytes, struct booking *booking)
{
    g_autoptr(json_object) annex = doc_parse((const char *)bytes.data, bytes.len);
    if (doc_number(annex, "version", 0) != VERSION_OF_ANNEX)
        return;
    booking->millicpus = doc_number(annex, "millicpus", 0);
    booking->memory_bytes = doc_number(annex, "bytes", 0);
    FOR_EACH_ITEM (uid, doc_at(annex, "pods")) {
        struct member member = {.uid = g_strdup(doc_text(uid, ""))};
        g_array_append_val(booking->members, member);
    }
}
