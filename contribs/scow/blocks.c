/* Blocking accounts and their users.
 *
 * A block is a group limit of 0 on an association's running and submitted jobs. The limits that it
 * replaces wait at the end of the association's comment, so one change does both. */
#include <string.h>

#include "contribs/scow/ledger.h"
#include "contribs/scow/routes.h"
#include "model/accounts.h"
#include "util/log.h"

#define NOTE_START "[limits before the block: running "
#define NOTE_MIDDLE ", submitted "
#define NO_LIMIT "any"

static const Limit__Measure measures[] = {LIMIT__MEASURE__RUNNING_JOBS,
                                          LIMIT__MEASURE__SUBMITTED_JOBS};

static Limit *limit_of(const Call *call, Limit__Scope scope, Limit__Measure measure, uint64_t value)
{
    Limit *limit = arena_message(call->arena, &limit__descriptor);
    limit->scope = scope;
    limit->measure = measure;
    limit->value = value;
    return limit;
}

static AccountEdit *edit_association(const Call *call, ChangeAccounts *change,
                                     const Association *own)
{
    AccountEdit *edit = association_is_account(own)
                            ? LEDGER_EDIT(call, change, MODIFY, ACCOUNT, own->account, NULL)
                            : LEDGER_EDIT(call, change, MODIFY, USER, own->account, own->user);
    if (!association_is_account(own))
        arena_append(call->arena, edit->filter, partitions, own->partition);
    return edit;
}

static void set_comment(const Call *call, AccountEdit *edit, char *comment)
{
    edit->association = arena_message(call->arena, &association__descriptor);
    edit->association->comment = comment;
    arena_append(call->arena, edit, association_fields,
                 ledger_field(&association__descriptor, "comment"));
}

static const char *note_limit(const Call *call, const Limit *limit)
{
    return limit ? arena_printf(call->arena, "%" G_GUINT64_FORMAT, limit->value) : NO_LIMIT;
}

static void block(const Call *call, ChangeAccounts *change, const Association *own)
{
    AccountEdit *edit = edit_association(call, change, own);
    const Limit *old[G_N_ELEMENTS(measures)];
    for (size_t i = 0; i < G_N_ELEMENTS(measures); i++) {
        Limit *none = limit_of(call, LIMIT__SCOPE__GROUP, measures[i], 0);
        arena_append(call->arena, edit, limits, none);
        old[i] = limit_find(own->limits, own->n_limits, none);
    }
    if (old[0] || old[1])
        set_comment(call, edit,
                    arena_printf(call->arena, "%s" NOTE_START "%s" NOTE_MIDDLE "%s]", own->comment,
                                 note_limit(call, old[0]), note_limit(call, old[1])));
}

/* The note's words for the two limits, or NULL. The edit takes the note out of the comment. */
static GStrv take_note(const Call *call, AccountEdit *edit, const char *comment)
{
    const char *start = g_strrstr(comment, NOTE_START), *end = start ? strchr(start, ']') : NULL;
    if (!end)
        return NULL;
    const char *words = start + strlen(NOTE_START);
    set_comment(call, edit,
                arena_printf(call->arena, "%.*s%s", (int)(start - comment), comment, end + 1));
    return g_strsplit(arena_strndup(call->arena, words, end - words), NOTE_MIDDLE, 2);
}

static void lift_if_zero(const Call *call, AccountEdit *edit, const Association *own, Limit *like)
{
    const Limit *limit = limit_find(own->limits, own->n_limits, like);
    if (limit && !limit->value)
        arena_append(call->arena, edit, lifted_limits, like);
}

/* Other adapters block a user by the limits for each user too, and a site may have moved with
 * those.
 */
static void unblock(const Call *call, ChangeAccounts *change, const Association *own)
{
    AccountEdit *edit = edit_association(call, change, own);
    g_auto(GStrv) noted = take_note(call, edit, own->comment);
    for (size_t i = 0; i < G_N_ELEMENTS(measures); i++) {
        Limit *limit = limit_of(call, LIMIT__SCOPE__GROUP, measures[i], 0);
        if (noted && i < g_strv_length(noted) &&
            g_ascii_string_to_unsigned(noted[i], 10, 0, G_MAXUINT64, &limit->value, NULL))
            arena_append(call->arena, edit, limits, limit);
        else
            lift_if_zero(call, edit, own, limit);
        if (!association_is_account(own))
            lift_if_zero(call, edit, own, limit_of(call, LIMIT__SCOPE__PER_USER, measures[i], 0));
    }
}

static void warn_of_ways_past(const Call *call)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    const Limit *running = limit_of(call, LIMIT__SCOPE__GROUP, LIMIT__MEASURE__RUNNING_JOBS, 0);
    crane_list_accounts(call->client, LIST_ACCOUNTS__KIND__QOS,
                        &(AccountFilter)ACCOUNT_FILTER__INIT, all, NULL);
    for (guint i = 0; i < all->len; i++) {
        const Qos *qos = all->pdata[i];
        if (limit_find(qos->limits, qos->n_limits, running))
            log_sparingly(LOG_LEVEL_WARNING,
                          "jobs of the QOS %s can start despite a block, since it has GrpJobs: set "
                          "AllLimits=YES in crane.conf",
                          qos->name);
    }
}

static bool check_limits_bind(Call *call)
{
    const ClusterView *cluster = crane_get_cluster(call->client, false, &call->error);
    if (cluster && !cluster->policy->all_limits_hold)
        warn_of_ways_past(call);
    return cluster &&
           ((cluster->policy->enforce_limits && cluster->policy->enforce_associations) ||
            call_refuse(call, FAILED_PRECONDITION, "LIMITS_NOT_ENFORCED",
                        "a block would have no effect: AccountingStorageEnforce lacks \"limits\""));
}

static bool set_blocked(Call *call, struct associations found, bool blocked)
{
    ChangeAccounts change = CHANGE_ACCOUNTS__INIT;
    for (size_t i = 0; i < found.n_rows; i++) {
        if (ledger_is_blocked(found.rows[i]->own) != blocked)
            (blocked ? block : unblock)(call, &change, found.rows[i]->own);
    }
    return (!blocked || check_limits_bind(call)) && ledger_commit(call, &change);
}

static bool tell_blocked(const Call *call, struct associations found)
{
    ScowBlockStatusResponse *reply = call->reply;
    reply->blocked = ledger_are_blocked(found);
    return true;
}

static bool find_account(Call *call, struct associations *found)
{
    const ScowAccountRequest *request = call->request;
    return ledger_find_account(call, request->account_name, found);
}

static bool find_member(Call *call, struct associations *found)
{
    const ScowMemberRequest *request = call->request;
    return ledger_find_member(call, request->account_name, request->user_id, found);
}

bool scow_block_account(Call *call)
{
    struct associations found;
    return find_account(call, &found) && set_blocked(call, found, true);
}

bool scow_unblock_account(Call *call)
{
    struct associations found;
    return find_account(call, &found) && set_blocked(call, found, false);
}

bool scow_query_account_block(Call *call)
{
    struct associations found;
    return find_account(call, &found) && tell_blocked(call, found);
}

bool scow_block_user(Call *call)
{
    struct associations found;
    return find_member(call, &found) && set_blocked(call, found, true);
}

bool scow_unblock_user(Call *call)
{
    struct associations found;
    return find_member(call, &found) && set_blocked(call, found, false);
}

bool scow_query_user_block(Call *call)
{
    struct associations found;
    return find_member(call, &found) && tell_blocked(call, found);
}
