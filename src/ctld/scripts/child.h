/* One run of a site's program, from its start to its end. It blocks: see runner.h. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>

#define SCRIPT_OUTPUT_BYTES 4096

struct script {
    char **arguments;   /* NULL ends it. The first is the program's path */
    char **environment; /* likewise; NULL is an empty one */
    const char *input;  /* this and the next may be NULL */
    const char *work_dir;
    unsigned seconds; /* after which its process group is killed; 0: never */
};

struct script script_copy(const struct script *script);
void script_clear(struct script *copy);

struct script_result {
    int status;    /* as from waitpid; -1 if it did not start, or its end was not seen */
    bool overdue;  /* it was killed at its deadline */
    char *problem; /* in plain words, such as "exited with status 3"; NULL if it exited with 0 */
    char output[SCRIPT_OUTPUT_BYTES + 1]; /* the start of its standard output and error */
};

/* Setting `unwanted` kills it. The caller frees result->problem. */
void child_run(const struct script *script, const atomic_bool *unwanted,
               struct script_result *result);
