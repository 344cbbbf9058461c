/* Users submit in campaigns: runs of jobs with one script, shape and time limit. */
#include "crane/bench/workload.h"

#include <inttypes.h>
#include <string.h>

#include "compat/slurm/annex.pb-c.h"

enum {
    CPU,
    FAT,
    A100,
    H100,
    DEBUG
};

const struct node_type node_types[NODE_TYPES] = {
    [CPU] = {"cpu", "batch", 70, 64, 256000, 0},  [FAT] = {"fat", "batch", 10, 128, 1024000, 0},
    [A100] = {"amp", "gpu", 12, 64, 512000, 4},   [H100] = {"hop", "gpu", 7, 128, 1024000, 8},
    [DEBUG] = {"dbg", "debug", 1, 64, 256000, 0},
};

enum {
    HOUR = 3600,
    LARGEST_JOB_NODES = 1000,
    LARGEST_FILLER_NODES = 50,
    SCRIPT_BYTES = 600,
    ENVIRONMENT_BYTES = 3000,
    /* One campaign in so many is like this. */
    ARRAYS = 40,
    THROTTLED_ARRAYS = 10,
    URGENT = 20,
    WITH_ARGUMENTS = 4,
    DEPENDENT = 20,
    /* One job in so many fails, and one user in so many runs one job of a name at a time. */
    FAILURES = 50,
    SINGLETON_USERS = 100,
    TASKS_PER_JOB = 4, /* an array is so much longer than another campaign */
};

struct campaign {
    Arena *arena;
    Submit submit; /* what its jobs have in common */
    JobSpec spec;
    unsigned user;
    uint64_t left;
    bool is_array;
    bool has_arguments;
    bool is_dependent;
};

struct workload_dice {
    GRand *random;
    struct campaign campaign;
    struct {
        uint64_t job;
        uint32_t id;
    } last_of_user[WORKLOAD_USERS];
};

static unsigned below(const struct workload *workload, size_t bound)
{
    return (unsigned)g_rand_int_range(workload->dice->random, 0, (int)bound);
}

#define ONE_OF(workload, ...) \
    ((const unsigned[]){__VA_ARGS__})[below(workload, G_N_ELEMENTS(((unsigned[]){__VA_ARGS__})))]

static uint32_t filler_nodes(const struct workload *workload)
{
    return CLAMP(workload->nodes / 200, 1, LARGEST_FILLER_NODES);
}

static uint64_t fillers_of_type(const struct workload *workload, int type)
{
    uint32_t size = filler_nodes(workload);
    return (workload->nodes_of_type[type] + size - 1) / size;
}

struct workload *workload_create(uint32_t nodes, uint64_t jobs, bool shapes_differ)
{
    struct workload *workload = g_new(struct workload, 1);
    *workload = (struct workload){nodes,
                                  {nodes},
                                  shapes_differ,
                                  .queued = jobs,
                                  .fates = g_array_new(false, true, sizeof(struct fate)),
                                  .dice = g_new0(struct workload_dice, 1)};
    workload->dice->random = g_rand_new_with_seed(1);
    workload->dice->campaign.arena = arena_create();
    for (int type = FAT; type < NODE_TYPES; type++) {
        workload->nodes_of_type[type] = MAX(nodes * node_types[type].percent / 100, 1);
        workload->nodes_of_type[CPU] -= workload->nodes_of_type[type];
    }
    for (int type = 0; type < DEBUG; type++)
        workload->fillers += fillers_of_type(workload, type);
    return workload;
}

void workload_destroy(struct workload *workload)
{
    arena_destroy(workload->dice->campaign.arena);
    g_rand_free(workload->dice->random);
    g_free(workload->dice);
    g_array_unref(workload->fates);
    g_free(workload);
}

static void ask_for_type(struct campaign *campaign, int type)
{
    Constraint *constraint = arena_message(campaign->arena, &constraint__descriptor);
    FeatureExpr__Term *term = arena_message(campaign->arena, &feature_expr__term__descriptor);
    constraint->text = term->feature = (char *)node_types[type].name;
    constraint->every_node = arena_message(campaign->arena, &feature_expr__descriptor);
    arena_append(campaign->arena, constraint->every_node, terms, term);
    campaign->spec.resources->constraint = constraint;
    campaign->spec.partitions[0] = (char *)node_types[type].partition;
}

static void ask_for_whole_nodes(struct campaign *campaign, uint32_t nodes)
{
    campaign->spec.resources->min_nodes = campaign->spec.resources->max_nodes = nodes;
    campaign->spec.resources->sharing = RESOURCES__SHARING__EXCLUSIVE;
}

static void one_core(const struct workload *workload, struct campaign *campaign)
{
    campaign->spec.resources->memory->mib = ONE_OF(workload, 500, 1000, 2000, 3000, 4000, 6000);
}

static void some_cores(const struct workload *workload, struct campaign *campaign)
{
    Resources *resources = campaign->spec.resources;
    one_core(workload, campaign);
    resources->min_nodes = resources->max_nodes = 1;
    *(below(workload, 2) ? &resources->tasks : &resources->cpus_per_task) =
        ONE_OF(workload, 2, 4, 6, 8, 12, 16, 32);
}

static void gpus(const struct workload *workload, struct campaign *campaign)
{
    GresRequest *request = arena_message(campaign->arena, &gres_request__descriptor);
    unsigned type = ONE_OF(workload, CPU, A100, H100);
    request->name = "gpu";
    request->type = type == CPU ? "" : (char *)node_types[type].name;
    request->count = ONE_OF(workload, 1, 1, 2, 4);
    arena_append(campaign->arena, campaign->spec.resources, gres, request);
    campaign->spec.resources->cpus_per_task = request->count * ONE_OF(workload, 4, 8, 16);
    campaign->spec.resources->memory->mib = ONE_OF(workload, 2000, 4000, 7000);
    campaign->spec.partitions[0] = (char *)node_types[A100].partition;
}

static void much_memory(const struct workload *workload, struct campaign *campaign)
{
    ask_for_type(campaign, FAT);
    campaign->spec.resources->cpus_per_task = ONE_OF(workload, 4, 8, 16, 32);
    campaign->spec.resources->memory->mib = ONE_OF(workload, 8000, 12000, 16000, 24000);
}

static void one_node(const struct workload *workload, struct campaign *campaign)
{
    ask_for_whole_nodes(campaign, 1);
    campaign->spec.resources->tasks_per_node = ONE_OF(workload, 1, 8, 32, 64);
}

static void ask_for_many(const struct workload *workload, struct campaign *campaign, uint32_t nodes)
{
    one_node(workload, campaign);
    ask_for_whole_nodes(campaign, CLAMP(workload->nodes_of_type[CPU] / 8, 1, nodes));
}

static void some_nodes(const struct workload *workload, struct campaign *campaign)
{
    ask_for_many(workload, campaign, ONE_OF(workload, 2, 2, 3, 4, 4, 5, 6, 8, 10, 12, 16));
    if (campaign->spec.resources->tasks_per_node > 1 && below(workload, 2))
        campaign->spec.resources->sharing = RESOURCES__SHARING__DEFAULT;
}

static void many_nodes(const struct workload *workload, struct campaign *campaign)
{
    ask_for_many(workload, campaign,
                 ONE_OF(workload, 20, 24, 32, 40, 48, 64, 80, 100, 128, 200, 256, 400, 512,
                        LARGEST_JOB_NODES));
}

static const struct kind {
    void (*shape)(const struct workload *workload, struct campaign *campaign);
    unsigned percent; /* of campaigns */
    unsigned longest;
} kinds[] = {
    {one_core, 28, 100}, {some_cores, 25, 50}, {gpus, 15, 40},     {much_memory, 5, 20},
    {one_node, 12, 15},  {some_nodes, 13, 7},  {many_nodes, 2, 2},
};

static ProtobufCBinaryData padded(Arena *arena, const char *start, size_t length)
{
    uint8_t *data = memset(arena_alloc(arena, length), '#', length);
    memcpy(data, start, strlen(start) + 1);
    return (ProtobufCBinaryData){length, data};
}

/* One job of one core. */
static void begin_campaign(struct campaign *campaign, unsigned user, unsigned script)
{
    Arena *arena = campaign->arena;
    arena_clear(arena);
    *campaign = (struct campaign){arena, SUBMIT__INIT, JOB_SPEC__INIT, user, .left = 1};
    JobSpec *spec = &campaign->spec;
    spec->resources = arena_message(arena, &resources__descriptor);
    spec->resources->memory = arena_message(arena, &memory__descriptor);
    spec->resources->memory->scope = MEMORY__SCOPE__PER_CPU;
    spec->resources->memory->mib = 2000;
    arena_append(arena, spec, partitions, (char *)node_types[CPU].partition);
    spec->time_limit = 24 * HOUR;
    spec->work_dir = spec->submit_dir = arena_printf(arena, "/scratch/u%u/study%u", user, script);
    spec->command = arena_printf(arena, "%s/run.sh", spec->work_dir);
    spec->output = "logs/%x-%j.out";
    spec->submit_host = "login1";
    spec->dialect = "slurm";
    campaign->submit.script = padded(arena, spec->command, SCRIPT_BYTES);
    campaign->submit.environment =
        padded(arena, arena_printf(arena, "PWD=%s", spec->work_dir), ENVIRONMENT_BYTES);
}

static void begin_filler(const struct workload *workload, uint64_t job)
{
    struct campaign *campaign = &workload->dice->campaign;
    begin_campaign(campaign, job % WORKLOAD_USERS, 0);
    int type = 0;
    for (; job >= fillers_of_type(workload, type); type++)
        job -= fillers_of_type(workload, type);
    uint32_t size = filler_nodes(workload);
    ask_for_type(campaign, type);
    ask_for_whole_nodes(campaign, MIN(size, workload->nodes_of_type[type] - job * size));
    campaign->spec.time_limit = ONE_OF(workload, 2, 4, 8) * HOUR;
}

/* Some users are far busier than others. */
static void begin_at_random(const struct workload *workload, uint64_t most)
{
    struct campaign *campaign = &workload->dice->campaign;
    double chance = g_rand_double(workload->dice->random);
    begin_campaign(campaign, (unsigned)(chance * chance * WORKLOAD_USERS), below(workload, 8));
    const struct kind *kind = kinds;
    for (unsigned percent = below(workload, 100); percent >= kind->percent; kind++)
        percent -= kind->percent;
    kind->shape(workload, campaign);
    campaign->spec.time_limit = ONE_OF(workload, 1, 2, 4, 8, 16, 48) * HOUR / 2;
    campaign->spec.qos = below(workload, URGENT) ? "" : "high";
    campaign->is_array = !workload->shapes_differ && !below(workload, ARRAYS);
    campaign->has_arguments = !below(workload, WITH_ARGUMENTS);
    campaign->is_dependent = !below(workload, DEPENDENT);
    campaign->left = 1 + below(workload, kind->longest * (campaign->is_array ? TASKS_PER_JOB : 1));
    campaign->left = MIN(campaign->left, most);
    if (campaign->is_array && !below(workload, THROTTLED_ARRAYS))
        campaign->submit.array_throttle = 1 + campaign->left / 4;
}

static void begin_next(const struct workload *workload, uint64_t job)
{
    if (job < workload->fillers) {
        begin_filler(workload, job);
    } else if (workload_is_probe(workload, job)) {
        begin_campaign(&workload->dice->campaign, 2 * below(workload, WORKLOAD_USERS / 2), 0);
        workload->dice->campaign.spec.partitions[0] = (char *)node_types[DEBUG].partition;
    } else {
        begin_at_random(workload, workload->fillers + workload->queued - job);
    }
}

static Dependency *dependency_for(const struct workload *workload, unsigned user, Arena *arena)
{
    Dependency *dependency = arena_message(arena, &dependency__descriptor);
    Dependency__Term *term = arena_message(arena, &dependency__term__descriptor);
    bool fails = workload_exit_code(workload->dice->last_of_user[user].job);
    term->job = user % SINGLETON_USERS == 1 ? 0 : workload->dice->last_of_user[user].id;
    term->kind = fails ? DEPENDENCY__TERM__KIND__ENDED : DEPENDENCY__TERM__KIND__SUCCEEDED;
    if (user % SINGLETON_USERS == 1)
        term->kind = DEPENDENCY__TERM__KIND__SINGLETON;
    else if (!term->job)
        return NULL;
    arena_append(arena, dependency, terms, term);
    return dependency;
}

static void make_shape_differ(JobSpec *spec, uint64_t job, Arena *arena)
{
    enum {
        MEMORY_STEPS = 400
    };
    Resources *resources = spec->resources =
        arena_memdup(arena, spec->resources, sizeof *resources);
    resources->memory = arena_memdup(arena, resources->memory, sizeof *resources->memory);
    resources->memory->mib -= job % MEMORY_STEPS;
    resources->tmp_disk_mib = job / MEMORY_STEPS % WORKLOAD_TMP_DISK_MIB;
}

static void describe_command(Submit *submit, bool has_arguments, uint64_t job, Arena *arena)
{
    SlurmAnnex annex = SLURM_ANNEX__INIT;
    Invocation invocation = INVOCATION__INIT;
    char name[32], line[96];
    g_snprintf(name, sizeof name, "case-%" PRIu64, job);
    g_snprintf(line, sizeof line, "sbatch -J %s run.sh %s", name, has_arguments ? name : "");
    submit->spec->name = arena_strdup(arena, name);
    annex.submit_line = line;
    invocation.umask = 022;
    invocation.arguments = &submit->spec->name;
    invocation.n_arguments = has_arguments;
    submit->spec->annex = arena_pack(arena, &annex.base);
    submit->invocation = arena_pack(arena, &invocation.base);
}

Submit *workload_next(struct workload *workload, Arena *arena)
{
    struct campaign *campaign = &workload->dice->campaign;
    uint64_t job = workload->fates->len;
    if (!campaign->left)
        begin_next(workload, job);
    Submit *submit = arena_memdup(arena, &campaign->submit, sizeof *submit);
    submit->spec = arena_memdup(arena, &campaign->spec, sizeof *submit->spec);
    submit->request_id = (job + 1) * UINT64_C(0x9e3779b97f4a7c15);
    describe_command(submit, campaign->has_arguments, job, arena);
    if (campaign->is_dependent)
        submit->spec->dependency = dependency_for(workload, campaign->user, arena);
    if (workload->shapes_differ && job >= workload->fillers && !workload_is_probe(workload, job))
        make_shape_differ(submit->spec, job, arena);
    uint64_t count = campaign->is_array ? campaign->left : 1;
    for (size_t i = 0; campaign->is_array && i < 2; i++)
        arena_append(arena, submit, array_tasks, i * (count - 1));
    for (campaign->left -= count; count; count--)
        g_array_append_vals(workload->fates, &(struct fate){.user = campaign->user}, 1);
    return submit;
}

void workload_note_id(struct workload *workload, uint64_t job, uint32_t id)
{
    unsigned user = workload_fate(workload, job)->user;
    workload->dice->last_of_user[user].job = job;
    workload->dice->last_of_user[user].id = id;
}

uint64_t workload_job_number(const char *name)
{
    return g_ascii_strtoull(name + strcspn(name, "0123456789"), NULL, 10);
}

uint32_t workload_exit_code(uint64_t job)
{
    return job % FAILURES == FAILURES - 1;
}

uint32_t workload_run_seconds(uint64_t job, uint32_t time_limit)
{
    uint64_t percent = 5 + (job * UINT64_C(0x9e3779b97f4a7c15) >> 40) % 95;
    return (uint32_t)(time_limit * percent / 100);
}
