/* Kubernetes's part of a shared node: its taint, its draining, and what its pods take.
 *
 * The taint goes only once the controller has recorded the node as Kubernetes's, and the node is
 * reported as Crane's only once the taint has stood for a while and the pods have gone. */
#pragma once

#include "types.h"

/* Does what is due, and returns the loan as it should now be. */
Loan *moves_tend(struct bridge *bridge, const struct shared_node *node, Arena *arena);

/* The first loan of a node. Where it may have work on either side, it begins as a move. */
Loan *moves_adopt(Loan__Side configured, Arena *arena);

/* Whether a pod that is not the node's own runs there. */
bool moves_is_busy(const struct kube_node *node);
