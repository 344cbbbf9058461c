/* create NodeName=... and delete NodeName=... */
#include <string.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/conf/conf.h"
#include "compat/slurm/control/node_lists.h"
#include "compat/slurm/control/scontrol/update.h"
#include "compat/slurm/control/words.h"

#define CREATE_ERROR "Error creating node(s)"

/* A value with blanks has lost its quotes to the shell, unless the word is a whole line. */
static char *join_line(Arena *arena, char **words)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (; *words; words++) {
        Assignment word = assignment_parse(arena, *words);
        bool quotes = word.value && strpbrk(word.value, " \t") && !strpbrk(word.value, "=\"");
        g_autofree char *text = quotes ? g_strdup_printf("%s=\"%s\" ", word.key, word.value)
                                       : g_strconcat(*words, " ", NULL);
        if (word.value && abbreviates(word.key, "NodeName", 3))
            g_string_prepend(line, arena_printf(arena, "NodeName=%s ", word.value));
        else
            g_string_append(line, text);
    }
    return arena_strdup(arena, line->str);
}

static bool may_be_created(const Scontrol *scontrol, const Cluster *described)
{
    NodeConfig__InitialState state = described->n_nodes ? described->nodes[0]->initial_state : 0;
    if (state == NODE_CONFIG__INITIAL_STATE__CLOUD || state == NODE_CONFIG__INITIAL_STATE__FUTURE)
        return true;
    cli_error("Only State=FUTURE and State=CLOUD allowed for nodes created by scontrol");
    return complain(scontrol, CREATE_ERROR ": %s", slurm_status_text(STATUS__BAD_NODE_STATE));
}

bool create_nodes(Scontrol *scontrol, char **words)
{
    g_autoptr(GError) error = NULL;
    const Cluster *described =
        slurm_conf_read_nodes(scontrol->arena, scontrol_cluster(scontrol)->site->conf_path,
                              join_line(scontrol->arena, words), &error);
    if (!described) {
        slurm_conf_print_error("scontrol", error);
        return false;
    }
    ChangeNodes change = CHANGE_NODES__INIT;
    change.nodes = described->nodes;
    change.n_nodes = described->n_nodes;
    if (!may_be_created(scontrol, described))
        return false;
    if (crane_change_nodes(scontrol_client(scontrol), &change, &error))
        return true;
    Status status = cli_status_of(error);
    if (status == STATUS__NODE_EXISTS || status == STATUS__TOO_MANY_NODES)
        cli_error("%s (%s)", slurm_status_text(status), error->message);
    return complain_of_refusal(scontrol, CREATE_ERROR, error);
}

bool delete_nodes(Scontrol *scontrol, const char *word, const char *list)
{
    g_autoptr(GError) error = NULL;
    ChangeNodes change = CHANGE_NODES__INIT;
    change.action = CHANGE_NODES__ACTION__DELETE;
    change.names = node_list_resolve(scontrol->arena, scontrol_viewer(scontrol), list, &error);
    if (change.names && crane_change_nodes(scontrol_client(scontrol), &change, &error))
        return true;
    if (cli_status_of(error) != STATUS__NOT_ADMIN)
        cli_error("failed to delete nodes %s", list);
    return complain_of_refusal(scontrol, arena_printf(scontrol->arena, "delete_node %s", word),
                               error);
}
