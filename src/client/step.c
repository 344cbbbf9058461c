#include "client/step.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "client/screen.h"
#include "util/error.h"
#include "util/message.h"

#define DEFAULT_WIDTH 16

/* The parts of one gathering that have come so far. */
struct gathering {
    uint64_t topic;
    Arena *arena;
    ProtobufCBinaryData *parts;
    uint32_t count;
};

/* One step of the controller's. Its nodes and ranks follow those of the parts before it. */
struct part {
    CraneStep *step;
    const StepGrant *grant;
    struct fan *fan;
    uint32_t first_node;
    uint32_t first_rank;
};

struct crane_step {
    Arena *arena;
    Arena *scratch; /* of one message */
    struct part *parts;
    size_t part_count;
    uint32_t node_count;
    struct crane_step_handlers handlers;
    void *arg;
    Waits *waits;
    bool held;
    bool stopping;
    bool killed;
    uint32_t live_nodes;
    uint64_t inputs_sent;
    uint64_t *inputs_taken;             /* by each node */
    uint32_t awaited[FAN_INPUT_WINDOW]; /* for each recent Input, the nodes that have yet to */
    GHashTable *gatherings;
    GArray *usage;
    FilePart **file_part;
    struct screen *screen; /* if the launch forwards a display */
};

const StepGrant *crane_pass_read(const StepPass *pass, Arena *arena, GError **error)
{
    const StepGrant *grant =
        arena_unpack(arena, &step_grant__descriptor, pass->grant.data, pass->grant.len);
    if (grant && grant->job && grant->job->run && grant->n_addresses)
        return grant;
    g_set_error(error, STATUS_ERROR, STATUS__MALFORMED, "the step's credential cannot be decoded");
    return NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the name is being declared */
#define FOR_EACH_PART(name, step) \
    for (struct part *name = (step)->parts; name != (step)->parts + (step)->part_count; name++)
/* NOLINTEND(bugprone-macro-parentheses) */

static bool send_to_part(const struct part *part, uint32_t node, const Down *down)
{
    return fan_send(part->fan, &(struct frame){.kind = FRAME_DOWN, .tag = node}, down);
}

static bool send_down(CraneStep *step, uint32_t node, const Down *down)
{
    bool sent = true;
    FOR_EACH_PART(part, step)
    {
        if (node == FAN_EVERY_NODE)
            sent &= send_to_part(part, node, down);
        else if (node - part->first_node < part->grant->n_addresses)
            sent &= send_to_part(part, node - part->first_node, down);
    }
    return sent;
}

void crane_step_signal(CraneStep *step, int signal)
{
    Down down = DOWN__INIT;
    down.what_case = DOWN__WHAT_SIGNAL;
    down.signal = (uint32_t)signal;
    step->killed |= signal == SIGKILL;
    send_down(step, FAN_EVERY_NODE, &down);
}

void crane_step_terminate(CraneStep *step)
{
    Down down = DOWN__INIT;
    down.what_case = DOWN__WHAT_TERMINATE;
    send_down(step, FAN_EVERY_NODE, &down);
}

static void send_passage(uint32_t node, const Passage *passage, void *step)
{
    Down down = DOWN__INIT;
    down.what_case = DOWN__WHAT_PASSAGE;
    down.passage = (Passage *)passage;
    send_down(step, node, &down);
}

void crane_step_resize(CraneStep *step, uint32_t rows, uint32_t columns)
{
    TaskLaunch__Window window = TASK_LAUNCH__WINDOW__INIT;
    window.rows = rows;
    window.columns = columns;
    Down down = DOWN__INIT;
    down.what_case = DOWN__WHAT_WINDOW;
    down.window = &window;
    send_down(step, FAN_EVERY_NODE, &down);
}

bool crane_step_wants_input(const CraneStep *step)
{
    return step->live_nodes && !step->awaited[step->inputs_sent % FAN_INPUT_WINDOW];
}

void crane_step_send_input(CraneStep *step, const Input *input)
{
    Down down = DOWN__INIT;
    down.what_case = DOWN__WHAT_INPUT;
    Input own = *input;
    down.input = &own;
    step->awaited[step->inputs_sent++ % FAN_INPUT_WINDOW] += step->live_nodes;
    FOR_EACH_PART(part, step)
    {
        own.rank = input->rank - part->first_rank; /* that of another part is none of its own */
        send_to_part(part, FAN_EVERY_NODE, &down);
    }
}

/* False if the node had taken them all. */
static bool count_taken(CraneStep *step, uint32_t node)
{
    if (step->inputs_taken[node] == step->inputs_sent)
        return false;
    step->awaited[step->inputs_taken[node]++ % FAN_INPUT_WINDOW]--;
    return true;
}

static void take_abort(CraneStep *step, uint32_t node, const StepAbort *abort)
{
    if (step->killed || step->stopping)
        return;
    crane_step_signal(step, SIGKILL);
    if (step->handlers.on_abort)
        step->handlers.on_abort(node, abort, step->arg);
}

/* The node that failed may have lost only its agent, and then no order reaches its tasks. */
static void take_stopping(CraneStep *step, Stop__Cause cause)
{
    if (step->stopping)
        return;
    step->stopping = true;
    if (step->handlers.on_stopping)
        step->handlers.on_stopping(cause, step->arg);
    if (cause == STOP__CAUSE__NODE_FAILED)
        crane_step_signal(step, SIGKILL);
}

static void gathering_destroy(void *data)
{
    arena_destroy(((struct gathering *)data)->arena);
}

static struct gathering *find_gathering(CraneStep *step, uint64_t topic)
{
    struct gathering *gathering = g_hash_table_lookup(step->gatherings, &topic);
    if (gathering)
        return gathering;
    Arena *arena = arena_create();
    gathering = arena_new(arena, struct gathering, 1);
    *gathering = (struct gathering){topic, arena,
                                    arena_new(arena, ProtobufCBinaryData, step->node_count), 0};
    g_hash_table_insert(step->gatherings, &gathering->topic, gathering);
    return gathering;
}

static void take_contribution(CraneStep *step, uint32_t node, const Parcel *parcel)
{
    struct gathering *gathering = find_gathering(step, parcel->topic);
    ProtobufCBinaryData *part = &gathering->parts[node];
    gathering->count += !part->data;
    part->len = parcel->data.len;
    part->data = part->len ? arena_memdup(gathering->arena, parcel->data.data, part->len)
                           : arena_alloc(gathering->arena, 1);
    if (gathering->count < step->node_count)
        return;
    Gathered gathered = GATHERED__INIT;
    gathered.topic = parcel->topic;
    gathered.parts = gathering->parts;
    gathered.n_parts = gathering->count;
    Down down = DOWN__INIT;
    down.what_case = DOWN__WHAT_GATHERED;
    down.gathered = &gathered;
    StepAbort too_large = STEP_ABORT__INIT;
    too_large.exit_code = 1;
    too_large.text = "the data that the tasks exchange at once is over the limit of 64 MiB";
    if (!send_down(step, FAN_EVERY_NODE, &down))
        take_abort(step, node, &too_large);
    g_hash_table_remove(step->gatherings, &parcel->topic);
}

static void forward_parcel(CraneStep *step, Parcel *parcel)
{
    Down down = DOWN__INIT;
    down.what_case = DOWN__WHAT_PARCEL;
    down.parcel = parcel;
    send_down(step, parcel->to, &down);
}

static void take_usage(CraneStep *step, const NodeUsage *usage)
{
    for (size_t i = 0; step->usage && i < usage->n_tasks; i++) {
        TaskUsage task = *usage->tasks[i];
        task.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&task_usage__descriptor);
        g_array_append_val(step->usage, task);
    }
}

static void take_up(CraneStep *step, uint32_t node, const Up *up)
{
    const struct crane_step_handlers *handlers = &step->handlers;
    if (up->what_case == UP__WHAT_OUTPUT && handlers->on_output)
        handlers->on_output(up->output, step->arg);
    else if (up->what_case == UP__WHAT_STARTED && handlers->on_started)
        handlers->on_started(node, up->started, step->arg);
    else if (up->what_case == UP__WHAT_EXITED && handlers->on_exited)
        handlers->on_exited(node, up->exited, step->arg);
    else if (up->what_case == UP__WHAT_LOST && handlers->on_lost)
        handlers->on_lost(node, up->lost, step->arg);
    else if (up->what_case == UP__WHAT_TAKEN)
        count_taken(step, node);
    else if (up->what_case == UP__WHAT_STOPPING)
        take_stopping(step, up->stopping);
    else if (up->what_case == UP__WHAT_ABORT)
        take_abort(step, node, up->abort);
    else if (up->what_case == UP__WHAT_PARCEL)
        forward_parcel(step, up->parcel);
    else if (up->what_case == UP__WHAT_CONTRIBUTION)
        take_contribution(step, node, up->contribution);
    else if (up->what_case == UP__WHAT_USAGE)
        take_usage(step, up->usage);
    else if (up->what_case == UP__WHAT_PART && step->file_part && !*step->file_part)
        *step->file_part = message_clone(up->part);
    else if (up->what_case == UP__WHAT_PASSAGE && step->screen)
        screen_take(step->screen, node, up->passage);
}

static void shift_ranks(Up *up, uint32_t first_rank)
{
    if (up->what_case == UP__WHAT_OUTPUT)
        up->output->rank += first_rank;
    for (size_t i = 0; up->what_case == UP__WHAT_STARTED && i < up->started->n_ranks; i++)
        up->started->ranks[i] += first_rank;
    for (size_t i = 0; up->what_case == UP__WHAT_EXITED && i < up->exited->n_ranks; i++)
        up->exited->ranks[i] += first_rank;
}

static void on_frame(const struct frame *frame, void *arg)
{
    const struct part *part = arg;
    CraneStep *step = part->step;
    uint32_t node = part->first_node + frame->tag;
    if (frame->kind == FRAME_FINAL) {
        step->live_nodes--;
        if (step->screen)
            tunnels_end_node(screen_tunnels(step->screen), node);
        while (count_taken(step, node))
            continue;
    }
    Up *up = arena_unpack(step->scratch, &up__descriptor, frame->body, frame->length);
    if (up) {
        shift_ranks(up, part->first_rank);
        take_up(step, node, up);
    }
    arena_clear(step->scratch);
}

/* Nodes that a step may outlive must relay for no others. */
static uint32_t choose_width(const StepGrant *grant, const Site *site)
{
    if (grant->step && grant->step->spec && grant->step->spec->survive_node_failure)
        return grant->n_addresses;
    return site->tree_width ? site->tree_width : DEFAULT_WIDTH;
}

/* No part is open yet. */
static CraneStep *create_step(const struct crane_launch *launches, size_t count,
                              const struct crane_step_handlers *handlers, void *arg, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    CraneStep *step = arena_new(arena, CraneStep, 1);
    *step = (CraneStep){.parts = arena_new(arena, struct part, count),
                        .part_count = count,
                        .handlers = *handlers,
                        .arg = arg};
    for (uint32_t i = 0, ranks = 0; i < count; i++) {
        const StepGrant *grant = crane_pass_read(launches[i].pass, arena, error);
        if (!grant)
            return NULL;
        step->parts[i] = (struct part){step, grant, NULL, step->node_count, ranks};
        step->node_count += grant->n_addresses;
        ranks += launches[i].launch ? launches[i].launch->n_node_of_rank : 0;
    }
    step->scratch = arena_create();
    step->waits = waits_create();
    step->live_nodes = step->node_count;
    step->inputs_taken = arena_new(arena, uint64_t, step->node_count);
    step->gatherings = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, gathering_destroy);
    step->arena = g_steal_pointer(&arena);
    return step;
}

static void open_part(struct part *part, struct errand errand, Open *open)
{
    errand.grant = part->grant;
    open->end_node = part->grant->n_addresses;
    open->width = choose_width(part->grant, errand.site);
    if (open->launch && open->launch->display && !part->step->screen)
        part->step->screen = screen_create(send_passage, part->step);
    part->fan = fan_create(&errand, 0, open, on_frame, part);
}

static CraneStep *open_step(struct errand errand, Open *open,
                            const struct crane_step_handlers *handlers, void *arg, GError **error)
{
    CraneStep *step =
        create_step(&(struct crane_launch){errand.pass, NULL}, 1, handlers, arg, error);
    if (step)
        open_part(step->parts, errand, open);
    return step;
}

static TaskLaunch__World describe_world(const CraneStep *step, const struct crane_launch *launches)
{
    TaskLaunch__World world = TASK_LAUNCH__WORLD__INIT;
    world.job = step->parts->grant->job->run->job;
    world.step = step->parts->grant->job->run->step - 1;
    FOR_EACH_PART(part, step)
    {
        const TaskLaunch *launch = launches[part - step->parts].launch;
        for (size_t i = 0; i < part->grant->n_addresses; i++)
            arena_append(step->arena, &world, nodes, part->grant->addresses[i]->node);
        for (size_t i = 0; i < launch->n_node_of_rank; i++)
            arena_append(step->arena, &world, node_of_rank,
                         part->first_node + launch->node_of_rank[i]);
    }
    return world;
}

static TaskLaunch__Stream *shift_stream(const struct part *part, TaskLaunch__Stream *stream)
{
    if (!stream || !stream->one_rank)
        return stream;
    stream = arena_memdup(part->step->arena, stream, sizeof *stream);
    stream->rank -= part->first_rank;
    return stream;
}

static void place_in_world(const struct part *part, TaskLaunch__World world, TaskLaunch *launch)
{
    world.first_node = part->first_node;
    launch->world = arena_memdup(part->step->arena, &world, sizeof world);
    launch->rank_offset = part->first_rank;
    launch->input = shift_stream(part, launch->input);
    launch->output = shift_stream(part, launch->output);
    launch->error = shift_stream(part, launch->error);
}

CraneStep *crane_step_launch_together(const Site *site, const struct crane_launch *launches,
                                      size_t count, const struct crane_step_handlers *handlers,
                                      void *arg, GError **error)
{
    g_autoptr(CraneStep) step = create_step(launches, count, handlers, arg, error);
    if (!step)
        return NULL;
    TaskLaunch__World world = TASK_LAUNCH__WORLD__INIT;
    if (count > 1)
        world = describe_world(step, launches);
    for (size_t i = 0; i < count; i++) {
        TaskLaunch launch = *launches[i].launch;
        if (count > 1)
            place_in_world(&step->parts[i], world, &launch);
        struct frame size = {.kind = FRAME_REQUEST,
                             .length = task_launch__get_packed_size(&launch)};
        if (!frame_check_length(&size, error))
            return NULL;
        Open open = OPEN__INIT;
        open.launch = &launch;
        open_part(&step->parts[i],
                  (struct errand){site, launches[i].pass, NULL, KNOCK__PURPOSE__LAUNCH}, &open);
    }
    return g_steal_pointer(&step);
}

CraneStep *crane_step_launch(const Site *site, const StepPass *pass, const TaskLaunch *launch,
                             const struct crane_step_handlers *handlers, void *arg, GError **error)
{
    return crane_step_launch_together(site, &(struct crane_launch){pass, launch}, 1, handlers, arg,
                                      error);
}

CraneStep *crane_step_attach(const Site *site, const StepPass *pass,
                             const struct crane_step_handlers *handlers, void *arg, GError **error)
{
    Open open = OPEN__INIT;
    return open_step((struct errand){site, pass, NULL, KNOCK__PURPOSE__ATTACH}, &open, handlers,
                     arg, error);
}

void crane_step_destroy(CraneStep *step)
{
    if (!step)
        return;
    FOR_EACH_PART(part, step)
    g_clear_pointer(&part->fan, fan_destroy);
    g_clear_pointer(&step->screen, screen_destroy);
    g_hash_table_unref(step->gatherings);
    waits_destroy(step->waits);
    arena_destroy(step->scratch);
    arena_destroy(step->arena);
}

void crane_step_hold(CraneStep *step, bool held)
{
    step->held = held;
}

static bool is_done(const CraneStep *step)
{
    bool done = true;
    FOR_EACH_PART(part, step)
    done &= fan_is_done(part->fan);
    return done;
}

bool crane_step_poll(CraneStep *step, struct pollfd *fds, size_t count, int timeout_ms)
{
    for (size_t i = 0; i < count; i++)
        waits_add(step->waits, fds[i].fd, fds[i].events, &fds[i].revents);
    if (timeout_ms >= 0)
        waits_limit(step->waits, g_get_monotonic_time() + timeout_ms * G_TIME_SPAN_MILLISECOND);
    if (is_done(step) && !count)
        waits_limit(step->waits, 0);
    FOR_EACH_PART(part, step)
    fan_add_waits(part->fan, step->waits, !step->held);
    if (step->screen)
        tunnels_add_waits(screen_tunnels(step->screen), step->waits);
    waits_poll(step->waits);
    bool reading = !step->held;
    FOR_EACH_PART(part, step)
    fan_advance(part->fan, reading);
    if (step->screen)
        tunnels_advance(screen_tunnels(step->screen));
    return !is_done(step);
}

/* *ended is set at the end of the source. */
static bool send_piece(CraneStep *step, int source, bool *ended, GError **error)
{
    uint8_t piece[CRANE_STEP_MAX_INPUT];
    ssize_t size = TEMP_FAILURE_RETRY(read(source, piece, sizeof piece));
    if (size < 0)
        return refuse(error, STATUS__MALFORMED, "cannot read the file: %s", g_strerror(errno));
    Input input = INPUT__INIT;
    input.data = (ProtobufCBinaryData){(size_t)size, piece};
    crane_step_send_input(step, &input);
    *ended = !size;
    return true;
}

/* The source may be a pipe, which must not keep the nodes from being heard. */
static bool send_file(CraneStep *step, int source, int interruption, GError **error)
{
    for (bool ended = false;;) {
        bool is_wanted = !ended && crane_step_wants_input(step);
        struct pollfd fds[] = {{is_wanted ? source : -1, POLLIN, 0}, {interruption, POLLIN, 0}};
        if (!crane_step_poll(step, fds, G_N_ELEMENTS(fds), -1))
            return true;
        if (fds[1].revents)
            return refuse(error, STATUS__JOB_FINISHED, "the copy was interrupted by a signal");
        if (fds[0].revents && !send_piece(step, source, &ended, error))
            return false;
    }
}

CraneStep *crane_step_begin_copy(const Site *site, const StepPass *pass, const FileCopy *copy,
                                 const struct crane_step_handlers *handlers, void *arg,
                                 GError **error)
{
    Open open = OPEN__INIT;
    open.copy = (FileCopy *)copy;
    return open_step((struct errand){site, pass, NULL, KNOCK__PURPOSE__COPY}, &open,
                     &(struct crane_step_handlers){.on_lost = handlers->on_lost}, arg, error);
}

bool crane_step_copy(const Site *site, const StepPass *pass, const FileCopy *copy, int source,
                     int interruption, const struct crane_step_handlers *handlers, void *arg,
                     GError **error)
{
    g_autoptr(CraneStep) step = crane_step_begin_copy(site, pass, copy, handlers, arg, error);
    return step && send_file(step, source, interruption, error);
}

bool crane_step_usage(const Site *site, const StepPass *pass, GArray *usage,
                      const struct crane_step_handlers *handlers, void *arg, GError **error)
{
    Open open = OPEN__INIT;
    g_autoptr(CraneStep) step =
        open_step((struct errand){site, pass, NULL, KNOCK__PURPOSE__USAGE}, &open,
                  &(struct crane_step_handlers){.on_lost = handlers->on_lost}, arg, error);
    if (!step)
        return false;
    step->usage = usage;
    while (crane_step_poll(step, NULL, 0, -1))
        continue;
    return true;
}

static void note_unread(G_GNUC_UNUSED uint32_t node, const NodeLoss *loss, void *failure)
{
    if (*(GError **)failure)
        return;
    if (loss->error_number)
        g_set_error_literal(failure, CRANE_ERROR, (int)loss->error_number, loss->cause);
    else
        g_set_error_literal(failure, STATUS_ERROR, (int)loss->status, loss->cause);
}

FilePart *crane_step_read(const Site *site, const StepPass *pass, const FileRead *read,
                          GError **error)
{
    Open open = OPEN__INIT;
    open.read = (FileRead *)read;
    g_autoptr(GError) failure = NULL;
    g_autoptr(CraneStep) step =
        open_step((struct errand){site, pass, NULL, KNOCK__PURPOSE__READ}, &open,
                  &(struct crane_step_handlers){.on_lost = note_unread}, &failure, error);
    FilePart *part = NULL;
    if (!step)
        return NULL;
    step->file_part = &part;
    while (crane_step_poll(step, NULL, 0, -1))
        continue;
    if (!part && failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    else if (!part)
        g_set_error(error, STATUS_ERROR, STATUS__MALFORMED, "the node sent nothing");
    return part;
}
