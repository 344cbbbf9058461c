/* The words of an sbatch command, from accounting's SubmitLine, which joins them with blanks and
 * keeps no quotes. What else is known of the job says where a word with blanks in it ends. */
#pragma once

#include <stdbool.h>

#include "util/arena.h"

struct submit_clues {
    const char *command; /* the script's path; "" for --wrap and standard input */
    const char **texts;  /* that a value may be, whole or from after a slash; NULL ends them */
};

struct submit_line {
    char **words; /* "sbatch", its options, and NULL */
    size_t n_words;
    const char *arguments; /* the script's, as they stand in the line; NULL if it has none */
    const char *doubt;     /* NULL if the words are sure */
};

struct submit_line submit_line_split(Arena *arena, const char *line,
                                     const struct submit_clues *clues);
