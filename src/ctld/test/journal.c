/* The journal's files, cut and damaged at every byte. */
#include <glib/gstdio.h>
#include <string.h>

#include "ctld/journal/journal.h"

enum {
    GROUPS = 4,
    GROUP_RECORDS = 3,
};

struct fixture {
    char *dir;
    char *path;
    char *bytes; /* of the segment, as a crash after the last commit leaves it */
    size_t group_ends[GROUPS];
    uint32_t replayed;
};

static void count_in_order(const Record *record, struct record_place place G_GNUC_UNUSED, void *arg)
{
    g_assert_cmpuint(record->warned, ==, ++((struct fixture *)arg)->replayed);
}

static void ignore_wake(void *arg G_GNUC_UNUSED)
{
}

static struct journal *open_journal(struct fixture *fixture, GError **error)
{
    fixture->replayed = 0;
    return journal_open(
        &(struct journal_setup){fixture->dir, 0, count_in_order, ignore_wake, fixture}, error);
}

static void set_up(struct fixture *fixture, const void *arg G_GNUC_UNUSED)
{
    fixture->dir = g_dir_make_tmp("crane-journal-XXXXXX", NULL);
    struct journal *journal = open_journal(fixture, NULL);
    fixture->path = store_segment_path(journal_store(journal), 1);
    for (uint32_t group = 0, number = 0; group < GROUPS; group++) {
        struct record_place place;
        for (int i = 0; i < GROUP_RECORDS; i++)
            place = journal_append(journal, &RECORD(WARNED, warned, ++number));
        g_assert_cmpuint(journal_last_durable(journal), ==, number - GROUP_RECORDS);
        g_assert_true(journal_sync(journal, NULL));
        g_assert_cmpuint(journal_last_durable(journal), ==, number);
        fixture->group_ends[group] = place.offset + place.length;
    }
    g_assert_true(g_file_get_contents(fixture->path, &fixture->bytes, NULL, NULL));
    g_assert_true(journal_close(journal, NULL));
}

static void tear_down(struct fixture *fixture, const void *arg G_GNUC_UNUSED)
{
    g_assert_cmpint(g_unlink(fixture->path), ==, 0);
    g_assert_cmpint(g_rmdir(fixture->dir), ==, 0);
    g_free(fixture->bytes);
    g_free(fixture->path);
    g_free(fixture->dir);
}

static void put_back(const struct fixture *fixture, size_t size)
{
    g_assert_cmpint(g_unlink(fixture->path), ==, 0);
    g_assert_true(g_file_set_contents_full(fixture->path, fixture->bytes, (gssize)size,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

/* It opens with so many records, and what is appended next is found again. */
static void assert_recovers(struct fixture *fixture, uint32_t records)
{
    for (uint32_t more = 0; more < 2; more++) {
        g_autoptr(GError) error = NULL;
        struct journal *journal = open_journal(fixture, &error);
        g_assert_no_error(error);
        g_assert_cmpuint(fixture->replayed, ==, records + more);
        journal_append(journal, &RECORD(WARNED, warned, records + more + 1));
        g_assert_true(journal_close(journal, NULL));
    }
}

static void test_a_torn_tail_is_cut(struct fixture *fixture, const void *arg G_GNUC_UNUSED)
{
    for (size_t size = fixture->group_ends[GROUPS - 2]; size < fixture->group_ends[GROUPS - 1];
         size++) {
        put_back(fixture, size);
        assert_recovers(fixture, (GROUPS - 1) * GROUP_RECORDS);
    }
}

static void test_damage_elsewhere_is_refused(struct fixture *fixture, const void *arg G_GNUC_UNUSED)
{
    size_t group = 0;
    for (size_t at = 0; at < fixture->group_ends[GROUPS - 2]; at++) {
        group += at == fixture->group_ends[group];
        size_t start = group ? fixture->group_ends[group - 1] : FILE_HEADER_BYTES;
        g_autofree char *expected = g_strdup_printf("%s is corrupt at offset %zu:", fixture->path,
                                                    at < FILE_HEADER_BYTES ? 0 : start);
        g_autoptr(GError) error = NULL;
        fixture->bytes[at] ^= 0x10;
        put_back(fixture, fixture->group_ends[GROUPS - 1]);
        fixture->bytes[at] ^= 0x10;
        g_assert_null(open_journal(fixture, &error));
        g_assert_true(g_str_has_prefix(error->message, expected));
    }
}

static void test_a_clean_end_protects_the_last_records(struct fixture *fixture,
                                                       const void *arg G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    size_t size;
    g_free(fixture->bytes);
    g_assert_true(g_file_get_contents(fixture->path, &fixture->bytes, &size, NULL));
    fixture->bytes[fixture->group_ends[GROUPS - 1] - 1] ^= 0x10;
    put_back(fixture, size);
    g_assert_null(open_journal(fixture, &error));
    g_assert_nonnull(strstr(error->message, "is corrupt at offset"));
}

#define ADD(name) \
    g_test_add("/journal/" #name, struct fixture, NULL, set_up, test_##name, tear_down)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD(a_torn_tail_is_cut);
    ADD(damage_elsewhere_is_refused);
    ADD(a_clean_end_protects_the_last_records);
    return g_test_run();
}
