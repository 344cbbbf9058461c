#include "ctld/customs/node_news.h"

#include "ctld/state/query.h"

#define BIT(event) (1U << TRIGGER__EVENT__NODE_##event)

static unsigned conditions_of(const struct node *node)
{
    const NodeStatus *status = node->status;
    unsigned drain = node->tenants->len ? BIT(DRAINING) : BIT(DRAINED);
    return (status->down ? BIT(DOWN) : 0) | (status->drain ? drain : 0) |
           (status->failing ? BIT(FAILING) : 0);
}

static unsigned events_between(unsigned before, unsigned now)
{
    return (now & ~before) | (before & ~now & BIT(DOWN) ? BIT(UP) : 0) |
           (before && !now ? BIT(RESUMED) : 0);
}

static void add_event(GArray *news, Trigger__Event event, const struct node *node)
{
    struct news item = {event, g_intern_string(node->config->name), 0};
    g_array_append_val(news, item);
    FOR_EACH_TENANT (tenant, node) {
        item.job = tenant->job->id;
        g_array_append_val(news, item);
    }
}

void node_news_follow(GHashTable *known, const struct node *node, GArray *news)
{
    unsigned before = GPOINTER_TO_UINT(g_hash_table_lookup(known, node->config->name));
    unsigned now = conditions_of(node), events = events_between(before, now);
    if (now)
        g_hash_table_insert(known, (char *)g_intern_string(node->config->name),
                            GUINT_TO_POINTER(now));
    else
        g_hash_table_remove(known, node->config->name);
    for (Trigger__Event event = 0; news && event <= TRIGGER__EVENT__NODE_RESUMED; event++) {
        if (events & 1U << event)
            add_event(news, event, node);
    }
}

GHashTable *node_news_create(const struct state *state)
{
    GHashTable *known = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < state->nodes->len; i++)
        node_news_follow(known, state->nodes->pdata[i], NULL);
    return known;
}

void node_news_poll(GHashTable *known, const struct state *state, GArray *news)
{
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(known, NULL);
    for (const char **name = names; *name; name++) {
        const struct node *node = state_node(state, *name);
        if (node)
            node_news_follow(known, node, news);
        else
            g_hash_table_remove(known, *name);
    }
}
