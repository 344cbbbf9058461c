#include "ctld/journal/audit.h"

#include <fcntl.h>
#include <unistd.h>

#include "proto/show.h"
#include "util/error.h"

json_object *audit_entry_create(uint32_t uid)
{
    json_object *entry = json_object_new_object();
    json_object_object_add(entry, "time", show_time(g_get_real_time() / G_USEC_PER_SEC));
    json_object_object_add(entry, "uid", json_object_new_uint64(uid));
    return entry;
}

bool audit_append(const char *dir, json_object *entry, GError **error)
{
    g_autofree char *path = g_build_filename(dir, AUDIT_FILE, NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    show_append_line(line, entry);
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0)
        errno = ENOSPC; /* the cause of a short write, which sets none */
    bool written = (fd >= 0 && write(fd, line->str, line->len) == (ssize_t)line->len) ||
                   fail_errno(error, "%s lacks the entry %.500s", path, g_strchomp(line->str));
    if (fd >= 0)
        close(fd);
    return written;
}
