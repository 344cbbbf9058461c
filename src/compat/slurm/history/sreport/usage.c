/* The reports of who used how much. Each sums the same charges under its own lines. */
#include <pwd.h>
#include <stdlib.h>

#include "compat/slurm/history/sreport/charges.h"
#include "compat/slurm/history/sreport/page.h"
#include "compat/slurm/syntax/number.h"
#include "model/tres.h"

/* It sorts before any letter, so that a line comes before those below it. */
#define PART "\1"

enum {
    DEFAULT_TOP_COUNT = 10
};

enum field {
    CLUSTER,
    ACCOUNT,
    LOGIN,
    PROPER,
    QOS,
    WCKEY,
    TRES_NAME,
    TRES_COUNT,
    USED,
    ENERGY,
    FIELDS,
};

static const struct column columns[FIELDS] = {
    [CLUSTER] = {"C|luster", "Cluster", 9, false},
    [ACCOUNT] = {"A|ccounts", "Account", 15, false},
    [LOGIN] = {"L|ogin", "Login", 9, false},
    [PROPER] = {"P|roper", "Proper Name", 15, false},
    [QOS] = {"Q|OS", "QOS", 12, false},
    [WCKEY] = {"W|CKey", "WCKey", 15, false},
    [TRES_NAME] = {"TresN|ame", "TRES Name", 14, false},
    [TRES_COUNT] = {"TresC|ount CPUC|ount", "TRES Count", 10, false},
    [USED] = {"U|sed", "Used", 8, true},
    [ENERGY] = {"E|nergy", "Energy", 8, true},
};

struct total {
    const char *order; /* it is also what tells totals apart */
    const char *account, *user, *qos, *wckey;
    int depth;
    uint64_t *seconds; /* of each of the report's resources */
    uint64_t joules;
};

struct tally {
    const struct report *report;
    GHashTable *by_order;
    GPtrArray *totals;
    GString *order;
};

/* Under the line that tally->order names. */
static void add(struct tally *tally, const struct charge *charge, struct total line)
{
    const struct report *report = tally->report;
    struct total *total = g_hash_table_lookup(tally->by_order, tally->order->str);
    if (!total) {
        total = arena_memdup(report->arena, &line, sizeof line);
        total->order = arena_strdup(report->arena, tally->order->str);
        total->seconds = arena_new(report->arena, uint64_t, report->tres.n_at);
        g_hash_table_insert(tally->by_order, (char *)total->order, total);
        g_ptr_array_add(tally->totals, total);
    }
    for (size_t i = 0; i < report->tres.n_at; i++)
        total->seconds[i] += strcmp(report->tres.at[i], charge->tres) ? 0 : charge->seconds;
    total->joules += strcmp(charge->tres, HISTORY_ENERGY) ? 0 : charge->seconds;
}

static void order_by(struct tally *tally, const char *first, const char *second)
{
    g_string_append(g_string_append(g_string_assign(tally->order, first), PART), second);
}

/* An account's users come before the accounts below it. */
static void order_by_place(struct tally *tally, struct words path, size_t depth, const char *leaf)
{
    g_string_truncate(tally->order, 0);
    for (size_t i = 0; i <= depth; i++)
        g_string_append(g_string_append(tally->order, path.at[i]), PART);
    if (leaf)
        g_string_append(g_string_append(tally->order, PART), leaf);
}

/* The depth of the first account on its path that is asked for; past the path if none is. */
static size_t find_top(const struct report *report, const struct charge *charge)
{
    size_t top = 0;
    while (top < charge->path.n_at && !words_pass(report->accounts, charge->path.at[top]))
        top++;
    return top;
}

static void by_account_and_user(const struct charge *charge, void *arg)
{
    struct tally *tally = arg;
    struct words path = charge->path;
    size_t top = find_top(tally->report, charge), last = path.n_at - 1;
    bool shows_accounts = !tally->report->users.n_at;
    for (size_t i = top; shows_accounts && i <= last; i++) {
        order_by_place(tally, path, i, NULL);
        add(tally, charge, (struct total){.account = path.at[i], .depth = (int)(i - top)});
    }
    order_by_place(tally, path, last, charge->user);
    if (top <= last && *charge->user)
        add(tally, charge,
            (struct total){.account = path.at[last],
                           .user = charge->user,
                           .depth = shows_accounts ? (int)(last - top) + 1 : 0});
}

static void by_account_and_qos(const struct charge *charge, void *arg)
{
    struct tally *tally = arg;
    size_t top = find_top(tally->report, charge);
    for (size_t i = top; i < charge->path.n_at; i++) {
        order_by_place(tally, charge->path, i, charge->qos);
        add(tally, charge,
            (struct total){
                .account = charge->path.at[i], .qos = charge->qos, .depth = (int)(i - top)});
    }
}

static bool is_of_a_user(const struct report *report, const struct charge *charge)
{
    return *charge->user && words_pass(report->accounts, charge->path.at[charge->path.n_at - 1]);
}

static void by_user_and_account(const struct charge *charge, void *arg)
{
    struct tally *tally = arg;
    size_t last = charge->path.n_at - 1;
    order_by_place(tally, charge->path, last, charge->user);
    if (is_of_a_user(tally->report, charge))
        add(tally, charge, (struct total){.account = charge->path.at[last], .user = charge->user});
}

static void by_user_and_wckey(const struct charge *charge, void *arg)
{
    struct tally *tally = arg;
    if (!charge->wckey || !is_of_a_user(tally->report, charge))
        return;
    order_by(tally, charge->wckey, charge->user);
    add(tally, charge, (struct total){.user = charge->user, .wckey = charge->wckey});
}

static void by_wckey_and_user(const struct charge *charge, void *arg)
{
    struct tally *tally = arg;
    if (!charge->wckey || !is_of_a_user(tally->report, charge))
        return;
    order_by(tally, charge->wckey, "");
    add(tally, charge, (struct total){.wckey = charge->wckey});
    by_user_and_wckey(charge, tally);
}

static int compare_orders(const void *left, const void *right)
{
    return strcmp((*(struct total *const *)left)->order, (*(struct total *const *)right)->order);
}

static int compare_use(const void *left, const void *right)
{
    uint64_t a = *(*(struct total *const *)left)->seconds;
    uint64_t b = *(*(struct total *const *)right)->seconds;
    return (a < b) - (a > b);
}

static GPtrArray *sum(const struct report *report, charge_visitor *rule)
{
    g_autoptr(GHashTable) by_order = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) order = g_string_new(NULL);
    struct tally tally = {report, by_order, g_ptr_array_new(), order};
    charges_visit(report, rule, &tally);
    g_ptr_array_sort(tally.totals, compare_orders);
    return tally.totals;
}

static void merge_accounts(const struct report *report, GPtrArray *totals)
{
    g_autoptr(GHashTable) by_user = g_hash_table_new(g_str_hash, g_str_equal);
    guint count = 0;
    for (guint i = 0; i < totals->len; i++) {
        struct total *part = totals->pdata[i], *first = g_hash_table_lookup(by_user, part->user);
        if (!first) {
            g_hash_table_insert(by_user, (char *)part->user, part);
            totals->pdata[count++] = part;
            continue;
        }
        first->account = arena_printf(report->arena, "%s, %s", first->account, part->account);
        for (size_t k = 0; k < report->tres.n_at; k++)
            first->seconds[k] += part->seconds[k];
        first->joules += part->joules;
    }
    g_ptr_array_set_size(totals, (int)count);
}

static const char *proper_name_of(const struct report *report, const char *user)
{
    const struct passwd *entry = user ? getpwnam(user) : NULL;
    const char *name = entry ? entry->pw_gecos : "";
    size_t length = strcspn(name, ",");
    return arena_strndup(report->arena, name, length ? length : strlen(name));
}

static void add_total(struct page *page, const struct total *total, const Utilization *utilization)
{
    const struct report *report = page->report;
    const char *proper = proper_name_of(report, total->user);
    for (size_t i = 0; i < report->tres.n_at; i++) {
        struct cell *line = page_add_line(page);
        line[CLUSTER].text = cli_cluster_name(report->session->cluster);
        line[ACCOUNT].text =
            report->tree && total->account
                ? arena_printf(report->arena, "%*s%s", total->depth, "", total->account)
                : total->account;
        line[LOGIN].text = total->user;
        line[PROPER].text = proper;
        line[QOS].text = total->qos;
        line[WCKEY].text = total->wckey;
        line[TRES_NAME].text = report->tres.at[i];
        line[USED].seconds = total->seconds[i];
        line[ENERGY].seconds = total->joules;
        line[USED].whole = utilization ? facts_use_of(utilization, report->tres.at[i])->whole : 0;
    }
}

/* It frees the totals. */
static bool print(const struct report *report, GPtrArray *totals, const char *title,
                  const char *names)
{
    const struct session *session = report->session;
    struct column *shown = arena_memdup(report->arena, columns, sizeof columns);
    const char *amounts = session->tres            ? "TresName,Used"
                          : strstr(names, "WCKey") ? "Used"
                                                   : "Used,Energy";
    struct page page = {report, shown, FIELDS,
                        .format = arena_printf(report->arena, "Cluster,%s,%s", names, amounts)};
    const Utilization *utilization = session->time->shows_share ? facts_utilization(report) : NULL;
    if (report->tree)
        shown[ACCOUNT].width = shown[WCKEY].width = -20;
    for (guint i = 0; i < totals->len; i++)
        add_total(&page, totals->pdata[i], utilization);
    g_ptr_array_unref(totals);
    if (utilization && report->tres.n_at == 1 && words_pass(report->tres, TRES_NODE))
        cli_fatal("TRES node usage is no longer reported in percent format reports.  "
                  "Please use TRES CPU instead.");
    return page_print(&page, (struct heading){title, true, NULL}, 0);
}

static GPtrArray *largest_first(GPtrArray *totals)
{
    g_ptr_array_sort(totals, compare_use);
    return totals;
}

bool sreport_accounts_by_user(struct report *report)
{
    return print(report, sum(report, by_account_and_user), "Cluster/Account/User Utilization",
                 "Account,Login,Proper");
}

bool sreport_accounts_by_qos(struct report *report)
{
    return print(report, sum(report, by_account_and_qos), "Cluster/Account/QOS Utilization",
                 "Account,QOS");
}

bool sreport_users_by_account(struct report *report)
{
    return print(report, largest_first(sum(report, by_user_and_account)),
                 "Cluster/User/Account Utilization", "Login,Proper,Account");
}

bool sreport_users_by_wckey(struct report *report)
{
    return print(report, largest_first(sum(report, by_user_and_wckey)),
                 "Cluster/User/WCKey Utilization", "Login,Proper,WCKey");
}

bool sreport_wckeys_by_user(struct report *report)
{
    return print(report, sum(report, by_wckey_and_user), "Cluster/WCKey/User Utilization",
                 "WCKey,Login,Proper");
}

bool sreport_top_users(struct report *report)
{
    const char *text = words_join(report->top_count, ",", report->arena), *at = text;
    uint32_t count = DEFAULT_TOP_COUNT;
    if (*text && (!slurm_number_scan32(&at, &count) || *at))
        return complain(" TopCount must be a number, and not %s", text);
    GPtrArray *totals = sum(report, by_user_and_account);
    if (report->group)
        merge_accounts(report, totals);
    g_ptr_array_set_size(largest_first(totals), (int)MIN(count, totals->len));
    return print(report, totals, arena_printf(report->arena, "Top %u Users", count),
                 "Login,Proper,Account");
}
