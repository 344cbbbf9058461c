#include "util/slice.h"

#include <linux/sched.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's struct sched_attr, whose header clashes with the C library's. */
struct attributes {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
};

void slice_ask_for(uint64_t microseconds)
{
    struct attributes now;
    if (syscall(SYS_sched_getattr, 0, &now, sizeof now, 0) < 0 || now.policy != SCHED_NORMAL)
        return;
    now.runtime = microseconds * 1000;
    syscall(SYS_sched_setattr, 0, &now, 0);
}
