/* libcrane: questions to accounting. The controller passes them on, so they see all that it has
 * done. Beside libcrane's usual errors there are ACCOUNTING_OFF, NO_ACCOUNTING and ACCOUNTING_LATE.
 */
#pragma once

#include "client/client.h"
#include "proto/history.h"

/* What these are given lasts until the next job's turn. Each may make other calls. */
struct history_visitor {
    void (*begin)(void *arg); /* once the first answer has come; may be NULL, as may `step` */
    void (*job)(const JobHistory *job, void *arg);
    void (*step)(const JobHistory *job, const StepHistory *step, void *arg);
    void *arg;
};

/* Visits each job and then, with list->with_steps, its steps. It holds one page at a time. */
bool crane_list_history(CraneClient *client, const ListHistory *list,
                        const struct history_visitor *visitor, GError **error);

/* The same, which stops at the end of a page once *wanted is false. */
bool crane_list_some_history(CraneClient *client, const ListHistory *list,
                             const struct history_visitor *visitor, const bool *wanted,
                             GError **error);

/* The rest put their results in the arena. */

/* A job's script or environment, which is empty if it was not kept. */
const ProtobufCBinaryData *crane_get_kept(CraneClient *client, const JobHistory *job,
                                          bool environment, Arena *arena, GError **error);

const UsageSums *crane_sum_usage(CraneClient *client, const SumUsage *sum, Arena *arena,
                                 GError **error);

const Utilization *crane_get_utilization(CraneClient *client, int64_t start, int64_t end,
                                         Arena *arena, GError **error);

/* Appends a Period pointer to periods for each. */
bool crane_list_periods(CraneClient *client, const ListPeriods *list, Arena *arena,
                        GPtrArray *periods, GError **error);

bool crane_amend_jobs(CraneClient *client, const AmendJobs *amend, GError **error);

bool crane_ping_accounting(CraneClient *client, GError **error);
