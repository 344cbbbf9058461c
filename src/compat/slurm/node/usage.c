/* JOB_STEP_STAT, from sstat. */
#include "client/step.h"
#include "compat/slurm/node/summons.h"
#include "compat/slurm/requests/codes.h"
#include "util/hostlist.h"

enum tres {
    CPU,
    MEMORY,
    ENERGY,
    NODE,
    BILLING,
    DISK,
    VIRTUAL,
    PAGES,
    TRES_COUNT
};

/* Not constant only because the codec's lists are not. */
static uint32_t tres_ids[TRES_COUNT] = {1, 2, 3, 4, 5, 6, 7, 8};
static struct wire_tres tres_list[TRES_COUNT] = {
    {.id = 1, .type = "cpu"},     {.id = 2, .type = "mem"},
    {.id = 3, .type = "energy"},  {.id = 4, .type = "node"},
    {.id = 5, .type = "billing"}, {.id = 6, .type = "fs", .name = "disk"},
    {.id = 7, .type = "vmem"},    {.id = 8, .type = "pages"},
};

struct extreme {
    uint64_t value[TRES_COUNT], node[TRES_COUNT], task[TRES_COUNT];
};

/* What came in, or what went out. All ones is unmeasured. */
struct flow {
    struct extreme most, least;
    uint64_t total[TRES_COUNT];
};

struct survey {
    struct flow in, out;
    struct wire_usage usage;
    struct wire_response_job_step_stat reply;
};

static void set_extreme(struct extreme *extreme, enum tres tres, uint64_t value,
                        const TaskUsage *task)
{
    extreme->value[tres] = value;
    extreme->node[tres] = task->node;
    extreme->task[tres] = task->rank;
}

static void add(struct flow *flow, enum tres tres, uint64_t now, uint64_t peak,
                const TaskUsage *task)
{
    bool is_first = flow->total[tres] == WIRE_INFINITE64;
    if (is_first || peak > flow->most.value[tres])
        set_extreme(&flow->most, tres, peak, task);
    if (is_first || peak < flow->least.value[tres])
        set_extreme(&flow->least, tres, peak, task);
    flow->total[tres] = (is_first ? 0 : flow->total[tres]) + now;
}

static void add_task(Arena *arena, struct survey *survey, const TaskUsage *task)
{
    uint64_t cpu_ms = (task->user_cpu_us + task->system_cpu_us) / 1000;
    add(&survey->in, CPU, cpu_ms, cpu_ms, task);
    add(&survey->in, MEMORY, task->rss_kib << 10, task->max_rss_kib << 10, task);
    add(&survey->in, ENERGY, task->energy_joules, task->energy_joules, task);
    survey->usage.consumed_energy += task->energy_joules;
    add(&survey->in, VIRTUAL, task->virtual_kib << 10, task->max_virtual_kib << 10, task);
    add(&survey->in, PAGES, task->major_faults, task->major_faults, task);
    add(&survey->in, DISK, task->read_bytes, task->read_bytes, task);
    add(&survey->out, DISK, task->written_bytes, task->written_bytes, task);
    survey->usage.user_cpu_sec += task->user_cpu_us / G_USEC_PER_SEC;
    survey->usage.sys_cpu_sec += task->system_cpu_us / G_USEC_PER_SEC;
    survey->reply.task_count++;
    arena_append(arena, &survey->reply, pids, task->pid);
}

#define LEND(usage, field, items) ((usage)->n_##field = TRES_COUNT, (usage)->field = (items))
#define LEND_EXTREME(usage, field, extreme)                                            \
    (LEND(usage, field, (extreme).value), LEND(usage, field##_nodeid, (extreme).node), \
     LEND(usage, field##_taskid, (extreme).task))

static struct survey *survey_create(Arena *arena, const char *node)
{
    struct survey *survey = arena_new(arena, struct survey, 1);
    struct wire_usage *usage = &survey->usage;
    memset(&survey->in, UINT8_MAX, sizeof survey->in);
    survey->out = survey->in;
    LEND(usage, tres_ids, tres_ids);
    LEND(usage, tres_list, tres_list);
    LEND_EXTREME(usage, tres_usage_in_max, survey->in.most);
    LEND_EXTREME(usage, tres_usage_in_min, survey->in.least);
    LEND(usage, tres_usage_in_tot, survey->in.total);
    LEND_EXTREME(usage, tres_usage_out_max, survey->out.most);
    LEND_EXTREME(usage, tres_usage_out_min, survey->out.least);
    LEND(usage, tres_usage_out_tot, survey->out.total);
    survey->reply = (struct wire_response_job_step_stat){.usage = usage, .node = node};
    return survey;
}

/* The pass's nodes are in the order of the answers. sstat counts them among all of the step's. */
static void answer_with(Summons *summons, const StepGrant *grant, const GArray *tasks)
{
    g_autoptr(GPtrArray) all =
        hostlist_expand(grant->step ? grant->step->allocation->nodes : "", NULL);
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; all && i < all->len; i++)
        g_hash_table_insert(places, all->pdata[i], GUINT_TO_POINTER(i));
    struct survey **surveys = arena_new(summons->arena, struct survey *, summons->n_answers);
    for (guint i = 0; i < tasks->len; i++) {
        TaskUsage task = g_array_index(tasks, TaskUsage, i);
        struct answer *answer = &summons->answers[task.node];
        struct survey **survey = &surveys[task.node];
        if (!*survey)
            *survey = survey_create(summons->arena, answer->node);
        task.node = GPOINTER_TO_UINT(g_hash_table_lookup(places, answer->node));
        add_task(summons->arena, *survey, &task);
        answer->type = WIRE_RESPONSE_JOB_STEP_STAT;
        answer->body = &(*survey)->reply;
    }
}

bool summons_measure(Summons *summons, GError **error)
{
    const struct wire_request_job_step_stat *request = summons->request;
    GetPass get = GET_PASS__INIT;
    get.job = request->step_id.job_id;
    get.step = wire_step_number(request->step_id);
    get.whole_job = get.step == WIRE_STEP_NUMBER_BATCH;
    get.nodes = (char *)summons->nodes;
    g_autoptr(CraneClient) client = summons_connect(summons);
    const StepPass *pass = crane_get_pass(client, &get, error);
    const StepGrant *grant = pass ? crane_pass_read(pass, summons->arena, error) : NULL;
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(TaskUsage));
    if (!grant || !crane_step_usage(summons->site, pass, tasks, &(struct crane_step_handlers){0},
                                    NULL, error))
        return g_error_matches(*error, STATUS_ERROR, STATUS__NO_SUCH_STEP) &&
               wire_recode(error, WIRE_ERROR_INVALID_JOB_ID, NULL);
    for (size_t i = 0; i < summons->n_answers; i++) /* which sstat takes for "ended" */
        summons->answers[i].code = WIRE_ERROR_INVALID_JOB_ID;
    answer_with(summons, grant, tasks);
    return true;
}
