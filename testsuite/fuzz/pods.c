/* What any user of Kubernetes can write into a pod. */
#include "../../contribs/kubernetes/describe.h"
#include "../../contribs/kubernetes/rules.h"
#include "fuzz.h"

static void quantity(const struct input *in)
{
    int64_t whole = quantity_parse(in->text, 0), milli = quantity_parse(in->text, 3);
    g_assert(whole >= -1 && whole <= milli && milli <= MAX_AMOUNT);
}

static void pod(const struct input *in)
{
    g_autoptr(json_object) object = doc_parse(in->text, in->size);
    g_autoptr(GHashTable) tenancies = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) pods = g_ptr_array_new();
    json_object *spec = doc_at(object, "spec");
    struct settings settings = {.tenancies = tenancies, .resources = USUAL_RESOURCES};
    struct pod read = {"uid", "namespace", "name", object,
                       .need = amounts_of_pod(&settings.resources, spec)};
    g_hash_table_insert(tenancies, "DEFAULT", &(struct tenancy){0, 0, "", "", ""});
    g_ptr_array_add(pods, &read);
    rules_list_unheeded(spec, in->out);
    rules_find_obstacle(spec, doc_at(object, "node"));
    g_autofree char *refusal = describe_refusal(&settings, &read);
    if (!refusal)
        g_assert(describe_job(&settings, pods, in->arena)->resources->cpus_per_task);
}

const struct parser pod_parsers[] = {
    {quantity, .seeds = "250m\f1.5Gi\f12e-3"},
    {pod, .seeds =
              "{\"metadata\":{\"labels\":{\"crane/time-limit\":\"1h30m\"}},\"spec\":{"
              "\"containers\":[{\"resources\":{\"requests\":{\"cpu\":\"2\",\"memory\":\"1Gi\"}}}]"
              ",\"nodeSelector\":{\"a\":\"b\"},\"tolerations\":[{\"key\":\"k\"}]},\"node\":{"
              "\"metadata\":{\"labels\":{\"a\":\"b\"}},\"spec\":{\"taints\":[{\"key\":\"k\"}]},"
              "\"status\":{\"conditions\":[{\"type\":\"Ready\",\"status\":\"True\"}]}}}"},
    {0},
};
