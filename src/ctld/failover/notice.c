/* A notice is stored as "1 HOLDER OFFER SUCCESSOR .", where 1 is the version. */
#include <string.h>

#include "ctld/failover/office.h"

static const char *const offer_words[] = {
    [OFFER_NONE] = "leads",         [OFFER_TO_ANY] = "yields", [OFFER_TO_SUCCESSOR] = "yields-to",
    [OFFER_IF_CUT_OFF] = "cut-off", [OFFER_TO_STOP] = "stops",
};

void notice_format(const struct notice *notice, char text[NOTICE_BYTES])
{
    g_snprintf(text, NOTICE_BYTES, "1 %s %s %s .", notice->holder, offer_words[notice->offer],
               notice->successor);
}

struct notice notice_parse(const char *text)
{
    struct notice notice = {0};
    g_auto(GStrv) words = g_strsplit(text, " ", 5);
    if (g_strv_length(words) < 5 || strcmp(words[0], "1") != 0 || *words[4] != '.')
        return notice;
    g_strlcpy(notice.holder, words[1], sizeof notice.holder);
    g_strlcpy(notice.successor, words[3], sizeof notice.successor);
    for (size_t i = 0; i < G_N_ELEMENTS(offer_words); i++)
        if (!strcmp(words[2], offer_words[i]))
            notice.offer = (enum offer)i;
    return notice;
}
