#include "web/call.h"

#include <math.h>

char *call_text(const WebCall *call, const char *name)
{
    const GPtrArray *query = call->request->query;
    for (guint i = 0; i < query->len; i += 2) {
        if (g_str_equal(query->pdata[i], name))
            return query->pdata[i + 1];
    }
    const char *text = json_object_get_string(json_object_object_get(call->body, name));
    return (char *)(text ? text : "");
}

bool call_number(const WebCall *call, const char *name, uint64_t most, uint64_t *number,
                 GError **error)
{
    const char *text = call_text(call, name);
    *number = 0;
    return !*text || g_ascii_string_to_unsigned(text, 10, 0, most, number, NULL) ||
           refuse(error, STATUS__MALFORMED, "%s must be a number up to %" G_GUINT64_FORMAT, name,
                  most);
}

void put_text(json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, json_text(text));
}

void put_number(json_object *object, const char *key, int64_t number)
{
    json_object_object_add(object, key, json_object_new_int64(number));
}

void put_real(json_object *object, const char *key, double number)
{
    json_object_object_add(object, key, isfinite(number) ? json_object_new_double(number) : NULL);
}

void put_flag(json_object *object, const char *key, bool flag)
{
    json_object_object_add(object, key, json_object_new_boolean(flag));
}

json_object *put_list(json_object *object, const char *key)
{
    json_object *list = json_object_new_array();
    json_object_object_add(object, key, list);
    return list;
}

json_object *add_entry(json_object *list)
{
    json_object *entry = json_object_new_object();
    json_object_array_add(list, entry);
    return entry;
}
