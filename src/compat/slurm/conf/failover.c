#include "compat/slurm/conf/failover.h"

#include <string.h>

#include "compat/slurm/conf/refusal.h"
#include "compat/slurm/syntax/number.h"

enum {
    DEFAULT_LEASE_SECONDS = 3,
    LEAST_LEASE_SECONDS = 2, /* etcd grants no shorter lease */
    DEFAULT_TAIL_BYTES = 128 << 20,
};

static const char *const etcd_details[] = {"EtcdPrefix", "EtcdCAFile", "EtcdCertificate",
                                           "EtcdPrivateKey", "EtcdTail"};

static char *path_of(Arena *arena, const Site *site, struct conf_values values, const char *key)
{
    const char *path = conf_text(values, key);
    return *path ? conf_secret_beside(arena, site->conf_path, path) : "";
}

static bool read_members(Arena *arena, Failover *failover, const struct conf_value *list,
                         GError **error)
{
    g_auto(GStrv) urls = g_strsplit(list->text, ",", -1);
    bool wants_tls = *failover->etcd_authority || *failover->etcd_certificate;
    for (char **url = urls; *url; url++) {
        g_autoptr(GUri) uri = g_uri_parse(g_strstrip(*url), G_URI_FLAGS_NONE, NULL);
        const char *scheme = uri && g_uri_get_host(uri) ? g_uri_get_scheme(uri) : "";
        bool is_plain = !strcmp(scheme, "http");
        if ((!is_plain && strcmp(scheme, "https") != 0) || !*g_uri_get_host(uri) ||
            g_uri_get_userinfo(uri) || strlen(g_uri_get_path(uri)) > 1)
            return conf_fail(error, list->place, "Etcd must list URLs such as https://HOST:2379");
        if (is_plain && wants_tls)
            return conf_fail(error, list->place, "%s would not use the certificates: write https",
                             *url);
        arena_append(arena, failover, etcd,
                     arena_strndup(arena, *url, strlen(*url) - g_str_has_suffix(*url, "/")));
    }
    return true;
}

static bool read_etcd(Arena *arena, const Site *site, Failover *failover, struct conf_values own,
                      GError **error)
{
    const struct conf_value *list = conf_given(own, "Etcd"), *tail = conf_given(own, "EtcdTail");
    char *prefix = conf_text(own, "EtcdPrefix");
    failover->etcd_prefix =
        *prefix ? prefix : arena_printf(arena, "/crane/%s/", site->cluster_name);
    failover->etcd_authority = path_of(arena, site, own, "EtcdCAFile");
    failover->etcd_certificate = path_of(arena, site, own, "EtcdCertificate");
    failover->etcd_key = path_of(arena, site, own, "EtcdPrivateKey");
    failover->etcd_tail_bytes = DEFAULT_TAIL_BYTES;
    if (site->n_controllers < 2)
        return conf_fail(error, list->place, "Etcd needs a second SlurmctldHost in slurm.conf");
    if (!*failover->etcd_certificate != !*failover->etcd_key)
        return conf_fail(error, list->place, "EtcdCertificate and EtcdPrivateKey go together");
    if (tail && !slurm_count_parse(tail->text, &failover->etcd_tail_bytes))
        return conf_fail(error, tail->place, "EtcdTail must be a size, such as 256M");
    return read_members(arena, failover, list, error);
}

static bool check_no_etcd(struct conf_values own, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(etcd_details); i++) {
        const struct conf_value *value = conf_given(own, etcd_details[i]);
        if (value)
            return conf_fail(error, value->place, "%s needs Etcd", etcd_details[i]);
    }
    return true;
}

bool conf_read_failover(Arena *arena, Site *site, struct conf_values slurm, struct conf_values own,
                        GError **error)
{
    bool has_etcd = *conf_text(own, "Etcd");
    if (!has_etcd && !check_no_etcd(own, error))
        return false;
    if (site->personal || (site->n_controllers < 2 && !has_etcd))
        return true;
    const struct conf_value *lease = conf_given(own, "FailoverAfter");
    Failover *failover = site->failover = arena_message(arena, &failover__descriptor);
    failover->lease = lease ? (uint32_t)lease->number : DEFAULT_LEASE_SECONDS;
    failover->stuck_after = (uint32_t)conf_number(slurm, "SlurmctldTimeout");
    failover->on_program = path_of(arena, site, slurm, "SlurmctldPrimaryOnProg");
    failover->off_program = path_of(arena, site, slurm, "SlurmctldPrimaryOffProg");
    if (lease && failover->lease < LEAST_LEASE_SECONDS)
        return conf_fail(error, lease->place, "FailoverAfter must be at least %d seconds",
                         LEAST_LEASE_SECONDS);
    return !has_etcd || read_etcd(arena, site, failover, own, error);
}
