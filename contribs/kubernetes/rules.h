/* Where a pod may run, by Kubernetes's rules. */
#pragma once

#include "document.h"

#define SIDE_TAINT "crane/side" /* keeps other schedulers' pods off */

/* What rules a node out, such as "cordoned"; or
 * NULL. Crane's own taint rules out nothing. */
const char *rules_find_obstacle(json_object *spec, json_object *node);

/* A field of the pod that Crane cannot honour, and without which it would run wrongly; or NULL. */
const char *rules_find_unsupported(json_object *spec);

/* Appends, with commas, the fields that are only wishes, or that the kubelet checks. */
void rules_list_unheeded(json_object *spec, GString *names);

bool rules_node_is_ready(json_object *node);
