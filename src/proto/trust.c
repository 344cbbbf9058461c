#include "proto/trust.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "proto/status.h"

enum {
    PASSWD_ENTRY_BYTES = 16 << 10,
};

static bool find_user(const char *name, uid_t *uid)
{
    *uid = 0;
    if (!*name || strcmp(name, "root") == 0)
        return true;
    char buffer[PASSWD_ENTRY_BYTES];
    struct passwd entry;
    struct passwd *found = NULL;
    getpwnam_r(name, &entry, buffer, sizeof buffer, &found);
    guint64 number = found ? found->pw_uid : 0;
    bool known = found || g_ascii_string_to_unsigned(name, 10, 0, G_MAXUINT32 - 1, &number, NULL);
    *uid = (uid_t)number;
    return known;
}

struct trust trust_resolve(const Site *site)
{
    struct trust trust = {.personal = site->personal, .self = geteuid()};
    if (!site->personal) {
        find_user(site->controller_user, &trust.controller);
        find_user(site->agent_user, &trust.agent);
    }
    return trust;
}

bool trust_includes(const struct trust *trust, uid_t uid)
{
    if (trust->personal)
        return uid == trust->self;
    return uid == 0 || uid == trust->self || uid == trust->controller || uid == trust->agent;
}

bool trust_site_includes(const Site *site, uid_t uid)
{
    struct trust trust = {.personal = site->personal, .self = geteuid()};
    if (trust_includes(&trust, uid))
        return true;
    trust = trust_resolve(site);
    return trust_includes(&trust, uid);
}

bool trust_find_controller(const Site *site, uid_t *uid, GError **error)
{
    *uid = geteuid();
    return site->personal || find_user(site->controller_user, uid) ||
           refuse(error, STATUS__NOT_AUTHENTIC,
                  "the controller's user, %s, does not exist on this machine",
                  site->controller_user);
}
