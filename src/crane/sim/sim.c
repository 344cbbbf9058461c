/* crane sim: replays jobs through the controller's own policy, on a virtual clock. */
#include "crane/sim/sim.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/syntax/constraint.h"
#include "crane/verbs.h"
#include "sim/machine.h"

G_STATIC_ASSERT((int)SIM_MAX_POLICIES <= (int)REPORT_MAX_CONTENDERS);

struct progress {
    const char *policy;
    size_t jobs;
};

static void show_progress(size_t arrived, void *arg)
{
    const struct progress *progress = arg;
    (void)fprintf(stderr, "\r%s: %zu of %zu jobs", progress->policy, arrived, progress->jobs);
}

static struct contender contend(const struct scenario *scenario, const struct sim_policy *policy,
                                struct plugin *plugin)
{
    g_autoptr(GError) error = NULL;
    const char *name = policy->name;
    struct replay_setup setup = {
        .trace = scenario->trace,
        .cluster = machine_prepare(scenario->arena, scenario->cluster, policy->discipline),
        .accounts = scenario->accounts,
        .adviser = plugin ? plugin_adviser(plugin) : NULL,
        .mix = scenario->mix,
        .only_cpus = scenario->is_pool,
        .read_constraint = slurm_constraint_parse,
        .progress = isatty(STDERR_FILENO) ? show_progress : NULL,
        .arg = &(struct progress){name, scenario->trace->jobs->len},
    };
    struct replay *replay = replay_run(&setup, &error);
    if (setup.progress)
        (void)fputs("\r\033[K", stderr);
    if (!replay)
        cli_die(EXIT_FAILURE, "%s", error->message);
    sim_print_omissions(name, replay->omissions);
    if (replay->cut_short)
        cli_info("%s: %" PRIu64 " jobs were cut short by preemption or a lower time limit", name,
                 replay->cut_short);
    struct contender contender = {name, replay, measures_of(scenario->trace, replay),
                                  sim_end_plugin(scenario, plugin, name)};
    if (!contender.measures.jobs)
        cli_die(EXIT_FAILURE, "no job could run on %s", scenario->machine);
    return contender;
}

static void write_report(const char *path, const struct comparison *comparison)
{
    g_autoptr(GString) page = report_html(comparison);
    FILE *file = fopen(path, "we");
    if (!file || (fwrite(page->str, 1, page->len, file) != page->len) | (fclose(file) != 0))
        cli_die(EXIT_FAILURE, "cannot write %s: %s", path, g_strerror(errno));
}

int crane_sim(const struct options *options)
{
    const struct sim_options *sim = &options->sim;
    struct contender contenders[SIM_MAX_POLICIES];
    struct scenario scenario;
    scenario_load(&scenario, sim, options->conf);
    struct comparison comparison = {scenario.source, scenario.machine, scenario.trace, contenders,
                                    MAX(sim->policy_count, 1)};
    const struct sim_policy *policies =
        sim->policy_count ? sim->policies : &(struct sim_policy){.name = AS_CONFIGURED};
    struct plugin *plugins[SIM_MAX_POLICIES];
    for (size_t i = 0; i < comparison.count; i++)
        plugins[i] = sim_load_plugin(&scenario, &policies[i]);
    for (size_t i = 0; i < comparison.count; i++)
        contenders[i] = contend(&scenario, &policies[i], plugins[i]);
    (sim->json ? sim_print_json : sim_print_table)(&comparison);
    if (sim->mixes_forms && !sim->json)
        sim_print_turnarounds(&comparison);
    if (sim->report)
        write_report(sim->report, &comparison);
    for (size_t i = 0; i < comparison.count; i++)
        replay_destroy(contenders[i].replay);
    scenario_clear(&scenario);
    return EXIT_SUCCESS;
}
