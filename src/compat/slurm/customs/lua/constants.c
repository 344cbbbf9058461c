/* The numbers in the table `slurm`. */
#include "compat/slurm/customs/lua/api.h"
#include "compat/slurm/view/node_view.h"

struct constant {
    const char *name;
    uint64_t value;
};

#define SAME(name)         \
    {                      \
#name, WIRE_##name \
    }
#define FLAG(name)                  \
    {                               \
#name, WIRE_JOB_FLAG_##name \
    }
#define MAIL(name)                          \
    {                                       \
        "MAIL_JOB_" #name, WIRE_MAIL_##name \
    }
#define SHARED(name)                            \
    {                                           \
        "JOB_SHARED_" #name, WIRE_SHARED_##name \
    }
#define CODE(name) {#name, WIRE_ERROR_##name},

// clang-format off
static const struct constant constants[] = {
    {"SUCCESS", 0}, {"SLURM_SUCCESS", 0}, {"EINPROGRESS", EINPROGRESS},
    {"ALLOC_SID_ADMIN_HOLD", 1}, {"ALLOC_SID_USER_HOLD", 2},
    {"MEM_PER_CPU", WIRE_MEMORY_PER_CPU}, {"SHARED_FORCE", FORCED_SHARES},
    {"MAIL_INVALID_DEPEND", WIRE_MAIL_INVALID_DEPEND},
    {"MAIL_JOB_TIME890", WIRE_MAIL_TIME90}, /* so Slurm spells it */
    SAME(INFINITE), SAME(INFINITE64), SAME(NICE_OFFSET), SAME(NO_VAL), SAME(NO_VAL8),
    SAME(NO_VAL16), SAME(NO_VAL64),
    MAIL(BEGIN), MAIL(END), MAIL(FAIL), MAIL(REQUEUE), MAIL(STAGE_OUT), MAIL(TIME100), MAIL(TIME90),
    MAIL(TIME80), MAIL(TIME50),
    SHARED(NONE), SHARED(OK), SHARED(USER), SHARED(MCS),
    FLAG(GRES_ALLOW_TASK_SHARING), FLAG(GRES_DISABLE_BIND), FLAG(GRES_ENFORCE_BIND),
    FLAG(GRES_MULT_TASKS_PER_SHARING), FLAG(GRES_ONE_TASK_PER_SHARING), FLAG(KILL_INV_DEP),
    FLAG(NO_KILL_INV_DEP), FLAG(SPREAD_JOB), FLAG(STEPMGR_ENABLED), FLAG(USE_MIN_NODES),
};

static const struct constant codes[] = {WIRE_ERRORS(CODE)};
// clang-format on

/* Each thousand has its own. */
static const char *prefix_of(const struct constant *code)
{
    uint64_t thousands = code->value / 1000;
    if (thousands == 3 || thousands == 4 || g_str_has_prefix(code->name, "SLURMCTLD_"))
        return "";
    return thousands == 1 || thousands == 5 ? "SLURM_" : "ESLURM_";
}

void api_add_constants(lua_State *lua)
{
    for (size_t i = 0; i < G_N_ELEMENTS(constants); i++) {
        api_push_number(lua, constants[i].value);
        lua_setfield(lua, -2, constants[i].name);
    }
    for (const char *const *name = (const char *const[]){"ERROR", "FAILURE", "SLURM_ERROR", NULL};
         *name; name++) {
        lua_pushinteger(lua, -1);
        lua_setfield(lua, -2, *name);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++) {
        if (codes[i].value < 1000)
            continue;
        lua_pushfstring(lua, "%s%s", prefix_of(&codes[i]), codes[i].name);
        api_push_number(lua, codes[i].value);
        lua_settable(lua, -3);
    }
}
