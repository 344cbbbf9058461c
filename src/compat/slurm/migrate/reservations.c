/* Reservations go from one scontrol to the other, each once. */
#include <string.h>
#include <time.h>

#include "compat/slurm/migrate/move.h"

struct order {
    Arena *arena;
    const char *line; /* Slurm's */
    const char **words;
    size_t n_words;
};

static char *value_of(const struct order *order, const char *key)
{
    return line_value(order->arena, order->line, key);
}

static void add(struct order *order, const char *key, const char *value)
{
    if (*value)
        arena_append(order->arena, order, words, arena_printf(order->arena, "%s=%s", key, value));
}

/* One that has begun must keep its start if it recurs, or it would come late ever after. */
static bool recurs(const struct order *order)
{
    const char *flags = value_of(order, "Flags");
    return strstr(flags, "HOURLY") || strstr(flags, "DAILY") || strstr(flags, "WEEK");
}

static void add_time(struct order *order, const char *key)
{
    int64_t when = g_ascii_strtoll(value_of(order, key), NULL, 10);
    g_autoptr(GDateTime) local = g_date_time_new_from_unix_local(when);
    g_autofree char *text = local ? g_date_time_format(local, "%FT%T") : NULL;
    add(order, key, text && (when > time(NULL) || recurs(order)) ? text : "now");
}

/* The last two flags only describe how its nodes were given. */
static void add_flags(struct order *order)
{
    g_autoptr(GString) flags = g_string_new(NULL);
    for (char *rest = value_of(order, "Flags"), *flag; (flag = strsep(&rest, ","));) {
        if (*flag && !g_str_equal(flag, "SPEC_NODES") && !g_str_equal(flag, "ALL_NODES"))
            g_string_append_printf(flags, "%s%s", flags->len ? "," : "", flag);
    }
    add(order, "Flags", flags->str);
}

/* It keeps the nodes that it has, unless it is to replace them. */
static void add_nodes(struct order *order)
{
    const char *flags = value_of(order, "Flags"), *gres = strstr(value_of(order, "TRES"), "gres/");
    if (strstr(flags, "PART_NODES") || strstr(flags, "ALL_NODES"))
        add(order, "Nodes", "ALL");
    else if (strstr(flags, "REPLACE"))
        add(order, "NodeCnt", value_of(order, "NodeCnt"));
    else
        add(order, "Nodes", value_of(order, "Nodes"));
    if (strstr(order->line, " CoreIDs="))
        add(order, "CoreCnt", value_of(order, "CoreCnt"));
    add(order, "TRES", gres ? gres : "");
}

static const char *const *describe(Arena *arena, const char *line)
{
    static const char *const same[] = {"ReservationName", "Users",        "Groups",
                                       "Accounts",        "Licenses",     "Features",
                                       "PartitionName",   "MaxStartDelay"};
    struct order order = {arena, line, .n_words = 0};
    const char *comment = strstr(line, " Comment=");
    arena_append(arena, &order, words, "scontrol");
    arena_append(arena, &order, words, "create");
    for (size_t i = 0; i < G_N_ELEMENTS(same); i++)
        add(&order, same[i], value_of(&order, same[i]));
    add_time(&order, "StartTime");
    add_time(&order, "EndTime");
    add_flags(&order);
    add_nodes(&order);
    add(&order, "Comment", comment ? strchr(comment, '=') + 1 : "");
    arena_append(arena, &order, words, NULL);
    return order.words;
}

static bool is_among(const ReservationList *list, const char *name)
{
    for (size_t i = 0; i < list->n_reservations; i++) {
        if (g_str_equal(list->reservations[i]->name, name))
            return true;
    }
    return false;
}

/* One that Crane refuses is tried again by the next run. */
static void move_one(struct move *move, const ReservationList *own, const char *line)
{
    g_autoptr(GError) error = NULL;
    char *name = line_value(move->arena, line, "ReservationName");
    if (!*name || g_key_file_has_key(move->notes->keys, NOTES_RESERVATIONS, name, NULL))
        return;
    if (!is_among(own, name) &&
        !commands_run(move->crane, move->arena, describe(move->arena, line), &error)) {
        move_say("Reservation %s is not moved: %s", name, error->message);
        return;
    }
    move_say("Reservation %s is moved.", name);
    g_key_file_set_boolean(move->notes->keys, NOTES_RESERVATIONS, name, true);
}

bool move_reservations(struct move *move, GError **error)
{
    const ReservationList *own = crane_list_reservations(move->client, error);
    char *text =
        own ? commands_run(move->slurm, move->arena,
                           WORDS_OF("scontrol", "--oneliner", "show", "reservation"), error)
            : NULL;
    for (char **line = text ? lines_of(move->arena, text) : NULL; line && *line; line++)
        move_one(move, own, *line);
    return text && notes_save(move->notes, error);
}
