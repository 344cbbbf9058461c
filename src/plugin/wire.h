/* Between a plug-in's host and its runner, crane-policy, which are of one build.
 *
 * The runner is started as `crane-policy VERSION PATH`, and reads the plug-in from SOURCE_FD. It
 * sends an answer once it has loaded that, and then one for each question. */
#pragma once

#include <glib.h>

#include "plugin/adviser.h"

enum {
    SOCKET_FD = 3,
    SOURCE_FD = 4,
    MAX_FAULT_BYTES = 300,
    MAX_TEXT_BYTES = 1024, /* longer texts are cut */
    CPU_MS_PER_QUESTION = 500,
};

/* The jobs follow, then the nodes, and then the texts of each. With no nodes, it asks for ranks. */
struct question {
    uint32_t jobs;
    uint32_t nodes;
    uint64_t bytes; /* that follow */
};

/* A double for each job follows, or a uint32_t for each chosen node. */
struct answer {
    uint32_t bytes; /* that follow */
    uint32_t faults;
    uint8_t ranks;
    uint8_t chooses;
    char fault[MAX_FAULT_BYTES + 2]; /* the last */
};

struct wire_field {
    const char *name;
    size_t offset;
    enum {
        WIRE_WHOLE,
        WIRE_REAL,
        WIRE_TEXT,
    } type;
};

struct wire_layout {
    const struct wire_field *fields;
    size_t count;
    size_t size;
};

extern const struct wire_layout wire_job, wire_node;

static inline bool wire_is_lua(const char *path)
{
    return g_str_has_suffix(path, ".lua");
}

void wire_pack(GByteArray *out, const struct crane_job *jobs, size_t job_count,
               const struct crane_node *nodes, size_t node_count);

/* Points the texts of the jobs and nodes in a question's body at their copies in it. */
void wire_mend(const struct question *question, void *body);
