#include <inttypes.h>
#include <json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "crane/kube/kube.h"
#include "util/text.h"

static void print_escaped(const char *text)
{
    g_autoptr(GString) line = g_string_new(NULL);
    text_append_escaped(line, text);
    (void)puts(g_strchomp(line->str));
}

static void print_node(const NodeRow *row, int width)
{
    const Loan *loan = row->loan;
    g_autofree char *wait = kube_describe_wait(row);
    g_autofree char *side =
        g_strconcat(loan->is_settled ? "" : "to ", kube_side_name(loan->wanted), NULL);
    g_autofree char *cpus =
        g_strdup_printf("%u/%u", MAX(row->used_cpus, loan->cpus), row->config->cpus);
    g_autofree char *memory =
        g_strdup_printf("%" PRIu64 "/%" PRIu64, MAX(row->used_memory_mib, loan->memory_mib),
                        row->config->memory_mib);
    g_autofree char *line =
        g_strdup_printf("%-*s %-13s %5u %10u %9s %15s  %s%s%s", width, row->config->name, side,
                        row->jobs, loan->lodgers, cpus, memory, loan->is_pinned ? "pinned" : "",
                        loan->is_pinned && *wait ? "; " : "", wait);
    print_escaped(line);
}

static void print_text(const Borrower *daemon, const char *outage, const GPtrArray *rows)
{
    g_autofree char *head =
        g_strdup_printf("cranekube on %s follows %s%s", daemon->host, daemon->server,
                        daemon->balances ? ", and moves idle nodes" : "");
    print_escaped(outage ? outage : head);
    if (!outage)
        printf("Crane's pods: %u running, %u queued, %u without a job. Other pods: %u waiting.\n",
               daemon->running_guests, daemon->waiting_guests, daemon->unfit_guests,
               daemon->waiting_others);
    int width = (int)strlen("NODE");
    for (size_t i = 0; i < rows->len; i++)
        width = MAX(width, (int)strlen(((const NodeRow *)rows->pdata[i])->config->name));
    if (rows->len)
        printf("\n%-*s SIDE           JOBS OTHER_PODS      CPUS      MEMORY_MIB  NOTE\n", width,
               "NODE");
    else
        (void)puts("No node is shared.");
    for (size_t i = 0; i < rows->len; i++)
        print_node(rows->pdata[i], width);
}

static void put_text(json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, text && *text ? json_object_new_string(text) : NULL);
}

static void put_number(json_object *object, const char *key, uint64_t number)
{
    json_object_object_add(object, key, json_object_new_uint64(number));
}

static json_object *node_as_json(const NodeRow *row)
{
    const Loan *loan = row->loan;
    json_object *node = json_object_new_object();
    g_autofree char *wait = kube_describe_wait(row);
    put_text(node, "name", row->config->name);
    put_text(node, "side", kube_side_name(loan->side));
    put_text(node, "moving_to", loan->is_settled ? NULL : kube_side_name(loan->wanted));
    json_object_object_add(node, "pinned", json_object_new_boolean(loan->is_pinned));
    put_number(node, "since", (uint64_t)loan->since);
    put_number(node, "jobs", row->jobs);
    put_number(node, "other_pods", loan->lodgers);
    put_number(node, "cpus", row->config->cpus);
    put_number(node, "used_cpus", MAX(row->used_cpus, loan->cpus));
    put_number(node, "memory_mib", row->config->memory_mib);
    put_number(node, "used_memory_mib", MAX(row->used_memory_mib, loan->memory_mib));
    put_text(node, "note", wait);
    return node;
}

static void print_json(const Borrower *daemon, const char *outage, const GPtrArray *rows)
{
    json_object *all = json_object_new_object(), *nodes = json_object_new_array();
    put_text(all, "host", daemon->host);
    put_text(all, "server", daemon->server);
    put_text(all, "problem", outage);
    put_number(all, "running_pods", daemon->running_guests);
    put_number(all, "queued_pods", daemon->waiting_guests);
    put_number(all, "pods_without_job", daemon->unfit_guests);
    put_number(all, "other_waiting_pods", daemon->waiting_others);
    for (size_t i = 0; i < rows->len; i++)
        json_object_array_add(nodes, node_as_json(rows->pdata[i]));
    json_object_object_add(all, "nodes", nodes);
    (void)puts(json_object_to_json_string_ext(
        all, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(all);
}

int kube_status(CraneClient *client, bool as_json)
{
    g_autoptr(GPtrArray) rows = kube_list_shared(client, NULL);
    const Borrower *daemon = kube_get_daemon(client);
    g_autofree char *outage = kube_describe_outage(daemon);
    (as_json ? print_json : print_text)(daemon, outage, rows);
    return outage ? EXIT_FAILURE : EXIT_SUCCESS;
}
