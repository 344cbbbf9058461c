/* The users, accounts and QOS of a simulated cluster. */
#pragma once

#include "ctld/policy/policy.h"
#include "sim/trace.h"

/* Gives the policy a site's accounts, which may be NULL, and adds those that the trace names and
 * the site lacks, with one share each and no limit. Returns each user's uid, by the address of the
 * name. */
GHashTable *members_enrol(struct policy *policy, const struct trace *trace,
                          const AccountsChange *accounts);
