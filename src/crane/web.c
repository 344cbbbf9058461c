/* crane web: prints a link that signs the caller in to the cluster's web page. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "compat/slurm/cli/cluster.h"
#include "compat/slurm/cli/print.h"
#include "crane/verbs.h"
#include "proto/local.h"
#include "util/input.h"
#include "web/shell.h"
#include "web/web.h"

enum {
    USUAL_LIFESPAN = 300,
    MAX_LINE_BYTES = 4096,
};

/* NULL if this machine has no gateway that serves the page. */
static const char *ask_gateway(const CliCluster *cluster)
{
    g_autoptr(Channel) channel = local_connect(cluster->site, WEB_SOCKET, NULL);
    if (!channel)
        return NULL;
    struct timeval patience = {.tv_sec = cluster->site->message_timeout};
    setsockopt(channel->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    fcntl(channel->fd, F_SETFL, 0);
    g_autoptr(GString) line = input_read(channel->fd, MAX_LINE_BYTES);
    if (!line || !line->len)
        cli_die(EXIT_FAILURE, "the gateway does not answer");
    if (!g_uri_peek_scheme(g_strchomp(line->str)))
        cli_die(EXIT_FAILURE, "the gateway cannot serve the page: %s", line->str);
    return arena_strdup(cluster->arena, line->str);
}

static const char *read_url(const CliCluster *cluster)
{
    g_autoptr(GError) error = NULL;
    const char *path = cluster->site->conf_path;
    const struct slurm_conf *conf =
        *path ? slurm_conf_read(cluster->arena, path, NULL, &error) : NULL;
    if (error)
        cli_die(EXIT_FAILURE, "%s", error->message);
    if (conf && conf->gateway.web.is_off)
        cli_die(EXIT_FAILURE, "this cluster has no web page: its crane.conf has WebListen=none");
    if (!conf || conf->gateway.web.socket)
        cli_die(EXIT_FAILURE, "the gateway is not running: \"crane up\" starts it, unless "
                              "crane.conf has RestSocket=none and no WebListen");
    if (!conf->gateway.web.url)
        cli_die(EXIT_FAILURE,
                "the page is served only on the controller's machine, %s: run this there, or have "
                "an administrator set WebListen in crane.conf",
                conf->site->controllers[0]->host);
    return conf->gateway.web.url;
}

static void print_advice(const char *url, unsigned lifespan)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    bool is_minutes = lifespan > 60 && lifespan % 60 == 0;
    cli_plain("Open it within %u %s. It signs you in once, so do not share it.",
              is_minutes ? lifespan / 60 : lifespan, is_minutes ? "minutes" : "seconds");
    if (uri && getenv("SSH_CONNECTION") && !g_strcmp0(g_uri_get_host(uri), "127.0.0.1"))
        cli_plain("From your own machine, first run: ssh -NL %d:127.0.0.1:%d %s",
                  g_uri_get_port(uri), g_uri_get_port(uri), g_get_host_name());
}

int crane_web(const struct options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CliCluster) cluster = cli_cluster_open(NULL);
    SignIn wanted = SIGN_IN__INIT;
    wanted.lifespan = options->lifespan ? options->lifespan : USUAL_LIFESPAN;
    wanted.context = web_shell_describe(cluster->arena);
    const SignIn *link = crane_issue_sign_in(cluster->client, &wanted, &error);
    if (!link)
        cli_die(EXIT_FAILURE, "%s", error->message);
    const char *url = ask_gateway(cluster);
    url = url ? url : read_url(cluster);
    printf("%s%s#sign-in=%s\n", url, g_str_has_suffix(url, "/") ? "" : "/", link->secret);
    print_advice(url, wanted.lifespan);
    return EXIT_SUCCESS;
}
