#include <inttypes.h>
#include <json.h>
#include <stdio.h>
#include <string.h>

#include "compat/slurm/cli/print.h"
#include "crane/sim/sim.h"
#include "util/text.h"

enum {
    NAME_COLUMNS = 12
};

void sim_print_omissions(const char *whose, const GArray *omissions)
{
    for (size_t i = 0; i < omissions->len; i++) {
        const struct omission *omission = &g_array_index(omissions, struct omission, i);
        g_autofree char *place = g_strdup_printf(
            " (%sline %u)", omission->count > 1 ? "the first on " : "", omission->first_line);
        cli_info("%s: dropped %" PRIu64 " job%s%s: %s", whose, omission->count,
                 omission->count == 1 ? "" : "s", omission->first_line ? place : "",
                 omission->cause);
    }
}

static int name_width(const struct comparison *comparison)
{
    int width = NAME_COLUMNS;
    for (size_t i = 0; i < comparison->count; i++)
        width = MAX(width, (int)strlen(comparison->contenders[i].name));
    return width;
}

static void print_energy(const struct comparison *comparison)
{
    printf("\n%-12s %-15s %12s %12s %10s %10s\n", "POLICY", "POWER", "KWH", "FLOOR_KWH", "BOOTS",
           "MEAN_WAIT");
    for (size_t i = 0; i < comparison->count; i++) {
        const struct contender *of = &comparison->contenders[i];
        printf("%-12s %-15s %12.1f %12.1f %10" PRIu64 " %8.0f s\n", of->policy, of->saving, of->kwh,
               of->floor_kwh, of->replay->meter.boots, of->measures.mean_wait);
    }
}

void sim_print_table(const struct comparison *comparison)
{
    g_autofree char *title =
        g_strdup_printf("Simulated: %s, on %s", comparison->source, comparison->cluster);
    g_autoptr(GString) shown = g_string_new(NULL);
    text_append_escaped(shown, title);
    int width = name_width(comparison);
    printf("%s\n\n%-*s %8s %8s %9s %10s %10s %10s %11s %10s\n", shown->str, width, "POLICY", "JOBS",
           "DROPPED", "SLOWDOWN", "MEAN_WAIT", "P95_WAIT", "MAX_WAIT", "UTILISATION", "MAKESPAN");
    for (size_t i = 0; i < comparison->count; i++) {
        const struct measures *of = &comparison->contenders[i].measures;
        printf("%-*s %8" PRIu64 " %8" PRIu64 " %9.2f %10s %10s %10s %10.1f%% %10s\n", width,
               comparison->contenders[i].name, of->jobs, of->dropped, of->mean_bounded_slowdown,
               span_text(of->mean_wait).text, span_text((double)of->p95_wait).text,
               span_text((double)of->max_wait).text, 100 * of->utilisation,
               span_text((double)of->makespan).text);
    }
    if (comparison->shows_energy)
        print_energy(comparison);
}

void sim_print_turnarounds(const struct comparison *comparison)
{
    int width = name_width(comparison);
    printf("\n%-*s %15s\n", width, "POLICY", "MEAN_TURNAROUND");
    for (size_t i = 0; i < comparison->count; i++)
        printf("%-*s %15s\n", width, comparison->contenders[i].name,
               span_text(comparison->contenders[i].measures.mean_turnaround).text);
}

static void put_real(json_object *object, const char *key, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, "%.4f", value);
    json_object_object_add(object, key, json_object_new_double_s(value, text));
}

static void put_whole(json_object *object, const char *key, int64_t value)
{
    json_object_object_add(object, key, json_object_new_int64(value));
}

static json_object *figures_of(const struct contender *contender)
{
    const struct measures *of = &contender->measures;
    json_object *object = json_object_new_object();
    json_object_object_add(object, "policy", json_object_new_string(contender->policy));
    json_object_object_add(object, "simulated", json_object_new_boolean(true));
    put_whole(object, "cpus", (int64_t)contender->replay->cpus);
    put_whole(object, "jobs", (int64_t)of->jobs);
    put_whole(object, "dropped_jobs", (int64_t)of->dropped);
    put_whole(object, "jobs_cut_short", (int64_t)contender->replay->cut_short);
    put_real(object, "mean_bounded_slowdown", of->mean_bounded_slowdown);
    put_real(object, "mean_wait_s", of->mean_wait);
    put_real(object, "mean_turnaround_s", of->mean_turnaround);
    put_whole(object, "median_wait_s", of->median_wait);
    put_whole(object, "p95_wait_s", of->p95_wait);
    put_whole(object, "max_wait_s", of->max_wait);
    put_real(object, "utilisation", of->utilisation);
    put_whole(object, "makespan_s", of->makespan);
    put_real(object, "prediction_accuracy", of->accuracy);
    json_object_object_add(object, "power", json_object_new_string(contender->saving));
    put_real(object, "energy_kwh", contender->kwh);
    put_real(object, "energy_floor_kwh", contender->floor_kwh);
    put_whole(object, "node_boots", (int64_t)contender->replay->meter.boots);
    if (contender->plugin) {
        put_whole(object, "plugin_questions", (int64_t)contender->plugin->questions);
        put_whole(object, "plugin_faults", (int64_t)contender->plugin->faults);
    }
    return object;
}

void sim_print_json(const struct comparison *comparison)
{
    json_object *all = json_object_new_array();
    for (size_t i = 0; i < comparison->count; i++)
        json_object_array_add(all, figures_of(&comparison->contenders[i]));
    puts(json_object_to_json_string_ext(comparison->count > 1 ? all
                                                              : json_object_array_get_idx(all, 0),
                                        JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED));
    json_object_put(all);
}
