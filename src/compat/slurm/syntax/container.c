#include "compat/slurm/syntax/container.h"

#include <string.h>

#include "model/container.h"
#include "util/error.h"

#define PREFIX "container-"
#define HUB "docker.io"
#define DIGEST "sha256:"
#define LOWER G_CSET_a_2_z G_CSET_DIGITS
#define ANY_CASE LOWER G_CSET_A_2_Z
#define DIGEST_LENGTH 64

static bool is_made_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

/* Cuts the text there, and returns what follows; or NULL. */
static char *cut(char *at)
{
    if (at)
        *at++ = '\0';
    return at;
}

static bool is_file(const char *text)
{
    return strchr("/.~", *text) || g_str_has_suffix(text, ".sqsh") ||
           g_str_has_suffix(text, ".sif") || g_str_has_suffix(text, ".squashfs");
}

struct image_name {
    char *user, *registry, *path, *tag, *digest;
};

static void split_image(char *text, struct image_name *name)
{
    char *digest = g_strrstr(text, DIGEST);
    if (digest && digest > text && strchr("@:", digest[-1]))
        name->digest = cut(digest - 1) + strlen(DIGEST);
    char *rest = cut(strrchr(text, '@'));
    name->user = rest ? text : "";
    text = rest ? rest : text;
    char *end = strchr(text, '#'), *slash = strchr(text, '/');
    bool starts_with_host = slash && (strcspn(text, ".:") < (size_t)(slash - text) ||
                                      g_str_has_prefix(text, "localhost/"));
    rest = cut(end ? end : starts_with_host ? slash : NULL);
    name->registry = rest ? text : HUB;
    name->path = rest ? rest : text;
    name->tag = cut(strchr(name->path, ':'));
}

static bool is_path(const char *path)
{
    return is_made_of(path, LOWER "._-/") && g_ascii_isalnum(*path) &&
           g_ascii_isalnum(path[strlen(path) - 1]) && !strstr(path, "//") && !strstr(path, "..");
}

static const char *find_fault(const struct image_name *name)
{
    if (!is_made_of(name->registry, ANY_CASE ".-:[]"))
        return "its registry must be a host, with a port if need be";
    if (!is_path(name->path))
        return "its name must be of small letters, digits, \".\", \"_\", \"-\" and \"/\"";
    if (name->tag && !is_made_of(name->tag, ANY_CASE "._-"))
        return "its tag must be of letters, digits, \".\", \"_\" and \"-\"";
    if (name->digest && (strlen(name->digest) != DIGEST_LENGTH ||
                         !is_made_of(name->digest, G_CSET_DIGITS "abcdef")))
        return "its digest must have 64 hexadecimal digits";
    return NULL;
}

/* A runtime would take a bare host's name for a user of Docker Hub. */
static char *join_image(Arena *arena, const struct image_name *name)
{
    static const char *const hub_names[] = {HUB, "index." HUB, "registry-1." HUB, NULL};
    g_autofree char *registry = g_ascii_strdown(name->registry, -1);
    bool is_hub = g_strv_contains(hub_names, registry);
    bool is_bare = !strpbrk(registry, ".:") && !g_str_equal(registry, "localhost");
    const char *version = name->digest ? name->digest : name->tag ? name->tag : "latest";
    return arena_printf(arena, "%s%s/%s%s%s%s", is_hub ? HUB : registry, is_bare ? ":443" : "",
                        is_hub && !strchr(name->path, '/') ? "library/" : "", name->path,
                        name->digest ? "@" DIGEST : ":", version);
}

bool slurm_image_parse(Arena *arena, const char *text, Container *container, GError **error)
{
    char *copy = g_strstrip(arena_strdup(arena, text));
    if (g_ascii_strncasecmp(copy, "docker://", strlen("docker://")) == 0)
        copy += strlen("docker://");
    if (!*copy)
        return fail(error, "no image is named");
    if (is_file(copy) || strstr(copy, "://"))
        return fail(error,
                    "%s is not in a registry: push it to one, or run it with Apptainer or Podman "
                    "in the job",
                    text);
    struct image_name name = {0};
    split_image(copy, &name);
    const char *fault = find_fault(&name);
    if (fault)
        return fail(error, "%s is no image: %s", text, fault);
    container->image = join_image(arena, &name);
    container->registry_user = name.user;
    return true;
}

/* Up to the separator, unless a backslash comes before that. NULL after the last. */
static char *take_part(char **rest, char separator)
{
    char *start = *rest, *to = start;
    if (!start)
        return NULL;
    const char *from = start;
    for (; *from && *from != separator; from++)
        *to++ = *(from += from[0] == '\\' && from[1] == separator);
    *rest = *from ? start + (from - start) + 1 : NULL;
    *to = '\0';
    return g_strstrip(start);
}

static bool apply_flag(ContainerMount *mount, const char *flag)
{
    static const char *const usual[] = {"",       "bind",          "rbind",        "nosuid",
                                        "silent", "x-create=auto", "x-create=dir", "x-create=file",
                                        NULL};
    if (g_str_equal(flag, "ro") || g_str_equal(flag, "rw"))
        mount->read_only = flag[1] == 'o';
    else if (g_str_equal(flag, "noexec") || g_str_equal(flag, "exec"))
        mount->no_exec = *flag == 'n';
    else if (g_str_equal(flag + (*flag == 'r'), "slave"))
        mount->follows = true;
    else if (g_str_equal(flag + (*flag == 'r'), "private"))
        mount->follows = false;
    else if (g_str_equal(flag, "nofail"))
        mount->optional = true;
    else
        return g_strv_contains(usual, flag);
    return true;
}

static bool parse_mount(Arena *arena, char *text, const char *dir, ContainerMount *mount,
                        GError **error)
{
    char *source = take_part(&text, ':'), *target = take_part(&text, ':');
    if (!*source || g_str_equal(source, "umount"))
        return fail(error, *source ? "umount: is not supported" : "a mount has no source");
    bool is_relative = *source != '/' && !g_str_equal(source, CONTAINER_MEMORY_SOURCE);
    mount->source = is_relative ? arena_printf(arena, "%s/%s", dir, source) : source;
    g_autofree char *in_place = g_canonicalize_filename(mount->source, "/");
    mount->target = target && *target ? target : arena_strdup(arena, in_place);
    for (const char *flag; (flag = take_part(&text, '+'));)
        if (!apply_flag(mount, flag))
            return fail(error,
                        "the mount flag \"%s\" is not supported: use ro, rw, noexec, nofail, "
                        "rprivate or rslave",
                        flag);
    return true;
}

bool slurm_mounts_parse(Arena *arena, const char *text, const char *dir, Container *container,
                        GError **error)
{
    char *rest = arena_strdup(arena, text);
    for (char *item; (item = take_part(&rest, ','));) {
        if (!*item)
            continue;
        ContainerMount *mount = arena_message(arena, &container_mount__descriptor);
        if (!parse_mount(arena, item, dir, mount, error))
            return false;
        arena_append(arena, container, mounts, mount);
    }
    return true;
}

bool slurm_is_container_option(const char *name)
{
    return name && strstr(name, PREFIX) && !g_str_equal(name, PREFIX "id");
}

static bool add_variables(Arena *arena, Container *container, char *rest, GError **error)
{
    for (char *item; (item = take_part(&rest, ','));) {
        if (*item == '=')
            return fail(error, "a variable has no name");
        if (*item)
            arena_append(arena, container, variables, item);
    }
    return true;
}

static void add_networks(Arena *arena, Container *container, char *rest)
{
    for (char *item; (item = take_part(&rest, ','));) {
        if (!g_ascii_strcasecmp(item, "host"))
            container->network = CONTAINER__NETWORK__HOST;
        else if (!g_ascii_strcasecmp(item, "account"))
            container->network = CONTAINER__NETWORK__ACCOUNT;
        else if (*item)
            arena_append(arena, container, attachments, item);
    }
}

static bool set_pull(Container *container, const char *value, GError **error)
{
    container->pull = !g_ascii_strcasecmp(value, "missing")  ? CONTAINER__PULL__IF_MISSING
                      : !g_ascii_strcasecmp(value, "always") ? CONTAINER__PULL__ALWAYS
                      : !g_ascii_strcasecmp(value, "never")  ? CONTAINER__PULL__NEVER
                                                             : CONTAINER__PULL__AS_USUAL;
    return container->pull || fail(error, "write missing, always or never, and not \"%s\"", value);
}

static bool apply_value(Arena *arena, Container *container, const char *what, char *value,
                        const char *dir, GError **error)
{
    if (g_str_equal(what, "image") && (container->declined = g_str_equal(value, "none"))) {
        container->image = "";
    } else if (g_str_equal(what, "image")) {
        return slurm_image_parse(arena, value, container, error);
    } else if (g_str_equal(what, "mounts")) {
        return slurm_mounts_parse(arena, value, dir, container, error);
    } else if (g_str_equal(what, "env")) {
        return add_variables(arena, container, value, error);
    } else if (g_str_equal(what, "pull")) {
        return set_pull(container, value, error);
    } else if (g_str_equal(what, "network")) {
        add_networks(arena, container, value);
    } else if (g_str_equal(what, "workdir")) {
        container->work_dir = value;
    } else if (g_str_equal(what, "name")) {
        container->name = take_part(&value, ':');
    } else if (g_str_equal(what, "save")) {
        return fail(error, "this is not supported: write what is to be kept to a mount");
    }
    return true;
}

static void apply_switch(Container *container, const char *what, Container__Switch state)
{
    if (g_str_equal(what, "mount-home"))
        container->mounts_home = state;
    else if (g_str_equal(what, "remap-root"))
        container->remaps_root = state;
    else if (g_str_equal(what, "entrypoint"))
        container->runs_entrypoint = state;
    else if (g_str_equal(what, "readonly"))
        container->read_only = CONTAINER__SWITCH__ON;
    else if (g_str_equal(what, "writable"))
        container->read_only = CONTAINER__SWITCH__OFF;
    else if (g_str_equal(what, "steps-only"))
        container->spares_script = true;
}

bool slurm_container_apply(Arena *arena, Container *container, const char *name, const char *value,
                           const char *dir, GError **error)
{
    const char *what = strstr(name, PREFIX) + strlen(PREFIX);
    if (!value)
        apply_switch(container, what,
                     g_str_has_prefix(name, "no-") ? CONTAINER__SWITCH__OFF
                                                   : CONTAINER__SWITCH__ON);
    return (!value ||
            apply_value(arena, container, what, arena_strdup(arena, value), dir, error)) &&
           container_check(container, error);
}

const char *slurm_container_caveat(const char *name, const char *value)
{
    if (g_str_equal(name, PREFIX "writable"))
        return "the image's files keep their owners, so you can write only in /, /tmp, your home "
               "and the image's working directory";
    if (g_str_equal(name, PREFIX "unshare"))
        return "this has no effect: for a network of its own, ask for the account's";
    if (g_str_equal(name, PREFIX "name") && strchr(value, ':'))
        return "the flags after the name have no effect: the container is joined if it exists, and "
               "otherwise made";
    return NULL;
}
