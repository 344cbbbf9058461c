/* A plug-in in Lua: the globals `version`, `rank` and `choose`. */
#include <inttypes.h>
#include <lauxlib.h>
#include <lualib.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "plugin/runner/engine.h"

enum {
    MAX_MEMORY_MIB = 128
};

/* The interface has no argument for these. */
static lua_State *lua;
static struct crane_policy face;

struct call {
    const struct crane_job *job;
    const struct crane_node *nodes;
    size_t count;
    uint32_t *chosen;
    size_t chosen_count;
    double score;
};

static void *allocate(void *arg, void *block, size_t old_size, size_t size)
{
    size_t *used = arg, freed = block ? old_size : 0;
    void *moved = NULL;
    if (!size)
        free(block);
    else if (size > ((size_t)MAX_MEMORY_MIB << 20) - (*used - freed) ||
             !(moved = realloc(block, size)))
        return NULL;
    *used += size - freed;
    return moved;
}

/* A misspelt field would otherwise be nil, which `rank` may return. */
static int refuse_field(lua_State *state)
{
    return luaL_error(state, "a %s has no field '%s'", lua_tostring(state, lua_upvalueindex(1)),
                      luaL_tolstring(state, 2, NULL));
}

static void define_kind(const char *kind)
{
    luaL_newmetatable(lua, kind);
    lua_pushstring(lua, kind);
    lua_pushcclosure(lua, refuse_field, 1);
    lua_setfield(lua, -2, "__index");
    lua_pop(lua, 1);
}

static void push_item(const char *kind, const struct wire_layout *layout, const void *item)
{
    lua_createtable(lua, 0, (int)layout->count);
    for (size_t i = 0; i < layout->count; i++) {
        const struct wire_field *field = &layout->fields[i];
        const void *at = (const char *)item + field->offset;
        if (field->type == WIRE_WHOLE)
            lua_pushinteger(lua, *(const int64_t *)at);
        else if (field->type == WIRE_REAL)
            lua_pushnumber(lua, *(const double *)at);
        else
            lua_pushstring(lua, *(const char *const *)at);
        lua_setfield(lua, -2, field->name);
    }
    luaL_setmetatable(lua, kind);
}

static int call_rank(lua_State *state)
{
    struct call *call = lua_touserdata(state, 1);
    lua_getglobal(state, "rank");
    push_item("job", &wire_job, call->job);
    lua_call(state, 1, 1);
    if (lua_isnil(state, -1))
        return 0;
    if (lua_type(state, -1) != LUA_TNUMBER)
        return luaL_error(state, "rank returned a %s, and not a number", luaL_typename(state, -1));
    call->score = lua_tonumber(state, -1);
    return isnan(call->score) ? luaL_error(state, "rank returned NaN, as 0/0 gives") : 0;
}

/* Pushes the list of nodes, and enters each one's index in the table at `indices`. */
static void push_nodes(const struct call *call, int indices)
{
    lua_createtable(lua, (int)call->count, 0);
    for (size_t i = 0; i < call->count; i++) {
        push_item("node", &wire_node, &call->nodes[i]);
        lua_pushvalue(lua, -1);
        lua_pushinteger(lua, (lua_Integer)i);
        lua_rawset(lua, indices);
        lua_rawseti(lua, -2, (lua_Integer)i + 1);
    }
}

static int read_choice(struct call *call, int indices)
{
    size_t length = lua_istable(lua, -1) ? lua_rawlen(lua, -1) : 0;
    if (length > call->count)
        return luaL_error(lua, "choose returned more nodes than it was given");
    for (size_t i = 0; i < length; i++) {
        lua_rawgeti(lua, -1, (lua_Integer)i + 1);
        if (lua_rawget(lua, indices) == LUA_TNIL)
            return luaL_error(lua, "item %d of choose's list is not one of its nodes", (int)i + 1);
        call->chosen[i] = (uint32_t)lua_tointeger(lua, -1);
        lua_pop(lua, 1);
    }
    lua_pushnil(lua);
    if (!length && (!lua_istable(lua, -2) || lua_next(lua, -2)))
        return luaL_error(lua, "choose must return a list of nodes, such as {nodes[1]}, or nil");
    call->chosen_count = length;
    return 0;
}

static int call_choose(lua_State *state)
{
    struct call *call = lua_touserdata(state, 1);
    lua_createtable(state, 0, (int)call->count);
    int indices = lua_gettop(state);
    lua_getglobal(state, "choose");
    push_item("job", &wire_job, call->job);
    push_nodes(call, indices);
    lua_call(state, 2, 1);
    return lua_isnil(state, -1) ? 0 : read_choice(call, indices);
}

/* `job` may be NULL. */
static bool protect(lua_CFunction function, void *arg, const struct crane_job *job)
{
    lua_settop(lua, 0);
    lua_pushcfunction(lua, function);
    lua_pushlightuserdata(lua, arg);
    if (lua_pcall(lua, 1, 0, 0) == LUA_OK)
        return true;
    const char *cause = lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1)
                                                         : "it raised an error that is no string";
    if (job)
        engine_fault("job %" PRId64 ": %s", job->id, cause);
    else
        engine_fault("%s", cause);
    return false;
}

static double rank(const struct crane_job *job)
{
    struct call call = {job, .score = NAN};
    protect(call_rank, &call, job);
    return call.score;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is written through the call */
static size_t choose(const struct crane_job *job, const struct crane_node *nodes, size_t count,
                     uint32_t *chosen)
{
    struct call call = {job, nodes, count, .chosen = chosen};
    protect(call_choose, &call, job);
    return call.chosen_count;
}

/* With no files, clock or chance, a simulation can be repeated. */
static void open_libraries(void)
{
    static const luaL_Reg libraries[] = {
        {LUA_GNAME, luaopen_base},        {LUA_TABLIBNAME, luaopen_table},
        {LUA_STRLIBNAME, luaopen_string}, {LUA_MATHLIBNAME, luaopen_math},
        {LUA_UTF8LIBNAME, luaopen_utf8},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        luaL_requiref(lua, libraries[i].name, libraries[i].func, true);
    if (luaL_dostring(lua, "dofile, loadfile, load = nil; math.randomseed(1)"))
        lua_error(lua);
    define_kind("job");
    define_kind("node");
}

static bool defines(const char *name)
{
    int type = lua_getglobal(lua, name);
    if (type != LUA_TNIL && type != LUA_TFUNCTION)
        luaL_error(lua, "%s is a %s, and not a function", name, lua_typename(lua, type));
    return type == LUA_TFUNCTION;
}

struct chunk {
    const char *name;
    const char *text;
    size_t length;
};

static int call_file(lua_State *state)
{
    static const char mark[] = "\xef\xbb\xbf";
    const struct chunk *chunk = lua_touserdata(state, 1);
    size_t skipped = g_str_has_prefix(chunk->text, mark) ? strlen(mark) : 0;
    if (chunk->text[skipped] == '#')
        skipped += strcspn(chunk->text + skipped, "\r\n");
    open_libraries();
    if (luaL_loadbufferx(state, chunk->text + skipped, chunk->length - skipped,
                         lua_pushfstring(state, "@%s", chunk->name), "t") != LUA_OK)
        return lua_error(state);
    lua_call(state, 0, 0);
    lua_getglobal(state, "version");
    if (!lua_isinteger(state, -1))
        return luaL_error(state, "it needs the line: version = %d", CRANE_POLICY_VERSION);
    face.version = (uint32_t)CLAMP(lua_tointeger(state, -1), 0, UINT32_MAX);
    face.rank = defines("rank") ? rank : NULL;
    face.choose = defines("choose") ? choose : NULL;
    return 0;
}

const struct crane_policy *engine_load_lua(const char *name)
{
    static size_t used;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", SOURCE_FD);
    g_autofree char *text = NULL;
    size_t length;
    if (!g_file_get_contents(path, &text, &length, NULL) ||
        !(lua = lua_newstate(allocate, &used))) {
        engine_fault("cannot read it");
        return NULL;
    }
    return protect(call_file, &(struct chunk){name, text, length}, NULL) ? &face : NULL;
}
