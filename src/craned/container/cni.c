#include "craned/container/cni.h"

#include <json.h>
#include <string.h>
#include <unistd.h>

#include "craned/container/tool.h"
#include "util/error.h"
#include "util/input.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

static json_object *member(json_object *object, const char *name)
{
    json_object *found = NULL;
    json_object_object_get_ex(object, name, &found);
    return found;
}

static const char *text_member(json_object *object, const char *name)
{
    json_object *found = member(object, name);
    return found ? json_object_get_string(found) : "";
}

static size_t length_of(json_object *list)
{
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

static void copy_member(json_object *to, json_object *from, const char *name)
{
    json_object_object_add(to, name, json_object_get(member(from, name)));
}

static json_object *parse(const char *path, const char *text, GError **error)
{
    text += g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    json_tokener *tokener = json_tokener_new();
    json_object *config = json_tokener_parse_ex(tokener, text, (int)strlen(text) + 1);
    unsigned line = 1;
    for (size_t i = 0; i < json_tokener_get_parse_end(tokener) && text[i]; i++)
        line += text[i] == '\n';
    if (!config)
        g_set_error(error, CRANE_ERROR, 0, "%s:%u: this is not JSON: %s", path, line,
                    json_tokener_error_desc(json_tokener_get_error(tokener)));
    json_tokener_free(tokener);
    return config;
}

static json_object *make_list(json_object *config)
{
    if (member(config, "plugins"))
        return json_object_get(config);
    json_object *list = json_object_new_object(), *plugins = json_object_new_array();
    copy_member(list, config, "name");
    copy_member(list, config, "cniVersion");
    json_object_array_add(plugins, json_object_get(config));
    json_object_object_add(list, "plugins", plugins);
    return list;
}

static bool is_sound(json_object *list)
{
    json_object *plugins = member(list, "plugins");
    bool sound =
        length_of(plugins) && *text_member(list, "name") && *text_member(list, "cniVersion");
    for (size_t i = 0; sound && i < length_of(plugins); i++) {
        const char *type = text_member(json_object_array_get_idx(plugins, i), "type");
        sound = *type && !strchr(type, '/');
    }
    return sound;
}

static bool admits(json_object *accounts, const char *account)
{
    for (size_t i = 0; i < length_of(accounts); i++)
        if (!g_strcmp0(json_object_get_string(json_object_array_get_idx(accounts, i)), account))
            return true;
    return !accounts;
}

char *cni_read(Arena *arena, const char *path, const char *text, const char *account,
               GError **error)
{
    g_autoptr(json_object) config = parse(path, text, error);
    g_autoptr(json_object) list = config ? make_list(config) : NULL;
    if (list && !is_sound(list))
        g_set_error(error, CRANE_ERROR, 0,
                    "%s: this needs a name, a cniVersion, and a type for each plug-in", path);
    else if (list && !admits(member(config, "craneAccounts"), account))
        g_set_error(error, CRANE_ERROR, 0, "%s is not for the account \"%s\"", path, account);
    else if (list)
        return arena_strdup(arena, json_object_to_json_string(list));
    return NULL;
}

struct invocation {
    Arena *arena;
    const Attachment *attachment;
    const char *verb;
    const char *network;
    json_object *list;
    const char *result; /* of the plug-in before */
};

static char *find_plugin(const struct invocation *call, const char *type)
{
    for (size_t i = 0; i < call->attachment->n_plugin_dirs; i++) {
        char *path = arena_printf(call->arena, "%s/%s", call->attachment->plugin_dirs[i], type);
        if (access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

static char **list_variables(const struct invocation *call)
{
    Arena *arena = call->arena;
    g_autoptr(GString) path = g_string_new("CNI_PATH");
    for (size_t i = 0; i < call->attachment->n_plugin_dirs; i++)
        g_string_append_printf(path, "%c%s", i ? ':' : '=', call->attachment->plugin_dirs[i]);
    char *variables[] = {arena_strdup(arena, path->str),
                         arena_printf(arena, "CNI_COMMAND=%s", call->verb),
                         arena_printf(arena, "CNI_CONTAINERID=%s", call->attachment->pod_id),
                         arena_printf(arena, "CNI_NETNS=%s", call->network),
                         arena_printf(arena, "CNI_IFNAME=%s", call->attachment->interface),
                         NULL};
    return arena_memdup(arena, variables, sizeof variables);
}

/* A plug-in that fails says why on its standard output. */
static bool invoke(struct invocation *call, size_t index, const char **output, GError **error)
{
    json_object *plugin = json_object_array_get_idx(member(call->list, "plugins"), index);
    const char *type = text_member(plugin, "type");
    char *program = find_plugin(call, type);
    if (!program)
        return fail(error, "the node lacks the CNI plug-in %s", type);
    copy_member(plugin, call->list, "name");
    copy_member(plugin, call->list, "cniVersion");
    if (*call->result)
        json_object_object_add(plugin, "prevResult", json_tokener_parse(call->result));
    g_autoptr(GError) cause = NULL;
    if (tool_run(call->arena, (char *[]){program, NULL}, list_variables(call),
                 json_object_to_json_string(plugin), output, &cause))
        return true;
    g_autoptr(json_object) told = json_tokener_parse(*output);
    if (!*text_member(told, "msg"))
        return fail(error, "%s", cause->message);
    return fail(error, "%s: %s", type, text_member(told, "msg"));
}

bool cni_attach(Arena *arena, Attachment *attachment, const char *network, GError **error)
{
    g_autoptr(json_object) list = json_tokener_parse(attachment->config);
    struct invocation call = {arena, attachment, "ADD", network, list, ""};
    for (size_t i = 0; i < length_of(member(list, "plugins")); i++)
        if (!invoke(&call, i, &call.result, error))
            return false;
    attachment->result = *call.result ? (char *)call.result : "{}";
    return true;
}

void cni_detach(Arena *arena, const Attachment *attachment, const char *network)
{
    g_autoptr(json_object) list = json_tokener_parse(attachment->config);
    struct invocation call = {arena, attachment, "DEL", network, list, attachment->result};
    for (size_t i = length_of(member(list, "plugins")); i-- > 0;)
        invoke(&call, i, &(const char *){NULL}, NULL);
}

const char *cni_address(Arena *arena, const Attachment *attachment)
{
    g_autoptr(json_object) result = json_tokener_parse(attachment->result);
    json_object *addresses = member(result, "ips");
    const char *first =
        length_of(addresses) ? text_member(json_object_array_get_idx(addresses, 0), "address") : "";
    return arena_strndup(arena, first, strcspn(first, "/"));
}
