#include "craned/gpus/nvml.h"

#include <dlfcn.h>
#include <string.h>

#include "util/error.h"

#define LIBRARY "libnvidia-ml.so.1"
#define AT(member) offsetof(struct nvml, member)

static const struct {
    const char *name;
    size_t offset;
} symbols[] = {
    {"nvmlErrorString", AT(describe)},
    {"nvmlInit_v2", AT(init)},
    {"nvmlShutdown", AT(shut_down)},
    {"nvmlDeviceGetCount_v2", AT(count)},
    {"nvmlDeviceGetHandleByIndex_v2", AT(device)},
    {"nvmlDeviceGetName", AT(name)},
    {"nvmlDeviceGetUUID", AT(uuid)},
    {"nvmlDeviceGetMinorNumber", AT(minor)},
    {"nvmlDeviceGetCpuAffinity", AT(affinity)},
    {"nvmlDeviceGetMigMode", AT(mig_mode)},
    {"nvmlDeviceGetMaxMigDeviceCount", AT(mig_limit)},
    {"nvmlDeviceGetMigDeviceHandleByIndex", AT(mig_device)},
    {"nvmlDeviceGetGpuInstanceId", AT(gpu_instance)},
    {"nvmlDeviceGetComputeInstanceId", AT(compute_instance)},
    {"nvmlDeviceGetComputeRunningProcesses_v2", AT(processes)},
    {"nvmlDeviceGetProcessUtilization", AT(samples)},
    {"nvmlDeviceGetTotalEnergyConsumption", AT(energy)},
    {"nvmlDeviceGetPowerUsage", AT(power)},
};

bool nvml_check(const struct nvml *nvml, int status, const char *task, GError **error)
{
    return status == NVML_OK || fail(error, "NVML cannot %s: %s", task, nvml->describe(status));
}

bool nvml_open(struct nvml *nvml, GError **error)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library)
        return fail(error, "cannot load NVML: %s", dlerror());
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            return fail(error, "this NVML is too old: it lacks %s", symbols[i].name);
        memcpy((char *)nvml + symbols[i].offset, &function, sizeof function);
    }
    return nvml_check(nvml, nvml->init(), "start", error);
}
