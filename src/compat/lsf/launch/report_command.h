/* What an agent tells lsf-report (report.h). */
#pragma once

#include "craned/dialect.h"

/* How the report and the output are mailed. With a program of "", they are not. */
struct lsf_mailing {
    const char *program;
    const char *recipient;
    bool as_sendmail;
    uint64_t most_bytes;
};

/* The closing command's words, or NULL for no report. `files` are those that the user named, and
 * `held` is where the output is kept meanwhile, or NULL. */
const char **lsf_report_command(const struct job_start *start, const struct job_files *files,
                                const char *held, const struct lsf_mailing *mail);
