/* Errors about a configuration, in both Slurm's words and Crane's. */
#pragma once

#include "compat/slurm/conf/value.h"

/* Sets *error, and is false. The text is Slurm's lines, each an error unless it starts with
 * "fatal: ". The error's message is the place and the first line. Called again with the error
 * still set, it adds lines: Slurm reports every line of a file that it cannot parse. */
#define conf_refuse(error, place, ...) (conf_set_refusal(error, place, __VA_ARGS__), false)
G_GNUC_PRINTF(3, 4)
void conf_set_refusal(GError **error, struct conf_place place, const char *format, ...);

/* The same where Slurm has no message: the one line names the place. */
#define conf_fail(error, place, ...) (conf_set_failure(error, place, __VA_ARGS__), false)
G_GNUC_PRINTF(3, 4)
void conf_set_failure(GError **error, struct conf_place place, const char *format, ...);

/* "FILE:LINE: TEXT", with control characters escaped. The caller frees it. */
char *conf_place_text(struct conf_place place, const char *text);

/* Adds a suggestion, unless it is NULL, to what Crane's own programs say of the last fault. */
void conf_add_hint(GError **error, const char *hint);

/* Adds any error, or none if it is NULL. */
void conf_add_fault(GError **faults, const GError *error);

/* A line for each fault, each once: "FILE:LINE: TEXT". The error may be NULL. */
char **conf_fault_lines(const GError *error);
