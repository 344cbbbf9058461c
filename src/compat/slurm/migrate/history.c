/* Jobs that have ended, by windows of time: first those since the last run, and then back from the
 * oldest that has been moved. A window grows while it finds few jobs, so empty years cost little.
 */
#include <time.h>

#include "client/history.h"
#include "compat/slurm/migrate/move.h"
#include "compat/slurm/migrate/past_job.h"

#define ENDED_STATES "BF,CA,CD,DL,F,NF,OOM,PR,RQ,RS,TO"

enum {
    HOUR = 3600,
    DAY = 24 * HOUR,
    BEFORE_SLURM = 1000000000, /* 2001 */
    LATE_SECONDS = HOUR,       /* slurmdbd may hear of a job's end this much later */
    FEW_ROWS = 20000,
    MANY_ROWS = 200000,
    RECORDS_AT_ONCE = 1000,
    BYTES_AT_ONCE = 4 << 20,
    STEPS_IN_RECORD = 200,
};

struct window {
    int64_t from, to;
    size_t rows, jobs; /* results */
};

struct batch {
    const struct move *move;
    Arena *arena;
    Import import;
    size_t bytes;
};

/* Asking accounting waits until it has read them, so the journal never runs far ahead. */
static bool send_batch(struct batch *batch, GError **error)
{
    bool any = batch->import.n_past_jobs;
    batch->bytes = 0;
    return !any || (move_send(batch->move, &batch->import, 1, error) &&
                    crane_ping_accounting(batch->move->client, error));
}

static bool add_job(struct batch *batch, const PastJob *past, GError **error)
{
    for (size_t first = 0; !first || first < past->n_steps; first += STEPS_IN_RECORD) {
        PastJob part = *past;
        part.steps = past->n_steps ? past->steps + first : NULL;
        part.n_steps = MIN(past->n_steps - first, STEPS_IN_RECORD);
        ProtobufCBinaryData packed = arena_pack(batch->arena, &part.base);
        arena_append(batch->arena, &batch->import, past_jobs, packed);
        batch->bytes += packed.len;
        if ((batch->import.n_past_jobs >= RECORDS_AT_ONCE || batch->bytes > BYTES_AT_ONCE) &&
            !send_batch(batch, error))
            return false;
    }
    return true;
}

/* Slurm's copy of a job that was moved may since have been cancelled there. */
static bool is_a_copy(const struct move *move, const JobRow *row)
{
    return !row->start_time && notes_have_job(move->notes, NOTES_MOVED, row->id, NULL);
}

static char *time_text(Arena *arena, int64_t when)
{
    return arena_printf(arena, "uts%" G_GINT64_FORMAT, when);
}

static bool move_window(const struct move *move, struct window *window, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    struct batch batch = {move, arena, IMPORT__INIT, 0};
    struct table table;
    if (!commands_sacct(move->slurm, arena,
                        WORDS_OF("sacct", "--duplicates", "--state", ENDED_STATES, "--starttime",
                                 time_text(arena, window->from), "--endtime",
                                 time_text(arena, window->to)),
                        move_sacct_fields(move, past_job_columns), &table, error))
        return false;
    window->rows = table.n_rows;
    for (size_t at = 0; at < table.n_rows;) {
        const PastJob *past = past_job_read(move, arena, &table, &at);
        if (!past || is_a_copy(move, past->job->row))
            continue;
        window->jobs++;
        if (!add_job(&batch, past, error))
            return false;
    }
    return send_batch(&batch, error);
}

static void report(const struct window *window)
{
    g_autoptr(GDateTime) since = g_date_time_new_from_unix_local(window->from);
    g_autofree char *text = g_date_time_format(since, "%F %H:%M");
    move_say("History: %zu jobs, back to %s.", window->jobs, text);
}

static bool move_older(const struct move *move, GError **error)
{
    struct window window = {.from = notes_number(move->notes, "history_from")};
    for (int64_t length = DAY; window.from > BEFORE_SLURM;) {
        window.to = window.from;
        window.from = MAX(window.to - length, BEFORE_SLURM);
        if (!move_window(move, &window, error) ||
            !notes_save_number(move->notes, "history_from", window.from, error))
            return false;
        if (window.rows)
            report(&window);
        if (window.rows < FEW_ROWS)
            length *= window.rows ? 2 : 4;
        else if (window.rows > MANY_ROWS)
            length = MAX(length / 2, HOUR);
    }
    return true;
}

bool move_history(struct move *move, GError **error)
{
    int64_t now = time(NULL), last = notes_number(move->notes, "history_to");
    struct window window = {last - LATE_SECONDS, now + 1, .rows = 0};
    if (move->conf->cluster->policy->history->off)
        return true;
    if (!last)
        g_key_file_set_int64(move->notes->keys, NOTES_MOVE, "history_from", now + 1);
    else if (!move_window(move, &window, error))
        return false;
    else
        report(&window);
    return notes_save_number(move->notes, "history_to", now, error) && move_older(move, error);
}
