/* One row for each refusal that LSF has words for. */
#include "compat/lsf/cli/refusal.h"

#include <stdbool.h>

#include "compat/lsf/cli/command.h"

static const struct {
    Status status;
    bool names_subject;
    const char *text;
} refusals[] = {
    {STATUS__NOT_OWNER, false, "User permission denied"},
    {STATUS__NOT_ADMIN, false, "User permission denied"},
    {STATUS__NO_SUCH_JOB, true, "No matching job found"},
    {STATUS__JOB_FINISHED, false, "Job has already finished"},
    {STATUS__JOB_PENDING, false, "Job has not started yet"},
    {STATUS__JOB_SUSPENDED, false, "Job is already suspended"},
    {STATUS__JOB_NOT_SUSPENDED, false, "Job is not suspended by a user or administrator"},
    {STATUS__NO_SUCH_PARTITION, true, "No such queue"},
    {STATUS__PARTITION_CLOSED, true, "Queue has been closed"},
    {STATUS__PARTITION_DENIES_USER, true, "User cannot use the queue"},
    {STATUS__PARTITION_DENIES_GROUP, true, "User cannot use the queue"},
    {STATUS__PARTITION_DENIES_ACCOUNT, true, "User cannot use the queue"},
    {STATUS__NO_SUCH_NODE, true, "Bad host name, host group name or cluster name"},
    {STATUS__NODES_OUTSIDE_PARTITION, true, "Host or host group is not used by the queue"},
    {STATUS__NEVER_FITS, false, "Too many processors requested"},
    {STATUS__TOO_MANY_CPUS_PER_NODE, false, "Too many processors requested"},
    {STATUS__BAD_NODE_COUNT, false, "Too many processors requested"},
    {STATUS__BAD_TASK_COUNT, false, "Too many processors requested"},
    {STATUS__BAD_TIME_LIMIT, false, "RUNLIMIT: Cannot exceed queue's hard limit(s)"},
    {STATUS__BAD_ARRAY, false, "Job array index too large"},
    {STATUS__BAD_FEATURE, true, "Unknown resource name"},
    {STATUS__BAD_DEPENDENCY, false, "Dependency condition invalid or never satisfied"},
    {STATUS__JOB_NOT_PENDING, false, "Job has already started"},
    {STATUS__OVER_MEMORY_LIMIT, false, "MEMLIMIT: Cannot exceed queue's hard limit(s)"},
};

const char *lsf_word_refusal(Arena *arena, Status status, const char *subject, const char *detail)
{
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        if (refusals[i].status != status)
            continue;
        if (refusals[i].names_subject && *subject)
            return arena_printf(arena, "%s: %s", subject, refusals[i].text);
        return refusals[i].text;
    }
    size_t length = strlen(detail);
    return arena_strndup(arena, detail, length - g_str_has_suffix(detail, "."));
}

const char *lsf_word_error(Arena *arena, const CraneClient *client, const GError *error)
{
    return lsf_word_refusal(arena, error->domain == STATUS_ERROR ? (Status)error->code : STATUS__OK,
                            client ? crane_client_refused_subject(client) : "", error->message);
}

void lsf_print_notice(const CraneClient *client)
{
    g_auto(GStrv) lines = g_strsplit(crane_client_notice(client), "\n", -1);
    for (char **line = lines; *line; line++)
        lsf_complain("%s", *line);
}
