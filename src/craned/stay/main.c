/* crane-stay: the supervisor of a job's stay on a node. It makes the job's private directories and
 * its cgroup for logins, and runs the prologs. Later it takes those down, and runs the epilogs. It
 * outlives its agent, so each is done once.
 *
 * It does one thing at a time, and commands wait meanwhile. Its slot is marked as started only
 * while the stay is open, which is when logins may join it. */
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "craned/stay/private_dirs.h"
#include "craned/stay/script.h"
#include "craned/step/ledger.h"
#include "craned/step/mounts.h"
#include "craned/step/post.h"
#include "util/error.h"
#include "util/message.h"

#define SERIAL_LOCK "scripts.lock"

/* Programs match these. */
#define PROLOG_REASON "Prolog error"
#define EPILOG_REASON "Epilog error"

struct supervisor {
    struct post post;
    StayPlan *plan; /* NULL while it is idle */
    char *failure;  /* of the opening */
    const struct cgroup_module *cgroups;
    Outcome *unsaved; /* that the ledger would not take */
};

static bool run_scripts(const struct supervisor *self, const StayPlan *plan, GError **error)
{
    const JobScripts *scripts = plan->scripts;
    char mounts[MOUNTS_PATH_SIZE];
    struct script_place place = {
        plan->closes ? plan->epilog_environment : plan->prolog_environment,
        plan->closes ? plan->n_epilog_environment : plan->n_prolog_environment,
        .seconds = scripts->timeout,
        .cgroups = scripts->inside_job ? self->cgroups : NULL,
        .enclosure = self->plan->enclosure,
        .mounts = scripts->inside_job && mounts_find(getpid(), mounts) ? mounts : NULL,
    };
    int lock = scripts->serial
                   ? openat(self->post.spool, SERIAL_LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600)
                   : -1;
    if (scripts->serial && (lock < 0 || flock(lock, LOCK_EX) < 0))
        return fail_errno(error, "cannot lock the spool's " SERIAL_LOCK);
    bool good = plan->closes
                    ? script_run_all(scripts->node_epilogs, scripts->n_node_epilogs, &place, error)
                    : script_run_all(scripts->node_prologs, scripts->n_node_prologs, &place, error);
    if (lock >= 0)
        close(lock);
    return good;
}

static bool open_enclosure(struct supervisor *self, GError **error)
{
    const char *problem = NULL;
    self->cgroups = cgroup_module_load(self->plan->enclosure, &problem);
    if (self->cgroups)
        problem = self->cgroups->open(self->plan->enclosure);
    return !problem || fail(error, "%s", problem);
}

static void open_stay(struct supervisor *self)
{
    const StayPlan *plan = self->plan;
    g_autoptr(GError) error = NULL;
    bool is_open = (!plan->enclosure || open_enclosure(self, &error)) &&
                   (!plan->private_dirs || private_dirs_make(plan, &error)) &&
                   run_scripts(self, plan, &error) &&
                   (ledger_set_stage(self->post.ledger, plan->slot, LEDGER_STARTED) ||
                    fail_errno(&error, "cannot write to the spool"));
    self->failure = is_open ? g_strdup("") : g_strconcat(PROLOG_REASON "\n", error->message, NULL);
}

/* The first failure is kept. */
static GError **unless_set(GError **error)
{
    return *error ? NULL : error;
}

static void take_down(struct supervisor *self, const StayPlan *closing, GError **error)
{
    const StayPlan *plan = self->plan;
    bool is_inside = closing->scripts->inside_job;
    if (self->cgroups && is_inside)
        self->cgroups->kill(plan->enclosure);
    if (is_inside)
        run_scripts(self, closing, error);
    if (self->cgroups)
        self->cgroups->close(plan->enclosure, &(Outcome)OUTCOME__INIT);
    self->cgroups = NULL;
    if (plan->private_dirs)
        private_dirs_remove(plan, unless_set(error));
    if (!is_inside)
        run_scripts(self, closing, unless_set(error));
}

static void close_stay(struct supervisor *self, const StayPlan *closing)
{
    g_autoptr(GError) error = NULL;
    ledger_set_stage(self->post.ledger, self->plan->slot, LEDGER_CLAIMED);
    take_down(self, closing, &error);
    char detail[LEDGER_MAX_DETAIL];
    Outcome outcome = OUTCOME__INIT;
    outcome.end_time = time(NULL);
    if (error) {
        g_snprintf(detail, sizeof detail, EPILOG_REASON "\n%s", error->message);
        outcome.fault = OUTCOME__FAULT__NODE;
        outcome.detail = detail;
    }
    bool saved = ledger_end(self->post.ledger, self->plan->slot, &outcome);
    post_send_outcome(&self->post, &outcome, saved);
    self->unsaved = saved ? NULL : message_clone(&outcome);
    g_clear_pointer(&self->failure, g_free);
    g_clear_pointer(&self->plan, g_free);
}

static void close_as_planned(struct supervisor *self)
{
    self->plan->closes = true;
    close_stay(self, self->plan);
}

static void take_plan(struct supervisor *self, const StayPlan *plan)
{
    if (!self->plan)
        self->plan = message_clone(plan);
    if (plan->closes) {
        close_stay(self, plan);
        return;
    }
    if (!self->failure)
        open_stay(self);
    Event event = EVENT__INIT;
    event.what_case = EVENT__WHAT_OPENED;
    event.opened = self->failure;
    post_send(&self->post, &event);
}

static void take_command(struct supervisor *self)
{
    Command *command = post_receive(&self->post, &(int){0});
    if (!command)
        return;
    if (command->what_case == COMMAND__WHAT_RELEASE)
        g_clear_pointer(&self->unsaved, g_free);
    else if (command->what_case == COMMAND__WHAT_STAY && !self->unsaved)
        take_plan(self, command->stay);
    else if (command->what_case == COMMAND__WHAT_HALT && self->plan)
        close_as_planned(self);
    command__free_unpacked(command, NULL);
}

static void take_agent(struct supervisor *self)
{
    post_accept_agent(&self->post);
    if (self->unsaved)
        post_send_outcome(&self->post, self->unsaved, false);
}

static void serve(struct supervisor *self)
{
    while (self->post.agent >= 0 || self->plan || self->unsaved) {
        while (waitpid(-1, NULL, WNOHANG) > 0) /* what scripts left behind */
            continue;
        struct pollfd waits[] = {{.fd = post_agent_fd(&self->post), .events = POLLIN},
                                 {.fd = self->post.child_events, .events = POLLIN}};
        poll(waits, G_N_ELEMENTS(waits), self->post.agent < 0 ? POST_SPOOL_CHECK_MS : -1);
        if (waits[1].revents)
            post_note_children(&self->post);
        if (waits[0].revents)
            (self->post.agent >= 0 ? take_command : take_agent)(self);
        if (!post_is_abandoned(&self->post))
            continue;
        if (self->plan)
            close_as_planned(self);
        g_clear_pointer(&self->unsaved, g_free);
    }
}

int main(void)
{
    struct supervisor self = {0};
    bool is_ready = post_take(&self.post, "crane-stay");
    if (is_ready)
        serve(&self);
    post_leave(&self.post);
    return !is_ready;
}
