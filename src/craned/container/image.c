#include "craned/container/image.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "craned/container/logins.h"
#include "util/error.h"
#include "util/input.h"

#define PERMIT_DIR "images"
#define EVERYBODY "all"
#define FIRST_REPORT_US (2 * G_TIME_SPAN_SECOND)
#define LONGEST_SILENCE_US (30 * G_TIME_SPAN_SECOND)

struct pull {
    const struct pod_keeper *keeper;
    gint64 start_time, next_report;
};

static const char *name_holder(const struct pod_keeper *keeper)
{
    return arena_printf(keeper->arena, "%u", keeper->order->uid);
}

static const char *permit_path(const struct pod_keeper *keeper, const char *id, const char *holder)
{
    const char *both = arena_printf(keeper->arena, "%s %s", keeper->order->wanted->image, id);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
    return arena_printf(keeper->arena, "%s/" PERMIT_DIR "/%s.%s", keeper->order->spool_dir, digest,
                        holder);
}

static bool is_permitted(const struct pod_keeper *keeper, const char *id)
{
    const ContainerPolicy *policy = keeper->order->policy;
    for (size_t i = 0; i < policy->n_shared_images; i++)
        if (fnmatch(policy->shared_images[i], keeper->order->wanted->image, 0) == 0)
            return true;
    return access(permit_path(keeper, id, EVERYBODY), F_OK) == 0 ||
           access(permit_path(keeper, id, name_holder(keeper)), F_OK) == 0;
}

/* Without it the image is only pulled again. */
static void write_permit(const struct pod_keeper *keeper, const char *id, const char *holder)
{
    const char *path = permit_path(keeper, id, holder);
    g_autofree char *dir = g_path_get_dirname(path);
    if (g_mkdir_with_parents(dir, 0700) == 0)
        g_file_set_contents_full(path, "", 0, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

static bool search_file(struct login_search *search, const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == EACCES ||
               fail_errno(error, "cannot read %s", path);
    g_autoptr(GString) text = input_read(fd, LOGINS_MAX_BYTES);
    close(fd);
    if (!text)
        return fail_errno(error, "cannot read %s", path);
    if (strlen(text->str) < text->len)
        return fail(error, "%s:1: this must be text in UTF-8", path);
    return logins_search(search, path, text->str, error);
}

/* An errand. */
static bool find_login(const struct pod_keeper *keeper, G_GNUC_UNUSED void *arg, GString *result,
                       GError **error)
{
    const PodOrder *order = keeper->order;
    struct login_search search = {.arena = keeper->arena,
                                  .image = order->wanted->image,
                                  .user = order->wanted->registry_user};
    keeper_act_as_owner(order, true);
    for (size_t i = 0; i < order->n_credential_files && !search.found; i++)
        if (!search_file(&search, order->credential_files[i], error))
            return false;
    if (search.found) {
        ProtobufCBinaryData packed = arena_pack(keeper->arena, &search.found->base);
        g_string_append_len(result, (char *)packed.data, (gssize)packed.len);
    } else if (search.helper) {
        keeper_tell(keeper, "no login is used: Crane does not run docker-credential-%s",
                    search.helper);
    }
    return search.found || !*search.user ||
           fail(error, "your files of credentials have no login for %s at the registry of %s",
                search.user, search.image);
}

static const char *describe_downloads(const struct pod_keeper *keeper)
{
    const Cri__Downloads *downloads = runtime_list_downloads(&keeper->runtime);
    int64_t done = 0, total = 0;
    for (size_t i = 0; downloads && i < downloads->n_items; i++) {
        done += downloads->items[i]->done;
        total += downloads->items[i]->total;
    }
    if (!total)
        return "";
    return arena_printf(keeper->arena, ", %.1f of %.1f MiB of the layers under way",
                        (double)done / (1 << 20), (double)total / (1 << 20));
}

/* Lines come ever more slowly, as they stay in the job's output. */
static bool report_progress(void *arg)
{
    struct pull *pull = arg;
    gint64 now = g_get_monotonic_time(), elapsed = now - pull->start_time;
    if (now >= pull->next_report) {
        keeper_tell(pull->keeper, "pulling %s: %d s%s", pull->keeper->order->wanted->image,
                    (int)(elapsed / G_TIME_SPAN_SECOND), describe_downloads(pull->keeper));
        pull->next_report = now + MIN(elapsed, LONGEST_SILENCE_US);
    }
    return !keeper_is_dismissed();
}

static bool pull_image(const struct pod_keeper *keeper, struct runtime_image *image, GError **error)
{
    const char *name = keeper->order->wanted->image;
    const ProtobufCBinaryData *packed = keeper_run_apart(keeper, find_login, NULL, error);
    if (!packed)
        return false;
    Cri__PullImage__Login *login =
        packed->len ? arena_unpack(keeper->arena, &cri__pull_image__login__descriptor, packed->data,
                                   packed->len)
                    : NULL;
    keeper_tell(keeper, "pulling %s", name);
    gint64 now = g_get_monotonic_time();
    struct pull pull = {keeper, now, now + FIRST_REPORT_US};
    const char *id = runtime_pull(&keeper->runtime, name, login, report_progress, &pull, error);
    if (!id) {
        g_prefix_error(error, "cannot pull %s %s: ", name,
                       login ? "with your login" : "without a login");
        return false;
    }
    if (!runtime_find_image(&keeper->runtime, id, image, error))
        return false;
    if (!image->id)
        return fail(error, "%s was removed as soon as it was pulled", name);
    write_permit(keeper, image->id, login ? name_holder(keeper) : EVERYBODY);
    keeper_tell(keeper, "pulled %s in %.1f s", name,
                (double)(g_get_monotonic_time() - now) / G_TIME_SPAN_SECOND);
    return true;
}

static bool find_or_pull(const struct pod_keeper *keeper, struct runtime_image *image,
                         GError **error)
{
    const Container *wanted = keeper->order->wanted;
    if (!runtime_find_image(&keeper->runtime, wanted->image, image, error))
        return false;
    if (wanted->pull != CONTAINER__PULL__ALWAYS && image->id && is_permitted(keeper, image->id))
        return true;
    if (wanted->pull == CONTAINER__PULL__NEVER)
        return fail(error, "the node does not have %s for you, and it is not to be pulled",
                    wanted->image);
    return pull_image(keeper, image, error);
}

/* To fill a volume, containerd mounts the image in the node's /tmp, where any user could run a
 * program of it that sets its id to root. */
bool image_obtain(const struct pod_keeper *keeper, struct runtime_image *image, GError **error)
{
    return find_or_pull(keeper, image, error) &&
           (!image->has_volumes || runtime_ignores_volumes(&keeper->runtime) ||
            fail(error,
                 "%s defines volumes, which are safe only if the site sets "
                 "ignore_image_defined_volumes = true for containerd's CRI plug-in",
                 keeper->order->wanted->image));
}
