/* Accounts and their users. */
#include "model/accounts.h"

#include "contribs/scow/ledger.h"
#include "contribs/scow/routes.h"

static void add_accounts(Call *call, struct associations found, bool of_default)
{
    ScowListAccountsResponse *reply = call->reply;
    for (size_t i = 0; i < found.n_rows; i++) {
        char *name = call_text(call, found.rows[i]->own->account);
        if ((bool)found.rows[i]->is_default == of_default &&
            !account_names_contain(reply->accounts, reply->n_accounts, name))
            arena_append(call->arena, reply, accounts, name);
    }
}

/* The portal proposes the first. */
bool scow_list_accounts(Call *call)
{
    const ScowListAccountsRequest *request = call->request;
    struct associations found;
    struct person person;
    if (!ledger_list(call, NULL, request->user_id, &found))
        return false;
    add_accounts(call, found, true);
    add_accounts(call, found, false);
    return found.n_rows || call_find_person(call, request->user_id, &person);
}

struct census {
    GHashTable *accounts; /* by the id of the account's own association */
    GHashTable *members;  /* by "ACCOUNT'S ID:USER'S ID" */
};

static void note_account(const Call *call, const struct census *census, const Association *own)
{
    ScowClusterAccountInfo *account = arena_message(call->arena, SCOW_TYPE(cluster_account_info));
    account->account_name = call_text(call, own->account);
    account->blocked = ledger_is_blocked(own);
    g_hash_table_insert(census->accounts, GUINT_TO_POINTER(own->id), account);
}

/* An account is listed with its first member. */
static void note_member(const Call *call, const struct census *census, const Association *own)
{
    ScowGetAllAccountsWithUsersResponse *reply = call->reply;
    ScowClusterAccountInfo *account =
        g_hash_table_lookup(census->accounts, GUINT_TO_POINTER(own->parent));
    char *key = arena_printf(call->arena, "%u:%u", own->parent, own->user_id);
    ScowUserInAccount *member = g_hash_table_lookup(census->members, key);
    if (member)
        member->blocked &= ledger_is_blocked(own);
    if (member || !account)
        return;
    member = arena_message(call->arena, SCOW_TYPE(user_in_account));
    member->user_id = member->user_name = call_text(call, own->user);
    member->blocked = ledger_is_blocked(own);
    g_hash_table_insert(census->members, key, member);
    if (!account->n_users)
        arena_append(call->arena, reply, accounts, account);
    arena_append(call->arena, account, users, member);
}

bool scow_get_all_accounts(Call *call)
{
    g_autoptr(GHashTable) accounts = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) members = g_hash_table_new(g_str_hash, g_str_equal);
    struct census census = {accounts, members};
    struct associations all;
    if (!ledger_list(call, NULL, NULL, &all))
        return false;
    for (size_t i = 0; i < all.n_rows; i++) {
        if (association_is_account(all.rows[i]->own))
            note_account(call, &census, all.rows[i]->own);
    }
    for (size_t i = 0; i < all.n_rows; i++) {
        if (!association_is_account(all.rows[i]->own))
            note_member(call, &census, all.rows[i]->own);
    }
    return true;
}

/* Commands part their lists of accounts at commas, and keep names in lower case. */
static bool check_account_name(Call *call, const char *name)
{
    bool is_plain = *name;
    for (const char *at = name; *at; at++)
        is_plain &= !g_ascii_iscntrl(*at) && !g_ascii_isupper(*at) && *at != ',' && *at != ' ';
    return is_plain ||
           call_refuse(call, INVALID_ARGUMENT, "INVALID_ARGUMENT",
                       "\"%s\" is no name for an account: it must not be empty, or have "
                       "capitals, commas, blanks or control characters",
                       name);
}

bool scow_create_account(Call *call)
{
    const ScowCreateAccountRequest *request = call->request;
    const char *account = request->account_name;
    struct associations found;
    struct person owner;
    if (!ledger_list(call, account, NULL, &found))
        return false;
    if (found.n_rows || account_names_equal(account, ROOT_ACCOUNT))
        return call_refuse(call, ALREADY_EXISTS, "ACCOUNT_ALREADY_EXISTS",
                           "there is an account %s already", account);
    if (!check_account_name(call, account) ||
        !call_find_person(call, request->owner_user_id, &owner))
        return false;
    ChangeAccounts change = CHANGE_ACCOUNTS__INIT;
    LEDGER_EDIT(call, &change, ADD, ACCOUNT, account, NULL);
    LEDGER_EDIT(call, &change, ADD, USER, account, owner.name);
    return ledger_commit(call, &change);
}

bool scow_add_user(Call *call)
{
    const ScowMemberRequest *request = call->request;
    struct associations account, found;
    struct person person;
    if (!ledger_find_account(call, request->account_name, &account) ||
        !call_find_person(call, request->user_id, &person) ||
        !ledger_list(call, request->account_name, person.name, &found))
        return false;
    if (found.n_rows)
        return call_refuse(call, ALREADY_EXISTS, "USER_ACCOUNT_ALREADY_EXISTS",
                           "%s is in the account %s already", person.name, request->account_name);
    ChangeAccounts change = CHANGE_ACCOUNTS__INIT;
    LEDGER_EDIT(call, &change, ADD, USER, account.rows[0]->own->account, person.name);
    return ledger_commit(call, &change);
}

/* The user's oldest other account, if there is one, becomes the default. It may be the root's. */
static bool replace_default(Call *call, const Association *leaving, ChangeAccounts *change)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    AccountFilter filter = ACCOUNT_FILTER__INIT;
    arena_append(call->arena, &filter, users, leaving->user);
    if (!crane_list_accounts(call->client, LIST_ACCOUNTS__KIND__ASSOCIATIONS, &filter, rows,
                             &call->error))
        return false;
    for (guint i = 0; i < rows->len && !change->n_edits; i++) {
        const Association *other = ((AssociationRow *)rows->pdata[i])->own;
        if (other->parent == leaving->parent)
            continue;
        AccountEdit *edit = LEDGER_EDIT(call, change, MODIFY, USER, NULL, leaving->user);
        edit->user = arena_message(call->arena, &user__descriptor);
        edit->user->default_account = other->account;
        arena_append(call->arena, edit, user_fields,
                     ledger_field(&user__descriptor, "default_account"));
    }
    return true;
}

bool scow_remove_user(Call *call)
{
    const ScowMemberRequest *request = call->request;
    ChangeAccounts change = CHANGE_ACCOUNTS__INIT;
    struct associations found;
    if (!ledger_find_member(call, request->account_name, request->user_id, &found))
        return false;
    const Association *own = found.rows[0]->own;
    if (found.rows[0]->is_default && !replace_default(call, own, &change))
        return false;
    LEDGER_EDIT(call, &change, REMOVE, USER, own->account, own->user)->only_associations = true;
    return ledger_commit(call, &change);
}
