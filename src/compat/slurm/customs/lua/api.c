/* The table `slurm` and its functions. */
#include "compat/slurm/customs/lua/api.h"

#include <string.h>

#include "compat/slurm/syntax/duration.h"
#include "util/log.h"

/* Sites' scripts were written for Lua 5.1 too, whose %d takes any number. */
static const char prelude[] =
    "unpack, loadstring = table.unpack, load\n"
    "function table.getn(list) return #list end\n"
    "function math.pow(x, y) return x ^ y end\n"
    "local strict = string.format\n"
    "function string.format(pattern, ...)\n"
    "  local formatted, text = pcall(strict, pattern, ...)\n"
    "  if formatted then return text end\n"
    "  local values = table.pack(...)\n"
    "  for i = 1, values.n do\n"
    "    if math.type(values[i]) == 'float' then\n"
    "      values[i] = math.tointeger(math.floor(values[i])) or math.maxinteger\n"
    "    end\n"
    "  end\n"
    "  return strict(pattern, table.unpack(values, 1, values.n))\n"
    "end\n"
    "function slurm.log_user(...) slurm.user_msg(string.format(...)) end\n"
    "function slurm.log_error(...) slurm.error(string.format(...)) end\n"
    "for level, name in ipairs{'info', 'verbose', 'debug', 'debug2', 'debug3', 'debug4'} do\n"
    "  slurm['log_' .. name] = function(...) slurm.log(level - 1, string.format(...)) end\n"
    "end\n";

void api_push_number(lua_State *lua, uint64_t number)
{
    if (number <= INT64_MAX)
        lua_pushinteger(lua, (lua_Integer)number);
    else
        lua_pushnumber(lua, (lua_Number)number);
}

void api_push_text(lua_State *lua, const char *text)
{
    lua_pushstring(lua, text && *text ? text : NULL);
}

void api_push_proxy(lua_State *lua, const luaL_Reg *methods)
{
    lua_newtable(lua);
    lua_newtable(lua);
    luaL_setfuncs(lua, methods, 0);
    lua_setmetatable(lua, -2);
}

static int next_in_table(lua_State *lua)
{
    lua_settop(lua, 2);
    return lua_next(lua, 1) ? 2 : 0;
}

int api_iterate(lua_State *lua)
{
    lua_pushcfunction(lua, next_in_table);
    lua_insert(lua, -2);
    lua_pushnil(lua);
    return 3;
}

struct api_rows api_keep_rows(Desk *desk, GPtrArray *rows, GError *error)
{
    struct api_rows kept = {arena_new(desk->arena, void *, rows->len + 1), error ? 0 : rows->len};
    for (size_t i = 0; i < kept.count; i++)
        kept.items[i] = rows->pdata[i];
    if (error && error->code != STATUS__NO_SUCH_JOB)
        log_sparingly(LOG_LEVEL_ERROR, "lua: the controller does not answer: %s", error->message);
    g_clear_error(&error);
    g_ptr_array_unref(rows);
    return kept;
}

struct api_rows api_list_accounts(Desk *desk, ListAccounts__Kind kind, const char *user)
{
    AccountFilter filter = ACCOUNT_FILTER__INIT;
    GPtrArray *rows = g_ptr_array_new();
    GError *error = NULL;
    filter.users = (char **)&user;
    filter.n_users = user != NULL;
    crane_list_accounts(desk->client, kind, &filter, rows, &error);
    return api_keep_rows(desk, rows, error);
}

static int write_log(lua_State *lua)
{
    lua_Integer level = lua_gettop(lua) > 1 ? luaL_checkinteger(lua, 1) : 0;
    log_write(level > 0 ? LOG_LEVEL_DEBUG : LOG_LEVEL_INFO, "lua: %s", luaL_checkstring(lua, -1));
    return 0;
}

static int write_error(lua_State *lua)
{
    log_error("lua: %s", luaL_checkstring(lua, 1));
    return 0;
}

static int tell_user(lua_State *lua)
{
    const char *text = luaL_checkstring(lua, 1);
    if (api_call(lua)->desc)
        g_string_append_printf(api_call(lua)->desc->message, "%s\n", text);
    return 0;
}

static int read_minutes(lua_State *lua)
{
    uint32_t seconds;
    bool is_valid = slurm_duration_parse(luaL_checkstring(lua, 1), &seconds);
    lua_pushinteger(lua, is_valid ? wire_to_minutes(seconds) : WIRE_NO_VAL);
    return 1;
}

static int find_qos_priority(lua_State *lua)
{
    const char *name = luaL_checkstring(lua, 1);
    Desk *desk = api_call(lua)->desk;
    struct api_rows rows =
        desk ? api_list_accounts(desk, LIST_ACCOUNTS__KIND__QOS, NULL) : (struct api_rows){0};
    for (size_t i = 0; i < rows.count; i++) {
        const Qos *qos = rows.items[i];
        if (!g_ascii_strcasecmp(qos->name, name)) {
            lua_pushinteger(lua, qos->priority);
            return 1;
        }
    }
    return 0;
}

void api_open(lua_State *lua, const char *cluster)
{
    static const luaL_Reg functions[] = {{"log", write_log},
                                         {"error", write_error},
                                         {"user_msg", tell_user},
                                         {"time_str2mins", read_minutes},
                                         {"get_qos_priority", find_qos_priority},
                                         {0}};
    luaL_newlib(lua, functions);
    api_add_constants(lua);
    lua_pushstring(lua, cluster);
    lua_setfield(lua, -2, "CLUSTER_NAME");
    api_push_jobs(lua);
    lua_setfield(lua, -2, "jobs");
    api_push_reservations(lua);
    lua_setfield(lua, -2, "reservations");
    lua_setglobal(lua, "slurm");
    if (luaL_dostring(lua, prelude))
        lua_error(lua);
}
