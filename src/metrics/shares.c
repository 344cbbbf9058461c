/* Fair share, by account. */
#include "metrics/families.h"
#include "proto/standing.pb-c.h"
#include "util/codec.h"

static int compare_usage(const void *left, const void *right)
{
    const ShareRow *a = *(const ShareRow *const *)left, *b = *(const ShareRow *const *)right;
    return (a->usage < b->usage) - (a->usage > b->usage);
}

static const struct family {
    const char *name;
    size_t offset;
    const char *help;
} families[] = {
    {"account_share_ratio", offsetof(ShareRow, share_fraction),
     "The account's normalised shares, as sshare shows them."},
    {"account_effective_usage_ratio", offsetof(ShareRow, effective_usage),
     "Its effective usage, which fair share compares with those."},
    {"account_usage_ratio", offsetof(ShareRow, usage_fraction),
     "Its part of the cluster's decayed usage."},
    {"account_usage_billing_seconds", offsetof(ShareRow, usage), "Its decayed usage."},
};

void expose_shares(struct exposition *page, GPtrArray *accounts)
{
    if (accounts->len > MAX_ACCOUNTS)
        g_ptr_array_sort(accounts, compare_usage);
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        expose_family(page, families[i].name, "gauge", families[i].help);
        for (guint at = 0; at < MIN(accounts->len, MAX_ACCOUNTS); at++) {
            const ShareRow *row = accounts->pdata[at];
            expose(page, *MEMBER(const double, row, families[i].offset), "account", row->account,
                   "parent", row->parent_account);
        }
    }
}
