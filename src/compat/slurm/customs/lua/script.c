#include "compat/slurm/customs/lua/script.h"

#include <lualib.h>
#include <sys/stat.h>

#include "compat/slurm/customs/lua/api.h"
#include "util/log.h"

struct site_script {
    lua_State *lua;   /* NULL until one has loaded */
    struct stat file; /* as it was at the last try */
    struct api_call call;
};

struct source {
    const char *path;
    const char *cluster;
};

static const char *const *functions_of(const char *path)
{
    static const char *const of_filter[] = {"slurm_job_submit", "slurm_job_modify", NULL};
    static const char *const of_completion[] = {"slurm_jobcomp_log_record", NULL};
    return g_str_has_suffix(path, "/jobcomp.lua") ? of_completion : of_filter;
}

static int run_file(lua_State *lua)
{
    const struct source *source = lua_touserdata(lua, 1);
    luaL_openlibs(lua);
    api_open(lua, source->cluster);
    if (luaL_loadfilex(lua, source->path, "t") != LUA_OK)
        return lua_error(lua);
    lua_call(lua, 0, 1);
    if (lua_tointeger(lua, -1))
        return luaL_error(lua, "%s returned %I as it loaded", source->path, lua_tointeger(lua, -1));
    for (const char *const *name = functions_of(source->path); *name; name++) {
        if (lua_getglobal(lua, *name) != LUA_TFUNCTION)
            return luaL_error(lua, "%s lacks the function %s", source->path, *name);
    }
    return 0;
}

static bool run_guarded(lua_State *lua, lua_CFunction function, const void *arg, const char *sequel)
{
    lua_settop(lua, 0);
    lua_pushcfunction(lua, function);
    lua_pushlightuserdata(lua, (void *)arg);
    if (lua_pcall(lua, 1, 1, 0) == LUA_OK)
        return true;
    log_sparingly(LOG_LEVEL_ERROR, "lua: %s%s",
                  lua_isstring(lua, -1) ? lua_tostring(lua, -1) : "an error that is no text",
                  sequel);
    return false;
}

static void load(struct site_script *script, struct source source)
{
    lua_State *lua = luaL_newstate();
    *(struct api_call **)lua_getextraspace(lua) = &script->call;
    if (!run_guarded(lua, run_file, &source, script->lua ? ". The previous script stays" : "")) {
        lua_close(lua);
        return;
    }
    g_clear_pointer(&script->lua, lua_close);
    script->lua = lua;
}

static struct site_script *site_script_create(Desk *desk)
{
    struct site_script *script = g_new0(struct site_script, 1);
    script->call = (struct api_call){desk, .text = g_string_new(NULL)};
    return script;
}

void site_script_destroy(struct site_script *script)
{
    g_clear_pointer(&script->lua, lua_close);
    g_string_free(script->call.text, true);
    g_free(script);
}

bool desk_check_script(const char *path, const char *cluster)
{
    struct site_script *script = site_script_create(NULL);
    load(script, (struct source){path, cluster});
    bool is_sound = script->lua;
    site_script_destroy(script);
    return is_sound;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static lua_State *current(Desk *desk, const char *path)
{
    struct stat file = {0};
    if (!desk->script)
        desk->script = site_script_create(desk);
    (void)stat(path, &file);
    if (!desk->script->lua || !is_same_file(&file, &desk->script->file))
        load(desk->script, (struct source){path, desk->briefing->cluster->name});
    desk->script->file = file;
    return desk->script->lua;
}

static int call_filter(lua_State *lua)
{
    const JobRow *job = lua_touserdata(lua, 1);
    const JobDesc *desc = api_call(lua)->desc;
    lua_getglobal(lua, job ? "slurm_job_modify" : "slurm_job_submit");
    api_push_job_desc(lua);
    if (job)
        api_push_job(lua, job);
    api_push_partitions(lua, desc);
    lua_pushinteger(lua, desc->screening->uid);
    lua_call(lua, job ? 4 : 3, 1);
    return 1;
}

/* As in Slurm, a script that fails, or returns no number, lets the job pass. */
int site_script_filter(JobDesc *desc, const JobRow *job)
{
    Desk *desk = desc->desk;
    lua_State *lua = current(desk, desk->customs->filter_script);
    if (!lua)
        return FILTER_BROKEN;
    desk->script->call.desc = desc;
    bool returned = run_guarded(lua, call_filter, job, "");
    desk->script->call.desc = NULL;
    if (returned && !lua_isnumber(lua, -1))
        log_sparingly(LOG_LEVEL_INFO, "lua: %s returned no number", desk->customs->filter_script);
    lua_Number code = returned ? lua_tonumber(lua, -1) : 0;
    return code >= 0 && code <= INT32_MAX ? (int)code : -1;
}

static int call_completion(lua_State *lua)
{
    lua_getglobal(lua, "slurm_jobcomp_log_record");
    api_push_job(lua, lua_touserdata(lua, 1));
    lua_call(lua, 1, 1);
    return 1;
}

void site_script_complete(Desk *desk, const JobRow *job)
{
    lua_State *lua = current(desk, desk->customs->completion_place);
    if (lua)
        run_guarded(lua, call_completion, job, "");
}
