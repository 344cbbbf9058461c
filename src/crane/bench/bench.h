/* crane bench: a real controller and accounting, between simulated clients and simulated nodes.
 * Those share one loop here, and reach the daemons only as any other client or agent does. */
#pragma once

#include <uv.h>

#include "client/client.h"
#include "crane/bench/workload.h"
#include "proto/link.h"

enum bench_daemon {
    BENCH_CONTROLLER,
    BENCH_ACCOUNTING,
    BENCH_DAEMONS,
};

struct bench {
    uv_loop_t loop;
    Arena *arena; /* for one frame */
    char *dir;
    const char *settings; /* more lines for crane.conf */
    const Site *site;
    const Site *node_site; /* the same cluster, as the nodes reach it */
    pid_t daemons[BENCH_DAEMONS];
    struct workload *workload;
    struct fleet *fleet;
    struct clients *clients;
    char *failure; /* the first */
    bool stays;    /* see phases.c */
};

/* Every wait ends once this has been called. */
G_GNUC_PRINTF(2, 3) void bench_fail(struct bench *bench, const char *format, ...);

/* site.c: the scratch cluster. With a MUNGE socket, the nodes come over TCP and TLS. */
void site_create(struct bench *bench, const char *parent, const char *munge_socket, Arena *arena);
void site_start(struct bench *bench, enum bench_daemon daemon);
void site_kill(struct bench *bench, enum bench_daemon daemon);
void site_check_daemons(struct bench *bench);
bool site_add_accounts(const struct bench *bench, CraneClient *client, GError **error);
void site_remove(const struct bench *bench);

/* Of a process that lives; the CPU time includes that of the children that it has waited for. */
double process_cpu_seconds(pid_t pid);
double process_peak_mib(pid_t pid);

/* fleet.c: the nodes. They keep their jobs until fleet_end_jobs is called. */
struct fleet_counts {
    uint32_t links;
    uint32_t welcomed;
    uint64_t running;
    uint64_t ended; /* and known to be durable */
};

struct fleet *fleet_create(struct bench *bench, uint32_t nodes_per_link);
void fleet_close(struct fleet *fleet);
void fleet_destroy(struct fleet *fleet);
void fleet_connect(struct fleet *fleet);
void fleet_end_jobs(struct fleet *fleet);
const struct fleet_counts *fleet_counts(const struct fleet *fleet);

/* clients.c: submissions, probes, and the controller's statistics. */
struct client_counts {
    bool connected;
    uint64_t separate_jobs; /* this and the next: acknowledged */
    uint64_t jobs;
    uint64_t unanswered;
    uint64_t reports;       /* how often the next has been renewed */
    Statistics *statistics; /* NULL until it has been */
    GArray *latencies;      /* of probes, in milliseconds */
    uint32_t probes_under_way;
};

struct clients *clients_create(struct bench *bench);
void clients_close(struct clients *clients);
void clients_destroy(struct clients *clients);
const struct client_counts *clients_counts(const struct clients *clients);

/* Call it every few milliseconds. It connects, and asks for statistics. */
void clients_tend(struct clients *clients);

/* Submits the workload's jobs until it has made so many in all. */
void clients_submit(struct clients *clients, uint64_t through);
void clients_ask_for_snapshot(struct clients *clients);

/* A probe is a job that fits at once, and ends at once. */
void clients_probe(struct clients *clients);
void clients_note_probe(struct clients *clients, uint64_t job);

/* errands.c: what blocks, and so runs on a thread while the nodes go on. */
struct errand {
    struct bench *bench;
    bool (*run)(struct errand *errand, CraneClient *client, GError **error);
    uint64_t jobs; /* a result: how many it saw */
    GThread *thread;
    GError *error;
    _Atomic bool is_done;
};

void errand_start(struct errand *errand);
void errand_finish(struct errand *errand);

bool errand_add_accounts(struct errand *errand, CraneClient *client, GError **error);
bool errand_reset_statistics(struct errand *errand, CraneClient *client, GError **error);
bool errand_await_accounting(struct errand *errand, CraneClient *client, GError **error);
bool errand_list_jobs(struct errand *errand, CraneClient *client, GError **error);
bool errand_cancel_half(struct errand *errand, CraneClient *client, GError **error);

/* That each job either ran once or was cancelled, and that accounting has it so, once. */
bool errand_check_history(struct errand *errand, CraneClient *client, GError **error);

/* phases.c */
struct figure {
    const char *key;
    const char *meaning;
    double value;
};

/* Runs the benchmark, and appends its figures unless it fails. */
void phases_run(struct bench *bench, GArray *figures);
