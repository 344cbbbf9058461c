/* ping, reconfigure, shutdown, takeover and setdebug. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/controllers.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/control/scontrol/scontrol.h"
#include "util/log.h"

/* In the order of Slurm's numbers. */
static const struct {
    const char *name;
    enum log_level level;
} levels[] = {
    {"quiet", LOG_LEVEL_QUIET},  {"fatal", LOG_LEVEL_ERROR},  {"error", LOG_LEVEL_ERROR},
    {"info", LOG_LEVEL_INFO},    {"verbose", LOG_LEVEL_INFO}, {"debug", LOG_LEVEL_DEBUG},
    {"debug2", LOG_LEVEL_DEBUG}, {"debug3", LOG_LEVEL_DEBUG}, {"debug4", LOG_LEVEL_DEBUG},
    {"debug5", LOG_LEVEL_DEBUG},
};

static bool parse_level(const char *text, uint32_t *level)
{
    for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
        const char digit[] = {(char)('0' + i), '\0'};
        if (!g_ascii_strcasecmp(text, levels[i].name) || !strcmp(text, digit)) {
            *level = levels[i].level;
            return true;
        }
    }
    return false;
}

const char *log_level_name(uint32_t level, const char *configured)
{
    static const char *const names[] = {"quiet", "error", "error", "info", "debug"};
    uint32_t configured_level;
    bool is_changed = parse_level(configured, &configured_level) && configured_level != level;
    return is_changed && level < G_N_ELEMENTS(names) ? names[level] : configured;
}

static bool administer(Scontrol *scontrol, Administer__Action action, GError **error)
{
    Administer order = ADMINISTER__INIT;
    order.action = action;
    return crane_administer(scontrol_client(scontrol), &order, error);
}

static GPtrArray *list_controllers(Scontrol *scontrol, bool is_up, int64_t latency_us)
{
    return pings_create(scontrol_cluster(scontrol)->site, scontrol->arena, is_up, latency_us);
}

void print_controllers(Scontrol *scontrol, bool is_up)
{
    g_autoptr(GPtrArray) pings = list_controllers(scontrol, is_up, 0);
    for (guint i = 0; i < pings->len; i++) {
        const struct ping *ping = pings->pdata[i];
        const char *backup =
            pings->len > 2 ? arena_printf(scontrol->arena, "backup%u", i) : "backup";
        printf("Slurmctld(%s) at %s is %s\n", i ? backup : "primary", ping->host,
               ping->up ? "UP" : "DOWN");
    }
}

bool command_ping(Scontrol *scontrol, G_GNUC_UNUSED char **words)
{
    g_autoptr(CraneClient) once = crane_client_create(scontrol_cluster(scontrol)->site);
    crane_client_never_retry(once);
    g_autoptr(GError) error = NULL;
    int64_t start = g_get_monotonic_time();
    bool is_up = crane_administer(once, &(Administer)ADMINISTER__INIT, &error);
    if (scontrol->dump.format) {
        g_autoptr(GPtrArray) pings =
            list_controllers(scontrol, is_up, g_get_monotonic_time() - start);
        return dump_rows(scontrol, dump_pings, pings) && is_up;
    }
    print_controllers(scontrol, is_up);
    if (!is_up)
        explain(scontrol, error->message);
    return is_up;
}

bool command_reconfigure(Scontrol *scontrol, G_GNUC_UNUSED char **words)
{
    g_autoptr(GError) error = NULL;
    return administer(scontrol, ADMINISTER__ACTION__RECONFIGURE, &error) ||
           complain_of_refusal(scontrol, "slurm_reconfigure error", error);
}

bool command_shutdown(Scontrol *scontrol, char **words)
{
    if (*words && !abbreviates(*words, "slurmctld", 9) && !abbreviates(*words, "controller", 10))
        return complain(scontrol, "invalid shutdown argument:%s", *words);
    g_autoptr(GError) error = NULL;
    return administer(scontrol,
                      *words ? ADMINISTER__ACTION__STOP_CONTROLLER : ADMINISTER__ACTION__STOP_ALL,
                      &error) ||
           complain_of_refusal(scontrol, "slurm_shutdown error", error);
}

bool command_take_over(Scontrol *scontrol, char **words)
{
    const Site *site = scontrol_cluster(scontrol)->site;
    long rank = *words ? strtol(*words, NULL, 10) : 1;
    if (*words && (rank < 1 || rank >= (long)site->n_controllers))
        return complain(scontrol, "takeover: invalid backup controller index (%ld)", rank);
    g_autoptr(GError) error = NULL;
    if (!site->failover)
        g_set_error_literal(&error, STATUS_ERROR, STATUS__UNREACHABLE,
                            "the cluster has no backup controller");
    return (!error && crane_take_over(scontrol_client(scontrol), site, (int)rank, &error)) ||
           complain_of_refusal(scontrol, "slurm_takeover error", error);
}

bool command_set_debug(Scontrol *scontrol, char **words)
{
    Administer order = ADMINISTER__INIT;
    order.action = ADMINISTER__ACTION__SET_LOG_LEVEL;
    if (!parse_level(words[0], &order.log_level))
        return complain(scontrol, "invalid debug level: %s", words[0]);
    if (words[1]) {
        Assignment nodes = assignment_parse(scontrol->arena, words[1]);
        if (!nodes.value || !*nodes.value || !abbreviates(nodes.key, "nodes", 1))
            return complain(scontrol, "Invalid option: %s", words[1]);
        order.nodes = (char *)nodes.value;
    }
    g_autoptr(GError) error = NULL;
    if (crane_administer(scontrol_client(scontrol), &order, &error))
        return true;
    if (cli_status_of(error) == STATUS__NOT_ADMIN)
        return complain(scontrol, "slurm_set_debug_level error: Permission denied");
    return complain_of_refusal(scontrol, "slurm_set_debug_level error", error);
}
