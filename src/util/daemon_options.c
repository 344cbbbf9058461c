/* The command line that the daemons share. */
#include "util/daemon.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define AGENT_ROWS 6 /* the last ones */

static const struct {
    char letter;
    const char *name, *value, *help;
} rows[] = {
    {'f', "conf", "FILE", "read this configuration"},
    {'d', "dir", "DIR", "keep state under DIR, in place of the configured directories"},
    {'D', "foreground", NULL, "stay in the foreground, and log to standard error too"},
    {'v', "verbose", NULL, "log more"},
    {'V', "version", NULL, "print the version"},
    {'h', "help", NULL, "print this help"},
    {'N', "node", "LIST", "serve these nodes, and not all those whose host is this machine"},
    {'C', "hardware", NULL, "print this machine's line for slurm.conf"},
    {'Z', "dynamic", NULL, "make this machine a node; --conf 'KEY=VALUE...' describes it"},
    {'F', "future", "[FEATURE]", "become a FUTURE node that is like this machine"},
    {'S', "conf-server", "HOST", "fetch the configuration from [USER@]HOST[:PORT],..."},
    {'b', "booted", NULL, "say that the machine has just booted"},
};

static void print_help(size_t row_count)
{
    printf("Usage: %s [OPTION]...\n\n", program_invocation_short_name);
    for (size_t i = 0; i < row_count; i++) {
        g_autofree char *name = g_strjoin(" ", rows[i].name, rows[i].value, NULL);
        printf("  -%c, --%-18s %s\n", rows[i].letter, name, rows[i].help);
    }
}

static G_GNUC_NORETURN void exit_misused(void)
{
    fprintf(stderr, "Try \"%s --help\".\n", program_invocation_short_name);
    exit(1);
}

static void take_option(struct daemon_options *options, int letter, size_t row_count)
{
    switch (letter) {
    case 'f':
        if (row_count == G_N_ELEMENTS(rows) && strchr(optarg, '=') && access(optarg, F_OK) < 0)
            options->node_keys = optarg;
        else
            options->conf = optarg;
        break;
    case 'Z':
        options->is_dynamic = true;
        break;
    case 'F':
        options->future = optarg ? optarg : "";
        break;
    case 'S':
        options->conf_server = optarg;
        break;
    case 'b':
        options->has_just_booted = true;
        break;
    case 'd':
        options->dir = optarg;
        break;
    case 'N':
        options->node = optarg;
        break;
    case 'C':
        options->print_hardware = true;
        break;
    case 'D':
        options->foreground = true;
        break;
    case 'v':
        options->verbosity++;
        break;
    case 'V':
        printf("%s (Crane) %s\n", program_invocation_short_name, PACKAGE_VERSION);
        exit(0);
    case 'h':
        print_help(row_count);
        exit(0);
    default:
        exit_misused();
    }
}

/* A daemon leaves its working directory, and reads its configuration again later. */
static const char *make_absolute(const char *path)
{
    g_autofree char *absolute = path ? g_canonicalize_filename(path, NULL) : NULL;
    return g_intern_string(absolute);
}

struct daemon_options daemon_parse_options(int argc, char **argv, bool takes_node)
{
    size_t row_count = G_N_ELEMENTS(rows) - (takes_node ? 0 : AGENT_ROWS);
    struct option names[G_N_ELEMENTS(rows) + 1] = {0};
    char letters[3 * G_N_ELEMENTS(rows) + 1] = "", *end = letters;
    for (size_t i = 0; i < row_count; i++) {
        int colons = !rows[i].value          ? no_argument
                     : *rows[i].value == '[' ? optional_argument
                                             : required_argument;
        names[i] = (struct option){rows[i].name, colons, NULL, rows[i].letter};
        *end++ = rows[i].letter;
        end = mempcpy(end, "::", colons);
    }
    struct daemon_options options = {0};
    for (int letter; (letter = getopt_long(argc, argv, letters, names, NULL)) != -1;)
        take_option(&options, letter, row_count);
    if (optind < argc) {
        fprintf(stderr, "%s: unexpected argument '%s'\n", argv[0], argv[optind]);
        exit_misused();
    }
    options.conf = make_absolute(options.conf);
    options.dir = make_absolute(options.dir);
    return options;
}

enum log_level daemon_log_level(const struct daemon_options *options, unsigned configured)
{
    unsigned level = options->verbosity ? LOG_LEVEL_DEBUG : configured;
    return (enum log_level)MIN(level, LOG_LEVEL_DEBUG);
}
