#pragma once

#include "ctld/policy/types.h"

/* As policy_configure, but nothing that was made at run time is added. The cluster may borrow from
 * the state. */
bool configure_as(struct policy *policy, const Cluster *cluster, GError **error);
