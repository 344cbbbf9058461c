/* Scanning options from a command's table, and the rest of what LSF commands share. */
#include "compat/lsf/cli/command.h"

#include <stdio.h>

#include "compat/slurm/conf/conf.h"
#include "util/error.h"
#include "util/text.h"

/* The option with the longest name that the text spells. Only one letter may run straight on into
 * a value, so that -oout is not -oo. */
static const struct lsf_option *find_option(const struct lsf_command *command, const char *text)
{
    const struct lsf_option *best = NULL;
    for (const struct lsf_option *option = command->options; option->name; option++) {
        if (!g_str_has_prefix(text, option->name))
            continue;
        size_t length = strlen(option->name);
        bool may_go_on = option->value_name ? length == 1 || text[length] == ' '
                                            : length == 1 && command->clusters_flags;
        if ((!text[length] || may_go_on) && (!best || length > strlen(best->name)))
            best = option;
    }
    return best;
}

const struct lsf_option *lsf_option_named(const struct lsf_command *command, const char *name)
{
    const struct lsf_option *option = find_option(command, name);
    g_assert(option);
    return option;
}

/* The length of the unsupported name that the text spells, or 0. A name that is merely its start
 * counts only if no supported option could be meant. */
static size_t find_unsupported(const struct lsf_command *command, const char *text, bool exactly)
{
    size_t best = 0;
    for (const char *name = command->unsupported; *name; name += strspn(name, " ")) {
        size_t length = strcspn(name, " ");
        if (strncmp(text, name, length) == 0 && (!exactly || !text[length] || text[length] == ' '))
            best = MAX(best, length);
        name += length;
    }
    return best;
}

static const struct lsf_option *identify(const struct lsf_command *command, const char *text,
                                         GError **error)
{
    const struct lsf_option *option = find_option(command, text);
    size_t refused = find_unsupported(command, text, option != NULL);
    if (option && !refused)
        return option;
    if (refused)
        (void)fail(error, "-%.*s: Option not supported by Crane", (int)refused, text);
    else
        (void)fail(error, "-%s: Illegal option. %s -h lists the options", text, command->name);
    return NULL;
}

/* Scans the word at *cursor, and moves past it and any value. */
static bool scan_word(const struct lsf_command *command, char ***cursor, GArray *choices,
                      GError **error)
{
    const char *text = *(*cursor)++ + 1;
    while (*text) {
        struct lsf_choice choice = {.option = identify(command, text, error)};
        if (!choice.option)
            return false;
        text += strlen(choice.option->name);
        if (choice.option->value_name) {
            if (!*text && !**cursor)
                return fail(error, "-%s: Option requires an argument", choice.option->name);
            choice.value = *text ? text + strspn(text, " ") : *(*cursor)++;
            text = "";
        }
        g_array_append_val(choices, choice);
    }
    return true;
}

char **lsf_scan_options(const struct lsf_command *command, char **words, GArray *choices,
                        GError **error)
{
    while (*words && (*words)[0] == '-' && (*words)[1]) {
        if (g_str_equal(*words, "--"))
            return words + 1;
        if (!scan_word(command, &words, choices, error))
            return NULL;
    }
    return words;
}

bool lsf_apply_choice(const struct lsf_choice *choice, void *request, GError **error)
{
    const struct lsf_option *option = choice->option;
    if (option->apply)
        return option->apply(request, choice->value, error);
    if (option->value_name)
        G_STRUCT_MEMBER(const char *, request, option->offset) = choice->value;
    else
        G_STRUCT_MEMBER(bool, request, option->offset) = true;
    return true;
}

char **lsf_parse_options(const struct lsf_command *command, char **words, void *request,
                         GError **error)
{
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(struct lsf_choice));
    char **operands = lsf_scan_options(command, words, choices, error);
    for (guint i = 0; operands && i < choices->len; i++) {
        if (!lsf_apply_choice(&g_array_index(choices, struct lsf_choice, i), request, error))
            return NULL;
    }
    return operands;
}

static void print_usage(const struct lsf_command *command)
{
    fprintf(stderr, "Usage: %s [OPTION...] %s\n", command->name, command->operands);
    for (const struct lsf_option *option = command->options; option->name; option++) {
        const char *value = option->value_name ? option->value_name : "";
        int width = 22 - (int)strlen(option->name);
        fprintf(stderr, "  -%s %-*s %s\n", option->name, width, value, option->help);
    }
    if (g_strcmp0(g_getenv("CRANE_HELP"), "full") == 0)
        fprintf(stderr, "\nRefused options: %s\n", command->unsupported);
}

bool lsf_answer_help(const struct lsf_command *command, char **argv)
{
    const char *word = argv[0] && argv[1] ? argv[1] : "";
    if (g_str_equal(word, "-h") || g_str_equal(word, "-help") || g_str_equal(word, "--help"))
        print_usage(command);
    else if (g_str_equal(word, "-V"))
        fprintf(stderr, "Crane %s, with the commands of LSF 10.1\n", PACKAGE_VERSION);
    else
        return false;
    return true;
}

CraneClient *lsf_connect(Arena *arena, GError **error)
{
    const Site *site = slurm_conf_find_site(arena, error);
    return site ? crane_client_create(site) : NULL;
}

void lsf_complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GString) line = g_string_new(NULL);
    text_append_escaped(line, message);
    fflush(stdout);
    fprintf(stderr, "%s\n", line->str);
}

int lsf_finish(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    lsf_complain("Cannot write the output: %s", g_strerror(errno));
    return LSF_EXIT_FAILURE;
}
