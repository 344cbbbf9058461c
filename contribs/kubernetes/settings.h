/* What kubernetes.conf says. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "amounts.h"
#include "model/cluster.pb-c.h"
#include "model/loan.pb-c.h"

/* In whose name the pods of a namespace queue. */
struct tenancy {
    uid_t uid;
    gid_t gid;
    const char *account; /* empty: the namespace's name */
    const char *partition, *qos;
};

struct balance_rules {
    bool is_on;
    uint32_t least[2]; /* nodes, by Loan__Side */
    uint32_t idle_seconds, wait_seconds, stay_seconds;
};

struct settings {
    const Site *site;
    const char *server;
    const char *authority, *token, *certificate, *private_key; /* each may be empty */
    const char *scheduler;
    unsigned page_size;
    uint32_t max_grace;
    const char *nodes;     /* host list */
    GHashTable *sides;     /* the same, by name: a pointer to the Loan__Side */
    GHashTable *tenancies; /* by namespace, or "DEFAULT" */
    struct resource_names resources;
    struct balance_rules balance;
};
