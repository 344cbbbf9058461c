#include "plugin/plugin.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "plugin/process.h"
#include "plugin/source.h"
#include "util/error.h"

enum {
    LOAD_SECONDS = 20,
    TIRED_AFTER_US = 100000,
    MAX_DEATHS = 3,
    DEATHS_COUNT_FOR_SECONDS = 24 * 3600,
    FIRST_REST_SECONDS = 10,
    LATER_REST_SECONDS = 100,
};

struct plugin {
    struct adviser adviser; /* first, so that it leads to its plug-in */
    struct plugin_setup setup;
    char *path;
    char *name;
    int64_t timeout_us;
    int source;
    struct runner_process process;
    GByteArray *question;
    PluginStatus status;
    int64_t now;
    int64_t spent_us; /* in this turn */
    int64_t died_at;
    unsigned deaths;
};

static void tell_output(const char *line, void *arg)
{
    const struct plugin *plugin = arg;
    g_autofree char *text = g_strdup_printf("%s: %s", plugin->name, line);
    plugin->setup.tell(text, false);
}

static void count_faults(struct plugin *plugin, uint64_t count, const char *fault)
{
    plugin->status.faults += count;
    g_free(plugin->status.last_fault);
    plugin->status.last_fault = g_utf8_make_valid(fault, -1);
}

/* One is told each time that their number doubles. */
static void note_faults(struct plugin *plugin, uint64_t count, const char *fault)
{
    uint64_t before = plugin->status.faults;
    count_faults(plugin, count, fault);
    if (before && g_bit_storage(before) == g_bit_storage(plugin->status.faults))
        return;
    g_autofree char *text =
        g_strdup_printf("the policy plug-in %s was overruled (%" PRIu64 " so far): %s",
                        plugin->name, plugin->status.faults, plugin->status.last_fault);
    plugin->setup.tell(text, true);
}

static int rest_seconds(const struct plugin *plugin)
{
    return plugin->deaths == 1 ? FIRST_REST_SECONDS : LATER_REST_SECONDS;
}

static void note_death(struct plugin *plugin, const char *cause)
{
    bool is_soon = plugin->now - plugin->died_at < DEATHS_COUNT_FOR_SECONDS;
    plugin->deaths = is_soon ? plugin->deaths + 1 : 1;
    plugin->died_at = plugin->now;
    bool rests = plugin->deaths < MAX_DEATHS;
    plugin->status.state = rests ? PLUGIN_STATUS__STATE__RESTING : PLUGIN_STATUS__STATE__OFF;
    count_faults(plugin, 1, cause);
    g_autofree char *until = rests ? g_strdup_printf("for %d seconds", rest_seconds(plugin))
                                   : g_strdup("until it is loaded again");
    g_autofree char *text = g_strdup_printf("the policy plug-in %s is off %s: %s", plugin->name,
                                            until, plugin->status.last_fault);
    plugin->setup.tell(text, true);
}

static bool start(struct plugin *plugin, int64_t patience_us, GError **error)
{
    struct exchange hello = {.deadline = g_get_monotonic_time() + patience_us};
    if (!runner_process_start(&plugin->process, plugin->path, plugin->source, error) ||
        !runner_process_ask(&plugin->process, &hello, error))
        return false;
    if (hello.answer.faults) {
        runner_process_stop(&plugin->process);
        return fail(error, "%s", hello.answer.fault);
    }
    if (plugin->status.state == PLUGIN_STATUS__STATE__OFF) {
        plugin->status.ranks = plugin->adviser.ranks = hello.answer.ranks;
        plugin->status.chooses = plugin->adviser.chooses = hello.answer.chooses;
    }
    plugin->status.state = PLUGIN_STATUS__STATE__RUNNING;
    return true;
}

/* Returns the bytes of its answer, or 0. */
static size_t ask(struct plugin *plugin, size_t jobs, void *body, size_t most)
{
    g_autoptr(GError) error = NULL;
    int64_t began = g_get_monotonic_time();
    struct exchange exchange = {plugin->question, began + plugin->timeout_us - plugin->spent_us,
                                body, .most = most};
    bool answered = runner_process_ask(&plugin->process, &exchange, &error);
    int64_t spent = g_get_monotonic_time() - began;
    plugin->spent_us += spent;
    plugin->status.microseconds += spent;
    plugin->status.questions += jobs;
    if (!answered)
        note_death(plugin, error->message);
    else if (exchange.answer.faults)
        note_faults(plugin, MIN(exchange.answer.faults, jobs), exchange.answer.fault);
    return answered ? exchange.answer.bytes : 0;
}

static bool begin_turn(struct adviser *adviser, int64_t now)
{
    struct plugin *plugin = (struct plugin *)adviser;
    g_autoptr(GError) error = NULL;
    plugin->now = now;
    plugin->spent_us = 0;
    if (plugin->status.state == PLUGIN_STATUS__STATE__RESTING &&
        now >= plugin->died_at + rest_seconds(plugin) && !start(plugin, plugin->timeout_us, &error))
        note_death(plugin, error->message);
    return plugin->process.pid;
}

static void rank(struct adviser *adviser, const struct crane_job *jobs, size_t count,
                 double *scores)
{
    struct plugin *plugin = (struct plugin *)adviser;
    size_t given = 0;
    if (plugin->process.pid) {
        wire_pack(plugin->question, jobs, count, NULL, 0);
        given = ask(plugin, count, scores, count * sizeof *scores) / sizeof *scores;
    }
    while (given < count)
        scores[given++] = NAN;
}

static size_t choose(struct adviser *adviser, const struct crane_job *job,
                     const struct crane_node *nodes, size_t count, uint32_t *chosen)
{
    struct plugin *plugin = (struct plugin *)adviser;
    if (!plugin->process.pid)
        return 0;
    wire_pack(plugin->question, job, 1, nodes, count);
    return ask(plugin, 1, chosen, count * sizeof *chosen) / sizeof *chosen;
}

static bool is_tired(const struct adviser *adviser)
{
    const struct plugin *plugin = (const struct plugin *)adviser;
    return plugin->setup.is_live && plugin->spent_us > TIRED_AFTER_US;
}

static void blame(struct adviser *adviser, const char *fault)
{
    note_faults((struct plugin *)adviser, 1, fault);
}

struct plugin *plugin_create(const struct plugin_setup *setup)
{
    struct plugin *plugin = g_new(struct plugin, 1);
    *plugin = (struct plugin){
        {false, false, begin_turn, rank, choose, is_tired, blame},
        *setup,
        g_strdup(setup->config->path),
        g_path_get_basename(setup->config->path),
        .timeout_us = setup->config->timeout * G_TIME_SPAN_SECOND,
        .source = -1,
        .process = {.on_line = tell_output, .arg = plugin},
        .question = g_byte_array_new(),
        .status = PLUGIN_STATUS__INIT,
    };
    plugin->setup.config = NULL;
    plugin->status.state = PLUGIN_STATUS__STATE__OFF;
    plugin->status.last_fault = g_strdup("");
    return plugin;
}

void plugin_destroy(struct plugin *plugin)
{
    runner_process_stop(&plugin->process);
    if (plugin->source >= 0)
        close(plugin->source);
    g_byte_array_unref(plugin->question);
    g_free(plugin->status.last_fault);
    g_free(plugin->name);
    g_free(plugin->path);
    g_free(plugin);
}

bool plugin_load(struct plugin *plugin, GError **error)
{
    g_autoptr(GError) cause = NULL;
    plugin->source = source_copy(plugin->path, plugin->setup.is_live, &cause);
    if (plugin->source >= 0 && start(plugin, LOAD_SECONDS * G_TIME_SPAN_SECOND, &cause))
        return true;
    count_faults(plugin, 1, cause->message);
    return fail(error, "the policy plug-in %s cannot be loaded: %s", plugin->path,
                plugin->status.last_fault);
}

struct adviser *plugin_adviser(struct plugin *plugin)
{
    return &plugin->adviser;
}

PluginStatus *plugin_status(const struct plugin *plugin, Arena *arena)
{
    PluginStatus *status = arena_memdup(arena, &plugin->status, sizeof *status);
    status->last_fault = arena_strdup(arena, status->last_fault);
    return status;
}
