#include "plugin/wire.h"

#include <string.h>

// clang-format off
#define JOB(name, type) {#name, offsetof(struct crane_job, name), WIRE_##type}
#define NODE(name, type) {#name, offsetof(struct crane_node, name), WIRE_##type}

static const struct wire_field job_fields[] = {
    JOB(id, WHOLE), JOB(uid, WHOLE), JOB(now, WHOLE), JOB(submit_time, WHOLE), JOB(waited, WHOLE),
    JOB(time_limit, WHOLE), JOB(predicted_time, WHOLE), JOB(nodes, WHOLE), JOB(cpus, WHOLE),
    JOB(memory_mib, WHOLE), JOB(gpus, WHOLE), JOB(priority, WHOLE), JOB(fair_share, REAL),
    JOB(user, TEXT), JOB(account, TEXT), JOB(qos, TEXT), JOB(partition, TEXT), JOB(comment, TEXT),
};

static const struct wire_field node_fields[] = {
    NODE(weight, WHOLE), NODE(cpus, WHOLE), NODE(free_cpus, WHOLE), NODE(memory_mib, WHOLE),
    NODE(free_memory_mib, WHOLE), NODE(gpus, WHOLE), NODE(free_gpus, WHOLE), NODE(jobs, WHOLE),
    NODE(busy_until, WHOLE), NODE(name, TEXT), NODE(features, TEXT), NODE(leaf_switch, TEXT),
};
// clang-format on

const struct wire_layout wire_job = {job_fields, G_N_ELEMENTS(job_fields),
                                     sizeof(struct crane_job)};
const struct wire_layout wire_node = {node_fields, G_N_ELEMENTS(node_fields),
                                      sizeof(struct crane_node)};

static const char **text_at(const struct wire_layout *layout, const void *items, size_t item,
                            size_t field)
{
    const char *at = (const char *)items + item * layout->size + layout->fields[field].offset;
    return layout->fields[field].type == WIRE_TEXT ? (const char **)(const void *)at : NULL;
}

static void pack_texts(GByteArray *out, const struct wire_layout *layout, const void *items,
                       size_t count)
{
    for (size_t item = 0; item < count; item++) {
        for (size_t field = 0; field < layout->count; field++) {
            const char **text = text_at(layout, items, item, field);
            if (!text)
                continue;
            g_byte_array_append(out, (const void *)*text, strnlen(*text, MAX_TEXT_BYTES));
            g_byte_array_append(out, (const void *)"", 1);
        }
    }
}

void wire_pack(GByteArray *out, const struct crane_job *jobs, size_t job_count,
               const struct crane_node *nodes, size_t node_count)
{
    struct question question = {(uint32_t)job_count, (uint32_t)node_count, 0};
    g_byte_array_set_size(out, sizeof question);
    g_byte_array_append(out, (const void *)jobs, job_count * sizeof *jobs);
    g_byte_array_append(out, (const void *)nodes, node_count * sizeof *nodes);
    pack_texts(out, &wire_job, jobs, job_count);
    pack_texts(out, &wire_node, nodes, node_count);
    question.bytes = out->len - sizeof question;
    memcpy(out->data, &question, sizeof question);
}

static const char *mend_texts(const struct wire_layout *layout, void *items, size_t count,
                              const char *next)
{
    for (size_t item = 0; item < count; item++) {
        for (size_t field = 0; field < layout->count; field++) {
            const char **text = text_at(layout, items, item, field);
            if (!text)
                continue;
            *text = next;
            next += strlen(next) + 1;
        }
    }
    return next;
}

void wire_mend(const struct question *question, void *body)
{
    char *nodes = (char *)body + question->jobs * wire_job.size;
    const char *texts = nodes + question->nodes * wire_node.size;
    mend_texts(&wire_node, nodes, question->nodes,
               mend_texts(&wire_job, body, question->jobs, texts));
}
