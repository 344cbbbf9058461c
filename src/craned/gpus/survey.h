/* Running crane-gpus. */
#pragma once

#include "craned/gpus/gpus.pb-c.h"
#include "util/arena.h"

#define SURVEY_SECONDS 60 /* after which it is killed */

/* It blocks. Whatever goes wrong is the survey's problem. */
GpuSurvey *survey_gpus(Arena *arena);

/* Likewise, for only its meters. */
GpuSurvey *survey_meters(Arena *arena);
#define SURVEY_METERS "--energy" /* the program's argument */

struct gpu_use {
    uint64_t memory_mib;
    uint32_t busy_percent; /* of one GPU */
};

/* Of a process and its descendants. */
struct gpu_use survey_use(const GpuSurvey *survey, uint32_t pid);
