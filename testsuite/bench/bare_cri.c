/* The least that CRI needs to run a command in a cached image, for testsuite/bench/containers.
 *
 *     bare-cri SOCKET IMAGE DIRECTORY COMMAND
 *
 * It prints the monotonic time of its first call, in microseconds, and removes the pod when its
 * input ends. The directory is mounted in place. */
#include <curl/curl.h>
#include <stdio.h>

#include "craned/container/cri.pb-c.h"
#include "craned/container/grpc.h"

#define NEW(type) arena_message(arena, &cri__##type##__descriptor)

static Cri__Id *call(Arena *arena, const char *socket, const char *method, const void *request)
{
    g_autoptr(GError) error = NULL;
    struct grpc_call made = {socket, arena_printf(arena, "runtime.v1.RuntimeService/%s", method),
                             request, &cri__id__descriptor, .timeout = 600};
    Cri__Id *reply = grpc_call(arena, &made, &error);
    if (!reply)
        g_error("%s: %s", method, error->message);
    return reply;
}

static Cri__RunPod *describe_pod(Arena *arena, Cri__Namespaces *namespaces)
{
    Cri__RunPod *request = NEW(run_pod);
    Cri__PodConfig *config = request->config = NEW(pod_config);
    config->metadata = NEW(pod_config__metadata);
    config->metadata->name = config->metadata->uid = config->metadata->name_space = "bare";
    config->platform = NEW(pod_config__platform);
    config->platform->security = NEW(pod_config__security);
    config->platform->security->namespaces = namespaces;
    return request;
}

static Cri__CreateContainer *describe_container(Arena *arena, Cri__Namespaces *namespaces,
                                                char **argv)
{
    Cri__CreateContainer *request = NEW(create_container);
    Cri__ContainerConfig *config = request->config = NEW(container_config);
    config->metadata = NEW(container_config__metadata);
    config->metadata->name = "bare";
    config->image = NEW(id);
    config->image->id = argv[2];
    Cri__ContainerConfig__Mount *mount = NEW(container_config__mount);
    mount->source = mount->target = argv[3];
    arena_append(arena, config, mounts, mount);
    arena_append(arena, config, command, "sh");
    arena_append(arena, config, command, "-c");
    arena_append(arena, config, command, argv[4]);
    config->platform = NEW(container_config__platform);
    config->platform->security = NEW(container_config__security);
    config->platform->security->namespaces = namespaces;
    return request;
}

int main(int argc, char **argv)
{
    if (argc != 5 || curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return 2;
    g_autoptr(Arena) arena = arena_create();
    Cri__Namespaces *namespaces = NEW(namespaces);
    namespaces->network = namespaces->pid = namespaces->ipc = CRI__NAMESPACES__MODE__NODE;
    Cri__RunPod *run = describe_pod(arena, namespaces);
    Cri__CreateContainer *create = describe_container(arena, namespaces, argv);
    gint64 start = g_get_monotonic_time();
    const Cri__Id *pod = call(arena, argv[1], "RunPodSandbox", run);
    create->pod = pod->id;
    create->pod_config = run->config;
    call(arena, argv[1], "StartContainer", call(arena, argv[1], "CreateContainer", create));
    printf("%" G_GINT64_FORMAT "\n", start);
    while (getchar() != EOF)
        continue;
    call(arena, argv[1], "StopPodSandbox", pod);
    call(arena, argv[1], "RemovePodSandbox", pod);
    return 0;
}
