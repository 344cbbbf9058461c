#include "survey.h"

#include "balance.h"
#include "bookings.h"
#include "moves.h"
#include "nodes.h"
#include "util/hostlist.h"
#include "util/log.h"
#include "util/message.h"

#define LEAST_PAUSE (SECONDS(1) / 20)

enum {
    MAX_JOBS_WEIGHED = 10000,
    MAX_JOBS_EXPLAINED = 1000,
    LONGEST_BALANCE_SECONDS = 15,
};

struct survey {
    struct errand errand;
    gint64 start;
    ReportLoans report;
    size_t n_moves;
    MoveNodes **moves;
    char *names;         /* NULL: all nodes */
    JobFilter explained; /* the guests that wait */
    bool balances;
    bool has_move;                    /* that is about to end */
    GPtrArray *nodes, *guests, *jobs; /* copies of rows */
    ClusterView *cluster;
};

static void *copy_row(const void *row, void *arg G_GNUC_UNUSED)
{
    return message_clone(row);
}

static GPtrArray *take_copies(GPtrArray *rows)
{
    GPtrArray *copies = g_ptr_array_copy(rows, copy_row, NULL);
    g_ptr_array_set_free_func(copies, g_free);
    g_ptr_array_set_size(rows, 0);
    return copies;
}

static bool read_backlog(struct survey *survey, CraneClient *client, GPtrArray *rows)
{
    JobFilter filter = JOB_FILTER__INIT;
    filter.states = 1 << JOB_STATE__PENDING;
    uint64_t fields = ROW_ID | ROW_REASON | ROW_TIMES | ROW_SPEC | ROW_CPUS | ROW_NODE_COUNT |
                      ROW_BIT(35); /* whole_nodes */
    if (!crane_list_first_jobs(client, &filter, fields, MAX_JOBS_WEIGHED, rows,
                               &survey->errand.error))
        return false;
    survey->jobs = take_copies(rows);
    survey->cluster = message_clone(crane_get_cluster(client, false, &survey->errand.error));
    return survey->cluster;
}

/* A move that the controller refuses has been overtaken by a job, or by a person. */
static bool run_survey(struct errand *errand, CraneClient *client)
{
    struct survey *survey = (struct survey *)errand;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (size_t i = 0; i < survey->n_moves; i++)
        crane_move_nodes(client, survey->moves[i], NULL);
    if (!crane_report_loans(client, &survey->report, &errand->error) ||
        !crane_list_nodes(client, survey->names, rows, &errand->error))
        return false;
    survey->nodes = take_copies(rows);
    if (survey->explained.n_jobs)
        crane_list_jobs(client, &survey->explained, ROW_ID | ROW_REASON, rows, NULL);
    survey->guests = take_copies(rows);
    return !survey->balances || read_backlog(survey, client, rows);
}

static void shared_destroy(void *data)
{
    struct shared_node *node = data;
    g_free(node->row);
    g_free(node);
}

static bool suit_alike(const struct shared_node *old, const struct shared_node *node)
{
    return old && old->kube == node->kube && shared_takes_guests(old) == shared_takes_guests(node);
}

static void take_nodes(struct bridge *bridge, GPtrArray *rows)
{
    g_autoptr(GPtrArray) old = bridge->shared;
    g_autoptr(GHashTable) old_by_name = bridge->shared_by_name;
    bridge->shared = g_ptr_array_new_with_free_func(shared_destroy);
    bridge->shared_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < rows->len; i++) {
        const NodeRow *row = rows->pdata[i];
        char *name = row->config->name;
        if (!row->loan && !g_hash_table_contains(bridge->settings->sides, name))
            continue;
        struct shared_node *node = g_new(struct shared_node, 1);
        *node = (struct shared_node){g_steal_pointer(&rows->pdata[i]),
                                     .kube = nodes_find_namesake(bridge, name)};
        g_ptr_array_add(bridge->shared, node);
        g_hash_table_insert(bridge->shared_by_name, name, node);
        bridge->nodes_epoch += !old || !suit_alike(g_hash_table_lookup(old_by_name, name), node);
    }
}

static void warn_of_unknown(void *name, void *side G_GNUC_UNUSED, void *known)
{
    if (!g_hash_table_contains(known, name))
        log_sparingly(LOG_LEVEL_WARNING,
                      "kubernetes.conf names %s, which is no node of Crane's yet", (char *)name);
}

static void balance(struct bridge *bridge, const struct survey *survey)
{
    struct backlog backlog = {survey->jobs, survey->cluster, g_get_real_time() / G_USEC_PER_SEC};
    g_autoptr(GPtrArray) to_crane = g_ptr_array_new();
    g_autoptr(GPtrArray) to_kubernetes = g_ptr_array_new();
    GPtrArray *moves[] = {[LOAN__SIDE__OURS] = to_crane, [LOAN__SIDE__THEIRS] = to_kubernetes};
    balance_plan(bridge, &backlog, moves);
    for (size_t side = 0; side < G_N_ELEMENTS(moves); side++) {
        for (size_t i = 0; i < moves[side]->len; i++)
            ((struct shared_node *)moves[side]->pdata[i])->is_wanted_elsewhere = true;
    }
    if (to_crane->len || to_kubernetes->len)
        bridge->survey_time = 0;
}

static void finish_survey(struct errand *errand, struct bridge *bridge)
{
    struct survey *survey = (struct survey *)errand;
    bridge->is_surveying = false;
    bridge->rest_time = bridge->now + CLAMP(bridge->now - survey->start, LEAST_PAUSE, SECONDS(1));
    if (errand->error) {
        log_debug("cannot survey the nodes: %s", errand->error->message);
        g_clear_pointer(&bridge->shared, g_ptr_array_unref); /* its report may have been taken */
        g_clear_pointer(&bridge->shared_by_name, g_hash_table_unref);
    } else {
        take_nodes(bridge, survey->nodes);
        if (!survey->names)
            g_hash_table_foreach(bridge->settings->sides, warn_of_unknown, bridge->shared_by_name);
        for (size_t i = 0; i < survey->guests->len; i++)
            bookings_explain(bridge, survey->guests->pdata[i]);
        if (survey->balances && bridge_is_informed(bridge))
            balance(bridge, survey);
        if (survey->report.n_entries || survey->n_moves || !survey->names)
            bridge->survey_time = 0;
    }
    g_clear_pointer(&survey->nodes, g_ptr_array_unref);
    g_clear_pointer(&survey->guests, g_ptr_array_unref);
    g_clear_pointer(&survey->jobs, g_ptr_array_unref);
    g_free(survey->cluster);
}

static void add_move(struct survey *survey, const char *node, Loan__Side side, Loan__Manner manner)
{
    Arena *arena = survey->errand.arena;
    MoveNodes *move = arena_message(arena, &move_nodes__descriptor);
    move->nodes = arena_strdup(arena, node);
    move->loan = arena_message(arena, &loan__descriptor);
    move->loan->wanted = side;
    move->loan->manner = manner;
    arena_append(arena, survey, moves, move);
}

/* The policy's move gives way to a pod that came just before the taint. */
static void add_moves(struct survey *survey, const struct shared_node *node, Loan *loan,
                      const Loan__Side *configured)
{
    const char *name = node->row->config->name;
    bool is_ours = loan->wanted == LOAN__SIDE__OURS;
    if (configured && *configured != loan->configured) {
        loan->configured = *configured;
        log_info("moving node %s, since its Side has changed", name);
        add_move(survey, name, loan->configured, LOAN__MANNER__DRAIN);
    } else if (node->is_wanted_elsewhere) {
        log_info("moving idle node %s to %s, where work waits", name, is_ours ? BORROWER : "Crane");
        add_move(survey, name, is_ours ? LOAN__SIDE__THEIRS : LOAN__SIDE__OURS,
                 LOAN__MANNER__IF_IDLE);
    } else if (loan->manner == LOAN__MANNER__IF_IDLE && is_ours &&
               loan->side == LOAN__SIDE__THEIRS && node->kube && moves_is_busy(node->kube)) {
        add_move(survey, name, LOAN__SIDE__THEIRS, LOAN__MANNER__IF_IDLE);
    }
}

static void add_node(struct bridge *bridge, struct survey *survey, const struct shared_node *node)
{
    Arena *arena = survey->errand.arena;
    const Loan *old = node->row->loan;
    const Loan__Side *configured =
        g_hash_table_lookup(bridge->settings->sides, node->row->config->name);
    Loan *loan = old ? moves_tend(bridge, node, arena) : moves_adopt(*configured, arena);
    if (old)
        add_moves(survey, node, loan, configured);
    survey->has_move |= !loan->is_settled && !*loan->problem && !node->row->jobs;
    if (old && message_equal(old, loan))
        return;
    ReportLoans__Entry *entry = arena_message(arena, &report_loans__entry__descriptor);
    entry->node = arena_strdup(arena, node->row->config->name);
    entry->loan = loan;
    arena_append(arena, &survey->report, entries, entry);
}

static gboolean count_booking(void *id, void *value, void *arg)
{
    const struct booking *booking = value;
    struct survey *survey = arg;
    Borrower *borrower = survey->report.borrower;
    bool waits = booking->row->state == JOB_STATE__PENDING;
    *(waits ? &borrower->waiting_guests : &borrower->running_guests) += booking->members->len;
    if (waits && survey->explained.n_jobs < MAX_JOBS_EXPLAINED) {
        JobRef *ref = arena_message(survey->errand.arena, &job_ref__descriptor);
        ref->id = GPOINTER_TO_UINT(id);
        arena_append(survey->errand.arena, &survey->explained, jobs, ref);
    }
    return false;
}

static void add_summary(const struct bridge *bridge, struct survey *survey)
{
    Borrower *borrower = arena_message(survey->errand.arena, &borrower__descriptor);
    const char *problem =
        bridge->pod_watch.problem ? bridge->pod_watch.problem : bridge->node_watch.problem;
    survey->report.borrower = borrower;
    borrower->host = (char *)g_get_host_name();
    borrower->server = (char *)bridge->settings->server;
    borrower->problem = arena_strdup(survey->errand.arena, problem ? problem : "");
    borrower->balances = bridge->settings->balance.is_on;
    g_tree_foreach(bridge->bookings, count_booking, survey);
    FOR_EACH_VALUE (struct pod, pod, bridge->unbound) {
        if (!pod->booking && !pod_is_leaving(pod))
            ++*(pod->is_ours ? &borrower->unfit_guests : &borrower->waiting_others);
    }
}

/* Those that are configured, whether Crane has them yet or not, and those that have loans. */
static char *list_names(const struct bridge *bridge, Arena *arena)
{
    g_autoptr(GString) list = g_string_new(bridge->settings->nodes);
    for (size_t i = 0; i < bridge->shared->len; i++) {
        const char *name = ((struct shared_node *)bridge->shared->pdata[i])->row->config->name;
        if (!g_hash_table_contains(bridge->settings->sides, name))
            g_string_append_printf(list, ",%s", name);
    }
    return arena_strdup(arena, list->str);
}

void survey_tend(struct bridge *bridge)
{
    const struct balance_rules *rules = &bridge->settings->balance;
    if (bridge->is_surveying || !bridge->knows_jobs || bridge->now < bridge->survey_time ||
        bridge->now < bridge->rest_time)
        return;
    struct survey *survey = errand_create(
        sizeof *survey, (struct errand){run_survey, finish_survey, .is_urgent = true});
    survey->start = bridge->now;
    report_loans__init(&survey->report);
    job_filter__init(&survey->explained);
    survey->report.session = bridge->cursor.session;
    survey->names = bridge->shared ? list_names(bridge, survey->errand.arena) : NULL;
    for (size_t i = 0; bridge_is_informed(bridge) && i < bridge->shared->len; i++) {
        struct shared_node *node = bridge->shared->pdata[i];
        struct kube_node *kube = nodes_find_namesake(bridge, node->row->config->name);
        bridge->nodes_epoch += kube != node->kube;
        node->kube = kube;
        add_node(bridge, survey, node);
    }
    add_summary(bridge, survey);
    survey->balances = rules->is_on && bridge->now >= bridge->balance_time;
    if (survey->balances)
        bridge->balance_time =
            bridge->now + SECONDS(MIN(rules->wait_seconds / 4, LONGEST_BALANCE_SECONDS));
    bridge->is_surveying = true;
    bridge->survey_time = bridge->now + SECONDS(1) / (survey->has_move ? 5 : 1);
    errands_send(bridge->errands, &survey->errand);
}
