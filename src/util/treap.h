/* An ordered set whose links are inside its members. Unlike a GSequence it allocates nothing, and
 * appending a member or removing any takes constant time on average. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* All zeros while it is in no set. */
struct treap_node {
    struct treap_node *parent; /* the root is its own */
    struct treap_node *children[2];
};

/* All zeros when it is empty. */
struct treap {
    struct treap_node *root;
    struct treap_node *first;
    struct treap_node *last;
};

typedef int treap_order(const struct treap_node *a, const struct treap_node *b, void *arg);

/* The struct that has the node as this member; NULL for NULL. */
#define TREAP_OWNER(node, type, member) ((type *)treap_owner(node, offsetof(type, member)))

static inline void *treap_owner(const struct treap_node *node, size_t offset)
{
    return node ? (char *)node - offset : NULL;
}

static inline bool treap_is_linked(const struct treap_node *node)
{
    return node->parent;
}

/* It goes after those that equal it. */
void treap_insert(struct treap *set, struct treap_node *node, treap_order *order, void *arg);
void treap_remove(struct treap *set, struct treap_node *node);

/* Moves a member whose key has changed. */
void treap_resettle(struct treap *set, struct treap_node *node, treap_order *order, void *arg);

/* These give NULL at the ends. */
struct treap_node *treap_next(const struct treap_node *node);
struct treap_node *treap_previous(const struct treap_node *node);
