/* Applying one KEY=VALUE to a partition or a node, from slurm.conf or from scontrol. */
#include "compat/slurm/conf/update.h"

#include <stdlib.h>
#include <string.h>

#include "compat/slurm/conf/load.h"
#include "compat/slurm/syntax/tres_weights.h"
#include "model/job.h"
#include "util/hostlist.h"

enum {
    DEFAULT_SHARES = 4
};

SlurmSetting *conf_setting(Arena *arena, const char *name, const char *value)
{
    SlurmSetting *setting = arena_message(arena, &slurm_setting__descriptor);
    setting->name = (char *)name;
    setting->value = (char *)value;
    return setting;
}

static const char *find_setting(SlurmSetting *const *settings, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (!g_ascii_strcasecmp(settings[i]->name, name))
            return settings[i]->value;
    return NULL;
}

const char *slurm_cluster_setting(const SlurmClusterAnnex *annex, const char *name)
{
    return find_setting(annex->settings, annex->n_settings, name);
}

char *slurm_node_sets_resolve(Arena *arena, const SlurmClusterAnnex *annex, const char *list)
{
    g_autoptr(GPtrArray) names = annex->n_node_sets ? hostlist_expand(list, NULL) : NULL;
    if (!names)
        return arena_strdup(arena, list);
    g_autoptr(GString) resolved = g_string_new(NULL);
    for (size_t i = 0; i < names->len; i++) {
        const char *nodes = find_setting(annex->node_sets, annex->n_node_sets, names->pdata[i]);
        if (!nodes)
            nodes = names->pdata[i];
        g_string_append_printf(resolved, "%s%s", resolved->len && *nodes ? "," : "", nodes);
    }
    return arena_strdup(arena, resolved->str);
}

static SlurmPartitionAnnex *unpack_annex(Arena *arena, const PartitionConfig *partition)
{
    const ProtobufCMessageDescriptor *type = &slurm_partition_annex__descriptor;
    void *annex = arena_unpack(arena, type, partition->annex.data, partition->annex.len);
    return annex ? annex : arena_message(arena, type);
}

const char *slurm_partition_stored(Arena *arena, const PartitionConfig *partition, const char *key)
{
    const struct conf_key *row = conf_key_find(&conf_partition_keys, key, strlen(key));
    if (!row)
        return NULL;
    const SlurmPartitionAnnex *annex = unpack_annex(arena, partition);
    const char *value = find_setting(annex->settings, annex->n_settings, row->name);
    return value ? value : row->fallback;
}

/* An empty value takes the key out. */
static uint64_t store(Arena *arena, PartitionConfig *partition, const char *key, const char *value)
{
    const SlurmPartitionAnnex *old = unpack_annex(arena, partition);
    SlurmPartitionAnnex annex = SLURM_PARTITION_ANNEX__INIT;
    for (size_t i = 0; i < old->n_settings; i++)
        if (strcmp(old->settings[i]->name, key) != 0)
            arena_append(arena, &annex, settings, old->settings[i]);
    if (*value)
        arena_append(arena, &annex, settings, conf_setting(arena, key, value));
    partition->annex = arena_pack(arena, &annex.base);
    return conf_field_bit(&partition->base, "annex");
}

static const char *spell_stored(Arena *arena, const struct conf_value *value)
{
    const struct conf_key *key = value->key;
    if (key->kind == CONF_BOOL)
        return value->number ? "YES" : "NO";
    if (key->kind != CONF_TEXT && conf_value_is_unlimited(value))
        return "UNLIMITED";
    if (key->kind != CONF_TEXT)
        return arena_printf(arena, "%" G_GUINT64_FORMAT, value->number);
    return key->words ? conf_value_spell(arena, key, value->text) : value->text;
}

static uint64_t set_sharing(Arena *arena, PartitionConfig *partition,
                            const struct conf_value *value)
{
    const char *mode = spell_stored(arena, value), *colon = strchr(value->text, ':');
    bool whole = !strcmp(mode, "EXCLUSIVE");
    partition->sharing =
        whole ? PARTITION_CONFIG__SHARING__WHOLE_NODES : PARTITION_CONFIG__SHARING__SHARED_NODES;
    unsigned long shares = colon ? strtoul(colon + 1, NULL, 10) : DEFAULT_SHARES;
    partition->forces_sharing = !strcmp(mode, "FORCE");
    partition->jobs_per_cpu =
        partition->forces_sharing || !strcmp(mode, "YES") ? MIN(shares, UINT16_MAX) : 0;
    if (!strcmp(mode, "YES") && shares <= 1)
        mode = "NO";
    else if (!strcmp(mode, "YES") || !strcmp(mode, "FORCE"))
        mode = arena_printf(arena, "%s:%lu", mode, shares);
    return store(arena, partition, value->key->name, mode) |
           conf_field_bit(&partition->base, "sharing") |
           conf_field_bit(&partition->base, "forces_sharing") |
           conf_field_bit(&partition->base, "jobs_per_cpu");
}

static uint64_t set_power(PartitionConfig *partition, const struct conf_value *value)
{
    const char *name = value->key->name, *field = NULL;
    if (!strcmp(name, "SuspendTime"))
        partition->idle_power_time = conf_power_time(value), field = "idle_power_time";
    else if (!strcmp(name, "SuspendTimeout"))
        partition->power_down_time = conf_power_time(value), field = "power_down_time";
    else if (!strcmp(name, "ResumeTimeout"))
        partition->power_up_time = conf_power_time(value), field = "power_up_time";
    else if (!strcmp(name, "PowerDownOnIdle"))
        partition->powers_down_after_jobs = value->number, field = "powers_down_after_jobs";
    return field ? conf_field_bit(&partition->base, field) : 0;
}

/* For keys that are shown as they were stored. Returns the bit of the field that it set, if any. */
static uint64_t set_beside_annex(PartitionConfig *partition, const struct conf_value *value)
{
    if (!strcmp(value->key->name, "PreemptMode")) {
        partition->preempt_mode = conf_preempt_mode(value->text);
        return conf_field_bit(&partition->base, "preempt_mode");
    }
    if (!strcmp(value->key->name, "GraceTime")) {
        partition->grace_time = (uint32_t)value->number;
        return conf_field_bit(&partition->base, "grace_time");
    }
    if (!strcmp(value->key->name, "ExclusiveTopo")) {
        partition->whole_switches = value->number != 0;
        return conf_field_bit(&partition->base, "whole_switches");
    }
    return set_power(partition, value);
}

bool conf_is_zero_limit(const struct conf_value *value)
{
    return value->key->field && g_str_has_prefix(value->key->name, "Max") && !value->number;
}

uint64_t conf_partition_apply(Arena *arena, PartitionConfig *partition,
                              const struct conf_value *value)
{
    const char *name = value->key->name;
    ProtobufCMessage *message = &partition->base;
    if (value->key->field) {
        struct conf_value held = *value;
        held.number += conf_is_zero_limit(value);
        return conf_value_store(arena, &held, message);
    }
    if (g_str_has_prefix(name, "DefMemPer")) {
        partition->default_memory = conf_memory(arena, value);
        return conf_field_bit(message, "default_memory");
    }
    if (g_str_has_prefix(name, "MaxMemPer")) {
        partition->max_memory = conf_memory(arena, value);
        return conf_field_bit(message, "max_memory");
    }
    if (!strcmp(name, "TRESBillingWeights")) {
        slurm_tres_weights_parse(arena, value->text, &partition->billing_weights,
                                 &partition->n_billing_weights);
        return store(arena, partition, name, value->text) |
               conf_field_bit(message, "billing_weights");
    }
    if (!strcmp(name, "DefaultTime")) {
        partition->default_time = (uint32_t)value->number;
        return conf_field_bit(message, "default_time");
    }
    if (!strcmp(name, "OverTimeLimit")) {
        partition->has_overtime = true;
        partition->overtime =
            conf_value_is_unlimited(value) ? TIME_UNLIMITED : (uint32_t)value->number * 60;
        return conf_field_bit(message, "has_overtime") | conf_field_bit(message, "overtime");
    }
    if (!strcmp(name, "Priority")) {
        partition->tier = partition->priority_factor = (uint32_t)value->number;
        return conf_field_bit(message, "tier") | conf_field_bit(message, "priority_factor");
    }
    if (!strcmp(name, "OverSubscribe"))
        return set_sharing(arena, partition, value);
    return store(arena, partition, name, spell_stored(arena, value)) |
           set_beside_annex(partition, value);
}

PartitionConfig *slurm_partition_create(Arena *arena, const char *name)
{
    PartitionConfig *partition = arena_message(arena, &partition_config__descriptor);
    partition->name = arena_strdup(arena, name);
    partition->tier = partition->priority_factor = 1;
    return partition;
}

/* The first of the key's words that starts with the text, as scontrol takes "y" and "dr". */
static char *complete_value(Arena *arena, const struct conf_key *key, const char *text)
{
    const char *known = key->words ? key->words->known : NULL;
    if (key->kind != CONF_TEXT)
        known = key->kind == CONF_BOOL ? "YES,NO" : "UNLIMITED,INFINITE";
    if (key->kind != CONF_TEXT && key->kind != CONF_BOOL && !strcmp(text, "-1"))
        text = "UNLIMITED";
    size_t length = strlen(text);
    for (struct conf_word word; length && known && conf_word_next(&known, &word);)
        if (length <= word.length && !g_ascii_strncasecmp(word.text, text, length))
            return arena_strndup(arena, word.text, word.length);
    return arena_strdup(arena, text);
}

static enum slurm_update read_word(Arena *arena, const struct conf_table *table, const char *key,
                                   const char *text, struct conf_value *value, const char **name)
{
    value->key = conf_key_complete(table, key);
    if (!value->key)
        return SLURM_UPDATE_UNKNOWN_KEY;
    if (name)
        *name = value->key->name;
    value->text = complete_value(arena, value->key, text);
    bool needs_word = value->key->words && value->key->words->refusal;
    if (conf_value_check(arena, value) || (needs_word && (!*text || strchr(text, ','))))
        return SLURM_UPDATE_BAD_VALUE;
    bool honoured = conf_value_support(value) != CONF_UNSUPPORTED && !conf_is_zero_limit(value);
    return honoured ? SLURM_UPDATE_DONE : SLURM_UPDATE_UNSUPPORTED;
}

enum slurm_update slurm_partition_update(Arena *arena, PartitionConfig *partition, const char *key,
                                         const char *value, uint64_t *fields, const char **name)
{
    struct conf_value word = {0};
    enum slurm_update result = read_word(arena, &conf_partition_keys, key, value, &word, name);
    if (result == SLURM_UPDATE_DONE || result == SLURM_UPDATE_UNSUPPORTED)
        *fields |= conf_partition_apply(arena, partition, &word);
    return result;
}

enum slurm_update slurm_node_update(Arena *arena, NodeConfig *node, const char *key,
                                    const char *value, uint64_t *fields, const char **name)
{
    struct conf_value word = {0};
    enum slurm_update result = read_word(arena, &conf_node_keys, key, value, &word, name);
    if (word.key && !strcmp(word.key->name, "Gres")) {
        *fields |= conf_field_bit(&node->base, "gres");
        return conf_parse_gres(arena, value, node) ? result : SLURM_UPDATE_BAD_VALUE;
    }
    if (!word.key || !word.key->field)
        return SLURM_UPDATE_UNKNOWN_KEY;
    if (result == SLURM_UPDATE_DONE)
        *fields |= conf_value_store(arena, &word, &node->base);
    node->weight = MIN(node->weight, UINT32_MAX - 1);
    return result;
}
