#include "craned/container/keeper.h"

#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "craned/container/pod.h"
#include "craned/step/mounts.h"
#include "util/error.h"
#include "util/input.h"

#define MAX_RESULT_BYTES (4u << 20)

bool keeper_is_dismissed(void)
{
    return poll(&(struct pollfd){POD_LINK_FD, POLLRDHUP, 0}, 1, 0) > 0;
}

void keeper_tell(const struct pod_keeper *keeper, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    PodWord word = POD_WORD__INIT;
    word.text = text;
    ProtobufCBinaryData packed = arena_pack(keeper->arena, &word.base);
    send(POD_DOOR_FD, packed.data, packed.len, MSG_DONTWAIT | MSG_NOSIGNAL);
}

int keeper_await(pid_t child, int timeout_ms)
{
    int status = -1;
    struct pollfd waits[] = {{(int)syscall(SYS_pidfd_open, child, 0), POLLIN, 0},
                             {timeout_ms < 0 ? POD_LINK_FD : -1, POLLRDHUP, 0}};
    poll(waits, G_N_ELEMENTS(waits), timeout_ms);
    if (!waits[0].revents)
        kill(child, SIGKILL);
    close(waits[0].fd);
    waitpid(child, &status, 0);
    return status;
}

/* With root's id saved, the owner can neither trace nor read this process. */
void keeper_act_as_owner(const PodOrder *order, bool as_owner)
{
    bool changed = as_owner ? setgroups(order->n_groups, order->groups) == 0 &&
                                  setegid(order->gid) == 0 && seteuid(order->uid) == 0
                            : seteuid(0) == 0 && setegid(0) == 0;
    if (!changed)
        abort();
}

static G_GNUC_NORETURN void do_errand(const struct pod_keeper *keeper, keeper_errand *errand,
                                      void *arg, int output)
{
    GError *error = NULL;
    GString *result = g_string_new(NULL);
    home_disown(&keeper->home);
    bool done = (mounts_enter(keeper->order->job_mounts) ||
                 fail_errno(&error, "cannot enter the job's private directories")) &&
                errand(keeper, arg, result, &error);
    if (!done)
        g_string_assign(result, error->message);
    _exit(pwrite(output, result->str, result->len, 0) < 0 || !done);
}

ProtobufCBinaryData *keeper_run_apart(const struct pod_keeper *keeper, keeper_errand *errand,
                                      void *arg, GError **error)
{
    int output = memfd_create("result", MFD_CLOEXEC);
    pid_t child = output >= 0 ? fork() : -1;
    if (child == 0)
        do_errand(keeper, errand, arg, output);
    if (child < 0)
        return error_set_errno(error, "cannot fork"), NULL;
    int status = keeper_await(child, -1);
    g_autoptr(GString) text = input_read(output, MAX_RESULT_BYTES);
    close(output);
    if (status || !text) {
        g_set_error_literal(error, CRANE_ERROR, 0,
                            text && text->len ? text->str
                                              : "a helper of " POD_PROGRAM " was killed");
        return NULL;
    }
    ProtobufCBinaryData *result = arena_new(keeper->arena, ProtobufCBinaryData, 1);
    *result =
        (ProtobufCBinaryData){text->len, arena_memdup(keeper->arena, text->str, text->len + 1)};
    return result;
}
