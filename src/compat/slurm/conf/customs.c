/* Filters, mail, the record of ended jobs, crontabs, triggers and the scheduler's log. */
#include <string.h>

#include "compat/slurm/conf/load.h"

static char *beside(const struct conf_load *load, const char *name)
{
    return conf_path_beside(load->arena, load->site->conf_path, name);
}

/* The next of a list's plug-ins that Crane has, in lower case; or NULL. */
static char *next_plugin(const struct conf_load *load, const char *name, const char **at)
{
    const struct conf_key *key = conf_key_find(&conf_cluster_keys, name, strlen(name));
    for (struct conf_word word; conf_word_next(at, &word);) {
        if (conf_word_support(key, word) != CONF_HONOURED)
            continue;
        word = conf_word_bare(key, word);
        g_autofree char *lower = g_ascii_strdown(word.text, (gssize)word.length);
        return arena_strdup(load->arena, lower);
    }
    return NULL;
}

static void load_filters(struct conf_load *load, Customs *customs)
{
    const char *at = conf_text(load->values, "JobSubmitPlugins");
    for (char *name; (name = next_plugin(load, "JobSubmitPlugins", &at));) {
        arena_append(load->arena, customs, filters, name);
        if (!strcmp(name, "lua"))
            customs->filter_script = beside(load, "job_submit.lua");
    }
    customs->jobs_per_hour =
        conf_parameter(load, "SchedulerParameters", "jobs_per_user_per_hour", 0);
}

static bool load_completion(const struct conf_load *load, Customs *customs, GError **error)
{
    const char *at = conf_text(load->values, "JobCompType");
    char *kind = next_plugin(load, "JobCompType", &at);
    const char *place = conf_text(load->values, "JobCompLoc");
    if (!kind)
        return true;
    if (!strcmp(kind, "script") && !*place)
        return conf_fail(error, conf_given(load->values, "JobCompType")->place,
                         "jobcomp/script needs JobCompLoc");
    customs->completion_kind = kind;
    customs->completion_place = beside(load, !strcmp(kind, "lua") ? "jobcomp.lua"
                                             : *place             ? place
                                                                  : "/var/log/slurm_jobcomp.log");
    return true;
}

bool conf_load_customs(struct conf_load *load, GError **error)
{
    struct conf_values values = load->values;
    Customs *customs = arena_message(load->arena, &customs__descriptor);
    LaunchPolicy *launch = load->cluster->launch;
    load->cluster->policy->customs = customs;
    load_filters(load, customs);
    customs->mail_program = launch->mail_program = beside(load, conf_text(values, "MailProg"));
    customs->mail_domain = launch->mail_domain = conf_text(values, "MailDomain");
    customs->has_crontabs = conf_has_word(values, "ScronParameters", "enable");
    customs->cancelling_is_confirmed = conf_has_word(values, "ScronParameters", "explicit_scancel");
    customs->users_set_triggers =
        conf_has_word(values, "SlurmctldParameters", "allow_user_triggers");
    if (conf_number(values, "SlurmSchedLogLevel"))
        customs->schedule_log = beside(load, conf_text(values, "SlurmSchedLogFile"));
    return load_completion(load, customs, error);
}
