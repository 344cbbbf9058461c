#include "craned/step/pam_session.h"

#include <dlfcn.h>
#include <security/pam_appl.h>
#include <stdio.h>

#define CALL(name, ...) ((__typeof__(&(name)))dlsym(library, #name))(__VA_ARGS__)

static void *library;
static pam_handle_t *session;

/* There is nobody to ask. */
static int refuse_to_converse(int count, const struct pam_message **questions,
                              struct pam_response **answers, void *arg)
{
    (void)count, (void)questions, (void)answers, (void)arg;
    return PAM_CONV_ERR;
}

const char *pam_session_open(const char *service, const char *user)
{
    static const struct pam_conv conversation = {refuse_to_converse, NULL};
    static char problem[256];
    if (!library && !(library = dlopen("libpam.so.0", RTLD_NOW | RTLD_GLOBAL)))
        return dlerror();
    int result = CALL(pam_start, service, user, &conversation, &session);
    if (result == PAM_SUCCESS)
        result = CALL(pam_set_item, session, PAM_RUSER, user);
    if (result == PAM_SUCCESS)
        result = CALL(pam_setcred, session, PAM_ESTABLISH_CRED | PAM_SILENT);
    if (result == PAM_SUCCESS)
        result = CALL(pam_open_session, session, PAM_SILENT);
    if (result == PAM_SUCCESS)
        return NULL;
    snprintf(problem, sizeof problem, "PAM opens no session of the service %s: %s", service,
             CALL(pam_strerror, session, result));
    if (session)
        CALL(pam_end, session, result);
    session = NULL;
    return problem;
}

void pam_session_close(void)
{
    if (!session)
        return;
    CALL(pam_close_session, session, PAM_SILENT);
    CALL(pam_end, session, CALL(pam_setcred, session, PAM_DELETE_CRED | PAM_SILENT));
    session = NULL;
}
