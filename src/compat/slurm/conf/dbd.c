#include "compat/slurm/conf/dbd.h"

#include <string.h>
#include <unistd.h>

#include "compat/slurm/conf/load.h"
#include "compat/slurm/conf/site.h"
#include "compat/slurm/syntax/number.h"
#include "model/job.h"
#include "proto/secret.h"
#include "util/log.h"

#define FILE_NAME "slurmdbd.conf"
#define FILE_PREFIX "file:"

enum {
    LONGEST_RETENTION = 65535
};

// clang-format off
static const struct conf_key keys[] = {
    UNSUPPORTED("AllowNoDefAcct", BOOL, .fallback = "no"),
    UNSUPPORTED("AllResourcesAbsolute", BOOL, .fallback = "no"),
    HONOURED("ArchiveDir", TEXT),
    HONOURED("ArchiveEvents", BOOL),
    HONOURED("ArchiveJobs", BOOL),
    HONOURED("ArchiveResvs", BOOL),
    HONOURED("ArchiveScript", TEXT),
    HONOURED("ArchiveSteps", BOOL),
    NEEDLESS("ArchiveSuspend", BOOL),
    HONOURED("ArchiveTXN", BOOL),
    HONOURED("ArchiveUsage", BOOL),
    NEEDLESS("AuthAltParameters", TEXT),
    NEEDLESS("AuthAltTypes", TEXT),
    NEEDLESS("AuthInfo", TEXT),
    NEEDLESS("AuthType", TEXT),
    NEEDLESS("CommitDelay", TEXT),
    NEEDLESS("CommunicationParameters", TEXT),
    NEEDLESS("DbdAddr", TEXT),
    NEEDLESS("DbdBackupHost", TEXT),
    NEEDLESS("DbdHost", TEXT),
    NEEDLESS("DbdPort", TEXT),
    UNSUPPORTED("DebugFlags", TEXT),
    HONOURED("DebugLevel", TEXT, .fallback = "info"),
    HONOURED("DebugLevelSyslog", TEXT),
    UNSUPPORTED("DefaultQOS", TEXT),
    UNSUPPORTED("DisableCoordDBD", BOOL, .fallback = "no"),
    NEEDLESS("DisableArchiveCommands", BOOL),
    NEEDLESS("HashPlugin", TEXT),
    HONOURED("LogFile", TEXT),
    UNSUPPORTED("LogTimeFormat", TEXT, .fallback = "iso8601_ms", WORDS(.honoured = LOG_STAMPS)),
    HONOURED("MaxQueryTimeRange", DURATION),
    NEEDLESS("MessageTimeout", TEXT),
    UNSUPPORTED("Parameters", TEXT),
    HONOURED("PidFile", TEXT),
    NEEDLESS("PluginDir", TEXT),
    UNSUPPORTED("PrivateData", TEXT,
        WORDS(.honoured = "account*,event*,job*,reservation*,usage,user*,all", .needless = "none")),
    HONOURED("PurgeEventAfter", TEXT),
    HONOURED("PurgeJobAfter", TEXT),
    HONOURED("PurgeResvAfter", TEXT),
    HONOURED("PurgeStepAfter", TEXT),
    NEEDLESS("PurgeSuspendAfter", TEXT),
    HONOURED("PurgeTXNAfter", TEXT),
    HONOURED("PurgeUsageAfter", TEXT),
    NEEDLESS("SlurmUser", TEXT),
    HONOURED("StorageBackupHost", TEXT),
    HONOURED("StorageHost", TEXT, .fallback = "localhost"),
    HONOURED("StorageLoc", TEXT, .fallback = "slurm_acct_db"),
    UNSUPPORTED("StorageParameters", TEXT,
        WORDS(.honoured = "SSL_CERT,SSL_CA,SSL_CAPATH,SSL_KEY,SSL_CIPHER")),
    HONOURED("StoragePass", TEXT),
    HONOURED("StoragePort", U16, .fallback = "3306"),
    HONOURED("StorageType", TEXT),
    HONOURED("StorageUser", TEXT),
    NEEDLESS("TCPTimeout", TEXT),
    NEEDLESS("TLSParameters", TEXT),
    NEEDLESS("TLSType", TEXT),
    UNSUPPORTED("TrackSlurmctldDown", BOOL, .fallback = "no"),
    NEEDLESS("TrackWCKey", BOOL),
    /* Of other releases than 24.11. */
    UNSUPPORTED("JobPurge", TEXT),
    NEEDLESS("MaxPurgeLimit", TEXT),
    UNSUPPORTED("PurgeEventMonths", TEXT),
    UNSUPPORTED("PurgeJobMonths", TEXT),
    UNSUPPORTED("PurgeStepMonths", TEXT),
    NEEDLESS("PurgeSuspendMonths", TEXT),
    UNSUPPORTED("PurgeTXNMonths", TEXT),
    UNSUPPORTED("PurgeUsageMonths", TEXT),
    UNSUPPORTED("StepPurge", TEXT),
    UNSUPPORTED("StoragePassScript", TEXT),
};

static const struct {
    const char *purge, *archive;
} retention_keys[KEPT_KINDS] = {
    [KEPT_STEPS] = {"PurgeStepAfter", "ArchiveSteps"},
    [KEPT_JOBS] = {"PurgeJobAfter", "ArchiveJobs"},
    [KEPT_NODE_EVENTS] = {"PurgeEventAfter", "ArchiveEvents"},
    [KEPT_RESERVATIONS] = {"PurgeResvAfter", "ArchiveResvs"},
    [KEPT_USAGE] = {"PurgeUsageAfter", "ArchiveUsage"},
    [KEPT_TRANSACTIONS] = {"PurgeTXNAfter", "ArchiveTXN"},
};

static const struct script_variables script_variables[KEPT_KINDS] = {
    [KEPT_STEPS] = {"SLURM_ARCHIVE_STEPS", "SLURM_ARCHIVE_LAST_STEP"},
    [KEPT_JOBS] = {"SLURM_ARCHIVE_JOBS", "SLURM_ARCHIVE_LAST_JOB"},
    [KEPT_NODE_EVENTS] = {"SLURM_ARCHIVE_EVENTS", "SLURM_ARCHIVE_LAST_EVENT"},
    [KEPT_RESERVATIONS] = {"SLURM_ARCHIVE_RESV", "SLURM_ARCHIVE_LAST_RESV"},
    [KEPT_USAGE] = {"SLURM_ARCHIVE_USAGE", "SLURM_ARCHIVE_LAST_USAGE"},
    [KEPT_TRANSACTIONS] = {"SLURM_ARCHIVE_TXN", "SLURM_ARCHIVE_LAST_TXN"},
};
// clang-format on

const struct conf_table conf_dbd_keys = {keys, G_N_ELEMENTS(keys)};

/* "12", "12months", "30days" or "1hour"; a unit may be cut short. */
static bool parse_retention(const char *text, struct retention *retention)
{
    static const char *const units[] = {
        [RETAIN_MONTHS] = "months", [RETAIN_DAYS] = "days", [RETAIN_HOURS] = "hours"};
    uint64_t count;
    if (!g_ascii_strcasecmp(text, "none"))
        return true;
    if (!slurm_number_scan(&text, LONGEST_RETENTION, &count))
        return false;
    retention->count = (uint32_t)count;
    for (retention->unit = 0; retention->unit < G_N_ELEMENTS(units); retention->unit++) {
        if (!g_ascii_strncasecmp(text, units[retention->unit], strlen(text)))
            return true;
    }
    return false;
}

static bool load_retention(struct conf_values values, struct dbd_settings *settings, GError **error)
{
    for (size_t kind = 0; kind < KEPT_KINDS; kind++) {
        const struct conf_value *value = conf_given(values, retention_keys[kind].purge);
        settings->retention[kind].archives = conf_number(values, retention_keys[kind].archive);
        if (value && !parse_retention(value->text, &settings->retention[kind]))
            return conf_fail(error, value->place,
                             "%s must be a number of months, days or hours, such as 30days",
                             value->key->name);
    }
    return true;
}

static char *storage_parameter(Arena *arena, struct conf_values values, const char *word)
{
    const char *text = conf_word_argument(values, "StorageParameters", word);
    return text ? arena_strndup(arena, text, strcspn(text, ",")) : "";
}

static void load_password(const struct conf_load *load, struct database_address *address)
{
    const struct conf_value *value = conf_given(load->values, "StoragePass");
    address->password = address->password_file = address->password_source = "";
    if (!value)
        return;
    if (secret_is_in_vault(value->text)) {
        address->password_source = value->text;
    } else if (g_str_has_prefix(value->text, FILE_PREFIX "/")) {
        address->password_source = value->text + strlen(FILE_PREFIX);
    } else {
        address->password = value->text;
        address->password_file = value->place.file;
    }
}

static bool load_database(const struct conf_load *load, struct database_address *address,
                          GError **error)
{
    Arena *arena = load->arena;
    struct conf_values values = load->values;
    const struct conf_value *type = conf_given(values, "StorageType");
    if (type && g_ascii_strcasecmp(type->text, "accounting_storage/mysql") != 0 &&
        g_ascii_strcasecmp(type->text, "mysql") != 0)
        return conf_fail(error, type->place,
                         "StorageType must be accounting_storage/mysql; leave it out for SQLite");
    const struct conf_value *host = conf_given(values, "StorageHost");
    if (!type && host)
        return conf_fail(error, host->place,
                         "StorageHost needs StorageType=accounting_storage/mysql");
    if (!type && g_str_has_suffix(load->site->accounting_dir, CONF_STANDBY_SUFFIX))
        return conf_fail(error, ((struct conf_place){load->file->path, 0}),
                         "AccountingStorageBackupHost must share the database: set StorageType");
    *address = (struct database_address){
        .path = type ? "" : arena_printf(arena, "%s/accounting.sqlite", load->site->accounting_dir),
        .host = conf_text(values, "StorageHost"),
        .backup_host = conf_text(values, "StorageBackupHost"),
        .port = (unsigned)conf_number(values, "StoragePort"),
        .user = conf_text(values, "StorageUser"),
        .site = load->site,
        .name = conf_text(values, "StorageLoc"),
        .tls_key = storage_parameter(arena, values, "SSL_KEY"),
        .tls_certificate = storage_parameter(arena, values, "SSL_CERT"),
        .tls_authority = storage_parameter(arena, values, "SSL_CA"),
        .tls_authority_dir = storage_parameter(arena, values, "SSL_CAPATH"),
        .tls_ciphers = storage_parameter(arena, values, "SSL_CIPHER"),
    };
    load_password(load, address);
    return true;
}

static const char *path_or(const struct conf_load *load, const char *key, const char *fallback)
{
    const struct conf_value *value = conf_given(load->values, key);
    return value ? conf_path_beside(load->arena, load->file->path, value->text) : fallback;
}

static void load_the_rest(const struct conf_load *load, struct dbd_settings *settings)
{
    struct conf_values values = load->values;
    uint32_t window = (uint32_t)conf_number(values, "MaxQueryTimeRange");
    settings->cluster = load->site->cluster_name;
    settings->archive_dir = path_or(load, "ArchiveDir", load->site->accounting_dir);
    settings->archive_script = path_or(load, "ArchiveScript", "");
    settings->script_variables = script_variables;
    settings->log_file = path_or(load, "LogFile", load->site->accounting_log_file);
    settings->pid_file = path_or(load, "PidFile", "");
    settings->log_level = conf_log_level(values, "DebugLevel");
    settings->syslog_level = conf_syslog_level(values, "DebugLevelSyslog");
    settings->log_stamp = conf_log_stamp(values);
    settings->longest_window = window == TIME_UNLIMITED ? 0 : window;
    settings->private_jobs = conf_has_word(values, "PrivateData", "job*,all");
    settings->private_usage = conf_has_word(values, "PrivateData", "usage,all");
    settings->private_events = conf_has_word(values, "PrivateData", "event*,all");
    settings->private_reservations = conf_has_word(values, "PrivateData", "reservation*,all");
    settings->private_accounts = conf_has_word(values, "PrivateData", "account*,all");
    settings->private_users = conf_has_word(values, "PrivateData", "user*,all");
}

/* Somebody who is trying a site's configuration cannot read the site's password. */
static bool read_file(struct conf_load *load, const struct conf_file *slurm_conf, GError **error)
{
    const char *path = conf_path_beside(load->arena, slurm_conf->path, FILE_NAME);
    bool is_closed =
        (load->site->personal || load->check) && access(path, R_OK) < 0 && errno == EACCES;
    if (is_closed)
        conf_warn(load, (struct conf_place){path, 0}, "it cannot be read, so %s",
                  load->check ? "it is not checked" : "SQLite is used");
    load->file = conf_file_read_beside(load->arena, slurm_conf, is_closed ? "/dev/null" : FILE_NAME,
                                       &conf_dbd_keys, error);
    if (load->file)
        load->values = load->file->latest;
    return load->file != NULL;
}

struct slurm_dbd_conf *slurm_dbd_conf_load(Arena *arena, const char *path, const char *dir,
                                           GError **error)
{
    struct slurm_dbd_conf *conf = arena_new(arena, struct slurm_dbd_conf, 1);
    const struct conf_file *file = conf_open(arena, path, error);
    struct conf_load load = {arena,
                             .site = file ? conf_site_create(arena, file, dir, error) : NULL};
    if (!load.site)
        return NULL;
    conf_site_add_daemons(arena, load.site, file->latest, dir);
    if (!read_file(&load, file, error) || !load_database(&load, &conf->settings.database, error) ||
        !load_retention(load.values, &conf->settings, error))
        return NULL;
    load_the_rest(&load, &conf->settings);
    conf_report_support(&load, load.file);
    if (!conf_refuse_stops(&load, error))
        return NULL;
    arena_append(arena, &load, warnings, NULL);
    arena_append(arena, &load, notes, NULL);
    conf->remarks = (struct slurm_conf){load.site, .warnings = load.warnings, .notes = load.notes};
    return conf;
}

bool conf_check_dbd(Arena *arena, struct conf_check *check, const struct conf_file *slurm_conf,
                    Site *site, GError **error)
{
    struct conf_load load = {arena, .site = site, .check = check};
    struct dbd_settings settings = {0};
    if (!read_file(&load, slurm_conf, error))
        return false;
    conf_report_support(&load, load.file);
    return load_database(&load, &settings.database, error) &&
           load_retention(load.values, &settings, error);
}
