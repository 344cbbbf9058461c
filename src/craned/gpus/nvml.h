/* The calls of NVIDIA's management library that Crane makes. It is loaded at run time. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    NVML_OK = 0,
    NVML_NOT_SUPPORTED = 3,
    NVML_NOT_FOUND = 6,
    NVML_TOO_SMALL = 7,
    NVML_MIG_ENABLED = 1,
    NVML_TEXT_BYTES = 96, /* of a name or a UUID */
};

typedef struct nvml_device *NvmlDevice;

struct nvml_process {
    unsigned pid;
    unsigned long long memory_bytes; /* all ones if it is not known */
    unsigned gpu_instance, compute_instance;
};

struct nvml_sample {
    unsigned pid;
    unsigned long long time_us;
    unsigned compute_percent, memory_percent, encoder_percent, decoder_percent;
};

struct nvml {
    const char *(*describe)(int status);
    int (*init)(void);
    int (*shut_down)(void);
    int (*count)(unsigned *count);
    int (*device)(unsigned index, NvmlDevice *device);
    int (*name)(NvmlDevice device, char *text, unsigned size);
    int (*uuid)(NvmlDevice device, char *text, unsigned size);
    int (*minor)(NvmlDevice device, unsigned *minor);
    int (*affinity)(NvmlDevice device, unsigned words, unsigned long *cpus);
    int (*mig_mode)(NvmlDevice device, unsigned *current, unsigned *pending);
    int (*mig_limit)(NvmlDevice device, unsigned *count);
    int (*mig_device)(NvmlDevice device, unsigned index, NvmlDevice *instance);
    int (*gpu_instance)(NvmlDevice instance, unsigned *id);
    int (*compute_instance)(NvmlDevice instance, unsigned *id);
    int (*processes)(NvmlDevice device, unsigned *count, struct nvml_process *processes);
    int (*samples)(NvmlDevice device, struct nvml_sample *samples, unsigned *count,
                   unsigned long long since_us);
    int (*energy)(NvmlDevice device, unsigned long long *millijoules);
    int (*power)(NvmlDevice device, unsigned *milliwatts);
};

/* Loads and initialises it. */
bool nvml_open(struct nvml *nvml, GError **error);

/* Whether a call succeeded. If not, the error says what NVML could not do. */
bool nvml_check(const struct nvml *nvml, int status, const char *task, GError **error);
