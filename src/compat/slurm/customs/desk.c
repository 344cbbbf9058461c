#include "compat/slurm/customs/desk.h"

#include <unistd.h>

#include "compat/slurm/customs/lua/script.h"
#include "util/log.h"
#include "util/message.h"

enum {
    NAMES_LAST_SECONDS = 600,
    /* Past this, errands wait in the controller. */
    MAX_WAITING_PROGRAMS = 10000,
    PAUSE_US = 100000,
};

struct task {
    const char *name;
    struct script script;
};

Desk *desk_create(letter_writer *write_foreign)
{
    Desk *desk = g_new(Desk, 1);
    *desk = (Desk){.arena = arena_create(),
                   .write_foreign = write_foreign,
                   .submissions = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                   .completions = -1};
    return desk;
}

static void forget_briefing(Desk *desk)
{
    g_clear_pointer(&desk->viewer, viewer_destroy);
    g_clear_pointer(&desk->client, crane_client_destroy);
    g_clear_pointer(&desk->briefing, g_free);
}

void desk_destroy(Desk *desk)
{
    if (desk->programs)
        g_thread_pool_free(desk->programs, false, true);
    g_clear_pointer(&desk->script, site_script_destroy);
    forget_briefing(desk);
    g_hash_table_unref(desk->submissions);
    arena_destroy(desk->arena);
    g_free(desk);
}

void desk_brief(Desk *desk, const Briefing *briefing)
{
    static const Customs none = CUSTOMS__INIT;
    forget_briefing(desk);
    desk->briefing = message_clone(briefing);
    desk->briefings++;
    const Site *site = desk->briefing->site;
    const Customs *customs = desk->briefing->cluster->policy->customs;
    desk->customs = customs ? customs : &none;
    desk->client = crane_client_create(site);
    log_configure((struct log_setup){site->controller_log_file, site->controller_log_level,
                                     site->controller_syslog_level, site->log_stamp});
}

void desk_begin_errand(Desk *desk)
{
    time_t now = time(NULL);
    crane_client_release_results(desk->client);
    if (!desk->viewer || now - desk->viewer_made > NAMES_LAST_SECONDS) {
        g_clear_pointer(&desk->viewer, viewer_destroy);
        desk->viewer = viewer_create(desk->client, desk->briefing->site);
        viewer_set_cluster(desk->viewer, desk->briefing->cluster);
        desk->viewer_made = now;
    }
    desk->viewer->now = now;
}

const char *desk_take(Desk *desk, GString *text)
{
    const char *copy = arena_strdup(desk->arena, text->str);
    g_string_truncate(text, 0);
    return copy;
}

void desk_set_variable(GPtrArray *environment, const char *name, const char *value)
{
    if (value)
        g_ptr_array_insert(environment, 0, g_strconcat(name, "=", value, NULL));
}

void desk_set_number(GPtrArray *environment, const char *name, int64_t value)
{
    g_ptr_array_insert(environment, 0, g_strdup_printf("%s=%" G_GINT64_FORMAT, name, value));
}

GPtrArray *desk_environment(const Desk *desk)
{
    GPtrArray *environment = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(environment, NULL);
    desk_set_variable(environment, "CRANE_CLUSTER", desk->briefing->site->run_dir);
    desk_set_variable(environment, "TZ", g_getenv("TZ"));
    return environment;
}

static void run_task(void *data, void *arg G_GNUC_UNUSED)
{
    static const atomic_bool unwanted;
    g_autofree struct task *task = data;
    struct script_result result;
    child_run(&task->script, &unwanted, &result);
    if (result.problem)
        log_sparingly(LOG_LEVEL_ERROR, "%s: %s %s%s%s", task->name, task->script.arguments[0],
                      result.problem, *result.output ? ": " : "", g_strchomp(result.output));
    g_free(result.problem);
    script_clear(&task->script);
}

void desk_run(Desk *desk, const char *name, unsigned at_once, const struct script *script)
{
    if (!desk->programs)
        desk->programs = g_thread_pool_new(run_task, NULL, (int)at_once, false, NULL);
    while (g_thread_pool_unprocessed(desk->programs) >= MAX_WAITING_PROGRAMS)
        g_usleep(PAUSE_US);
    struct task *task = g_new(struct task, 1);
    *task = (struct task){name, script_copy(script)};
    g_thread_pool_push(desk->programs, task, NULL);
}
