/* Options that are taken, so that a site's scripts run, but do less than they do in LSF. */
#include <pwd.h>
#include <unistd.h>

#include "compat/lsf/limits.h"
#include "compat/lsf/submit/submit.h"

static bool is_own_shell(const char *shell)
{
    const struct passwd *account = getpwuid(getuid());
    g_autofree char *own = g_path_get_basename(account ? account->pw_shell : "");
    g_autofree char *named = g_path_get_basename(shell);
    return g_str_equal(own, named);
}

/* Only a script's supervisor samples usage. */
static bool is_unwatched_limit(const struct lsf_submission *job, const char *option)
{
    const struct lsf_limit_kind *kind = lsf_find_limit_kind(option);
    return kind && !kind->rlimit && job->spec.kind != JOB_SPEC__KIND__SCRIPT;
}

static const char *find_caveat(const struct lsf_submission *job, const char *option)
{
    if (g_str_equal(option, "n") &&
        job->annex.max_slots > MAX(job->resources.tasks, job->resources.max_tasks))
        return "Crane gives the job its minimum of slots";
    if ((g_str_equal(option, "app") && !job->extras.container) || g_str_equal(option, "Lp"))
        return "Crane only records the name";
    if (g_str_equal(option, "L") && job->login_shell && !is_own_shell(job->login_shell))
        return "Crane uses your own login shell";
    if (is_unwatched_limit(job, option))
        return "Crane does not enforce this limit on an interactive job";
    return NULL;
}

static bool is_repeated_later(const struct lsf_submission *job, size_t index)
{
    for (size_t i = index + 1; i < job->n_given; i++) {
        if (job->given[i].option == job->given[index].option)
            return true;
    }
    return false;
}

void lsf_warn_of_options(const struct lsf_submission *job)
{
    for (size_t i = 0; i < job->n_given; i++) {
        const char *option = job->given[i].option->name;
        const char *caveat = find_caveat(job, option);
        if (caveat && !is_repeated_later(job, i))
            lsf_complain("Warning: -%s: %s", option, caveat);
    }
}
