/* What nodes and the controller run around jobs: prologs, epilogs, health checks and PAM. */

#include <string.h>

#include "compat/slurm/conf/load.h"
#include "compat/slurm/conf/refusal.h"

#define NO_TIMEOUT 65534
#define MESSAGE_TIMEOUTS_UNTIL_UNKILLABLE 5

static size_t list_scripts(struct conf_load *load, const char *key, char ***paths)
{
    struct {
        size_t n_items;
        char **items;
    } list = {0};
    const struct conf_line *line;
    for (size_t index = 0; (line = conf_file_next(load->file, key, &index));) {
        char *text = line->values->text;
        if (*text)
            arena_append(load->arena, &list, items, text);
    }
    *paths = list.items;
    return list.n_items;
}

static void place_beside(struct conf_load *load, char **paths, size_t count)
{
    for (size_t i = 0; i < count; i++)
        paths[i] = conf_path_beside(load->arena, load->file->path, paths[i]);
}

static bool has_flag(const struct conf_load *load, const char *flags)
{
    return conf_has_word(load->values, "PrologFlags", flags);
}

static void read_flags(struct conf_load *load, JobScripts *scripts)
{
    scripts->inside_job = has_flag(load, "RunInJob");
    scripts->contains = has_flag(load, "Contain,RunInJob,X11") ||
                        conf_has_word(load->values, "JobContainerType", "tmpfs");
    scripts->at_once =
        scripts->contains || has_flag(load, "Alloc,DeferBatch,ForceRequeueOnFail,NoHold");
    scripts->without_waiting = has_flag(load, "NoHold") && !scripts->contains;
    scripts->serial = has_flag(load, "Serial");
    scripts->always_requeues = has_flag(load, "ForceRequeueOnFail");
    scripts->never_holds =
        conf_has_word(load->values, "SchedulerParameters", "nohold_on_prolog_fail");
    uint32_t timeout = (uint32_t)conf_number(load->values, "PrologEpilogTimeout");
    scripts->timeout = timeout < NO_TIMEOUT ? timeout : 0;
}

static JobScripts *read_job_scripts(struct conf_load *load)
{
    JobScripts *scripts = arena_message(load->arena, &job_scripts__descriptor);
    scripts->n_node_prologs = list_scripts(load, "Prolog", &scripts->node_prologs);
    scripts->n_node_epilogs = list_scripts(load, "Epilog", &scripts->node_epilogs);
    scripts->n_controller_prologs =
        list_scripts(load, "PrologSlurmctld", &scripts->controller_prologs);
    scripts->n_controller_epilogs =
        list_scripts(load, "EpilogSlurmctld", &scripts->controller_epilogs);
    place_beside(load, scripts->controller_prologs, scripts->n_controller_prologs);
    place_beside(load, scripts->controller_epilogs, scripts->n_controller_epilogs);
    read_flags(load, scripts);
    bool any = scripts->n_node_prologs || scripts->n_node_epilogs || scripts->contains ||
               scripts->n_controller_prologs || scripts->n_controller_epilogs;
    return any ? scripts : NULL;
}

static HealthCheck *read_health_check(struct conf_load *load)
{
    const char *key = "HealthCheckNodeState";
    HealthCheck *check = arena_message(load->arena, &health_check__descriptor);
    check->program = conf_text(load->values, "HealthCheckProgram");
    check->interval = (uint32_t)conf_number(load->values, "HealthCheckInterval");
    check->spread = conf_has_word(load->values, key, "CYCLE");
    check->when_idle = conf_has_word(load->values, key, "IDLE");
    check->when_idle_in_service = conf_has_word(load->values, key, "NONDRAINED_IDLE");
    check->when_partly_used = conf_has_word(load->values, key, "MIXED");
    check->when_full = conf_has_word(load->values, key, "ALLOC");
    check->always = conf_has_word(load->values, key, "ANY") ||
                    !conf_has_word(load->values, key, "IDLE,NONDRAINED_IDLE,MIXED,ALLOC");
    return *check->program && check->interval ? check : NULL;
}

bool conf_load_scripts(struct conf_load *load, GError **error)
{
    struct conf_values values = load->values;
    LaunchPolicy *launch = load->cluster->launch;
    launch->scripts = read_job_scripts(load);
    launch->health_check = read_health_check(load);
    launch->unkillable_program = conf_text(values, "UnkillableStepProgram");
    launch->unkillable_timeout = (uint32_t)conf_number(values, "UnkillableStepTimeout");
    if (!conf_given(values, "UnkillableStepTimeout"))
        launch->unkillable_timeout =
            MAX(launch->unkillable_timeout,
                MESSAGE_TIMEOUTS_UNTIL_UNKILLABLE * conf_number(values, "MessageTimeout"));
    launch->pam_service = conf_number(values, "UsePam") ? "slurm" : "";
    load->cluster->policy->reservation_prolog = conf_text(values, "ResvProlog");
    load->cluster->policy->reservation_epilog = conf_text(values, "ResvEpilog");
    return conf_load_private_dirs(load, error) && conf_load_power(load, error) &&
           conf_load_files(load, error);
}
