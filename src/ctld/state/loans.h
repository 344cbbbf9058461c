/* What a borrower (model/loan.proto) has of a node. */
#pragma once

#include "ctld/state/types.h"

/* NULL unless the node is shared. The stand-ins for a job's nodes have no status. */
static inline const Loan *node_loan(const struct node *node)
{
    return node->status ? node->status->loan : NULL;
}

static inline bool loan_closes_node(const Loan *loan)
{
    return loan && (loan->side == LOAN__SIDE__THEIRS || loan->wanted == LOAN__SIDE__THEIRS);
}

static inline uint64_t node_lent_memory(const struct node *node)
{
    return node_loan(node) ? node_loan(node)->memory_mib : 0;
}

uint32_t node_lent_slots(const struct node *node);
bool node_lends_gres(const struct node *node, size_t entry);

/* Takes it from what the node's tenants and pledges have left free. */
void loans_charge(struct node *node);
