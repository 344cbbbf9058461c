/* Reading Kubernetes's objects. A part that is missing, or of another type, reads as empty. */
#pragma once

#include <glib.h>
#include <json.h>
#include <stdbool.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* A path is keys with dots between them; "" is the object itself. */
json_object *doc_at(json_object *object, const char *path);
const char *doc_text(json_object *object, const char *path);
int64_t doc_number(json_object *object, const char *path, int64_t fallback);

/* Of a map whose keys may have dots, such as labels. NULL if it has no such text. */
const char *doc_entry(json_object *map, const char *key);

static inline size_t doc_length(json_object *array)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

/* The member of an array whose `key` is that text, or NULL. */
json_object *doc_find(json_object *array, const char *key, const char *text);

/* Makes the text the value at the path, and any objects above it. */
void doc_put(json_object *object, const char *path, json_object *value);
#define doc_put_text(object, path, text) doc_put(object, path, json_object_new_string(text))

/* NULL unless the bytes are one JSON object. */
json_object *doc_parse(const char *bytes, size_t length);

/* Null members end the loop: Kubernetes writes none. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the name is being declared */
#define FOR_EACH_ITEM(name, array)                                                              \
    for (struct doc_cursor name##_cursor = {array, 0}; !name##_cursor.at; name##_cursor.at = 1) \
        for (json_object * name; (name = doc_next(&name##_cursor));)
/* NOLINTEND(bugprone-macro-parentheses) */

struct doc_cursor {
    json_object *array;
    size_t at;
};

static inline json_object *doc_next(struct doc_cursor *cursor)
{
    return cursor->at < doc_length(cursor->array)
               ? json_object_array_get_idx(cursor->array, cursor->at++)
               : NULL;
}
