#include "craned/tasks/reading.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "craned/step/task.h"
#include "proto/remote.h"

#define PART_BYTES (64u << 10)
#define NOT_REGULAR ENODEV

/* Memory that is shared with the reader, whose user could write anything in it. */
struct part {
    uint64_t size, offset, length;
    uint8_t data[PART_BYTES];
};

struct reading {
    struct session *session;
    struct part *part;
    pid_t reader;
    gint64 deadline;
};

/* It sets errno. Opening a device or a pipe could disturb it, so the kind is checked first too. */
static int open_regular(const char *path, struct stat *status)
{
    if (stat(path, status) < 0)
        return -1;
    errno = NOT_REGULAR;
    return S_ISREG(status->st_mode) ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY) : -1;
}

static bool read_part(const FileRead *wanted, struct part *part)
{
    struct stat status;
    int file = open_regular(wanted->path, &status);
    if (file < 0 || fstat(file, &status) < 0)
        return false;
    uint64_t size = part->size = (uint64_t)status.st_size;
    part->offset = wanted->from_end ? size - MIN(size, PART_BYTES) : MIN(wanted->offset, size);
    ssize_t count =
        pread(file, part->data, MIN(size - part->offset, PART_BYTES), (off_t)part->offset);
    part->length = MAX(count, 0);
    return count >= 0;
}

/* It exits with an errno. */
static noreturn void become_reader(const struct reading *reading)
{
    bool is_read = task_become_owner(session_visit(reading->session)->credentials, STDERR_FILENO) &&
                   read_part(session_open(reading->session)->read, reading->part);
    _exit(is_read ? 0 : errno);
}

static void send_part(const struct reading *reading)
{
    FilePart part = FILE_PART__INIT;
    uint64_t length = *(volatile uint64_t *)&reading->part->length;
    part.size = reading->part->size;
    part.offset = reading->part->offset;
    part.data = (ProtobufCBinaryData){MIN(length, PART_BYTES), reading->part->data};
    Up up = UP__INIT;
    up.what_case = UP__WHAT_PART;
    up.part = &part;
    session_send(reading->session, &up);
}

static void finish(struct reading *reading, int code)
{
    NodeLoss loss = NODE_LOSS__INIT;
    loss.status = STATUS__MALFORMED;
    loss.cause = code == NOT_REGULAR ? "Not a regular file" : (char *)g_strerror(code);
    loss.error_number = (uint32_t)code;
    if (!code)
        send_part(reading);
    session_finish(reading->session, code ? &loss : NULL);
    if (reading->part != MAP_FAILED)
        munmap(reading->part, sizeof *reading->part);
    session_unref(reading->session);
    g_free(reading);
}

struct reading *reading_start(struct session *session)
{
    struct reading *reading = g_new(struct reading, 1);
    *reading = (struct reading){
        .session = session_ref(session),
        .part = mmap(NULL, sizeof *reading->part, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS, -1, 0),
        .deadline = remote_deadline(session_visit(session)->site),
    };
    errno = EINVAL;
    reading->reader = session_open(session)->read && reading->part != MAP_FAILED ? fork() : -1;
    if (reading->reader == 0)
        become_reader(reading);
    if (reading->reader > 0)
        return reading;
    finish(reading, errno);
    return NULL;
}

void reading_add_waits(const struct reading *reading, Waits *waits)
{
    waits_limit(waits, reading->deadline);
}

bool reading_advance(struct reading *reading)
{
    if (g_get_monotonic_time() >= reading->deadline) {
        kill(reading->reader, SIGKILL);
        reading->deadline = remote_deadline(session_visit(reading->session)->site);
    }
    int status;
    if (waitpid(reading->reader, &status, WNOHANG) != reading->reader)
        return true;
    finish(reading, WIFEXITED(status) ? WEXITSTATUS(status) : ETIMEDOUT);
    return false;
}
