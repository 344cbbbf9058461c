#include "model/container.h"

#include <string.h>

#include "util/error.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-"

static void add_lists(Arena *arena, Container *to, const Container *from)
{
    for (size_t i = 0; i < from->n_mounts; i++)
        arena_append(arena, to, mounts, from->mounts[i]);
    for (size_t i = 0; i < from->n_variables; i++)
        arena_append(arena, to, variables, from->variables[i]);
    for (size_t i = 0; i < from->n_attachments; i++)
        arena_append(arena, to, attachments, from->attachments[i]);
}

const Container *container_merge(Arena *arena, const Container *job, const Container *step)
{
    if (step && step->declined)
        return NULL;
    if (!job || !step)
        return job ? job : step;
    const Container *naming = container_is_wanted(step) ? step : job;
    Container *both = arena_message(arena, &container__descriptor);
    both->image = naming->image;
    both->registry_user = naming->registry_user;
    both->name = naming->name;
    both->work_dir = *step->work_dir ? step->work_dir : job->work_dir;
    both->mounts_home = step->mounts_home ? step->mounts_home : job->mounts_home;
    both->remaps_root = step->remaps_root ? step->remaps_root : job->remaps_root;
    both->runs_entrypoint = step->runs_entrypoint ? step->runs_entrypoint : job->runs_entrypoint;
    both->read_only = step->read_only ? step->read_only : job->read_only;
    both->pull = step->pull ? step->pull : job->pull;
    both->network = step->network ? step->network : job->network;
    add_lists(arena, both, job);
    add_lists(arena, both, step);
    return both;
}

bool container_name_is_valid(const char *name)
{
    return *name && *name != '.' && !name[strspn(name, NAME_CHARACTERS)] &&
           strlen(name) <= CONTAINER_MAX_NAME_BYTES;
}

static bool check_name(const char *name, const char *what, GError **error)
{
    return container_name_is_valid(name) ||
           fail(error,
                "\"%.200s\" is no name for a %s: use up to %d letters, digits, \"_\", \"-\" and "
                "\".\", with no \".\" first",
                name, what, CONTAINER_MAX_NAME_BYTES);
}

static bool check_count(size_t count, size_t most, const char *what, GError **error)
{
    return count <= most ||
           fail(error, "the container has %zu %s, and the limit is %zu", count, what, most);
}

static bool check_path(const char *path, GError **error)
{
    return *path == '/' ||
           fail(error, "\"%.200s\" must be an absolute path, as it is in the container", path);
}

bool container_check(const Container *container, GError **error)
{
    bool sound =
        check_count(strlen(container->image), CONTAINER_MAX_IMAGE_BYTES,
                    "bytes in its image's name", error) &&
        check_count(container->n_mounts, CONTAINER_MAX_MOUNTS, "mounts", error) &&
        check_count(container->n_variables, CONTAINER_MAX_VARIABLES, "variables", error) &&
        check_count(container->n_attachments, CONTAINER_MAX_ATTACHMENTS, "networks", error) &&
        (!*container->name || check_name(container->name, "container", error)) &&
        (!*container->work_dir || check_path(container->work_dir, error));
    for (size_t i = 0; sound && i < container->n_mounts; i++)
        sound = check_path(container->mounts[i]->target, error);
    for (size_t i = 0; sound && i < container->n_attachments; i++)
        sound = check_name(container->attachments[i], "network", error);
    return sound && (container->network != CONTAINER__NETWORK__HOST || !container->n_attachments ||
                     fail(error, "a container on the host's network can have no other"));
}
