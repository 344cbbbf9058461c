#include "compat/slurm/submit/container.h"

#include "compat/slurm/cli/print.h"
#include "compat/slurm/syntax/container.h"
#include "model/container.h"

static void apply(JobOptions *options, const CliUse *use)
{
    JobSpec *spec = &options->spec;
    const char *name = use->option->name;
    const char *value = use->option->argument == CLI_FLAG ? NULL : use->value;
    g_autoptr(GError) error = NULL;
    if (!spec->extras)
        spec->extras = arena_message(options->arena, &job_extras__descriptor);
    if (!spec->extras->container)
        spec->extras->container = arena_message(options->arena, &container__descriptor);
    if (!slurm_container_apply(options->arena, spec->extras->container, name, value, spec->work_dir,
                               &error))
        cli_die(options->failure_status, "--%s: %s", name, error->message);
    const char *caveat = slurm_container_caveat(name, value);
    if (caveat && !options->quiet && use == job_options_find(options, name))
        cli_warning("--%s: %s", name, caveat);
}

void job_settle_container(JobOptions *options)
{
    if (container_of_job(&options->spec))
        return;
    for (const CliUse *use = options->uses; use && use < options->uses + options->n_uses; use++)
        if (slurm_is_container_option(use->option->name))
            apply(options, use);
}

void job_warn_of_missing_image(const JobOptions *options, const JobSpec *job)
{
    const Container *own = container_of_job(&options->spec);
    if (!own || own->declined || container_is_wanted(own) ||
        container_is_wanted(container_of_job(job)))
        return;
    for (const CliUse *use = options->uses; use < options->uses + options->n_uses; use++)
        if (slurm_is_container_option(use->option->name) && use->source != CLI_FROM_VARIABLE)
            cli_warning("--%s has no effect without --container-image or --container-name",
                        use->option->name);
}
