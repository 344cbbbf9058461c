#include "compat/lsf/launch/report_command.h"

#include <inttypes.h>

#include "compat/lsf/launch/report.h"
#include "compat/lsf/launch/variables.h"
#include "model/job.h"
#include "util/install.h"
#include "util/text.h"

enum {
    MAX_REPORTED_HOSTS = 1000
};

static const char *escaped(const struct job_start *start, const char *text)
{
    g_autoptr(GString) safe = g_string_new(NULL);
    text_append_escaped(safe, text);
    return arena_strdup(start->arena, safe->str);
}

static const char *word_places(const struct job_start *start, const struct lsf_host *hosts)
{
    struct lsf_names names = lsf_names_of(start);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 1; hosts[i].name && i < MAX_REPORTED_HOSTS; i++)
        g_string_append_printf(text, "%28s<%s>\n", "", lsf_word_host(start->arena, &hosts[i]));
    g_string_append_printf(text, "<%s> was used as the home directory.\n", start->home);
    g_string_append_printf(
        text, "<%s> was used as the working directory.\n",
        escaped(start, lsf_work_dir_of(start->arena, start->launch->spec, &names)));
    return arena_strdup(start->arena, text->str);
}

/* There is a first host, since this node has a share. */
static void word_history(const struct job_start *start, const char *name, const char **words)
{
    Arena *arena = start->arena;
    const Launch *launch = start->launch;
    const struct lsf_host *hosts = lsf_hosts_of(arena, launch->allocation);
    const char *cluster = start->site->cluster_name;
    words[LSF_REPORT_SUBJECT] = arena_printf(
        arena, "Sender: LSF System <lsfadmin@%s>\nSubject: Job %s: <%s> in cluster <%s>",
        start->node->name, lsf_full_id_of(start), name, cluster);
    words[LSF_REPORT_SUBMISSION] =
        arena_printf(arena, "Job <%s> was submitted from host <%s> by user <%s> in cluster <%s>",
                     name, escaped(start, launch->spec->submit_host), start->user, cluster);
    words[LSF_REPORT_EXECUTION] = arena_printf(
        arena, "Job was executed on host(s) <%s>, in queue <%s>, as user <%s> in cluster <%s>",
        lsf_word_host(arena, hosts), launch->partition, start->user, cluster);
    words[LSF_REPORT_PLACES] = word_places(start, hosts);
}

static uint64_t requested_mib(const Launch *launch)
{
    const Memory *memory = launch->spec->resources->memory;
    if (!memory)
        return 0;
    return memory->mib * (memory->scope == MEMORY__SCOPE__PER_CPU ? launch->allocation->cpus
                                                                  : launch->allocation->node_count);
}

const char **lsf_report_command(const struct job_start *start, const struct job_files *files,
                                const char *held, const struct lsf_mailing *mail)
{
    Arena *arena = start->arena;
    const Launch *launch = start->launch;
    const LsfAnnex *annex = lsf_annex_of(arena, launch->spec);
    struct lsf_names names = lsf_names_of(start);
    if (!*mail->program && (g_str_equal(files->output, LSF_NO_FILE) || annex->mail_report))
        return NULL;
    const char *name = escaped(start, *annex->array_spec ? annex->array_spec : launch->spec->name);
    const char **words = arena_new(arena, const char *, LSF_REPORT_ARGUMENTS + 1);
    g_autofree char *program = install_path(LSF_REPORT_PROGRAM);
    words[0] = arena_strdup(arena, program);
    word_history(start, name, words);
    words[LSF_REPORT_SUBMIT_TIME] = arena_printf(arena, "%" PRId64, launch->run->submit_time);
    words[LSF_REPORT_START_TIME] = arena_printf(arena, "%" PRId64, launch->start_time);
    words[LSF_REPORT_SCRIPT] = start->script_path;
    words[LSF_REPORT_INPUT_OFFSET] = arena_printf(arena, "%u", annex->input_offset);
    words[LSF_REPORT_NEW_COMMAND] = annex->new_command;
    words[LSF_REPORT_ERROR_FILE] =
        g_str_equal(files->error, files->output)
            ? ""
            : escaped(start, lsf_file_name(arena, launch->spec->error, "err", &names));
    words[LSF_REPORT_REQUESTED_MIB] = arena_printf(arena, "%" PRIu64, requested_mib(launch));
    words[LSF_REPORT_HELD_OUTPUT] = held ? held : "";
    words[LSF_REPORT_OUTPUT] = files->output;
    words[LSF_REPORT_APPENDS] = launch->spec->append == CHOICE__NO ? "0" : "1";
    words[LSF_REPORT_MAIL_PROGRAM] = mail->program;
    words[LSF_REPORT_RECIPIENT] = mail->recipient;
    words[LSF_REPORT_AS_SENDMAIL] = mail->as_sendmail ? "1" : "";
    words[LSF_REPORT_MAIL_BYTES] = arena_printf(arena, "%" PRIu64, mail->most_bytes);
    words[LSF_REPORT_ONLY_OUTPUT] = annex->mail_report ? "1" : "";
    return words;
}
