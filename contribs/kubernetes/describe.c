#include "describe.h"

#include <string.h>

#include "annex.h"
#include "model/job.h"
#include "pods.h"
#include "rules.h"

#define MIB (INT64_C(1) << 20)
#define MAX_SECONDS (TIME_UNLIMITED - 1)

const struct tenancy *describe_tenancy(const struct settings *settings, const struct pod *pod)
{
    const struct tenancy *own = g_hash_table_lookup(settings->tenancies, pod->namespace);
    return own ? own : g_hash_table_lookup(settings->tenancies, "DEFAULT");
}

/* As Kubernetes writes them: "90s", "1h30m". 0 if it is none. */
static uint32_t parse_duration(const char *text)
{
    uint64_t seconds = 0;
    while (g_ascii_isdigit(*text) && seconds <= MAX_SECONDS) {
        char *end;
        uint64_t count = g_ascii_strtoull(text, &end, 10);
        uint64_t unit = *end == 'h' ? 3600 : *end == 'm' ? 60 : *end == 's';
        if (!unit || count > MAX_SECONDS)
            return 0;
        seconds += count * unit;
        text = end + 1;
    }
    return *text || seconds > MAX_SECONDS ? 0 : (uint32_t)seconds;
}

static uint32_t time_limit_of(const struct pod *pod)
{
    const char *given = pod_tag(pod, "crane/time-limit");
    int64_t deadline = doc_number(pod->object, "spec.activeDeadlineSeconds", 0);
    return given ? parse_duration(given) : (uint32_t)CLAMP(deadline, 0, MAX_SECONDS);
}

static const char *find_unknown_tag(json_object *map)
{
    static const char *const known[] = {
        "crane/job",       "crane/partition",      "crane/qos",         "crane/time-limit",
        "crane/pod-group", "crane/pod-group-size", "crane/reservation", NULL};
    if (!json_object_is_type(map, json_type_object))
        return NULL;
    struct json_object_iter entry;
    json_object_object_foreachC (map, entry) {
        if (g_str_has_prefix(entry.key, "crane/") && !g_strv_contains(known, entry.key))
            return entry.key;
    }
    return NULL;
}

char *describe_refusal(const struct settings *settings, const struct pod *pod)
{
    json_object *spec = doc_at(pod->object, "spec");
    const char *name;
    if (!describe_tenancy(settings, pod))
        return g_strdup_printf("kubernetes.conf has no line for the namespace %s", pod->namespace);
    if ((name = rules_find_unsupported(spec)))
        return g_strdup_printf("Crane does not support %s", name);
    if ((name = amounts_find_unknown(&settings->resources, spec)))
        return g_strdup_printf("kubernetes.conf has no line for the resource %s", name);
    if ((name = find_unknown_tag(doc_at(pod->object, "metadata.labels"))) ||
        (name = find_unknown_tag(doc_at(pod->object, "metadata.annotations"))))
        return g_strdup_printf("Crane does not know %s", name);
    if (pod_tag(pod, "crane/time-limit") && !time_limit_of(pod))
        return g_strdup("crane/time-limit is no duration such as 90s or 1h30m");
    if (pod_group_size(pod) && !pod->group)
        return g_strdup("it has a group's size, and no crane/pod-group");
    return NULL;
}

static uint64_t divide_up(int64_t amount, int64_t unit)
{
    return (uint64_t)MAX((amount + unit - 1) / unit, 1);
}

/* The kubelet chooses a pod's devices, so other users' jobs keep off its node. */
static void add_devices(const struct resource_names *names, const struct amounts *each,
                        Resources *resources, Arena *arena)
{
    for (size_t i = FIRST_DEVICE; i < names->count; i++) {
        if (!names->gres[i] || !each->of[i])
            continue;
        GresRequest *request = arena_message(arena, &gres_request__descriptor);
        request->name = (char *)names->gres[i];
        request->count = (uint64_t)each->of[i];
        request->scope =
            resources->tasks > 1 ? GRES_REQUEST__SCOPE__PER_TASK : GRES_REQUEST__SCOPE__PER_NODE;
        arena_append(arena, resources, gres, request);
        resources->sharing = RESOURCES__SHARING__EXCLUSIVE_USER;
    }
}

/* Rounds `each` up to what the job holds for a pod. */
static Resources *resources_for(const struct resource_names *names, struct amounts *each,
                                uint32_t count, Arena *arena)
{
    Resources *resources = arena_message(arena, &resources__descriptor);
    Memory *memory = resources->memory = arena_message(arena, &memory__descriptor);
    resources->tasks = count;
    resources->cpus_per_task = (uint32_t)MIN(divide_up(each->of[MILLICPUS], 1000), UINT16_MAX);
    uint32_t parts = count > 1 ? resources->cpus_per_task : 1;
    memory->scope = count > 1 ? MEMORY__SCOPE__PER_CPU : MEMORY__SCOPE__PER_NODE;
    memory->mib = divide_up(each->of[MEMORY_BYTES], MIB * parts);
    each->of[MILLICPUS] = resources->cpus_per_task * INT64_C(1000);
    each->of[MEMORY_BYTES] = (int64_t)memory->mib * parts * MIB;
    add_devices(names, each, resources, arena);
    return resources;
}

static char *tag_or(const struct pod *pod, const char *key, const char *fallback, Arena *arena)
{
    return arena_strdup(arena, pod_tag(pod, key) ? pod_tag(pod, key) : fallback);
}

JobSpec *describe_job(const struct settings *settings, const GPtrArray *pods, Arena *arena)
{
    const struct pod *first = pods->pdata[0];
    const struct tenancy *tenancy = describe_tenancy(settings, first);
    JobSpec *spec = arena_message(arena, &job_spec__descriptor);
    struct amounts each = {0};
    for (size_t i = 0; i < pods->len; i++) {
        amounts_raise(&each, &((struct pod *)pods->pdata[i])->need);
        spec->time_limit = MAX(spec->time_limit, time_limit_of(pods->pdata[i]));
    }
    spec->kind = JOB_SPEC__KIND__GUEST;
    spec->dialect = "kubernetes";
    spec->name = arena_strdup(arena, pods->len > 1 ? strchr(first->group, '/') + 1 : first->name);
    spec->command = arena_printf(arena, "%s %s/%s", pods->len > 1 ? "pod group" : "pod",
                                 first->namespace, spec->name);
    spec->account = arena_strdup(arena, *tenancy->account ? tenancy->account : first->namespace);
    spec->qos = tag_or(first, "crane/qos", tenancy->qos, arena);
    spec->reservation = tag_or(first, "crane/reservation", "", arena);
    spec->work_dir = "/";
    spec->submit_host = (char *)g_get_host_name();
    char *partition = tag_or(first, "crane/partition", tenancy->partition, arena);
    if (*partition)
        arena_append(arena, spec, partitions, partition);
    spec->resources = resources_for(&settings->resources, &each, pods->len, arena);
    spec->annex = annex_write(arena, pods, &each);
    return spec;
}
