/* bsub's options for containers, which are sbatch's with one dash. */
#include "compat/slurm/syntax/container.h"

#include "compat/lsf/submit/submit.h"
#include "model/container.h"
#include "util/error.h"

static bool apply(struct lsf_submission *job, const char *name, const char *value, GError **error)
{
    if (!job->extras.container)
        job->extras.container = arena_message(job->arena, &container__descriptor);
    if (slurm_container_apply(job->arena, job->extras.container, name, value, job->spec.work_dir,
                              error))
        return true;
    g_prefix_error(error, "-%s: ", name);
    return false;
}

/* In LSF, an application profile takes its image from this variable. */
bool lsf_derive_container(struct lsf_submission *job, GError **error)
{
    const char *image = *job->annex.application ? getenv("LSB_CONTAINER_IMAGE") : NULL;
    if (image && *image && !apply(job, "container-image", image, error))
        return false;
    for (size_t i = 0; i < job->n_given; i++) {
        const struct lsf_option *option = job->given[i].option;
        if (slurm_is_container_option(option->name) &&
            !apply(job, option->name, option->value_name ? job->given[i].value : NULL, error))
            return false;
    }
    const Container *container = job->extras.container;
    return !container || container->declined || container_is_wanted(container) ||
           fail(error, "The options for a container need -container-image");
}
