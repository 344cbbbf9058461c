/* Sharing nodes with a borrower (model/loan.proto), and the guests that it runs.
 *
 * A move closes the side that gives the node up before anything else. The borrower then reports the
 * other side once the node is empty. Both steps are journalled, so either end may crash. */
#pragma once

#include "ctld/policy/types.h"
#include "proto/guests.pb-c.h"

bool loans_move(struct policy *policy, const MoveNodes *move, GError **error);
void loans_report(struct policy *policy, const ReportLoans__Entry *entry);

/* The borrower says that nothing of the guest runs, or will. */
bool loans_release_guest(struct policy *policy, const struct job *job, const Outcome *outcome,
                         GError **error);
bool loans_guest_was_released(const struct job *job);
