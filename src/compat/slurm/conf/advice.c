#include "compat/slurm/conf/advice.h"

#include <string.h>

#define OUT_OF_SCOPE(what) what " is out of scope for now: "

/* The first row that has the key, and the word if it names any, applies. */
static const struct row {
    const char *keys, *words; /* as in struct conf_words */
    enum conf_support support;
    bool protects;
    const char *text;
} rows[] = {
#define NEEDLESS_AS(keys, words, text)          \
    {                                           \
        keys, words, CONF_NEEDLESS, false, text \
    }
#define LACKING(keys, words, text)                 \
    {                                              \
        keys, words, CONF_UNSUPPORTED, false, text \
    }
#define PROTECTING(keys, words, text)             \
    {                                             \
        keys, words, CONF_UNSUPPORTED, true, text \
    }
    // clang-format off
    LACKING("AuthType,CredType", "slurm", OUT_OF_SCOPE("auth/slurm") "Crane uses MUNGE. Install munge "
        "on every machine, run mungekey on one, copy /etc/munge/munge.key to all (owner munge, mode "
        "0400), start munged on each, and set AuthType=auth/munge and CredType=cred/munge"),
    LACKING("AuthType", NULL, "Crane always authenticates with MUNGE: run munged on every machine, "
        "with one key"),
    LACKING("PlugStackConfig", NULL, OUT_OF_SCOPE("SPANK") "the file is read only to name its plug-ins"),
    LACKING("CliFilter*", NULL, OUT_OF_SCOPE("cli_filter") "move its rules to job_submit.lua"),
    LACKING("Federation*,AccountingStorageExternalHost", NULL,
        OUT_OF_SCOPE("federation") "each cluster stands alone"),
    LACKING("BurstBuffer*", NULL,
        OUT_OF_SCOPE("a burst buffer") "stage data in a Prolog and an Epilog, or in the job"),
    LACKING("LicenseParameters,AllResourcesAbsolute", NULL,
        OUT_OF_SCOPE("a remote licence") "give this cluster's share in Licenses"),
    PROTECTING("JobSubmitPlugins", NULL, "write its rules in job_submit.lua, and name only lua"),
    PROTECTING("MCSPlugin", NULL, "users of different labels would share nodes and see each other's "
        "jobs: use ExclusiveUser=YES and PrivateData, and remove it"),
    PROTECTING("JobContainerType", NULL, "jobs would not be kept apart: use job_container/tmpfs"),
    PROTECTING("PrivateData", NULL, "this would not be hidden: remove the word"),
    PROTECTING("CommunicationParameters", "NoInAddrAny,NoCtldInAddrAny",
        "Crane listens on every interface: close the others with a firewall, and remove the word"),
    PROTECTING("TLSType", NULL, "Slurm's ports would carry plain text, though Crane's own never do: "
        "set SlurmPorts=NO in crane.conf or accept that, and remove it"),
    PROTECTING("DisableCoordDBD", NULL,
        "coordinators could change accounts: delete them with sacctmgr, and remove it"),
    PROTECTING("FrontendName", NULL, "jobs would run on the nodes themselves, and for every user: "
        "put its rules in AllowGroups of the partitions, and remove the line"),
    LACKING("AcctGatherEnergyType", NULL, "use acct_gather_energy/rapl, which counts processors and "
        "memory, and acct_gather_energy/gpu, or do without figures of energy"),
    LACKING("AcctGather*", NULL, "these figures are not gathered: use the site's own monitoring"),
    LACKING("CpuFreq*,GpuFreqDef", NULL, "frequencies are left as they are: set them in a Prolog"),
    LACKING("SwitchType,SwitchParameters", NULL,
        "nothing sets up the fabric for a job: do that in a Prolog, or stay with Slurm"),
    LACKING("PrologTimeout,EpilogTimeout", NULL, "use PrologEpilogTimeout, which limits both"),
    LACKING("MpiDefault", NULL, "use pmix or pmi2: see srun --mpi=list"),
    LACKING("NodeFeaturesPlugins", NULL, "features change only by scontrol update"),
    LACKING("SallocDefaultCommand", NULL, "use LaunchParameters=use_interactive_step"),
    LACKING("SbcastParameters", NULL, "it is now called BcastParameters"),
    LACKING("SrunPortRange", NULL, "Crane's srun only connects out, to SlurmdPort of the nodes"),
    LACKING("DefaultStorage*", NULL, "name the database in slurmdbd.conf"),
    LACKING("FastSchedule", NULL,
        "nodes have what their lines say: or set DetectHardware=YES in crane.conf"),
    LACKING("Topology", NULL, "there is one topology, in topology.conf"),
    LACKING("StoragePassScript", NULL, "use StoragePass=file:PATH"),
    LACKING("Purge*,JobPurge,StepPurge", NULL, "nothing is purged by it: use a Purge...After key"),
    NEEDLESS_AS("AccountingStorageType", "mysql,filetxt",
        "cranedbd keeps the history, in the database of slurmdbd.conf or else in SQLite"),
    NEEDLESS_AS("AccountingStorageLoc,AccountingStoragePass,AccountingStorageUser", NULL,
        "only cranedbd opens the database, as slurmdbd.conf says"),
    NEEDLESS_AS("ConstrainKmemSpace,AllowedKmemSpace,MaxKmemPercent,MinKmemSpace", NULL,
        "a job's kernel memory counts within its limit, and Linux has dropped the separate one"),
    NEEDLESS_AS("JobAcctGatherParams", NULL, "memory is the kernel's own peak, and is not sampled"),
    NEEDLESS_AS("JobAcctGatherType,ProctrackType", NULL,
        "each job's supervisor follows all of its processes"),
    NEEDLESS_AS("MpiParams", NULL, "only Cray's own PMI uses them, and Crane has PMI-2 and PMIx"),
    NEEDLESS_AS("JobAcctGatherFrequency", NULL, "energy is read as each run starts and ends"),
    NEEDLESS_AS("SchedulerParameters", "salloc_wait_nodes,sbatch_wait_nodes",
        "a job always waits until all its nodes are up"),
    NEEDLESS_AS("SchedulerParameters", NULL, "Crane schedules at each event, and not on a timer"),
    // clang-format on
};

static const struct row *find_row(const struct conf_key *key, struct conf_word word,
                                  enum conf_support support)
{
    struct conf_word name = {key->name, strlen(key->name)};
    for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        if (row->support == support && conf_word_is_in(name, row->keys) &&
            (!row->words || conf_word_is_in(conf_word_bare(key, word), row->words)))
            return row;
    }
    return NULL;
}

struct conf_advice conf_advise(Arena *arena, const struct conf_key *key, struct conf_word word,
                               enum conf_support support)
{
    const struct row *row = find_row(key, word, support);
    const char *guess =
        support == CONF_UNSUPPORTED && word.length
            ? conf_suggest_word(arena, key, arena_strndup(arena, word.text, word.length))
            : NULL;
    const char *usual = support == CONF_HONOURED ? ""
                        : support == CONF_NEEDLESS
                            ? "Crane works as well without it, and it may stay"
                            : "it has no effect: see that you can do without it";
    return (struct conf_advice){guess ? guess : row ? row->text : usual, row && row->protects};
}
