#include "compat/lsf/launch/report_mail.h"

#include <fcntl.h>
#include <glib.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compat/lsf/launch/report.h"

static bool start_program(char **words)
{
    int ends[2];
    pid_t child;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    int failure = posix_spawn(&child, words[0], &files, NULL, words,
                              (char *[]){"PATH=/usr/bin:/bin:/usr/sbin:/sbin", NULL});
    posix_spawn_file_actions_destroy(&files);
    bool is_open = !failure && dup2(ends[1], STDOUT_FILENO) >= 0;
    close(ends[0]);
    close(ends[1]);
    return is_open;
}

bool report_mail_open(char **job, const char *verdict)
{
    const char *label = "Subject: ";
    g_autofree char *subject =
        g_strjoin(" ", strstr(job[LSF_REPORT_SUBJECT], label) + strlen(label), verdict, NULL);
    char *program = job[LSF_REPORT_MAIL_PROGRAM], *recipient = job[LSF_REPORT_RECIPIENT];
    if (!*job[LSF_REPORT_AS_SENDMAIL])
        return start_program((char *[]){program, "-s", subject, recipient, NULL});
    return start_program((char *[]){program, "-F", "LSF", "-f", "lsfadmin", recipient, NULL}) &&
           printf("To: %s\nSubject: %s\n\n", recipient, subject) > 0;
}

bool report_mail_close(void)
{
    int status = -1;
    return fclose(stdout) == 0 && wait(&status) > 0 && !status;
}
