/* The tree of accounts, with fair shares, limits, and the usage of a period. */
#include <inttypes.h>

#include "client/history.h"
#include "compat/slurm/accounts/notation.h"
#include "model/tres.h"
#include "web/call.h"

#define HOUR 3600

static const struct {
    const char *tres, *key;
} measures[] = {
    {TRES_BILLING, "billing_hours"},
    {TRES_CPU, "cpu_hours"},
    {TRES_GRES "gpu", "gpu_hours"},
};

struct tree {
    WebCall *call;
    json_object *lines;
    GHashTable *by_id;     /* of an association: its line */
    GHashTable *by_name;   /* "ACCOUNT" or "ACCOUNT USER": its line */
    GHashTable *parent_of; /* a line: that of its account, or of the account above */
};

static char *name_of(const struct tree *tree, const char *account, const char *user)
{
    return arena_printf(tree->call->arena, "%s%s%s", account, *user ? " " : "", user);
}

static json_object *add_line(const struct tree *tree, const char *account, const char *user,
                             json_object *parent)
{
    json_object *line = add_entry(tree->lines);
    put_text(line, "account", account);
    put_text(line, "user", user);
    put_number(line, "depth",
               parent ? json_object_get_int(json_object_object_get(parent, "depth")) + 1 : 0);
    g_hash_table_insert(tree->parent_of, line, parent);
    if (!g_hash_table_contains(tree->by_name, name_of(tree, account, user)))
        g_hash_table_insert(tree->by_name, name_of(tree, account, user), line);
    return line;
}

static bool add_shares(const struct tree *tree, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (!crane_list_shares(tree->call->client, &(ListShares)LIST_SHARES__INIT, rows, error))
        return false;
    for (guint i = 0; i < rows->len; i++) {
        const ShareRow *row = rows->pdata[i];
        json_object *line =
            add_line(tree, row->account, row->user,
                     g_hash_table_lookup(tree->by_id, GUINT_TO_POINTER(row->parent_id)));
        g_hash_table_insert(tree->by_id, GUINT_TO_POINTER(row->id), line);
        put_text(line, "partition", row->partition);
        if (!row->parent_id)
            continue;
        if (!row->uses_parent)
            put_number(line, "shares", row->shares);
        put_real(line, "share", row->share_fraction);
        if (*row->user)
            put_real(line, "factor", row->factor);
    }
    return true;
}

static void describe_limit(const Limit *limit, GString *out)
{
    static const char *const scopes[] = {"in all",       "for each user", "for each account",
                                         "for each job", "on each node",  "at least"};
    static const char *const units[] = {
        "running jobs", "submitted jobs",  "ageing jobs", "minutes", "",
        "minutes",      "running minutes",
    };
    const char *unit = limit->measure < G_N_ELEMENTS(units) ? units[limit->measure] : "";
    if (limit->measure == LIMIT__MEASURE__TRES)
        slurm_append_tres_count(out, limit->tres, limit->value);
    else
        g_string_append_printf(out, "%" PRIu64, limit->value);
    g_string_append_printf(out, " %s%s%s %s", limit->tres, *limit->tres && *unit ? " " : "", unit,
                           limit->scope < G_N_ELEMENTS(scopes) ? scopes[limit->scope] : "");
}

static void put_limits(json_object *object, Limit *const *limits, size_t count)
{
    json_object *list = put_list(object, "limits");
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        describe_limit(limits[i], text);
        json_object_array_add(list, json_text(text->str));
    }
}

static bool add_limits(const struct tree *tree, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (!crane_list_accounts(tree->call->client, LIST_ACCOUNTS__KIND__ASSOCIATIONS, NULL, rows,
                             error))
        return false;
    for (guint i = 0; i < rows->len; i++) {
        const AssociationRow *row = rows->pdata[i];
        json_object *line = g_hash_table_lookup(tree->by_id, GUINT_TO_POINTER(row->own->id));
        if (line)
            put_limits(line, row->effective->limits, row->effective->n_limits);
    }
    return true;
}

static bool list_qos(const WebCall *call, json_object *list, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (!crane_list_accounts(call->client, LIST_ACCOUNTS__KIND__QOS, NULL, rows, error))
        return false;
    for (guint i = 0; i < rows->len; i++) {
        const Qos *qos = rows->pdata[i];
        if (qos->removed)
            continue;
        json_object *entry = add_entry(list);
        put_text(entry, "name", qos->name);
        put_number(entry, "priority", qos->priority);
        put_limits(entry, qos->limits, qos->n_limits);
    }
    return true;
}

/* Usage may be of somebody who is in no account, or no longer. */
static json_object *line_for(const struct tree *tree, const UsageKey *key)
{
    json_object *line = g_hash_table_lookup(tree->by_id, GUINT_TO_POINTER(key->association));
    if (line)
        return line;
    const char *user = viewer_user_name(tree->call->viewer, key->uid);
    line = g_hash_table_lookup(tree->by_name, name_of(tree, key->account, user));
    if (line)
        return line;
    line = add_line(tree, key->account, user, NULL);
    json_object *account = g_hash_table_lookup(tree->by_name, key->account);
    g_hash_table_insert(tree->parent_of, line,
                        account ? account : g_hash_table_lookup(tree->by_name, "root"));
    return line;
}

static void charge(const struct tree *tree, const UsageSums__Sum *sum)
{
    for (size_t i = 0; i < G_N_ELEMENTS(measures); i++) {
        if (g_ascii_strcasecmp(sum->key->tres, measures[i].tres) != 0)
            continue;
        for (json_object *line = line_for(tree, sum->key); line;
             line = g_hash_table_lookup(tree->parent_of, line)) {
            double before = json_object_get_double(json_object_object_get(line, measures[i].key));
            put_real(line, measures[i].key, before + (double)sum->amount / HOUR);
        }
    }
}

/* Shares and limits are worth showing even while accounting does not answer. */
static void add_usage(const struct tree *tree, uint64_t start, uint64_t end)
{
    g_autoptr(GError) error = NULL;
    SumUsage query = SUM_USAGE__INIT;
    query.start = (int64_t)start;
    query.end = (int64_t)end;
    const UsageSums *sums = crane_sum_usage(tree->call->client, &query, tree->call->arena, &error);
    for (size_t i = 0; sums && i < sums->n_sums; i++)
        charge(tree, sums->sums[i]);
    put_flag(tree->call->answer, "is_partial", sums && sums->partial);
    put_text(tree->call->answer, "problem", sums ? "" : error->message);
}

static void list_weights(const ClusterView *cluster, json_object *list)
{
    for (size_t i = 0; i < cluster->n_partitions; i++) {
        const PartitionConfig *config = cluster->partitions[i]->config;
        if (config->hidden && !cluster->caller_is_operator)
            continue;
        json_object *entry = add_entry(list), *weights = put_list(entry, "weights");
        put_text(entry, "partition", config->name);
        for (size_t at = 0; at < config->n_billing_weights; at++) {
            json_object *weight = add_entry(weights);
            put_text(weight, "name", config->billing_weights[at]->name);
            put_real(weight, "weight", config->billing_weights[at]->weight);
        }
    }
}

bool web_list_accounts(WebCall *call, GError **error)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) parent_of = g_hash_table_new(NULL, NULL);
    struct tree tree = {call, put_list(call->answer, "lines"), by_id, by_name, parent_of};
    uint64_t start, end;
    if (!call_number(call, "start", UINT32_MAX, &start, error) ||
        !call_number(call, "end", UINT32_MAX, &end, error) || !add_shares(&tree, error) ||
        !add_limits(&tree, error))
        return false;
    add_usage(&tree, start, end);
    list_weights(call->viewer->cluster, put_list(call->answer, "prices"));
    return list_qos(call, put_list(call->answer, "qos"), error);
}
