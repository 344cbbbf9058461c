/* An answer that takes c to make is kept for sqrt(c) * S * REST, where S is the sum of those roots.
 * Making them all then takes one part in REST of the time, and cheap ones stay the freshest. */
#include "web/answers.h"

#include <math.h>

#define REST 20
#define SHORTEST_LIFE G_TIME_SPAN_SECOND
#define LONGEST_LIFE G_TIME_SPAN_MINUTE
#define UNASKED_AFTER (5 * G_TIME_SPAN_SECOND) /* beyond its life */

/* Past either, an answer is not kept. */
enum {
    MAX_ANSWERS = 1024,
    MAX_ANSWER_BYTES = 64 << 20, /* of all */
};

struct answer {
    GMutex making; /* guards the next four, which only an asker changes */

    GBytes *body;
    gint64 begun, expiry;
    double weight;
    unsigned askers; /* under the lock of all */
};

struct answers {
    GMutex lock;
    GHashTable *by_key;
    double weight;
    size_t bytes;
    gint64 next_sweep;
};

static void answer_destroy(void *data)
{
    struct answer *answer = data;
    g_mutex_clear(&answer->making);
    g_bytes_unref(answer->body);
    g_free(answer);
}

Answers *answers_create(void)
{
    Answers *answers = g_new0(Answers, 1);
    g_mutex_init(&answers->lock);
    answers->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, answer_destroy);
    return answers;
}

void answers_destroy(Answers *answers)
{
    g_hash_table_unref(answers->by_key);
    g_mutex_clear(&answers->lock);
    g_free(answers);
}

static void forget(Answers *answers, struct answer *answer)
{
    answers->weight = MAX(answers->weight - answer->weight, 0);
    answers->bytes -= answer->body ? g_bytes_get_size(answer->body) : 0;
    answer->weight = 0;
    g_clear_pointer(&answer->body, g_bytes_unref);
}

static gboolean forget_if_unasked(G_GNUC_UNUSED void *key, void *value, void *answers)
{
    struct answer *answer = value;
    bool is_unasked = !answer->askers && answer->expiry + UNASKED_AFTER < g_get_monotonic_time();
    if (is_unasked)
        forget(answers, answer);
    return is_unasked;
}

/* NULL if there is no room. */
static struct answer *join(Answers *answers, const char *key)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&answers->lock);
    if (g_get_monotonic_time() >= answers->next_sweep) {
        g_hash_table_foreach_remove(answers->by_key, forget_if_unasked, answers);
        answers->next_sweep = g_get_monotonic_time() + SHORTEST_LIFE;
    }
    struct answer *answer = g_hash_table_lookup(answers->by_key, key);
    if (!answer && g_hash_table_size(answers->by_key) < MAX_ANSWERS) {
        answer = g_new0(struct answer, 1);
        g_mutex_init(&answer->making);
        g_hash_table_insert(answers->by_key, g_strdup(key), answer);
    }
    if (answer)
        answer->askers++;
    return answer;
}

static void keep(Answers *answers, struct answer *answer, GBytes *body, gint64 begun)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&answers->lock);
    gint64 now = g_get_monotonic_time();
    forget(answers, answer);
    answer->weight = sqrt((double)(now - begun));
    answers->weight += answer->weight;
    gint64 life = (gint64)(answer->weight * answers->weight * REST);
    answer->begun = begun;
    answer->expiry = now + CLAMP(life, SHORTEST_LIFE, LONGEST_LIFE);
    if (body && answers->bytes + g_bytes_get_size(body) <= MAX_ANSWER_BYTES) {
        answer->body = g_bytes_ref(body);
        answers->bytes += g_bytes_get_size(body);
    }
}

GBytes *answers_get(Answers *answers, const struct question *question, GTimeSpan *fresh_for,
                    GError **error)
{
    gint64 asked = g_get_monotonic_time();
    struct answer *answer = join(answers, question->key);
    *fresh_for = LONGEST_LIFE;
    if (!answer)
        return question->answer(question->arg, error);
    g_mutex_lock(&answer->making);
    bool will_do = answer->body &&
                   (answer->begun >= asked || (question->is_refresh && answer->expiry > asked));
    gint64 begun = g_get_monotonic_time();
    GBytes *body = will_do ? g_bytes_ref(answer->body) : question->answer(question->arg, error);
    if (!will_do)
        keep(answers, answer, body, begun);
    *fresh_for = MAX(answer->expiry - g_get_monotonic_time(), 0);
    g_mutex_unlock(&answer->making);
    g_mutex_lock(&answers->lock);
    answer->askers--;
    g_mutex_unlock(&answers->lock);
    return body;
}
