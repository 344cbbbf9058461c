/* The move is in the controller's journal once it is asked for, so this may be interrupted. */
#include <stdio.h>
#include <stdlib.h>

#include "compat/slurm/cli/print.h"
#include "crane/kube/kube.h"
#include "util/text.h"

#define POLL_US (G_USEC_PER_SEC / 4)

static void ask(CraneClient *client, const char *nodes, Loan *loan)
{
    g_autoptr(GError) error = NULL;
    MoveNodes move = MOVE_NODES__INIT;
    move.nodes = (char *)nodes;
    move.loan = loan;
    if (!crane_move_nodes(client, &move, &error))
        cli_die(EXIT_FAILURE, "%s%s", error->message,
                error->code == STATUS__BAD_NODE_STATE && loan
                    ? ": name it in kubernetes.conf, and start cranekube"
                    : "");
}

int kube_forget(CraneClient *client, const char *nodes)
{
    ask(client, nodes, NULL);
    return EXIT_SUCCESS;
}

static Loan__Side side_named(const char *name)
{
    for (Loan__Side side = LOAN__SIDE__OURS; side <= LOAN__SIDE__BOTH; side++) {
        if (!g_ascii_strcasecmp(name, kube_side_name(side)))
            return side;
    }
    cli_die(EXIT_MISUSE, "a side is crane, kubernetes or hybrid, not \"%s\"", name);
}

/* Those that may not be requeued are left for the second round, which cancels them. */
static void stop_jobs(CraneClient *client, const char *nodes)
{
    static const ActOnJobs__Action actions[] = {ACT_ON_JOBS__ACTION__REQUEUE,
                                                ACT_ON_JOBS__ACTION__CANCEL};
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    JobFilter filter = JOB_FILTER__INIT;
    ActOnJobs act = ACT_ON_JOBS__INIT;
    filter.nodes = (char *)nodes;
    filter.states = 1 << JOB_STATE__RUNNING | 1 << JOB_STATE__SUSPENDED;
    act.filter = &filter;
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        act.action = actions[i];
        act.cursor = 0;
        if (!crane_act_on_jobs(client, &act, results, &error))
            cli_die(EXIT_FAILURE, "%s", error->message);
    }
}

/* Says each thing about a node, or about the daemon, once. */
static void say(GHashTable *said, const char *subject, const char *text)
{
    g_autoptr(GString) line = g_string_new(NULL);
    if (!text || !*text || g_strcmp0(g_hash_table_lookup(said, subject), text) == 0)
        return;
    g_hash_table_insert(said, g_strdup(subject), g_strdup(text));
    text_append_escaped(line, text);
    printf("%s%s%s\n", subject, *subject ? ": " : "", line->str);
    (void)fflush(stdout);
}

static bool have_arrived(CraneClient *client, const char *nodes, Loan__Side side, GHashTable *said)
{
    g_autoptr(GPtrArray) rows = kube_list_shared(client, nodes);
    g_autofree char *arrived = g_strconcat("now ", kube_side_name(side), NULL);
    bool all = true;
    for (size_t i = 0; i < rows->len; i++) {
        const NodeRow *row = rows->pdata[i];
        g_autofree char *wait = kube_describe_wait(row);
        if (row->loan->wanted != side)
            cli_die(EXIT_FAILURE, "node %s has since been sent to %s", row->config->name,
                    kube_side_name(row->loan->wanted));
        say(said, row->config->name, row->loan->is_settled ? arrived : wait);
        all = all && row->loan->is_settled;
    }
    const Borrower *daemon = kube_get_daemon(client);
    g_autofree char *outage = kube_describe_outage(daemon);
    if (!all && outage && !g_hash_table_contains(said, ""))
        say(said, "", outage);
    return all;
}

int kube_move(CraneClient *client, const struct options *options)
{
    const char *nodes = options->operands[1];
    Loan loan = LOAN__INIT;
    loan.wanted = side_named(options->operands[2]);
    loan.manner = options->force ? LOAN__MANNER__FORCE : LOAN__MANNER__DRAIN;
    loan.is_pinned = options->kube.pins;
    ask(client, nodes, &loan);
    if (options->force && loan.wanted == LOAN__SIDE__THEIRS)
        stop_jobs(client, nodes);
    g_autoptr(GHashTable) said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    while (!options->kube.returns_at_once && !have_arrived(client, nodes, loan.wanted, said)) {
        crane_client_release_results(client);
        g_usleep(POLL_US);
    }
    return EXIT_SUCCESS;
}
