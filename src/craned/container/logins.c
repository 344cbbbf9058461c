#include "craned/container/logins.h"

#include <json.h>
#include <string.h>

#include "util/error.h"
#include "util/input.h"

#define BLANKS " \t\r\n"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* How many bytes of the image's name the entry stands for, or 0. It may have a scheme or a path. */
static size_t match(const struct login_search *search, const char *entry)
{
    static const char *const hub_names[] = {"index.docker.io", "registry-1.docker.io",
                                            "auth.docker.io", NULL};
    const char *scheme_end = strstr(entry, "://");
    g_autofree char *name = g_ascii_strdown(scheme_end ? scheme_end + 3 : entry, -1);
    if (scheme_end || g_str_has_suffix(name, "/"))
        name[strcspn(name, "/")] = '\0';
    const char *place = g_strv_contains(hub_names, name) ? "docker.io" : name;
    size_t length = strlen(place);
    if (!length || g_ascii_strncasecmp(search->image, place, length) != 0)
        return 0;
    char next = search->image[length];
    return next == '/' || (strchr(place, '/') && (next == ':' || next == '@')) ? length : 0;
}

static bool offer(struct login_search *search, const char *user, const char *password,
                  const char *token)
{
    if ((!*password && !*token) || (*search->user && !g_str_equal(search->user, user)))
        return false;
    search->found = arena_message(search->arena, &cri__pull_image__login__descriptor);
    search->found->user = arena_strdup(search->arena, *token ? "" : user);
    search->found->password = arena_strdup(search->arena, *token ? "" : password);
    search->found->identity_token = arena_strdup(search->arena, token);
    return true;
}

static json_object *member(json_object *object, const char *name, json_type type)
{
    json_object *found = NULL;
    json_object_object_get_ex(object, name, &found);
    return json_object_is_type(found, type) ? found : NULL;
}

static const char *text_member(json_object *object, const char *name)
{
    json_object *found = member(object, name, json_type_string);
    return found ? json_object_get_string(found) : "";
}

static bool offer_entry(struct login_search *search, json_object *entry)
{
    size_t length;
    g_autofree char *decoded = (char *)g_base64_decode(text_member(entry, "auth"), &length);
    g_autofree char *user = g_strndup(decoded, length);
    char *colon = user ? strchr(user, ':') : NULL;
    if (colon)
        *colon = '\0';
    return offer(search, colon ? user : text_member(entry, "username"),
                 colon ? colon + 1 : text_member(entry, "password"),
                 text_member(entry, "identitytoken"));
}

static void note_helper(struct login_search *search, json_object *config)
{
    g_autofree char *registry = g_strndup(search->image, strcspn(search->image, "/"));
    const char *helper = text_member(member(config, "credHelpers", json_type_object), registry);
    if (!*helper)
        helper = text_member(config, "credsStore");
    if (*helper)
        search->helper = arena_strdup(search->arena, helper);
}

static unsigned line_at(const char *text, size_t offset)
{
    unsigned line = 1;
    for (size_t i = 0; i < offset && text[i]; i++)
        line += text[i] == '\n';
    return line;
}

/* The longest match wins. */
static bool search_json(struct login_search *search, const char *path, const char *text,
                        GError **error)
{
    json_tokener *tokener = json_tokener_new();
    g_autoptr(json_object) config = json_tokener_parse_ex(tokener, text, (int)strlen(text) + 1);
    const char *problem = json_tokener_error_desc(json_tokener_get_error(tokener));
    unsigned line = line_at(text, json_tokener_get_parse_end(tokener));
    json_tokener_free(tokener);
    if (!config)
        return fail(error, "%s:%u: this is not JSON: %s", path, line, problem);
    note_helper(search, config);
    json_object *entries = member(config, "auths", json_type_object);
    size_t longest = 0;
    for (struct lh_entry *entry = entries ? lh_table_head(json_object_get_object(entries)) : NULL;
         entry; entry = lh_entry_next(entry)) {
        size_t length = match(search, lh_entry_k(entry));
        if (length > longest && offer_entry(search, lh_entry_v(entry)))
            longest = length;
    }
    return true;
}

struct netrc {
    const char *at;
    const char *machine, *user, *password;
};

static const char *take_word(Arena *arena, struct netrc *netrc)
{
    while (*(netrc->at += strspn(netrc->at, BLANKS)) == '#')
        netrc->at += strcspn(netrc->at, "\r\n");
    bool is_quoted = *netrc->at == '"';
    const char *start = netrc->at + is_quoted;
    size_t length = strcspn(start, is_quoted ? "\"\r\n" : BLANKS);
    netrc->at = start + length + (is_quoted && start[length] == '"');
    return length || is_quoted ? arena_strndup(arena, start, length) : NULL;
}

/* Enroot's entries leave the port out. */
static void end_machine(struct login_search *search, struct netrc *netrc)
{
    g_autofree char *host = g_strndup(search->image, strcspn(search->image, ":/"));
    if (!search->found &&
        (match(search, netrc->machine) || !g_ascii_strcasecmp(netrc->machine, host)))
        offer(search, netrc->user, netrc->password, "");
    netrc->user = netrc->password = "";
}

static bool search_netrc(struct login_search *search, const char *path, const char *text,
                         GError **error)
{
    struct netrc netrc = {text, "", "", ""};
    for (const char *key; (key = take_word(search->arena, &netrc));) {
        size_t offset = netrc.at - text;
        const char **value = !g_ascii_strcasecmp(key, "machine")    ? &netrc.machine
                             : !g_ascii_strcasecmp(key, "login")    ? &netrc.user
                             : !g_ascii_strcasecmp(key, "password") ? &netrc.password
                                                                    : NULL;
        if (value == &netrc.machine)
            end_machine(search, &netrc);
        if (!value || !(*value = take_word(search->arena, &netrc)))
            return fail(error, "%s:%u: write machine HOST login USER password SECRET", path,
                        line_at(text, offset));
    }
    end_machine(search, &netrc);
    return true;
}

bool logins_search(struct login_search *search, const char *path, const char *text, GError **error)
{
    if (g_str_has_prefix(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    bool is_json = text[strspn(text, BLANKS)] == '{';
    return (is_json ? search_json : search_netrc)(search, path, text, error);
}
