/* update, create and delete: which kind of thing the words are about. */
#include "compat/slurm/control/scontrol/update.h"

#include <string.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/conf/update.h"
#include "compat/slurm/control/lists.h"

enum kind {
    JOB,
    STEP,
    RESERVATION,
    NODE,
    PARTITION,
    FRONT_END,
    LOG_LEVEL,
    POWER_SAVING,
    UNKNOWN,
};

/* Where words name several kinds, as in "JobId=1 Partition=debug", the earliest row counts. */
static const struct {
    const char *key;
    size_t least_letters;
    enum kind kind;
} identifiers[] = {
    {"JobId", 3, JOB},
    {"JobName", 4, JOB},
    {"Name", 4, JOB},
    {"StepId", 4, STEP},
    {"ReservationName", 3, RESERVATION},
    {"NodeName", 3, NODE},
    {"PartitionName", 3, PARTITION},
    {"FrontendName", 2, FRONT_END},
    {"SlurmctldDebug", 2, LOG_LEVEL},
    {"SuspendExcNodes", 11, POWER_SAVING},
    {"SuspendExcParts", 11, POWER_SAVING},
    {"SuspendExcStates", 11, POWER_SAVING},
};

static const char *const lacking[UNKNOWN] = {
    [STEP] = "changing job steps",
    [FRONT_END] = "front end nodes",
};

static enum kind kind_of_key(const char *key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(identifiers); i++) {
        if (abbreviates(key, identifiers[i].key, identifiers[i].least_letters))
            return identifiers[i].kind;
    }
    return UNKNOWN;
}

static enum kind kind_of(Arena *arena, char **words)
{
    enum kind kind = UNKNOWN;
    for (; *words; words++) {
        enum kind named = kind_of_key(assignment_parse(arena, *words).key);
        kind = MIN(kind, named);
    }
    return kind;
}

/* "job 1 ..." means "job=1 ...". */
static char **join_identifier(Arena *arena, char **words)
{
    if (strchr(words[0], '=') || !words[1] || strchr(words[1], '='))
        return words;
    char **joined = arena_memdup(arena, words + 1, g_strv_length(words) * sizeof *words);
    joined[0] = arena_printf(arena, "%s=%s", words[0], words[1]);
    return joined;
}

bool command_update(Scontrol *scontrol, char **words)
{
    if (!*words)
        return complain(scontrol, "too few arguments for %s keyword", scontrol->keyword);
    words = join_identifier(scontrol->arena, words);
    enum kind kind = kind_of(scontrol->arena, words);
    if (kind == JOB)
        return update_jobs(scontrol, words);
    if (kind == NODE)
        return update_nodes(scontrol, words);
    if (kind == POWER_SAVING)
        return update_exclusions(scontrol, words);
    if (kind == PARTITION)
        return update_partition(scontrol, words);
    if (kind == RESERVATION)
        return update_reservation(scontrol, words);
    char *level = (char *)assignment_parse(scontrol->arena, *words).value;
    if (kind == LOG_LEVEL && level && !words[1])
        return command_set_debug(scontrol, (char *[]){level, NULL});
    if (kind != UNKNOWN && lacking[kind])
        return complain_of_lack(scontrol, lacking[kind]);
    complain(scontrol, "No valid entity in update command");
    return complain(scontrol, "Input line must include \"NodeName\", \"PartitionName\", "
                              "\"Reservation\", \"JobId\", or \"SlurmctldDebug\"");
}

bool command_create(Scontrol *scontrol, char **words)
{
    if (!*words)
        return complain(scontrol, "too few arguments for %s keyword", scontrol->keyword);
    enum kind kind = kind_of(scontrol->arena, words);
    if (kind == PARTITION)
        return create_partition(scontrol, words);
    if (kind == RESERVATION)
        return create_reservation(scontrol, words);
    if (kind == NODE)
        return create_nodes(scontrol, words);
    cli_error("Invalid creation entity: %s", *words);
    return false;
}

bool command_delete(Scontrol *scontrol, char **words)
{
    if (!*words)
        return complain(scontrol, "too few arguments for %s keyword", scontrol->keyword);
    char **joined = join_identifier(scontrol->arena, words);
    Assignment named = assignment_parse(scontrol->arena, *joined);
    if (!named.value || joined[1]) {
        cli_error("Proper format is 'delete <ENTITY>=<ID>' or 'delete <ENTITY> <ID>'");
        return false;
    }
    enum kind kind = kind_of_key(named.key);
    if (kind == RESERVATION)
        return delete_reservation(scontrol, *words, named.value);
    if (kind == NODE)
        return delete_nodes(scontrol, *words, named.value);
    if (kind != PARTITION)
        return complain(scontrol, "Invalid deletion entity: %s", *words);
    ChangePartition change = CHANGE_PARTITION__INIT;
    change.action = CHANGE_PARTITION__ACTION__DELETE;
    change.config = slurm_partition_create(scontrol->arena, named.value);
    g_autoptr(GError) error = NULL;
    return crane_change_partition(scontrol_client(scontrol), &change, &error) ||
           complain_of_refusal(scontrol,
                               arena_printf(scontrol->arena, "delete_partition %s", *words), error);
}

bool refuse_key(const Scontrol *scontrol, const Assignment *word)
{
    complain(scontrol, "Update of this parameter is not supported: %s", word->word);
    return complain(scontrol, "Request aborted");
}

bool refuse_sign(const Assignment *word)
{
    cli_error("Option %s does not accept [+|-]= syntax", word->word);
    return false;
}

bool refuse_bare_word(const Assignment *word)
{
    cli_error("Invalid input: %s  Request aborted", word->word);
    return false;
}
