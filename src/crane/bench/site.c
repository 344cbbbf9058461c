/* The benchmark's own cluster: its configuration, its accounts and its daemons. */
#include <ftw.h>
#include <linux/magic.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/conf/conf.h"
#include "crane/bench/bench.h"
#include "util/error.h"
#include "util/install.h"
#include "util/process.h"

static const char settings[] = "ClusterName=" WORKLOAD_CLUSTER "\n"
                               "SlurmctldHost=localhost\n"
                               "SlurmctldDebug=error\n"
                               "MessageTimeout=100\n"
                               "MaxJobCount=60000000\n"
                               "MinJobAge=10\n"
                               "SelectType=select/cons_tres\n"
                               "SelectTypeParameters=CR_Core_Memory\n"
                               "SchedulerType=sched/backfill\n"
                               "PriorityType=priority/multifactor\n"
                               "PriorityWeightFairshare=100000\n"
                               "PriorityWeightQOS=20000\n"
                               "PriorityWeightAge=10000\n"
                               "PriorityWeightJobSize=10000\n"
                               "AccountingStorageEnforce=associations,limits,qos\n"
                               "AccountingStorageTRES=gres/gpu\n"
                               "GresTypes=gpu\n";

static char *node_list(const struct workload *workload, int type, Arena *arena)
{
    return arena_printf(arena, "%s[000001-%06u]", node_types[type].name,
                        workload->nodes_of_type[type]);
}

static void describe_nodes(const struct workload *workload, GString *conf, GString *gres,
                           Arena *arena)
{
    for (int i = 0; i < NODE_TYPES; i++) {
        const struct node_type *type = &node_types[i];
        const char *nodes = node_list(workload, i, arena);
        g_string_append_printf(
            conf, "NodeName=%s Features=%s Sockets=2 CoresPerSocket=%u RealMemory=%u TmpDisk=%u",
            nodes, type->name, type->cpus / 2, type->memory_mib, WORKLOAD_TMP_DISK_MIB);
        g_string_append(conf, type->gpus
                                  ? arena_printf(arena, " Gres=gpu:%s:%u\n", type->name, type->gpus)
                                  : "\n");
        if (type->gpus)
            g_string_append_printf(gres, "NodeName=%s Name=gpu Type=%s File=/dev/nvidia[0-%u]\n",
                                   nodes, type->name, type->gpus - 1);
    }
    for (int i = 0; i < NODE_TYPES; i++) {
        if (i && g_str_equal(node_types[i].partition, node_types[i - 1].partition))
            g_string_append_c(conf, ',');
        else
            g_string_append_printf(
                conf, "\nPartitionName=%s MaxTime=2-0 Nodes=", node_types[i].partition);
        g_string_append(conf, node_list(workload, i, arena));
    }
    g_string_append_c(conf, '\n');
}

static void write_file(struct bench *bench, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(bench->dir, name, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents(path, text, -1, &error))
        bench_fail(bench, "%s", error->message);
}

static unsigned free_port(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) < 0)
        cli_die(EXIT_FAILURE, "cannot find a free port: %s", g_strerror(errno));
    close(fd);
    return ntohs(address.sin_port);
}

static void write_files(struct bench *bench, const char *munge_socket, Arena *arena)
{
    g_autoptr(GString) conf = g_string_new(settings);
    g_autoptr(GString) gres = g_string_new(NULL);
    if (munge_socket)
        g_string_append_printf(conf, "AuthInfo=socket=%s\nSlurmUser=%s\nSlurmdUser=%s\n",
                               munge_socket, g_get_user_name(), g_get_user_name());
    describe_nodes(bench->workload, conf, gres, arena);
    write_file(bench, "slurm.conf", conf->str);
    write_file(bench, "gres.conf", gres->str);
    const char *reach =
        munge_socket ? arena_printf(arena, "Personal=NO\nPort=%u", free_port()) : "Personal=YES";
    write_file(bench, "crane.conf",
               arena_printf(arena, "RunDir=run\n%s\n%s", reach, bench->settings));
}

void site_create(struct bench *bench, const char *parent, const char *munge_socket, Arena *arena)
{
    struct statfs disk;
    g_autofree char *full = g_canonicalize_filename(parent, NULL);
    g_autoptr(GError) error = NULL;
    bench->dir = arena_printf(arena, "%s/crane-bench-XXXXXX", full);
    if (statfs(full, &disk) < 0 || !g_mkdtemp(bench->dir))
        cli_die(EXIT_FAILURE, "cannot make a directory in %s: %s", full, g_strerror(errno));
    if (disk.f_type == TMPFS_MAGIC || disk.f_type == RAMFS_MAGIC)
        cli_warning("%s is in memory, so syncs cost nothing: name a disk with --dir", full);
    write_files(bench, munge_socket, arena);
    const struct slurm_conf *conf = slurm_conf_read(
        bench->arena, arena_printf(arena, "%s/slurm.conf", bench->dir), bench->dir, &error);
    if (!conf)
        cli_die(EXIT_FAILURE, "%s", error->message);
    ProtobufCBinaryData packed = arena_pack(bench->arena, &conf->site->base);
    Site *remote = arena_unpack(arena, &site__descriptor, packed.data, packed.len);
    bench->site = arena_memdup(arena, remote, sizeof *remote);
    remote->run_dir = arena_printf(arena, "%s/elsewhere", bench->dir);
    bench->node_site = munge_socket ? remote : bench->site;
    arena_clear(bench->arena);
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int kind G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED)
{
    return remove(path);
}

void site_remove(const struct bench *bench)
{
    if (nftw(bench->dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS) != 0)
        cli_warning("cannot remove %s: %s", bench->dir, g_strerror(errno));
}

static const char *const programs[BENCH_DAEMONS] = {"sbin/cranectld", "sbin/cranedbd"};

static void end_with_parent(void *arg G_GNUC_UNUSED)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
}

void site_start(struct bench *bench, enum bench_daemon daemon)
{
    g_autofree char *program = install_path(programs[daemon]);
    g_autoptr(GError) error = NULL;
    char *words[] = {program, "-D", "-f", bench->site->conf_path, "--dir", bench->dir, NULL};
    if (!bench->failure && !g_spawn_async(NULL, words, NULL,
                                          G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                                              G_SPAWN_STDERR_TO_DEV_NULL,
                                          end_with_parent, NULL, &bench->daemons[daemon], &error))
        bench_fail(bench, "%s", error->message);
}

void site_kill(struct bench *bench, enum bench_daemon daemon)
{
    pid_t pid = bench->daemons[daemon];
    bench->daemons[daemon] = 0;
    if (pid && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
}

void site_check_daemons(struct bench *bench)
{
    for (int i = 0; i < BENCH_DAEMONS; i++) {
        int status;
        if (!bench->daemons[i] || waitpid(bench->daemons[i], &status, WNOHANG) <= 0)
            continue;
        bench->daemons[i] = 0;
        bench_fail(bench, "%s has ended, with wait status %d", programs[i], status);
    }
}

double process_cpu_seconds(pid_t pid)
{
    enum {
        FIRST_TIME = 12,
        TIMES = 4
    }; /* among the fields after its name */
    g_autofree char *text = process_read_file(pid, "stat");
    g_auto(GStrv) fields = g_strsplit(text ? strrchr(text, ')') : "", " ", -1);
    double ticks = 0;
    for (guint i = FIRST_TIME; i < MIN(FIRST_TIME + TIMES, g_strv_length(fields)); i++)
        ticks += g_ascii_strtod(fields[i], NULL);
    return ticks / (double)sysconf(_SC_CLK_TCK);
}

double process_peak_mib(pid_t pid)
{
    static const char label[] = "VmHWM:";
    g_autofree char *text = process_read_file(pid, "status");
    const char *line = text ? strstr(text, label) : NULL;
    return line ? g_ascii_strtod(line + strlen(label), NULL) / 1024 : 0;
}

static AccountEdit *add_edit(ChangeAccounts *change, AccountEdit__Entity entity, Arena *arena)
{
    AccountEdit *edit = arena_message(arena, &account_edit__descriptor);
    edit->entity = entity;
    edit->filter = arena_message(arena, &account_filter__descriptor);
    edit->association = arena_message(arena, &association__descriptor);
    edit->qos = arena_message(arena, &qos__descriptor);
    arena_append(arena, change, edits, edit);
    return edit;
}

static void add_limit(AccountEdit *edit, Limit__Scope scope, char *tres, uint64_t value,
                      Arena *arena)
{
    Limit *limit = arena_message(arena, &limit__descriptor);
    limit->scope = scope;
    limit->measure = *tres ? LIMIT__MEASURE__TRES : LIMIT__MEASURE__RUNNING_JOBS;
    limit->tres = tres;
    limit->value = value;
    arena_append(arena, edit, limits, limit);
}

static uint32_t field_named(const ProtobufCMessageDescriptor *descriptor, const char *name)
{
    return protobuf_c_message_descriptor_get_field_by_name(descriptor, name)->id;
}

/* A uid with no name goes by its number, so the machine needs no such users. */
static void add_account(ChangeAccounts *change, unsigned number, uint32_t nodes, Arena *arena)
{
    char *name = arena_printf(arena, "project%u", number);
    AccountEdit *account = add_edit(change, ACCOUNT_EDIT__ENTITY__ACCOUNT, arena);
    arena_append(arena, account->filter, accounts, name);
    account->association->shares = 1 + number % 7;
    arena_append(arena, account, association_fields,
                 field_named(&association__descriptor, "shares"));
    account->qos_list = arena_message(arena, &qos_list_change__descriptor);
    for (uint32_t qos = 1; qos <= 2; qos++)
        arena_append(arena, account->qos_list, add, qos);
    add_limit(account, LIMIT__SCOPE__GROUP, "cpu", MAX(nodes * 12, 1024), arena);
    add_limit(account, LIMIT__SCOPE__PER_USER, "", MAX(nodes / 20, 20), arena);
    AccountEdit *users = add_edit(change, ACCOUNT_EDIT__ENTITY__USER, arena);
    arena_append(arena, users->filter, accounts, name);
    for (unsigned user = number; user < WORKLOAD_USERS; user += WORKLOAD_ACCOUNTS)
        arena_append(arena, users->filter, users,
                     arena_printf(arena, "%u", WORKLOAD_FIRST_UID + user));
}

/* On a slow machine, the controller answers before it has looked the users up. */
static bool await_uids(CraneClient *client, GError **error)
{
    enum {
        PAUSE_US = 100 * 1000,
        PAUSES = 3000
    };
    for (int i = 0; i < PAUSES; i++, g_usleep(PAUSE_US)) {
        g_autoptr(GPtrArray) users = g_ptr_array_new();
        if (!crane_list_accounts(client, LIST_ACCOUNTS__KIND__USERS, NULL, users, error))
            return false;
        guint known = 0;
        while (known < users->len && ((const UserRow *)users->pdata[known])->user->has_uid)
            known++;
        if (known == users->len)
            return true;
        crane_client_release_results(client);
    }
    return fail(error, "the controller does not take the uids from %d on", WORKLOAD_FIRST_UID);
}

bool site_add_accounts(const struct bench *bench, CraneClient *client, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    ChangeAccounts change = CHANGE_ACCOUNTS__INIT;
    AccountEdit *qos = add_edit(&change, ACCOUNT_EDIT__ENTITY__QOS, arena);
    arena_append(arena, qos->filter, qos_names, "high");
    qos->qos->priority = 10;
    arena_append(arena, qos, qos_fields, field_named(&qos__descriptor, "priority"));
    add_limit(qos, LIMIT__SCOPE__PER_USER, "gres/gpu", 16, arena);
    for (unsigned number = 0; number < WORKLOAD_ACCOUNTS; number++)
        add_account(&change, number, bench->workload->nodes, arena);
    const AccountResults *results = crane_change_accounts(client, &change, error);
    return results && (!results->refusal || fail(error, "%s", results->detail)) &&
           await_uids(client, error);
}
