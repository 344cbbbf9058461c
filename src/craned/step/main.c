/* crane-step: a supervisor. It takes one run at a time from its agent, and outlives that agent.
 *
 * A run costs one fork of this process, so it is kept small: one thread, and no library but libc
 * and protobuf-c. Idle and with no agent, it exits. */
#include <poll.h>
#include <sys/mman.h>

#include "craned/step/pam_session.h"
#include "craned/step/post.h"
#include "craned/step/watch.h"

struct supervisor {
    enum {
        IDLE,
        WATCHING,
        HOLDING, /* an outcome that the ledger would not take */
    } state;
    struct post post;
    struct task_report *report;
    Command *start; /* that holds the plan, unless it is idle */
    struct watch watch;
};

static void become_idle(struct supervisor *self)
{
    command__free_unpacked(self->start, NULL);
    self->start = NULL;
    self->state = IDLE;
}

static void advance(struct supervisor *self)
{
    if (self->state != WATCHING)
        return;
    if (watch_advance(&self->watch)) {
        if (watch_has_stuck(&self->watch))
            post_send_stuck(&self->post);
        return;
    }
    pam_session_close();
    bool saved = ledger_end(self->post.ledger, self->start->plan->slot, &self->watch.outcome);
    post_send_outcome(&self->post, &self->watch.outcome, saved);
    if (saved)
        become_idle(self);
    else
        self->state = HOLDING;
}

static void take_command(struct supervisor *self)
{
    Command *command = post_receive(&self->post, &(int){0});
    if (!command)
        return;
    if (self->state == IDLE && command->what_case == COMMAND__WHAT_PLAN) {
        self->start = command;
        self->state = WATCHING;
        watch_start(&self->watch, command->plan, self->report, self->post.ledger);
        return;
    }
    if (self->state == WATCHING)
        watch_obey(&self->watch, command);
    else if (self->state == HOLDING && command->what_case == COMMAND__WHAT_RELEASE)
        become_idle(self);
    command__free_unpacked(command, NULL);
}

static void take_agent(struct supervisor *self)
{
    post_accept_agent(&self->post);
    self->watch.told_stuck = false;
    if (self->state == HOLDING)
        post_send_outcome(&self->post, &self->watch.outcome, false);
}

static void end_if_spool_is_gone(struct supervisor *self)
{
    if (!post_is_abandoned(&self->post))
        return;
    if (self->state == WATCHING)
        watch_kill(&self->watch);
    else if (self->state == HOLDING)
        become_idle(self);
}

static int patience(const struct supervisor *self)
{
    int due = self->state == WATCHING ? watch_patience(&self->watch) : -1;
    return self->post.agent < 0 && (due < 0 || due > POST_SPOOL_CHECK_MS) ? POST_SPOOL_CHECK_MS
                                                                          : due;
}

static void serve(struct supervisor *self)
{
    while (self->post.agent >= 0 || self->state != IDLE) {
        struct pollfd waits[] = {
            {.fd = post_agent_fd(&self->post), .events = POLLIN},
            {.fd = self->post.child_events, .events = POLLIN},
        };
        poll(waits, 2, patience(self));
        if (waits[1].revents)
            post_note_children(&self->post);
        if (waits[0].revents && self->post.agent >= 0)
            take_command(self);
        else if (waits[0].revents)
            take_agent(self);
        end_if_spool_is_gone(self);
        advance(self);
    }
}

int main(void)
{
    struct supervisor self = {.state = IDLE};
    self.report =
        mmap(NULL, sizeof *self.report, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (self.report == MAP_FAILED)
        return 1;
    bool is_ready = post_take(&self.post, "crane-step");
    if (is_ready)
        serve(&self);
    post_leave(&self.post);
    return !is_ready;
}
