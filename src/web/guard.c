#include "web/guard.h"

#include <microhttpd.h>
#include <string.h>

#define CONTENT_POLICY                                                                  \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "         \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " \
    "require-trusted-types-for 'script'"

typedef struct {
    char *scheme, *host;
    int port;
} Origin;

static void origin_clear(Origin *origin)
{
    g_free(origin->scheme);
    g_free(origin->host);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Origin, origin_clear)

static bool origin_read(const char *url, Origin *origin)
{
    return url && g_uri_split_network(url, G_URI_FLAGS_SCHEME_NORMALIZE, &origin->scheme,
                                      &origin->host, &origin->port, NULL);
}

static bool are_one_origin(const char *url, const char *other)
{
    g_auto(Origin) a = {0};
    g_auto(Origin) b = {0};
    return origin_read(url, &a) && origin_read(other, &b) && g_str_equal(a.scheme, b.scheme) &&
           !g_ascii_strcasecmp(a.host, b.host) && a.port == b.port;
}

/* Any port will do, since ssh may forward another. */
static bool is_own_host(const char *url, const char *named)
{
    static const char *const loopback[] = {"127.0.0.1", "localhost", "::1", NULL};
    g_auto(Origin) own = {0};
    g_auto(Origin) given = {0};
    return origin_read(named, &given) &&
           (g_strv_contains(loopback, given.host) ||
            (origin_read(url, &own) && !g_ascii_strcasecmp(own.host, given.host)));
}

/* Behind a proxy, the host that is named need not be the one that the browser knows. */
static bool is_own_origin(const char *url, const char *host, const HttpRequest *request)
{
    const char *origin = http_header(request, MHD_HTTP_HEADER_ORIGIN);
    const char *site = http_header(request, "Sec-Fetch-Site");
    g_autofree char *plain = g_strconcat("http://", host, NULL);
    g_autofree char *secure = g_strconcat("https://", host, NULL);
    if (origin)
        return are_one_origin(origin, plain) || are_one_origin(origin, secure) ||
               are_one_origin(origin, url);
    bool is_link = g_str_equal(request->path, "/"); /* which may be followed from anywhere */
    return is_link || !site || g_str_equal(site, "same-origin") || g_str_equal(site, "none");
}

bool guard_admit(const char *url, const HttpRequest *request, HttpReply *reply)
{
    http_add_header(reply, "Content-Security-Policy", CONTENT_POLICY);
    http_add_header(reply, "Cross-Origin-Opener-Policy", "same-origin");
    http_add_header(reply, "Cross-Origin-Resource-Policy", "same-origin");
    http_add_header(reply, "Referrer-Policy", "same-origin");
    http_add_header(reply, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    const char *host = http_header(request, MHD_HTTP_HEADER_HOST);
    g_autofree char *named = host ? g_strconcat("http://", host, NULL) : NULL;
    if (!is_own_host(url, named))
        return http_refuse(reply, MHD_HTTP_MISDIRECTED_REQUEST,
                           "This page is not served under that name: see WebURL.");
    return is_own_origin(url, host, request) ||
           http_refuse(reply, MHD_HTTP_FORBIDDEN, "Requests from another origin are refused.");
}
