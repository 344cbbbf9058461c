#include <arpa/inet.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "compat/slurm/conf/keys.h"
#include "crane/nest/nest.h"
#include "model/site.h"
#include "util/error.h"
#include "util/install.h"

/* Each gives way to a setting of its key. */
static const char *const usual_lines[] = {
    "ClusterName=nest",
    "StateSaveLocation=state",
    "SlurmdSpoolDir=spool/%n",
    "SlurmctldPidFile=cranectld.pid",
    "SlurmdPidFile=craned-%n.pid",
    "SlurmctldLogFile=cranectld.log",
    "SlurmdLogFile=craned-%n.log",
    "SlurmdParameters=config_overrides",
    "ReturnToService=2",
    "MaxArraySize=1000001",
    "MaxJobCount=2000000",
    "MinJobAge=3600",
    "PartitionName=batch Nodes=ALL Default=YES",
};

/* One that is free now. It is bound a moment later. */
static uint32_t free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t length = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool bound = fd >= 0 && bind(fd, (struct sockaddr *)&address, length) == 0 &&
                 getsockname(fd, (struct sockaddr *)&address, &length) == 0;
    if (fd >= 0)
        close(fd);
    return bound ? ntohs(address.sin_port) : 0;
}

static uint64_t number_in(const char *variable)
{
    const char *text = g_getenv(variable);
    return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

static uint64_t memory_given(uint64_t cpus)
{
    struct sysinfo system = {0};
    uint64_t mib = number_in("SLURM_MEM_PER_NODE");
    mib = mib ? mib : cpus * number_in("SLURM_MEM_PER_CPU");
    sysinfo(&system);
    return mib ? mib : (uint64_t)system.totalram * system.mem_unit >> 20;
}

char *nest_describe_node(GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    const char *name = g_getenv("SLURMD_NODENAME");
    uint64_t cpus = number_in("SLURM_CPUS_ON_NODE");
    uint32_t port = free_port(), offset = site_step_port(&(Site)SITE__INIT, 1) - 1;
    if (!name || !cpus || port <= offset) {
        g_set_error(error, CRANE_ERROR, 0, "%s",
                    name && cpus ? "no port is free" : "a keeper is only for srun to start");
        return NULL;
    }
    GString *line = g_string_new(NULL);
    g_string_printf(line,
                    "NodeName=%s NodeHostname=%s Port=%u CPUs=%" PRIu64 " RealMemory=%" PRIu64,
                    name, site_this_host(arena), port - offset, cpus, memory_given(cpus));
    nest_describe_gpus(name, line);
    return g_string_free(line, false);
}

static uint64_t number_after(const char *line, const char *key)
{
    const char *at = strstr(line, key);
    return at ? g_ascii_strtoull(at + strlen(key), NULL, 10) : 0;
}

/* A plug-in's path is from where the user is, and not from the nest's own directory. */
static bool add_plugin(GString *conf, const char *setting)
{
    static const char key[] = "PolicyPlugin=";
    if (g_ascii_strncasecmp(setting, key, strlen(key)) != 0 || strchr("\"/", setting[strlen(key)]))
        return false;
    g_autofree char *here = g_get_current_dir();
    g_string_append_printf(conf, "%s\"%s/%s\"\n", key, here, setting + strlen(key));
    return true;
}

static void add_settings(struct nest_conf *conf, const GPtrArray *settings)
{
    for (size_t i = 0; settings && i < settings->len; i++) {
        const char *setting = settings->pdata[i];
        bool is_own = conf_key_find(&conf_crane_keys, setting, strcspn(setting, "="));
        if (!add_plugin(conf->crane, setting))
            g_string_append_printf(is_own ? conf->crane : conf->slurm, "%s\n", setting);
    }
}

static bool has_setting(const GPtrArray *settings, const char *start)
{
    for (size_t i = 0; settings && i < settings->len; i++) {
        if (g_ascii_strncasecmp(settings->pdata[i], start, strlen(start)) == 0)
            return true;
    }
    return false;
}

struct nest_conf nest_conf_create(const GPtrArray *node_lines, const GPtrArray *settings)
{
    g_autoptr(Arena) arena = arena_create();
    const char *host = site_this_host(arena);
    const char *here = arena_printf(arena, " NodeHostname=%s ", host);
    struct nest_conf conf = {g_string_new(NULL), g_string_new("Personal=YES\nRunDir=run\n"),
                             g_string_new(NULL)};
    uint64_t mib_per_cpu = UINT64_MAX;
    bool spans_machines = false;
    for (size_t i = 0; i < node_lines->len; i++) {
        const char *line = node_lines->pdata[i];
        uint64_t cpus = number_after(line, " CPUs=");
        uint64_t share = number_after(line, " RealMemory=") / MAX(cpus, 1);
        int length = (int)strcspn(line, "\t");
        g_string_append_printf(conf.slurm, "%.*s\n", length, line);
        if (line[length])
            g_string_append_printf(conf.gres, "%s\n", line + length + 1);
        mib_per_cpu = MIN(mib_per_cpu, MAX(share, 1));
        spans_machines |= !strstr(line, here);
    }
    g_string_append_printf(conf.slurm, "SlurmctldHost=%s\n", host);
    if (strstr(conf.slurm->str, " Gres=gpu") && !has_setting(settings, "GresTypes="))
        g_string_append(conf.slurm, "GresTypes=gpu\n");
    if (!has_setting(settings, "DefMemPer"))
        g_string_append_printf(conf.slurm, "DefMemPerCPU=%" PRIu64 "\n", mib_per_cpu);
    for (size_t i = 0; i < G_N_ELEMENTS(usual_lines); i++) {
        const char *key = arena_strndup(arena, usual_lines[i], strcspn(usual_lines[i], "=") + 1);
        if (!has_setting(settings, key))
            g_string_append_printf(conf.slurm, "%s\n", usual_lines[i]);
    }
    if (spans_machines)
        g_string_append_printf(conf.crane, "PersonalNetwork=YES\nPort=%u\n", free_port());
    add_settings(&conf, settings);
    return conf;
}

void nest_conf_clear(struct nest_conf *conf)
{
    g_string_free(conf->slurm, true);
    g_string_free(conf->crane, true);
    g_string_free(conf->gres, true);
}

/* Several keepers may share a machine, so each file appears whole. */
static bool write_file(const char *dir, const char *name, const GString *text, GError **error)
{
    g_autofree char *path = g_build_filename(dir, name, NULL);
    return access(path, F_OK) == 0 ||
           g_file_set_contents_full(
               path, text->str, (gssize)text->len,
               G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, error);
}

bool nest_conf_write(const struct nest_conf *conf, const char *dir, GError **error)
{
    return write_file(dir, "crane.conf", conf->crane, error) &&
           (!conf->gres->len || write_file(dir, "gres.conf", conf->gres, error)) &&
           write_file(dir, "slurm.conf", conf->slurm, error);
}

GStrv nest_environment(const char *dir)
{
    static const char *const outer[] = {"SLURM", "SBATCH_", "SALLOC_", "SRUN_", "PMI", "LSB_"};
    g_auto(GStrv) all = g_get_environ();
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **variable = all; *variable; variable++) {
        bool is_outer = false;
        for (size_t i = 0; i < G_N_ELEMENTS(outer); i++)
            is_outer |= g_str_has_prefix(*variable, outer[i]);
        if (!is_outer)
            g_strv_builder_add(builder, *variable);
    }
    g_autofree char *conf = g_build_filename(dir, "slurm.conf", NULL);
    g_autofree char *bin = install_path("bin");
    g_autofree char *path = g_strjoin(":", bin, g_getenv("PATH"), NULL);
    GStrv kept = g_environ_setenv(g_strv_builder_end(builder), "CRANE_CLUSTER", conf, true);
    return g_environ_setenv(kept, "PATH", path, true);
}
