#include "util/treap.h"

#include <glib.h>

enum {
    MEMBERS = 200,
    STEPS = 5000
};

struct member {
    int key;
    struct treap_node node;
};

static int key_of(const struct treap_node *node)
{
    return TREAP_OWNER(node, struct member, node)->key;
}

static int by_key(const struct treap_node *a, const struct treap_node *b, void *arg G_GNUC_UNUSED)
{
    return key_of(a) - key_of(b);
}

static void check(const struct treap *set, int size)
{
    const struct treap_node *before = NULL;
    for (const struct treap_node *at = set->first; at; before = at, at = treap_next(at), size--) {
        g_assert_true(treap_previous(at) == before);
        g_assert_true(!before || key_of(before) <= key_of(at));
    }
    g_assert_true(before == set->last);
    g_assert_cmpint(size, ==, 0);
}

static void test_random_changes_keep_the_order(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct member members[MEMBERS] = {0};
    struct treap set = {0};
    for (int step = 0, size = 0; step < STEPS; step++) {
        struct member *member = &members[g_rand_int_range(random, 0, 1 + step % MEMBERS)];
        member->key = g_rand_int_range(random, 0, 100);
        if (!treap_is_linked(&member->node)) {
            treap_insert(&set, &member->node, by_key, NULL);
            size++;
        } else if (g_rand_boolean(random)) {
            treap_resettle(&set, &member->node, by_key, NULL);
        } else {
            treap_remove(&set, &member->node);
            size--;
        }
        check(&set, size);
    }
}

static void test_appending_keeps_it_shallow(void)
{
    enum {
        COUNT = 1 << 16
    };
    g_autofree struct member *members = g_new0(struct member, COUNT);
    struct treap set = {0};
    long depths = 0;
    for (int i = 0; i < COUNT; i++)
        treap_insert(&set, &members[i].node, by_key, NULL);
    for (int i = 0; i < COUNT; i++) {
        g_assert_true(treap_previous(&members[i].node) == (i ? &members[i - 1].node : NULL));
        for (const struct treap_node *at = &members[i].node; at != set.root; at = at->parent)
            depths++;
    }
    g_assert_cmpint(depths / COUNT, <, 64);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/treap/random-changes", test_random_changes_keep_the_order);
    g_test_add_func("/treap/appending", test_appending_keeps_it_shallow);
    return g_test_run();
}
