/* What etcd holds under the site's prefix, in format version 1.
 *
 *   leader       the holder's notice, on its lease
 *   origin       "1 " and a random name for this journal. Each controller keeps it in a file too
 *   log/S/O      bytes of segment S from offset O. Only those before `head` are committed
 *   head, floor  marks: where the committed log ends, and from where etcd still has it
 *   copy/HOST    a mark, up to which that controller's own files are durable
 *   sweeper      the last term that has deleted what was left after `head`
 *   accounted    the last record that accounting needs no more
 *
 * So every controller's segments have the same bytes. Numbers have 20 digits, and sort as text. */
#pragma once

#include <stdatomic.h>

#include "ctld/failover/etcd/client.h"
#include "ctld/failover/office.h"

#define KEY_LEADER "leader"
#define KEY_ORIGIN "origin"
#define KEY_HEAD "head"
#define KEY_FLOOR "floor"
#define KEY_ACCOUNTED "accounted"
#define KEY_SWEEPER "sweeper"
#define KEY_COPIES "copy/"
#define KEY_PAST_COPIES "copy0"
#define KEY_LOG "log/"
#define KEY_PAST_LOG "log0"

struct mark {
    uint64_t segment;
    uint64_t offset;
    uint64_t total; /* about how many bytes etcd has ever been given, up to there */
};

struct mark_text {
    char text[72];
};

struct mark_text mark_format(struct mark mark);
struct mark_text mark_key(struct mark mark); /* in the log */

/* All zero for NULL. The second is for an entry of the log. */
struct mark mark_of_value(Json *entry);
struct mark mark_of_key(const struct etcd *etcd, Json *entry);

/* Where the store's intact records end. It has no total, which these two ignore. */
struct mark mark_of_store(const struct store *store);
bool mark_is_before(struct mark a, struct mark b);
bool mark_equals(struct mark a, struct mark b);

struct etcd_office {
    struct office office;
    struct etcd *etcd; /* the standby's, and then the committing thread's */
    int64_t lease;

    /* A standby's (replica.c). */
    struct mark written; /* past the store's end, within a group of several pieces; or zero */
    struct mark head;    /* as last seen, and then the committing thread's */
    struct mark reported;
    gint64 reported_at;

    /* The committing thread's (append.c). */
    bool is_failing;
    GMutex lock;
    struct mark settled; /* under the lock: the leader's own files are durable up to there */

    /* The renewing thread's. */
    struct etcd *renewer;
    char posted[NOTICE_BYTES];
    gint64 trimmed_at;
    uint64_t compacted_total;
};

/* append.c */
enum sharing etcd_share(void *office, struct stretch group, const uint8_t *file_header);
void etcd_trim(struct etcd_office *self);

/* replica.c */
enum supply etcd_supply(struct office *office, const struct store *store, GError **error);

/* origin.c. The first is for an etcd that has a journal with that origin, or none if it is "". */
bool origin_check(const struct store *store, const char *origin, GError **error);
bool origin_found(struct etcd_office *self, const struct store *store, GError **error);
