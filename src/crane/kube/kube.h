/* crane kube: the nodes that are shared with Kubernetes. It talks only to the controller, which
 * cranekube follows. */
#pragma once

#include "client/client.h"
#include "crane/verbs.h"

int kube_status(CraneClient *client, bool as_json);
int kube_move(CraneClient *client, const struct options *options);
int kube_forget(CraneClient *client, const char *nodes);

const char *kube_side_name(Loan__Side side);

/* This and the next exit if the controller does not answer. NULL names all nodes. */
GPtrArray *kube_list_shared(CraneClient *client, const char *nodes);
const Borrower *kube_get_daemon(CraneClient *client);

/* Why cranekube can do nothing now, or NULL. The caller frees it. */
char *kube_describe_outage(const Borrower *daemon);

/* What the node's move waits for, or what else is wrong; or "". The caller frees it. */
char *kube_describe_wait(const NodeRow *row);
