/* Slurm's interface for Lua. A Lua error leaves a function by longjmp, so none of these holds
 * memory of its own across a call of Lua's: what they need is in the desk's arena. */
#pragma once

#include <lauxlib.h>
#include <lua.h>

#include "compat/slurm/customs/job_desc.h"

/* What the script is being called for. Both are NULL while it loads, and `desc` for jobcomp.lua. */
struct api_call {
    Desk *desk;
    JobDesc *desc;
    GString *text;
};

static inline struct api_call *api_call(lua_State *lua)
{
    return *(struct api_call **)lua_getextraspace(lua);
}

/* Makes the global `slurm`. */
void api_open(lua_State *lua, const char *cluster);
void api_add_constants(lua_State *lua); /* to the table on top */

/* A number past Lua's integers becomes a float, as it does in Slurm. */
void api_push_number(lua_State *lua, uint64_t number);
/* nil for NULL and for "". */
void api_push_text(lua_State *lua, const char *text);

/* Each of these pushes one value. */
void api_push_job_desc(lua_State *lua);
void api_push_job(lua_State *lua, const JobRow *row);
void api_push_partitions(lua_State *lua, const JobDesc *desc);
void api_push_jobs(lua_State *lua);
void api_push_reservations(lua_State *lua);

/* An empty table with these in its metatable. A NULL name ends them. */
void api_push_proxy(lua_State *lua, const luaL_Reg *methods);

/* For a __pairs: returns what iterates over the table on top. */
int api_iterate(lua_State *lua);

/* The rows of an answer of the controller's, in the arena; none after a failure, which is logged.
 */
struct api_rows {
    void **items;
    size_t count;
};
struct api_rows api_keep_rows(Desk *desk, GPtrArray *rows, GError *error);
struct api_rows api_list_accounts(Desk *desk, ListAccounts__Kind kind, const char *user);
