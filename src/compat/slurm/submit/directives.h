/* The words of a script's directive lines. Nothing is expanded: quotes group, a backslash takes
 * the next character as it is, and "#" starts a comment. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "util/arena.h"

#define DIRECTIVES_MAX_WORDS 65536
#define DIRECTIVES_MAX_BYTES (1u << 20)

struct directive_kind {
    const char *marker;       /* starts the line: "#SBATCH" */
    const char *old_marker;   /* does as well; may be NULL */
    unsigned commands;        /* how many lines of commands may come before a directive */
    const char *other_marker; /* is as good as the first; may be NULL */
};

struct directives {
    char **words;   /* as for getopt: the command's name, the words of all lines, and NULL */
    size_t n_words; /* with the name, without the NULL */
    unsigned lines; /* how many directive lines there are */
    size_t bytes;   /* in those lines */
    bool has_old_marker;
    size_t *separators; /* the words that start another component of a heterogeneous job */
    size_t n_separators;
    bool has_old_separator;
};

/* The error's message is Slurm's, from "line N: " on. */
bool directives_scan(Arena *arena, const char *script, const struct directive_kind *kind,
                     struct directives *found, GError **error);
