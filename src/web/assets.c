#include "web/assets.h"

#include <string.h>

static const struct asset {
    const char *name;
    const unsigned char *text; /* a NUL ends it */
} assets[] = {
#include "web/assets.inc"
};

static const char *type_of(const char *name)
{
    return g_str_has_suffix(name, ".js")    ? "text/javascript; charset=utf-8"
           : g_str_has_suffix(name, ".css") ? "text/css; charset=utf-8"
           : g_str_has_suffix(name, ".svg") ? "image/svg+xml"
                                            : "text/html; charset=utf-8";
}

bool assets_serve(const char *path, HttpReply *reply)
{
    const char *name = g_str_equal(path, "/") ? "index.html" : path + (*path == '/');
    for (size_t i = 0; i < G_N_ELEMENTS(assets); i++) {
        if (!g_str_equal(assets[i].name, name))
            continue;
        reply->type = type_of(name);
        (void)fputs((const char *)assets[i].text, reply->out);
        return true;
    }
    return false;
}
