/* The office in etcd: the key `leader`, on a lease. A term is named by that lease. */
#include <string.h>

#include "ctld/failover/etcd/layout.h"
#include "util/error.h"

static bool look(struct office *office, struct sighting *sighting, GError **error)
{
    struct txn txn = txn_begin(((struct etcd_office *)office)->etcd);
    txn_get(txn, KEY_LEADER);
    txn_get(txn, KEY_ORIGIN);
    g_autoptr(Json) answer = txn_commit(txn, error);
    Json *leader = txn_found(answer, 0, 0);
    g_autofree char *text = entry_value(leader, NULL);
    *sighting = (struct sighting){OFFICE_HELD, etcd_number(leader, "lease"), notice_parse(text)};
    if (!txn_found(answer, 1, 0))
        sighting->state = OFFICE_NEW;
    else if (!leader)
        sighting->state = OFFICE_VACANT;
    return answer;
}

/* A key that does not exist compares as one with no lease. */
static bool claim(struct office *office, const struct sighting *sighting, GError **error)
{
    struct etcd_office *self = (struct etcd_office *)office;
    struct notice notice = {0};
    g_autoptr(Json) grant = etcd_call(self->etcd, "lease/grant",
                                      etcd_request("TTL", office->site->failover->lease), error);
    self->lease = etcd_number(grant, "ID");
    if (!self->lease)
        return grant && fail(error, "etcd granted no lease");
    g_strlcpy(notice.holder, office->host, sizeof notice.holder);
    notice_format(&notice, self->posted);
    self->settled = (struct mark){0};
    struct txn txn = txn_begin(self->etcd);
    txn_if_lease(txn, KEY_LEADER, (int64_t)sighting->term);
    txn_get(txn, KEY_LEADER);
    txn_put(txn, KEY_LEADER, self->posted, strlen(self->posted), self->lease);
    g_autoptr(Json) answer = txn_commit(txn, error);
    return answer &&
           (txn_succeeded(answer) || etcd_number(txn_found(answer, 0, 0), "lease") == self->lease ||
            fail(error, "another controller has claimed the lead"));
}

/* The last term may have left pieces of a group that it never committed. They are deleted only
 * once, or a request that came late would take this term's. */
static bool take_up(struct office *office, const struct store *store, GError **error)
{
    struct etcd_office *self = (struct etcd_office *)office;
    if (!self->head.segment)
        return origin_found(self, store, error);
    if (!mark_equals(mark_of_store(store), self->head))
        return fail(error, "the journal in %s does not end where etcd's does", store->dir);
    g_autofree char *term = g_strdup_printf("%" G_GINT64_FORMAT, self->lease);
    struct txn txn = txn_begin(self->etcd);
    txn_if_lease(txn, KEY_LEADER, self->lease);
    txn_if_value(txn, KEY_SWEEPER, "NOT_EQUAL", term);
    txn_get(txn, KEY_LEADER);
    txn_put_text(txn, KEY_SWEEPER, term);
    txn_delete(txn, mark_key(self->head).text, KEY_PAST_LOG);
    g_autoptr(Json) answer = txn_commit(txn, error);
    return answer && (etcd_number(txn_found(answer, 0, 0), "lease") == self->lease ||
                      fail(error, "the office has changed hands"));
}

static Json *post(struct etcd_office *self, const char *text, GError **error)
{
    bool is_news = strcmp(text, self->posted) != 0;
    struct txn txn = txn_begin(self->renewer);
    txn_if_lease(txn, KEY_LEADER, self->lease);
    txn_get(txn, KEY_LEADER);
    if (is_news)
        txn_put(txn, KEY_LEADER, text, strlen(text), self->lease);
    Json *answer = txn_commit(txn, error);
    if (answer && is_news)
        g_strlcpy(self->posted, text, sizeof self->posted);
    return answer;
}

/* The lease outlives a successor's taking the key. An etcd that is full takes no new notice. */
static enum renewal renew(struct office *office, const struct notice *notice, GError **error)
{
    struct etcd_office *self = (struct etcd_office *)office;
    char text[NOTICE_BYTES];
    g_autoptr(Json) kept =
        etcd_call(self->renewer, "lease/keepalive", etcd_request("ID", self->lease), error);
    if (!kept || etcd_number(kept, "TTL") <= 0)
        return kept ? RENEWAL_LOST : RENEWAL_UNSURE;
    notice_format(notice, text);
    g_autoptr(Json) answer = post(self, text, error);
    if (!answer && (*error)->code == ENOSPC) {
        g_clear_error(error);
        answer = post(self, self->posted, error);
    }
    if (!txn_succeeded(answer))
        return answer ? RENEWAL_LOST : RENEWAL_UNSURE;
    etcd_trim(self);
    return RENEWAL_DONE;
}

static void destroy(struct office *office)
{
    struct etcd_office *self = (struct etcd_office *)office;
    g_clear_pointer(&self->etcd, etcd_destroy);
    g_clear_pointer(&self->renewer, etcd_destroy);
    g_mutex_clear(&self->lock);
    g_free(self);
}

struct office *office_create_in_etcd(const Site *site, GError **error)
{
    static const struct office_kind kind = {look, etcd_supply, claim, take_up, renew, destroy};
    struct etcd_office *self = g_new0(struct etcd_office, 1);
    self->office.kind = &kind;
    self->office.site = site;
    self->office.fence = (struct fence){.share = etcd_share, .arg = self};
    g_mutex_init(&self->lock);
    if ((self->etcd = etcd_create(site, error)) && (self->renewer = etcd_create(site, error)))
        return &self->office;
    destroy(&self->office);
    return NULL;
}
