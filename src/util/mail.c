#include "util/mail.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static bool is_address(const char *text)
{
    return (g_ascii_isalnum(*text) || *text == '_') &&
           !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "@._+-=%'")];
}

char *mail_recipient(const char *named, const char *owner, const char *domain)
{
    g_autofree char *own = g_strconcat(owner, *domain ? "@" : "", domain, NULL);
    g_auto(GStrv) names = g_strsplit(*named ? named : own, ",", -1);
    for (char **name = names; *name; name++) {
        if (!is_address(g_strstrip(*name)))
            return NULL;
    }
    return *names ? g_strjoinv(",", names) : NULL;
}
