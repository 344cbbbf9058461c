/* The states of partitions, and nodes that are out of service. */
#include <pwd.h>
#include <string.h>

#include "compat/slurm/migrate/move.h"

enum {
    OUTAGES_AT_ONCE = 1000
};

static bool set_state(const struct move *move, const Commands *commands, const char *partition,
                      const char *state, GError **error)
{
    return commands_run(commands, move->arena,
                        WORDS_OF("scontrol", "update",
                                 arena_printf(move->arena, "PartitionName=%s", partition),
                                 arena_printf(move->arena, "State=%s", state)),
                        error);
}

static char **list_partitions(const struct move *move, const Commands *commands, GError **error)
{
    char *text =
        commands_run(commands, move->arena,
                     WORDS_OF("scontrol", "--all", "--oneliner", "show", "partition"), error);
    return text ? lines_of(move->arena, text) : NULL;
}

static const char *state_among(Arena *arena, char **lines, const char *partition)
{
    while (*lines && !g_str_equal(line_value(arena, *lines, "PartitionName"), partition))
        lines++;
    return *lines ? line_value(arena, *lines, "State") : NULL;
}

static bool note_partition(struct move *move, const char *line, char **own, GError **error)
{
    char *name = line_value(move->arena, line, "PartitionName");
    char *state = line_value(move->arena, line, "State");
    const char *own_state = state_among(move->arena, own, name);
    if (!*name || g_key_file_has_key(move->notes->keys, NOTES_PARTITIONS, name, NULL))
        return true;
    if (!own_state)
        move_say("  Partition %s is not in slurm.conf, so Crane lacks it.", name);
    g_key_file_set_string(move->notes->keys, NOTES_PARTITIONS, name, state);
    return !own_state || g_str_equal(state, own_state) ||
           set_state(move, move->crane, name, state, error);
}

/* Slurm then takes no new job and starts none, so it uses up no more ids. */
bool move_close_partitions(struct move *move, GError **error)
{
    char **lines = list_partitions(move, move->slurm, error);
    char **own = lines ? list_partitions(move, move->crane, error) : NULL;
    bool is_good = own;
    for (char **line = lines; is_good && *line; line++)
        is_good = note_partition(move, *line, own, error);
    is_good = is_good && notes_save_number(move->notes, "closed", true, error);
    for (char **line = lines; is_good && *line; line++) {
        char *name = line_value(move->arena, *line, "PartitionName");
        if (!*name || g_str_equal(line_value(move->arena, *line, "State"), "INACTIVE"))
            continue;
        move_say("Partition %s: Slurm takes and starts no more jobs in it.", name);
        is_good = set_state(move, move->slurm, name, "INACTIVE", error);
    }
    return is_good;
}

bool move_reopen_partitions(struct move *move, GError **error)
{
    g_auto(GStrv) names = g_key_file_get_keys(move->notes->keys, NOTES_PARTITIONS, NULL, NULL);
    char **lines = list_partitions(move, move->slurm, error);
    for (char **name = names; lines && name && *name; name++) {
        g_autofree char *state =
            g_key_file_get_string(move->notes->keys, NOTES_PARTITIONS, *name, NULL);
        if (!state_among(move->arena, lines, *name))
            continue;
        if (!set_state(move, move->slurm, *name, state, error))
            return false;
        move_say("Partition %s: it is %s again in Slurm.", *name, state);
    }
    return lines;
}

/* A node that is only silent may have had its slurmd stopped, so that it can join Crane. */
static UpdateNodes__Change outage_of(const struct table_row *row)
{
    const char *state = cell(row, "StateComplete");
    if (g_str_has_prefix(cell(row, "Reason"), "Not responding") || strstr(state, "invalid"))
        return UPDATE_NODES__CHANGE__KEEP;
    if (g_str_has_prefix(state, "down"))
        return UPDATE_NODES__CHANGE__DOWN;
    return strstr(state, "drain")  ? UPDATE_NODES__CHANGE__DRAIN
           : strstr(state, "fail") ? UPDATE_NODES__CHANGE__FAIL
                                   : UPDATE_NODES__CHANGE__KEEP;
}

static Import__Outage *read_outage(Arena *arena, const struct table_row *row)
{
    Import__Outage *outage = arena_message(arena, &import__outage__descriptor);
    const struct passwd *user = getpwnam(cell(row, "User"));
    outage->node = cell(row, "NodeList");
    outage->change = outage_of(row);
    outage->reason = cell(row, "Reason");
    outage->uid = user ? user->pw_uid : 0;
    outage->time = cell_number(row, "TimeStamp");
    return outage;
}

static GHashTable *list_own_nodes(const struct move *move)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < move->conf->cluster->n_nodes; i++)
        g_hash_table_add(names, move->conf->cluster->nodes[i]->name);
    return names;
}

/* An outage is moved once, so that a node that has been resumed in Crane stays so. */
static bool is_new_outage(const struct move *move, const Import__Outage *outage)
{
    GKeyFile *keys = move->notes->keys;
    if (!outage->change ||
        g_key_file_get_int64(keys, NOTES_OUTAGES, outage->node, NULL) == outage->time + 1)
        return false;
    g_key_file_set_int64(keys, NOTES_OUTAGES, outage->node, outage->time + 1);
    return true;
}

bool move_outages(struct move *move, GError **error)
{
    static const char *const columns[] = {"NodeList",  "StateComplete", "User",
                                          "TimeStamp", "Reason",        NULL};
    g_autoptr(GHashTable) own = list_own_nodes(move);
    Import import = IMPORT__INIT;
    struct table table;
    bool is_good = commands_squeue_or_sinfo(move->slurm, move->arena, WORDS_OF("sinfo", "--Node"),
                                            columns, &table, error);
    for (size_t i = 0; is_good && i < table.n_rows; i++) {
        Import__Outage *outage = read_outage(move->arena, &table.rows[i]);
        if (!g_hash_table_contains(own, outage->node) || !is_new_outage(move, outage))
            continue;
        move_say("Node %s stays out of service: %s", outage->node, outage->reason);
        arena_append(move->arena, &import, outages, outage);
        is_good = move_send(move, &import, OUTAGES_AT_ONCE, error);
    }
    return is_good && move_send(move, &import, 1, error) && notes_save(move->notes, error);
}
