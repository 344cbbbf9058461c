/* update NodeName=... */
#include <string.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/conf/update.h"
#include "compat/slurm/control/node_lists.h"
#include "compat/slurm/control/scontrol/update.h"

struct node_edit {
    UpdateNodes update;
    const char *nodes;
    uint64_t fields;
    bool has_change;
};

static const struct {
    const char *name;
    size_t least_letters;
    UpdateNodes__Change change;
    const char *lacking;
} states[] = {
    {"DRAIN", 3, .change = UPDATE_NODES__CHANGE__DRAIN},
    {"DOWN", 4, .change = UPDATE_NODES__CHANGE__DOWN},
    {"FAIL", 3, .change = UPDATE_NODES__CHANGE__FAIL},
    {"FUTURE", 3, .change = UPDATE_NODES__CHANGE__FUTURE},
    {"IDLE", 4, .change = UPDATE_NODES__CHANGE__IDLE},
    {"RESUME", 3, .change = UPDATE_NODES__CHANGE__RESUME},
    {"UNDRAIN", 3, .change = UPDATE_NODES__CHANGE__UNDRAIN},
    {"NoResp", 3, .lacking = "State=NoResp: a node responds while its agent is connected"},
    {"CANCEL_REBOOT", 3, .change = UPDATE_NODES__CHANGE__CANCEL_REBOOT},
    {"POWER_UP", 7, .change = UPDATE_NODES__CHANGE__POWER_UP},
    {"POWER_DOWN", 7, .change = UPDATE_NODES__CHANGE__POWER_DOWN},
    {"POWER_DOWN_ASAP", 12, .change = UPDATE_NODES__CHANGE__POWER_DOWN_SOON},
    {"POWER_DOWN_FORCE", 12, .change = UPDATE_NODES__CHANGE__POWER_DOWN_NOW},
};

static bool set_state(const Scontrol *scontrol, struct node_edit *edit, const Assignment *word)
{
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        if (!abbreviates(word->value, states[i].name, states[i].least_letters))
            continue;
        edit->update.change = states[i].change;
        return !states[i].lacking || complain_of_lack(scontrol, states[i].lacking);
    }
    complain(scontrol, "Invalid input: %s", word->word);
    complain(scontrol, "Request aborted");
    complain(scontrol,
             "Valid states are: NoResp DRAIN FAIL FUTURE RESUME POWER_DOWN POWER_UP UNDRAIN");
    return complain(scontrol, "Not all states are valid given a node's prior state");
}

static bool refuse_value(const Assignment *word, const char *name)
{
    cli_error("Invalid value %s for %s", word->word, name);
    return false;
}

static bool set_resume_after(struct node_edit *edit, const Assignment *word)
{
    gint64 seconds;
    if (!g_ascii_string_to_signed(word->value, 10, -1, INT32_MAX, &seconds, NULL))
        return refuse_value(word, "ResumeAfter");
    edit->update.resume_after = (int32_t)seconds;
    return true;
}

/* Scripts often quote a reason twice. */
static char *unquote(Arena *arena, const char *text)
{
    text += *text == '"';
    return arena_strndup(arena, text, strlen(text) - g_str_has_suffix(text, "\""));
}

static bool set_key(const Scontrol *scontrol, struct node_edit *edit, const Assignment *word)
{
    const char *name = word->key;
    enum slurm_update result = slurm_node_update(scontrol->arena, edit->update.config, word->key,
                                                 word->value, &edit->fields, &name);
    if (result == SLURM_UPDATE_BAD_VALUE)
        return refuse_value(word, name);
    return result == SLURM_UPDATE_DONE || refuse_key(scontrol, word);
}

static bool take_word(const Scontrol *scontrol, struct node_edit *edit, const Assignment *word)
{
    if (!word->value)
        return refuse_bare_word(word);
    if (word->sign)
        return refuse_sign(word);
    if (abbreviates(word->key, "NodeName", 3)) {
        edit->nodes = word->value;
        return true;
    }
    edit->has_change = true;
    if (abbreviates(word->key, "State", 1))
        return set_state(scontrol, edit, word);
    if (abbreviates(word->key, "ResumeAfter", 3))
        return set_resume_after(edit, word);
    if (!abbreviates(word->key, "Reason", 1))
        return set_key(scontrol, edit, word);
    edit->update.reason = unquote(scontrol->arena, word->value);
    return true;
}

static bool is_complete(const Scontrol *scontrol, const struct node_edit *edit)
{
    const UpdateNodes *update = &edit->update;
    bool takes_out = update->change == UPDATE_NODES__CHANGE__DOWN ||
                     update->change == UPDATE_NODES__CHANGE__DRAIN;
    if (!edit->has_change)
        return complain(scontrol, "No changes specified");
    if ((takes_out || update->change == UPDATE_NODES__CHANGE__FAIL) && !*update->reason)
        return complain(
            scontrol, "You must specify a reason when DOWNING or DRAINING a node. Request denied");
    if (update->resume_after > 0 && !takes_out)
        return complain(
            scontrol,
            "You can only specify a resume time when DOWNING or DRAINING a node. Request denied");
    return true;
}

static bool send_update(Scontrol *scontrol, UpdateNodes *update, const char *nodes)
{
    g_autoptr(GError) error = NULL;
    update->nodes = node_list_resolve(scontrol->arena, scontrol_viewer(scontrol), nodes, &error);
    if (update->nodes && node_list_update(scontrol_client(scontrol), update, &error))
        return true;
    if (cli_status_of(error) == STATUS__BAD_FEATURE)
        return complain(scontrol,
                        UPDATE_ERROR ": Active features not subset of available features");
    return complain_of_refusal(scontrol, UPDATE_ERROR, error);
}

bool update_nodes(Scontrol *scontrol, char **words)
{
    struct node_edit edit = {.update = UPDATE_NODES__INIT, .nodes = ""};
    UpdateNodes *update = &edit.update;
    update->config = arena_message(scontrol->arena, &node_config__descriptor);
    for (; *words; words++) {
        Assignment word = assignment_parse(scontrol->arena, *words);
        if (!take_word(scontrol, &edit, &word))
            return false;
    }
    if (!is_complete(scontrol, &edit))
        return false;
    update->n_fields =
        list_fields(scontrol->arena, &node_config__descriptor, edit.fields, &update->fields);
    return send_update(scontrol, update, edit.nodes);
}
