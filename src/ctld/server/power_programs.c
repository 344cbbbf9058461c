#include "ctld/server/power_programs.h"

#include <unistd.h>

#include "ctld/policy/runs.h"
#include "ctld/scripts/runner.h"
#include "ctld/server/launch.h"
#include "ctld/server/site_work.h"
#include "util/log.h"

enum {
    SWITCHES = SWITCH_REBOOT + 1,
    MAX_RUNNING = 64, /* of each program; further nodes gather meanwhile */
    MAX_NODES_PER_RUN = 4096,
    LEAST_SECONDS = 30,
};

static const char *const names[SWITCHES] = {
    [SWITCH_DOWN] = "the program that powers nodes down",
    [SWITCH_UP] = "the program that powers nodes up",
    [SWITCH_GIVE_UP] = "the program for nodes that do not come up",
    [SWITCH_REBOOT] = "the program that reboots nodes",
};

struct request {
    uint64_t after; /* this record */
    char node[];
};

struct power_programs {
    struct server *server;
    struct runner *runners[SWITCHES];
    GQueue requests[SWITCHES];
    unsigned files; /* that have been made */
};

struct power_programs *power_programs_create(struct server *server)
{
    struct power_programs *programs = g_new0(struct power_programs, 1);
    programs->server = server;
    for (int how = 0; how < SWITCHES; how++)
        programs->runners[how] = runner_create(server->loop, names[how], MAX_RUNNING, MAX_RUNNING);
    return programs;
}

void power_programs_destroy(struct power_programs *programs)
{
    for (int how = 0; how < SWITCHES; how++) {
        runner_destroy(programs->runners[how]);
        g_queue_clear_full(&programs->requests[how], g_free);
    }
    g_free(programs);
}

void power_programs_request(struct power_programs *programs, const struct node *node,
                            enum node_switch how)
{
    size_t size = strlen(node->config->name) + 1;
    struct request *request = g_malloc(sizeof *request + size);
    request->after = journal_last_appended(programs->server->journal);
    memcpy(request->node, node->config->name, size);
    g_queue_push_tail(&programs->requests[how], request);
}

static char *fold(Arena *arena, const GPtrArray *nodes)
{
    g_autoptr(GString) text = g_string_new(NULL);
    nodes_format(nodes, text);
    return arena_strdup(arena, text->str);
}

static struct waking_job describe_job(Arena *arena, const struct job *job, const GPtrArray *nodes)
{
    RunKey key = runs_key(job);
    Launch launch = launch_describe(job, arena_memdup(arena, &key, sizeof key), arena);
    return (struct waking_job){arena_memdup(arena, &launch, sizeof launch), fold(arena, nodes)};
}

static char *describe_waking(const struct server *server, Arena *arena, const GPtrArray *nodes)
{
    g_autoptr(GHashTable) by_job =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    for (size_t i = 0; i < nodes->len; i++) {
        FOR_EACH_TENANT (tenant, (const struct node *)nodes->pdata[i]) {
            if (!g_hash_table_contains(by_job, tenant->job)) {
                g_hash_table_insert(by_job, tenant->job, g_ptr_array_new());
                g_ptr_array_add(jobs, tenant->job);
            }
            g_ptr_array_add(g_hash_table_lookup(by_job, tenant->job), nodes->pdata[i]);
        }
    }
    struct waking_job *waking = arena_new(arena, struct waking_job, jobs->len + 1);
    for (size_t i = 0; i < jobs->len; i++)
        waking[i] =
            describe_job(arena, jobs->pdata[i], g_hash_table_lookup(by_job, jobs->pdata[i]));
    return server->setup.scripts->describe_waking(arena, fold(arena, nodes), waking, jobs->len);
}

/* Returns its path, or NULL. */
static char *write_waking_file(struct power_programs *programs, Arena *arena,
                               const GPtrArray *nodes)
{
    g_autofree char *path =
        g_strdup_printf("%s/waking.%u", programs->server->setup.site->run_dir, programs->files++);
    g_autoptr(GError) error = NULL;
    if (g_file_set_contents_full(path, describe_waking(programs->server, arena, nodes), -1,
                                 G_FILE_SET_CONTENTS_CONSISTENT, 0600, &error))
        return g_steal_pointer(&path);
    log_error("%s", error->message);
    return NULL;
}

static void remove_file(void *path)
{
    if (path)
        unlink(path);
    g_free(path);
}

/* The longest that any node may take to go down or come up. */
static unsigned patience(const struct state *state)
{
    const PowerTimes *times = state->cluster->policy->power->times;
    uint32_t most = MAX(times->down, times->up);
    for (size_t i = 0; i < state->partitions->len; i++) {
        const PartitionConfig *config = ((struct partition *)state->partitions->pdata[i])->config;
        most = MAX(most, MAX(config->power_down_time, config->power_up_time));
    }
    return most == TIME_UNLIMITED ? 0 : MAX(most, LEAST_SECONDS);
}

static void run(struct power_programs *programs, enum node_switch how, const GPtrArray *nodes)
{
    const struct server *server = programs->server;
    const Cluster *cluster = server->state->cluster;
    const PowerPolicy *power = cluster->policy->power;
    g_autoptr(Arena) arena = arena_create();
    char *list = fold(arena, nodes);
    char *paths[] = {[SWITCH_DOWN] = power->down_program,
                     [SWITCH_UP] = power->up_program,
                     [SWITCH_GIVE_UP] = power->failure_program,
                     [SWITCH_REBOOT] = cluster->launch->reboot_program};
    if (!*paths[how])
        return;
    g_auto(GStrv) environment = site_work_environment(server);
    char *file = how == SWITCH_UP ? write_waking_file(programs, arena, nodes) : NULL;
    if (file)
        environment =
            g_environ_setenv(environment, server->setup.scripts->waking_variable, file, true);
    char *plain[] = {paths[how], list, NULL};
    char *shell[] = {"/bin/sh", "-c", arena_printf(arena, "%s \"$1\"", paths[how]),
                     "sh",      list, NULL};
    log_info("%s runs for %s", names[how], list);
    runner_start(programs->runners[how],
                 &(struct script){how == SWITCH_REBOOT ? shell : plain, environment,
                                  .seconds = patience(server->state)},
                 NULL, file, remove_file);
}

void power_programs_tend(struct power_programs *programs)
{
    const struct server *server = programs->server;
    uint64_t durable = journal_last_durable(server->journal);
    for (int how = 0; how < SWITCHES; how++) {
        GQueue *requests = &programs->requests[how];
        if (!requests->length || runner_load(programs->runners[how]) >= MAX_RUNNING)
            continue;
        g_autoptr(GPtrArray) nodes = g_ptr_array_new();
        while (requests->length && nodes->len < MAX_NODES_PER_RUN &&
               ((struct request *)requests->head->data)->after <= durable) {
            g_autofree struct request *request = g_queue_pop_head(requests);
            state_collect_nodes(server->state, request->node, nodes);
        }
        nodes_sort_unique(nodes);
        if (nodes->len)
            run(programs, how, nodes);
    }
}
