#include "ctld/state/loans.h"

#include "util/ranges.h"

uint32_t node_lent_slots(const struct node *node)
{
    const Loan *loan = node_loan(node);
    if (!loan)
        return 0;
    uint32_t each = node->config->cpus / node->config->slots;
    return MIN(loan->cpus / each + (loan->cpus % each != 0), node->config->slots);
}

bool node_lends_gres(const struct node *node, size_t entry)
{
    const Loan *loan = node_loan(node);
    for (size_t i = 0; loan && i < loan->n_gres; i++) {
        if (g_str_equal(loan->gres[i], node->config->gres[entry]->name))
            return true;
    }
    return false;
}

void loans_charge(struct node *node)
{
    GArray *free = node->free_slots;
    for (uint32_t left = node_lent_slots(node); left && free->len; left--) {
        uint32_t last = g_array_index(free, uint32_t, free->len - 1);
        ranges_remove(free, last, last);
    }
    node->pledged_memory_mib += MIN(node_lent_memory(node), node->config->memory_mib);
    for (size_t i = 0; i < node->config->n_gres; i++) {
        if (!node_lends_gres(node, i))
            continue;
        node->gres[i].used = node->config->gres[i]->count;
        if (node->gres[i].free_devices)
            g_array_set_size(node->gres[i].free_devices, 0);
    }
    node->overlapping = true; /* what a job gives back may be owed to the borrower */
}
