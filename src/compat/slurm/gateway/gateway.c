#include "compat/slurm/gateway/gateway.h"

#include "compat/slurm/gateway/routes.h"

enum {
    CALLS_AT_ONCE = 64
};

Gateway *gateway_create(uv_loop_t *loop, const struct slurm_conf *conf)
{
    Gateway *gateway = g_new(Gateway, 1);
    *gateway = (Gateway){
        .conf = conf,
        .site = conf->site,
        .ports = wire_ports_create(loop, MAX(conf->site->message_timeout, 1)),
        .gate = gate_create(CALLS_AT_ONCE),
        .idle_clients = g_async_queue_new_full((GDestroyNotify)crane_client_destroy),
    };
    if (conf->gateway.first_port)
        gateway->herald = herald_create(conf->site, conf->cluster->policy->inactive_limit);
    return gateway;
}

bool gateway_listen(Gateway *gateway, GError **error)
{
    const struct slurm_gateway_conf *conf = &gateway->conf->gateway;
    for (uint32_t port = conf->first_port; port && port <= conf->last_port; port++)
        if (!wire_ports_listen(gateway->ports, (uint16_t)port, controller_port_serve, gateway,
                               error))
            return false;
    return !conf->accounting_port || wire_ports_listen(gateway->ports, conf->accounting_port,
                                                       accounting_port_serve, gateway, error);
}

void gateway_destroy(Gateway *gateway)
{
    gate_close(gateway->gate);
    wire_ports_destroy(gateway->ports);
    gate_destroy(gateway->gate);
    g_clear_pointer(&gateway->herald, herald_destroy);
    g_async_queue_unref(gateway->idle_clients);
    node_index_release(gateway->node_index.latest);
    g_free(gateway);
}
