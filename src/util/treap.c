/* A search tree that is also a heap of its nodes' hashed addresses, and so is balanced. */
#include "util/treap.h"

#include <stdint.h>

enum side {
    LEFT,
    RIGHT
};

static uint64_t weight_of(const struct treap_node *node)
{
    uint64_t bits = (uintptr_t)node * UINT64_C(0x9e3779b97f4a7c15);
    return (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
}

static bool is_root(const struct treap_node *node)
{
    return node->parent == node;
}

static enum side side_of(const struct treap_node *node)
{
    return node->parent->children[RIGHT] == node ? RIGHT : LEFT;
}

static struct treap_node *neighbour(const struct treap_node *node, enum side side)
{
    struct treap_node *below = node->children[side];
    while (below && below->children[!side])
        below = below->children[!side];
    if (below)
        return below;
    while (!is_root(node) && side_of(node) == side)
        node = node->parent;
    return is_root(node) ? NULL : node->parent;
}

struct treap_node *treap_next(const struct treap_node *node)
{
    return neighbour(node, RIGHT);
}

struct treap_node *treap_previous(const struct treap_node *node)
{
    return neighbour(node, LEFT);
}

/* The heir may be NULL. */
static void succeed(struct treap *set, const struct treap_node *node, struct treap_node *heir)
{
    if (is_root(node))
        set->root = heir;
    else
        node->parent->children[side_of(node)] = heir;
    if (heir)
        heir->parent = is_root(node) ? heir : node->parent;
}

static void rotate_up(struct treap *set, struct treap_node *node)
{
    struct treap_node *parent = node->parent;
    enum side side = side_of(node);
    struct treap_node *between = node->children[!side];
    succeed(set, parent, node);
    parent->children[side] = between;
    if (between)
        between->parent = parent;
    node->children[!side] = parent;
    parent->parent = node;
}

void treap_insert(struct treap *set, struct treap_node *node, treap_order *order, void *arg)
{
    bool is_last = !set->last || order(node, set->last, arg) >= 0, is_first = !is_last;
    struct treap_node **place = is_last && set->last ? &set->last->children[RIGHT] : &set->root;
    *node = (struct treap_node){.parent = set->last ? set->last : node};
    while (*place) {
        node->parent = *place;
        enum side side = order(node, *place, arg) >= 0 ? RIGHT : LEFT;
        is_first = is_first && side == LEFT;
        place = &(*place)->children[side];
    }
    *place = node;
    set->first = is_first || !set->first ? node : set->first;
    set->last = is_last ? node : set->last;
    while (!is_root(node) && weight_of(node) > weight_of(node->parent))
        rotate_up(set, node);
}

void treap_remove(struct treap *set, struct treap_node *node)
{
    struct treap_node **children = node->children;
    set->first = set->first == node ? treap_next(node) : set->first;
    set->last = set->last == node ? treap_previous(node) : set->last;
    while (children[LEFT] && children[RIGHT])
        rotate_up(set, children[weight_of(children[RIGHT]) > weight_of(children[LEFT])]);
    succeed(set, node, children[LEFT] ? children[LEFT] : children[RIGHT]);
    *node = (struct treap_node){0};
}

void treap_resettle(struct treap *set, struct treap_node *node, treap_order *order, void *arg)
{
    if ((node == set->last || order(node, treap_next(node), arg) < 0) &&
        (node == set->first || order(node, treap_previous(node), arg) >= 0))
        return;
    treap_remove(set, node);
    treap_insert(set, node, order, arg);
}
