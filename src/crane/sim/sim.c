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

static void read_meter(const struct scenario *scenario, struct contender *contender)
{
    const struct replay *replay = contender->replay;
    struct load_served served = {scenario->nodes, replay->cpus,
                                 (double)contender->measures.makespan, replay->cpu_seconds};
    contender->kwh = meter_kwh(replay->meter, &scenario->power.model, served);
    contender->floor_kwh = meter_floor_kwh(&scenario->power.model, served);
}

static struct contender contend(const struct scenario *scenario, const struct sim_policy *policy,
                                struct plugin *plugin, struct saving saving)
{
    g_autoptr(GError) error = NULL;
    const char *rule = power_name(scenario->arena, saving);
    const char *name = scenario->power.count
                           ? arena_printf(scenario->arena, "%s/%s", policy->name, rule)
                           : policy->name;
    Cluster *cluster = machine_prepare(scenario->arena, scenario->cluster, policy->discipline);
    saving_apply(saving, &scenario->power.model, scenario->arena, cluster);
    struct replay_setup setup = {
        .trace = scenario->trace,
        .cluster = cluster,
        .accounts = scenario->accounts,
        .adviser = plugin ? plugin_adviser(plugin) : NULL,
        .mix = scenario->mix,
        .only_cpus = scenario->is_pool,
        .spreads = scenario->power.count,
        .power = saving.rule ? &scenario->power.model : NULL,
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
    struct contender contender = {name,
                                  replay,
                                  measures_of(scenario->trace, replay),
                                  sim_end_plugin(scenario, plugin, name),
                                  .policy = policy->name,
                                  .saving = rule};
    read_meter(scenario, &contender);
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
    static struct scenario scenario; /* still reachable if it exits on an error */
    scenario_load(&scenario, sim, options->conf);
    size_t savings = MAX(scenario.power.count, 1);
    struct comparison comparison = {scenario.source,
                                    scenario.machine,
                                    scenario.trace,
                                    contenders,
                                    MAX(sim->policy_count, 1) * savings,
                                    .shows_energy = scenario.power.count};
    if (comparison.count > SIM_MAX_POLICIES)
        cli_die(EXIT_MISUSE, "--policy and --power make %zu replays, and at most %d are compared",
                comparison.count, SIM_MAX_POLICIES);
    const struct sim_policy *policies =
        sim->policy_count ? sim->policies : &(struct sim_policy){.name = AS_CONFIGURED};
    struct plugin *plugins[SIM_MAX_POLICIES];
    for (size_t i = 0; i < comparison.count; i++)
        plugins[i] = sim_load_plugin(&scenario, &policies[i / savings]);
    for (size_t i = 0; i < comparison.count; i++)
        contenders[i] = contend(&scenario, &policies[i / savings], plugins[i],
                                scenario.power.savings[i % savings]);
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
