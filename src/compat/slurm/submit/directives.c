#include "compat/slurm/submit/directives.h"

#include <string.h>

#include "util/error.h"

#define BLANKS " \t\v\f\r"

struct line {
    const char *at, *end;
    unsigned number;
};

static bool skip_marker(struct line *line, const char *marker)
{
    if (!marker || strncmp(line->at, marker, strlen(marker)) != 0)
        return false;
    line->at += strlen(marker);
    return true;
}

/* Moves to the end of the word. Returns the quote that is left open, or zero. */
static char scan_word(struct line *line, GString *word)
{
    char quote = 0;
    for (; line->at < line->end; line->at++) {
        char c = *line->at;
        if (c == '\\')
            g_string_append_len(word, line->at + 1, line->at + 1 < line->end);
        else if (c == quote)
            quote = 0;
        else if (!quote && (c == '"' || c == '\''))
            quote = c;
        else if (!quote && strchr(BLANKS "#", c))
            break;
        else
            g_string_append_c(word, c);
        line->at += c == '\\' && line->at + 1 < line->end;
    }
    return quote;
}

static bool scan_words(Arena *arena, struct line *line, struct directives *found, GError **error)
{
    g_autoptr(GString) word = g_string_new(NULL);
    for (;;) {
        const char *rest = line->at;
        int length = (int)(line->end - rest);
        line->at += strspn(line->at, BLANKS);
        if (line->at == line->end || *line->at == '#')
            return true;
        if (*line->at == ':')
            return fail(error, "line %u: Unexpected `:` in [%.*s]", line->number, length, rest);
        char quote = scan_word(line, g_string_truncate(word, 0));
        if (quote)
            return fail(error, "line %u: Unmatched `%c` in [%.*s]", line->number, quote, length,
                        rest);
        if (found->n_words > DIRECTIVES_MAX_WORDS)
            return fail(error, "line %u: The directives have more than %u words", line->number,
                        DIRECTIVES_MAX_WORDS);
        arena_append(arena, found, words, arena_strdup(arena, word->str));
    }
}

static bool scan_directive(Arena *arena, struct line *line, struct directives *found,
                           GError **error)
{
    size_t first = found->n_words;
    found->lines++;
    found->bytes += line->end - line->at;
    if (found->bytes > DIRECTIVES_MAX_BYTES)
        return fail(error, "line %u: The directives are longer than %u MiB", line->number,
                    DIRECTIVES_MAX_BYTES >> 20);
    if (!scan_words(arena, line, found, error))
        return false;
    const char *word = found->n_words > first ? found->words[first] : "";
    found->has_old_separator |= !g_ascii_strcasecmp(word, "packjob");
    if (!g_ascii_strcasecmp(word, "hetjob") || !g_ascii_strcasecmp(word, "packjob"))
        arena_append(arena, found, separators, first);
    return true;
}

static bool is_command(const struct line *line)
{
    const char *start = line->at + strspn(line->at, BLANKS);
    return start < line->end && *start != '#';
}

bool directives_scan(Arena *arena, const char *script, const struct directive_kind *kind,
                     struct directives *found, GError **error)
{
    *found = (struct directives){0};
    arena_append(arena, found, words, program_invocation_name);
    struct line line = {.at = script, .number = 1};
    for (unsigned commands = 0; *line.at && commands <= kind->commands; line.number++) {
        line.end = strchrnul(line.at, '\n');
        bool is_old = skip_marker(&line, kind->old_marker);
        found->has_old_marker |= is_old;
        if (!is_old && !skip_marker(&line, kind->marker) && !skip_marker(&line, kind->other_marker))
            commands += is_command(&line);
        else if (!scan_directive(arena, &line, found, error))
            return false;
        line.at = line.end + (*line.end != '\0');
    }
    arena_append(arena, found, words, NULL);
    found->n_words--;
    return true;
}
