#include "ctld/server/reservation_scripts.h"

#include "ctld/scripts/runner.h"
#include "ctld/server/site_work.h"

enum {
    MAX_RUNNING = 16,
    MAX_WAITING = 4096,
};

struct reservation_scripts {
    struct server *server;
    struct runner *runner;
    GHashTable *begun; /* of struct begun, by id */
    int64_t looked_at;
};

struct begun {
    char *name;
    int64_t end_time;
    int64_t seen_at;
};

static void begun_destroy(void *begun)
{
    g_free(((struct begun *)begun)->name);
    g_free(begun);
}

struct reservation_scripts *reservation_scripts_create(struct server *server)
{
    struct reservation_scripts *scripts = g_new(struct reservation_scripts, 1);
    *scripts = (struct reservation_scripts){
        server, runner_create(server->loop, "a reservation's script", MAX_RUNNING, MAX_WAITING),
        .begun = g_hash_table_new_full(NULL, NULL, NULL, begun_destroy)};
    return scripts;
}

void reservation_scripts_destroy(struct reservation_scripts *scripts)
{
    runner_destroy(scripts->runner);
    g_hash_table_unref(scripts->begun);
    g_free(scripts);
}

static void run(const struct reservation_scripts *scripts, char *program, char *name)
{
    g_auto(GStrv) environment = site_work_environment(scripts->server);
    if (*program)
        runner_start(scripts->runner,
                     &(struct script){(char *[]){program, name, NULL}, .environment = environment},
                     NULL, NULL, NULL);
}

/* One that the first look finds has had its prolog from an earlier controller. */
static void note_begun(struct reservation_scripts *scripts, const Reservation *reservation)
{
    const struct policy *policy = scripts->server->policy;
    struct begun *begun = g_hash_table_lookup(scripts->begun, GUINT_TO_POINTER(reservation->id));
    if (!begun) {
        begun = g_new(struct begun, 1);
        begun->name = g_strdup(reservation->name);
        g_hash_table_insert(scripts->begun, GUINT_TO_POINTER(reservation->id), begun);
        if (scripts->looked_at)
            run(scripts, site_policy(policy)->reservation_prolog, begun->name);
    }
    begun->end_time = reservation->end_time;
    begun->seen_at = policy->now;
}

static gboolean has_gone(void *id G_GNUC_UNUSED, void *data, void *arg)
{
    const struct reservation_scripts *scripts = arg;
    const struct policy *policy = scripts->server->policy;
    struct begun *begun = data;
    if (begun->seen_at != policy->now && begun->end_time <= policy->now)
        run(scripts, site_policy(policy)->reservation_epilog, begun->name);
    return begun->seen_at != policy->now;
}

void reservation_scripts_tend(struct reservation_scripts *scripts)
{
    const struct policy *policy = scripts->server->policy;
    const Policy *site = site_policy(policy);
    const GPtrArray *reservations = policy->state->reservations;
    if (scripts->looked_at == policy->now ||
        !(*site->reservation_prolog || *site->reservation_epilog))
        return;
    for (size_t i = 0; i < reservations->len; i++) {
        if (((const Reservation *)reservations->pdata[i])->start_time <= policy->now)
            note_begun(scripts, reservations->pdata[i]);
    }
    g_hash_table_foreach_remove(scripts->begun, has_gone, scripts);
    scripts->looked_at = policy->now;
}
