/* An event as a line of text or of JSON. */
#include <json.h>
#include <stdio.h>
#include <time.h>

#include "compat/slurm/syntax/user.h"
#include "compat/slurm/view/states.h"
#include "crane/events.h"
#include "util/ranges.h"
#include "util/text.h"

static const char *type_of(const ClusterEvent *event)
{
    static const char *const types[] = {
        [CLUSTER_EVENT__KIND__JOB_SUBMITTED] = "job.submitted",
        [CLUSTER_EVENT__KIND__JOB_STARTED] = "job.started",
        [CLUSTER_EVENT__KIND__JOB_STOPPING] = "job.stopping",
        [CLUSTER_EVENT__KIND__JOB_ENDED] = "job.ended",
        [CLUSTER_EVENT__KIND__JOB_REQUEUED] = "job.requeued",
        [CLUSTER_EVENT__KIND__JOB_SUSPENDED] = "job.suspended",
        [CLUSTER_EVENT__KIND__JOB_RESUMED] = "job.resumed",
        [CLUSTER_EVENT__KIND__JOB_HELD] = "job.held",
        [CLUSTER_EVENT__KIND__JOB_RELEASED] = "job.released",
        [CLUSTER_EVENT__KIND__JOB_CHANGED] = "job.changed",
        [CLUSTER_EVENT__KIND__NODE_CHANGED] = "node.changed",
        [CLUSTER_EVENT__KIND__CLUSTER_CHANGED] = "cluster.changed",
    };
    return event->kind < G_N_ELEMENTS(types) ? types[event->kind] : "unknown";
}

static const char *node_state_of(const ClusterEvent__Node *node)
{
    const ProtobufCEnumValue *value =
        protobuf_c_enum_descriptor_get_value(&cluster_event__node__state__descriptor, node->state);
    return value ? value->name : "UNKNOWN";
}

/* A flood of events is not to become a flood of look-ups. */
static const char *user_name(uint32_t uid)
{
    static GHashTable *names;
    if (!names)
        names = g_hash_table_new(NULL, NULL);
    char *name = g_hash_table_lookup(names, GUINT_TO_POINTER(uid));
    if (!name) {
        const struct passwd *user = slurm_user_with_id(uid);
        name = user ? g_strdup(user->pw_name) : g_strdup_printf("%u", uid);
        g_hash_table_insert(names, GUINT_TO_POINTER(uid), name);
    }
    return name;
}

static void append_word(GString *line, const char *label, const char *text)
{
    g_autoptr(GString) word = g_string_new(NULL);
    if (!*text)
        return;
    text_append_shell_word(word, text);
    g_string_append_printf(line, " %s=", label);
    text_append_escaped(line, word->str);
}

static void append_job_id(GString *line, const ClusterEvent__Job *job)
{
    bool has_several = ranges_size(RANGES(job, tasks)) > 1;
    g_string_append_printf(line, " %u", job->array_id ? job->array_id : job->id);
    if (!job->array_id)
        return;
    g_string_append(line, has_several ? "_[" : "_");
    ranges_format(RANGES(job, tasks), line);
    g_string_append(line, has_several ? "]" : "");
}

static void append_job(GString *line, const ClusterEvent__Job *job)
{
    append_job_id(line, job);
    g_string_append_printf(line, " %s%s", slurm_base_state_name(job->state),
                           job->held ? " held" : "");
    append_word(line, "user", user_name(job->uid));
    append_word(line, "name", job->name);
    if (*job->nodes)
        g_string_append(line, " nodes=");
    text_append_escaped(line, job->nodes);
    if (job->has_exited)
        g_string_append_printf(line, " exit=%u:%u", job->exit_code, job->signal);
    if (job->reason)
        append_word(line, "reason", slurm_reason_name(job->reason));
}

static void append_node(GString *line, const ClusterEvent__Node *node)
{
    g_string_append_c(line, ' ');
    text_append_escaped(line, node->name);
    g_string_append_printf(line, " %s", node_state_of(node));
    append_word(line, "reason", node->reason);
}

void event_print_text(const ClusterEvent *event)
{
    char when[32] = "";
    struct tm parts;
    if (localtime_r(&(time_t){event->time}, &parts))
        (void)strftime(when, sizeof when, "%FT%T", &parts);
    g_autoptr(GString) line = g_string_new(when);
    g_string_append_printf(line, " %-13s", type_of(event));
    if (event->job)
        append_job(line, event->job);
    if (event->node)
        append_node(line, event->node);
    (void)puts(line->str);
}

static json_object *json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_object_new_string(valid);
}

static void put_text(json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, json_text(text));
}

static void put_number(json_object *object, const char *key, int64_t number)
{
    json_object_object_add(object, key, json_object_new_int64(number));
}

static void put_array(json_object *object, const ClusterEvent__Job *job)
{
    g_autoptr(GString) tasks = g_string_new(NULL);
    ranges_format(RANGES(job, tasks), tasks);
    put_number(object, "array_id", job->array_id);
    put_text(object, "tasks", tasks->str);
}

static json_object *json_job(const ClusterEvent__Job *job)
{
    json_object *object = json_object_new_object(), *partitions = json_object_new_array();
    for (size_t i = 0; i < job->n_partitions; i++)
        json_object_array_add(partitions, json_text(job->partitions[i]));
    put_number(object, "id", job->id);
    if (job->array_id)
        put_array(object, job);
    put_text(object, "name", job->name);
    put_text(object, "user", user_name(job->uid));
    put_number(object, "uid", job->uid);
    put_text(object, "account", job->account);
    json_object_object_add(object, "partitions", partitions);
    put_text(object, "state", slurm_base_state_name(job->state));
    json_object_object_add(object, "held", json_object_new_boolean(job->held));
    put_text(object, "nodes", job->nodes);
    put_number(object, "restarts", job->restarts);
    if (job->reason)
        put_text(object, "reason", slurm_reason_name(job->reason));
    if (job->has_exited) {
        put_number(object, "exit_code", job->exit_code);
        put_number(object, "signal", job->signal);
    }
    return object;
}

static json_object *json_node(const ClusterEvent__Node *node)
{
    json_object *object = json_object_new_object();
    put_text(object, "name", node->name);
    put_text(object, "state", node_state_of(node));
    put_text(object, "reason", node->reason);
    return object;
}

static json_object *begin_line(const char *type, const char *cursor)
{
    json_object *line = json_object_new_object();
    put_text(line, "type", type);
    put_text(line, "cursor", cursor);
    return line;
}

static void end_line(json_object *line)
{
    (void)puts(json_object_to_json_string_ext(line, JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(line);
}

void event_print_json(const ClusterEvent *event)
{
    json_object *line = begin_line(type_of(event), event->cursor);
    put_number(line, "time", event->time);
    if (event->job)
        json_object_object_add(line, "job", json_job(event->job));
    if (event->node)
        json_object_object_add(line, "node", json_node(event->node));
    end_line(line);
}

void event_print_notice(const char *type, const char *cursor)
{
    end_line(begin_line(type, cursor));
}
