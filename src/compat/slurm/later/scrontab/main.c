/* scrontab: sets, lists, edits and removes a user's table of jobs that recur. */
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compat/slurm/cli/options.h"
#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/later/scrontab/table.h"
#include "compat/slurm/syntax/user.h"
#include "util/input.h"
#include "util/text.h"

#define BAD_PREFIX "#BAD: "

static const char example[] =
    "# Jobs that recur, by the controller's clock and time zone.\n"
    "# Lines that start with #SCRON give sbatch's options to the next job.\n"
    "#\n"
    "# minute hour day-of-month month day-of-week command\n"
    "# 0 5 * * * /path/to/script\n";

struct scrontab {
    bool edits, lists, removes;
    int verbosity;
    const char *user;
    struct passwd owner;
    CliCluster *cluster;
    struct table_fault fault;
};

#define SETTING(field) offsetof(struct scrontab, field)

static const CliOption options[] = {
    {NULL, 'e', CLI_FLAG, cli_set_true, SETTING(edits), .help = "edit the table"},
    {NULL, 'l', CLI_FLAG, cli_set_true, SETTING(lists), .help = "print it"},
    {NULL, 'r', CLI_FLAG, cli_set_true, SETTING(removes),
     .help = "remove it, and its waiting jobs"},
    {NULL, 'u', CLI_VALUE, cli_set_text, SETTING(user), .value_name = "USER",
     .help = "another user's table"},
    {NULL, 'v', CLI_FLAG, cli_count, SETTING(verbosity), .help = "say how many jobs were set"},
    {"version", 'V', CLI_FLAG, cli_show_version, .help = "show the version"},
    {"help", 0, CLI_FLAG, cli_show_help, .help = "show this help"},
    {"usage", 0, CLI_FLAG, cli_show_usage, .help = "list the options briefly"},
    {0},
};

static const CliCommand command = {
    .name = "scrontab",
    .operands = "[FILE]",
    .summary = "Sets your table of jobs that recur, from a file, standard input or an editor.",
    .epilogue = "A line is five fields of time, as for cron, and a command.\n"
                "#SCRON lines before it give sbatch's options.",
    .tables = {options},
    .misuse_status = EXIT_FAILURE,
};

static _Noreturn void give_up(const char *what, const GError *error)
{
    Status status = cli_status_of(error);
    if (status == STATUS__CRONTABS_OFF)
        cli_fatal("scrontab is disabled on this cluster");
    cli_print_cause(error);
    cli_fatal("%s failed: %s", what,
              status == STATUS__NOT_OWNER ? "Invalid user id" : slurm_status_text(status));
}

static const Crontab *fetch(const struct scrontab *self)
{
    g_autoptr(GError) error = NULL;
    const Crontab *table = crane_get_crontab(self->cluster->client, self->owner.pw_uid, &error);
    if (!table)
        give_up("slurm_request_crontab", error);
    return table;
}

/* Another user's text is shown with its control characters escaped. */
static int list(const struct scrontab *self)
{
    const Crontab *table = fetch(self);
    if (table->removed)
        printf("no crontab for %s\n", self->owner.pw_name);
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_own = self->owner.pw_uid == getuid() || !isatty(STDOUT_FILENO);
    g_auto(GStrv) lines = g_strsplit(table->text, "\n", -1);
    for (char **line = lines; !is_own && *line; line++) {
        text_append_escaped(text, *line);
        g_string_append(text, line[1] ? "\n" : "");
    }
    (void)fputs(is_own ? table->text : text->str, stdout);
    return !cli_flush_output() || table->removed;
}

static void act_for_owner(const struct scrontab *self)
{
    if (self->owner.pw_uid != getuid())
        crane_client_act_for(self->cluster->client, self->owner.pw_uid, self->owner.pw_gid);
}

static int remove_table(const struct scrontab *self)
{
    g_autoptr(GError) error = NULL;
    uint32_t culprit;
    SetCrontab set = SET_CRONTAB__INIT;
    set.table = arena_message(self->cluster->arena, &crontab__descriptor);
    set.table->removed = true;
    act_for_owner(self);
    if (!crane_set_crontab(self->cluster->client, &set, &culprit, &error))
        give_up("slurm_remove_crontab", error);
    return EXIT_SUCCESS;
}

static void report_refusal(const struct scrontab *self, const GError *error)
{
    const CraneClient *client = self->cluster->client;
    Status status = cli_status_of(error);
    const char *message =
        *crane_client_notice(client) ? crane_client_notice(client) : error->message;
    if (status == STATUS__NO_SUCH_PARTITION)
        message = arena_printf(self->cluster->arena, "invalid partition specified: %s",
                               crane_client_refused_subject(client));
    printf("There was an issue with the job submission on lines %u-%u\n"
           "The error code return was: %s\nThe error message was: %s\n",
           self->fault.first_line + 1, self->fault.last_line + 1, slurm_status_text(status),
           message);
}

static bool install(struct scrontab *self, const char *text)
{
    g_autoptr(GError) error = NULL;
    uint32_t culprit;
    const SetCrontab *set =
        table_read(self->cluster->arena, self->cluster, &self->owner, text, &self->fault);
    if (!set) {
        puts("There are errors in your crontab.");
        return false;
    }
    act_for_owner(self);
    if (crane_set_crontab(self->cluster->client, set, &culprit, &error)) {
        cli_print_notice(crane_client_notice(self->cluster->client), false);
        if (self->verbosity)
            cli_info("%zu jobs recur", set->n_jobs);
        return true;
    }
    if (!culprit || culprit > set->n_jobs)
        give_up("slurm_update_crontab", error);
    const Crontab__Entry *entry = set->table->entries[culprit - 1];
    self->fault = (struct table_fault){entry->first_line, entry->last_line};
    report_refusal(self, error);
    return false;
}

static char *read_text(Arena *arena, const char *path)
{
    g_autoptr(GString) text = path && strcmp(path, "-") != 0
                                  ? input_read_path(path, TABLE_MAX_BYTES)
                                  : input_read(STDIN_FILENO, TABLE_MAX_BYTES);
    if (!text && errno == EFBIG)
        cli_fatal("a crontab has at most %u bytes", TABLE_MAX_BYTES);
    if (!text)
        cli_fatal("failed to open %s", path ? path : "-");
    if (strlen(text->str) != text->len)
        cli_fatal("a crontab is text, and this has a NUL byte");
    return arena_strdup(arena, text->str);
}

static void run_editor(const char *path)
{
    char *words[] = {"sh", "-c", "exec ${VISUAL:-${EDITOR:-vi}} \"$0\"", (char *)path, NULL};
    pid_t editor;
    int status = -1;
    if (posix_spawn(&editor, "/bin/sh", NULL, NULL, words, environ) == 0)
        waitpid(editor, &status, 0);
    if (status)
        cli_fatal("editor returned non-zero exit code");
}

static const char *mark_fault(const struct scrontab *self, const char *text)
{
    g_autoptr(GString) marked = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (uint32_t i = 0; lines[i]; i++)
        g_string_append_printf(
            marked, "%s%s%s", i ? "\n" : "",
            i >= self->fault.first_line && i <= self->fault.last_line ? BAD_PREFIX : "", lines[i]);
    return arena_strdup(self->cluster->arena, marked->str);
}

static bool wants_to_retry(void)
{
    char answer[16] = "";
    printf("The failed lines are commented out with " BAD_PREFIX
           "\nDo you want to retry the edit? (y/n) ");
    return cli_flush_output() && fgets(answer, sizeof answer, stdin) && *answer == 'y';
}

static char *edited_path;

static void tell_of_edit(void)
{
    if (edited_path)
        cli_info("nothing was changed. Your text is kept in %s", edited_path);
}

static int edit(struct scrontab *self)
{
    const Crontab *table = fetch(self);
    const char *first = arena_strdup(self->cluster->arena, table->removed ? example : table->text);
    g_autoptr(GError) error = NULL;
    if (!isatty(STDIN_FILENO))
        cli_fatal("Standard input is not a TTY");
    close(g_file_open_tmp("scrontab-XXXXXX", &edited_path, &error));
    (void)atexit(tell_of_edit);
    for (const char *text = first;; text = mark_fault(self, text)) {
        if (error || !g_file_set_contents_full(edited_path, text, -1, 0, 0600, &error))
            cli_fatal("%s", error->message);
        run_editor(edited_path);
        text = read_text(self->cluster->arena, edited_path);
        if (!strcmp(text, first))
            cli_info("No modification made");
        if (!strcmp(text, first) || install(self, text))
            break;
        if (!wants_to_retry())
            return EXIT_FAILURE;
    }
    unlink(edited_path);
    g_clear_pointer(&edited_path, g_free);
    return EXIT_SUCCESS;
}

static void find_owner(struct scrontab *self)
{
    const struct passwd *user =
        self->user ? slurm_user_find(self->user) : slurm_user_with_id(getuid());
    if (!user)
        cli_fatal("Could not find user %s", self->user ? self->user : g_get_user_name());
    self->owner = (struct passwd){.pw_name = arena_strdup(self->cluster->arena, user->pw_name),
                                  .pw_uid = user->pw_uid,
                                  .pw_gid = user->pw_gid,
                                  .pw_dir = arena_strdup(self->cluster->arena, user->pw_dir)};
}

int main(int argc, char **argv)
{
    struct scrontab self = {0};
    char **operands = argv + cli_parse_arguments(&command, &self, argc, argv);
    if (*operands && (operands[1] || self.edits || self.lists || self.removes))
        cli_die(EXIT_FAILURE, "give one file, or one of -e, -l and -r");
    g_autoptr(CliCluster) cluster = self.cluster = cli_cluster_open(NULL);
    find_owner(&self);
    if (self.removes)
        return remove_table(&self);
    if (self.lists)
        return list(&self);
    if (self.edits || (!*operands && isatty(STDIN_FILENO)))
        return edit(&self);
    fetch(&self); /* so that a cluster with no crontabs says that first */
    return !install(&self, read_text(cluster->arena, *operands));
}
