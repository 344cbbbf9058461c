/* lsf-session, the task of an interactive job. It stands in for what an agent and a supervisor do
 * for a script: it provides the host file, and runs the script between its two commands. */
#pragma once

/* A shell finds it, since only the node knows where Crane is. */
#define LSF_SESSION_COMMAND "exec \"$LSF_LIBDIR/lsf-session\" \"$@\""

/* In its place in a container, which cannot run Crane's programs. It has the same arguments. */
#define LSF_CONTAINER_SESSION_COMMAND                                              \
    "/bin/sh -c \"$2\" >/dev/null 2>&1 </dev/null ||"                              \
    " { s=$?; echo \"The pre-execution command exited with $s\" >&2; exit $s; }\n" \
    "first=${1%%\n*}\n"                                                            \
    "[ \"$3\" ] || exec ${first#??} -c \"$1\"\n"                                   \
    "trap : INT QUIT TERM USR2; ${first#??} -c \"$1\"; s=$?\n"                     \
    "LSB_JOBEXIT_STAT=$((s * 256)) /bin/sh -c \"$3\" >/dev/null 2>&1 </dev/null; exit $s"

#define LSF_MAX_SESSION_SCRIPT_BYTES 100000 /* execve refuses a string of 128 KiB */

enum lsf_session_argument {
    LSF_SESSION_SCRIPT = 1, /* its text */
    LSF_SESSION_FOREWORD,   /* this and the next may be empty */
    LSF_SESSION_AFTERWORD,
    LSF_SESSION_ARGUMENTS
};
