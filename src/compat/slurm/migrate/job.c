#include "compat/slurm/migrate/job.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>

#include "compat/slurm/migrate/remnants.h"
#include "compat/slurm/migrate/submit_line.h"
#include "compat/slurm/syntax/dependency.h"
#include "util/error.h"

#define WRAP_PREFACE "--wrap.\n\n"

enum {
    MAX_GROUPS = 1024
};

const char *const job_book_columns[] = {"JobIDRaw", "TimelimitRaw", "SubmitLine", "StdIn",
                                        "StdOut",   "StdErr",       NULL};

struct describer {
    const struct sources *sources;
    Arena *arena;
    struct recovery recovery;
    const char *doubt; /* the first */
};

static void doubt(struct describer *describer, const char *text)
{
    if (!describer->doubt)
        describer->doubt = text;
}

static bool is_forgotten(const struct sources *sources, uint32_t id)
{
    const Remnant *remnant = g_hash_table_lookup(sources->remnants, GUINT_TO_POINTER(id));
    return remnant && !(remnant->n_waiting || remnant->n_running || remnant->n_succeeded ||
                        remnant->n_failed || remnant->n_moved);
}

static void settle_term(struct describer *describer, Dependency__Term *term)
{
    const struct sources *sources = describer->sources;
    const struct queued *target = g_tree_lookup(sources->queue, GUINT_TO_POINTER(term->job));
    if (target && target->state == JOB_STATE__PENDING && target->id != queued_family(target)) {
        term->job = target->array_id;
        term->one_task = true;
        term->task = target->tasks.bounds[0];
    } else if (term->job && is_forgotten(sources, term->job)) {
        doubt(describer,
              arena_printf(describer->arena, "Slurm has forgotten how job %u ended", term->job));
    }
}

/* Crane's singleton knows only Crane's jobs. */
static void add_namesakes(struct describer *describer, const struct queued *job, GString *text)
{
    const GPtrArray *running = describer->sources->running;
    for (size_t i = 0; strstr(job->dependency, "singleton") && i < running->len; i++) {
        const struct queued *other = running->pdata[i];
        if (other->uid != job->uid || !g_str_equal(other->name, job->name))
            continue;
        if (strchr(job->dependency, '?'))
            doubt(describer, "its singleton would not wait for a job that runs under Slurm");
        else
            g_string_append_printf(text, ",afterany:%s",
                                   queued_name(describer->arena, other, other->tasks));
    }
}

static const char *dependency_of(struct describer *describer, const struct queued *job)
{
    Arena *arena = describer->arena;
    const char *plain = remnants_plain_dependency(arena, job->dependency);
    Dependency *dependency = slurm_dependency_parse(arena, plain);
    g_autoptr(GString) text = g_string_new(NULL);
    if (!dependency)
        doubt(describer, arena_printf(arena, "Crane has no such dependency as %.100s", plain));
    for (size_t i = 0; dependency && i < dependency->n_terms; i++)
        settle_term(describer, dependency->terms[i]);
    slurm_dependency_format(dependency, (ProtobufCBinaryData){0}, text);
    add_namesakes(describer, job, text);
    return remnants_plain_dependency(arena, text->str);
}

static bool add_part(struct describer *describer, uint32_t id, GError **error)
{
    const struct sources *sources = describer->sources;
    struct recovered_part part = {g_hash_table_lookup(sources->shown, GUINT_TO_POINTER(id)),
                                  g_tree_lookup(sources->queue, GUINT_TO_POINTER(id)),
                                  g_hash_table_lookup(sources->books, GUINT_TO_POINTER(id)), NULL};
    if (!part.shown || !part.queued || !shown_has(part.shown, "job_state", "PENDING") ||
        shown_number(part.shown, "priority") != 0)
        return fail(error, "Slurm has not held it");
    if (!part.books && part.queued->array_id)
        part.books = g_hash_table_lookup(sources->books, GUINT_TO_POINTER(part.queued->array_id));
    if (*shown_text(part.shown, "burst_buffer"))
        doubt(describer, "Crane has no burst buffers");
    part.dependency = dependency_of(describer, part.queued);
    arena_append(describer->arena, &describer->recovery, parts, part);
    return true;
}

static const char *wrapped_command(Arena *arena, const char *script)
{
    const char *start = strstr(script, WRAP_PREFACE);
    start = start ? start + strlen(WRAP_PREFACE) : "";
    return arena_strndup(arena, start, strlen(start) - g_str_has_suffix(start, "\n"));
}

static void find_arguments(struct describer *describer, const char *command, const char *text)
{
    Arena *arena = describer->arena;
    char **saved = g_hash_table_lookup(describer->sources->arguments,
                                       arena_printf(arena, "%s %s", command, text));
    struct {
        char **at;
        size_t n_at;
    } words = {0};
    for (char *rest = arena_strdup(arena, text); rest;)
        arena_append(arena, &words, at, strsep(&rest, " "));
    arena_append(arena, &words, at, NULL);
    describer->recovery.arguments = saved && g_str_equal(*saved, command) ? saved + 1 : words.at;
    if (words.n_at > 2 && describer->recovery.arguments == words.at)
        doubt(describer, "it is not known where each of its script's arguments ends");
}

static void read_submit_line(struct describer *describer)
{
    struct recovery *recovery = &describer->recovery;
    const struct recovered_part *part = recovery->parts;
    const struct table_row *books =
        part->books ? part->books : &(struct table_row){WORDS_OF(NULL), NULL};
    const char *texts[] = {wrapped_command(describer->arena, recovery->saved.script),
                           shown_text(part->shown, "name"),
                           shown_text(part->shown, "comment"),
                           shown_text(part->shown, "extra"),
                           shown_text(part->shown, "current_working_directory"),
                           cell(books, "StdIn"),
                           cell(books, "StdOut"),
                           cell(books, "StdErr"),
                           NULL};
    struct submit_clues clues = {shown_text(part->shown, "command"), texts};
    recovery->submit_line = cell(books, "SubmitLine");
    if (!*recovery->submit_line)
        doubt(describer, "Slurm's accounting lacks its command line");
    struct submit_line line = submit_line_split(describer->arena, recovery->submit_line, &clues);
    recovery->words = line.words;
    doubt(describer, line.doubt);
    if (line.arguments)
        find_arguments(describer, clues.command, line.arguments);
}

static Submit *recover(struct describer *describer, GError **error)
{
    g_autoptr(GError) first = NULL;
    Submit *submit = recover_job(describer->arena, &describer->recovery, &first);
    if (!submit) {
        doubt(describer, arena_strdup(describer->arena, first->message));
        describer->recovery.words = NULL;
        return recover_job(describer->arena, &describer->recovery, error);
    }
    ProtobufCBinaryData packed = submit->spec->annex;
    const SlurmAnnex *annex =
        arena_unpack(describer->arena, &slurm_annex__descriptor, packed.data, packed.len);
    if (annex && g_str_has_prefix(annex->distribution, "arbitrary"))
        doubt(describer, "the order of its nodes is not known");
    return submit;
}

/* The whole array gives each task its SLURM_ARRAY_TASK_COUNT and the like. */
static void describe_array(struct describer *describer, const struct queued *job,
                           Import__Job *import)
{
    Submit *submit = import->submit;
    g_autoptr(GArray) all =
        job->array_id ? ranges_copy(RANGES(submit, array_tasks)) : ranges_create();
    if (job->array_id)
        ranges_add_all(all, job->tasks);
    submit->n_array_tasks = all->len;
    submit->array_tasks = arena_memdup(describer->arena, all->data, all->len * sizeof(uint32_t));
    submit->array_throttle =
        (uint32_t)MAX(shown_number(describer->recovery.parts->shown, "array_max_tasks"), 0);
    import->array_id = job->array_id;
    import->is_task = job->is_task;
    ranges_lend(import, tasks, job->tasks);
}

/* Only a reservation asks for them. */
static void add_groups(Arena *arena, Import__Job *import)
{
    const struct passwd *user = *import->submit->spec->reservation ? getpwuid(import->uid) : NULL;
    gid_t gids[MAX_GROUPS];
    int count = MAX_GROUPS;
    if (!user || getgrouplist(user->pw_name, import->gid, gids, &count) < 0)
        return;
    for (int i = 0; i < count; i++) {
        const struct group *group = getgrgid(gids[i]);
        if (group)
            arena_append(arena, import, groups, arena_strdup(arena, group->gr_name));
    }
}

/* A doubtful job's owner may look it over, and release it. */
static void describe_hold(struct describer *describer, const struct queued *job,
                          Import__Job *import)
{
    const Notes *notes = describer->sources->move->notes;
    JobSpec *spec = import->submit->spec;
    import->held_by_admin = queued_was(notes, job, NOTES_WAS_ADMINS);
    import->submit->hold = describer->doubt || queued_was(notes, job, NOTES_WAS_OWNERS);
    if (describer->doubt && !*spec->admin_comment)
        spec->admin_comment =
            arena_printf(describer->arena, "held when it came from Slurm: %s", describer->doubt);
}

static Import__Job *describe(struct describer *describer, const struct queued *job, Submit *submit)
{
    const json_object *shown = describer->recovery.parts->shown;
    Import__Job *import = arena_message(describer->arena, &import__job__descriptor);
    import->id = job->id;
    import->uid = job->uid;
    import->gid = (uint32_t)shown_number(shown, "group_id");
    import->submit = submit;
    import->submit_time = shown_number(shown, "submit_time");
    import->eligible_time = submit->spec->begin_time ? 0 : job->eligible_time;
    import->attempt = (uint32_t)MAX(shown_number(shown, "restart_cnt"), 0);
    describe_array(describer, job, import);
    describe_hold(describer, job, import);
    add_groups(describer->arena, import);
    return import;
}

Import__Job *job_describe(const struct sources *sources, Arena *arena, const struct queued *job,
                          const char **doubted, GError **error)
{
    struct describer describer = {
        sources, arena, {sources->cluster, .arguments = (char *[]){NULL}}, NULL};
    for (uint32_t i = 0; i < MAX(job->components, 1); i++) {
        if (!add_part(&describer, job->id + i, error))
            return NULL;
    }
    if (!saved_read_job(arena, sources->move->slurm_state_dir, queued_family(job),
                        &describer.recovery.saved, error))
        return NULL;
    commands_prefer_crane(arena, describer.recovery.saved.environment);
    read_submit_line(&describer);
    Submit *submit = recover(&describer, error);
    *doubted = describer.doubt;
    return submit ? describe(&describer, job, submit) : NULL;
}
