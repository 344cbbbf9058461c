/* Each call builds a Request, and names the field of Reply that answers it. */
#include "client/client.h"

#include <signal.h>
#include <sys/random.h>

#include "client/caller.h"
#include "proto/delta.h"
#include "proto/peek.h"
#include "util/arena.h"

struct crane_client {
    struct caller *caller;
    Arena *results;
    const char *subject;
    const Reply *last; /* NULL if the last call got none */
};

#define REQUEST(which, field, message)                                                             \
    {                                                                                              \
        .base = PROTOBUF_C_MESSAGE_INIT(&request__descriptor), .call_case = REQUEST__CALL_##which, \
        .field = (message)                                                                         \
    }

CraneClient *crane_client_create(const Site *site)
{
    CraneClient *client = g_new(CraneClient, 1);
    *client = (CraneClient){caller_create(site), arena_create(), .subject = ""};
    return client;
}

void crane_client_destroy(CraneClient *client)
{
    if (!client)
        return;
    caller_destroy(client->caller);
    arena_destroy(client->results);
    g_free(client);
}

static void forget_reply(CraneClient *client)
{
    client->subject = "";
    client->last = NULL;
}

void crane_client_release_results(CraneClient *client)
{
    arena_clear(client->results);
    forget_reply(client);
}

void crane_client_never_retry(CraneClient *client)
{
    caller_never_retry(client->caller);
}

void crane_client_act_for(CraneClient *client, uid_t uid, gid_t gid)
{
    caller_act_for(client->caller, uid, gid);
}

const char *crane_client_refused_subject(const CraneClient *client)
{
    return client->subject;
}

const char *crane_client_notice(const CraneClient *client)
{
    return client->last ? client->last->notice : "";
}

static bool check_reply(CraneClient *client, const Reply *reply, Reply__ResultCase expected,
                        GError **error)
{
    client->last = reply;
    client->subject = reply ? reply->subject : "";
    if (reply && reply->status != STATUS__OK)
        return refuse(error, (int)reply->status, "%s", reply->detail);
    if (!reply || (expected != REPLY__RESULT__NOT_SET && reply->result_case != expected))
        return refuse(error, STATUS__MALFORMED, "the controller's reply cannot be understood");
    return true;
}

static const Reply *decode(CraneClient *client, ProtobufCBinaryData packed,
                           Reply__ResultCase expected, GError **error)
{
    const Reply *reply = arena_unpack(client->results, &reply__descriptor, packed.data, packed.len);
    return check_reply(client, reply, expected, error) ? reply : NULL;
}

static const Reply *call(CraneClient *client, const Request *request, enum repetition repetition,
                         Reply__ResultCase expected, GError **error)
{
    ProtobufCBinaryData packed;
    forget_reply(client);
    if (!caller_call(client->caller, request, repetition, &packed, error))
        return NULL;
    return decode(client, packed, expected, error);
}

/* The request's cursor moves on to the page's `next`, which is 0 after the last. That page is asked
 * for before this one is decoded, so that both ends work at once. */
static const Reply *call_for_page(CraneClient *client, const Request *request, uint32_t *cursor,
                                  enum repetition repetition, Reply__ResultCase expected,
                                  GError **error)
{
    ProtobufCBinaryData packed;
    forget_reply(client);
    if (!caller_call(client->caller, request, repetition, &packed, error))
        return NULL;
    const ProtobufCFieldDescriptor *result =
        protobuf_c_message_descriptor_get_field(&reply__descriptor, expected);
    ProtobufCBinaryData page = peek_field(packed, &reply__descriptor, result->name).content;
    *cursor = (uint32_t)peek_field(page, result->descriptor, "next").value;
    if (*cursor)
        caller_send_ahead(client->caller, request);
    const Reply *reply = decode(client, packed, expected, error);
    if (!reply && *cursor)
        caller_hang_up(client->caller);
    return reply;
}

static uint64_t draw_request_id(void)
{
    uint64_t id;
    if (getentropy(&id, sizeof id) < 0)
        g_error("the kernel gives no random numbers");
    return id;
}

const Submitted *crane_submit(CraneClient *client, Submit *submit, GError **error)
{
    submit->request_id = draw_request_id();
    Request request = REQUEST(SUBMIT, submit, submit);
    enum repetition repetition = submit->trial ? REPEAT_READ : REPEAT_SUBMISSION;
    const Reply *reply = call(client, &request, repetition, REPLY__RESULT_SUBMITTED, error);
    return reply ? reply->submitted : NULL;
}

static bool list_jobs(CraneClient *client, const JobFilter *filter, uint64_t fields,
                      GPtrArray *rows, const struct page_visitor *visitor, GError **error)
{
    ListJobs list = LIST_JOBS__INIT;
    list.filter = (JobFilter *)filter;
    list.fields = fields;
    list.takes_patches = true;
    Request request = REQUEST(LIST_JOBS, list_jobs, &list);
    bool named_job_exists = !filter || !filter->n_jobs;
    do {
        const Reply *reply =
            call_for_page(client, &request, &list.cursor, REPEAT_READ, REPLY__RESULT_JOBS, error);
        if (!reply)
            return false;
        if (!delta_read(&job_row__descriptor, reply->jobs->rows, client->results, rows)) {
            caller_hang_up(client->caller);
            return check_reply(client, NULL, REPLY__RESULT_JOBS, error);
        }
        named_job_exists |= reply->jobs->any_named_job_exists;
        if (visitor) {
            visitor->visit(rows, visitor->arg);
            g_ptr_array_set_size(rows, 0);
            arena_clear(client->results);
        }
    } while (list.cursor);
    return named_job_exists || refuse(error, STATUS__NO_SUCH_JOB, "there is no such job");
}

bool crane_list_jobs(CraneClient *client, const JobFilter *filter, uint64_t fields, GPtrArray *rows,
                     GError **error)
{
    return list_jobs(client, filter, fields, rows, NULL, error);
}

bool crane_list_job_page(CraneClient *client, ListJobs *list, GPtrArray *rows, GError **error)
{
    Request request = REQUEST(LIST_JOBS, list_jobs, list);
    const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_JOBS, error);
    if (!reply)
        return false;
    list->cursor = reply->jobs->next;
    return delta_read(&job_row__descriptor, reply->jobs->rows, client->results, rows) ||
           check_reply(client, NULL, REPLY__RESULT_JOBS, error);
}

const SignIn *crane_issue_sign_in(CraneClient *client, const SignIn *wanted, GError **error)
{
    Request request = REQUEST(ISSUE_SIGN_IN, issue_sign_in, (SignIn *)wanted);
    const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_SIGN_IN, error);
    return reply ? reply->sign_in : NULL;
}

const SignIn *crane_redeem_sign_in(CraneClient *client, const char *secret, GError **error)
{
    SignIn shown = SIGN_IN__INIT;
    shown.secret = (char *)secret;
    Request request = REQUEST(REDEEM_SIGN_IN, redeem_sign_in, &shown);
    const Reply *reply = call(client, &request, REPEAT_NEVER, REPLY__RESULT_SIGN_IN, error);
    return reply ? reply->sign_in : NULL;
}

bool crane_visit_jobs(CraneClient *client, const JobFilter *filter, uint64_t fields,
                      const struct page_visitor *visitor, GError **error)
{
    g_autoptr(Arena) page = arena_create();
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    return list_jobs(&(CraneClient){client->caller, page, .subject = ""}, filter, fields, rows,
                     visitor, error);
}

static bool collect_results(CraneClient *client, const Request *request, uint32_t *cursor,
                            GPtrArray *results, GError **error)
{
    do {
        const Reply *reply =
            call_for_page(client, request, cursor, REPEAT_NEVER, REPLY__RESULT_RESULTS, error);
        if (!reply)
            return false;
        for (size_t i = 0; i < reply->results->n_results; i++)
            g_ptr_array_add(results, reply->results->results[i]);
    } while (*cursor);
    return true;
}

bool crane_act_on_jobs(CraneClient *client, const ActOnJobs *act, GPtrArray *results,
                       GError **error)
{
    ActOnJobs paged = *act;
    Request request = REQUEST(ACT_ON_JOBS, act_on_jobs, &paged);
    return collect_results(client, &request, &paged.cursor, results, error);
}

bool crane_cancel_job(CraneClient *client, uint32_t job, GError **error)
{
    JobRef ref = JOB_REF__INIT, *refs = &ref;
    ref.id = job;
    JobFilter filter = JOB_FILTER__INIT;
    filter.jobs = &refs;
    filter.n_jobs = 1;
    ActOnJobs act = ACT_ON_JOBS__INIT;
    act.filter = &filter;
    act.signal = SIGKILL;
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    return crane_act_on_jobs(client, &act, results, error);
}

bool crane_update_jobs(CraneClient *client, const UpdateJobs *update, GPtrArray *results,
                       GError **error)
{
    UpdateJobs paged = *update;
    Request request = REQUEST(UPDATE_JOBS, update_jobs, &paged);
    return collect_results(client, &request, &paged.cursor, results, error);
}

bool crane_change_job_group(CraneClient *client, const ChangeJobGroup *change, GError **error)
{
    Request request = REQUEST(CHANGE_JOB_GROUP, change_job_group, (ChangeJobGroup *)change);
    return call(client, &request, REPEAT_NEVER, REPLY__RESULT__NOT_SET, error);
}

bool crane_list_job_groups(CraneClient *client, GPtrArray *groups, GError **error)
{
    Request request = REQUEST(LIST_JOB_GROUPS, list_job_groups, "/");
    for (;;) {
        const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_JOB_GROUPS, error);
        if (!reply || !reply->job_groups->n_groups)
            return reply;
        for (size_t i = 0; i < reply->job_groups->n_groups; i++) {
            g_ptr_array_add(groups, reply->job_groups->groups[i]);
            request.list_job_groups = reply->job_groups->groups[i]->path;
        }
    }
}

bool crane_report_readings(CraneClient *client, const Readings *readings, GError **error)
{
    Request request = REQUEST(REPORT_READINGS, report_readings, (Readings *)readings);
    return call(client, &request, REPEAT_READ, REPLY__RESULT__NOT_SET, error);
}

const GuestNews *crane_watch_guests(CraneClient *client, const WatchGuests *watch, GError **error)
{
    Request request = REQUEST(WATCH_GUESTS, watch_guests, (WatchGuests *)watch);
    const Reply *reply = call(client, &request, REPEAT_WAIT, REPLY__RESULT_GUEST_NEWS, error);
    return reply ? reply->guest_news : NULL;
}

bool crane_report_loans(CraneClient *client, const ReportLoans *report, GError **error)
{
    Request request = REQUEST(REPORT_LOANS, report_loans, (ReportLoans *)report);
    return call(client, &request, REPEAT_NEVER, REPLY__RESULT__NOT_SET, error);
}

bool crane_move_nodes(CraneClient *client, const MoveNodes *move, GError **error)
{
    Request request = REQUEST(MOVE_NODES, move_nodes, (MoveNodes *)move);
    return call(client, &request, REPEAT_NEVER, REPLY__RESULT__NOT_SET, error);
}

const Borrower *crane_get_borrower(CraneClient *client, GError **error)
{
    Request request = REQUEST(GET_BORROWER, get_borrower, true);
    const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_BORROWER, error);
    return reply ? reply->borrower : NULL;
}

bool crane_list_first_jobs(CraneClient *client, const JobFilter *filter, uint64_t fields,
                           size_t enough, GPtrArray *rows, GError **error)
{
    ListJobs list = LIST_JOBS__INIT;
    list.filter = (JobFilter *)filter;
    list.fields = fields;
    Request request = REQUEST(LIST_JOBS, list_jobs, &list);
    do {
        const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_JOBS, error);
        if (!reply)
            return false;
        if (!delta_read(&job_row__descriptor, reply->jobs->rows, client->results, rows))
            return check_reply(client, NULL, REPLY__RESULT_JOBS, error);
        list.cursor = reply->jobs->next;
    } while (list.cursor && rows->len < enough);
    return true;
}

bool crane_judge(CraneClient *client, const Dependency *dependency, TermState *verdict,
                 GError **error)
{
    Request request = REQUEST(JUDGE, judge, (Dependency *)dependency);
    const Reply *reply = call(client, &request, REPEAT_WAIT, REPLY__RESULT_VERDICT, error);
    *verdict = reply ? reply->verdict : TERM_STATE__OPEN;
    return reply;
}

bool crane_set_crontab(CraneClient *client, const SetCrontab *set, uint32_t *culprit,
                       GError **error)
{
    Request request = REQUEST(SET_CRONTAB, set_crontab, (SetCrontab *)set);
    bool is_set = call(client, &request, REPEAT_NEVER, REPLY__RESULT__NOT_SET, error);
    *culprit = client->last ? client->last->culprit : 0;
    return is_set;
}

const Crontab *crane_get_crontab(CraneClient *client, uid_t uid, GError **error)
{
    Request request = REQUEST(GET_CRONTAB, get_crontab, uid);
    const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_CRONTAB, error);
    return reply ? reply->crontab : NULL;
}

bool crane_set_trigger(CraneClient *client, const Trigger *trigger, GError **error)
{
    Request request = REQUEST(SET_TRIGGER, set_trigger, (Trigger *)trigger);
    return call(client, &request, REPEAT_NEVER, REPLY__RESULT__NOT_SET, error);
}

bool crane_list_triggers(CraneClient *client, GPtrArray *triggers, GError **error)
{
    Request request = REQUEST(LIST_TRIGGERS, list_triggers, 0);
    for (;;) {
        const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_TRIGGERS, error);
        if (!reply || !reply->triggers->n_triggers)
            return reply;
        for (size_t i = 0; i < reply->triggers->n_triggers; i++) {
            g_ptr_array_add(triggers, reply->triggers->triggers[i]);
            request.list_triggers = reply->triggers->triggers[i]->id;
        }
    }
}

bool crane_clear_triggers(CraneClient *client, const ClearTriggers *clear, GError **error)
{
    Request request = REQUEST(CLEAR_TRIGGERS, clear_triggers, (ClearTriggers *)clear);
    return call(client, &request, REPEAT_NEVER, REPLY__RESULT__NOT_SET, error);
}

static bool is_inconclusive(ProtobufCBinaryData packed)
{
    struct peeked_field end = peek_field(packed, &reply__descriptor, "end");
    return end.number && !peek_field(end.content, &job_end__descriptor, "ended").value &&
           !peek_field(end.content, &job_end__descriptor, "row").number;
}

/* Only the last answer is kept, since a wait may last for weeks. */
const JobEnd *crane_await_job(CraneClient *client, uint32_t job, WaitJob__Until until,
                              GError **error)
{
    WaitJob wait = WAIT_JOB__INIT;
    wait.job = job;
    wait.until = until;
    Request request = REQUEST(WAIT_JOB, wait_job, &wait);
    forget_reply(client);
    for (ProtobufCBinaryData packed;
         caller_call(client->caller, &request, REPEAT_WAIT, &packed, error);) {
        if (is_inconclusive(packed))
            continue;
        const Reply *reply = decode(client, packed, REPLY__RESULT_END, error);
        return reply ? reply->end : NULL;
    }
    return NULL;
}

const JobEnd *crane_wait_job(CraneClient *client, uint32_t job, GError **error)
{
    return crane_await_job(client, job, WAIT_JOB__UNTIL__ENDED, error);
}

bool crane_release_job(CraneClient *client, uint32_t job, const Outcome *outcome, GError **error)
{
    ReleaseJob release = RELEASE_JOB__INIT;
    release.job = job;
    release.outcome = (Outcome *)outcome;
    Request request = REQUEST(RELEASE_JOB, release_job, &release);
    return call(client, &request, REPEAT_SUBMISSION, REPLY__RESULT__NOT_SET, error);
}

StepPass *crane_create_step(CraneClient *client, CreateStep *create, GError **error)
{
    create->request_id = draw_request_id();
    Request request = REQUEST(CREATE_STEP, create_step, create);
    enum repetition repetition = create->patience ? REPEAT_WAIT : REPEAT_SUBMISSION;
    const Reply *reply = call(client, &request, repetition, REPLY__RESULT_PASS, error);
    return reply ? reply->pass : NULL;
}

StepPass *crane_get_pass(CraneClient *client, const GetPass *get, GError **error)
{
    Request request = REQUEST(GET_PASS, get_pass, (GetPass *)get);
    const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_PASS, error);
    return reply ? reply->pass : NULL;
}

bool crane_list_steps(CraneClient *client, const JobFilter *filter, GPtrArray *entries,
                      GError **error)
{
    ListSteps list = LIST_STEPS__INIT;
    list.filter = (JobFilter *)filter;
    Request request = REQUEST(LIST_STEPS, list_steps, &list);
    do {
        const Reply *reply =
            call_for_page(client, &request, &list.cursor, REPEAT_READ, REPLY__RESULT_STEPS, error);
        if (!reply)
            return false;
        for (size_t i = 0; i < reply->steps->n_entries; i++)
            g_ptr_array_add(entries, reply->steps->entries[i]);
    } while (list.cursor);
    return true;
}

bool crane_signal_step(CraneClient *client, const SignalStep *order, GError **error)
{
    Request request = REQUEST(SIGNAL_STEP, signal_step, (SignalStep *)order);
    return call(client, &request, REPEAT_NEVER, REPLY__RESULT__NOT_SET, error);
}

const ProtobufCBinaryData *crane_ask_accounting(CraneClient *client, ProtobufCBinaryData query,
                                                Arena *arena, GError **error)
{
    Request request = REQUEST(HISTORY, history, query);
    CraneClient apart = {client->caller, arena, .subject = ""};
    const Reply *reply = call(&apart, &request, REPEAT_READ, REPLY__RESULT_HISTORY, error);
    return reply ? &reply->history : NULL;
}

const ProtobufCBinaryData *crane_get_script(CraneClient *client, const JobRef *job, GError **error)
{
    GetScript get = GET_SCRIPT__INIT;
    get.job = (JobRef *)job;
    Request request = REQUEST(GET_SCRIPT, get_script, &get);
    const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_SCRIPT, error);
    return reply ? &reply->script : NULL;
}

bool crane_list_nodes(CraneClient *client, const char *nodes, GPtrArray *rows, GError **error)
{
    ListNodes list = LIST_NODES__INIT;
    if (nodes)
        list.nodes = (char *)nodes;
    Request request = REQUEST(LIST_NODES, list_nodes, &list);
    do {
        const Reply *reply =
            call_for_page(client, &request, &list.cursor, REPEAT_READ, REPLY__RESULT_NODES, error);
        if (!reply)
            return false;
        for (size_t i = 0; i < reply->nodes->n_rows; i++)
            g_ptr_array_add(rows, reply->nodes->rows[i]);
    } while (list.cursor);
    return true;
}

bool crane_list_shares(CraneClient *client, const ListShares *which, GPtrArray *rows,
                       GError **error)
{
    ListShares list = *which;
    Request request = REQUEST(LIST_SHARES, list_shares, &list);
    do {
        const Reply *reply =
            call_for_page(client, &request, &list.cursor, REPEAT_READ, REPLY__RESULT_SHARES, error);
        if (!reply)
            return false;
        for (size_t i = 0; i < reply->shares->n_rows; i++)
            g_ptr_array_add(rows, reply->shares->rows[i]);
    } while (list.cursor);
    return true;
}

bool crane_list_priorities(CraneClient *client, const JobFilter *filter, GPtrArray *rows,
                           GError **error)
{
    ListPriorities list = LIST_PRIORITIES__INIT;
    list.filter = (JobFilter *)filter;
    Request request = REQUEST(LIST_PRIORITIES, list_priorities, &list);
    do {
        const Reply *reply = call_for_page(client, &request, &list.cursor, REPEAT_READ,
                                           REPLY__RESULT_PRIORITIES, error);
        if (!reply)
            return false;
        for (size_t i = 0; i < reply->priorities->n_rows; i++)
            g_ptr_array_add(rows, reply->priorities->rows[i]);
    } while (list.cursor);
    return true;
}

const Statistics *crane_get_statistics(CraneClient *client, bool reset, GError **error)
{
    GetStatistics get = GET_STATISTICS__INIT;
    get.reset = reset;
    Request request = REQUEST(GET_STATISTICS, get_statistics, &get);
    const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_STATISTICS, error);
    return reply ? reply->statistics : NULL;
}

const Summary *crane_get_summary(CraneClient *client, const GetSummary *get, GError **error)
{
    Request request = REQUEST(GET_SUMMARY, get_summary, (GetSummary *)get);
    const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_SUMMARY, error);
    return reply ? reply->summary : NULL;
}

const EventPage *crane_list_events(CraneClient *client, const ListEvents *list, GError **error)
{
    Request request = REQUEST(LIST_EVENTS, list_events, (ListEvents *)list);
    const Reply *reply = call(client, &request, list->patience ? REPEAT_WAIT : REPEAT_READ,
                              REPLY__RESULT_EVENTS, error);
    return reply ? reply->events : NULL;
}

static const ClusterView *get_cluster(CraneClient *client, GetCluster get, GError **error)
{
    Request request = REQUEST(GET_CLUSTER, get_cluster, &get);
    const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_CLUSTER, error);
    return reply ? reply->cluster : NULL;
}

const ClusterView *crane_get_cluster(CraneClient *client, bool with_annex, GError **error)
{
    GetCluster get = GET_CLUSTER__INIT;
    get.with_annex = with_annex;
    return get_cluster(client, get, error);
}

const ClusterView *crane_get_topology(CraneClient *client, GError **error)
{
    GetCluster get = GET_CLUSTER__INIT;
    get.with_topology = true;
    return get_cluster(client, get, error);
}

static void append_rows(GPtrArray *rows, void *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(rows, ((void **)items)[i]);
}

bool crane_list_accounts(CraneClient *client, ListAccounts__Kind kind, const AccountFilter *filter,
                         GPtrArray *rows, GError **error)
{
    ListAccounts list = LIST_ACCOUNTS__INIT;
    list.kind = kind;
    list.filter = (AccountFilter *)filter;
    Request request = REQUEST(LIST_ACCOUNTS, list_accounts, &list);
    do {
        const Reply *reply = call_for_page(client, &request, &list.cursor, REPEAT_READ,
                                           REPLY__RESULT_ACCOUNTS, error);
        if (!reply)
            return false;
        const AccountPage *page = reply->accounts;
        append_rows(rows, page->associations, page->n_associations);
        append_rows(rows, page->users, page->n_users);
        append_rows(rows, page->qos, page->n_qos);
        append_rows(rows, page->transactions, page->n_transactions);
        append_rows(rows, page->licences, page->n_licences);
        append_rows(rows, page->usage, page->n_usage);
    } while (list.cursor);
    return true;
}

const AccountResults *crane_change_accounts(CraneClient *client, const ChangeAccounts *change,
                                            GError **error)
{
    Request request = REQUEST(CHANGE_ACCOUNTS, change_accounts, (ChangeAccounts *)change);
    const Reply *reply = call(client, &request, change->trial ? REPEAT_READ : REPEAT_NEVER,
                              REPLY__RESULT_ACCOUNT_RESULTS, error);
    return reply ? reply->account_results : NULL;
}

bool crane_update_nodes(CraneClient *client, const UpdateNodes *update, GError **error)
{
    Request request = REQUEST(UPDATE_NODES, update_nodes, (UpdateNodes *)update);
    return call(client, &request, REPEAT_NEVER, REPLY__RESULT__NOT_SET, error);
}

bool crane_change_partition(CraneClient *client, const ChangePartition *change, GError **error)
{
    Request request = REQUEST(CHANGE_PARTITION, change_partition, (ChangePartition *)change);
    return call(client, &request, REPEAT_NEVER, REPLY__RESULT__NOT_SET, error);
}

bool crane_change_nodes(CraneClient *client, const ChangeNodes *change, GError **error)
{
    Request request = REQUEST(CHANGE_NODES, change_nodes, (ChangeNodes *)change);
    return call(client, &request, REPEAT_NEVER, REPLY__RESULT__NOT_SET, error);
}

const NodeConfig *crane_become_node(CraneClient *client, const ChangeNodes *change, GError **error)
{
    Request request = REQUEST(CHANGE_NODES, change_nodes, (ChangeNodes *)change);
    const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_NODE, error);
    return reply ? reply->node : NULL;
}

bool crane_exclude_from_power_saving(CraneClient *client, const PowerExclusions *exclusions,
                                     GError **error)
{
    Request request = REQUEST(EXCLUDE_FROM_POWER_SAVING, exclude_from_power_saving,
                              (PowerExclusions *)exclusions);
    return call(client, &request, REPEAT_NEVER, REPLY__RESULT__NOT_SET, error);
}

const ConfigFiles *crane_get_config_files(CraneClient *client, GError **error)
{
    Request request = REQUEST(GET_CONFIG_FILES, get_config_files, true);
    const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_CONFIG_FILES, error);
    return reply ? reply->config_files : NULL;
}

const ReservationList *crane_list_reservations(CraneClient *client, GError **error)
{
    Request request = REQUEST(LIST_RESERVATIONS, list_reservations, true);
    const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_RESERVATIONS, error);
    return reply ? reply->reservations : NULL;
}

const ReservationList *crane_change_reservation(CraneClient *client,
                                                const ChangeReservation *change, GError **error)
{
    Request request = REQUEST(CHANGE_RESERVATION, change_reservation, (ChangeReservation *)change);
    const Reply *reply = call(client, &request, REPEAT_NEVER, REPLY__RESULT_RESERVATIONS, error);
    return reply ? reply->reservations : NULL;
}

const char *crane_issue_token(CraneClient *client, const IssueToken *order, GError **error)
{
    Request request = REQUEST(ISSUE_TOKEN, issue_token, (IssueToken *)order);
    const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_TOKEN, error);
    return reply ? reply->token : NULL;
}

const Imported *crane_import(CraneClient *client, const Import *import, GError **error)
{
    Request request = REQUEST(IMPORT, import, (Import *)import);
    const Reply *reply = call(client, &request, REPEAT_SUBMISSION, REPLY__RESULT_IMPORTED, error);
    return reply ? reply->imported : NULL;
}

const JournalFiles *crane_fetch_journal(CraneClient *client, const FetchJournal *which,
                                        GError **error)
{
    Request request = REQUEST(FETCH_JOURNAL, fetch_journal, (FetchJournal *)which);
    const Reply *reply = call(client, &request, REPEAT_READ, REPLY__RESULT_JOURNAL_FILES, error);
    return reply ? reply->journal_files : NULL;
}

bool crane_administer(CraneClient *client, const Administer *order, GError **error)
{
    Request request = REQUEST(ADMINISTER, administer, (Administer *)order);
    bool may_repeat =
        order->action == ADMINISTER__ACTION__PING || order->action == ADMINISTER__ACTION__HAND_OVER;
    return call(client, &request, may_repeat ? REPEAT_READ : REPEAT_NEVER, REPLY__RESULT__NOT_SET,
                error);
}
