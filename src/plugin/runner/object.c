#include <dlfcn.h>
#include <string.h>

#include "plugin/runner/engine.h"

const struct crane_policy *engine_load_object(void)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", SOURCE_FD);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        const char *cause = dlerror();
        engine_fault("%s", g_str_has_prefix(cause, path) ? cause + strlen(path) + 2 : cause);
        return NULL;
    }
    const struct crane_policy *policy = dlsym(library, "crane_policy");
    if (!policy)
        engine_fault("it does not define crane_policy");
    return policy;
}
