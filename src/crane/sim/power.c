#include "crane/sim/power.h"

#include <string.h>

#include "compat/slurm/cli/print.h"
#include "crane/verbs.h"
#include "model/power.h"

enum {
    MAX_WATTS = 1000000,
    MAX_SECONDS = 7 * 24 * 3600,
};

static const char *const rule_names[] = {
    [SAVING_NONE] = "on", [SAVING_FIXED] = "fixed", [SAVING_FORECAST] = "forecast"};

#define AT(field) offsetof(struct power_model, field)

static const struct {
    const char *name;
    size_t offset;
    uint32_t most;
} figures[] = {
    {"busy", AT(busy_watts), MAX_WATTS},
    {"idle", AT(idle_watts), MAX_WATTS},
    {"off", AT(off_watts), MAX_WATTS},
    {"boot", AT(boot_watts), MAX_WATTS},
    {"shutdown", AT(shutdown_watts), MAX_WATTS},
    {"boot_time", AT(boot_seconds), MAX_SECONDS},
    {"shutdown_time", AT(shutdown_seconds), MAX_SECONDS},
};

static uint32_t number_of(const char *what, const char *text, uint32_t most)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(text, 10, 0, most, &number, NULL))
        cli_die(EXIT_MISUSE, "%s takes a number from 0 to %u, not \"%s\"", what, most, text);
    return (uint32_t)number;
}

/* Ends the word at a mark, and returns what follows that, or NULL. */
static char *cut(char *word, char mark)
{
    char *rest = strchr(word, mark);
    if (rest)
        *rest++ = '\0';
    g_strstrip(word);
    return rest ? g_strstrip(rest) : NULL;
}

static struct saving parse_saving(char *word)
{
    const char *seconds = cut(word, ':');
    for (enum saving_rule rule = seconds != NULL; rule < G_N_ELEMENTS(rule_names); rule++) {
        if (g_ascii_strcasecmp(word, rule_names[rule]) == 0)
            return (struct saving){
                rule, .idle_time = seconds ? number_of(word, seconds, MAX_SECONDS) + 1 : 0};
    }
    cli_die(EXIT_MISUSE, "--power takes on, fixed[:SECONDS] and forecast[:SECONDS], not \"%s%s%s\"",
            word, seconds ? ":" : "", seconds ? seconds : "");
}

static GStrv split_value(const CliUse *use)
{
    if (!*use->value)
        cli_die(EXIT_MISUSE, "--%s is empty", use->option->name);
    return g_strsplit(use->value, ",", -1);
}

void power_add_savings(const CliUse *use)
{
    struct power_options *options = &CLI_FIELD(use, struct power_options);
    g_auto(GStrv) words = split_value(use);
    for (char **word = words; *word; word++) {
        if (options->count == SIM_MAX_SAVINGS)
            cli_die(EXIT_MISUSE, "--power takes at most %d rules", SIM_MAX_SAVINGS);
        options->savings[options->count++] = parse_saving(*word);
    }
}

static void set_figure(struct power_model *model, char *word)
{
    const char *value = cut(word, '=');
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        if (g_ascii_strcasecmp(word, figures[i].name) == 0) {
            G_STRUCT_MEMBER(uint32_t, model, figures[i].offset) =
                number_of(word, value ? value : "", figures[i].most);
            return;
        }
    }
    cli_die(EXIT_MISUSE,
            "--power-model has no \"%s\": it has busy, idle, off, boot and shutdown in watts, and "
            "boot_time and shutdown_time in seconds",
            word);
}

static void start_model(struct power_options *options)
{
    if (!options->has_model)
        options->model = (struct power_model)POWER_MODEL_DEFAULTS;
    options->has_model = true;
}

void power_set_model(const CliUse *use)
{
    struct power_options *options = &CLI_FIELD(use, struct power_options);
    g_auto(GStrv) words = split_value(use);
    start_model(options);
    for (char **word = words; *word; word++)
        set_figure(&options->model, *word);
}

void power_set_reserve(const CliUse *use)
{
    CLI_FIELD(use, struct power_options).reserve_percent =
        number_of("--power-reserve", use->value, POWER_MAX_RESERVE_PERCENT) + 1;
}

struct power_options power_settle(struct power_options given, const Cluster *cluster)
{
    bool forecasts = false;
    if (!given.count && cluster->policy->power && cluster->policy->power->forecasts)
        given.savings[given.count++].rule = SAVING_FORECAST;
    for (size_t i = 0; i < given.count; i++) {
        given.savings[i].reserve_percent = given.reserve_percent;
        forecasts |= given.savings[i].rule == SAVING_FORECAST;
    }
    if (given.reserve_percent && !forecasts)
        cli_die(EXIT_MISUSE, "--power-reserve is for --power forecast");
    if (!given.count && (given.has_model || given.node_cpus))
        given.count = 1;
    start_model(&given);
    return given;
}

char *power_name(Arena *arena, struct saving saving)
{
    return saving.idle_time
               ? arena_printf(arena, "%s:%u", rule_names[saving.rule], saving.idle_time - 1)
               : arena_strdup(arena, rule_names[saving.rule]);
}
