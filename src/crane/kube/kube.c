#include "crane/kube/kube.h"

#include <stdlib.h>

#include "compat/slurm/cli/cluster.h"
#include "compat/slurm/cli/print.h"

enum {
    SILENT_SECONDS = 15
};

const char *kube_side_name(Loan__Side side)
{
    return side == LOAN__SIDE__OURS     ? "crane"
           : side == LOAN__SIDE__THEIRS ? "kubernetes"
                                        : "hybrid";
}

GPtrArray *kube_list_shared(CraneClient *client, const char *nodes)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    GPtrArray *shared = g_ptr_array_new();
    if (!crane_list_nodes(client, nodes, rows, &error))
        cli_die(EXIT_FAILURE, "%s", error->message);
    for (size_t i = 0; i < rows->len; i++) {
        if (((const NodeRow *)rows->pdata[i])->loan)
            g_ptr_array_add(shared, rows->pdata[i]);
    }
    return shared;
}

const Borrower *kube_get_daemon(CraneClient *client)
{
    g_autoptr(GError) error = NULL;
    const Borrower *daemon = crane_get_borrower(client, &error);
    if (!daemon)
        cli_die(EXIT_FAILURE, "%s", error->message);
    return daemon;
}

char *kube_describe_outage(const Borrower *daemon)
{
    if (!*daemon->host)
        return g_strdup("cranekube has not reported to the controller: is it running?");
    if (daemon->silent_for >= SILENT_SECONDS)
        return g_strdup_printf("cranekube on %s has been silent for %u seconds", daemon->host,
                               daemon->silent_for);
    return *daemon->problem ? g_strdup_printf("cranekube on %s cannot follow %s: %s", daemon->host,
                                              daemon->server, daemon->problem)
                            : NULL;
}

char *kube_describe_wait(const NodeRow *row)
{
    bool leaves = row->loan->wanted == LOAN__SIDE__THEIRS && !row->loan->is_settled;
    if (*row->loan->problem || !leaves || (!row->jobs && !row->completing))
        return g_strdup(row->loan->problem);
    return row->jobs > 1 ? g_strdup_printf("waiting for %u jobs to end", row->jobs)
                         : g_strdup("waiting for a job to end");
}

int crane_kube(const struct options *options)
{
    const char *verb = options->operands[0];
    unsigned count = g_strv_length(options->operands);
    bool has_manner = options->force || options->kube.pins || options->kube.returns_at_once;
    bool shows = g_str_equal(verb, "status") && count == 1 && !has_manner;
    bool moves = g_str_equal(verb, "move") && count == 3 && !options->as_json;
    bool forgets = g_str_equal(verb, "forget") && count == 2 && !has_manner && !options->as_json;
    if (!shows && !moves && !forgets)
        cli_die(EXIT_MISUSE, "usage: crane kube status [--json], crane kube move NODES "
                             "crane|kubernetes|hybrid [--force] [--pin] [--no-wait], or crane kube "
                             "forget NODES");
    g_autoptr(CliCluster) cluster = cli_cluster_open(NULL);
    if (shows)
        return kube_status(cluster->client, options->as_json);
    return moves ? kube_move(cluster->client, options)
                 : kube_forget(cluster->client, options->operands[1]);
}
