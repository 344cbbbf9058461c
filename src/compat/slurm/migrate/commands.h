/* Running Slurm's commands, and Crane's of the same names, on one configuration. */
#pragma once

#include <stdbool.h>

#include "util/arena.h"

typedef struct {
    const char *dir;
    char **environment;
    char *delimiter; /* random, so that no user's text can hold it */
} Commands;

/* `dir` may be NULL: then they are the first on PATH that are not Crane's. */
Commands *commands_of_slurm(const char *dir, const char *conf_path, GError **error);
Commands *commands_of_crane(const char *conf_path);
void commands_destroy(Commands *commands);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Commands, commands_destroy)

/* Puts Crane's commands just ahead of Slurm's in PATH, if it has those. */
void commands_prefer_crane(Arena *arena, char **environment);

#define WORDS_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Returns the output, or NULL with the command's complaint. */
char *commands_run(const Commands *commands, Arena *arena, const char *const *words,
                   GError **error);

struct table_row {
    const char *const *names;
    char **cells;
};

struct table {
    size_t n_rows;
    struct table_row *rows;
};

/* "" for a column that the table lacks. */
char *cell(const struct table_row *row, const char *name);
int64_t cell_number(const struct table_row *row, const char *name);

/* These add to the words whatever asks for the named columns. The first column must be no user's
 * text. Of sacctmgr's, only the last may hold a "|". */
bool commands_sacct(const Commands *commands, Arena *arena, const char *const *words,
                    const char *const *names, struct table *table, GError **error);
bool commands_squeue_or_sinfo(const Commands *commands, Arena *arena, const char *const *words,
                              const char *const *names, struct table *table, GError **error);
bool commands_sacctmgr(const Commands *commands, Arena *arena, const char *const *words,
                       const char *const *names, struct table *table, GError **error);

/* The lines of a text that has been cut up in place; NULL ends them. */
char **lines_of(Arena *arena, char *text);

/* The value of "KEY=VALUE" in a line of scontrol's, up to the next blank; "" if it is "(null)". */
char *line_value(Arena *arena, const char *line, const char *key);
