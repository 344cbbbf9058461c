/* Slurm's and LSF's files of configuration, and those of sacctmgr. */
#include <string.h>

#include "compat/lsf/conf/assignments.h"
#include "compat/lsf/migrate/migrate.h"
#include "compat/slurm/accounts/sacctmgr/file_line.h"
#include "compat/slurm/conf/dbd.h"
#include "compat/slurm/conf/keys.h"
#include "compat/slurm/conf/update.h"
#include "fuzz.h"

#define HEAD "ClusterName=c\nSlurmctldHost=h\n"
#define NODES "NodeName=n[1-4] CPUs=4 RealMemory=900 Gres=gpu:a:2\nGresTypes=gpu\n"
#define VALUES "..1\f..4294967296\f..1-2:3\f..a,b=1\f..YES:2\f..UNLIMITED\f..n[1-2]"
#define LSF_HOSTS "Begin Host\nHOSTNAME server RESOURCES\nn[1-3] 1 (big)\nn4 0 ()\nEnd Host\n"

static const char *write_text(const struct input *in, const char *name, const char *text)
{
    return fuzz_write(in, name, text, strlen(text));
}

static void slurm_conf(const struct input *in)
{
    slurm_conf_read(in->arena, fuzz_write(in, "slurm.conf", in->text, in->size), NULL, in->error);
}

static void read_beside(const struct input *in, const char *name, const char *conf)
{
    fuzz_write(in, name, in->text, in->size);
    slurm_conf_read(in->arena, write_text(in, "slurm.conf", conf), NULL, in->error);
}

/* Mutations would seldom spell a key's name. */
static void read_any_key(const struct input *in, const struct conf_table *table, const char *start)
{
    size_t row;
    const char *value = fuzz_choose(in, table->count, &row);
    const char *text =
        arena_printf(in->arena, HEAD NODES "%s%s=%s", start, table->keys[row].name, value);
    slurm_conf_read(in->arena, write_text(in, "slurm.conf", text), NULL, in->error);
}

static void any_key(const struct input *in)
{
    read_any_key(in, &conf_cluster_keys, "");
}

static void any_key_of_a_node(const struct input *in)
{
    read_any_key(in, &conf_node_keys, "NodeName=m[1-2] ");
}

static void any_key_of_a_partition(const struct input *in)
{
    read_any_key(in, &conf_partition_keys, "PartitionName=p ");
}

static void gres_conf(const struct input *in)
{
    read_beside(in, "gres.conf", HEAD NODES);
}

static void container_conf(const struct input *in)
{
    read_beside(in, "job_container.conf", HEAD NODES "JobContainerType=job_container/tmpfs");
}

static void tree_conf(const struct input *in)
{
    read_beside(in, "topology.conf", HEAD NODES "TopologyPlugin=topology/tree");
}

static void block_conf(const struct input *in)
{
    read_beside(in, "topology.conf", HEAD NODES "TopologyPlugin=topology/block");
}

static void cgroup_conf(const struct input *in)
{
    read_beside(in, "cgroup.conf", HEAD NODES "TaskPlugin=task/cgroup");
}

static void crane_conf(const struct input *in)
{
    read_beside(in, "crane.conf", HEAD NODES);
}

static void matrix(const struct input *in)
{
    write_text(in, "crane.conf", "CoschedulingMatrix=matrix\n");
    read_beside(in, "matrix", HEAD NODES);
}

static void slurmdbd_conf(const struct input *in)
{
    fuzz_write(in, "slurmdbd.conf", in->text, in->size);
    slurm_dbd_conf_load(in->arena, write_text(in, "slurm.conf", HEAD), NULL, in->error);
}

static void scontrol_word(const struct input *in)
{
    size_t length = strcspn(in->text, "=");
    const char *key = arena_strndup(in->arena, in->text, length);
    const char *value = in->text + length + (in->text[length] == '=');
    uint64_t fields = 0;
    slurm_partition_update(in->arena, slurm_partition_create(in->arena, "p"), key, value, &fields,
                           NULL);
    slurm_node_update(in->arena, arena_message(in->arena, &node_config__descriptor), key, value,
                      &fields, NULL);
}

static void sacctmgr_line(const struct input *in)
{
    file_line_parse(in->arena, in->text, &(struct file_line){0}, in->error);
}

static void lsf_conf(const struct input *in)
{
    lsf_read_assignments(in->arena, fuzz_write(in, "lsf.conf", in->text, in->size),
                         &(struct lsf_assignments){0}, in->error);
}

/* The same text stands for each file, since each passes over the others' sections. */
static void lsf_site(const struct input *in)
{
    static const char *const names[] = {"lsf.cluster.c", "lsb.hosts",  "lsb.users",
                                        "lsb.queues",    "lsb.params", "lsb.resources"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        bool needs_hosts = !i && !strstr(in->text, "HOSTNAME");
        write_text(in, names[i], needs_hosts ? LSF_HOSTS : in->text);
    }
    lsf_migrate(in->arena, &(struct migration){.source = fuzz_dir()}, in->error);
}

const struct parser configuration_parsers[] = {
    {slurm_conf,
     .seeds = HEAD NODES
     "PartitionName=p Nodes=ALL Default=YES MaxTime=1-0 OverSubscribe=FORCE:2 "
     "TRESBillingWeights=\"CPU=1,Mem=1G\"\nDownNodes=n1 Reason=\"a b\"\nNodeSet=s Nodes=n2\f" HEAD
     "NodeName=DEFAULT Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 Features=a,b\\\n Weight=3\n"
     "NodeName=a[1-2] NodeAddr=b[1-2] Port=[7-8] CpuSpecList=0-1 # why\r\nLicenses=x:2,y\f" HEAD
     "SchedulerParameters=bf_window=9,defer\nPreemptType=preempt/qos\nPreemptMode=SUSPEND,GANG\n"
     "PriorityType=priority/multifactor\nPriorityWeightTRES=cpu=1\nSlurmctldPort=1-2\nInclude "
     "x\f" HEAD "SuspendTime=9\nSuspendExcNodes=n[1-2]:1,n3\nSuspendExcStates=down\nProlog=p/"
     "*\nSlurmctldParameters=enable_configless"},
    {gres_conf, .seeds = "NodeName=n[1-2] Name=gpu Type=a File=/dev/g[0-1] Cores=0-1 Links=-1,1\n"
                         "\fAutoDetect=off\nName=gpu Count=2 Flags=CountOnly"},
    {container_conf,
     .seeds = "AutoBasePath=true\nBasePath=/a/%n Dirs=/tmp,/b\nNodeName=n[1-2] BasePath=none"},
    {tree_conf, .seeds = "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\n"
                         "SwitchName=t Switches=a,b LinkSpeed=1"},
    {block_conf, .seeds = "BlockName=a Nodes=n[1-2]\nBlockName=b Nodes=n[3-4]\nBlockSizes=2,4"},
    {cgroup_conf, .seeds = "ConstrainRAMSpace=yes\nAllowedSwapSpace=1.5\nMinRAMSpace=30"},
    {crane_conf, .seeds = "SnapshotAfter=64M\nRestListen=:1\nPort=9\nAccountingBacklog=1G\n"
                          "VaultAddress=https://v:1\nVaultTokenFile=t"},
    {matrix, .seeds = "class alone a b\na 0.7 1 - # why\r\nb,1,1.25,1e0\n"},
    {slurmdbd_conf, .seeds = "StorageType=mysql\nStoragePass=file:/p\nPurgeJobAfter=3days\n"
                             "StorageParameters=SSL_KEY=k,SSL_CA=c\nMaxQueryTimeRange=1-0"},
    {scontrol_word, .seeds = "MaxTime=1:30\fOverSubscribe=YES:3\fGres=gpu:a:2,b:no_consume:4G"},
    {sacctmgr_line, .seeds = "Account - 'a':Description='it's':QOS+=b\fUser - $'a\\n\\x41':X=1 #"},
    {lsf_conf, .seeds = "A=\"b c\" # d\nBegin Parameters\nE = f \\\n g\nEnd Parameters\n"},
    {lsf_site,
     .seeds = LSF_HOSTS
     "Begin ResourceMap\nRESOURCENAME LOCATION\nvcs (3@[all])\nEnd ResourceMap\f"
     "Begin HostGroup\nGROUP_NAME GROUP_MEMBER\ng (n* ~n1)\nEnd HostGroup\f"
     "Begin UserGroup\nGROUP_NAME GROUP_MEMBER USER_SHARES\nu (a b) ([a, 2])\nEnd UserGroup\f"
     "Begin Queue\nQUEUE_NAME = a\nHOSTS = n1+2\nRUNLIMIT = 5 1:00\nTASKLIMIT = 1 2 4\n"
     "#if time(8:00-9:00)\nPRIORITY=2\n#endif\nPREEMPTION = PREEMPTIVE[a]\nEnd Queue\f"
     "Begin Limit\nPER_USER QUEUES SLOTS RESOURCE\nall a 4 [vcs,1]\nEnd Limit\n"},
    {any_key, .seeds = VALUES},
    {any_key_of_a_node, .seeds = VALUES},
    {any_key_of_a_partition, .seeds = VALUES},
    {0},
};
