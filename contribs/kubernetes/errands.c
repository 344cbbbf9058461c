#include "errands.h"

/* One waits for news. The others' requests share the controller's syncs. */
enum {
    THREADS = 24
};

struct errands {
    const Site *site;
    struct api *to_wake;
    GAsyncQueue *waiting;
    GAsyncQueue *done;
};

void *errand_create(size_t size, struct errand how)
{
    how.arena = arena_create();
    struct errand *errand = arena_alloc(how.arena, size);
    *errand = how;
    return errand;
}

static void *work(void *arg)
{
    const struct errands *errands = arg;
    CraneClient *own = crane_client_create(errands->site);
    CraneClient *deputy = crane_client_create(errands->site);
    for (;;) {
        struct errand *errand = g_async_queue_pop(errands->waiting);
        CraneClient *client = errand->user ? deputy : own;
        if (errand->user)
            crane_client_act_for(client, errand->user->uid, errand->user->gid);
        errand->run(errand, client);
        crane_client_release_results(client);
        g_async_queue_push(errands->done, errand);
        api_wake(errands->to_wake);
    }
    return NULL;
}

struct errands *errands_create(const Site *site, struct api *to_wake)
{
    struct errands *errands = g_new(struct errands, 1);
    *errands = (struct errands){site, to_wake, g_async_queue_new(), g_async_queue_new()};
    for (int i = 0; i < THREADS; i++)
        g_thread_unref(g_thread_new("errands", work, errands));
    return errands;
}

void errands_send(struct errands *errands, struct errand *errand)
{
    (errand->is_urgent ? g_async_queue_push_front : g_async_queue_push)(errands->waiting, errand);
}

void errands_finish(struct errands *errands, struct bridge *bridge)
{
    for (struct errand *errand; (errand = g_async_queue_try_pop(errands->done));) {
        errand->finish(errand, bridge);
        g_clear_error(&errand->error);
        arena_destroy(errand->arena);
    }
}
