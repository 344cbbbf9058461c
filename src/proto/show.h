/* Any message as JSON, for people. Bytes are only counted, since scripts, environments and keys are
 * bytes. Programs that use this link with $(JSON_LIBS). */
#pragma once

#include <glib.h>
#include <json.h>
#include <protobuf-c/protobuf-c.h>

/* Fields that have their defaults are left out. */
json_object *show_message(const ProtobufCMessage *message);

/* Valid UTF-8, with control characters escaped as in a log. */
json_object *show_text(const char *text);

/* As 2031-01-20T12:34:56Z. */
json_object *show_time(int64_t seconds);

/* It takes the object, and appends it as one line. */
void show_append_line(GString *out, json_object *object);
