/* scontrol's commands: one row gives a command's abbreviations, its operands and its help. */
#include <limits.h>
#include <stdio.h>

#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/control/scontrol/scontrol.h"
#include "compat/slurm/syntax/number.h"

#define MANY UINT_MAX

struct command {
    const char *name;
    size_t least_letters;
    unsigned least_words, most_words;
    Verb *run;
    const char *operands;
    const char *help;    /* NULL hides the row */
    const char *lacking; /* in place of `run`: what Crane does not have */
};

/* The commands that stand for options. */
static bool command_option(Scontrol *scontrol, G_GNUC_UNUSED char **words)
{
    static const char *const names[] = {"all", "details", "hide", "oneliner", "quiet", "verbose"};
    const char *const *name = names;
    while (!abbreviates(scontrol->keyword, *name, 1))
        name++;
    scontrol->quiet &= !g_str_equal(*name, "verbose");
    cli_apply(&scontrol_options, scontrol, CLI_FROM_ARGUMENTS, *name, NULL);
    return true;
}

static bool command_cluster(Scontrol *scontrol, char **words)
{
    const char *name = cli_cluster_name(scontrol_cluster(scontrol));
    return !*words || abbreviates(*words, "all", 3) || !g_ascii_strcasecmp(*words, name) ||
           complain(scontrol, "No cluster '%s' known by database.", *words);
}

static bool command_exit(Scontrol *scontrol, G_GNUC_UNUSED char **words)
{
    scontrol->finished = true;
    return true;
}

static bool command_help(G_GNUC_UNUSED Scontrol *scontrol, G_GNUC_UNUSED char **words)
{
    scontrol_print_help();
    return true;
}

static bool command_version(G_GNUC_UNUSED Scontrol *scontrol, G_GNUC_UNUSED char **words)
{
    cli_print_version();
    return true;
}

static bool command_error_text(Scontrol *scontrol, char **words)
{
    if (!words[0] || words[1])
        return complain(scontrol, "one arguments required for keyword:%s", scontrol->keyword);
    const char *at = *words;
    uint32_t number;
    if (!slurm_number_scan32(&at, &number) || *at)
        return complain(scontrol, "numeric arguments required for keyword:%s", scontrol->keyword);
    puts(slurm_error_text((int)MIN(number, INT_MAX)));
    return true;
}

/* A word means the first row that it abbreviates. */
// clang-format off
static const struct command commands[] = {
    {"show", 3, 1, MANY, command_show, "ENTITY [ID]", .help =
     "show job, step, node, partition, licenses, config, hostnames, ..."},
    {"completing", 2, 0, 0, command_completing, "", .help = "show the jobs that are being ended"},
    {"update", 1, 0, MANY, command_update, "KEY=VALUE...", .help =
     "change what JobId, JobName, NodeName or PartitionName names"},
    {"create", 2, 0, MANY, command_create, "KEY=VALUE...", .help = "add nodes, a partition or a reservation"},
    {"details", 1, 0, 0, command_option, .help = NULL},
    {"delete", 3, 0, MANY, command_delete, "KEY=NAME", .help = "remove one of those"},
    {"hold", 4, 1, MANY, command_hold, "JOBS", .help = "keep jobs from starting"},
    {"uhold", 5, 1, MANY, command_user_hold, "JOBS", .help = "the same, but their owners may release them"},
    {"holdu", 5, 1, MANY, command_user_hold, .help = NULL},
    {"release", 3, 1, MANY, command_release, "JOBS", .help = "let held jobs start"},
    {"suspend", 2, 1, MANY, command_suspend, "JOBS", .help = "stop jobs' processes"},
    {"resume", 3, 1, MANY, command_resume, "JOBS", .help = "continue them"},
    {"requeue", 3, 1, MANY, command_requeue, "[Incomplete] JOBS", .help = "run jobs again"},
    {"requeuehold", 11, 1, MANY, command_requeue_held, "[Incomplete] JOBS", .help =
     "the same, once they are released"},
    {"top", 3, 1, MANY, command_top, "JOBS", .help = "put jobs ahead of their owner's others"},
    {"notify", 1, 2, MANY, command_notify, "JOB MESSAGE", .help = "write to a job's error file"},
    {"wait_job", 2, 1, 1, command_wait_job, "JOB", .help = "wait until a job has its nodes"},
    {"write", 5, 1, MANY, command_write, "batch_script JOB [FILE]", .help =
     "save a job's script; - is standard output"},
    {"write", 5, 1, MANY, command_write, "config [FILE]", .help = "save the present configuration"},
    {"listpids", 1, 0, 2, command_list_pids, "[JOB [NODE]]", .help = "list jobs' processes on this machine"},
    {"listjobs", 5, 0, 1, command_list_jobs, "[NODE]", .help = "list the jobs on this machine"},
    {"liststeps", 5, 0, 1, command_list_steps, "[NODE]", .help = "list their steps"},
    {"pidinfo", 3, 1, 1, command_pid_info, "PID", .help = "name the job of a process"},
    {"getaddrs", 4, 1, 1, command_get_addresses, "NODES", .help = "show nodes' addresses"},
    {"ping", 3, 0, 0, command_ping, "", .help = "say whether the controller answers"},
    {"reconfigure", 3, 0, 1, command_reconfigure, "", .help = "read the configuration again"},
    {"setdebug", 2, 1, 2, command_set_debug, "LEVEL [nodes=NODES]", .help = "set how much a daemon logs"},
    {"shutdown", 8, 0, 1, command_shutdown, "[slurmctld]", .help = "stop the daemons, or the controller alone"},
    {"takeover", 8, 0, 1, command_take_over, "[INDEX]", .help = "have a backup controller take the lead"},
    {"token", 3, 0, 2, command_token, "[lifespan=S] [username=U]", .help = "make a token for the REST API"},
    {"errnumstr", 2, 0, MANY, command_error_text, "NUMBER", .help = "give the text of an error"},
    {"version", 4, 0, 0, command_version, "", .help = "show the version"},
    {"help", 2, 0, 0, command_help, "", .help = "show this help"},
    {"exit", 2, 0, 0, command_exit, "", .help = "end the interactive mode"},
    {"quit", 4, 0, 0, command_exit, .help = NULL},
    {"all", 2, 0, 0, command_option, .help = NULL},
    {"hide", 2, 0, 0, command_option, .help = NULL},
    {"oneliner", 1, 0, 0, command_option, .help = NULL},
    {"quiet", 4, 0, 0, command_option, .help = NULL},
    {"verbose", 4, 0, 0, command_option, .help = NULL},
    {"cluster", 2, 0, 1, command_cluster, .help = NULL},
    {"abort", 5, .lacking = "aborting the controller: use shutdown"},
    {"reboot_nodes", 3, 0, 4, command_reboot, "[ASAP] [KEY=VALUE] NODES", .help =
     "reboot nodes once they are idle; the keys are nextstate and reason"},
    {"cancel_reboot", 3, 1, 1, command_cancel_reboot, "NODES", .help = "call that off"},
    {"fsdampeningfactor", 3, .lacking = "fair share"},
    {"power", 2, 2, 4, command_power, "up|down [asap|force] NODES", .help = "power nodes up or down"},
    {"schedloglevel", 3, .lacking = "a scheduler's log"},
    {"setdebugflags", 9, .lacking = "debug flags"},
};
// clang-format on

void scontrol_print_help(void)
{
    enum {
        HELP_COLUMN = 30
    };
    cli_print_help(&scontrol_options);
    puts("\nCommands, in any letter case and abbreviated at will:");
    for (const struct command *row = commands; row < commands + G_N_ELEMENTS(commands); row++) {
        g_autofree char *usage = g_strjoin(" ", row->name, row->operands, NULL);
        if (row->help)
            printf("  %-*s %s\n", HELP_COLUMN, usage, row->help);
    }
    puts(
        "\nThe interactive mode also takes all, details, hide, oneliner, quiet and verbose, which\n"
        "set those options, and !!, which repeats the last command.");
}

static const struct command *find_command(const char *word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (abbreviates(word, commands[i].name, commands[i].least_letters))
            return &commands[i];
    }
    return NULL;
}

bool scontrol_run(Scontrol *scontrol, char **words)
{
    scontrol->keyword = *words;
    const struct command *command = find_command(*words);
    if (!command)
        return complain(scontrol, "invalid keyword: %s", *words);
    if (command->lacking)
        return complain_of_lack(scontrol, command->lacking);
    unsigned count = g_strv_length(words + 1);
    if (count < command->least_words || count > command->most_words)
        return complain(scontrol, "too %s arguments for keyword:%s",
                        count < command->least_words ? "few" : "many", *words);
    char *dumped[] = {words[0], words[1], NULL};
    scontrol->dump.command = arena_memdup(scontrol->arena, dumped, sizeof dumped);
    return command->run(scontrol, words + 1);
}
