#include "proto/secret.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/status.h"
#include "proto/vault.h"
#include "util/input.h"
#include "util/install.h"
#include "util/log.h"

#define FRESH_US (5 * G_TIME_SPAN_SECOND)
#define STAND_IN_US                                                              \
    (60 * G_TIME_SPAN_SECOND) /* so that a silent Vault seldom holds a caller up \
                               */

#define UNUSABLE "the secret in %s cannot be used: "
#define deny(error, ...) refuse(error, STATUS__BAD_CONFIGURATION, __VA_ARGS__)

/* What Vault last said of a source: a value or an error. Strangers can cause reads, with tokens. */
struct answer {
    GString *value;
    GError *error;
    gint64 stands_until;
};

static GMutex answers_lock;
static GHashTable *answers;

static bool check_status(const struct stat *status, GError **error)
{
    if (!S_ISREG(status->st_mode) || !status->st_size)
        return deny(error, "it is empty, or not a plain file");
    if (status->st_mode & (S_IRWXO | S_IWGRP))
        return deny(error, "it is open to other users (chmod g-w,o-rwx)");
    return status->st_uid == 0 || status->st_uid == geteuid() ||
           deny(error, "it belongs to uid %u, and not to root or the daemon's user",
                status->st_uid);
}

static GString *read_file(const char *path, GError **error)
{
    struct stat status;
    GString *text = NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status) < 0 ||
        (check_status(&status, error) && !(text = input_read(fd, MAX_SECRET_BYTES))))
        g_set_error_literal(error, STATUS_ERROR, STATUS__BAD_CONFIGURATION, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return text;
}

/* It takes the text, which may be NULL. */
static char *first_line(GString *text)
{
    if (!text)
        return NULL;
    if (g_str_has_prefix(text->str, BYTE_ORDER_MARK))
        g_string_erase(text, 0, strlen(BYTE_ORDER_MARK));
    return g_string_free(g_string_truncate(text, strcspn(text->str, "\r\n")), false);
}

static const struct vault_module *load_module(GError **error)
{
    g_autofree char *path = install_path(VAULT_MODULE_PATH);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    const struct vault_module *module =
        library ? dlsym(library, G_STRINGIFY(VAULT_MODULE_SYMBOL)) : NULL;
    if (!module)
        g_set_error(error, STATUS_ERROR, STATUS__BAD_CONFIGURATION,
                    "cannot load the Vault module: %s", dlerror());
    return module;
}

static bool check_reference(const Site *site, char **parts, GError **error)
{
    unsigned count = g_strv_length(parts);
    if (count < 2 || !*parts[0] || !*parts[1] || (count > 2 && strcmp(parts[2], "base64") != 0))
        return deny(error, "it must be vault:PATH:FIELD, and then perhaps :base64");
    return *site->vault_address || deny(error, "crane.conf has no VaultAddress");
}

static GString *decode(GString *text, GError **error)
{
    if (g_regex_match_simple("^([A-Za-z0-9+/]\\s*){4,}=*\\s*$", text->str, 0, 0)) {
        gsize length;
        g_base64_decode_inplace(text->str, &length);
        return g_string_truncate(text, length);
    }
    g_string_free(text, true);
    g_set_error(error, STATUS_ERROR, STATUS__BAD_CONFIGURATION, "its value is not base64");
    return NULL;
}

static GString *ask_vault(const Site *site, const char *source, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(source + strlen(SECRET_VAULT_PREFIX), ":", 3);
    if (!check_reference(site, parts, error))
        return NULL;
    g_autofree char *token = first_line(read_file(site->vault_token_file, error));
    if (!token)
        g_prefix_error(error, "VaultTokenFile %s: ", site->vault_token_file);
    const struct vault_module *module = token ? load_module(error) : NULL;
    if (!module)
        return NULL;
    GString *value = module->ask(&(struct vault_query){site->vault_address, site->vault_authority,
                                                       g_strstrip(token), parts[0], parts[1]},
                                 error);
    return value && parts[2] ? decode(value, error) : value;
}

static void renew(struct answer *answer, const Site *site, const char *source)
{
    g_clear_error(&answer->error);
    GString *value = ask_vault(site, source, &answer->error);
    bool stands_in = !value && answer->value && answer->error->code == STATUS__UNREACHABLE;
    answer->stands_until = g_get_monotonic_time() + (stands_in ? STAND_IN_US : FRESH_US);
    if (stands_in) {
        log_warning("%s keeps its last value: %s", source, answer->error->message);
        return;
    }
    if (answer->value)
        g_string_free(answer->value, true);
    answer->value = value;
}

static GString *read_vault(const Site *site, const char *source, GError **error)
{
    g_autoptr(GMutexLocker) held G_GNUC_UNUSED = g_mutex_locker_new(&answers_lock);
    if (!answers)
        answers = g_hash_table_new(g_str_hash, g_str_equal);
    struct answer *answer = g_hash_table_lookup(answers, source);
    if (!answer)
        g_hash_table_insert(answers, g_strdup(source), answer = g_new0(struct answer, 1));
    if (g_get_monotonic_time() >= answer->stands_until)
        renew(answer, site, source);
    if (answer->value)
        return g_string_new_len(answer->value->str, (gssize)answer->value->len);
    g_set_error_literal(error, STATUS_ERROR, STATUS__BAD_CONFIGURATION, answer->error->message);
    return NULL;
}

GString *secret_read(const Site *site, const char *source, GError **error)
{
    GString *value =
        secret_is_in_vault(source) ? read_vault(site, source, error) : read_file(source, error);
    if (!value)
        g_prefix_error(error, UNUSABLE, source);
    return value;
}

char *secret_read_line(const Site *site, const char *source, GError **error)
{
    return first_line(secret_read(site, source, error));
}

int secret_open(const Site *site, const char *source, GError **error)
{
    g_autoptr(GString) value = secret_read(site, source, error);
    if (!value)
        return -1;
    int fd = memfd_create("secret", MFD_CLOEXEC);
    if (fd >= 0 && write(fd, value->str, value->len) == (ssize_t)value->len)
        return fd;
    g_set_error(error, STATUS_ERROR, STATUS__BAD_CONFIGURATION, "cannot hold the secret in %s: %s",
                source, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

bool secret_check_file(const char *path, GError **error)
{
    struct stat status;
    bool is_fit = stat(path, &status) == 0 ? check_status(&status, error)
                                           : deny(error, "%s", g_strerror(errno));
    if (!is_fit)
        g_prefix_error(error, UNUSABLE, path);
    return is_fit;
}
