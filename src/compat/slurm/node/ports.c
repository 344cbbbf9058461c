#include "compat/slurm/node/ports.h"

#include "compat/slurm/node/summons.h"
#include "compat/slurm/requests/codes.h"
#include "compat/slurm/wire/port.h"
#include "util/hostlist.h"
#include "util/log.h"

enum {
    RETRY_MS = 1000,
};

struct node_port {
    const Site *site;
    Copies *copies;
    char *node;
    uint16_t number;
    bool is_open, has_failed;
};

struct node_ports {
    uv_timer_t timer;
    WirePorts *listener;
    Copies *copies;
    size_t count;
    struct node_port ports[];
};

CraneClient *summons_connect(const Summons *summons)
{
    CraneClient *client = crane_client_create(summons->site);
    crane_client_act_for(client, summons->sender.uid, summons->sender.gid);
    return client;
}

static bool signal_tasks(Summons *summons, GError **error)
{
    const struct wire_request_signal_tasks *request = summons->request;
    JobRef job = JOB_REF__INIT;
    job.id = request->step_id.job_id;
    SignalStep order = SIGNAL_STEP__INIT;
    order.job = &job;
    order.step = wire_step_number(request->step_id);
    order.signal = request->signal;
    order.nodes = (char *)summons->nodes;
    g_autoptr(CraneClient) client = summons_connect(summons);
    if (!order.signal || crane_signal_step(client, &order, error))
        return true;
    return g_error_matches(*error, STATUS_ERROR, STATUS__NO_SUCH_STEP) &&
           wire_recode(error, WIRE_ERROR_ESLURMD_JOB_NOTRUNNING, NULL);
}

static summons_handler *find_handler(uint16_t type)
{
    return type == WIRE_REQUEST_LAUNCH_TASKS    ? summons_launch
           : type == WIRE_REQUEST_SIGNAL_TASKS  ? signal_tasks
           : type == WIRE_REQUEST_JOB_STEP_STAT ? summons_measure
           : type == WIRE_REQUEST_FILE_BCAST    ? summons_copy
                                                : NULL;
}

static bool add_node(const char *name, void *arg)
{
    Summons *summons = arg;
    arena_append(summons->arena, summons, answers,
                 (struct answer){.node = arena_strdup(summons->arena, name)});
    return true;
}

static bool add_further_nodes(Summons *summons, GError **error)
{
    const struct wire_header *header = &summons->envelope.header;
    if (!header->forward_count)
        return true;
    if (!header->forward_nodes ||
        hostlist_count(header->forward_nodes, NULL) != header->forward_count)
        return wire_refuse(error, WIRE_ERROR_INVALID_NODE_NAME,
                           "its list of further nodes is not of %u", header->forward_count);
    summons->nodes = arena_printf(summons->arena, "%s,%s", summons->nodes, header->forward_nodes);
    return hostlist_foreach(header->forward_nodes, add_node, summons, NULL);
}

static bool authenticate(Summons *summons, struct wire_bytes frame, GError **error)
{
    if (!frame.data)
        return wire_refuse(error, WIRE_ERROR_PROTOCOL_INSANE_MSG_LENGTH,
                           "it has %zu bytes, and the limit is %d", frame.length,
                           WIRE_MAX_FRAME_BYTES);
    return wire_envelope_open(summons->arena, frame, &summons->envelope, error) &&
           wire_envelope_verify(&summons->envelope, summons->site->munge_socket, &summons->sender,
                                error);
}

static bool dispatch(Summons *summons, GError **error)
{
    const struct wire_envelope *envelope = &summons->envelope;
    summons_handler *handler = find_handler(envelope->header.type);
    if (!add_further_nodes(summons, error))
        return false;
    if (!handler)
        return wire_refuse(error, WIRE_ERROR_NOT_SUPPORTED, "Crane's nodes do not support it");
    summons->request = wire_decode(summons->arena, envelope->release, envelope->header.type,
                                   envelope->body, error);
    return summons->request && handler(summons, error);
}

static void settle(Summons *summons, const GError *error)
{
    for (size_t i = 0; i < summons->n_answers; i++) {
        struct answer *answer = &summons->answers[i];
        if (answer->type && !error)
            continue;
        struct wire_response_slurm_rc code = {error ? wire_code_of(error) : answer->code};
        answer->type = WIRE_RESPONSE_SLURM_RC;
        answer->body = arena_memdup(summons->arena, &code, sizeof code);
    }
}

static void reply(Summons *summons, struct wire_exchange *exchange, const char *munge)
{
    const struct answer *own = summons->answers;
    struct wire_envelope reply = {summons->envelope.release ? summons->envelope.release
                                                            : wire_releases,
                                  .header = {.type = own->type}};
    for (const struct answer *other = own + 1; other < own + summons->n_answers; other++)
        arena_append(summons->arena, &reply.header, reply,
                     ((struct wire_header_reply){0, other->type, other->node, other->body}));
    reply.header.reply_count = (uint16_t)reply.header.n_reply;
    wire_encode(exchange->body, reply.release, own->type, own->body);
    reply.body = wire_bytes_of(exchange->body);
    g_autoptr(GError) error = NULL;
    if (!wire_envelope_sign_reply(summons->arena, &reply, munge, summons->sender.uid, &error))
        log_sparingly(LOG_LEVEL_ERROR, "%s", error->message);
    wire_envelope_write_head(exchange->head, &reply);
}

static void serve(struct wire_exchange *exchange, void *arg)
{
    const struct node_port *port = arg;
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GError) error = NULL;
    Summons summons = {arena, port->site, port->copies, .address = exchange->peer_name,
                       .nodes = port->node};
    add_node(port->node, &summons);
    bool is_authentic = authenticate(&summons, exchange->request, &error);
    if ((!is_authentic || !dispatch(&summons, &error)) && *error->message)
        log_sparingly(LOG_LEVEL_WARNING, "from %s: message %u for %s is refused: %s",
                      exchange->peer_name, summons.envelope.header.type, port->node,
                      error->message);
    settle(&summons, error);
    reply(&summons, exchange, is_authentic ? port->site->munge_socket : NULL);
}

static void listen_on_all(uv_timer_t *timer)
{
    NodePorts *self = timer->data;
    for (struct node_port *port = self->ports; port < self->ports + self->count; port++) {
        g_autoptr(GError) error = NULL;
        port->is_open =
            port->is_open || wire_ports_listen(self->listener, port->number, serve, port, &error);
        if (error && !port->has_failed)
            log_warning("%s takes no steps from Slurm's own srun, and keeps trying: %s", port->node,
                        error->message);
        port->has_failed = error != NULL;
        if (error)
            uv_timer_start(timer, listen_on_all, RETRY_MS, 0);
    }
}

NodePorts *node_ports_open(uv_loop_t *loop, const Site *site, const GPtrArray *nodes)
{
    NodePorts *self = g_malloc0(sizeof *self + nodes->len * sizeof *self->ports);
    self->listener = wire_ports_create(loop, MAX(site->message_timeout, 1));
    self->copies = copies_create();
    self->count = nodes->len;
    for (size_t i = 0; i < self->count; i++) {
        const NodeConfig *node = nodes->pdata[i];
        self->ports[i] =
            (struct node_port){site, self->copies, node->name, .number = (uint16_t)node->port};
    }
    uv_timer_init(loop, &self->timer);
    self->timer.data = self;
    listen_on_all(&self->timer);
    return self;
}

static void on_closed(uv_handle_t *timer)
{
    g_free(timer->data);
}

void node_ports_close(NodePorts *self)
{
    wire_ports_destroy(self->listener);
    copies_destroy(self->copies);
    uv_close((uv_handle_t *)&self->timer, on_closed);
}
