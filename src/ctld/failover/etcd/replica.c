/* A standby copies the log into its own segments. Each piece is synced before the next is written,
 * as the leader's groups are, so a crash leaves at most a torn tail. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "ctld/failover/etcd/layout.h"
#include "ctld/failover/fetch.h"
#include "util/error.h"

/* A page is bounded by its keys. With a count instead, etcd would walk all that follow. */
enum {
    PAGE_BYTES = 1 << 20
};

#define REPORT_EVERY_US G_TIME_SPAN_SECOND

enum read {
    READ_ORIGIN,
    READ_HEAD,
    READ_FLOOR,
    READ_ACCOUNTED,
    READ_LOG,
};

static bool write_piece(const struct store *store, struct stretch piece, GError **error)
{
    g_autofree char *path = store_segment_path(store, piece.segment);
    g_autofree char *draft = g_build_filename(store->dir, "next-segment", NULL);
    int fd = piece.offset ? open(path, O_WRONLY | O_CLOEXEC)
                          : open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool written = (fd >= 0 && write_all_at(fd, piece.bytes, piece.length, piece.offset) &&
                    fdatasync(fd) == 0 && (piece.offset || rename(draft, path) == 0)) ||
                   fail_errno(error, "cannot write %s", path);
    if (fd >= 0)
        close(fd);
    return written && (piece.offset || store_sync_directory(store->dir, error));
}

static bool write_pieces(struct etcd_office *self, const struct store *store, Json *answer,
                         GError **error)
{
    Json *entry;
    for (size_t i = 0; (entry = txn_found(answer, READ_LOG, i)); i++) {
        struct mark at = mark_of_key(self->etcd, entry);
        struct stretch piece = {at.segment, at.offset, NULL, 0};
        if (!mark_is_before(at, self->head))
            break;
        if (at.offset && !mark_equals(at, self->written))
            return fail(error, "etcd's log has a gap before %s", mark_key(at).text);
        g_autofree char *bytes = entry_value(entry, &piece.length);
        piece.bytes = (const uint8_t *)bytes;
        if (!write_piece(store, piece, error))
            return false;
        self->written = (struct mark){at.segment, at.offset + piece.length, 0};
    }
    return true;
}

static Json *read_log(const struct etcd_office *self, bool only_next, GError **error)
{
    struct mark past = {self->written.segment, self->written.offset + PAGE_BYTES, 0};
    struct txn txn = txn_begin(self->etcd);
    txn_get(txn, KEY_ORIGIN);
    txn_get(txn, KEY_HEAD);
    txn_get(txn, KEY_FLOOR);
    txn_get(txn, KEY_ACCOUNTED);
    txn_get_range(txn, mark_key(self->written).text, only_next ? KEY_PAST_LOG : mark_key(past).text,
                  only_next);
    return txn_commit(txn, error);
}

static Json *read_page(const struct etcd_office *self, GError **error)
{
    g_autoptr(Json) page = read_log(self, false, error);
    bool ends_segment = page && !txn_found(page, READ_LOG, 0) &&
                        mark_is_before(self->written, mark_of_value(txn_found(page, READ_HEAD, 0)));
    return ends_segment ? read_log(self, true, error) : g_steal_pointer(&page);
}

static void report(struct etcd_office *self, struct mark mark)
{
    g_autofree char *key = g_strconcat(KEY_COPIES, self->office.host, NULL);
    struct txn txn = txn_begin(self->etcd);
    txn_put_text(txn, key, mark_format(mark).text);
    g_autoptr(Json) answer = txn_commit(txn, NULL);
    self->reported_at = g_get_monotonic_time();
    if (answer)
        self->reported = mark;
}

/* The report keeps the log from here on, while the files are copied. */
static enum supply copy_files(struct etcd_office *self, const struct store *store, GError **error)
{
    report(self, self->head);
    self->written = (struct mark){0};
    if (fetch_journal(self->office.site, store->dir, error))
        return SUPPLY_REPLACED;
    g_prefix_error(error, "it is too far behind for etcd, and cannot copy the leader's files: ");
    return SUPPLY_FAILED;
}

static bool check_belongs(const struct etcd_office *self, const struct store *store, Json *page,
                          GError **error)
{
    g_autofree char *origin = entry_value(txn_found(page, READ_ORIGIN, 0), NULL);
    return origin_check(store, origin, error) &&
           (!*origin || !mark_is_before(self->head, self->written) ||
            fail(error,
                 "%s is ahead of etcd, which has lost records. To begin again from the first "
                 "controller's files, delete the keys under EtcdPrefix",
                 store->dir));
}

static void note_accounted(struct etcd_office *self, Json *page)
{
    g_autofree char *text = entry_value(txn_found(page, READ_ACCOUNTED, 0), NULL);
    self->office.accounted = g_ascii_strtoull(text, NULL, 10);
}

enum supply etcd_supply(struct office *office, const struct store *store, GError **error)
{
    struct etcd_office *self = (struct etcd_office *)office;
    if (mark_is_before(self->written, mark_of_store(store)))
        self->written = mark_of_store(store);
    g_autoptr(Json) page = read_page(self, error);
    if (!page)
        return SUPPLY_FAILED;
    struct mark before = self->written;
    self->head = mark_of_value(txn_found(page, READ_HEAD, 0));
    note_accounted(self, page);
    if (!check_belongs(self, store, page, error))
        return SUPPLY_FOREIGN;
    if (!self->head.segment)
        return SUPPLY_CURRENT;
    if (mark_is_before(self->written, mark_of_value(txn_found(page, READ_FLOOR, 0))))
        return copy_files(self, store, error);
    if (!write_pieces(self, store, page, error))
        return SUPPLY_FAILED;
    if (mark_is_before(self->written, self->head))
        return mark_is_before(before, self->written) ||
                       fail(error, "etcd's log lacks %s", mark_key(before).text)
                   ? SUPPLY_BEHIND
                   : SUPPLY_FAILED;
    if (!mark_equals(self->reported, self->head) &&
        g_get_monotonic_time() - self->reported_at >= REPORT_EVERY_US)
        report(self, self->head);
    return SUPPLY_CURRENT;
}
