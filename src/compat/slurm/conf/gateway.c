/* Which of Slurm's ports this machine serves. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compat/slurm/conf/load.h"
#include "model/site.h"

#define USUAL_MUNGE_SOCKET "/run/munge/munge.socket.2"

static bool has_munge(const Site *site)
{
    return access(*site->munge_socket ? site->munge_socket : USUAL_MUNGE_SOCKET, F_OK) == 0;
}

static bool is_controller_here(const Site *site)
{
    return site_rank_here(site) != NO_RANK;
}

static const char *path_of(const struct conf_load *load, struct conf_values own, const char *key)
{
    const char *path = conf_text(own, key);
    return *path ? conf_secret_beside(load->arena, load->site->conf_path, path) : NULL;
}

static bool choose_rest(const struct conf_load *load, struct conf_values own,
                        struct slurm_rest_conf *rest, GError **error)
{
    const char *address = conf_text(own, "RestListen");
    struct slurm_rest_conf wanted = {path_of(load, own, "RestSocket"), *address ? address : NULL,
                                     path_of(load, own, "RestCertificate"),
                                     .private_key = path_of(load, own, "RestPrivateKey")};
    if (*conf_text(own, "MetricsListen"))
        wanted.metrics_address = conf_text(own, "MetricsListen");
    if (!wanted.certificate != !wanted.private_key)
        return conf_fail(
            error,
            conf_given(own, wanted.certificate ? "RestCertificate" : "RestPrivateKey")->place,
            "RestCertificate and RestPrivateKey go together");
    if (!wanted.socket)
        wanted.socket = arena_printf(load->arena, "%s/rest.sock", load->site->run_dir);
    if (!g_ascii_strcasecmp(conf_text(own, "RestSocket"), "none"))
        wanted.socket = NULL;
    if (load->site->personal || is_controller_here(load->site))
        *rest = wanted;
    return true;
}

static bool is_web_url(const char *url)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    return uri && g_uri_get_host(uri) && *g_uri_get_host(uri) && !g_uri_get_query(uri) &&
           !g_uri_get_fragment(uri) && !g_uri_get_userinfo(uri) &&
           g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(uri));
}

/* An address that stands for all of the machine's is reached by the controller's name. */
static const char *usual_web_url(const struct conf_load *load, const struct slurm_web_conf *web)
{
    const Site *site = load->site;
    const char *port = strrchr(web->address, ':'), *scheme = web->certificate ? "https" : "http";
    bool is_any = port == web->address || g_str_has_prefix(web->address, "0.0.0.0:") ||
                  g_str_has_prefix(web->address, "[::]:");
    if (is_any && site->n_controllers)
        return arena_printf(load->arena, "%s://%s%s", scheme, site->controllers[0]->host, port);
    return arena_printf(load->arena, "%s://%s", scheme, web->address);
}

static bool choose_web(const struct conf_load *load, struct conf_values own,
                       struct slurm_web_conf *web, GError **error)
{
    const char *address = conf_text(own, "WebListen"), *url = conf_text(own, "WebURL");
    web->is_off = !g_ascii_strcasecmp(address, "none");
    if (web->is_off)
        return true;
    web->address = *address ? address : NULL;
    web->certificate = path_of(load, own, "WebCertificate");
    web->private_key = path_of(load, own, "WebPrivateKey");
    const char *tls_key = web->certificate ? "WebCertificate" : "WebPrivateKey";
    if (!web->certificate != !web->private_key)
        return conf_fail(error, conf_given(own, tls_key)->place,
                         "WebCertificate and WebPrivateKey go together");
    if (!web->address && (*url || web->certificate))
        return conf_fail(error, conf_given(own, *url ? "WebURL" : tls_key)->place,
                         "%s needs WebListen", *url ? "WebURL" : tls_key);
    if (web->address && (!strchr(address, ':') || !is_web_url(usual_web_url(load, web))))
        return conf_fail(error, conf_given(own, "WebListen")->place,
                         "WebListen is HOST:PORT or none, and not %s", address);
    if (*url && !is_web_url(url))
        return conf_fail(error, conf_given(own, "WebURL")->place,
                         "WebURL is such as https://HOST/PATH, and not %s", url);
    web->url = *url ? url : web->address ? usual_web_url(load, web) : NULL;
    if (load->site->personal || is_controller_here(load->site))
        web->socket = arena_printf(load->arena, "%s/web.sock", load->site->run_dir);
    return true;
}

static void choose_ports(const struct conf_load *load, struct slurm_gateway_conf *gateway)
{
    const Site *site = load->site;
    bool controls = is_controller_here(site);
    if (controls) {
        char *rest;
        gateway->first_port =
            (uint16_t)strtoul(conf_text(load->values, "SlurmctldPort"), &rest, 10);
        uint16_t last = *rest == '-' ? (uint16_t)strtoul(rest + 1, NULL, 10) : 0;
        gateway->last_port = MAX(last, gateway->first_port);
    }
    if (conf_has_word(load->values, "AccountingStorageType", "slurmdbd") &&
        (*site->accounting_host ? site_host_is_here(site->accounting_host) : controls))
        gateway->accounting_port = (uint16_t)conf_number(load->values, "AccountingStoragePort");
}

bool conf_load_gateway(struct conf_load *load, const char *dir, struct slurm_gateway_conf *gateway,
                       GError **error)
{
    const Site *site = load->site;
    const struct conf_file *own =
        conf_file_read_beside(load->arena, load->file, "crane.conf", &conf_crane_keys, error);
    if (!own)
        return false;
    gateway->dir = arena_printf(load->arena, "%s/gateway", dir ? dir : site->controller_dir);
    gateway->log_file = arena_printf(load->arena, "%s/cranegw.log", dir ? dir : gateway->dir);
    const struct conf_value *wanted = conf_given(own->latest, "SlurmPorts");
    gateway->has_slurm_ports = !site->personal && (wanted ? wanted->number != 0 : has_munge(site));
    if (gateway->has_slurm_ports)
        choose_ports(load, gateway);
    return choose_rest(load, own->latest, &gateway->rest, error) &&
           choose_web(load, own->latest, &gateway->web, error);
}
