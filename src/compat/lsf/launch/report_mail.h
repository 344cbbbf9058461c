/* For lsf-report: a report that is mailed, with the output of a job that has no file for it. */
#pragma once

#include <stdbool.h>

/* Makes standard output a pipe to the mail program. `job` is as in report.h. */
bool report_mail_open(char **job, const char *verdict);

/* Waits for that program. */
bool report_mail_close(void);
