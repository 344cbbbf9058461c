/* Options that only some clusters, or some users, may use. Each costs a question to the controller,
 * so a job without them asks none. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/submit/request.h"

static void list_gres(const JobOptions *options)
{
    const Policy *policy = cli_cluster_view(options->cluster)->policy;
    (void)puts("Valid gres options are:");
    for (size_t i = 0; policy && i < policy->n_gres_names; i++)
        printf("%s[[:type]:count]\n", policy->gres_names[i]);
    exit(EXIT_SUCCESS);
}

static void check_specialisation(JobOptions *options)
{
    bool cores = job_options_find(options, "core-spec");
    if (!cores && !options->annex.thread_spec)
        return;
    if (job_options_site_has(options, "AllowSpecResourcesUsage", "yes")) {
        options->resources.sharing = RESOURCES__SHARING__EXCLUSIVE;
        return;
    }
    cli_error("Ignoring %s since it's not allowed by configuration (AllowSpecResourcesUsage = No)",
              cores ? "-S" : "--thread-spec");
    options->resources.specialised_cores = options->annex.thread_spec = 0;
}

static void check_governor(const JobOptions *options)
{
    const char *governor = options->cpu_frequency.governor;
    if (!governor || job_options_site_has(options, "CpuFreqGovernors", governor))
        return;
    cli_error("governor of %s is not allowed in slurm.conf", governor);
    cli_die(EXIT_MISUSE, "Invalid --cpu-freq argument");
}

static void check_gres_flags(const JobOptions *options)
{
    for (size_t i = 0; i < options->annex.n_gres_flags; i++) {
        if (g_str_equal(options->annex.gres_flags[i], "one-task-per-sharing") &&
            !job_options_site_has(options, "SelectTypeParameters", "MULTIPLE_SHARING_GRES_PJ"))
            cli_die(EXIT_MISUSE,
                    "In order to use --gres-flags=one-task-per-sharing you must also have "
                    "SelectTypeParameters=MULTIPLE_SHARING_GRES_PJ in your slurm.conf");
    }
}

static void check_reboot(JobOptions *options)
{
    if (!options->annex.reboot)
        return;
    options->spec.reboots_nodes = true;
    options->resources.sharing = RESOURCES__SHARING__EXCLUSIVE;
    if (cli_cluster_view(options->cluster)->caller_is_operator)
        return;
    cli_error("rebooting of nodes is only allowed for admins");
    job_options_refuse(options, slurm_status_text(STATUS__NOT_ADMIN));
}

void job_check_against_site(JobOptions *options)
{
    const SlurmAnnex *annex = &options->annex;
    if (options->gres && !g_ascii_strcasecmp(options->gres, "help"))
        list_gres(options);
    check_specialisation(options);
    check_governor(options);
    check_gres_flags(options);
    check_reboot(options);
    if (annex->has_resv_ports && !annex->step_manager &&
        !job_options_site_has(options, "SlurmctldParameters", "enable_stepmgr"))
        cli_die(options->failure_status, "Slurmstepd step management must be enabled to use "
                                         "--resv-ports for job allocations");
    if (annex->signal_reservation && job_options_site_has(options, "PreemptMode", "OFF"))
        job_options_refuse(options, "Preemption is required but is disabled on this system");
}
