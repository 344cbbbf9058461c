/* The keys that follow NodeName, PartitionName and their like, and those of the side files.
 * An abbreviation means the first row that it fits. */
#include "compat/slurm/conf/keys.h"

#include <glib.h>

#define CPU_BIND WORDS(.needless = "none,off")

// clang-format off
static const struct conf_key node_keys[] = {
    HONOURED("NodeAddr", TEXT, .field = "address"),
    HONOURED("NodeHostname", TEXT, .field = "host"),
    UNSUPPORTED("BcastAddr", TEXT),
    HONOURED("Boards", U16, .fallback = "1"),
    HONOURED("Comment", TEXT, .field = "comment"),
    HONOURED("CoreSpecCount", U16),
    HONOURED("CoresPerSocket", U16, .fallback = "1"),
    UNSUPPORTED("CpuBind", TEXT, CPU_BIND),
    HONOURED("CPUs", U16),
    HONOURED("CpuSpecList", TEXT),
    HONOURED("Extra", TEXT, .field = "extra"),
    HONOURED("Features", TEXT, .field = "features"),
    HONOURED("ActiveFeatures", TEXT, .field = "active_features"),
    HONOURED("Gres", TEXT),
    HONOURED("MemSpecLimit", U64),
    HONOURED("Port", TEXT),
    HONOURED("RealMemory", U64, .fallback = "1"),
    HONOURED("Reason", TEXT),
    UNSUPPORTED("RestrictedCoresPerGPU", U16, .fallback = "0"),
    HONOURED("Sockets", U16),
    HONOURED("SocketsPerBoard", U16),
    HONOURED("State", TEXT, .fallback = "UNKNOWN"),
    HONOURED("ThreadsPerCore", U16, .fallback = "1"),
    HONOURED("TmpDisk", U32),
    UNSUPPORTED("Topology", TEXT),
    UNSUPPORTED("TRESWeights", TEXT),
    HONOURED("Weight", U32, .fallback = "1", .field = "weight"),
    ALIAS("AvailableFeatures", "Features"),
    ALIAS("Feature", "Features"),
    ALIAS("Procs", "CPUs"),
};

static const struct conf_key down_node_keys[] = {
    HONOURED("Reason", TEXT, .fallback = "Set in slurm.conf"),
    HONOURED("State", TEXT, .fallback = "DOWN"),
};

static const struct conf_key node_set_keys[] = {
    HONOURED("Feature", TEXT),
    HONOURED("Nodes", TEXT),
};

/* The line is reported once, by FrontendName. */
static const struct conf_key front_end_keys[] = {
    NEEDLESS("AllowGroups", TEXT),
    NEEDLESS("AllowUsers", TEXT),
    NEEDLESS("DenyGroups", TEXT),
    NEEDLESS("DenyUsers", TEXT),
    NEEDLESS("FrontendAddr", TEXT),
    NEEDLESS("Port", TEXT),
    NEEDLESS("Reason", TEXT),
    NEEDLESS("State", TEXT),
};

/* Rows are applied in this order, so a later one of two that set the same field wins. A key with
 * no field, and no rule in update.c, is stored in the annex. */
static const struct conf_key partition_keys[] = {
    HONOURED("AllowGroups", TEXT, .fallback = "ALL", .field = "allow_groups"),
    HONOURED("AllowAccounts", TEXT, .fallback = "ALL", .field = "allow_accounts"),
    HONOURED("AllowQos", TEXT, .fallback = "ALL", .field = "allow_qos"),
    HONOURED("AllocNodes", TEXT, .fallback = "ALL", .field = "submit_hosts"),
    HONOURED("Alternate", TEXT, .field = "alternate"),
    UNSUPPORTED("CpuBind", TEXT, CPU_BIND),
    HONOURED("Default", BOOL, .field = "is_default"),
    HONOURED("DefaultTime", DURATION),
    HONOURED("DefCpuPerGPU", U32, .fallback = "UNLIMITED", .field = "default_cpus_per_gpu"),
    HONOURED("DefMemPerCPU", U64),
    HONOURED("DefMemPerGPU", U64, .fallback = "UNLIMITED", .field = "default_memory_per_gpu"),
    HONOURED("DefMemPerNode", U64),
    HONOURED("DenyAccounts", TEXT, .field = "deny_accounts"),
    HONOURED("DenyQos", TEXT, .field = "deny_qos"),
    HONOURED("DisableRootJobs", BOOL, .field = "refuse_root"),
    HONOURED("ExclusiveUser", BOOL, .field = "exclusive_user"),
    HONOURED("ExclusiveTopo", BOOL, .fallback = "NO"),
    HONOURED("GraceTime", U32, .fallback = "0"),
    HONOURED("Hidden", BOOL, .field = "hidden"),
    HONOURED("LLN", BOOL, .field = "least_loaded_first"),
    HONOURED("MaxTime", DURATION, .fallback = "UNLIMITED", .field = "max_time"),
    HONOURED("MaxCPUsPerNode", U32, .fallback = "UNLIMITED", .field = "max_cpus_per_node"),
    UNSUPPORTED("MaxCPUsPerSocket", U32, .fallback = "UNLIMITED"),
    HONOURED("MaxMemPerCPU", U64),
    HONOURED("MaxMemPerNode", U64),
    HONOURED("MaxNodes", U32, .fallback = "UNLIMITED", .field = "max_nodes"),
    HONOURED("MinNodes", U32, .field = "min_nodes"),
    HONOURED("Nodes", TEXT, .field = "nodes"),
    HONOURED("OverSubscribe", TEXT, .fallback = "NO",
        WORDS(.known = "NO,YES,FORCE,EXCLUSIVE",
              .refusal = "Bad value \"{value}\" for OverSubscribe")),
    HONOURED("OverTimeLimit", U16),
    HONOURED("PowerDownOnIdle", BOOL, .fallback = "NO"),
    UNSUPPORTED("PreemptMode", TEXT,
        WORDS(.honoured = "OFF,CLUSTER,CANCEL,REQUEUE,SUSPEND", .needless = "GANG",
              .known = "GANG,WITHIN,OFF,CLUSTER,CANCEL,REQUEUE,SUSPEND",
              .refusal = "Bad value \"{value}\" for PreemptMode")),
    HONOURED("Priority", U16),
    HONOURED("PriorityJobFactor", U16, .field = "priority_factor"),
    HONOURED("PriorityTier", U16, .field = "tier"),
    HONOURED("QOS", TEXT, .field = "qos"),
    HONOURED("ReqResv", BOOL, .field = "needs_reservation"),
    HONOURED("ResumeTimeout", U16),
    HONOURED("RootOnly", BOOL, .field = "root_only"),
    HONOURED("State", TEXT, .field = "state",
        WORDS(.known = "UP,DOWN,DRAIN,INACTIVE", .refusal = "Bad value \"{value}\" for State")),
    UNSUPPORTED("SelectTypeParameters", TEXT, .fallback = "NONE",
        WORDS(.known = "CR_CORE,CR_CORE_MEMORY,CR_SOCKET,CR_SOCKET_MEMORY",
              .refusal = "Bad value for SelectTypeParameters: {value}")),
    HONOURED("SuspendTime", TEXT, WORDS(.needless = "-1,INFINITE,NONE")),
    HONOURED("SuspendTimeout", U16),
    UNSUPPORTED("Topology", TEXT),
    HONOURED("TRESBillingWeights", TEXT, .is_weights = true),
    ALIAS("Shared", "OverSubscribe"),
};

/* Any of these may start a line of gres.conf, and be followed by the others. */
#define GRES .repeats = true, .record = &conf_gres_keys
static const struct conf_key gres_keys[] = {
    UNSUPPORTED("AutoDetect", TEXT, GRES, WORDS(.honoured = "nvml,off")),
    HONOURED("Cores", TEXT, GRES),
    HONOURED("Count", TEXT, GRES),
    HONOURED("File", TEXT, GRES),
    UNSUPPORTED("Flags", TEXT, GRES,
        WORDS(.honoured = "explicit,one_sharing,all_sharing,no_gpu_env,nvidia_gpu_env,amd_gpu_env,"
                          "intel_gpu_env,opencl_env,ascend_npu_env,cambricon_mlu_env,"
                          "kunlunxin_xpu_env",
              .needless = "CountOnly")),
    HONOURED("Ids", TEXT, GRES),
    HONOURED("Links", TEXT, GRES),
    HONOURED("MultipleFiles", TEXT, GRES),
    HONOURED("Name", TEXT, GRES),
    HONOURED("NodeName", TEXT, GRES),
    HONOURED("Type", TEXT, GRES),
    ALIAS("CPUs", "Cores"),
    ALIAS("Files", "File"),
    ALIAS("Link", "Links"),
};

static const struct conf_key cgroup_keys[] = {
    HONOURED("AllowedRAMSpace", TEXT, .fallback = "100"),
    HONOURED("AllowedSwapSpace", TEXT, .fallback = "0"),
    NEEDLESS("CgroupMountpoint", TEXT),
    HONOURED("CgroupPlugin", TEXT, .fallback = "autodetect",
        WORDS(.plugin = "cgroup/", .known = "autodetect,disabled,v1,v2",
              .refusal = "CgroupPlugin must be autodetect, cgroup/v1, cgroup/v2 or disabled")),
    NEEDLESS("CgroupSlice", TEXT),
    HONOURED("ConstrainCores", BOOL),
    HONOURED("ConstrainDevices", BOOL),
    HONOURED("ConstrainRAMSpace", BOOL),
    HONOURED("ConstrainSwapSpace", BOOL),
    UNSUPPORTED("EnableControllers", BOOL, .fallback = "no"),
    UNSUPPORTED("EnableExtraControllers", TEXT),
    NEEDLESS("IgnoreSystemd", BOOL),
    NEEDLESS("IgnoreSystemdOnFailure", BOOL),
    HONOURED("MaxRAMPercent", TEXT, .fallback = "100"),
    HONOURED("MaxSwapPercent", TEXT, .fallback = "100"),
    UNSUPPORTED("MemoryLimitEnforcement", BOOL, .fallback = "no"),
    UNSUPPORTED("MemoryLimitThreshold", TEXT),
    HONOURED("MemorySwappiness", U64),
    HONOURED("MinRAMSpace", TEXT, .fallback = "30"),
    NEEDLESS("SignalChildrenProcesses", BOOL),
    NEEDLESS("SystemdTimeout", U64),
    /* Slurm has removed these. */
    NEEDLESS("AllowedDevicesFile", TEXT),
    NEEDLESS("AllowedKmemSpace", TEXT),
    NEEDLESS("CgroupAutomount", BOOL),
    NEEDLESS("CgroupReleaseAgentDir", TEXT),
    NEEDLESS("ConstrainKmemSpace", BOOL, .fallback = "no"),
    NEEDLESS("MaxKmemPercent", TEXT),
    NEEDLESS("MinKmemSpace", TEXT),
    HONOURED("TaskAffinity", BOOL, .fallback = "no"),
};

static const struct conf_key switch_keys[] = {
    HONOURED("LinkSpeed", U32, .fallback = "1"),
    HONOURED("Nodes", TEXT),
    HONOURED("Switches", TEXT),
};
static const struct conf_table switch_table = {switch_keys, G_N_ELEMENTS(switch_keys)};

static const struct conf_key block_keys[] = {
    HONOURED("Nodes", TEXT),
};
static const struct conf_table block_table = {block_keys, G_N_ELEMENTS(block_keys)};

static const struct conf_key topology_keys[] = {
    HONOURED("BlockName", TEXT, .repeats = true, .record = &block_table),
    HONOURED("BlockSizes", TEXT),
    HONOURED("SwitchName", TEXT, .repeats = true, .record = &switch_table),
};

static const struct conf_key side_keys[] = {
    HONOURED("Side", TEXT),
};
static const struct conf_table side_table = {side_keys, G_N_ELEMENTS(side_keys)};

static const struct conf_key namespace_keys[] = {
    HONOURED("Account", TEXT),
    HONOURED("Partition", TEXT),
    HONOURED("QOS", TEXT),
    HONOURED("User", TEXT),
};
static const struct conf_table namespace_table = {namespace_keys, G_N_ELEMENTS(namespace_keys)};

static const struct conf_key resource_keys[] = {
    HONOURED("Gres", TEXT),
};
static const struct conf_table resource_table = {resource_keys, G_N_ELEMENTS(resource_keys)};

static const struct conf_key kubernetes_keys[] = {
    HONOURED("Balance", BOOL, .fallback = "no"),
    HONOURED("CAFile", TEXT),
    HONOURED("Certificate", TEXT),
    HONOURED("IdleTime", U32, .fallback = "300", .unit = "sec"),
    HONOURED("MaxGrace", U32, .fallback = "120", .unit = "sec"),
    HONOURED("MinCraneNodes", U32, .fallback = "0"),
    HONOURED("MinKubernetesNodes", U32, .fallback = "0"),
    HONOURED("Namespace", TEXT, .repeats = true, .record = &namespace_table),
    HONOURED("Nodes", TEXT, .repeats = true, .record = &side_table),
    HONOURED("PageSize", U16, .fallback = "500"),
    HONOURED("PrivateKey", TEXT),
    HONOURED("Resource", TEXT, .repeats = true, .record = &resource_table),
    HONOURED("SchedulerName", TEXT, .fallback = "crane"),
    HONOURED("Server", TEXT),
    HONOURED("StayTime", U32, .fallback = "900", .unit = "sec"),
    HONOURED("TokenFile", TEXT),
    HONOURED("WaitTime", U32, .fallback = "60", .unit = "sec"),
};

static const struct conf_key crane_keys[] = {
    HONOURED("MaxSupervisors", U32),
    HONOURED("AccountingBacklog", TEXT),
    HONOURED("AllLimits", BOOL),
    HONOURED("CoschedulingMatrix", TEXT),
    HONOURED("CoschedulingSlowdown", TEXT, .fallback = "1.2"),
    HONOURED("ContainerCgroupParent", TEXT),
    HONOURED("ContainerDevices", TEXT, .fallback = "/dev/fuse,/dev/infiniband,/dev/kfd,/dev/nvidiactl,/dev/nvidia-uvm*"),
    HONOURED("ContainerHandler", TEXT),
    HONOURED("ContainerMountHome", BOOL),
    HONOURED("ContainerMounts", TEXT),
    HONOURED("ContainerNetwork", TEXT, .fallback = "host"),
    HONOURED("ContainerNetworkDir", TEXT, .fallback = "networks"),
    HONOURED("ContainerPluginDirs", TEXT, .fallback = "/opt/cni/bin,/usr/lib/cni,/usr/libexec/cni"),
    HONOURED("ContainerRuntime", TEXT, .fallback = "/run/containerd/containerd.sock"),
    HONOURED("ContainerSharedImages", TEXT),
    HONOURED("DetectHardware", BOOL),
    HONOURED("Etcd", TEXT),
    HONOURED("EtcdCAFile", TEXT),
    HONOURED("EtcdCertificate", TEXT),
    HONOURED("EtcdPrefix", TEXT),
    HONOURED("EtcdPrivateKey", TEXT),
    HONOURED("EtcdTail", TEXT),
    HONOURED("FailoverAfter", U16),
    HONOURED("MetricsListen", TEXT),
    HONOURED("Molding", BOOL),
    HONOURED("MoldingEfficiency", U16),
    HONOURED("MoldingSerialPercent", U16, .fallback = "10"),
    HONOURED("PauseCutOffJobs", BOOL),
    HONOURED("RestrictOwners", BOOL),
    HONOURED("Personal", BOOL),
    HONOURED("PersonalNetwork", BOOL),
    HONOURED("PolicyPlugin", TEXT),
    HONOURED("PolicyPluginTimeout", U16),
    HONOURED("Port", U16),
    HONOURED("PowerForecast", BOOL),
    HONOURED("PowerReserve", U16),
    HONOURED("PowerWarmNodes", U16),
    HONOURED("Prediction", BOOL),
    HONOURED("PredictionPatience", DURATION),
    HONOURED("PredictorKey", TEXT),
    HONOURED("PredictorModel", TEXT),
    HONOURED("PredictorProgram", TEXT),
    HONOURED("PredictorTimeout", U16),
    HONOURED("PredictorURL", TEXT),
    HONOURED("RestCertificate", TEXT),
    HONOURED("RestListen", TEXT),
    HONOURED("RestPrivateKey", TEXT),
    HONOURED("RestSocket", TEXT),
    HONOURED("RunDir", TEXT),
    HONOURED("SchedulingPolicy", TEXT),
    HONOURED("ScowListen", TEXT),
    HONOURED("ScowNetworks", TEXT),
    HONOURED("ScowUsers", TEXT),
    HONOURED("SlurmPorts", BOOL),
    HONOURED("SnapshotAfter", TEXT),
    HONOURED("UserRequestRate", U32),
    HONOURED("VaultAddress", TEXT),
    HONOURED("VaultCAFile", TEXT),
    HONOURED("VaultTokenFile", TEXT),
    HONOURED("WebCertificate", TEXT),
    HONOURED("WebListen", TEXT),
    HONOURED("WebPrivateKey", TEXT),
    HONOURED("WebURL", TEXT),
};
// clang-format on

const struct conf_table conf_node_keys = {node_keys, G_N_ELEMENTS(node_keys)};
const struct conf_table conf_down_node_keys = {down_node_keys, G_N_ELEMENTS(down_node_keys)};
const struct conf_table conf_node_set_keys = {node_set_keys, G_N_ELEMENTS(node_set_keys)};
const struct conf_table conf_front_end_keys = {front_end_keys, G_N_ELEMENTS(front_end_keys)};
const struct conf_table conf_partition_keys = {partition_keys, G_N_ELEMENTS(partition_keys)};
const struct conf_table conf_gres_keys = {gres_keys, G_N_ELEMENTS(gres_keys)};
const struct conf_table conf_cgroup_keys = {cgroup_keys, G_N_ELEMENTS(cgroup_keys)};
const struct conf_table conf_topology_keys = {topology_keys, G_N_ELEMENTS(topology_keys)};
const struct conf_table conf_kubernetes_keys = {kubernetes_keys, G_N_ELEMENTS(kubernetes_keys)};
const struct conf_table conf_crane_keys = {crane_keys, G_N_ELEMENTS(crane_keys)};
