#include "contribs/scow/ledger.h"

#include "model/accounts.h"

static AccountFilter *filter_of(const Call *call, const char *account, const char *user)
{
    AccountFilter *filter = arena_message(call->arena, &account_filter__descriptor);
    if (account)
        arena_append(call->arena, filter, accounts, (char *)account);
    if (user)
        arena_append(call->arena, filter, users, (char *)user);
    return filter;
}

static bool list(Call *call, ListAccounts__Kind kind, const AccountFilter *filter,
                 struct associations *found)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    *found = (struct associations){0};
    if (!crane_list_accounts(call->client, kind, filter, rows, &call->error))
        return false;
    for (guint i = 0; i < rows->len; i++) {
        AssociationRow *row = rows->pdata[i];
        if (!account_names_equal(row->own->account, ROOT_ACCOUNT) &&
            !(filter->n_users && association_is_account(row->own)))
            arena_append(call->arena, found, rows, row);
    }
    return true;
}

bool ledger_list(Call *call, const char *account, const char *user, struct associations *found)
{
    return list(call, LIST_ACCOUNTS__KIND__ASSOCIATIONS, filter_of(call, account, user), found);
}

bool ledger_find_account(Call *call, const char *account, struct associations *found)
{
    return list(call, LIST_ACCOUNTS__KIND__ACCOUNTS, filter_of(call, account, NULL), found) &&
           (found->n_rows || call_refuse(call, NOT_FOUND, "ACCOUNT_NOT_FOUND",
                                         "there is no account \"%s\"", account));
}

bool ledger_find_member(Call *call, const char *account, const char *user,
                        struct associations *found)
{
    struct associations own;
    struct person person;
    if (!ledger_list(call, account, user, found))
        return false;
    return found->n_rows ||
           (ledger_find_account(call, account, &own) && call_find_person(call, user, &person) &&
            call_refuse(call, NOT_FOUND, "USER_ACCOUNT_NOT_FOUND", "%s is not in the account %s",
                        user, account));
}

AccountEdit *ledger_edit(const Call *call, ChangeAccounts *change, AccountEdit__Action action,
                         AccountEdit__Entity entity, const char *account, const char *user)
{
    AccountEdit *edit = arena_message(call->arena, &account_edit__descriptor);
    edit->action = action;
    edit->entity = entity;
    edit->filter = filter_of(call, account, user);
    arena_append(call->arena, change, edits, edit);
    return edit;
}

uint32_t ledger_field(const ProtobufCMessageDescriptor *type, const char *name)
{
    return protobuf_c_message_descriptor_get_field_by_name(type, name)->id;
}

bool ledger_commit(Call *call, const ChangeAccounts *change)
{
    if (!change->n_edits)
        return true;
    const AccountResults *results = crane_change_accounts(call->client, change, &call->error);
    if (!results || !results->refusal)
        return results;
    if (results->refusal == ACCOUNT_RESULTS__REFUSAL__JOBS_ACTIVE)
        return call_refuse(call, FAILED_PRECONDITION, "RUNNING_JOB_EXISTS", "%s", results->detail);
    if (results->refusal == ACCOUNT_RESULTS__REFUSAL__INVALID)
        return call_refuse(call, INVALID_ARGUMENT, "INVALID_ARGUMENT", "%s", results->detail);
    return call_refuse(call, FAILED_PRECONDITION, "REFUSED", "%s", results->detail);
}

bool ledger_is_blocked(const Association *association)
{
    for (size_t i = 0; i < association->n_limits; i++) {
        const Limit *limit = association->limits[i];
        if (limit->measure == LIMIT__MEASURE__SUBMITTED_JOBS && !limit->value &&
            (limit->scope == LIMIT__SCOPE__GROUP || !association_is_account(association)))
            return true;
    }
    return false;
}

bool ledger_are_blocked(struct associations associations)
{
    for (size_t i = 0; i < associations.n_rows; i++) {
        if (!ledger_is_blocked(associations.rows[i]->own))
            return false;
    }
    return true;
}
