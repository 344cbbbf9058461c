#include "craned/agent/energy.h"

#include <glob.h>

#include "craned/agent/gpu_energy.h"
#include "craned/agent/handle.h"
#include "util/log.h"

#define ZONES "/sys/class/powercap/intel-rapl:*"

enum {
    /* A counter wraps after some minutes of full load. */
    LONGEST_PAUSE_SECONDS = 30,
    MICRO = 1000000,
};

struct zone {
    char *counter;
    uint64_t range, last;
};

struct energy {
    const struct node *node;
    uv_timer_t *timer;
    GArray *zones; /* NULL until they are first needed */
    uint64_t microjoules;
    struct gpu_energy *gpus;
    gint64 start_time;
    gint64 reading_time; /* this and the next: at the last reading of power */
    uint64_t reading_microjoules;
    uint32_t watts, average_watts;
};

static bool read_number(const char *path, uint64_t *number)
{
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) &&
           g_ascii_string_to_unsigned(g_strchomp(text), 10, 0, UINT64_MAX, number, NULL);
}

/* The other zones are parts of a package, or the whole board. */
static void add_zone(GArray *zones, const char *dir)
{
    g_autofree char *name = NULL, *name_path = g_build_filename(dir, "name", NULL);
    g_autofree char *range_path = g_build_filename(dir, "max_energy_range_uj", NULL);
    struct zone zone = {.counter = g_build_filename(dir, "energy_uj", NULL)};
    if (g_file_get_contents(name_path, &name, NULL, NULL) &&
        (g_str_has_prefix(name, "package") || g_str_has_prefix(name, "dram")) &&
        read_number(range_path, &zone.range) && read_number(zone.counter, &zone.last))
        g_array_append_val(zones, zone);
    else
        g_free(zone.counter);
}

static void find_zones(struct energy *energy)
{
    glob_t found;
    energy->zones = g_array_new(false, false, sizeof(struct zone));
    energy->start_time = energy->reading_time = g_get_monotonic_time();
    if (glob(ZONES, 0, NULL, &found) == 0) {
        for (char **dir = found.gl_pathv; *dir; dir++)
            add_zone(energy->zones, *dir);
        globfree(&found);
    }
    if (!energy->zones->len)
        log_warning("energy is not counted: no counter can be read in " ZONES);
}

static uint64_t read_microjoules(struct energy *energy, uint64_t gpus)
{
    if (!energy->zones && energy->node->policy->counts_energy)
        find_zones(energy);
    for (size_t i = 0; energy->node->policy->counts_energy && i < energy->zones->len; i++) {
        struct zone *zone = &g_array_index(energy->zones, struct zone, i);
        uint64_t now;
        if (!read_number(zone->counter, &now))
            continue;
        energy->microjoules += now - zone->last + (now < zone->last ? zone->range : 0);
        zone->last = now;
    }
    return energy->microjoules + gpu_energy_microjoules(energy->gpus, gpus);
}

uint64_t energy_joules(struct energy *energy, uint64_t gpus)
{
    return read_microjoules(energy, gpus) / MICRO;
}

static void read_power(struct energy *energy, uint32_t interval)
{
    uint64_t total = read_microjoules(energy, ALL_GPUS);
    total = MAX(total, energy->reading_microjoules);
    gint64 now = g_get_monotonic_time(), elapsed = now - energy->reading_time;
    if (!interval || elapsed < (gint64)interval * MICRO * 9 / 10)
        return;
    energy->watts = (uint32_t)((total - energy->reading_microjoules) / elapsed);
    energy->average_watts = (uint32_t)(total / (now - energy->start_time));
    energy->reading_time = now;
    energy->reading_microjoules = total;
}

static void on_time(uv_timer_t *timer)
{
    struct energy *energy = timer->data;
    uint32_t interval = energy->node->policy->power_interval;
    read_power(energy, interval);
    uint64_t pause = interval ? MIN(interval, LONGEST_PAUSE_SECONDS) : LONGEST_PAUSE_SECONDS;
    uv_timer_start(timer, on_time, pause * 1000, 0);
}

struct energy *energy_create(uv_loop_t *loop, const struct node *node)
{
    struct energy *energy = g_new(struct energy, 1);
    *energy = (struct energy){.node = node, .timer = handle_create_timer(loop, energy)};
    energy->gpus = gpu_energy_create(loop, node);
    energy->start_time = energy->reading_time = g_get_monotonic_time();
    on_time(energy->timer);
    return energy;
}

void energy_destroy(struct energy *energy)
{
    for (size_t i = 0; energy->zones && i < energy->zones->len; i++)
        g_free(g_array_index(energy->zones, struct zone, i).counter);
    g_clear_pointer(&energy->zones, g_array_unref);
    gpu_energy_destroy(energy->gpus);
    handle_destroy(energy->timer);
    g_free(energy);
}

void energy_describe(const struct energy *energy, Vitals *vitals)
{
    bool is_read = energy->node->policy->power_interval;
    vitals->watts = is_read ? energy->watts : 0;
    vitals->average_watts = is_read ? energy->average_watts : 0;
}
