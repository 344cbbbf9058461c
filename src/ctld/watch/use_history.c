#include "ctld/watch/use_history.h"

enum {
    STEP_SECONDS = 10,
    KEPT_SAMPLES = 24 * 3600 / STEP_SECONDS,
    MAX_POINTS = 360,
};

enum series {
    CPUS,
    MEMORY,
    GPUS,
    RUNNING,
    PENDING,
    SERIES_COUNT,
};

struct use_sample {
    uint32_t values[SERIES_COUNT];
};

void use_history_clear(struct use_history *history)
{
    g_free(history->samples);
}

static uint32_t permille(uint64_t part, uint64_t whole)
{
    return whole ? (uint32_t)((double)part * 1000 / (double)whole) : 0;
}

void use_history_take(struct use_history *history, const struct state *state, const Capacity *total,
                      uint64_t now_ms, int64_t now)
{
    const uint64_t step_ms = STEP_SECONDS * UINT64_C(1000);
    struct use_sample sample = {{
        [CPUS] = permille(total->used_cpus, total->cpus),
        [MEMORY] = permille(total->used_memory_mib, total->memory_mib),
        [GPUS] = permille(total->used_gpus, total->gpus),
        [RUNNING] = g_hash_table_size(state->active_jobs),
        [PENDING] = (uint32_t)MIN(state->waiting_jobs + state->folded_tasks, UINT32_MAX),
    }};
    if (!history->samples) {
        history->samples = g_new(struct use_sample, KEPT_SAMPLES);
        history->due_ms = now_ms;
    }
    for (; history->due_ms <= now_ms; history->due_ms += step_ms)
        history->samples[history->taken++ % KEPT_SAMPLES] = sample;
    history->last_time = now;
}

static uint32_t mean(const struct use_history *history, enum series series, uint64_t first,
                     uint64_t count)
{
    uint64_t sum = 0;
    for (uint64_t i = first; i < first + count; i++)
        sum += history->samples[i % KEPT_SAMPLES].values[series];
    return (uint32_t)((sum + count / 2) / count);
}

UseHistory *use_history_describe(const struct use_history *history, uint32_t seconds, Arena *arena)
{
    UseHistory *use = arena_message(arena, &use_history__descriptor);
    uint64_t wanted = MIN(MAX(seconds / STEP_SECONDS, 1), KEPT_SAMPLES);
    uint64_t count = MIN(wanted, history->taken);
    uint64_t each = MAX((count + MAX_POINTS - 1) / MAX_POINTS, 1);
    use->end_time = history->last_time;
    use->step = (uint32_t)each * STEP_SECONDS;
    for (uint64_t at = history->taken - count / each * each; at < history->taken; at += each) {
        arena_append(arena, use, cpu_permilles, mean(history, CPUS, at, each));
        arena_append(arena, use, memory_permilles, mean(history, MEMORY, at, each));
        arena_append(arena, use, gpu_permilles, mean(history, GPUS, at, each));
        arena_append(arena, use, running, mean(history, RUNNING, at, each));
        arena_append(arena, use, pending, mean(history, PENDING, at, each));
    }
    return use;
}
