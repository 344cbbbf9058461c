#include "craned/gpus/survey.h"

#include <unistd.h>

#include "util/error.h"
#include "util/input.h"
#include "util/install.h"

#define PROGRAM "lib/crane/crane-gpus"
#define MAX_SURVEY_BYTES (64u << 20)

static GpuSurvey *run_program(Arena *arena, char *word, GError **error)
{
    g_autofree char *path = install_path(PROGRAM);
    int output;
    if (!g_spawn_async_with_pipes(NULL, (char *[]){path, word, NULL}, NULL, G_SPAWN_DEFAULT, NULL,
                                  NULL, NULL, NULL, &output, NULL, error))
        return NULL;
    g_autoptr(GString) packed = input_read(output, MAX_SURVEY_BYTES);
    close(output);
    GpuSurvey *survey = packed && packed->len
                            ? arena_unpack(arena, &gpu_survey__descriptor, packed->str, packed->len)
                            : NULL;
    if (!survey)
        g_set_error(error, CRANE_ERROR, 0, "NVML does not answer");
    return survey;
}

static GpuSurvey *take(Arena *arena, char *word)
{
    g_autoptr(GError) error = NULL;
    GpuSurvey *survey = run_program(arena, word, &error);
    if (survey)
        return survey;
    survey = arena_message(arena, &gpu_survey__descriptor);
    survey->problem = arena_strdup(arena, error->message);
    return survey;
}

GpuSurvey *survey_gpus(Arena *arena)
{
    return take(arena, NULL);
}

GpuSurvey *survey_meters(Arena *arena)
{
    return take(arena, SURVEY_METERS);
}

struct gpu_use survey_use(const GpuSurvey *survey, uint32_t pid)
{
    struct gpu_use use = {0};
    for (size_t i = 0; i < survey->n_processes; i++) {
        const GpuProcess *process = survey->processes[i];
        for (size_t k = 0; k < process->n_lineage; k++) {
            if (process->lineage[k] != pid)
                continue;
            use.memory_mib += process->memory_mib;
            use.busy_percent += process->busy_percent;
        }
    }
    return use;
}
