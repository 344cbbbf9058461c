#include "metrics/metrics.h"

#include <microhttpd.h>

#include "client/client.h"
#include "http/server.h"
#include "metrics/families.h"
#include "util/gate.h"
#include "util/log.h"

#define STRANGER (UINT32_MAX - 1) /* the uid of no user */

enum {
    GATE_PLACES = 8
};

struct metrics_port {
    const Site *site;
    Gate *gate;
    HttpServer *server;
};

bool metrics_are_asked_for(const HttpRequest *request)
{
    return g_str_equal(request->path, "/metrics") &&
           (g_str_equal(request->method, MHD_HTTP_METHOD_GET) ||
            g_str_equal(request->method, MHD_HTTP_METHOD_HEAD));
}

static const Summary *ask(CraneClient *client, GPtrArray *accounts, GError **error)
{
    GetSummary get = GET_SUMMARY__INIT;
    ListShares of_no_user = LIST_SHARES__INIT;
    get.with_measures = true;
    of_no_user.users = (char *[]){""};
    of_no_user.n_users = 1;
    const Summary *summary = crane_get_summary(client, &get, error);
    return summary && crane_list_shares(client, &of_no_user, accounts, error) ? summary : NULL;
}

static void expose_gaps(struct exposition *page, const Summary *summary, size_t accounts)
{
    expose_family(page, "private", "gauge",
                  "Whether PrivateData keeps such metrics from this user.");
    expose(page, summary->only_own_jobs, "data", "jobs");
    expose(page, summary->hides_nodes, "data", "nodes");
    expose(page, summary->hides_partitions, "data", "partitions");
    expose_family(page, "omitted", "gauge",
                  "How many are left out, to bound the number of series.");
    expose(page, MAX(summary->n_partitions, MAX_PARTITIONS) - MAX_PARTITIONS, "what", "partitions");
    expose(page, MAX(accounts, MAX_ACCOUNTS) - MAX_ACCOUNTS, "what", "accounts");
}

void metrics_serve(const Site *site, struct identity user, HttpReply *reply)
{
    g_autoptr(CraneClient) client = crane_client_create(site);
    g_autoptr(GPtrArray) accounts = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    struct exposition page = {reply->out, .prefix = "crane_"};
    crane_client_never_retry(client);
    crane_client_act_for(client, user.uid, user.gid);
    const Summary *summary = ask(client, accounts, &error);
    reply->type = EXPOSITION_TYPE;
    expose_family(&page, "info", "gauge", "The cluster's name, and the gateway's version.");
    expose(&page, 1, "cluster", site->cluster_name, "version", PACKAGE_VERSION);
    expose_gauge(&page, "controller_up", summary != NULL, "Whether a controller answered.");
    if (!summary) {
        log_debug("metrics: %s", error->message);
        return;
    }
    expose_censuses(&page, summary);
    expose_measures(&page, summary);
    expose_shares(&page, accounts);
    expose_gaps(&page, summary, accounts->len);
}

static bool admit(const HttpRequest *request, HttpReply *reply, const void *arg G_GNUC_UNUSED)
{
    return metrics_are_asked_for(request) ||
           http_refuse(reply, MHD_HTTP_NOT_FOUND, "This port serves only GET /metrics.");
}

static void serve(const HttpRequest *request G_GNUC_UNUSED, HttpReply *reply, const void *arg)
{
    const struct metrics_port *port = arg;
    if (!gate_enter(port->gate, STRANGER)) {
        http_refuse(reply, MHD_HTTP_TOO_MANY_REQUESTS,
                    "Too many scrapes are waiting, or the server is stopping.");
        return;
    }
    metrics_serve(port->site, (struct identity){STRANGER, STRANGER}, reply);
    gate_leave(port->gate, STRANGER);
}

struct metrics_port *metrics_port_open(const Site *site, const char *address, const char *spool_dir,
                                       GError **error)
{
    struct metrics_port *port = g_new(struct metrics_port, 1);
    *port = (struct metrics_port){site, .gate = gate_create(GATE_PLACES)};
    struct http_setup setup = {http_listen(address, error), .spool_dir = spool_dir,
                               .service = {.admit = admit, .serve = serve, .arg = port}};
    if (setup.socket < 0 || !(port->server = http_server_start(&setup, error))) {
        metrics_port_close(port);
        return NULL;
    }
    log_info("metrics are at %s, for anyone", address);
    return port;
}

void metrics_port_close(struct metrics_port *port)
{
    gate_close(port->gate);
    g_clear_pointer(&port->server, http_server_stop);
    gate_destroy(port->gate);
    g_free(port);
}
