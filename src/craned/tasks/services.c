#include "craned/tasks/service.h"

#include "craned/confine/services.h"
#include "craned/container/service.h"
#include "craned/pmi/service.h"
#include "craned/step/pam_session.h"
#include "craned/tasks/display.h"
#include "util/error.h"

static bool open_session(const struct local_step *step, void **state, GError **error)
{
    if (!*step->policy->pam_service)
        return true;
    const char *problem = pam_session_open(step->policy->pam_service, step->user);
    *state = (void *)step;
    return !problem || fail(error, "%s", problem);
}

static void close_session(G_GNUC_UNUSED void *state, G_GNUC_UNUSED Outcome *outcome)
{
    pam_session_close();
}

static const struct service session_service = {.start = open_session, .finish = close_session};

const struct service *const step_services[] = {
    &session_service,
    &cgroup_service,
    &binding_service,
    &container_service,
    &pmi_service,
    &display_service,
    NULL,
};
