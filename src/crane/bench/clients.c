/* The simulated login nodes. Each connection acts for many users, as a relay's does, and has many
 * submissions under way. A submission's tag is its job's number. */
#include "crane/bench/bench.h"
#include "util/message.h"

enum {
    CONNECTIONS = 8,
    MAX_UNANSWERED = 2048, /* of all together */
    REPORT_EVERY_MS = 50,
};

#define TAG_OF_ARRAY (UINT32_C(1) << 31)
#define TAG_OF_OTHER UINT32_MAX

struct connection {
    struct clients *clients;
    struct link *link; /* NULL unless it is open or being opened */
    bool is_open;
};

struct clients {
    struct bench *bench;
    struct client_counts counts;
    struct connection connections[CONNECTIONS];
    unsigned open;
    uint64_t through;
    GHashTable *task_counts; /* of the arrays under way, by tag */
    GArray *probe_times;     /* when each was sent */
    bool awaits_report;
    uint64_t reported_ms;
};

static void send_next(struct clients *clients, const struct connection *connection)
{
    struct workload *workload = clients->bench->workload;
    uint32_t job = workload->fates->len;
    Request request = REQUEST__INIT;
    request.call_case = REQUEST__CALL_SUBMIT;
    request.submit = workload_next(workload, clients->bench->arena);
    ProtobufCBinaryData body = arena_pack(clients->bench->arena, &request.base);
    uint32_t uid = WORKLOAD_FIRST_UID + workload_fate(workload, job)->user;
    uint32_t tag = job | (request.submit->n_array_tasks ? TAG_OF_ARRAY : 0);
    if (tag != job)
        g_hash_table_insert(clients->task_counts, GUINT_TO_POINTER(tag),
                            GUINT_TO_POINTER(workload->fates->len - job));
    link_send_frame(connection->link,
                    &(struct frame){FRAME_REQUEST, tag, {uid, uid}, true, body.data, body.len});
    clients->counts.unanswered++;
    arena_clear(clients->bench->arena);
}

static bool has_more(const struct clients *clients)
{
    return clients->bench->workload->fates->len < clients->through;
}

void clients_submit(struct clients *clients, uint64_t through)
{
    clients->through = through;
    for (unsigned i = 0; i < MAX_UNANSWERED && has_more(clients); i++)
        send_next(clients, &clients->connections[i * CONNECTIONS / MAX_UNANSWERED]);
}

static void on_submitted(struct clients *clients, uint32_t tag, const Submitted *submitted)
{
    void *tasks = GUINT_TO_POINTER(1);
    if (tag & TAG_OF_ARRAY) {
        g_hash_table_steal_extended(clients->task_counts, GUINT_TO_POINTER(tag), NULL, &tasks);
    } else {
        workload_note_id(clients->bench->workload, tag, submitted->job);
        clients->counts.separate_jobs++;
    }
    clients->counts.jobs += GPOINTER_TO_UINT(tasks);
    clients->counts.unanswered--;
}

static void on_report(struct clients *clients, const Statistics *statistics)
{
    g_free(clients->counts.statistics);
    clients->counts.statistics = message_clone(statistics);
    clients->counts.reports++;
    clients->awaits_report = false;
    clients->reported_ms = uv_now(&clients->bench->loop);
}

static void on_frame(struct link *link G_GNUC_UNUSED, const struct frame *frame, void *arg)
{
    const struct connection *connection = arg;
    struct clients *clients = connection->clients;
    const Reply *reply =
        arena_unpack(clients->bench->arena, &reply__descriptor, frame->body, frame->length);
    if (!reply || reply->status != STATUS__OK)
        bench_fail(clients->bench, "a request was refused: %s", reply ? reply->detail : "");
    else if (reply->result_case == REPLY__RESULT_STATISTICS)
        on_report(clients, reply->statistics);
    else if (reply->result_case == REPLY__RESULT_SUBMITTED)
        on_submitted(clients, frame->tag, reply->submitted);
    arena_clear(clients->bench->arena);
    if (frame->tag != TAG_OF_OTHER && has_more(clients))
        send_next(clients, connection);
}

static void on_open(struct link *link G_GNUC_UNUSED, void *arg)
{
    struct connection *connection = arg;
    connection->is_open = true;
    connection->clients->counts.connected = ++connection->clients->open == CONNECTIONS;
}

static void on_close(struct link *link G_GNUC_UNUSED, const char *cause G_GNUC_UNUSED, void *arg)
{
    struct connection *connection = arg;
    struct clients *clients = connection->clients;
    clients->open -= connection->is_open;
    clients->counts.connected = clients->awaits_report = false;
    *connection = (struct connection){.clients = clients};
}

static void ask(const struct clients *clients, const Request *request)
{
    link_send(clients->connections[1].link, FRAME_REQUEST, TAG_OF_OTHER, &request->base);
}

/* The others wait for the first, so that a controller that is starting is not kept busy. */
static void dial(struct clients *clients)
{
    static const struct link_handlers handlers = {on_open, on_frame, on_close};
    struct bench *bench = clients->bench;
    for (unsigned i = 0; i < (clients->connections[0].is_open ? CONNECTIONS : 1); i++) {
        struct connection *connection = &clients->connections[i];
        if (!connection->link)
            connection->link = link_connect(&bench->loop, bench->site, &handlers, connection);
    }
}

void clients_tend(struct clients *clients)
{
    if (!clients->counts.connected && clients->bench->daemons[BENCH_CONTROLLER])
        dial(clients);
    if (!clients->counts.connected || clients->awaits_report ||
        uv_now(&clients->bench->loop) - clients->reported_ms < REPORT_EVERY_MS)
        return;
    Request request = REQUEST__INIT;
    request.call_case = REQUEST__CALL_GET_STATISTICS;
    request.get_statistics = &(GetStatistics)GET_STATISTICS__INIT;
    ask(clients, &request);
    clients->awaits_report = true;
}

void clients_ask_for_snapshot(struct clients *clients)
{
    Request request = REQUEST__INIT;
    request.call_case = REQUEST__CALL_ADMINISTER;
    request.administer = &(Administer)ADMINISTER__INIT;
    request.administer->action = ADMINISTER__ACTION__WRITE_SNAPSHOT;
    if (clients->counts.connected)
        ask(clients, &request);
}

void clients_probe(struct clients *clients)
{
    if (!clients->counts.connected || clients->counts.probes_under_way == MAX_UNANSWERED)
        return;
    g_array_append_vals(clients->probe_times, &(gint64){g_get_monotonic_time()}, 1);
    clients->counts.probes_under_way++;
    send_next(clients, &clients->connections[0]);
}

void clients_note_probe(struct clients *clients, uint64_t job)
{
    const struct workload *workload = clients->bench->workload;
    gint64 sent =
        g_array_index(clients->probe_times, gint64, job - workload->fillers - workload->queued);
    double milliseconds = (double)(g_get_monotonic_time() - sent) / 1000;
    g_array_append_val(clients->counts.latencies, milliseconds);
    clients->counts.probes_under_way--;
}

struct clients *clients_create(struct bench *bench)
{
    struct clients *clients = g_new(struct clients, 1);
    *clients =
        (struct clients){bench, .counts.latencies = g_array_new(false, false, sizeof(double)),
                         .task_counts = g_hash_table_new(NULL, NULL),
                         .probe_times = g_array_new(false, false, sizeof(gint64))};
    for (unsigned i = 0; i < CONNECTIONS; i++)
        clients->connections[i].clients = clients;
    return clients;
}

void clients_close(struct clients *clients)
{
    for (unsigned i = 0; i < CONNECTIONS; i++) {
        if (clients->connections[i].link)
            link_close(clients->connections[i].link);
    }
}

void clients_destroy(struct clients *clients)
{
    g_array_unref(clients->probe_times);
    g_hash_table_unref(clients->task_counts);
    g_array_unref(clients->counts.latencies);
    g_free(clients->counts.statistics);
    g_free(clients);
}

const struct client_counts *clients_counts(const struct clients *clients)
{
    return &clients->counts;
}
