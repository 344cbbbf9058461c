/* job_desc, and its environment. */
#include <string.h>

#include "compat/slurm/customs/lua/api.h"
#include "util/log.h"

static JobDesc *desc_of(lua_State *lua)
{
    if (!api_call(lua)->desc)
        luaL_error(lua, "job_desc lasts only as long as the call that it was given to");
    return api_call(lua)->desc;
}

static const char *keep_text(lua_State *lua, int index)
{
    return lua_isnil(lua, index)
               ? NULL
               : arena_strdup(desc_of(lua)->desk->arena, luaL_checkstring(lua, index));
}

static int get_variable(lua_State *lua)
{
    const Variables *variables = job_desc_environment(desc_of(lua));
    lua_pushstring(lua, variables ? variables_get(variables, luaL_checkstring(lua, 2)) : NULL);
    return 1;
}

static int set_variable(lua_State *lua)
{
    Variables *variables = job_desc_environment(desc_of(lua));
    const char *name = luaL_checkstring(lua, 2), *value = keep_text(lua, 3);
    luaL_argcheck(lua, *name && !strchr(name, '='), 2, "not a variable's name");
    if (!variables) {
        log_sparingly(LOG_LEVEL_ERROR, "lua: only a batch job has an environment to set %s in",
                      name);
        return 0;
    }
    if (value)
        variables_set(variables, name, value);
    else
        variables_unset(variables, name);
    desc_of(lua)->changed_environment = true;
    return 0;
}

static int list_variables(lua_State *lua)
{
    const Variables *variables = job_desc_environment(desc_of(lua));
    size_t count = 0;
    char **entries = variables ? variables_list(variables, &count) : NULL;
    lua_newtable(lua);
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(entries[i], "=");
        lua_pushlstring(lua, entries[i], length);
        lua_pushstring(lua, entries[i] + length + (entries[i][length] == '='));
        lua_settable(lua, -3);
    }
    return api_iterate(lua);
}

/* They count from 0. Returns how many there are. */
static lua_Integer push_arguments(lua_State *lua, const JobDesc *desc)
{
    ProtobufCBinaryData packed = desc->submit ? desc->submit->invocation : (ProtobufCBinaryData){0};
    const Invocation *invocation =
        arena_unpack(desc->desk->arena, &invocation__descriptor, packed.data, packed.len);
    lua_Integer count = 0;
    if (!desc->asked.n_argv) {
        lua_pushnil(lua);
        return 0;
    }
    lua_newtable(lua);
    lua_pushstring(lua, desc->asked.argv[0]);
    lua_seti(lua, -2, count++);
    for (size_t i = 0; invocation && i < invocation->n_arguments; i++) {
        lua_pushstring(lua, invocation->arguments[i]);
        lua_seti(lua, -2, count++);
    }
    return count;
}

static const char *user_name(const JobDesc *desc)
{
    return viewer_user_name(desc->desk->viewer, desc->screening->uid);
}

/* With no account, the default one. A partition's own goes before the account's. */
static const AssociationRow *find_association(const JobDesc *desc, const char *account)
{
    const AssociationRow *found = NULL;
    struct api_rows rows =
        api_list_accounts(desc->desk, LIST_ACCOUNTS__KIND__ASSOCIATIONS, user_name(desc));
    for (size_t i = 0; i < rows.count; i++) {
        const AssociationRow *row = rows.items[i];
        if (account ? g_ascii_strcasecmp(row->own->account, account) != 0 : !row->is_default)
            continue;
        if (!g_strcmp0(row->own->partition, desc->asked.partition))
            return row;
        if (!found || !*row->own->partition)
            found = row;
    }
    return found;
}

static void push_qos(lua_State *lua, Desk *desk, const uint32_t *ids, size_t count)
{
    struct api_rows rows = api_list_accounts(desk, LIST_ACCOUNTS__KIND__QOS, NULL);
    GString *text = g_string_truncate(api_call(lua)->text, 0);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < rows.count; j++) {
            const Qos *qos = rows.items[j];
            if (qos->id == ids[i])
                g_string_append_printf(text, "%s%s", text->len ? "," : "", qos->name);
        }
    }
    api_push_text(lua, text->str);
}

static void push_of_association(lua_State *lua, const JobDesc *desc, const char *name)
{
    bool of_account = !strcmp(name, "default_account");
    const AssociationRow *row = find_association(desc, of_account ? NULL : desc->asked.account);
    if (!row)
        lua_pushnil(lua);
    else if (!strcmp(name, "default_qos"))
        push_qos(lua, desc->desk, &row->effective->default_qos, 1);
    else if (!strcmp(name, "assoc_qos"))
        push_qos(lua, desc->desk, row->effective->qos, row->effective->n_qos);
    else
        api_push_text(lua, of_account ? row->own->account : row->own->comment);
}

static void push_memory(lua_State *lua, uint64_t memory, bool per_cpu)
{
    if (WIRE_GIVEN(memory) && per_cpu == ((memory & WIRE_MEMORY_PER_CPU) != 0))
        api_push_number(lua, memory & ~WIRE_MEMORY_PER_CPU);
    else
        lua_pushnil(lua);
}

static void push_derived(lua_State *lua, const JobDesc *desc, const char *name)
{
    static const luaL_Reg of_environment[] = {
        {"__index", get_variable}, {"__newindex", set_variable}, {"__pairs", list_variables}, {0}};
    static const char *const of_association[] = {"default_account", "default_qos", "assoc_qos",
                                                 "assoc_comment", NULL};
    if (!strcmp(name, "environment"))
        api_push_proxy(lua, of_environment);
    else if (!strcmp(name, "min_mem_per_cpu") || !strcmp(name, "min_mem_per_node"))
        push_memory(lua, desc->asked.pn_min_memory, g_str_has_suffix(name, "cpu"));
    else if (!strcmp(name, "het_job_offset") || !strcmp(name, "pack_job_offset"))
        lua_pushinteger(lua, desc->component);
    else if (!strcmp(name, "user_name"))
        lua_pushstring(lua, user_name(desc));
    else if (!strcmp(name, "cron_job"))
        lua_pushboolean(lua, desc->recurs);
    else if (!strcmp(name, "container_image"))
        lua_pushstring(lua, desc->container_image);
    else if (!strcmp(name, "argv"))
        push_arguments(lua, desc);
    else if (!strcmp(name, "argc"))
        lua_pushinteger(lua, push_arguments(lua, desc));
    else if (!strcmp(name, "spank_job_env_size"))
        lua_pushinteger(lua, 0);
    else if (g_strv_contains(of_association, name))
        push_of_association(lua, desc, name);
    else
        lua_pushnil(lua);
}

static int get_field(lua_State *lua)
{
    const JobDesc *desc = desc_of(lua);
    const char *name = luaL_checkstring(lua, 2);
    const struct desc_field *field = desc_field_find(name);
    if (!field)
        push_derived(lua, desc, name);
    else if (field->size)
        api_push_number(lua, desc_number(&desc->asked, field));
    else
        lua_pushstring(lua, DESC_TEXT(&desc->asked, field));
    return 1;
}

/* nil is NO_VAL, in every width, and so is the float that NO_VAL64 has become. */
static uint64_t take_number(lua_State *lua, int index)
{
    if (lua_isinteger(lua, index))
        return (uint64_t)lua_tointeger(lua, index);
    lua_Number number = lua_isnil(lua, index) ? 0x1p64 : luaL_checknumber(lua, index);
    if (number >= 0 && number < 0x1p64)
        return (uint64_t)number;
    return number < 0 ? WIRE_INFINITE64 : WIRE_NO_VAL64;
}

/* "gpu:1,nic" is "gres/gpu:1,gres/nic". */
static const char *spell_gres(lua_State *lua, const char *list)
{
    GString *text = g_string_truncate(api_call(lua)->text, 0);
    for (const char *at = list; at && *at;) {
        size_t length = strcspn(at, ",");
        length += at[length] == ',';
        if (!g_str_has_prefix(at, "gres/") && !g_str_has_prefix(at, "gres:"))
            g_string_append(text, "gres/");
        g_string_append_len(text, at, (gssize)length);
        at += length;
    }
    return list ? desk_take(api_call(lua)->desk, text) : NULL;
}

static void set_memory(JobDesc *desc, uint64_t mib, bool per_cpu)
{
    desc->asked.pn_min_memory = WIRE_GIVEN(mib) && per_cpu ? mib | WIRE_MEMORY_PER_CPU : mib;
}

static int set_field(lua_State *lua)
{
    JobDesc *desc = desc_of(lua);
    const char *name = luaL_checkstring(lua, 2);
    const struct desc_field *field = desc_field_find(name);
    if (!strcmp(name, "min_mem_per_cpu") || !strcmp(name, "min_mem_per_node"))
        set_memory(desc, take_number(lua, 3), g_str_has_suffix(name, "cpu"));
    else if (!field || field->kind == DESC_FIXED)
        log_sparingly(LOG_LEVEL_ERROR, "lua: job_desc.%s cannot be set", name);
    else if (field->size)
        desc_set_number(&desc->asked, field, take_number(lua, 3));
    else if (!strcmp(name, "gres"))
        desc->asked.tres_per_node = spell_gres(lua, keep_text(lua, 3));
    else
        DESC_TEXT(&desc->asked, field) = keep_text(lua, 3);
    return 0;
}

void api_push_job_desc(lua_State *lua)
{
    static const luaL_Reg methods[] = {{"__index", get_field}, {"__newindex", set_field}, {0}};
    api_push_proxy(lua, methods);
}
