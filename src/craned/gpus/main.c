/* crane-gpus: asks NVML once for this machine's GPUs and the processes that use them, or for their
 * meters. It is a program of its own, so that a driver that hangs cannot stop the agent, and so
 * that no open GPU can reach a job. */
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "craned/gpus/gpus.pb-c.h"
#include "craned/gpus/nvml.h"
#include "craned/gpus/survey.h"
#include "util/arena.h"
#include "util/error.h"
#include "util/process.h"
#include "util/ranges.h"
#include "util/topology.h"

#define MIG_MINORS "/proc/driver/nvidia-caps/mig-minors"
#define WORD_BITS (sizeof(unsigned long) * CHAR_BIT)
#define MIB_SHIFT 20

enum {
    MAX_CPUS = 8192,
    MAX_PROCESSES = 4096, /* on one GPU */
    MAX_LINEAGE = 1024,
    RECENT_US = 5 * G_USEC_PER_SEC,
};

struct surveyor {
    Arena *arena;
    struct nvml nvml;
    GArray *processors;
    GpuSurvey *survey;
    bool reads_meters;
};

/* A GPU that does not say where it is counts as near every core. */
static void find_cores(const struct surveyor *self, NvmlDevice handle, Device *device)
{
    unsigned long cpus[MAX_CPUS / WORD_BITS] = {0};
    if (self->nvml.affinity(handle, G_N_ELEMENTS(cpus), cpus) != NVML_OK)
        return;
    g_autoptr(GArray) cores = ranges_create();
    for (size_t i = 0; i < self->processors->len; i++) {
        struct processor processor = g_array_index(self->processors, struct processor, i);
        if (processor.id < MAX_CPUS &&
            cpus[processor.id / WORD_BITS] >> processor.id % WORD_BITS & 1)
            ranges_add(cores, processor.core, processor.core);
    }
    device->cores = arena_memdup(self->arena, cores->data, cores->len * sizeof(uint32_t));
    device->n_cores = cores->len;
}

/* "NVIDIA A100-SXM4-40GB MIG 1g.5gb" becomes "nvidia_a100-sxm4-40gb_1g.5gb". */
static char *spell_model(Arena *arena, const char *name)
{
    g_autoptr(GString) model = g_string_ascii_down(g_string_new(name));
    g_string_replace(model, " mig ", " ", 1);
    return g_strdelimit(arena_strdup(arena, model->str), " ", '_');
}

static Device *add_device(struct surveyor *self, NvmlDevice handle, unsigned minor, GError **error)
{
    const struct nvml *nvml = &self->nvml;
    char name[NVML_TEXT_BYTES + 1] = "", uuid[NVML_TEXT_BYTES + 1] = "";
    if (!nvml_check(nvml, nvml->name(handle, name, NVML_TEXT_BYTES), "name a GPU", error) ||
        !nvml_check(nvml, nvml->uuid(handle, uuid, NVML_TEXT_BYTES), "tell a GPU's UUID", error))
        return NULL;
    Device *device = arena_message(self->arena, &device__descriptor);
    device->model = spell_model(self->arena, name);
    device->id = arena_strdup(self->arena, uuid);
    arena_append(self->arena, device, files, arena_printf(self->arena, "/dev/nvidia%u", minor));
    arena_append(self->arena, self->survey, devices, device);
    return device;
}

static GpuProcess *add_process(struct surveyor *self, unsigned pid)
{
    GpuProcess *entry = arena_message(self->arena, &gpu_process__descriptor);
    struct process process = {.parent = (pid_t)pid};
    while (entry->n_lineage < MAX_LINEAGE && process.parent > 1 &&
           process_read(process.parent, &process))
        arena_append(self->arena, entry, lineage, (uint32_t)process.pid);
    arena_append(self->arena, self->survey, processes, entry);
    return entry;
}

static void add_memory_use(struct surveyor *self, NvmlDevice handle)
{
    g_autofree struct nvml_process *processes = g_new0(struct nvml_process, MAX_PROCESSES);
    unsigned count = MAX_PROCESSES;
    if (self->nvml.processes(handle, &count, processes) != NVML_OK)
        return;
    for (unsigned i = 0; i < MIN(count, MAX_PROCESSES); i++) {
        if (processes[i].memory_bytes != ULLONG_MAX)
            add_process(self, processes[i].pid)->memory_mib =
                processes[i].memory_bytes >> MIB_SHIFT;
    }
}

static void add_busy_use(struct surveyor *self, NvmlDevice handle)
{
    g_autofree struct nvml_sample *samples = g_new0(struct nvml_sample, MAX_PROCESSES);
    unsigned count = MAX_PROCESSES;
    if (self->nvml.samples(handle, samples, &count, g_get_real_time() - RECENT_US) != NVML_OK)
        return;
    for (unsigned i = 0; i < MIN(count, MAX_PROCESSES); i++)
        add_process(self, samples[i].pid)->busy_percent = MIN(samples[i].compute_percent, 100);
}

/* The driver lists its capabilities in lines such as "gpu0/gi1/access 12". */
static bool add_capability(Arena *arena, Device *device, const char *name, GError **error)
{
    g_autofree char *minors = NULL;
    if (!g_file_get_contents(MIG_MINORS, &minors, NULL, error))
        return false;
    const char *label = arena_printf(arena, "%s/access ", name);
    const char *line = strstr(minors, label);
    if (!line)
        return fail(error, "%s does not list %s", MIG_MINORS, name);
    arena_append(arena, device, files,
                 arena_printf(arena, "/dev/nvidia-caps/nvidia-cap%" G_GUINT64_FORMAT,
                              g_ascii_strtoull(line + strlen(label), NULL, 10)));
    return true;
}

static bool add_instance(struct surveyor *self, NvmlDevice gpu, unsigned minor, NvmlDevice handle,
                         GError **error)
{
    const struct nvml *nvml = &self->nvml;
    unsigned outer = 0, inner = 0;
    Device *device = add_device(self, handle, minor, error);
    if (!device ||
        !nvml_check(nvml, nvml->gpu_instance(handle, &outer), "number a MIG instance", error) ||
        !nvml_check(nvml, nvml->compute_instance(handle, &inner), "number a MIG instance", error))
        return false;
    device->is_instance = true;
    find_cores(self, gpu, device);
    add_memory_use(self, handle);
    const char *name = arena_printf(self->arena, "gpu%u/gi%u", minor, outer);
    return add_capability(self->arena, device, name, error) &&
           add_capability(self->arena, device, arena_printf(self->arena, "%s/ci%u", name, inner),
                          error);
}

static bool add_instances(struct surveyor *self, NvmlDevice gpu, unsigned minor, GError **error)
{
    const struct nvml *nvml = &self->nvml;
    unsigned limit = 0;
    if (!nvml_check(nvml, nvml->mig_limit(gpu, &limit), "count MIG instances", error))
        return false;
    for (unsigned i = 0; i < limit; i++) {
        NvmlDevice handle;
        int status = nvml->mig_device(gpu, i, &handle);
        if (status != NVML_NOT_FOUND && (!nvml_check(nvml, status, "reach a MIG instance", error) ||
                                         !add_instance(self, gpu, minor, handle, error)))
            return false;
    }
    return true;
}

static void add_meter(struct surveyor *self, NvmlDevice handle, unsigned minor)
{
    GpuMeter *meter = arena_message(self->arena, &gpu_meter__descriptor);
    unsigned long long millijoules;
    unsigned milliwatts;
    meter->minor = minor;
    meter->has_counter = self->nvml.energy(handle, &millijoules) == NVML_OK;
    meter->millijoules = meter->has_counter ? millijoules : 0;
    meter->milliwatts = self->nvml.power(handle, &milliwatts) == NVML_OK ? milliwatts : 0;
    arena_append(self->arena, self->survey, meters, meter);
}

static bool add_gpu(struct surveyor *self, unsigned index, GError **error)
{
    const struct nvml *nvml = &self->nvml;
    NvmlDevice handle;
    unsigned minor, mode, pending;
    if (!nvml_check(nvml, nvml->device(index, &handle),
                    arena_printf(self->arena, "reach GPU %u", index), error) ||
        !nvml_check(nvml, nvml->minor(handle, &minor), "tell a GPU's device file", error))
        return false;
    if (self->reads_meters) {
        add_meter(self, handle, minor);
        return true;
    }
    if (nvml->mig_mode(handle, &mode, &pending) == NVML_OK && mode == NVML_MIG_ENABLED)
        return add_instances(self, handle, minor, error);
    Device *device = add_device(self, handle, minor, error);
    if (!device)
        return false;
    find_cores(self, handle, device);
    add_memory_use(self, handle);
    add_busy_use(self, handle);
    return true;
}

static bool take_survey(struct surveyor *self, GError **error)
{
    g_autoptr(GArray) processors =
        self->reads_meters ? NULL : topology_read(TOPOLOGY_CPUSET, error);
    if ((!processors && !self->reads_meters) || !nvml_open(&self->nvml, error))
        return false;
    self->processors = processors;
    unsigned count = 0;
    bool done = nvml_check(&self->nvml, self->nvml.count(&count), "count the GPUs", error);
    for (unsigned i = 0; done && i < count; i++)
        done = add_gpu(self, i, error);
    self->nvml.shut_down();
    return done;
}

int main(int argc, char **argv)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL); /* a supervisor blocks every signal */
    alarm(SURVEY_SECONDS);
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GError) error = NULL;
    GpuSurvey survey = GPU_SURVEY__INIT;
    bool reads_meters = argc > 1 && g_str_equal(argv[1], SURVEY_METERS);
    if (!take_survey(&(struct surveyor){arena, .survey = &survey, reads_meters}, &error)) {
        survey.n_devices = survey.n_processes = survey.n_meters = 0;
        survey.problem = error->message;
    } else if (!survey.n_devices && !survey.n_meters) {
        survey.problem = "NVML finds no GPU";
    }
    ProtobufCBinaryData packed = arena_pack(arena, &survey.base);
    return fwrite(packed.data, packed.len, 1, stdout) == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
