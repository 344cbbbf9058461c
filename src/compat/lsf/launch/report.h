/* lsf-report, the closing command of an LSF job that has an output file or is mailed. It takes
 * these arguments, and then those of every closing command (craned/step/closing.h). */
#pragma once

#define LSF_REPORT_PROGRAM "lib/crane/lsf-report"

enum lsf_report_argument {
    LSF_REPORT_SUBJECT = 1, /* lacks the last word */
    LSF_REPORT_SUBMISSION,  /* this and the next: a line that lacks its time */
    LSF_REPORT_EXECUTION,
    LSF_REPORT_PLACES, /* whole lines: further hosts, and directories */
    LSF_REPORT_SUBMIT_TIME,
    LSF_REPORT_START_TIME,
    LSF_REPORT_SCRIPT,       /* its path */
    LSF_REPORT_INPUT_OFFSET, /* of the user's own text in it */
    LSF_REPORT_ERROR_FILE,   /* empty if errors went with the output */
    LSF_REPORT_NEW_COMMAND,  /* in place of the script, or empty */
    LSF_REPORT_REQUESTED_MIB,
    LSF_REPORT_HELD_OUTPUT, /* if not empty, it follows the report into the next, and is removed */
    LSF_REPORT_OUTPUT,
    LSF_REPORT_APPENDS,
    LSF_REPORT_MAIL_PROGRAM, /* if not empty, it takes the report in place of any file */
    LSF_REPORT_RECIPIENT,
    LSF_REPORT_AS_SENDMAIL, /* not empty: the program is called as sendmail is, and not as mail */
    LSF_REPORT_MAIL_BYTES,  /* the most of the output that is mailed */
    LSF_REPORT_ONLY_OUTPUT, /* not empty: the controller mails a report, so none goes without any */
    LSF_REPORT_ARGUMENTS
};
