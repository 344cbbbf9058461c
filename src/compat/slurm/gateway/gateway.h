/* Serves Slurm's own clients on Slurm's ports, by translating their requests to libcrane. */
#pragma once

#include "client/client.h"
#include "compat/slurm/conf/conf.h"
#include "compat/slurm/gateway/herald.h"
#include "compat/slurm/gateway/node_index.h"
#include "compat/slurm/wire/port.h"
#include "util/gate.h"

typedef struct gateway {
    const struct slurm_conf *conf; /* as at the start: the controller knows the present one */
    const Site *site;
    WirePorts *ports;
    Gate *gate;
    Herald *herald;    /* if it serves SlurmctldPort */
    int patient_calls; /* that wait for room for a step */
    GAsyncQueue *idle_clients;
    struct node_index_cache node_index;
} Gateway;

/* The configuration must outlive it. */
Gateway *gateway_create(uv_loop_t *loop, const struct slurm_conf *conf);
bool gateway_listen(Gateway *gateway, GError **error);

/* The loop must then run, to close the handles. */
void gateway_destroy(Gateway *gateway);
