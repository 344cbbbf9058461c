#include "document.h"

#include <string.h>

enum {
    MAX_KEY_BYTES = 64,
    MAX_DEPTH = 128,
};

static const char *take_key(const char *path, char *key)
{
    size_t length = strcspn(path, ".");
    g_strlcpy(key, path, MIN(length + 1, MAX_KEY_BYTES));
    return path + length + (path[length] == '.');
}

json_object *doc_at(json_object *object, const char *path)
{
    for (char key[MAX_KEY_BYTES]; object && *path;) {
        path = take_key(path, key);
        object = json_object_object_get(object, key);
    }
    return object;
}

static const char *text_of(json_object *value)
{
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

const char *doc_text(json_object *object, const char *path)
{
    const char *text = text_of(doc_at(object, path));
    return text ? text : "";
}

int64_t doc_number(json_object *object, const char *path, int64_t fallback)
{
    json_object *value = doc_at(object, path);
    return json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : fallback;
}

const char *doc_entry(json_object *map, const char *key)
{
    return text_of(json_object_object_get(map, key));
}

json_object *doc_find(json_object *array, const char *key, const char *text)
{
    FOR_EACH_ITEM (item, array) {
        if (g_str_equal(doc_text(item, key), text))
            return item;
    }
    return NULL;
}

void doc_put(json_object *object, const char *path, json_object *value)
{
    char key[MAX_KEY_BYTES];
    for (path = take_key(path, key); *path; path = take_key(path, key)) {
        if (!json_object_object_get(object, key))
            json_object_object_add(object, key, json_object_new_object());
        object = json_object_object_get(object, key);
    }
    json_object_object_add(object, key, value);
}

json_object *doc_parse(const char *bytes, size_t length)
{
    json_tokener *tokener = json_tokener_new_ex(MAX_DEPTH);
    json_object *object = length ? json_tokener_parse_ex(tokener, bytes, (int)length) : NULL;
    json_tokener_free(tokener);
    if (!json_object_is_type(object, json_type_object))
        g_clear_pointer(&object, json_object_put);
    return object;
}
