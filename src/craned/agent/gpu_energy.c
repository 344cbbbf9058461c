#include "craned/agent/gpu_energy.h"

#include <string.h>

#include "craned/agent/handle.h"
#include "craned/gpus/survey.h"
#include "model/devices.h"
#include "proto/offload.h"
#include "util/log.h"

#define DEVICE_FILE "/dev/nvidia"

enum {
    MAX_GPUS = 64,
    USUAL_INTERVAL_SECONDS = 10,
    MILLI = 1000,
};

struct dial {
    gint64 read_at; /* 0 until it has been */
    uint64_t microjoules;
    uint64_t counter; /* 0 if it has none */
    uint32_t milliwatts;
};

struct gpu_energy {
    const struct node *node;
    uv_timer_t *timer;
    struct offload *asking;
    bool has_warned;
    struct dial dials[MAX_GPUS];
};

struct question {
    Arena *arena;
    GpuSurvey *survey;
};

static void ask(void *data)
{
    struct question *question = data;
    question->survey = survey_meters(question->arena);
}

static void question_destroy(void *data)
{
    arena_destroy(((struct question *)data)->arena);
    g_free(data);
}

static uint64_t estimate(const struct dial *dial, gint64 now)
{
    return dial->microjoules + (uint64_t)(now - dial->read_at) * dial->milliwatts / MILLI;
}

/* Older GPUs tell only their power, and a counter starts again with its driver. */
static void note_reading(struct dial *dial, const GpuMeter *meter, gint64 now)
{
    bool counts = dial->counter && meter->has_counter && meter->millijoules >= dial->counter;
    uint64_t microjoules = counts ? dial->microjoules + (meter->millijoules - dial->counter) * MILLI
                                  : estimate(dial, now);
    *dial = (struct dial){now, microjoules, meter->millijoules, meter->milliwatts};
}

static void take_answer(void *data, void *arg)
{
    struct gpu_energy *energy = arg;
    const GpuSurvey *survey = data ? ((struct question *)data)->survey : NULL;
    const char *problem = survey ? survey->problem : "NVML does not answer";
    gint64 now = g_get_monotonic_time();
    energy->asking = NULL;
    if (*problem && !energy->has_warned)
        log_warning("the GPUs' energy is not counted: %s", problem);
    energy->has_warned = *problem;
    for (size_t i = 0; *problem && i < MAX_GPUS; i++)
        note_reading(&energy->dials[i], &(GpuMeter)GPU_METER__INIT, now);
    for (size_t i = 0; survey && i < survey->n_meters; i++) {
        if (survey->meters[i]->minor < MAX_GPUS)
            note_reading(&energy->dials[survey->meters[i]->minor], survey->meters[i], now);
    }
}

static bool has_gpus(const NodeConfig *config)
{
    for (size_t i = 0; i < config->n_gres; i++) {
        if (gres_is_gpu(config->gres[i]->name))
            return true;
    }
    return false;
}

static void on_time(uv_timer_t *timer)
{
    static const struct offload_task task = {ask, take_answer, question_destroy};
    struct gpu_energy *energy = timer->data;
    const LaunchPolicy *policy = energy->node->policy;
    uint64_t seconds = policy->power_interval ? policy->power_interval : USUAL_INTERVAL_SECONDS;
    uv_timer_start(timer, on_time, seconds * MILLI, 0);
    if (energy->asking || !policy->counts_gpu_energy || !has_gpus(energy->node->config))
        return;
    struct question *question = g_new0(struct question, 1);
    question->arena = arena_create();
    gint64 deadline = g_get_monotonic_time() + (gint64)SURVEY_SECONDS * G_USEC_PER_SEC;
    energy->asking = offload_start(timer->loop, &task, question, deadline, energy);
}

struct gpu_energy *gpu_energy_create(uv_loop_t *loop, const struct node *node)
{
    struct gpu_energy *energy = g_new0(struct gpu_energy, 1);
    energy->node = node;
    energy->timer = handle_create_timer(loop, energy);
    on_time(energy->timer);
    return energy;
}

void gpu_energy_destroy(struct gpu_energy *energy)
{
    g_clear_pointer(&energy->asking, offload_abandon);
    handle_destroy(energy->timer);
    g_free(energy);
}

static uint64_t bit_of(const Device *device)
{
    guint64 minor;
    for (size_t i = 0; device && i < device->n_files; i++) {
        if (g_str_has_prefix(device->files[i], DEVICE_FILE) &&
            g_ascii_string_to_unsigned(device->files[i] + strlen(DEVICE_FILE), 10, 0, MAX_GPUS - 1,
                                       &minor, NULL))
            return UINT64_C(1) << minor;
    }
    return 0;
}

uint64_t gpu_energy_held(const struct node *node, const Share *share)
{
    uint64_t gpus = 0;
    if (!node->policy->counts_gpu_energy || !share)
        return 0;
    g_autoptr(GArray) held = devices_held(share, GRES_GPU);
    struct ranges indices = RANGES_OF(held);
    for (size_t i = 0; i < indices.count; i += 2) {
        for (uint32_t index = indices.bounds[i]; index <= indices.bounds[i + 1]; index++)
            gpus |= bit_of(devices_find(node->config, GRES_GPU, index));
    }
    return gpus;
}

uint64_t gpu_energy_microjoules(const struct gpu_energy *energy, uint64_t gpus)
{
    uint64_t sum = 0;
    gint64 now = gpus ? g_get_monotonic_time() : 0;
    for (size_t i = 0; gpus; i++, gpus >>= 1)
        sum += gpus & 1 ? estimate(&energy->dials[i], now) : 0;
    return sum;
}
