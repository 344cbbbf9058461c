#include "contribs/scow/call.h"

#include <pwd.h>
#include <unistd.h>

enum {
    USER_ENTRY_BYTES = 16 << 10
};

void call_report_error(Call *call)
{
    const char *cause = call->error ? call->error->message : "the call failed";
    switch (call->error ? call->error->code : STATUS__OK) {
    case STATUS__NO_SUCH_JOB:
    case STATUS__JOB_FINISHED:
        grpc_status_set(call->status, GRPC_NOT_FOUND, "JOB_NOT_FOUND", cause);
        break;
    case STATUS__NOT_OWNER:
    case STATUS__NOT_ADMIN:
    case STATUS__NOT_AUTHENTIC:
        grpc_status_set(call->status, GRPC_PERMISSION_DENIED, "PERMISSION_DENIED", cause);
        break;
    case STATUS__UNREACHABLE:
    case STATUS__NO_ACCOUNTING:
    case STATUS__ACCOUNTING_LATE:
    case STATUS__DISK_FULL:
        grpc_status_set(call->status, GRPC_UNAVAILABLE, "CLUSTER_UNAVAILABLE", cause);
        break;
    case STATUS__OUTCOME_UNKNOWN:
        grpc_status_set(call->status, GRPC_UNKNOWN, "OUTCOME_UNKNOWN", cause);
        break;
    case STATUS__TOO_LARGE:
        grpc_status_set(call->status, GRPC_RESOURCE_EXHAUSTED, "TOO_LARGE", cause);
        break;
    default:
        grpc_status_set(call->status, GRPC_FAILED_PRECONDITION, "REFUSED", cause);
    }
}

char *call_text(const Call *call, const char *text)
{
    if (g_utf8_validate(text, -1, NULL))
        return (char *)text;
    g_autofree char *mended = g_utf8_make_valid(text, -1);
    return arena_strdup(call->arena, mended);
}

bool call_look_up_person(const Call *call, const char *name, struct person *person)
{
    char texts[USER_ENTRY_BYTES];
    struct passwd entry, *found = NULL;
    if (getpwnam_r(name, &entry, texts, sizeof texts, &found) != 0 || !found)
        return false;
    *person = (struct person){entry.pw_uid, entry.pw_gid, arena_strdup(call->arena, entry.pw_name),
                              arena_strdup(call->arena, entry.pw_dir)};
    return true;
}

bool call_find_person(Call *call, const char *name, struct person *person)
{
    return call_look_up_person(call, name, person) ||
           call_refuse(call, NOT_FOUND, "USER_NOT_FOUND", "there is no user \"%s\"", name);
}

bool call_find_actor(Call *call, const char *name, struct person *person)
{
    if (!call_find_person(call, name, person))
        return false;
    bool is_personal = call->adapter->site->personal, is_own = person->uid == geteuid();
    if (is_personal && !is_own)
        return call_refuse(call, PERMISSION_DENIED, "USER_NOT_ALLOWED",
                           "a personal cluster serves only its owner, and not %s", name);
    return (person->uid != 0 && (is_personal || !is_own)) ||
           call_refuse(call, PERMISSION_DENIED, "USER_NOT_ALLOWED",
                       "the portal may not act as %s, who controls the cluster", name);
}

char *call_name_of(const Call *call, uid_t uid)
{
    char texts[USER_ENTRY_BYTES];
    struct passwd entry, *found = NULL;
    if (getpwuid_r(uid, &entry, texts, sizeof texts, &found) != 0 || !found)
        return arena_printf(call->arena, "%u", uid);
    return call_text(call, arena_strdup(call->arena, entry.pw_name));
}
