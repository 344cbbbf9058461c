/* What the updates of jobs, nodes, partitions and reservations share. */
#pragma once

#include "compat/slurm/control/lists.h"
#include "compat/slurm/control/scontrol/scontrol.h"

#define UPDATE_ERROR "slurm_update error"

Verb update_jobs, update_nodes, update_partition, create_partition;
Verb update_reservation, create_reservation;
Verb update_exclusions, create_nodes;
bool delete_nodes(Scontrol *scontrol, const char *word, const char *list);
bool delete_reservation(Scontrol *scontrol, const char *word, const char *name);

/* These say why a word is refused, and are false. */
bool refuse_key(const Scontrol *scontrol, const Assignment *word);
bool refuse_sign(const Assignment *word);
bool refuse_bare_word(const Assignment *word);
