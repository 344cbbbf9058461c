/* Decimal numbers within Slurm's notations. Signs, blanks and overflow are refused. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Reads digits at *at, up to `max`, and moves past them. On failure *at stays. */
bool slurm_number_scan(const char **at, uint64_t max, uint64_t *value);
bool slurm_number_scan32(const char **at, uint32_t *value);

/* Moves past `word` if it is next, in any letter case. */
bool slurm_skip(const char **at, const char *word);
void slurm_skip_blanks(const char **at);

/* A whole text such as "12" or "4k". The suffixes k, m, g, t and p are powers of 1024, as are kib
 * and so on; kb and so on are powers of 1000. */
bool slurm_count_parse(const char *text, uint64_t *count);

/* "950", "1.25K" or "3M", by thousands. */
void slurm_joules_format(uint64_t joules, bool is_exact, GString *out);
