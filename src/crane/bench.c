/* crane bench: sets the benchmark up, and prints its figures. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "compat/slurm/cli/print.h"
#include "crane/bench/bench.h"
#include "crane/verbs.h"
#include "model/backfill.h"

enum {
    DEFAULT_NODES = 10000,
    DEFAULT_JOBS = 200000,
    DEFAULT_NODES_PER_LINK = 1000,
    LEAST_NODES = 10,
};

static const int stopping_signals[] = {SIGINT, SIGTERM, SIGHUP};

void bench_fail(struct bench *bench, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    bench->failure = bench->failure ? bench->failure : g_strdup_vprintf(format, args);
    va_end(args);
}

static const char interrupted[] = "it was interrupted";

static void on_signal(uv_signal_t *handle, int number G_GNUC_UNUSED)
{
    bench_fail(handle->data, "%s", interrupted);
}

static int decimals_of(double value)
{
    return value >= 1000 || value == (double)(int)value ? 0 : 2;
}

static void print_json(const struct workload *workload, const GArray *figures)
{
    printf("{\n  \"nodes\": %u,\n  \"nodes_are_simulated\": true,\n  \"jobs\": %" PRIu64
           ",\n  \"shapes_differ\": %s",
           workload->nodes, workload->queued, workload->shapes_differ ? "true" : "false");
    for (guint i = 0; i < figures->len; i++) {
        const struct figure *figure = &g_array_index(figures, struct figure, i);
        printf(",\n  \"%s\": %.*f", figure->key, decimals_of(figure->value), figure->value);
    }
    printf("\n}\n");
}

static void print_table(const struct workload *workload, const GArray *figures)
{
    printf("%" PRIu64 " jobs on %u simulated nodes, which run no processes. The controller, its "
           "journal and accounting are real.\n\n",
           workload->queued, workload->nodes);
    for (guint i = 0; i < figures->len; i++) {
        const struct figure *figure = &g_array_index(figures, struct figure, i);
        printf("%-25s %10.*f  %s\n", figure->key, decimals_of(figure->value), figure->value,
               figure->meaning);
    }
}

static void run(struct bench *bench, uint32_t nodes_per_link, GArray *figures)
{
    uv_signal_t signals[G_N_ELEMENTS(stopping_signals)];
    if (uv_loop_init(&bench->loop) != 0)
        cli_die(EXIT_FAILURE, "cannot make an event loop");
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        uv_signal_init(&bench->loop, &signals[i]);
        signals[i].data = bench;
        uv_signal_start(&signals[i], on_signal, stopping_signals[i]);
    }
    bench->fleet = fleet_create(bench, nodes_per_link);
    bench->clients = clients_create(bench);
    phases_run(bench, figures);
    site_kill(bench, BENCH_ACCOUNTING);
    site_kill(bench, BENCH_CONTROLLER);
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        uv_close((uv_handle_t *)&signals[i], NULL);
    fleet_close(bench->fleet);
    clients_close(bench->clients);
    uv_run(&bench->loop, UV_RUN_DEFAULT);
    uv_loop_close(&bench->loop);
    fleet_destroy(bench->fleet);
    clients_destroy(bench->clients);
}

static void allow_connections(uint32_t count)
{
    enum {
        OTHER_DESCRIPTORS = 200
    };
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    if (count + OTHER_DESCRIPTORS > files.rlim_max)
        cli_die(EXIT_FAILURE, "%u connections need more than the %ju files that a process may open",
                count, (uintmax_t)files.rlim_max);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static char *settings_of(const struct bench_options *own, Arena *arena)
{
    if (own->policy && !discipline_named(own->policy))
        cli_die(EXIT_MISUSE, "--policy is one of " DISCIPLINE_NAMES ", not \"%s\"", own->policy);
    return arena_printf(arena, "%s%s%s\n", own->predicts ? "Prediction=YES\n" : "",
                        own->policy ? "SchedulingPolicy=" : "", own->policy ? own->policy : "");
}

int crane_bench(const struct options *options)
{
    const struct bench_options *own = &options->bench;
    uint32_t nodes = own->nodes ? own->nodes : DEFAULT_NODES;
    uint32_t nodes_per_link = own->nodes_per_link ? own->nodes_per_link : DEFAULT_NODES_PER_LINK;
    if (nodes < LEAST_NODES)
        cli_die(EXIT_MISUSE, "--nodes must be at least %d, for every type of node", LEAST_NODES);
    allow_connections(nodes / nodes_per_link);
    (void)signal(SIGPIPE, SIG_IGN);
    g_autoptr(Arena) lasting = arena_create();
    g_autoptr(Arena) passing = arena_create();
    g_autoptr(GArray) figures = g_array_new(false, false, sizeof(struct figure));
    struct bench bench = {.arena = passing,
                          .settings = settings_of(own, lasting),
                          .workload = workload_create(nodes, own->jobs ? own->jobs : DEFAULT_JOBS,
                                                      own->shapes_differ)};
    bench.stays = own->stays;
    site_create(&bench, options->dir ? options->dir : "/var/tmp", own->munge_socket, lasting);
    run(&bench, nodes_per_link, figures);
    g_autofree char *failure = bench.failure;
    if (!failure || g_str_equal(failure, interrupted))
        site_remove(&bench);
    else
        cli_error("the daemons' files and logs are left in %s", bench.dir);
    bool has_failed = failure && !(bench.stays && g_str_equal(failure, interrupted));
    if (has_failed)
        cli_error("the benchmark failed: %s", failure);
    else if (!bench.stays)
        (own->json ? print_json : print_table)(bench.workload, figures);
    workload_destroy(bench.workload);
    return has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
