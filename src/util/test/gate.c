#include <glib.h>

#include "util/gate.h"

enum {
    PLACES = 4,
    GREEDY = 1,
    OTHER = 2,
    THIRD = 3,
};

static Gate *gate;
static int refused, served;

static void *pass_through(void *uid)
{
    bool entered = gate_enter(gate, GPOINTER_TO_UINT(uid));
    g_atomic_int_inc(entered ? &served : &refused);
    if (entered)
        gate_leave(gate, GPOINTER_TO_UINT(uid));
    return NULL;
}

static void test_one_user_takes_only_a_share(void)
{
    GThread *threads[GATE_MAX_WAITING + 1];
    gate = gate_create(PLACES);
    g_assert_true(gate_enter(gate, GREEDY) && gate_enter(gate, GREEDY));
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new(NULL, pass_through, GUINT_TO_POINTER(GREEDY));
    while (!g_atomic_int_get(&refused) && !g_atomic_int_get(&served))
        g_usleep(1000);
    g_assert_true(gate_enter(gate, OTHER) && gate_enter(gate, THIRD));
    gate_leave(gate, OTHER);
    gate_leave(gate, THIRD);
    g_assert_cmpint(g_atomic_int_get(&served), ==, 0);
    gate_leave(gate, GREEDY);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        g_thread_join(threads[i]);
    g_assert_cmpint(served, ==, GATE_MAX_WAITING);
    g_assert_cmpint(refused, ==, 1);
    gate_leave(gate, GREEDY);
    gate_destroy(gate);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/gate/one-user-takes-only-a-share", test_one_user_takes_only_a_share);
    return g_test_run();
}
