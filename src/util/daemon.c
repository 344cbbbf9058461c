/* Starting a daemon.
 *
 * The starting command waits on a socket for a report that a NUL ends: empty if the daemon is
 * serving, or else the cause. The lock is a POSIX one: children, which may outlive the daemon, do
 * not inherit it, and it names its holder. */
#include "util/daemon.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"

struct daemon {
    int report_fd; /* to the starting command; -1 in the foreground, and once it is answered */
    bool detached; /* standard error is no longer the starting command's */
    GArray *lock_fds;
    GPtrArray *pid_files;
};

struct account {
    uid_t uid;
    gid_t gid;
};

static void print_cause(const char *cause)
{
    g_auto(GStrv) lines = g_strsplit(cause, "\n", -1);
    for (char **line = lines; *line; line++)
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, *line);
}

static G_GNUC_NORETURN void await_report(int fd)
{
    char report[4096] = "";
    size_t length = 0;
    while (length < sizeof report - 1 && !memchr(report, '\0', length)) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, report + length, sizeof report - 1 - length));
        if (got <= 0)
            break;
        length += (size_t)got;
    }
    if (length && !*report)
        _exit(0);
    print_cause(length ? report : "it ended before it was ready: see its log");
    _exit(1);
}

static void send_report(struct daemon *daemon, const char *report)
{
    if (daemon->report_fd < 0)
        return;
    send(daemon->report_fd, report, strlen(report) + 1, MSG_NOSIGNAL);
    close(daemon->report_fd);
    daemon->report_fd = -1;
}

/* Also fills any that were closed, so that no file opened later is taken for one. */
static bool silence_streams(int last, GError **error)
{
    int null = open("/dev/null", O_RDWR);
    if (null < 0)
        return fail_errno(error, "cannot open /dev/null");
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fd <= last || fcntl(fd, F_GETFD) < 0)
            dup2(null, fd);
    if (null > STDERR_FILENO)
        close(null);
    return true;
}

static bool go_to_background(struct daemon *daemon, GError **error)
{
    int ends[2];
    fflush(NULL);
    if (!silence_streams(STDOUT_FILENO, error))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot make a socket");
    pid_t child = fork();
    if (child < 0)
        return fail_errno(error, "cannot fork");
    close(ends[child ? 1 : 0]);
    if (child)
        await_report(ends[0]);
    daemon->report_fd = ends[1];
    setsid();
    return chdir("/") == 0 || fail_errno(error, "cannot change to /");
}

/* Only root can act for another user. */
static bool find_account(const char *name, struct account *account, GError **error)
{
    *account = (struct account){geteuid(), getegid()};
    if (account->uid != 0 || !name || !*name)
        return true;
    const struct passwd *entry = getpwnam(name);
    if (!entry)
        return fail(error, "there is no user named %s", name);
    *account = (struct account){entry->pw_uid, entry->pw_gid};
    return true;
}

static bool give_to(const char *path, struct account owner, GError **error)
{
    return owner.uid == geteuid() || lchown(path, owner.uid, owner.gid) == 0 ||
           fail_errno(error, "cannot change the owner of %s", path);
}

static bool make_parents(const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return g_mkdir_with_parents(parent, 0755) == 0 ||
           fail_errno(error, "cannot make the directory %s", parent);
}

static bool make_dir(const char *path, mode_t mode, struct account owner, GError **error)
{
    if (!make_parents(path, error))
        return false;
    if (mkdir(path, mode) < 0 && errno != EEXIST)
        return fail_errno(error, "cannot make the directory %s", path);
    /* Always, and not only if it is new: its maker may not have got this far yet. */
    return give_to(path, owner, error);
}

bool daemon_dir_is_private(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & 077);
}

bool daemon_make_private_dir(const char *path, GError **error)
{
    return make_dir(path, 0700, (struct account){geteuid(), getegid()}, error) &&
           (daemon_dir_is_private(path) || fail(error,
                                                "%s must be a directory of your own, with mode "
                                                "0700. RunDir in crane.conf chooses another place",
                                                path));
}

static bool make_run_dir(const struct daemon_setup *setup, GError **error)
{
    struct account owner;
    if (setup->private_run_dir)
        return daemon_make_private_dir(setup->run_dir, error);
    return find_account(setup->run_owner, &owner, error) &&
           make_dir(setup->run_dir, 0755, owner, error);
}

static char *lock_path(const char *work_dir)
{
    return g_build_filename(work_dir, "lock", NULL);
}

static pid_t lock_holder(int fd)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK ? lock.l_pid : 0;
}

static bool lock_work_dir(struct daemon *daemon, const char *work_dir, struct account owner,
                          GError **error)
{
    g_autofree char *path = lock_path(work_dir);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return fail_errno(error, "cannot open %s", path);
    g_array_append_val(daemon->lock_fds, fd);
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fcntl(fd, F_SETLK, &lock) == 0)
        return give_to(path, owner, error);
    if (errno != EAGAIN && errno != EACCES)
        return fail_errno(error, "cannot lock %s", path);
    return fail(error, "process %d is already using %s", lock_holder(fd), work_dir);
}

pid_t daemon_find(const char *work_dir)
{
    g_autofree char *path = lock_path(work_dir);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    pid_t holder = lock_holder(fd);
    close(fd);
    return MAX(holder, 0);
}

char *daemon_named_by(const char *pid_file)
{
    g_autofree char *number = NULL, *command = NULL;
    if (!g_file_test(pid_file, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(pid_file, &number, NULL, NULL))
        return NULL;
    g_autofree char *path = g_strdup_printf("/proc/%ld/cmdline", strtol(number, NULL, 10));
    return g_file_get_contents(path, &command, NULL, NULL) && *command
               ? g_path_get_basename(command)
               : NULL;
}

/* The daemon's user owns the log, to open it again after a rotation. */
static bool open_log(struct daemon *daemon, const struct daemon_setup *setup, struct account owner,
                     GError **error)
{
    const char *path = setup->log_file;
    if (!path || !*path)
        return setup->foreground || (daemon->detached = silence_streams(STDERR_FILENO, error));
    if (setup->foreground)
        log_echo();
    daemon->detached = make_parents(path, error) && log_open(path, error);
    struct stat status;
    bool is_file = fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode);
    return daemon->detached && (!is_file || give_to(path, owner, error));
}

/* Nothing of Crane's relies on the pid file, so the daemon runs without one. It may still be that
 * of the daemon that this one is to replace. */
static void write_pid_file(struct daemon *daemon, const char *path)
{
    if (!path || !*path)
        return;
    g_autofree char *other = daemon_named_by(path);
    if (other && g_str_has_prefix(other, "slurm")) {
        log_info("the pid file %s is left to %s", path, other);
        return;
    }
    make_parents(path, NULL);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0644);
    if (fd >= 0 && dprintf(fd, "%d\n", getpid()) > 0)
        g_ptr_array_add(daemon->pid_files, g_strdup(path));
    else
        log_warning("cannot write the pid file %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
}

static bool become(const char *name, struct account user, GError **error)
{
    return user.uid == geteuid() ||
           (initgroups(name, user.gid) == 0 && setgid(user.gid) == 0 && setuid(user.uid) == 0) ||
           fail_errno(error, "cannot become the user %s", name);
}

bool daemon_become_with_dir(const char *user, const char *path, GError **error)
{
    struct account account;
    return find_account(user, &account, error) &&
           (mkdir(path, 0700) == 0 || fail_errno(error, "cannot make the directory %s", path)) &&
           give_to(path, account, error) && become(user, account, error);
}

static bool take_work_dirs(struct daemon *daemon, const struct daemon_setup *setup,
                           struct account user, GError **error)
{
    if (setup->outer_dir && !make_dir(setup->outer_dir, 0700, user, error))
        return false;
    for (size_t i = 0; i <= setup->more_place_count; i++) {
        const char *dir = i ? setup->more_places[i - 1].work_dir : setup->work_dir;
        if (!make_dir(dir, 0700, user, error) || !lock_work_dir(daemon, dir, user, error))
            return false;
    }
    return true;
}

static void leave_places(struct daemon *daemon)
{
    for (size_t i = 0; i < daemon->pid_files->len; i++)
        unlink(daemon->pid_files->pdata[i]);
    for (size_t i = 0; i < daemon->lock_fds->len; i++)
        close(g_array_index(daemon->lock_fds, int, i));
}

static bool prepare(struct daemon *daemon, const struct daemon_setup *setup, GError **error)
{
    struct account user;
    umask(022);
    bool done = find_account(setup->user, &user, error) &&
                (setup->foreground || go_to_background(daemon, error)) &&
                make_run_dir(setup, error) && take_work_dirs(daemon, setup, user, error) &&
                open_log(daemon, setup, user, error);
    if (!done)
        return false;
    write_pid_file(daemon, setup->pid_file);
    for (size_t i = 0; i < setup->more_place_count; i++)
        write_pid_file(daemon, setup->more_places[i].pid_file);
    return become(setup->user, user, error);
}

struct daemon *daemon_start(const struct daemon_setup *setup)
{
    struct daemon *daemon = g_new(struct daemon, 1);
    *daemon = (struct daemon){
        .report_fd = -1,
        .lock_fds = g_array_new(false, false, sizeof(int)),
        .pid_files = g_ptr_array_new_with_free_func(g_free),
    };
    g_autoptr(GError) error = NULL;
    if (!prepare(daemon, setup, &error))
        daemon_fail(daemon, error->message);
    return daemon;
}

void daemon_ready(struct daemon *daemon)
{
    send_report(daemon, "");
}

void daemon_fail(struct daemon *daemon, const char *cause)
{
    if (daemon->detached)
        log_error("%s", cause);
    else if (daemon->report_fd < 0)
        print_cause(cause);
    /* Unlocked first, so that whoever hears of the failure can start another at once. */
    leave_places(daemon);
    send_report(daemon, *cause ? cause : "it failed");
    _exit(1);
}

void daemon_finish(struct daemon *daemon)
{
    leave_places(daemon);
    g_array_unref(daemon->lock_fds);
    g_ptr_array_unref(daemon->pid_files);
    g_free(daemon);
}
