/* cranekube: shares nodes with Kubernetes. This file reads kubernetes.conf, and starts the daemon.
 */
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bridge.h"
#include "compat/slurm/conf/conf.h"
#include "compat/slurm/conf/reader.h"
#include "compat/slurm/conf/refusal.h"
#include "util/daemon.h"
#include "util/hostlist.h"

#define EXIT_TAKEN_OVER 3 /* after which its unit does not restart it */

struct reading {
    Arena *arena;
    const struct conf_file *file;
    struct settings *settings;
};

static volatile sig_atomic_t is_stopping;

static bool read_side(const struct reading *reading, const struct conf_value *head,
                      struct conf_values values, GError **error)
{
    static const Loan__Side sides[] = {LOAN__SIDE__OURS, LOAN__SIDE__THEIRS, LOAN__SIDE__BOTH};
    static const char *const words[] = {"crane", "kubernetes", "hybrid"};
    struct settings *settings = reading->settings;
    size_t side = 0;
    while (side < G_N_ELEMENTS(words) && g_ascii_strcasecmp(words[side], conf_text(values, "Side")))
        side++;
    if (side == G_N_ELEMENTS(words))
        return conf_fail(error, head->place, "Nodes needs Side=crane, kubernetes or hybrid");
    g_autoptr(GPtrArray) names = hostlist_expand(head->text, NULL);
    if (!names || !names->len)
        return conf_fail(error, head->place, "\"%s\" is no list of nodes", head->text);
    for (size_t i = 0; i < names->len; i++) {
        if (!g_hash_table_insert(settings->sides, arena_strdup(reading->arena, names->pdata[i]),
                                 (void *)&sides[side]))
            return conf_fail(error, head->place, "node %s is named twice", (char *)names->pdata[i]);
    }
    settings->nodes = arena_printf(reading->arena, "%s%s%s", settings->nodes,
                                   *settings->nodes ? "," : "", head->text);
    return true;
}

static bool read_tenancy(const struct reading *reading, const struct conf_value *head,
                         struct conf_values values, GError **error)
{
    const char *name = conf_text(values, "User");
    const struct passwd *user = getpwnam(name);
    if (!user)
        return *name ? conf_fail(error, head->place, "there is no user %s", name)
                     : conf_fail(error, head->place, "Namespace needs User=, who owns its jobs");
    struct tenancy tenancy = {user->pw_uid, user->pw_gid, conf_text(values, "Account"),
                              conf_text(values, "Partition"), conf_text(values, "QOS")};
    char *key = g_ascii_strcasecmp(head->text, "default") || g_str_equal(head->text, "default")
                    ? g_ascii_strdown(head->text, -1)
                    : g_strdup("DEFAULT");
    return g_hash_table_insert(reading->settings->tenancies, key,
                               arena_memdup(reading->arena, &tenancy, sizeof tenancy)) ||
           conf_fail(error, head->place, "the namespace %s is named twice", head->text);
}

static bool read_resource(const struct reading *reading, const struct conf_value *head,
                          struct conf_values values, GError **error)
{
    struct resource_names *names = &reading->settings->resources;
    for (size_t i = 0; i < names->count; i++) {
        if (g_str_equal(names->name[i], head->text))
            return conf_fail(error, head->place, "the resource %s is counted already", head->text);
    }
    if (names->count == MAX_RESOURCES)
        return conf_fail(error, head->place, "there may be %d lines of Resource",
                         MAX_RESOURCES - FIRST_DEVICE);
    names->gres[names->count] = *conf_text(values, "Gres") ? conf_text(values, "Gres") : NULL;
    names->name[names->count++] = head->text;
    return true;
}

static bool read_lines(const struct reading *reading, const char *key,
                       bool (*read)(const struct reading *, const struct conf_value *,
                                    struct conf_values, GError **),
                       GError **error)
{
    size_t at = 0;
    for (const struct conf_line *line; (line = conf_file_next(reading->file, key, &at));) {
        if (!read(reading, line->values, conf_line_values(reading->arena, line, NULL), error))
            return false;
    }
    return true;
}

static const char *path_of(const struct reading *reading, const char *key)
{
    const char *path = conf_text(reading->file->latest, key);
    return *path ? conf_secret_beside(reading->arena, reading->file->path, path) : "";
}

static bool read_connection(const struct reading *reading, GError **error)
{
    struct settings *settings = reading->settings;
    const struct conf_value *server = conf_given(reading->file->latest, "Server");
    struct conf_place whole = {reading->file->path, 0};
    if (!server || g_ascii_strncasecmp(server->text, "https://", strlen("https://")))
        return conf_fail(error, server ? server->place : whole,
                         "it needs Server=https://HOST:PORT");
    settings->server = arena_strndup(reading->arena, server->text,
                                     strlen(server->text) - g_str_has_suffix(server->text, "/"));
    settings->authority = path_of(reading, "CAFile");
    settings->token = path_of(reading, "TokenFile");
    settings->certificate = path_of(reading, "Certificate");
    settings->private_key = path_of(reading, "PrivateKey");
    if (!*settings->certificate != !*settings->private_key)
        return conf_fail(error, whole, "Certificate and PrivateKey go together");
    return *settings->token || *settings->certificate ||
           conf_fail(error, whole, "it needs TokenFile, or Certificate and PrivateKey");
}

static struct settings *read_settings(Arena *arena, const Site *site, GError **error)
{
    const struct conf_file *file =
        conf_file_read(arena, conf_path_beside(arena, site->conf_path, "kubernetes.conf"),
                       &conf_kubernetes_keys, error);
    if (!file)
        return NULL;
    struct conf_values values = file->latest;
    struct reading reading = {arena, file, arena_new(arena, struct settings, 1)};
    *reading.settings = (struct settings){
        site,
        .scheduler = conf_text(values, "SchedulerName"),
        .page_size = (unsigned)conf_number(values, "PageSize"),
        .max_grace = (uint32_t)conf_number(values, "MaxGrace"),
        .nodes = "",
        .sides = g_hash_table_new(g_str_hash, g_str_equal),
        .tenancies = g_hash_table_new(g_str_hash, g_str_equal),
        .resources = USUAL_RESOURCES,
        .balance = {conf_number(values, "Balance"),
                    {(uint32_t)conf_number(values, "MinCraneNodes"),
                     (uint32_t)conf_number(values, "MinKubernetesNodes")},
                    (uint32_t)conf_number(values, "IdleTime"),
                    (uint32_t)conf_number(values, "WaitTime"),
                    (uint32_t)conf_number(values, "StayTime")},
    };
    bool is_read = read_connection(&reading, error) &&
                   read_lines(&reading, "Nodes", read_side, error) &&
                   read_lines(&reading, "Namespace", read_tenancy, error) &&
                   read_lines(&reading, "Resource", read_resource, error);
    return is_read ? reading.settings : NULL;
}

static void on_signal(int signal G_GNUC_UNUSED)
{
    is_stopping = true;
}

static struct daemon *become_daemon(Arena *arena, const struct daemon_options *options,
                                    const Site *site)
{
    const char *dir = options->dir ? options->dir : site->controller_dir;
    char *own_dir = arena_printf(arena, "%s/kubernetes", dir);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGHUP, SIG_IGN);
    (void)signal(SIGTERM, on_signal);
    (void)signal(SIGINT, on_signal);
    log_configure((struct log_setup){"", daemon_log_level(options, site->controller_log_level),
                                     site->controller_syslog_level, site->log_stamp});
    return daemon_start(&(struct daemon_setup){
        .foreground = options->foreground,
        .user = site->controller_user,
        .run_dir = site->run_dir,
        .run_owner = site->controller_user,
        .private_run_dir = site->personal,
        .work_dir = own_dir,
        .outer_dir = options->dir ? NULL : site->state_dir,
        .pid_file = "",
        .log_file = options->foreground ? "" : arena_printf(arena, "%s/cranekube.log", own_dir),
    });
}

int main(int argc, char **argv)
{
    Arena *arena = arena_create();
    g_autoptr(GError) error = NULL;
    struct daemon_options options = daemon_parse_options(argc, argv, false);
    const Site *site = slurm_conf_read_site(arena, options.conf, options.dir, &error);
    const struct settings *settings = site ? read_settings(arena, site, &error) : NULL;
    if (!settings) {
        slurm_conf_explain_error("cranekube", error);
        _exit(EXIT_FAILURE);
    }
    struct daemon *daemon = become_daemon(arena, &options, site);
    struct bridge *bridge = bridge_create(settings, &error);
    if (!bridge)
        daemon_fail(daemon, error->message);
    log_info("cranekube %s is starting, for %s", PACKAGE_VERSION, settings->server);
    daemon_ready(daemon);
    const char *cause = bridge_run(bridge, &is_stopping);
    log_write(cause ? LOG_LEVEL_ERROR : LOG_LEVEL_INFO, "exiting%s%s", cause ? ": " : "",
              cause ? cause : "");
    daemon_finish(daemon);
    _exit(cause ? EXIT_TAKEN_OVER : EXIT_SUCCESS); /* other threads are in calls that may last */
}
