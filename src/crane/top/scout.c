#include "crane/top/scout.h"

#include <signal.h>
#include <sys/eventfd.h>

#include "compat/slurm/syntax/user.h"
#include "util/hostlist.h"
#include "util/message.h"

#define FIELDS                                                                               \
    (ROW_UID | ROW_NAME | ROW_PARTITION | ROW_STATE | ROW_REASON | ROW_PRIORITY | ROW_CPUS | \
     ROW_RUN_TIME | ROW_NODES)

enum {
    REST_FACTOR = 4 /* a busy controller is left alone for so many times as long as it took */
};

struct scout {
    CraneClient *client;
    unsigned interval;
    int bell;
    GMutex lock; /* of the rest */
    GCond wished;
    struct wishes wishes;
    bool has_new_wishes;
    struct report *latest;
};

void report_destroy(struct report *report)
{
    g_free(report->summary);
    g_free(report->problem);
    g_ptr_array_unref(report->jobs);
    g_clear_pointer(&report->names, g_ptr_array_unref);
    g_hash_table_unref(report->users);
    g_free(report);
}

const Census *report_census(const struct report *report)
{
    for (size_t i = 0; i < report->summary->n_partitions; i++) {
        if (g_str_equal(report->summary->partitions[i]->partition, report->wishes.partition))
            return report->summary->partitions[i];
    }
    return *report->wishes.partition ? NULL : report->summary->cluster;
}

static void add_job(struct report *report, const JobRow *row)
{
    g_ptr_array_add(report->jobs, message_clone(row));
    if (g_hash_table_contains(report->users, GUINT_TO_POINTER(row->uid)))
        return;
    const struct passwd *user = slurm_user_with_id(row->uid);
    g_hash_table_insert(report->users, GUINT_TO_POINTER(row->uid),
                        user ? g_strdup(user->pw_name) : g_strdup_printf("%u", row->uid));
}

static int compare_priorities(const void *left, const void *right)
{
    const JobRow *a = *(const JobRow *const *)left, *b = *(const JobRow *const *)right;
    return (a->priority < b->priority) - (a->priority > b->priority);
}

/* It stops once it has all that the summary counted, so as not to search the whole queue. */
static bool list_jobs(CraneClient *client, struct report *report, JobFilter filter,
                      uint64_t counted, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    ListJobs list = LIST_JOBS__INIT;
    uint32_t uid = (uint32_t)report->wishes.uid;
    filter.uids = &uid;
    filter.n_uids = report->wishes.uid != NO_USER;
    filter.partitions = (char **)&report->wishes.partition;
    filter.n_partitions = *report->wishes.partition != '\0';
    list.filter = &filter;
    list.fields = FIELDS;
    for (bool has_more = counted; has_more;) {
        if (!crane_list_job_page(client, &list, rows, error))
            return false;
        has_more = list.cursor && rows->len < MIN(counted, MAX_LISTED_JOBS);
    }
    if (!filter.completing)
        g_ptr_array_sort(rows, compare_priorities);
    report->has_more_jobs |= rows->len > MAX_LISTED_JOBS || (list.cursor && rows->len < counted);
    for (guint i = 0; i < MIN(rows->len, MAX_LISTED_JOBS); i++) {
        const JobRow *row = rows->pdata[i];
        if (filter.completing || !row->completing)
            add_job(report, row);
    }
    return true;
}

/* The summary leaves out the jobs that a coordinator may see besides their own. */
static bool list_all_jobs(CraneClient *client, struct report *report, GError **error)
{
    const Census *census = report_census(report);
    if (!census)
        return true;
    const JobCounts *jobs = census->jobs;
    uint64_t uncounted = report->summary->only_own_jobs ? UINT32_MAX : 0;
    JobFilter started = JOB_FILTER__INIT, waiting = JOB_FILTER__INIT;
    started.states = 1U << JOB_STATE__RUNNING | 1U << JOB_STATE__SUSPENDED;
    started.completing = true;
    waiting.states = 1U << JOB_STATE__PENDING;
    return list_jobs(client, report, started,
                     jobs->running + jobs->suspended + jobs->completing + uncounted, error) &&
           list_jobs(client, report, waiting, jobs->pending + uncounted, error);
}

static struct report *ask(CraneClient *client, struct wishes wishes)
{
    g_autoptr(GError) error = NULL;
    struct report *report = g_new(struct report, 1);
    *report = (struct report){wishes, .jobs = g_ptr_array_new_with_free_func(g_free),
                              .users = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    GetSummary get = GET_SUMMARY__INIT;
    get.with_map = true;
    get.history_seconds = wishes.history_seconds;
    report->summary = message_clone(crane_get_summary(client, &get, &error));
    if (report->summary && report->summary->map)
        report->names = hostlist_expand(report->summary->map->names, NULL);
    if (!report->summary || !list_all_jobs(client, report, &error)) {
        g_clear_pointer(&report->summary, g_free);
        report->problem = g_strdup(error->message);
    }
    crane_client_release_results(client);
    return report;
}

static struct wishes await_next_time(struct scout *scout, int64_t due)
{
    g_autoptr(GMutexLocker) lock G_GNUC_UNUSED = g_mutex_locker_new(&scout->lock);
    while (!scout->has_new_wishes && g_cond_wait_until(&scout->wished, &scout->lock, due)) {
    }
    scout->has_new_wishes = false;
    return scout->wishes;
}

static void hand_in(struct scout *scout, struct report *report)
{
    g_autoptr(GMutexLocker) lock G_GNUC_UNUSED = g_mutex_locker_new(&scout->lock);
    g_clear_pointer(&scout->latest, report_destroy);
    scout->latest = report;
    eventfd_write(scout->bell, 1);
}

static G_NORETURN void *run(void *arg)
{
    struct scout *scout = arg;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (int64_t due = 0;;) {
        struct wishes wishes = await_next_time(scout, due);
        int64_t start = g_get_monotonic_time();
        struct report *report = ask(scout->client, wishes);
        int64_t taken = report->summary ? g_get_monotonic_time() - start : 0;
        due = start + MAX(scout->interval * G_TIME_SPAN_SECOND, taken * (REST_FACTOR + 1));
        hand_in(scout, report);
    }
}

struct scout *scout_start(CraneClient *client, struct wishes wishes, unsigned interval)
{
    struct scout *scout = g_new(struct scout, 1);
    *scout =
        (struct scout){client, interval, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), .wishes = wishes};
    g_mutex_init(&scout->lock);
    g_cond_init(&scout->wished);
    g_thread_unref(g_thread_new("scout", run, scout));
    return scout;
}

void scout_wish(struct scout *scout, struct wishes wishes)
{
    g_autoptr(GMutexLocker) lock G_GNUC_UNUSED = g_mutex_locker_new(&scout->lock);
    scout->wishes = wishes;
    scout->has_new_wishes = true;
    g_cond_signal(&scout->wished);
}

int scout_bell(const struct scout *scout)
{
    return scout->bell;
}

struct report *scout_take(struct scout *scout)
{
    g_autoptr(GMutexLocker) lock G_GNUC_UNUSED = g_mutex_locker_new(&scout->lock);
    eventfd_read(scout->bell, &(eventfd_t){0});
    return g_steal_pointer(&scout->latest);
}
