#include "ctld/policy/predict/estimate.h"

#include <math.h>

#include "ctld/policy/emit.h"
#include "ctld/policy/quota/terms.h"
#include "model/likeness.h"

/* The weights for limits, sizes and age were fitted on two public traces: see doc/prediction.md.
 * Those traces have no names or scripts. */
#define OTHER_LIMIT_WEIGHT 0.25F
#define OTHER_SIZE_WEIGHT 0.25F
#define OTHER_NAME_WEIGHT 0.2F
#define OTHER_WORD_WEIGHT 0.5F
#define AGE_EXPONENT 0.8F
#define LIMIT_WEIGHT 0.02F  /* of the job's own limit, beside all past runs together */
#define FULL_USE 0.9F       /* of a limit */
#define LIMIT_EXPONENT 0.8F /* how a run time follows a change of limit */

enum {
    MAX_WORDS_COUNTED = 5,
    FALSE_START_SECONDS = 100, /* a shorter run would have been as short under any limit */
    SECONDS_IF_UNLIMITED = 24 * 3600,
    LEAST_CORRECTION_SECONDS = 60,
};

struct sample {
    float seconds;
    float weight;
};

static uint32_t limit_of(const struct policy *policy, const JobSpec *spec)
{
    return terms_time_limit(policy, spec, state_partition(policy->state, spec->partitions[0]));
}

struct likeness likeness_of(const struct policy *policy, const JobSpec *spec)
{
    return (struct likeness){spec->script_sketch, limit_of(policy, spec),
                             likeness_size(spec->resources), likeness_name_stem(spec->name)};
}

static float ratio(uint32_t a, uint32_t b)
{
    return (float)MIN(a, b) / (float)MAX(MAX(a, b), 1);
}

float likeness_to(const struct likeness *job, const struct past_run *run)
{
    float weight = job->name_stem == run->name_stem ? 1 : OTHER_NAME_WEIGHT;
    if (job->time_limit != run->time_limit)
        weight *= OTHER_LIMIT_WEIGHT * ratio(job->time_limit, run->time_limit);
    if (job->size != run->size)
        weight *= OTHER_SIZE_WEIGHT * sqrtf(ratio(job->size, run->size));
    unsigned words = likeness_distance(job->script_sketch, run->script_sketch);
    for (unsigned i = 0; i < MIN(words, MAX_WORDS_COUNTED); i++)
        weight *= OTHER_WORD_WEIGHT;
    return weight;
}

/* What the run would have taken with the job's limit. */
static float adjusted(const struct likeness *job, const struct past_run *run)
{
    float seconds = (float)run->run_time;
    if (job->time_limit != run->time_limit && job->time_limit != TIME_UNLIMITED &&
        run->time_limit != TIME_UNLIMITED) {
        float growth = (float)job->time_limit / (float)MAX(run->time_limit, 1);
        if (seconds >= FULL_USE * (float)run->time_limit)
            seconds *= growth;
        else if (run->run_time >= FALSE_START_SECONDS)
            seconds *= powf(growth, LIMIT_EXPONENT);
    }
    return CLAMP(seconds, 1, (float)job->time_limit);
}

static float recency(size_t age)
{
    static float weights[PAST_RUNS];
    if (!weights[age])
        weights[age] = powf((float)age + 1, -AGE_EXPONENT);
    return weights[age];
}

/* Keeps them ascending, and each time once. Returns the new count. */
static size_t insert(struct sample *samples, size_t count, struct sample sample)
{
    size_t at = count;
    while (at && samples[at - 1].seconds > sample.seconds)
        at--;
    if (at && samples[at - 1].seconds == sample.seconds) {
        samples[at - 1].weight += sample.weight;
        return count;
    }
    for (size_t i = count; i > at; i--)
        samples[i] = samples[i - 1];
    samples[at] = sample;
    return count + 1;
}

/* The best is always one of the samples. */
static float nearest(const struct sample *samples, size_t count)
{
    double shorter = 0, longer = 0, best_score = -1;
    float best = 1;
    for (size_t i = 0; i < count; i++)
        longer += (double)samples[i].weight / samples[i].seconds;
    for (size_t i = 0; i < count; i++) {
        double score = shorter / samples[i].seconds + longer * samples[i].seconds;
        best = score > best_score ? samples[i].seconds : best;
        best_score = MAX(score, best_score);
        shorter += (double)samples[i].weight * samples[i].seconds;
        longer -= (double)samples[i].weight / samples[i].seconds;
    }
    return best;
}

static uint32_t predict(const struct policy *policy, uint32_t uid, const JobSpec *spec)
{
    const struct past *past = state_past(policy->state, uid);
    struct likeness job = likeness_of(policy, spec);
    struct sample samples[PAST_RUNS + 1];
    size_t count = 0;
    float total = 0;
    for (size_t age = 0; past && age < past->count; age++) {
        const struct past_run *run = &past->runs[past_index(past, age)];
        struct sample sample = {adjusted(&job, run), recency(age) * likeness_to(&job, run)};
        count = insert(samples, count, sample);
        total += sample.weight;
    }
    float asked =
        job.time_limit == TIME_UNLIMITED ? SECONDS_IF_UNLIMITED : FULL_USE * (float)job.time_limit;
    count = insert(samples, count, (struct sample){MAX(asked, 1), LIMIT_WEIGHT * total});
    return (uint32_t)MIN(roundf(nearest(samples, count)), (float)INT32_MAX);
}

void estimate_submission(const struct policy *policy, uint32_t uid, JobSpec *spec,
                         ProtobufCBinaryData script)
{
    bool predicts = site_policy(policy)->prediction;
    spec->script_sketch = predicts ? likeness_script_sketch(script.data, script.len) : 0;
    spec->predicted_time = predicts ? predict(policy, uid, spec) : 0;
    spec->predicted_outside = false;
}

static void change(struct policy *policy, const struct job *job, uint32_t seconds, bool outside)
{
    JobSpec spec = job_whole_spec(job);
    spec.predicted_time = seconds;
    spec.predicted_outside = outside;
    emit_changed(policy, job, &spec, false);
}

void estimate_array_again(struct policy *policy, const struct job *task)
{
    const struct job *rest = task->array ? task->array->rest : NULL;
    if (!rest || !job_is_waiting(rest) || !site_policy(policy)->prediction ||
        !state_partition(policy->state, job_spec(rest)->partitions[0]))
        return;
    uint32_t seconds = predict(policy, rest->uid, job_copy_spec(rest, policy->scratch));
    if (ratio(seconds + LEAST_CORRECTION_SECONDS,
              job_spec(rest)->predicted_time + LEAST_CORRECTION_SECONDS) < 0.5F)
        change(policy, rest, seconds, false);
}

void estimate_adopt(struct policy *policy, const struct job *job, uint32_t seconds)
{
    if (job_is_waiting(job) && site_policy(policy)->prediction)
        change(policy, job, CLAMP(seconds, 1, INT32_MAX), true);
}

uint32_t estimate_now(const struct policy *policy, const struct job *job)
{
    uint64_t seconds = job_spec(job)->predicted_time;
    if (!seconds)
        return 0;
    uint32_t limit = job->placement ? job_time_limit(job) : limit_of(policy, job_spec(job));
    uint32_t ran = job_holds_nodes(job) ? job_run_time(job, policy->now) : 0;
    while (seconds <= ran)
        seconds = MAX(2 * seconds, LEAST_CORRECTION_SECONDS);
    return (uint32_t)MIN(seconds, limit);
}
