/* lsf-report: prints LSF's job report. It runs as the job's owner, with the job's output file as
 * its standard output, once the job's last process has ended. */
#include "compat/lsf/launch/report.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compat/lsf/job.h"
#include "compat/lsf/launch/report_mail.h"
#include "craned/step/closing.h"

#define RULE "------------------------------------------------------------\n"

static int64_t number(const char *text)
{
    return g_ascii_strtoll(text, NULL, 10);
}

static void print_history(Arena *arena, char **job, time_t now)
{
    const char *submitted =
        lsf_format_time(arena, LSF_LONG_TIME, number(job[LSF_REPORT_SUBMIT_TIME]));
    const char *started = lsf_format_time(arena, LSF_LONG_TIME, number(job[LSF_REPORT_START_TIME]));
    const char *ended = lsf_format_time(arena, LSF_LONG_TIME, now);
    printf("%s at %s\n", job[LSF_REPORT_SUBMISSION], submitted);
    printf("%s at %s\n%s", job[LSF_REPORT_EXECUTION], started, job[LSF_REPORT_PLACES]);
    printf("Started at %s\nTerminated at %s\nResults reported at %s\n", started, ended, ended);
}

static void print_input(char **job)
{
    uint64_t offset = number(job[LSF_REPORT_INPUT_OFFSET]);
    g_autofree char *script = NULL;
    size_t length = 0;
    fputs("\nYour job looked like:\n\n" RULE "# LSBATCH: User input\n", stdout);
    if (*job[LSF_REPORT_NEW_COMMAND])
        puts(job[LSF_REPORT_NEW_COMMAND]);
    else if (g_file_get_contents(job[LSF_REPORT_SCRIPT], &script, &length, NULL) && offset < length)
        fputs(script + offset, stdout);
    fputs(RULE "\n", stdout);
}

static bool succeeded(char **end)
{
    return !number(end[CLOSING_EXIT_CODE]) && !number(end[CLOSING_SIGNAL]) && !*end[CLOSING_LABEL];
}

static void print_verdict(char **end)
{
    int64_t signal = number(end[CLOSING_SIGNAL]);
    if (*end[CLOSING_LABEL])
        printf("%s.\n", end[CLOSING_LABEL]);
    if (succeeded(end))
        puts("Successfully completed.");
    else
        printf("Exited with exit code %" PRId64 ".\n",
               signal ? 128 + signal : number(end[CLOSING_EXIT_CODE]));
}

static void print_usage(Arena *arena, char **job, char **end, time_t now)
{
    double most = number(end[CLOSING_MAX_RSS_KIB]) / 1024.0;
    double asked = (double)number(job[LSF_REPORT_REQUESTED_MIB]);
    const char *const rows[][2] = {
        {"CPU time :", arena_printf(arena, "%.2f sec.", number(end[CLOSING_CPU_US]) / 1e6)},
        {"Max Memory :", arena_printf(arena, "%.0f MB", most)},
        {"Average Memory :", "-"},
        {"Total Requested Memory :", asked > 0 ? arena_printf(arena, "%.2f MB", asked) : "-"},
        {"Delta Memory :", asked > 0 ? arena_printf(arena, "%.2f MB", asked - most) : "-"},
        {"Max Swap :", "-"},
        {"Max Processes :", "-"},
        {"Max Threads :", "-"},
        {"Run time :",
         arena_printf(arena, "%" PRId64 " sec.", now - number(job[LSF_REPORT_START_TIME]))},
        {"Turnaround time :",
         arena_printf(arena, "%" PRId64 " sec.", now - number(job[LSF_REPORT_SUBMIT_TIME]))},
    };
    puts("\nResource usage summary:\n");
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        printf("    %-45s%s\n", rows[i][0], rows[i][1]);
}

/* Makes the real file standard output. A new one gets the mode that the job's umask gave the held
 * one. Returns that, or NULL if either cannot be opened: then the report goes at its end. */
static FILE *take_held_output(char **job)
{
    struct stat status;
    FILE *held = *job[LSF_REPORT_HELD_OUTPUT] ? fopen(job[LSF_REPORT_HELD_OUTPUT], "re") : NULL;
    if (!held)
        return NULL;
    int flags = O_WRONLY | O_CREAT | O_APPEND | (number(job[LSF_REPORT_APPENDS]) ? 0 : O_TRUNC);
    umask(0);
    int fd = fstat(fileno(held), &status) < 0
                 ? -1
                 : open(job[LSF_REPORT_OUTPUT], flags, status.st_mode & 0666);
    if (fd >= 0 && dup2(fd, STDOUT_FILENO) >= 0)
        return held;
    fclose(held);
    return NULL;
}

static bool print_held_output(FILE *held)
{
    static char buffer[1 << 16];
    puts("\nThe output (if any) follows:\n");
    for (size_t length; (length = fread(buffer, 1, sizeof buffer, held));)
        fwrite(buffer, 1, length, stdout);
    bool whole = !ferror(held);
    fclose(held);
    return whole;
}

static void print_summary(Arena *arena, char **job, char **end)
{
    time_t now = time(NULL);
    print_history(arena, job, now);
    print_input(job);
    print_verdict(end);
    print_usage(arena, job, end, now);
}

static void print_postscript(char **job)
{
    if (*job[LSF_REPORT_ERROR_FILE])
        printf("\n\nPS:\n\nRead file <%s> for stderr output of this job.\n\n",
               job[LSF_REPORT_ERROR_FILE]);
}

/* The held file is standard output, and is cut to what may be mailed. */
static bool mail_report(Arena *arena, char **job, char **end)
{
    struct stat status;
    int64_t most = number(job[LSF_REPORT_MAIL_BYTES]);
    FILE *held = fopen(job[LSF_REPORT_HELD_OUTPUT], "re");
    unlink(job[LSF_REPORT_HELD_OUTPUT]);
    if (!held)
        return false;
    if (fstat(fileno(held), &status) < 0 || (!status.st_size && *job[LSF_REPORT_ONLY_OUTPUT]) ||
        (status.st_size > most && ftruncate(STDOUT_FILENO, most) < 0) ||
        !report_mail_open(job, succeeded(end) ? "Done" : "Exited")) {
        fclose(held);
        return false;
    }
    print_summary(arena, job, end);
    print_held_output(held);
    if (status.st_size > most)
        printf("\nThe output had %" PRId64 " bytes, and only the first %" PRId64
               " are mailed. Use bsub -o to keep it all.\n",
               (int64_t)status.st_size, most);
    print_postscript(job);
    return report_mail_close();
}

int main(int argc, char **argv)
{
    if (argc != LSF_REPORT_ARGUMENTS + CLOSING_ARGUMENTS) {
        fputs("lsf-report: only Crane's supervisor runs this program\n", stderr);
        return 1;
    }
    static char whole[1 << 16]; /* one write, so that jobs that share the file do not interleave */
    setvbuf(stdout, whole, _IOFBF, sizeof(whole));
    g_autoptr(Arena) arena = arena_create();
    char **end = argv + LSF_REPORT_ARGUMENTS;
    if (*argv[LSF_REPORT_MAIL_PROGRAM])
        return !mail_report(arena, argv, end);
    FILE *held = take_held_output(argv);
    printf("%s%s %s\n\n", held ? "" : "\n" RULE, argv[LSF_REPORT_SUBJECT],
           succeeded(end) ? "Done" : "Exited");
    print_summary(arena, argv, end);
    if (!held)
        puts("\nThe output (if any) is above this job summary.\n");
    bool copied = held && print_held_output(held);
    print_postscript(argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return 1;
    return copied && unlink(argv[LSF_REPORT_HELD_OUTPUT]) < 0;
}
