/* Which of Slurm's ports this machine serves. */
#include <stdlib.h>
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
    return choose_rest(load, own->latest, &gateway->rest, error);
}
