/* Answers that pages share. Those who ask at once get one answer, and a page that only refreshes
 * gets one that has been kept. The costlier all answers are together, the longer each is kept, so
 * that refreshing takes a fixed part of the time however many pages are open. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct answers Answers;

Answers *answers_create(void);
void answers_destroy(Answers *answers);

struct question {
    const char *key; /* it is the same only for those who may see the same */
    bool is_refresh;
    GBytes *(*answer)(void *arg, GError **error);
    void *arg;
};

/* A reference, or NULL. *fresh_for is the time after which there may be a newer one. */
GBytes *answers_get(Answers *answers, const struct question *question, GTimeSpan *fresh_for,
                    GError **error);
