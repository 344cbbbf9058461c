#include "proto/show.h"

#include <stdbool.h>
#include <time.h>

#include "util/text.h"

json_object *show_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) escaped = g_string_new(NULL);
    text_append_escaped(escaped, valid);
    return json_object_new_string(escaped->str);
}

json_object *show_time(int64_t seconds)
{
    char text[sizeof "-2147483648-01-20T12:34:56Z"] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){seconds}, &parts))
        (void)strftime(text, sizeof text, "%FT%TZ", &parts);
    return json_object_new_string(text);
}

static json_object *show_enum(const ProtobufCEnumDescriptor *descriptor, int number)
{
    const ProtobufCEnumValue *value = protobuf_c_enum_descriptor_get_value(descriptor, number);
    return value ? json_object_new_string(value->name) : json_object_new_int(number);
}

static json_object *show_bytes(const ProtobufCBinaryData *bytes)
{
    g_autofree char *text = g_strdup_printf("(%zu bytes)", bytes->len);
    return json_object_new_string(text);
}

#define TAKE(type) (*at += sizeof(type), ((type const *)*at)[-1])

/* Moves past the value. *is_default may then be set. */
static json_object *show_value(const ProtobufCFieldDescriptor *field, const char **at,
                               bool *is_default)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE: {
        const ProtobufCMessage *message = TAKE(ProtobufCMessage *);
        return (*is_default = !message) ? NULL : show_message(message);
    }
    case PROTOBUF_C_TYPE_STRING: {
        const char *text = TAKE(char *);
        *is_default = !text || !*text;
        return show_text(text ? text : "");
    }
    case PROTOBUF_C_TYPE_BYTES: {
        ProtobufCBinaryData bytes = TAKE(ProtobufCBinaryData);
        *is_default = !bytes.len;
        return show_bytes(&bytes);
    }
    case PROTOBUF_C_TYPE_ENUM: /* zero has a name too, such as CANCEL */
        return show_enum(field->descriptor, TAKE(int));
    case PROTOBUF_C_TYPE_BOOL:
        return json_object_new_boolean(!(*is_default = !TAKE(protobuf_c_boolean)));
    case PROTOBUF_C_TYPE_FLOAT:
        return json_object_new_double(TAKE(float));
    case PROTOBUF_C_TYPE_DOUBLE:
        return json_object_new_double(TAKE(double));
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_FIXED32:
        return json_object_new_uint64(TAKE(uint32_t));
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        return json_object_new_uint64(TAKE(uint64_t));
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_SINT32:
    case PROTOBUF_C_TYPE_SFIXED32:
        return json_object_new_int(TAKE(int32_t));
    default:
        return json_object_new_int64(TAKE(int64_t));
    }
}

static json_object *show_list(const ProtobufCFieldDescriptor *field, const char *items,
                              size_t count)
{
    json_object *list = count ? json_object_new_array() : NULL;
    for (size_t i = 0; i < count; i++)
        json_object_array_add(list, show_value(field, &items, &(bool){false}));
    return list;
}

static bool is_zero(json_object *value)
{
    return (json_object_is_type(value, json_type_int) ||
            json_object_is_type(value, json_type_double)) &&
           json_object_get_double(value) == 0;
}

static json_object *show_field(const ProtobufCMessage *message,
                               const ProtobufCFieldDescriptor *field)
{
    const char *at = (const char *)message + field->offset;
    const void *quantifier = (const char *)message + field->quantifier_offset;
    bool is_choice = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF, is_default = false;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return show_list(field, *(const char *const *)at, *(const size_t *)quantifier);
    if (is_choice && *(const uint32_t *)quantifier != field->id)
        return NULL;
    json_object *value = show_value(field, &at, &is_default);
    if (is_choice || !(is_default || is_zero(value)))
        return value;
    json_object_put(value);
    return NULL;
}

json_object *show_message(const ProtobufCMessage *message)
{
    json_object *object = json_object_new_object();
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        json_object *value = show_field(message, field);
        if (value)
            json_object_object_add(object, field->name, value);
    }
    return object;
}

void show_append_line(GString *out, json_object *object)
{
    g_string_append(out, json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE));
    g_string_append_c(out, '\n');
    json_object_put(object);
}
