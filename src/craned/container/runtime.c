#include "craned/container/runtime.h"

#include <json.h>
#include <unistd.h>

#include "craned/container/grpc.h"
#include "craned/container/inside.h"
#include "util/error.h"
#include "util/install.h"

#define RUNTIME "runtime.v1.RuntimeService/"
#define IMAGES "runtime.v1.ImageService/"
#define NODE_LABEL "crane.spool"
#define PATIENCE_S 300 /* a new pod may have to pull its own image */
#define NEW(runtime, type) arena_message((runtime)->arena, &cri__##type##__descriptor)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

static void *call(const struct runtime *runtime, const char *method, const void *request,
                  const ProtobufCMessageDescriptor *reply, GError **error)
{
    struct grpc_call made = {runtime->socket, method, request, reply, .timeout = PATIENCE_S};
    return grpc_call(runtime->arena, &made, error);
}

static Cri__Id *make_id(const struct runtime *runtime, const char *text)
{
    Cri__Id *id = NEW(runtime, id);
    id->id = (char *)text;
    return id;
}

static Cri__Number *make_number(const struct runtime *runtime, int64_t value)
{
    Cri__Number *number = NEW(runtime, number);
    number->value = value;
    return number;
}

static bool act_on(const struct runtime *runtime, const char *method, const char *id,
                   GError **error)
{
    return call(runtime, method, make_id(runtime, id), &cri__empty__descriptor, error);
}

static json_object *parse_info(const Cri__Status *status, const char *key)
{
    for (size_t i = 0; i < status->n_info; i++)
        if (g_str_equal(status->info[i]->key, key))
            return json_tokener_parse(status->info[i]->value);
    return NULL;
}

static json_object *member(json_object *object, const char *name)
{
    json_object *found = NULL;
    json_object_object_get_ex(object, name, &found);
    return found;
}

static char *copy_text(Arena *arena, json_object *text)
{
    return arena_strdup(arena, text ? json_object_get_string(text) : "");
}

static char **copy_texts(Arena *arena, json_object *list, size_t *count)
{
    *count = json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
    char **texts = arena_new(arena, char *, *count + 1);
    for (size_t i = 0; i < *count; i++)
        texts[i] = copy_text(arena, json_object_array_get_idx(list, i));
    return texts;
}

static ImageSettings *read_settings(Arena *arena, json_object *config)
{
    ImageSettings *settings = arena_message(arena, &image_settings__descriptor);
    settings->variables = copy_texts(arena, member(config, "Env"), &settings->n_variables);
    settings->entrypoint = copy_texts(arena, member(config, "Entrypoint"), &settings->n_entrypoint);
    settings->command = copy_texts(arena, member(config, "Cmd"), &settings->n_command);
    settings->work_dir = copy_text(arena, member(config, "WorkingDir"));
    return settings;
}

bool runtime_find_image(const struct runtime *runtime, const char *name,
                        struct runtime_image *image, GError **error)
{
    Cri__AskImage *question = NEW(runtime, ask_image);
    question->image = make_id(runtime, name);
    question->verbose = true;
    Cri__Status *status =
        call(runtime, IMAGES "ImageStatus", question, &cri__status__descriptor, error);
    *image = (struct runtime_image){0};
    if (!status || !status->subject)
        return status;
    g_autoptr(json_object) info = parse_info(status, "info");
    json_object *spec = member(info, "imageSpec"), *config = member(spec, "config");
    *image = (struct runtime_image){status->subject->id, read_settings(runtime->arena, config),
                                    member(config, "Volumes")};
    return spec || fail(error, "the container runtime does not tell the settings of %s", name);
}

/* A StatusRequest has the shape of a Number, which is whether to be verbose. */
bool runtime_ignores_volumes(const struct runtime *runtime)
{
    const Cri__Status *status =
        call(runtime, RUNTIME "Status", make_number(runtime, true), &cri__status__descriptor, NULL);
    g_autoptr(json_object) config = status ? parse_info(status, "config") : NULL;
    return json_object_get_boolean(member(config, "ignoreImageDefinedVolumes"));
}

const char *runtime_pull(const struct runtime *runtime, const char *name,
                         Cri__PullImage__Login *login, bool (*goes_on)(void *arg), void *arg,
                         GError **error)
{
    Cri__PullImage *request = NEW(runtime, pull_image);
    request->image = make_id(runtime, name);
    request->login = login;
    struct grpc_call made = {runtime->socket,      IMAGES "PullImage", request,
                             &cri__id__descriptor, .goes_on = goes_on, .arg = arg};
    const Cri__Id *pulled = grpc_call(runtime->arena, &made, error);
    return pulled ? pulled->id : NULL;
}

const Cri__Downloads *runtime_list_downloads(const struct runtime *runtime)
{
    struct grpc_call made = {
        runtime->socket,     "containerd.services.content.v1.Content/ListStatuses",
        NEW(runtime, empty), &cri__downloads__descriptor,
        .timeout = 2,        .header = "containerd-namespace: k8s.io"};
    return grpc_call(runtime->arena, &made, NULL);
}

/* Tasks share the node's processes, and the keeper makes any network of their own. */
static Cri__Namespaces *share_namespaces(const struct runtime *runtime)
{
    Cri__Namespaces *namespaces = NEW(runtime, namespaces);
    namespaces->network = namespaces->pid = namespaces->ipc = CRI__NAMESPACES__MODE__NODE;
    return namespaces;
}

static Cri__Pair *label_node(const struct runtime *runtime)
{
    Cri__Pair *label = NEW(runtime, pair);
    label->key = NODE_LABEL;
    label->value = (char *)runtime->spool_dir;
    return label;
}

static Cri__PodConfig *describe_pod(const struct runtime *runtime, const PodOrder *order)
{
    g_autofree char *uid = g_uuid_string_random();
    Cri__PodConfig *config = NEW(runtime, pod_config);
    config->metadata = NEW(runtime, pod_config__metadata);
    config->metadata->name = order->pod;
    config->metadata->uid = arena_strdup(runtime->arena, uid);
    config->metadata->name_space = "crane";
    arena_append(runtime->arena, config, labels, label_node(runtime));
    config->platform = NEW(runtime, pod_config__platform);
    config->platform->cgroup_parent = order->policy->cgroup_parent;
    config->platform->security = NEW(runtime, pod_config__security);
    config->platform->security->namespaces = share_namespaces(runtime);
    return config;
}

const char *runtime_run_pod(const struct runtime *runtime, const PodOrder *order, GError **error)
{
    Cri__RunPod *request = NEW(runtime, run_pod);
    request->config = describe_pod(runtime, order);
    request->handler = order->policy->handler;
    const Cri__Id *pod =
        call(runtime, RUNTIME "RunPodSandbox", request, &cri__id__descriptor, error);
    if (!pod)
        g_prefix_error(error, "cannot start a pod: ");
    return pod ? pod->id : NULL;
}

static Cri__ContainerConfig__Security *restrain(const struct runtime *runtime)
{
    Cri__ContainerConfig__Security *security = NEW(runtime, container_config__security);
    security->capabilities = NEW(runtime, container_config__capabilities);
    arena_append(runtime->arena, security->capabilities, dropped, "ALL");
    security->namespaces = share_namespaces(runtime);
    security->uid = security->gid = make_number(runtime, INSIDE_HOLDER_ID);
    security->no_new_privileges = true;
    return security;
}

static void add_mount(const struct runtime *runtime, Cri__ContainerConfig *config,
                      const char *source, const char *target)
{
    Cri__ContainerConfig__Mount *mount = NEW(runtime, container_config__mount);
    mount->source = arena_strdup(runtime->arena, source);
    mount->target = (char *)target;
    mount->read_only = true;
    arena_append(runtime->arena, config, mounts, mount);
}

static Cri__ContainerConfig *describe_container(const struct runtime *runtime,
                                                const PodOrder *order, const char *image,
                                                char *holder)
{
    g_autofree char *program = install_path(INSIDE_SOURCE);
    Cri__ContainerConfig *config = NEW(runtime, container_config);
    config->metadata = NEW(runtime, container_config__metadata);
    config->metadata->name = order->name;
    config->metadata->attempt = getpid(); /* a killed keeper may have left one of this name */
    config->image = make_id(runtime, image);
    arena_append(runtime->arena, config, command, holder);
    arena_append(runtime->arena, config, command, INSIDE_HOLD);
    config->work_dir = "/";
    add_mount(runtime, config, program, holder);
    config->platform = NEW(runtime, container_config__platform);
    config->platform->security = restrain(runtime);
    return config;
}

static bool find_process(const struct runtime *runtime, Berth *berth, GError **error)
{
    Cri__AskContainer *question = NEW(runtime, ask_container);
    question->id = berth->id;
    question->verbose = true;
    const Cri__Status *status =
        call(runtime, RUNTIME "ContainerStatus", question, &cri__status__descriptor, error);
    if (!status)
        return false;
    g_autoptr(json_object) info = parse_info(status, "info");
    berth->pid = json_object_get_int(member(info, "pid"));
    return berth->pid || fail(error, "the runtime names no process of it");
}

bool runtime_run_container(const struct runtime *runtime, const PodOrder *order, const char *pod,
                           const char *image, Berth *berth, GError **error)
{
    g_autofree char *unforeseen = g_uuid_string_random();
    berth->holder = arena_printf(runtime->arena, INSIDE_HOLDER_PREFIX "%s", unforeseen);
    Cri__CreateContainer *request = NEW(runtime, create_container);
    request->pod = (char *)pod;
    request->config = describe_container(runtime, order, image, berth->holder);
    request->pod_config = describe_pod(runtime, order);
    const Cri__Id *made =
        call(runtime, RUNTIME "CreateContainer", request, &cri__id__descriptor, error);
    if (made)
        berth->id = made->id;
    if (made && act_on(runtime, RUNTIME "StartContainer", made->id, error) &&
        find_process(runtime, berth, error))
        return true;
    g_prefix_error(error, "cannot start the container: ");
    return false;
}

bool runtime_remove_container(const struct runtime *runtime, const char *id, GError **error)
{
    return act_on(runtime, RUNTIME "StopContainer", id, error) &&
           act_on(runtime, RUNTIME "RemoveContainer", id, error);
}

const Cri__Pods *runtime_list_pods(const struct runtime *runtime, GError **error)
{
    Cri__ListPods *request = NEW(runtime, list_pods);
    request->filter = NEW(runtime, list_pods__filter);
    arena_append(runtime->arena, request->filter, labels, label_node(runtime));
    return call(runtime, RUNTIME "ListPodSandbox", request, &cri__pods__descriptor, error);
}

bool runtime_remove_pod(const struct runtime *runtime, const char *id, GError **error)
{
    return act_on(runtime, RUNTIME "StopPodSandbox", id, error) &&
           act_on(runtime, RUNTIME "RemovePodSandbox", id, error);
}
