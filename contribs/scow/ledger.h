/* Finding and changing the controller's accounts. The root account is not the portal's. */
#pragma once

#include "contribs/scow/call.h"

struct associations {
    AssociationRow **rows;
    size_t n_rows;
};

/* Either name may be NULL, for any. With no user, the accounts' own rows are among them. */
bool ledger_list(Call *call, const char *account, const char *user, struct associations *found);

/* These two refuse the call if there is none. A member has a row for each partition, or just one.
 */
bool ledger_find_account(Call *call, const char *account, struct associations *found);
bool ledger_find_member(Call *call, const char *account, const char *user,
                        struct associations *found);

/* Adds an edit. Either name may be NULL. */
AccountEdit *ledger_edit(const Call *call, ChangeAccounts *change, AccountEdit__Action action,
                         AccountEdit__Entity entity, const char *account, const char *user);

#define LEDGER_EDIT(call, change, action, entity, account, user)                              \
    ledger_edit(call, change, ACCOUNT_EDIT__ACTION__##action, ACCOUNT_EDIT__ENTITY__##entity, \
                account, user)

/* The number of a message's field, for an edit's lists. */
uint32_t ledger_field(const ProtobufCMessageDescriptor *type, const char *name);

bool ledger_commit(Call *call, const ChangeAccounts *change);

/* Whether its own limits let it submit nothing. */
bool ledger_is_blocked(const Association *association);
/* Whether each of them is. */
bool ledger_are_blocked(struct associations associations);
