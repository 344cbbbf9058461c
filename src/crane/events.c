/* crane events: follows the changes of jobs and nodes. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "compat/slurm/cli/cluster.h"
#include "compat/slurm/cli/print.h"
#include "compat/slurm/syntax/user.h"
#include "crane/verbs.h"

enum {
    EXIT_EXPIRED = 3,
    PATIENCE_SECONDS = 20,
    RETRY_MICROSECONDS = 250000,
    MAX_CURSOR_FILE_BYTES = 255,
};

#define OPTION(member) offsetof(struct options, events.member)

/* An unset variable in a script must not pass for "from now on", or for "everything". */
static void set_text(const CliUse *use)
{
    if (!*use->value)
        cli_die(EXIT_MISUSE, "--%s is empty", use->option->name);
    cli_set_text(use);
}

const CliOption events_option_table[] = {
    {"json", 0, CLI_FLAG, cli_set_true, OPTION(json),
     .help = "print each event as a line of JSON, with its cursor"},
    {"cursor", 'c', CLI_VALUE, set_text, OPTION(cursor), .value_name = "CURSOR",
     .help = "begin after this cursor, and not now"},
    {"cursor-file", 0, CLI_VALUE, set_text, OPTION(cursor_file), .value_name = "FILE",
     .help = "begin after the cursor in FILE, and keep the latest there"},
    {"once", 0, CLI_FLAG, cli_set_true, OPTION(once),
     .help = "exit after the events that have already happened"},
    {"user", 'u', CLI_VALUE, set_text, OPTION(users), .value_name = "USERS",
     .help = "only the jobs of these users"},
    {"jobs", 'j', CLI_VALUE, set_text, OPTION(jobs), .value_name = "IDS",
     .help = "only these jobs and arrays"},
    {"only", 0, CLI_VALUE, set_text, OPTION(only), .value_name = "jobs|nodes",
     .help = "leave out the other kind"},
    {0},
};

static void add_users(ListEvents *list, const char *users, Arena *arena)
{
    g_auto(GStrv) names = g_strsplit(users, ",", -1);
    for (char **name = names; *name; name++) {
        const struct passwd *user = slurm_user_find(g_strstrip(*name));
        if (!user)
            cli_die(EXIT_MISUSE, "there is no user \"%s\"", *name);
        arena_append(arena, list, uids, user->pw_uid);
    }
}

static void add_jobs(ListEvents *list, const char *jobs, Arena *arena)
{
    g_auto(GStrv) ids = g_strsplit(jobs, ",", -1);
    for (char **id = ids; *id; id++) {
        guint64 number;
        if (!g_ascii_string_to_unsigned(g_strstrip(*id), 10, 1, UINT32_MAX, &number, NULL))
            cli_die(EXIT_MISUSE, "--jobs takes ids of whole jobs or arrays, not \"%s\"", *id);
        arena_append(arena, list, jobs, (uint32_t)number);
    }
}

static ListEvents choose_events(const struct events_options *options, Arena *arena)
{
    ListEvents list = LIST_EVENTS__INIT;
    bool names_jobs = options->users || options->jobs;
    bool only_jobs = options->only && !g_ascii_strcasecmp(options->only, "jobs");
    list.without_jobs = options->only && !g_ascii_strcasecmp(options->only, "nodes");
    list.without_nodes = only_jobs || names_jobs;
    if (options->only && !only_jobs && !list.without_jobs)
        cli_die(EXIT_MISUSE, "--only takes jobs or nodes, not \"%s\"", options->only);
    if (list.without_jobs && names_jobs)
        cli_die(EXIT_MISUSE, "--only nodes does not go with --user or --jobs");
    if (options->users)
        add_users(&list, options->users, arena);
    if (options->jobs)
        add_jobs(&list, options->jobs, arena);
    return list;
}

/* A file that is missing or blank means "now". */
static char *read_cursor(const char *path)
{
    char text[MAX_CURSOR_FILE_BYTES + 1] = "";
    FILE *file = fopen(path, "re");
    if (!file && errno == ENOENT)
        return g_strdup("");
    if (!file || (!fread(text, 1, MAX_CURSOR_FILE_BYTES, file) && ferror(file)))
        cli_die(EXIT_FAILURE, "cannot read %s: %s", path, g_strerror(errno));
    (void)fclose(file);
    return g_strdup(g_strstrip(g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text));
}

static void save_cursor(const char *path, const char *cursor)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *line = g_strconcat(cursor, "\n", NULL);
    if (!g_file_set_contents(path, line, -1, &error))
        cli_die(EXIT_FAILURE, "cannot keep the cursor in %s: %s", path, error->message);
}

static bool is_last(const struct events_options *options, const EventPage *page)
{
    return options->once && !page->has_more;
}

/* The cursor is saved only once its events are out, so that none is lost. */
static void pass_on(const struct events_options *options, const EventPage *page, bool has_moved)
{
    for (size_t i = 0; i < page->n_events; i++)
        (options->json ? event_print_json : event_print_text)(page->events[i]);
    if (options->json && (is_last(options, page) || (has_moved && !page->n_events)))
        event_print_notice("bookmark", page->cursor);
    if (fflush(stdout) != 0)
        cli_die(EXIT_FAILURE, "cannot write the output: %s", g_strerror(errno));
    if (options->cursor_file && has_moved)
        save_cursor(options->cursor_file, page->cursor);
}

static G_NORETURN void give_up(const struct events_options *options, const char *cursor,
                               const GError *error)
{
    const char *file = options->cursor ? NULL : options->cursor_file;
    if (error->code == STATUS__MALFORMED && file)
        cli_die(EXIT_FAILURE, "%s holds no cursor: %s", file, error->message);
    if (error->code != STATUS__CURSOR_EXPIRED)
        cli_die(error->code == STATUS__MALFORMED ? EXIT_MISUSE : EXIT_FAILURE, "%s",
                error->message);
    if (options->json)
        event_print_notice("expired", cursor);
    if (file)
        cli_die(EXIT_EXPIRED, "%s. To begin again from now, remove %s", error->message, file);
    cli_die(EXIT_EXPIRED, "%s. To begin again from now, give no cursor", error->message);
}

/* A controller that was stopped in order leaves no socket, and the client does not wait for that.
 */
static const EventPage *ask(CraneClient *client, const ListEvents *list, bool waits, GError **error)
{
    for (bool has_warned = false;; has_warned = true) {
        const EventPage *page = crane_list_events(client, list, error);
        if (page || !waits || (*error)->code != STATUS__UNREACHABLE)
            return page;
        if (!has_warned)
            cli_warning("waiting for the controller to come back");
        g_clear_error(error);
        g_usleep(RETRY_MICROSECONDS);
    }
}

static char *first_cursor(const struct events_options *options)
{
    const char *file = options->cursor_file;
    if (file && g_file_test(file, G_FILE_TEST_EXISTS) && !g_file_test(file, G_FILE_TEST_IS_REGULAR))
        cli_die(EXIT_MISUSE, "--cursor-file would replace %s, which is not a plain file", file);
    if (options->cursor || !file)
        return g_strdup(options->cursor ? options->cursor : "");
    return read_cursor(file);
}

static int follow(const struct events_options *options)
{
    g_autoptr(Arena) arena = arena_create();
    ListEvents list = choose_events(options, arena);
    g_autoptr(CliCluster) cluster = cli_cluster_open(NULL);
    g_autofree char *cursor = first_cursor(options);
    for (bool is_first = true;; is_first = false) {
        g_autoptr(GError) error = NULL;
        list.cursor = cursor;
        list.patience = is_first || options->once ? 0 : PATIENCE_SECONDS;
        const EventPage *page = ask(cluster->client, &list, !is_first && !options->once, &error);
        if (!page)
            give_up(options, cursor, error);
        pass_on(options, page, !g_str_equal(cursor, page->cursor) || (is_first && options->cursor));
        if (is_last(options, page))
            return EXIT_SUCCESS;
        g_free(cursor);
        cursor = g_strdup(page->cursor);
        crane_client_release_results(cluster->client);
    }
}

int crane_events(const struct options *options)
{
    return follow(&options->events);
}
