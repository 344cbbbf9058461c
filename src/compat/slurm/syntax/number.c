#include "compat/slurm/syntax/number.h"

#include <glib.h>
#include <string.h>

bool slurm_number_scan(const char **at, uint64_t max, uint64_t *value)
{
    const char *digit = *at;
    uint64_t sum = 0;
    for (; g_ascii_isdigit(*digit); digit++) {
        if (__builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, *digit - '0', &sum))
            return false;
    }
    if (digit == *at || sum > max)
        return false;
    *at = digit;
    *value = sum;
    return true;
}

bool slurm_number_scan32(const char **at, uint32_t *value)
{
    uint64_t wide;
    if (!slurm_number_scan(at, UINT32_MAX, &wide))
        return false;
    *value = wide;
    return true;
}

bool slurm_skip(const char **at, const char *word)
{
    size_t length = strlen(word);
    if (g_ascii_strncasecmp(*at, word, length) != 0)
        return false;
    *at += length;
    return true;
}

void slurm_skip_blanks(const char **at)
{
    *at += strspn(*at, " \t");
}

bool slurm_count_parse(const char *text, uint64_t *count)
{
    static const char prefixes[] = "kmgtp";
    if (!slurm_number_scan(&text, UINT64_MAX, count))
        return false;
    if (!*text)
        return true;
    const char *prefix = strchr(prefixes, g_ascii_tolower(*text++));
    if (!prefix)
        return false;
    uint64_t base = slurm_skip(&text, "b") ? 1000 : 1024;
    if (base == 1024)
        slurm_skip(&text, "ib");
    for (const char *power = prefixes; power <= prefix; power++) {
        if (__builtin_mul_overflow(*count, base, count))
            return false;
    }
    return !*text;
}

void slurm_joules_format(uint64_t joules, bool is_exact, GString *out)
{
    double amount = (double)joules;
    const char *unit = " KMGTP";
    for (; !is_exact && amount >= 1000 && unit[1]; unit++)
        amount /= 1000;
    if (*unit == ' ')
        g_string_append_printf(out, "%" G_GUINT64_FORMAT, joules);
    else
        g_string_append_printf(out, "%.*f%c", amount == (double)(int)amount ? 0 : 2, amount, *unit);
}
