/* libcrane: blocking calls to a cluster's controller.
 *
 * Errors are STATUS_ERRORs (proto/status.h). Results belong to the client, and last until it is
 * destroyed or crane_client_release_results is called. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "model/cluster.pb-c.h"
#include "proto/rows.h"
#include "proto/rpc.pb-c.h"
#include "proto/status.h"
#include "util/arena.h"

struct crane_client;
typedef struct crane_client CraneClient;

/* Connects on the first call: to the controller's socket, else to this machine's agent, else over
 * the network. The site must outlive the client. */
CraneClient *crane_client_create(const Site *site);
void crane_client_destroy(CraneClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CraneClient, crane_client_destroy)

void crane_client_release_results(CraneClient *client);

/* Makes each later call try only once, for asking whether the controller is up at this moment. */
void crane_client_never_retry(CraneClient *client);

/* Makes each later call in this user's name. Only root and the controller's user are believed. */
void crane_client_act_for(CraneClient *client, uid_t uid, gid_t gid);

/* After a refusal: the name that was wrong (Reply.subject), or "". */
const char *crane_client_refused_subject(const CraneClient *client);

/* Sets the request's id, and repeats it across lost connections and silence. The error is
 * OUTCOME_UNKNOWN if the request may have arrived, and UNREACHABLE if it surely did not. */
const Submitted *crane_submit(CraneClient *client, Submit *submit, GError **error);

/* Appends a JobRow pointer to rows for each job, in order of id. `fields` is ROW_* bits.
 * If filter->jobs names no job that exists, the error is NO_SUCH_JOB. */
bool crane_list_jobs(CraneClient *client, const JobFilter *filter, uint64_t fields, GPtrArray *rows,
                     GError **error);

struct page_visitor {
    void (*visit)(const GPtrArray *rows, void *arg); /* it may make no call */
    void *arg;
};

/* The same, a page at a time, while the controller prepares the next. Rows last for one visit. */
bool crane_visit_jobs(CraneClient *client, const JobFilter *filter, uint64_t fields,
                      const struct page_visitor *visitor, GError **error);

/* These two append a JobResults__Result pointer to results for each record. */
bool crane_act_on_jobs(CraneClient *client, const ActOnJobs *act, GPtrArray *results,
                       GError **error);
bool crane_update_jobs(CraneClient *client, const UpdateJobs *update, GPtrArray *results,
                       GError **error);

/* Cancels one job. False only if the request itself failed. */
bool crane_cancel_job(CraneClient *client, uint32_t job, GError **error);

/* Returns once the job or array has ended. It waits through restarts of the controller. */
const JobEnd *crane_wait_job(CraneClient *client, uint32_t job, GError **error);

/* The same for another event. The answer has the job's row. */
const JobEnd *crane_await_job(CraneClient *client, uint32_t job, WaitJob__Until until,
                              GError **error);

/* Ends a job that has no script. */
bool crane_release_job(CraneClient *client, uint32_t job, const Outcome *outcome, GError **error);

/* Sets the request's id, as crane_submit does. */
StepPass *crane_create_step(CraneClient *client, CreateStep *create, GError **error);
StepPass *crane_get_pass(CraneClient *client, const GetPass *get, GError **error);

/* Appends a StepPage__Entry pointer to entries for each job that holds nodes, in order of id. */
bool crane_list_steps(CraneClient *client, const JobFilter *filter, GPtrArray *entries,
                      GError **error);
bool crane_signal_step(CraneClient *client, const SignalStep *order, GError **error);

/* For client/history.h. The answer is in the arena. */
const ProtobufCBinaryData *crane_ask_accounting(CraneClient *client, ProtobufCBinaryData query,
                                                Arena *arena, GError **error);
bool crane_change_job_group(CraneClient *client, const ChangeJobGroup *change, GError **error);

/* Appends a JobGroup pointer to groups for each, in order of path. */
bool crane_list_job_groups(CraneClient *client, GPtrArray *groups, GError **error);

bool crane_report_readings(CraneClient *client, const Readings *readings, GError **error);

/* See proto/guests.proto. The first waits through restarts of the controller. */
const GuestNews *crane_watch_guests(CraneClient *client, const WatchGuests *watch, GError **error);
bool crane_report_loans(CraneClient *client, const ReportLoans *report, GError **error);
bool crane_move_nodes(CraneClient *client, const MoveNodes *move, GError **error);
const Borrower *crane_get_borrower(CraneClient *client, GError **error);

/* As crane_list_jobs, but it asks for no further page once it has so many rows. */
bool crane_list_first_jobs(CraneClient *client, const JobFilter *filter, uint64_t fields,
                           size_t enough, GPtrArray *rows, GError **error);

/* How the dependency stands now. It waits through restarts of the controller. */
bool crane_judge(CraneClient *client, const Dependency *dependency, TermState *verdict,
                 GError **error);

const ProtobufCBinaryData *crane_get_script(CraneClient *client, const JobRef *job, GError **error);

/* Appends a NodeRow pointer to rows for each node of the host list, or for all if it is NULL. */
bool crane_list_nodes(CraneClient *client, const char *nodes, GPtrArray *rows, GError **error);

const ClusterView *crane_get_cluster(CraneClient *client, bool with_annex, GError **error);
const ClusterView *crane_get_topology(CraneClient *client, GError **error);
bool crane_update_nodes(CraneClient *client, const UpdateNodes *update, GError **error);
bool crane_change_partition(CraneClient *client, const ChangePartition *change, GError **error);
bool crane_change_nodes(CraneClient *client, const ChangeNodes *change, GError **error);
/* For a JOIN or a CLAIM, which can be repeated. */
const NodeConfig *crane_become_node(CraneClient *client, const ChangeNodes *change, GError **error);
bool crane_exclude_from_power_saving(CraneClient *client, const PowerExclusions *exclusions,
                                     GError **error);
const ConfigFiles *crane_get_config_files(CraneClient *client, GError **error);
const ReservationList *crane_list_reservations(CraneClient *client, GError **error);
/* The list holds the reservation as it now is, unless it was deleted. */
const ReservationList *crane_change_reservation(CraneClient *client,
                                                const ChangeReservation *change, GError **error);
const SignIn *crane_issue_sign_in(CraneClient *client, const SignIn *wanted, GError **error);
const SignIn *crane_redeem_sign_in(CraneClient *client, const char *secret, GError **error);

/* One page alone, whose rows are appended. list->cursor moves on to the next, or to 0. */
bool crane_list_job_page(CraneClient *client, ListJobs *list, GPtrArray *rows, GError **error);

const char *crane_issue_token(CraneClient *client, const IssueToken *order, GError **error);
const JournalFiles *crane_fetch_journal(CraneClient *client, const FetchJournal *which,
                                        GError **error);
bool crane_administer(CraneClient *client, const Administer *order, GError **error);
const Imported *crane_import(CraneClient *client, const Import *import, GError **error);

/* These two append a ShareRow or a PriorityRow pointer to rows for each. */
bool crane_list_shares(CraneClient *client, const ListShares *which, GPtrArray *rows,
                       GError **error);
bool crane_list_priorities(CraneClient *client, const JobFilter *filter, GPtrArray *rows,
                           GError **error);
const Statistics *crane_get_statistics(CraneClient *client, bool reset, GError **error);
const Summary *crane_get_summary(CraneClient *client, const GetSummary *get, GError **error);

/* One page. With patience, it waits through restarts of a controller that has answered before. */
const EventPage *crane_list_events(CraneClient *client, const ListEvents *list, GError **error);

/* Appends to rows a pointer to each item of the AccountPages, in order of id. */
bool crane_list_accounts(CraneClient *client, ListAccounts__Kind kind, const AccountFilter *filter,
                         GPtrArray *rows, GError **error);

/* That the edits are refused is no error: the results say so. */
const AccountResults *crane_change_accounts(CraneClient *client, const ChangeAccounts *change,
                                            GError **error);

/* What the site's filter told the user in the last call, as lines; or "". */
const char *crane_client_notice(const CraneClient *client);

/* If a job is refused, *culprit is its place among them, from 1; or else 0. */
bool crane_set_crontab(CraneClient *client, const SetCrontab *set, uint32_t *culprit,
                       GError **error);
const Crontab *crane_get_crontab(CraneClient *client, uid_t uid, GError **error);

bool crane_set_trigger(CraneClient *client, const Trigger *trigger, GError **error);
/* Appends a Trigger pointer for each. */
bool crane_list_triggers(CraneClient *client, GPtrArray *triggers, GError **error);
bool crane_clear_triggers(CraneClient *client, const ClearTriggers *clear, GError **error);
