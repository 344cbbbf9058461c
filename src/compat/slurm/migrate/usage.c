/* The decayed usage of associations and QOS, which ranks jobs and counts against limits. */
#include <string.h>

#include "compat/slurm/migrate/move.h"

/* The dials beside those of TRES: see Meter. */
#define USAGE_DIAL "usage"
#define WALL_DIAL "wall"

enum {
    SETS_AT_ONCE = 1000
};

static char *key_of(const char *account, const char *user, const char *partition)
{
    g_autofree char *key = g_strjoin("\n", account, user, partition, NULL);
    return g_ascii_strdown(key, -1);
}

static uint32_t look_up(const struct move *move, const char *account, const char *user,
                        const char *partition)
{
    g_autofree char *key = key_of(account, user, partition);
    return GPOINTER_TO_UINT(g_hash_table_lookup(move->ids, key));
}

static void learn(struct move *move, const char *account, const char *user, const char *partition,
                  uint32_t id)
{
    g_autofree char *key = key_of(account, user, partition);
    g_hash_table_insert(move->ids, arena_strdup(move->arena, key), GUINT_TO_POINTER(id));
}

/* A QOS is kept as the user of no account. */
bool move_learn_ids(struct move *move, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new(), qos = g_ptr_array_new();
    if (!crane_list_accounts(move->client, LIST_ACCOUNTS__KIND__ASSOCIATIONS, NULL, rows, error) ||
        !crane_list_accounts(move->client, LIST_ACCOUNTS__KIND__QOS, NULL, qos, error))
        return false;
    for (size_t i = 0; i < rows->len; i++) {
        const Association *own = ((const AssociationRow *)rows->pdata[i])->own;
        learn(move, own->account, own->user, own->partition, own->id);
    }
    for (size_t i = 0; i < qos->len; i++)
        learn(move, "", ((const Qos *)qos->pdata[i])->name, "", ((const Qos *)qos->pdata[i])->id);
    return true;
}

uint32_t move_association_id(const struct move *move, const char *account, const char *user,
                             const char *partition)
{
    uint32_t id = *account ? look_up(move, account, user, partition) : 0;
    return id || !*account ? id : look_up(move, account, user, "");
}

uint32_t move_qos_id(const struct move *move, const char *name)
{
    return look_up(move, "", name, "");
}

static void add_amount(Arena *arena, UsageSet *set, const char *name, double value)
{
    TresAmount *amount = arena_message(arena, &tres_amount__descriptor);
    amount->name = (char *)name;
    amount->value = value;
    if (value > 0)
        arena_append(arena, set, used, amount);
}

/* What is used stands in brackets after its limit: "N(12)". */
static double seconds_used(const char *minutes)
{
    const char *bracket = strchr(minutes, '(');
    return bracket ? 60 * g_ascii_strtod(bracket + 1, NULL) : 0;
}

static char *name_in(Arena *arena, const char *line, const char *key)
{
    char *value = line_value(arena, line, key);
    return strsep(&value, "(");
}

static UsageSet *read_usage(const struct move *move, const char *line)
{
    Arena *arena = move->arena;
    UsageSet *set = arena_message(arena, &usage_set__descriptor);
    bool of_qos = g_str_has_prefix(line, "QOS=");
    if (of_qos)
        set->qos = move_qos_id(move, name_in(arena, line, "QOS"));
    else if (g_str_has_prefix(line, "ClusterName="))
        set->association =
            look_up(move, line_value(arena, line, "Account"), name_in(arena, line, "UserName"),
                    line_value(arena, line, "Partition"));
    char *raw = line_value(arena, line, of_qos ? "UsageRaw" : "UsageRaw/Norm/Efctv");
    add_amount(arena, set, USAGE_DIAL, g_ascii_strtod(raw, NULL));
    add_amount(arena, set, WALL_DIAL, seconds_used(line_value(arena, line, "GrpWall")));
    for (char *rest = line_value(arena, line, "GrpTRESMins"), *item; (item = strsep(&rest, ","));) {
        char *name = strsep(&item, "=");
        add_amount(arena, set, name, item ? seconds_used(item) : 0);
    }
    return set;
}

bool move_usage(struct move *move, GError **error)
{
    char *text = commands_run(
        move->slurm, move->arena,
        WORDS_OF("scontrol", "--oneliner", "show", "assoc_mgr", "flags=assoc,qos"), error);
    Import import = IMPORT__INIT;
    size_t count = 0;
    for (char **line = text ? lines_of(move->arena, text) : NULL; line && *line; line++) {
        UsageSet *set = read_usage(move, *line);
        if (!set->n_used || !(set->association || set->qos))
            continue;
        arena_append(move->arena, &import, usage, set);
        count++;
        if (!move_send(move, &import, SETS_AT_ONCE, error))
            return false;
    }
    if (!text || !move_send(move, &import, 1, error))
        return false;
    move_say("Usage: of %zu associations and QOS.", count);
    return true;
}
