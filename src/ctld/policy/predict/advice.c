#include "ctld/policy/predict/advice.h"

#include <inttypes.h>

#include "ctld/policy/predict/estimate.h"
#include "model/likeness.h"

enum {
    LEAST_LIKE_JOBS = 5,
    MOST_WORDS_APART = 2,
    TIME_EXCESS = 10,
    MEMORY_EXCESS = 4,
    LEAST_SECONDS_WASTED = 3600,
    LEAST_MIB_WASTED = 2048,
};

/* Of one measure of the like jobs. */
struct spread {
    uint32_t count;
    uint32_t most;
    uint32_t above; /* how many used all that is asked for now */
};

static void note(struct spread *spread, uint32_t used, uint64_t asked)
{
    spread->count += used != 0;
    spread->most = MAX(spread->most, used);
    spread->above += used && used >= asked;
}

static bool is_too_little(const struct spread *spread)
{
    return spread->count >= LEAST_LIKE_JOBS && 2 * spread->above > spread->count;
}

static bool is_too_much(const struct spread *spread, uint64_t asked, uint64_t excess,
                        uint64_t least_wasted)
{
    return spread->count >= LEAST_LIKE_JOBS && asked > excess * spread->most &&
           asked - spread->most >= least_wasted;
}

/* 0 if it does not say, or has several nodes. */
static uint64_t memory_asked(const Resources *resources)
{
    const Memory *memory = resources->memory;
    if (!memory || resources->min_nodes > 1)
        return 0;
    if (memory->scope == MEMORY__SCOPE__PER_CPU)
        return saturating_multiply(memory->mib, likeness_size(resources));
    return memory->scope == MEMORY__SCOPE__PER_NODE ? memory->mib : 0;
}

static void advise_on_time(GString *out, const struct spread *times, uint32_t limit)
{
    if (is_too_little(times))
        g_string_append_printf(out,
                               "warning: %u of your last %u jobs like this one took all of %u min "
                               "or more, so it may reach its time limit\n",
                               times->above, times->count, (unsigned)divide_up(limit, 60));
    else if (limit != TIME_UNLIMITED &&
             is_too_much(times, limit, TIME_EXCESS, LEAST_SECONDS_WASTED))
        g_string_append_printf(out,
                               "warning: it asks for %u min, and your last %u jobs like this one "
                               "took at most %u min. With a lower limit it may start sooner\n",
                               limit / 60, times->count, (unsigned)divide_up(times->most, 60));
}

static void advise_on_memory(GString *out, const struct spread *peaks, uint64_t mib)
{
    if (mib && is_too_little(peaks))
        g_string_append_printf(out,
                               "warning: it asks for %" PRIu64 " MiB, and your last %u jobs like "
                               "this one used up to %u MiB, so it may run out of memory\n",
                               mib, peaks->count, peaks->most);
    else if (is_too_much(peaks, mib, MEMORY_EXCESS, LEAST_MIB_WASTED))
        g_string_append_printf(out,
                               "warning: it asks for %" PRIu64 " MiB, and your last %u jobs like "
                               "this one used at most %u MiB. With less it may start sooner\n",
                               mib, peaks->count, peaks->most);
}

char *advice_for(struct policy *policy, const struct job *job)
{
    const struct past *past = state_past(policy->state, job->uid);
    if (!past || !site_policy(policy)->prediction || !job_is_waiting(job))
        return NULL;
    struct likeness own = likeness_of(policy, job_copy_spec(job, policy->scratch));
    uint64_t mib = memory_asked(job_spec(job)->resources);
    struct spread times = {0}, peaks = {0};
    for (size_t age = 0; age < past->count; age++) {
        const struct past_run *run = &past->runs[past_index(past, age)];
        if (run->name_stem != own.name_stem || run->size != own.size ||
            likeness_distance(run->script_sketch, own.script_sketch) > MOST_WORDS_APART)
            continue;
        note(&times, run->run_time, own.time_limit);
        note(&peaks, run->max_rss_mib, mib);
    }
    if (times.count < LEAST_LIKE_JOBS)
        return NULL;
    g_autoptr(GString) lines = g_string_new(NULL);
    advise_on_time(lines, &times, own.time_limit);
    advise_on_memory(lines, &peaks, mib);
    return lines->len ? arena_strndup(policy->scratch, lines->str, lines->len - 1) : NULL;
}
