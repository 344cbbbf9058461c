#include "sim/lines.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "util/error.h"
#include "util/input.h"

struct lines {
    gzFile file;
    char *path;
    GString *line;
    uint32_t number;
};

Lines *lines_open(const char *path, GError **error)
{
    bool piped = g_str_equal(path, "-");
    gzFile file = piped ? gzdopen(STDIN_FILENO, "rb") : gzopen(path, "rbe");
    if (!file) {
        error_set_errno(error, "cannot read %s", path);
        return NULL;
    }
    Lines *lines = g_new(Lines, 1);
    *lines = (Lines){file, g_strdup(piped ? "standard input" : path), .line = g_string_new(NULL)};
    return lines;
}

void lines_close(Lines *lines)
{
    gzclose(lines->file);
    g_string_free(lines->line, true);
    g_free(lines->path);
    g_free(lines);
}

uint32_t lines_number(const Lines *lines)
{
    return lines->number;
}

bool lines_blame(const Lines *lines, GError **error)
{
    g_prefix_error(error, "%s, line %u: ", lines->path, lines->number);
    return false;
}

static bool check_end(Lines *lines, GError **error)
{
    int code;
    gzerror(lines->file, &code);
    if (code == Z_ERRNO)
        return fail_errno(error, "cannot read it");
    return code == Z_OK ||
           fail(error, "its compressed data are %s", code == Z_BUF_ERROR ? "cut short" : "damaged");
}

/* Ends at LF, CR LF or CR. False at the end of the file, too. */
static bool read_line(Lines *lines, GError **error)
{
    GString *line = g_string_truncate(lines->line, 0);
    gzFile file = lines->file;
    int byte;
    if (lines->number++ == LINES_MAX_COUNT)
        return fail(error, "a file may have at most %d lines", LINES_MAX_COUNT);
    while ((byte = gzgetc(file)) > 0 && byte != '\n' && byte != '\r') {
        if (line->len == LINES_MAX_BYTES)
            return fail(error, "a line may have at most %d bytes", LINES_MAX_BYTES);
        g_string_append_c(line, (char)byte);
    }
    if (byte == 0)
        return fail(error, "it holds NUL bytes, as UTF-16 and archives do: save it as UTF-8 text");
    if (byte == '\r' && (byte = gzgetc(file)) >= 0 && byte != '\n')
        gzungetc(byte, file);
    return byte >= 0 || (check_end(lines, error) && line->len);
}

char *lines_next(Lines *lines, GError **error)
{
    g_autoptr(GError) cause = NULL;
    while (read_line(lines, &cause)) {
        char *text = lines->line->str;
        text += g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
        if (*g_strstrip(text))
            return text;
    }
    if (cause && !lines_blame(lines, &cause))
        g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}
