/* A stand-in for libnvidia-ml.so.1, which test_gpus.py builds. It reads the file that
 * $STAND_IN_GPUS names. Each line is one of these, and the last three belong to the device above:
 *     gpu MINOR CPU_MASK NAME
 *     mig GPU_INSTANCE COMPUTE_INSTANCE NAME
 *     use PID MIB PERCENT
 *     pow MILLIJOULES MILLIWATTS x      at once after a gpu; with 0, it has no counter */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "craned/gpus/nvml.h"

#define MAX_ITEMS 32
#define DRIVER_NOT_LOADED 9

struct nvml_device {
    char kind[4], name[NVML_TEXT_BYTES];
    unsigned long first, second;
};

static struct nvml_device items[MAX_ITEMS + 1];

const char *nvmlErrorString(int status);
int nvmlInit_v2(void);
int nvmlShutdown(void);
int nvmlDeviceGetCount_v2(unsigned *count);
int nvmlDeviceGetHandleByIndex_v2(unsigned index, NvmlDevice *device);
int nvmlDeviceGetName(NvmlDevice device, char *text, unsigned size);
int nvmlDeviceGetUUID(NvmlDevice device, char *text, unsigned size);
int nvmlDeviceGetMinorNumber(NvmlDevice device, unsigned *minor);
int nvmlDeviceGetCpuAffinity(NvmlDevice device, unsigned words, unsigned long *cpus);
int nvmlDeviceGetMigMode(NvmlDevice device, unsigned *current, unsigned *pending);
int nvmlDeviceGetMaxMigDeviceCount(NvmlDevice device, unsigned *count);
int nvmlDeviceGetMigDeviceHandleByIndex(NvmlDevice device, unsigned index, NvmlDevice *instance);
int nvmlDeviceGetGpuInstanceId(NvmlDevice instance, unsigned *id);
int nvmlDeviceGetComputeInstanceId(NvmlDevice instance, unsigned *id);
int nvmlDeviceGetComputeRunningProcesses_v2(NvmlDevice device, unsigned *count,
                                            struct nvml_process *processes);
int nvmlDeviceGetProcessUtilization(NvmlDevice device, struct nvml_sample *samples, unsigned *count,
                                    unsigned long long since_us);
int nvmlDeviceGetTotalEnergyConsumption(NvmlDevice device, unsigned long long *millijoules);
int nvmlDeviceGetPowerUsage(NvmlDevice device, unsigned *milliwatts);

static bool is(const struct nvml_device *item, const char *kind)
{
    return strcmp(item->kind, kind) == 0;
}

const char *nvmlErrorString(int status)
{
    return status == DRIVER_NOT_LOADED ? "Driver Not Loaded" : "Unknown Error";
}

int nvmlInit_v2(void)
{
    const char *path = getenv("STAND_IN_GPUS");
    FILE *file = path ? fopen(path, "r") : NULL;
    if (!file)
        return DRIVER_NOT_LOADED;
    char line[NVML_TEXT_BYTES];
    for (NvmlDevice item = items; item < items + MAX_ITEMS && fgets(line, sizeof line, file);
         item++) {
        char *rest;
        memcpy(item->kind, line, 3);
        item->first = strtoul(line + 3, &rest, 10);
        item->second = strtoul(rest, &rest, 10);
        memcpy(item->name, rest + 1, strcspn(rest + 1, "\n"));
    }
    return fclose(file);
}

int nvmlShutdown(void)
{
    return NVML_OK;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, NvmlDevice *device)
{
    for (*device = items; *(*device)->kind; ++*device) {
        if (is(*device, "gpu") && !index--)
            return NVML_OK;
    }
    return NVML_NOT_FOUND;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    NvmlDevice device;
    for (*count = 0; nvmlDeviceGetHandleByIndex_v2(*count, &device) == NVML_OK;)
        ++*count;
    return NVML_OK;
}

int nvmlDeviceGetName(NvmlDevice device, char *text, unsigned size)
{
    return snprintf(text, size, "%s", device->name) < (int)size ? NVML_OK : NVML_TOO_SMALL;
}

int nvmlDeviceGetUUID(NvmlDevice device, char *text, unsigned size)
{
    int length = snprintf(text, size, "%s-%lu", is(device, "mig") ? "MIG" : "GPU", device->first);
    return length < (int)size ? NVML_OK : NVML_TOO_SMALL;
}

int nvmlDeviceGetMinorNumber(NvmlDevice device, unsigned *minor)
{
    *minor = (unsigned)device->first;
    return is(device, "gpu") ? NVML_OK : NVML_NOT_SUPPORTED;
}

int nvmlDeviceGetCpuAffinity(NvmlDevice device, unsigned words, unsigned long *cpus)
{
    memset(cpus, 0, words * sizeof *cpus);
    cpus[0] = device->second;
    return is(device, "gpu") && device->second ? NVML_OK : NVML_NOT_SUPPORTED;
}

int nvmlDeviceGetMigMode(NvmlDevice device, unsigned *current, unsigned *pending)
{
    *current = *pending = NVML_MIG_ENABLED;
    return is(device + 1, "mig") ? NVML_OK : NVML_NOT_SUPPORTED;
}

int nvmlDeviceGetMaxMigDeviceCount(NvmlDevice device G_GNUC_UNUSED, unsigned *count)
{
    *count = 7;
    return NVML_OK;
}

int nvmlDeviceGetMigDeviceHandleByIndex(NvmlDevice device, unsigned index, NvmlDevice *instance)
{
    for (*instance = device + 1; *(*instance)->kind && !is(*instance, "gpu"); ++*instance) {
        if (is(*instance, "mig") && !index--)
            return NVML_OK;
    }
    return NVML_NOT_FOUND;
}

int nvmlDeviceGetGpuInstanceId(NvmlDevice instance, unsigned *id)
{
    *id = (unsigned)instance->first;
    return NVML_OK;
}

int nvmlDeviceGetComputeInstanceId(NvmlDevice instance, unsigned *id)
{
    *id = (unsigned)instance->second;
    return NVML_OK;
}

int nvmlDeviceGetComputeRunningProcesses_v2(NvmlDevice device, unsigned *count,
                                            struct nvml_process *processes)
{
    for (*count = 0; is(++device, "use"); ++*count)
        processes[*count] = (struct nvml_process){.pid = (unsigned)device->first,
                                                  .memory_bytes = device->second << 20};
    return NVML_OK;
}

int nvmlDeviceGetProcessUtilization(NvmlDevice device, struct nvml_sample *samples, unsigned *count,
                                    unsigned long long since_us)
{
    for (*count = 0; is(++device, "use"); ++*count)
        samples[*count] =
            (struct nvml_sample){(unsigned)device->first, since_us + 1,
                                 .compute_percent = (unsigned)strtoul(device->name, NULL, 10)};
    return *count ? NVML_OK : NVML_NOT_FOUND;
}

int nvmlDeviceGetTotalEnergyConsumption(NvmlDevice device, unsigned long long *millijoules)
{
    *millijoules = device[1].first;
    return is(device + 1, "pow") && *millijoules ? NVML_OK : NVML_NOT_SUPPORTED;
}

int nvmlDeviceGetPowerUsage(NvmlDevice device, unsigned *milliwatts)
{
    *milliwatts = (unsigned)device[1].second;
    return is(device + 1, "pow") ? NVML_OK : NVML_NOT_SUPPORTED;
}
