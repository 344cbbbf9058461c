/* pam_crane.so: admits a user only while they have a job on this machine, and adopts the login into
 * that job. See doc/pam.md. */
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <security/pam_modutil.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

#include "jobs.h"

#define EXPORTED __attribute__((visibility("default")))
#define ADOPTED_DATA "pam_crane: adopted process"

struct options {
    const char *run_dirs;
    const char *service;
    bool ignores_root;
    bool ignores_jobless;
    bool allows_failure; /* to adopt */
    bool joins_mounts;
};

static const char *value_of(const char *word, const char *key)
{
    size_t length = strlen(key);
    return !strncmp(word, key, length) && word[length] == '=' ? word + length + 1 : NULL;
}

static bool take_choice(const char *word, const char *key, const char *no, const char *yes,
                        bool *choice)
{
    const char *value = value_of(word, key);
    if (!value || (g_ascii_strcasecmp(value, no) && g_ascii_strcasecmp(value, yes)))
        return false;
    *choice = !g_ascii_strcasecmp(value, yes);
    return true;
}

static struct options read_options(pam_handle_t *pam, int count, const char **words)
{
    struct options options = {
        .run_dirs = "/run/crane/*", .service = "sshd", .ignores_root = true, .joins_mounts = true};
    for (int i = 0; i < count; i++) {
        const char *word = words[i];
        if (value_of(word, "run_dir"))
            options.run_dirs = value_of(word, "run_dir");
        else if (value_of(word, "service"))
            options.service = value_of(word, "service");
        else if (!take_choice(word, "ignore_root", "0", "1", &options.ignores_root) &&
                 !take_choice(word, "action_no_jobs", "deny", "ignore", &options.ignores_jobless) &&
                 !take_choice(word, "action_adopt_failure", "deny", "allow",
                              &options.allows_failure) &&
                 !take_choice(word, "join_container", "false", "true", &options.joins_mounts))
            pam_syslog(pam, LOG_ERR, "the option %s is not known, and has no effect", word);
    }
    return options;
}

static bool serves(pam_handle_t *pam, const struct options *options)
{
    const void *service = NULL;
    pam_get_item(pam, PAM_SERVICE, &service);
    return !g_strcmp0(options->service, "*") || !g_strcmp0(service, options->service);
}

static int deny(pam_handle_t *pam, int flags, const char *user, const char *cause)
{
    pam_syslog(pam, LOG_NOTICE, "%s is refused: %s", user, cause);
    if (!(flags & PAM_SILENT))
        pam_error(pam, "Access denied by pam_crane: %s", cause);
    return PAM_PERM_DENIED;
}

static bool adopt(pam_handle_t *pam, const struct options *options, const GArray *havens,
                  Arena *arena)
{
    for (guint i = 0; i < havens->len; i++) {
        const struct haven *haven = &g_array_index(havens, struct haven, i);
        g_autoptr(GError) error = NULL;
        if (jobs_join(haven, options->joins_mounts, &error)) {
            pam_putenv(pam, arena_printf(arena, "SLURM_JOB_ID=%u", haven->key.job));
            pam_set_data(pam, ADOPTED_DATA, GINT_TO_POINTER(getpid()), NULL);
            return true;
        }
        pam_syslog(pam, LOG_INFO, "job %u: %s", haven->key.job, error->message);
    }
    return false;
}

static int admit(pam_handle_t *pam, int flags, int count, const char **words)
{
    struct options options = read_options(pam, count, words);
    const char *name = NULL;
    if (!serves(pam, &options))
        return PAM_IGNORE;
    const struct passwd *user =
        pam_get_user(pam, &name, NULL) == PAM_SUCCESS ? pam_modutil_getpwnam(pam, name) : NULL;
    if (!user)
        return PAM_USER_UNKNOWN;
    if (user->pw_uid == 0 && options.ignores_root)
        return PAM_IGNORE;
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GArray) havens = jobs_find(arena, options.run_dirs, user->pw_uid);
    if (!havens->len)
        return options.ignores_jobless || user->pw_uid == 0
                   ? PAM_IGNORE
                   : deny(pam, flags, name, "you have no active jobs on this node");
    return adopt(pam, &options, havens, arena) || options.allows_failure
               ? PAM_SUCCESS
               : deny(pam, flags, name, "the login could not be adopted into your job");
}

EXPORTED int pam_sm_acct_mgmt(pam_handle_t *pam, int flags, int argc, const char **argv)
{
    return admit(pam, flags, argc, argv);
}

/* For some kinds of authentication, sshd checks the account in a process that then exits. */
EXPORTED int pam_sm_open_session(pam_handle_t *pam, int flags, int argc, const char **argv)
{
    const void *adopted = NULL;
    if (pam_get_data(pam, ADOPTED_DATA, &adopted) == PAM_SUCCESS &&
        adopted == GINT_TO_POINTER(getpid()))
        return PAM_SUCCESS;
    int result = admit(pam, flags, argc, argv);
    return result == PAM_PERM_DENIED ? PAM_SESSION_ERR : result;
}

EXPORTED int pam_sm_close_session(G_GNUC_UNUSED pam_handle_t *pam, G_GNUC_UNUSED int flags,
                                  G_GNUC_UNUSED int argc, G_GNUC_UNUSED const char **argv)
{
    return PAM_SUCCESS;
}
