#include "ctld/server/predictor.h"

#include <json.h>
#include <math.h>

#include "ctld/policy/predict/estimate.h"
#include "ctld/scripts/runner.h"
#include "ctld/server/launch.h"
#include "util/install.h"
#include "util/log.h"

enum {
    MAX_ASKED_AT_ONCE = 4,
    MAX_UNASKED = 1000, /* past that, the oldest are left out */
    DELAY_MS = 100,     /* in which most jobs start, and need no answer */
    DEFAULT_SECONDS = 30,
    SIMILAR_JOBS = 8,
    SCRIPT_BYTES = 4096,
};

struct predictor {
    uv_timer_t timer;
    struct server *server;
    struct runner *runner;
    char *program;
    GQueue unasked; /* ids */
    unsigned asked;
};

struct question {
    struct predictor *predictor;
    uint32_t job;
    uint64_t serial;
};

static void put_text(json_object *object, const char *key, const void *text, size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(length ? text : "", (gssize)length);
    json_object_object_add(object, key, json_object_new_string(valid));
}

static json_object *describe(uint32_t id, const char *name, uint32_t cpus, uint32_t time_limit)
{
    json_object *object = json_object_new_object();
    json_object_object_add(object, "id", json_object_new_int64(id));
    put_text(object, "name", name, strlen(name));
    json_object_object_add(object, "cpus", json_object_new_int64(cpus));
    json_object_object_add(object, "time_limit_s",
                           time_limit == TIME_UNLIMITED ? NULL : json_object_new_int64(time_limit));
    return object;
}

/* The most like first, and of equals the latest. */
static json_object *describe_similar(const struct past *past, const struct likeness *own)
{
    json_object *list = json_object_new_array();
    float weights[PAST_RUNS];
    size_t count = past ? past->count : 0;
    for (size_t age = 0; age < count; age++)
        weights[age] = likeness_to(own, &past->runs[past_index(past, age)]);
    for (size_t taken = 0; taken < MIN(count, SIMILAR_JOBS); taken++) {
        size_t best = 0;
        for (size_t age = 1; age < count; age++)
            best = weights[age] > weights[best] ? age : best;
        const struct past_run *run = &past->runs[past_index(past, best)];
        json_object *item =
            describe(run->job, past->names[past_index(past, best)], run->size, run->time_limit);
        json_object_object_add(item, "run_time_s", json_object_new_int64(run->run_time));
        json_object_object_add(item, "likeness_percent",
                               json_object_new_int64(lroundf(100 * weights[best])));
        json_object_array_add(list, item);
        weights[best] = -1;
    }
    return list;
}

static char *question_about(const struct server *server, const struct job *job)
{
    g_autoptr(Arena) arena = arena_create();
    JobSpec spec = job_whole_spec(job);
    struct likeness own = likeness_of(server->policy, &spec);
    ProtobufCBinaryData script = {0};
    if (!job_has_script(job) || !launch_read_script(server, job, arena, &script, NULL))
        script.len = 0;
    json_object *question = describe(job->id, job_name(job), own.size, own.time_limit);
    json_object_object_add(question, "uid", json_object_new_int64(job->uid));
    put_text(question, "script", script.data, MIN(script.len, SCRIPT_BYTES));
    json_object_object_add(question, "built_in_prediction_s",
                           json_object_new_int64(job_spec(job)->predicted_time));
    json_object_object_add(question, "similar_jobs",
                           describe_similar(state_past(server->state, job->uid), &own));
    char *text = g_strconcat(json_object_to_json_string(question), "\n", NULL);
    json_object_put(question);
    return text;
}

static void ask_some(uv_timer_t *timer);

static void on_answer(const struct script_result *result, void *arg)
{
    const struct question *question = arg;
    struct predictor *predictor = question->predictor;
    struct server *server = predictor->server;
    const struct job *job = state_job(server->state, question->job);
    g_autofree char *answer = g_strstrip(g_strdup(result->output));
    guint64 seconds;
    predictor->asked--;
    uv_timer_start(&predictor->timer, ask_some, 0, 0);
    if (result->problem || !job || job->serial != question->serial || server->journal_problem)
        return;
    policy_set_time(server->policy, server_clock());
    if (g_ascii_string_to_unsigned(answer, 10, 0, INT32_MAX, &seconds, NULL))
        estimate_adopt(server->policy, job, (uint32_t)seconds);
    else
        log_warning("the predictor gave \"%.80s\" for job %u, and not a number of seconds", answer,
                    job->id);
}

static void ask(struct predictor *predictor, const struct job *job)
{
    const Site *site = predictor->server->setup.site;
    g_autofree char *input = question_about(predictor->server, job);
    g_autofree char *cluster = g_strconcat("CRANE_CLUSTER=", site->conf_path, NULL);
    struct script script = {
        (char *[]){predictor->program, NULL},
        (char *[]){cluster, "PATH=/usr/local/bin:/usr/bin:/bin", NULL},
        input,
        .seconds = site->predictor->timeout ? site->predictor->timeout : DEFAULT_SECONDS,
    };
    struct question question = {predictor, job->id, job->serial};
    if (runner_start(predictor->runner, &script, on_answer, g_memdup2(&question, sizeof question),
                     g_free))
        predictor->asked++;
}

static void ask_some(uv_timer_t *timer)
{
    struct predictor *predictor = timer->data;
    while (predictor->asked < MAX_ASKED_AT_ONCE && predictor->unasked.length) {
        uint32_t id = GPOINTER_TO_UINT(g_queue_pop_head(&predictor->unasked));
        const struct job *job = state_job(predictor->server->state, id);
        if (job && job_is_waiting(job))
            ask(predictor, job);
    }
}

void predictor_follow(struct predictor *predictor, const Record *record)
{
    if (!predictor || record->what_case != RECORD__WHAT_JOB || !record->job->spec->predicted_time)
        return;
    g_queue_push_tail(&predictor->unasked, GUINT_TO_POINTER(record->job->id));
    if (predictor->unasked.length > MAX_UNASKED)
        g_queue_pop_head(&predictor->unasked);
    if (!uv_is_active((uv_handle_t *)&predictor->timer))
        uv_timer_start(&predictor->timer, ask_some, DELAY_MS, 0);
}

struct predictor *predictor_create(struct server *server)
{
    const OutsidePredictor *config = server->setup.site->predictor;
    if (!config)
        return NULL;
    struct predictor *predictor = g_new0(struct predictor, 1);
    predictor->server = server;
    predictor->runner =
        runner_create(server->loop, "the predictor", MAX_ASKED_AT_ONCE, MAX_ASKED_AT_ONCE);
    predictor->program =
        *config->program ? g_strdup(config->program) : install_path("lib/crane/crane-predict");
    uv_timer_init(server->loop, &predictor->timer);
    predictor->timer.data = predictor;
    return predictor;
}

static void on_closed(uv_handle_t *timer)
{
    g_free(timer->data);
}

void predictor_destroy(struct predictor *predictor)
{
    if (!predictor)
        return;
    runner_destroy(predictor->runner);
    g_queue_clear(&predictor->unasked);
    g_free(predictor->program);
    uv_close((uv_handle_t *)&predictor->timer, on_closed);
}
