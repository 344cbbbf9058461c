/* The order of the steps. What takes longest comes first, while Slurm still serves its users. */
#include "compat/slurm/migrate/move.h"

#include <stdio.h>
#include <string.h>

#include "util/error.h"
#include "util/text.h"

void move_say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autoptr(GString) line = g_string_new(NULL);
    text_append_escaped(line, text);
    (void)puts(line->str);
    (void)fflush(stdout);
}

bool move_send(const struct move *move, Import *import, size_t least, GError **error)
{
    if (import->n_past_jobs + import->n_usage + import->n_outages < least)
        return true;
    bool is_sent = crane_import(move->client, import, error);
    import__init(import);
    return is_sent;
}

const char *const *move_sacct_fields(const struct move *move, const char *const *names)
{
    const char **known = arena_new(move->arena, const char *, g_strv_length((char **)names) + 1);
    for (size_t count = 0; *names; names++) {
        g_autofree char *name = g_ascii_strdown(*names, -1);
        if (g_strv_contains((const char *const *)move->sacct_fields, name))
            known[count++] = *names;
    }
    return known;
}

static const char *setting_of(char **lines, const char *key)
{
    for (; *lines; lines++) {
        const char *rest = g_str_has_prefix(*lines, key) ? *lines + strlen(key) : "";
        if (*rest == ' ')
            return rest + strspn(rest, " =");
    }
    return "";
}

bool move_survey(struct move *move, GError **error)
{
    char *text =
        commands_run(move->slurm, move->arena, WORDS_OF("scontrol", "show", "config"), error);
    if (!text)
        return false;
    char **lines = lines_of(move->arena, text);
    Import import = IMPORT__INIT;
    uint64_t next = g_ascii_strtoull(setting_of(lines, "NEXT_JOB_ID"), NULL, 10);
    if (!next || next > UINT32_MAX)
        return fail(error, "Slurm's scontrol shows no NEXT_JOB_ID");
    import.last_job_id = (uint32_t)next - 1;
    move->has_database = strstr(setting_of(lines, "AccountingStorageType"), "slurmdbd");
    return move_send(move, &import, 0, error);
}

static bool learn_fields(struct move *move, GError **error)
{
    char *text = commands_run(move->slurm, move->arena, WORDS_OF("sacct", "--helpformat"), error);
    if (!text)
        return false;
    g_autofree char *lower = g_ascii_strdown(text, -1);
    move->sacct_fields =
        lines_of(move->arena, g_strdelimit(arena_strdup(move->arena, lower), " ", '\n'));
    return true;
}

static bool check_crane_is_empty(const struct move *move, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (notes_number(move->notes, "closed"))
        return true;
    return crane_list_jobs(move->client, &(JobFilter)JOB_FILTER__INIT, ROW_ID, rows, error) &&
           (!rows->len || fail(error,
                               "Crane has had jobs of its own, whose ids may be Slurm's too: run "
                               "\"crane down --cancel\", move %s away, and run this again",
                               move->conf->site->state_dir));
}

static bool move_records(struct move *move, GError **error)
{
    if (!move->has_database) {
        move_say("Slurm has no slurmdbd, so there are no accounts, usage or history to move.");
        return true;
    }
    return learn_fields(move, error) &&
           (notes_number(move->notes, "closed") || move_accounts(move, error)) &&
           move_learn_ids(move, error) &&
           (notes_number(move->notes, "closed") || move_history(move, error));
}

static bool move_the_rest(struct move *move, bool is_first, GError **error)
{
    return !move->has_database || (move_history(move, error) && move_usage(move, error) &&
                                   (!is_first || move_compare_accounts(move, error)));
}

static bool take_steps(struct move *move, GError **error)
{
    bool is_first = !notes_number(move->notes, "rounds");
    return check_crane_is_empty(move, error) && move_survey(move, error) &&
           move_records(move, error) && move_close_partitions(move, error) &&
           move_survey(move, error) && move_outages(move, error) &&
           move_reservations(move, error) && move_queue(move, error) &&
           move_the_rest(move, is_first, error);
}

bool move_cluster(struct move *move, GError **error)
{
    g_autoptr(GHashTable) ids = move->ids = g_hash_table_new(g_str_hash, g_str_equal);
    Notes *notes = move->notes;
    if (!take_steps(move, error))
        return false;
    g_key_file_set_int64(notes->keys, NOTES_MOVE, "running", (int64_t)move->running);
    return notes_save_number(notes, "rounds", notes_number(notes, "rounds") + 1, error);
}
