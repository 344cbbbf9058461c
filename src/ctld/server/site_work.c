#include "ctld/server/site_work.h"

#include "ctld/policy/runs.h"
#include "ctld/server/job_scripts.h"
#include "ctld/server/launch.h"
#include "ctld/server/orders.h"
#include "ctld/server/outbox.h"
#include "ctld/server/power_programs.h"
#include "ctld/server/reservation_scripts.h"
#include "util/message.h"

struct site_work {
    struct job_scripts *scripts;
    struct power_programs *power;
    struct reservation_scripts *reservations;
    ConfigFiles *files;
};

Stay *site_work_describe(const struct job *job)
{
    RunKey key = runs_key(job);
    key.step = STAY_STEP;
    g_autoptr(Arena) arena = arena_create();
    Launch launch = launch_describe(job, &key, arena);
    Stay stay = STAY__INIT;
    stay.job = &launch;
    stay.outcome = job->outcome;
    stay.worst_step_status = job->progress.worst_step_status;
    return message_clone(&stay);
}

static void order(struct server *server, const struct node *node, const Order *order)
{
    struct peer *agent = g_hash_table_lookup(server->agents, node->config->name);
    if (agent)
        outbox_order(server, agent, order);
}

static void tend_stay(const struct job *job, const struct node *node, bool closes, void *server)
{
    g_autofree Stay *stay = site_work_describe(job);
    order(server, node,
          closes ? &ORDER(CLOSE_STAY, close_stay, stay) : &ORDER(OPEN_STAY, open_stay, stay));
}

static void forget_stay(const RunKey *stay, const struct node *node, void *server)
{
    order(server, node, &ORDER(FORGET, forget, (RunKey *)stay));
}

static void run_scripts(const struct job *job, enum duty duty, void *server)
{
    job_scripts_request(((struct server *)server)->site_work->scripts, job, duty);
}

static void switch_node(const struct node *node, enum node_switch how, void *arg)
{
    struct server *server = arg;
    const PowerPolicy *power = server->state->cluster->policy->power;
    if (how == SWITCH_REBOOT && !(power && power->controller_reboots))
        order(server, node, &ORDER(REBOOT, reboot, true));
    else if (power)
        power_programs_request(server->site_work->power, node, how);
}

void site_work_begin(struct server *server)
{
    server->site_work = g_new(struct site_work, 1);
    *server->site_work =
        (struct site_work){job_scripts_create(server), power_programs_create(server),
                           .reservations = reservation_scripts_create(server)};
    policy_set_agency(server->policy,
                      (struct policy_agency){tend_stay, forget_stay, run_scripts, switch_node});
    site_work_keep_files(server, server->setup.cluster);
}

void site_work_end(struct server *server)
{
    g_autofree struct site_work *work = g_steal_pointer(&server->site_work);
    if (!work)
        return;
    policy_set_agency(server->policy, (struct policy_agency){0});
    job_scripts_destroy(work->scripts);
    power_programs_destroy(work->power);
    reservation_scripts_destroy(work->reservations);
    g_free(work->files);
}

void site_work_keep_files(struct server *server, const Cluster *cluster)
{
    ConfigFiles files = CONFIG_FILES__INIT;
    files.n_files = cluster->n_files;
    files.files = cluster->files;
    g_free(server->site_work->files);
    server->site_work->files = message_clone(&files);
}

ConfigFiles *site_work_files(const struct server *server)
{
    return server->site_work->files;
}

void site_work_follow(struct server *server, const Record *record)
{
    if (record->what_case == RECORD__WHAT_STOPPING && server->site_work &&
        job_is_preparing(state_job(server->state, record->stopping->job)))
        job_scripts_cancel_prolog(server->site_work->scripts, record->stopping->job);
}

void site_work_tend(struct server *server)
{
    job_scripts_tend(server->site_work->scripts);
    power_programs_tend(server->site_work->power);
    reservation_scripts_tend(server->site_work->reservations);
}

GStrv site_work_environment(const struct server *server)
{
    g_autoptr(Arena) arena = arena_create();
    return g_strdupv(server->setup.scripts->list_variables(
        arena, &(struct script_facts){SCRIPT_OTHER, .site = server->setup.site}));
}
