/* QOS, accounts and users go from one sacctmgr to the other, in Slurm's own words. */
#include <string.h>
#include <unistd.h>

#include "compat/slurm/migrate/move.h"

#define QOS_KEYS                                                                                   \
    "Priority", "GraceTime", "PreemptExemptTime", "PreemptMode", "Flags", "UsageThreshold",        \
        "UsageFactor", "LimitFactor", "MinPrioThreshold", "GrpTRES", "GrpTRESMins",                \
        "GrpTRESRunMins", "GrpJobs", "GrpJobsAccrue", "GrpSubmitJobs", "GrpWall", "MaxTRESPerJob", \
        "MaxTRESPerNode", "MaxTRESMinsPerJob", "MaxWall", "MaxTRESPerUser", "MaxJobsPerUser",      \
        "MaxJobsAccruePerUser", "MaxSubmitJobsPerUser", "MaxTRESPerAccount",                       \
        "MaxTRESRunMinsPerAccount", "MaxTRESRunMinsPerUser", "MaxJobsPerAccount",                  \
        "MaxJobsAccruePerAccount", "MaxSubmitJobsPerAccount", "MinTRESPerJob", "Description"

/* Slurm's dump leaves these out. */
#define UNDUMPED_KEYS "MaxTRESRunMins", "MinPrioThreshold", "Comment"

static const char *const qos_keys[] = {QOS_KEYS, NULL};
static const char *const qos_columns[] = {"Name", "ID", "Preempt", QOS_KEYS, NULL};

/* Adds KEY=VALUE to the words for each key that the row sets. With none, it runs nothing. */
static bool modify(const struct move *move, const char *const *words, const struct table_row *row,
                   const char *const *keys, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    bool any = false;
    g_strv_builder_addv(builder, (const char **)words);
    g_strv_builder_add(builder, "set");
    for (; *keys; keys++) {
        if (*cell(row, *keys))
            g_strv_builder_add(builder,
                               arena_printf(move->arena, "%s=%s", *keys, cell(row, *keys)));
        any = any || *cell(row, *keys);
    }
    g_auto(GStrv) all = g_strv_builder_end(builder);
    return !any || commands_run(move->crane, move->arena, (const char *const *)all, error);
}

static bool modify_qos(const struct move *move, const struct table_row *row,
                       const char *const *keys, GError **error)
{
    char *name = arena_printf(move->arena, "name=%s", cell(row, "Name"));
    return modify(move, WORDS_OF("sacctmgr", "-i", "modify", "qos", "where", name), row, keys,
                  error);
}

static int compare_ids(const void *left, const void *right)
{
    int64_t a = cell_number(left, "ID"), b = cell_number(right, "ID");
    return (a > b) - (a < b);
}

/* All exist before any names those that it preempts. */
static bool move_qos(struct move *move, size_t *count, GError **error)
{
    struct table table;
    if (!commands_sacctmgr(move->slurm, move->arena, WORDS_OF("sacctmgr", "show", "qos"),
                           qos_columns, &table, error) ||
        !move_learn_ids(move, error))
        return false;
    if (table.n_rows)
        qsort(table.rows, table.n_rows, sizeof *table.rows, compare_ids);
    bool is_good = true;
    for (size_t i = 0; is_good && i < table.n_rows; i++) {
        char *name = cell(&table.rows[i], "Name"), *text = cell(&table.rows[i], "Description");
        if (g_str_equal(text,
                        "Normal QOS default")) /* both begin with it; sacctmgr would lower it */
            *text = '\0';
        is_good = (move_qos_id(move, name) ||
                   commands_run(move->crane, move->arena,
                                WORDS_OF("sacctmgr", "-i", "add", "qos", name), error)) &&
                  modify_qos(move, &table.rows[i], qos_keys, error);
    }
    for (size_t i = 0; is_good && i < table.n_rows; i++)
        is_good = modify_qos(move, &table.rows[i], WORDS_OF("Preempt"), error);
    *count = table.n_rows;
    return is_good;
}

static bool move_tree(const struct move *move, GError **error)
{
    const Site *site = move->conf->site;
    char *path = arena_printf(move->arena, "%s/migration-accounts.cfg", site->state_dir);
    char *file = arena_printf(move->arena, "file=%s", path);
    unlink(path);
    return commands_run(move->slurm, move->arena,
                        WORDS_OF("sacctmgr", "dump", site->cluster_name, file), error) &&
           commands_run(move->crane, move->arena, WORDS_OF("sacctmgr", "-i", "load", file), error);
}

static char *condition(const struct move *move, const char *key, const char *value)
{
    return arena_printf(move->arena, *value ? "%s=%s" : "%s=%s\"\"", key, value);
}

static bool move_undumped(const struct move *move, size_t *count, GError **error)
{
    static const char *const columns[] = {"Account", "User", "Partition", UNDUMPED_KEYS, NULL};
    struct table table;
    bool is_good =
        commands_sacctmgr(move->slurm, move->arena,
                          WORDS_OF("sacctmgr", "show", "association", "WOPLimits",
                                   condition(move, "cluster", move->conf->site->cluster_name)),
                          columns, &table, error);
    for (size_t i = 0; is_good && i < table.n_rows; i++) {
        const struct table_row *row = &table.rows[i];
        char *account = condition(move, "account", cell(row, "Account"));
        const char *const *words =
            *cell(row, "User") ? WORDS_OF("sacctmgr", "-i", "modify", "user", "where", account,
                                          condition(move, "name", cell(row, "User")),
                                          condition(move, "partition", cell(row, "Partition")))
                               : WORDS_OF("sacctmgr", "-i", "modify", "account", "where", account);
        is_good = modify(move, words, row, WORDS_OF(UNDUMPED_KEYS), error);
    }
    *count = table.n_rows;
    return is_good;
}

/* Releases before 24.05 have no such column, and fail. */
static bool move_account_flags(const struct move *move, GError **error)
{
    static const char *const columns[] = {"Account", "Flags", NULL};
    struct table table;
    bool is_good = true;
    commands_sacctmgr(move->slurm, move->arena, WORDS_OF("sacctmgr", "show", "account"), columns,
                      &table, NULL);
    for (size_t i = 0; is_good && i < table.n_rows; i++) {
        char *account = cell(&table.rows[i], "Account");
        if (strstr(cell(&table.rows[i], "Flags"), "UsersAreCoords") &&
            move_association_id(move, account, "", ""))
            is_good = commands_run(move->crane, move->arena,
                                   WORDS_OF("sacctmgr", "-i", "modify", "account", account, "set",
                                            "Flags=UsersAreCoords"),
                                   error);
    }
    return is_good;
}

bool move_accounts(struct move *move, GError **error)
{
    size_t qos, associations;
    if (!move_qos(move, &qos, error) || !move_tree(move, error) ||
        !move_undumped(move, &associations, error) || !move_learn_ids(move, error) ||
        !move_account_flags(move, error))
        return false;
    move_say("Accounts: %zu associations and %zu QOS.", associations, qos);
    return true;
}

/* Says which lines of the first one's listing the second lacks. */
static bool compare(const struct move *move, const Commands *first, const char *const *words,
                    GError **error)
{
    const Commands *second = first == move->slurm ? move->crane : move->slurm;
    char *given = commands_run(first, move->arena, words, error);
    char *other = given ? commands_run(second, move->arena, words, error) : NULL;
    if (!other)
        return false;
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **line = lines_of(move->arena, other); *line; line++)
        g_hash_table_add(known, *line);
    for (char **line = lines_of(move->arena, given); *line; line++) {
        if (!g_hash_table_contains(known, *line))
            move_say("  Only %s's sacctmgr shows this %s: %s",
                     first == move->slurm ? "Slurm" : "Crane", words[3], *line);
    }
    return true;
}

/* Slurm's database may also have the users of other clusters. */
bool move_compare_accounts(struct move *move, GError **error)
{
    char *cluster = condition(move, "cluster", move->conf->site->cluster_name);
    return compare(move, move->slurm, WORDS_OF("sacctmgr", "-nP", "show", "association", cluster),
                   error) &&
           compare(move, move->slurm, WORDS_OF("sacctmgr", "-nP", "show", "qos"), error) &&
           compare(move, move->slurm, WORDS_OF("sacctmgr", "-nP", "show", "resource"), error) &&
           compare(move, move->crane,
                   WORDS_OF("sacctmgr", "-nP", "show", "user", "format=User,AdminLevel"), error);
}
