#include "proto/lookout.h"

#include "proto/link_private.h"
#include "proto/offload.h"
#include "proto/remote.h"
#include "proto/seek.h"
#include "util/message.h"

#define GRACE (G_TIME_SPAN_SECOND / 2)

enum {
    RETRY_MS = 1000
};

/* It has one of three: a question under way, a connection that it holds, or a pause. */
struct watch {
    struct lookout *lookout;
    int rank;
    struct offload *question;
    struct hold *hold;
    uv_timer_t pause;
};

struct hold {
    uv_poll_t poll; /* its data is the watch */
    Channel *channel;
    uint64_t since_ms;
};

struct question {
    Site *site;
    int rank;
    enum posture posture;
    Channel *channel;
};

struct lookout {
    Site *site;
    struct link *link;
    GPtrArray *watches;
    uint64_t since_ms;
};

static void ask(uv_timer_t *pause);

static void ask_later(struct watch *watch)
{
    uv_timer_start(&watch->pause, ask, g_random_int_range(RETRY_MS / 2, RETRY_MS), 0);
}

static void on_hold_closed(uv_handle_t *poll)
{
    struct hold *hold = (struct hold *)poll;
    channel_destroy(hold->channel);
    g_free(hold);
}

static void drop_hold(struct watch *watch)
{
    if (watch->hold)
        uv_close((uv_handle_t *)&g_steal_pointer(&watch->hold)->poll, on_hold_closed);
}

static void on_released(uv_poll_t *poll, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    struct watch *watch = poll->data;
    bool was_brief = uv_now(poll->loop) - watch->hold->since_ms < RETRY_MS / 10;
    drop_hold(watch);
    if (was_brief)
        ask_later(watch);
    else
        ask(&watch->pause);
}

static bool hold_on(struct watch *watch, struct question *question)
{
    uv_loop_t *loop = watch->pause.loop;
    g_autofree struct hold *hold = g_new0(struct hold, 1);
    if (uv_poll_init(loop, &hold->poll, question->channel->fd) < 0)
        return false;
    hold->channel = g_steal_pointer(&question->channel);
    hold->since_ms = uv_now(loop);
    hold->poll.data = watch;
    remote_watch_closely(hold->channel->fd, question->site, true);
    uv_poll_start(&hold->poll, UV_READABLE, on_released);
    watch->hold = g_steal_pointer(&hold);
    return true;
}

static void seek(void *data)
{
    struct question *question = data;
    question->channel = seek_controller(question->site, question->rank,
                                        remote_deadline(question->site), &question->posture);
}

static void on_answer(void *data, void *arg)
{
    struct question *question = data;
    struct watch *watch = arg;
    watch->question = NULL;
    enum posture posture = question ? question->posture : POSTURE_UNKNOWN;
    /* While two both claim to lead, links must not go back and forth at full speed. */
    if (posture == POSTURE_LEADER &&
        uv_now(watch->pause.loop) - watch->lookout->since_ms >= RETRY_MS / 2) {
        g_autofree char *cause =
            g_strdup_printf("%s has taken over", question->site->controllers[watch->rank]->host);
        link_fail(watch->lookout->link, cause);
    } else if (posture != POSTURE_STANDBY || !hold_on(watch, question)) {
        ask_later(watch);
    }
}

static void question_destroy(void *data)
{
    struct question *question = data;
    channel_destroy(question->channel);
    g_free(question->site);
    g_free(question);
}

static void ask(uv_timer_t *pause)
{
    static const struct offload_task task = {seek, on_answer, question_destroy};
    struct watch *watch = pause->data;
    const Site *site = watch->lookout->site;
    struct question *question = g_new(struct question, 1);
    *question = (struct question){.site = message_clone(site), .rank = watch->rank};
    watch->question =
        offload_start(pause->loop, &task, question, remote_deadline(site) + GRACE, watch);
}

static void on_watch_closed(uv_handle_t *pause)
{
    g_free(pause->data);
}

static void watch_destroy(void *data)
{
    struct watch *watch = data;
    g_clear_pointer(&watch->question, offload_abandon);
    drop_hold(watch);
    uv_close((uv_handle_t *)&watch->pause, on_watch_closed);
}

struct lookout *lookout_create(uv_loop_t *loop, const Site *site, int rank, struct link *link)
{
    struct lookout *lookout = g_new(struct lookout, 1);
    *lookout = (struct lookout){message_clone(site), link,
                                g_ptr_array_new_with_free_func(watch_destroy), uv_now(loop)};
    for (int other = 0; other < (int)site->n_controllers; other++) {
        if (other == rank)
            continue;
        struct watch *watch = g_new(struct watch, 1);
        *watch = (struct watch){.lookout = lookout, .rank = other};
        uv_timer_init(loop, &watch->pause);
        watch->pause.data = watch;
        g_ptr_array_add(lookout->watches, watch);
        ask(&watch->pause);
    }
    return lookout;
}

void lookout_destroy(struct lookout *lookout)
{
    g_ptr_array_unref(lookout->watches);
    g_free(lookout->site);
    g_free(lookout);
}
