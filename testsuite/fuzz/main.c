/* libFuzzer's entry points. $FUZZ_TARGET names the target, and $FUZZ_DIR is scratch space, in whose
 * folder "corpus" the seeds are put. */
#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sanitizer/lsan_interface.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fuzz.h"

/* NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker's names */
_Noreturn void __real_exit(int status);
_Noreturn void __wrap_exit(int status);
int __real_open64(const char *path, int flags, ...);
int __wrap_open64(const char *path, int flags, ...);
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const struct {
    const char *name;
    const struct parser *parsers;
} targets[] = {
    {"configuration", configuration_parsers},
    {"directives", directive_parsers},
    {"hosts", host_parsers},
    {"pods", pod_parsers},
    {"requirements", requirement_parsers},
    {"dependencies", dependency_parsers},
    {"formats", format_parsers},
    {"journal", journal_parsers},
    {"frames", frame_parsers},
    {"grpc", grpc_parsers},
};

static const struct parser *parsers;
static size_t parser_count;
static char *dir;
static bool is_parsing, has_files;
static jmp_buf *escape;

void __wrap_exit(int status)
{
    if (escape)
        longjmp(*escape, 1);
    __real_exit(status);
}

/* An input can name any path, as in an Include line. */
int __wrap_open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    unsigned mode = flags & O_CREAT ? va_arg(rest, unsigned) : 0;
    va_end(rest);
    if (!is_parsing || (g_str_has_prefix(path, dir) && !strstr(path, "..")))
        return __real_open64(path, flags, mode);
    errno = ENOENT;
    return -1;
}
/* NOLINTEND(clang-diagnostic-reserved-identifier) */

void fuzz_survive_exit(void (*parse)(const struct input *in), const struct input *in)
{
    jmp_buf here;
    escape = &here;
    __lsan_disable();
    if (!setjmp(here))
        parse(in);
    __lsan_enable();
    escape = NULL;
}

const char *fuzz_dir(void)
{
    return dir;
}

const char *fuzz_write(const struct input *in, const char *name, const void *bytes, size_t size)
{
    const char *path = arena_printf(in->arena, "%s/%s", dir, name);
    has_files = true;
    g_assert(g_file_set_contents_full(path, bytes, (gssize)size, 0, 0600, NULL));
    return path;
}

static void empty_dir(void)
{
    g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(dir, name, NULL);
        g_unlink(path);
    }
    has_files = false;
}

static void write_seed(const char *text, size_t size, size_t number)
{
    g_autofree char *path =
        g_strdup_printf("%s/corpus/seed-%02zu-%02zu", getenv("FUZZ_DIR"), parser_count, number);
    g_autoptr(GString) seed = g_string_new_len(text, (gssize)size);
    g_string_prepend_c(seed, (char)parser_count);
    g_assert(g_file_set_contents_full(path, seed->str, (gssize)seed->len, 0, 0600, NULL));
}

static void write_seeds(const struct parser *parser)
{
    g_autoptr(GString) made = g_string_new(NULL);
    g_auto(GStrv) seeds = g_strsplit(parser->seeds ? parser->seeds : "", "\f", 0);
    for (size_t i = 0; seeds[i]; i++)
        write_seed(seeds[i], strlen(seeds[i]), i + 1);
    if (parser->make_seed) {
        parser->make_seed(made);
        write_seed(made->str, made->len, 0);
    }
}

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        if (!g_strcmp0(getenv("FUZZ_TARGET"), targets[i].name))
            parsers = targets[i].parsers;
    }
    if (!parsers || !getenv("FUZZ_DIR"))
        g_error("run this through testsuite/fuzz/run");
    dir = g_build_filename(getenv("FUZZ_DIR"), "files", NULL);
    g_mkdir(dir, 0700);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    for (; parsers[parser_count].parse; parser_count++)
        write_seeds(&parsers[parser_count]);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    const char *text = arena_strndup(arena, (const char *)data + 1, size - 1);
    is_parsing = true;
    parsers[data[0] % parser_count].parse(&(struct input){arena, text, size - 1, out, &error});
    is_parsing = false;
    if (has_files)
        empty_dir();
    return 0;
}
