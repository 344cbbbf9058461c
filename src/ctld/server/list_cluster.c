/* Nodes, partitions, licences and settings, as commands see them. */
#include <string.h>
#include <unistd.h>

#include "ctld/policy/backfill/forecast.h"
#include "ctld/policy/backfill/licences.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/limits.h"
#include "ctld/policy/nodes.h"
#include "ctld/policy/place/calendar.h"
#include "ctld/policy/place/fabric.h"
#include "ctld/policy/place/fit.h"
#include "ctld/policy/rights.h"
#include "ctld/server/handlers.h"
#include "ctld/server/plugins.h"
#include "ctld/state/loans.h"
#include "ctld/state/usage.h"
#include "model/site.h"
#include "proto/status.h"
#include "util/log.h"

enum {
    PAGE_NODES = 1024
};

static void count_gres(NodeRow *row, const GresGrant *grant, Arena *arena)
{
    int at = usage_gres_index(row->config, grant);
    if (at < 0)
        return;
    GresGrant *used = row->used_gres[at];
    g_autoptr(GArray) devices = ranges_copy(RANGES(used, devices));
    ranges_add_all(devices, RANGES(grant, devices));
    used->count += grant->count;
    used->devices = arena_memdup(arena, devices->data, devices->len * sizeof(uint32_t));
    used->n_devices = devices->len;
    for (size_t i = 0; i < MIN(used->n_fractions, grant->n_fractions); i++)
        used->fractions[i]->parts += grant->fractions[i]->parts;
}

static void fill_use(NodeRow *row, const struct node *node, Arena *arena)
{
    g_autoptr(GArray) slots = ranges_create(); /* several jobs may have one */
    for (size_t i = 0; i < node->config->n_gres; i++)
        arena_append(arena, row, used_gres, usage_empty_grant(node->config->gres[i], arena));
    FOR_EACH_TENANT (tenant, node) {
        const struct job *job = tenant->job;
        row->completing = row->completing || job->progress.completing;
        if (job->progress.completing)
            continue;
        row->jobs++;
        if (job->progress.state == JOB_STATE__RUNNING)
            ranges_add_all(slots, RANGES(tenant->share, slots));
        row->used_memory_mib += tenant->share->memory_mib;
        for (size_t i = 0; i < tenant->share->n_gres; i++)
            count_gres(row, tenant->share->gres[i], arena);
        if (job->placement->owns_nodes) {
            row->owned = true;
            row->owner_uid = job->uid;
        }
    }
    row->used_cpus = (uint32_t)ranges_size(RANGES_OF(slots)) * node_cpus_per_slot(node->config);
}

static NodeRow__State state_of(const NodeStatus *status)
{
    if (status->future || status->down)
        return status->future ? NODE_ROW__STATE__FUTURE : NODE_ROW__STATE__DOWN;
    return status->registered || status->power ? NODE_ROW__STATE__UP : NODE_ROW__STATE__UNKNOWN;
}

static void fill_reservation(NodeRow *row, const struct policy *policy, const struct node *node)
{
    FOR_EACH_HOLDING (holding, policy->seats->holdings) {
        const Reservation *reservation = holding->reservation;
        if (calendar_next(reservation, policy->now).from > policy->now ||
            !ranges_contain(RANGES_OF(holding->nodes), seat_of(policy->seats, node)->position))
            continue;
        row->reservation = reservation->name;
        row->in_maintenance =
            row->in_maintenance || reservation_is(reservation, RESERVATION_MAINTENANCE);
    }
}

static void fill_power(NodeRow *row, const NodeStatus *status, Arena *arena)
{
    row->power = status->power;
    row->reboot = status->reboot;
    row->wants_down = status->wants_down;
    row->wants_up = status->wants_up;
    row->after_reboot = status->after_reboot;
    row->is_mapped = status->is_mapped;
    if (!*status->host)
        return;
    row->config = arena_memdup(arena, row->config, sizeof *row->config);
    row->config->host = status->host;
    row->config->address = status->address;
}

static char *describe_closure(const Loan *loan, Arena *arena)
{
    const char *how = loan->side == loan->wanted           ? "lent to"
                      : loan->wanted == LOAN__SIDE__THEIRS ? "moving to"
                                                           : "leaving";
    return arena_printf(arena, "%s %s", how, loan->borrower);
}

static void fill_loan(NodeRow *row, const struct node *node, Arena *arena)
{
    const NodeConfig *config = node->config;
    row->loan = node->status->loan;
    if (loan_closes_node(row->loan)) {
        row->drain = true;
        row->reason_time = *row->reason ? row->reason_time : row->loan->since;
        row->reason = *row->reason ? row->reason : describe_closure(row->loan, arena);
        return;
    }
    row->used_cpus = MIN(row->used_cpus + node_lent_slots(node) * node_cpus_per_slot(config),
                         node_usable_slots(config) * node_cpus_per_slot(config));
    row->used_memory_mib = MIN(row->used_memory_mib + row->loan->memory_mib, config->memory_mib);
    for (size_t i = 0; i < config->n_gres; i++) {
        if (node_lends_gres(node, i))
            row->used_gres[i]->count = config->gres[i]->count;
    }
}

static NodeRow *node_row(const struct server *server, const struct node *node, Arena *arena)
{
    const struct seats *seats = server->policy->seats;
    const struct presence *presence = nodes_presence(server->policy, node);
    const NodeStatus *status = node->status;
    NodeRow *row = arena_message(arena, &node_row__descriptor);
    row->config = node->config;
    row->state = state_of(status);
    row->drain = status->drain;
    row->failing = status->failing;
    row->invalid = status->invalid;
    row->responding = presence->responding;
    row->blocked =
        seats->fabric && fabric_leaf(seats->fabric, seat_of(seats, node)->position)->owners;
    row->reason = status->reason;
    row->reason_uid = status->reason_uid;
    row->reason_time = status->reason_time;
    row->resume_time = status->resume_time;
    row->last_busy = node->last_busy;
    row->machine = presence->machine;
    fill_power(row, status, arena);
    fill_use(row, node, arena);
    if (status->loan)
        fill_loan(row, node, arena);
    fill_reservation(row, server->policy, node);
    row->planned = !*row->reservation && node_free_slots(node) &&
                   forecast_needs_seat(server->policy, seat_of(seats, node));
    for (uint32_t i = 0; i < seats->partitions->len; i++) {
        if (ranges_contain(RANGES_OF((GArray *)seats->partitions->pdata[i]),
                           seat_of(seats, node)->position))
            arena_append(arena, row, partitions, i);
    }
    return row;
}

bool handle_list_nodes(struct server *server, struct call *call, GError **error)
{
    const ListNodes *list = call->request->list_nodes;
    if (server->state->cluster->policy->private_nodes && !caller_is_operator(&call->caller))
        return refuse(error, STATUS__NOT_ADMIN,
                      "this cluster shows its nodes only to administrators");
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    state_collect_nodes(server->state, list->nodes, named);
    nodes_sort_unique(named);
    const GPtrArray *nodes = *list->nodes ? named : server->state->nodes;
    NodePage *page = arena_message(call->arena, &node_page__descriptor);
    uint32_t at = list->cursor;
    for (; at < nodes->len && page->n_rows < PAGE_NODES; at++)
        arena_append(call->arena, page, rows, node_row(server, nodes->pdata[at], call->arena));
    page->next = at < nodes->len ? at : 0;
    call->reply.result_case = REPLY__RESULT_NODES;
    call->reply.nodes = page;
    return true;
}

static void add_to_totals(PartitionRow *row, const NodeConfig *node, Arena *arena)
{
    row->node_count++;
    row->cpus += node->cpus;
    row->memory_mib += node->memory_mib;
    for (size_t i = 0; i < node->n_gres; i++) {
        const GresConfig *gres = node->gres[i];
        size_t at = 0;
        while (at < row->n_gres && (strcmp(row->gres[at]->name, gres->name) != 0 ||
                                    strcmp(row->gres[at]->type, gres->type) != 0))
            at++;
        if (at == row->n_gres)
            arena_append(arena, row, gres, usage_empty_grant(gres, arena));
        row->gres[at]->count += gres->count;
    }
}

static void count_totals(struct server *server)
{
    const GPtrArray *partitions = server->state->partitions;
    arena_clear(server->totals_arena);
    server->totals = arena_new(server->totals_arena, PartitionRow, partitions->len + 1);
    for (size_t i = 0; i < partitions->len; i++) {
        const struct partition *partition = partitions->pdata[i];
        partition_row__init(&server->totals[i]);
        server->totals[i].config = partition->config;
        for (size_t n = 0; n < partition->nodes->len; n++)
            add_to_totals(&server->totals[i],
                          ((const struct node *)partition->nodes->pdata[n])->config,
                          server->totals_arena);
    }
}

static void list_partitions(struct server *server, const struct call *call, ClusterView *view)
{
    if (server->state->cluster->policy->private_partitions && !caller_is_operator(&call->caller))
        return;
    if (!server->totals)
        count_totals(server);
    for (size_t i = 0; i < server->state->partitions->len; i++) {
        PartitionRow *row = arena_memdup(call->arena, &server->totals[i], sizeof *row);
        row->open_to_caller = limits_admit_groups(row->config, &call->caller);
        arena_append(call->arena, view, partitions, row);
    }
}

static void list_licences(const struct policy *policy, ClusterView *view, Arena *arena)
{
    const struct state *state = policy->state;
    for (size_t i = 0; i < state->licences->len; i++) {
        const struct licence *licence = &g_array_index(state->licences, struct licence, i);
        if (licence->shared && !licence->shared->granted)
            continue;
        LicenceRow *row = arena_message(arena, &licence_row__descriptor);
        row->name = (char *)licence->name;
        row->total = licence->total;
        row->used = licence->used;
        row->shared = (SharedLicence *)licence->shared;
        row->reserved = (uint32_t)licences_reserved(policy, licence->name);
        arena_append(arena, view, licences, row);
    }
}

bool handle_get_cluster(struct server *server, struct call *call, GError **error G_GNUC_UNUSED)
{
    const Cluster *cluster = server->state->cluster;
    ClusterView *view = arena_message(call->arena, &cluster_view__descriptor);
    view->name = cluster->name;
    view->policy = cluster->policy;
    view->launch = cluster->launch;
    if (call->request->get_cluster->with_topology)
        view->topology = cluster->topology;
    if (call->request->get_cluster->with_annex)
        view->annex = cluster->annex;
    list_partitions(server, call, view);
    list_licences(server->policy, view, call->arena);
    view->next_job_id = emit_next_job_id(server->policy);
    view->start_time = server->start_time;
    view->configured_time = server->state->configured_time;
    view->controller_host = site_this_host(call->arena);
    view->controller_version = PACKAGE_VERSION;
    view->controller_pid = (uint32_t)getpid();
    view->caller_is_admin = call->caller.is_admin;
    view->caller_is_operator = caller_is_operator(&call->caller);
    view->log_level = log_get_level();
    view->plugin = plugins_describe(server, call);
    view->journal_problem = server->journal_problem ? server->journal_problem : "";
    call->reply.result_case = REPLY__RESULT_CLUSTER;
    call->reply.cluster = view;
    return true;
}
