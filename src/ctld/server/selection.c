#include "ctld/server/selection.h"

#include <string.h>

#include "ctld/policy/limits.h"
#include "ctld/policy/rights.h"
#include "proto/status.h"

/* One turn of the loop does no more than this. */
enum {
    PAGE_RECORDS = 1024,
    PAGE_SCANNED = 32768,
    SHORT_PAGE_SCANNED = 4096,
    MAX_NAME_PART_BYTES = 256,
    MAX_FILTER_NAMES = 1024, /* of each kind but jobs */
    MAX_FILTER_JOBS = 1 << 20,
};

struct matcher {
    const struct server *server;
    const struct caller *caller;
    const JobFilter *filter;
    GHashTable *named;    /* id to the range set of its tasks, or to NULL for all of it */
    GHashTable *nodes;    /* set */
    GPtrArray *concealed; /* partitions' names */
};

bool selection_may_see(const struct server *server, const struct caller *caller,
                       const struct job *job)
{
    return !server->state->cluster->policy->private_jobs || caller->uid == job->uid ||
           caller_manages(caller, job);
}

static const struct job *first_task_in(const struct array *array, struct ranges tasks)
{
    for (size_t i = 0; i < tasks.count; i += 2) {
        GTreeNode *found = g_tree_lower_bound(array->records, GUINT_TO_POINTER(tasks.bounds[i]));
        if (found && GPOINTER_TO_UINT(g_tree_node_key(found)) <= tasks.bounds[i + 1])
            return g_tree_node_value(found);
    }
    g_autoptr(GArray) pending = ranges_intersect(tasks, RANGES_OF(array->pending));
    return pending->len ? array->rest : NULL;
}

/* "+0", the first component of a heterogeneous job, is the whole of any other. */
static const struct job *find_component(const struct state *state, const JobRef *ref)
{
    const struct job *job = state_job(state, ref->id + ref->component - 1);
    return job && job->component + 1U == ref->component ? job : NULL;
}

const struct job *selection_find(const struct server *server, const struct caller *caller,
                                 const JobRef *ref)
{
    if (ref && ref->component) {
        const struct job *job = find_component(server->state, ref);
        return job && selection_may_see(server, caller, job) ? job : NULL;
    }
    const struct array *array = ref ? state_array(server->state, ref->id) : NULL;
    const struct job *job = ref && !ref->n_tasks ? state_job(server->state, ref->id) : NULL;
    if (array && !job && ranges_are_valid(RANGES(ref, tasks)))
        job = first_task_in(array, ref->n_tasks ? RANGES(ref, tasks) : RANGES_OF(array->tasks));
    return job && selection_may_see(server, caller, job) ? job : NULL;
}

static bool is_listed(const char *name, char *const *names, size_t count, bool ignore_case)
{
    for (size_t i = 0; i < count; i++) {
        if ((ignore_case ? g_ascii_strcasecmp : strcmp)(name, names[i]) == 0)
            return true;
    }
    return !count;
}

static bool matches_state(const JobFilter *filter, const struct job *job)
{
    if (!filter->states && !filter->completing && !filter->configuring)
        return true;
    return (filter->completing && job->progress.completing) ||
           (filter->configuring && job_is_configuring(job)) ||
           (filter->states & (1U << job->progress.state));
}

static bool matches_user(const JobFilter *filter, const struct job *job)
{
    for (size_t i = 0; i < filter->n_uids; i++) {
        if (filter->uids[i] == job->uid)
            return true;
    }
    return !filter->n_uids;
}

static bool matches_partitions(const struct matcher *matcher, const struct job *job)
{
    const JobFilter *filter = matcher->filter;
    const GPtrArray *concealed = matcher->concealed;
    if (!filter->n_partitions && !concealed->len)
        return true;
    char *const *names = job->placement ? &job->placement->partition : job_spec(job)->partitions;
    for (size_t i = 0; i < (job->placement ? 1 : job_spec(job)->n_partitions); i++) {
        if (is_listed(names[i], filter->partitions, filter->n_partitions, false) &&
            !(concealed->len &&
              is_listed(names[i], (char **)concealed->pdata, concealed->len, false)))
            return true;
    }
    return false;
}

static bool matches_licences(const JobFilter *filter, const Resources *resources)
{
    for (size_t i = 0; i < resources->n_licences; i++) {
        if (is_listed(resources->licences[i]->name, filter->licences, filter->n_licences, false))
            return true;
    }
    return !filter->n_licences;
}

static bool matches_nodes(const struct matcher *matcher, const struct job *job)
{
    if (!matcher->nodes || !job->placement)
        return !matcher->nodes;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    state_collect_nodes(matcher->server->state, job->placement->allocation->nodes, nodes);
    for (size_t i = 0; i < nodes->len; i++) {
        if (g_hash_table_contains(matcher->nodes, nodes->pdata[i]))
            return true;
    }
    return false;
}

static bool has_reservation(const struct job *job, const JobFilter *filter)
{
    const Resources *asked = job_spec(job)->resources;
    for (size_t i = 0; i < asked->n_reservations; i++) {
        if (is_listed(asked->reservations[i], filter->reservations, filter->n_reservations, false))
            return true;
    }
    return is_listed(job->placement ? job->placement->reservation : "", filter->reservations,
                     filter->n_reservations, false);
}

static bool matches(const struct matcher *matcher, const struct job *job)
{
    const JobFilter *filter = matcher->filter;
    bool fold = filter->ignore_case;
    if (!matches_state(filter, job) || !matches_user(filter, job) ||
        !selection_may_see(matcher->server, matcher->caller, job))
        return false;
    const JobSpec *spec = job_spec(job);
    if (filter->scriptless && spec->kind == JOB_SPEC__KIND__SCRIPT)
        return false;
    return (!filter->n_names || is_listed(job_name(job), filter->names, filter->n_names, fold)) &&
           (!*filter->name_part || strcasestr(job_name(job), filter->name_part)) &&
           is_listed(spec->account, filter->accounts, filter->n_accounts, fold) &&
           is_listed(spec->qos, filter->qos, filter->n_qos, fold) && has_reservation(job, filter) &&
           is_listed(spec->wckey, filter->wckeys, filter->n_wckeys, false) &&
           (!filter->n_licences || matches_licences(filter, spec->resources)) &&
           matches_partitions(matcher, job) && matches_nodes(matcher, job);
}

static bool is_named(const struct matcher *matcher, const struct job *job, Arena *arena,
                     struct ranges *some)
{
    uint32_t array = job->array ? job->array->info.id : 0;
    void *tasks = NULL;
    if (job->id != array &&
        g_hash_table_lookup_extended(matcher->named, GUINT_TO_POINTER(job->id), NULL, &tasks) &&
        !tasks)
        return true;
    if (!array ||
        !g_hash_table_lookup_extended(matcher->named, GUINT_TO_POINTER(array), NULL, &tasks))
        return false;
    if (!tasks || !job_is_array_rest(job))
        return !tasks || ranges_contain(RANGES_OF((GArray *)tasks), job->task);
    struct ranges pending = RANGES_OF(job->array->pending);
    g_autoptr(GArray) both = ranges_intersect(RANGES_OF((GArray *)tasks), pending);
    if (both->len && ranges_size(RANGES_OF(both)) < ranges_size(pending))
        *some = (struct ranges){arena_memdup(arena, both->data, both->len * sizeof(uint32_t)),
                                both->len};
    return both->len;
}

static void free_tasks(void *tasks)
{
    if (tasks)
        g_array_unref(tasks);
}

static void normalise_tasks(void *id G_GNUC_UNUSED, void *tasks, void *arg G_GNUC_UNUSED)
{
    if (tasks)
        ranges_normalise(tasks);
}

/* Adds the components that it names, and returns whether that is all that it means. */
static bool index_components(const struct state *state, const JobRef *ref, GHashTable *named)
{
    const struct job *job = ref->component ? find_component(state, ref) : state_job(state, ref->id);
    if (ref->component && job)
        g_hash_table_insert(named, GUINT_TO_POINTER(job->id), NULL);
    if (ref->component || ref->n_tasks || !job || job->component)
        return ref->component;
    for (uint32_t i = 1; i < job->components; i++)
        g_hash_table_insert(named, GUINT_TO_POINTER(job->id + i), NULL);
    return false;
}

static GHashTable *index_named(const struct state *state, const JobFilter *filter)
{
    GHashTable *named = g_hash_table_new_full(NULL, NULL, NULL, free_tasks);
    for (size_t i = 0; i < filter->n_jobs; i++) {
        const JobRef *ref = filter->jobs[i];
        void *id = GUINT_TO_POINTER(ref->id);
        void *tasks = NULL;
        if (index_components(state, ref, named))
            continue;
        if (!ref->n_tasks || !g_hash_table_lookup_extended(named, id, NULL, &tasks))
            g_hash_table_insert(named, id, ref->n_tasks ? ranges_copy(RANGES(ref, tasks)) : NULL);
        else if (tasks)
            g_array_append_vals(tasks, ref->tasks, ref->n_tasks);
    }
    g_hash_table_foreach(named, normalise_tasks, NULL);
    return named;
}

static gboolean add_task_id(void *index G_GNUC_UNUSED, void *job, void *ids)
{
    g_array_append_val(ids, ((struct job *)job)->id);
    return ((GArray *)ids)->len > PAGE_SCANNED;
}

static int compare_ids(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* The ids that the filter's jobs could mean, in order; NULL if a scan would be quicker. */
static GArray *named_ids(const struct matcher *matcher)
{
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint32_t));
    GHashTableIter named;
    void *key;
    g_hash_table_iter_init(&named, matcher->named);
    while (ids->len <= PAGE_SCANNED && g_hash_table_iter_next(&named, &key, NULL)) {
        uint32_t id = GPOINTER_TO_UINT(key);
        const struct array *array = state_array(matcher->server->state, id);
        g_array_append_val(ids, id);
        if (array)
            g_tree_foreach(array->records, add_task_id, ids);
    }
    g_array_sort(ids, compare_ids);
    return ids->len <= PAGE_SCANNED ? g_steal_pointer(&ids) : NULL;
}

/* Likewise, if only jobs that hold one node can pass. */
static GArray *tenant_ids(const struct matcher *matcher)
{
    const JobFilter *filter = matcher->filter;
    const uint32_t holding = 1U << JOB_STATE__RUNNING | 1U << JOB_STATE__SUSPENDED;
    if (!matcher->nodes || g_hash_table_size(matcher->nodes) != 1 || !filter->states ||
        (filter->states & ~holding) || filter->completing || filter->configuring)
        return NULL;
    GArray *ids = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GList) nodes = g_hash_table_get_keys(matcher->nodes);
    FOR_EACH_TENANT (tenant, (const struct node *)nodes->data)
        g_array_append_val(ids, tenant->job->id);
    g_array_sort(ids, compare_ids);
    return ids;
}

/* The first candidate at or after an id. */
static const struct job *candidate(const struct state *state, const GArray *ids, size_t *at,
                                   uint64_t from)
{
    if (!ids)
        return job_table_from(state->jobs, from);
    for (; *at < ids->len; ++*at) {
        uint32_t id = g_array_index(ids, uint32_t, *at);
        if (id >= from && state_job(state, id))
            return state_job(state, id);
    }
    return NULL;
}

/* The last at or before one. */
static const struct job *candidate_below(const struct state *state, const GArray *ids, size_t *at,
                                         uint32_t from)
{
    if (!ids)
        return job_table_down_from(state->jobs, from);
    for (; *at < ids->len; ++*at) {
        uint32_t id = g_array_index(ids, uint32_t, ids->len - 1 - *at);
        if (id <= from && state_job(state, id))
            return state_job(state, id);
    }
    return NULL;
}

/* A listing is bound by memory, since each part of a job leads to the next. */
static void fetch_ahead(const struct state *state, uint32_t id, int way)
{
    const struct job *far = state_job(state, id + 24 * way);
    const struct job *nearer = state_job(state, id + 16 * way);
    const struct job *nearest = state_job(state, id + 8 * way);
    if (far) {
        __builtin_prefetch(&far->submission);
        __builtin_prefetch(&far->progress.state);
        __builtin_prefetch(&far->ticket);
    }
    if (nearer) {
        __builtin_prefetch(nearer->submission);
        __builtin_prefetch(&nearer->ticket->entries);
    }
    if (nearest) {
        __builtin_prefetch(&job_spec(nearest)->begin_time);
        __builtin_prefetch(nearest->ticket->entries);
    }
}

static void fill_page(const struct matcher *matcher, const ListJobs *list, Arena *arena,
                      struct selection *page)
{
    const struct state *state = matcher->server->state;
    g_autoptr(GArray) ids = matcher->named ? named_ids(matcher)
                            : list->most   ? tenant_ids(matcher)
                                           : NULL;
    size_t at = 0;
    size_t scanned = 0;
    size_t most = list->most ? MIN(list->most, PAGE_RECORDS) : PAGE_RECORDS;
    size_t most_scanned = list->most ? SHORT_PAGE_SCANNED : PAGE_SCANNED;
    bool down = list->newest_first;
    for (const struct job *job =
             down ? candidate_below(state, ids, &at, list->cursor ? list->cursor : UINT32_MAX)
                  : candidate(state, ids, &at, list->cursor);
         job; job = down ? candidate_below(state, ids, &at, job->id - 1)
                         : candidate(state, ids, &at, (uint64_t)job->id + 1)) {
        struct selected selected = {.id = job->id};
        fetch_ahead(state, job->id, down ? -1 : 1);
        if (page->count == most || scanned++ == most_scanned) {
            page->next = job->id;
            return;
        }
        if ((!matcher->named || is_named(matcher, job, arena, &selected.tasks)) &&
            matches(matcher, job)) {
            selected.without_leader =
                job->component && matcher->named &&
                !g_hash_table_contains(matcher->named, GUINT_TO_POINTER(job->id - job->component));
            page->records = arena_grow(arena, page->records, page->count, sizeof selected);
            page->records[page->count++] = selected;
        }
    }
}

static bool check_filter(const JobFilter *filter, GError **error)
{
    const size_t counts[] = {filter->n_uids,     filter->n_names, filter->n_partitions,
                             filter->n_accounts, filter->n_qos,   filter->n_reservations,
                             filter->n_licences, filter->n_wckeys};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        if (counts[i] > MAX_FILTER_NAMES)
            return refuse(error, STATUS__TOO_LARGE, "a list may have at most %d names",
                          MAX_FILTER_NAMES);
    }
    if (strlen(filter->name_part) > MAX_NAME_PART_BYTES)
        return refuse(error, STATUS__TOO_LARGE, "a part of a name may have at most %d bytes",
                      MAX_NAME_PART_BYTES);
    if (filter->n_jobs > MAX_FILTER_JOBS)
        return refuse(error, STATUS__TOO_LARGE, "at most %d jobs may be named", MAX_FILTER_JOBS);
    for (size_t i = 0; i < filter->n_jobs; i++) {
        if (!ranges_are_valid(RANGES(filter->jobs[i], tasks)))
            return refuse(error, STATUS__BAD_ARRAY, "the indices of job %u are malformed",
                          filter->jobs[i]->id);
    }
    return true;
}

static void add_to_set(struct node *node, void *set)
{
    g_hash_table_add(set, node);
}

bool selection_make(const struct server *server, const struct call *call, const JobFilter *filter,
                    uint32_t cursor, struct selection *selection, GError **error)
{
    ListJobs list = LIST_JOBS__INIT;
    list.filter = (JobFilter *)filter;
    list.cursor = cursor;
    return selection_list(server, call, &list, selection, error);
}

bool selection_list(const struct server *server, const struct call *call, const ListJobs *list,
                    struct selection *selection, GError **error)
{
    static const JobFilter everything = JOB_FILTER__INIT;
    const JobFilter *filter = list->filter ? list->filter : &everything;
    if (!check_filter(filter, error))
        return false;
    g_autoptr(GHashTable) named = filter->n_jobs ? index_named(server->state, filter) : NULL;
    g_autoptr(GHashTable) nodes = *filter->nodes ? g_hash_table_new(NULL, NULL) : NULL;
    g_autoptr(GPtrArray) concealed = g_ptr_array_new();
    if (nodes)
        state_visit_nodes(server->state, filter->nodes, add_to_set, nodes);
    for (size_t i = 0; filter->skip_hidden && i < server->state->partitions->len; i++) {
        const PartitionConfig *config =
            ((struct partition *)server->state->partitions->pdata[i])->config;
        if (!caller_is_operator(&call->caller) &&
            (config->hidden || !limits_admit_groups(config, &call->caller)))
            g_ptr_array_add(concealed, config->name);
    }
    *selection = (struct selection){0};
    fill_page(&(struct matcher){server, &call->caller, filter, named, nodes, concealed}, list,
              call->arena, selection);
    return true;
}
