/* The office in a shared state directory.
 *
 *   terms/N                 made, exclusively, by whoever claims term N
 *   terms/N.XXXXXX/         that controller's own, while the term lasts
 *   terms/N.XXXXXX/notice   rewritten at each renewal, with a count
 *
 * A claimant makes the first two and then lists terms/. If there is a later term it withdraws;
 * otherwise it removes every earlier one. Of two claimants, one therefore sees the other. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ctld/failover/office.h"
#include "util/error.h"

#define NOTICE_FILE "notice"

enum {
    COUNT_BYTES = 24,
    REMOVAL_ATTEMPTS = 5, /* its holder may be adding a file */
};

struct directory {
    struct office office;
    char *terms;
    char *term_dir;
    char *notice_path;
    uint64_t renewals;
    /* What was last seen, and how long it has been watched for. */
    char *seen;
    gint64 seen_at;
    gint64 unchanged_us;
};

typedef struct listing {
    GPtrArray *names;
    uint64_t last_term;
    const char *last_dir; /* NULL if the last term has none */
} TermListing;

static uint64_t term_of(const char *name)
{
    return g_ascii_strtoull(name, NULL, 10);
}

static void listing_clear(struct listing *listing)
{
    g_clear_pointer(&listing->names, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TermListing, listing_clear)

static bool list_terms(const struct directory *self, struct listing *listing, GError **error)
{
    g_autoptr(GDir) dir = g_dir_open(self->terms, 0, error);
    listing->names = g_ptr_array_new_with_free_func(g_free);
    for (const char *found; dir && (found = g_dir_read_name(dir));) {
        char *name = g_strdup(found);
        g_ptr_array_add(listing->names, name);
        if (term_of(name) > listing->last_term)
            *listing = (struct listing){listing->names, term_of(name), NULL};
        if (term_of(name) == listing->last_term && strchr(name, '.'))
            listing->last_dir = name;
    }
    return dir;
}

/* Time in which this process was itself held up is not counted against the leader. */
static bool has_lapsed(struct directory *self, uint64_t term, const char *text)
{
    g_autofree char *seen = g_strdup_printf("%" PRIu64 " %s", term, text);
    gint64 now = g_get_monotonic_time();
    if (g_strcmp0(seen, self->seen) == 0)
        self->unchanged_us += MIN(now - self->seen_at, 3 * OFFICE_POLL_US);
    else
        self->unchanged_us = 0;
    self->seen_at = now;
    g_free(self->seen);
    self->seen = g_steal_pointer(&seen);
    return self->unchanged_us >= self->office.site->failover->lease * G_TIME_SPAN_SECOND;
}

static bool look(struct office *office, struct sighting *sighting, GError **error)
{
    struct directory *self = (struct directory *)office;
    g_auto(TermListing) listing = {0};
    if (!list_terms(self, &listing, error))
        return false;
    g_autofree char *path = g_build_filename(self->terms, listing.last_dir, NOTICE_FILE, NULL);
    g_autofree char *text = NULL;
    if (!listing.last_dir || !g_file_get_contents(path, &text, NULL, NULL))
        text = g_strdup("");
    *sighting = (struct sighting){OFFICE_HELD, listing.last_term, notice_parse(text)};
    if (!listing.last_term)
        sighting->state = OFFICE_NEW;
    else if (has_lapsed(self, listing.last_term, text))
        sighting->state = OFFICE_VACANT;
    return true;
}

static bool remove_entry(const char *path, GError **error)
{
    for (int attempt = 0; attempt < REMOVAL_ATTEMPTS; attempt++) {
        g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
        for (const char *name; dir && (name = g_dir_read_name(dir));) {
            g_autofree char *inner = g_build_filename(path, name, NULL);
            unlink(inner);
        }
        if (remove(path) == 0 || errno == ENOENT)
            return true;
    }
    return fail_errno(error, "cannot remove %s", path);
}

static bool remove_earlier(const struct directory *self, uint64_t term, GError **error)
{
    g_auto(TermListing) listing = {0};
    if (!list_terms(self, &listing, error))
        return false;
    if (listing.last_term != term)
        return fail(error, "another controller has claimed a later term");
    for (guint i = 0; i < listing.names->len; i++) {
        const char *name = listing.names->pdata[i];
        g_autofree char *path = g_build_filename(self->terms, name, NULL);
        if (term_of(name) && term_of(name) < term && !remove_entry(path, error))
            return false;
    }
    return true;
}

static bool create_file(const char *path, GError **error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return (fd >= 0 && close(fd) == 0) || fail_errno(error, "cannot create %s", path);
}

static bool claim(struct office *office, const struct sighting *sighting, GError **error)
{
    struct directory *self = (struct directory *)office;
    uint64_t term = sighting->term + 1;
    g_autofree char *path = g_strdup_printf("%s/%" PRIu64, self->terms, term);
    if (!create_file(path, error))
        return false;
    g_free(self->term_dir);
    office->fence.term_dir = self->term_dir = g_strconcat(path, ".XXXXXX", NULL);
    if (!g_mkdtemp(self->term_dir))
        return fail_errno(error, "cannot create %s", self->term_dir);
    g_free(self->notice_path);
    self->notice_path = g_build_filename(self->term_dir, NOTICE_FILE, NULL);
    return create_file(self->notice_path, error) && remove_earlier(self, term, error);
}

/* Opening a file asks NFS's server, whatever the client has cached. */
static bool confirm(void *arg, GError **error)
{
    const struct directory *self = arg;
    int fd = open(self->notice_path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        close(fd);
    return fd >= 0 || fail_errno(error, "its term has ended: %s", self->notice_path);
}

/* The file keeps its length, so a full disk does not stop this. */
static enum renewal renew(struct office *office, const struct notice *notice, GError **error)
{
    struct directory *self = (struct directory *)office;
    char text[NOTICE_BYTES], line[NOTICE_BYTES + COUNT_BYTES];
    notice_format(notice, text);
    int length =
        g_snprintf(line, sizeof line, "%-*s%20" PRIu64 "\n", NOTICE_BYTES, text, ++self->renewals);
    int fd = open(self->notice_path, O_WRONLY | O_CLOEXEC);
    bool written = fd >= 0 && write_all_at(fd, line, length, 0);
    if (fd >= 0 && close(fd) == 0 && written)
        return RENEWAL_DONE;
    bool is_gone = errno == ENOENT || errno == ESTALE;
    error_set_errno(error, "cannot write %s", self->notice_path);
    return is_gone ? RENEWAL_LOST : RENEWAL_UNSURE;
}

static void destroy(struct office *office)
{
    struct directory *self = (struct directory *)office;
    g_free(self->terms);
    g_free(self->term_dir);
    g_free(self->notice_path);
    g_free(self->seen);
    g_free(self);
}

struct office *office_create_in_directory(const Site *site, GError **error)
{
    static const struct office_kind kind = {
        .look = look, .claim = claim, .renew = renew, .destroy = destroy};
    g_autofree char *terms = g_build_filename(site->state_dir, "terms", NULL);
    if (g_mkdir_with_parents(terms, 0700) < 0) {
        error_set_errno(error, "cannot make the directory %s", terms);
        return NULL;
    }
    struct directory *self = g_new0(struct directory, 1);
    self->office.kind = &kind;
    self->office.site = site;
    self->office.fence = (struct fence){.confirm = confirm, .arg = self};
    self->terms = g_steal_pointer(&terms);
    return &self->office;
}
