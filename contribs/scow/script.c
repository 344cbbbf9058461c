/* Every value is one quoted word in a comment, so none becomes an option or a command. */
#include "contribs/scow/script.h"

#include <string.h>

#include "util/error.h"

#define DIRECTIVE "#SBATCH "

static bool check_one_line(const char *what, const char *value, GError **error)
{
    for (const char *at = value; *at; at++) {
        if (g_ascii_iscntrl(*at) && *at != '\t')
            return fail(error, "%s has a line break, or another control character", what);
    }
    return true;
}

static bool add_text(GString *script, const char *option, const char *value, GError **error)
{
    if (!*value)
        return true;
    g_string_append_printf(script, DIRECTIVE "%s=\"", option);
    for (const char *at = value; *at; at++) {
        if (*at == '"' || *at == '\\')
            g_string_append_c(script, '\\');
        g_string_append_c(script, *at);
    }
    g_string_append(script, "\"\n");
    return check_one_line(option, value, error);
}

static void add_number(GString *script, const char *start, uint64_t value, const char *unit)
{
    if (value)
        g_string_append_printf(script, DIRECTIVE "%s%" G_GUINT64_FORMAT "%s\n", start, value, unit);
}

/* The portal works the memory out by itself. It yields to the user's, with which it would clash. */
static bool names_memory(const ScowSubmitJobRequest *job)
{
    for (size_t i = 0; i < job->n_extra_options; i++) {
        if (strstr(job->extra_options[i], "--mem-per-"))
            return true;
    }
    return g_regex_match_simple("^#SBATCH.*--mem-per-", job->script, G_REGEX_MULTILINE, 0);
}

static void add_resources(GString *script, const ScowSubmitJobRequest *job)
{
    add_number(script, "--nodes=", job->node_count, "");
    add_number(script, "--cpus-per-task=", job->core_count, "");
    add_number(script, "--gres=gpu:", job->gpu_count, "");
    if (!names_memory(job))
        add_number(script, "--mem=", job->memory_mb / MAX(job->node_count, 1), "M");
    add_number(script, "--time=", job->time_limit_minutes, "");
}

static bool add_extra_options(GString *script, const ScowSubmitJobRequest *job, GError **error)
{
    for (size_t i = 0; i < job->n_extra_options; i++) {
        if (!check_one_line("an extra option", job->extra_options[i], error))
            return false;
        g_string_append_printf(script, DIRECTIVE "%s\n", job->extra_options[i]);
    }
    return true;
}

GString *script_generate(const ScowSubmitJobRequest *job, const char *directory, GError **error)
{
    g_autoptr(GString) script = g_string_new("#!/bin/bash\n");
    const char *const texts[][2] = {
        {"--job-name", job->job_name}, {"--account", job->account}, {"--partition", job->partition},
        {"--qos", job->qos},           {"--chdir", directory},      {"--output", job->stdout},
        {"--error", job->stderr},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (!add_text(script, texts[i][0], texts[i][1], error))
            return NULL;
    }
    add_resources(script, job);
    if (!add_extra_options(script, job, error))
        return NULL;
    g_string_append(g_string_append_c(script, '\n'), job->script);
    if (!g_str_has_suffix(script->str, "\n"))
        g_string_append_c(script, '\n');
    return g_steal_pointer(&script);
}
