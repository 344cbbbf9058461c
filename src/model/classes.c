#include "model/classes.h"

#include <glib.h>

#include "model/job.h"

int classes_find(const CoschedulingPolicy *matrix, const char *name)
{
    for (size_t i = 0; matrix && i < matrix->n_classes; i++) {
        if (g_ascii_strcasecmp(matrix->classes[i]->name, name) == 0)
            return (int)i;
    }
    return NO_CLASS;
}

static bool bears(const CoschedulingPolicy *matrix, size_t job_class, size_t other)
{
    const JobClass *row = matrix->classes[job_class];
    return other < row->n_beside && row->beside[other] &&
           row->beside[other] <= matrix->most_slowdown;
}

bool classes_agree(const CoschedulingPolicy *matrix, size_t a, size_t b)
{
    return bears(matrix, a, b) && bears(matrix, b, a);
}

uint32_t classes_most_slowdown(const CoschedulingPolicy *matrix, size_t job_class)
{
    const JobClass *row = matrix->classes[job_class];
    uint32_t most = MAX(row->alone, NO_SLOWDOWN);
    for (size_t other = 0; other < matrix->n_classes; other++) {
        if (classes_agree(matrix, job_class, other))
            most = MAX(most, row->beside[other]);
    }
    return most;
}

uint32_t classes_stretch(uint32_t seconds, uint32_t slowdown)
{
    uint64_t longer = ((uint64_t)seconds * slowdown + NO_SLOWDOWN - 1) / NO_SLOWDOWN;
    return seconds == TIME_UNLIMITED ? seconds : (uint32_t)MIN(longer, TIME_UNLIMITED - 1);
}
