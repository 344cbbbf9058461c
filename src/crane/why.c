/* crane why: why a job waits or how it ended, and what would help.
 *
 * The controller says what a waiting job lacks. The rest comes from the listings that any user may
 * ask for, so it shows nothing that PrivateData hides. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compat/slurm/cli/cluster.h"
#include "compat/slurm/cli/print.h"
#include "compat/slurm/syntax/job_ref.h"
#include "crane/verbs.h"
#include "crane/why/inquiry.h"
#include "model/job.h"
#include "util/ranges.h"
#include "util/text.h"

enum {
    MAX_GROUPS = 20,
    MAX_ID_BYTES = 200,
};

/* A job, or the tasks of an array that stand alike. The first speaks for all. */
struct group {
    const JobRow *first;
    GArray *tasks;
};

static void group_clear(void *group)
{
    g_array_unref(((struct group *)group)->tasks);
}

static bool stand_alike(const JobRow *a, const JobRow *b)
{
    static const Outcome none = OUTCOME__INIT;
    const Outcome *x = a->outcome ? a->outcome : &none, *y = b->outcome ? b->outcome : &none;
    return !a->components && a->state == b->state && a->completing == b->completing &&
           a->reason == b->reason && x->exit_code == y->exit_code && x->signal == y->signal &&
           x->fault == y->fault;
}

static struct group *group_for(GArray *groups, const JobRow *row)
{
    for (size_t i = 0; i < groups->len; i++)
        if (stand_alike(g_array_index(groups, struct group, i).first, row))
            return &g_array_index(groups, struct group, i);
    struct group group = {row, ranges_create()};
    g_array_append_val(groups, group);
    return &g_array_index(groups, struct group, groups->len - 1);
}

static void group_add(struct group *group, const JobRow *row, const JobRef *ref)
{
    if (row->array_id && !row->n_pending_tasks)
        ranges_add(group->tasks, row->task, row->task);
    struct ranges pending = RANGES(row, pending_tasks);
    g_autoptr(GArray) named =
        ranges_intersect(pending, ref->n_tasks ? RANGES(ref, tasks) : pending);
    ranges_add_all(group->tasks, RANGES_OF(named));
}

static int compare_groups(const void *a, const void *b)
{
    const GArray *x = ((const struct group *)a)->tasks, *y = ((const struct group *)b)->tasks;
    uint32_t left = x->len ? g_array_index(x, uint32_t, 0) : 0;
    uint32_t right = y->len ? g_array_index(y, uint32_t, 0) : 0;
    return (left > right) - (left < right);
}

static GPtrArray *list_ref(Viewer *viewer, const JobRef *ref, uint64_t fields)
{
    JobFilter filter = JOB_FILTER__INIT;
    filter.jobs = (JobRef *[]){(JobRef *)ref};
    filter.n_jobs = 1;
    return why_list_jobs(viewer, &filter, fields);
}

/* An array may be huge, so this lists only what tells its tasks apart. */
static GArray *find_groups(Viewer *viewer, const JobRef *ref)
{
    g_autoptr(GPtrArray) rows =
        list_ref(viewer, ref, ROW_ID | ROW_STATE | ROW_REASON | ROW_OUTCOME);
    GArray *groups = g_array_new(false, false, sizeof(struct group));
    g_array_set_clear_func(groups, group_clear);
    for (size_t i = 0; i < rows->len; i++)
        group_add(group_for(groups, rows->pdata[i]), rows->pdata[i], ref);
    g_array_sort(groups, compare_groups);
    return groups;
}

/* The group's name, or its first member's. */
static JobRef *group_ref(Arena *arena, const struct group *group, bool first_only)
{
    JobRef *ref = arena_message(arena, &job_ref__descriptor);
    const JobRow *first = group->first;
    ref->id = group->tasks->len ? first->array_id : first->id - first->component;
    ref->component = first->components ? first->component + 1 : 0;
    ranges_lend(ref, tasks, RANGES_OF(group->tasks));
    if (first_only && ref->n_tasks) {
        ref->tasks =
            arena_memdup(arena, (uint32_t[]){*ref->tasks, *ref->tasks}, 2 * sizeof(uint32_t));
        ref->n_tasks = 2;
    }
    return ref;
}

static char *ref_text(Arena *arena, const JobRef *ref)
{
    g_autoptr(GString) text = g_string_new(NULL);
    slurm_job_ref_format(ref, text);
    return arena_strdup(arena, text->str);
}

static const char *id_for_commands(Arena *arena, const struct group *group)
{
    const char *all = ref_text(arena, group_ref(arena, group, false));
    g_autoptr(GString) word = g_string_new(NULL);
    text_append_shell_word(
        word, strlen(all) <= MAX_ID_BYTES ? all : ref_text(arena, group_ref(arena, group, true)));
    return arena_strdup(arena, word->str);
}

static void print_heading(Arena *arena, const struct group *group, const JobRow *row)
{
    const char *id = ref_text(arena, group_ref(arena, group, false));
    uint64_t count = ranges_size(RANGES_OF(group->tasks));
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s %.*s%s (", count > 1 ? "Each job of" : "Job", MAX_ID_BYTES, id,
                    strlen(id) > MAX_ID_BYTES ? "...]" : "");
    text_append_escaped(line, row->name);
    if (count > 1)
        g_string_append_printf(line, ", %" PRIu64 " tasks", count);
    g_string_append_printf(line, ") %s.", why_state(row));
    if (count > 1 && row->state != JOB_STATE__PENDING)
        g_string_append_printf(line,
                               " For example, %s:", ref_text(arena, group_ref(arena, group, true)));
    (void)puts(line->str);
}

static void explain_group(Arena *arena, Viewer *viewer, const struct group *group)
{
    g_autoptr(GPtrArray) rows =
        list_ref(viewer, group_ref(arena, group, true), ROW_ALL | ROW_EXPLANATION);
    if (!rows->len)
        return;
    g_autoptr(GString) causes = g_string_new(NULL);
    g_autoptr(GString) remedies = g_string_new(NULL);
    struct inquiry inquiry = {.arena = arena,
                              .viewer = viewer,
                              .id = id_for_commands(arena, group),
                              .causes = causes,
                              .remedies = remedies};
    const JobRow *row = rows->pdata[0];
    job_view_init(&inquiry.job, viewer, row);
    if (row->state == JOB_STATE__PENDING)
        why_explain_waiting(&inquiry);
    else
        why_explain_started(&inquiry);
    why_explain_form(&inquiry);
    why_explain_prediction(&inquiry);
    print_heading(arena, group, row);
    printf("%s%s%s", causes->str, remedies->len ? "What would help:\n" : "", remedies->str);
}

static void report_unknown(Viewer *viewer, const JobRef *ref, const char *text)
{
    const Policy *policy = viewer->cluster->policy;
    JobRef whole = JOB_REF__INIT;
    whole.id = ref->id;
    g_autoptr(GPtrArray) others = list_ref(viewer, &whole, ROW_ID);
    if (others->len)
        cli_error("job %u has no such task as %s, or has forgotten it", ref->id, text);
    else if (ref->id >= viewer->cluster->next_job_id || ref->id < policy->first_job_id)
        cli_error("there is no job %s: the next job will be %u", text,
                  viewer->cluster->next_job_id);
    else
        cli_error("job %s is forgotten: jobs are kept for %u seconds after they end (MinJobAge)%s",
                  text, policy->min_job_age,
                  policy->private_jobs ? "; or it is another user's (PrivateData)" : "");
}

static bool explain(Arena *arena, Viewer *viewer, const char *text)
{
    const JobRef *ref = slurm_job_ref_parse(arena, text);
    g_autoptr(GArray) groups = find_groups(viewer, ref);
    if (!groups->len)
        report_unknown(viewer, ref, text);
    for (size_t i = 0; i < MIN(groups->len, MAX_GROUPS); i++) {
        if (i)
            (void)putchar('\n');
        explain_group(arena, viewer, &g_array_index(groups, struct group, i));
    }
    if (groups->len > MAX_GROUPS)
        printf(g_array_index(groups, struct group, 0).first->components
                   ? "\nIt has %u more components: ask about one as %u+OFFSET.\n"
                   : "\nOther tasks stand in %u more ways: ask about one as %u_INDEX.\n",
               groups->len - MAX_GROUPS, ref->id);
    return groups->len > 0;
}

/* LSF writes a task as 12[3]. */
static char *respell(Arena *arena, char *operand)
{
    int digits = (int)strspn(operand, "0123456789");
    char *text = operand[digits] == '['
                     ? arena_printf(arena, "%.*s_%s", digits, operand, operand + digits)
                     : operand;
    if (!slurm_job_ref_parse(arena, text))
        cli_die(EXIT_MISUSE, "\"%s\" is not a job's id, such as 12, 12_3 or 12_[1-4]", operand);
    return text;
}

int crane_why(const struct options *options)
{
    g_autoptr(Arena) arena = arena_create();
    for (char **operand = options->operands; *operand; operand++)
        *operand = respell(arena, *operand);
    g_autoptr(CliCluster) cluster = cli_cluster_open(NULL);
    if (options->user)
        why_act_for(cluster->client, options->user);
    g_autoptr(Viewer) viewer = viewer_create(cluster->client, cluster->site);
    g_autoptr(GError) error = NULL;
    if (!viewer_load_cluster(viewer, &error))
        cli_die(EXIT_FAILURE, "%s", error->message);
    bool all_found = true;
    for (char **operand = options->operands; *operand; operand++) {
        if (operand > options->operands)
            (void)putchar('\n');
        all_found &= explain(arena, viewer, *operand);
    }
    return all_found ? EXIT_SUCCESS : EXIT_FAILURE;
}
