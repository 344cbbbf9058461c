/* squeue's settings, turned into a filter for the controller. */
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/syntax/job_ref.h"
#include "compat/slurm/syntax/number.h"
#include "compat/slurm/syntax/user.h"
#include "compat/slurm/view/squeue/squeue.h"
#include "model/site.h"
#include "util/hostlist.h"
#include "util/ranges.h"

/* A list that is given and empty selects nothing. */
static void take_names(struct selection *selection, const char *list, char ***names, size_t *count)
{
    if (!list)
        return;
    g_auto(GStrv) items = report_split(list);
    *count = g_strv_length(items);
    *names = arena_new(selection->arena, char *, *count);
    for (size_t i = 0; i < *count; i++)
        (*names)[i] = arena_strdup(selection->arena, items[i]);
    selection->nothing |= *count == 0;
}

static _Noreturn void refuse_state(const char *name)
{
    g_autoptr(GString) names = g_string_new(NULL);
    slurm_append_state_names(names);
    cli_error("Invalid job state specified: %s", name);
    cli_error("Valid job states include: %s", names->str);
    cli_plain("%s", "");
    exit(1);
}

static struct state_set parse_states(const char *list)
{
    struct state_set set = {0};
    if (!g_ascii_strcasecmp(list, "all")) {
        state_set_add_all(&set);
        return set;
    }
    g_auto(GStrv) names = report_split(list);
    for (char **name = names; *name; name++) {
        if (!state_set_add(&set, *name))
            refuse_state(*name);
    }
    return set;
}

static void take_states(struct selection *selection)
{
    const struct squeue_settings *settings = selection->settings;
    const char *usual = settings->start ? "PD" : "PD,R,S,CG,SE";
    const char *list = settings->states ? settings->states : usual;
    struct state_set set = parse_states(settings->show_steps ? "R,S" : list);
    selection->states = set;
    selection->filter.states = set.states | (set.special_exit ? 1U << JOB_STATE__PENDING : 0);
    selection->filter.completing = set.completing;
    selection->filter.configuring = set.configuring;
    selection->nothing |= state_set_is_empty(set);
}

static void take_users(struct selection *selection)
{
    JobFilter *filter = &selection->filter;
    if (selection->settings->mine)
        arena_append(selection->arena, filter, uids, getuid());
    if (!selection->settings->users)
        return;
    g_auto(GStrv) names = report_split(selection->settings->users);
    for (char **name = names; *name; name++) {
        const struct passwd *user = slurm_user_find(*name);
        if (user) {
            arena_append(selection->arena, filter, uids, user->pw_uid);
        } else {
            cli_error("Invalid user: %s", *name);
            cli_plain("%s", "");
        }
    }
    selection->nothing |= filter->n_uids == 0;
}

static void free_ranges(void *ranges)
{
    if (ranges)
        g_array_unref(ranges);
}

/* A NULL in the table stands for the whole array. */
static void add_job(struct selection *selection, JobRef *ref)
{
    arena_append(selection->arena, &selection->filter, jobs, ref);
    void *id = GUINT_TO_POINTER(ref->id);
    if (!ref->n_tasks)
        g_hash_table_insert(selection->tasks, id, NULL);
    else if (!g_hash_table_contains(selection->tasks, id))
        g_hash_table_insert(selection->tasks, id, ranges_create());
    GArray *tasks = g_hash_table_lookup(selection->tasks, id);
    if (tasks)
        ranges_add_all(tasks, RANGES(ref, tasks));
}

/* As Slurm does, this passes over whatever follows an id. */
static void take_ids(struct selection *selection, const char *list, bool of_steps)
{
    for (const char *at = list + strspn(list, ","); *at; at += strspn(at, ",")) {
        const char *item = at;
        at += strspn(at, " ");
        JobRef *ref =
            (of_steps ? slurm_job_ref_scan : slurm_job_ref_scan_whole)(selection->arena, &at);
        size_t rest = strcspn(at, ",");
        int length = (int)(at + rest - item);
        if (!ref)
            cli_die(1, "Invalid job%s id: %.*s", of_steps ? "_step" : "", length, item);
        if (of_steps && *at != '.')
            cli_die(1, "Invalid job_step id: %.*s.??", length, item);
        const char *step = at + 1;
        uint32_t id = 0;
        if (!of_steps || step_id_scan(&step, &id)) {
            add_job(selection, ref);
            if (of_steps)
                arena_append(selection->arena, selection, steps, id);
        }
        at += rest;
    }
    selection->nothing |= selection->filter.n_jobs == 0;
}

/* Maps each node's name, and each host to the first node on it. */
static GHashTable *index_nodes(CraneClient *client)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (!crane_list_nodes(client, NULL, rows, &error)) {
        cli_print_refusal("slurm_load_node error", error);
        exit(1);
    }
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = rows->len; i-- > 0;) {
        const NodeConfig *node = ((const NodeRow *)rows->pdata[i])->config;
        g_hash_table_insert(names, node->host, node->name);
    }
    for (guint i = 0; i < rows->len; i++) {
        const NodeConfig *node = ((const NodeRow *)rows->pdata[i])->config;
        g_hash_table_insert(names, node->name, node->name);
    }
    return names;
}

static void take_nodes(struct selection *selection, CraneClient *client)
{
    const char *list = selection->settings->nodes;
    g_autoptr(GPtrArray) wanted = hostlist_expand(list, NULL);
    if (!wanted)
        cli_die(1, "'%s' invalid entry for --nodelist", list);
    g_autoptr(GHashTable) known = index_nodes(client);
    const char **names = arena_new(selection->arena, const char *, wanted->len);
    for (guint i = 0; i < wanted->len; i++) {
        const char *name = wanted->pdata[i];
        names[i] = g_hash_table_lookup(known, name);
        if (!names[i] && !g_ascii_strcasecmp(name, "localhost"))
            names[i] = g_hash_table_lookup(known, site_this_host(selection->arena));
        if (!names[i])
            cli_die(1, "Invalid node name %s", name);
    }
    g_autoptr(GString) folded = g_string_new(NULL);
    hostlist_fold(names, wanted->len, folded);
    selection->filter.nodes = arena_strdup(selection->arena, folded->str);
    selection->nothing |= wanted->len == 0;
}

/* These do not apply to steps. */
static void take_job_attributes(struct selection *selection)
{
    const struct squeue_settings *settings = selection->settings;
    JobFilter *filter = &selection->filter;
    take_names(selection, settings->accounts, &filter->accounts, &filter->n_accounts);
    take_names(selection, settings->licences, &filter->licences, &filter->n_licences);
    take_names(selection, settings->names, &filter->names, &filter->n_names);
    take_names(selection, settings->qos, &filter->qos, &filter->n_qos);
    take_names(selection, settings->reservations, &filter->reservations, &filter->n_reservations);
}

void selection_init(struct selection *selection, const struct squeue_settings *settings,
                    CliCluster *cluster)
{
    *selection = (struct selection){
        .arena = cluster->arena,
        .settings = settings,
        .filter = JOB_FILTER__INIT,
        .tasks = g_hash_table_new_full(NULL, NULL, NULL, free_ranges),
    };
    JobFilter *filter = &selection->filter;
    filter->ignore_case = true;
    filter->skip_hidden =
        !settings->report.all && !settings->only_state && !settings->jobs && !settings->partitions;
    if (settings->steps || settings->jobs)
        take_ids(selection, settings->steps ? settings->steps : settings->jobs, settings->steps);
    take_states(selection);
    take_users(selection);
    take_names(selection, settings->partitions, &filter->partitions, &filter->n_partitions);
    if (!settings->show_steps)
        take_job_attributes(selection);
    if (settings->nodes)
        take_nodes(selection, cluster->client);
}

void selection_clear(struct selection *selection)
{
    g_hash_table_unref(selection->tasks);
}
