#include "ctld/server/job_scripts.h"

#include <grp.h>
#include <pwd.h>

#include "ctld/policy/duties.h"
#include "ctld/policy/runs.h"
#include "ctld/scripts/runner.h"
#include "ctld/server/site_work.h"
#include "proto/offload.h"
#include "util/log.h"
#include "util/message.h"
#include "util/programs.h"

enum {
    MAX_JOBS_AT_ONCE = 128, /* for prologs, and as many for epilogs */
    LOOK_UP_SECONDS = 60,
    ENTRY_BYTES = 1 << 20,
};

struct line {
    struct runner *runner;
    GQueue waiting;
    GQueue running;
};

struct job_scripts {
    struct server *server;
    struct line prologs, epilogs;
    GHashTable *chains; /* by the job's id */
};

struct chain {
    struct job_scripts *scripts;
    struct line *line;
    GQueue *queue;
    GList place;
    RunKey key;
    enum duty duty;
    uint64_t after; /* this record */
    struct offload *search;
    struct runner_job *running;
    GPtrArray *paths; /* that are left */
    GStrv environment;
};

/* Names and patterns are looked up on a thread. */
struct search_for_scripts {
    const struct script_dialect *dialect;
    Site *site;
    Stay *stay;
    JobScripts *settings;
    bool is_prolog;
    GPtrArray *paths;
    GStrv environment;
    GError *error;
};

static void search(void *data)
{
    struct search_for_scripts *self = data;
    const JobScripts *settings = self->settings;
    g_autoptr(Arena) arena = arena_create();
    g_autofree char *buffer = g_malloc(ENTRY_BYTES);
    struct passwd user_entry, *user = NULL;
    struct group group_entry, *group = NULL;
    struct script_facts facts = {self->is_prolog ? SCRIPT_CONTROLLER_PROLOG
                                                 : SCRIPT_CONTROLLER_EPILOG,
                                 self->site, .stay = self->stay};
    getpwuid_r(self->stay->job->uid, &user_entry, buffer, ENTRY_BYTES, &user);
    facts.user = arena_strdup(arena, user ? user->pw_name : "");
    getgrgid_r(self->stay->job->gid, &group_entry, buffer, ENTRY_BYTES, &group);
    facts.group = group ? group->gr_name : "";
    self->environment = g_strdupv(self->dialect->list_variables(arena, &facts));
    self->paths = self->is_prolog ? programs_find(settings->controller_prologs,
                                                  settings->n_controller_prologs, &self->error)
                                  : programs_find(settings->controller_epilogs,
                                                  settings->n_controller_epilogs, &self->error);
}

static void search_destroy(void *data)
{
    struct search_for_scripts *self = data;
    g_clear_pointer(&self->paths, g_ptr_array_unref);
    g_strfreev(self->environment);
    g_clear_error(&self->error);
    g_free(self->settings);
    g_free(self->stay);
    g_free(self->site);
    g_free(self);
}

static void chain_destroy(void *data)
{
    struct chain *chain = data;
    g_queue_unlink(chain->queue, &chain->place);
    g_clear_pointer(&chain->search, offload_abandon);
    g_clear_pointer(&chain->running, runner_cancel);
    g_clear_pointer(&chain->paths, g_ptr_array_unref);
    g_strfreev(chain->environment);
    g_free(chain);
}

static void drop(struct chain *chain)
{
    g_hash_table_remove(chain->scripts->chains, GUINT_TO_POINTER(chain->key.job));
}

void job_scripts_cancel_prolog(struct job_scripts *scripts, uint32_t job)
{
    struct chain *chain = g_hash_table_lookup(scripts->chains, GUINT_TO_POINTER(job));
    if (chain && chain->duty == DUTY_CONTROLLER_PROLOG)
        drop(chain);
}

static void finish(struct chain *chain, const char *problem)
{
    struct policy *policy = chain->scripts->server->policy;
    RunKey key = chain->key;
    enum duty duty = chain->duty;
    g_autofree char *failure =
        problem ? g_strdup_printf("the controller's %s failed: %s",
                                  duty == DUTY_CONTROLLER_PROLOG ? "prolog" : "epilog", problem)
                : NULL;
    if (failure)
        log_error("job %u: %s", key.job, failure);
    drop(chain);
    policy_set_time(policy, server_clock());
    duties_note_scripts(policy, &key, duty, failure);
}

static void run_next(struct chain *chain);

static void on_script_end(const struct script_result *result, void *arg)
{
    struct chain *chain = arg;
    chain->running = NULL;
    if (result->problem)
        finish(chain, result->problem);
    else
        run_next(chain);
}

static void run_next(struct chain *chain)
{
    const JobScripts *settings = chain->scripts->server->state->cluster->launch->scripts;
    if (!chain->paths->len) {
        finish(chain, NULL);
        return;
    }
    g_autofree char *path = g_ptr_array_steal_index(chain->paths, 0);
    struct script script = {(char *[]){path, NULL}, chain->environment,
                            .seconds = settings ? settings->timeout : 0};
    chain->running = runner_start(chain->line->runner, &script, on_script_end, chain, NULL);
    if (!chain->running)
        finish(chain, "too many wait to run");
}

static void on_found(void *data, void *arg)
{
    struct search_for_scripts *found = data;
    struct chain *chain = arg;
    chain->search = NULL;
    if (!found || found->error) {
        finish(chain, found ? found->error->message : "the job's owner could not be looked up");
        return;
    }
    chain->paths = g_steal_pointer(&found->paths);
    chain->environment = g_steal_pointer(&found->environment);
    run_next(chain);
}

static void start(struct chain *chain)
{
    static const struct offload_task task = {search, on_found, search_destroy};
    struct server *server = chain->scripts->server;
    const JobScripts *settings = server->state->cluster->launch->scripts;
    const struct job *job = runs_job(server->state, &chain->key);
    if (!job) {
        drop(chain);
        return;
    }
    struct search_for_scripts *sought = g_new(struct search_for_scripts, 1);
    *sought = (struct search_for_scripts){
        server->setup.scripts,
        message_clone(server->setup.site),
        site_work_describe(job),
        message_clone(settings ? settings : &(JobScripts)JOB_SCRIPTS__INIT),
        .is_prolog = chain->duty == DUTY_CONTROLLER_PROLOG,
    };
    g_queue_unlink(chain->queue, &chain->place);
    g_queue_push_tail_link(chain->queue = &chain->line->running, &chain->place);
    gint64 deadline = g_get_monotonic_time() + LOOK_UP_SECONDS * G_TIME_SPAN_SECOND;
    chain->search = offload_start(server->loop, &task, sought, deadline, chain);
}

void job_scripts_request(struct job_scripts *scripts, const struct job *job, enum duty duty)
{
    struct line *line = duty == DUTY_CONTROLLER_PROLOG ? &scripts->prologs : &scripts->epilogs;
    struct chain *chain = g_new(struct chain, 1);
    *chain = (struct chain){scripts,
                            line,
                            &line->waiting,
                            .place.data = chain,
                            .key = runs_key(job),
                            .duty = duty,
                            .after = journal_last_appended(scripts->server->journal)};
    g_queue_push_tail_link(chain->queue, &chain->place);
    g_hash_table_replace(scripts->chains, GUINT_TO_POINTER(job->id), chain);
}

static void advance(struct line *line, uint64_t durable)
{
    for (struct chain *chain; (chain = g_queue_peek_head(&line->waiting)) &&
                              chain->after <= durable && line->running.length < MAX_JOBS_AT_ONCE;)
        start(chain);
}

void job_scripts_tend(struct job_scripts *scripts)
{
    uint64_t durable = journal_last_durable(scripts->server->journal);
    advance(&scripts->prologs, durable);
    advance(&scripts->epilogs, durable);
}

struct job_scripts *job_scripts_create(struct server *server)
{
    struct job_scripts *scripts = g_new(struct job_scripts, 1);
    *scripts = (struct job_scripts){
        server,
        .prologs.runner = runner_create(server->loop, "the controller's prolog", MAX_JOBS_AT_ONCE,
                                        MAX_JOBS_AT_ONCE),
        .epilogs.runner = runner_create(server->loop, "the controller's epilog", MAX_JOBS_AT_ONCE,
                                        MAX_JOBS_AT_ONCE),
        .chains = g_hash_table_new_full(NULL, NULL, NULL, chain_destroy),
    };
    return scripts;
}

/* Those that run are killed, since the next controller runs them again. */
void job_scripts_destroy(struct job_scripts *scripts)
{
    g_hash_table_unref(scripts->chains);
    runner_destroy(scripts->prologs.runner);
    runner_destroy(scripts->epilogs.runner);
    g_free(scripts);
}
