/* The records of jobs, and slurm.jobs, which asks the controller when it is used. */
#include <string.h>

#include "compat/slurm/customs/lua/api.h"
#include "compat/slurm/gateway/records.h"
#include "compat/slurm/syntax/number.h"
#include "model/job.h"
#include "proto/rows.h"
#include "util/message.h"

#define RECORD_TYPE "job record"

static bool push_number(lua_State *lua, const JobView *job, const char *name)
{
    const JobRow *row = job->row;
    const JobSpec *spec = job->spec;
    const Resources *asked = job->resources;
    bool has_run = job_has_allocation(job);
    const struct {
        const char *name;
        uint64_t value;
    } numbers[] = {
        {"job_id", row->id},
        {"user_id", row->uid},
        {"group_id", row->gid},
        {"job_state", record_job_state(row)},
        {"array_job_id", row->array_id},
        {"array_task_id", row->array_id && !row->n_pending_tasks ? row->task : WIRE_NO_VAL},
        {"best_switch", 1},
        {"delay_boot", job->annex->delay_boot},
        {"derived_ec", row->worst_step_status},
        {"direct_set_prio", spec->priority != 0},
        {"end_time", row->end_time},
        {"exit_code", wire_wait_status(job_shown_outcome(job))},
        {"het_job_id", job_leader_id(job)},
        {"het_job_offset", row->component},
        {"pack_job_id", job_leader_id(job)},
        {"pack_job_offset", row->component},
        {"max_cpus", WIRE_NO_VAL},
        {"max_nodes", asked->max_nodes},
        {"min_cpus", (uint64_t)job_task_count(job) * job_cpus_per_task(job)},
        {"min_nodes", MAX(asked->min_nodes, 1)},
        {"nice", WIRE_NICE_OFFSET + (uint32_t)spec->nice},
        {"pn_min_cpus", job_min_cpus_per_node(job)},
        {"pn_min_memory", wire_memory(asked->memory)},
        {"priority", row->priority},
        {"reboot", job->annex->reboot},
        {"req_switch", asked->switches},
        {"resizing", 0},
        {"restart_cnt", row->restarts},
        {"site_factor", spec->site_factor ? WIRE_NICE_OFFSET + (uint32_t)spec->site_factor : 0},
        {"spank_job_env_size", 0},
        {"start_time", row->start_time},
        {"submit_time", row->submit_time},
        {"time_limit", wire_to_minutes(row->time_limit)},
        {"time_min", wire_to_minutes(spec->time_min)},
        {"total_cpus", has_run ? row->cpus : 0},
        {"total_nodes", has_run ? row->node_count : 0},
        {"wait4switch", asked->switch_wait},
        {"wait4switch_start", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        if (!strcmp(numbers[i].name, name)) {
            api_push_number(lua, numbers[i].value);
            return true;
        }
    }
    return false;
}

static bool push_text(lua_State *lua, const JobView *job, const char *name)
{
    const JobSpec *spec = job->spec;
    const char *const texts[][2] = {
        {"account", spec->account},
        {"admin_comment", spec->admin_comment},
        {"alloc_node", spec->submit_host},
        {"batch_features", job_batch_features(job)},
        {"batch_host", job->allocation->batch_node},
        {"burst_buffer", job->annex->burst_buffer},
        {"comment", spec->comment},
        {"container", job->annex->container},
        {"extra", job->annex->extra},
        {"features", job_features(job)},
        {"mcs_label", job->annex->mcs_label},
        {"name", job->row->name},
        {"nodes", job->row->nodes},
        {"partition", job->row->partition},
        {"qos", spec->qos},
        {"resv_name", spec->reservation},
        {"selinux_context", job->annex->security_context},
        {"std_err", spec->error},
        {"std_in", spec->kind == JOB_SPEC__KIND__SCRIPT ? job_input_pattern(job) : ""},
        {"std_out", spec->output},
        {"tres_bind", job->annex->tres_bind},
        {"tres_freq", job->annex->tres_freq},
        {"wckey", spec->wckey},
        {"work_dir", spec->work_dir},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (!strcmp(texts[i][0], name)) {
            api_push_text(lua, texts[i][1]);
            return true;
        }
    }
    return false;
}

static void append_user(const JobView *job, GString *out)
{
    g_string_append(out, job_user_name(job));
}

static void append_script(const JobView *job, GString *out)
{
    JobRef ref = JOB_REF__INIT;
    ref.id = job->row->id;
    const ProtobufCBinaryData *script = crane_get_script(job->viewer->client, &ref, NULL);
    if (script)
        g_string_append_len(out, (const char *)script->data, (gssize)script->len);
}

/* "cpu=2,mem=1G" is "1=2,2=1024". */
static void number_tres(const JobView *job, GString *out)
{
    g_auto(GStrv) items = g_strsplit(out->str, ",", -1);
    g_string_truncate(out, 0);
    for (char **item = items; *item; item++) {
        char *amount = strchrnul(*item, '='), *unit = NULL;
        *amount++ = '\0';
        double count = g_ascii_strtod(amount, &unit);
        for (const char *units = "MGTP"; *unit && *units && *units != *unit; units++)
            count *= 1024;
        g_string_append_printf(out, "%s%u=%.0f", out->len ? "," : "",
                               viewer_tres_id(job->viewer, *item), count);
    }
}

static void append_requested_by_number(const JobView *job, GString *out)
{
    job_append_requested_tres(job, out);
    number_tres(job, out);
}

static void append_allocated(const JobView *job, GString *out)
{
    if (job_has_allocation(job))
        job_append_allocated_tres(job, out);
}

static void append_allocated_by_number(const JobView *job, GString *out)
{
    append_allocated(job, out);
    number_tres(job, out);
}

static const struct {
    const char *name;
    void (*append)(const JobView *job, GString *out);
} lists[] = {
    {"cpus_per_tres", job_append_cpus_per_tres},
    {"curr_dependency", job_append_dependency},
    {"dependency", job_append_dependency},
    {"gres", job_append_tres_per_node},
    {"gres_req", job_append_requested_tres},
    {"gres_used", job_append_total_gres},
    {"het_job_id_set", job_append_component_ids},
    {"licenses", job_append_licences},
    {"mem_per_tres", job_append_memory_per_tres},
    {"orig_dependency", job_append_dependency},
    {"pack_job_id_set", job_append_component_ids},
    {"script", append_script},
    {"tres_alloc_str", append_allocated_by_number},
    {"tres_fmt_alloc_str", append_allocated},
    {"tres_fmt_req_str", job_append_requested_tres},
    {"tres_per_job", job_append_tres_per_job},
    {"tres_per_node", job_append_tres_per_node},
    {"tres_per_socket", job_append_tres_per_socket},
    {"tres_per_task", job_append_tres_per_task},
    {"tres_req_str", append_requested_by_number},
    {"user_name", append_user},
};

static void push_other(lua_State *lua, const JobView *job, const char *name)
{
    struct job_memory memory = job_min_memory(job);
    GString *text = g_string_truncate(api_call(lua)->text, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        if (!strcmp(lists[i].name, name))
            lists[i].append(job, text);
    }
    if (!strcmp(name, memory.per_cpu ? "min_mem_per_cpu" : "min_mem_per_node"))
        api_push_number(lua, memory.mib);
    else if (!strcmp(name, "array_task_cnt") && job->row->n_pending_tasks)
        api_push_number(lua, ranges_size(RANGES(job->row, pending_tasks)));
    else
        api_push_text(lua, text->str);
}

static int get_field(lua_State *lua)
{
    const char *name = luaL_checkstring(lua, 2);
    JobView job;
    job_view_init(&job, api_call(lua)->desk->viewer,
                  *(JobRow **)luaL_checkudata(lua, 1, RECORD_TYPE));
    if (!push_number(lua, &job, name) && !push_text(lua, &job, name))
        push_other(lua, &job, name);
    return 1;
}

static int free_record(lua_State *lua)
{
    g_free(*(JobRow **)lua_touserdata(lua, 1));
    return 0;
}

/* It has a copy, since the script may keep it. */
void api_push_job(lua_State *lua, const JobRow *row)
{
    static const luaL_Reg methods[] = {{"__index", get_field}, {"__gc", free_record}, {0}};
    /* Its size tells the collector what the copy weighs. */
    JobRow **own = lua_newuserdatauv(lua, sizeof *row + sizeof *row->spec, 0);
    *own = message_clone(row);
    if (luaL_newmetatable(lua, RECORD_TYPE))
        luaL_setfuncs(lua, methods, 0);
    lua_setmetatable(lua, -2);
}

/* By id, as text. An id of 0 means all. */
static void push_listing(lua_State *lua, uint32_t id)
{
    Desk *desk = api_call(lua)->desk;
    JobRef ref = JOB_REF__INIT;
    JobFilter filter = JOB_FILTER__INIT;
    ref.id = id;
    filter.jobs = (JobRef *[]){&ref};
    filter.n_jobs = id != 0;
    lua_newtable(lua);
    if (!desk)
        return;
    GPtrArray *found = g_ptr_array_new();
    GError *error = NULL;
    crane_list_jobs(desk->client, &filter, ROW_ALL & ~ROW_BIT(34), found, &error);
    struct api_rows rows = api_keep_rows(desk, found, error);
    for (size_t i = 0; i < rows.count; i++) {
        lua_pushfstring(lua, "%I", (lua_Integer)((JobRow *)rows.items[i])->id);
        api_push_job(lua, rows.items[i]);
        lua_settable(lua, -3);
    }
}

static int find_job(lua_State *lua)
{
    const char *key = luaL_checkstring(lua, 2), *at = key;
    uint32_t id = 0;
    if (!slurm_number_scan32(&at, &id) || !id)
        return 0;
    push_listing(lua, id);
    lua_getfield(lua, -1, key);
    return 1;
}

static int list_jobs(lua_State *lua)
{
    push_listing(lua, 0);
    return api_iterate(lua);
}

void api_push_jobs(lua_State *lua)
{
    api_push_proxy(lua, (const luaL_Reg[]){{"__index", find_job}, {"__pairs", list_jobs}, {0}});
}
