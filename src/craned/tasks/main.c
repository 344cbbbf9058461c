/* crane-tasks: the supervisor of steps. It takes one launch or copy at a time from its agent, with
 * any who come to watch it, and outlives that agent. Idle and with no agent, it exits. */
#include <unistd.h>

#include "compat/lsf/launch/dialect.h"
#include "compat/slurm/launch/dialect.h"
#include "craned/step/ledger.h"
#include "craned/step/post.h"
#include "craned/step/watch.h"
#include "craned/tasks/copy.h"
#include "craned/tasks/crew.h"
#include "craned/tasks/reading.h"
#include "craned/tasks/usage.h"
#include "proto/status.h"
#include "util/message.h"

#define MAX_SESSIONS 32
#define INQUIRY_INTERVAL G_TIME_SPAN_SECOND

/* It is the launcher's, whichever dialect the job is in. */
static const struct dialect *dialect_of(const struct session *session)
{
    const Step *step = session_grant(session)->step;
    return step && step->spec && g_str_equal(step->spec->dialect, lsf_dialect.name)
               ? &lsf_dialect
               : &slurm_dialect;
}

struct supervisor {
    struct post post;
    GPtrArray *sessions;
    struct crew *crew;
    uint32_t slot;    /* of the crew */
    Outcome *unsaved; /* that the ledger would not take */
    struct copy *copy;
    struct session *sender; /* of the copy */
    gint64 next_inquiry;    /* whether the copy's job still runs */
    struct reading *reading;
    bool is_lent;
};

static struct crew *find_crew(const struct supervisor *self, const struct session *session)
{
    return self->crew && crew_is_for(self->crew, session) ? self->crew : NULL;
}

/* A node with nothing to tell still relays for others. */
static void on_open(struct session *session, void *arg)
{
    struct supervisor *self = arg;
    const Visit *visit = session_visit(session);
    if (visit->purpose == KNOCK__PURPOSE__COPY) {
        self->copy = copy_start(session, dialect_of(session));
        self->sender = session;
        self->next_inquiry = 0;
    } else if (visit->purpose == KNOCK__PURPOSE__READ) {
        self->reading = reading_start(session);
    } else if (find_crew(self, session)) {
        crew_take_open(self->crew, session);
    } else if (visit->purpose == KNOCK__PURPOSE__USAGE && visit->script_supervisor) {
        usage_report_script(session, (pid_t)visit->script_supervisor);
    } else {
        session_finish(session, NULL);
    }
}

static void on_down(struct session *session, const Down *down, void *arg)
{
    struct supervisor *self = arg;
    if (self->copy && session == self->sender && down->what_case == DOWN__WHAT_INPUT)
        copy_take_input(self->copy, down->input);
    else if (find_crew(self, session))
        crew_take_down(self->crew, session, down);
}

static void on_close(struct session *session, void *arg)
{
    struct supervisor *self = arg;
    if (self->copy && session == self->sender)
        copy_abandon(self->copy, NULL);
    else if (find_crew(self, session))
        crew_take_close(self->crew, session);
}

/* Its launcher tries again, as those who only ask for usage soon leave. */
static void turn_away(int connection)
{
    g_autoptr(Channel) channel = channel_create(connection, 0);
    g_autoptr(GError) cause =
        g_error_new(STATUS_ERROR, STATUS__UNREACHABLE,
                    "the step has %d connections to the node, the limit", MAX_SESSIONS);
    channel_queue_refusal(channel, cause);
    channel_flush(channel, NULL);
}

static void take_visit(struct supervisor *self, Command *command, int connection)
{
    static const struct session_handlers handlers = {on_open, on_down, on_close};
    const Visit *visit = command->visit;
    if (visit->joins && self->sessions->len >= MAX_SESSIONS) {
        turn_away(connection);
        command__free_unpacked(command, NULL);
        return;
    }
    struct session *session = session_create(command, connection, &handlers, self);
    g_ptr_array_add(self->sessions, session);
    self->is_lent |= !visit->joins;
    if (visit->purpose != KNOCK__PURPOSE__LAUNCH)
        return;
    self->crew = crew_create(session, dialect_of(session), self->post.ledger);
    self->slot = visit->slot;
}

static void take_order(struct supervisor *self, const Order *order)
{
    if (self->crew)
        crew_obey(self->crew, order);
    else if (self->copy && order->what_case == ORDER__WHAT_NO_COPYING &&
             message_equal(order->no_copying, session_grant(self->sender)->job->run))
        copy_abandon(self->copy, "the job has ended");
}

static void take_command(struct supervisor *self)
{
    int connection;
    Command *command = post_receive(&self->post, &connection);
    if (!command)
        return;
    if (command->what_case == COMMAND__WHAT_VISIT) {
        take_visit(self, command, connection);
        return;
    }
    if (command->what_case == COMMAND__WHAT_ORDER)
        take_order(self, command->order);
    else if (command->what_case == COMMAND__WHAT_RELEASE)
        g_clear_pointer(&self->unsaved, g_free);
    command__free_unpacked(command, NULL);
}

static void take_agent(struct supervisor *self)
{
    post_accept_agent(&self->post);
    if (self->crew)
        crew_watch(self->crew)->told_stuck = false;
    if (self->unsaved)
        post_send_outcome(&self->post, self->unsaved, false);
}

/* The agent hears first, so that a launcher's next step seldom waits for this one's resources. */
static void advance_crew(struct supervisor *self)
{
    const Outcome *outcome = self->crew ? crew_advance(self->crew) : NULL;
    if (self->crew && watch_has_stuck(crew_watch(self->crew)))
        post_send_stuck(&self->post);
    if (!outcome)
        return;
    bool saved = ledger_end(self->post.ledger, self->slot, outcome);
    post_send_outcome(&self->post, outcome, saved);
    if (!saved)
        self->unsaved = message_clone(outcome);
    g_clear_pointer(&self->crew, crew_destroy);
}

/* A node hears of a job's end only if it runs a part of it, so a copy asks. A new agent does not
 * know this supervisor, and could bring no answer. */
static void advance_copy(struct supervisor *self)
{
    if (self->post.agent < 0)
        copy_abandon(self->copy, "the node's agent has stopped");
    if (g_get_monotonic_time() >= self->next_inquiry) {
        Event event = EVENT__INIT;
        event.what_case = EVENT__WHAT_COPYING;
        event.copying = session_grant(self->sender)->job->run;
        post_send(&self->post, &event);
        self->next_inquiry = g_get_monotonic_time() + INQUIRY_INTERVAL;
    }
    if (!copy_advance(self->copy))
        self->copy = NULL;
}

static bool is_idle(const struct supervisor *self)
{
    return !self->sessions->len && !self->crew && !self->copy && !self->reading && !self->unsaved;
}

static void advance(struct supervisor *self)
{
    for (size_t i = self->sessions->len; i-- > 0;)
        if (!session_advance(self->sessions->pdata[i]))
            g_ptr_array_remove_index(self->sessions, i);
    advance_crew(self);
    if (self->copy)
        advance_copy(self);
    if (self->reading && !reading_advance(self->reading))
        self->reading = NULL;
    if (!self->is_lent || !is_idle(self))
        return;
    self->is_lent = false;
    Event event = EVENT__INIT;
    event.what_case = EVENT__WHAT_IDLE;
    post_send(&self->post, &event);
}

static void end_if_spool_is_gone(struct supervisor *self)
{
    if (!post_is_abandoned(&self->post))
        return;
    if (self->crew)
        crew_kill(self->crew);
    g_clear_pointer(&self->unsaved, g_free);
}

/* Sessions come first, since what they write makes room for more output. */
static void add_waits(struct supervisor *self, Waits *waits)
{
    for (size_t i = 0; i < self->sessions->len; i++)
        session_add_waits(self->sessions->pdata[i], waits);
    if (self->crew)
        crew_add_waits(self->crew, waits);
    if (self->reading)
        reading_add_waits(self->reading, waits);
    if (self->copy) {
        copy_add_waits(self->copy, waits);
        waits_limit(waits, self->next_inquiry);
    }
    if (self->post.agent < 0)
        waits_limit(waits, g_get_monotonic_time() + POST_SPOOL_CHECK_MS * G_TIME_SPAN_MILLISECOND);
}

static void serve(struct supervisor *self)
{
    g_autoptr(Waits) waits = waits_create();
    while (self->post.agent >= 0 || !is_idle(self)) {
        short agent, children;
        waits_add(waits, post_agent_fd(&self->post), POLLIN, &agent);
        waits_add(waits, self->post.child_events, POLLIN, &children);
        add_waits(self, waits);
        waits_poll(waits);
        if (children)
            post_note_children(&self->post);
        if (agent && self->post.agent >= 0)
            take_command(self);
        else if (agent)
            take_agent(self);
        end_if_spool_is_gone(self);
        advance(self);
    }
}

int main(void)
{
    g_autoptr(GPtrArray) sessions = g_ptr_array_new_with_free_func((GDestroyNotify)session_unref);
    struct supervisor self = {.sessions = sessions};
    bool is_ready = post_take(&self.post, "crane-tasks");
    if (is_ready)
        serve(&self);
    post_leave(&self.post);
    return !is_ready;
}
