/* A cluster in one thread, whose every choice comes from a seed.
 *
 * The controller is the real one: server, policy, state, journal and snapshots. What is below it is
 * replaced when this is linked: links (network.c), the disk's guarantees (disk.c), and clocks,
 * threads and processes (machine.c). Agents and commands are models of their protocols. */
#pragma once

#include "ctld/server/types.h"

enum {
    NODES = 3,
    NODE_CPUS = 2,
    COMMANDS = 3,
};

/* To show that the checks can fail. */
enum planted_bug {
    NO_BUG,
    REPLY_BEFORE_SYNC,
    NO_SYNC,
    NO_DIRECTORY_SYNC,
    RETRY_WITH_NEW_ID,
};

/* One end of a connection that is not the controller's. */
struct party {
    struct link *link; /* NULL while it has none */
    void (*receive)(struct party *party, const struct frame *frame);
};

struct model_run {
    RunKey key;
    bool is_running;
    bool is_given_up; /* the controller has declared its node down */
    Outcome outcome;
    size_t wish;
};

struct model_agent {
    struct party party;
    char *name;
    GArray *runs; /* until they are forgotten */
    unsigned boots;
    bool is_welcome;
    bool is_cut_off;
    bool was_declared_down; /* since its last hello */
};

/* What a command has asked for, and what has been seen of it. */
struct wish {
    uint64_t request_id;
    uint32_t job; /* 0 until it is acknowledged */
    bool may_be_cancelled;
    bool is_cancelled; /* as was acknowledged */
    bool is_concluded; /* its agent has been told to forget a run that succeeded */
    unsigned successes;
    uint64_t attempts_started; /* a bit for each */
};

struct model_command {
    struct party party;
    gssize wish; /* that it is working on, or -1 */
    bool cancels;
};

struct world {
    GRand *random;
    enum planted_bug bug;
    char *violation; /* the first */
    bool is_calm;    /* no more faults are made */
    int64_t now_ms;
    const char *dir;
    struct server *server; /* NULL while the controller is down */
    bool has_crashed;      /* what it still does reaches neither the disk nor the network */
    struct model_agent agents[NODES];
    struct model_command commands[COMMANDS];
    GArray *wishes;
};

extern struct world world;

/* Faults that were made, in all seeds. */
extern struct tally {
    unsigned long kills, power_cuts, torn_files, failed_writes, failed_syncs, full_disks, cuts,
        repeats, reboots, snapshots, jobs;
} tally;

static inline int pick(int count)
{
    return g_rand_int_range(world.random, 0, count);
}

static inline bool fault_in(int chances)
{
    return !world.is_calm && pick(chances) == 0;
}

static inline struct wish *wish_at(size_t index)
{
    return &g_array_index(world.wishes, struct wish, index);
}

G_GNUC_PRINTF(1, 2) void violate(const char *format, ...);

/* network.c */
void network_connect(struct party *party);
void network_hang_up(struct party *party); /* the controller learns of it later, if ever */
void network_send(struct party *party, enum frame_kind kind, uint32_t tag, const void *message);
bool network_deliver_one(void);
void network_cut_one(void);
void network_lose_controller(void);
void network_clear(void);

/* disk.c */
void disk_init(void);
void disk_clear(void);
void disk_crash(void);   /* at this very moment */
void disk_recover(void); /* once the dead controller has been freed */
void disk_set_full(bool is_full);

/* machine.c */
void machine_commit(void); /* lets the journal's thread run */

/* agent.c */
void agent_init(struct model_agent *agent, char *name);
void agent_act(struct model_agent *agent);
void agent_reboot(struct model_agent *agent);

/* command.c */
void command_init(struct model_command *command);
void command_act(struct model_command *command);
char *command_script(size_t wish); /* the caller frees it */

/* promises.c */
void promises_check(void);
bool promises_are_fulfilled(void);
