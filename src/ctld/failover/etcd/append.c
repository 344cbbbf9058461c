/* The leader's writes to the log. Each is conditional on its holding the office, and on what it
 * replaces, since a request that timed out may still arrive. */
#include <inttypes.h>
#include <string.h>

#include "ctld/failover/etcd/layout.h"
#include "util/error.h"
#include "util/log.h"

enum {
    PIECE_BYTES = 768 << 10, /* half of etcd's limit on a request */
    OVERHEAD_BYTES = 512,    /* of a piece's key, and the head's history */
    COMPACTIONS_PER_TAIL = 8,
};

#define TRIM_EVERY_US G_TIME_SPAN_SECOND

static enum sharing note_failure(struct etcd_office *self, const GError *error)
{
    if (!self->is_failing)
        log_error("cannot commit: %s", error->message);
    self->is_failing = true;
    return error->code == ENOSPC ? SHARING_NO_SPACE : SHARING_UNSURE;
}

/* A refusal of what an earlier try committed is no refusal. */
static enum sharing put_piece(struct etcd_office *self, struct stretch piece, const uint8_t *header,
                              struct mark head, bool is_last)
{
    g_autoptr(GError) error = NULL;
    struct txn txn = txn_begin(self->etcd);
    txn_if_lease(txn, KEY_LEADER, self->lease);
    txn_if_value(txn, KEY_HEAD, "EQUAL", mark_format(self->head).text);
    txn_get(txn, KEY_LEADER);
    txn_get(txn, KEY_HEAD);
    if (header)
        txn_put(txn, mark_key((struct mark){.segment = piece.segment}).text, header,
                FILE_HEADER_BYTES, 0);
    txn_put(txn, mark_key((struct mark){piece.segment, piece.offset, 0}).text, piece.bytes,
            piece.length, 0);
    if (is_last)
        txn_put_text(txn, KEY_HEAD, mark_format(head).text);
    g_autoptr(Json) answer = txn_commit(txn, &error);
    if (!answer)
        return note_failure(self, error);
    self->is_failing = false;
    bool was_done = etcd_number(txn_found(answer, 0, 0), "lease") == self->lease &&
                    mark_equals(mark_of_value(txn_found(answer, 1, 0)), head);
    return txn_succeeded(answer) || was_done ? SHARING_DONE : SHARING_REFUSED;
}

enum sharing etcd_share(void *office, struct stretch group, const uint8_t *file_header)
{
    struct etcd_office *self = office;
    struct mark head = {group.segment, group.offset + group.length,
                        self->head.total + group.length + OVERHEAD_BYTES};
    g_mutex_lock(&self->lock);
    self->settled = self->head;
    g_mutex_unlock(&self->lock);
    for (size_t done = 0; done < group.length; done += PIECE_BYTES) {
        struct stretch piece = {group.segment, group.offset + done, group.bytes + done,
                                MIN(group.length - done, PIECE_BYTES)};
        enum sharing result = self->office.is_given_up
                                  ? SHARING_REFUSED
                                  : put_piece(self, piece, done ? NULL : file_header, head,
                                              done + piece.length == group.length);
        if (result != SHARING_DONE)
            return result;
    }
    self->head = head;
    return SHARING_DONE;
}

static struct mark copy_of(const struct etcd_office *self, Json *answer, const char *host)
{
    g_autofree char *wanted = g_strconcat(KEY_COPIES, host, NULL);
    Json *entry;
    for (size_t i = 0; (entry = txn_found(answer, 1, i)); i++) {
        g_autofree char *key = entry_key(self->renewer, entry);
        if (!strcmp(key, wanted))
            return mark_of_value(entry);
    }
    return mark_of_value(txn_found(answer, 0, 0));
}

/* The log is kept for each standby, until that one is too far behind. */
static struct mark choose_floor(const struct etcd_office *self, Json *answer, struct mark settled)
{
    const Site *site = self->office.site;
    struct mark floor = mark_of_value(txn_found(answer, 0, 0)), chosen = settled;
    for (size_t rank = 0; rank < site->n_controllers; rank++) {
        const char *host = site->controllers[rank]->host;
        struct mark copy = copy_of(self, answer, host);
        if (!strcmp(host, self->office.host) || mark_is_before(copy, floor) ||
            !mark_is_before(copy, chosen))
            continue;
        if (settled.total - copy.total <= site->failover->etcd_tail_bytes)
            chosen = copy;
        else
            log_warning("%s is too far behind for etcd: it must copy the leader's files before it "
                        "can take over",
                        host);
    }
    return chosen;
}

/* etcd frees nothing that is deleted or replaced until its history is compacted. The leader's
 * own copy is noted for its successor. */
static void raise_floor(struct etcd_office *self, struct mark floor, struct mark settled)
{
    g_autofree char *own_copy = g_strconcat(KEY_COPIES, self->office.host, NULL);
    g_autofree char *accounted = g_strdup_printf("%" PRIu64, (uint64_t)self->office.accounted);
    struct txn txn = txn_begin(self->renewer);
    txn_if_lease(txn, KEY_LEADER, self->lease);
    txn_if_value(txn, KEY_FLOOR, "LESS", mark_format(floor).text);
    txn_put_text(txn, KEY_FLOOR, mark_format(floor).text);
    txn_put_text(txn, own_copy, mark_format(settled).text);
    txn_put_text(txn, KEY_ACCOUNTED, accounted);
    txn_delete(txn, KEY_LOG, mark_key(floor).text);
    g_autoptr(Json) answer = txn_commit(txn, NULL);
    uint64_t worth = self->office.site->failover->etcd_tail_bytes / COMPACTIONS_PER_TAIL;
    if (!txn_succeeded(answer) || floor.total - self->compacted_total < worth)
        return;
    int64_t revision = etcd_number(json_object_object_get(answer, "header"), "revision");
    g_autoptr(Json) compacted =
        etcd_call(self->renewer, "kv/compaction", etcd_request("revision", revision), NULL);
    if (compacted)
        self->compacted_total = floor.total;
}

/* What fails is tried again the next time. */
void etcd_trim(struct etcd_office *self)
{
    g_mutex_lock(&self->lock);
    struct mark settled = self->settled;
    g_mutex_unlock(&self->lock);
    if (!settled.segment || g_get_monotonic_time() - self->trimmed_at < TRIM_EVERY_US)
        return;
    self->trimmed_at = g_get_monotonic_time();
    struct txn txn = txn_begin(self->renewer);
    txn_get(txn, KEY_FLOOR);
    txn_get_range(txn, KEY_COPIES, KEY_PAST_COPIES, 0);
    g_autoptr(Json) answer = txn_commit(txn, NULL);
    if (!answer)
        return;
    struct mark floor = choose_floor(self, answer, settled);
    if (mark_is_before(mark_of_value(txn_found(answer, 0, 0)), floor))
        raise_floor(self, floor, settled);
}
