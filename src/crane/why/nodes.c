/* The nodes that are out of service, and who can bring them back. */
#include "crane/why/inquiry.h"
#include "util/hostlist.h"

enum {
    MAX_NODES_NAMED = 5,
};

static bool is_switching(const NodeRow *node)
{
    return node->power == POWER__POWERING_DOWN || node->reboot == REBOOT__REBOOTING;
}

static bool is_in_service(const NodeRow *node)
{
    return node->state == NODE_ROW__STATE__UP && (node->responding || node->power) &&
           !is_switching(node) && !node->drain && !node->failing && !node->invalid;
}

static const char *describe_absence(const NodeRow *node)
{
    if (node->state == NODE_ROW__STATE__DOWN)
        return "down";
    if (node->state == NODE_ROW__STATE__FUTURE)
        return "not installed yet";
    if (is_switching(node))
        return node->power ? "powering down" : "rebooting";
    return node->drain || node->failing || node->invalid ? "drained" : "not responding";
}

static void say_unavailable(struct inquiry *inquiry, const GPtrArray *nodes)
{
    size_t count = 0;
    for (size_t i = 0; i < nodes->len; i++) {
        const NodeRow *node = nodes->pdata[i];
        if (is_in_service(node) || ++count > MAX_NODES_NAMED)
            continue;
        why_say(inquiry, "Node %s is %s%s%s.", node->config->name, describe_absence(node),
                *node->reason ? ": " : "", node->reason);
        if (is_switching(node))
            continue;
        if (node->loan && g_str_has_suffix(node->reason, node->loan->borrower))
            why_advise(inquiry, "Ask an administrator to run: crane kube move %s crane",
                       node->config->name);
        else if (node->responding || node->power)
            why_advise(inquiry,
                       "Ask an administrator to run: scontrol update NodeName=%s State=RESUME",
                       node->config->name);
        else if (inquiry->viewer->site->personal)
            why_advise(inquiry, "Start the agents that are missing: crane up");
        else
            why_advise(inquiry, "Ask an administrator to start craned on %s.", node->config->host);
    }
    if (count > MAX_NODES_NAMED)
        why_say(inquiry, "%zu more are out of service: sinfo -R lists them.",
                count - MAX_NODES_NAMED);
}

static GPtrArray *find_nodes(struct inquiry *inquiry, const char *list)
{
    GPtrArray *nodes = g_ptr_array_new();
    g_autoptr(GPtrArray) names = hostlist_expand(list, NULL);
    for (size_t i = 0; names && i < names->len; i++) {
        NodeRow *node = g_hash_table_lookup(why_nodes(inquiry->viewer), names->pdata[i]);
        if (node)
            g_ptr_array_add(nodes, node);
    }
    return nodes;
}

void why_explain_unavailable(struct inquiry *inquiry, const char *nodes)
{
    const ClusterView *cluster = inquiry->viewer->cluster;
    if (cluster->policy->private_nodes && !cluster->caller_is_operator)
        return;
    g_autoptr(GPtrArray) rows = find_nodes(inquiry, nodes);
    say_unavailable(inquiry, rows);
}
