/* Controllers that share a directory, with the deposed one going on as if nothing had happened. */
#include <ftw.h>
#include <stdio.h>

#include "ctld/failover/office.h"
#include "ctld/journal/follow.h"
#include "ctld/journal/journal.h"

struct controller {
    struct office *office;
    struct store *store; /* while it stands by */
    struct journal *journal;
    GString *replayed;
};

struct fixture {
    Site site;
    Failover failover;
    struct controller controllers[3];
};

static void note(const Record *record, struct record_place place G_GNUC_UNUSED, void *text)
{
    g_string_append_printf(text, "%u ", record->warned);
}

static void ignore_wake(void *arg G_GNUC_UNUSED)
{
}

static void set_up(struct fixture *fixture, const void *arg G_GNUC_UNUSED)
{
    *fixture = (struct fixture){SITE__INIT, FAILOVER__INIT, {{0}}};
    fixture->failover.lease = 3600;
    fixture->site.failover = &fixture->failover;
    fixture->site.state_dir = g_dir_make_tmp("crane-fence-XXXXXX", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(fixture->controllers); i++) {
        struct controller *one = &fixture->controllers[i];
        one->office = office_create_in_directory(&fixture->site, NULL);
        one->replayed = g_string_new(NULL);
        one->store = store_open(fixture->site.state_dir, UINT64_MAX, note, one->replayed, NULL);
    }
}

static int remove_path(const char *path, const struct stat *status G_GNUC_UNUSED,
                       int kind G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    return remove(path);
}

static void tear_down(struct fixture *fixture, const void *arg G_GNUC_UNUSED)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fixture->controllers); i++) {
        struct controller *one = &fixture->controllers[i];
        if (one->journal)
            journal_close(one->journal, NULL);
        g_clear_pointer(&one->store, store_destroy);
        one->office->kind->destroy(one->office);
        g_string_free(one->replayed, true);
    }
    g_assert_cmpint(nftw(fixture->site.state_dir, remove_path, 8, FTW_DEPTH | FTW_PHYS), ==, 0);
    g_free(fixture->site.state_dir);
}

static struct sighting look(const struct controller *one)
{
    struct sighting sighting;
    g_assert_true(one->office->kind->look(one->office, &sighting, NULL));
    return sighting;
}

static bool claim(const struct controller *one, struct sighting sighting)
{
    return one->office->kind->claim(one->office, &sighting, NULL);
}

static bool follow(const struct controller *one)
{
    return store_follow(one->store, note, one->replayed, NULL);
}

static void claim_and_follow(const struct controller *one)
{
    g_assert_true(claim(one, look(one)));
    g_assert_true(follow(one));
}

static bool open_journal(struct controller *one, uint64_t segment_bytes)
{
    struct journal_setup setup = {one->office->site->state_dir, segment_bytes, NULL, ignore_wake,
                                  NULL};
    one->journal = journal_succeed(&setup, g_steal_pointer(&one->store), &one->office->fence, NULL);
    return one->journal;
}

static void take_over(struct controller *one, uint64_t segment_bytes)
{
    claim_and_follow(one);
    g_assert_true(open_journal(one, segment_bytes));
}

static bool commit(const struct controller *one, uint32_t number)
{
    journal_append(one->journal, &RECORD(WARNED, warned, number));
    return journal_sync(one->journal, NULL);
}

static void assert_stored(const struct fixture *fixture, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct store *store = store_open(fixture->site.state_dir, UINT64_MAX, note, text, NULL);
    g_assert_nonnull(store);
    g_assert_cmpstr(text->str, ==, expected);
    store_destroy(store);
}

/* With segments of one byte, the stale commit would be the first of a new file. */
static void test_stale_commit(struct fixture *fixture, const void *segment_bytes)
{
    struct controller *old = &fixture->controllers[0], *new = old + 1, *standby = old + 2;
    take_over(old, GPOINTER_TO_UINT(segment_bytes));
    g_assert_true(commit(old, 1) && commit(old, 2));
    take_over(new, GPOINTER_TO_UINT(segment_bytes));
    g_assert_cmpuint(journal_epoch(new->journal), >, journal_epoch(old->journal));
    g_assert_true(commit(new, 3) && commit(new, 4));
    g_assert_false(commit(old, 99));
    g_assert_cmpuint(journal_last_durable(old->journal), ==, 2);
    g_assert_cmpint(old->office->kind->renew(old->office, &(struct notice){0}, NULL), ==,
                    RENEWAL_LOST);
    assert_stored(fixture, "1 2 3 4 ");
    g_assert_true(follow(standby));
    g_assert_cmpstr(standby->replayed->str, ==, "1 2 3 4 ");
}

static void test_standby_that_read_a_stale_commit(struct fixture *fixture,
                                                  const void *arg G_GNUC_UNUSED)
{
    struct controller *old = &fixture->controllers[0], *new = old + 1, *standby = old + 2;
    take_over(old, 0);
    g_assert_true(commit(old, 1));
    claim_and_follow(new);
    g_assert_false(commit(old, 9));
    g_assert_true(follow(standby));
    g_assert_cmpstr(standby->replayed->str, ==, "1 9 ");
    g_assert_true(open_journal(new, 0) && commit(new, 2));
    g_assert_false(follow(standby));
    assert_stored(fixture, "1 2 ");
}

static void test_deposed_while_taking_over(struct fixture *fixture, const void *arg G_GNUC_UNUSED)
{
    struct controller *old = &fixture->controllers[0], *slow = old + 1, *new = old + 2;
    take_over(old, 0);
    g_assert_true(commit(old, 1));
    claim_and_follow(slow);
    take_over(new, 0);
    g_assert_true(commit(new, 2));
    g_assert_false(open_journal(slow, 0));
    assert_stored(fixture, "1 2 ");
}

static void test_claim_on_an_old_sighting(struct fixture *fixture, const void *arg G_GNUC_UNUSED)
{
    struct controller *slow = &fixture->controllers[0], *second = slow + 1, *third = slow + 2;
    struct sighting stale = look(slow);
    take_over(second, 0);
    g_assert_false(claim(slow, stale));
    take_over(third, 0);
    g_assert_false(claim(slow, stale));
    g_assert_true(commit(third, 1));
}

/* Nor may it cut what follows the damage, as if that were a torn tail. */
static void test_damage_is_not_followed(struct fixture *fixture, const void *arg G_GNUC_UNUSED)
{
    struct controller *leader = &fixture->controllers[0], *standby = leader + 1;
    take_over(leader, 0);
    g_assert_true(commit(leader, 1) && follow(standby));
    struct record_place place = journal_append(leader->journal, &RECORD(WARNED, warned, 2));
    g_assert_true(journal_sync(leader->journal, NULL) && commit(leader, 3));
    int fd = g_array_index(journal_store(leader->journal)->segments, struct segment, 0).fd;
    g_assert_true(write_all_at(fd, "?", 1, place.offset));
    g_assert_false(follow(standby));
}

static void add(const char *path, unsigned arg, void (*test)(struct fixture *, const void *))
{
    g_test_add(path, struct fixture, GUINT_TO_POINTER(arg), set_up, test, tear_down);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add("/fence/stale-commit", 0, test_stale_commit);
    add("/fence/stale-segment", 1, test_stale_commit);
    add("/fence/standby-that-read-a-stale-commit", 0, test_standby_that_read_a_stale_commit);
    add("/fence/deposed-while-taking-over", 0, test_deposed_while_taking_over);
    add("/fence/claim-on-an-old-sighting", 0, test_claim_on_an_old_sighting);
    add("/fence/damage-is-not-followed", 0, test_damage_is_not_followed);
    return g_test_run();
}
