#include "rules.h"

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED "preferredDuringSchedulingIgnoredDuringExecution"

static bool compares(const char *value, json_object *values, bool is_greater)
{
    gint64 own, bound;
    return value && doc_length(values) == 1 &&
           g_ascii_string_to_signed(value, 10, INT64_MIN, INT64_MAX, &own, NULL) &&
           g_ascii_string_to_signed(doc_text(json_object_array_get_idx(values, 0), ""), 10,
                                    INT64_MIN, INT64_MAX, &bound, NULL) &&
           (is_greater ? own > bound : own < bound);
}

static bool meets(json_object *expression, const char *value)
{
    const char *how = doc_text(expression, "operator");
    json_object *values = doc_at(expression, "values");
    bool is_listed = value && doc_find(values, "", value);
    if (g_str_equal(how, "Gt") || g_str_equal(how, "Lt"))
        return compares(value, values, *how == 'G');
    return (g_str_equal(how, "In") && is_listed) || (g_str_equal(how, "NotIn") && !is_listed) ||
           (g_str_equal(how, "Exists") && value) || (g_str_equal(how, "DoesNotExist") && !value);
}

/* An empty term matches no node. */
static bool matches_term(json_object *term, json_object *node)
{
    json_object *expressions = doc_at(term, "matchExpressions");
    json_object *fields = doc_at(term, "matchFields");
    FOR_EACH_ITEM (expression, expressions) {
        if (!meets(expression,
                   doc_entry(doc_at(node, "metadata.labels"), doc_text(expression, "key"))))
            return false;
    }
    FOR_EACH_ITEM (expression, fields) {
        if (!meets(expression, doc_text(node, doc_text(expression, "key"))))
            return false;
    }
    return doc_length(expressions) + doc_length(fields);
}

static bool matches_affinity(json_object *spec, json_object *node)
{
    json_object *required = doc_at(spec, "affinity.nodeAffinity." REQUIRED);
    FOR_EACH_ITEM (term, doc_at(required, "nodeSelectorTerms")) {
        if (matches_term(term, node))
            return true;
    }
    return !required;
}

static bool matches_selector(json_object *spec, json_object *node)
{
    json_object *selector = doc_at(spec, "nodeSelector");
    if (!json_object_is_type(selector, json_type_object))
        return true;
    struct json_object_iter entry;
    json_object_object_foreachC (selector, entry) {
        if (g_strcmp0(doc_entry(doc_at(node, "metadata.labels"), entry.key),
                      doc_text(entry.val, "")) != 0)
            return false;
    }
    return true;
}

static bool tolerates(json_object *spec, const char *key, const char *value, const char *effect)
{
    FOR_EACH_ITEM (toleration, doc_at(spec, "tolerations")) {
        const char *its_key = doc_text(toleration, "key");
        const char *its_effect = doc_text(toleration, "effect");
        const char *how = doc_text(toleration, "operator");
        bool is_equal = (!*how || g_str_equal(how, "Equal")) &&
                        g_str_equal(doc_text(toleration, "value"), value);
        if ((!*its_effect || g_str_equal(its_effect, effect)) &&
            (!*its_key || g_str_equal(its_key, key)) && (is_equal || g_str_equal(how, "Exists")))
            return true;
    }
    return false;
}

static bool tolerates_all(json_object *spec, json_object *node)
{
    FOR_EACH_ITEM (taint, doc_at(node, "spec.taints")) {
        const char *key = doc_text(taint, "key"), *effect = doc_text(taint, "effect");
        if (!g_str_equal(key, SIDE_TAINT) && !g_str_equal(effect, "PreferNoSchedule") &&
            !tolerates(spec, key, doc_text(taint, "value"), effect))
            return false;
    }
    return true;
}

bool rules_node_is_ready(json_object *node)
{
    json_object *ready = doc_find(doc_at(node, "status.conditions"), "type", "Ready");
    return g_str_equal(doc_text(ready, "status"), "True");
}

const char *rules_find_obstacle(json_object *spec, json_object *node)
{
    if (!rules_node_is_ready(node))
        return "not ready";
    if (json_object_get_boolean(doc_at(node, "spec.unschedulable")) &&
        !tolerates(spec, "node.kubernetes.io/unschedulable", "", "NoSchedule"))
        return "cordoned";
    if (!matches_selector(spec, node))
        return "outside its nodeSelector";
    if (!matches_affinity(spec, node))
        return "outside its nodeAffinity";
    return tolerates_all(spec, node) ? NULL : "with a taint that it has no toleration for";
}

const char *rules_find_unsupported(json_object *spec)
{
    static const char *const fields[] = {
        "affinity.podAffinity." REQUIRED,
        "affinity.podAntiAffinity." REQUIRED,
        "resourceClaims",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        if (doc_length(doc_at(spec, fields[i])))
            return fields[i];
    }
    return doc_find(doc_at(spec, "topologySpreadConstraints"), "whenUnsatisfiable", "DoNotSchedule")
               ? "topologySpreadConstraints with DoNotSchedule"
               : NULL;
}

static void add_name(GString *names, bool applies, const char *name)
{
    if (applies)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
}

void rules_list_unheeded(json_object *spec, GString *names)
{
    static const char *const wishes[] = {
        "affinity.nodeAffinity." PREFERRED,
        "affinity.podAffinity." PREFERRED,
        "affinity.podAntiAffinity." PREFERRED,
        "topologySpreadConstraints",
    };
    bool has_port = false, has_claim = false;
    for (size_t i = 0; i < G_N_ELEMENTS(wishes); i++)
        add_name(names, doc_length(doc_at(spec, wishes[i])), wishes[i]);
    FOR_EACH_ITEM (container, doc_at(spec, "containers")) {
        FOR_EACH_ITEM (port, doc_at(container, "ports"))
            has_port = has_port || doc_number(port, "hostPort", 0);
    }
    FOR_EACH_ITEM (volume, doc_at(spec, "volumes"))
        has_claim =
            has_claim || doc_at(volume, "persistentVolumeClaim") || doc_at(volume, "ephemeral");
    add_name(names, *doc_text(spec, "priorityClassName"), "priorityClassName");
    add_name(names, has_port, "hostPort");
    add_name(names, has_claim, "the topology of a persistentVolumeClaim");
}
